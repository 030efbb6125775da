//! One interface to the APIs of GitHub, GitLab and Gitea.

mod client;
mod gitea;
mod github;
mod gitlab;

use async_trait::async_trait;
use protocol::{CodeHostKind, PullRequest};
use serde_json::Value;

use self::client::HostClient;
use crate::{
    CodeHost, HostError, HostErrorKind, PullRequestAddress, anchor::Anchor, error::Result,
};

/// A pull request, with the token for its host if there is one.
#[derive(Clone)]
pub struct PullRequestAccess {
    pub address: PullRequestAddress,
    pub token: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct PullRequestDetails {
    pub title: String,
    pub description: String,
    /// A commit of the target branch. The change is all that `head` has added since they parted.
    pub base: String,
    /// The commit that GitLab calls `start_sha`. It is empty on other hosts.
    pub start: String,
    pub head: String,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Comment {
    pub id: u64,
    pub author: String,
    pub author_id: u64,
    pub body: String,
    pub url: String,
}

/// The comments at one place in the diff, oldest first.
#[derive(Debug, Clone, Default)]
pub(crate) struct Thread {
    /// The id with which the host resolves the thread.
    pub id: String,
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone)]
pub(crate) struct InlineComment {
    pub anchor: Anchor,
    pub body: String,
}

/// Inline comments that are to be added together, on the commit that was reviewed.
#[derive(Clone, Copy)]
pub(crate) struct NewReview<'a> {
    pub pull_request: &'a PullRequest,
    pub commit: &'a str,
    /// The token's own account.
    pub account: &'a str,
    /// The text above the comments, on a host that groups them.
    pub opening: &'a str,
    pub comments: &'a [InlineComment],
}

#[async_trait]
pub(crate) trait PullRequestApi: Send + Sync {
    async fn details(&self) -> Result<PullRequestDetails>;
    /// Returns the comments that are not on a line, oldest first.
    async fn comments(&self) -> Result<Vec<Comment>>;
    async fn threads(&self) -> Result<Vec<Thread>>;
    /// Returns whether the writer of `comment` may push to the repository.
    async fn has_write_access(&self, comment: &Comment) -> Result<bool>;
    async fn add_comment(&self, body: &str) -> Result<()>;
    async fn edit_comment(&self, id: u64, body: &str) -> Result<()>;
    async fn delete_comment(&self, id: u64) -> Result<()>;
    async fn add_review(&self, review: NewReview<'_>) -> Result<()>;
    async fn edit_inline_comment(&self, thread: &Thread, id: u64, body: &str) -> Result<()>;
    /// Deletes a thread that has one comment, if the host's API can.
    async fn delete_thread(&self, thread: &Thread) -> Result<()>;
    /// Resolves the thread, if the host's API can.
    async fn resolve(&self, thread: &Thread) -> Result<()>;
}

impl PullRequestAccess {
    pub(crate) fn api(&self) -> Box<dyn PullRequestApi> {
        let address = self.address.clone();
        let client = HostClient::new(&address.host, self.token.clone());
        match address.host.kind {
            CodeHostKind::GitHub => Box::new(github::GitHub { client, address }),
            CodeHostKind::GitLab => Box::new(gitlab::GitLab { client, address }),
            CodeHostKind::Gitea => Box::new(gitea::Gitea { client, address }),
        }
    }
}

/// Returns the name of the account that `token` belongs to.
pub async fn account_of(host: &CodeHost, token: &str) -> Result<String> {
    let client = HostClient::new(host, Some(token.to_owned()));
    let name = match client.get("user").await {
        // The token of a workflow or an app has no user, but GraphQL knows its name.
        Err(error) if error.kind == HostErrorKind::Denied && host.kind == CodeHostKind::GitHub => {
            github::viewer(&client).await?
        }
        user => {
            let field = if host.kind == CodeHostKind::GitLab { "username" } else { "login" };
            text(&user?[field])
        }
    };
    let unnamed = || {
        HostError::new(
            HostErrorKind::Invalid,
            format!("{} does not answer as {} does.", host.url, host.kind.title()),
        )
    };
    Some(name).filter(|name| !name.is_empty()).ok_or_else(unnamed)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Reads a comment in the form that GitHub and Gitea share.
fn comment_of(comment: &Value) -> Comment {
    Comment {
        id: comment["id"].as_u64().unwrap_or_default(),
        author: text(&comment["user"]["login"]),
        author_id: comment["user"]["id"].as_u64().unwrap_or_default(),
        body: text(&comment["body"]),
        url: text(&comment["html_url"]),
    }
}

/// Reads the answer to a question about someone's access. A host has no record of an outsider.
fn unless_missing(found: Result<Value>) -> Result<Value> {
    match found {
        Err(error) if error.kind == HostErrorKind::Missing => Ok(Value::Null),
        found => found,
    }
}
