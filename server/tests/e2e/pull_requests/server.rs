//! Tests of pull requests on a team's server, with a token that an admin has stored.

use serde_json::json;
use testkit::{MockCodeHost, assert_has, assert_lacks};

use super::{MockedPullRequest, fresh_job, start_review};
use crate::world;

#[test]
fn a_stored_token_serves_only_its_repositories_and_the_server_agrees_with_a_job() {
    world(|world| {
        let pull = MockedPullRequest::on_gitlab(world);
        let tokens =
            [pull.world.add_account("ada", "admin"), pull.world.add_account("bob", "member")];
        let server = pull.world.serve("");
        let [ada, bob] = tokens.each_ref().map(|token| server.with_token(token));
        let request =
            json!({"mode": "review", "pr": pull.url, "seats": ["openai:gpt", "openai:qwen"]});
        let add = |repository: &str| {
            let token = json!({"kind": "gitlab", "url": pull.host.url(), "token": MockCodeHost::TOKEN, "repositories": [repository]});
            ada.post("/api/v1/code-hosts", token).is(201)
        };

        // The token in the server's own environment is not for its members.
        assert_has!(bob.post("/api/v1/sessions", &request).is(400).body, "There is no token for");
        assert_eq!(pull.host.requests().len(), 0);
        add("shop/web");
        assert_has!(bob.post("/api/v1/sessions", &request).is(400).body, "There is no token for");
        assert_lacks!(add("shop/*").body, MockCodeHost::TOKEN);
        assert_eq!(pull.world.sql_number("select count(*) from code_host_tokens where position('host-token' in encrypted_token) = 0"), 2);

        // A job with no server posts first, and the server then takes its findings and their numbers.
        let job =
            || start_review(&fresh_job(&pull.world), &pull.url, "--post").finish().exits(3).stdout;
        job();
        let calls = pull.world.mock.calls().len();
        pull.host.comment("maintainer", "/dismiss 2 Intended", None);
        let id = bob.argue(request);
        let route = |rest: &str| format!("/api/v1/sessions/{id}{rest}");
        bob.post(&route("/dismissals"), json!({"finding": 3, "why": "It is a header."})).is(200);
        assert_eq!(bob.get(&route("/post")).is(200).json()["updated"], json!([2, 3]));
        assert_lacks!(pull.summary(), "Dismissed");
        bob.post(&route("/post"), "").is(200);
        assert_has!(job(), "2 dismissed", "It is a header.");

        // A dismissal that is taken back on the server stays so, although its comment is still there.
        bob.post(&route("/dismissals"), json!({"finding": 2, "undo": true})).is(200);
        let client = fresh_job(&pull.world)
            .with("GITLAB_TOKEN", "")
            .with("MODELRUNNER_URL", server.url())
            .with("MODELRUNNER_TOKEN", &tokens[1]);
        assert_has!(
            start_review(&client, &pull.url, "--post").finish().exits(3).stdout,
            "1 dismissed"
        );
        assert_lacks!(pull.inline()[1].body, "Dismissed");
        assert_has!(job(), "1 dismissed");
        assert_eq!((pull.world.mock.calls().len(), pull.inline().len()), (calls, 3));
    });
}

#[test]
fn an_agent_reviews_a_pull_request_over_mcp() {
    world(|world| {
        let pull = MockedPullRequest::on_gitlab(world);
        let mut mcp = pull.world.start("mcp", &[]);
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        let call = json!({"name": "start_review", "arguments": {"pr": pull.url, "seats": ["openai:gpt", "openai:qwen"]}});
        for message in [
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
        ] {
            mcp.type_in(format!("{message}\n"));
        }
        mcp.shows("session_id");
        assert_eq!(
            pull.world.reaches("latest", "completed")["findings"][0]["title"],
            "Cents are truncated"
        );
        assert_eq!(pull.host.comments().len(), 0);
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn an_admin_adds_a_token_and_a_review_is_posted_from_its_page_after_a_preview() {
    world(|world| {
        let mut pull = MockedPullRequest::on_gitlab(world);
        pull.world.configure("[backends.openai]\nmodel = 'gpt'\n");
        pull.world
            .set("TOKEN", MockCodeHost::TOKEN)
            .set("PULL_REQUEST", &pull.url)
            .browse("pull-request.js");
        assert_eq!(pull.inline().len(), 3);
        assert_has!(pull.summary(), "4 findings to fix");
    });
}
