//! Types for a batch, which is a group of sessions that were queued together, and for the table
//! that reports on them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{SessionId, Status};

/// The response to queueing a batch of sessions.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct QueuedBatch {
    pub ids: Vec<SessionId>,
    /// The batch's id, which is the id of its first session.
    pub batch: SessionId,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Batch {
    pub id: SessionId,
    /// Whether no session in the batch is queued, running or waiting for a usage limit to end.
    pub done: bool,
    /// One row for each job, in order. Sessions that were deleted, or that the caller may not read,
    /// are left out.
    pub rows: Vec<BatchSessionResult>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct BatchSessionResult {
    pub id: SessionId,
    pub label: Option<String>,
    pub question: String,
    pub status: Status,
    pub answer: Option<String>,
    /// The judge's choice among the possible answers that the session was given, if it made one.
    pub option: Option<String>,
    /// The session's cost. Absent unless every call had a known price.
    pub cost_usd: Option<f64>,
    pub link: String,
}
