//! Building the snippet that a search result shows: the words around a match, with the matching
//! words marked.

use std::ops::Range;

use crate::words::split;

const WORDS_BEFORE_MATCH: usize = 8;
const SNIPPET_WORDS: usize = 36;

/// Returns the excerpt of `text` that has the most matches, in pieces that alternate between
/// surrounding text and matching words. Each of `phrases` lists the stems that Postgres made from a
/// search phrase.
pub(super) fn around(text: &str, phrases: &[Vec<String>]) -> Vec<String> {
    let words: Vec<(Range<usize>, String)> = split(text).collect();
    let mut hits: Vec<(usize, usize)> = Vec::new();
    for position in 0..words.len() {
        let starts_here = |stems: &&Vec<String>| {
            words.get(position..position + stems.len()).is_some_and(|run| {
                run.iter().zip(*stems).all(|((_, word), stem)| has_stem(word, stem))
            })
        };
        hits.extend(
            phrases
                .iter()
                .filter(starts_here)
                .map(|stems| (position, position + stems.len()))
                .max(),
        );
    }
    hits.truncate(200);

    let nearby = |&&(position, _): &&(usize, usize)| {
        hits.iter()
            .filter(|(other, _)| {
                (position..position + SNIPPET_WORDS - WORDS_BEFORE_MATCH).contains(other)
            })
            .count()
    };
    let first = hits
        .iter()
        .rev()
        .max_by_key(nearby)
        .map_or(0, |(position, _)| position.saturating_sub(WORDS_BEFORE_MATCH));
    let end = (first + SNIPPET_WORDS).min(words.len());
    let Some((last, _)) = end.checked_sub(1).map(|last| &words[last]) else { return Vec::new() };

    let heading = text.len() - text.trim_start_matches(['#', ' ']).len();
    let mut position =
        if first == 0 { heading.min(words[0].0.start) } else { words[first].0.start };
    let mut pieces = Vec::new();
    for (from, to) in hits.iter().filter(|(from, _)| (first..end).contains(from)) {
        let start = words[*from].0.start;
        let stop = words[(*to).min(end) - 1].0.end;
        if start >= position {
            pieces.extend([plain_line(&text[position..start]), plain_line(&text[start..stop])]);
            position = stop;
        }
    }
    pieces.push(if end < words.len() {
        plain_line(&text[position..last.end]) + "…"
    } else {
        plain_line(&text[position..])
    });
    if first > 0 {
        pieces[0].insert(0, '…');
    }
    pieces
}

/// Whether `word` appears to have this stem. A stem is a prefix of its word, except that its last
/// letter may differ, as in `happi`.
fn has_stem(word: &str, stem: &str) -> bool {
    let root = if stem.len() > 3 { stem.strip_suffix(['i', 'e']).unwrap_or(stem) } else { stem };
    let endings = ["", "s", "d", "es", "ed", "ing"];
    word.strip_prefix(root).is_some_and(|ending| stem.len() > 3 || endings.contains(&ending))
}

/// Flattens `text` to one line of limited length, without Markdown markup.
fn plain_line(text: &str) -> String {
    let mut line = String::new();
    // A `#` is dropped only at the start of a line, where it marks a heading. The one in `C#`
    // stays.
    let mut starts_line = false;
    let is_shown = |c: &char| {
        starts_line = *c == '\n' || (starts_line && *c == '#');
        !("*`".contains(*c) || (starts_line && *c == '#'))
    };
    for c in text.chars().filter(is_shown).take(400) {
        let c = if c.is_whitespace() || c.is_control() { ' ' } else { c };
        if c != ' ' || !line.ends_with(' ') {
            line.push(c);
        }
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
