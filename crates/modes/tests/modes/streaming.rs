//! Tests of the answer that is streamed while the judge is writing it.

use modelrunner_modes::StreamingAnswerFilter;
use proptest::{prelude::*, test_runner::RngSeed};
use protocol::ConfiguredLimits;

use crate::answers::{council, judged};

fn streamed(reply: &str, chunk_chars: usize) -> String {
    let session = council();
    let transcript = session.transcript();
    let request = session.turn_requests().remove(0);
    let mut stream =
        StreamingAnswerFilter::new(&transcript, &request, &ConfiguredLimits::default());
    let characters: Vec<char> = reply.chars().collect();
    characters.chunks(chunk_chars).map(|piece| stream.push(&String::from_iter(piece))).collect()
}

#[test]
fn words_are_shown_before_their_line_ends() {
    assert_eq!(streamed("## Answer\nMove the data in May, and", 3), "Move the data in May, and");
}

#[test]
fn a_false_quotation_is_never_shown_without_its_warning() {
    let reply = "## Answer\nThe rent is [T1: \"already cut by half\"], we hear.";
    for end in 0..=reply.len() {
        let shown = streamed(&reply[..end], 1);
        assert_eq!(shown.contains("already"), shown.contains("⚠ quotation not found"), "{shown}");
    }
}

#[test]
fn an_answer_that_a_rebuttal_will_replace_is_not_shown() {
    let cell = |turn| format!(r#"[{{"turn": {turn}, "quote": "normal use would breach it"}}]"#);
    for (decisive, expected) in [(true, ""), (false, "Do not sign it.")] {
        let claim = format!(
            r#"{{"text": "So", "decisive": {decisive}, "holds": {}, "disputes": {}}}"#,
            cell(1),
            cell(2)
        );
        assert_eq!(
            streamed(&format!("<claim>{claim}</claim>\n\n## Answer\nDo not sign it.\n"), 5),
            expected
        );
    }
}

fn block() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec![
        "Move the data in May. It takes **two** weeks, e.g. 1.5 sprints.",
        "It bans that, so [T1: \"normal use would breach it\"], and more follows.",
        "Do not sign it yet. [lease.txt: \"30 days\"] [T2: \"not said by anyone\"] Ask them first.",
        "He wrote \"counsel should confirm this\" (T2) and \"nobody ever said this\" to us all.",
        "Change the file `src/a.py` and then src/missing.py, and also `src/gone.py` here.",
        "## Next steps\n1. Book the room for a day.\n2. Tell people about it.",
        "## Timeline\n| Day | Task |\n|---|---|\n| 1 | Copy [the data](https://example.com) |",
        "```sh\n# Agreed\necho \"four words in quotes\"\n\nexit\n```",
        "**Note:** this is a label, with a good many words after it on the same line.",
        "先试点，再决定。[lease.txt: \"30 days\"]是关键。",
        "---",
    ])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 60, ..ProptestConfig::default() })]

    #[test]
    fn what_is_streamed_is_the_start_of_the_stored_answer(
        blocks in prop::collection::vec(block(), 1..5), chunk_chars in 1..12usize,
    ) {
        let reply = format!("## Answer\nGo ahead with it.\n\n{}\n\n## Questions for you\n- How large is it?\n", blocks.join("\n\n"));
        let shown = streamed(&reply, chunk_chars);
        let stored = judged(&reply).answer().unwrap().text;
        prop_assert!(stored.starts_with(&shown), "{shown}\n=====\n{stored}");
        // The stream may hold back only a final "Next steps" passage, because that heading could
        // have opened a separate section of the verdict.
        prop_assert!(shown == stored || stored.contains("## Next steps"), "{shown}\n=====\n{stored}");
    }
}
