//! Prepares the findings that a review starts with: those from earlier reviews of its branch, and
//! one for each secret key in its change.

use protocol::{
    Change, Finding, FindingLocation, FindingStatus, LocationState, ProofState, SessionSpec,
    Severity,
};

use super::{edits, pool::choose_checker};
use crate::code::{EarlierFindingLocation, FileReader, SearchableReviewCode};

/// The stored findings of earlier reviews.
#[derive(Debug, Default)]
pub struct EarlierFindings {
    /// The findings from earlier reviews of the same branch.
    pub findings: Vec<Finding>,
    /// The findings that are dismissed on every branch of the repository.
    pub dismissed_for_repository: Vec<Finding>,
}

/// Gives `change` the findings that it starts with, each updated to the current position of its
/// lines. `gone` lists the files that do not exist after the change. At most `max_checks` earlier
/// findings are checked again.
pub fn carry_over(
    change: &mut Change,
    spec: &SessionSpec,
    remembered: EarlierFindings,
    files: FileReader,
    gone: &[String],
    max_checks: usize,
) {
    let code = SearchableReviewCode::new(change, files).with_gone_files(gone);
    let EarlierFindings { findings, dismissed_for_repository } = remembered;
    let mut earlier = Vec::new();
    for mut finding in findings {
        let dismissed =
            dismissed_for_repository.iter().find(|it| edits::is_same_fault(it, &finding));
        if let Some(dismissed) = dismissed {
            edits::dismiss(&mut finding, dismissed.dismissal.as_deref().unwrap_or_default(), true);
        }
        if let Some(finding) = carry_finding(finding, change, &code) {
            earlier.push(finding);
        }
    }

    earlier.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.id));
    let to_check = earlier.iter_mut().filter(|finding| needs_check(finding, change));
    for finding in to_check.take(max_checks) {
        finding.checker = choose_checker(spec, &finding.found_by, &[]);
    }
    earlier.sort_by_key(|finding| finding.id);

    let dismissed =
        dismissed_for_repository.into_iter().filter_map(|it| carry_finding(it, change, &code));
    let dismissed = dismissed.filter(|it| change.paths().contains(it.file.as_str()));
    let mut found_at_start: Vec<Finding> = Vec::new();
    for finding in dismissed.chain(key_findings(change)) {
        let unfixed = earlier.iter().filter(|known| known.status != FindingStatus::Fixed);
        if !unfixed.chain(&found_at_start).any(|known| edits::is_same_fault(known, &finding)) {
            found_at_start.push(finding);
        }
    }
    drop(code);
    change.earlier = earlier;
    change.found_at_start = found_at_start;
}

/// Returns an earlier `finding` updated for this review, or `None` if it is not relevant to it.
fn carry_finding(
    finding: Finding,
    change: &Change,
    code: &SearchableReviewCode,
) -> Option<Finding> {
    let finding = Finding { new: false, part: 1, checker: None, ..finding };
    let mut finding = finding;
    finding.excerpt.clear();
    finding.proof.take_if(|proof| matches!(proof.state, ProofState::Broken | ProofState::Passes));
    if let Some(proof) = finding.proof.as_mut().filter(|it| it.checked_against != change.digest) {
        proof.state = ProofState::NotRun;
    }
    let is_in_change = |file: &str| change.paths().contains(file);
    let is_about_other_documents = change.is_whole_files()
        && !is_in_change(&finding.file)
        && !finding.places.iter().any(|place| is_in_change(&place.file));
    if edits::undismissed_status(&finding) == FindingStatus::Fixed || is_about_other_documents {
        return None;
    }
    if finding.unplaced {
        return (finding.is_open() || is_in_change(&finding.file)).then_some(finding);
    }

    let mut places = Vec::new();
    let mut evidence = "Its file has been deleted.";
    for place in &finding.places {
        match code.look_up(place, finding.found_by_code) {
            EarlierFindingLocation::Present { place, .. }
                if finding.found_by_code && has_changed(&place) =>
            {
                evidence = "The key is no longer there. If it was ever pushed, revoke it.";
            }
            EarlierFindingLocation::Present { place, part, excerpt } => {
                if places.is_empty() || has_changed(&place) {
                    finding.part = part.unwrap_or(finding.part);
                }
                finding.excerpt += &excerpt;
                places.push(place);
            }
            EarlierFindingLocation::Unknown => {
                places.push(FindingLocation { state: LocationState::Unknown, ..place.clone() })
            }
            EarlierFindingLocation::Gone => {}
        }
    }

    if !finding.is_open() {
        // A finding stays refuted or dismissed only while the lines that it points to are
        // unchanged.
        places.retain(|place| place.state == LocationState::Unchanged);
        if places.is_empty() {
            return None;
        }
    }
    if places.is_empty() {
        finding.status = FindingStatus::Fixed;
        finding.evidence = evidence.to_owned();
        finding.commands.clear();
        finding.proof = None;
        return Some(finding);
    }
    if places.iter().any(has_changed) {
        finding.checked_against.clear();
    }
    // Unchanged locations go first, so that they are the ones kept if two locations overlap.
    places.sort_by_key(|place| place.state != LocationState::Unchanged);
    edits::set_places(&mut finding, places);
    Some(finding)
}

fn has_changed(place: &FindingLocation) -> bool {
    place.state == LocationState::Changed
}

/// Whether an earlier finding should be checked again. An edit elsewhere in the code may have fixed
/// the fault, so any difference in the change is reason enough.
fn needs_check(finding: &Finding, change: &Change) -> bool {
    let can_be_seen = finding.unplaced
        || finding.places.iter().any(|place| place.state != LocationState::Unknown);
    let is_settled =
        finding.status == FindingStatus::Confirmed && finding.checked_against == change.digest;
    finding.is_open() && !finding.found_by_code && can_be_seen && !is_settled
}

/// Returns a finding for each secret key that `change` adds. The keys have already been masked.
fn key_findings(change: &Change) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in &change.files {
        let is_document = file.is_document();
        let lines = file.hunks.iter().flat_map(protocol::Hunk::lines);
        let added = lines.filter(|line| line.mark == '+' || is_document);
        for line in added.filter(|line| documents::masked_key(line.text).is_some()) {
            let mut finding = Finding {
                severity: Severity::High,
                title: "A key is written in the source".to_owned(),
                why: "Anyone who can read the repository or its history can use it.".to_owned(),
                fix: "Revoke the key, and read its replacement from the environment.".to_owned(),
                status: FindingStatus::Confirmed,
                evidence:
                    "It has the form of a private key or an access token. No model was sent it."
                        .to_owned(),
                found_by_code: true,
                new: true,
                part: file.part.max(1),
                ..Finding::default()
            };
            let place = FindingLocation {
                file: file.path.clone(),
                line: line.number,
                end_line: line.number,
                quote: line.text.to_owned(),
                ..FindingLocation::default()
            };
            edits::set_places(&mut finding, vec![place]);
            findings.push(finding);
        }
    }
    findings
}
