//! Reading the answer out of a reply, in a form in which equal answers are equal text.

mod choice;
mod extract;
mod number;
#[cfg(test)]
mod tests;
mod text;

use std::{cell::LazyCell, collections::HashSet};

use regex::Regex;

use self::{
    extract::without_reason,
    number::{Quantity, quantity},
    text::{comparable, plain, same_name, without_markdown, yes_or_no},
};

/// Stands between expected answers of which any is right.
pub(crate) const OR: &str = " [or] ";
const MAX_ALTERNATIVES: usize = 100;
const MAX_BYTES: usize = 300;
/// A reply this short is its own answer.
const BARE_WORDS: usize = 3;
/// No model repeats word for word a sentence with more words than this that are not in the question.
const MAX_NEW_WORDS: usize = 12;
const SPREADSHEET_ERRORS: [&str; 6] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("patterns are constants")
}

/// What replies to one question are compared with.
pub(crate) struct Key {
    /// At least one. Any of them is right.
    expected: Vec<Expected>,
    choices: Vec<String>,
    longest_bytes: usize,
    bare_words: usize,
}

struct Expected {
    kind: Kind,
    /// As [`Key::read`] gives it.
    right: String,
    /// Its comparable text, which is right whatever the kind.
    written: String,
}

enum Kind {
    Letter,
    YesOrNo(bool),
    Number { unit: Option<&'static str> },
    Text,
}

impl Key {
    pub fn new(question: &str, expected: &str) -> Self {
        let expected = without_working(expected);
        let words = words_of(question);
        let one = |answer: &str| {
            let answer = plain(answer);
            let written = comparable(&answer);
            // The words of "12 apples" are a unit if the question has them, unlike those of "4 July".
            let is_unit = |after: &str| after.split_whitespace().all(|word| words.contains(word));
            let number = quantity(&answer).filter(|number| {
                number.before.is_empty()
                    && is_unit(&number.after)
                    && !answer.starts_with(char::is_alphabetic)
            });
            let (kind, right) = match (number, yes_or_no(&answer)) {
                (Some(Quantity { value, unit, .. }), _) => (Kind::Number { unit }, value),
                (_, Some(is_yes)) => (Kind::YesOrNo(is_yes), written.clone()),
                _ if matches!(written.as_bytes(), [b'a'..=b'z']) => (Kind::Letter, written.clone()),
                _ => (Kind::Text, written.clone()),
            };
            Expected { kind, right, written }
        };
        Self {
            expected: expected.split(OR).take(MAX_ALTERNATIVES).map(one).collect(),
            choices: choice::choices_in(question),
            longest_bytes: 2 * MAX_BYTES.max(expected.len()),
            bare_words: BARE_WORDS.max(expected.split_whitespace().count()),
        }
    }

    /// The right answer, as [`Self::read`] gives it.
    pub fn right(&self) -> &str {
        &self.expected[0].right
    }

    /// `None` if the reply gives no answer, or no single number or choice where one is expected.
    pub fn read(&self, reply: &str) -> Option<String> {
        let reply = without_markdown(reply);
        let is_bare = || reply.split_whitespace().nth(self.bare_words).is_none();
        let given = extract::marked(&reply).or_else(|| is_bare().then_some(&reply))?;
        let given = plain(Some(given).filter(|given| given.len() <= self.longest_bytes)?);
        let is_right = |expected: &Expected| {
            self.read_as(expected, &given).is_some_and(|answer| answer == expected.right)
        };
        if is_blank(&given) {
            None
        } else if self.expected.iter().any(is_right) {
            Some(self.right().to_owned())
        } else {
            self.read_as(&self.expected[0], &given)
        }
    }

    fn read_as(&self, expected: &Expected, given: &str) -> Option<String> {
        let right = Some(expected.right.clone());
        if comparable(given) == expected.written {
            return right;
        }
        let picked = self.picked(given);
        if let Kind::Letter = expected.kind {
            let letter = picked.map(|place| char::from(b'a' + place as u8));
            let answer = letter.or_else(|| choice::letter(given)).map(String::from);
            let answer = answer.unwrap_or_else(|| as_text(given, &expected.right));
            return (!choice::is_undecided(given)).then_some(answer);
        }
        let by_letter =
            picked.filter(|_| choice::letter(given).is_some() && !choice::is_undecided(given));
        let given = by_letter.map_or(given, |place| &self.choices[place]);
        match (&expected.kind, yes_or_no(given)) {
            (Kind::Number { unit }, _) => {
                let number = number_in(given)?;
                let other_unit =
                    number.unit.filter(|given| unit.is_some_and(|unit| unit != *given));
                Some(
                    other_unit
                        .map_or(number.value.clone(), |unit| format!("{} {unit}", number.value)),
                )
            }
            (Kind::YesOrNo(is_yes), Some(says_yes)) if *is_yes == says_yes => right,
            (Kind::YesOrNo(_), Some(says_yes)) => Some(if says_yes { "yes" } else { "no" }.into()),
            _ => Some(as_text(given, &expected.right)),
        }
    }

    /// The place of the choice that `given` names. Its words come first, because "E. coli" is no letter.
    fn picked(&self, given: &str) -> Option<usize> {
        let only = |fits: &dyn Fn(&str) -> bool| {
            let mut places = (0..self.choices.len()).filter(|place| fits(&self.choices[*place]));
            places.next().filter(|_| places.next().is_none())
        };
        let whole = comparable(given);
        let by_words = only(&|choice| comparable(choice) == whole);
        let letter = choice::letter(given).map(|letter| usize::from(letter as u8 - b'a'));
        if letter.is_some() {
            let letter = letter.filter(|place| *place < self.choices.len());
            return by_words.filter(|_| given.len() > 1).or(letter);
        }
        let number = number_in(given).map(|number| number.value);
        let is_same = |choice: &str| {
            let text = comparable(choice);
            let says = yes_or_no(choice);
            let value = quantity(choice).filter(|it| it.before.is_empty() && it.after.is_empty());
            as_text(given, &text) == text
                || value.is_some_and(|it| Some(it.value) == number)
                || (says.is_some() && !choice.contains(' ') && says == yes_or_no(given))
        };
        // "B Paris"
        let with_letter = self.choices.iter().zip('a'..='z').position(|(choice, letter)| {
            whole == comparable(&format!("{letter} {choice}")) && letter != 'a'
        });
        by_words.or(with_letter).or_else(|| only(&is_same))
    }
}

/// `right` if that is what `given` says, and otherwise its comparable text.
fn as_text(given: &str, right: &str) -> String {
    let answer = plain(without_reason(given));
    let after = |sign| answer.rsplit_once(sign).map_or("", |(_, after)| after);
    let forms = [given, &answer, after(" is "), after("t's "), after("=")];
    let has_second_guess = answer.contains(" or ");
    let mut forms = forms.iter().take(if has_second_guess { 1 } else { forms.len() });
    if forms.any(|form| !form.is_empty() && same_name(&comparable(&plain(form)), right)) {
        right.to_owned()
    } else {
        comparable(&answer)
    }
}

/// In an equation, the last side that is one number.
fn number_in(given: &str) -> Option<Quantity> {
    let answer = without_reason(given);
    let mut sides = answer.rsplit(['=', '≈']).filter(|_| !answer.contains(" or "));
    sides.find_map(|side| quantity(&plain(side)))
}

fn is_blank(plain: &str) -> bool {
    plain.trim_matches(['.', '…', '?', '-', '#', ' ']).is_empty()
}

fn words_of(text: &str) -> HashSet<String> {
    let words =
        text.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().nth(1).is_some());
    words.map(str::to_lowercase).collect()
}

/// The end of a worked solution, or all of a plain answer.
fn without_working(expected: &str) -> &str {
    extract::after_hashes(expected).or_else(|| extract::marked(expected)).unwrap_or(expected).trim()
}

/// An expected answer without its working, or why no reply could match it.
pub fn final_answer(question: &str, expected: &str) -> Result<String, String> {
    let answer = without_working(expected);
    let asked = LazyCell::new(|| words_of(question));
    let is_prose = |answer: &str| {
        let words = answer.split([' ', ',']).filter(|word| word.chars().all(char::is_alphabetic));
        let words = words.filter(|word| word.len() > 1);
        let is_long = |words: usize| words > MAX_NEW_WORDS;
        let is_new = |word: &&str| !asked.contains(&word.to_lowercase());
        answer.len() > MAX_BYTES
            || (is_long(words.clone().count()) && is_long(words.filter(is_new).count()))
    };
    let fault = if answer.contains('\n') {
        "has several lines, and a reply's answer has one"
    } else if answer.split(OR).nth(MAX_ALTERNATIVES).is_some() {
        "has too many alternatives"
    } else if answer.split(OR).all(is_prose) {
        "is too long for a reply to match word for word"
    } else if SPREADSHEET_ERRORS.contains(&answer)
        || is_blank(&plain(answer))
        || extract::marked(&without_markdown(answer)).is_some()
    {
        "is one that no reply could match"
    } else {
        return Ok(answer.to_owned());
    };
    Err(format!(
        "The answer \"{}\" {fault}. Give a number, a letter or a few words, or end a worked answer with a line such as `#### 42`.",
        protocol::text::headline(expected, 60)
    ))
}

/// The commonest answer. A tie goes to the one that was given first.
pub(crate) fn majority(answers: &[Option<String>]) -> Option<String> {
    let votes = |answer: &&String| answers.iter().flatten().filter(|other| other == answer).count();
    answers.iter().flatten().rev().max_by_key(votes).cloned()
}
