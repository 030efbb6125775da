//! The parts of a verdict that are counted by code and not by the judge: absent seats and votes.

use crate::Transcript;
use protocol::{Event, OpeningAndFinalVotes, OptionVoteCounts, SeatAbsence, SeatId, Turn};

impl Transcript {
    /// Returns the seats that were skipped, and the seats of a parallel round that had not yet
    /// answered when the session was wrapped up.
    pub fn absences(&self) -> Vec<SeatAbsence> {
        let mut absences: Vec<SeatAbsence> = Vec::new();
        let mut add = |seat: &SeatId, round: u32, reason: &str| match absences
            .iter_mut()
            .find(|absence| absence.seat == *seat)
        {
            Some(absence) if absence.rounds.contains(&round) => {}
            Some(absence) => absence.rounds.push(round),
            None => absences.push(SeatAbsence {
                seat: seat.clone(),
                rounds: vec![round],
                reason: reason.to_owned(),
            }),
        };
        for entry in &self.entries {
            if let Event::SeatSkipped { seat, round, failure } = &entry.event {
                add(seat, *round, &failure.message);
            }
        }

        if self.is_wrapping_up() {
            let reason = "The session was wrapped up before it had answered.";
            for seat in self.speakers() {
                if self.mode.speaks_in_parallel(&seat.role) && !self.spoke(&seat.id, self.round()) {
                    add(&seat.id, self.round(), reason);
                }
            }
        }
        absences
    }

    /// Tallies each seat's vote in the first round and in its last turn. Returns `None` if the
    /// session has no options or no turns.
    pub fn votes(&self) -> Option<OpeningAndFinalVotes> {
        if self.spec.options.is_empty() || self.round() == 0 {
            return None;
        }
        let vote = |turn: &Turn| turn.stance.as_ref()?.option.clone();
        let mut opening = Vec::new();
        let mut closing = Vec::new();
        let mut unreadable = 0;
        for seat in self.speakers() {
            let seat_turns = || self.turns().filter(|turn| turn.seat == seat.id);
            opening.push(seat_turns().find(|turn| turn.round == 1).and_then(vote));
            closing.push(seat_turns().next_back().and_then(vote));
            let is_unreadable = |turn: &Turn| turn.unreadable_vote && vote(turn).is_none();
            if seat_turns().next_back().is_some_and(is_unreadable) {
                unreadable += 1;
            }
        }

        let count = |votes: &[Option<String>], option: Option<&String>| {
            votes.iter().filter(|vote| vote.as_ref() == option).count() as u32
        };
        let tally = |option: &String| OptionVoteCounts {
            option: option.clone(),
            opening: count(&opening, Some(option)),
            closing: count(&closing, Some(option)),
        };
        Some(OpeningAndFinalVotes {
            tallies: self.spec.options.iter().map(tally).collect(),
            opening_abstained: count(&opening, None),
            final_abstained: count(&closing, None),
            unreadable,
        })
    }
}
