//! Tests of each provider's variant of the API, against mocks that enforce its documented rules.

use serde_json::{Value, json};
use testkit::{
    MockProvider, MockedVendor, ProviderReply, ReceivedRequest, TestMachine, assert_has,
    assert_lacks,
};

use crate::{turn_values, world};

const PROXY_SIGN_IN_PAGE: &str = "<!DOCTYPE html>\n<html><head><title>Sign in to the proxy</title></head>\n\
                    <img src=\"\ndata:image/png;base64,AAAA\">\n</html>";

fn configure(world: &TestMachine, base_url: &str, more: &str) {
    world.configure(&format!(
        "[limits]\nbackoff_millis = 10\n\
         [backends.it]\nbase_url = '{base_url}'\napi_key_env = 'OPENAI_API_KEY'\nmodel = 'thinker'\n{more}"
    ));
}

/// Starts a mock provider, and configures it as the backend named `it`.
fn provider(world: &TestMachine, vendor: MockedVendor) -> MockProvider {
    let provider = MockProvider::start(vendor);
    configure(world, &provider.base_url(), "");
    provider
}

/// Starts a mock provider, and points the built-in `ollama` backend at it.
fn ollama(world: &mut TestMachine, vendor: MockedVendor) -> MockProvider {
    let provider = MockProvider::start(vendor);
    world.set("OLLAMA_HOST", provider.origin());
    provider
}

fn statuses(received: &[ReceivedRequest]) -> Vec<u16> {
    received.iter().map(|request| request.status).collect()
}

fn status_of(world: &TestMachine, backend: &str) -> Value {
    let backends = world.run("doctor --json").exits(0).json()["backends"].take();
    backends.as_array().unwrap().iter().find(|status| status["name"] == backend).unwrap().clone()
}

/// Runs a two-round debate to its verdict, first without tools and then with them. `refusals` is
/// the number of refused requests that each run may need to learn what the provider accepts.
/// Returns the second run's report and its accepted requests.
fn run_debates(
    world: &TestMachine,
    provider: &MockProvider,
    seat: &str,
    refusals: [usize; 2],
) -> (Value, Vec<ReceivedRequest>) {
    let runs = [("", MockProvider::WORDS, 5), ("--tools", "It printed 42 and second.", 9)];
    let mut last = None;
    for ((flag, words, requests), refusals) in runs.into_iter().zip(refusals) {
        let line = format!("debate X --backend {seat} --max-rounds 2 {flag} --json");
        let report = world.run(&line).exits(0).json();
        assert_eq!(turn_values(&report, "text"), [words; 4]);
        assert_has!(report["verdict"], MockProvider::WORDS);
        let spend = ["calls", "input_tokens", "cached_tokens", "output_tokens"]
            .map(|it| &report["spend"][it]);
        assert_eq!(spend, [5, requests * 100, requests * 40, requests * 50]);
        let (accepted, refused): (Vec<_>, Vec<_>) =
            provider.take_received().into_iter().partition(|request| request.status == 200);
        assert!(refused.len() <= refusals, "{refused:?}");
        last = Some((report, accepted));
    }
    last.unwrap()
}

/// Runs a prompt that the provider answers with `reply`, asserts that it is not retried, and
/// returns the failure.
fn failure_from(world: &TestMachine, provider: &MockProvider, reply: ProviderReply) -> Value {
    provider.always(reply);
    provider.take_received();
    let mut report = world.run("prompt Hi --backend it --json").exits(1).json();
    assert_eq!(provider.take_received().len(), 1, "{report}");
    report["failure"].take()
}

/// Asserts that a prompt is retried after the failing reply `first`, and keeps none of that reply's
/// text. Returns the failure's kind.
fn assert_retried_after(
    world: &TestMachine,
    provider: &MockProvider,
    flags: &str,
    first: ProviderReply,
) -> String {
    provider.next(first);
    let report = world.run(&format!("prompt Hi --backend it --json {flags}")).exits(0).json();
    assert_eq!(report["spend"]["calls"], 2);
    assert_lacks!(report["result"], "Half");
    let export = world.run("export latest --format json").exits(0).stdout;
    let kinds = ["rate_limit", "overloaded", "dropped", "empty"];
    kinds.into_iter().filter(|kind| export.contains(&format!("\"{kind}\""))).collect()
}

#[test]
fn openai_takes_tools_on_the_responses_api() {
    world(|mut world| {
        let openai = MockProvider::start(MockedVendor::OpenAi);
        world.set("OPENAI_BASE_URL", openai.base_url());
        let (report, requests) =
            run_debates(&world, &openai, "openai:thinker --effort high", [0, 1]);
        assert_has!(turn_values(&report, "thinking")[0], "Thinking at 1.");
        for request in &requests {
            assert_eq!(request.path, "/v1/responses");
            assert_eq!(request.body["reasoning"]["effort"], "high");
        }
        assert_has!(requests[5].body["input"], "signature-1", "commentary", "final_answer");

        world.run("prompt Hi --backend openai:plain --tools").exits(0);
        assert_eq!(statuses(&openai.take_received()), [400, 400, 200, 200]);
    });
}

#[test]
fn a_response_that_ends_badly_is_no_turn() {
    world(|world| {
        let openai = provider(&world, MockedVendor::OpenAi);
        let half = || json!({"type": "response.output_text.delta", "delta": "Half"});
        let ending = |status: &str, more: Value| {
            let response = crate::with_fields(json!({"status": status}), more);
            ProviderReply::events([
                half(),
                json!({"type": format!("response.{status}"), "response": response}),
            ])
        };
        let failed =
            |code: &str| ending("failed", json!({"error": {"code": code, "message": "No."}}));
        let stopped =
            |reason: &str| ending("incomplete", json!({"incomplete_details": {"reason": reason}}));
        assert_eq!(
            assert_retried_after(&world, &openai, "--tools", ProviderReply::events([half()])),
            "dropped"
        );
        assert_eq!(
            assert_retried_after(&world, &openai, "--tools", failed("rate_limit_exceeded")),
            "rate_limit"
        );
        for (reply, kind) in [
            (failed("context_length_exceeded"), "context_overflow"),
            (stopped("content_filter"), "refusal"),
            (
                ProviderReply::events([
                    json!({"type": "error", "code": "insufficient_quota", "message": "No."}),
                ]),
                "no_credit",
            ),
            (ProviderReply::text(404, "text/plain", "Not Found"), "setup"),
        ] {
            openai.next(reply);
            let report = world.run("prompt Hi --backend it --tools --json").exits(1).json();
            assert_eq!(report["failure"]["kind"], kind);
        }
    });
}

#[test]
fn deepseek_gets_its_reasoning_back_and_may_run_short() {
    world(|world| {
        let deepseek = provider(&world, MockedVendor::DeepSeek);
        let (report, _) = run_debates(&world, &deepseek, "it", [0, 0]);
        assert_has!(turn_values(&report, "thinking")[0], "Thinking at 2.");
        let short = ProviderReply::events([
            json!({"choices": [{"delta": {"content": "Half"}}]}),
            json!({"choices": [{"delta": {}, "finish_reason": "insufficient_system_resource"}]}),
            json!("[DONE]"),
        ]);
        assert_eq!(assert_retried_after(&world, &deepseek, "", short), "overloaded");
    });
}

#[test]
fn gemini_gets_its_signatures_back_and_its_thinking_is_counted() {
    world(|world| {
        let gemini = provider(&world, MockedVendor::Gemini);
        let (_, requests) = run_debates(&world, &gemini, "it --effort xhigh", [1, 1]);
        assert!(requests.iter().all(|request| request.body["reasoning_effort"] == "high"));
        let wrong_key = world.with("OPENAI_API_KEY", "another-key");
        assert_has!(
            wrong_key.run("prompt Hi --backend it").exits(1).stderr,
            "Check OPENAI_API_KEY"
        );
        assert_eq!(status_of(&wrong_key, "it")["detail"], "the key was refused");
    });
}

#[test]
fn openrouter_gets_its_reasoning_details_back() {
    world(|world| {
        run_debates(&world, &provider(&world, MockedVendor::OpenRouter), "it", [0, 0]);
    });
}

#[test]
fn openrouters_errors_name_their_cause() {
    world(|world| {
        let router = provider(&world, MockedVendor::OpenRouter);
        let error = |code: u16, message: &str, metadata: Value| {
            ProviderReply::json(
                code,
                json!({"error": {"code": code, "message": message, "metadata": metadata}}),
            )
        };
        let in_flight = error(402, "Wait", json!({"limit_source": "openrouter_in_flight_budget"}));
        assert_eq!(
            assert_retried_after(&world, &router, "", in_flight.header("retry-after", "0")),
            "rate_limit"
        );
        let echo =
            json!({"error": {"code": 401, "message": format!("Bad key {}", TestMachine::KEY)}});
        for (reply, kind, cause) in [
            (error(402, "Insufficient credits", Value::Null), "no_credit", "Add credit"),
            (error(403, "Flagged", json!({"reasons": ["violence"]})), "refusal", "violence"),
            (
                error(403, "Over", json!({"limit_source": "openrouter_key_limit"})),
                "no_credit",
                "Over",
            ),
            (
                error(400, "Provider returned error", json!({"raw": "No such tool"})),
                "other",
                "No such tool",
            ),
            (ProviderReply::events([echo]), "auth", "Bad key [redacted]"),
        ] {
            let failure = failure_from(&world, &router, reply);
            assert_eq!(failure["kind"], kind, "{failure}");
            assert_has!(failure["message"], cause);
        }
    });
}

#[test]
fn mistral_is_asked_again_without_what_it_refuses() {
    world(|world| {
        let mistral = provider(&world, MockedVendor::Mistral);
        let (report, requests) = run_debates(&world, &mistral, "it", [1, 1]);
        assert_has!(turn_values(&report, "thinking")[0], "Thinking at 2.");
        assert_eq!(
            requests[1].body["messages"][2]["content"][0]["thinking"][0]["text"],
            "Thinking at 2."
        );
        world.run("prompt Hi --backend it:plain --effort low").exits(0);
        assert_eq!(statuses(&mistral.take_received()), [422, 400, 200]);
    });
}

#[test]
fn words_before_a_tool_call_stand_in_for_an_empty_reply() {
    world(|world| {
        let mistral = provider(&world, MockedVendor::Mistral);
        let call = json!({"id": "abcdefghi", "function": {"name": "shell", "arguments": {"command": "true"}}});
        for message in
            [json!({"content": "So be it.", "tool_calls": [call]}), json!({"content": ""})]
        {
            mistral.next(ProviderReply::json(
                200,
                json!({"choices": [{"message": message, "finish_reason": "stop"}]}),
            ));
        }
        let report =
            world.run("debate X --backend it --max-rounds 2 --tools --json").exits(0).json();
        assert_eq!(turn_values(&report, "text")[0], "So be it.");
    });
}

#[test]
fn groq_takes_tools_and_reports_its_usage() {
    world(|world| {
        run_debates(&world, &provider(&world, MockedVendor::Groq), "it", [0, 0]);
    });
}

#[test]
fn reasoning_that_a_server_does_not_take_back_is_left_out() {
    world(|world| {
        let groq = provider(&world, MockedVendor::Groq);
        let call = json!({"id": "a", "function": {"name": "shell", "arguments": "{\"command\":\"echo 1\"}"}});
        let delta = json!({"reasoning_content": "Hm.", "tool_calls": [call]});
        groq.next(ProviderReply::events([
            json!({"choices": [{"delta": delta, "finish_reason": "tool_calls"}]}),
        ]));
        assert_has!(world.run("prompt Hi --backend it --tools").exits(0).stdout, "It printed 1.");
        assert_eq!(statuses(&groq.take_received()), [200, 400, 200]);
    });
}

#[test]
fn anthropics_prompt_that_is_too_long_is_a_full_context() {
    world(|world| {
        let anthropic = provider(&world, MockedVendor::Anthropic);
        run_debates(&world, &anthropic, "it", [0, 1]);
        assert_has!(status_of(&world, "it")["detail"], "2 models");
        assert_eq!(status_of(&world.with("OPENAI_API_KEY", "another-key"), "it")["ready"], false);
        let message = "prompt is too long: 200251 tokens > 200000 maximum";
        let error = json!({"error": {"type": "invalid_request_error", "message": message}});
        assert_eq!(
            failure_from(&world, &anthropic, ProviderReply::json(400, error))["kind"],
            "context_overflow"
        );
    });
}

#[test]
fn ollama_is_sent_an_effort_only_for_a_model_that_thinks() {
    world(|mut world| {
        let server = ollama(&mut world, MockedVendor::Ollama);
        let (report, requests) =
            run_debates(&world, &server, "ollama:thinker --effort xhigh", [0, 0]);
        assert_has!(turn_values(&report, "thinking")[0], "Thinking at 2.");
        assert_eq!(requests[1].body["think"], "high");
        assert_eq!(requests[1].body["messages"][2]["thinking"], "Thinking at 2.");
        assert_eq!(server.loads(), [4096, 16_384]);
        world.run("prompt Hi --backend ollama:plain --effort high").exits(0);
        assert_eq!(statuses(&server.take_received()), [200]);
        let report = world.run("prompt Hi --backend ollama:absent --json").exits(1).json();
        assert_eq!(report["failure"]["kind"], "unknown_model");
    });
}

#[test]
fn an_old_ollama_and_one_with_only_its_compatible_routes_still_debate() {
    world(|mut world| {
        for vendor in [MockedVendor::OldOllama, MockedVendor::OllamaV1] {
            let server = ollama(&mut world, vendor);
            run_debates(&world, &server, "ollama:plain --effort high", [1, 1]);
        }
    });
}

#[test]
fn ollama_is_asked_for_a_context_that_fits() {
    world(|mut world| {
        world.write("long.txt", "word ".repeat(8000));
        world.write("dense.txt", "§".repeat(1500));
        let loads = |world: &TestMachine, server: &MockProvider, seat: &str, file: &str| {
            world
                .run(&format!("debate X --backend {seat} --max-rounds 1 --context {file}"))
                .exits(0);
            assert!(server.take_received().iter().all(|request| !request.truncated));
            server.loads()
        };
        let server = ollama(&mut world, MockedVendor::OldOllama);
        assert_eq!(loads(&world, &server, "ollama:plain", "long.txt"), [4096, 32_768]);

        // Here the token estimate is too low, and the server reports that the prompt does not fit.
        let server = ollama(&mut world, MockedVendor::Ollama);
        assert_eq!(loads(&world, &server, "ollama:plain", "dense.txt"), [4096, 8192, 16_384]);

        // Here Ollama is configured under another backend name, and has already loaded the model
        // with a context size.
        let server = provider(&world, MockedVendor::Ollama);
        server.load("plain", 20_000);
        assert_eq!(loads(&world, &server, "it:plain", "long.txt"), [20_000]);

        configure(&world, &server.base_url(), "context_tokens = 18000");
        assert_eq!(loads(&world, &server, "it:plain", "long.txt"), [20_000, 18_000]);
    });
}

#[test]
fn what_outgrows_an_ollama_model_is_summarised_or_refused_and_never_dropped() {
    world(|mut world| {
        world.write("long.txt", "word ".repeat(8000));
        for vendor in [MockedVendor::Ollama, MockedVendor::OldOllama] {
            let server = ollama(&mut world, vendor);
            let refused = world.run("prompt X --backend ollama:small --context long.txt").exits(1);
            assert_has!(refused.stderr, "context of 4096", "Use less context");
            for _ in 0..6 {
                server.next(ProviderReply::lines([
                    json!({"message": {"content": "word ".repeat(500)}, "done": true}),
                ]));
            }
            let debate = world.run("debate X --backend ollama:small --max-rounds 4").exits(0);
            assert_has!(debate.stdout, "reads a summary");
            assert!(server.take_received().iter().all(|request| !request.truncated));
        }
    });
}

#[test]
fn ollamas_failures_are_told_apart() {
    world(|world| {
        let server = provider(&world, MockedVendor::Ollama);
        let half = || json!({"message": {"content": "Half"}, "done": false});
        assert_eq!(
            assert_retried_after(&world, &server, "", ProviderReply::lines([half()])),
            "dropped"
        );
        let crashed = ProviderReply::lines([half(), json!({"error": "the runner stopped"})]);
        assert_eq!(assert_retried_after(&world, &server, "", crashed), "overloaded");
        server.next(ProviderReply::json(
            500,
            json!({"error": "model requires more system memory (9 GiB)"}),
        ));
        assert_has!(
            world.run("prompt Hi --backend it").exits(1).stderr,
            "16384",
            "backends set it --context-tokens 8192"
        );

        server.take_received();
        server.next(ProviderReply::text(404, "text/plain", "Not Found"));
        world.run("prompt Hi --backend it").exits(0);
        assert_eq!(server.take_received()[1].path, "/v1/chat/completions");
    });
}

#[test]
fn an_address_that_is_not_an_api_is_named_at_once_and_is_not_ready() {
    world(|world| {
        let proxy = provider(&world, MockedVendor::Groq);
        let unexpected = json!({"error": "Unexpected endpoint or method. Returning 200 anyway"});
        for (reply, cause) in [
            (
                ProviderReply::text(200, "text/html", PROXY_SIGN_IN_PAGE),
                "an HTML page titled \"Sign in to the proxy\"",
            ),
            (ProviderReply::text(403, "text/html", PROXY_SIGN_IN_PAGE), "Sign in to the proxy"),
            (ProviderReply::text(200, "text/plain", "It works!"), "It works!"),
            (ProviderReply::json(200, unexpected), "Unexpected endpoint"),
            (ProviderReply::json(404, json!({"detail": "Not Found"})), "HTTP 404"),
            (ProviderReply::text(302, "text/plain", "").header("location", "/login"), "a redirect"),
        ] {
            let failure = failure_from(&world, &proxy, reply);
            assert_eq!(failure["kind"], "setup");
            assert_has!(failure["message"].as_str().unwrap(), cause, "backends.it.base_url");
            let status = status_of(&world, "it");
            assert_eq!(status["ready"], false);
            assert_has!(status["detail"].as_str().unwrap(), cause);
            assert_has!(status["fix"], "backends.it.base_url");
        }
    });
}

#[test]
fn a_wrong_path_is_not_ready_and_a_server_that_lists_no_models_is() {
    world(|world| {
        assert_eq!(status_of(&world, "openai")["ready"], true);
        let status = status_of(&world.with("OPENAI_BASE_URL", world.mock.url()), "openai");
        assert_eq!(status["ready"], false);
        assert_has!(status, "HTTP 404", "OPENAI_BASE_URL", "/v1");
        assert_eq!(world.mock.labels(), "");
    });
}

#[test]
fn a_proxys_page_for_a_passing_failure_is_tried_again() {
    world(|world| {
        let groq = provider(&world, MockedVendor::Groq);
        assert_eq!(
            assert_retried_after(
                &world,
                &groq,
                "",
                ProviderReply::text(503, "text/html", PROXY_SIGN_IN_PAGE)
            ),
            "overloaded"
        );
        assert_eq!(assert_retried_after(&world, &groq, "", ProviderReply::events([])), "dropped");
    });
}
