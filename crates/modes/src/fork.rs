//! Which part of a log a fork inherits.

use protocol::{Event, LogEntry};
use transcript::Transcript;

/// The events that make up `parent` as it stood right after turn `number`, or `None` if the
/// argument has no such turn. `log` is the log that `parent` was folded from.
pub fn fork_log(parent: &Transcript, log: &[LogEntry], number: u32) -> Option<Vec<Event>> {
    let at = parent.turns().find(|turn| turn.number == number)?;
    // On a panel, a turn with a lower number may have been stored later.
    let (last_seq, _) =
        parent.all_turns().filter(|(_, turn)| turn.number <= number).max_by_key(|(seq, _)| *seq)?;
    let inherited = |recorded: &&LogEntry| match &recorded.event {
        Event::TurnFinished { turn } => turn.number <= number,
        Event::SeatSkipped { round, .. } => *round < at.round,
        Event::State { .. }
        | Event::Requested { .. }
        | Event::Imported { .. }
        | Event::Checked { .. }
        | Event::TurnStarted { .. }
        | Event::TurnFailed { .. } => false,
        _ => true,
    };
    let events = log.iter().take_while(|recorded| recorded.seq <= last_seq).filter(inherited);
    let marker = Event::Forked { parent: parent.id.clone(), turn: number };
    Some(events.map(|recorded| recorded.event.clone()).chain([marker]).collect())
}

/// The last round of a fork that starts as `inherited`, if it needs more rounds than it has. A fork
/// that brings a note or new context runs until every seat has had a turn in which to read that.
pub fn fork_rounds(inherited: &Transcript, brings_news: bool) -> Option<u32> {
    let last = inherited.spec.rounds;
    let has_finished = |seat: &protocol::Seat| inherited.spoke(&seat.id, last);
    let leaves_seat_out = brings_news && inherited.speakers().any(has_finished);
    (leaves_seat_out || !crate::has_turns_left(inherited)).then(|| last.max(inherited.round() + 1))
}
