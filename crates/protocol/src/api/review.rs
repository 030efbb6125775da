//! The API types for what lies around a review: dismissals for a whole repository, the tokens of code
//! hosts, and posting to a pull request.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Finding, SessionId, string_enum, text::count};

/// A finding that is dismissed on every branch of its repository.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RepositoryDismissal {
    /// The review in which the finding was dismissed, and in which the dismissal can be undone.
    pub session: SessionId,
    pub finding: Finding,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

string_enum! {
    CodeHostKind, "a code host" {
        GitHub = "github",
        GitLab = "gitlab",
        Gitea = "gitea",
    }
}

impl CodeHostKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::GitHub => "GitHub",
            Self::GitLab => "GitLab",
            Self::Gitea => "Gitea",
        }
    }
}

/// A stored token for a code host. The token itself is never shown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CodeHostToken {
    pub id: i64,
    pub kind: CodeHostKind,
    pub url: String,
    /// The account on the host that the token belongs to.
    pub account: String,
    /// The repositories that it may be used for, each as `owner/name`, `owner/*` or `*`.
    pub repositories: Vec<String>,
}

#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCodeHostToken {
    pub kind: CodeHostKind,
    /// The host's address. It may be left out for github.com and gitlab.com.
    #[serde(default)]
    pub url: String,
    pub token: String,
    /// The repositories that it may be used for, each as `owner/name`, `owner/*` or `*`.
    pub repositories: Vec<String>,
}

/// What posting a review would write on its pull request. The texts are Markdown.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PostPreview {
    pub url: String,
    /// The account that would post it.
    pub account: String,
    pub summary: String,
    /// The new comments on lines of the diff.
    pub comments: Vec<InlineCommentPreview>,
    /// The findings whose comments would be marked as closed, or as open again.
    pub updated: Vec<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct InlineCommentPreview {
    pub finding: u32,
    pub file: String,
    pub line: u32,
    pub text: String,
}

/// What posting a review has done.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct PostOutcome {
    /// The address of the summary comment.
    pub url: String,
    /// The number of new comments on lines of the diff.
    pub added: usize,
    /// The number of earlier comments that were marked as closed, or as open again.
    pub updated: usize,
    /// Sentences about what the host did not allow.
    pub notes: Vec<String>,
}

impl PostOutcome {
    pub fn describe(&self) -> String {
        let added = count(self.added as u64, "new comment");
        let updated = match self.updated {
            0 => String::new(),
            updated => format!(", and marked {}", count(updated as u64, "earlier comment")),
        };
        [vec![format!("Posted the summary and {added}{updated}.")], self.notes.clone()]
            .concat()
            .join(" ")
    }
}
