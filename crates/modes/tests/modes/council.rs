//! Tests of the council mode: the judge's claims, and when they lead to a rebuttal round.

use modelrunner_modes::NextStep;
use proptest::{prelude::*, test_runner::RngSeed};
use protocol::{Event, Failure, FailureKind, SeatId, Verdict};
use serde_json::{Value, json};

use crate::table::{TestSession, label, plain};

const ONE_ROUND: &str = "P1.1 P2.1 P3.1 Judge1";

fn council(mut request: Value) -> TestSession {
    request["mode"] = json!("council");
    request["backend"] = json!("demo");
    TestSession::new(request)
}

fn judged(request: Value, brief: &str) -> (String, Verdict) {
    let mut session = council(request);
    let order = session.run(|turn_request| {
        if turn_request.seat.id == SeatId::Judge { brief.to_owned() } else { plain(turn_request) }
    });
    (order, session.transcript().verdict().cloned().unwrap())
}

fn words(seat: u32) -> Value {
    json!({"turn": seat, "quote": format!("Words of P{seat}")})
}

fn brief(decisive: bool, holds: Value, disputes: Value) -> String {
    let claim =
        json!({"text": "It is so", "decisive": decisive, "holds": holds, "disputes": disputes});
    format!("## Answer\nYes.\n\n<claim>{claim}</claim>")
}

#[test]
fn only_a_decisive_claim_with_verified_quotes_on_both_sides_starts_a_rebuttal() {
    let two_rounds = format!("{ONE_ROUND} P1.2 P2.2 P3.2 Judge2");
    let false_quote = json!({"turn": 2, "quote": "Words of P1"});
    for (rebuttal, decisive, disputes, order) in [
        ("auto", true, json!([words(2)]), &*two_rounds),
        ("auto", true, words(2), &two_rounds),
        ("auto", false, json!([words(2)]), ONE_ROUND),
        ("auto", true, json!([false_quote]), ONE_ROUND),
        ("auto", true, json!([words(1)]), ONE_ROUND),
        ("auto", true, json!([{"turn": 9, "quote": "Words of P2"}]), ONE_ROUND),
        ("auto", true, json!([2]), ONE_ROUND),
        ("never", true, json!([words(2)]), ONE_ROUND),
        ("always", false, json!([]), &two_rounds),
    ] {
        let brief = brief(decisive, json!([words(1)]), disputes);
        assert_eq!(judged(json!({"rebuttal": rebuttal}), &brief).0, order, "{rebuttal} {brief}");
    }
}

#[test]
fn a_failed_seat_is_named_and_never_agrees() {
    let mut session = council(json!({}));
    for turn_request in session.turn_requests()[..2].iter() {
        session.submit_reply(turn_request, &plain(turn_request));
    }
    let failure = Failure::new(FailureKind::Auth, "Not signed in.");
    session.record(Event::SeatSkipped { seat: SeatId::new("P3"), round: 1, failure });
    session.run(|_| brief(true, json!([words(1), words(2), words(3)]), json!([])));
    let transcript = session.transcript();
    let shown = transcript.current_verdict_markdown().unwrap();
    let absent = "demo #3 (Edge-case finder)";
    for part in
        [&format!("{absent} was missing"), "2 of 3 agree", &format!("{absent}: did not answer")]
    {
        assert!(shown.contains(part), "{shown}");
    }
}

#[test]
fn broken_blocks_are_counted_and_never_shown() {
    let good = brief(false, json!([words(1)]), json!([]));
    let example = r#"<claim>{"text": "the claim, in one short sentence"}</claim>"#;
    let (_, verdict) =
        judged(json!({}), &format!("{good}\n{example}\n<claim>{{\"text\": \"Cut sh"));
    assert_eq!((&*verdict.answer.text, verdict.claims.len()), ("Yes.", 1));
    assert_eq!(verdict.claims_note.unwrap(), "2 claims that the judge wrote could not be read.");

    let many: String =
        (0..60).map(|n| format!("<claim>{{\"text\": \"Claim {n}\"}}</claim>\n")).collect();
    let (_, verdict) = judged(json!({}), &format!("Yes.\n{many}"));
    assert_eq!(
        (verdict.claims.len(), verdict.claims_note.unwrap().contains("limits.claims")),
        (50, true)
    );
}

fn claim_with(fields: Value) -> String {
    let mut claim = json!({"text": "It is so", "decisive": true, "holds": [words(1)]});
    claim.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    format!("<claim>{claim}</claim>\n\n## Answer\nYes.")
}

#[test]
fn a_side_is_read_under_any_usual_name() {
    for name in ["disputed_by", "disputedBy", "against", "disagrees", "opposed by"] {
        let (order, verdict) = judged(json!({}), &claim_with(json!({name: [words(2)]})));
        assert_eq!((order.split(' ').count(), verdict.claims_note), (8, None), "{name}");
    }
}

#[test]
fn a_side_under_an_unknown_name_is_reported() {
    let (_, verdict) = judged(json!({}), &claim_with(json!({"sceptics": [words(2)]})));
    assert!(verdict.claims_note.unwrap().contains("a disagreement may be missing"));
}

#[test]
fn a_disagreement_names_the_models_and_gives_each_sides_reason() {
    let seats = ["openai:gpt", "openai:qwen", "ollama:qwen"];
    let mut session =
        TestSession::new(json!({"mode": "council", "seats": seats, "rebuttal": "never"}));
    let brief = claim_with(json!({
        "disputes": [words(2), words(3)],
        "holds_because": "It is cheap.",
        "disputes_because": "It is slow.",
        "resolution": "Cost matters more.",
    }));
    session.run(|turn_request| {
        if turn_request.seat.id == SeatId::Judge { brief.clone() } else { plain(turn_request) }
    });
    let transcript = session.transcript();
    assert_eq!(
        transcript.answer().unwrap().dissent_markdown(),
        "## Where the models disagree\n\n**It is so**\n\n- gpt agrees: It is cheap.\n\
         - qwen #1 and qwen #2 disagree: It is slow.\n- The judge: Cost matters more."
    );
    assert_eq!(transcript.verdict().unwrap().disputed[0].text, "It is so");
}

#[test]
fn a_table_cell_takes_its_label_and_quotation_from_the_same_turn() {
    let later = json!({"turn": 5, "quote": "Words of P1 in round 2"});
    let first = json!({"turn": 1, "quote": "Words of P1 in round 1"});
    for (holds, disputes, turn, label) in [
        (json!([first, later]), json!([]), 1, "agrees, independently"),
        (json!([later]), json!([]), 5, "agrees, after reading the others"),
        (json!([first]), json!([later]), 5, "disagrees, after reading the others"),
    ] {
        let mut session = council(json!({"rebuttal": "always"}));
        let brief = brief(true, holds, disputes);
        session.run(|turn_request| {
            if turn_request.seat.id == SeatId::Judge { brief.clone() } else { plain(turn_request) }
        });
        let cell = session.transcript().answer().unwrap().claims.rows[0].cells[0].clone();
        assert_eq!((cell.label(), cell.cell.unwrap().turn), (label.to_owned(), Some(turn)));
    }
}

#[test]
fn a_claim_that_the_contrarian_raised_is_credited_to_it() {
    let mut session = TestSession::new(json!({"rounds": 2, "contrarian_every": 1}));
    let holds = json!([{"turn": 3, "quote": "Words of Contrarian"}, {"turn": 4, "quote": "Words of A in round 2"}]);
    let brief = brief(false, holds, json!([]));
    session.run(|turn_request| {
        if turn_request.seat.id == SeatId::Judge { brief.clone() } else { plain(turn_request) }
    });
    let claims = session.transcript().answer().unwrap().claims;
    assert_eq!(claims.rows[0].summary, "2 of 3 agree; the contrarian raised it");
    assert_eq!(claims.seats.last(), Some(&SeatId::new("Contrarian")));
}

#[test]
fn the_judge_names_one_option_or_none() {
    for (line, option) in [
        ("Option: Buy", Some("Buy")),
        ("**Option:** buy.", Some("Buy")),
        (r#"<stance>{"position": "So.", "option": "Build"}</stance>"#, Some("Build")),
        ("Option: none", None),
        ("Option: not Buy", None),
        ("Option: Buy\nOption: Build", None),
    ] {
        let (_, verdict) =
            judged(json!({"options": ["Build", "Buy"]}), &format!("## Answer\nSo.\n{line}"));
        assert_eq!(verdict.option.as_deref(), option, "{line}");
    }
}

#[test]
fn in_a_debate_only_the_first_turn_is_blind() {
    let mut session = TestSession::new(json!({"rounds": 1}));
    let cells = json!([{"turn": 1, "quote": "Words of A"}, {"turn": "T2", "quote": "Words of B"}]);
    session.run(|turn_request| {
        if label(turn_request) == "Judge1" {
            brief(true, cells.clone(), json!([]))
        } else {
            plain(turn_request)
        }
    });
    let verdict = session.transcript().verdict().cloned().unwrap();
    let cells: Vec<_> =
        verdict.claims[0].cells.iter().map(|cell| (cell.found, cell.blind)).collect();
    assert_eq!(cells, [(true, true), (true, false)]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn whatever_the_judge_claims_a_council_ends_within_eight_calls_and_finds_only_a_seats_own_words(
        cells in prop::collection::vec((0..9u32, 1..4u32), 0..6), split in 0..6usize, tail in "[{}\\[\\]\",:a-z ]{0,20}",
    ) {
        let cells: Vec<Value> = cells.iter().map(|(turn, seat)| json!({"turn": turn, "quote": format!("Words of P{seat}")})).collect();
        let (holds, disputes) = cells.split_at(split.min(cells.len()));
        let brief = format!("{}\n<claim>{{{tail}</claim>", brief(true, json!(holds), json!(disputes)));
        let mut session = council(json!({}));
        let order = session.run(|turn_request| if turn_request.seat.id == SeatId::Judge { brief.clone() } else { plain(turn_request) });
        let has_finished = matches!(session.next(), NextStep::Finish { .. });
        prop_assert!(has_finished && [4, 8].contains(&order.split(' ').count()));
        let verdict = session.transcript().verdict().cloned().unwrap();
        prop_assert_eq!(verdict.answer.text, "Yes.");
        for cell in verdict.claims.iter().flat_map(|claim| &claim.cells).filter(|cell| cell.found) {
            prop_assert!(cell.quote.ends_with(cell.seat.as_ref().unwrap().as_str()));
        }
    }
}
