use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{ReplyBlockTag, TaggedBlockFilter, extent::MAX_BLOCK_BYTES, split};

const TAGS: &[ReplyBlockTag] = &[
    ReplyBlockTag { name: "stance", is_single: true },
    ReplyBlockTag { name: "finding", is_single: false },
];

fn read(reply: &str) -> (String, Vec<Option<Value>>) {
    let (text, blocks) = split(reply, TAGS);
    (text, blocks.iter().map(|block| block.json()).collect())
}

/// Replaces each `@` in `reply` with a stance block and each `%` with a finding block.
fn with_blocks(reply: &str) -> String {
    reply
        .replace('@', r#"<stance>{"a": 1}</stance>"#)
        .replace('%', r#"<finding>{"a": 1}</finding>"#)
}

fn streamed(reply: &str, size: usize) -> (String, String, Vec<super::TaggedBlock>) {
    let characters = reply.chars().collect::<Vec<_>>();
    let mut filter = TaggedBlockFilter::new(TAGS);
    let shown = characters.chunks(size).map(|chunk| filter.push(&String::from_iter(chunk)));
    let shown = shown.collect();
    let (rest, blocks) = filter.finish();
    (shown, rest, blocks)
}

#[test]
fn a_block_is_removed_with_its_markup_in_any_position() {
    for (form, text) in [
        ("Yes.\n\n@\n", "Yes."),
        ("Yes.\r\n\r\n@\r\n", "Yes."),
        ("Yes. @", "Yes."),
        ("Yes @", "Yes"),
        ("Yes.\n@.", "Yes."),
        ("Yes.\n**@**", "Yes."),
        ("Yes.**@**", "Yes."),
        ("**Yes.** `@`.", "**Yes.**"),
        ("**Yes.**\n@", "**Yes.**"),
        ("Yes.\n\n---\n\n**Stance:** @", "Yes."),
        ("Yes.\n## My stance\n@", "Yes."),
        ("Yes.\n```text\n@\n```", "Yes."),
        ("Yes.\n~~~~ JSON\n@\n~~~~\nBye.", "Yes.\n\nBye."),
        ("Yes.\n```xml\n@```\nBye.", "Yes.\n\nBye."),
        ("Yes.\n```@```", "Yes."),
        ("```rust\nf()\n```\n@", "```rust\nf()\n```"),
        ("So:\n```rust\nf()\n@", "So:\n```rust\nf()"),
        ("```markdown\nYes.\n@\nBye.\n```", "```markdown\nYes.\n\nBye.\n```"),
        ("It is\n42\n@", "It is\n42"),
        ("@\n\n**Yes**, because.", "**Yes**, because."),
        ("```json\n@\n```\n- Yes.", "- Yes."),
        ("@ Yes.", "Yes."),
        ("Yes.\n@\nI hope that this helps!", "Yes.\n\nI hope that this helps!"),
        ("Yes. @. Over to you.", "Yes.\n\nOver to you."),
        ("Here's my stance:\n@\nThanks.", "Here's my stance:\n\nThanks."),
        ("Hier ist meine Haltung:\n@\nDanke.", "Hier ist meine Haltung:\n\nDanke."),
        ("That said:\n@", "That said:"),
        ("So my stance is @.", "So my stance is"),
        ("Findings:\n1. %\n2. %\n\nThat is all.", "That is all."),
        (
            "Two faults in your change:\n```\n%,\n%\n```\nFix them.",
            "Two faults in your change:\n\nFix them.",
        ),
        ("First.\n%\nSecond.\n%%\n@", "First.\n\nSecond."),
    ] {
        let count = form.matches(['@', '%']).count();
        let reply = with_blocks(form);
        assert_eq!(read(&reply), (text.to_owned(), vec![Some(json!({"a": 1})); count]), "{form}");
        assert!(text.starts_with(&streamed(&reply, 1).0), "{form}");
    }
}

#[test]
fn a_block_that_is_quoted_or_a_tag_that_is_mentioned_is_only_text() {
    for form in [
        "You wrote @ and I think that this is quite wrong.",
        "B wrote @.",
        "You wrote:\n> @",
        "B wrote this in turn 2:\n\n@\n\nIt is wrong.",
        "My opponent's stance was:\n```\n@\n```\nI disagree.",
        "Your last position:\n@",
        "B schrieb:\n@",
        "对方写道：\n@\n我不同意。",
        "Dokumentet slutar så här:\n@\nDet följer jag inte.",
        "It should look like this:\n@",
        "`@` is what B would like.",
        "They end on \"@\"",
        "The test is:\n```python\nreply = '''\n@\n'''\n```",
        "Write `%` if it is clean.",
        "The comment says:\n%",
        "The <stance> tag is odd.",
        "<stance> is an odd tag.\n\nSo is </stance>.",
        "Use <stance> and </stance>.",
        "<stances>{}</stances> and a < b",
    ] {
        let reply = with_blocks(form);
        assert_eq!(read(&reply), (reply.clone(), Vec::new()), "{form}");
    }
}

#[test]
fn malformed_json_is_repaired() {
    let pair = |text: &str| json!({"a": text, "b": "x"});
    for (body, value) in [
        (r#"{"a": "Buy the "Pro" plan.", "b": "x"}"#, pair(r#"Buy the "Pro" plan."#)),
        (r#"{"a": "Say "no", then "2" or "3"", "b": "x"}"#, pair(r#"Say "no", then "2" or "3""#)),
        (r#"{"a": "A 27" screen, so: yes", "b": "x"}"#, pair(r#"A 27" screen, so: yes"#)),
        (r#"{"a": "f(d["k"]) or {"k"}.", "b": "x"}"#, pair(r#"f(d["k"]) or {"k"}."#)),
        (r#"{"a": "No closing mark, "b": "x"}"#, pair("No closing mark")),
        (r#"{"a": "\d+ in \"C:\Users\"", "b": "x",}"#, pair(r#"\d+ in "C:\Users""#)),
        ("{“a”: “It’s the “Pro” plan”, “b”: “x”}", pair("It’s the “Pro” plan")),
        ("{'a': 'It's the users' plan', 'b': 'x'}", pair("It's the users' plan")),
        ("｛“a”：“先试点，再说”，“b”：「x」｝", pair("先试点，再说")),
        ("{a: \"one\ntwo\", B: x}", pair("one\ntwo")),
        ("{\n\"a\": \"y\" // why\n\"b\": \"x\"\n}", pair("y")),
        ("\n```json\n{\"a\": \"y\", \"b\": \"x\"}\n```\n", pair("y")),
        (r#"{\"a\": \"y\", \"b\": \"x\"}"#, pair("y")),
        (r#""a": "y", "b": "x""#, pair("y")),
        (r#"{"a": "y", "b": "x""#, pair("y")),
        (r#"{"a": "y", "b": "x"}}"#, pair("y")),
        (r#"{"a": "y", "b": "x"} (final)"#, pair("y")),
        (r#"{"a": "</finding><finding>", "b": "x"}"#, pair("</finding><finding>")),
        (r#"{"a": False, "b": 80%, "c": None,}"#, json!({"a": false, "b": "80%", "c": null})),
        (r#"{"a": 0,8, "b": [1,2,], "c": .5}"#, json!({"a": 0.8, "b": [1, 2], "c": 0.5})),
        (r#"{"a": [{"q": "a "b""}, {"q": "c"},],}"#, json!({"a": [{"q": "a \"b\""}, {"q": "c"}]})),
        (r#"{"a": 1, "A": 2, "b": 3, "b": 3}"#, json!({"a": [1, 2], "b": 3})),
        ("null", Value::Null),
        (" None ", Value::Null),
    ] {
        let reply = format!("So.\n<Finding number=\"1\">{body}</FINDING>");
        assert_eq!(read(&reply), ("So.".to_owned(), vec![Some(value)]), "{body}");
    }
}

#[test]
fn a_broken_block_does_not_swallow_the_reply() {
    let one = || Some(json!({"a": 1}));
    for (reply, text, value) in [
        ("<stance>{\"a\": 1}\nMy case, with {braces}.", "My case, with {braces}.", one()),
        ("<stance>{a: 1}\nMy case, with {braces}.", "My case, with {braces}.", one()),
        ("<stance>{a: 1}\n\nNote </stance>.", "Note </stance>.", one()),
        ("<stance>{\"a\": \"b\n\nMy case.", "My case.", None),
        ("Yes.\n<stance>{\"a\": 1}</sta", "Yes.", one()),
        ("Yes.\n<stance>{\"a\": \"Bu", "Yes.", None),
        ("Yes.\n<finding></finding>", "Yes.", None),
        ("Yes.\n<finding>nothing much</finding>", "Yes.", None),
    ] {
        assert_eq!(read(reply), (text.to_owned(), vec![value]), "{reply}");
    }
    let long = format!("<stance>{{\"a\": \"{}\"}}</stance>", "x".repeat(MAX_BLOCK_BYTES));
    assert_eq!(read(&long), (long.clone(), Vec::new()));
}

#[test]
fn text_after_a_block_is_streamed_without_delay() {
    let reply = with_blocks("@\nThe <stance> tag is odd, and 1 < 2");
    assert_eq!(streamed(&reply, 1).0, "The <stance> tag is odd, and 1 < 2");
}

const REPLY_PATTERN: &str = "(<stance>|</stance>|<finding>|</finding>|<sta|\\{\"a\": 1\\}|\\{a: 1\\}|null|\
    ```|json|Stance|B wrote|So|\n|\n\n|[{}\\[\"`*>:.,1 é]){0,24}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn the_result_does_not_depend_on_the_chunk_size(reply in REPLY_PATTERN, size in 1..9usize) {
        let (shown, rest, blocks) = streamed(&reply, size);
        prop_assert_eq!((shown + &rest, blocks), split(&reply, TAGS));
    }

    #[test]
    fn a_reply_with_no_block_is_unchanged(reply in "(```|Stance|[a-c<>*_`#:.1 é\r\n-]){0,40}") {
        prop_assert_eq!(read(&reply), (reply.trim().to_owned(), Vec::new()));
    }

    #[test]
    fn prose_in_a_string_is_read_as_written(text in "([a-z]{1,4}|[\"“”',.2 ]){0,12}") {
        let reply = format!("<stance>{{\"a\": \"{text}\", \"b\": \"x\",}}</stance>");
        prop_assert_eq!(read(&reply).1, [Some(json!({"a": text, "b": "x"}))]);
    }

    #[test]
    fn any_body_is_an_object_a_list_null_or_nothing(body in "[{}\\[\\]\"'“:,，/\\\\a1u+( \n]{0,30}") {
        let is_block = |value: Value| value.is_object() || value.is_array() || value.is_null();
        let value = super::json::parse(&format!("{{{body}"));
        prop_assert!(value.is_none_or(is_block));
    }
}
