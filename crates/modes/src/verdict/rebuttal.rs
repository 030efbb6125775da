//! Whether a verdict sends the seats back for one more round. Code decides, and not the judge.

use protocol::{Agreement, Claim, Event, SeatId};
use transcript::Transcript;

/// The event that begins the round, if one is due after a verdict with these claims.
pub(super) fn due(transcript: &Transcript, claims: &[Claim]) -> Option<Event> {
    let mut since_asked =
        transcript.entries.iter().filter(|entry| entry.seq > transcript.continued_at);
    if transcript.is_wrapping_up()
        || since_asked.any(|it| matches!(it.event, Event::Rebuttal { .. }))
    {
        return None;
    }
    let seats: Vec<SeatId> = transcript.speakers().map(|seat| seat.id.clone()).collect();
    let disputed = claims.iter().filter(|claim| claim.agreement(&seats) == Agreement::Disputed);
    let claims: Vec<String> =
        disputed.filter(|claim| claim.decisive).map(|claim| claim.text.clone()).collect();
    let is_due = match transcript.mode.rebuttal(&transcript.spec) {
        "auto" => !claims.is_empty(),
        setting => setting == "always",
    };
    is_due.then(|| Event::Rebuttal { round: transcript.round() + 1, claims })
}
