//! Summaries of sessions, workers and the queue, as lists show them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Event, LogEntry, Mode, SessionId, SessionSpec, SessionState, Spend,
    api::metadata::SessionMetadata, text::headline,
};

const MAX_TOPIC_CHARS: usize = 200;
const MAX_ANSWER_CHARS: usize = 600;

/// A summary of a session for lists. The summary is derived from the log, and is updated with each
/// event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionSummary {
    pub id: SessionId,
    pub mode: Mode,
    /// The session's topic, shortened to one line.
    pub topic: String,
    pub label: Option<String>,
    #[serde(flatten)]
    pub state: SessionState,
    pub backends: Vec<String>,
    /// The latest round that has begun. `rounds` is the round limit.
    pub round: u32,
    pub rounds: u32,
    pub turns: u32,
    /// The number of attempts that failed and were retried.
    pub retries: u32,
    #[serde(default)]
    pub is_fork: bool,
    /// The summary of the session's answer, as plain text.
    pub answer: Option<String>,
    pub spend: Spend,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
    /// The session's metadata, which does not come from the log. The store fills it in for each
    /// caller.
    #[serde(flatten)]
    pub metadata: SessionMetadata,
}

impl SessionSummary {
    pub fn new(id: SessionId, spec: &SessionSpec, at: Timestamp) -> Self {
        Self {
            id,
            mode: spec.mode.clone(),
            topic: headline(&spec.topic, MAX_TOPIC_CHARS),
            label: spec.label.clone(),
            state: SessionState::Queued,
            backends: spec.backends(),
            round: 0,
            rounds: spec.rounds,
            turns: 0,
            retries: 0,
            is_fork: false,
            answer: None,
            spend: Spend::default(),
            created_at: at,
            updated_at: at,
            metadata: SessionMetadata::default(),
        }
    }

    /// Updates the summary with one event. This method ignores a change of seats, so the code that
    /// amends a session must also set `backends`.
    pub fn apply(&mut self, LogEntry { at, event, .. }: &LogEntry) {
        self.updated_at = *at;
        if let Some((_, usage)) = event.usage() {
            self.spend.add(usage);
        }
        self.update_answer(event);
        match event {
            Event::State { state } => self.state = state.clone(),
            Event::TurnStarted { round: round @ 1.., .. } => self.round = *round,
            _ if let Some(turn) = event.spoken_turn() => {
                self.round = turn.round;
                self.turns += 1;
            }
            Event::TurnFailed { retry_at: Some(_), .. } => self.retries += 1,
            Event::Continued { rounds, .. } | Event::Rebuttal { round: rounds, .. } => {
                self.rounds = *rounds
            }
            Event::Forked { .. } => self.spend = Spend::default(),
            _ => {}
        }
    }

    /// Updates `answer` and `is_fork`. Unlike the rest of [`Self::apply`], this method can safely
    /// be called again with the same event.
    pub fn update_answer(&mut self, event: &Event) {
        match event {
            Event::Verdict { verdict } => {
                let summary = crate::prose::summary(&verdict.answer.text);
                self.answer = Some(crate::prose::plain_line(summary, MAX_ANSWER_CHARS));
            }
            Event::Continued { .. } => self.answer = None,
            Event::Forked { .. } => {
                self.answer = None;
                self.is_fork = true;
            }
            _ => {}
        }
    }

    /// Returns the session's heading in a list. If the heading is the session's `label`, the topic
    /// follows it, since many sessions may share one label.
    pub fn heading(&self) -> String {
        match self.label.as_ref().filter(|_| self.metadata.title.is_none()) {
            Some(label) => format!("{label}: {}", self.topic),
            None => self.title().to_owned(),
        }
    }

    pub fn title(&self) -> &str {
        self.metadata.title.as_deref().or(self.label.as_deref()).unwrap_or(&self.topic)
    }
}

/// A session that is running or waiting, with an explanation of its state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ActiveSession {
    #[serde(flatten)]
    pub session: SessionSummary,
    pub why: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WorkerStatus {
    pub name: String,
    pub backends: Vec<String>,
    pub running: u32,
    /// The number of sessions that the worker can run at once.
    pub slots: u32,
}

/// The unfinished sessions, and the workers that are available to run them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct QueueOverview {
    /// The sessions that are not queued, oldest first, followed by the queued sessions in the order
    /// in which they will run.
    pub sessions: Vec<ActiveSession>,
    /// The number of running sessions that the caller may not read.
    #[serde(default)]
    pub running_unseen: u32,
    pub workers: Vec<WorkerStatus>,
}
