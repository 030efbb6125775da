//! Finds the files of a change that the branch's last finished review has read as they are now, so
//! that they are not paid for again.

use std::collections::{BTreeMap, BTreeSet};

use protocol::{
    Change, ChangedFile, Finding, FindingLocation, FindingStatus, LocationState, SessionId,
};

use crate::code::normalise_whitespace;

pub struct FinishedReview<'a> {
    pub id: &'a SessionId,
    pub change: &'a Change,
    /// The review's findings as they stood when it finished.
    pub findings: &'a [Finding],
}

/// All that seats are shown of one file, apart from its line numbers and how it is split into parts.
#[derive(PartialEq, Default)]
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
    if change.settings_digest != last.change.settings_digest {
        return false;
    }
    let before = as_shown(&last.change.files);
    let now = as_shown(&change.files);
    // The digest covers the commit and the files that were read, but not those that went unread.
    let has_same_repository = (change.digest == last.change.digest
        && change.unread == last.change.unread)
        || (change.snapshot.is_some() && change.snapshot == last.change.snapshot);
    let is_identical = has_same_repository && before == now;
    let mut unchanged: BTreeSet<String> = now
        .iter()
        .filter(|(path, file)| before.get(*path) == Some(file))
        .map(|(path, _)| (*path).to_owned())
        .collect();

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
        change.read_before = Some(last.id.clone());
    }
    is_identical && !may_have_returned
}
