//! Reconciles a review's findings with those that its pull request already shows. The two may have
//! been numbered apart, by jobs with different databases. People refer to the posted numbers, so
//! those always stay.

use std::collections::BTreeSet;

use protocol::{Finding, FindingStatus};

use super::edits;

/// Whether the two are versions of one finding, and not two reports of one fault.
pub fn is_same_finding(one: &Finding, other: &Finding) -> bool {
    one.id == other.id && one.fingerprint == other.fingerprint && one.title == other.title
}

fn is_same_report(posted: &Finding, own: &Finding) -> bool {
    (posted.status == FindingStatus::Fixed) == (own.status == FindingStatus::Fixed)
        && edits::is_same_fault(posted, own)
}

/// Jobs that do not know of each other describe one fault in different words, and no checker has
/// compared those. Two open findings on the same lines are therefore taken for one.
fn is_on_same_lines(posted: &Finding, own: &Finding) -> bool {
    posted.is_open()
        && own.is_open()
        && (posted.fingerprint == own.fingerprint || edits::overlaps(posted, own))
}

/// Returns the number that each of the `own` findings has on the pull request. No two get the same.
pub fn posted_numbers(posted: &[Finding], own: &[Finding]) -> Vec<u32> {
    let mut numbers: Vec<Option<u32>> = vec![None; own.len()];
    let mut taken = BTreeSet::new();
    for is_match in [is_same_finding, is_same_report, is_on_same_lines] {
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
        if is_same_finding(shown, finding) && is_newest && knows_every_reply {
            *shown = renumbered;
        } else if finding.is_open() {
            edits::merge(shown, finding);
            if shown.status == FindingStatus::Unverified
                && finding.status == FindingStatus::Confirmed
            {
                shown.status = FindingStatus::Confirmed;
                shown.evidence.clone_from(&finding.evidence);
            }
        }
    }
    (merged, numbers)
}

#[cfg(test)]
mod tests {
    use protocol::FindingLocation;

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
