use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{string_enum, text::abridge};

const MAX_MESSAGE_BYTES: usize = 2_000;

string_enum! {
    /// The reason why a turn gave no reply. The kind is determined from a backend's error fields,
    /// never from the text of a reply.
    FailureKind, "a kind of failure" {
        RateLimit = "rate_limit",
        Overloaded = "overloaded",
        /// The connection failed, or the stream ended early.
        Dropped = "dropped",
        /// A subscription's allowance is used up until a known time.
        UsageLimit = "usage_limit",
        /// The backend is not signed in, or its key is invalid.
        Auth = "auth",
        NoCredit = "no_credit",
        UnknownModel = "unknown_model",
        ContextOverflow = "context_overflow",
        /// The backend was silent for too long, or the turn passed its deadline.
        Timeout = "timeout",
        Empty = "empty",
        Refusal = "refusal",
        /// The model used up its output before writing any of its reply.
        OutputLimit = "output_limit",
        /// The agent's process ended in the middle of a turn.
        Crashed = "crashed",
        /// The backend or the sandbox could not be started on this machine.
        Setup = "setup",
        /// The judge replied twice, and neither reply could be parsed as a verdict.
        Unreadable = "unreadable",
        #[serde(other)]
        Other = "other",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, ToSchema)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    /// A description of what happened and, if there is a fix, how to fix it.
    pub message: String,
    /// The time after which the backend says that a retry may succeed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub retry_at: Option<Timestamp>,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl AsRef<str>) -> Self {
        Self { kind, message: abridge(message.as_ref().trim(), MAX_MESSAGE_BYTES), retry_at: None }
    }

    pub fn until(self, retry_at: Option<Timestamp>) -> Self {
        Self { retry_at, ..self }
    }
}
