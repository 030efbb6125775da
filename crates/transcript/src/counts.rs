//! What is counted by code and not by the judge: late and absent seats, and votes.

use crate::Transcript;
use protocol::{
    Event, Failure, OpeningAndFinalVotes, OptionVoteCounts, Seat, SeatAbsence, SeatId,
    SessionState, Turn,
};

impl Transcript {
    pub fn was_skipped(&self, seat_id: &SeatId, in_round: u32) -> bool {
        self.entries.iter().any(|entry| {
            matches!(&entry.event, Event::SeatSkipped { seat, round, .. } if seat == seat_id && *round == in_round)
        })
    }

    /// Whether `event` skips a seat whose reply arrived at that very moment, and so was kept.
    pub fn is_overtaken_skip(&self, event: &Event) -> bool {
        matches!(event, Event::SeatSkipped { seat, round, .. } if self.spoke(seat, *round))
            && self.as_review().is_none()
    }

    /// Returns the failure after which `seat_id` stopped trying in this round, if it has stopped.
    pub fn final_failure_of(&self, seat_id: &SeatId) -> Option<&Failure> {
        if self.open.iter().any(|open| open.seat == *seat_id) {
            return None;
        }
        let last = self.entries.iter().rev().find_map(|entry| match &entry.event {
            Event::TurnFailed { seat, round, failure, retry_at, .. }
                if seat == seat_id && *round == self.round() =>
            {
                Some((failure, retry_at))
            }
            _ => None,
        });
        last.filter(|(_, retry_at)| retry_at.is_none()).map(|(failure, _)| failure)
    }

    /// Returns the seats for which the answer is waiting, if it could be written without them. That
    /// is so in the last round of seats that speak in parallel, once at least half have replied.
    pub fn awaited_seats(&self) -> Vec<&Seat> {
        let round = self.round();
        let can_leave_out = self.state == SessionState::Running
            && self.control_request.is_none()
            && self.open_question.is_none()
            && self.as_review().is_none()
            && self.spec.judge().is_some()
            && !self.spec.needs_every_seat
            && round >= self.spec.rounds;
        let replied = self.speakers().filter(|seat| self.spoke(&seat.id, round)).count();
        if !can_leave_out || replied * 2 < self.speakers().count() {
            return Vec::new();
        }
        let is_awaited = |seat: &&Seat| {
            // A turn is not tried again once the session is wrapping up.
            let may_reply =
                !self.is_wrapping_up() || self.open.iter().any(|open| open.seat == seat.id);
            self.mode.speaks_in_parallel(&seat.role)
                && may_reply
                && !self.spoke(&seat.id, round)
                && !self.was_skipped(&seat.id, round)
        };
        self.speakers().filter(is_awaited).collect()
    }

    /// Returns the models of [`Self::awaited_seats`] that are still trying, as a list in words, or
    /// `None` if there are none.
    pub fn awaited_names(&self) -> Option<String> {
        let mut awaited = self.awaited_seats();
        awaited.retain(|seat| self.final_failure_of(&seat.id).is_none());
        if awaited.is_empty() {
            return None;
        }
        let names = self.model_names();
        let names: Vec<String> = awaited.iter().map(|seat| names.with_role(&seat.id)).collect();
        Some(protocol::text::list(&names))
    }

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
            if let Event::SeatSkipped { seat, round, failure } = &entry.event
                && !self.is_overtaken_skip(&entry.event)
            {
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
