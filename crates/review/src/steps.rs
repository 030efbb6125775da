//! Decides the next step of a review from its log.

use protocol::{Budget, Event, Seat, SessionState};

use crate::{
    BorrowedReviewTranscript, FindOrCheckStep, FindingLedger, session::PendingFindOrCheckStep,
};

/// The next thing that a review should do.
#[derive(Debug, Clone, PartialEq)]
pub enum NextReviewStep {
    /// Make these model calls concurrently.
    Ask(Vec<ReviewTurnRequest>),
    /// Add the findings that the seats reported for this part of the change to the review's
    /// combined list of findings.
    Pool {
        part: u32,
    },
    /// Run the proof of this earlier finding on the new code.
    Retest {
        finding: u32,
    },
    /// Stop in this state. The remaining work is done when the review is resumed.
    Halt(SessionState),
    Finish,
}

/// A model call that asks `seat` to find faults or check findings (`stage`), as the turn with this
/// `number`.
#[derive(Debug, Clone, PartialEq)]
pub struct ReviewTurnRequest {
    pub number: u32,
    pub stage: FindOrCheckStep,
    pub seat: Seat,
}

/// Returns the next step. A seat that fails is skipped until all other work is done. The review
/// then fails, and asks that seat again when it is resumed.
pub fn next(session: &BorrowedReviewTranscript) -> NextReviewStep {
    let has_pooled = session.entries.iter().any(|it| matches!(it.event, Event::Pooled { .. }));
    if !has_pooled && !session.change.found_at_start.is_empty() {
        return NextReviewStep::Pool { part: 1 };
    }
    let mut parts = 1..=session.change.parts();
    if let Some(part) = parts.find(|part| !session.unpooled_turns(*part).is_empty()) {
        return NextReviewStep::Pool { part };
    }

    let ledger = FindingLedger::of(session);
    if session.spec.can_prove()
        && !session.is_wrapping_up
        && let Some(finding) = ledger.untested().next()
    {
        return NextReviewStep::Retest { finding: finding.id };
    }

    let tasks = session.tasks(&ledger);
    let is_due = |task: &&PendingFindOrCheckStep| {
        task.failed.as_ref().is_none_or(|(seq, _)| *seq < session.halted_at)
    };
    let is_check =
        |task: &PendingFindOrCheckStep| matches!(task.stage, FindOrCheckStep::Check { .. });
    // The parts are all read at once, and then all checked at once. A budget is tested only before
    // a turn starts, so with a budget they are done one after another.
    let has_budget = session.spec.budget != Budget::default();
    let Some(first) = tasks.iter().filter(is_due).min_by_key(|task| is_check(task) && !has_budget)
    else {
        let failed = tasks.into_iter().find_map(|task| Some((task.seat, task.failed?.1)));
        return match failed {
            Some((seat, failure)) => {
                NextReviewStep::Halt(SessionState::Failed { seat: Some(seat.clone()), failure })
            }
            None => NextReviewStep::Finish,
        };
    };
    if session.is_wrapping_up {
        return NextReviewStep::Halt(SessionState::Stopped);
    }
    let is_next = |task: &&PendingFindOrCheckStep| {
        if has_budget { task.stage == first.stage } else { is_check(task) == is_check(first) }
    };
    let mut calls: Vec<ReviewTurnRequest> = Vec::new();
    for task in tasks.iter().filter(is_due).filter(is_next) {
        let mut numbers = unused_turn_numbers(session, task.stage);
        let number = numbers.find(|number| calls.iter().all(|call| call.number != *number));
        if let Some((number, seat)) = number.zip(session.spec.seat(task.seat)) {
            calls.push(ReviewTurnRequest { number, stage: task.stage, seat: seat.clone() });
        }
    }
    NextReviewStep::Ask(calls)
}

pub fn has_work_left(session: &BorrowedReviewTranscript) -> bool {
    let ledger = FindingLedger::of(session);
    !session.tasks(&ledger).is_empty()
        || (session.spec.can_prove() && ledger.untested().next().is_some())
}

/// Returns the turn numbers that are free for `stage`, a review's step of finding or checking:
/// those that belong neither to a finished turn nor to a turn that failed in another round.
fn unused_turn_numbers(
    session: &BorrowedReviewTranscript,
    stage: FindOrCheckStep,
) -> impl Iterator<Item = u32> {
    let used = session.entries.iter().filter_map(|entry| match &entry.event {
        Event::TurnFinished { turn } => Some(turn.number),
        Event::TurnFailed { number, round, .. } if *round != stage.round() => Some(*number),
        _ => None,
    });
    let used: std::collections::BTreeSet<u32> = used.collect();
    (1..).filter(move |number| !used.contains(number))
}

/// Whether the rest of the review is worth doing after a turn of `stage` has failed. The review is
/// abandoned if no seat has managed to read any part of the change.
pub fn can_continue_without(session: &BorrowedReviewTranscript, stage: FindOrCheckStep) -> bool {
    matches!(stage, FindOrCheckStep::Check { .. }) || session.turns().next().is_some()
}
