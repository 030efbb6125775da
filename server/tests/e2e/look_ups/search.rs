//! Tests of the search services, and of the providers' own searches.

use std::net::{TcpListener, TcpStream};

use serde_json::json;
use testkit::{MockWebsite, ScriptedReply, TestMachine, assert_has, assert_lacks, until};

use super::{ALLOW, read_page, search, step_kinds, tool_results, web_with_search, website};
use crate::world;

const PROMPT: &str = "prompt Price? --backend openai:m --web";

#[test]
fn nothing_is_paid_for_if_no_seat_can_search() {
    world(|world| {
        assert_has!(world.run(PROMPT).exits(2).stderr, "None of these seats can search", "SearXNG");
        world.configure("[web]\nsearch = 'brave'\n");
        assert_has!(world.run(PROMPT).exits(2).stderr, "BRAVE_API_KEY");
        assert_eq!(world.mock.calls().len(), 0);
    });
}

#[test]
fn the_web_is_off_by_default_except_for_the_contrarian() {
    world(|world| {
        web_with_search(&world, "");
        let debate = "debate X --backend openai --max-rounds 2 --contrarian-every 1 --contrarian-backend openai";
        assert_has!(
            world.run(debate).exits(0).stderr,
            "The contrarian's search queries go to SearXNG"
        );
        for call in world.mock.calls() {
            let expected: &[&str] = if call.label().starts_with("Contrarian") {
                &["web_search", "read_page"]
            } else {
                &[]
            };
            assert_eq!(call.tools(), expected, "{}", call.label());
        }
    });
}

#[test]
fn a_shell_comes_with_the_web_unless_the_network_is_off() {
    world(|world| {
        web_with_search(&world, "");
        world.run("prompt X --backend openai --tools").exits(0);
        assert_eq!(world.mock.call("Assistant").tools(), ["shell", "web_search", "read_page"]);
        world.run("prompt X --backend openai --tools --network none").exits(0);
        assert_eq!(world.mock.call("Assistant").tools(), ["shell"]);
    });
}

#[test]
fn brave_and_tavily_are_charged_for_and_a_wrong_key_is_named() {
    world(|world| {
        let site = website();
        for (service, price) in [("brave", 0.005), ("tavily", 0.008)] {
            world.configure(&format!(
                "[web]\nsearch = '{service}'\nbase_url = '{}'\napi_key_env = 'SEARCH_KEY'\n[backends.openai.prices]\nm = {{ input = 0, output = 0 }}\n",
                site.url("")
            ));
            for (key, expected) in
                [("wrong", "Check its key."), (TestMachine::KEY, MockWebsite::SNIPPET)]
            {
                world.mock.in_order("Assistant", vec![search("a & b")]);
                world.with("SEARCH_KEY", key).run(PROMPT).exits(0);
                assert_has!(tool_results(&world).pop().unwrap(), expected);
            }
            assert_eq!(world.report("latest")["spend"]["cost_usd"], price);
        }
        assert_eq!(site.requests(), ["? a & b"; 2]);
    });
}

#[test]
fn a_providers_own_search_sees_only_the_query() {
    world(|mut world| {
        let url = world.mock.url();
        world.set("ANTHROPIC_BASE_URL", &url).set("ANTHROPIC_API_KEY", TestMachine::KEY);
        let backend = |name: &str, kind: &str| {
            format!(
                "[backends.{name}]\nkind = '{kind}'\nbase_url = '{url}/v1'\napi_key_env = 'OPENAI_API_KEY'\n"
            )
        };
        world.configure(
            &[ALLOW.to_owned(), backend("own", "responses"), backend("router", "openrouter")]
                .concat(),
        );
        let page = website().url(MockWebsite::RESULT);
        world.mock.respond(move |call| match call.tool_result() {
            _ if call.label() == "Other" => ScriptedReply::Found(page.clone()),
            None => search("team plan"),
            Some(result) if result.contains("snippets") => read_page(&page),
            Some(_) => call.plain(),
        });
        for seat in ["anthropic:claude-opus-4-5", "own:gpt-5.5", "router:m"] {
            world.run(&format!("prompt Confidential? --backend {seat} --web")).exits(0);
            let report = world.report("latest");
            assert_eq!(step_kinds(&report), "search page", "{seat}");
            assert_eq!(report["spend"]["input_tokens"], 3 * 1200 + 3000, "{seat}");
            assert!(report["spend"]["cost_usd"].as_f64().unwrap() > 0.01, "{seat}");
            assert_has!(world.mock.call("Other").text, "team plan");
            assert_lacks!(world.mock.call("Other").body, "Confidential");
        }
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn claude_code_reads_a_page_that_its_own_search_found() {
    world(|mut world| {
        world.install_clis().configure(ALLOW);
        let page = website().url(MockWebsite::RESULT);
        world.mock.respond(move |call| match (call.label().as_str(), call.earlier) {
            ("Other", _) => ScriptedReply::Found(page.clone()),
            (_, 0) => ScriptedReply::Search("team plan".to_owned()),
            (_, 1) => read_page(&page),
            _ => call.plain(),
        });
        assert_has!(
            world.run("prompt Price? --backend claude --web").exits(0).stderr,
            "queries go to Anthropic"
        );
        assert_eq!(step_kinds(&world.report("latest")), "search page");
        assert_has!(tool_results(&world).pop().unwrap(), "12 EUR");
    });
}

#[test]
#[ignore = "needs searx: run `make test`"]
fn a_real_searx_is_added_on_the_models_page_and_serves_every_seat() {
    world(|world| {
        let site = website();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let engine = json!({
            "name": "local", "shortcut": "l", "engine": "json_engine", "categories": "general", "enable_http": true, "timeout": 60,
            "search_url": site.url("/search?format=json&q={query}"),
            "results_query": "results", "url_query": "url", "title_query": "title", "content_query": "content",
        });
        let settings = json!({
            "general": {"debug": false, "instance_name": "test"}, "brand": {},
            "search": {"safe_search": 0, "autocomplete": "", "default_lang": "", "ban_time_on_fail": 5, "max_ban_time_on_fail": 5},
            "server": {"port": port, "bind_address": "127.0.0.1", "secret_key": "for-a-test", "base_url": false, "image_proxy": false},
            "ui": {
                "static_path": "/usr/share/python3-searx/static", "templates_path": "/usr/share/python3-searx/templates",
                "default_theme": "oscar", "default_locale": "",
            },
            "locales": {"en": "English"}, "doi_resolvers": {"local": site.url("/")}, "default_doi_resolver": "local",
            "outgoing": {"request_timeout": 60},
            "engines": [engine],
        });
        let settings = world.write("searx.yml", settings.to_string());
        let mut searx = world
            .with("SEARX_SETTINGS_PATH", settings.display())
            .spawn(&testkit::find("searx-run"), &[]);
        until("searx", || {
            assert!(!searx.has_ended(), "{}", searx.stderr());
            TcpStream::connect(("127.0.0.1", port)).ok()
        });

        world.configure(ALLOW);
        let server = world.serve("");
        let add = |address: &str| {
            server.client().form(
                "/settings/models",
                &format!("action=search&search=searxng&search_url={address}"),
            )
        };
        assert_has!(add(&site.url("/wrong")).is(422).body, "Check its address.");
        assert_has!(add(&format!("http://127.0.0.1:{port}")).body, "The test search worked.");

        world.mock.in_order(
            "Assistant",
            vec![search("Köln & Bonn"), read_page(&site.url(MockWebsite::RESULT))],
        );
        assert_has!(world.run(PROMPT).exits(0).stderr, "queries go to SearXNG at 127.0.0.1");
        assert_eq!(step_kinds(&world.report("latest")), "search page");
        assert_has!(tool_results(&world)[0], MockWebsite::SNIPPET);
        assert!(site.requests().contains(&"? Köln & Bonn".to_owned()));
    });
}
