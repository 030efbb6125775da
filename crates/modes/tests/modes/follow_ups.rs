use modelrunner_modes::{Seen, message};
use protocol::{ControlRequest, Event, Failure, FailureKind, SeatId};
use serde_json::{Value, json};

use crate::table::{Table, plain};

const FOLLOW_UP: &str = "Why did you rule out <note>two</note> repositories?";

fn followed_up(request: Value) -> Table {
    let mut table = Table::new(request);
    table.play(|ask| {
        if ask.seat.id == protocol::SeatId::Judge { "Move by May.".into() } else { plain(ask) }
    });
    table.record(Event::Continued { rounds: 2, follow_up: Some(FOLLOW_UP.to_owned()) });
    table
}

fn sent(table: &Table) -> String {
    message(&table.transcript(), &table.asks()[0], &mut Seen::default()).text
}

#[test]
fn every_seat_is_sent_the_verdict_and_is_cued_to_the_follow_up() {
    for mode in ["debate", "panel", "critique"] {
        let mut table = followed_up(json!({"mode": mode, "rounds": 1}));
        while let modelrunner_modes::Next::Speak(asks) = table.next() {
            let sent = sent(&table);
            let (before, cue) = sent.rsplit_once("\n\n").unwrap();
            assert!(cue.contains("Why did you rule out &lt;note>two"), "{cue}");
            assert!(!cue.contains("strongest point"), "{cue}");
            let verdict = "Move by May.\n</verdict>\n\n<follow_up>";
            assert_eq!(before.contains(verdict), mode != "critique", "{sent}");
            table.say(&asks[0], "Words.");
        }
    }
}

#[test]
fn a_verdict_that_is_written_again_is_not_sent_the_one_that_it_replaces() {
    let mut table = followed_up(json!({"rounds": 1}));
    table.play(|ask| {
        if ask.seat.id == protocol::SeatId::Judge { "Too costly.".into() } else { plain(ask) }
    });
    table.record(Event::Requested { control_request: ControlRequest::WrapUp });
    assert!(sent(&table).contains("Move by May.") && !sent(&table).contains("Too costly."));
}

fn ask_quickly(table: &mut Table, question: &str, reply: &str) {
    table.record(Event::Asked { seat: SeatId::Judge, text: question.to_owned() });
    table.play(|_| reply.to_owned());
}

#[test]
fn quick_replies_and_follow_ups_for_everyone_share_one_history() {
    let mut table = Table::new(json!({"mode": "council", "seats": ["openai:gpt", "openai:qwen"]}));
    table.play(|ask| if ask.seat.id == SeatId::Judge { "Move by May.".into() } else { plain(ask) });
    ask_quickly(&mut table, "Draft the e-mail.", "4. We want a break clause.");
    table.record(Event::Continued { rounds: 2, follow_up: Some("They refuse point 4.".into()) });
    let history =
        ["Move by May.", "Draft the e-mail.", "4. We want a break", "They refuse point 4."];
    let assert_has_once_in_order = |sent: String, texts: &[&str]| {
        let places: Vec<usize> = texts.iter().map(|text| sent.find(text).expect(text)).collect();
        assert!(places.is_sorted() && sent.matches(texts[0]).count() == 1, "{sent}");
        assert!(!sent.contains("qwen"), "{sent}");
    };
    assert_has_once_in_order(sent(&table), &history);

    table.play(|ask| if ask.seat.id == SeatId::Judge { "Give way.".into() } else { plain(ask) });
    table.record(Event::Asked { seat: SeatId::new("P1"), text: "Why?".to_owned() });
    assert_has_once_in_order(sent(&table), &[&history[..], &["Give way.", "Why?"]].concat());
}

#[test]
fn an_answer_to_a_follow_up_that_no_seat_answered_says_so() {
    let mut table = followed_up(json!({"rounds": 1}));
    table.record(Event::State { state: protocol::State::Stopped });
    let stopped = table.transcript();
    assert!(stopped.can_be_forwarded());
    assert!(stopped.forwarded_markdown().unwrap().contains("Move by May."));

    table.record(Event::Requested { control_request: ControlRequest::WrapUp });
    assert!(sent(&table).contains("No adviser has answered the latest follow-up"));
    table.play(plain);
    assert!(
        table.transcript().answer().unwrap().cautions[0]
            .starts_with("No model answered this follow-up")
    );
}

#[test]
fn the_verdict_that_is_sent_on_names_no_backend() {
    let mut table = Table::new(json!({"mode": "panel", "agents": 3, "rounds": 1}));
    for ask in table.asks()[1..].iter() {
        table.say(ask, "Yes.");
    }
    let failure = Failure::new(FailureKind::Auth, "Claude Code is not signed in.");
    table.record(Event::SeatSkipped { seat: SeatId::new("P1"), round: 1, failure });
    table.play(plain);
    table.record(Event::Continued { rounds: 2, follow_up: Some("Why?".to_owned()) });
    assert!(sent(&table).contains("<verdict>") && !sent(&table).contains("Claude"));
}

#[test]
fn each_verdict_names_its_question_and_the_earlier_one_stays() {
    let mut table = followed_up(json!({"rounds": 1}));
    table.play(|ask| {
        if ask.seat.id == protocol::SeatId::Judge { "Too costly.".into() } else { plain(ask) }
    });
    let transcript = table.transcript();
    insta::assert_snapshot!([transcript.markdown("Title"), transcript.synthesis()].join("=====\n"));

    // As verdicts were stored before they had a question.
    for recorded in &mut table.log {
        if let Event::Verdict { verdict } = &mut recorded.event {
            assert_ne!(std::mem::take(&mut verdict.question), "");
        }
    }
    let report = json!(table.transcript().report());
    assert_eq!(report["verdict"]["question"], FOLLOW_UP);
    assert_eq!(report["earlier_verdicts"][0]["question"], report["topic"]);
}
