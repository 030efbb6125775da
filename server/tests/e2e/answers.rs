//! Tests of how a session's answer appears in each output format.

use std::net::TcpListener;

use serde_json::json;
use testkit::{ReplyGate, ScriptedReply, assert_has, assert_lacks};

use crate::{webhooks, world};

const ASK: &str = "ask Renew? --seat openai:gpt --seat openai:qwen";
const WARNED: &str = "“the rent is halved” [⚠ quotation not found]";

fn judges_reply() -> String {
    let claim = json!({
        "text": "The roof is sound",
        "holds": [{"turn": 1, "quote": "Words of Seat 11"}],
        "disputes": [{"turn": 2, "quote": "Words of Seat 21"}],
        "holds_because": "It was surveyed.",
        "disputes_because": "It leaked twice.",
    });
    format!(
        "<claim>{claim}</claim>\n\n## Answer\nRenew, since [T1: \"the rent is halved\"].\n\n\
         ## Steps\n\n| When | What |\n|---|---|\n| May | **Sign** |\n"
    )
}

#[test]
fn every_output_has_the_warning_and_the_dissent() {
    world(|world| {
        world.configure(webhooks::ALLOW);
        world.mock.at("Judge", ScriptedReply::say(judges_reply()));
        let server = world.serve("");
        let listeners = ["json", "slack"].map(|format| {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("http://{}/", listener.local_addr().unwrap());
            server.client().post("/api/v1/webhooks", json!({"url": url, "format": format})).is(201);
            listener
        });
        let deliveries =
            || listeners.each_ref().map(|listener| webhooks::receive(listener, "200 OK").1);

        let mut outputs =
            vec![world.run(&format!("{ASK} --quiet --output out.md")).exits(0).stdout];
        outputs.push(world.read("out.md"));
        outputs.push(world.run("sessions latest").exits(0).stdout);
        for format in ["md", "html", "brief", "madr"] {
            outputs.push(world.run(&format!("export latest --format {format}")).exits(0).stdout);
        }
        outputs.push(server.get("/s/latest").is(200).body);
        outputs.extend(deliveries().map(|body| body.to_string()));
        for output in outputs {
            assert_has!(output, "the rent is halved", "⚠ quotation not found", "It leaked twice.");
            assert_lacks!(output, "Seat 1 ", "Seat 2 ");
        }
        let listed = server.get("/api/v1/sessions").json()["sessions"][0]["answer"].take();
        assert_eq!(listed, format!("Renew, since {WARNED}."));

        world.run("continue latest For how long?").exits(0);
        let [json, slack] = deliveries();
        assert_eq!(json["data"]["question"], "For how long?");
        assert_has!(slack["text"].as_str().unwrap(), "For how long?*\nRenew", "\n- qwen");
    });
}

#[test]
fn what_is_forwarded_is_the_current_answer_alone() {
    world(|world| {
        world.mock.at("Judge", ScriptedReply::say("## Answer\nThe first answer."));
        world.run(ASK).exits(0);
        world.run("question latest Is my boss wrong?").exits(0);
        world.mock.at("Judge", ScriptedReply::say(judges_reply()));
        world.run("continue latest For how long?").exits(0);

        let server = world.serve("");
        let id = world.report("latest")["id"].take();
        let copied = server.get(&format!("/s/{}/download/answer.md", id.as_str().unwrap())).is(200);
        for forwarded in [copied.body, world.run("export latest --format brief").exits(0).stdout] {
            assert_has!(forwarded, "Renew?", "For how long?", "Sign", "independently");
            assert_lacks!(forwarded, "my boss", "The first answer.", " tokens");
        }
    });
}

#[test]
#[ignore = "needs script: run `make test`"]
fn a_terminal_shows_progress_and_then_the_formatted_answer() {
    world(|world| {
        world.mock.at("Judge", ScriptedReply::say(judges_reply()));
        let in_terminal = |flags: &str| {
            let command = format!("stty cols 100; modelrunner {ASK} {flags}");
            world.shell(&format!("script -qec '{command}' /dev/null")).finish().exits(0).stdout
        };
        let shown = in_terminal("");
        assert_has!(shown, "gpt", "qwen", "quotation not found", "Sign", "It leaked twice.");
        assert_lacks!(shown, "Words of Seat 11.", "**Sign**", "|---|", "<claim>", "[T1:");
        assert_eq!(shown.matches("Renew, since").count(), 1);
        assert_has!(in_terminal("--turns"), "Words of Seat 11.", "Words of Seat 21.");
        assert_has!(world.run(ASK).exits(0).stdout, "Words of Seat 11.", "**Sign**");
    });
}

#[test]
#[ignore = "needs curl: run `make test`"]
fn the_chat_api_streams_each_checked_paragraph_while_the_judge_writes() {
    world(|world| {
        let gate = ReplyGate::default();
        let ending = "\nThe last words.".to_owned();
        world.mock.at("Judge", ScriptedReply::Hold(judges_reply(), gate.clone(), ending));
        let server = world.serve("");
        let body = json!({"model": "council", "stream": true, "messages": [{"role": "user", "content": "Renew?"}]});
        world.write("request.json", body.to_string());
        let url = format!("{}/v1/chat/completions", server.url());
        let stream = world.shell(&format!("curl -sN {url} --json @request.json"));
        stream.shows(WARNED);
        gate.open();
        let chunks = stream.finish().exits(0).stdout;
        assert_has!(chunks, "The last words.", "It leaked twice.", "[DONE]");
        assert_eq!(chunks.matches("Renew, since").count(), 1);
    });
}

#[test]
fn a_fork_with_a_note_asks_every_model() {
    world(|world| {
        world.run(&format!("{ASK} --seat openai:llama")).exits(0);
        world.run("fork latest --turn 2 --note Assume-a-flood").exits(0);
        for label in ["Seat 12", "Seat 22", "Seat 32", "Judge"] {
            assert_has!(world.mock.call(label).text, "Assume-a-flood");
        }
    });
}

#[test]
#[ignore = "needs the MCP SDK: run `make test`"]
fn an_agent_sends_files_by_path_and_reads_a_long_answer_in_pages() {
    world(|world| {
        world.write("papers/lease.txt", "The rent is 900.");
        world.write("papers/.env", "PASSWORD=hunter2");
        let long =
            format!("{}\n{}The end.", judges_reply(), "A line of the plan.\n\n".repeat(2000));
        world.mock.at("Judge", ScriptedReply::say(long));
        world.node("mcp/answers.js").finish().exits(0);
        let sent = world.mock.call("Seat 11").text;
        assert_has!(sent, "The rent is 900.");
        assert_lacks!(sent, "hunter2");
    });
}
