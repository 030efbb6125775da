//! The words for one seat, from whichever mode has them.

use protocol::SeatId;
use transcript::Transcript;

use crate::{SeatPrompt, TurnRequest, registry::rules_for, verdict};

pub(super) fn prompt(transcript: &Transcript, request: &TurnRequest) -> SeatPrompt {
    if request.is_answer() {
        return crate::question::prompt(transcript, request);
    }
    if request.seat.id == SeatId::Judge {
        return verdict::prompt(transcript, request);
    }
    // The engine runs no session whose mode or roles it lacks.
    let rules = rules_for(&transcript.spec.mode, &request.seat.role);
    rules.map(|rules| rules.prompt(transcript, request)).unwrap_or_default()
}
