//! Works out which choice a question file's answer refers to, and formats a question with its
//! choices.

use protocol::{study::EvalQuestion, text::headline};

use super::item::UnvalidatedEvalQuestion;

/// The way in which a question file identifies the correct choice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CorrectChoiceNotation {
    /// The answer is the file's own label for the choice, or a letter.
    Label,
    /// The answer is the text of the choice.
    Words,
    /// The answer is the position of the choice, counted from 0.
    FromZero,
    /// The answer is the position of the choice, counted from 1.
    FromOne,
}

/// Returns the answer format that fits the most items. The answer `2` may be a choice's text or
/// either of two positions, so one format is chosen for the whole file, and the file is rejected if
/// that is ambiguous.
pub(super) fn detect_answer_format(
    items: &[UnvalidatedEvalQuestion],
) -> Result<CorrectChoiceNotation, String> {
    use CorrectChoiceNotation::*;
    let items: Vec<&UnvalidatedEvalQuestion> =
        items.iter().filter(|item| !item.choices.is_empty()).collect();
    let counted = [Label, Words, FromZero, FromOne].map(|answer_format| {
        (
            answer_format,
            items.iter().filter(|item| correct_index(item, answer_format).is_some()).count(),
        )
    });
    let max_fits = counted.iter().map(|(_, fits)| *fits).max();
    let fits = |answer_format| counted.contains(&(answer_format, max_fits.unwrap_or(0)));
    let best = counted
        .iter()
        .find(|(answer_format, _)| fits(*answer_format))
        .map_or(Label, |found| found.0);
    let (rival, ambiguity) = match best {
        Label if fits(Words) => (Words, "the number or the words of a choice"),
        FromZero if fits(FromOne) => (FromOne, "places that count from 0 or from 1"),
        _ => return Ok(best),
    };
    let is_settled = |item: &UnvalidatedEvalQuestion| match best {
        FromZero => item.is_list,
        _ => item.answer.parse::<usize>().is_err(),
    };
    match items
        .iter()
        .find(|it| !is_settled(it) && correct_index(it, best) != correct_index(it, rival))
    {
        None => Ok(best),
        Some(item) => Err(format!(
            "{}: Answers such as {} could be {ambiguity}. Give each answer as a letter, with A for the first choice.",
            item.place, item.answer
        )),
    }
}

/// Returns the index of the correct choice. An answer that is not a number has only one meaning.
fn correct_index(
    item: &UnvalidatedEvalQuestion,
    answer_format: CorrectChoiceNotation,
) -> Option<usize> {
    let answer = item.answer.to_lowercase();
    let choices = &item.choices;
    let by_label = || {
        let name = answer.trim_start_matches("option").trim_start_matches("choice");
        let name = name.trim_matches([' ', '(', ')', '.', '_']);
        let is_named = |label: &String| label.eq_ignore_ascii_case(name);
        let own = choices.iter().position(|choice| choice.label.as_ref().is_some_and(is_named));
        own.or_else(|| letters().position(|letter| is_named(&letter.to_string())))
    };
    let by_words = || {
        let texts = texts(item);
        let exact = texts.iter().position(|text| *text == item.answer);
        let is_answer = |(text, letter): (&&str, char)| {
            let text = text.to_lowercase();
            text == answer || without_label(&answer, letter) == Some(&text)
        };
        exact.or_else(|| texts.iter().zip(letters()).position(is_answer))
    };
    let place = match (answer.trim_end_matches(".0").parse::<usize>(), answer_format) {
        (Err(_), CorrectChoiceNotation::Words) => by_words().or_else(by_label),
        (Err(_), _) => by_label().filter(|place| *place < choices.len()).or_else(by_words),
        (Ok(_), CorrectChoiceNotation::Label) => by_label(),
        (Ok(_), CorrectChoiceNotation::Words)
            if item.answer_is_index
                && item.answer.parse().is_ok_and(|n: usize| n < choices.len()) =>
        {
            None
        }
        (Ok(_), CorrectChoiceNotation::Words) => by_words(),
        (Ok(number), CorrectChoiceNotation::FromZero) => Some(number),
        (Ok(number), CorrectChoiceNotation::FromOne) => number.checked_sub(1),
    };
    place.filter(|place| *place < choices.len())
}

/// Returns the question with its choices listed below it, lettered from A, and with a letter as its
/// answer.
pub(super) fn with_lettered_choices(
    item: &UnvalidatedEvalQuestion,
    answer_format: CorrectChoiceNotation,
) -> Result<EvalQuestion, String> {
    let right =
        correct_index(item, answer_format).and_then(|place| letters().nth(place)).ok_or_else(
            || format!("The answer \"{}\" is not one of its choices.", headline(&item.answer, 60)),
        )?;
    let line = |(text, letter)| format!("{letter}. {text}\n");
    let lines: String = texts(item).into_iter().zip(letters()).map(line).collect();
    Ok(EvalQuestion {
        question: format!(
            "{}\n\n{lines}\nAnswer with the letter of the right choice.",
            item.question
        ),
        answer: right.to_string(),
    })
}

fn letters() -> impl Iterator<Item = char> {
    'A'..='Z'
}

/// Returns the text of each choice, without the leading letters if every choice starts with its own
/// letter.
fn texts(item: &UnvalidatedEvalQuestion) -> Vec<&str> {
    let written = item.choices.iter().map(|choice| choice.text.trim());
    let bare = written.clone().zip(letters()).map(|(text, letter)| without_label(text, letter));
    bare.collect::<Option<_>>().unwrap_or_else(|| written.collect())
}

fn without_label(text: &str, letter: char) -> Option<&str> {
    let rest = text.trim_start_matches('(').strip_prefix([letter, letter.to_ascii_lowercase()])?;
    Some(rest.trim_start().strip_prefix([')', '.', ':'])?.trim_start())
}
