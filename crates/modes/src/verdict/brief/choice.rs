//! Extracts the judge's choice among a session's options.

use crate::{blocks::TaggedBlock, stance};

const LABELS: [&str; 3] = ["option", "choice", "chosen option"];

/// Returns the judge's reply without its `Option: ...` line, and the option that the line or a
/// stance block names. A line that names no option exactly stays in the text and chooses nothing.
pub(super) fn extract(
    text: &str,
    blocks: &[TaggedBlock],
    options: &[String],
) -> (String, Option<String>) {
    let named_on = |line: &str| {
        let (label, name) = line.split_once([':', '：']).filter(|_| !options.is_empty())?;
        let label = label.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        if LABELS.contains(&&*label) { stance::parse_choice(name, options) } else { None }
    };
    let mut kept = Vec::new();
    let mut named = Vec::new();
    for line in text.lines() {
        match named_on(line) {
            Some(choice) => named.push(choice),
            None => kept.push(line),
        }
    }
    named.dedup();
    match named[..] {
        [] => (text.to_owned(), stance::vote_in(blocks, options)),
        [choice] => (kept.join("\n"), choice.map(str::to_owned)),
        // A reply that names several options is listing them, not choosing one.
        _ => (text.to_owned(), None),
    }
}
