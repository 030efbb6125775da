//! Tests of killed, stopped and frozen processes, one case at a time. The tests in `faults/` mix
//! these cases at random.

use testkit::{ReplyGate, ScriptedReply, Signal, assert_has, until};

use crate::{turn_values, world};

/// A lease that ends only when the test calls `expire_leases`.
const LONG_LEASE: &str = "[worker]\nlease_seconds = 3600\n";

#[test]
fn a_killed_command_is_interrupted_and_two_resumes_run_it_once() {
    world(|world| {
        let gate = ReplyGate::default();
        world.mock.at("B1", ScriptedReply::hold(&gate));
        let debate = world.start("debate X --backend openai --max-rounds 2 --no-verdict", &[]);
        debate.shows("Before the gate.").signal(Signal::KILL);
        debate.finish();
        assert_eq!(world.report("latest")["status"], "interrupted");

        let resumes = [world.start("resume latest", &[]), world.start("resume latest", &[])];
        for resume in &resumes {
            resume.shows("Before the gate.");
        }
        gate.open();
        for resume in resumes {
            assert_has!(resume.finish().exits(0).stdout, "Words of B2.");
        }
        assert_eq!(world.mock.labels(), "A1 B1 B1 A2 B2");
        let spend = world.report("latest")["spend"].take();
        assert_eq!((&spend["calls"], &spend["estimated"]), (&5.into(), &true.into()));
    });
}

#[test]
fn after_a_killed_server_a_half_done_round_keeps_its_finished_seats() {
    world(|world| {
        world.configure(LONG_LEASE);
        let server = world.serve("");
        let gate = ReplyGate::default();
        world.mock.at("Pragmatist1", ScriptedReply::hold(&gate));
        let id = world.detach("chat X --backend openai --agents 3 --rounds 1 --no-verdict");
        until("two seats", || (turn_values(&world.report(&id), "seat").len() == 2).then_some(()));
        server.process.signal(Signal::KILL);
        gate.open();
        world.configure("");
        let _server = world.serve("");
        world.expire_leases();
        assert_eq!(turn_values(&world.reaches(&id, "completed"), "seat"), ["P1", "P2", "P3"]);
        assert_eq!((world.mock.calls().len(), world.mock.call("Pragmatist1").earlier), (4, 1));
    });
}

#[test]
fn sigterm_hands_a_session_back_without_waiting_for_its_turn() {
    world(|world| {
        world.configure(LONG_LEASE);
        let server = world.serve("");
        let gate = ReplyGate::default();
        world.mock.at("B1", ScriptedReply::hold(&gate));
        let id = world.detach("debate X --backend openai --max-rounds 1 --no-verdict");
        world.mock.call("B1");
        server.process.signal(Signal::TERM);
        server.process.finish().exits(0);
        assert_eq!(world.report(&id)["status"], "queued");
        gate.open();
        let _worker = world.start("worker", &[]);
        world.reaches(&id, "completed");
        assert_eq!(world.mock.labels(), "A1 B1 B1");
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_worker_that_wakes_after_losing_its_session_writes_nothing_and_ends_its_agents() {
    world(|mut world| {
        let _server = world.install_clis().serve("--no-worker");
        world.configure(LONG_LEASE);
        let frozen = world.start("worker", &[]);
        let stale = ReplyGate::default();
        let held = stale.clone();
        world.mock.respond(move |call| match (call.label().as_str(), call.earlier) {
            ("B1", 0) => ScriptedReply::hold(&held),
            _ => call.plain(),
        });
        let id = world.detach("debate X --max-rounds 2 --no-verdict");
        world.mock.call("B1");
        frozen.signal(Signal::STOP);
        world.expire_leases();
        world.configure("");
        let _other = world.start("worker", &[]);
        let finished = world.reaches(&id, "completed");

        stale.open();
        frozen.signal(Signal::CONT);
        frozen.shows("taken the session over");
        world.assert_no_agents();
        assert_eq!(world.report(&id), finished);
        assert_eq!(world.mock.labels(), "A1 B1 B1 A2 B2");
    });
}
