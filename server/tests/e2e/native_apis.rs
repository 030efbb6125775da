//! Tests of Anthropic's, Google's and OpenAI's native APIs, against mocks that enforce the vendors'
//! documented rules.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testkit::{
    MockProvider, MockedVendor, ProviderReply, ScriptedReply, TestMachine, assert_has, assert_lacks,
};

use crate::{turn_values, world};

fn start(world: &mut TestMachine, vendor: MockedVendor) -> MockProvider {
    let provider = MockProvider::start(vendor);
    let (url, key) = match vendor {
        MockedVendor::Anthropic => ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        _ => ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    };
    world
        .set(url, provider.origin())
        .set(key, TestMachine::KEY)
        .configure("[limits]\nbackoff_millis = 10\n");
    world.write("dot.png", BASE64_STANDARD.decode(crate::PIXEL).unwrap());
    provider
}

/// Runs a two-round debate with an image. Returns its report, the bodies of the accepted requests,
/// and the number of refused requests.
fn debate(world: &TestMachine, provider: &MockProvider, flags: &str) -> (Value, Vec<Value>, usize) {
    let report = world
        .run(&format!("debate X --rounds 2 --context dot.png --json --backend {flags}"))
        .exits(0)
        .json();
    let words =
        if flags.contains("--tools") { "It printed 42 and second." } else { MockProvider::WORDS };
    assert_eq!(turn_values(&report, "text"), [words; 4]);
    let (accepted, refused): (Vec<_>, Vec<_>) =
        provider.take_received().into_iter().partition(|it| it.status == 200);
    assert_has!(accepted[0].body, crate::PIXEL);
    (report, accepted.into_iter().map(|it| it.body).collect(), refused.len())
}

#[test]
fn anthropic_thinks_runs_commands_and_reads_its_cache_and_each_kind_of_token_has_its_price() {
    world(|mut world| {
        let anthropic = start(&mut world, MockedVendor::Anthropic);
        let (report, requests, refused) =
            debate(&world, &anthropic, "anthropic:claude-opus-4-5 --effort max");
        assert_eq!((&requests[0]["output_config"]["effort"], refused), (&json!("max"), 0));
        assert_has!(turn_values(&report, "thinking")[0], "Thinking at 1.");
        assert_lacks!(requests[4]["messages"], "cache_control");
        // The prices per million tokens are $5 for input, $6.25 for cache writes, $0.50 for cache
        // reads and $25 for output.
        let second = &report["turns"][2]["usage"];
        assert_eq!(
            [&second["input_tokens"], &second["cached_tokens"], &second["cache_write_tokens"]],
            [100, 40, 20]
        );
        assert_eq!(second["cost_usd"], (40.0 * 5.0 + 20.0 * 6.25 + 40.0 * 0.5 + 50.0 * 25.0) / 1e6);

        let (report, requests, refused) = debate(&world, &anthropic, "anthropic:thinker --tools");
        assert_eq!(
            (requests.len(), refused, &report["spend"]["cached_tokens"]),
            (9, 0, &json!(6 * 40))
        );
        let (_, requests, _) = debate(&world, &anthropic, "anthropic:plain --tools --effort high");
        assert_eq!(
            (&requests[0]["thinking"]["budget_tokens"], &requests[0]["max_tokens"]),
            (&json!(16_000), &json!(32_000))
        );
    });
}

#[test]
fn gemini_thinks_runs_commands_and_gets_its_signatures_back() {
    world(|mut world| {
        let google = start(&mut world, MockedVendor::Google);
        let (report, requests, refused) =
            debate(&world, &google, "gemini:thinker --tools --effort max");
        assert_eq!((requests.len(), refused), (9, 0));
        assert_eq!(requests[0]["generationConfig"]["thinkingConfig"]["thinkingLevel"], "HIGH");
        assert_has!(turn_values(&report, "thinking")[0], "Thinking at 1.");
        assert_eq!(
            [&report["spend"]["cached_tokens"], &report["spend"]["output_tokens"]],
            [9 * 40, 9 * 50]
        );
        let (_, requests, _) = debate(&world, &google, "gemini:plain --effort low");
        assert_eq!(requests[0]["generationConfig"]["thinkingConfig"]["thinkingBudget"], 2048);
        assert_has!(
            world.run("backends list gemini").exits(0).stdout,
            "gemini:thinker",
            "context 32,768"
        );
        assert_has!(
            world.with("GEMINI_API_KEY", "wrong").run("prompt Hi --backend gemini").exits(1).stderr,
            "Check GEMINI_API_KEY."
        );

        google.next(ProviderReply::events([json!({"promptFeedback": {"blockReason": "SAFETY"}})]));
        assert_eq!(
            world.run("prompt Hi --backend gemini:plain --json").exits(1).json()["failure"]["kind"],
            "refusal"
        );
    });
}

#[test]
fn a_reply_that_is_refused_or_broken_is_never_taken_for_a_whole_one() {
    world(|mut world| {
        let url = world.mock.url();
        world
            .set("ANTHROPIC_BASE_URL", &url)
            .set("ANTHROPIC_API_KEY", TestMachine::KEY)
            .set("GOOGLE_GEMINI_BASE_URL", &url)
            .set("GEMINI_API_KEY", TestMachine::KEY);
        world.configure(&format!("[limits]\nbackoff_millis = 10\n[backends.own]\nkind = 'responses'\nbase_url = '{url}/v1'\napi_key_env = 'OPENAI_API_KEY'\n"));
        for backend in ["anthropic", "gemini", "own"] {
            let prompt = |script: ScriptedReply, code| {
                let calls = world.mock.calls().len();
                world.mock.respond(move |call| {
                    if call.earlier == calls { script.clone() } else { call.plain() }
                });
                world.run(&format!("prompt Hi --backend {backend}:m --json")).exits(code).json()
            };
            assert_eq!(prompt(ScriptedReply::Refuse, 1)["failure"]["kind"], "refusal");
            assert_eq!(
                prompt(ScriptedReply::Drop("Half".into()), 0)["result"],
                "Words of Assistant."
            );
            assert_eq!(
                prompt(ScriptedReply::Fail("overloaded", None), 0)["result"],
                "Words of Assistant."
            );
            assert_lacks!(prompt(ScriptedReply::Fail("bad key", None), 1), TestMachine::KEY);
        }
    });
}

#[test]
#[ignore = "needs the makers' SDKs: run `make test`"]
fn the_makers_own_sdks_read_the_mocks() {
    world(|mut world| {
        let [anthropic, google, openai] =
            [MockedVendor::Anthropic, MockedVendor::Google, MockedVendor::OpenAi]
                .map(MockProvider::start);
        world
            .set("ANTHROPIC", anthropic.origin())
            .set("GOOGLE", google.origin())
            .set("OPENAI", openai.base_url());
        world.node("providers/sdks.js").finish().exits(0);
    });
}
