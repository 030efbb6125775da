//! The updates that are streamed to watchers while a session runs.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{LogEntry, ToolUse};

/// A stream sends something at least this often, so that its reader can detect a dead connection.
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
    /// A tool step began or, if a step with this id was sent before, was updated.
    Step {
        step: ToolUse,
    },
    /// The text streamed so far was an intermediate remark, and is not part of the reply.
    Aside,
    /// The backend discarded the text that it had streamed so far, and is starting its reply again.
    Withdraw,
    /// The turn has not reached the model yet, for the stated reason. An empty reason means that
    /// the wait is over.
    Waiting {
        reason: String,
    },
}

/// A numbered piece of a reply that is still streaming. Deltas are deleted when their attempt ends.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StreamDelta {
    /// A number that increases throughout the session, so that a watcher can skip deltas that it
    /// has already seen.
    pub n: i64,
    /// The `seq` of the event that started the attempt.
    pub attempt: i64,
    pub piece: ReplyChunk,
}

/// One message to a watcher: either a stored event or a piece of a reply that is streaming.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SessionStreamMessage {
    Event(LogEntry),
    Delta(StreamDelta),
}
