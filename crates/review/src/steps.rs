//! From a review's log to what happens next.

use protocol::{Event, Seat, State};

use crate::{Ledger, Session, Stage, session::Task};

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// These seats are asked, at once.
    Ask(Vec<Call>),
    /// What has been reported in this part goes into the ledger.
    Pool {
        part: u32,
    },
    /// It has work left, which it does when it is resumed.
    Halt(State),
    Finish,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub number: u32,
    pub stage: Stage,
    pub seat: Seat,
}

/// A seat that fails is passed over until all else is done. The review then fails, and asks that seat
/// again when it is resumed.
pub fn next(session: &Session) -> Step {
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
        |task: &&Task| task.failed.as_ref().is_none_or(|(seq, _)| *seq < session.halted_at);
    let Some(first) = tasks.iter().find(is_due) else {
        let failed = tasks.into_iter().find_map(|task| Some((task.seat, task.failed?.1)));
        return failed.map_or(Step::Finish, |(seat, failure)| {
            Step::Halt(State::Failed { seat: Some(seat.clone()), failure })
        });
    };
    if session.is_wrapping_up {
        return Step::Halt(State::Stopped);
    }
    let due = tasks.iter().filter(is_due).filter(|task| task.stage == first.stage);
    let seats = due.filter_map(|task| session.spec.seat(task.seat));
    let calls = seats.zip(free_numbers(session, first.stage));
    Step::Ask(
        calls
            .map(|(seat, number)| Call { number, stage: first.stage, seat: seat.clone() })
            .collect(),
    )
}

pub fn has_work_left(session: &Session) -> bool {
    !session.tasks(&Ledger::of(session)).is_empty()
}

/// The turn numbers that no finished turn has, and that no other stage has tried.
fn free_numbers(session: &Session, stage: Stage) -> impl Iterator<Item = u32> {
    let used = session.entries.iter().filter_map(|entry| match &entry.event {
        Event::TurnFinished { turn } => Some(turn.number),
        Event::TurnFailed { number, round, .. } if *round != stage.round() => Some(*number),
        _ => None,
    });
    let used: std::collections::BTreeSet<u32> = used.collect();
    (1..).filter(move |number| !used.contains(number))
}

/// Whether the rest of the review is worth doing after a turn of `stage` has failed. It is not if no
/// seat could read the part.
pub fn can_go_on_without(session: &Session, stage: Stage) -> bool {
    matches!(stage, Stage::Check { .. }) || session.turns().any(|turn| turn.round == stage.round())
}
