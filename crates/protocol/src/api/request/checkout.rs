//! A change as the command line reads it from its user's files.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ChangedFile, UnreadFile};

/// What `modelrunner review` sends in place of `diff`, so that secrets stay on its user's machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Checkout {
    /// Such as `the staged changes on main`.
    pub title: String,
    pub files: Vec<ChangedFile>,
    pub unread: Vec<UnreadFile>,
    /// The text of `REVIEW.md`.
    pub guidance: Option<String>,
    /// A zip, in base64, of files as they are after the change. With tools, it is the repository.
    pub archive: Option<String>,
    /// The id of the commit that is reviewed.
    pub commit: Option<String>,
    /// The change also has what is not committed, on top of `commit`.
    pub uncommitted: bool,
    /// The files of earlier findings that do not exist after the change.
    pub gone: Vec<String>,
    /// The files of earlier findings of which the branch has a newer version than is reviewed.
    pub superseded: Vec<String>,
}
