//! What code counts in a transcript: who was missing, and the votes.

use crate::Transcript;
use protocol::{Absence, Event, SeatId, Tally, Turn, Votes};

impl Transcript {
    /// The seats that were skipped, or had not answered beside the others when it was wrapped up.
    pub fn absences(&self) -> Vec<Absence> {
        let mut absences: Vec<Absence> = Vec::new();
        let mut add = |seat: &SeatId, round: u32, reason: &str| match absences
            .iter_mut()
            .find(|absence| absence.seat == *seat)
        {
            Some(absence) if absence.rounds.contains(&round) => {}
            Some(absence) => absence.rounds.push(round),
            None => absences.push(Absence {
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
        let reason = "The session was wrapped up before it had answered.";
        for seat in self.speakers().filter(|_| self.is_wrapping_up()) {
            if self.mode.speaks_in_parallel(&seat.role) && !self.spoke(&seat.id, self.round()) {
                add(&seat.id, self.round(), reason);
            }
        }
        absences
    }

    /// Each seat's vote in the first round and in its last turn, if the session has options.
    pub fn votes(&self) -> Option<Votes> {
        if self.spec.options.is_empty() || self.round() == 0 {
            return None;
        }
        let vote = |turn: &Turn| turn.stance.as_ref()?.option.clone();
        let mut opening = Vec::new();
        let mut closing = Vec::new();
        let mut unreadable = 0;
        for seat in self.speakers() {
            let own = || self.turns().filter(|turn| turn.seat == seat.id);
            opening.push(own().find(|turn| turn.round == 1).and_then(vote));
            closing.push(own().next_back().and_then(vote));
            let is_unreadable = |turn: &Turn| turn.unreadable_vote && vote(turn).is_none();
            unreadable += u32::from(own().next_back().is_some_and(is_unreadable));
        }
        let count = |votes: &[Option<String>], option: Option<&String>| {
            votes.iter().filter(|vote| vote.as_ref() == option).count() as u32
        };
        let tally = |option: &String| Tally {
            option: option.clone(),
            opening: count(&opening, Some(option)),
            closing: count(&closing, Some(option)),
        };
        Some(Votes {
            tallies: self.spec.options.iter().map(tally).collect(),
            opening_abstained: count(&opening, None),
            final_abstained: count(&closing, None),
            unreadable,
        })
    }
}
