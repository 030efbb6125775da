//! Selects the events that a fork (a new session that branches off at one turn) inherits from its
//! parent's log.

use protocol::{Event, LogEntry};
use transcript::Transcript;

/// Returns the events that make up `parent` as it was right after turn `number`, or `None` if its
/// discussion has no such turn. `log` is the event log that `parent` was built from.
pub fn fork_log(parent: &Transcript, log: &[LogEntry], number: u32) -> Option<Vec<Event>> {
    let fork_turn = parent.turns().find(|turn| turn.number == number)?;
    // In panel mode, seats speak in parallel, so a turn with a lower number may be stored later.
    let (last_seq, _) =
        parent.all_turns().filter(|(_, turn)| turn.number <= number).max_by_key(|(seq, _)| *seq)?;
    let inherited = |entry: &&LogEntry| match &entry.event {
        Event::TurnFinished { turn } => turn.number <= number,
        Event::SeatSkipped { round, .. } => *round < fork_turn.round,
        Event::State { .. }
        | Event::Requested { .. }
        | Event::Imported { .. }
        | Event::Checked { .. }
        | Event::TurnStarted { .. }
        | Event::TurnFailed { .. } => false,
        _ => true,
    };
    let events = log.iter().take_while(|entry| entry.seq <= last_seq).filter(inherited);
    let marker = Event::Forked { parent: parent.id.clone(), turn: number };
    Some(events.map(|entry| entry.event.clone()).chain([marker]).collect())
}

/// Returns the number of rounds that a fork needs, or `None` if the number in `inherited` is
/// enough. A fork that adds a note or new context (`adds_material`) runs until every seat has had a
/// turn in which to read the addition.
pub fn fork_rounds(inherited: &Transcript, adds_material: bool) -> Option<u32> {
    let last = inherited.spec.rounds;
    let has_finished = |seat: &protocol::Seat| inherited.spoke(&seat.id, last);
    let leaves_seat_out = adds_material && inherited.speakers().any(has_finished);
    (leaves_seat_out || !crate::has_turns_left(inherited)).then(|| last.max(inherited.round() + 1))
}
