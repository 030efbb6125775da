//! Finds the choices in a multiple-choice question, and the choice that a reply picks.

use std::sync::LazyLock;

use regex::Regex;

use super::{MAX_ANSWER_BYTES, compile_regex, text::plain};

/// Returns the plain text of each choice, from the last list in `question` that is lettered from A.
pub(super) fn choices_in(question: &str) -> Vec<String> {
    static ON_LINES: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"(?m)^ *\(?([A-Za-z])(?:\)|[.:] |\.$)"));
    static IN_A_LINE: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"\s\(?([A-Za-z])(?: ?\)|[.:] )"));
    let list = |label: &Regex| {
        let mut last = Vec::new();
        let mut run = Vec::new();
        for found in label.captures_iter(question) {
            let index = usize::from(found[1].as_bytes()[0].to_ascii_lowercase() - b'a');
            if index == 0 {
                run.clear();
            }
            if index == run.len() {
                run.push(found.get_match().range());
                if run.len() > 1 {
                    last = run.clone();
                }
            }
        }
        let text = |(index, label): (usize, &std::ops::Range<usize>)| {
            let end = last.get(index + 1).map_or(question.len(), |next| next.start);
            let line = question[label.end..end].lines().next().unwrap_or_default();
            plain(protocol::text::clip(line, 2 * MAX_ANSWER_BYTES))
        };
        Some(last.iter().enumerate().map(text).collect::<Vec<_>>()).filter(|all| !all.is_empty())
    };
    list(&ON_LINES).or_else(|| list(&IN_A_LINE)).unwrap_or_default()
}

/// Returns the chosen letter, in lower case, from an answer such as `B`, `Option B`, `(B) Paris`,
/// `B is correct` or `Paris (B)`.
pub(super) fn letter(plain: &str) -> Option<char> {
    static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?i)^[(\[]?([a-z])(?:$|[)\]:,。]|\. | [-(—]| (?:is|because|since)\b)",
            r"(?i)\b(?:option|choice|letter|answer) [(\[]?([a-z])\b",
            r"(?: \(| is |'s )\(?([A-Z])\)?$",
        ]
        .map(compile_regex)
    });
    let found = FORMS.iter().find_map(|form| form.captures(plain))?;
    found[1].to_ascii_lowercase().chars().next()
}

/// Whether the answer names two letters, as in `A or B`, or only rules one out.
pub(super) fn is_undecided(plain: &str) -> bool {
    static SEVERAL: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"(?i)^(?:(?:either|both|options?|choices?) )*\(?[a-z]\)?(?:,? \(?(?:or|and) |[,/] ?)",
            r"(?:option )?\(?[a-z](?:$|[),/]| or | and )|^not (?:option |choice )?\(?[a-z]\b",
        ))
    });
    SEVERAL.is_match(plain)
}
