//! Finds the files of a change that the branch's last finished review has read as they are now, so
//! that they are not paid for again.

use std::collections::{BTreeMap, BTreeSet};

use protocol::{
    Change, ChangedFile, FilesRead, Finding, FindingLocation, FindingStatus, LocationState,
    SessionId,
};
use sha2::{Digest, Sha256};

use crate::code::{FileReader, normalise_whitespace};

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

/// Whether the lines that had the fault at `place` are still in the change, or elsewhere in their
/// file.
fn has_faulty_lines(
    shown: Option<&FileAsShown>,
    files: FileReader,
    place: &FindingLocation,
) -> bool {
    let faulty =
        if place.state == LocationState::Changed { &place.earlier_quote } else { &place.quote };
    let has_lines = |text: &str| normalise_whitespace(text).contains(&normalise_whitespace(faulty));
    let other_side = if place.removed { '+' } else { '-' };
    let lines = shown.iter().flat_map(|file| file.lines.lines());
    let lines = lines.filter(|line| !line.starts_with(other_side));
    let in_change: Vec<&str> = lines.filter_map(|line| line.get(1..)).collect();
    has_lines(&in_change.join("\n"))
        || (!place.removed && files(&place.file).is_some_and(|text| has_lines(&text)))
}

/// Whether `findings` still account for a fault that was open when the last review finished. A
/// later review that did not finish may have closed it on other code, which has since been undone.
fn is_accounted_for(earlier: &Finding, findings: &[Finding]) -> bool {
    let Some(current) = findings.iter().find(|current| current.id == earlier.id) else {
        return false;
    };
    let is_kept = |place: &FindingLocation| {
        current.places.iter().any(|kept| kept.file == place.file && kept.quote == place.quote)
    };
    current.is_open()
        || (current.status != FindingStatus::Fixed && earlier.places.iter().all(is_kept))
}

/// Returns the places of `finding`, or the file that it names if it has none.
fn places_of(finding: &Finding) -> Vec<FindingLocation> {
    if finding.places.is_empty() { vec![finding.first_place()] } else { finding.places.clone() }
}

/// Moves the files that `last` has read as they are now to part 0, which no seat reads, and splits
/// the others into parts of `part_bytes`. `findings` are the branch's findings as they stand.
/// Returns whether the whole change and its repository are the same as in `last`.
pub fn skip_unchanged(
    change: &mut Change,
    last: &FinishedReview,
    findings: &[Finding],
    files: FileReader,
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

    // A closed finding is not checked again. If its fix was in another file, or in a review that did
    // not finish, only a new reading shows that the fix has been undone.
    let was_open = last.findings.iter().filter(|earlier| earlier.is_open());
    let lost = was_open.filter(|earlier| !is_accounted_for(earlier, findings));
    let mut suspects: Vec<FindingLocation> = lost.flat_map(places_of).collect();
    for finding in findings.iter().filter(|it| it.status == FindingStatus::Fixed && !is_identical) {
        suspects.extend(places_of(finding).into_iter().filter(|place| {
            finding.unplaced || has_faulty_lines(now.get(place.file.as_str()), files, place)
        }));
    }
    for place in &suspects {
        // Any changed file may be the cause of a fault in a file that the change does not touch.
        if !now.contains_key(place.file.as_str()) {
            return false;
        }
        unchanged.remove(&place.file);
    }

    if !unchanged.is_empty() {
        let skipped: Vec<ChangedFile> =
            change.files.extract_if(.., |file| unchanged.contains(&file.path)).collect();
        super::split(change, part_bytes);
        change.files.extend(skipped.into_iter().map(|file| ChangedFile { part: 0, ..file }));
        change.read_before = Some(before.review.clone());
    }
    is_identical && suspects.is_empty()
}
