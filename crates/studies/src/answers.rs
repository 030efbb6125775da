//! Reading the answer out of a reply, in a form in which equal answers are equal text.

use unicode_normalization::UnicodeNormalization;

const MARKERS: [&str; 4] = ["answer:", "answer：", "answer is", "answer ="];
const LONGEST_BYTES: usize = 300;
/// A reply this short is its own answer.
const BARE_WORDS: usize = 3;
/// Before an "answer:" that ends its line, as in "My final answer:". After more, the working follows.
const LABEL_WORDS: usize = 2;

/// `None` if the reply gives no answer, or no single number where `expected` is one.
pub(crate) fn read(reply: &str, expected: &str) -> Option<String> {
    let reply = reply.replace(['*', '`'], "").to_lowercase();
    let after = after_marker(&reply).map(|rest| rest.trim_start_matches([':', ' ', '\n', '\r']));
    let is_bare =
        reply.split_whitespace().count() <= BARE_WORDS.max(expected.split_whitespace().count());
    let given = after
        .and_then(|rest| rest.lines().next().filter(|line| line.contains(char::is_alphanumeric)))
        .or_else(|| boxed(&reply))
        .or((is_bare && after.is_none()).then_some(&reply))?;
    if given.len() > LONGEST_BYTES.max(expected.len() * 2) {
        return None;
    }
    let (given, expected) = (tidy(given), tidy(expected));
    if number(&expected).is_some() {
        let result = given.rsplit('=').next()?.trim();
        let mut numbers = result.split_whitespace().filter_map(|word| number(&tidy(word)));
        return number(result).or_else(|| numbers.next().filter(|_| numbers.next().is_none()));
    }
    // A choice that comes with its text, as in "(B) Paris".
    let is_choice = expected.len() == 1
        && given.get(1..).is_some_and(|rest| {
            [")", ".", ":", " (", " -"].iter().any(|sign| rest.starts_with(sign))
        });
    Some(if is_choice { given.chars().take(1).collect() } else { given })
        .filter(|given| !given.is_empty())
}

/// What follows the last label in the form that was asked for, or else the last marker of any kind.
fn after_marker(reply: &str) -> Option<&str> {
    let is_label = |at: usize| {
        let lead = reply[reply.ceil_char_boundary(at.saturating_sub(LONGEST_BYTES))..at]
            .rsplit(['\n', '.', ',', '!', '?', ':'])
            .next()
            .unwrap_or_default();
        let words = lead.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
        let mut rest_of_line = reply[at + "answer".len()..].chars().take_while(|c| *c != '\n');
        words.count() <= LABEL_WORDS || rest_of_line.any(char::is_alphanumeric)
    };
    let last = |markers: &[&str], fits: &dyn Fn(usize) -> bool| {
        let found = markers
            .iter()
            .filter_map(|marker| reply.rmatch_indices(marker).find(|(at, _)| fits(*at)));
        found.map(|(at, marker)| at + marker.len()).max()
    };
    let end = last(&MARKERS[..2], &is_label).or_else(|| last(&MARKERS, &|_| true))?;
    Some(&reply[end..])
}

fn boxed(reply: &str) -> Option<&str> {
    let ((_, rest), mut depth) = (reply.rsplit_once("\\boxed{")?, 1);
    rest.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })
    .next()
}

/// The right answer, in the form that [`read`] gives.
pub(crate) fn canonical(expected: &str) -> String {
    let text = tidy(expected);
    number(&text).unwrap_or(text)
}

fn tidy(text: &str) -> String {
    let text = text
        .nfc()
        .collect::<String>()
        .to_lowercase()
        .replace(['*', '`'], "")
        .replace(['−', '–'], "-")
        .replace("}{", "/")
        .replace('’', "'");
    let text = ["\\boxed", "\\text", "\\frac", "\\dfrac", "\\,", "\\(", "\\)", "{", "}"]
        .iter()
        .fold(text, |text, mark| text.replace(mark, ""));
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_wrapping = |c: char| " \"'“”‘()[]<>$_".contains(c);
    text.trim_start_matches(is_wrapping)
        .trim_end_matches(|c| is_wrapping(c) || ".,!。".contains(c))
        .to_owned()
}

/// As people and spreadsheets write numbers: `1,234.5`, `1 234`, `3,5`, `12%`.
fn number(text: &str) -> Option<String> {
    let text = text.replace(['$', '€', '£', '%'], "");
    let text = text.trim();
    let (whole, _) = text.split_once('.').unwrap_or((text, ""));
    let in_thousands = !whole.trim_start_matches(['-', '+']).starts_with("0,")
        && whole.split([',', ' ']).skip(1).all(|group| group.len() == 3);
    let plain = match text.rfind(',') > text.rfind('.') && (text.contains('.') || !in_thousands) {
        true => text.replace('.', "").replace(',', "."),
        false if in_thousands => text.replace([',', ' '], ""),
        false => return None,
    };
    let value = plain.parse::<f64>().ok().filter(|value| value.is_finite())?;
    // A long whole number has more digits than a float holds.
    Some(
        plain.parse::<i128>().map_or_else(|_| (value + 0.0).to_string(), |whole| whole.to_string()),
    )
}

/// The commonest answer. A tie goes to the one that was given first.
pub(crate) fn majority(answers: &[Option<String>]) -> Option<String> {
    let votes = |answer: &&String| answers.iter().flatten().filter(|other| other == answer).count();
    answers.iter().flatten().rev().max_by_key(votes).cloned()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn an_answer_is_right_wrong_or_unreadable() {
        for (reply, expected, outcome) in [
            ("6 * 7 is easy.\n\n**Answer:** 42.", "42", Some(true)),
            ("Answer: 41\nNo, wait.\nFinal answer: 42", "42.0", Some(true)),
            ("Answer: 42\nThat answer is certain.", "42", Some(true)),
            ("So the answer is $1,234.50.", "1.234,5", Some(true)),
            ("Answer:\n−1 234", "-1234", Some(true)),
            ("We get $\\boxed{3.5}$ in the end", "3,5", Some(true)),
            ("Answer: 40 + 2 = 42 apples", "42", Some(true)),
            ("42", "42", Some(true)),
            ("Answer: (B) Paris", "b", Some(true)),
            ("Answer: \"Côte d’Ivoire\".", "côte d'ivoire", Some(true)),
            ("Answer: B (Paris)", "B", Some(true)),
            ("Final answer:\n$$\n\\boxed{42}\n$$", "42", Some(true)),
            ("Final answer:\n$$\n\\boxed{123{,}456}\n$$", "123456", Some(true)),
            ("To find the answer:\n12 * 3 = 36\n36 + 6 = 42\nThe answer is 42", "42", Some(true)),
            ("Answer: 41\nOn reflection I must correct my answer: 42", "42", Some(true)),
            ("And so we reach the answer: 42", "42", Some(true)),
            ("Answer: $\\frac{1}{2}$", "1/2", Some(true)),
            ("Answer: –42", "-42", Some(true)),
            ("Answer: -0.125", "-0,125", Some(true)),
            ("Answer: Café", "Cafe\u{301}", Some(true)),
            ("Answer: 142", "42", Some(false)),
            ("Answer: -42", "42", Some(false)),
            ("Answer: 9007199254740993", "9007199254740992", Some(false)),
            ("Answer: not Paris", "Paris", Some(false)),
            ("Answer: 41 or 42", "42", None),
            ("Answer: ...", "Paris", None),
            ("It could be 42, or something else.", "42", None),
            ("Answer: I do not know", "42", None),
        ] {
            assert_eq!(
                read(reply, expected).map(|given| given == canonical(expected)),
                outcome,
                "{reply}"
            );
        }
    }

    #[test]
    fn a_vote_ignores_what_is_unreadable_and_a_tie_goes_to_the_first() {
        let answers = |text: &str| {
            text.chars().map(|c| (c != '?').then(|| c.to_string())).collect::<Vec<_>>()
        };
        for (given, winner) in
            [("abb", Some("b")), ("???a", Some("a")), ("baab", Some("b")), ("??", None)]
        {
            assert_eq!(majority(&answers(given)).as_deref(), winner);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_expected_answer_is_always_right(before in "\\PC{0,40}", expected in "[a-zé0-9][a-zé0-9 ,.-]{0,12}") {
            prop_assert_eq!(read(&format!("{before}\nAnswer: {expected}"), &expected), Some(canonical(&expected)));
        }
    }
}
