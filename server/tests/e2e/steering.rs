//! Tests of steering a session from another terminal: notes, pausing, stopping, continuing and
//! forking.

use testkit::{ReplyGate, RunningProcess, ScriptedReply, TestMachine, assert_has, assert_lacks};

use crate::{turn_values, world};

/// Starts a debate, and holds it in the middle of B's first turn until the returned gate is opened.
fn held_debate(world: &TestMachine, flags: &str) -> (RunningProcess, ReplyGate) {
    let gate = ReplyGate::default();
    world.mock.at("B1", ScriptedReply::hold(&gate));
    let debate = world.start(&format!("debate X --backend openai --max-rounds 2 {flags}"), &[]);
    debate.shows("Before the gate.");
    (debate, gate)
}

#[test]
fn a_pause_keeps_the_turn_in_flight_and_a_note_reaches_every_seat() {
    world(|world| {
        let (debate, gate) = held_debate(&world, "");
        world.run("note latest Mind the budget.").exits(0);
        world.run("pause latest").exits(0);
        gate.open();
        assert_eq!(turn_values(&world.reaches("latest", "paused"), "seat"), ["A", "B"]);
        assert_eq!(world.mock.labels(), "A1 B1");
        assert_has!(world.run("resume latest").exits(0).stderr, "Following it");
        assert_has!(debate.finish().exits(0).stdout, "Note: Mind the budget.", "Words of B2.");
        for seat in ["A2", "B2", "Judge"] {
            assert_eq!(world.mock.call(seat).text.matches("Mind the budget.").count(), 1);
        }
    });
}

#[test]
fn a_stop_ends_the_turn_in_flight_and_can_be_resumed() {
    world(|world| {
        let (debate, gate) = held_debate(&world, "--no-verdict");
        world.run("stop latest").exits(0);
        assert_has!(debate.finish().exits(1).stderr, "Stopped.");
        gate.open();
        world.run("resume latest").exits(0);
        assert_eq!(world.mock.labels(), "A1 B1 B1 A2 B2");
    });
}

#[test]
fn wrapping_up_goes_to_the_verdict() {
    world(|world| {
        let (debate, gate) = held_debate(&world, "--no-verdict");
        world.run("wrap-up latest --detach").exits(0);
        gate.open();
        assert_has!(debate.finish().exits(0).stderr, "Wrapped up early");
        assert_eq!(world.mock.labels(), "A1 B1 Judge");
    });
}

#[test]
fn a_finished_session_continues_with_a_follow_up() {
    world(|world| {
        world.run("debate X --backend openai --max-rounds 1").exits(0);
        assert_has!(world.run("note latest Too late").exits(1).stderr, "Continue it");
        assert_has!(world.run("continue latest --rounds 100").exits(2).stderr, "limits.rounds");
        let output = world.run("continue latest What about cost? --rounds 2").exits(0);
        assert_lacks!(output.stdout, "Words of A1.");
        assert_eq!(world.mock.labels(), "A1 B1 Judge A2 B2 A3 B3 Judge");
        assert_has!(world.mock.call("A2").text, "Words of B1.", "<follow_up>\nWhat about cost?");
    });
}

#[test]
fn a_fork_takes_other_seats_and_leaves_the_original_as_it_was() {
    world(|world| {
        let original = world.run("debate X --backend openai --max-rounds 2 --json").exits(0).json();
        let id = original["id"].as_str().unwrap();
        assert_has!(
            world.run(&format!("fork {id} --turn 9")).exits(2).stderr,
            "The last turn is 4"
        );
        let fork = world
            .run(&format!("fork {id} --turn 1 --agent2 openai:other --note Reconsider --json"))
            .exits(0)
            .json();
        assert_eq!(world.mock.labels(), "A1 B1 A2 B2 Judge B1 A2 B2 Judge");
        let first = world.mock.call("B1");
        assert_eq!(first.body["model"], "other");
        assert_has!(first.text, "Words of A1.", "Reconsider");
        assert_lacks!(first.text, "Words of A2.");
        assert_eq!((&fork["forked_from"], &fork["spend"]["calls"]), (&original["id"], &4.into()));
        assert_eq!(world.report(id), original);
    });
}

#[test]
fn a_note_that_no_seat_would_see_is_refused() {
    world(|world| {
        let gate = ReplyGate::default();
        world.mock.at("Judge", ScriptedReply::hold(&gate));
        let debate = world.start("debate X --backend openai --max-rounds 1", &[]);
        world.mock.call("Judge");
        assert_has!(world.run("note latest Late").exits(1).stderr, "answer is being written");
        gate.open();
        debate.finish().exits(0);
    });
}

#[test]
fn a_verdict_that_fails_to_be_rewritten_is_kept() {
    world(|world| {
        world.run("debate X --backend openai --max-rounds 1").exits(0);
        world.mock.at("Judge", ScriptedReply::Fail("bad key", None));
        let failed = world.start("verdict latest --output", &["my verdict.md"]).finish().exits(1);
        assert_has!(failed.stderr, "--output 'my verdict.md'`");
        assert_has!(world.read("my verdict.md"), "Words of Judge.");
    });
}

#[test]
fn a_fork_has_the_seats_that_its_parent_has_now() {
    world(|world| {
        world.mock.at("B1", ScriptedReply::Fail("bad key", None));
        world.run("debate X --backend openai --max-rounds 1 --no-verdict").exits(1);
        world.run("resume latest --agent2 demo").exits(0);
        assert_eq!(
            world.run("fork latest --turn 1 --json").exits(0).json()["seats"][1]["agent"]["backend"],
            "demo"
        );
    });
}

#[test]
fn a_summary_that_fails_gives_its_own_cause() {
    world(|world| {
        world.mock.respond(|call| match call.label().as_str() {
            "A3" => ScriptedReply::Fail("too long", None),
            "Summary" => ScriptedReply::Fail("bad key", None),
            _ => call.plain(),
        });
        let report = world.run("debate X --backend openai --json").exits(1).json();
        assert_eq!(report["failure"]["kind"], "auth");
    });
}

#[test]
fn the_stop_button_stops_even_if_the_note_beside_it_is_refused() {
    world(|world| {
        let server = world.serve("");
        world.mock.at("Judge", ScriptedReply::hold(&ReplyGate::default()));
        let id = server.client().post("/api/v1/sessions", crate::debate("X")).id();
        world.mock.call("Judge");
        let order = format!("form[id]={id}&form[action]=stop&form[text]=Late");
        assert_has!(server.client().form("/page-data/steer", &order).body, "no seat would see");
        world.reaches(&id, "stopped");
    });
}
