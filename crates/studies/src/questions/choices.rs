//! Which choice an answer means, and the question with its choices written out.

use protocol::{study::EvalQuestion, text::headline};

use super::item::Item;

/// A way in which a file names the right choice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// By the file's own label, or by a letter.
    Label,
    Words,
    FromZero,
    FromOne,
}

/// The reading that fits the most items. A `2` may be a choice's words or either of two places, so
/// it is chosen for the whole file, which is refused if that leaves a doubt.
pub(super) fn reading_of(items: &[Item]) -> Result<Reading, String> {
    use Reading::*;
    let items: Vec<&Item> = items.iter().filter(|item| !item.choices.is_empty()).collect();
    let counted = [Label, Words, FromZero, FromOne].map(|reading| {
        (reading, items.iter().filter(|item| place(item, reading).is_some()).count())
    });
    let most = counted.iter().map(|(_, fits)| *fits).max();
    let fits = |reading| counted.contains(&(reading, most.unwrap_or(0)));
    let best = counted.iter().find(|(reading, _)| fits(*reading)).map_or(Label, |found| found.0);
    let (rival, doubt) = match best {
        Label if fits(Words) => (Words, "the number or the words of a choice"),
        FromZero if fits(FromOne) => (FromOne, "places that count from 0 or from 1"),
        _ => return Ok(best),
    };
    let is_settled = |item: &Item| match best {
        FromZero => item.is_list,
        _ => item.answer.parse::<usize>().is_err(),
    };
    match items.iter().find(|it| !is_settled(it) && place(it, best) != place(it, rival)) {
        None => Ok(best),
        Some(item) => Err(format!(
            "{}: Answers such as {} could be {doubt}. Give each answer as a letter, with A for the first choice.",
            item.place, item.answer
        )),
    }
}

/// The place of the right choice. An answer that is no number has only one meaning.
fn place(item: &Item, reading: Reading) -> Option<usize> {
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
        let is_given = |(text, letter): (&&str, char)| {
            let text = text.to_lowercase();
            text == answer || without_label(&answer, letter) == Some(&text)
        };
        exact.or_else(|| texts.iter().zip(letters()).position(is_given))
    };
    let place = match (answer.trim_end_matches(".0").parse::<usize>(), reading) {
        (Err(_), Reading::Words) => by_words().or_else(by_label),
        (Err(_), _) => by_label().filter(|place| *place < choices.len()).or_else(by_words),
        (Ok(_), Reading::Label) => by_label(),
        (Ok(_), Reading::Words)
            if item.is_place && item.answer.parse().is_ok_and(|n: usize| n < choices.len()) =>
        {
            None
        }
        (Ok(_), Reading::Words) => by_words(),
        (Ok(number), Reading::FromZero) => Some(number),
        (Ok(number), Reading::FromOne) => number.checked_sub(1),
    };
    place.filter(|place| *place < choices.len())
}

/// The choices go under the question, lettered from A, and the answer is a letter.
pub(super) fn lettered(item: &Item, reading: Reading) -> Result<EvalQuestion, String> {
    let right = place(item, reading).and_then(|place| letters().nth(place)).ok_or_else(|| {
        format!("The answer \"{}\" is not one of its choices.", headline(&item.answer, 60))
    })?;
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

/// The words of the choices, without their letters if every one starts with its own.
fn texts(item: &Item) -> Vec<&str> {
    let written = item.choices.iter().map(|choice| choice.text.trim());
    let bare = written.clone().zip(letters()).map(|(text, letter)| without_label(text, letter));
    bare.collect::<Option<_>>().unwrap_or_else(|| written.collect())
}

fn without_label(text: &str, letter: char) -> Option<&str> {
    let rest = text.trim_start_matches('(').strip_prefix([letter, letter.to_ascii_lowercase()])?;
    Some(rest.trim_start().strip_prefix([')', '.', ':'])?.trim_start())
}
