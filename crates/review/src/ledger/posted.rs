//! Reconciles a review's findings with those that its pull request already shows. The two may have
//! been numbered apart, by jobs with different databases. People refer to the posted numbers, so
//! those always stay.

use std::collections::BTreeSet;

use protocol::{Finding, FindingLocation, FindingStatus};

use super::edits;

/// The length from which one line in common shows that two quotations are of the same code.
const MIN_TELLING_LINE_BYTES: usize = 12;
const MAX_LINES_APART: u32 = 50;

/// Whether the two are versions of one finding, and not two reports of one fault.
pub fn is_same_finding(one: &Finding, other: &Finding) -> bool {
    one.id == other.id && one.fingerprint == other.fingerprint && one.title == other.title
}

fn is_same_report(posted: &Finding, own: &Finding) -> bool {
    (posted.status == FindingStatus::Fixed) == (own.status == FindingStatus::Fixed)
        && edits::has_same_wording(posted, own)
        && shares_code(posted, own)
}

/// Whether the two findings quote the same code. They may be about different commits, so line
/// numbers alone show nothing.
fn shares_code(one: &Finding, other: &Finding) -> bool {
    let is_shared = |place: &FindingLocation, other: &FindingLocation| {
        let lines = |quote: &str| -> BTreeSet<String> {
            quote.lines().map(|line| line.trim().to_owned()).collect()
        };
        let has_telling_line = lines(&place.quote)
            .intersection(&lines(&other.quote))
            .any(|line| line.len() >= MIN_TELLING_LINE_BYTES);
        place.file == other.file
            && (place.quote == other.quote
                || (has_telling_line && place.line.abs_diff(other.line) <= MAX_LINES_APART))
    };
    let places = |finding: &Finding| [finding.places.clone(), vec![finding.first_place()]].concat();
    places(one).iter().any(|place| places(other).iter().any(|other| is_shared(place, other)))
}

/// Jobs that do not know of each other describe one fault in different words, and no checker has
/// compared those. Two open findings on the same code are therefore taken for one.
fn is_on_same_code(posted: &Finding, own: &Finding) -> bool {
    posted.is_open() && own.is_open() && shares_code(posted, own)
}

/// Adds another job's open `report` of the same fault to a posted finding. If the jobs disagree, the
/// graver view stands, so that running a job again cannot pass a gate that it has failed.
pub fn add_report(posted: &mut Finding, report: &Finding) {
    if !report.is_open() {
        return;
    }
    // Two faults on one line are shown as one, but the test of one says nothing about the other.
    let proof = report.proof.clone().filter(|_| edits::has_same_wording(posted, report));
    edits::merge(posted, &Finding { proof, ..report.clone() });
    let is_withdrawn = posted.status == FindingStatus::Refuted && !posted.replies.is_empty();
    if report.status != FindingStatus::Confirmed
        || posted.status == FindingStatus::Dismissed
        || is_withdrawn
    {
        return;
    }
    if posted.status != FindingStatus::Fixed && is_graver(report, posted) {
        posted.status = FindingStatus::Confirmed;
        posted.severity = report.severity;
        posted.severity_reason.clone_from(&report.severity_reason);
        posted.reported_severity = report.reported_severity;
        posted.evidence.clone_from(&report.evidence);
    }
}

fn is_graver(one: &Finding, other: &Finding) -> bool {
    one.status == FindingStatus::Confirmed
        && (other.status != FindingStatus::Confirmed || one.severity > other.severity)
}

/// Returns the number that each of the `own` findings has on the pull request. No two get the same.
pub fn posted_numbers(posted: &[Finding], own: &[Finding]) -> Vec<u32> {
    let mut numbers: Vec<Option<u32>> = vec![None; own.len()];
    let mut taken = BTreeSet::new();
    for is_match in [is_same_finding, is_same_report, is_on_same_code] {
        for (finding, number) in own.iter().zip(&mut numbers).filter(|(_, number)| number.is_none())
        {
            *number = posted
                .iter()
                .find(|it| !taken.contains(&it.id) && is_match(it, finding))
                .map(|it| it.id);
            taken.extend(*number);
        }
    }
    taken.extend(posted.iter().map(|finding| finding.id));
    let mut last = posted.iter().chain(own).map(|finding| finding.id).max().unwrap_or(0);
    let mut unused = |wanted: u32| {
        if taken.insert(wanted) {
            return wanted;
        }
        last = last.saturating_add(1);
        last
    };
    own.iter()
        .zip(numbers)
        .map(|(finding, number)| number.unwrap_or_else(|| unused(finding.id)))
        .collect()
}

/// Returns the findings that the pull request shows once `own` are posted, and the number that each
/// of those has there. Unless the review `is_newest`, it only adds to what is posted.
pub fn merge_into_posted(
    posted: &[Finding],
    own: &[Finding],
    is_newest: bool,
) -> (Vec<Finding>, Vec<u32>) {
    let numbers = posted_numbers(posted, own);
    let mut merged = posted.to_vec();
    for (finding, number) in own.iter().zip(&numbers) {
        let renumbered = Finding { id: *number, excerpt: String::new(), ..finding.clone() };
        let Some(shown) = merged.iter_mut().find(|shown| shown.id == *number) else {
            merged.push(renumbered);
            continue;
        };
        let knows_every_reply = shown
            .replies
            .iter()
            .all(|reply| finding.replies.iter().any(|known| known.digest == reply.digest));
        // Two jobs that did not know of each other can give one fault the same number and title.
        let is_overruled =
            finding.new && finding.status != FindingStatus::Dismissed && is_graver(shown, finding);
        if is_same_finding(shown, finding) && is_newest && knows_every_reply && !is_overruled {
            *shown = renumbered;
        } else {
            add_report(shown, finding);
        }
    }
    (merged, numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(id: u32, line: u32, title: &str, status: FindingStatus) -> Finding {
        let place = FindingLocation {
            file: "a.py".to_owned(),
            line,
            end_line: line,
            quote: format!("line {line}"),
            ..FindingLocation::default()
        };
        let mut finding = Finding {
            id,
            title: title.to_owned(),
            fingerprint: line.to_string(),
            status,
            ..Finding::default()
        };
        edits::set_places(&mut finding, vec![place]);
        finding
    }

    #[test]
    fn the_posted_numbers_stay_and_posting_again_changes_nothing() {
        let posted = [
            finding(1, 10, "Cents are lost", FindingStatus::Confirmed),
            finding(2, 20, "No lock", FindingStatus::Dismissed),
        ];
        let own = [
            finding(1, 30, "Wrong sign", FindingStatus::Confirmed),
            finding(2, 10, "Rounds down", FindingStatus::Confirmed),
            finding(3, 20, "No lock", FindingStatus::Confirmed),
        ];
        let (merged, numbers) = merge_into_posted(&posted, &own, true);
        assert_eq!(numbers, [4, 1, 2]);
        assert_eq!(
            (merged[0].title.as_str(), merged[0].also.len(), merged[1].status),
            ("Cents are lost", 1, FindingStatus::Dismissed)
        );
        assert_eq!(merge_into_posted(&merged, &own, true), (merged.clone(), numbers));
    }

    #[test]
    fn other_code_on_the_same_line_of_a_later_commit_is_another_finding() {
        let posted = [finding(1, 10, "Cents are lost", FindingStatus::Confirmed)];
        let mut own = finding(1, 10, "Wrong sign", FindingStatus::Confirmed);
        own.places[0].quote = "new code".to_owned();
        assert_eq!(posted_numbers(&posted, &[own]), [2]);
    }

    #[test]
    fn of_two_jobs_that_disagree_the_graver_view_stands_in_either_order() {
        let report = |status, severity| Finding {
            severity,
            new: true,
            ..finding(1, 10, "Cents are lost", status)
        };
        let grave = [report(FindingStatus::Confirmed, protocol::Severity::High)];
        for mild in [
            [report(FindingStatus::Refuted, protocol::Severity::High)],
            [report(FindingStatus::Confirmed, protocol::Severity::Low)],
        ] {
            for is_newest in [true, false] {
                assert_eq!(merge_into_posted(&mild, &grave, is_newest).0, grave);
                assert_eq!(merge_into_posted(&grave, &mild, is_newest).0, grave);
            }
        }
    }

    #[test]
    fn only_the_newest_review_closes_a_finding() {
        let posted = [finding(1, 10, "Cents are lost", FindingStatus::Confirmed)];
        let own = [finding(1, 10, "Cents are lost", FindingStatus::Fixed)];
        let status = |is_newest| merge_into_posted(&posted, &own, is_newest).0[0].status;
        assert_eq!([status(true), status(false)], [FindingStatus::Fixed, FindingStatus::Confirmed]);
    }

    #[test]
    fn a_fault_that_comes_back_after_its_fix_is_a_new_finding() {
        let posted = [finding(1, 10, "Cents are lost", FindingStatus::Fixed)];
        assert_eq!(
            posted_numbers(&posted, &[finding(2, 10, "Cents are lost", FindingStatus::Confirmed)]),
            [2]
        );
    }
}
