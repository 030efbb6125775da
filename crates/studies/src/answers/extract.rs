//! Extracts the final answer from a reply or from a worked solution.

use std::sync::LazyLock;

use regex::Regex;

use super::{MAX_ANSWER_BYTES, compile_regex};

const MARKERS: [&str; 7] =
    ["answer:", "answer：", "answer :", "答案：", "答案:", "answer is", "answer ="];
/// The number of leading entries in `MARKERS` that are labels with a colon, which is the form that
/// seats are asked to use.
const LABEL_COUNT: usize = 5;
/// The maximum number of words before an "answer:" that ends its line, as in "My final answer:".
/// After a longer phrase, the next line is usually working rather than the answer.
const MAX_LABEL_WORDS: usize = 2;

/// Returns the line that `text` marks as its answer, or `Some("")` if nothing follows the marker.
pub(super) fn marked_answer(text: &str) -> Option<&str> {
    let is_delimiter = |line: &&str| ["", "$$", "\\[", "..."].contains(&line.trim());
    let line = after_marker(text).map(|rest| {
        rest.trim_start_matches([':', ' ']).lines().find(|line| !is_delimiter(line)).unwrap_or("")
    });
    let in_line = line.filter(|line| !line.is_empty()).map(|line| boxed(line).unwrap_or(line));
    in_line.or_else(|| boxed(text)).or_else(|| after_hashes(text)).or(line).map(str::trim)
}

/// Returns the text after a final `####`. Solutions in the GSM8K data set end in `#### 42`, and so
/// do replies from models that were trained on them.
pub(super) fn after_hashes(text: &str) -> Option<&str> {
    let (before, last) = text.trim_end().rsplit_once("####")?;
    (!before.ends_with('#') && !last.contains('\n')).then(|| last.trim())
}

/// Returns the text after the last label such as "Answer:" or, if there is none, after the last of
/// any of the `MARKERS`, such as "answer is".
fn after_marker(original: &str) -> Option<&str> {
    let text = original.to_ascii_lowercase();
    let is_label = |offset: usize| {
        let lead = text[text.ceil_char_boundary(offset.saturating_sub(MAX_ANSWER_BYTES))..offset]
            .rsplit(['\n', '.', ',', '!', '?', ':'])
            .next()
            .unwrap_or_default();
        let words = lead.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
        let rest_of_line = text[offset..].chars().take_while(|c| *c != '\n');
        let mut after = rest_of_line.skip_while(|c| !":：".contains(*c));
        words.count() <= MAX_LABEL_WORDS || after.any(char::is_alphanumeric)
    };
    let last = |markers: &[&str], fits: &dyn Fn(usize) -> bool| {
        let found = markers
            .iter()
            .filter_map(|marker| text.rmatch_indices(marker).find(|(offset, _)| fits(*offset)));
        found.map(|(offset, marker)| offset + marker.len()).max()
    };
    let end = last(&MARKERS[..LABEL_COUNT], &is_label).or_else(|| last(&MARKERS, &|_| true))?;
    Some(&original[end..])
}

fn boxed(text: &str) -> Option<&str> {
    let (_, rest) = text.rsplit_once("\\boxed{")?;
    let mut depth = 1;
    rest.split(|c: char| {
        if c == '{' {
            depth += 1;
        } else if c == '}' {
            depth -= 1;
        }
        depth == 0
    })
    .next()
}

/// Returns the answer without the explanation that follows it, as in `42 (6 × 7)` and
/// `Paris, because…`. A second guess, as in `42 (or 43)`, is kept.
pub(super) fn without_explanation(answer: &str) -> &str {
    static REASON: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r"(?i) \(|（|。|[.!] \p{L}| ?— ?| - \p{L}{2}|,? (because|since)\b|, (as|which|so|i\.e)\b",
        )
    });
    static GUESS: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"(?i)^\W*(or|maybe|possibly|perhaps)\b"));
    let reason = REASON.find_iter(answer).find(|found| {
        // The full stop in "St. Louis" or "J. Smith" does not end a sentence.
        let word = answer[..found.start()].rsplit([' ', '.']).next().unwrap_or_default();
        let is_short = word.len() <= 2 && word.starts_with(char::is_uppercase);
        found.start() > 0 && !(is_short && found.as_str().starts_with('.'))
    });
    let reason = reason.filter(|found| !GUESS.is_match(&answer[found.start()..]));
    reason.map_or(answer, |found| &answer[..found.start()])
}
