//! Normalises the different ways in which reviewing models write a source file's path and quote its
//! lines in a finding.

use std::sync::LazyLock;

use regex::Regex;

use super::normalise_whitespace;

const MIN_QUOTATION_BYTES: usize = 3;
/// The minimum length at which one fragment of a longer quotation is enough to locate a finding.
const MIN_FRAGMENT_BYTES: usize = 8;
const MAX_FRAGMENTS: usize = 5;

/// Matches the line number and the `+` or `-` mark that precede a line in a prompt or a diff.
static GUTTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:\d+[:|]?(?:\s|$))?([+-])?").expect("the pattern is valid")
});
/// Matches line numbers after a path, such as `:3`, `:3-5`, `:3:10`, `#L3-L5` and
/// ` (lines 3 to 5)`.
static LINE_NUMBERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:[:#]\s*L?|,?\s+\(?(?:lines?|L)\s*)\d[\d\s:,L–-]*(?:to \d+)?\)?$")
        .expect("the pattern is valid")
});

pub(super) fn clean_path(written_path: &str) -> String {
    let path = written_path.trim().trim_matches(['`', '"', '\'', '*']).replace('\\', "/");
    LINE_NUMBERS.replace(&path, "").trim_matches('`').to_owned()
}

/// Returns the texts that the whole quotation may stand for, starting with the most literal.
pub(super) fn interpretations(quote: &str) -> Vec<String> {
    let bare = without_markup(quote);
    let texts = [quote.to_owned(), without_gutter(&bare, "-"), without_gutter(&bare, "+"), bare];
    let mut interpretations = Vec::new();
    for words in texts.iter().map(|text| normalise_whitespace(text)) {
        if words.len() >= MIN_QUOTATION_BYTES && !interpretations.contains(&words) {
            interpretations.push(words);
        }
    }
    interpretations
}

/// Returns the longest fragments of a quotation, to be searched for when the quotation omits
/// something or gets a line wrong.
pub(super) fn fragments(quote: &str) -> Vec<String> {
    let text = without_gutter(&without_markup(quote), "").replace("...", "\n").replace('…', "\n");
    let mut fragments: Vec<String> = text.lines().map(normalise_whitespace).collect();
    fragments.retain(|fragment| fragment.len() >= MIN_FRAGMENT_BYTES);
    fragments.sort_by_key(|fragment| std::cmp::Reverse(fragment.len()));
    fragments.truncate(MAX_FRAGMENTS);
    fragments
}

fn without_markup(quote: &str) -> String {
    let lines = quote.lines().filter(|line| !line.trim_start().starts_with("```"));
    let lines: Vec<&str> = lines.map(|line| line.trim().trim_matches('`')).collect();
    let text = lines.join("\n").replace(['“', '”'], "\"").replace(['‘', '’'], "'");
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").replace("\\\"", "\"")
}

/// Returns `quote` without line numbers and diff prefixes (`+` or `-`), and without the lines whose
/// prefix equals `dropped`.
fn without_gutter(quote: &str, dropped: &str) -> String {
    let kept = quote.lines().filter(|line| {
        GUTTER.captures(line).and_then(|it| it.get(1)).is_none_or(|it| it.as_str() != dropped)
    });
    kept.map(|line| GUTTER.replace(line, "")).collect::<Vec<_>>().join("\n")
}
