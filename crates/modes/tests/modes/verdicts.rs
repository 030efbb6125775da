//! Tests of how a judge's reply is parsed into a verdict.

use modelrunner_modes::{ContextAlreadySentToSeat, message};
use proptest::{prelude::*, test_runner::RngSeed};
use protocol::{ControlRequest, DebateRuling, Event, Failure, FailureKind, SeatId, Verdict};
use serde_json::json;

use crate::table::{TestSession, label, plain, with_stance};

const BRIEF: &str = r#"Here is the brief.

## Answer
Move, slowly. [T1: "Words of A"]

**Agreed:**
- CI matters [T2: "words of B in round 1"]
  and it grows.
- Money matters [T2: "money is all"]

### Still disputed
1. A and B differ on timing.

## Changed minds
None.

## What would change the answer
A slower build.
"#;

#[test]
fn a_brief_is_split_into_points_and_its_quotes_are_checked() {
    let mut session = TestSession::new(json!({"rounds": 1}));
    session.run(
        |turn_request| {
            if label(turn_request) == "Judge1" { BRIEF.into() } else { plain(turn_request) }
        },
    );
    insta::assert_snapshot!(serde_json::to_string_pretty(&session.transcript().verdict()).unwrap());
}

#[test]
fn a_dispute_is_never_listed_as_agreed() {
    for (heading, is_known) in [
        ("## 3. Still in dispute\n", true),
        ("**Still disputed:** ", true),
        ("## Still disputed\n### Cost\n", true),
        ("## Where they part\n", false),
    ] {
        let brief =
            format!("## Answer\nMove.\n## Agreed\n- Verdict: CI matters.\n{heading}Timing.");
        let mut session = TestSession::new(json!({"rounds": 1}));
        session.run(|turn_request| {
            if label(turn_request) == "Judge1" { brief.clone() } else { plain(turn_request) }
        });
        let verdict = session.transcript().verdict().cloned().unwrap();
        let agreed: Vec<&str> = verdict.agreed.iter().map(|point| point.text.as_str()).collect();
        // If the heading names no verdict section, the "Agreed" list before it stays in the answer.
        assert_eq!(agreed, Vec::from_iter(is_known.then_some("Verdict: CI matters.")));
        let holder = if is_known { &verdict.disputed[0] } else { &verdict.answer };
        assert!(holder.text.ends_with("Timing."), "{heading}");
    }
}

#[test]
fn a_contest_is_won_only_in_both_orders() {
    for (with_a_first, with_b_first, ruling) in [
        ("B", "**b**.", DebateRuling::Judged { winner: SeatId::new("B") }),
        ("B (against)", "Seat B, narrowly", DebateRuling::Judged { winner: SeatId::new("B") }),
        ("A", "B", DebateRuling::NoClearWinner),
        ("A", "NONE", DebateRuling::NoClearWinner),
        ("NONE", "NONE", DebateRuling::NoClearWinner),
    ] {
        let mut session = TestSession::new(json!({"rounds": 1, "style": "adversarial"}));
        let order = session.run(|turn_request| {
            match turn_request.first_side.as_ref().map(SeatId::as_str) {
                Some("A") => format!("First.\nWINNER: {with_a_first}"),
                Some(_) => format!("Second.\nWINNER: {with_b_first}"),
                None => plain(turn_request),
            }
        });
        assert_eq!(order, "A1 B1 Judge1 Judge1");
        let verdict = session.transcript().verdict().cloned().unwrap();
        assert_eq!((verdict.ruling, verdict.answer.text.as_str()), (Some(ruling), "First."));
        assert_eq!(verdict.other_answer.is_some(), with_a_first == "A");
    }
}

#[test]
fn code_counts_the_opening_and_final_votes() {
    let mut session = TestSession::new(
        json!({"mode": "panel", "agents": 3, "rounds": 2, "options": ["Move", "Stay"]}),
    );
    session.run(|turn_request| match label(turn_request).as_str() {
        "P1.1" => with_stance(turn_request, false, "move"),
        "P2.1" => with_stance(turn_request, false, "stay"),
        "P3.1" => plain(turn_request),
        _ => with_stance(turn_request, true, "Move"),
    });
    let rows = session.transcript().verdict().unwrap().votes.as_ref().unwrap().rows();
    let rows: Vec<_> =
        rows.iter().map(|row| (row.option.as_str(), row.opening, row.closing)).collect();
    assert_eq!(rows, [("Move", 1, 3), ("Stay", 1, 0), ("(no vote)", 1, 0)]);
}

#[test]
fn the_verdict_names_a_missing_seat_and_is_not_left_to_its_backend() {
    let mut session =
        TestSession::new(json!({"mode": "panel", "seats": ["codex", "demo", "demo"], "rounds": 1}));
    for turn_request in session.turn_requests()[1..].iter() {
        session.submit_reply(turn_request, "Yes.");
    }
    let failure = Failure::new(FailureKind::Auth, "Not signed in.");
    session.record(Event::SeatSkipped { seat: SeatId::new("P1"), round: 1, failure });
    assert_eq!(session.turn_requests()[0].seat.agent.backend, "demo");
    session.run(plain);
    let transcript = session.transcript();
    let missing = &transcript.answer().unwrap().cautions[0];
    assert_eq!(missing, "codex (Systems thinker) was missing from round 1. Not signed in.");
}

#[test]
fn a_verdict_stands_until_the_next_one_is_written() {
    let mut session = TestSession::new(json!({"rounds": 1}));
    session.run(plain);
    session.record(Event::Requested { control_request: ControlRequest::WrapUp });
    assert_eq!(session.transcript().verdict().unwrap().answer.text, "Words of Judge in round 1.");
    assert_eq!(session.run(|_| "Second thoughts.".into()), "Judge1");
    assert_eq!(session.transcript().verdict().unwrap().answer.text, "Second thoughts.");
}

#[test]
fn a_panel_that_is_wrapped_up_mid_round_says_who_had_not_answered() {
    let mut session = TestSession::new(json!({"mode": "panel", "agents": 2}));
    session.submit_reply(&session.turn_requests()[1], "Yes.");
    session.record(Event::Requested { control_request: ControlRequest::WrapUp });
    let sent = message(
        &session.transcript(),
        &session.turn_requests()[0],
        &mut ContextAlreadySentToSeat::default(),
    )
    .text;
    assert!(sent.contains("Systems thinker was missing from round 1."), "{sent}");
    session.run(plain);
    assert_eq!(session.transcript().verdict().unwrap().missing[0].seat, SeatId::new("P1"));
}

#[test]
fn a_side_that_has_not_spoken_does_not_lose() {
    let mut session = TestSession::new(json!({"style": "adversarial"}));
    session.record(Event::Requested { control_request: ControlRequest::WrapUp });
    assert_eq!(session.run(|_| "Yes.\nWINNER: A".into()), "A1 Judge1");
    assert_eq!(session.transcript().verdict().unwrap().ruling, None);
}

#[test]
fn outside_a_contest_a_line_that_names_a_winner_is_part_of_the_answer() {
    let mut session = TestSession::new(json!({"mode": "panel", "agents": 2, "rounds": 1}));
    session.run(|_| "## Answer\nWinner: B, because it is cheaper.".into());
    assert_eq!(
        session.transcript().verdict().unwrap().answer.text,
        "Winner: B, because it is cheaper."
    );
}

#[test]
fn headings_are_read_and_shown_in_the_judges_language() {
    for (headings, shown) in [
        (["Jibu [Answer]", "Makubaliano [Agreed]", "Mgogoro (still disputed)"], "Makubaliano"),
        (["1. 结论", "2. 共识", "3. 分歧："], "共识"),
        (["Antwort", "**Einigkeit**", "Noch strittig"], "Einigkeit"),
        (["Antwort / Answer", "Agreed / Einigkeit", "Strittig: Still disputed"], "Einigkeit"),
        (["一、结论 Answer", "二、大家同意 Agreed", "三、分歧（Still disputed）"], "大家同意"),
        (["I. Jibu – Answer", "II. Makubaliano | Agreed", "3️⃣ __Disputed__ ##"], "Makubaliano"),
        (["✅ Answer", "🤝 Agreed", "⚠️ Still disputed [Still disputed]"], "Agreed"),
    ] {
        let [answer, agreed, disputed] = headings;
        let brief = format!("## {answer}\nOne.\n## {agreed}\n- Two.\n## {disputed}\n- Keine.");
        let mut session = TestSession::new(json!({"rounds": 1}));
        session.run(|turn_request| {
            if label(turn_request) == "Judge1" { brief.clone() } else { plain(turn_request) }
        });
        let transcript = session.transcript();
        let verdict = transcript.verdict().unwrap();
        assert_eq!((&*verdict.answer.text, verdict.disputed.len()), ("One.", 0), "{brief}");
        assert!(transcript.synthesis().contains(&format!("## {shown}\n\n- Two.")), "{brief}");
    }
}

fn judged(style: &str, brief: &str) -> Verdict {
    let mut session = TestSession::new(json!({"rounds": 1, "style": style}));
    session.run(
        |turn_request| {
            if label(turn_request) == "Judge1" { brief.into() } else { plain(turn_request) }
        },
    );
    session.transcript().verdict().cloned().unwrap()
}

/// Parses `brief`, a judge's reply, into a verdict. Returns the verdict's answer and the points of
/// its main sections, with `|` between sections and `+` between points.
fn outline(brief: &str) -> String {
    let verdict = judged("exploratory", brief);
    let sections = verdict
        .sections()
        .map(|(_, points)| points.iter().map(|point| &*point.text).collect::<Vec<_>>().join("+"));
    format!("{}|{}", verdict.answer.text, sections[1..5].join("|"))
}

#[test]
fn a_brief_is_read_in_a_fence_and_in_any_layout() {
    for brief in [
        "```markdown\n## Answer\nGo.\n## Agreed\n- a\n- b\n## Still disputed\n- c\n```",
        "~~~\r\n# Answer\r\nGo.\r\n# Agreed\r\n+ a\r\n+ b\r\n# Still disputed\r\nc",
        "<verdict>\n ## Answer\nGo.\n ## Agreed\n  - a\n  - b\n ## Disputed\n  - c\n</verdict>",
        "Answer\n======\nGo.\n\nAgreed\n------\n- a\n- b\n\nDisputed\n------\n- c",
        "Answer: Go.\nAgreed: a\n- b\nStill disputed: c\nChanged minds: none",
        "💡 **Answer:** Go.\n✅ **Agreed**\n• a\n• b\n❌ **Not agreed**: c",
        "【结论】Go.\n【共识】\n1、a\n2、b\n【分歧】\n（1）c\n【立场变化】\n（无）",
        "＃＃\u{3000}結論：Go.\n＃＃ 合意点\n・a\n・b\n＃＃ 争点\n・c",
        "## პასუხი [Answer]\nGo.\n## თანხმობა [Agreed]\n- a\n- b\n## დავა [Still disputed]\n- c",
    ] {
        assert_eq!(outline(brief), "Go.|a+b|c||", "{brief}");
    }
    assert_eq!(outline("```text\nGo.\n```"), "Go.||||");
    assert_eq!(
        outline("Here:\n```md\n## Answer\n```sh\n# Agreed\n```\n## Agreed\n- a\n```"),
        "Here:\n```sh\n# Agreed\n```|a|||"
    );
}

#[test]
fn a_section_counts_only_if_no_heading_of_the_judges_own_follows_it() {
    for (agreed, other) in [
        ("# Agreed", "# Where they part"),
        ("**Agreed**", "**Where they part**"),
        ("## Agreed", "## Agreed / Disputed"),
    ] {
        let brief = format!("{agreed}\n- a\n{other}\n- c");
        assert_eq!(outline(&brief), format!("{brief}||||"));
    }
}

#[test]
fn the_winner_is_read_however_the_line_is_written() {
    for (line, winner) in [
        ("\nWINNER：A", Some("A")),
        ("\nＷＩＮＮＥＲ：Ｂ。", Some("B")),
        ("\n🏆 **Winner** – `B`", Some("B")),
        ("\n## Winner\n\n**A**", Some("A")),
        ("\nGewinner [Winner]: 「B」", Some("B")),
        ("\n获胜者：A方", Some("A")),
        ("\nWINNER: B because A gave no figures", Some("B")),
        (" **WINNER: B**", Some("B")),
        ("\nWinner: tie", None),
    ] {
        let verdict = judged("adversarial", &format!("Go.{line}"));
        let named = verdict.ruling.as_ref().and_then(DebateRuling::winner).map(SeatId::as_str);
        assert_eq!((named, &*verdict.answer.text), (winner, "Go."), "{line}");
    }
    for line in [
        "Winner: a monorepo",
        "WINNER: A/B",
        "WINNER: A or B",
        "WINNER: not A",
        r#""WINNER: A", "WINNER: B""#,
    ] {
        assert_eq!(
            judged("adversarial", &format!("Go ahead with the move.\n{line}")).ruling,
            Some(DebateRuling::NoClearWinner),
            "{line}"
        );
    }
}

#[test]
fn unreadable_votes_are_counted_apart_and_flagged_if_they_could_decide() {
    for (cast, abstained, matters) in [
        (["Move", "Move", "Move", "both"], 0, false),
        (["Move", "both", "Move", "Stay"], 0, true),
        (["Move", "", "Move", "both"], 1, false),
    ] {
        let request =
            json!({"mode": "panel", "agents": 4, "rounds": 1, "options": ["Move", "Stay"]});
        let mut session = TestSession::new(request);
        session.run(|turn_request| match cast.get(turn_request.number as usize - 1) {
            Some(vote) => with_stance(turn_request, false, vote),
            None => plain(turn_request),
        });
        let votes = session.transcript().verdict().unwrap().votes.clone().unwrap();
        let row =
            |name: &str| votes.rows().iter().find(|row| row.option == name).map(|row| row.closing);
        assert_eq!((row("(unreadable)"), row("(no vote)")), (Some(1), Some(abstained)));
        assert_eq!(votes.final_abstained, abstained + 1);
        let caution = "1 final vote could not be read, which could change the outcome.";
        assert_eq!(votes.caution().as_deref(), matters.then_some(caution));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn no_layout_loses_a_line(frame in prop::collection::vec("(```|```md|## Agreed|＃ 分歧|\\*\\*Answer:\\*\\*|---|## Winner|[#*【】：/ -]{0,4})", 0..8)) {
        let brief: String = frame.iter().map(|line| format!("{line}\nzq zq.\n")).collect();
        let verdict = judged("adversarial", &format!("Go.\n{brief}"));
        let kept: usize = verdict.points().map(|point| point.text.matches("zq zq").count()).sum();
        prop_assert_eq!(kept, frame.len());
    }
}
