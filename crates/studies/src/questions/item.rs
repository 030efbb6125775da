//! Converts one table row or JSON object of a question file into a test question with its choices
//! and its correct answer.

use serde_json::Value;

use super::{
    fields::QuestionFileColumnKind,
    values::{parse_cell, parse_choices, scored, texts},
};
use crate::answers::ALTERNATIVE_SEPARATOR;

const MAX_CHOICES: usize = 26;

/// One question as the file gives it, before its answer is matched to a choice.
pub(super) struct UnvalidatedEvalQuestion {
    /// The question's position in the question file, such as "Line 3", for error messages.
    pub place: String,
    pub question: String,
    pub choices: Vec<MultipleChoiceOption>,
    pub answer: String,
    /// Whether the question file gave the choices as one list. A numeric answer that refers to such
    /// a list conventionally counts from 0.
    pub is_list: bool,
    /// Whether the answer was a JSON number while the choices were strings, which makes it an index
    /// rather than a choice's text.
    pub answer_is_index: bool,
}

pub(super) struct MultipleChoiceOption {
    /// The label that the question file gives this choice, such as `A`, if it has one.
    pub label: Option<String>,
    pub text: String,
}

/// Builds a question from the fields of one row or JSON object. `record` must be sorted by
/// [`QuestionFileColumnKind`].
pub(super) fn item(
    place: String,
    record: &[(QuestionFileColumnKind, Value)],
) -> Result<UnvalidatedEvalQuestion, String> {
    let all = |fits: fn(&QuestionFileColumnKind) -> bool| {
        record.iter().filter(move |(field, value)| fits(field) && !value.is_null()).map(|it| &it.1)
    };
    let question_value = all(|field| matches!(field, QuestionFileColumnKind::Question(_))).next();
    let leads = all(|field| matches!(field, QuestionFileColumnKind::Preamble(_)));
    let parts: Vec<String> = leads.chain(question_value).flat_map(texts).collect();
    let has_instruction =
        all(|field| *field == QuestionFileColumnKind::Preamble(0)).flat_map(texts).next().is_some();
    if question_value.is_none_or(|question_value| texts(question_value).is_empty())
        && !has_instruction
    {
        return Err(format!("{place} has no question."));
    }
    let key = all(|field| matches!(field, QuestionFileColumnKind::Answer(_)))
        .next()
        .unwrap_or(&Value::Null);
    let mut answers = texts(key);
    answers.dedup();

    let nested = question_value.and_then(|question_value| question_value.get("choices"));
    let list = all(|field| matches!(field, QuestionFileColumnKind::Choices(_)))
        .next()
        .or(nested)
        .map(parse_cell);
    let mut choices = list.as_ref().map_or_else(|| choices_from_columns(record), parse_choices);
    let question = parts.join("\n\n");

    let mut is_shuffled = true;
    let wrong =
        all(|field| matches!(field, QuestionFileColumnKind::Wrong(_))).next().map(parse_cell);
    let wrong =
        wrong.iter().chain(all(|field| matches!(field, QuestionFileColumnKind::OneWrong(_))));
    let wrong: Vec<String> = wrong.flat_map(texts).collect();
    if let Some(scores) = all(|field| matches!(field, QuestionFileColumnKind::Scores(_))).next() {
        let scored = scored(&parse_cell(scores));
        let best = scored.iter().map(|(_, score)| *score).fold(f64::MIN_POSITIVE, f64::max);
        let (right, wrong): (Vec<_>, Vec<_>) = scored.into_iter().partition(|it| it.1 == best);
        answers = right.into_iter().map(|(text, _)| text).take(1).collect();
        choices =
            shuffled_choices(&question, &mut answers, wrong.into_iter().map(|(text, _)| text));
    } else if choices.is_empty() && !wrong.is_empty() {
        choices = shuffled_choices(&question, &mut answers, wrong.into_iter());
    } else {
        is_shuffled = false;
    }

    if answers.is_empty() {
        Err(format!("{place} has no answer."))
    } else if choices.len() == 1 || choices.len() > MAX_CHOICES {
        Err(format!("{place} needs 2 to {MAX_CHOICES} choices, and has {}.", choices.len()))
    } else if !choices.is_empty() && answers.len() > 1 {
        Err(format!("{place} has several choices as its answer. Only one can be asked for."))
    } else {
        let answer_is_index = key.is_number()
            && !is_shuffled
            && list.as_ref().is_some_and(|list| list[0].is_string());
        let answer = answers.join(ALTERNATIVE_SEPARATOR);
        let is_list = list.is_some_and(|list| list.is_array());
        Ok(UnvalidatedEvalQuestion { place, question, choices, answer, is_list, answer_is_index })
    }
}

fn choices_from_columns(record: &[(QuestionFileColumnKind, Value)]) -> Vec<MultipleChoiceOption> {
    let choice = |(field, value): &(QuestionFileColumnKind, Value)| {
        let label = match field {
            QuestionFileColumnKind::Numbered(number) => number.to_string(),
            QuestionFileColumnKind::Lettered(letter) => letter.to_string(),
            _ => return None,
        };
        Some(MultipleChoiceOption { label: Some(label), text: texts(value).join(" ") })
    };
    let mut choices: Vec<MultipleChoiceOption> = record.iter().filter_map(choice).collect();
    // Only trailing blanks are dropped. An earlier blank keeps its letter, since another choice may
    // say "A and C".
    while choices.pop_if(|last| last.text.is_empty()).is_some() {}
    choices
}

/// Shuffles the first of `answers` in among the wrong choices, and replaces `answers` with that
/// choice's label. Such data sets list the correct choice first, so the choices are ordered by a
/// hash of their text, which gives the same order on every run.
fn shuffled_choices(
    question: &str,
    answers: &mut Vec<String>,
    wrong: impl Iterator<Item = String>,
) -> Vec<MultipleChoiceOption> {
    const RIGHT: &str = "right";
    let Some(right) = answers.first().cloned() else { return Vec::new() };
    *answers = vec![RIGHT.to_owned()];
    let hash = |start: u64, text: &str| {
        let step = |hash: u64, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        text.bytes().chain([0; 2]).fold(start, step)
    };
    let wrong =
        wrong.filter(|text| *text != right).map(|text| MultipleChoiceOption { label: None, text });
    let mut choices: Vec<MultipleChoiceOption> = wrong.collect();
    choices.push(MultipleChoiceOption { label: Some(RIGHT.to_owned()), text: right });
    let seed = hash(1, question);
    choices.sort_by_cached_key(|choice| hash(seed, &choice.text));
    choices
}
