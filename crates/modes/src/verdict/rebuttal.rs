//! Decides whether a verdict sends the seats back for a rebuttal round. The judge does not make
//! this decision.

use protocol::{Claim, ClaimAgreementLevel, Event, SeatId};
use transcript::Transcript;

/// Returns the event that begins a rebuttal round, if one is due after a verdict with these claims.
pub(super) fn due(transcript: &Transcript, claims: &[Claim]) -> Option<Event> {
    let mut since_asked =
        transcript.entries.iter().filter(|entry| entry.seq > transcript.continued_at);
    if transcript.is_wrapping_up()
        || since_asked.any(|it| matches!(it.event, Event::Rebuttal { .. }))
    {
        return None;
    }
    let seats: Vec<SeatId> = transcript.speakers().map(|seat| seat.id.clone()).collect();
    let disputed =
        claims.iter().filter(|claim| claim.agreement(&seats) == ClaimAgreementLevel::Disputed);
    let claims: Vec<String> =
        disputed.filter(|claim| claim.decisive).map(|claim| claim.text.clone()).collect();
    let is_due = match transcript.mode.rebuttal(&transcript.spec) {
        "auto" => !claims.is_empty(),
        setting => setting == "always",
    };
    is_due.then(|| Event::Rebuttal { round: transcript.round() + 1, claims })
}
