//! A change to review, as the command line reads it from the user's files.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ChangedFile, FindingReply, PostedReview, PullRequest, SnapshotFile, UnreviewedFile};

/// A code change that `modelrunner review` has read from a local git working tree. The command
/// sends this in place of `diff`, so that secrets stay on the user's machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct LocalChangeUpload {
    /// A description of the change, such as `the staged changes on main`.
    pub title: String,
    pub files: Vec<ChangedFile>,
    pub unread: Vec<UnreviewedFile>,
    /// The project's rules for reviewers, such as its `REVIEW.md`, as they were before the change.
    pub guidance: Option<String>,
    /// The messages of the commits under review.
    pub commit_messages: String,
    /// The repository's files as they are after the change.
    pub snapshot: Vec<SnapshotFile>,
    /// Sentences about how the change was read, such as which files `snapshot` lacks.
    pub notes: Vec<String>,
    /// The id of the commit that is reviewed.
    pub commit: Option<String>,
    /// Whether the change also includes uncommitted edits on top of `commit`.
    pub uncommitted: bool,
    /// The files that findings of earlier reviews refer to, and that do not exist after the change.
    pub gone: Vec<String>,
    /// The files that findings of earlier reviews refer to, and of which the branch has a newer
    /// version than the one under review.
    pub superseded: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequestUpload>,
    /// The root of the user's working tree. It is never sent or received, so no client can name a
    /// folder on a server.
    #[serde(skip)]
    pub local_root: Option<String>,
}

/// The pull request that a change was read from, with what has been posted and answered on it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PullRequestUpload {
    pub pull_request: PullRequest,
    pub posted: Option<PostedReview>,
    pub replies: Vec<ReplyOnPullRequest>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ReplyOnPullRequest {
    /// The number of the finding that is answered.
    pub finding: u32,
    pub reply: FindingReply,
    /// The reason, if the reply is a `/dismiss` by someone with write access.
    pub dismissal: Option<String>,
}
