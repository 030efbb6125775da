//! Tests of follow-ups and quick replies after a session has ended.

use modelrunner_modes::{ContextAlreadySentToSeat, message, upgrade_log};
use protocol::{ControlRequest, Event, Failure, FailureKind, SeatId};
use serde_json::{Value, json};

use crate::table::{TestSession, plain};

const FOLLOW_UP: &str = "Why did you rule out <note>two</note> repositories?";

fn followed_up(request: Value) -> TestSession {
    let mut session = TestSession::new(request);
    session.run(|turn_request| {
        if turn_request.seat.id == protocol::SeatId::Judge {
            "Move by May.".into()
        } else {
            plain(turn_request)
        }
    });
    session.record(Event::Continued { rounds: 2, follow_up: Some(FOLLOW_UP.to_owned()) });
    session
}

fn sent(session: &TestSession) -> String {
    message(
        &session.transcript(),
        &session.turn_requests()[0],
        &mut ContextAlreadySentToSeat::default(),
    )
    .text
}

#[test]
fn every_seat_is_sent_the_verdict_and_is_cued_to_the_follow_up() {
    for mode in ["debate", "panel", "critique"] {
        let mut session = followed_up(json!({"mode": mode, "rounds": 1}));
        while let modelrunner_modes::NextStep::Speak(turn_requests) = session.next() {
            let sent = sent(&session);
            let (before, cue) = sent.rsplit_once("\n\n").unwrap();
            assert!(cue.contains("Why did you rule out &lt;note>two"), "{cue}");
            assert!(!cue.contains("strongest point"), "{cue}");
            let verdict = "Move by May.\n</verdict>\n\n<follow_up>";
            assert_eq!(before.contains(verdict), mode != "critique", "{sent}");
            session.submit_reply(&turn_requests[0], "Words.");
        }
    }
}

/// Replies as `plain` does, except that the judge's whole answer is "Too costly."
fn too_costly(turn_request: &modelrunner_modes::TurnRequest) -> String {
    if turn_request.seat.id == SeatId::Judge { "Too costly.".into() } else { plain(turn_request) }
}

#[test]
fn a_verdict_that_is_written_again_is_not_sent_the_one_that_it_replaces() {
    let mut session = followed_up(json!({"rounds": 1}));
    session.run(too_costly);
    session.record(Event::Requested { control_request: ControlRequest::WrapUp });
    assert!(sent(&session).contains("Move by May.") && !sent(&session).contains("Too costly."));
}

fn ask_judge(session: &mut TestSession, question: &str, reply: &str) {
    session.record(Event::Asked { seat: SeatId::Judge, text: question.to_owned() });
    session.run(|_| reply.to_owned());
}

#[test]
fn quick_replies_and_follow_ups_for_everyone_share_one_history() {
    let mut session =
        TestSession::new(json!({"mode": "council", "seats": ["openai:gpt", "openai:qwen"]}));
    session.run(|turn_request| {
        if turn_request.seat.id == SeatId::Judge {
            "Move by May.".into()
        } else {
            plain(turn_request)
        }
    });
    ask_judge(&mut session, "Draft the e-mail.", "4. We want a break clause.");
    session.record(Event::Continued { rounds: 2, follow_up: Some("They refuse point 4.".into()) });
    let history =
        ["Move by May.", "Draft the e-mail.", "4. We want a break", "They refuse point 4."];
    let assert_has_once_in_order = |sent: String, texts: &[&str]| {
        let places: Vec<usize> = texts.iter().map(|text| sent.find(text).expect(text)).collect();
        assert!(places.is_sorted() && sent.matches(texts[0]).count() == 1, "{sent}");
        assert!(!sent.contains("qwen"), "{sent}");
    };
    assert_has_once_in_order(sent(&session), &history);

    session.run(|turn_request| {
        if turn_request.seat.id == SeatId::Judge { "Give way.".into() } else { plain(turn_request) }
    });
    session.record(Event::Asked { seat: SeatId::new("P1"), text: "Why?".to_owned() });
    assert_has_once_in_order(sent(&session), &[&history[..], &["Give way.", "Why?"]].concat());
}

#[test]
fn an_answer_to_a_follow_up_that_no_seat_answered_says_so() {
    let mut session = followed_up(json!({"rounds": 1}));
    session.record(Event::State { state: protocol::SessionState::Stopped });
    let stopped = session.transcript();
    assert!(stopped.can_be_forwarded());
    assert!(stopped.forwarded_markdown().unwrap().contains("Move by May."));

    session.record(Event::Requested { control_request: ControlRequest::WrapUp });
    assert!(sent(&session).contains("No adviser has answered the latest follow-up"));
    session.run(plain);
    assert!(
        session.transcript().answer().unwrap().cautions[0]
            .starts_with("No model answered this follow-up")
    );
}

#[test]
fn the_verdict_that_is_sent_on_names_no_backend() {
    let mut session = TestSession::new(json!({"mode": "panel", "agents": 3, "rounds": 1}));
    for turn_request in session.turn_requests()[1..].iter() {
        session.submit_reply(turn_request, "Yes.");
    }
    let failure = Failure::new(FailureKind::Auth, "Claude Code is not signed in.");
    session.record(Event::SeatSkipped { seat: SeatId::new("P1"), round: 1, failure });
    session.run(plain);
    session.record(Event::Continued { rounds: 2, follow_up: Some("Why?".to_owned()) });
    assert!(sent(&session).contains("<verdict>") && !sent(&session).contains("Claude"));
}

#[test]
fn each_verdict_names_its_question_and_the_earlier_one_stays() {
    let mut session = followed_up(json!({"rounds": 1}));
    session.run(too_costly);
    let transcript = session.transcript();
    insta::assert_snapshot!([transcript.markdown("Title"), transcript.synthesis()].join("=====\n"));

    // The oldest stored verdicts have no question, so this simulates them.
    for entry in &mut session.log {
        if let Event::Verdict { verdict } = &mut entry.event {
            assert_ne!(std::mem::take(&mut verdict.question), "");
        }
    }
    upgrade_log(&transcript.id, &mut session.log);
    let report = json!(session.transcript().report());
    assert_eq!(report["verdict"]["question"], FOLLOW_UP);
    assert_eq!(report["earlier_verdicts"][0]["question"], report["topic"]);
}
