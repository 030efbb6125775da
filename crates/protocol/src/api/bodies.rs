//! The bodies of `/api/v1` that are not a session's own vocabulary.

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
    /// For people. It may change.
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
    /// False if a session with this id was there already. It was left as it is.
    pub created: bool,
}

/// What the models are told about whoever asks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Background {
    /// An empty text removes it.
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
        /// For a review.
        Sarif = "sarif",
        /// A decision record, in Markdown.
        Madr = "madr",
        /// The current answer alone, as one HTML file.
        Brief = "brief",
    }
}
