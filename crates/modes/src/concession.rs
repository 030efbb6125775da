//! Detects whether a seat itself says CONCEDE, as a statement that opens or closes its reply.
//!
//! A false concession throws away a paid debate, while a missed one costs only a round, so a
//! doubtful case is not a concession. `stance_denies` is set if the seat's stance block does not
//! concede. The word must then form a sentence, because as a label (`CONCEDE: ...`) it may refer to
//! a single point or to the other seat.

const WORD: &str = "CONCEDE";
/// Words that make "CONCEDE" a refusal, a condition or a mention.
const HEDGES: [&str; 24] = [
    "not", "never", "no", "nor", "won't", "cannot", "can't", "don't", "refuse", "if", "unless",
    "until", "when", "before", "would", "should", "say", "says", "said", "write", "wrote", "word",
    "reply", "asked",
];
/// Words that link "I CONCEDE" to the reason before it.
const LINKING_WORDS: [&str; 7] = ["so", "and", "therefore", "thus", "hence", "accordingly", "then"];

pub(crate) fn opens_reply(reply: &str, stance_denies: bool) -> bool {
    let Some(line) = reply.lines().find(|line| !line.trim().is_empty()).and_then(unquoted_text)
    else {
        return false;
    };
    let Some(rest) = line.strip_prefix("I ").unwrap_or(&line).strip_prefix(WORD) else {
        return false;
    };
    let rest = rest.trim_start();
    let explanation = rest.strip_prefix([':', '—', '–']).or_else(|| rest.strip_prefix("- "));
    match explanation {
        Some(reason) => {
            !stance_denies
                && !words(reason)
                    .take(3)
                    .any(|word| ["never", "no", "not", "that"].contains(&&*word))
        }
        None => {
            rest.is_empty()
                || (rest.starts_with(['.', '!'])
                    && !rest.starts_with("..")
                    && !rest.starts_with("!?"))
        }
    }
}

pub(crate) fn closes_reply(reply: &str, stance_denies: bool) -> bool {
    let fences =
        reply.lines().map(str::trim_start).filter(|l| l.starts_with("```") || l.starts_with("~~~"));
    let mut lines = reply.lines().rev().filter(|line| !line.trim().is_empty());
    let Some(line) =
        lines.next().and_then(unquoted_text).filter(|_| fences.count().is_multiple_of(2))
    else {
        return false;
    };
    let Some(before) = line.trim_end_matches(['.', '!', ' ']).strip_suffix(WORD) else {
        return false;
    };
    if before.ends_with(char::is_alphanumeric) {
        return false;
    }

    let quotation_open = before.matches(['"', '“', '”', '`']).count() % 2 == 1;
    let lead = last_sentence(before).trim();
    let (lead, first_person) = match lead.strip_suffix('I') {
        Some(rest) if !rest.ends_with(char::is_alphanumeric) => (rest.trim_end(), true),
        _ => (lead, false),
    };
    if lead.is_empty() {
        // A hedge on the line above, such as "The word that I will not say:", also applies to this
        // line.
        let above = lines.next().unwrap_or_default().trim_end();
        let is_hedged_above =
            before.len() <= 2 && above.ends_with(':') && is_hedged(last_sentence(above));
        return !quotation_open && !is_hedged_above;
    }

    let linked = lead.ends_with([',', ';'])
        || words(lead).last().is_some_and(|w| LINKING_WORDS.contains(&&*w));
    let labelled = lead.ends_with([':', '—', '–', '-']);
    let stands_alone = if first_person { labelled || linked } else { labelled && !stance_denies };
    stands_alone && !quotation_open && !is_hedged(lead)
}

/// Returns the line without emphasis and heading marks, or `None` if it is a block quote or code.
fn unquoted_text(line: &str) -> Option<String> {
    let quoted =
        line.trim_start().starts_with('>') || line.starts_with("    ") || line.starts_with('\t');
    (!quoted).then(|| line.replace(['*', '_'], "").trim().trim_start_matches('#').trim().to_owned())
}

fn last_sentence(text: &str) -> &str {
    let ends = [". ", "! ", "? ", ".\" ", ".” "]
        .iter()
        .filter_map(|end| Some(text.rfind(end)? + end.len()));
    &text[ends.max().unwrap_or(0)..]
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let parts = text.split(|c: char| !c.is_alphabetic() && c != '\'' && c != '’');
    parts.filter(|word| !word.is_empty()).map(|word| word.to_lowercase().replace('’', "'"))
}

fn is_hedged(text: &str) -> bool {
    words(text).any(|word| HEDGES.contains(&&*word))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    fn concedes(reply: &str) -> bool {
        super::opens_reply(reply, false) || super::closes_reply(reply, false)
    }

    #[test]
    fn a_statement_at_either_end_concedes() {
        for reply in [
            "CONCEDE",
            "This meets the bar.\n\nCONCEDE",
            "You are right.\r\n\r\n**CONCEDE.**\r\n",
            "CONCEDE. The numbers are against me.",
            "**CONCEDE** — the numbers are against me.",
            "CONCEDE: you have shown it.",
            "## CONCEDE\nYou have shown it.",
            "I CONCEDE.\n\nHere is why.",
            "I cannot answer that. I CONCEDE.",
            "I have no answer. CONCEDE",
            "Your case is stronger, so I CONCEDE.",
            "My decision:\nCONCEDE",
            "```\ncode\n```\nCONCEDE",
        ] {
            assert!(concedes(reply), "{reply:?}");
        }
    }

    #[test]
    fn a_refusal_a_mention_or_a_quotation_does_not_concede() {
        for reply in [
            "I will not CONCEDE.",
            "I refuse to CONCEDE",
            "I do not\u{a0}CONCEDE.",
            "CONCEDE? Never.",
            "CONCEDE: never.",
            "CONCEDE... is what you hope to hear.",
            "CONCEDE is not a word I will use.",
            "CONCEDED points: none.",
            "I CONCEDE that it costs more, but it is worth it.",
            "I concede the first point.",
            "You should CONCEDE.",
            "If you show me the data, I CONCEDE.",
            "Show me the data before I CONCEDE.",
            "B wants me to say \"CONCEDE\"",
            "B wrote: \"Fine. I CONCEDE.",
            "\"CONCEDE\"\n\nis what B wants.",
            "B ended with\n\n> CONCEDE",
            "The rule is:\n\n```\nCONCEDE\n```",
            "The rule is:\n\n```\nCONCEDE",
            "Reply with `CONCEDE`",
            "The word that I will not say:\n\nCONCEDE",
            "First.\n\nCONCEDE\n\nOr so you hoped.",
            "~~CONCEDE~~",
        ] {
            assert!(!concedes(reply), "{reply:?}");
        }
    }

    #[test]
    fn against_its_own_stance_only_a_sentence_concedes() {
        for (reply, outcome) in [
            ("**CONCEDE:** the latency point is fair. But cost decides.", false),
            ("A has one option left: CONCEDE.", false),
            ("You are right.\n\nCONCEDE", true),
            ("You are right — I CONCEDE.", true),
            ("CONCEDE. You are right.", true),
        ] {
            assert_eq!(
                super::opens_reply(reply, true) || super::closes_reply(reply, true),
                outcome,
                "{reply}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_word_in_the_middle_never_concedes(before in "\\PC{0,40}", after in "\\PC{0,40}") {
            let reply = format!("Well.\n{before}\nCONCEDE\n{after}\nSo I hold.");
            prop_assert!(!concedes(&reply));
        }

        #[test]
        fn a_closing_line_concedes_after_any_sentence(text in "[^`~]{0,80}") {
            let reply = format!("{text}.\n\nCONCEDE");
            prop_assert!(concedes(&reply));
        }
    }
}
