//! Snapshots of what each seat is really sent.

use std::collections::BTreeMap;

use modelrunner_modes::{ContextAlreadySentToSeat, NextStep, SeatTools, message, system};
use protocol::{Event, SeatId};
use serde_json::{Value, json};

use crate::table::{TestSession, label, plain, with_stance};

/// Runs a whole session, and returns every system prompt and message that was sent, in order.
fn everything_sent(request: Value, seat_tools: &SeatTools) -> String {
    let mut session = TestSession::new(request);
    let mut conversations: BTreeMap<(SeatId, Option<SeatId>), ContextAlreadySentToSeat> =
        BTreeMap::new();
    let mut sent = String::new();
    loop {
        let turn_requests = match session.next() {
            NextStep::Speak(turn_requests) => turn_requests,
            NextStep::Conclude => {
                let verdict =
                    modelrunner_modes::conclude(&session.transcript(), &Default::default());
                session.record(Event::Verdict { verdict: Box::new(verdict) });
                continue;
            }
            NextStep::Record(event) => {
                session.record(event);
                continue;
            }
            _ => break,
        };
        for turn_request in &turn_requests {
            let transcript = session.transcript();
            let seen = conversations
                .entry((turn_request.seat.id.clone(), turn_request.first_side.clone()))
                .or_insert_with(|| {
                    sent += &format!(
                        "===== system, {}\n{}\n\n",
                        turn_request.seat.id,
                        system(&transcript, turn_request, seat_tools)
                    );
                    ContextAlreadySentToSeat::default()
                });
            sent += &format!(
                "===== {}\n{}\n\n",
                label(turn_request),
                message(&transcript, turn_request, seen).text
            );
            let reply = if session.transcript().mode.role(&turn_request.seat.role).reply
                == protocol::mode::ExpectedReplyContent::ProseAndStance
            {
                with_stance(turn_request, false, "Move")
            } else {
                plain(turn_request)
            };
            session.submit_reply(turn_request, &reply);
        }
        if turn_requests[0].number == 1 {
            session.record(Event::Note { text: "Mind the budget.".into() });
        }
    }
    for name in ["claude", "codex", "sonnet", "anthropic", "openai"] {
        assert!(!sent.to_lowercase().contains(name), "a prompt names {name}");
    }
    sent
}

#[test]
fn exploratory_debate() {
    let context = json!([{"name": "team.md", "text": "Team of twelve"}]);
    let request =
        json!({"rounds": 2, "contrarian_every": 1, "context": context, "context_mode": "strict"});
    insta::assert_snapshot!(everything_sent(request, &SeatTools::default()));
}

#[test]
fn adversarial_debate() {
    let request = json!({"rounds": 2, "style": "adversarial", "context": "Team of twelve"});
    insta::assert_snapshot!(everything_sent(request, &SeatTools::default()));
}

#[test]
fn critique_with_tools() {
    let request = json!({"mode": "critique", "rounds": 2, "tools": true, "shared_sandbox": true});
    let seat_tools = SeatTools {
        workspace: Some("/work".into()),
        readable: vec!["/src".into()],
        ..look_up_tools()
    };
    insta::assert_snapshot!(everything_sent(request, &SeatTools { files: false, ..seat_tools }));
}

fn look_up_tools() -> SeatTools {
    SeatTools { search: true, pages: true, files: true, max_look_ups: 25, ..SeatTools::default() }
}

#[test]
fn council_with_look_ups() {
    let request = json!({"mode": "council", "agents": 2, "rebuttal": "never", "web": true});
    insta::assert_snapshot!(everything_sent(request, &look_up_tools()));
}

#[test]
fn council() {
    let request = json!({"mode": "council", "agents": 2, "rebuttal": "always"});
    insta::assert_snapshot!(everything_sent(request, &SeatTools::default()));
}

#[test]
fn panel() {
    let request = json!({"mode": "panel", "agents": 2, "rounds": 2, "options": ["Move", "Stay"]});
    insta::assert_snapshot!(everything_sent(request, &SeatTools::default()));
}

#[test]
fn context_that_is_switched_off_is_not_sent() {
    let request = json!({"rounds": 1, "context": "Team of twelve", "context_mode": "none"});
    assert!(!everything_sent(request, &SeatTools::default()).contains("twelve"));
}

#[test]
fn a_rebuilt_seat_reads_everything_with_its_own_turns_marked() {
    let mut session = TestSession::new(json!({"mode": "critique"}));
    session.submit_reply(&session.turn_requests()[0], "Draft one.");
    session.submit_reply(&session.turn_requests()[0], "A fault.");
    let sent = message(
        &session.transcript(),
        &session.turn_requests()[0],
        &mut ContextAlreadySentToSeat::default(),
    )
    .text;
    assert!(sent.contains("seat=\"Creator\" yours=\"true\">\nDraft one.\n"), "{sent}");
    assert!(sent.contains("seat=\"Critic\">\nA fault.\n"), "{sent}");
}

#[test]
fn a_half_done_first_round_stays_blind() {
    let mut session = TestSession::new(json!({"mode": "panel"}));
    session.submit_reply(&session.turn_requests()[0], "The early answer.");
    let sent = message(
        &session.transcript(),
        &session.turn_requests()[0],
        &mut ContextAlreadySentToSeat::default(),
    )
    .text;
    assert!(!sent.contains("early answer"), "{sent}");
}
