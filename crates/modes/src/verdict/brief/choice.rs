//! The judge's choice among a session's options.

use crate::{blocks::Block, stance};

const LABELS: [&str; 3] = ["option", "choice", "chosen option"];

/// The brief without its `Option: ...` line, and the option that the line or a stance names. A line
/// that names no option exactly stays in the text, and chooses nothing.
pub(super) fn take(text: &str, blocks: &[Block], options: &[String]) -> (String, Option<String>) {
    let named_on = |line: &str| {
        let (label, name) = line.split_once([':', '：']).filter(|_| !options.is_empty())?;
        let label = label.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        LABELS.contains(&&*label).then(|| stance::choice(name, options)).flatten()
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
        // It lists the options, and does not choose.
        _ => (text.to_owned(), None),
    }
}
