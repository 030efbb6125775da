use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Failure, SeatId, string_enum, text::moment};

string_enum! {
    /// The reason why a session is paused.
    Pause, "a reason to pause" {
        Asked = "asked",
        /// An interactive session is between rounds, waiting for a person to tell it to go on.
        Guidance = "guidance",
        Budget = "budget",
        /// The session's owner, or the team, has reached the monthly spending cap.
        Cap = "monthly_cap",
    }
}

string_enum! {
    /// The variant of a [`SessionState`] without its fields, such as the reason for a pause.
    Status, "a status" {
        Queued = "queued",
        Running = "running",
        Waiting = "waiting",
        Paused = "paused",
        Interrupted = "interrupted",
        Stopped = "stopped",
        Failed = "failed",
        Completed = "completed",
    }
}

string_enum! {
    /// The reason why a completed session ended.
    Ending, "an ending" {
        Rounds = "max_rounds",
        Concession = "concession",
        Settled = "settled",
        WrappedUp = "wrapped_up",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum SessionState {
    Queued,
    Running,
    /// A backend has reached its usage limit. The session resumes automatically at `until`.
    Waiting {
        backend: String,
        #[schema(value_type = String, format = DateTime)]
        until: Timestamp,
    },
    Paused {
        reason: Pause,
    },
    /// The command that was running the session exited before the session finished.
    Interrupted,
    Stopped,
    Failed {
        seat: Option<SeatId>,
        failure: Failure,
    },
    Completed {
        ending: Ending,
        winner: Option<SeatId>,
    },
}

impl Status {
    /// Whether the session will make progress without anyone intervening.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Queued | Self::Running | Self::Waiting)
    }
}

impl SessionState {
    pub fn status(&self) -> Status {
        match self {
            Self::Queued => Status::Queued,
            Self::Running => Status::Running,
            Self::Waiting { .. } => Status::Waiting,
            Self::Paused { .. } => Status::Paused,
            Self::Interrupted => Status::Interrupted,
            Self::Stopped => Status::Stopped,
            Self::Failed { .. } => Status::Failed,
            Self::Completed { .. } => Status::Completed,
        }
    }

    pub fn is_active(&self) -> bool {
        self.status().is_active()
    }

    /// Whether a watcher can stop following the session. A session that a person has paused, or
    /// that is waiting for guidance, is not over.
    pub fn is_over(&self) -> bool {
        !self.is_active()
            && !matches!(self, Self::Paused { reason: Pause::Asked | Pause::Guidance })
    }

    pub fn explain(&self) -> String {
        match self {
            Self::Queued => "Waiting for a worker.".to_owned(),
            Self::Running => "Running.".to_owned(),
            Self::Waiting { backend, until } => {
                format!("{backend} has reached its usage limit. Waiting until {}.", moment(*until))
            }
            Self::Paused { reason: Pause::Asked } => "Paused.".to_owned(),
            Self::Paused { reason: Pause::Guidance } => "Waiting for your guidance.".to_owned(),
            Self::Paused { reason: Pause::Budget } => {
                "The budget is spent. Raise it to go on.".to_owned()
            }
            Self::Paused { reason: Pause::Cap } => {
                "Paused at a monthly spending cap. It can go on once an admin has raised the cap, or the month has ended.".to_owned()
            }
            Self::Interrupted => "Interrupted. Every finished turn is saved.".to_owned(),
            Self::Stopped => "Stopped. Every finished turn is saved.".to_owned(),
            Self::Failed { failure, .. } => failure.message.clone(),
            Self::Completed { ending, winner } => match (ending, winner) {
                (Ending::Concession, Some(winner)) => {
                    format!("Ended by concession. {winner} wins.")
                }
                (Ending::Settled, _) => "Ended when no seat had moved for two rounds.".to_owned(),
                (Ending::WrappedUp, _) => "Wrapped up early.".to_owned(),
                _ => "Ended at the round limit.".to_owned(),
            },
        }
    }
}
