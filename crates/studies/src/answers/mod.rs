//! Extracts the answer from a reply and normalises it, so that equivalent answers have identical
//! text.

mod choice;
mod extract;
mod number;
#[cfg(test)]
mod tests;
mod text;

use std::{cell::LazyCell, collections::HashSet};

use regex::Regex;

use self::{
    extract::without_explanation,
    number::{ParsedNumber, quantity},
    text::{comparable, plain, same_name, without_markdown, yes_or_no},
};

/// The separator between alternative expected answers, any of which is correct.
pub(crate) const ALTERNATIVE_SEPARATOR: &str = " [or] ";
const MAX_ALTERNATIVES: usize = 100;
const MAX_ANSWER_BYTES: usize = 300;
/// A reply of at most this many words is taken as the answer even if it has no answer marker.
const MAX_BARE_WORDS: usize = 3;
/// The maximum number of words in an expected answer that are not in the question. No model would
/// reproduce a longer sentence word for word.
const MAX_NEW_WORDS: usize = 12;
const SPREADSHEET_ERRORS: [&str; 6] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"];

fn compile_regex(source: &str) -> Regex {
    Regex::new(source).expect("patterns are constants")
}

/// The expected answers and the choices of one question, against which replies are graded.
pub(crate) struct QuestionGradingKey {
    /// The accepted answers, of which there is at least one.
    expected: Vec<ExpectedAnswer>,
    choices: Vec<String>,
    max_bytes: usize,
    max_bare_words: usize,
}

struct ExpectedAnswer {
    kind: AnswerKind,
    /// The normalised answer, as [`QuestionGradingKey::read`] returns it.
    right: String,
    /// The expected answer as written, converted by [`comparable`]. A reply that gives this text is
    /// correct whatever `kind` is.
    written: String,
}

enum AnswerKind {
    Letter,
    YesOrNo(bool),
    Number { unit: Option<&'static str> },
    Text,
}

impl QuestionGradingKey {
    pub fn new(question: &str, expected: &str) -> Self {
        let expected = without_working(expected);
        let words = words_of(question);
        let one = |answer: &str| {
            let answer = plain(answer);
            let written = comparable(&answer);
            // Words after a number are a unit only if the question uses them, as with "12 apples"
            // but not "4 July".
            let is_unit = |after: &str| after.split_whitespace().all(|word| words.contains(word));
            let number = quantity(&answer).filter(|number| {
                number.before.is_empty()
                    && is_unit(&number.after)
                    && !answer.starts_with(char::is_alphabetic)
            });
            let (kind, right) = match (number, yes_or_no(&answer)) {
                (Some(ParsedNumber { value, unit, .. }), _) => (AnswerKind::Number { unit }, value),
                (_, Some(is_yes)) => (AnswerKind::YesOrNo(is_yes), written.clone()),
                _ if matches!(written.as_bytes(), [b'a'..=b'z']) => {
                    (AnswerKind::Letter, written.clone())
                }
                _ => (AnswerKind::Text, written.clone()),
            };
            ExpectedAnswer { kind, right, written }
        };
        Self {
            expected: expected
                .split(ALTERNATIVE_SEPARATOR)
                .take(MAX_ALTERNATIVES)
                .map(one)
                .collect(),
            choices: choice::choices_in(question),
            max_bytes: 2 * MAX_ANSWER_BYTES.max(expected.len()),
            max_bare_words: MAX_BARE_WORDS.max(expected.split_whitespace().count()),
        }
    }

    /// Returns the correct answer, normalised as [`Self::read`] returns it.
    pub fn right(&self) -> &str {
        &self.expected[0].right
    }

    /// Returns the normalised answer in `reply`. Returns `None` if the reply gives no answer, or
    /// does not give a single number or choice where one is expected.
    pub fn read(&self, reply: &str) -> Option<String> {
        let reply = without_markdown(reply);
        let is_bare = || reply.split_whitespace().nth(self.max_bare_words).is_none();
        let answer_text = extract::marked_answer(&reply).or_else(|| is_bare().then_some(&reply))?;
        let answer_text =
            plain(Some(answer_text).filter(|answer_text| answer_text.len() <= self.max_bytes)?);
        let is_right = |expected: &ExpectedAnswer| {
            self.read_as(expected, &answer_text).is_some_and(|answer| answer == expected.right)
        };
        if is_blank(&answer_text) {
            None
        } else if self.expected.iter().any(is_right) {
            Some(self.right().to_owned())
        } else {
            self.read_as(&self.expected[0], &answer_text)
        }
    }

    fn read_as(&self, expected: &ExpectedAnswer, answer_text: &str) -> Option<String> {
        let right = Some(expected.right.clone());
        if comparable(answer_text) == expected.written {
            return right;
        }
        let picked = self.picked_choice(answer_text);
        if let AnswerKind::Letter = expected.kind {
            let letter = picked.map(|index| char::from(b'a' + index as u8));
            let answer = letter.or_else(|| choice::letter(answer_text)).map(String::from);
            let answer = answer.unwrap_or_else(|| normalise_text(answer_text, &expected.right));
            return (!choice::is_undecided(answer_text)).then_some(answer);
        }
        let by_letter = picked.filter(|_| {
            choice::letter(answer_text).is_some() && !choice::is_undecided(answer_text)
        });
        let answer_text = by_letter.map_or(answer_text, |index| &self.choices[index]);
        match (&expected.kind, yes_or_no(answer_text)) {
            (AnswerKind::Number { unit }, _) => {
                let number = number_in(answer_text)?;
                let other_unit =
                    number.unit.filter(|answer_text| unit.is_some_and(|unit| unit != *answer_text));
                Some(
                    other_unit
                        .map_or(number.value.clone(), |unit| format!("{} {unit}", number.value)),
                )
            }
            (AnswerKind::YesOrNo(is_yes), Some(says_yes)) if *is_yes == says_yes => right,
            (AnswerKind::YesOrNo(_), Some(says_yes)) => {
                Some(if says_yes { "yes" } else { "no" }.into())
            }
            _ => Some(normalise_text(answer_text, &expected.right)),
        }
    }

    /// Returns the index of the choice that `answer_text` names. A match on the choice's words
    /// takes priority, so that "E. coli" is not read as the letter E.
    fn picked_choice(&self, answer_text: &str) -> Option<usize> {
        let only = |fits: &dyn Fn(&str) -> bool| {
            let mut indices = (0..self.choices.len()).filter(|index| fits(&self.choices[*index]));
            indices.next().filter(|_| indices.next().is_none())
        };
        let whole = comparable(answer_text);
        let by_words = only(&|choice| comparable(choice) == whole);
        let letter = choice::letter(answer_text).map(|letter| usize::from(letter as u8 - b'a'));
        if letter.is_some() {
            let letter = letter.filter(|index| *index < self.choices.len());
            return by_words.filter(|_| answer_text.len() > 1).or(letter);
        }
        let number = number_in(answer_text).map(|number| number.value);
        let is_same = |choice: &str| {
            let text = comparable(choice);
            let says = yes_or_no(choice);
            let value = quantity(choice).filter(|it| it.before.is_empty() && it.after.is_empty());
            normalise_text(answer_text, &text) == text
                || value.is_some_and(|it| Some(it.value) == number)
                || (says.is_some() && !choice.contains(' ') && says == yes_or_no(answer_text))
        };
        // The answer may be a letter followed by the choice's words, as in "B Paris".
        let with_letter = self.choices.iter().zip('a'..='z').position(|(choice, letter)| {
            whole == comparable(&format!("{letter} {choice}")) && letter != 'a'
        });
        by_words.or(with_letter).or_else(|| only(&is_same))
    }
}

/// Returns the correct answer, `right`, if `answer_text` is equivalent to it. Otherwise it returns
/// `answer_text` as normalised by [`comparable`].
fn normalise_text(answer_text: &str, right: &str) -> String {
    let answer = plain(without_explanation(answer_text));
    let after = |sign| answer.rsplit_once(sign).map_or("", |(_, after)| after);
    let forms = [answer_text, &answer, after(" is "), after("t's "), after("=")];
    let has_second_guess = answer.contains(" or ");
    let mut forms = forms.iter().take(if has_second_guess { 1 } else { forms.len() });
    if forms.any(|form| !form.is_empty() && same_name(&comparable(&plain(form)), right)) {
        right.to_owned()
    } else {
        comparable(&answer)
    }
}

/// Returns the number that an answer gives. In an equation, this is the last side that is a single
/// number.
fn number_in(answer_text: &str) -> Option<ParsedNumber> {
    let answer = without_explanation(answer_text);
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

/// Returns the final answer of a worked solution, or the whole of a plain answer.
fn without_working(expected: &str) -> &str {
    extract::after_hashes(expected)
        .or_else(|| extract::marked_answer(expected))
        .unwrap_or(expected)
        .trim()
}

/// Returns an expected answer without its working, or an error that says why no reply could match
/// it.
pub fn final_answer(question: &str, expected: &str) -> Result<String, String> {
    let answer = without_working(expected);
    let question_words = LazyCell::new(|| words_of(question));
    let is_prose = |answer: &str| {
        let words = answer.split([' ', ',']).filter(|word| word.chars().all(char::is_alphabetic));
        let words = words.filter(|word| word.len() > 1);
        let is_long = |words: usize| words > MAX_NEW_WORDS;
        let is_new = |word: &&str| !question_words.contains(&word.to_lowercase());
        answer.len() > MAX_ANSWER_BYTES
            || (is_long(words.clone().count()) && is_long(words.filter(is_new).count()))
    };
    let fault = if answer.contains('\n') {
        "has several lines, and a reply's answer has one"
    } else if answer.split(ALTERNATIVE_SEPARATOR).nth(MAX_ALTERNATIVES).is_some() {
        "has too many alternatives"
    } else if answer.split(ALTERNATIVE_SEPARATOR).all(is_prose) {
        "is too long for a reply to match word for word"
    } else if SPREADSHEET_ERRORS.contains(&answer)
        || is_blank(&plain(answer))
        || extract::marked_answer(&without_markdown(answer)).is_some()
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

/// Returns the most common answer. A tie goes to the answer that was given first.
pub(crate) fn majority(answers: &[Option<String>]) -> Option<String> {
    let votes = |answer: &&String| answers.iter().flatten().filter(|other| other == answer).count();
    answers.iter().flatten().rev().max_by_key(votes).cloned()
}
