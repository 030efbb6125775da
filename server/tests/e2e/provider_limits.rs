//! Tests of providers' output limits, of continuing a truncated reply, and of refusals that must
//! not be retried.

use serde_json::{Value, json};
use testkit::{MockProvider, MockedVendor, ProviderReply, ScriptedReply, TestMachine, assert_has};

use crate::{turn_values, world};

/// Starts a mock provider, and configures it as a backend of `kind` named `it`.
fn start(world: &TestMachine, vendor: MockedVendor, kind: &str) -> MockProvider {
    let provider = MockProvider::start(vendor);
    world.configure(&format!(
        "[limits]\nbackoff_millis = 10\n[backends.it]\nkind = '{kind}'\nbase_url = '{}'\n\
         api_key_env = 'OPENAI_API_KEY'\nmodel = 'thinker'\n",
        provider.base_url()
    ));
    provider
}

fn prompt(world: &TestMachine, flags: &str, code: i32) -> Value {
    world.run(&format!("prompt Hi --json --backend {flags}")).exits(code).json()
}

fn statuses(provider: &MockProvider) -> Vec<u16> {
    provider.take_received().iter().map(|request| request.status).collect()
}

fn chat_reply(text: &str, reason: &str) -> ProviderReply {
    ProviderReply::events([
        json!({"choices": [{"delta": {"content": text}, "finish_reason": reason}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 700, "completion_tokens": 30}}),
        json!("[DONE]"),
    ])
}

#[test]
fn groq_is_sent_an_output_limit_that_fits_its_tokens_per_minute() {
    world(|world| {
        let groq = start(&world, MockedVendor::Groq, "groq");
        assert_eq!(prompt(&world, "it:reasoner", 0)["result"], MockProvider::WORDS);
        assert_eq!(statuses(&groq), [413, 200]);

        world.write("long.txt", "word ".repeat(8_000));
        let failure = &prompt(&world, "it:reasoner --context long.txt", 1)["failure"];
        assert_has!(failure["message"], "over the account's rate limit", "Use less context");
        assert_eq!(statuses(&groq), [413]);
    });
}

#[test]
fn openrouter_is_sent_an_affordable_limit_and_cache_markers_and_its_upstream_cost_counts() {
    world(|world| {
        let router = start(&world, MockedVendor::OpenRouter, "openrouter");
        let spend = &prompt(&world, "it:anthropic/claude", 0)["spend"];
        assert_eq!(spend["cost_usd"], 0.25);
        assert_eq!(spend["cached_tokens"], 40);
        assert_eq!(statuses(&router), [402, 200]);
    });
}

#[test]
fn a_current_claude_model_is_given_its_whole_output_limit() {
    world(|world| {
        let anthropic = start(&world, MockedVendor::Anthropic, "anthropic");
        prompt(&world, "it:claude-opus-5-6", 0);
        assert_eq!(anthropic.take_received()[0].body["max_tokens"], 128_000);
    });
}

#[test]
fn xai_is_asked_again_without_an_effort() {
    world(|world| {
        let xai = start(&world, MockedVendor::Xai, "xai");
        prompt(&world, "it:plain --effort high", 0);
        assert_eq!(statuses(&xai), [400, 200]);
    });
}

#[test]
fn an_azure_deployment_that_needs_the_responses_api_moves_to_it() {
    world(|world| {
        let azure = start(&world, MockedVendor::Azure, "azure");
        assert_eq!(prompt(&world, "it:responder", 0)["result"], MockProvider::WORDS);
        assert_eq!(azure.take_received().last().unwrap().path, "/openai/v1/responses");
    });
}

#[test]
fn a_key_that_may_not_list_models_is_ready() {
    world(|mut world| {
        let openai = start(&world, MockedVendor::OpenAi, "responses");
        world.set("OPENAI_API_KEY", MockProvider::RESTRICTED_KEY);
        assert_eq!(world.run("backends list it --json").json()["ready"], true);
        openai.always(ProviderReply::json(403, json!({"error": {"message": "Forbidden"}})));
        assert_eq!(world.run("backends list it --json").json()["ready"], false);
    });
}

#[test]
fn a_permanent_refusal_is_sent_once() {
    let failed = |code: &str| {
        let response = json!({"status": "failed", "error": {"code": code, "message": "No."}});
        ProviderReply::events([json!({"type": "response.failed", "response": response})])
    };
    let deadline = json!({"status": "incomplete", "incomplete_details": {"reason": "reasoning_deadline_exceeded"}});
    let spend_limit = json!({"type": "rate_limit_error", "message": "No.", "details": {"error_code": "enforced_spend_limit_reached"}});
    let daily_quota = json!({"code": 429, "message": "No.", "details": [
        {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]},
        {"retryDelay": "1s"},
    ]});
    let no_credit = json!({"error": "Your newly created team doesn't have any credits yet."});
    let cases = [
        (MockedVendor::OpenAi, "responses", failed("cyber_policy"), "refusal"),
        (MockedVendor::OpenAi, "responses", failed("bio_policy"), "refusal"),
        (MockedVendor::OpenAi, "responses", failed("invalid_prompt"), "refusal"),
        (MockedVendor::OpenAi, "responses", failed("image_too_large"), "other"),
        (
            MockedVendor::OpenAi,
            "responses",
            ProviderReply::events([json!({"type": "response.incomplete", "response": deadline})]),
            "output_limit",
        ),
        (
            MockedVendor::Anthropic,
            "anthropic",
            ProviderReply::json(429, json!({"error": spend_limit})),
            "no_credit",
        ),
        (
            MockedVendor::Google,
            "gemini",
            ProviderReply::json(429, json!({"error": daily_quota})),
            "usage_limit",
        ),
        (MockedVendor::Xai, "xai", ProviderReply::json(403, no_credit), "no_credit"),
    ];
    world(|world| {
        for (vendor, kind, reply, failure) in cases {
            let provider = start(&world, vendor, kind);
            provider.always(reply);
            assert_eq!(prompt(&world, "it", 1)["failure"]["kind"], failure, "{kind}");
            assert_eq!(statuses(&provider).len(), 1, "{kind} {failure}");
        }
    });
}

#[test]
fn gemini_resumes_with_its_continuation_token() {
    world(|world| {
        let _google = start(&world, MockedVendor::Google, "gemini");
        let report = prompt(&world, "it:gemini-long", 0);
        assert_eq!(report["result"], MockProvider::WORDS);
        assert_eq!(report["turns"][0]["cut"], Value::Null);
        assert_eq!(report["spend"]["output_tokens"], 100);
    });
}

#[test]
fn a_cut_reply_is_continued_from_its_last_whole_line_in_every_api() {
    world(|world| {
        let url = world.mock.url();
        for (kind, path) in
            [("anthropic", "v1"), ("gemini", "v1beta"), ("responses", "v1"), ("compatible", "v1")]
        {
            world.configure(&format!(
                "[backends.it]\nkind = '{kind}'\nbase_url = '{url}/{path}'\napi_key_env = 'OPENAI_API_KEY'\n"
            ));
            let before = world.mock.calls().len();
            world.mock.respond(move |call| match call.earlier - before {
                0 => ScriptedReply::HitOutputLimit("1. First.\n2. Sec".into()),
                _ => ScriptedReply::Say("2. Second.".into()),
            });
            let report = prompt(&world, "it:m", 0);
            assert_eq!(report["result"], "1. First.\n2. Second.", "{kind}");
            assert_eq!(report["turns"][0]["cut"], Value::Null);
        }
    });
}

#[test]
fn later_turns_see_a_continued_reply_as_one_message() {
    world(|world| {
        let server = start(&world, MockedVendor::Mistral, "mistral");
        server.next(chat_reply("One.\nTw", "length"));
        server.next(chat_reply("Hm.</think>Two.", "stop"));
        let report = world.run("debate X --backend it --rounds 2 --json").exits(0).json();
        assert_eq!(turn_values(&report, "text")[0], "One.\nTwo.");
        assert_eq!(report["turns"][0]["usage"]["input_tokens"], 1_400);
        let requests = server.take_received();
        let is_second_turn = |body: &&Value| body["messages"][2]["content"] == "One.\nTwo.";
        let second_turn = requests.iter().map(|it| &it.body).find(is_second_turn).unwrap();
        assert_eq!(second_turn["messages"].as_array().unwrap().len(), 4);
    });
}

#[test]
fn a_reply_that_cannot_be_continued_is_kept_whole_and_marked_as_cut() {
    world(|world| {
        let server = start(&world, MockedVendor::Groq, "groq");
        for failure in [
            ProviderReply::json(500, json!({})),
            chat_reply("", "stop"),
            chat_reply("No", "content_filter"),
        ] {
            server.next(chat_reply("One.\nTw", "length"));
            server.next(failure);
            let turn = &prompt(&world, "it", 0)["turns"][0];
            assert_eq!(turn["text"], "One.\nTw");
            assert_eq!(turn["cut"], "output_limit");
        }
        server.take_received();
        server.always(chat_reply("Again.\nAga", "length"));
        assert_eq!(prompt(&world, "it", 0)["turns"][0]["cut"], "output_limit");
        assert_eq!(statuses(&server).len(), 5);
    });
}

#[test]
fn an_event_may_span_lines_and_have_unknown_fields() {
    world(|world| {
        let server = start(&world, MockedVendor::Groq, "groq");
        let stream = "data: {\"choices\": [{\"delta\":\r\ndata: {\"content\": \"Both \"}}]}\r\nx-trace: 1\r\n\r\n\
                      data:{\"choices\": [{\"delta\": {\"content\": \"parts.\"}, \"finish_reason\": \"stop\"}]}";
        server.next(ProviderReply::text(200, "text/event-stream", stream));
        assert_eq!(prompt(&world, "it", 0)["result"], "Both parts.");
    });
}

#[test]
fn a_replys_words_are_never_taken_for_a_failure() {
    world(|world| {
        let server = start(&world, MockedVendor::Groq, "groq");
        let message = json!({"content": "Unexpected endpoint"});
        server.next(ProviderReply::json(
            200,
            json!({"choices": [{"message": message, "finish_reason": "stop"}]}),
        ));
        assert_eq!(prompt(&world, "it", 0)["result"], "Unexpected endpoint");
    });
}

#[test]
fn a_filtered_reply_is_charged_by_the_usage_that_follows_it() {
    world(|world| {
        let server = start(&world, MockedVendor::Groq, "groq");
        server.next(chat_reply("Half", "content_filter"));
        let report = prompt(&world, "it", 1);
        assert_eq!(report["failure"]["kind"], "refusal");
        assert_eq!(report["spend"]["input_tokens"], 700);
        assert_eq!(report["spend"]["estimated"], false);
    });
}

#[test]
fn ollamas_embedding_models_are_not_offered() {
    world(|world| {
        for kind in ["ollama", "compatible"] {
            let _ollama = start(&world, MockedVendor::Ollama, kind);
            let status = world.run("backends list it --json").exits(0).json();
            let models = status["models"].as_array().unwrap();
            assert_eq!(
                Vec::from_iter(models.iter().map(|model| &model["id"])),
                ["plain", "thinker"]
            );
        }
    });
}

#[test]
fn ollamas_context_grows_while_thinking_fills_it() {
    world(|world| {
        let ollama = start(&world, MockedVendor::Ollama, "ollama");
        assert_eq!(prompt(&world, "it:ponderer", 0)["result"], MockProvider::WORDS);
        assert_eq!(ollama.loads(), [4_096, 8_192, 16_384, 32_768]);
    });
}

#[test]
fn ollamas_larger_default_context_is_not_shrunk() {
    world(|world| {
        let ollama = start(&world, MockedVendor::Ollama, "ollama");
        ollama.set_default_context(32_768);
        prompt(&world, "it", 0);
        assert_eq!(ollama.loads(), [32_768]);
    });
}
