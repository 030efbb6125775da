//! Telling other programs what has become of a session.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Pause, SessionId, State, string_enum};

string_enum! {
    WebhookEvent, "an event" {
        Finished = "session.finished",
        Failed = "session.failed",
        Waiting = "session.waiting",
        CapReached = "cap.reached",
    }
}

impl WebhookEvent {
    /// What it is to others that a session enters `state`. A pause or a stop that was asked for is nothing.
    pub fn of(state: &State) -> Option<Self> {
        match state {
            State::Completed { .. } => Some(Self::Finished),
            State::Failed { .. } => Some(Self::Failed),
            State::Paused { reason: Pause::Guidance | Pause::Budget } => Some(Self::Waiting),
            State::Paused { reason: Pause::Cap } => Some(Self::CapReached),
            _ => None,
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Finished => "Finished",
            Self::Failed => "Failed",
            Self::Waiting => "Waiting for a person",
            Self::CapReached => "Cap reached",
        }
    }
}

string_enum! {
    #[derive(Default)]
    WebhookFormat, "a format" {
        #[default]
        Json = "json",
        Slack = "slack",
    }
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    pub url: String,
    #[serde(default)]
    pub format: WebhookFormat,
    /// All of them by default.
    pub events: Option<Vec<WebhookEvent>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    pub id: i64,
    /// The start of its address. The rest is never given back.
    pub origin: String,
    pub format: WebhookFormat,
    pub events: Vec<WebhookEvent>,
    /// What its messages are signed with. It is given only when the webhook is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    /// Its `webhook-id` header, which is the same in each attempt.
    pub id: String,
    pub webhook: i64,
    /// Absent for a test.
    pub session: Option<SessionId>,
    pub event: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    pub attempts: u32,
    pub delivered: bool,
    /// Absent once it has arrived or been given up.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub next_at: Option<Timestamp>,
    /// What came of its last attempt.
    pub detail: String,
}
