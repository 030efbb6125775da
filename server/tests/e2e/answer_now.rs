//! Tests of "Answer now", which has the judge write the answer without the slowest seat.

use serde_json::{Value, json};
use testkit::{ReplyGate, ScriptedReply, TestMachine, assert_has, assert_lacks, until};

use crate::{turn_values, world};

const ASK: &str = "ask X --seat openai:gpt --seat openai:qwen --seat openai:slow";

/// Makes the third seat's first reply never end.
fn hold_third_seat(world: &TestMachine) {
    world.mock.respond(|call| match call.label().as_str() {
        "Seat 31" => ScriptedReply::hold(&ReplyGate::default()),
        "Judge" => ScriptedReply::say("## Answer\nYes."),
        _ => call.plain(),
    });
}

/// Queues the question, and returns its session's id once only the third seat is still writing.
fn ask_until_two_have_replied(world: &TestMachine) -> String {
    hold_third_seat(world);
    let id = world.detach(ASK);
    until("two replies and a third call", || {
        let has_two = world.report(&id)["turns"].as_array().unwrap().len() == 2;
        (has_two && world.mock.calls().len() == 3).then_some(())
    });
    id
}

#[track_caller]
fn assert_answered_without_third_seat(world: &TestMachine, report: &Value) {
    assert_eq!(report["status"], "completed");
    assert_eq!(turn_values(report, "seat")[..2], ["P1", "P2"]);
    assert_eq!(report["verdict"]["missing"][0]["seat"], "P3");
    assert_eq!(world.mock.calls().len(), 4);
}

#[test]
fn the_slowest_seat_is_cancelled_charged_and_named() {
    world(|world| {
        let _server = world.serve("");
        let id = ask_until_two_have_replied(&world);
        let output = world.run("verdict latest --now").exits(0);
        assert_has!(output.stdout, "slow was missing from round 1", "before it had replied");
        assert_answered_without_third_seat(&world, &world.report(&id));
        let slow =
            output.stderr.lines().find(|line| line.starts_with("slow ") && line.contains("token"));
        assert_lacks!(slow.unwrap(), " 0 tokens");
    });
}

#[test]
fn a_follow_up_asks_the_seat_that_was_left_out() {
    world(|world| {
        let server = world.serve("");
        let id = ask_until_two_have_replied(&world);
        let path = format!("/api/v1/sessions/{id}/verdict?wait=60");
        server.client().post(&path, json!({"now": true})).is(200);
        world.run("continue latest Why").exits(0);
        assert_has!(world.mock.call("Seat 32").text, "Why");
        assert_eq!(world.mock.calls().len(), 8);
    });
}

#[test]
fn an_agent_answers_now_over_mcp_and_the_judge_gets_its_note() {
    world(|world| {
        let server = world.serve("");
        let id = ask_until_two_have_replied(&world);
        let arguments = json!({"session_id": id, "action": "answer_now", "text": "Weigh cost."});
        let params = json!({"name": "steer_session", "arguments": arguments});
        assert_lacks!(server.client().mcp("tools/call", params), "\"isError\":true");
        world.reaches(&id, "completed");
        assert_answered_without_third_seat(&world, &world.report(&id));
        assert_has!(world.mock.call("Judge").text, "Weigh cost.");
    });
}

#[test]
fn enter_at_the_terminal_answers_now() {
    world(|world| {
        hold_third_seat(&world);
        let mut terminal = world.shell(&format!("exec script -qec 'modelrunner {ASK}' /dev/null"));
        // This line is typed before the offer, so it must not be taken for consent.
        terminal.type_in("\n");
        terminal.shows("Still waiting for slow. Press Enter");
        assert_eq!(world.report("latest")["status"], "running");
        assert_eq!(world.mock.calls().len(), 3);
        terminal.type_in("\n");
        terminal.shows("slow was missing");
        terminal.finish().exits(0);
        assert_answered_without_third_seat(&world, &world.report("latest"));
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_page_offers_it_once_the_others_have_replied() {
    world(|world| {
        hold_third_seat(&world);
        world.browse("answer-now.js");
        assert_answered_without_third_seat(&world, &world.report("latest"));
    });
}
