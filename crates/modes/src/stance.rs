//! Parses the `<stance>{...}</stance>` block of a turn, and the vote in it.

use protocol::{Stance, text::headline};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::blocks::{self, ReplyBlockTag, TaggedBlock};

pub(crate) const TAGS: &[ReplyBlockTag] = &[ReplyBlockTag { name: "stance", is_single: true }];
const MAX_POSITION_CHARS: usize = 400;
/// The maximum number of stance blocks that are parsed in one reply, counting from its end.
const MAX_STANCES: usize = 8;
/// The maximum length of the text after a stance for the stance to count as ending its reply.
const MAX_TRAILING_BYTES: usize = 120;
/// The placeholder values in the prompt's example, which small models copy.
const EXAMPLE_POSITION: &str = "where you stand now, in one sentence";
const EXAMPLE_OPTION: &str = "your vote";
const ABSTENTIONS: [&str; 9] =
    ["", "none", "null", "n/a", "abstain", "no vote", "undecided", "neither", EXAMPLE_OPTION];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Vote<'a> {
    For(&'a str),
    Absent,
    Unreadable,
}

/// Returns the reply without its stance, the stance if it can be parsed, and whether the seat cast
/// a vote that cannot be parsed. A stance that the reply only quotes is left in the text.
pub(crate) fn split(reply: &str, options: &[String]) -> (String, Option<Stance>, bool) {
    let (text, blocks) = blocks::split(reply, TAGS);
    let latest = blocks.iter().rev().take(MAX_STANCES);
    let mut readings = latest
        .map(|block| (block, read(block, options)))
        .filter(|(_, (stance, vote))| stance.is_some() || *vote != Vote::Absent);
    let (stance, vote) = match readings.next() {
        // If the reply's `<stance>` blocks have different votes, the last block is trusted only if
        // it ends the reply.
        Some((block, (_, vote)))
            if text.len() - block.offset > MAX_TRAILING_BYTES
                && readings.any(|(_, (_, other))| other != vote) =>
        {
            (None, Vote::Unreadable)
        }
        Some((_, reading)) => reading,
        None if blocks.is_empty() && ends_in_stray_vote(&text) => (None, Vote::Unreadable),
        None => (None, Vote::Absent),
    };
    let text = match blocks.last() {
        // The reply has no text outside its unreadable `<stance>` block, so the block's content is
        // kept as the reply.
        Some(block) if text.is_empty() && stance.is_none() && !block.body.is_empty() => {
            block.body.clone()
        }
        Some(_) if text.is_empty() && stance.is_none() => reply.trim().to_owned(),
        _ => text,
    };
    (text, stance, vote == Vote::Unreadable && !options.is_empty())
}

/// Returns the option that `written` names, `Some(None)` if it explicitly abstains, or `None` if it
/// cannot be understood.
pub(crate) fn parse_choice<'a>(written: &str, options: &'a [String]) -> Option<Option<&'a str>> {
    match vote(&written.into(), options) {
        Vote::For(option) => Some(Some(option)),
        Vote::Absent => Some(None),
        Vote::Unreadable => None,
    }
}

/// Returns the vote in `blocks`, if they contain exactly one stance.
pub(crate) fn vote_in(blocks: &[TaggedBlock], options: &[String]) -> Option<String> {
    let mut stances = blocks.iter().filter(|block| block.tag.name == TAGS[0].name);
    let only = stances.next().filter(|_| stances.next().is_none())?;
    read(only, options).0?.option
}

/// Whether `text` ends with a vote that is not a proper block, such as `<stance vote="Buy"/>` or
/// the JSON object without tags.
fn ends_in_stray_vote(text: &str) -> bool {
    let end = text.rsplit("\n\n").next().unwrap_or_default().to_lowercase();
    let is_stray = match end.split_once("<stance") {
        Some((_, rest)) => !rest.starts_with('>'),
        None => end.contains("\"position\"") && end.trim_end_matches(['`', '\n']).ends_with('}'),
    };
    is_stray && (end.contains("option") || end.contains("vote"))
}

fn read<'a>(block: &TaggedBlock, options: &'a [String]) -> (Option<Stance>, Vote<'a>) {
    let Some(json) = block.json() else { return (None, Vote::Unreadable) };
    let json = unwrap_single(&json);
    let vote = match json.get("option").or(json.get("vote")) {
        Some(value) => vote(unwrap_single(value), options),
        // The block mentions an `option` key that the parsed JSON lacks, so the automatic repair of
        // malformed JSON may have merged the vote into another field.
        None if ["option\"", "option”", "option'", "option:"]
            .iter()
            .any(|key| block.body.contains(key)) =>
        {
            Vote::Unreadable
        }
        None => Vote::Absent,
    };
    let option = if let Vote::For(option) = vote { Some(option.to_owned()) } else { None };
    let position = headline(json["position"].as_str().unwrap_or_default(), MAX_POSITION_CHARS);
    let is_example = normalise(&position) == EXAMPLE_POSITION;
    // If the position was copied from the prompt's example, the other fields are ignored as well.
    let field = |key: &str| if is_example { &Value::Null } else { &json[key] };
    let position = Some(position).filter(|position| !position.is_empty() && !is_example);
    let stance = position.or(option.clone()).map(|position| Stance {
        position,
        confidence: confidence(field("confidence")),
        moved: parse_bool(field("moved")),
        concedes: parse_bool(field("concedes")).unwrap_or(false),
        option,
    });
    (stance, vote)
}

/// Returns the item of a one-item list, or else the value itself.
fn unwrap_single(value: &Value) -> &Value {
    if let Some([item]) = value.as_array().map(Vec::as_slice) { item } else { value }
}

/// Matches `value` to an option. The vote counts only if it equals exactly one option, ignoring
/// case and formatting. A vote that merely contains an option, such as "not Buy", is unreadable.
fn vote<'a>(value: &Value, options: &'a [String]) -> Vote<'a> {
    let unique_match = |is_match: &dyn Fn(&str) -> bool| {
        let mut matching = options.iter().filter(|option| is_match(option));
        matching.next().filter(|_| matching.next().is_none()).map(|option| Vote::For(option))
    };
    let written = match value {
        Value::Null => return Vote::Absent,
        Value::String(text) => text.trim().to_lowercase(),
        Value::Bool(flag) => flag.to_string(),
        // A number may match several options, such as 3.1 and 3.10, and is then unreadable.
        Value::Number(number) => {
            return unique_match(&|option| option.parse().ok() == number.as_f64())
                .unwrap_or(Vote::Unreadable);
        }
        _ => return Vote::Unreadable,
    };
    let words = normalise(&written);
    let unlabelled = ["option ", "option: ", "vote: "].iter().find_map(|l| words.strip_prefix(l));
    unique_match(&|option| option.to_lowercase() == written)
        .or_else(|| unique_match(&|option| !words.is_empty() && normalise(option) == words))
        .or_else(|| {
            unique_match(&|option| {
                unlabelled.is_some_and(|words| normalise(option) == normalise(words))
            })
        })
        .unwrap_or(if ABSTENTIONS.contains(&&*words) { Vote::Absent } else { Vote::Unreadable })
}

/// Returns `text` in lower case, without surrounding emphasis, quotation marks, brackets or final
/// punctuation.
fn normalise(text: &str) -> String {
    let text = headline(&text.nfkc().collect::<String>(), usize::MAX).to_lowercase();
    let text = text.replace(['‐', '–', '−'], "-").replace('’', "'");
    let is_around = |c: char| " *_`\"'“”„‘«»「」『』()[]【】".contains(c);
    let text = text.trim_start_matches(is_around);
    text.trim_end_matches(|c| is_around(c) || ".。!,;".contains(c)).to_owned()
}

pub(crate) fn parse_bool(value: &Value) -> Option<bool> {
    match value.as_str().map(normalise).as_deref() {
        Some("true" | "yes") => Some(true),
        Some("false" | "no") => Some(false),
        _ => value.as_bool(),
    }
}

fn confidence(value: &Value) -> Option<f64> {
    let text =
        value.as_str().map_or_else(|| value.to_string(), |text| normalise(text).replace(',', "."));
    let number = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>().ok()? / 100.0,
        // A number above 10 can only be a percentage. Between 1 and 10 the scale is unknown, so
        // such a number is dropped.
        None => text.parse().ok().map(|n: f64| if n > 10.0 { n / 100.0 } else { n })?,
    };
    (0.0..=1.0).contains(&number).then_some(number)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const LINE: &str = r#"<stance>{"position": "Buy it.", "confidence": 0.8, "moved": true, "option": "BUY"}</stance>"#;

    fn read(reply: &str) -> (String, Option<Stance>, bool) {
        split(
            reply,
            &["Buy", "Buy later", "Rent", "C", "C++", "3.1", "3.10", "7"].map(String::from),
        )
    }

    /// Returns the option that `reply` votes for, `?` if the vote is unreadable, or an empty string
    /// if there is no vote.
    fn vote_in(reply: &str) -> String {
        let (_, stance, is_unreadable) = read(reply);
        stance.and_then(|stance| stance.option).unwrap_or_default()
            + &"?".repeat(is_unreadable.into())
    }

    #[test]
    fn a_stance_is_kept_apart_from_the_text() {
        let stance = Stance {
            position: "Buy it.".to_owned(),
            confidence: Some(0.8),
            moved: Some(true),
            concedes: false,
            option: Some("Buy".to_owned()),
        };
        for reply in [
            format!("Because.\n\n{LINE}\n"),
            format!("{LINE}\n\nBecause."),
            format!("Because.\n```text\n**{LINE}**.\n```"),
            format!("Because.\n{}", LINE.replace("</stance>", "")),
            format!("Because.\n{}", LINE.replace("0.8", "\"80%\"").replace("true", "\"Yes\"")),
            format!("Because.\n{}", LINE.replace("0.8", "80%").replace("true", "True")),
            format!(
                "Because.\n{}",
                LINE.replace("0.8", "80").replace('}', ", \"concedes\": False,}")
            ),
            format!("Because.\n{}", LINE.replace('"', "”").replace("option", "Vote")),
        ] {
            assert_eq!(
                read(&reply),
                ("Because.".to_owned(), Some(stance.clone()), false),
                "{reply}"
            );
        }
        assert_eq!(read(&format!("Fine.\n{LINE}\nCONCEDE")).0, "Fine.\n\nCONCEDE");
    }

    #[test]
    fn a_vote_is_read_however_it_is_written_and_never_guessed() {
        for (written, vote) in [
            (r#""Buy.""#, "Buy"),
            (r#"" **buy  Later** ""#, "Buy later"),
            (r#""「Ｒｅｎｔ」。""#, "Rent"),
            (r#""Option C""#, "C"),
            (r#""c++.""#, "C++"),
            (r#"["Rent"]"#, "Rent"),
            ("Rent", "Rent"),
            ("7", "7"),
            (r#""3.10""#, "3.10"),
            ("3.10", "?"),
            ("1", "?"),
            (r#""-7""#, "?"),
            (r#""C#""#, "?"),
            (r#""Don't buy""#, "?"),
            (r#""Buy (later)""#, "?"),
            (r#""Buy or Rent""#, "?"),
            (r#""Buy" or "Rent""#, "?"),
            (r#""Buy?""#, "?"),
            (r#"["Buy", "Rent"]"#, "?"),
            (r#""Buy", "option": "Rent""#, "?"),
            ("null", ""),
            (r#""Abstain""#, ""),
        ] {
            assert_eq!(vote_in(&LINE.replace("\"BUY\"", written)), vote, "{written}");
        }
    }

    #[test]
    fn an_unreadable_vote_is_distinguished_from_no_vote() {
        let rent = LINE.replace("BUY", "Rent");
        let case = "Here is my case. ".repeat(20);
        for (reply, vote) in [
            (r#"<stance>{"position": "Buy the "Pro" plan.", "option": "Buy"}</stance>"#, "Buy"),
            (r#"So. <stance>{"option": "Buy"}</stance>"#, "Buy"),
            (r#"So. <stance>{"position": "Unsure."}</stance>"#, ""),
            (r#"So. <stance>{"position": "Wait.", "option": "Buy"#, "?"),
            ("So. <stance>we should buy</stance>", "?"),
            ("So.\n\n<stance vote=\"Buy\"/>", "?"),
            ("So.\n\n{\"position\": \"Yes.\", \"option\": \"Buy\"}", "?"),
            ("The <stance> tag holds my vote.", ""),
            (&format!("You wrote {LINE} and that is wrong."), ""),
            (&format!("{rent}\n{case}\nYou wrote:\n{LINE}"), "Rent"),
            (&format!("{LINE}\n{case}\n{rent}\nThanks."), "Rent"),
            (&format!("{rent}\n{case}\n{LINE}\n{case}"), "?"),
        ] {
            assert_eq!(vote_in(reply), vote, "{reply}");
        }
        assert_eq!(split("So. <stance>{</stance>", &[]), ("So.".to_owned(), None, false));
    }

    #[test]
    fn the_prompts_example_is_nobodys_stance() {
        let prompt = include_str!("prompts/stance.md");
        let example = prompt.lines().find(|line| line.starts_with("<stance>")).unwrap();
        let voting =
            |option: &str| example.replace("{option}", &format!(r#", "option": "{option}""#));
        let example = voting(EXAMPLE_OPTION);
        assert_eq!(read(&format!("Because.\n{example}")), ("Because.".to_owned(), None, false));
        assert_eq!(vote_in(&format!("Because.\n{LINE}\n{example}")), "Buy");
        let stance = read(&voting("Rent")).1.unwrap();
        assert_eq!((&*stance.position, stance.confidence, stance.moved), ("Rent", None, None));
    }

    #[test]
    fn a_confidence_on_an_unknown_scale_is_dropped() {
        for (written, confidence) in
            [("7", None), ("140", None), ("high", None), ("\"NaN\"", None), ("1%", Some(0.01))]
        {
            let stance = read(&LINE.replace("0.8", written)).1.unwrap();
            assert_eq!((stance.confidence, stance.moved), (confidence, Some(true)), "{written}");
        }
    }

    #[test]
    fn a_reply_that_is_all_between_the_tags_is_kept() {
        assert_eq!(read("<stance>Buying is better.</stance>").0, "Buying is better.");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn the_stream_shows_the_text_and_never_the_stance(text in "[a-z<> é\n]{0,60}", size in 1..12usize) {
            let characters: Vec<char> = format!("So{text}z.\n**{LINE}**").chars().collect();
            let mut filter = blocks::TaggedBlockFilter::new(TAGS);
            let shown: String = characters.chunks(size).map(|c| filter.push(&String::from_iter(c))).collect();
            prop_assert_eq!(shown, format!("So{text}z."));
        }

        #[test]
        fn no_reply_loses_its_words(text in "\\PC{0,60}", junk in "(<stance>|</stance>|[{}`\"a ]){0,8}") {
            let start = format!("a{text}z");
            let kept = read(&format!("{start}\n{junk}")).0;
            prop_assert!(kept.starts_with(&start));
        }

        #[test]
        fn nothing_in_the_position_flips_the_vote(position in "(\"option\": \"Rent\"|Rent|[\"“',:{}\\\\ a]){0,8}") {
            let vote = vote_in(&LINE.replace("Buy it.", &position));
            prop_assert!(vote == "Buy" || vote == "?", "{}", vote);
        }
    }
}
