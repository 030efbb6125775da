//! General request and response bodies of `/api/v1`, such as errors.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{SessionId, string_enum};

string_enum! {
    ErrorCode, "an error code" {
        InvalidRequest = "invalid_request",
        Unauthenticated = "unauthenticated",
        Forbidden = "forbidden",
        NotFound = "not_found",
        MethodNotAllowed = "method_not_allowed",
        Conflict = "conflict",
        TooLarge = "too_large",
        TooManyRequests = "too_many_requests",
        Unavailable = "unavailable",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ErrorEnvelope {
    pub error: ErrorDetail,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ErrorDetail {
    pub code: ErrorCode,
    /// A human-readable explanation, whose wording may change between releases.
    pub message: String,
    /// The field or parameter at fault, as a path such as `jobs[1].rounds`.
    pub field: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SessionIds {
    pub ids: Vec<SessionId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ImportResult {
    pub id: SessionId,
    /// Whether the session was created. If a session with this id already existed, it was left
    /// unchanged.
    pub created: bool,
}

/// Saved text about a person or the team, which is sent to the models with each question.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SavedBackgroundText {
    /// What the models are told about the person or the team. An empty string removes the saved
    /// text.
    pub text: String,
}

string_enum! {
    BackgroundScope, "a kind of background" {
        Personal = "personal",
        Team = "team",
    }
}

string_enum! {
    #[derive(Default)]
    ExportFormat, "a format" {
        #[default]
        Json = "json",
        #[serde(alias = "markdown")]
        Markdown = "md",
        Html = "html",
        /// A review's findings, in the SARIF format.
        Sarif = "sarif",
        /// A decision record, in Markdown.
        Madr = "madr",
        /// The session's current result without its turns, as one HTML file.
        Brief = "brief",
    }
}
