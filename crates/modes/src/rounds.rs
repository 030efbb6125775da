//! What every mode shares: rounds follow each other until something ends the argument.

use protocol::{
    Ending, Event, Seat, SeatId, Turn,
    mode::{Phase, Schedule, StopRule},
};
use transcript::Transcript;

use crate::{TurnRequest, turns::last_number};

pub(crate) enum Progress {
    Speak(Vec<TurnRequest>),
    Wait,
    Over(Ending),
}

pub(crate) fn progress(transcript: &Transcript) -> Progress {
    let spec = &transcript.spec;
    let over = Progress::Over;
    if transcript.mode.stop_rules.contains(&StopRule::Concession)
        && transcript.concession().is_some()
    {
        return over(Ending::Concession);
    }

    let round = transcript.round().max(1);
    let mut requests = pending(transcript, round);
    if requests.is_empty() {
        let ending = if round >= spec.rounds {
            Some(Ending::Rounds)
        } else {
            settled(transcript, round).then_some(Ending::Settled)
        };
        if ending.is_none() {
            requests = between_rounds(transcript, round);
        }
        if requests.is_empty() {
            let has_listener = ending.is_none() || spec.judge().is_some();
            let unguided = spec.interactive && transcript.guided_through < round;
            if unguided && has_listener && !transcript.is_wrapping_up() {
                return Progress::Wait;
            }
            if let Some(ending) = ending {
                return over(ending);
            }
            // In an imported log, the rounds after the last turn's may have been taken already.
            let mut later = (round + 1..=spec.rounds).map(|round| pending(transcript, round));
            match later.find(|requests| !requests.is_empty()) {
                Some(next) => requests = next,
                None => return over(Ending::Rounds),
            }
        }
    }
    if transcript.is_wrapping_up() { over(Ending::WrappedUp) } else { Progress::Speak(requests) }
}

/// The seat that has won because the other conceded.
pub(crate) fn conceded_to(transcript: &Transcript) -> Option<SeatId> {
    let loser = &transcript.concession()?.seat;
    transcript.speakers().find(|seat| seat.id != *loser).map(|seat| seat.id.clone())
}

/// The turns of `round` that are still to be taken and can be taken now.
fn pending(transcript: &Transcript, round: u32) -> Vec<TurnRequest> {
    let turns = |phase: &Phase| match phase.schedule {
        Schedule::Sequential => next_in_sequence(transcript, phase, round),
        Schedule::Parallel => in_parallel(transcript, seats_in(transcript, phase), round),
        Schedule::BetweenRounds => Vec::new(),
    };
    transcript
        .mode
        .phases
        .iter()
        .map(turns)
        .find(|requests| !requests.is_empty())
        .unwrap_or_default()
}

/// The turn that is due after `round` and before the next, if there is one.
fn between_rounds(transcript: &Transcript, round: u32) -> Vec<TurnRequest> {
    let due = transcript.spec.contrarian_every.is_some_and(|every| round.is_multiple_of(every));
    let mut phases = transcript.mode.phases.iter();
    let phase = phases.find(|phase| due && phase.schedule == Schedule::BetweenRounds);
    phase.map(|phase| next_in_sequence(transcript, phase, round)).unwrap_or_default()
}

fn seats_in<'a>(transcript: &'a Transcript, phase: &'a Phase) -> impl Iterator<Item = &'a Seat> {
    transcript.spec.seats.iter().filter(|seat| phase.roles.contains(&seat.role))
}

fn next_in_sequence(transcript: &Transcript, phase: &Phase, round: u32) -> Vec<TurnRequest> {
    let number = last_number(transcript, |_, _| true) + 1;
    let silent = seats_in(transcript, phase).find(|seat| !transcript.spoke(&seat.id, round));
    Vec::from_iter(silent.map(|seat| TurnRequest {
        number,
        round,
        seat: seat.clone(),
        first_side: None,
    }))
}

/// Numbers follow the seats, and not who finishes first.
fn in_parallel<'a>(
    transcript: &Transcript,
    seats: impl Iterator<Item = &'a Seat>,
    round: u32,
) -> Vec<TurnRequest> {
    let first = last_number(transcript, |_, turn| turn.round < round) + 1;
    // A verdict that was written in the middle of the round has taken a number too.
    let free =
        (first..).filter(|free| transcript.all_turns().all(|(_, turn)| turn.number != *free));
    let silent = seats.filter(|seat| !transcript.spoke(&seat.id, round));
    (silent.zip(free))
        .filter(|(seat, _)| !was_skipped(transcript, &seat.id, round))
        .map(|(seat, number)| TurnRequest { number, round, seat: seat.clone(), first_side: None })
        .collect()
}

fn was_skipped(transcript: &Transcript, who: &SeatId, when: u32) -> bool {
    transcript.entries.iter().any(|entry| {
        matches!(&entry.event, Event::SeatSkipped { seat, round, .. } if seat == who && *round == when)
    })
}

/// Whether the session can do without the turn that `failed` asked for: only in a parallel phase,
/// and only once most of that phase's seats have spoken in the round.
pub(crate) fn can_go_on_without(transcript: &Transcript, failed: &TurnRequest) -> bool {
    transcript.mode.phase_of(&failed.seat.role).is_some_and(|phase| {
        let seats = || seats_in(transcript, phase);
        let present = seats().filter(|seat| transcript.spoke(&seat.id, failed.round)).count();
        phase.schedule == Schedule::Parallel
            && !transcript.spec.needs_every_seat
            && present * 2 > seats().count()
    })
}

/// Whether every seat has said, two rounds running, that it did not move. The opening round has
/// nothing to move from, and a missing stance is no evidence of holding still.
fn settled(transcript: &Transcript, round: u32) -> bool {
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
