//! The ways in which models write a path and quote its lines.

use std::sync::LazyLock;

use regex::Regex;

use super::squeezed;

const MIN_QUOTATION: usize = 3;
/// One line of a longer quotation places a finding only if it is this long.
const MIN_PIECE: usize = 8;
const MAX_PIECES: usize = 5;

/// The number and the mark that a line has in a prompt, or the mark that it has in a diff.
static GUTTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:\d+[:|]?(?:\s|$))?([+-])?").expect("the pattern is valid")
});
/// As in `:3`, `:3-5`, `:3:10`, `#L3-L5` and ` (lines 3 to 5)`.
static LINE_NUMBERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:[:#]\s*L?|,?\s+\(?(?:lines?|L)\s*)\d[\d\s:,L–-]*(?:to \d+)?\)?$")
        .expect("the pattern is valid")
});

pub(super) fn bare_path(given: &str) -> String {
    let path = given.trim().trim_matches(['`', '"', '\'', '*']).replace('\\', "/");
    LINE_NUMBERS.replace(&path, "").trim_matches('`').to_owned()
}

/// What the whole quotation may stand for, the most literal first.
pub(super) fn readings(quote: &str) -> Vec<String> {
    let bare = without_markup(quote);
    let texts = [quote.to_owned(), without_gutter(&bare, "-"), without_gutter(&bare, "+"), bare];
    let mut readings = Vec::new();
    for words in texts.iter().map(|text| squeezed(text)) {
        if words.len() >= MIN_QUOTATION && !readings.contains(&words) {
            readings.push(words);
        }
    }
    readings
}

/// The longest stretches of a quotation that leaves something out, or has a line wrong.
pub(super) fn pieces(quote: &str) -> Vec<String> {
    let text = without_gutter(&without_markup(quote), "").replace("...", "\n").replace('…', "\n");
    let mut pieces: Vec<String> = text.lines().map(squeezed).collect();
    pieces.retain(|piece| piece.len() >= MIN_PIECE);
    pieces.sort_by_key(|piece| std::cmp::Reverse(piece.len()));
    pieces.truncate(MAX_PIECES);
    pieces
}

fn without_markup(quote: &str) -> String {
    let lines = quote.lines().filter(|line| !line.trim_start().starts_with("```"));
    let lines: Vec<&str> = lines.map(|line| line.trim().trim_matches('`')).collect();
    let text = lines.join("\n").replace(['“', '”'], "\"").replace(['‘', '’'], "'");
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").replace("\\\"", "\"")
}

/// `quote` without numbers and marks, and without the lines that have the mark `dropped`.
fn without_gutter(quote: &str, dropped: &str) -> String {
    let kept = quote.lines().filter(|line| {
        GUTTER.captures(line).and_then(|it| it.get(1)).is_none_or(|it| it.as_str() != dropped)
    });
    kept.map(|line| GUTTER.replace(line, "")).collect::<Vec<_>>().join("\n")
}
