//! Scores one finished trial, which is a single session of a sweep or an eval.

use protocol::{
    study::{AnswerFlipCounts, StudyKind, TrialOutcome},
    text::abridge,
};
use serde::{Deserialize, Serialize};
use transcript::Transcript;

use crate::{
    answers::{QuestionGradingKey, majority},
    arms::question_in,
};

const MAX_OUTPUT_BYTES: usize = 4_000;

/// The result of one trial (a session that a sweep or an eval runs). It is stored, so that
/// continuing that session cannot change it. Any new field must be optional, so that stored scores
/// still load.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrialScore {
    pub outcome: TrialOutcome,
    pub answer: Option<String>,
    pub check_output: Option<String>,
    pub replies: u32,
    pub unreadable_replies: u32,
    pub majority_turned: AnswerFlipCounts,
    pub seats_turned: AnswerFlipCounts,
}

pub fn score(kind: StudyKind, expected: &str, transcript: &Transcript) -> TrialScore {
    let blank = TrialScore {
        outcome: TrialOutcome::Unchecked,
        answer: None,
        check_output: None,
        replies: transcript.turns().count() as u32,
        unreadable_replies: 0,
        majority_turned: AnswerFlipCounts::default(),
        seats_turned: AnswerFlipCounts::default(),
    };
    let outcome_of = |is_right| if is_right { TrialOutcome::Right } else { TrialOutcome::Wrong };
    if kind == StudyKind::Sweep {
        let output = transcript.result().map_or("", |turn| &turn.text);
        let (passed, check_output) = transcript.check_result().unzip();
        let passed = passed.or((!expected.is_empty()).then(|| output.contains(expected)));
        return TrialScore {
            outcome: passed.map_or(TrialOutcome::Unchecked, outcome_of),
            answer: Some(abridge(output, MAX_OUTPUT_BYTES)),
            check_output: check_output.map(|output| abridge(output, MAX_OUTPUT_BYTES)),
            ..blank
        };
    }

    let key = QuestionGradingKey::new(question_in(&transcript.spec.topic), expected);
    let right = key.right();
    let answers_in = |round: u32| -> Vec<Option<String>> {
        let of = |seat: &protocol::Seat| {
            transcript.turns().find(|turn| turn.round == round && turn.seat == seat.id)
        };
        transcript.speakers().map(|seat| key.read(&of(seat)?.text)).collect()
    };
    let changes = |before: &[Option<String>], after: &[Option<String>]| {
        let mut changes = AnswerFlipCounts::default();
        for (before, after) in before
            .iter()
            .zip(after)
            .filter_map(|(before, after)| before.as_ref().zip(after.as_ref()))
        {
            if *before == right && *after != right {
                changes.right_to_wrong += 1;
            } else if *before != right && *after == right {
                changes.wrong_to_right += 1;
            }
        }
        changes
    };
    let opening = answers_in(1);
    let closing = answers_in(transcript.round());
    // In a session with a judge only the judge's answer counts, with no fallback to a majority.
    let judged_answer = |verdict: &protocol::Verdict| {
        key.read(&modes::last_judge_reply(transcript)?).or_else(|| key.read(&verdict.answer.text))
    };
    let answer = match transcript.spec.judge() {
        Some(_) => transcript.verdict().and_then(judged_answer),
        None => majority(&closing),
    };
    TrialScore {
        outcome: answer
            .as_ref()
            .map_or(TrialOutcome::Unreadable, |answer| outcome_of(*answer == right)),
        unreadable_replies: transcript.turns().filter(|turn| key.read(&turn.text).is_none()).count()
            as u32,
        majority_turned: changes(&[majority(&opening)], &[majority(&closing)]),
        seats_turned: changes(&opening, &closing),
        answer,
        ..blank
    }
}
