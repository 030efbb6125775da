//! Tests of a server's clients: the command line with `--server`, and coding agents.

use std::os::unix::fs::PermissionsExt;

use testkit::{ReplyGate, RunningServer, ScriptedReply, Signal, TestMachine, assert_has};

use crate::{turn_values, world};

/// Returns a client machine that uses `server`, and has no model or database of its own.
fn laptop(world: &TestMachine, server: &RunningServer) -> TestMachine {
    let mut laptop = world.with("MODELRUNNER_HOME", world.home.join("laptop").display());
    laptop.unset("OPENAI_BASE_URL").unset("OPENAI_API_KEY").set("MODELRUNNER_URL", server.url());
    laptop
}

#[test]
fn every_session_command_works_on_a_server_after_a_login() {
    world(|world| {
        let server = world.serve("");
        let token = world.add_account("ada", "admin");
        let laptop = laptop(&world, &server);
        assert_has!(laptop.run("sessions").exits(1).stderr, "modelrunner login");
        let mut login = laptop.start("login", &[]);
        login.type_in(format!("{token}\n"));
        assert_has!(login.finish().exits(0).stderr, "Logged in as ada");
        assert_eq!(
            laptop.state().join("logins.json").metadata().unwrap().permissions().mode() & 0o77,
            0
        );

        world.write("notes.txt", "Twelve of us.");
        world.mock.respond(|call| call.run_then_answer("echo made > a.txt"));
        let ran = laptop.run("critique Plan --backend openai --max-rounds 1 --context notes.txt --tools --output plan.md");
        assert_has!(ran.exits(0).stdout, "Words of Creator1.", "Words of Critic1.");
        assert_has!(world.mock.call("Critic1").text, "Twelve of us.");
        assert_eq!(world.read("plan.md"), "Words of Creator1.\n");
        laptop.run("sessions latest --files out").exits(0);
        assert_eq!(world.read("out/Creator/a.txt"), "made\n");
        world.mock.respond(|call| call.plain());

        let id = laptop.detach("debate Monorepo --backend openai --max-rounds 2 --interactive");
        laptop.reaches(&id, "paused");
        for (line, expected) in [
            ("queue", "Monorepo"),
            ("note latest Be brief", "note"),
            ("stop latest", "Stop"),
            ("verdict latest", "Words of Judge."),
            ("fork latest --turn 1 --detach", "watch"),
            ("search plan", "critique"),
            ("export latest", "Monorepo"),
            ("queue clear", ""),
            ("sessions", "Plan"),
        ] {
            let output = laptop.run(line).exits(0);
            assert_has!(output.stdout + &output.stderr, expected);
        }
        assert_has!(laptop.run("debate X --max-rounds 0").exits(2).stderr, "1 to 100 rounds");
        assert_has!(laptop.run("backup").exits(2).stderr, "Run it on the server");
        assert!(!laptop.state().join("postgres").exists());

        laptop.run("logout").exits(0);
        laptop.run("sessions").exits(1);
        laptop.with("MODELRUNNER_TOKEN", token).run("sessions").exits(0);
    });
}

#[test]
fn a_remote_command_outlasts_a_restart_of_its_server() {
    world(|world| {
        let _worker = world.start("worker", &[]);
        let gate = ReplyGate::default();
        world.mock.at("B1", ScriptedReply::hold(&gate));
        let server = world.serve("--no-worker");
        let command =
            laptop(&world, &server).start("debate X --backend openai --max-rounds 1", &[]);
        command.shows("Before the gate.");
        server.process.signal(Signal::KILL);
        server.process.finish();
        gate.open();
        let _again = world
            .serve(&format!("--no-worker --port {}", server.address.rsplit(':').next().unwrap()));
        let stdout = command.finish().exits(0).stdout;
        assert_eq!(
            (stdout.matches("Before the gate.").count(), stdout.matches("After the gate.").count()),
            (1, 1)
        );
        assert_eq!(turn_values(&world.report("latest"), "seat"), ["A", "B"]);
    });
}

fn use_through_mcp(world: &TestMachine) {
    let gate = world.mock.remote_gate.clone();
    world.mock.respond(move |call| match call.label().as_str() {
        _ if call.text.contains("Never answered") => {
            ScriptedReply::hold(&testkit::ReplyGate::default())
        }
        "B1" => ScriptedReply::hold(&gate),
        "Judge" => ScriptedReply::say("## Answer\nUse a monorepo."),
        _ => call.plain(),
    });
    world.node("mcp/client.js").finish().exits(0);
    assert_has!(world.mock.call("Judge").text, "Words of");
}

#[test]
#[ignore = "needs the MCP SDK: run `make test`"]
fn the_official_mcp_client_works_over_stdio() {
    world(|world| use_through_mcp(&world));
}

#[test]
#[ignore = "needs the MCP SDK: run `make test`"]
fn the_official_mcp_client_works_over_http() {
    world(|world| {
        let server = world.serve("");
        let token = world.add_account("ada", "admin");
        use_through_mcp(&world.with("SITE", server.url()).with("TOKEN", token));
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn claude_code_finds_the_skill_and_a_changed_one_is_not_overwritten() {
    world(|mut world| {
        let path = world.install_clis().run("skill install").exits(0).stdout.trim().to_owned();
        assert_has!(
            world.read(&path),
            "model chat",
            "multi-model debate",
            "agent debate",
            "/model-chat"
        );
        world.shell("claude -p '/model-chat Build or buy?'").finish().exits(0);
        assert_has!(world.mock.call("Other").text, "modelrunner ask", "Build or buy?");
        world.write(&path, "Mine.");
        assert_has!(world.run("skill install").exits(1).stderr, "--force");
        assert_eq!(world.read(&path), "Mine.");
    });
}

#[test]
fn an_upload_that_the_server_refuses_as_too_large_names_the_limit() {
    world(|world| {
        world.configure("[limits]\nrequest_bytes = 10000\n");
        let server = world.serve("--no-worker");
        world.configure("");
        world.write(
            "big.diff",
            format!(
                "--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1,400000 @@\n{}",
                "+a line\n".repeat(400_000)
            ),
        );
        let line = format!("review --diff big.diff --backend demo --server {}", server.url());
        assert_has!(world.run(&line).stderr, "limit of 10 kB (limits.request_bytes)");
    });
}
