//! Posts a review to its pull request, so that no comment ever appears twice.
//!
//! Every attempt starts by reading what is there, and adds only what is missing. Hosts have no
//! locks, so jobs take turns by writing a claim into the summary: a job goes on only if its claim
//! is still there a moment later. The claim is written with the findings' numbers, so a job that
//! takes over from one that crashed recognises its comments.

use std::{cmp::Reverse, time::Duration};

use jiff::Timestamp;
use protocol::{
    Change, Finding, FindingStatus, InvalidInput, PostedReview, PullRequest, SessionId,
    api::review::{InlineCommentPreview, PostOutcome, PostPreview},
};
use review::{ReviewResults, is_minor, ledger};
use tokio::time::{Instant, sleep};
use transcript::Transcript;

use crate::{
    HostError, HostErrorKind, PullRequestAccess, account_of,
    anchor::{Anchor, anchor_of},
    api::{InlineComment, NewReview, PullRequestApi},
    comments::{CommentWriter, without_html},
    error::{Result, with_retries},
    markers::{FindingComment, Summary},
};

/// How long a claim is left before it is read back. A rival's write must land within this time.
const CLAIM_DELAY: Duration = Duration::from_secs(2);
/// How long another job's claim is waited for, before that job is taken to have died.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_CLAIM_WRITES: u32 = 10;

/// A review of a pull request that has ended.
pub struct ReviewToPost {
    id: SessionId,
    change: std::sync::Arc<Change>,
    pull_request: PullRequest,
    commit: String,
    results: ReviewResults,
    max_comments: usize,
}

/// What a pull request is to show once a review is posted.
struct MergedReview {
    state: PostedReview,
    /// The numbers of the findings that are worth an inline comment, each with its line.
    to_comment: Vec<(u32, Anchor)>,
}

impl ReviewToPost {
    /// `max_comments` limits the inline comments.
    pub fn of(
        transcript: &Transcript,
        max_comments: usize,
    ) -> std::result::Result<Self, InvalidInput> {
        let review = || {
            let change = transcript.spec.change.clone()?;
            Some(Self {
                id: transcript.id.clone(),
                pull_request: change.pull_request.clone()?,
                commit: change.commit.clone()?,
                results: transcript.review()?,
                change,
                max_comments,
            })
        };
        let review = review().ok_or_else(|| {
            InvalidInput::new("post", "This session is not a review of a pull request.")
        })?;
        if transcript.state.is_active() {
            return Err(InvalidInput::new(
                "post",
                "This review is still running. Post it when it has ended.",
            ));
        }
        Ok(review)
    }

    pub fn url(&self) -> &str {
        &self.pull_request.url
    }

    fn writer<'a>(&'a self, access: &'a PullRequestAccess, head: &'a str) -> CommentWriter<'a> {
        CommentWriter {
            address: &access.address,
            review: &self.results,
            commit: &self.commit,
            head,
        }
    }

    /// Combines this review with what has been posted. It fails if a review of a later commit has.
    fn merge(&self, posted: Option<&PostedReview>) -> Result<MergedReview> {
        let newer = posted.filter(|posted| posted.read_at > self.pull_request.read_at);
        if newer.is_some_and(|newer| newer.commit != self.commit) {
            return Err(HostError::new(
                HostErrorKind::Superseded,
                "A review of a later commit has been posted already.",
            ));
        }
        let own: Vec<Finding> =
            self.results.all_findings().chain(&self.pull_request.closed).cloned().collect();
        let shown = posted.map_or(&[][..], |posted| &posted.findings);
        let (findings, numbers) = ledger::merge_into_posted(shown, &own, newer.is_none());

        let is_worth_fixing = |number: u32| {
            findings
                .iter()
                .any(|it| it.id == number && it.status == FindingStatus::Confirmed && !is_minor(it))
        };
        let mut worth_fixing: Vec<(&Finding, u32)> =
            own.iter().zip(numbers).filter(|(_, number)| is_worth_fixing(*number)).collect();
        worth_fixing.sort_by_key(|(finding, number)| (Reverse(finding.severity), *number));
        let anchored = worth_fixing
            .into_iter()
            .filter_map(|(finding, number)| Some((number, anchor_of(finding, &self.change)?)));

        let own_files = self
            .results
            .unfinished
            .is_empty()
            .then(|| review::source::files_read(&self.id, &self.change));
        let state = PostedReview {
            commit: self.commit.clone(),
            read_at: newer.map_or(self.pull_request.read_at, |newer| newer.read_at),
            posted_at: Timestamp::now(),
            files_read: newer.map_or(own_files, |newer| newer.files_read.clone()),
            findings,
        };
        Ok(MergedReview { to_comment: anchored.take(self.max_comments).collect(), state })
    }

    /// Returns what [`Self::post`] would write now. Nothing is written.
    pub async fn preview(&self, access: &PullRequestAccess) -> Result<PostPreview> {
        let read = || async {
            let job = PostingJob::start(self, access, "").await?;
            let summary = job.summaries().await?.into_iter().next();
            let merged = self.merge(summary.and_then(|summary| summary.state).as_ref())?;
            let threads = job.api.threads().await?;
            let posted = FindingComment::all_in(&threads, &job.account);
            let writer = job.writer();
            let missing = merged.missing_comments(&writer, &posted);
            let preview = |(finding, InlineComment { anchor, body }): (&Finding, InlineComment)| {
                InlineCommentPreview {
                    finding: finding.id,
                    file: anchor.path,
                    line: anchor.new_line.or(anchor.old_line).unwrap_or_default(),
                    text: without_html(&body),
                }
            };
            let numbers: Vec<u32> = missing.iter().map(|(finding, _)| finding.id).collect();
            Ok(PostPreview {
                url: self.url().to_owned(),
                account: job.account.clone(),
                summary: without_html(&writer.summary(&merged.state, &posted, &numbers)),
                comments: missing.into_iter().map(preview).collect(),
                updated: merged
                    .outdated_comments(&writer, &posted)
                    .iter()
                    .map(|(_, finding, _)| finding.id)
                    .collect(),
            })
        };
        with_retries(read).await
    }

    pub async fn post(&self, access: &PullRequestAccess) -> Result<PostOutcome> {
        let claim = format!("{:016x}", fastrand::u64(..));
        let posted =
            with_retries(|| async { PostingJob::start(self, access, &claim).await?.run().await })
                .await;
        posted.map_err(|error| {
            let advice = match error.kind {
                HostErrorKind::Denied | HostErrorKind::Missing if access.token.is_some() => {
                    " The token may read but not comment, as is usual for a pull request from a fork."
                }
                _ if error.is_permanent() => "",
                _ => " Posting it again adds only what is missing.",
            };
            HostError { message: format!("The review was not posted. {}{advice}", error.message), ..error }
        })
    }
}

impl MergedReview {
    fn missing_comments(
        &self,
        writer: &CommentWriter,
        posted: &[FindingComment],
    ) -> Vec<(&Finding, InlineComment)> {
        let missing = |(number, anchor): &(u32, Anchor)| {
            let finding = self.state.findings.iter().find(|finding| finding.id == *number)?;
            let is_posted = posted.iter().any(|comment| comment.is_about(finding));
            (!is_posted).then(|| {
                (finding, InlineComment { anchor: anchor.clone(), body: writer.inline(finding) })
            })
        };
        self.to_comment.iter().filter_map(missing).collect()
    }

    /// Returns each comment whose finding has been closed or opened again, with its new text.
    fn outdated_comments<'a>(
        &'a self,
        writer: &CommentWriter,
        posted: &'a [FindingComment<'a>],
    ) -> Vec<(&'a FindingComment<'a>, &'a Finding, String)> {
        let outdated = |comment: &'a FindingComment<'a>| {
            let finding = self.state.findings.iter().find(|finding| comment.is_about(finding))?;
            Some((comment, finding, writer.with_status(comment, finding)?))
        };
        posted.iter().filter_map(outdated).collect()
    }
}

/// One attempt to post a review.
struct PostingJob<'a> {
    review: &'a ReviewToPost,
    access: &'a PullRequestAccess,
    api: Box<dyn PullRequestApi>,
    account: String,
    head: String,
    claim: &'a str,
}

impl<'a> PostingJob<'a> {
    async fn start(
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

    fn writer(&self) -> CommentWriter<'_> {
        self.review.writer(self.access, &self.head)
    }

    async fn summaries(&self) -> Result<Vec<Summary>> {
        Ok(Summary::all_in(&self.api.comments().await?, &self.account))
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
        let mut rival: Option<(String, Instant)> = None;
        let mut writes = 0;
        let mut prepared: Option<(Option<Timestamp>, String)> = None;
        while writes < MAX_CLAIM_WRITES {
            let mut summaries = self.summaries().await?.into_iter();
            let summary = summaries.next();
            for later in summaries {
                match self.api.delete_comment(later.id).await {
                    Err(error) if error.kind == HostErrorKind::Missing => {}
                    deleted => deleted?,
                }
            }
            match summary {
                Some(summary) if summary.claim.as_deref() == Some(self.claim) => {
                    return Ok(summary);
                }
                Some(Summary { claim: Some(ref other), .. }) => {
                    let (_, since) = rival.insert(
                        rival
                            .clone()
                            .filter(|(known, _)| known == other)
                            .unwrap_or((other.clone(), Instant::now())),
                    );
                    if since.elapsed() < CLAIM_TIMEOUT {
                        sleep(CLAIM_DELAY).await;
                        continue;
                    }
                }
                _ => {}
            }
            // Writing the text takes requests of its own, so the summary is read once more before it
            // is replaced. A rival's claim could otherwise be overwritten long after it was made.
            let state = summary.as_ref().and_then(|summary| summary.state.as_ref());
            let version = state.map(|state| state.posted_at);
            let Some((_, text)) = prepared.take().filter(|(based_on, _)| *based_on == version)
            else {
                prepared = Some((
                    version,
                    self.summary_text(&self.review.merge(state)?, Some(self.claim)).await?,
                ));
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
        self.api.add_review(NewReview { pull_request, commit, opening: &opening, comments }).await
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

    async fn run(&self) -> Result<PostOutcome> {
        let summary = self.claim_summary().await?;
        let merged = self.review.merge(summary.state.as_ref())?;
        let mut outcome = PostOutcome { url: summary.url, ..PostOutcome::default() };
        self.add_comments(&merged, &mut outcome).await?;
        self.api.edit_comment(summary.id, &self.summary_text(&merged, None).await?).await?;
        self.update_comments(&merged, &mut outcome).await?;
        Ok(outcome)
    }
}
