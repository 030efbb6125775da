//! The step function, which computes a session's next step from its transcript.

use protocol::{ConfiguredLimits, Event, LogEntry, Turn};
use transcript::Transcript;

use crate::{
    NextStep, TurnRequest,
    builtin::review,
    rounds::{self, NextArgumentStep, progress},
    verdict,
};

pub fn next(transcript: &Transcript) -> NextStep {
    if let Some(question) = &transcript.open_question {
        return crate::question::next(transcript, question);
    }
    if let Some(session) = transcript.as_review() {
        return review::next(&session);
    }
    match progress(transcript) {
        NextArgumentStep::Speak(requests) => NextStep::Speak(requests),
        NextArgumentStep::Wait => NextStep::Wait,
        NextArgumentStep::Over(ending) => verdict::next(transcript, ending),
    }
}

/// Returns the event to store when the next step is [`NextStep::Conclude`]. This verifies quotations,
/// so call it where blocking is allowed.
pub fn conclusion(transcript: &Transcript, limits: &ConfiguredLimits) -> Event {
    match transcript.as_review() {
        Some(session) => review::conclusion(&session, limits),
        None => Event::Verdict { verdict: Box::new(verdict::conclude(transcript, limits)) },
    }
}

/// Whether the session can continue without the turn that `failed` requested.
pub fn can_continue_without(transcript: &Transcript, failed: &TurnRequest) -> bool {
    match transcript.as_review() {
        Some(session) => review::can_continue_without(&session, failed),
        None => rounds::can_continue_without(transcript, failed),
    }
}

/// Predicts the first turn that will be requested after the turns in `speaking`, assuming that none
/// of them ends the argument.
pub fn likely_next(transcript: &Transcript, speaking: &[TurnRequest]) -> Option<TurnRequest> {
    let mut ahead = transcript.clone();
    for TurnRequest { number, round, seat, .. } in
        speaking.iter().filter(|request| !transcript.spoke(&request.seat.id, request.round))
    {
        let event =
            Event::TurnFinished { turn: Box::new(Turn::new(*number, *round, seat, String::new())) };
        ahead.apply(LogEntry { seq: ahead.seq + 1, at: ahead.created_at, event });
    }
    if let NextStep::Speak(requests) = next(&ahead) { requests.into_iter().next() } else { None }
}

/// Whether any seat but the judge has a turn left to take.
pub fn has_turns_left(transcript: &Transcript) -> bool {
    !matches!(progress(transcript), NextArgumentStep::Over(_))
}
