//! The types with which a mode tells the engine what to do next.

use protocol::{Ending, Event, Seat, SeatId, SessionState, Turn};
use transcript::{PendingQuestionToSeat, Transcript};

/// The next step that the engine takes for a session.
#[derive(Debug, Clone, PartialEq)]
pub enum NextStep {
    /// These seats speak, in parallel if there are several.
    Speak(Vec<TurnRequest>),
    /// The session waits for the user's guidance before it continues.
    Wait,
    /// The judge has replied, or the seats have reviewed one portion of a change and their findings
    /// are ready to be merged. [`conclusion`](crate::conclusion) returns the event to store.
    Conclude,
    /// The engine runs the proof of an earlier review's finding on the new code.
    Retest {
        finding: u32,
    },
    /// The engine stores this event, which records a decision by the mode, such as starting a
    /// rebuttal.
    Record(Event),
    /// The session enters this state, either because it cannot finish or because it is returning to
    /// the state that it had before a question.
    Halt(SessionState),
    Finish {
        ending: Ending,
        winner: Option<SeatId>,
    },
}

/// A request for one seat to take one turn.
#[derive(Debug, Clone, PartialEq)]
pub struct TurnRequest {
    pub number: u32,
    pub round: u32,
    pub seat: Seat,
    /// The side whose case is presented first. It is set only for a judge that must pick a winner.
    pub first_side: Option<SeatId>,
}

impl TurnRequest {
    /// Whether this turn answers a question that was put to one seat after the session had ended,
    /// and so is not part of the discussion.
    pub fn is_answer(&self) -> bool {
        self.round == PendingQuestionToSeat::ROUND
    }
}

/// The prompt that a mode supplies for one seat.
#[derive(Debug, Default)]
pub struct SeatPrompt {
    /// The description of the seat's role, which stays the same for the whole conversation.
    pub instructions: String,
    /// The instruction for this particular turn, which ends the message.
    pub cue: String,
}

/// Returns the highest number among the turns that `include` accepts, or 0 if there are none.
/// `include` receives each turn's `seq` and the turn.
pub(crate) fn last_turn_number(
    transcript: &Transcript,
    include: impl Fn(i64, &Turn) -> bool,
) -> u32 {
    let included = transcript.all_turns().filter(|(seq, turn)| include(*seq, turn));
    included.map(|(_, turn)| turn.number).max().unwrap_or(0)
}
