//! Sweeps and evals. A study is a grid of ordinary sessions, its trials: one for each item and arm.
//! A sweep's arms are runners and its items repeats. An eval's arms are ways of answering and its
//! items questions.

mod request;
mod results;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    request::{EvalQuestion, EvalRequest, SkillFile, SweepRequest},
    results::{AnswerChanges, Arm, ArmComparison, Interval, Outcome, Study, StudyItem, Trial},
};
use crate::{Budget, SessionId, Spend, Status, string_enum};

/// It has the form of a session's.
pub type StudyId = SessionId;

string_enum! {
    StudyKind, "a kind of study" {
        Sweep = "sweep",
        Eval = "eval",
    }
}

/// What is stored of a study, so it only ever gains optional fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StudyPlan {
    pub kind: StudyKind,
    pub title: String,
    pub arms: Vec<String>,
    /// In a sweep, `answer` is the text to expect, if there is one.
    pub items: Vec<EvalQuestion>,
    pub calls: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StudyListing {
    pub id: SessionId,
    pub kind: StudyKind,
    pub title: String,
    /// `paused` means that its budget or a monthly cap is spent.
    pub status: Status,
    pub trials: u32,
    pub trials_done: u32,
    /// How many turns it takes if none has to be repeated.
    pub calls: u32,
    pub budget: Budget,
    pub owner: Option<String>,
    pub private: bool,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

impl StudyListing {
    pub fn is_active(&self) -> bool {
        self.status.is_active()
    }

    pub fn progress(&self) -> String {
        format!("{} of {} trials done", self.trials_done, self.trials)
    }
}

/// The sum of some trials' spend.
pub fn total<'a>(spends: impl IntoIterator<Item = &'a Spend>) -> Spend {
    let mut sum = Spend::default();
    for spend in spends {
        sum.join(spend);
    }
    sum
}
