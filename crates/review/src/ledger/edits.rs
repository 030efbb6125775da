//! Basic operations on a finding, and the tests for whether two reports describe the same fault.

use std::collections::BTreeSet;

use protocol::{Finding, FindingLocation, FindingStatus, Severity};

const ARTICLES: [&str; 3] = ["a", "an", "the"];

pub fn dismiss(finding: &mut Finding, why: &str, is_for_repository: bool) {
    finding.status_before_dismissal = Some(undismissed_status(finding));
    finding.status = FindingStatus::Dismissed;
    finding.dismissal = Some(why.to_owned());
    finding.dismissed_for_repository = is_for_repository;
}

/// Undoes the dismissal of `finding`.
pub fn restore(finding: &mut Finding) {
    finding.status = undismissed_status(finding);
    finding.status_before_dismissal = None;
    finding.dismissal = None;
    finding.dismissed_for_repository = false;
}

/// Returns the status that `finding` would have if it were not dismissed.
pub(super) fn undismissed_status(finding: &Finding) -> FindingStatus {
    match finding.status {
        FindingStatus::Dismissed => finding.status_before_dismissal.unwrap_or_default(),
        status => status,
    }
}

pub(super) fn set_undismissed_status(finding: &mut Finding, status: FindingStatus) {
    if finding.status == FindingStatus::Dismissed {
        finding.status_before_dismissal = Some(status);
    } else {
        finding.status = status;
    }
}

pub(super) fn reported_severity(finding: &Finding) -> Severity {
    finding.reported_severity.unwrap_or(finding.severity)
}

pub(super) fn set_checkers_severity(finding: &mut Finding, severity: Severity, reason: &str) {
    let reported = reported_severity(finding);
    finding.severity = severity;
    finding.reported_severity = Some(reported).filter(|reported| *reported != severity);
    finding.severity_reason = if reported == severity { String::new() } else { reason.to_owned() };
}

/// Sets the locations of `finding`, and copies the first into its top-level fields. When two
/// locations overlap, only the first is kept.
pub(crate) fn set_places(finding: &mut Finding, places: Vec<FindingLocation>) {
    finding.places.clear();
    for place in places {
        if !finding.places.iter().any(|kept| places_overlap(kept, &place)) {
            finding.places.push(place);
        }
    }
    let first = finding.first_place();
    finding.file = first.file;
    finding.line = first.line;
    finding.end_line = first.end_line;
    finding.removed = first.removed;
    finding.quote = first.quote;
}

/// Merges another report of the same fault into `finding`, keeping that report's locations and
/// wording.
pub(super) fn merge(finding: &mut Finding, other: &Finding) {
    for seat in &other.found_by {
        if !finding.found_by.contains(seat) {
            finding.found_by.push(seat.clone());
        }
    }
    if !finding.unplaced {
        let places = [finding.places.clone(), other.places.clone()].concat();
        set_places(finding, places);
    }
    if other.is_proved() && !finding.is_proved() && finding.is_open() {
        finding.proof.clone_from(&other.proof);
        finding.status = FindingStatus::Confirmed;
    }
    // A more severe duplicate report overrides the finding's severity, even if the seat that
    // checked the finding lowered it, because that seat has not considered this report.
    if other.severity > reported_severity(finding).max(finding.severity) {
        finding.severity = other.severity;
        finding.reported_severity = None;
        finding.severity_reason.clone_from(&other.severity_reason);
    }
    if other.title != finding.title && !was_also_reported_as(finding, &other.title) {
        finding.also.push(format!("{}. {}", other.title, other.why));
    }
    for words in &other.also {
        if !finding.also.contains(words) {
            finding.also.push(words.clone());
        }
    }
}

/// Whether a report with this title has been merged into `finding`.
fn was_also_reported_as(finding: &Finding, title: &str) -> bool {
    let start = format!("{title}. ");
    finding.also.iter().any(|words| words.starts_with(&start))
}

fn places_overlap(one: &FindingLocation, other: &FindingLocation) -> bool {
    one.file == other.file
        && one.removed == other.removed
        && one.line <= other.end_line
        && other.line <= one.end_line
}

/// Whether two findings share a line. Two findings that have no location overlap if they name the
/// same file.
pub(crate) fn overlaps(one: &Finding, other: &Finding) -> bool {
    if one.unplaced || other.unplaced {
        return one.unplaced == other.unplaced && one.file == other.file;
    }
    one.places.iter().any(|place| other.places.iter().any(|other| places_overlap(place, other)))
}

/// Whether `report` has the title of `known`, or of a report that was merged into it. A looser
/// match is left to a checker, because a single word may be all that distinguishes two faults.
pub(super) fn has_same_wording(known: &Finding, report: &Finding) -> bool {
    let words = |title: &str| -> Vec<String> {
        let words = title.split_whitespace().map(|word| word.trim_matches(['`', '.', ',', '"']));
        words.map(str::to_lowercase).filter(|word| !ARTICLES.contains(&word.as_str())).collect()
    };
    words(&known.title) == words(&report.title) || was_also_reported_as(known, &report.title)
}

/// Whether two reviews have found the same fault: the same title for the same quoted lines,
/// wherever those lines are in their file.
pub fn is_same_fault(one: &Finding, other: &Finding) -> bool {
    let lines = |finding: &Finding| -> BTreeSet<(String, String)> {
        let places = finding.places.iter().cloned().chain([finding.first_place()]);
        places.map(|place| (place.file, place.quote.split_whitespace().collect())).collect()
    };
    has_same_wording(one, other) && !lines(one).is_disjoint(&lines(other))
}
