//! The `<stance>{...}</stance>` line that ends a turn.

use protocol::{Stance, text::headline};
use serde_json::Value;

const OPEN: &str = "<stance>";
const CLOSE: &str = "</stance>";
const POSITION_CHARS: usize = 400;
/// Anything longer is taken to be part of the reply.
const STANCE_BYTES: usize = 4_000;
/// Less than this may follow a stance, such as a concession.
const TRAILING_BYTES: usize = 20;

/// The reply without its stance, and the stance if it can be read. A stance that the reply only
/// quotes on its way to something else is left in the text.
pub(crate) fn split(reply: &str, options: &[String]) -> (String, Option<Stance>) {
    let untouched = || (reply.trim().to_owned(), None);
    let Some((before, tail)) = reply.rsplit_once(OPEN) else { return untouched() };
    let (body, after) = tail.split_once(CLOSE).unwrap_or_else(|| split_unclosed(tail));
    let line_start = before.rsplit('\n').next().unwrap_or_default();
    let (mut before, mut after) = (before.trim(), after.trim());
    if let Some(rest) = after.strip_prefix('`')
        && let Some(fence) =
            ["```json", "```xml", "```html", "```", "`"].iter().find_map(|f| before.strip_suffix(f))
    {
        (before, after) = (fence.trim_end(), rest.trim_start_matches('`').trim());
    }
    let closes_reply = after.is_empty()
        || (after.len() < TRAILING_BYTES && crate::concession::closes(after, false));
    let is_block = tail.contains(CLOSE) || body.trim_start().starts_with('{');
    if !closes_reply
        || !is_block
        || body.len() > STANCE_BYTES
        || line_start.trim_start().starts_with('>')
    {
        return untouched();
    }
    match (format!("{before}\n\n{after}").trim(), parse(body, options)) {
        ("", None) => untouched(),
        (text, stance) => (text.to_owned(), stance),
    }
}

/// With no closing tag, a stance ends with its JSON or, if that is broken, with its paragraph.
fn split_unclosed(tail: &str) -> (&str, &str) {
    let mut values = serde_json::Deserializer::from_str(tail).into_iter::<Value>();
    match values.next() {
        Some(Ok(_)) => {
            let (body, after) = tail.split_at(values.byte_offset());
            (body, if CLOSE.starts_with(after.trim()) { "" } else { after })
        }
        _ => tail.split_once("\n\n").unwrap_or((tail, "")),
    }
}

fn parse(body: &str, options: &[String]) -> Option<Stance> {
    let json: Value = serde_json::from_str(body.get(body.find('{')?..=body.rfind('}')?)?).ok()?;
    let flag = |key: &str| match &json[key] {
        Value::String(word) => word.to_lowercase().parse().ok(),
        other => other.as_bool(),
    };
    let confidence = match &json["confidence"] {
        Value::String(number) => number.trim_end_matches('%').trim().parse().ok(),
        other => other.as_f64(),
    };
    let vote = json["option"].as_str().map(|vote| vote.trim().to_lowercase());
    Some(Stance {
        position: Some(headline(json["position"].as_str()?, POSITION_CHARS))
            .filter(|p| !p.is_empty())?,
        confidence: confidence.and_then(|number: f64| match number {
            0.0..=1.0 => Some(number),
            // Above 10 it can only be a percentage. From 1 to 10 the scale is anyone's guess.
            ..=100.0 if number > 10.0 => Some(number / 100.0),
            _ => None,
        }),
        moved: flag("moved"),
        concedes: flag("concedes").unwrap_or(false),
        option: options.iter().find(|option| Some(option.to_lowercase()) == vote).cloned(),
    })
}

/// Keeps the stance out of streamed text, however the stream happens to be split.
#[derive(Debug, Default)]
pub struct StanceFilter {
    held: String,
}

impl StanceFilter {
    /// The part of the stream so far that is sure to be reply.
    pub fn push(&mut self, text: &str) -> String {
        self.held.push_str(text);
        let held = &self.held;
        let may_be_stance = |&at: &usize| {
            let tail = &held[at..];
            let Some(body) = tail.strip_prefix(OPEN) else { return OPEN.starts_with(tail) };
            let is_short = |(_, after): (&str, &str)| after.trim().len() < TRAILING_BYTES;
            body.len() <= STANCE_BYTES && body.split_once(CLOSE).is_none_or(is_short)
        };
        let keep_from = held.match_indices('<').map(|(at, _)| at).find(may_be_stance);
        self.held.drain(..keep_from.unwrap_or(held.len())).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const LINE: &str = r#"<stance>{"position": "Use tabs.", "confidence": 0.8, "moved": true, "option": "TABS"}</stance>"#;

    fn read(reply: &str) -> (String, Option<Stance>) {
        split(reply, &["Tabs".to_owned(), "Spaces".to_owned()])
    }

    #[test]
    fn a_stance_is_kept_apart_from_the_text() {
        let stance = Stance {
            position: "Use tabs.".to_owned(),
            confidence: Some(0.8),
            moved: Some(true),
            concedes: false,
            option: Some("Tabs".to_owned()),
        };
        for reply in [
            format!("Because.\n\n{LINE}\n"),
            format!("Because. {LINE}"),
            format!("Because.\n```json\n{LINE}\n```"),
            format!("Because.\n{}", LINE.replace(CLOSE, "")),
            format!("Because.\n{}", LINE.replace(CLOSE, "</sta")),
            format!("Because.\n{}", LINE.replace("0.8", "\"80%\"").replace("true", "\"True\"")),
        ] {
            assert_eq!(read(&reply), ("Because.".to_owned(), Some(stance.clone())), "{reply}");
        }
        assert_eq!(read(&format!("Fine.\n{LINE}\nCONCEDE")).0, "Fine.\n\nCONCEDE");
    }

    #[test]
    fn a_malformed_stance_is_absent() {
        for body in ["", "{", "tabs", "}{", r#"{"position": 3}"#, r#"{"position": " "}"#] {
            assert_eq!(
                read(&format!("Because.\n{OPEN}{body}{CLOSE}")),
                ("Because.".to_owned(), None)
            );
        }
    }

    #[test]
    fn values_out_of_range_are_dropped_one_by_one() {
        let stance = read(&LINE.replace("0.8", "7").replace("TABS", "both")).1.unwrap();
        assert_eq!((stance.confidence, stance.option, stance.moved), (None, None, Some(true)));
    }

    #[test]
    fn a_quoted_stance_is_only_text() {
        for reply in [
            format!("You wrote {LINE} and I think that this is quite wrong."),
            format!("You wrote:\n> {LINE}"),
            "The <stance> tag is odd.".to_owned(),
        ] {
            assert_eq!(read(&reply), (reply.clone(), None));
        }
    }

    #[test]
    fn a_misplaced_tag_does_not_swallow_the_reply() {
        for reply in [
            format!("{}\nHere is my case, with {{braces}}.", LINE.replace(CLOSE, "")),
            format!("{OPEN}{{position: tabs}}\n\nHere is my case."),
            format!("{OPEN}Tabs are better, and here is why.{CLOSE}"),
        ] {
            assert_eq!(read(&reply), (reply.clone(), None));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_stream_shows_the_text_and_never_the_stance(text in "[a-z<> é\n]{0,60}", size in 1..12usize) {
            let characters: Vec<char> = format!("{text}\n{LINE}").chars().collect();
            let mut filter = StanceFilter::default();
            let shown: String = characters.chunks(size).map(|c| filter.push(&String::from_iter(c))).collect();
            prop_assert_eq!(shown, format!("{text}\n"));
        }

        #[test]
        fn no_reply_loses_its_words(text in "\\PC{0,60}", junk in "(<stance>|</stance>|[{}`\"a ]){0,8}") {
            let kept = read(&format!("a{text}z\n{junk}")).0;
            let start = format!("a{text}z");
            prop_assert!(kept.starts_with(&start));
        }
    }
}
