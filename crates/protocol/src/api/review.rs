//! The API type for a code review finding that is dismissed for a whole repository.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Finding, SessionId};

/// A finding that is dismissed on every branch of its repository.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RepositoryDismissal {
    /// The review in which the finding was dismissed, and in which the dismissal can be undone.
    pub session: SessionId,
    pub finding: Finding,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}
