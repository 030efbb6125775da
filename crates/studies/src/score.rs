//! What one finished trial comes to.

use protocol::{
    study::{AnswerChanges, Outcome, StudyKind},
    text::abridge,
};
use serde::{Deserialize, Serialize};
use transcript::Transcript;

use crate::{
    answers::{Key, majority},
    arms::question_in,
};

const OUTPUT_BYTES: usize = 4_000;

/// It is stored, so that continuing a trial's session changes no result. It only ever gains optional fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub outcome: Outcome,
    pub answer: Option<String>,
    pub check_output: Option<String>,
    pub replies: u32,
    pub unreadable_replies: u32,
    pub majority_turned: AnswerChanges,
    pub seats_turned: AnswerChanges,
}

pub fn score(kind: StudyKind, expected: &str, transcript: &Transcript) -> Score {
    let blank = Score {
        outcome: Outcome::Unchecked,
        answer: None,
        check_output: None,
        replies: transcript.turns().count() as u32,
        unreadable_replies: 0,
        majority_turned: AnswerChanges::default(),
        seats_turned: AnswerChanges::default(),
    };
    let judged = |is_right| if is_right { Outcome::Right } else { Outcome::Wrong };
    if kind == StudyKind::Sweep {
        let output = transcript.result().map_or("", |turn| &turn.text);
        let (passed, check_output) = transcript.checked().unzip();
        let passed = passed.or((!expected.is_empty()).then(|| output.contains(expected)));
        return Score {
            outcome: passed.map_or(Outcome::Unchecked, judged),
            answer: Some(abridge(output, OUTPUT_BYTES)),
            check_output: check_output.map(|output| abridge(output, OUTPUT_BYTES)),
            ..blank
        };
    }

    let key = Key::new(question_in(&transcript.spec.topic), expected);
    let right = key.right();
    let answers_in = |round: u32| -> Vec<Option<String>> {
        let of = |seat: &protocol::Seat| {
            transcript.turns().find(|turn| turn.round == round && turn.seat == seat.id)
        };
        transcript.speakers().map(|seat| key.read(&of(seat)?.text)).collect()
    };
    let turned = |before: &[Option<String>], after: &[Option<String>]| {
        let mut turned = AnswerChanges::default();
        for (before, after) in before
            .iter()
            .zip(after)
            .filter_map(|(before, after)| before.as_ref().zip(after.as_ref()))
        {
            turned.right_to_wrong += u32::from(*before == right && *after != right);
            turned.wrong_to_right += u32::from(*before != right && *after == right);
        }
        turned
    };
    let opening = answers_in(1);
    let closing = answers_in(transcript.round());
    // Where there is a judge, the answer is the judge's, or there is none.
    let judged_answer = |verdict: &protocol::Verdict| {
        key.read(&modes::judges_text(transcript)?).or_else(|| key.read(&verdict.answer.text))
    };
    let answer = match transcript.spec.judge() {
        Some(_) => transcript.verdict().and_then(judged_answer),
        None => majority(&closing),
    };
    Score {
        outcome: answer.as_ref().map_or(Outcome::Unreadable, |answer| judged(*answer == right)),
        unreadable_replies: transcript.turns().filter(|turn| key.read(&turn.text).is_none()).count()
            as u32,
        majority_turned: turned(&[majority(&opening)], &[majority(&closing)]),
        seats_turned: turned(&opening, &closing),
        answer,
        ..blank
    }
}
