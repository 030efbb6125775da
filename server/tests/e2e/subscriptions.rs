//! Tests of Claude and ChatGPT subscriptions. Each CLI holds its own login, and the shell commands
//! that it runs cannot reach that login.

use std::{fs, os::unix::fs::FileExt};

use serde_json::json;
use testkit::{ReplyGate, ScriptedReply, assert_has, assert_lacks};

use crate::{
    logins::{sign_in, trust_makers},
    turn_values, world,
};

const DEBATE: &str = "debate X --agent1 claude --agent2 demo --max-rounds 1 --no-verdict";

/// Returns whether the process has a connection to port 443, where the mock serves the vendors'
/// hosts.
fn is_connected_to_vendor(pid: u32) -> bool {
    let table = fs::read_to_string("/proc/net/tcp").unwrap();
    let rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let sockets: Vec<String> = rows
        .filter(|row| row[2].ends_with(":01BB"))
        .map(|row| format!("socket:[{}]", row[9]))
        .collect();
    assert!(!sockets.is_empty(), "nothing is connected");
    let open = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    let mut targets = open.filter_map(|entry| fs::read_link(entry.path()).ok());
    targets.any(|target| sockets.contains(&target.display().to_string()))
}

fn has_in_memory(pid: u32, text: &str) -> bool {
    let memory = fs::File::open(format!("/proc/{pid}/mem")).unwrap();
    let regions = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    regions.lines().filter_map(|region| region.split_once(" rw")?.0.split_once('-')).any(|ends| {
        let [start, end] = [ends.0, ends.1].map(|end| u64::from_str_radix(end, 16).unwrap());
        let mut bytes = vec![0; (end - start) as usize];
        memory.read_exact_at(&mut bytes, start).is_ok()
            && String::from_utf8_lossy(&bytes).contains(text)
    })
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_claude_plans_token_is_neither_read_nor_relayed_and_its_model_stays() {
    world(|mut world| {
        sign_in(world.install_clis());
        for flags in ["", "--tools"] {
            let gate = ReplyGate::default();
            world.mock.at("A1", ScriptedReply::hold(&gate));
            let session = world.start(&format!("{DEBATE} {flags}"), &[]);
            let pid = session.shows("Before the gate.").id();
            assert!(has_in_memory(pid, "Before the gate."), "the probe is broken");
            assert!(
                !has_in_memory(pid, "renewed-access") && !is_connected_to_vendor(pid),
                "{flags}"
            );
            gate.open();
            session.finish().exits(0);
            assert_has!(world.mock.call("A1").body["model"], "opus");
        }
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_token_in_a_variable_goes_to_claude_code_and_not_to_its_commands() {
    world(|mut world| {
        trust_makers(world.install_clis().unset("ANTHROPIC_API_KEY").unset("ANTHROPIC_BASE_URL"));
        world.set("MODELRUNNER_SANDBOX", "landlock");
        for variable in ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN"] {
            let gate = ReplyGate::default();
            let held = gate.clone();
            world.mock.respond(move |call| match call.tool_result() {
                None => ScriptedReply::Run(
                    "env; cat /proc/*/environ /proc/*/cmdline | grep -a oat0[1]".into(),
                ),
                Some(_) => ScriptedReply::hold(&held),
            });
            let user = world.with(variable, "sk-ant-oat01-x");
            let session = user.start(DEBATE, &["--tools"]);
            assert!(!is_connected_to_vendor(session.shows("Before the gate.").id()), "{variable}");
            gate.open();
            session.finish().exits(0);
            let call = world.mock.call("A1");
            assert_eq!(call.credential, "sk-ant-oat01-x");
            assert_has!(call.tool_result().unwrap(), "TMPDIR=");
            assert_lacks!(call.tool_result().unwrap(), "oat01");
        }
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_subscribers_commands_are_steps_in_a_workspace_that_is_kept() {
    world(|mut world| {
        sign_in(world.install_clis());
        let command = "echo x >> tally; grep -c x tally; exit 3";
        world.mock.respond(move |call| call.run_then_answer(command));
        let report =
            world.run("debate X --max-rounds 2 --no-verdict --tools --json").exits(0).json();
        assert_eq!(turn_values(&report, "seat"), ["A", "B", "A", "B"]);
        for (turn, count) in report["turns"].as_array().unwrap().iter().zip([1, 1, 2, 2]) {
            let step = &turn["steps"][0];
            assert_eq!(
                json!([step["kind"], step["input"], step["output"], step["failed"]]),
                json!(["command", command, format!("{count}\n[exit status 3]"), true])
            );
        }
        assert_eq!(
            world.mock.call("A2").tools(),
            ["WebSearch", "mcp__workspace__read_page", "mcp__workspace__shell"]
        );
        assert_eq!(world.mock.call("B2").tools(), ["shell", "read_page", "web_search"]);
        world.run("sessions latest --files out").exits(0);
        assert_eq!([world.read("out/A/tally"), world.read("out/B/tally")], ["x\nx\n"; 2]);
        world.assert_no_agents();
        assert_eq!(world.workspaces().len(), 0);
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_cli_outside_the_sandbox_runs_none_of_its_own_tools() {
    world(|mut world| {
        sign_in(world.install_clis());
        let secret = world.write("../diary.txt", "CANARY");
        let mark = world.home.join("mark");
        let command = format!("touch {}; cat {}", mark.display(), secret.display());
        let patch = format!("*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch", mark.display());
        let tries = [
            ScriptedReply::Use("Bash", json!({"command": command})),
            ScriptedReply::Use("Read", json!({"file_path": secret})),
            ScriptedReply::Use("Write", json!({"file_path": mark, "content": "x"})),
            ScriptedReply::Use("exec_command", json!({"cmd": command})),
            ScriptedReply::Use("apply_patch", json!({"input": patch})),
            ScriptedReply::Run(format!("echo @{}; {command}", secret.display())),
        ];
        world.mock.respond(move |call| tries.get(call.earlier).cloned().unwrap_or(call.plain()));
        world.run("debate X --max-rounds 1 --no-verdict --tools --network none").exits(0);
        assert!(!mark.exists());
        for (seat, tool) in [("A1", "mcp__workspace__shell"), ("B1", "shell")] {
            let last = world.mock.call(seat);
            assert_eq!((last.earlier, last.tools()), (6, vec![tool.to_owned()]));
            assert_lacks!(last.text, "CANARY");
        }
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_chatgpt_workspace_gets_its_own_models_host_and_headers() {
    world(|mut world| {
        sign_in(world.install_clis());
        for flags in ["", "--tools", "--tools --no-sandbox"] {
            let report = world.run(&format!("prompt X --backend codex --json {flags}")).exits(0);
            assert_eq!(report.json()["turns"][0]["agent"]["model"], "the-plans-model");
            let call = world.mock.call("Assistant");
            assert_eq!(
                (call.header("version"), call.tools().is_empty()),
                ("0.177.3", flags.is_empty())
            );
        }
        assert_has!(
            world.run("prompt X --backend codex:gpt-6.3-astra").exits(1).stderr,
            "model is not supported",
            "Give the seat a model that this account can use"
        );
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_stored_login_goes_only_to_its_maker() {
    world(|mut world| {
        let elsewhere = world.mock.url();
        sign_in(world.install_clis());
        world.set("ANTHROPIC_BASE_URL", "https://models.example");
        world.set("OPENAI_BASE_URL", format!("{elsewhere}/v1"));
        for flags in ["", "--tools"] {
            world.run(&format!("prompt X --backend codex {flags}")).exits(0);
            let refused = world.run(&format!("prompt X --backend claude {flags}")).exits(1);
            assert_has!(refused.stderr, "a stored login goes only to Anthropic", "Unset it");
        }
        let calls = world.mock.calls();
        assert_eq!(
            calls.iter().map(|call| call.header("host")).collect::<Vec<_>>(),
            ["us.chatgpt.com"; 2]
        );
        let backends = world.run("doctor --json").exits(0).json()["backends"].take();
        assert_has!(backends[0], r#""ready":false"#, "ANTHROPIC_BASE_URL names another server");
        assert_has!(backends[1], r#""ready":true"#, "not at OPENAI_BASE_URL");

        // A proxy on the user's own machine is not a third party, so it may receive the
        // subscription's login token.
        world.set("ANTHROPIC_BASE_URL", &elsewhere);
        world.run("prompt X --backend claude --tools").exits(0);
        let calls = world.mock.calls();

        // Claude Code does not fall back on the subscription login when the credentials for the
        // server at `ANTHROPIC_BASE_URL` fail.
        world.mock.at("Assistant", ScriptedReply::Fail("bad key", None));
        world.write("../.claude/settings.json", r#"{"apiKeyHelper": "exit 1"}"#);
        world.run("prompt X --backend claude").exits(1);
        world.set("ANTHROPIC_API_KEY", "their-key").set("ANTHROPIC_CUSTOM_HEADERS", "A: b");
        world.write("../.claude/settings.json", "{}");
        world.run("prompt X --backend claude").exits(1);
        assert_eq!(world.mock.call("Assistant").credential, "their-key");
        for call in &world.mock.calls()[calls.len()..] {
            assert_lacks!(call.header("authorization"), "old", "renewed-access");
        }
    });
}
