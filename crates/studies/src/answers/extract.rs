//! Finding the words that give the answer, in a reply or in a worked solution.

use std::sync::LazyLock;

use regex::Regex;

use super::{MAX_BYTES, pattern};

const MARKERS: [&str; 7] =
    ["answer:", "answer：", "answer :", "答案：", "答案:", "answer is", "answer ="];
/// How many of the markers are labels, the form that seats are asked for.
const LABELS: usize = 5;
/// Before an "answer:" that ends its line, as in "My final answer:". After more, the working follows.
const LABEL_WORDS: usize = 2;

/// The line that `text` marks as its answer. `Some("")` if it has a marker and nothing after it.
pub(super) fn marked(text: &str) -> Option<&str> {
    let is_delimiter = |line: &&str| ["", "$$", "\\[", "..."].contains(&line.trim());
    let line = after_marker(text).map(|rest| {
        rest.trim_start_matches([':', ' ']).lines().find(|line| !is_delimiter(line)).unwrap_or("")
    });
    let in_line = line.filter(|line| !line.is_empty()).map(|line| boxed(line).unwrap_or(line));
    in_line.or_else(|| boxed(text)).or_else(|| after_hashes(text)).or(line).map(str::trim)
}

/// GSM8K's solutions end in `#### 42`, and so do replies from models that were trained on them.
pub(super) fn after_hashes(text: &str) -> Option<&str> {
    let (before, last) = text.trim_end().rsplit_once("####")?;
    (!before.ends_with('#') && !last.contains('\n')).then(|| last.trim())
}

/// What follows the last label, or else the last marker of any kind.
fn after_marker(original: &str) -> Option<&str> {
    let text = original.to_ascii_lowercase();
    let is_label = |at: usize| {
        let lead = text[text.ceil_char_boundary(at.saturating_sub(MAX_BYTES))..at]
            .rsplit(['\n', '.', ',', '!', '?', ':'])
            .next()
            .unwrap_or_default();
        let words = lead.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
        let rest_of_line = text[at..].chars().take_while(|c| *c != '\n');
        let mut after = rest_of_line.skip_while(|c| !":：".contains(*c));
        words.count() <= LABEL_WORDS || after.any(char::is_alphanumeric)
    };
    let last = |markers: &[&str], fits: &dyn Fn(usize) -> bool| {
        let found = markers
            .iter()
            .filter_map(|marker| text.rmatch_indices(marker).find(|(at, _)| fits(*at)));
        found.map(|(at, marker)| at + marker.len()).max()
    };
    let end = last(&MARKERS[..LABELS], &is_label).or_else(|| last(&MARKERS, &|_| true))?;
    Some(&original[end..])
}

fn boxed(text: &str) -> Option<&str> {
    let (_, rest) = text.rsplit_once("\\boxed{")?;
    let mut depth = 1;
    rest.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })
    .next()
}

/// The answer without the reason after it, as in `42 (6 × 7)` and `Paris, because…`. A second guess,
/// as in `42 (or 43)`, is no reason.
pub(super) fn without_reason(answer: &str) -> &str {
    static REASON: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i) \(|（|。|[.!] \p{L}| ?— ?| - \p{L}{2}|,? (because|since)\b|, (as|which|so|i\.e)\b",
        )
    });
    static GUESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^\W*(or|maybe|possibly|perhaps)\b"));
    let reason = REASON.find_iter(answer).find(|found| {
        // The stop in "St. Louis" or "J. Smith" ends no sentence.
        let word = answer[..found.start()].rsplit([' ', '.']).next().unwrap_or_default();
        let is_short = word.len() <= 2 && word.starts_with(char::is_uppercase);
        found.start() > 0 && !(is_short && found.as_str().starts_with('.'))
    });
    let reason = reason.filter(|found| !GUESS.is_match(&answer[found.start()..]));
    reason.map_or(answer, |found| &answer[..found.start()])
}
