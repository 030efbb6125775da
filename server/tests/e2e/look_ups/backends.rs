//! Tests that every kind of backend has the same look-up tools.

use serde_json::json;
use testkit::{
    MockProvider, MockWebsite, MockedVendor, ProviderReply, ScriptedReply, TestMachine, assert_has,
    assert_lacks,
};

use super::{large_folder, read_file, read_page, search, step_kinds, web_with_search};
use crate::world;

/// Has `seat` use each tool once, and asserts that it is offered no other.
fn uses_every_tool(world: &TestMachine, site: &MockWebsite, seat: &str) {
    let url = site.url(MockWebsite::RESULT);
    let first_call = world.mock.calls().len();
    world.mock.in_order(
        "Assistant",
        vec![
            ScriptedReply::LookUp("list_files", json!({})),
            ScriptedReply::LookUp("search_files", json!({"pattern": "rate ="})),
            read_file("cart.py"),
            read_file("outside.txt"),
            search("team plan price"),
            read_page(&url),
        ],
    );
    let report = world.run(&format!("prompt Rate? --backend {seat} --context shop --web --json"));
    assert_eq!(report.exits(0).json()["result"], "Words of Assistant.", "{seat}");

    let calls = world.mock.calls().split_off(first_call);
    assert_eq!(calls[0].tools().len(), 5, "{seat}: {:?}", calls[0].tools());
    let expected = [
        "cart.py",
        "cart.py:3: RATE",
        "import tax",
        "There is no outside.txt",
        MockWebsite::SNIPPET,
        "12 EUR",
    ];
    assert_eq!(calls.len(), expected.len() + 1, "{seat}");
    for (call, words) in calls[1..].iter().zip(expected) {
        assert_has!(call.tool_result().unwrap(), words);
        assert_lacks!(call.body, "CANARY");
    }
    assert_eq!(step_kinds(&world.report("latest")), "list grep file file! search page", "{seat}");
}

#[test]
fn each_api_has_every_tool() {
    world(|mut world| {
        let url = world.mock.url();
        world.set("ANTHROPIC_BASE_URL", &url).set("ANTHROPIC_API_KEY", TestMachine::KEY);
        world.set("GOOGLE_GEMINI_BASE_URL", &url).set("GEMINI_API_KEY", TestMachine::KEY);
        let own = format!(
            "[backends.own]\nkind = 'responses'\nbase_url = '{url}/v1'\napi_key_env = 'OPENAI_API_KEY'\n"
        );
        let site = web_with_search(&world, &own);
        large_folder(&world);
        for seat in ["openai:m", "anthropic:m", "gemini:m", "own:m"] {
            uses_every_tool(&world, &site, seat);
        }
    });
}

fn agent_uses_every_tool(world: &mut TestMachine, seat: &str) {
    let site = web_with_search(world.install_acp_agents(), "");
    large_folder(world);
    uses_every_tool(world, &site, seat);
    world.assert_no_agents();
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn claude_code_has_every_tool() {
    world(|mut world| agent_uses_every_tool(&mut world, "claude"));
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn codex_has_every_tool() {
    world(|mut world| agent_uses_every_tool(&mut world, "codex"));
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn gemini_cli_has_every_tool() {
    world(|mut world| agent_uses_every_tool(&mut world, "gemini-cli"));
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn opencode_has_every_tool() {
    world(|mut world| agent_uses_every_tool(&mut world, "opencode:anthropic/claude-sonnet-5-5"));
}

#[test]
fn a_model_that_cannot_call_tools_still_answers_and_the_user_is_told() {
    world(|world| {
        let provider = MockProvider::start(MockedVendor::Mistral);
        web_with_search(
            &world,
            &format!(
                "[backends.it]\nbase_url = '{}'\napi_key_env = 'OPENAI_API_KEY'\n",
                provider.base_url()
            ),
        );
        provider.next(ProviderReply::json(
            400,
            json!({"message": "Function calling is not enabled for this model"}),
        ));
        let output = world.run("prompt Price? --backend it:plain --web").exits(0);
        assert_has!(output.stdout, MockProvider::WORDS);
        assert_has!(output.stdout + &output.stderr, "could not call tools");
        let last = provider.take_received().pop().unwrap().body;
        assert!(last["tools"].is_null());
    });
}
