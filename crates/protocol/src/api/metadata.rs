//! The title, tags and decision that people record about a session.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{SessionId, string_enum};

string_enum! {
    /// How the decision that people recorded on a session turned out.
    DecisionOutcome, "an outcome" {
        Right = "right",
        Mixed = "mixed",
        Wrong = "wrong",
    }
}

impl DecisionOutcome {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Right => "It turned out right",
            Self::Mixed => "It turned out mixed",
            Self::Wrong => "It turned out wrong",
        }
    }
}

/// The information that people attach to a session, such as its title and tags. Metadata is not
/// part of the session's log.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SessionMetadata {
    /// The title, if someone has renamed the session.
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub private: bool,
    /// The owner's name. Absent if the session was started without an account.
    pub owner: Option<String>,
    /// Whether the caller has starred the session.
    pub starred: bool,
    pub in_trash: bool,
    /// The model comparison (a sweep or an eval) that ran this session as one of its trials. Such
    /// sessions are left out of lists and searches.
    pub study: Option<SessionId>,
    /// Whether the session is exempt from deletion by the retention rule.
    pub keep: bool,
    /// The day, in UTC, on which the retention rule will delete the session if it stays idle.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    pub expires_on: Option<Date>,
    /// The decision that people made in the end.
    pub decision: Option<String>,
    /// The day on which the decision was last changed, in UTC, if that is known.
    #[schema(value_type = Option<String>, format = Date)]
    pub decided_on: Option<Date>,
    /// The day on which the decision should be reviewed.
    #[schema(value_type = Option<String>, format = Date)]
    pub review_on: Option<Date>,
    pub outcome: Option<DecisionOutcome>,
    pub outcome_note: Option<String>,
}

impl SessionMetadata {
    /// Returns how the decision that people recorded on the session turned out, followed by their
    /// note on that outcome, or `None` if neither is set.
    pub fn outcome_text(&self) -> Option<String> {
        let outcome = self.outcome.map(|outcome| format!("{}.", outcome.describe()));
        let parts: Vec<String> = outcome.into_iter().chain(self.outcome_note.clone()).collect();
        (!parts.is_empty()).then(|| parts.join(" "))
    }

    pub fn title_of<'a>(&'a self, spec: &'a crate::SessionSpec) -> &'a str {
        self.title.as_deref().or(spec.label.as_deref()).unwrap_or(&spec.topic)
    }
}
