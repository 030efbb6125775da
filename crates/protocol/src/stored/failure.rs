use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{string_enum, text::abridge};

const MESSAGE_BYTES: usize = 2_000;

string_enum! {
    /// Why a turn gave no reply. Told from a backend's error fields, never from words in a reply.
    FailureKind, "a kind of failure" {
        RateLimit = "rate_limit",
        Overloaded = "overloaded",
        /// The connection failed, or the stream ended early.
        Dropped = "dropped",
        /// A subscription's allowance is used up until a known time.
        UsageLimit = "usage_limit",
        /// Not signed in, or a bad key.
        Auth = "auth",
        NoCredit = "no_credit",
        UnknownModel = "unknown_model",
        ContextOverflow = "context_overflow",
        /// Silence, or a turn past its deadline.
        Timeout = "timeout",
        Empty = "empty",
        Refusal = "refusal",
        /// The model used up its output before writing any of its reply.
        OutputLimit = "output_limit",
        /// The agent's process ended in the middle of a turn.
        Crashed = "crashed",
        /// The backend or the sandbox could not be started here.
        Setup = "setup",
        /// The judge answered twice, and neither reply was a verdict.
        Unreadable = "unreadable",
        #[serde(other)]
        Other = "other",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, ToSchema)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    /// What happened and, where there is one, the fix.
    pub message: String,
    /// When the backend says that it is worth asking again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub retry_at: Option<Timestamp>,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl AsRef<str>) -> Self {
        Self { kind, message: abridge(message.as_ref().trim(), MESSAGE_BYTES), retry_at: None }
    }

    pub fn until(self, retry_at: Option<Timestamp>) -> Self {
        Self { retry_at, ..self }
    }
}
