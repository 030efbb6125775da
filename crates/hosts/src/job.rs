//! Writes a review to its pull request, so that no comment appears twice.
//!
//! Every attempt starts by reading what is there, and adds only what is missing. Hosts have no
//! locks, so jobs take turns by writing a claim into the summary: a job goes on only if its claim
//! is still there a moment later. The claim is written with the findings' numbers, so a job that
//! takes over from one that crashed recognises its comments.

use std::time::Duration;

use jiff::Timestamp;
use protocol::api::review::PostOutcome;
use tokio::time::{Instant, sleep};

use crate::{
    HostError, HostErrorKind, PullRequestAccess, ReviewToPost, account_of,
    api::{InlineComment, NewReview, PullRequestApi},
    comments::CommentWriter,
    error::Result,
    markers::{FindingComment, Summary},
    post::MergedReview,
};

/// How long a claim is left before it is read back. A rival's write must land within this time.
const CLAIM_DELAY: Duration = Duration::from_secs(2);
/// How long another job's claim is waited for, before that job is taken to have died.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_CLAIM_WRITES: u32 = 10;
/// How long a host is given to finish a review that it has not confirmed, before it is looked for.
const UNCERTAIN_WRITE_DELAY: Duration = Duration::from_secs(8);

fn unless_gone(deleted: Result<()>) -> Result<()> {
    match deleted {
        Err(error) if error.kind == HostErrorKind::Missing => Ok(()),
        deleted => deleted,
    }
}

/// One attempt to post a review.
pub(crate) struct PostingJob<'a> {
    review: &'a ReviewToPost,
    access: &'a PullRequestAccess,
    pub api: Box<dyn PullRequestApi>,
    pub account: String,
    head: String,
    claim: &'a str,
}

impl<'a> PostingJob<'a> {
    pub async fn start(
        review: &'a ReviewToPost,
        access: &'a PullRequestAccess,
        claim: &'a str,
    ) -> Result<Self> {
        let host = &access.address.host;
        let no_token = || {
            HostError::new(
                HostErrorKind::Invalid,
                format!(
                    "There is no token for {}. {}",
                    access.address.repository_url(),
                    host.token_advice()
                ),
            )
        };
        let account = account_of(host, access.token.as_ref().ok_or_else(no_token)?).await?;
        let api = access.api();
        let head = api.details().await?.head;
        Ok(Self { review, access, api, account, head, claim })
    }

    pub fn writer(&self) -> CommentWriter<'_> {
        self.review.writer(self.access, &self.head)
    }

    /// Fails if another job has taken over, so that this one starts again and waits for its turn.
    async fn require_claim(&self) -> Result<()> {
        let summaries = Summary::all_in(&self.api.comments().await?, &self.account);
        if summaries.first().is_some_and(|summary| summary.claim.as_deref() == Some(self.claim)) {
            return Ok(());
        }
        Err(HostError::new(
            HostErrorKind::Unavailable,
            "Another job keeps taking the summary over.",
        ))
    }

    /// Returns the summary's text, with links to the inline comments that exist now.
    async fn summary_text(&self, merged: &MergedReview, claim: Option<&str>) -> Result<String> {
        let threads = self.api.threads().await?;
        let posted = FindingComment::all_in(&threads, &self.account);
        Ok(format!(
            "{}\n{}",
            Summary::marker(&merged.state, claim),
            self.writer().summary(&merged.state, &posted, &[])
        ))
    }

    /// Waits until the summary has this job's claim, and returns it.
    async fn claim_summary(&self) -> Result<Summary> {
        let mut last_claim = None;
        let mut claimed_since = Instant::now();
        let mut writes = 0;
        let mut prepared: Option<(Option<Timestamp>, String)> = None;
        while writes < MAX_CLAIM_WRITES {
            let comments = self.api.comments().await?;
            let mut summaries = Summary::all_in(&comments, &self.account).into_iter();
            let summary = summaries.next();
            for later in summaries {
                unless_gone(self.api.delete_comment(later.id).await)?;
            }
            let claim = summary.as_ref().and_then(|summary| summary.claim.clone());
            if claim != last_claim {
                last_claim.clone_from(&claim);
                claimed_since = Instant::now();
            }
            match summary {
                Some(summary) if claim.as_deref() == Some(self.claim) => return Ok(summary),
                _ if claim.is_some() && claimed_since.elapsed() < CLAIM_TIMEOUT => {
                    sleep(CLAIM_DELAY).await;
                    continue;
                }
                _ => {}
            }
            // Writing the text takes requests of its own, so the summary is read once more before it
            // is replaced. A rival's claim could otherwise be overwritten long after it was made.
            let state = summary.as_ref().and_then(|summary| summary.state.as_ref());
            let version = state.map(|state| state.posted_at);
            let Some((_, text)) = prepared.take().filter(|(based_on, _)| *based_on == version)
            else {
                let merged = self.review.merge(state, comments.last().map_or(0, |last| last.id))?;
                prepared = Some((version, self.summary_text(&merged, Some(self.claim)).await?));
                continue;
            };
            match summary {
                Some(summary) => self.api.edit_comment(summary.id, &text).await?,
                None => self.api.add_comment(&text).await?,
            }
            writes += 1;
            sleep(CLAIM_DELAY).await;
        }
        Err(HostError::new(
            HostErrorKind::Invalid,
            format!("The summary does not stay as {} wrote it.", self.account),
        ))
    }

    async fn missing_comments(&self, merged: &MergedReview) -> Result<Vec<InlineComment>> {
        let threads = self.api.threads().await?;
        let missing = merged
            .missing_comments(&self.writer(), &FindingComment::all_in(&threads, &self.account));
        Ok(missing.into_iter().map(|(_, comment)| comment).collect())
    }

    async fn add_review(&self, comments: &[InlineComment]) -> Result<()> {
        let ReviewToPost { pull_request, commit, .. } = self.review;
        let opening = self.writer().opening(comments.len());
        self.require_claim().await?;
        let added = self
            .api
            .add_review(NewReview {
                pull_request,
                commit,
                account: &self.account,
                opening: &opening,
                comments,
            })
            .await;
        if added.as_ref().is_err_and(|error| error.kind == HostErrorKind::Unavailable) {
            sleep(UNCERTAIN_WRITE_DELAY).await;
        }
        added
    }

    async fn add_comments(&self, merged: &MergedReview, outcome: &mut PostOutcome) -> Result<()> {
        let comments = self.missing_comments(merged).await?;
        outcome.added = comments.len();
        if comments.is_empty() {
            return Ok(());
        }
        match self.add_review(&comments).await {
            Err(error) if error.kind == HostErrorKind::Invalid => {}
            added => return added,
        }
        // One line that the host refuses fails them all, and may still leave some behind.
        for comment in self.missing_comments(merged).await? {
            match self.add_review(std::slice::from_ref(&comment)).await {
                Err(error) if error.kind == HostErrorKind::Invalid => {
                    outcome.added -= 1;
                    outcome.notes.push(format!(
                        "A comment on {} is in the summary instead. {}",
                        comment.anchor.path, error.message
                    ));
                }
                added => added?,
            }
        }
        Ok(())
    }

    /// Deletes each comment that repeats an earlier one, unless someone has answered it. A host may
    /// carry a write out so long after its timeout that it has been sent again.
    async fn delete_repeats(&self) -> Result<()> {
        let threads = self.api.threads().await?;
        let posted = FindingComment::all_in(&threads, &self.account);
        for own in posted.iter().filter(|own| own.thread.comments.len() == 1) {
            let is_original = |other: &FindingComment| {
                other.comment.id < own.comment.id
                    && other.number == own.number
                    && other.fingerprint == own.fingerprint
            };
            if posted.iter().any(is_original) {
                unless_gone(self.api.delete_thread(own.thread).await)?;
            }
        }
        Ok(())
    }

    async fn update_comments(
        &self,
        merged: &MergedReview,
        outcome: &mut PostOutcome,
    ) -> Result<()> {
        let threads = self.api.threads().await?;
        let posted = FindingComment::all_in(&threads, &self.account);
        let mut may_resolve = true;
        for (comment, finding, text) in merged.outdated_comments(&self.writer(), &posted) {
            // The thread is resolved first, because the edit is what marks this step as done.
            if may_resolve && !finding.is_open() {
                match self.api.resolve(comment.thread).await {
                    Err(error) if error.is_permanent() => {
                        may_resolve = false;
                        outcome.notes.push(format!(
                            "The token may not resolve threads, so they are only marked. {}",
                            error.message
                        ));
                    }
                    resolved => resolved?,
                }
            }
            self.api.edit_inline_comment(comment.thread, comment.comment.id, &text).await?;
            outcome.updated += 1;
        }
        Ok(())
    }

    pub async fn run(&self) -> Result<PostOutcome> {
        let summary = self.claim_summary().await?;
        let merged = self.review.merge(summary.state.as_ref(), summary.id)?;
        let mut outcome = PostOutcome { url: summary.url, ..PostOutcome::default() };
        self.add_comments(&merged, &mut outcome).await?;
        self.delete_repeats().await?;
        let text = self.summary_text(&merged, None).await?;
        self.require_claim().await?;
        self.api.edit_comment(summary.id, &text).await?;
        self.update_comments(&merged, &mut outcome).await?;
        Ok(outcome)
    }
}
