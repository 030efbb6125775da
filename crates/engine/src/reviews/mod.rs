//! Builds the change that a review reads from the request for the review.

mod code_hosts;
mod dismissals;
pub(crate) mod history;
mod posted;
mod pull_requests;

use std::sync::Arc;

use review::source::FileSelection;

use protocol::{
    Change, ConfiguredLimits, Document, InvalidInput, LocalChangeUpload, PullRequestUpload,
    Request, SessionSpec,
    api::request::short_text,
    text::{count, headline},
};

pub(crate) use self::history::append_to_review;
pub use self::{
    code_hosts::{host_of, token_for},
    pull_requests::{host_error, posting_error},
};
use crate::{SharedEngineState, ValidatedRequest, snapshots::NewSnapshot};

/// The maximum size of one part of a change that is split for review, in bytes for each token of
/// the smallest context window among the seats.
const PART_BYTES_PER_TOKEN: f64 = 1.5;
const MAX_NOTES: usize = 20;

/// The diff or documents to review. Once the session's seats are known, this material is split into
/// parts that fit their context windows.
pub(crate) struct MaterialToReview {
    checkout: LocalChangeUpload,
    branch: Option<String>,
    /// What the user has asked the review to look at most, which is empty if nothing.
    focus: String,
    is_diff_only: bool,
    reads_again: bool,
}

/// What a new review needs, besides its spec, to take over from the earlier reviews of its branch.
#[derive(Debug, Clone, Default)]
pub(crate) struct ReviewInputs {
    /// The paths that do not exist after the change.
    gone: Vec<String>,
    /// Whether every file is to be read, even if the last review has read it as it is now.
    reads_again: bool,
    /// What has been posted and answered, if the change is a pull request.
    pull_request: PullRequestUpload,
}

impl MaterialToReview {
    /// Takes the material to review out of `request`. If the request has no `checkout` (a change
    /// uploaded from local files), any diff in the context is reviewed and, if there is no diff at
    /// all, the whole context is.
    pub fn take_from(
        request: &mut Request,
        limits: &ConfiguredLimits,
    ) -> std::result::Result<Self, InvalidInput> {
        if !lookups::fit_context(&mut request.context, usize::MAX).is_empty() {
            let message =
                "A review takes only the context that fits in its prompt (limits.context_bytes).";
            return Err(InvalidInput::new("context", message));
        }
        let focus = request.topic.trim().to_owned();
        let mut to_review = std::mem::take(&mut request.diff);
        to_review.retain(|document| !document.is_blank());
        if request.checkout.is_none() {
            let is_patch = |it: &mut Document| documents::is_patch(it.title(), it.text.as_bytes());
            to_review.extend(request.context.extract_if(.., is_patch));
            if to_review.is_empty() {
                to_review.extend(request.context.extract_if(.., |it| !it.is_blank()));
            }
        }
        let mut checkout = request.checkout.take().unwrap_or_default();
        for document in to_review {
            request.context.extend(review::source::add_document(&mut checkout, document, limits)?);
        }
        FileSelection::new(&request.include, &request.exclude)?.apply(&mut checkout);
        review::source::mask_secrets_and_validate(&mut checkout, limits)?;
        if !checkout.commit_messages.trim().is_empty() {
            checkout.commit_messages = limits.text("commit_messages", &checkout.commit_messages)?;
        }
        checkout.guidance =
            checkout.guidance.map(|text| limits.text("guidance", &text)).transpose()?;

        let paths: Vec<&str> = checkout.files.iter().map(|file| &*file.path).collect();
        let title = match (checkout.title.trim(), &paths[..]) {
            ("", [only]) => (*only).to_owned(),
            ("", [first, others @ ..]) => {
                format!("{first} and {}", count(others.len() as u64, "other file"))
            }
            ("", []) => "the open findings".to_owned(),
            (title, _) => title.to_owned(),
        };
        let title = format!("Review of {}", protocol::text::clip(&headline(&title, 100), 180));
        // A topic is an instruction to the seats, so a pull request's own title stays out of it.
        if request.topic.trim().is_empty() && checkout.pull_request.is_none() {
            request.topic = title
        } else {
            request.label = request.label.take().or(Some(title))
        }
        let branch = request.branch.as_deref().filter(|name| !name.trim().is_empty());
        let branch = branch.map(|name| short_text("branch", name)).transpose()?;
        Ok(Self {
            checkout,
            branch,
            focus,
            is_diff_only: request.diff_only,
            reads_again: request.again,
        })
    }
}

fn nothing_to_review(change: &Change) -> InvalidInput {
    let reasons = change.unread.iter().take(10).map(|it| format!(" {}: {}", it.file, it.reason));
    let reasons = Some(reasons.collect::<String>()).filter(|reasons| !reasons.is_empty());
    let advice = reasons.unwrap_or_else(|| " Give a diff or a document.".to_owned());
    InvalidInput::new("diff", format!("There is nothing to review.{advice}"))
}

impl SharedEngineState {
    /// Adds the code change under review to the new session, split into parts that are small enough
    /// for every seat's context window.
    pub(crate) fn add_change(
        &self,
        new: &mut ValidatedRequest,
        MaterialToReview { checkout, branch, focus, is_diff_only, reads_again }: MaterialToReview,
    ) -> crate::Result<()> {
        let LocalChangeUpload {
            local_root,
            mut files,
            unread,
            guidance,
            commit_messages,
            snapshot,
            notes,
            commit,
            uncommitted,
            gone,
            superseded,
            pull_request,
            ..
        } = checkout;
        let snapshot = (!snapshot.is_empty())
            .then(|| NewSnapshot::new(snapshot, &self.config.limits))
            .transpose()?;
        for file in &mut files {
            let whole = snapshot.as_ref().and_then(|snapshot| snapshot.get(&file.path));
            file.digest = whole.map(|whole| whole.digest.clone()).unwrap_or_default();
        }
        let commit = commit.map(|id| short_text("checkout", &id)).transpose()?;
        let digest = crate::digest(serde_json::json!([commit, files]).to_string());
        let mut change = Change {
            files,
            unread,
            branch,
            guidance,
            commit_messages,
            pull_request: pull_request.as_ref().map(|upload| upload.pull_request.clone()),
            snapshot: snapshot.as_ref().map(|snapshot| snapshot.id.clone()),
            is_searchable: snapshot.is_some() && !is_diff_only,
            notes: notes.iter().take(MAX_NOTES).map(|note| headline(note, 300)).collect(),
            commit,
            uncommitted,
            digest,
            superseded,
            ..Change::default()
        };
        review::source::split(&mut change, self.part_bytes(&new.spec));
        // A change with no files is accepted if it names a branch, because that branch may have
        // earlier findings to check.
        if change.files.is_empty() && change.branch.is_none() {
            return Err(nothing_to_review(&change).into());
        }
        change.settings_digest = self.settings_digest(&new.spec, &change, &focus);
        new.review_inputs =
            ReviewInputs { gone, reads_again, pull_request: pull_request.unwrap_or_default() };
        new.uploads.snapshot = snapshot;
        new.spec.rounds = review::FindOrCheckStep::Check { part: change.parts() }.round();
        new.spec.change = Some(Arc::new(change));
        // Seats read a copy that has no ignored files, and never the working folder itself.
        if let Some(tools) = &mut new.spec.tools {
            tools.folder = None;
            if local_root.is_some() {
                tools.granted_on = Some(self.id()?);
                tools.packages_from = local_root;
            }
        }
        Ok(())
    }

    /// Returns a digest of everything but the change that decides what a review finds.
    fn settings_digest(&self, spec: &SessionSpec, change: &Change, focus: &str) -> String {
        let seats: Vec<_> = spec
            .seats
            .iter()
            .map(|seat| (self.with_default_model(&seat.agent), &seat.framing))
            .collect();
        let tools = spec.tools.as_ref().map(|tools| (tools.network, &tools.read));
        let settings = serde_json::json!([
            seats,
            focus,
            spec.context,
            spec.context_mode,
            tools,
            spec.web,
            change.guidance,
            change.is_searchable
        ]);
        crate::digest(settings.to_string())
    }

    fn part_bytes(&self, spec: &SessionSpec) -> usize {
        let contexts = spec
            .seats
            .iter()
            .filter_map(|seat| self.backends.settings(&seat.agent.backend).context_tokens);
        contexts
            .map(|tokens| (tokens as f64 * PART_BYTES_PER_TOKEN) as usize)
            .fold(self.config.limits.change_part_bytes, usize::min)
    }
}
