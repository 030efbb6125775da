//! Tests of backend settings from the database, `config.toml` and the environment, and of the
//! commands that error messages recommend.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use testkit::{MockProvider, MockedVendor, ProviderReply, TestMachine, assert_has, assert_lacks};

use crate::{backends::add, world};

/// Runs the `modelrunner` command that `message` advises, with `placeholder` replaced by `value`.
fn follow_advice(world: &TestMachine, message: &str, placeholder: &str, value: &str) {
    let command = message.split("`modelrunner ").nth(1).unwrap().split('`').next().unwrap();
    let command = command.strip_suffix(placeholder).unwrap();
    world.run(&format!("{command}{value}")).exits(0);
}

/// Calls `test` with a backend at `url` that is stored, then one from `config.toml`, then one from
/// the environment.
fn with_backend_from_each_source(
    world: &TestMachine,
    url: &str,
    test: impl Fn(&TestMachine, &str),
) {
    add(world, &format!("stored --base-url {url}"), TestMachine::KEY).exits(0);
    world.configure(&format!(
        "[backends.table]\nbase_url = '{url}'\napi_key_env = 'OPENAI_API_KEY'\n"
    ));
    for name in ["stored", "table", "openai"] {
        test(&world.with("OPENAI_BASE_URL", url), name);
    }
}

#[test]
fn the_advice_about_images_works_for_a_backend_from_any_place() {
    world(|world| {
        world.write("dot.png", BASE64_STANDARD.decode(crate::PIXEL).unwrap());
        let server = MockProvider::start(MockedVendor::Groq);
        with_backend_from_each_source(&world, &server.base_url(), |world, name| {
            let line = format!("prompt Hi --context dot.png --backend {name}:plain");
            follow_advice(world, &world.run(&line).exits(0).stderr, "", "");
            server.take_received();
            assert_lacks!(world.run(&line).exits(0).stderr, "will not see");
            assert_has!(server.take_received()[0].body, crate::PIXEL);
        });
    });
}

#[test]
fn the_advice_about_an_unknown_price_works_for_a_backend_from_any_place() {
    world(|world| {
        let server = MockProvider::start(MockedVendor::Groq);
        with_backend_from_each_source(&world, &server.base_url(), |world, name| {
            let line = format!("prompt Hi --max-budget 1 --json --backend {name}:plain");
            follow_advice(world, &world.run(&line).exits(0).stderr, "INPUT,OUTPUT", "1000,2000");
            let priced = world.run(&line).exits(0);
            assert_lacks!(priced.stderr, "not known");
            assert_eq!(priced.json()["spend"]["cost_usd"], 0.2);
        });
    });
}

#[test]
fn the_advice_about_ollamas_memory_works() {
    world(|mut world| {
        let ollama = MockProvider::start(MockedVendor::Ollama);
        world.set("OLLAMA_HOST", ollama.origin());
        ollama.next(ProviderReply::json(
            500,
            json!({"error": "model requires more system memory (9 GiB)"}),
        ));
        let line = "prompt Hi --backend ollama:thinker";
        follow_advice(&world, &world.run(line).exits(1).stderr, "", "");
        world.run(line).exits(0);
        assert_eq!(ollama.loads().last(), Some(&8_192));
    });
}

#[test]
fn a_key_that_spans_workspaces_is_not_ready_until_its_workspace_is_set() {
    world(|mut world| {
        let anthropic = MockProvider::start(MockedVendor::Anthropic);
        let flags = format!("mine --kind anthropic --base-url {}", anthropic.origin());
        add(&world, &flags, MockProvider::SPANNING_KEY).exits(0);
        world
            .set("ANTHROPIC_BASE_URL", anthropic.origin())
            .set("ANTHROPIC_API_KEY", MockProvider::SPANNING_KEY);
        let by_variable = world.with("ANTHROPIC_WORKSPACE_ID", MockProvider::WORKSPACE);
        by_variable.run("prompt Hi --backend anthropic:thinker").exits(0);
        for name in ["mine", "anthropic"] {
            let status = world.run(&format!("backends list {name} --json")).json();
            assert_eq!(status["ready"], false);
            let line = format!("prompt Hi --backend {name}:thinker");
            assert_has!(world.run(&line).exits(1).stderr, status["fix"].as_str().unwrap());
            follow_advice(&world, status["fix"].as_str().unwrap(), "ID", MockProvider::WORKSPACE);
            world.run(&line).exits(0);
        }
    });
}

#[test]
fn a_table_in_config_toml_adds_to_a_stored_backend_and_keeps_its_key() {
    world(|world| {
        let url = format!("{}/v1", world.mock.url());
        add(&world, &format!("it --base-url {url} --model m"), TestMachine::KEY).exits(0);
        for address in [String::new(), format!("base_url = '{url}'")] {
            world.configure(&format!(
                "[backends.it]\ncontext_tokens = 9000\nimages = true\n{address}"
            ));
            let status = world.serve("").client().get("/api/v1/backends").is(200).body;
            assert_has!(status, "\"context_tokens\":9000");
            world.run("prompt Hi --backend it").exits(0);
            assert_eq!(world.mock.calls().last().unwrap().credential, TestMachine::KEY);
        }
        let refused = world.run("backends set it --context-tokens 5").exits(2);
        assert_has!(refused.stderr, "config.toml sets backends.it.context_tokens");
    });
}

#[test]
fn settings_that_are_left_out_are_kept_and_headers_stay_with_their_address() {
    world(|world| {
        let url = format!("{}/v1", world.mock.url());
        let flags = format!("it --base-url {url} --model m");
        add(
            &world,
            &format!("{flags} --price 1,2 --context-tokens 9000 --header x-gate:a-private-value"),
            TestMachine::KEY,
        )
        .exits(0);
        add(&world, &flags, TestMachine::KEY).exits(0);
        assert_has!(world.run("backends list it").stdout, "$1 in, $2 out", "9,000");

        let server = world.serve("");
        let client = server.client();
        client.post("/api/v1/backends", json!({"name": "it", "context_tokens": null})).is(201);
        let page = client.get("/settings/models").is(200).body;
        assert_has!(page, "x-gate: (stored)", "$1 in, $2 out");
        assert_lacks!(page, "a-private-value", "9000");

        let elsewhere = flags.replace("127.0.0.1", "localhost");
        assert_has!(
            add(&world, &elsewhere, TestMachine::KEY).exits(2).stderr,
            "enter x-gate again"
        );
        for (line, refusal) in [
            ("claude --header a:b", "takes no headers"),
            ("absent --images yes", "no backend \"absent\""),
            ("it --price 1", "not a price"),
        ] {
            assert_has!(world.run(&format!("backends set {line}")).exits(2).stderr, refusal);
        }
    });
}
