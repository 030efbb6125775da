//! Selects a seat's prompt: the one for a quick reply, the judge's, or the one that its mode
//! supplies.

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
    // The empty default prompt is never used, because the engine refuses a session with an unknown
    // mode or role.
    let rules = rules_for(&transcript.spec.mode, &request.seat.role);
    rules.map(|rules| rules.prompt(transcript, request)).unwrap_or_default()
}
