//! One row or object as a question, its choices and its answer.

use serde_json::Value;

use super::{
    fields::Field,
    values::{from_cell, listed, scored, texts},
};
use crate::answers::OR;

const MAX_CHOICES: usize = 26;

pub(super) struct Item {
    /// Such as "Line 3".
    pub place: String,
    pub question: String,
    pub choices: Vec<Choice>,
    pub answer: String,
    /// The choices were one list, whose places a program counts from 0.
    pub is_list: bool,
    /// The answer was a JSON number and the choices were not, so it is not their words.
    pub is_place: bool,
}

pub(super) struct Choice {
    /// What the file calls it, if anything.
    pub label: Option<String>,
    pub text: String,
}

/// `record` is in the order of [`Field`].
pub(super) fn item(place: String, record: &[(Field, Value)]) -> Result<Item, String> {
    let all = |fits: fn(&Field) -> bool| {
        record.iter().filter(move |(field, value)| fits(field) && !value.is_null()).map(|it| &it.1)
    };
    let asked = all(|field| matches!(field, Field::Question(_))).next();
    let leads = all(|field| matches!(field, Field::Lead(_)));
    let parts: Vec<String> = leads.chain(asked).flat_map(texts).collect();
    let has_instruction = all(|field| *field == Field::Lead(0)).flat_map(texts).next().is_some();
    if asked.is_none_or(|asked| texts(asked).is_empty()) && !has_instruction {
        return Err(format!("{place} has no question."));
    }
    let key = all(|field| matches!(field, Field::Answer(_))).next().unwrap_or(&Value::Null);
    let mut answers = texts(key);
    answers.dedup();

    let nested = asked.and_then(|asked| asked.get("choices"));
    let list = all(|field| matches!(field, Field::Choices(_))).next().or(nested).map(from_cell);
    let mut choices = list.as_ref().map_or_else(|| columns(record), listed);
    let question = parts.join("\n\n");
    let mut is_mixed = true;
    let wrong = all(|field| matches!(field, Field::Wrong(_))).next().map(from_cell);
    let wrong = wrong.iter().chain(all(|field| matches!(field, Field::OneWrong(_))));
    let wrong: Vec<String> = wrong.flat_map(texts).collect();
    if let Some(scores) = all(|field| matches!(field, Field::Scores(_))).next() {
        let scored = scored(&from_cell(scores));
        let best = scored.iter().map(|(_, score)| *score).fold(f64::MIN_POSITIVE, f64::max);
        let (right, wrong): (Vec<_>, Vec<_>) = scored.into_iter().partition(|it| it.1 == best);
        answers = right.into_iter().map(|(text, _)| text).take(1).collect();
        choices = mixed(&question, &mut answers, wrong.into_iter().map(|(text, _)| text));
    } else if choices.is_empty() && !wrong.is_empty() {
        choices = mixed(&question, &mut answers, wrong.into_iter());
    } else {
        is_mixed = false;
    }

    if answers.is_empty() {
        Err(format!("{place} has no answer."))
    } else if choices.len() == 1 || choices.len() > MAX_CHOICES {
        Err(format!("{place} needs 2 to {MAX_CHOICES} choices, and has {}.", choices.len()))
    } else if !choices.is_empty() && answers.len() > 1 {
        Err(format!("{place} has several choices as its answer. Only one can be asked for."))
    } else {
        let is_place =
            key.is_number() && !is_mixed && list.as_ref().is_some_and(|list| list[0].is_string());
        let answer = answers.join(OR);
        let is_list = list.is_some_and(|list| list.is_array());
        Ok(Item { place, question, choices, answer, is_list, is_place })
    }
}

fn columns(record: &[(Field, Value)]) -> Vec<Choice> {
    let choice = |(field, value): &(Field, Value)| {
        let label = match field {
            Field::Numbered(number) => number.to_string(),
            Field::Lettered(letter) => letter.to_string(),
            _ => return None,
        };
        Some(Choice { label: Some(label), text: texts(value).join(" ") })
    };
    let mut choices: Vec<Choice> = record.iter().filter_map(choice).collect();
    // A blank before the last choice keeps its place, since others may say "A and C".
    while choices.pop_if(|last| last.text.is_empty()).is_some() {}
    choices
}

/// The first answer among the wrong ones, which becomes its label. Such sets list the right choice
/// first, so the order is made from the words, and is the same on every run.
fn mixed(
    question: &str,
    answers: &mut Vec<String>,
    wrong: impl Iterator<Item = String>,
) -> Vec<Choice> {
    const RIGHT: &str = "right";
    let Some(right) = answers.first().cloned() else { return Vec::new() };
    *answers = vec![RIGHT.to_owned()];
    let hash = |start: u64, text: &str| {
        let step = |hash: u64, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        text.bytes().chain([0; 2]).fold(start, step)
    };
    let wrong = wrong.filter(|text| *text != right).map(|text| Choice { label: None, text });
    let mut choices: Vec<Choice> = wrong.collect();
    choices.push(Choice { label: Some(RIGHT.to_owned()), text: right });
    let seed = hash(1, question);
    choices.sort_by_cached_key(|choice| hash(seed, &choice.text));
    choices
}
