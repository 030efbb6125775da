//! What watchers are sent as a session runs.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{LogEntry, ToolUse};

/// A stream sends something at least this often, so that its reader can tell a dead connection.
pub const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ReplyChunk {
    Text {
        text: String,
    },
    Thinking {
        text: String,
    },
    /// A step began or, if its id is known, changed.
    Step {
        step: ToolUse,
    },
    /// The text so far was a remark on the way, not the reply.
    Aside,
    /// The backend abandoned the text so far and starts again.
    Withdraw,
    /// The turn has not reached the model yet, for this reason. An empty reason ends the wait.
    Waiting {
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Delta {
    /// Rises through the session, so a watcher can drop what it has seen.
    pub n: i64,
    /// The `seq` of the event that started the attempt.
    pub attempt: i64,
    pub piece: ReplyChunk,
}

/// What a watcher receives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Update {
    Event(LogEntry),
    Delta(Delta),
}
