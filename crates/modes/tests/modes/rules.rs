use modelrunner_modes::{Next, Shrink, can_go_on_without, fork_log, shrink};
use proptest::{prelude::*, test_runner::RngSeed};
use protocol::{ControlRequest, Event, Failure, FailureKind, Pause, State};
use serde_json::json;

use crate::table::{Table, label, plain, with_stance};

#[test]
fn the_contrarian_speaks_after_every_nth_round_but_the_last() {
    let mut table = Table::new(json!({"rounds": 4, "contrarian_every": 2}));
    assert_eq!(table.play(plain), "A1 B1 A2 B2 Contrarian2 A3 B3 A4 B4 Judge4");
    assert_eq!(table.outcome(), "max_rounds");
}

#[test]
fn a_concession_ends_the_debate_at_once_and_the_other_seat_wins() {
    let mut table = Table::new(json!({"style": "adversarial"}));
    let order = table.play(|ask| if label(ask) == "A2" { "CONCEDE".into() } else { plain(ask) });
    assert_eq!((order.as_str(), table.outcome().as_str()), ("A1 B1 A2 Judge2", "concession B"));
}

#[test]
fn only_debaters_and_critics_can_concede() {
    let concede = |who: &'static str| {
        move |ask: &_| if label(ask).starts_with(who) { "CONCEDE".into() } else { plain(ask) }
    };
    for (request, who, outcome) in [
        (json!({"rounds": 2, "contrarian_every": 1}), "Contrarian", "max_rounds"),
        (json!({"mode": "panel", "rounds": 2}), "P1", "max_rounds"),
        (json!({"mode": "critique"}), "Creator", "max_rounds"),
        (json!({"mode": "critique"}), "Critic", "concession Creator"),
    ] {
        let mut table = Table::new(request);
        table.play(concede(who));
        assert_eq!(table.outcome(), outcome, "{who}");
    }
}

#[test]
fn a_critiques_result_is_its_last_draft() {
    let mut table = Table::new(json!({"mode": "critique", "rounds": 2}));
    assert_eq!(table.play(plain), "Creator1 Critic1 Creator2 Critic2");
    assert_eq!(table.transcript().result().unwrap().text, "Words of Creator in round 2.");
}

#[test]
fn a_session_settles_after_two_rounds_in_which_nobody_moved() {
    let request =
        json!({"rounds": 9, "until_settled": true, "options": ["x", "y"], "verdict": false});
    let last_round = |reply: &dyn Fn(&_) -> String| {
        let mut table = Table::new(request.clone());
        table.play(reply);
        (table.transcript().round(), table.outcome())
    };
    assert_eq!(last_round(&|ask| with_stance(ask, false, "x")), (3, "settled".into()));
    assert_eq!(last_round(&|ask| with_stance(ask, label(ask) == "B3", "x")), (5, "settled".into()));
    let silent_switch = |ask: &modelrunner_modes::TurnRequest| {
        with_stance(ask, false, if ask.round < 3 { "x" } else { "y" })
    };
    assert_eq!(last_round(&silent_switch), (5, "settled".into()));
    assert_eq!(last_round(&plain), (9, "max_rounds".into()));
}

#[test]
fn a_seat_that_was_skipped_has_not_held_still() {
    let mut table = Table::new(
        json!({"mode": "panel", "agents": 3, "rounds": 4, "until_settled": true, "verdict": false}),
    );
    while let Next::Speak(asks) = table.next() {
        let ask = &asks[0];
        if label(ask) == "P3.3" {
            let failure = Failure::new(FailureKind::Dropped, "Gone");
            table.record(Event::SeatSkipped { seat: ask.seat.id.clone(), round: 3, failure });
        } else {
            table.say(ask, &with_stance(ask, false, "x"));
        }
    }
    assert_eq!(table.transcript().round(), 4);
}

#[test]
fn an_interactive_panel_waits_after_each_round() {
    let mut table =
        Table::new(json!({"mode": "panel", "agents": 2, "rounds": 2, "interactive": true}));
    for expected in ["P1.1 P2.1", "P1.2 P2.2"] {
        assert_eq!((table.play(plain).as_str(), table.next()), (expected, Next::Wait));
        table.record(Event::State { state: State::Paused { reason: Pause::Guidance } });
        table.record(Event::Requested { control_request: ControlRequest::GoOn });
    }
    assert_eq!(table.play(plain), "Judge2");
}

#[test]
fn a_panel_goes_on_only_while_most_seats_remain() {
    let mut table = Table::new(json!({"mode": "panel", "agents": 4}));
    let asks = table.asks();
    for ask in asks[..2].iter() {
        table.say(ask, "Yes.");
    }
    assert!(!can_go_on_without(&table.transcript(), &asks[3]));
    table.say(&asks[2], "Yes.");
    assert!(can_go_on_without(&table.transcript(), &asks[3]));
}

#[test]
fn wrapping_up_goes_to_a_verdict_even_if_none_was_planned() {
    let mut table = Table::new(json!({"verdict": false}));
    table.say(&table.asks()[0], "Yes.");
    table.record(Event::Requested { control_request: ControlRequest::WrapUp });
    assert_eq!((table.play(plain).as_str(), table.outcome().as_str()), ("Judge1", "wrapped_up"));
}

#[test]
fn a_continued_session_outlives_its_concession_and_gets_a_new_verdict() {
    let mut table = Table::new(json!({}));
    assert_eq!(table.play(|_| "CONCEDE".into()), "A1 Judge1");
    table.record(Event::Continued { rounds: 2, follow_up: None });
    assert!(table.transcript().verdict().is_none());
    assert_eq!(table.play(plain), "B1 A2 B2 Judge2");
    assert_eq!(table.transcript().verdict().unwrap().answer.text, "Words of Judge in round 2.");
}

#[test]
fn a_contrarian_that_was_due_speaks_when_the_debate_is_continued() {
    let mut table = Table::new(json!({"rounds": 1, "contrarian_every": 1, "verdict": false}));
    assert_eq!(table.play(plain), "A1 B1");
    table.record(Event::Continued { rounds: 2, follow_up: None });
    assert_eq!(table.play(plain), "Contrarian1 A2 B2");
}

#[test]
fn a_note_on_resuming_is_the_guidance_that_was_asked_for() {
    let mut table = Table::new(json!({"rounds": 2, "interactive": true}));
    table.play(plain);
    table.record(Event::State { state: State::Paused { reason: Pause::Guidance } });
    table.record(Event::State { state: State::Stopped });
    table.record(Event::Requested { control_request: ControlRequest::GoOn });
    assert_eq!(table.next(), Next::Wait);
    table.record(Event::Note { text: "Go deeper.".into() });
    table.record(Event::Requested { control_request: ControlRequest::GoOn });
    assert_eq!(table.play(plain), "A2 B2");
}

#[test]
fn a_fork_does_not_take_a_late_judge_for_a_debater() {
    let mut table = Table::new(json!({"rounds": 1, "verdict": false}));
    table.play(plain);
    table.record(Event::Requested { control_request: ControlRequest::WrapUp });
    table.play(plain);
    table.record(Event::Continued { rounds: 2, follow_up: None });
    table.play(plain);
    let fork = Table::from(fork_log(&table.transcript(), &table.log, 4).unwrap()).transcript();
    assert_eq!(fork.turns().map(|turn| turn.seat.as_str()).collect::<Vec<_>>(), ["A", "B", "A"]);
}

#[test]
fn a_fork_keeps_turns_by_number_and_starts_with_no_spend() {
    let mut table = Table::new(json!({"mode": "panel", "agents": 3, "rounds": 2}));
    for ask in table.asks().iter().rev() {
        table.say(ask, "Yes.");
    }
    table.play(plain);
    let mut fork = Table::from(fork_log(&table.transcript(), &table.log, 2).unwrap());
    assert_eq!(fork.transcript().spend.tokens(), 0);
    assert_eq!(fork.play(plain), "P3.1 P1.2 P2.2 P3.2 Judge2");
    assert!(fork_log(&table.transcript(), &table.log, 7).is_none(), "turn 7 is the judge's");
}

#[test]
fn shrinking_summarises_the_oldest_rounds_then_abridges_then_gives_up() {
    let mut table = Table::new(json!({"rounds": 9}));
    for _ in 0..8 {
        table.say(&table.asks()[0], &"word ".repeat(400));
    }
    let ask = table.asks().remove(0);
    let mut steps = Vec::new();
    while let Some(step) = shrink(&table.transcript(), &ask) {
        let seat = ask.seat.id.clone();
        table.record(match step {
            Shrink::Summarise { through_round } => Event::Summarised {
                seat,
                through_round,
                text: "Short.".into(),
                usage: Default::default(),
            },
            Shrink::Abridge { bytes } => Event::Abridged { seat, bytes },
        });
        steps.push(step);
    }
    let summarise = |through_round| Shrink::Summarise { through_round };
    assert_eq!(steps, [summarise(2), summarise(3), Shrink::Abridge { bytes: 999 }]);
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
        let mut table = Table::new(request);
        table.record(Event::Continued { rounds: 50, follow_up: None });
        for (pick, wraps_up) in steps {
            let ask = pick.get(&table.asks()).clone();
            table.say(&ask, &plain(&ask));
            if wraps_up {
                table.record(Event::Requested { control_request: ControlRequest::WrapUp });
                table.play(plain);
                table.record(Event::Continued { rounds: 50, follow_up: None });
            }
        }
        let number = |recorded: &protocol::LogEntry| match &recorded.event {
            Event::TurnFinished { turn } => Some(turn.number),
            _ => None,
        };
        let numbers: Vec<u32> = table.log.iter().filter_map(number).collect();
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
        let mut orderly = Table::new(request.clone());
        let mut shuffled = Table::new(request);
        orderly.play(plain);
        let played = orderly.transcript();
        prop_assert_eq!(played.spend.calls, played.mode.most_calls(&played.spec));
        while let Next::Speak(asks) = shuffled.next() {
            let ask = picks.pop().unwrap().get(&asks).clone();
            shuffled.say(&ask, &plain(&ask));
        }
        let turns = |table: &Table| table.transcript().all_turns().map(|(_, t)| t.clone()).collect::<Vec<_>>();
        prop_assert_eq!(turns(&orderly), turns(&shuffled));
        prop_assert!(turns(&orderly).iter().zip(1..).all(|(turn, number)| turn.number == number));
    }
}
