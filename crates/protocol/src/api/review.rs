//! What is remembered of reviews, beyond their own sessions.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Finding, SessionId};

/// A finding that is dismissed on every branch of its repository.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RepositoryDismissal {
    /// The review in which it was dismissed, and in which that can be undone.
    pub session: SessionId,
    pub finding: Finding,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}
