//! Sweeps and evals. A study is a grid of ordinary sessions, called trials, with one trial for each
//! item and arm. An arm is one of the alternatives being compared. In a sweep, the arms are runners
//! (subagent definitions that are each pinned to one model) and the items are repeats of the task.
//! In an eval, the arms are ways of answering and the items are questions.

mod request;
mod results;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    request::{EvalQuestion, EvalRequest, ModelSweepRequest, SkillFile},
    results::{
        AnswerFlipCounts, ArmComparison, ConfidenceInterval, Study, StudyArmResults,
        StudyQuestionWithTrials, StudyTrial, TrialOutcome,
    },
};
use crate::{Budget, SessionId, Spend, Status, string_enum};

/// A study's id, which has the same format as a session's id.
pub type StudyId = SessionId;

string_enum! {
    StudyKind, "a kind of study" {
        Sweep = "sweep",
        Eval = "eval",
    }
}

/// The definition of a study. The plan is stored as JSON, so it only ever gains optional fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StudyDefinition {
    pub kind: StudyKind,
    pub title: String,
    pub arms: Vec<String>,
    /// An eval's questions or a sweep's repeats. In a sweep, `answer` is the expected text, if any.
    pub items: Vec<EvalQuestion>,
    pub calls: u32,
}

/// A study's title, status and progress, without its results.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StudyProgressSummary {
    pub id: SessionId,
    pub kind: StudyKind,
    pub title: String,
    /// The study's overall status. `paused` means that its budget or a monthly cap has been
    /// reached.
    pub status: Status,
    pub trials: u32,
    pub trials_done: u32,
    /// The number of turns that the study takes if none has to be repeated.
    pub calls: u32,
    pub budget: Budget,
    pub owner: Option<String>,
    pub private: bool,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

impl StudyProgressSummary {
    pub fn is_active(&self) -> bool {
        self.status.is_active()
    }

    pub fn progress(&self) -> String {
        format!("{} of {} trials done", self.trials_done, self.trials)
    }
}

/// Adds up the spend of several trials.
pub fn total<'a>(spends: impl IntoIterator<Item = &'a Spend>) -> Spend {
    let mut sum = Spend::default();
    for spend in spends {
        sum.join(spend);
    }
    sum
}
