//! Tests of the answer as it is shown to readers.

use modelrunner_modes::{fold, upgrade_log};
use proptest::{prelude::*, test_runner::RngSeed};
use protocol::{Event, SeatId, archive::SessionMetadata};
use serde_json::json;
use transcript::{ClaimsVerbosity, Transcript};

use crate::table::TestSession;

pub const TURN: &str = "Our normal use would breach it. So counsel should confirm this.";

/// Returns a council whose seats have spoken, and whose judge has not.
pub fn council() -> TestSession {
    let context = json!([{"name": "lease.txt", "text": "Notice is 30 days. Pets are not allowed."}, {"name": "src/a.py", "text": "pass"}]);
    let seats = ["openai:gpt", "openai:qwen"];
    let mut session =
        TestSession::new(json!({"mode": "council", "seats": seats, "context": context}));
    for turn_request in session.turn_requests() {
        session.submit_reply(&turn_request, TURN);
    }
    session
}

pub fn judged(reply: &str) -> Transcript {
    let mut session = council();
    session.run(|_| reply.to_owned());
    session.transcript()
}

fn shown(answer: &str) -> String {
    judged(&format!("## Answer\n{answer}")).answer().unwrap().text
}

#[test]
fn a_citation_inside_a_sentence_stays_as_its_words() {
    for (written, expected) in [
        (
            r#"It bans health data, so [T1: "normal use would breach it"], and one warns [T2: "counsel should confirm this"]."#,
            "It bans health data, so “normal use would breach it”[1], and one warns “counsel should confirm this”[2].",
        ),
        (r#"- [T1: "normal use would breach it"]."#, "- “normal use would breach it”[1]."),
        (r#"1. [lease.txt: "30 days"]"#, "1. “30 days”[1]"),
        (
            r#"No. [lease.txt, §2: "Pets are not allowed"] is clear."#,
            "No. “Pets are not allowed”[1] is clear.",
        ),
        (
            r#"It has rules, e.g. [lease.txt: "Pets are not allowed"]"#,
            "It has rules, e.g. “Pets are not allowed”[1]",
        ),
        (r#"It says `[lease.txt: "30 days"]`."#, "It says “30 days”[1]."),
        (
            r#"Go (lease.txt never says "30 days" is short)."#,
            r#"Go (lease.txt never says "30 days" is short)."#,
        ),
    ] {
        assert_eq!(shown(written), expected);
    }
}

#[test]
fn a_citation_after_a_sentence_becomes_its_mark() {
    for (written, expected) in [
        (
            r#"Do not sign. [T1: "normal use would breach it"] Ask first."#,
            "Do not sign.[1] Ask first.",
        ),
        (r#"Wait. [lease.txt: "30 days"] [T2: "counsel should confirm"]"#, "Wait.[1][2]"),
        (r#"Notice is 30 days [lease.txt: "30 days"], so wait."#, "Notice is 30 days[1], so wait."),
    ] {
        assert_eq!(shown(written), expected);
    }
}

#[test]
fn a_failed_quotation_is_marked_in_every_text() {
    let transcript = judged("## Answer\nThe rent is already halved. [T2: \"words nobody wrote\"]");
    let answer = transcript.answer().unwrap();
    for text in [
        transcript.verdict().unwrap().summary.clone(),
        transcript.result_text().unwrap(),
        transcript.forwarded_markdown().unwrap(),
        transcript.current_verdict_markdown().unwrap(),
        transcript.markdown("Title"),
        transcript.synthesis(),
        transcript.decision_record(&SessionMetadata::default()),
        answer.markdown(ClaimsVerbosity::Short),
    ] {
        assert!(text.contains("“words nobody wrote” [⚠ quotation not found]"), "{text}");
    }
    assert_eq!(answer.cautions, ["1 quotation could not be verified. Look for the mark ⚠."]);
}

#[test]
fn a_judges_quotation_must_be_in_the_document_that_it_names() {
    let transcript =
        judged(r#"It says [lease.txt, §1: "30 days"] and [src/a.py: "Pets are not allowed"]."#);
    let footnotes = transcript.answer().unwrap().footnotes;
    let results: Vec<_> =
        footnotes.iter().map(|it| (it.source.as_deref().unwrap(), it.quote.found)).collect();
    assert_eq!(results, [("lease.txt, §1", true), ("src/a.py", false)]);
}

#[test]
fn the_answer_keeps_its_own_headings_code_and_tables() {
    let plan = "Move in May. It takes a week.\n\n## Agreement\n| Day | Task |\n|---|---|\n| 1 | Copy |\n\n\
                ## Next step\n````md\n```sh\n# Agreed\necho \"four words in quotes\" [T1: \"x\"]\n```\n````\n\n\
                **Answer:** yes.\n\n## Verdict\nGo.\n\n## Next steps\n1. Book it.\n2. Tell people.";
    let transcript =
        judged(&format!("## Answer\n{plan}\n\n---\n\n## Questions for you\n- How large is it?"));
    let verdict = transcript.verdict().unwrap();
    assert_eq!((&*verdict.answer.text, verdict.answer.quotes.len()), (plan, 0));
    assert_eq!(verdict.summary, "Move in May. It takes a week.");
    assert_eq!(verdict.missing_facts[0].text, "How large is it?");
}

#[test]
fn a_translated_answer_keeps_its_own_headings() {
    let plan =
        "Ja.\n## Überblick\nEins.\n## Kosten\nZwei.\n## Risiken\nDrei.\n## Nächste Schritte\nVier.";
    let transcript = judged(&format!(
        "## Antwort [Answer]\n{plan}\n## Fragen an Sie [Questions for you]\n- Wann?"
    ));
    let answer = transcript.answer().unwrap();
    assert_eq!((&*answer.text, &*answer.sections[0].heading), (plan, "Fragen an Sie"));
}

#[test]
fn two_models_that_independently_draft_the_same_words_have_both_said_them() {
    let mut session =
        TestSession::new(json!({"mode": "council", "seats": ["openai:gpt", "openai:qwen"]}));
    for turn_request in session.turn_requests() {
        session.submit_reply(&turn_request, "Send this:\n\n> We propose five years.");
    }
    session.run(|_| r#"Offer a term. [T2: "We propose five years"]"#.to_owned());
    let quote = session.transcript().verdict().unwrap().answer.quotes[0].clone();
    assert_eq!((quote.found, quote.turn), (true, Some(2)));
}

#[test]
fn a_reply_of_only_a_tag_is_no_answer() {
    assert_eq!(judged("<claim>").state.status().as_str(), "failed");
}

#[test]
fn a_stored_verdict_gets_its_words_back_from_the_judges_turn() {
    let mut session = council();
    session.run(|_| {
        "## Answer\nIt bans that, so [T1: \"normal use would breach it\"], and [T2: \"made up words\"].\n\
         ## Next step\n- [T2: \"counsel should confirm this\"]."
            .to_owned()
    });
    let expected = session.transcript().answer().unwrap();
    for entry in &mut session.log {
        if let Event::Verdict { verdict } = &mut entry.event {
            verdict.summary.clear();
            verdict.answer.text = "It bans that, so, and.".to_owned();
            verdict.next_step[0].text = ".".to_owned();
            for quote in verdict.points_mut().flat_map(|point| &mut point.quotes) {
                quote.at = None;
            }
        }
    }
    let upgraded = |log: &[protocol::LogEntry]| {
        let id = "20260101000000-abcdef".parse().unwrap();
        let mut log = log.to_vec();
        upgrade_log(&id, &mut log);
        let once = log.clone();
        upgrade_log(&id, &mut log);
        assert_eq!(log, once, "a second upgrade changed the log");
        fold(id, log).unwrap().answer().unwrap()
    };
    assert_eq!(upgraded(&session.log), expected);

    // Even if the judge's turn has no text from which to restore the quoted words, a quotation that
    // failed verification still gets its warning.
    for entry in &mut session.log {
        if let Event::TurnFinished { turn } = &mut entry.event
            && turn.seat == SeatId::Judge
        {
            turn.text.clear();
        }
    }
    assert_eq!(upgraded(&session.log).text, "It bans that, so, and.[1] [⚠ quotation not found][2]");
}

#[test]
fn no_text_changes_the_structure_of_a_decision_record() {
    let transcript = judged("## Answer\nGo.\n# Mine\n```sh\nopen");
    let metadata = SessionMetadata {
        decision: Some("Stay.\n## Not a section\n```".to_owned()),
        decided_on: Some(jiff::civil::date(2027, 2, 3)),
        ..SessionMetadata::default()
    };
    let record = transcript.decision_record(&metadata);
    let structure: Vec<&str> =
        record.lines().filter(|line| line.starts_with(['#', '`'])).skip(1).collect();
    assert_eq!(
        structure,
        ["## Context and Problem Statement", "## Decision Outcome", "## More Information"]
    );
    assert!(record.contains("\ndate: 2027-02-03\n"), "{record}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn no_word_of_the_judges_own_is_removed(
        text in "(zq|zq\\.|[ ,\n()\\[\\]`\"]|\\[T1: \"normal use would\"\\]|\\[T2: \"zq zq zq zq\"\\]|\\[lease.txt: \"30 days\"\\]| lease.txt ){0,16}",
    ) {
        let transcript = judged(&format!("## Answer\nSo {text}"));
        let markdown = transcript.answer().unwrap().markdown(ClaimsVerbosity::Short);
        prop_assert!(markdown.matches("zq").count() >= text.matches("zq").count(), "{markdown}");
    }
}
