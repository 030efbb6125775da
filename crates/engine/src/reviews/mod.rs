//! Builds the change that a review reads from the request for the review.

mod dismissals;
pub(crate) mod history;

use std::sync::Arc;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use review::source::RepositoryZip;

use protocol::{
    Change, ConfiguredLimits, Document, InvalidInput, LocalChangeUpload, Request, SessionSpec,
    api::request::short_text,
    text::{count, headline},
};

pub(crate) use self::history::append_to_review;
use crate::{SharedEngineState, ValidatedRequest};

/// The maximum size of one part of a change that is split for review, in bytes for each token of
/// the smallest context window among the seats.
const PART_BYTES_PER_TOKEN: f64 = 1.5;

/// The diff or documents to review. Once the session's seats are known, this material is split into
/// parts that fit their context windows.
pub(crate) struct MaterialToReview {
    checkout: LocalChangeUpload,
    branch: Option<String>,
}

/// The files of a new review, which are searched for the lines that earlier findings quote.
#[derive(Debug, Clone, Default)]
pub(crate) struct FilesAfterChange {
    archive: Option<RepositoryZip>,
    /// The paths that do not exist after the change.
    gone: Vec<String>,
}

impl MaterialToReview {
    /// Takes the material to review out of `request`. If the request has no `checkout` (a change
    /// uploaded from local files), any diff in the context is reviewed and, if there is no diff at
    /// all, the whole context is.
    pub fn take_from(
        request: &mut Request,
        limits: &ConfiguredLimits,
    ) -> std::result::Result<Self, InvalidInput> {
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
        review::source::mask_secrets_and_validate(&mut checkout, limits)?;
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
        if request.topic.trim().is_empty() {
            request.topic = title
        } else {
            request.label = request.label.take().or(Some(title))
        }
        let branch = request.branch.as_deref().filter(|name| !name.trim().is_empty());
        Ok(Self { checkout, branch: branch.map(|name| short_text("branch", name)).transpose()? })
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
        MaterialToReview { checkout, branch }: MaterialToReview,
    ) -> std::result::Result<(), InvalidInput> {
        let LocalChangeUpload {
            files,
            unread,
            guidance,
            archive,
            commit,
            uncommitted,
            gone,
            superseded,
            ..
        } = checkout;
        let commit = commit.map(|id| short_text("checkout", &id)).transpose()?;
        let digest = crate::digest(serde_json::json!([commit, files]).to_string());
        let mut change = Change {
            files,
            unread,
            branch,
            guidance,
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
            return Err(nothing_to_review(&change));
        }
        new.review_files.gone = gone;
        if let Some(archive) = archive {
            let refuse = |reason| InvalidInput::new("checkout", reason);
            let bytes = BASE64_STANDARD
                .decode(archive)
                .map_err(|_| refuse("`checkout.archive` is not base64.".to_owned()))?;
            new.review_files.archive =
                Some(RepositoryZip::open(&bytes[..], &self.config.limits).map_err(refuse)?);
            change.archive = Some(new.uploads.add(bytes));
        }
        new.spec.rounds = review::FindOrCheckStep::Check { part: change.parts() }.round();
        new.spec.change = Some(Arc::new(change));
        // Seats read a copy that has no ignored files, and never the working folder itself.
        if let Some(tools) = &mut new.spec.tools {
            tools.folder = None;
        }
        Ok(())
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
