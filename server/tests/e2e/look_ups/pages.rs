//! Tests of how web pages are opened, saved and cited.

use serde_json::json;
use testkit::{
    MockWebsite, ReplyGate, ScriptedReply, Signal, TestMachine, assert_has, assert_lacks,
};

use super::{
    ALLOW, large_folder, latest_id, read_page, search, step_kinds, tool_results, web_with_search,
    website,
};
use crate::world;

const PROMPT: &str = "prompt Price? --backend openai:m --web";

/// Scripts a council whose first seat finds and cites the page at `url`, once truly and once not.
fn script_research(world: &TestMachine, url: &str) {
    let url = url.to_owned();
    world.mock.respond(move |call| {
        let cited = format!("It is cheap. [{url}: \"costs 12 EUR a month\"] It is free at first. [{url}: \"the first year is free\"]");
        match (call.label().replace("Systems thinker", "Seat 1").as_str(), call.earlier) {
            ("Seat 11", 0) => search("team plan"),
            ("Seat 11", 1) => read_page(&url),
            ("Seat 11", _) => ScriptedReply::Say(cited),
            ("Judge", _) => ScriptedReply::Say(format!("## Answer\n{cited}")),
            _ => call.plain(),
        }
    });
}

#[test]
fn a_quotation_is_checked_against_the_saved_page_which_travels_with_the_session() {
    world(|world| {
        let site = web_with_search(&world, "");
        let url = site.url(MockWebsite::RESULT);
        script_research(&world, &url);
        let answer =
            world.run("ask Price? --seat openai:a --seat openai:b --web --quiet").exits(0).stdout;
        assert_has!(answer, "[1]", &url, "quotation not found", "rest on the models' memory");
        let sources = world.report("latest")["turns"][0]["sources"].take();
        assert_eq!(
            [&sources[0]["url"], &sources[0]["found"], &sources[1]["found"]],
            [&json!(url), &json!(true), &json!(false)]
        );
        assert_eq!(world.mock.call("Judge").tools(), ["read_page"]);

        site.serve(MockWebsite::RESULT, "text/plain", "Prices have risen.");
        world.write("copy.json", world.run("export latest --format json").exits(0).stdout);
        let elsewhere = world.with("MODELRUNNER_HOME", world.home.join("other").display());
        elsewhere.run("import copy.json").exits(0);
        for (machine, command) in [(&world, "fork"), (&elsewhere, "continue")] {
            world.mock.in_order("Judge", vec![read_page(&url)]);
            let note = if command == "fork" { "--note Again" } else { "Again?" };
            machine.run(&format!("{command} latest {note}")).exits(0);
            assert_has!(world.mock.call("Judge").tool_result().unwrap(), "12 EUR");
        }
        assert_eq!(site.requests(), ["? team plan", MockWebsite::RESULT]);
    });
}

#[test]
fn a_seat_opens_only_the_addresses_that_it_was_given() {
    world(|world| {
        let site = web_with_search(&world, "");
        let url = site.url(MockWebsite::RESULT);
        world.mock.in_order(
            "Assistant",
            vec![
                read_page(&url),
                search(&site.url("/leak")),
                search("team plan"),
                read_page(&format!("{url}?context=secret")),
                read_page(&site.url("/terms")),
                read_page(&url),
                read_page(&site.url("/terms")),
            ],
        );
        world.run(PROMPT).exits(0);
        assert_eq!(
            step_kinds(&world.report("latest")),
            "page! search! search page! page! page page"
        );
        assert_eq!(site.requests(), ["? team plan", MockWebsite::RESULT, "/terms"]);
    });
}

#[test]
fn a_private_address_is_refused_at_every_redirect_unless_it_is_allowed_or_typed() {
    world(|world| {
        let site = web_with_search(&world, "");
        let private = MockWebsite::start("127.0.0.2");
        private.serve("/admin", "text/plain", "For staff only.");
        site.redirect(MockWebsite::RESULT, private.url("/admin"));
        world.mock.in_order(
            "Assistant",
            vec![search("team plan"), read_page(&site.url(MockWebsite::RESULT))],
        );
        world.run(PROMPT).exits(0);
        assert_has!(tool_results(&world)[1], "127.0.0.2 is not a public address");

        let with_context =
            |url: &str| world.run(&format!("prompt X --backend openai --context {url}"));
        assert_has!(with_context(&site.url(MockWebsite::RESULT)).exits(2).stderr, "web.allow");
        let server = world.serve("");
        let request = json!({"mode": "prompt", "topic": "X", "backend": "openai", "context": [private.url("/admin")]});
        assert_has!(
            server.client().post("/api/v1/sessions", request).is(400).body,
            "not a public address"
        );
        assert_eq!(private.requests().len(), 0);

        with_context(&private.url("/admin")).exits(0);
        assert_has!(world.mock.call("Assistant").text, "For staff only.");
    });
}

#[test]
fn an_address_in_the_context_is_read_first_and_a_failure_names_its_cause() {
    world(|world| {
        world.configure("[limits]\npage_bytes = 1000\n");
        let site = website();
        site.serve("/large", "text/plain", "a".repeat(1001));
        site.serve("/app", "text/html", "<html><script>start()</script></html>");
        site.serve("/latin", "text/plain; charset=windows-1252", b"5 \xb5g a day");
        site.redirect("/loop", site.url("/loop"));
        let with_context = |path: &str| {
            world.run(&format!("prompt X --backend openai --context {}", site.url(path)))
        };
        for (path, cause) in [
            ("/gone", "404"),
            ("/large", "limits.page_bytes"),
            ("/app", "no text"),
            ("/loop", "redirects more than"),
        ] {
            assert_has!(with_context(path).exits(2).stderr, path, cause);
        }
        assert_eq!(world.mock.calls().len(), 0);

        for (path, words) in [(MockWebsite::RESULT, "costs 12 EUR"), ("/latin", "5 µg")] {
            with_context(path).exits(0);
            assert_has!(world.mock.call("Assistant").text, words, &site.url(path));
        }
        let in_question = world.run(&format!("prompt See {} --backend openai", site.url("/terms")));
        assert_has!(in_question.exits(0).stderr, &format!("--context {}", site.url("/terms")));
        assert_lacks!(site.requests().join(" "), "/terms");
    });
}

#[test]
fn look_ups_are_bounded_in_a_turn_and_pages_in_a_session() {
    world(|world| {
        let site = web_with_search(&world, "[limits]\nlook_ups = 4\npages = 1\n");
        let mut replies = vec![
            search("team plan"),
            read_page(&site.url(MockWebsite::RESULT)),
            read_page(&site.url("/terms")),
        ];
        replies.extend([search("second"), search("third")]);
        world.mock.in_order("Assistant", replies);
        assert_has!(world.run(PROMPT).exits(0).stdout, "Words of Assistant.");
        let results = tool_results(&world);
        assert_has!(results[2], "limits.pages");
        assert_has!(results[3], "your last look-up");
        assert_eq!(site.requests(), ["? team plan", MockWebsite::RESULT, "? second"]);
    });
}

#[test]
fn a_model_that_never_stops_looking_things_up_is_stopped() {
    world(|world| {
        let site = web_with_search(&world, "[limits]\nlook_ups = 3\nbackoff_millis = 10\n");
        world.mock.respond(|call| {
            if call.tools().is_empty() || call.body["tool_choice"] == "none" {
                call.plain()
            } else {
                search(&format!("query {}", call.earlier))
            }
        });
        assert_has!(world.run(PROMPT).exits(0).stdout, "Words of Assistant.");
        assert_eq!(site.requests().len(), 3);
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn an_agent_that_ignores_every_refusal_is_stopped_and_charged_for_each_request() {
    world(|mut world| {
        let site = web_with_search(world.install_clis(), "[limits]\nlook_ups = 1\n");
        world.mock.respond(|call| search(&format!("query {}", call.earlier)));
        let output = world.run("prompt X --backend claude --web").exits(1);
        assert_has!(output.stderr, "went on asking for look-ups");
        assert_eq!(site.requests().len(), 1);
        assert!(world.mock.calls().len() < 30);
        let spend = &world.report("latest")["spend"];
        assert!(spend["cached_tokens"].as_u64().unwrap() > 10 * 100, "{spend}");
    });
}

#[test]
fn the_requests_of_a_running_turn_count_against_the_budget() {
    world(|world| {
        let site = web_with_search(&world, "");
        let searches = (0..20).map(|number| search(&format!("query {number}")));
        world.mock.in_order("Assistant", searches.collect());
        world.run(&format!("{PROMPT} --max-tokens 3000"));
        assert!((1..15).contains(&site.requests().len()), "{:?}", site.requests());
    });
}

#[test]
fn searches_count_in_the_estimate_and_the_budget() {
    world(|mut world| {
        let site = website();
        world.set("BRAVE_API_KEY", TestMachine::KEY).configure(&format!(
            "[web]\nsearch = 'brave'\nbase_url = '{}'\n[backends.openai.prices]\nm = {{ input = 0, output = 0 }}\n",
            site.url("")
        ));
        assert_has!(world.run(&format!("{PROMPT} --dry-run")).exits(0).stdout, "$0.", "Brave");
        world.mock.in_order("Assistant", ["one", "two", "three"].map(search).to_vec());
        world.run(&format!("{PROMPT} --max-budget 0.009"));
        assert_eq!(site.requests(), ["? one", "? two"]);
    });
}

#[test]
fn a_turn_that_is_killed_keeps_its_searches_and_pages() {
    world(|world| {
        let site = web_with_search(&world, "");
        let look_ups = vec![search("team plan"), read_page(&site.url(MockWebsite::RESULT))];
        world.mock.in_order(
            "Assistant",
            [look_ups.clone(), vec![ScriptedReply::hold(&ReplyGate::default())]].concat(),
        );
        let command = world.start(PROMPT, &[]);
        testkit::until("both results", || (tool_results(&world).len() == 2).then_some(()));
        command.signal(Signal::KILL);
        command.finish();

        world.mock.in_order("Assistant", look_ups);
        world.run("resume latest").exits(0);
        assert_eq!(step_kinds(&world.report("latest")), "search page");
        assert_eq!(site.requests(), ["? team plan", MockWebsite::RESULT]);
    });
}

#[test]
fn a_guest_without_the_materials_sees_no_file_that_a_seat_opened() {
    world(|world| {
        large_folder(&world);
        world.mock.in_order("Assistant", vec![super::read_file("cart.py")]);
        world.run("prompt Rate? --backend openai --context shop").exits(0);
        let server = world.serve("");
        let id = latest_id(&world);
        for include_materials in [false, true] {
            let share = server.client().post(
                &format!("/api/v1/sessions/{id}/shares"),
                json!({"include_materials": include_materials}),
            );
            let token = share.is(201).json()["token"].as_str().unwrap().to_owned();
            let page = server.get(&format!("/shared/{token}")).is(200).body;
            assert_eq!(page.contains("fixed by law"), include_materials);
        }
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_form_takes_the_web_a_page_and_a_folder_and_a_source_opens_its_passage() {
    world(|mut world| {
        let site = website();
        world.configure(ALLOW);
        large_folder(&world);
        script_research(&world, &site.url(MockWebsite::RESULT));
        let folder = world.folder.join("shop");
        world.set("WEBSITE", site.url("")).set("FOLDER", folder.display()).browse("look-ups.js");
        let seat = world.mock.call("Pragmatist1");
        assert_has!(seat.text, "Notice is three months.", "cart.py");
        assert_lacks!(seat.text, "CANARY", "draft.txt");
        assert_eq!(seat.tools().len(), 5);
    });
}
