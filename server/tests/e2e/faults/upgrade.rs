//! Leaves sessions in the middle of a turn for the cluster to take over. If
//! `MODELRUNNER_TEST_RELEASED` names an earlier release's binary, that takeover is an upgrade.

use std::env;

use testkit::{MockModelCall, ReplyGate, ScriptedReply, Signal, TestMachine, until};

use super::{
    client::RetryingClient,
    histories::review_diff,
    replies::reply,
    sessions::{KINDS, RELEASED_KINDS},
};

pub const BRANCH: &str = "left-in-flight";

pub struct SessionsInFlight {
    /// The id of a session of each of the first [`KINDS`].
    pub sessions: Vec<String>,
    /// The id of the first review of [`BRANCH`].
    pub review: String,
}

/// Ends a server while each of its sessions is in the middle of a turn. Any four consecutive seeds
/// cover a kill and a termination, each while the review finds and while it checks.
pub fn leave_in_flight(world: &TestMachine, seed: u64) -> SessionsInFlight {
    let world = match env::var_os("MODELRUNNER_TEST_RELEASED") {
        Some(binary) => world.with_binary(binary.as_ref()),
        None => world.clone(),
    };
    let signal = [Signal::KILL, Signal::TERM][seed as usize % 2];
    let holds_finder = seed % 4 >= 2;
    let is_held = move |call: &MockModelCall| match call.label().as_str() {
        "A2" | "Creator2" | "Pragmatist2" | "Assistant" => true,
        "Finder" => holds_finder && call.body["model"] == "b",
        "Checker" => true,
        // Only the council has these models, and its second round is its rebuttal.
        label => label.ends_with('2') && call.body["model"] == "a",
    };
    let before = world.mock.calls().len();
    world.mock.respond(move |call| {
        if is_held(call) { ScriptedReply::hold(&ReplyGate::default()) } else { reply(call) }
    });
    world.configure("[worker]\nlease_seconds = 2\nsessions = 10\n");
    let mut server = world.serve("");
    let sessions = KINDS[..RELEASED_KINDS].iter().map(|kind| world.detach(kind)).collect();
    let review = review_diff(&RetryingClient::new(&[&server.address]), BRANCH, 0);
    until("a turn of each session", || {
        let calls = world.mock.calls().split_off(before);
        (calls.iter().filter(|call| is_held(call)).count() > RELEASED_KINDS).then_some(())
    });
    server.process.signal(signal);
    server.process.wait();
    world.mock.respond(reply);
    SessionsInFlight { sessions, review }
}
