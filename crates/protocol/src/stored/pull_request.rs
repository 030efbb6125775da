//! A pull request under review, and what modelrunner records on it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Finding, SessionId};

/// The pull request that a change was read from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PullRequest {
    pub url: String,
    pub title: String,
    pub description: String,
    /// The commit of the target branch that the host compares it with.
    pub base: String,
    /// The commit that GitLab calls `start_sha`. It is empty on other hosts.
    pub start: String,
    /// When the host was asked for its last commit, which orders the reviews of different commits.
    #[schema(value_type = String, format = DateTime)]
    pub read_at: Timestamp,
    /// The highest number that a finding on it had when the review started.
    pub last_number: u32,
    /// The findings that it showed as open, and that had been closed before the review started.
    pub closed: Vec<Finding>,
}

/// A comment that a person has written about a finding on a pull request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct FindingReply {
    /// A hash of the comment's id and text, by which it is acted on only once.
    pub digest: String,
    pub author: String,
    pub text: String,
    pub has_write_access: bool,
}

/// The state that is kept in the summary comment, for a job that has no database of its own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PostedReview {
    pub commit: String,
    /// When `commit` was read from the host.
    #[schema(value_type = String, format = DateTime)]
    pub read_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub posted_at: Timestamp,
    pub findings: Vec<Finding>,
    /// For each finding's number, the id of the last comment from before it was first shown. An
    /// earlier command that has its number was meant for something else.
    pub shown_after: BTreeMap<u32, u64>,
    /// What the review read, if it finished.
    pub files_read: Option<FilesRead>,
}

/// The hashes by which a later review knows what a finished one has read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FilesRead {
    pub review: SessionId,
    pub settings_digest: String,
    /// A hash of the commit, the diff and the list of unread files.
    pub change_digest: String,
    pub snapshot: Option<String>,
    /// A hash of each file's path and of all that seats were shown of it.
    pub files: BTreeSet<String>,
}
