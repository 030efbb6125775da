//! Works out what a pull request is to show once a review is posted, and previews or posts that.

use std::{cmp::Reverse, sync::Arc};

use jiff::Timestamp;
use protocol::{
    Change, Finding, FindingStatus, InvalidInput, PostedReview, PullRequest, SessionId,
    api::review::{InlineCommentPreview, PostOutcome, PostPreview},
};
use review::{ReviewResults, is_minor, ledger};
use transcript::Transcript;

use crate::{
    HostError, HostErrorKind, PullRequestAccess,
    anchor::{Anchor, anchor_of, suggestion_anchor},
    api::InlineComment,
    comments::{CommentWriter, without_html},
    error::{Result, with_retries},
    job::PostingJob,
    markers::{FindingComment, Summary},
};

/// A review of a pull request that has ended.
pub struct ReviewToPost {
    id: SessionId,
    change: Arc<Change>,
    pub(crate) pull_request: PullRequest,
    pub(crate) commit: String,
    results: ReviewResults,
    max_comments: usize,
}

/// What a pull request is to show once a review is posted.
pub(crate) struct MergedReview {
    pub state: PostedReview,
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

    pub(crate) fn writer<'a>(
        &'a self,
        access: &'a PullRequestAccess,
        head: &'a str,
    ) -> CommentWriter<'a> {
        CommentWriter {
            address: &access.address,
            review: &self.results,
            commit: &self.commit,
            head,
        }
    }

    /// Combines this review with what has been posted. It fails if a review of a later commit has.
    /// `last_comment` is the id of the newest comment on the pull request.
    pub(crate) fn merge(
        &self,
        posted: Option<&PostedReview>,
        last_comment: u64,
    ) -> Result<MergedReview> {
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
        let anchored = worth_fixing.into_iter().filter_map(|(finding, number)| {
            // Another job's report of the same fault may be the one that is shown, with another patch.
            let is_shown = findings.iter().any(|it| it.id == number && it.proof == finding.proof);
            let suggestion = suggestion_anchor(finding, &self.change).filter(|_| is_shown);
            Some((number, suggestion.or_else(|| anchor_of(finding, &self.change))?))
        });
        let to_comment = anchored.take(self.max_comments).collect();

        let own_files = self
            .results
            .unfinished
            .is_empty()
            .then(|| review::source::files_read(&self.id, &self.change));
        let shown_after = |finding: &Finding| {
            let known = posted.and_then(|posted| posted.shown_after.get(&finding.id));
            (finding.id, known.copied().unwrap_or(last_comment))
        };
        let state = PostedReview {
            shown_after: findings.iter().map(shown_after).collect(),
            commit: self.commit.clone(),
            read_at: newer.map_or(self.pull_request.read_at, |newer| newer.read_at),
            posted_at: Timestamp::now(),
            files_read: newer.map_or(own_files, |newer| newer.files_read.clone()),
            findings,
        };
        Ok(MergedReview { to_comment, state })
    }

    /// Returns what [`Self::post`] would write now. Nothing is written.
    pub async fn preview(&self, access: &PullRequestAccess) -> Result<PostPreview> {
        let read = || async {
            let job = PostingJob::start(self, access, "").await?;
            let summary =
                Summary::all_in(&job.api.comments().await?, &job.account).into_iter().next();
            let merged = self.merge(summary.and_then(|summary| summary.state).as_ref(), 0)?;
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
    pub fn missing_comments(
        &self,
        writer: &CommentWriter,
        posted: &[FindingComment],
    ) -> Vec<(&Finding, InlineComment)> {
        let missing = |(number, anchor): &(u32, Anchor)| {
            let finding = self.state.findings.iter().find(|finding| finding.id == *number)?;
            let is_posted = posted.iter().any(|comment| comment.is_about(finding));
            (!is_posted).then(|| {
                (
                    finding,
                    InlineComment { anchor: anchor.clone(), body: writer.inline(finding, anchor) },
                )
            })
        };
        self.to_comment.iter().filter_map(missing).collect()
    }

    /// Returns each comment whose finding has been closed or opened again, with its new text.
    pub fn outdated_comments<'a>(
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
