//! Decides the next step of a review from its log.

use protocol::{Event, Seat, State};

use crate::{Ledger, ReviewSession, Stage, session::PendingTask};

/// The next thing that a review should do.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// Make these model calls concurrently.
    Ask(Vec<Call>),
    /// Add the findings reported in this part to the ledger.
    Pool {
        part: u32,
    },
    /// Stop in this state. The remaining work is done when the review is resumed.
    Halt(State),
    Finish,
}

/// A model call that asks `seat` to do `stage`, as the turn with this `number`.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub number: u32,
    pub stage: Stage,
    pub seat: Seat,
}

/// Returns the next step. A seat that fails is skipped until all other work is done. The review
/// then fails, and asks that seat again when it is resumed.
pub fn next(session: &ReviewSession) -> Step {
    let has_pooled = session.entries.iter().any(|it| matches!(it.event, Event::Pooled { .. }));
    if !has_pooled && !session.change.found_at_start.is_empty() {
        return Step::Pool { part: 1 };
    }
    let mut parts = 1..=session.change.parts();
    if let Some(part) = parts.find(|part| !session.unpooled_turns(*part).is_empty()) {
        return Step::Pool { part };
    }

    let tasks = session.tasks(&Ledger::of(session));
    let is_due =
        |task: &&PendingTask| task.failed.as_ref().is_none_or(|(seq, _)| *seq < session.halted_at);
    let Some(first) = tasks.iter().find(is_due) else {
        let failed = tasks.into_iter().find_map(|task| Some((task.seat, task.failed?.1)));
        return match failed {
            Some((seat, failure)) => {
                Step::Halt(State::Failed { seat: Some(seat.clone()), failure })
            }
            None => Step::Finish,
        };
    };
    if session.is_wrapping_up {
        return Step::Halt(State::Stopped);
    }
    let due = tasks.iter().filter(is_due).filter(|task| task.stage == first.stage);
    let seats = due.filter_map(|task| session.spec.seat(task.seat));
    let calls = seats.zip(unused_turn_numbers(session, first.stage));
    Step::Ask(
        calls
            .map(|(seat, number)| Call { number, stage: first.stage, seat: seat.clone() })
            .collect(),
    )
}

pub fn has_work_left(session: &ReviewSession) -> bool {
    !session.tasks(&Ledger::of(session)).is_empty()
}

/// Returns the turn numbers that no finished turn has, and that no other stage has tried.
fn unused_turn_numbers(session: &ReviewSession, stage: Stage) -> impl Iterator<Item = u32> {
    let used = session.entries.iter().filter_map(|entry| match &entry.event {
        Event::TurnFinished { turn } => Some(turn.number),
        Event::TurnFailed { number, round, .. } if *round != stage.round() => Some(*number),
        _ => None,
    });
    let used: std::collections::BTreeSet<u32> = used.collect();
    (1..).filter(move |number| !used.contains(number))
}

/// Whether the rest of the review is worth doing after a turn of `stage` has failed. The review is
/// abandoned if no seat could read the part.
pub fn can_continue_without(session: &ReviewSession, stage: Stage) -> bool {
    matches!(stage, Stage::Check { .. }) || session.turns().any(|turn| turn.round == stage.round())
}
