//! The scheduling that the modes share: rounds follow each other until something ends the argument.

use protocol::{
    Ending, Seat, SeatId, Turn,
    mode::{SpeakingOrder, SpeakingStepInRound, StopRule},
};
use transcript::Transcript;

use crate::{TurnRequest, turns::last_turn_number};

/// The state of the argument: seats are due to speak, it is waiting for guidance, or it is over.
pub(crate) enum NextArgumentStep {
    Speak(Vec<TurnRequest>),
    Wait,
    Over(Ending),
}

pub(crate) fn progress(transcript: &Transcript) -> NextArgumentStep {
    let spec = &transcript.spec;
    if transcript.mode.stop_rules.contains(&StopRule::Concession)
        && transcript.concession().is_some()
    {
        return NextArgumentStep::Over(Ending::Concession);
    }

    let round = transcript.round().max(1);
    let mut requests = pending_turns(transcript, round);
    if requests.is_empty() {
        let ending = if round >= spec.rounds {
            Some(Ending::Rounds)
        } else {
            has_settled(transcript, round).then_some(Ending::Settled)
        };
        if ending.is_none() {
            requests = between_rounds(transcript, round);
        }
        if requests.is_empty() {
            let has_listener = ending.is_none() || spec.judge().is_some();
            let unguided = spec.interactive && transcript.guided_through < round;
            if unguided && has_listener && !transcript.is_wrapping_up() {
                return NextArgumentStep::Wait;
            }
            if let Some(ending) = ending {
                return NextArgumentStep::Over(ending);
            }
            // A log imported from elsewhere may already hold turns of later rounds, so this looks
            // for the first round that still has a turn to take.
            let mut later = (round + 1..=spec.rounds).map(|round| pending_turns(transcript, round));
            match later.find(|requests| !requests.is_empty()) {
                Some(next) => requests = next,
                None => return NextArgumentStep::Over(Ending::Rounds),
            }
        }
    }
    if transcript.is_wrapping_up() {
        NextArgumentStep::Over(Ending::WrappedUp)
    } else {
        NextArgumentStep::Speak(requests)
    }
}

/// Returns the seat that has won because the other seat conceded.
pub(crate) fn winner_by_concession(transcript: &Transcript) -> Option<SeatId> {
    let loser = &transcript.concession()?.seat;
    transcript.speakers().find(|seat| seat.id != *loser).map(|seat| seat.id.clone())
}

/// Returns the turns of `round` that have not been taken yet and are ready to start.
fn pending_turns(transcript: &Transcript, round: u32) -> Vec<TurnRequest> {
    let turns = |phase: &SpeakingStepInRound| match phase.schedule {
        SpeakingOrder::Sequential => next_in_sequence(transcript, phase, round),
        SpeakingOrder::Parallel => in_parallel(transcript, seats_in(transcript, phase), round),
        SpeakingOrder::BetweenRounds => Vec::new(),
    };
    transcript
        .mode
        .phases
        .iter()
        .map(turns)
        .find(|requests| !requests.is_empty())
        .unwrap_or_default()
}

/// Returns the contrarian's turn between `round` and the next round, if one is due. The contrarian
/// is an optional seat that challenges the debaters.
fn between_rounds(transcript: &Transcript, round: u32) -> Vec<TurnRequest> {
    let due = transcript.spec.contrarian_every.is_some_and(|every| round.is_multiple_of(every));
    if !due {
        return Vec::new();
    }
    let phase =
        transcript.mode.phases.iter().find(|phase| phase.schedule == SpeakingOrder::BetweenRounds);
    phase.map(|phase| next_in_sequence(transcript, phase, round)).unwrap_or_default()
}

fn seats_in<'a>(
    transcript: &'a Transcript,
    phase: &'a SpeakingStepInRound,
) -> impl Iterator<Item = &'a Seat> {
    transcript.spec.seats.iter().filter(|seat| phase.roles.contains(&seat.role))
}

fn next_in_sequence(
    transcript: &Transcript,
    phase: &SpeakingStepInRound,
    round: u32,
) -> Vec<TurnRequest> {
    let number = last_turn_number(transcript, |_, _| true) + 1;
    let yet_to_speak = seats_in(transcript, phase).find(|seat| !transcript.spoke(&seat.id, round));
    Vec::from_iter(yet_to_speak.map(|seat| TurnRequest {
        number,
        round,
        seat: seat.clone(),
        first_side: None,
    }))
}

/// Returns the pending turns of a parallel phase. Turns are numbered in seat order, regardless of
/// which seat finishes first.
fn in_parallel<'a>(
    transcript: &Transcript,
    seats: impl Iterator<Item = &'a Seat>,
    round: u32,
) -> Vec<TurnRequest> {
    let first = last_turn_number(transcript, |_, turn| turn.round < round) + 1;
    // Turn numbers already in use are skipped, including that of a judge's turn taken mid-round.
    let free =
        (first..).filter(|free| transcript.all_turns().all(|(_, turn)| turn.number != *free));
    let yet_to_speak = seats.filter(|seat| !transcript.spoke(&seat.id, round));
    (yet_to_speak.zip(free))
        .filter(|(seat, _)| !transcript.was_skipped(&seat.id, round))
        .map(|(seat, number)| TurnRequest { number, round, seat: seat.clone(), first_side: None })
        .collect()
}

/// Whether the session can continue without the turn that `failed` requested. It can only in a
/// parallel phase, and only once more than half of that phase's seats have spoken in the round.
pub(crate) fn can_continue_without(transcript: &Transcript, failed: &TurnRequest) -> bool {
    transcript.mode.phase_of(&failed.seat.role).is_some_and(|phase| {
        let seats = || seats_in(transcript, phase);
        let present = seats().filter(|seat| transcript.spoke(&seat.id, failed.round)).count();
        phase.schedule == SpeakingOrder::Parallel
            && !transcript.spec.needs_every_seat
            && present * 2 > seats().count()
    })
}

/// Whether every seat has reported an unchanged position in two consecutive rounds. The opening
/// round does not count, because it has no earlier position, and nor does a turn without a stance.
fn has_settled(transcript: &Transcript, round: u32) -> bool {
    if !transcript.spec.until_settled || round < transcript.from_round + 2 {
        return false;
    }
    transcript.speakers().all(|seat| {
        let recent = || transcript.turns().filter(|t| t.seat == seat.id && t.round + 2 >= round);
        let held = |turn: &Turn| turn.stance.as_ref().is_some_and(|s| s.moved == Some(false));
        let mut votes = recent().filter_map(|turn| turn.stance.as_ref()?.option.as_ref());
        let first_vote = votes.next();
        recent().filter(|turn| turn.round + 1 >= round && held(turn)).count() == 2
            && votes.all(|vote| Some(vote) == first_vote)
    })
}
