//! Tests of default seats, mistyped model names, and the cost estimate before a session starts.

use serde_json::{Value, json};
use testkit::{MockProvider, MockedVendor, ProviderReply, TestMachine, assert_has, assert_lacks};

use crate::world;

fn local(world: &TestMachine, name: &str, model: &str) -> String {
    format!("[backends.{name}]\nbase_url = '{}/v1'\nmodel = '{model}'\n", world.mock.url())
}

#[test]
fn a_dry_run_gives_calls_and_a_range_that_holds_the_real_cost_and_calls_no_model() {
    world(|world| {
        let dry = |line: &str| world.run(&format!("{line} --dry-run --json")).exits(0).json();
        let high = |estimate: &Value| estimate["cost_usd"]["high"].as_f64().unwrap();
        let line = "debate X --backend openai:gpt-5.5 --rounds 2";
        let estimate = dry(line);
        world.write("long.txt", "word\n".repeat(40_000));
        assert!(
            high(&dry(&format!("{line} --context long.txt")))
                > high(&estimate) + 5.0 * 40_000.0 * 5e-6
        );
        world.write("short.txt", "A plan.");
        for (command, calls) in [
            ("ask X", 8),
            ("critique X --rounds 2", 4),
            ("chat X", 26),
            ("prompt X", 1),
            ("review short.txt", 4),
        ] {
            assert_eq!(dry(&format!("{command} --backend demo"))["calls"], calls, "{command}");
        }
        let printed = world.run(&format!("{line} --agent2 openai:own --dry-run")).exits(0).stdout;
        assert_has!(
            printed,
            "Seats: A is openai:gpt-5.5, B is openai:own",
            "Up to 5 model calls, for about $0.",
            "plus openai:own at an unknown price."
        );
        assert_eq!(
            (world.mock.labels().as_str(), world.run("sessions --json").json()),
            ("", json!([]))
        );

        let cost = world.run(&format!("{line} --json")).exits(0).json()["spend"]["cost_usd"]
            .as_f64()
            .unwrap();
        assert!(
            (cost - 5.0 * (1200.0 * 5.0 + 50.0 * 30.0) / 1e6).abs() < 1e-9
                && cost < high(&estimate),
            "{cost}"
        );
        assert_has!(world.run(&format!("{line} --max-budget 0.01")).exits(1).stderr, "budget");
        assert_eq!(dry("continue latest --rounds 3")["calls"], 7);
        world.configure("[prices.'gpt-5.5']\ninput = 0\noutput = 0\n");
        assert_eq!(high(&dry(line)), 0.0);
    });
}

#[test]
fn a_local_model_is_free_and_an_unknown_price_is_named_under_any_cap() {
    world(|world| {
        world.configure(&local(&world, "local", "qwen3"));
        let free = world.run("prompt X --backend local --max-budget 1 --json").exits(0);
        assert_eq!(
            (free.json()["spend"]["cost_usd"].as_f64(), free.stderr.contains("not known")),
            (Some(0.0), false)
        );
        assert_has!(
            world.run("prompt X --backend openai --max-budget 1").exits(0).stderr,
            "The price of openai is not known"
        );
        assert_lacks!(world.run("prompt X --backend openai").exits(0).stderr, "not known");
        world.serve("").client().form("/settings", "action=team_cap&cap=50").is(200);
        assert_has!(
            world.run("prompt X --backend openai").exits(0).stderr,
            "the monthly cap counts it at $10 in and $50 out"
        );
    });
}

#[test]
fn an_unknown_price_counts_against_a_budget() {
    world(|world| {
        let paused = world.run("debate X --backend openai --max-budget 0.02").exits(1);
        assert_has!(paused.stdout + &paused.stderr, "Calls of unknown price count as $0.03");
        assert_eq!(world.mock.labels(), "A1 B1");
    });
}

#[test]
fn an_unknown_price_counts_against_a_monthly_cap() {
    world(|world| {
        world.serve("").client().form("/settings", "action=team_cap&cap=0.02").is(200);
        assert_has!(world.run("debate X --backend openai").exits(1).stderr, "cap");
        assert_eq!(world.mock.labels(), "A1 B1");
    });
}

#[test]
fn refreshed_prices_reach_a_running_server_and_a_bad_table_changes_nothing() {
    world(|world| {
        let server = world.serve("");
        let cost = || {
            let request = json!({"topic": "X", "mode": "prompt", "backend": "openai:gpt-next"});
            world.report(&server.client().argue(request))["spend"]["cost_usd"].take()
        };
        assert_eq!(cost(), Value::Null);
        let table = |input: i32| json!({"openai": {"models": {"gpt-next": {"cost": {"input": input, "output": 0}}}}});

        let source = MockProvider::start(MockedVendor::Groq);
        let online = world.with("MODELRUNNER_PRICES_URL", source.origin());
        assert_has!(online.run("backends prices refresh").exits(1).stderr, "404", "--file FILE");
        source.always(ProviderReply::json(200, table(1_000)));
        assert_has!(online.run("backends prices refresh").exits(0).stdout, "from models.dev");
        assert_eq!(cost(), 1.2);

        for (text, cause) in [
            ("<html>".to_owned(), "not JSON"),
            ("{}".to_owned(), "no prices"),
            (table(-1).to_string(), "below 0"),
        ] {
            world.write("api.json", text);
            assert_has!(
                world.run("backends prices refresh --file api.json").exits(2).stderr,
                cause
            );
        }
        let exported = world.run("backends prices export").exits(0).stdout;
        world.write("api.json", exported.replace("\"input\":1000.0", "\"input\":2000"));
        world.run("backends prices refresh --file api.json").exits(0);
        assert_eq!(cost(), 2.4);
    });
}

#[test]
fn open_seats_get_unlike_backends_that_are_ready_and_the_command_says_which() {
    world(|mut world| {
        world.unset("OPENAI_BASE_URL").unset("OPENAI_API_KEY");
        assert_has!(world.run("debate X").exits(2).stderr, "Claude Code is not installed");
        assert_has!(world.run("doctor").exits(0).stdout, "backends add anthropic", "--base-url");
        world.configure(
            &[
                local(&world, "a", "qwen3"),
                local(&world, "b", "qwen2"),
                local(&world, "c", "gemma3"),
            ]
            .concat(),
        );
        assert_has!(
            world.run("debate X --rounds 1").exits(0).stderr,
            "Seats: A is a:qwen3, B is c:gemma3"
        );
        for (line, seats) in [
            ("debate X --agent1 c", "A is c:gemma3, B is a:qwen3"),
            ("critique X", "Creator is a:qwen3, Critic is c:gemma3"),
            ("chat X --agents 3", "is b:qwen2"),
            ("prompt X", "Assistant is a:qwen3"),
        ] {
            assert_has!(world.run(&format!("{line} --dry-run")).exits(0).stdout, seats);
        }
        let estimate =
            world.serve("").client().post("/api/v1/estimate", json!({"topic": "X"})).is(200).json();
        assert_eq!(
            (&estimate["seats_chosen"], &estimate["seats"][1]["agent"]["backend"]),
            (&json!(true), &json!("c"))
        );
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn claude_code_and_codex_keep_their_seats_and_a_typo_in_their_models_is_caught() {
    world(|mut world| {
        assert_has!(
            world.install_clis().run("debate X --dry-run").exits(0).stdout,
            "A is claude, B is codex",
            "for about $"
        );
        assert_lacks!(world.run("debate X --dry-run").stdout, "unknown");
        assert_has!(
            world.run("debate X --agent2 claude:sonet").exits(2).stderr,
            "Did you mean claude:sonnet?"
        );
        assert_eq!(world.mock.labels(), "");
    });
}

#[test]
fn a_mistyped_model_is_refused_before_any_seat_is_paid_for() {
    world(|mut world| {
        let ollama = MockProvider::start(MockedVendor::Ollama);
        world.set("OLLAMA_HOST", ollama.origin());
        let line = "debate X --agent1 openai --agent2 ollama:thinkre";
        assert_has!(world.run(line).exits(2).stderr, "Did you mean ollama:thinker?");
        assert_has!(
            world.run(&format!("{line} --dry-run")).exits(0).stderr,
            "Did you mean ollama:thinker?"
        );
        assert_eq!((world.mock.labels().as_str(), ollama.take_received().len()), ("", 0));
    });
}

#[test]
fn the_program_alone_shows_examples_and_every_command_in_a_group() {
    world(|world| {
        let help = world.run("").exits(2).stderr;
        let starts = help.split_once("Start a session:\n").unwrap().1.split("\n\n").next().unwrap();
        let starts: Vec<&str> = starts
            .lines()
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
            .filter(|name| !name.is_empty())
            .collect();
        assert_eq!(starts, ["ask", "debate", "critique", "chat", "review", "prompt"]);
        assert_has!(help, "Examples:\n  modelrunner ask", "Set up:\n", "  backends ");
    });
}
