//! Questions that are put to one seat after a session has ended.

use serde::{Deserialize, Serialize};

use crate::Transcript;
use protocol::{CheckedQuotation, Event, Failure, SeatId, SessionState, Turn};

/// A question that was put to one seat after the session had ended. The session runs again until
/// that seat has answered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PendingQuestionToSeat {
    pub seat: SeatId,
    pub is_answered: bool,
    /// The state that the session returns to when the seat's turn ends, whether or not the seat
    /// answered.
    pub state_before: SessionState,
}

impl PendingQuestionToSeat {
    /// The round number that marks a turn as the answer to a question.
    pub const ROUND: u32 = 0;
}

/// A question that was put to one seat, with the seat's answer or the reason why it failed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct QuestionToSeatWithAnswer<'a> {
    /// The sequence number of the event that asked the question.
    pub seq: i64,
    pub text: &'a str,
    pub seat: &'a SeatId,
    /// The answering turn, with the sequence number of the event that stored it.
    pub answer: Option<(i64, &'a Turn)>,
    pub quotes: &'a [CheckedQuotation],
    pub failure: Option<&'a Failure>,
}

impl Transcript {
    pub(crate) fn apply_question(&mut self, event: &Event) {
        self.open.clear();
        let earlier = self.open_question.take();
        let state_before = earlier.map_or_else(|| self.state.clone(), |open| open.state_before);
        let (seat, is_answered) = match event {
            Event::Asked { seat, .. } => (seat.clone(), false),
            Event::Answered { turn, .. } => (turn.seat.clone(), true),
            _ => return,
        };
        self.open_question = Some(PendingQuestionToSeat { seat, is_answered, state_before });
    }

    /// Returns every question that was put to a single seat, with its outcome, oldest first.
    pub fn quick_replies(&self) -> Vec<QuestionToSeatWithAnswer<'_>> {
        let mut all: Vec<QuestionToSeatWithAnswer> = Vec::new();
        for entry in &self.entries {
            match (&entry.event, all.last_mut()) {
                (Event::Asked { seat, text }, _) => {
                    let seq = entry.seq;
                    let quotes = &[][..];
                    all.push(QuestionToSeatWithAnswer {
                        seq,
                        text,
                        seat,
                        answer: None,
                        quotes,
                        failure: None,
                    });
                }
                (Event::Answered { turn, quotes }, Some(last)) => {
                    last.answer = Some((entry.seq, &**turn));
                    last.quotes = quotes;
                    last.failure = None;
                }
                (
                    Event::TurnFailed { round: PendingQuestionToSeat::ROUND, failure, .. },
                    Some(last),
                ) => {
                    last.failure = Some(failure);
                }
                _ => {}
            }
        }
        all
    }

    /// Returns the seat that answers a question which names no seat: the judge, or else the last
    /// speaker.
    pub fn default_respondent(&self) -> Option<&SeatId> {
        self.spec.judge().map(|judge| &judge.id).or(self.turns().next_back().map(|turn| &turn.seat))
    }
}
