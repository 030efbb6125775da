//! Pools the findings that the seats have reported, and chooses a checker for each.

use std::{cmp::Reverse, collections::BTreeSet};

use protocol::{
    Event, Finding, FindingStatus, LocationState, Seat, SeatId, SessionSpec, model_family,
};
use sha2::{Digest, Sha256};

use super::{FindingLedger, edits};
use crate::BorrowedReviewTranscript;

/// Returns the event that adds to the review's findings those that seats reported in the portion of
/// the change numbered `part`. A review checks at most `max_checks` new findings, and the most
/// severe are chosen first.
pub fn pool(session: &BorrowedReviewTranscript, part: u32, max_checks: usize) -> Event {
    let ledger = FindingLedger::of(session);
    let is_first = !session.entries.iter().any(|it| matches!(it.event, Event::Pooled { .. }));
    let mut added = if is_first { session.change.found_at_start.clone() } else { Vec::new() };
    let mut repeats = Vec::new();
    let unavailable = unavailable_seats(session, &ledger);

    let turns = session.unpooled_turns(part);
    let blocks = turns.iter().filter_map(|turn| turn.review.as_deref());
    for report in blocks.flat_map(|blocks| blocks.findings.iter().chain(&blocks.set_aside)) {
        let report = report.clone();
        if let Some(known) = ledger.findings().iter().find(|known| is_repeat(known, &report)) {
            let is_more_severe =
                known.is_open() && report.severity > edits::reported_severity(known);
            let finders = if known.new { &known.found_by } else { &report.found_by };
            let checker = choose_checker(session.spec, finders, &unavailable);
            repeats.push(Finding {
                id: known.id,
                checker: checker.filter(|_| is_more_severe),
                ..report
            });
        } else if let Some(other) = added.iter_mut().find(|other| is_repeat(other, &report)) {
            edits::merge(other, &report);
        } else {
            added.push(report);
        }
    }

    added.sort_by_key(|finding| (finding.unplaced, Reverse(finding.severity)));
    let checked = ledger.findings().iter().filter(|known| known.new && known.checker.is_some());
    let mut checks_left = max_checks.saturating_sub(checked.count());
    let mut left_out = 0;
    let mut last_id = ledger.ids().last().copied().unwrap_or(0);
    let mut fingerprints: BTreeSet<String> =
        ledger.findings().iter().map(|finding| finding.fingerprint.clone()).collect();
    for finding in &mut added {
        last_id = last_id.saturating_add(1);
        finding.id = last_id;
        finding.fingerprint = unused_fingerprint(finding, &mut fingerprints);
        if finding.status != FindingStatus::Unverified {
            continue;
        }
        if checks_left == 0 {
            left_out += 1;
            finding.evidence = "It is past the limit on checks (limits.findings).".to_owned();
        } else {
            checks_left -= 1;
            finding.checker = choose_checker(session.spec, &finding.found_by, &unavailable);
        }
    }
    Event::Pooled { part, findings: [added, repeats].concat(), left_out }
}

/// Gives the new findings of a `pooled` event numbers that are unique on the branch, where other
/// reviews may be allocating numbers at the same time. `remembered` holds all the branch's
/// findings, and `last_number` is the highest number that the branch has used.
pub fn renumber(
    pooled: &mut Event,
    ledger: &FindingLedger,
    remembered: &[Finding],
    last_number: u32,
) {
    let Event::Pooled { findings, .. } = pooled else { return };
    let own = ledger.ids();
    let mut last_number = last_number.max(own.last().copied().unwrap_or(0));
    let mut taken = own.clone();
    for finding in findings.iter_mut().filter(|finding| !own.contains(&finding.id)) {
        let same = remembered.iter().find(|other| {
            other.status != FindingStatus::Fixed
                && !taken.contains(&other.id)
                && edits::is_same_fault(other, finding)
        });
        finding.id = same.map(|same| same.id).unwrap_or_else(|| {
            last_number = last_number.saturating_add(1);
            last_number
        });
        taken.insert(finding.id);
    }
}

/// Whether `report` has the same title and location as `known`. If the lines of `known` have
/// changed, its location is only a guess, so being in the same file is enough.
fn is_repeat(known: &Finding, report: &Finding) -> bool {
    let has_changed_there =
        known.places.iter().any(|it| it.state == LocationState::Changed && it.file == report.file);
    known.status != FindingStatus::Fixed
        && edits::has_same_wording(known, report)
        && (edits::overlaps(known, report) || (has_changed_there && known.is_open()))
}

fn unused_fingerprint(finding: &Finding, taken: &mut BTreeSet<String>) -> String {
    let lines = crate::code::normalise_whitespace(&finding.quote);
    let candidates = (0..).map(|nth| {
        let digest = Sha256::digest(format!("{}\n{lines}\n{nth}", finding.file));
        format!("{digest:x}")[..32].to_owned()
    });
    candidates.into_iter().find(|it| taken.insert(it.clone())).unwrap_or_default()
}

fn unavailable_seats<'a>(
    session: &BorrowedReviewTranscript<'a>,
    ledger: &FindingLedger,
) -> Vec<&'a SeatId> {
    let tasks = session.tasks(ledger).into_iter();
    tasks.filter(|task| task.failed.is_some()).map(|task| task.seat).collect()
}

/// Chooses the seat that checks a finding, which is never the first seat that reported it. The
/// preferred seat has not failed, is from a different model family than every finder, and did not
/// report the finding itself.
pub(super) fn choose_checker(
    spec: &SessionSpec,
    finders: &[SeatId],
    unavailable: &[&SeatId],
) -> Option<SeatId> {
    let family = |seat: &Seat| model_family(&seat.agent.backend, seat.agent.model.as_deref());
    let families: Vec<String> = finders.iter().filter_map(|id| spec.seat(id)).map(family).collect();
    let others = spec.seats.iter().filter(|seat| Some(&seat.id) != finders.first());
    let best = others.min_by_key(|seat| {
        let own = family(seat);
        (
            unavailable.contains(&&seat.id),
            families.contains(&own),
            families.first() == Some(&own),
            finders.contains(&seat.id),
        )
    });
    best.map(|seat| seat.id.clone())
}
