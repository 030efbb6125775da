//! Tests that a mode defined outside the product, in `server/tests/brainstorm`, works through every
//! interface.

use std::path::Path;

use serde_json::json;
use testkit::{ScriptedReply, TestMachine, assert_has, assert_lacks};

use crate::turn_values;

fn world(test: impl FnOnce(TestMachine)) {
    let binary =
        Path::new(env!("CARGO_BIN_EXE_modelrunner")).with_file_name("examples/with-brainstorm");
    assert!(binary.exists(), "run `cargo test --workspace`, which also builds the examples");
    testkit::isolated(binary.to_str().unwrap(), test);
}

fn script_seats(world: &TestMachine) {
    world.mock.respond(|call| {
        if call.text.contains("You are the editor.") {
            ScriptedReply::say("The shortlist.")
        } else {
            ScriptedReply::say(r#"An idea. <stance>{"position": "Try it."}</stance>"#)
        }
    });
}

#[test]
fn its_command_runs_its_phases_and_each_sees_what_it_should() {
    world(|world| {
        script_seats(&world);
        let help = world.run("ideas --help").exits(0).stdout;
        assert_has!(help, "<PROBLEM>", "--daring", "--editor", "--seat", "--max-tokens");
        assert_lacks!(help, "--judge", "--style", "--option");
        assert_has!(world.run("ideas X --daring mad").exits(2).stderr, "one of: safe, wild");

        let line = "ideas Parking --backend openai --agents 2 --daring wild --output list.md";
        assert_has!(world.run(line).exits(0).stdout, "Stance: Try it.", "── Editor");
        assert_eq!(world.read("list.md"), "The shortlist.\n");
        assert_eq!(turn_values(&world.report("latest"), "seat"), ["P1", "P2", "Editor"]);
        let calls = world.mock.calls();
        for thinker in &calls[..2] {
            assert_has!(thinker.text, "Give one wild idea.");
            assert_lacks!(thinker.text, "An idea.");
        }
        assert_eq!(calls[2].text.matches("An idea.").count(), 2);
        assert_lacks!(calls[2].text, "seat=");

        world.run("continue latest Cheaper?").exits(0);
        world.run("fork latest --turn 2").exits(0);
        assert_eq!(world.report("latest")["result"], "The shortlist.");
        for format in ["md", "html"] {
            let export = world.run(&format!("export latest --format {format}")).exits(0).stdout;
            assert_has!(export, "brainstorm", "The shortlist.");
        }
        let file = world.write("one.json", world.run("export latest --json").exits(0).stdout);
        let other = world.with("MODELRUNNER_HOME", world.home.join("other").display());
        other.start("import", &[file.to_str().unwrap()]).finish().exits(0);
        assert_eq!(other.report("latest")["turns"], world.report("latest")["turns"]);
    });
}

#[test]
fn the_api_batch_files_and_mcp_offer_it() {
    world(|world| {
        script_seats(&world);
        let server = world.serve("");
        let client = server.client();
        let job =
            json!({"mode": "brainstorm", "topic": "X", "backend": "openai", "daring": "wild"});
        let schemas = &client.get("/api/v1/openapi.json").json()["components"]["schemas"];
        assert_has!(schemas["Mode"].to_string(), "brainstorm");
        assert_eq!(schemas["Request"]["properties"]["daring"]["enum"], json!(["safe", "wild"]));
        assert_eq!(world.report(&client.argue(job.clone()))["result"], "The shortlist.");
        let refusal =
            client.post("/api/v1/sessions", json!({"topic": "X", "daring": "wild"})).is(400);
        assert_eq!(refusal.json()["error"]["field"], "daring");

        world.write("jobs.json", job.to_string());
        world.run("queue add jobs.json").exits(0);
        world.reaches("latest", "completed");

        assert_has!(
            client.mcp("tools/list", json!({})),
            "start_brainstorm",
            "\"daring\"",
            "\"editor\""
        );
        let arguments = json!({"problem": "Through MCP", "backend": "openai", "editor": "openai:own", "max_tokens": 9000});
        assert_has!(
            client.mcp("tools/call", json!({"name": "start_brainstorm", "arguments": arguments})),
            "session_id"
        );
        let report = world.reaches("latest", "completed");
        assert_eq!(
            (&report["topic"], &report["seats"][3]["agent"]["model"]),
            (&json!("Through MCP"), &json!("own"))
        );
        let listed = client.get("/api/v1/sessions?mode=brainstorm").json();
        assert_eq!(listed["sessions"].as_array().unwrap().len(), 3);
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_pages_start_and_show_it() {
    world(|world| world.browse("added-mode.js"));
}
