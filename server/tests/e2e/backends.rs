//! Tests of adding backends on the settings page, by a command or through the API, and of how their
//! keys are protected.

use serde_json::json;
use testkit::{
    CommandOutput, MockProvider, MockedVendor, ScriptedReply, TestMachine, assert_has, assert_lacks,
};

use crate::world;

const SECRET: &str = "0123456789abcdef0123456789abcdef";

fn with_nothing_ready(world: &mut TestMachine) {
    world.unset("OPENAI_BASE_URL").unset("OPENAI_API_KEY");
}

/// Runs `backends add` with `flags`, and types `key` on its standard input.
pub fn add(world: &TestMachine, flags: &str, key: &str) -> CommandOutput {
    let mut command = world.start(&format!("backends add {flags} --key-stdin"), &[]);
    command.type_in(format!("{key}\r\n"));
    command.finish()
}

#[test]
fn each_provider_is_added_with_its_key_tested_used_and_removed() {
    world(|mut world| {
        with_nothing_ready(&mut world);
        for (kind, vendor) in [
            ("anthropic", MockedVendor::Anthropic),
            ("gemini", MockedVendor::Google),
            ("responses", MockedVendor::OpenAi),
            ("openrouter", MockedVendor::OpenRouter),
            ("azure", MockedVendor::Azure),
        ] {
            let provider = MockProvider::start(vendor);
            let flags =
                format!("it --kind {kind} --base-url {} --model thinker", provider.base_url());
            add(&world, &flags, "a-wrong-key").exits(0);
            assert_has!(
                world.run("backends test it").exits(1).stderr,
                "enter it under Settings, Models"
            );
            assert_has!(
                add(&world, &flags, &format!(" \"{}\" ", TestMachine::KEY)).exits(0).stdout,
                "ok it"
            );
            assert_has!(world.run("backends test it").exits(0).stdout, "it:thinker answered in");
            assert_has!(world.run("prompt Hi").exits(0).stdout, MockProvider::WORDS);
        }
        assert_has!(world.run("backends").exits(0).stdout, "added");
        world.run("backends remove it").exits(0);
        assert_has!(world.run("prompt Hi --backend it").exits(2).stderr, "no backend \"it\"");

        world.configure("[backends.mine]\nbase_url = 'http://127.0.0.1:9/v1'\n");
        for (flags, key, refusal) in [
            ("mine --kind groq", "k", "set in config.toml"),
            ("claude --kind groq", "k", "built in"),
            ("x --kind acp", "k", "only in config.toml"),
            ("x --kind groq", "", "Groq needs a key"),
            ("x --kind groq", "two words", "not a key"),
            ("x --kind compatible", "k", "needs a base_url"),
            ("x --base-url http://a:b@127.0.0.1:9", "k", "password"),
        ] {
            assert_has!(add(&world, flags, key).exits(2).stderr, refusal);
        }
        assert_has!(world.run("backends remove mine").exits(1).stderr, "config.toml");
    });
}

#[test]
fn a_key_works_at_once_on_every_worker_and_is_never_seen_again() {
    world(|mut world| {
        with_nothing_ready(&mut world);
        world.set("MODELRUNNER_SECRET", SECRET).set("MODELRUNNER_LOG", "debug");
        let server = world.serve("--no-worker");
        let worker = world.another_machine("worker").start("worker", &[]);
        worker.shows("taking sessions");
        let admin = server.with_token(&world.add_account("ada", "admin"));
        let new = json!({"name": "it", "kind": "openai", "base_url": format!("{}/v1", world.mock.url()), "model": "m", "test": true});
        let with = |more| admin.post("/api/v1/backends", crate::with_fields(new.clone(), more));

        world.mock.respond(|_| ScriptedReply::Fail("bad key", None));
        let mut seen = with(json!({"key": TestMachine::KEY})).is(400).body;
        assert_lacks!(admin.get("/api/v1/backends").body, "\"it\"");
        world.mock.respond(|call| {
            if call.tools().is_empty() {
                call.plain()
            } else {
                call.run_then_answer("env; cat /proc/*/environ ~/../*/secret")
            }
        });
        seen += &with(json!({"key": TestMachine::KEY})).is(201).body;
        let id = admin.argue(json!({"topic": "X", "rounds": 1, "tools": true}));
        assert_eq!(world.report(&id)["status"], "completed");
        assert_eq!(world.mock.call("B1").credential, TestMachine::KEY);

        let calls = world.mock.calls().len();
        let elsewhere = format!("{}/v1", world.mock.url().replace("127.0.0.1", "localhost"));
        assert_has!(with(json!({"base_url": elsewhere})).is(400).body, "enter the key again");
        assert_eq!(world.mock.calls().len(), calls);
        with(json!({"model": "other"})).is(201);

        for path in [
            "/api/v1/backends",
            "/api/v1/audit",
            "/settings/models",
            "/new",
            &format!("/api/v1/sessions/{id}/export"),
        ] {
            seen += &admin.get(path).is(200).body;
        }
        assert_has!(world.run("backup all.backup").exits(0).stderr, "only with the secret");
        let other = world.with("MODELRUNNER_HOME", world.home.join("other").display());
        other.run("backends add mine --kind compatible --base-url http://127.0.0.1:1/v1").exits(0);
        assert_has!(other.run("restore all.backup").exits(1).stderr, "holds backends");
        other.run("backends remove mine").exits(0);
        assert_has!(other.run("restore all.backup").exits(0).stderr, "only with the secret");
        seen += &world
            .shell("python3 -m zipfile -e all.backup out; cat out/*")
            .finish()
            .exits(0)
            .stdout;
        seen +=
            &(server.process.stderr() + &worker.stderr() + &format!("{:?}", testkit::processes()));
        assert_has!(seen, "stored a backend");
        let in_hex: String = TestMachine::KEY.bytes().map(|byte| format!("{byte:02x}")).collect();
        assert_lacks!(seen, TestMachine::KEY, &in_hex, SECRET);

        // Someone who can write to the database must not be able to redirect the key to another
        // address.
        world.sql("update backends set base_url = replace(base_url, '127.0.0.1', 'localhost')");
        assert_has!(admin.post("/api/v1/backends/it/test", "").is(200).body, "cannot be decrypted");
    });
}

#[test]
fn a_lost_secret_is_named_and_loses_nothing_else() {
    world(|mut world| {
        with_nothing_ready(&mut world);
        let flags = format!("it --base-url {}/v1 --model m", world.mock.url());
        add(&world, &flags, TestMachine::KEY).exits(0);
        world.run("prompt Hi").exits(0);
        let file = world.state().join("secret");
        let mode = std::os::unix::fs::MetadataExt::mode;
        assert_eq!(mode(&file.metadata().unwrap()) & 0o77, 0);

        let secret = world.read(&file);
        std::fs::remove_file(&file).unwrap();
        assert_has!(
            world.run("prompt Hi --backend it").exits(2).stderr,
            "cannot be decrypted",
            "Enter it again"
        );
        assert_eq!(world.report("latest")["result"], "Words of Assistant.");
        world.with("MODELRUNNER_SECRET", secret).run("prompt Hi").exits(0);
        add(&world, &flags, TestMachine::KEY).exits(0);
        world.run("prompt Hi").exits(0);
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn someone_with_only_a_key_goes_from_the_first_page_to_an_answer() {
    world(|mut world| {
        with_nothing_ready(&mut world);
        let [anthropic, ollama] =
            [MockedVendor::Anthropic, MockedVendor::Ollama].map(MockProvider::start);
        world
            .set("ANTHROPIC", anthropic.origin())
            .set("OLLAMA", ollama.origin())
            .set("KEY", TestMachine::KEY);
        world.browse("models.js");
    });
}
