//! The next step and the prompt for a question that is put to one seat after the session has ended.

use protocol::SeatId;
use transcript::{PendingQuestionToSeat, Transcript};

use crate::{
    NextStep, SeatPrompt, TurnRequest, fill, markup::tag, turns::last_turn_number, verdict,
    wording::paragraphs,
};

pub(crate) fn next(transcript: &Transcript, question: &PendingQuestionToSeat) -> NextStep {
    let seat = transcript.spec.seat(&question.seat).filter(|_| !question.is_answered);
    let Some(seat) = seat else { return NextStep::Halt(question.state_before.clone()) };
    let seat = if seat.id == SeatId::Judge {
        verdict::available_judge(transcript, seat)
    } else {
        seat.clone()
    };
    let number = last_turn_number(transcript, |_, _| true) + 1;
    NextStep::Speak(vec![TurnRequest {
        number,
        round: PendingQuestionToSeat::ROUND,
        seat,
        first_side: None,
    }])
}

pub(crate) fn prompt(transcript: &Transcript, request: &TurnRequest) -> SeatPrompt {
    let role_sentence = match request.seat.id {
        SeatId::Judge => "You judged it, and took no part in it.".to_owned(),
        _ => format!(
            "You took part in it as \"{}\", and your turns are marked as yours.",
            request.seat.name
        ),
    };
    // Only the latest verdict and question are added here. Earlier ones are already in the text
    // that precedes this instruction in the seat's message.
    let verdict = transcript.verdict_asked_about(i64::MAX);
    let verdict = verdict.map(|verdict| crate::prompts::verdict_tag(verdict, usize::MAX));
    let report = || Some(::review::prompts::for_question(&transcript.as_review()?));
    let mut parts = Vec::from_iter(verdict.or_else(report));
    if let Some(quick_reply) = transcript.quick_replies().last() {
        parts.push(tag("follow_up", &[], quick_reply.text));
    }
    parts.push("Answer that last question.".to_owned());
    let values = [("who", role_sentence.as_str()), ("quoting", include_str!("prompts/quoting.md"))];
    let instructions = fill(include_str!("prompts/question.md"), &values);
    SeatPrompt { instructions, cue: paragraphs(parts.iter().map(String::as_str)) }
}
