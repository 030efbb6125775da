//! Finding a verdict's quotations in the transcript.

use protocol::{Point, Quote, Transcript};

/// Fewer words than this in plain quotation marks are a term, not a quotation.
const BARE_QUOTE_WORDS: usize = 4;

pub(super) struct Sources {
    turns: Vec<(u32, String)>,
}

impl Sources {
    pub fn new(transcript: &Transcript) -> Self {
        let turns = transcript.turns().map(|turn| {
            let position = turn.stance.as_ref().map_or("", |stance| &stance.position);
            (turn.number, normalise(&format!("{} ¶ {position}", turn.text)))
        });
        Self { turns: turns.collect() }
    }

    /// Lifts each `[T3: "words"]` out of `text`, and checks it and any other quotation.
    pub fn check(&self, mut rest: &str) -> Point {
        let (mut text, mut quotes) = (String::new(), Vec::new());
        while let Some((before, after)) = rest.split_once('[') {
            text.push_str(before);
            rest = after;
            if citation(rest).is_none() {
                text.push('[');
            }
            while let Some((turn, words, after)) = citation(rest) {
                quotes.push(self.find(words, Some(turn)));
                text.truncate(text.trim_end_matches(' ').len());
                rest = after.strip_prefix(']').unwrap_or(after);
                if after.starts_with(']') {
                    break;
                }
            }
        }
        text.push_str(rest);
        let between_marks = text.split(['"', '“', '”']).skip(1).step_by(2);
        let closed = text.matches(['"', '“', '”']).count() / 2;
        let bare =
            between_marks.take(closed).filter(|q| q.split_whitespace().count() >= BARE_QUOTE_WORDS);
        quotes.extend(bare.map(|words| self.find(words, None)));
        Point { text: text.trim().to_owned(), quotes }
    }

    /// Prefers the turn that was cited. Words that stand in another turn link to that one.
    fn find(&self, words: &str, cited: Option<u32>) -> Quote {
        let wanted = normalise(words);
        let holds = |(_, text): &&(u32, String)| contains(text, &wanted);
        let in_cited = self.turns.iter().filter(|(number, _)| Some(*number) == cited).find(holds);
        let source = in_cited.or_else(|| self.turns.iter().find(holds)).map(|(number, _)| *number);
        let real_turn = cited.filter(|cited| self.turns.iter().any(|(number, _)| number == cited));
        Quote { text: words.trim().to_owned(), turn: source.or(real_turn), found: source.is_some() }
    }
}

/// Reads `T3: "words"`, giving the turn, the words and what follows: a `]`, or another citation.
fn citation(text: &str) -> Option<(u32, &str, &str)> {
    let (turn, text) = opening(text)?;
    let marks = text.char_indices().take(2_000).filter(|(_, c)| "\"”'’»“".contains(*c));
    marks
        .map(|(end, mark)| {
            (
                turn,
                &text[..end],
                text[end + mark.len_utf8()..].trim_start_matches(['.', ';', ',', ' ']),
            )
        })
        .find(|(_, _, after)| after.starts_with(']') || opening(after).is_some())
}

/// Reads `T3: "`, giving the turn and what follows.
fn opening(text: &str) -> Option<(u32, &str)> {
    let text =
        ["Turn", "turn", "T", "t"].iter().find_map(|label| text.strip_prefix(label))?.trim_start();
    let (number, text) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let text =
        text.trim_start_matches([':', ',', ' ']).strip_prefix(['"', '“', '\'', '‘', '«', '„'])?;
    Some((number.parse().ok()?, text))
}

/// Leaves the words, and drops what copying changes: case, emphasis, spacing and curly marks.
fn normalise(text: &str) -> String {
    let plain = text.to_lowercase().replace(['*', '_', '`', '\\'], "").replace("...", "…");
    let plain = plain.replace(['“', '”', '"', '‘', '’'], "'").replace(['—', '–'], "-");
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether the parts of `quote` between its ellipses stand in `text`, in order, as whole words.
fn contains(mut text: &str, quote: &str) -> bool {
    let parts = quote.split('…').map(|part| part.trim_matches([' ', '.', ',', ';', ':', '!']));
    let mut any = false;
    for part in parts.filter(|part| !part.is_empty()) {
        let in_word = |c: char| c.is_ascii_alphanumeric();
        let whole = |&(at, _): &(usize, &str)| {
            let (before, after) = (&text[..at], &text[at + part.len()..]);
            let split_before = before.ends_with(in_word) && part.starts_with(in_word);
            let split_after =
                (after.starts_with(in_word) || after.starts_with("'t")) && part.ends_with(in_word);
            !split_before && !split_after
        };
        let Some((at, _)) = text.match_indices(part).find(whole) else { return false };
        text = &text[at + part.len()..];
        any = true;
    }
    any
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn sources() -> Sources {
        let turns = [
            "A **monorepo** keeps one\nversion of every library.",
            "We can't afford it — it’s 150 days.",
        ];
        Sources { turns: turns.iter().zip(1..).map(|(text, n)| (n, normalise(text))).collect() }
    }

    fn checked(text: &str) -> (Option<u32>, bool) {
        let quotes = sources().check(text).quotes;
        assert_eq!(quotes.len(), 1, "{text}");
        (quotes[0].turn, quotes[0].found)
    }

    #[test]
    fn a_true_quote_is_found_despite_formatting() {
        assert_eq!(checked(r#"[T1: "a monorepo keeps one version."]"#), (Some(1), true));
        assert_eq!(checked("[Turn 2, “afford it - it's … days”]"), (Some(2), true));
        assert_eq!(checked(r#"[T2: "every library"]"#), (Some(1), true));
        assert_eq!(checked(r#"A said "keeps one version of" it."#), (Some(1), true));
    }

    #[test]
    fn a_false_quote_is_marked() {
        assert_eq!(checked(r#"[T1: "keeps two versions"]"#), (Some(1), false));
        assert_eq!(checked(r#"[T2: "We can"]"#), (Some(2), false));
        assert_eq!(checked(r#"[T2: "50 days"]"#), (Some(2), false));
        assert_eq!(checked(r#"[T9: "…"]"#), (None, false));
        assert_eq!(checked(r#"B said "this will never ever work"."#), (None, false));
    }

    #[test]
    fn citations_leave_the_text_and_links_stay() {
        let point =
            sources().check(r#"One version [T1: "one version"], see [this](https://example.com)."#);
        assert_eq!(point.text, "One version, see [this](https://example.com).");
    }

    #[test]
    fn citations_in_a_list_or_with_a_full_stop_stay_apart() {
        let point = sources().check(
            r#"So [T1: "one version"; T2: "150 days"] and [T1: "every library".] then [T2: "afford it"]."#,
        );
        assert_eq!(point.text, "So and then.");
        let found: Vec<_> = point.quotes.iter().map(|quote| (quote.turn, quote.found)).collect();
        assert_eq!(found, [1, 2, 1, 2].map(|turn| (Some(turn), true)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn nothing_is_found_that_was_not_said(text in "(\\[T[0-9]: |[\"“”'\\]\\[… é]|zq){0,20}") {
            let quotes = sources().check(&text).quotes;
            prop_assert!(quotes.iter().all(|quote| !(quote.found && quote.text.contains("zq"))));
        }
    }
}
