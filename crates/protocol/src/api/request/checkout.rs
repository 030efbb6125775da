//! A change to review, as the command line reads it from the user's files.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ChangedFile, UnreviewedFile};

/// A code change that `modelrunner review` has read from a local git working tree. The command
/// sends this in place of `diff`, so that secrets stay on the user's machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct LocalChangeUpload {
    /// A description of the change, such as `the staged changes on main`.
    pub title: String,
    pub files: Vec<ChangedFile>,
    pub unread: Vec<UnreviewedFile>,
    /// The project's instructions for reviewers, from its `REVIEW.md`.
    pub guidance: Option<String>,
    /// A base64-encoded zip of files as they are after the change. If the seats have tools, the zip
    /// holds the whole repository.
    pub archive: Option<String>,
    /// The id of the commit that is reviewed.
    pub commit: Option<String>,
    /// Whether the change also includes uncommitted edits on top of `commit`.
    pub uncommitted: bool,
    /// The files that findings of earlier reviews refer to, and that do not exist after the change.
    pub gone: Vec<String>,
    /// The files that findings of earlier reviews refer to, and of which the branch has a newer
    /// version than the one under review.
    pub superseded: Vec<String>,
}
