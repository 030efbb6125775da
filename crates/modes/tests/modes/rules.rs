//! Tests of the step function: who speaks next, and when a session waits or ends.

use modelrunner_modes::{NextStep, TranscriptShortening, can_continue_without, fork_log, shrink};
use proptest::{prelude::*, test_runner::RngSeed};
use protocol::{ControlRequest, Event, Failure, FailureKind, Pause, SessionState};
use serde_json::json;

use crate::table::{TestSession, label, plain, with_stance};

#[test]
fn the_contrarian_speaks_after_every_nth_round_but_the_last() {
    let mut session = TestSession::new(json!({"rounds": 4, "contrarian_every": 2}));
    assert_eq!(session.run(plain), "A1 B1 A2 B2 Contrarian2 A3 B3 A4 B4 Judge4");
    assert_eq!(session.outcome(), "max_rounds");
}

#[test]
fn a_concession_ends_the_debate_at_once_and_the_other_seat_wins() {
    let mut session = TestSession::new(json!({"style": "adversarial"}));
    let order = session.run(|turn_request| {
        if label(turn_request) == "A2" { "CONCEDE".into() } else { plain(turn_request) }
    });
    assert_eq!((order.as_str(), session.outcome().as_str()), ("A1 B1 A2 Judge2", "concession B"));
}

#[test]
fn only_debaters_and_critics_can_concede() {
    let concede = |who: &'static str| {
        move |turn_request: &_| {
            if label(turn_request).starts_with(who) {
                "CONCEDE".into()
            } else {
                plain(turn_request)
            }
        }
    };
    for (request, who, outcome) in [
        (json!({"rounds": 2, "contrarian_every": 1}), "Contrarian", "max_rounds"),
        (json!({"mode": "panel", "rounds": 2}), "P1", "max_rounds"),
        (json!({"mode": "critique"}), "Creator", "max_rounds"),
        (json!({"mode": "critique"}), "Critic", "concession Creator"),
    ] {
        let mut session = TestSession::new(request);
        session.run(concede(who));
        assert_eq!(session.outcome(), outcome, "{who}");
    }
}

#[test]
fn a_critiques_result_is_its_last_draft() {
    let mut session = TestSession::new(json!({"mode": "critique", "rounds": 2}));
    assert_eq!(session.run(plain), "Creator1 Critic1 Creator2 Critic2");
    assert_eq!(session.transcript().result().unwrap().text, "Words of Creator in round 2.");
}

#[test]
fn a_session_settles_after_two_rounds_in_which_nobody_moved() {
    let request =
        json!({"rounds": 9, "until_settled": true, "options": ["x", "y"], "verdict": false});
    let last_round = |reply: &dyn Fn(&_) -> String| {
        let mut session = TestSession::new(request.clone());
        session.run(reply);
        (session.transcript().round(), session.outcome())
    };
    assert_eq!(
        last_round(&|turn_request| with_stance(turn_request, false, "x")),
        (3, "settled".into())
    );
    assert_eq!(
        last_round(&|turn_request| with_stance(turn_request, label(turn_request) == "B3", "x")),
        (5, "settled".into())
    );
    let silent_switch = |turn_request: &modelrunner_modes::TurnRequest| {
        with_stance(turn_request, false, if turn_request.round < 3 { "x" } else { "y" })
    };
    assert_eq!(last_round(&silent_switch), (5, "settled".into()));
    assert_eq!(last_round(&plain), (9, "max_rounds".into()));
}

#[test]
fn a_skipped_seat_does_not_count_as_settled() {
    let mut session = TestSession::new(
        json!({"mode": "panel", "agents": 3, "rounds": 4, "until_settled": true, "verdict": false}),
    );
    while let NextStep::Speak(turn_requests) = session.next() {
        let turn_request = &turn_requests[0];
        if label(turn_request) == "P3.3" {
            let failure = Failure::new(FailureKind::Dropped, "Gone");
            session.record(Event::SeatSkipped {
                seat: turn_request.seat.id.clone(),
                round: 3,
                failure,
            });
        } else {
            session.submit_reply(turn_request, &with_stance(turn_request, false, "x"));
        }
    }
    assert_eq!(session.transcript().round(), 4);
}

#[test]
fn an_interactive_panel_waits_after_each_round() {
    let mut session =
        TestSession::new(json!({"mode": "panel", "agents": 2, "rounds": 2, "interactive": true}));
    for expected in ["P1.1 P2.1", "P1.2 P2.2"] {
        assert_eq!((session.run(plain).as_str(), session.next()), (expected, NextStep::Wait));
        session.record(Event::State { state: SessionState::Paused { reason: Pause::Guidance } });
        session.record(Event::Requested { control_request: ControlRequest::GoOn });
    }
    assert_eq!(session.run(plain), "Judge2");
}

#[test]
fn a_panel_goes_on_only_while_most_seats_remain() {
    let mut session = TestSession::new(json!({"mode": "panel", "agents": 4}));
    let turn_requests = session.turn_requests();
    for turn_request in turn_requests[..2].iter() {
        session.submit_reply(turn_request, "Yes.");
    }
    assert!(!can_continue_without(&session.transcript(), &turn_requests[3]));
    session.submit_reply(&turn_requests[2], "Yes.");
    assert!(can_continue_without(&session.transcript(), &turn_requests[3]));
}

#[test]
fn wrapping_up_goes_to_a_verdict_even_if_none_was_planned() {
    let mut session = TestSession::new(json!({"verdict": false}));
    session.submit_reply(&session.turn_requests()[0], "Yes.");
    session.record(Event::Requested { control_request: ControlRequest::WrapUp });
    assert_eq!((session.run(plain).as_str(), session.outcome().as_str()), ("Judge1", "wrapped_up"));
}

#[test]
fn a_continued_session_outlives_its_concession_and_gets_a_new_verdict() {
    let mut session = TestSession::new(json!({}));
    assert_eq!(session.run(|_| "CONCEDE".into()), "A1 Judge1");
    session.record(Event::Continued { rounds: 2, follow_up: None });
    assert!(session.transcript().verdict().is_none());
    assert_eq!(session.run(plain), "B1 A2 B2 Judge2");
    assert_eq!(session.transcript().verdict().unwrap().answer.text, "Words of Judge in round 2.");
}

#[test]
fn a_contrarian_that_was_due_speaks_when_the_debate_is_continued() {
    let mut session =
        TestSession::new(json!({"rounds": 1, "contrarian_every": 1, "verdict": false}));
    assert_eq!(session.run(plain), "A1 B1");
    session.record(Event::Continued { rounds: 2, follow_up: None });
    assert_eq!(session.run(plain), "Contrarian1 A2 B2");
}

#[test]
fn a_note_on_resuming_is_the_guidance_that_was_asked_for() {
    let mut session = TestSession::new(json!({"rounds": 2, "interactive": true}));
    session.run(plain);
    session.record(Event::State { state: SessionState::Paused { reason: Pause::Guidance } });
    session.record(Event::State { state: SessionState::Stopped });
    session.record(Event::Requested { control_request: ControlRequest::GoOn });
    assert_eq!(session.next(), NextStep::Wait);
    session.record(Event::Note { text: "Go deeper.".into() });
    session.record(Event::Requested { control_request: ControlRequest::GoOn });
    assert_eq!(session.run(plain), "A2 B2");
}

#[test]
fn a_fork_does_not_take_a_late_judge_for_a_debater() {
    let mut session = TestSession::new(json!({"rounds": 1, "verdict": false}));
    session.run(plain);
    session.record(Event::Requested { control_request: ControlRequest::WrapUp });
    session.run(plain);
    session.record(Event::Continued { rounds: 2, follow_up: None });
    session.run(plain);
    let fork =
        TestSession::from(fork_log(&session.transcript(), &session.log, 4).unwrap()).transcript();
    assert_eq!(fork.turns().map(|turn| turn.seat.as_str()).collect::<Vec<_>>(), ["A", "B", "A"]);
}

#[test]
fn a_fork_keeps_turns_by_number_and_starts_with_no_spend() {
    let mut session = TestSession::new(json!({"mode": "panel", "agents": 3, "rounds": 2}));
    for turn_request in session.turn_requests().iter().rev() {
        session.submit_reply(turn_request, "Yes.");
    }
    session.run(plain);
    let mut fork = TestSession::from(fork_log(&session.transcript(), &session.log, 2).unwrap());
    assert_eq!(fork.transcript().spend.tokens(), 0);
    assert_eq!(fork.run(plain), "P3.1 P1.2 P2.2 P3.2 Judge2");
    assert!(fork_log(&session.transcript(), &session.log, 7).is_none(), "turn 7 is the judge's");
}

#[test]
fn shrinking_summarises_the_oldest_rounds_then_abridges_then_gives_up() {
    let mut session = TestSession::new(json!({"rounds": 9}));
    for _ in 0..8 {
        session.submit_reply(&session.turn_requests()[0], &"word ".repeat(400));
    }
    let turn_request = session.turn_requests().remove(0);
    let mut steps = Vec::new();
    while let Some(step) = shrink(&session.transcript(), &turn_request) {
        let seat = turn_request.seat.id.clone();
        session.record(match step {
            TranscriptShortening::Summarise { through_round } => Event::Summarised {
                seat,
                through_round,
                text: "Short.".into(),
                usage: Default::default(),
            },
            TranscriptShortening::Abridge { bytes } => Event::Abridged { seat, bytes },
        });
        steps.push(step);
    }
    let summarise = |through_round| TranscriptShortening::Summarise { through_round };
    assert_eq!(steps, [summarise(2), summarise(3), TranscriptShortening::Abridge { bytes: 999 }]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, ..ProptestConfig::default() })]

    #[test]
    fn no_two_turns_share_a_number_however_a_session_is_wrapped_up_and_continued(
        request in prop::sample::select(vec![
            json!({"mode": "panel", "agents": 3}),
            json!({"style": "adversarial", "contrarian_every": 1}),
        ]),
        steps in prop::collection::vec((any::<prop::sample::Index>(), prop::bool::weighted(0.3)), 20),
    ) {
        let mut session = TestSession::new(request);
        session.record(Event::Continued { rounds: 50, follow_up: None });
        for (pick, wraps_up) in steps {
            let turn_request = pick.get(&session.turn_requests()).clone();
            session.submit_reply(&turn_request, &plain(&turn_request));
            if wraps_up {
                session.record(Event::Requested { control_request: ControlRequest::WrapUp });
                session.run(plain);
                session.record(Event::Continued { rounds: 50, follow_up: None });
            }
        }
        let number = |entry: &protocol::LogEntry| match &entry.event {
            Event::TurnFinished { turn } => Some(turn.number),
            _ => None,
        };
        let numbers: Vec<u32> = session.log.iter().filter_map(number).collect();
        prop_assert_eq!(std::collections::BTreeSet::from_iter(&numbers).len(), numbers.len());
    }

    #[test]
    fn the_order_in_which_seats_finish_changes_nothing(
        mode in prop::sample::select(vec![
            json!({"mode": "panel", "agents": 3}),
            json!({"style": "adversarial", "contrarian_every": 1}),
            json!({"mode": "critique"}),
        ]),
        rounds in 1..4u32,
        mut picks in prop::collection::vec(any::<prop::sample::Index>(), 20),
    ) {
        let mut request = mode;
        request["rounds"] = rounds.into();
        let mut orderly = TestSession::new(request.clone());
        let mut shuffled = TestSession::new(request);
        orderly.run(plain);
        let played = orderly.transcript();
        prop_assert_eq!(played.spend.calls, played.mode.max_calls(&played.spec));
        while let NextStep::Speak(turn_requests) = shuffled.next() {
            let turn_request = picks.pop().unwrap().get(&turn_requests).clone();
            shuffled.submit_reply(&turn_request, &plain(&turn_request));
        }
        let turns = |session: &TestSession| session.transcript().all_turns().map(|(_, t)| t.clone()).collect::<Vec<_>>();
        prop_assert_eq!(turns(&orderly), turns(&shuffled));
        prop_assert!(turns(&orderly).iter().zip(1..).all(|(turn, number)| turn.number == number));
    }
}
