//! The step function: from a transcript to what happens next.

use protocol::{Event, Limits, LogEntry, Turn};
use transcript::Transcript;

use crate::{
    Next, TurnRequest,
    builtin::review,
    rounds::{self, Progress, progress},
    verdict,
};

pub fn next(transcript: &Transcript) -> Next {
    if let Some(question) = &transcript.open_question {
        return crate::question::next(transcript, question);
    }
    if let Some(session) = transcript.as_review() {
        return review::next(&session);
    }
    match progress(transcript) {
        Progress::Speak(requests) => Next::Speak(requests),
        Progress::Wait => Next::Wait,
        Progress::Over(ending) => verdict::next(transcript, ending),
    }
}

/// What [`Next::Conclude`] asks to be stored. It checks quotations, so call it where blocking is allowed.
pub fn conclusion(transcript: &Transcript, limits: &Limits) -> Event {
    match transcript.as_review() {
        Some(session) => review::conclusion(&session, limits),
        None => Event::Verdict { verdict: Box::new(verdict::conclude(transcript, limits)) },
    }
}

/// Whether the session can do without the turn that `failed` asked for.
pub fn can_go_on_without(transcript: &Transcript, failed: &TurnRequest) -> bool {
    match transcript.as_review() {
        Some(session) => review::can_go_on_without(&session, failed),
        None => rounds::can_go_on_without(transcript, failed),
    }
}

/// The first turn that will be asked for once `speaking` are taken, unless one of them ends the argument.
pub fn likely_next(transcript: &Transcript, speaking: &[TurnRequest]) -> Option<TurnRequest> {
    let mut ahead = transcript.clone();
    for TurnRequest { number, round, seat, .. } in
        speaking.iter().filter(|request| !transcript.spoke(&request.seat.id, request.round))
    {
        let event =
            Event::TurnFinished { turn: Box::new(Turn::new(*number, *round, seat, String::new())) };
        ahead.apply(LogEntry { seq: ahead.seq + 1, at: ahead.created_at, event });
    }
    if let Next::Speak(requests) = next(&ahead) { requests.into_iter().next() } else { None }
}

/// Whether any seat but the judge has a turn left to take.
pub fn has_turns_left(transcript: &Transcript) -> bool {
    !matches!(progress(transcript), Progress::Over(_))
}
