//! Tests of how each kind of failed model call is handled, through each backend.

use std::time::{SystemTime, UNIX_EPOCH};

use testkit::{ReplyGate, ScriptedReply, TestMachine, assert_has, assert_lacks};

use crate::{turn_values, world};

const QUICK_RETRIES: &str = "[limits]\nbackoff_millis = 10\nretries = 3\n";

fn each_failure_is_handled_as_what_it_is(world: &TestMachine, backend: &str) {
    world.configure(QUICK_RETRIES);
    let prompt = || world.run(&format!("prompt Hi --backend {backend} --json"));
    for (script, kind, fix) in [
        (ScriptedReply::Fail("bad key", None), "auth", "_API_KEY"),
        (ScriptedReply::Fail("no credit", None), "no_credit", "Add credit"),
        (
            ScriptedReply::Fail("no model", None),
            "unknown_model",
            "a model that this account can use",
        ),
        (ScriptedReply::Fail("overloaded", None), "overloaded", "modelrunner resume"),
        (ScriptedReply::Fail("too long", None), "context_overflow", "Use less context"),
        (ScriptedReply::Refuse, "refusal", "Reword"),
        (ScriptedReply::say(""), "empty", "empty"),
    ] {
        world.mock.respond(move |_| script.clone());
        let output = prompt().exits(1);
        let report = output.json();
        assert_eq!(
            (&report["status"], &report["failure"]["kind"]),
            (&"failed".into(), &kind.into()),
            "{report}"
        );
        assert_eq!(turn_values(&report, "text").len(), 0, "an error was stored as words");
        let attempts = match kind {
            "overloaded" => 4,
            "empty" => 2,
            _ => 1,
        };
        assert_eq!(report["spend"]["calls"], attempts, "{kind}");
        assert_has!(output.stderr, fix);
        assert_lacks!(output.stderr + &output.stdout, TestMachine::KEY);
    }

    world.mock.respond(|_| ScriptedReply::HitOutputLimit("Part.".into()));
    assert_eq!(turn_values(&prompt().exits(0).json(), "cut"), ["output_limit"]);

    let before = world.mock.calls().len();
    world.mock.respond(move |call| match call.earlier - before {
        0 => ScriptedReply::Drop("Abandoned words".into()),
        1 | 2 => ScriptedReply::Fail("rate limit", Some(1)),
        _ => ScriptedReply::say("Error 429: rate limit, not signed in."),
    });
    assert_eq!(
        turn_values(&prompt().exits(0).json(), "text"),
        ["Error 429: rate limit, not signed in."]
    );
    world.assert_no_agents();
}

#[test]
fn through_openai() {
    world(|world| each_failure_is_handled_as_what_it_is(&world, "openai"));
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn through_claude() {
    world(|mut world| each_failure_is_handled_as_what_it_is(world.install_clis(), "claude"));
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn through_codex() {
    world(|mut world| each_failure_is_handled_as_what_it_is(world.install_clis(), "codex"));
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_usage_limit_or_a_long_retry_after_is_waited_out_with_no_process() {
    world(|mut world| {
        let login = format!(
            "{{ ANTHROPIC_API_KEY = '', CLAUDE_CODE_OAUTH_TOKEN = '{}' }}",
            TestMachine::KEY
        );
        world.install_clis().configure(&format!("[backends.plan]\nkind = 'claude'\nenv = {login}"));
        let server = world.serve("");
        // With a subscription login, Claude Code's calls bypass our model proxy (the gateway), and
        // Claude Code does not report a Retry-After. That backend therefore has no rate limit case.
        for (backend, error) in [
            ("plan", "usage limit"),
            ("codex", "usage limit"),
            ("claude", "rate limit"),
            ("codex", "rate limit"),
        ] {
            world.mock.respond(move |_| ScriptedReply::Fail(error, Some(3600)));
            let id = world.detach(&format!("prompt Hi --backend {backend}"));
            let until: jiff::Timestamp =
                world.reaches(&id, "waiting")["until"].as_str().unwrap().parse().unwrap();
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64;
            assert!(
                (3000..3700).contains(&(until.as_second() - now)),
                "{backend} {error}: {until}"
            );
            world.assert_no_agents();
            assert_has!(
                server.get("/activity").body,
                &until.strftime("until %Y-%m-%d %H:%M").to_string()
            );
            world.mock.respond(|call| call.plain());
            world.run(&format!("resume {id}")).exits(0);
        }
    });
}

#[test]
fn a_usage_limit_holds_other_sessions_but_no_slot_and_ends_by_itself() {
    world(|world| {
        let _server = world.serve("--max-sessions 1");
        world.mock.at("A1", ScriptedReply::Fail("usage limit", Some(3600)));
        let first = world.detach("debate First --backend openai --max-rounds 1");
        world.reaches(&first, "waiting");
        let second = world.detach("prompt Second --backend openai");
        world.reaches(&second, "waiting");
        world.reaches(&world.detach("prompt Third --backend demo"), "completed");
        assert_eq!(world.mock.labels(), "A1");
        assert_has!(world.run("queue").exits(0).stdout, "openai has reached its usage limit");

        world.mock.respond(|call| {
            if call.label() == "A1" && call.earlier == 1 {
                ScriptedReply::Fail("usage limit", Some(2))
            } else {
                call.plain()
            }
        });
        world.run(&format!("resume {first} --detach")).exits(0);
        assert_eq!(turn_values(&world.reaches(&first, "completed"), "seat"), ["A", "B"]);
        world.reaches(&second, "completed");
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn silence_ends_the_agent_and_is_tried_once_more() {
    world(|mut world| {
        // The mock never finishes, so the result is the same however slowly the agent starts.
        world.install_clis().configure("[limits]\nsilence_seconds = 1\n");
        world.mock.respond(|_| ScriptedReply::hold(&ReplyGate::default()));
        let report = world.run("prompt Hi --json").exits(1).json();
        assert_eq!(report["failure"]["kind"], "timeout");
        let export = world.run("export latest --json").json();
        let events = export["events"].as_array().unwrap();
        assert_eq!(
            events.iter().filter(|event| event["event"]["type"] == "turn_failed").count(),
            2
        );
        world.assert_no_agents();
    });
}

#[test]
fn a_turn_that_never_ends_meets_its_deadline() {
    world(|world| {
        world.configure("[limits]\nturn_seconds = 1\n");
        world.mock.respond(|_| {
            ScriptedReply::SaySlowly("on ".repeat(100_000), std::time::Duration::from_millis(20))
        });
        let output = world.run("debate X --backend openai").exits(1);
        assert_has!(output.stderr, "limits.turn_seconds");

        // The words that the model wrote before the turn timed out count towards the spending.
        let words_shown = output.stdout.matches("on on ").count() as u64;
        let spend = &world.report("latest")["spend"];
        assert!(spend["output_tokens"].as_u64() >= Some(words_shown), "{spend}");
    });
}

#[test]
fn a_failed_seat_can_be_given_another_backend() {
    world(|world| {
        world.mock.at("B1", ScriptedReply::Fail("no credit", None));
        assert_has!(
            world.run("debate X --backend openai --max-rounds 1").exits(1).stderr,
            "--seat B=BACKEND"
        );
        assert_has!(
            world.run("resume latest --seat C=demo").exits(2).stderr,
            "Its seats are A, B, Judge"
        );
        let report = world.run("resume latest --seat B=demo --json").exits(0).json();
        assert_has!(turn_values(&report, "agent")[1], "demo");
        assert_eq!(world.mock.labels(), "A1 B1 Judge");
    });
}

#[test]
fn a_seat_can_be_changed_while_it_waits_to_be_tried_again() {
    world(|world| {
        world.mock.at("B1", ScriptedReply::Fail("overloaded", Some(100)));
        let debate = world.start("debate X --backend openai --max-rounds 1 --no-verdict", &[]);
        debate.shows("HTTP 5");
        world.run("resume latest --seat B=demo --detach").exits(0);
        debate.finish().exits(0);
        assert_has!(turn_values(&world.report("latest"), "agent")[1], "demo");
        assert_eq!(world.mock.labels(), "A1 B1");
    });
}

#[test]
fn thinking_that_never_ends_is_not_taken_for_the_reply() {
    world(|world| {
        world.mock.respond(|_| ScriptedReply::HitOutputLimit("<think>Let me see".into()));
        let report = world.run("prompt Hi --backend openai --json").exits(1).json();
        assert_eq!(report["failure"]["kind"], "output_limit");
    });
}

#[test]
fn a_commands_long_output_keeps_both_its_ends() {
    world(|world| {
        world.mock.respond(|call| call.run_then_answer("echo FIRST; seq 1000000; echo LAST"));
        world.run("prompt Hi --backend openai --tools").exits(0);
        let result = world.mock.calls().last().unwrap().tool_result().unwrap();
        assert_has!(result, "FIRST", "6873007 bytes cut", "1000000", "LAST");
    });
}
