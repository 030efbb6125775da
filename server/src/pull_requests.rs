//! Reads and posts to a pull request for a command, or for an agent's MCP server on the same machine.
//!
//! A token in the environment is used by this process itself, so it never reaches a modelrunner
//! server. Without one, the work is left to the engine if that has a stored token.

use std::path::Path;

use engine::{Config, Result, host_error, host_of, posting_error, token_for};
use hosts::{CodeHost, PullRequestAccess, PullRequestAddress, ReviewToPost};
use protocol::{InvalidInput, Request, api::review::PostOutcome};
use review::source::GitRepository;
use transcript::Transcript;

use crate::{link::EngineConnection, working_tree};

/// A pull request, and who has a token for it.
pub struct NamedPullRequest {
    access: PullRequestAccess,
    /// Whether the engine has a stored token, and this process has none of its own.
    is_left_to_engine: bool,
    /// The root of the user's clone of the same repository, if the command is run in one.
    clone: Option<String>,
}

impl NamedPullRequest {
    /// Finds the pull request that `name` means: an address, or a number in the clone at `folder`.
    /// `connection` is `None` if there is no database yet.
    pub async fn find(
        name: &str,
        folder: &Path,
        config: &Config,
        connection: Option<&EngineConnection>,
    ) -> Result<Self> {
        let own = config.code_hosts_in_environment();
        let stored = match connection {
            Some(connection) => connection.code_host_tokens().await?,
            None => Vec::new(),
        };
        let known = own.iter().map(|(host, _)| host.clone()).chain(stored.iter().map(host_of));
        let known: Vec<CodeHost> = known.chain(CodeHost::public()).collect();
        let repository = GitRepository::find(folder).ok();
        let remote = repository.as_ref().and_then(GitRepository::remote);
        let address = match name.trim().trim_start_matches(['#', '!']).parse() {
            Ok(number) => {
                let message = "A pull request's number works only in a git repository that has a remote named origin. Add that remote, or give the pull request's whole address.";
                PullRequestAddress::in_clone(
                    remote.as_ref().ok_or_else(|| InvalidInput::new("pr", message))?,
                    number,
                    &known,
                )?
            }
            Err(_) => PullRequestAddress::parse(name, &known)?,
        };
        let token =
            own.into_iter().find(|(host, _)| *host == address.host).and_then(|(_, token)| token);
        let is_left_to_engine = token.is_none() && token_for(&stored, &address).is_some();
        let cloned = remote
            .and_then(|remote| PullRequestAddress::in_clone(&remote, address.number, &known).ok());
        let clone = repository.filter(|_| cloned.as_ref() == Some(&address));
        let clone = clone.and_then(|clone| Some(clone.root.to_str()?.to_owned()));
        Ok(Self { access: PullRequestAccess { address, token }, is_left_to_engine, clone })
    }

    /// Refuses to go on, before any model is paid, if nobody could post the review.
    pub fn require_token(&self) -> Result<()> {
        if self.access.token.is_some() || self.is_left_to_engine {
            return Ok(());
        }
        let host = &self.access.address.host;
        Err(InvalidInput::new(
            "post",
            format!("Posting needs a token for {}. {}", host.url, host.token_advice()),
        )
        .into())
    }

    /// Makes `request` a review of this pull request.
    pub async fn add_to(
        &self,
        request: &mut Request,
        config: &Config,
        connection: Option<&EngineConnection>,
    ) -> Result<()> {
        request.pr = Some(self.access.address.url());
        if self.is_left_to_engine {
            return Ok(());
        }
        let read = hosts::read_pull_request(&self.access, request, &config.limits).await;
        let mut fetched = read.map_err(|error| host_error("pr", error))?;
        fetched.change.checkout.local_root.clone_from(&self.clone);
        let mut earlier = fetched.posted_findings();
        if let Some(connection) = connection {
            earlier
                .extend(connection.branch_findings(&fetched.change.branch, request.private).await?);
        }
        working_tree::add_to(request, fetched.change, earlier, connection, &config.limits).await
    }
}

/// Posts the review in `transcript` to its pull request.
pub async fn post(
    transcript: &Transcript,
    config: &Config,
    connection: &EngineConnection,
) -> Result<PostOutcome> {
    let review = ReviewToPost::of(transcript, config.limits.inline_comments)?;
    let named =
        NamedPullRequest::find(review.url(), Path::new("."), config, Some(connection)).await?;
    if named.is_left_to_engine {
        connection.post_review(&transcript.id).await
    } else {
        review.post(&named.access).await.map_err(posting_error)
    }
}
