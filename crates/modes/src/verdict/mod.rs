//! A fresh seat writes the brief, and code checks it.

mod brief;
mod quotes;

use protocol::{Ending, Mode, Role, Ruling, Seat, SeatId, Style, Transcript, Turn, Verdict};

use crate::{
    Ask, Next,
    prompt::{Part, fill},
    rounds::last_number,
};

/// What is left to do once the argument is over.
pub(crate) fn next(transcript: &Transcript, ending: Ending, conceded_to: Option<SeatId>) -> Next {
    let spec = &transcript.spec;
    let judge = spec.seat_in(Role::Judge).filter(|_| transcript.round() > 0);
    let Some(judge) = judge else { return Next::Finish { ending, winner: conceded_to } };
    if let Some(verdict) = transcript.verdict_after(transcript.judged_until) {
        let winner = verdict.ruling.as_ref().and_then(Ruling::winner).cloned();
        return Next::Finish { ending, winner };
    }

    // Order alone sways a judge, so a contest is read once with each side first.
    let contest = spec.mode == Mode::Debate
        && spec.style == Style::Adversarial
        && conceded_to.is_none()
        && spec.speakers().all(|seat| transcript.spoke(&seat.id, 1));
    let orders: Vec<Option<SeatId>> = if contest {
        spec.speakers().map(|seat| Some(seat.id.clone())).collect()
    } else {
        vec![None]
    };
    let current = |seq, turn: &Turn| seq > transcript.judged_until && turn.seat == judge.id;
    let first_number = last_number(transcript, |seq, turn| !current(seq, turn)) + 1;

    let (mut asks, mut readings) = (Vec::new(), Vec::new());
    for (first_side, number) in orders.into_iter().zip(first_number..) {
        match transcript.all_turns().find(|(_, turn)| turn.number == number) {
            Some((_, turn)) => readings.push(brief::read(turn, transcript, contest)),
            None => {
                let seat = able_judge(transcript, judge);
                asks.push(Ask { number, round: transcript.round(), seat, first_side });
            }
        }
    }
    if asks.is_empty() {
        Next::Conclude(Box::new(conclude(transcript, readings, conceded_to)))
    } else {
        Next::Speak(asks)
    }
}

/// A judge that nobody chose is not given to a backend that has just failed.
fn able_judge(transcript: &Transcript, judge: &Seat) -> Seat {
    let spoke_last = |seat: &&Seat| transcript.spoke(&seat.id, transcript.round());
    match transcript.spec.speakers().find(spoke_last) {
        Some(seat) if transcript.spec.judge_follows => {
            Seat { agent: seat.agent.clone(), ..judge.clone() }
        }
        _ => judge.clone(),
    }
}

fn conclude(
    transcript: &Transcript,
    readings: Vec<brief::Reading>,
    conceded_to: Option<SeatId>,
) -> Verdict {
    let mut readings = readings.into_iter();
    let brief::Reading { mut verdict, winner } = readings.next().unwrap_or_default();
    verdict.ruling = conceded_to.map(|winner| Ruling::Concession { winner });
    if let Some(second) = readings.next() {
        verdict.cut = verdict.cut.or(second.verdict.cut);
        if second.winner != winner {
            verdict.other_answer = Some(second.verdict.answer);
        }
        let agreed = winner.filter(|winner| second.winner.as_ref() == Some(winner));
        verdict.ruling =
            Some(agreed.map_or(Ruling::NoClearWinner, |winner| Ruling::Judged { winner }));
    }
    Verdict { missing: transcript.absences(), votes: transcript.votes(), ..verdict }
}

pub(crate) fn part(transcript: &Transcript, ask: &Ask) -> Part {
    let ruling = ask.first_side.as_ref().map_or("", |_| include_str!("ruling.md"));
    let mut cue = String::from("The discussion is over.");
    for absence in transcript.absences() {
        cue += &format!(" {}", absence.summary(&transcript.spec));
    }
    if let Some(turn) = transcript.concession() {
        cue +=
            &format!(" {} conceded in turn {}.", transcript.spec.name_of(&turn.seat), turn.number);
    }
    if let Some(votes) = transcript.votes() {
        let tally = |t: &protocol::Tally| {
            format!("{}: {} at the start, {} at the end", t.option, t.opening, t.closing)
        };
        let tallies: Vec<String> = votes.rows().iter().map(tally).collect();
        cue += &format!(" The votes were {}.", tallies.join("; "));
    }
    Part {
        instructions: fill(include_str!("judge.md"), &[("ruling", ruling)]),
        cue: cue + " Write the verdict.",
    }
}
