//! The words around a match, with the matching ones set apart.

use std::ops::Range;

use crate::words::split;

const BEFORE: usize = 8;
const LENGTH: usize = 36;

/// Each phrase is the stems that Postgres has made of its words.
pub(super) fn around(text: &str, phrases: &[Vec<String>]) -> Vec<String> {
    let words: Vec<(Range<usize>, String)> = split(text).collect();
    let mut hits: Vec<(usize, usize)> = Vec::new();
    for at in 0..words.len() {
        let starts_here = |stems: &&Vec<String>| {
            words.get(at..at + stems.len()).is_some_and(|run| {
                run.iter().zip(*stems).all(|((_, word), stem)| has_stem(word, stem))
            })
        };
        hits.extend(phrases.iter().filter(starts_here).map(|stems| (at, at + stems.len())).max());
    }
    hits.truncate(200);
    let nearby = |&&(at, _): &&(usize, usize)| {
        hits.iter().filter(|(other, _)| (at..at + LENGTH - BEFORE).contains(other)).count()
    };
    let first = hits.iter().rev().max_by_key(nearby).map_or(0, |(at, _)| at.saturating_sub(BEFORE));
    let end = (first + LENGTH).min(words.len());
    let Some((last, _)) = end.checked_sub(1).map(|last| &words[last]) else { return Vec::new() };

    let heading = text.len() - text.trim_start_matches(['#', ' ']).len();
    let mut at = if first == 0 { heading.min(words[0].0.start) } else { words[first].0.start };
    let mut pieces = Vec::new();
    for (from, to) in hits.iter().filter(|(from, _)| (first..end).contains(from)) {
        let start = words[*from].0.start;
        let stop = words[(*to).min(end) - 1].0.end;
        if start >= at {
            pieces.extend([plain(&text[at..start]), plain(&text[start..stop])]);
            at = stop;
        }
    }
    pieces.push(if end < words.len() {
        plain(&text[at..last.end]) + "…"
    } else {
        plain(&text[at..])
    });
    if first > 0 {
        pieces[0].insert(0, '…');
    }
    pieces
}

/// A stem is the start of its word, but for a last letter as in `happi`.
fn has_stem(word: &str, stem: &str) -> bool {
    let root = if stem.len() > 3 { stem.strip_suffix(['i', 'e']).unwrap_or(stem) } else { stem };
    let endings = ["", "s", "d", "es", "ed", "ing"];
    word.strip_prefix(root).is_some_and(|ending| stem.len() > 3 || endings.contains(&ending))
}

/// On one line, without Markdown's marks, and of a bounded length.
fn plain(text: &str) -> String {
    let mut line = String::new();
    // A heading's marks start a line, and the one in `C#` does not.
    let mut starts_line = false;
    let is_shown = |c: &char| {
        starts_line = *c == '\n' || (starts_line && *c == '#');
        !("*`".contains(*c) || (starts_line && *c == '#'))
    };
    for c in text.chars().filter(is_shown).take(400) {
        let c = if c.is_whitespace() || c.is_control() { ' ' } else { c };
        line.extend((c != ' ' || !line.ends_with(' ')).then_some(c));
    }
    line
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::around;

    #[test]
    fn the_words_are_shown_as_they_were_written() {
        let text =
            format!("{}The **Cafés**\nwait for a build graph, not a build.", "filler ".repeat(40));
        let pieces = around(&text, &[vec!["cafe".into()], vec!["build".into(), "graph".into()]]);
        assert!(pieces[0].starts_with("…filler"));
        assert_eq!(pieces[1..], ["Cafés", " wait for a ", "build graph", ", not a build."]);
    }

    #[test]
    fn only_a_headings_number_signs_are_dropped() {
        let pieces = around("## Use C# now\n### See #4", &[vec!["c".into()]]);
        assert_eq!(pieces.concat(), "Use C# now See #4");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_second_piece_is_a_match(text in "[abé東 .]{0,200}") {
            let pieces = around(&text, &[vec!["a".into()], vec!["a".into(), "東".into()]]);
            prop_assert!(pieces.iter().skip(1).step_by(2).all(|piece| piece.starts_with('a')));
        }
    }
}
