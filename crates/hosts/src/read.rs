//! Turns a pull request into a change to review, with what has been posted and answered on it.

use jiff::Timestamp;
use protocol::{
    ConfiguredLimits, Finding, InvalidInput, PullRequest, PullRequestUpload, Request, text::abridge,
};
use review::source::{ChangeSource, GitChangeSelection, LocalChange, ReviewScope};
use tempfile::TempDir;

use crate::{
    HostError, HostErrorKind, PullRequestAccess, account_of,
    error::{Result, with_retries},
    fetch::fetch,
    markers::Summary,
    replies::{Replies, read_replies},
};

const MAX_DESCRIPTION_BYTES: usize = 16_000;

/// A pull request's change, whose files can be read for as long as `repository` is kept.
pub struct FetchedChange {
    pub change: LocalChange,
    pub repository: TempDir,
}

impl FetchedChange {
    /// Returns the findings that earlier reviews have posted on the pull request.
    pub fn posted_findings(&self) -> Vec<Finding> {
        let posted = self.change.checkout.pull_request.iter().flat_map(|upload| &upload.posted);
        posted.flat_map(|posted| posted.findings.clone()).collect()
    }
}

/// Reads the pull request for the review that `request` asks for.
pub async fn read_pull_request(
    access: &PullRequestAccess,
    request: &Request,
    limits: &ConfiguredLimits,
) -> Result<FetchedChange> {
    if request.diff.iter().any(|diff| !diff.is_blank())
        || request.branch.iter().any(|name| !name.trim().is_empty())
    {
        return Err(InvalidInput::new(
            "pr",
            "A pull request has its own diff and branch. Leave those out.",
        )
        .into());
    }
    with_retries(|| read(access, request, limits)).await.map_err(|error| {
        let host = &access.address.host;
        let advice = match (error.kind, &access.token) {
            (HostErrorKind::Missing | HostErrorKind::Denied, Some(_)) => {
                " Check the address, and that the token may read the repository and its pull requests.".to_owned()
            }
            (HostErrorKind::Missing | HostErrorKind::Denied | HostErrorKind::RateLimited(_), None) => {
                format!(" There is no token for {}. {}", host.url, host.token_advice())
            }
            _ => String::new(),
        };
        HostError { message: format!("{} cannot be read. {}{advice}", access.address.name(), error.message), ..error }
    })
}

async fn read(
    access: &PullRequestAccess,
    request: &Request,
    limits: &ConfiguredLimits,
) -> Result<FetchedChange> {
    let api = access.api();
    let read_at = Timestamp::now();
    let details = api.details().await?;
    let mut posted = None;
    let mut replies = Replies::default();
    // Without a token there is no account of our own, and so no comment that can be trusted.
    if let Some(token) = &access.token {
        let account = account_of(&access.address.host, token).await?;
        let comments = api.comments().await?;
        let summary = Summary::all_in(&comments, &account).into_iter().next();
        if summary.as_ref().is_some_and(|summary| summary.state.is_none()) {
            replies.notes.push("The record in the summary comment cannot be read, so its findings are not carried over.".to_owned());
        }
        posted = summary.and_then(|summary| summary.state);
        if let Some(posted) = &posted {
            read_replies(&*api, &account, &comments, posted, &mut replies).await?;
        }
    }

    let branch = format!("pull/{}", access.address.number);
    let repository = fetch(access, &details, &branch).await?;
    let source =
        ChangeSource::Git(GitChangeSelection::Range(format!("{}..{branch}", details.base)));
    let scope = ReviewScope { branch: Some(branch), ..ReviewScope::of(request)? };
    let folder = repository.path().to_owned();
    let limits = limits.clone();
    let change =
        tokio::task::spawn_blocking(move || LocalChange::read(&folder, source, scope, &limits))
            .await;
    let mut change =
        change.map_err(|error| HostError::new(HostErrorKind::Invalid, error.to_string()))??;

    let pull_request = PullRequest {
        url: access.address.url(),
        title: details.title,
        description: abridge(details.description.trim(), MAX_DESCRIPTION_BYTES),
        base: details.base,
        start: details.start,
        read_at,
        ..PullRequest::default()
    };
    change.former_branch = None;
    change.checkout.title = format!("{}: {}", access.address.name(), pull_request.title);
    change.checkout.notes.extend(replies.notes);
    change.checkout.pull_request =
        Some(PullRequestUpload { pull_request, posted, replies: replies.to_findings });
    Ok(FetchedChange { change, repository })
}
