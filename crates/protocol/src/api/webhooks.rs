//! Webhooks, which notify other programs when a session changes state.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Pause, SessionId, SessionState, string_enum};

string_enum! {
    WebhookEvent, "an event" {
        Finished = "session.finished",
        Failed = "session.failed",
        Waiting = "session.waiting",
        CapReached = "cap.reached",
    }
}

impl WebhookEvent {
    /// Returns the event to send when a session enters `state`, or `None` if that state is not
    /// reported. A pause or a stop that a person requested is not reported.
    pub fn of(state: &SessionState) -> Option<Self> {
        match state {
            SessionState::Completed { .. } => Some(Self::Finished),
            SessionState::Failed { .. } => Some(Self::Failed),
            SessionState::Paused { reason: Pause::Guidance | Pause::Budget } => Some(Self::Waiting),
            SessionState::Paused { reason: Pause::Cap } => Some(Self::CapReached),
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
    /// The events to send. The default is all events.
    pub events: Option<Vec<WebhookEvent>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    pub id: i64,
    /// The origin of the webhook's URL. The rest of the URL is never returned.
    pub origin: String,
    pub format: WebhookFormat,
    pub events: Vec<WebhookEvent>,
    /// The secret that signs the webhook's messages. The secret is returned only when the webhook
    /// is created.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct WebhookDelivery {
    /// The value of the `webhook-id` header, which is the same in every attempt.
    pub id: String,
    pub webhook: i64,
    /// The session that the event is about. Absent for a test delivery.
    pub session: Option<SessionId>,
    pub event: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    pub attempts: u32,
    pub delivered: bool,
    /// The time of the next attempt. Absent once the delivery has succeeded or been abandoned.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub next_at: Option<Timestamp>,
    /// The result of the latest attempt to deliver the webhook's message.
    pub detail: String,
}
