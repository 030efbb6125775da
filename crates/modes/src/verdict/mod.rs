//! Produces a session's verdict. A judge that took no part in the argument writes the answer, and
//! code verifies its quotations.

mod brief;
pub(crate) mod citations;
pub(crate) mod claims;
mod headings;
pub(crate) mod passages;
pub(crate) mod quotes;
mod rebuttal;
mod stream;
mod upgrade;
mod wording;
pub(crate) mod words;

use protocol::{
    ConfiguredLimits, DebateRuling, Ending, Failure, FailureKind, Seat, SeatId, SessionState,
    Style, Turn, Verdict, mode::TurnVisibility, text::headline,
};
use transcript::Transcript;

pub use self::stream::StreamingAnswerFilter;
pub(crate) use self::upgrade::{place_remaining_quotes, restore_quoted_words};
use crate::{
    NextStep, SeatPrompt, TurnRequest,
    rounds::winner_by_concession,
    turns::last_turn_number,
    wording::{fill, follow_up},
};

/// Returns the next step for a session whose argument is over.
pub(crate) fn next(transcript: &Transcript, ending: Ending) -> NextStep {
    let spec = &transcript.spec;
    let judge = spec.judge().filter(|_| transcript.round() > 0);
    let Some(judge) = judge else {
        return NextStep::Finish { ending, winner: winner_by_concession(transcript) };
    };
    if let Some(verdict) = transcript.verdict_after(transcript.judged_until) {
        if let Some(event) = rebuttal::due(transcript, &verdict.claims) {
            return NextStep::Record(event);
        }
        let winner = verdict.ruling.as_ref().and_then(DebateRuling::winner).cloned();
        return NextStep::Finish { ending, winner };
    }

    let judge_turns = judge_turns(transcript);
    let mut written = judge_turns.iter().filter_map(|brief| brief.turn);
    if let Some(turn) = written.find(|turn| !brief::is_readable(&turn.text)) {
        // An eval (a comparison of ways to answer questions) sets this flag on its sessions. It
        // scores this one as unreadable, so the session ends without waiting for another judge.
        if spec.needs_every_seat {
            return NextStep::Finish { ending, winner: None };
        }
        let message = format!(
            "There is no answer: {} was asked twice, and did not write one that can be read. Its \
             reply began “{}”. Choose another judge.",
            turn.agent,
            headline(&brief::without_blocks(&turn.text), 160),
        );
        let failure = Failure::new(FailureKind::Unreadable, message);
        return NextStep::Halt(SessionState::Failed { seat: Some(SeatId::Judge), failure });
    }

    let unwritten = judge_turns.into_iter().filter(|brief| brief.turn.is_none());
    let request = |JudgeTurnForNextVerdict { number, first_side, .. }| TurnRequest {
        number,
        round: transcript.round(),
        seat: available_judge(transcript, judge),
        first_side,
    };
    let requests: Vec<TurnRequest> = unwritten.map(request).collect();
    if requests.is_empty() { NextStep::Conclude } else { NextStep::Speak(requests) }
}

/// One of the judge's turns that are needed for the next verdict. It may not have been taken yet.
struct JudgeTurnForNextVerdict<'a> {
    number: u32,
    first_side: Option<SeatId>,
    /// Whether the judge is being asked a second time, because its first reply could not be parsed.
    is_retry: bool,
    turn: Option<&'a Turn>,
}

/// Whether the session is a contest, which is an adversarial debate whose judge must name a winner.
fn is_contest(transcript: &Transcript) -> bool {
    transcript.mode.has_sides()
        && transcript.spec.style == Style::Adversarial
        && transcript.concession().is_none()
        && transcript.speakers().all(|seat| transcript.spoke(&seat.id, 1))
}

/// Returns the judge's turns that the next verdict needs. The order of presentation alone can sway
/// a judge, so a contest is judged twice, once with each side first.
fn judge_turns(transcript: &Transcript) -> Vec<JudgeTurnForNextVerdict<'_>> {
    let orders: Vec<Option<SeatId>> = if is_contest(transcript) {
        transcript.speakers().map(|seat| Some(seat.id.clone())).collect()
    } else {
        vec![None]
    };
    let current = |seq, turn: &Turn| seq > transcript.judged_until && turn.seat == SeatId::Judge;
    let first_number = last_turn_number(transcript, |seq, turn| !current(seq, turn)) + 1;
    let numbered =
        |number| transcript.all_turns().map(|(_, turn)| turn).find(|turn| turn.number == number);
    let readings = orders.len() as u32;
    let brief = |(first_side, number)| {
        let is_retry = numbered(number).is_some_and(|turn| !brief::is_readable(&turn.text));
        let number = if is_retry { number + readings } else { number };
        JudgeTurnForNextVerdict { number, first_side, is_retry, turn: numbered(number) }
    };
    orders.into_iter().zip(first_number..).map(brief).collect()
}

/// Returns the judge's seat. If the user did not choose the judge's agent, it takes the agent of a
/// seat that spoke in the last round, to avoid a backend that has just failed.
pub(crate) fn available_judge(transcript: &Transcript, judge: &Seat) -> Seat {
    let spoke_last = |seat: &&Seat| transcript.spoke(&seat.id, transcript.round());
    match transcript.speakers().find(spoke_last) {
        Some(seat) if transcript.spec.judge_follows => {
            Seat { agent: seat.agent.clone(), ..judge.clone() }
        }
        _ => judge.clone(),
    }
}

/// Builds the verdict to store when the next step is [`NextStep::Conclude`]. Verifying its quotations
/// reads the whole transcript, so call this where blocking is allowed.
pub fn conclude(transcript: &Transcript, limits: &ConfiguredLimits) -> Verdict {
    let read = |brief: JudgeTurnForNextVerdict| {
        Some(brief::read(brief.turn?, transcript, brief.first_side.is_some(), limits))
    };
    let mut readings = judge_turns(transcript).into_iter().filter_map(read);
    let brief::ParsedJudgeReply { mut verdict, winner } = readings.next().unwrap_or_default();
    verdict.ruling =
        winner_by_concession(transcript).map(|winner| DebateRuling::Concession { winner });
    if let Some(second) = readings.next() {
        verdict.cut = verdict.cut.or(second.verdict.cut);
        if verdict.option != second.verdict.option {
            verdict.option = None;
        }
        if second.winner != winner {
            verdict.other_answer = Some(second.verdict.answer);
            verdict.partly_checked |= second.verdict.partly_checked;
        }
        let agreed = winner.filter(|winner| second.winner.as_ref() == Some(winner));
        verdict.ruling = Some(
            agreed.map_or(DebateRuling::NoClearWinner, |winner| DebateRuling::Judged { winner }),
        );
    }
    Verdict {
        question: transcript.question().to_owned(),
        missing: transcript.absences(),
        votes: transcript.votes(),
        seats_note: crate::seating::shared_models_note(transcript),
        ..verdict
    }
}

/// Returns the judge's last reply, without its `<claim>` and `<stance>` blocks.
pub fn last_judge_reply(transcript: &Transcript) -> Option<String> {
    let (_, turn) = transcript.all_turns().rfind(|(_, turn)| turn.seat == SeatId::Judge)?;
    Some(brief::without_blocks(&turn.text))
}

pub(crate) fn prompt(transcript: &Transcript, request: &TurnRequest) -> SeatPrompt {
    let ruling = if request.first_side.is_some() { include_str!("ruling.md") } else { "" };
    let mut cue = String::from("The discussion is over.");
    let has_names = transcript.mode.visibility_for(&request.seat.role) != TurnVisibility::Anonymous;
    if has_names {
        for absence in transcript.absences() {
            cue += &format!(" {}", absence.summary(&transcript.spec.name_of(&absence.seat)));
        }
    }
    if transcript.is_follow_up_unanswered_at(i64::MAX) {
        cue += " No adviser has answered the latest follow-up, so do not present their turns as if they had.";
    }
    if has_names && let Some(turn) = transcript.concession() {
        cue +=
            &format!(" {} conceded in turn {}.", transcript.spec.name_of(&turn.seat), turn.number);
    }
    if let Some(votes) = transcript.votes() {
        let tally = |t: &protocol::OptionVoteCounts| {
            format!("{}: {} at the start, {} at the end", t.option, t.opening, t.closing)
        };
        let tallies: Vec<String> = votes.rows().iter().map(tally).collect();
        cue += &format!(" The votes were {}.", tallies.join("; "));
    }
    cue += &match follow_up(transcript) {
        Some(asked) => format!(" {asked}Write the verdict on that, not on the topic again."),
        None => " Write the verdict.".to_owned(),
    };
    if judge_turns(transcript).iter().any(|brief| brief.number == request.number && brief.is_retry)
    {
        cue += " An earlier reply was not in the form below, and could not be used.";
    }
    // The required reply format comes last, because small models follow the instruction that they
    // read last.
    cue += &format!(" {}", include_str!("format.md").trim_end());

    let option = match serde_json::to_string(&transcript.spec.options) {
        Ok(list) if !transcript.spec.options.is_empty() => format!(
            "End the Answer section with a line `Option: X`, where X is exactly one of {list}, or \
             `Option: none` if you can recommend none of them."
        ),
        _ => String::new(),
    };
    let could_change_minds = transcript.round() > 1;
    let parts = [
        ("quoting", include_str!("../prompts/quoting.md")),
        ("changed_minds", if could_change_minds { include_str!("changed_minds.md") } else { "" }),
        ("claims", include_str!("claims.md")),
        ("option", &option),
        ("ruling", ruling),
    ];
    SeatPrompt { instructions: fill(include_str!("judge.md"), &parts), cue }
}
