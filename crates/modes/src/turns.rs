//! What a mode asks for.

use protocol::{Ending, Event, Seat, SeatId, State, Turn};
use transcript::{OpenQuestion, Transcript};

#[derive(Debug, Clone, PartialEq)]
pub enum Next {
    /// These seats speak, in parallel if there are several.
    Speak(Vec<TurnRequest>),
    /// A person may give guidance before the session goes on.
    Wait,
    /// The judge has spoken or a part has been read, and [`conclusion`](crate::conclusion) gives the event to store.
    Conclude,
    /// The mode itself takes a step, which the log is to hold.
    Record(Event),
    /// The session cannot finish, or goes back to where a question found it.
    Halt(State),
    Finish {
        ending: Ending,
        winner: Option<SeatId>,
    },
}

/// One turn to be taken.
#[derive(Debug, Clone, PartialEq)]
pub struct TurnRequest {
    pub number: u32,
    pub round: u32,
    pub seat: Seat,
    /// For a judge who must pick a side: the side that is presented first.
    pub first_side: Option<SeatId>,
}

impl TurnRequest {
    /// Whether it answers a question, and is no part of the argument.
    pub fn is_answer(&self) -> bool {
        self.round == OpenQuestion::ROUND
    }
}

/// What a mode has to say to a seat.
#[derive(Debug, Default)]
pub struct SeatPrompt {
    /// Who the seat is. The same for the whole conversation.
    pub instructions: String,
    /// What it is asked in this turn.
    pub cue: String,
}

/// The highest number among the turns that `counts`, which is given each turn and its `seq`.
pub(crate) fn last_number(transcript: &Transcript, counts: impl Fn(i64, &Turn) -> bool) -> u32 {
    let counted = transcript.all_turns().filter(|(seq, turn)| counts(*seq, turn));
    counted.map(|(_, turn)| turn.number).max().unwrap_or(0)
}
