//! Finds the files of a change that the branch's last finished review has read as they are now, so
//! that they are not paid for again.

use std::collections::{BTreeMap, BTreeSet};

use protocol::{
    Change, ChangedFile, FilesRead, Finding, FindingLocation, FindingStatus, LocationState,
    SessionId,
};
use sha2::{Digest, Sha256};

use crate::code::normalise_whitespace;

pub struct FinishedReview {
    pub files_read: FilesRead,
    /// The review's findings as they stood when it finished.
    pub findings: Vec<Finding>,
}

/// All that seats are shown of one file, apart from its line numbers and how it is split into parts.
#[derive(Default)]
struct FileAsShown<'a> {
    digest: &'a str,
    note: String,
    lines: String,
}

fn as_shown(files: &[ChangedFile]) -> BTreeMap<&str, FileAsShown<'_>> {
    let mut shown: BTreeMap<&str, FileAsShown> = BTreeMap::new();
    for file in files {
        let entry = shown.entry(&file.path).or_default();
        entry.digest = &file.digest;
        entry.note = file.note();
        entry.lines.extend(file.hunks.iter().map(|hunk| hunk.text.as_str()));
    }
    shown
}

/// Returns a hash that is short enough for hundreds to fit in a comment, and too long to be forged.
fn short_digest(value: &serde_json::Value) -> String {
    format!("{:x}", Sha256::digest(value.to_string()))[..32].to_owned()
}

fn file_digest(path: &str, file: &FileAsShown) -> String {
    short_digest(&serde_json::json!([path, file.digest, file.note, file.lines]))
}

fn change_digest(change: &Change) -> String {
    short_digest(&serde_json::json!([change.digest, change.unread]))
}

/// Records what the review `id` has read of `change`.
pub fn files_read(id: &SessionId, change: &Change) -> FilesRead {
    FilesRead {
        review: id.clone(),
        settings_digest: change.settings_digest.clone(),
        change_digest: change_digest(change),
        snapshot: change.snapshot.clone(),
        files: as_shown(&change.files).iter().map(|(path, file)| file_digest(path, file)).collect(),
    }
}

/// Whether the lines that had the fault are in `file` after the change.
fn has_faulty_lines(file: &FileAsShown, place: &FindingLocation) -> bool {
    let faulty =
        if place.state == LocationState::Changed { &place.earlier_quote } else { &place.quote };
    let other_side = if place.removed { '+' } else { '-' };
    let lines = file.lines.lines().filter(|line| !line.starts_with(other_side));
    let text: Vec<&str> = lines.filter_map(|line| line.get(1..)).collect();
    normalise_whitespace(&text.join("\n")).contains(&normalise_whitespace(faulty))
}

/// Moves the files that `last` has read as they are now to part 0, which no seat reads, and splits
/// the others into parts of `part_bytes`. `findings` are the branch's findings as they stand.
/// Returns whether the whole change and its repository are the same as in `last`.
pub fn skip_unchanged(
    change: &mut Change,
    last: &FinishedReview,
    findings: &[Finding],
    part_bytes: usize,
) -> bool {
    let before = &last.files_read;
    if change.settings_digest != before.settings_digest {
        return false;
    }
    let now = as_shown(&change.files);
    let mut unchanged: BTreeSet<String> = now
        .iter()
        .filter(|(path, file)| before.files.contains(&file_digest(path, file)))
        .map(|(path, _)| (*path).to_owned())
        .collect();
    let has_same_repository = change_digest(change) == before.change_digest
        || (change.snapshot.is_some() && change.snapshot == before.snapshot);
    let is_identical =
        has_same_repository && unchanged.len() == now.len() && now.len() == before.files.len();

    // A fixed finding is not checked again. If its fix was in another file, or in a review that did
    // not finish, only a new reading of its file shows that the fix has been undone.
    let mut may_have_returned = false;
    for finding in findings.iter().filter(|finding| finding.status == FindingStatus::Fixed) {
        let was_open =
            last.findings.iter().any(|earlier| earlier.id == finding.id && earlier.is_open());
        for place in &finding.places {
            let is_still_there =
                || now.get(place.file.as_str()).is_some_and(|file| has_faulty_lines(file, place));
            if was_open || (!is_identical && is_still_there()) {
                may_have_returned |= unchanged.remove(&place.file);
            }
        }
    }

    if !unchanged.is_empty() {
        let skipped: Vec<ChangedFile> =
            change.files.extract_if(.., |file| unchanged.contains(&file.path)).collect();
        super::split(change, part_bytes);
        change.files.extend(skipped.into_iter().map(|file| ChangedFile { part: 0, ..file }));
        change.read_before = Some(before.review.clone());
    }
    is_identical && !may_have_returned
}
