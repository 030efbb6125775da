//! Tests that a stale or repeated form submission does only what its user saw and intended.

use testkit::{ReplyGate, ScriptedReply, TestMachine, assert_has};

use crate::{debate, world};

/// Returns the idempotency key in the `once` field of the page's forms.
fn idempotency_key(page: &str) -> &str {
    page.split("once").nth(1).unwrap().split("value=\"").nth(1).unwrap().split('"').next().unwrap()
}

fn browse(world: &TestMachine, with_webassembly: bool) {
    let gate = world.mock.remote_gate.clone();
    world.mock.respond(move |call| match call.label().as_str() {
        "B1" => ScriptedReply::hold(&gate),
        _ => call.plain(),
    });
    world.configure("[prices.openai]\ninput = 1.0\noutput = 1.0\n");
    world.add_account("ada", "admin");
    world.add_account("bo", "admin");
    world.with("LIVE", with_webassembly).browse("forms.js");
    assert_eq!(world.mock.labels(), "A1 B1 Judge");
    assert_eq!(world.mock.call("Judge").text.matches("Be brief.").count(), 2);
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn stale_and_repeated_forms_do_only_what_was_meant() {
    world(|world| browse(&world, true));
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn stale_and_repeated_forms_do_only_what_was_meant_with_no_webassembly() {
    world(|world| browse(&world, false));
}

#[test]
fn a_form_that_arrives_many_times_at_once_is_carried_out_once() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        let id = server.client().argue(debate("X"));
        world.mock.at("A2", ScriptedReply::hold(&ReplyGate::default()));
        let page = server.get(&format!("/s/{id}")).body;
        let steer_form =
            format!("form[id]={id}&form[once]={}&form[action]", idempotency_key(&page));
        let at_once = |send: &(dyn Fn() -> String + Sync)| {
            let answers = std::thread::scope(|scope| {
                [(); 4].map(|()| scope.spawn(send)).map(|sender| sender.join().unwrap())
            });
            assert!(answers.iter().all(|answer| *answer == answers[0]), "{answers:?}");
        };
        for (function, rest) in [
            ("steer", "continue"),
            ("steer", "note&form[text]=Again"),
            ("steer", "fork"),
            ("file", "share"),
            ("file", "comment&form[number]=1&form[text]=Hm"),
        ] {
            let send =
                || client.form(&format!("/page-data/{function}"), &format!("{steer_form}={rest}"));
            at_once(&|| send().is(200).header("location").to_owned());
        }
        let new = [
            ("once", idempotency_key(&page)),
            ("topic", "Y"),
            ("agent1", "demo"),
            ("agent2", "demo"),
        ];
        at_once(&|| client.submit(&new).is(303).header("location").to_owned());

        let count = |path: &str, text: &str| {
            server.get(&format!("/api/v1/sessions{path}")).body.matches(text).count()
        };
        assert_eq!(count("", "\"topic\""), 3);
        assert_eq!(
            [count(&format!("/{id}/log"), "\"continued\""), count(&format!("/{id}/log"), "Again")],
            [1, 1]
        );
        assert_eq!(
            [count(&format!("/{id}/shares"), "token"), count(&format!("/{id}/comments"), "Hm")],
            [1, 1]
        );
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn a_refusal_is_in_view_and_nothing_that_was_typed_is_lost() {
    world(|world| world.browse("refusals.js"));
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_pages_can_be_used_with_the_keyboard_alone() {
    world(|world| world.browse("keyboard.js"));
}

/// Returns the value of the page's hidden field that identifies what a confirmation has listed.
fn listed(page: &str) -> &str {
    page.split("name=\"listed\" value=\"").nth(1).unwrap().split('"').next().unwrap()
}

#[test]
fn a_confirmation_acts_only_on_what_it_listed_and_an_erasure_leaves_no_trace() {
    world(|world| {
        world.add_account("ada", "admin");
        world.add_account("robin", "member");
        let server = world.serve("");
        let [ada, robin] = ["ada", "robin"].map(|name| server.sign_in(name, TestMachine::PASSWORD));
        let page = "/settings/accounts/robin";
        let first = robin.argue(debate("The first"));
        let shown = ada.get(page).is(200).body;
        assert_has!(shown, "The first", "Hand over 1 session");
        let hand_over = format!("action=hand_over&name=robin&listed={}", listed(&shown));
        assert_has!(ada.form(page, &hand_over).is(422).body, "Choose who gets");
        robin.argue(debate("The second"));
        assert_has!(
            ada.form(page, &format!("{hand_over}&to=ada")).is(409).body,
            "Nothing was done",
            "Hand over 2 sessions"
        );

        robin.form("/settings", "action=create_token&label=robin's laptop").is(200);
        robin.send("POST", "/uploads?name=a.txt", "Words").is(200);
        robin.send("DELETE", &format!("/api/v1/sessions/{first}"), "");
        assert_has!(
            robin.get("/api/v1/accounts/robin/data").is(200).body,
            "The first",
            "The second"
        );
        world.add_account("cy", "member");
        let mut export = ada.get("/api/v1/sessions/latest/export").json();
        export["id"] = "20260101000000-aaaaaa".into();
        export["comments"] = serde_json::json!([{"id": 1, "turn": 1, "author": "robin", "text": "Hm", "at": "2026-01-01T00:00:00Z"}]);
        server.sign_in("cy", TestMachine::PASSWORD).post("/api/v1/import", &export).is(200);

        world.run("users deactivate robin").exits(0);
        ada.form(page, &format!("action=erase&name=robin&listed={}", listed(&shown))).is(409);
        let erase = format!("action=erase&name=robin&listed={}", listed(&ada.get(page).body));
        assert_has!(ada.form(page, &erase).is(200).body, "robin is erased, with 2 sessions");
        for path in ["/api/v1/audit", "/api/v1/sessions/20260101000000-aaaaaa/comments"] {
            testkit::assert_lacks!(ada.get(path).is(200).body, "robin");
        }
    });
}

#[test]
fn a_decision_comes_due_by_the_readers_day_and_again_after_a_new_date() {
    world(|world| {
        let server = world.serve("");
        let path = format!("/api/v1/sessions/{}", server.client().argue(debate("X")));
        let patch = |patch: serde_json::Value| server.client().send("PATCH", &path, patch).is(200);
        let due = |minutes: i32| {
            let list =
                server.get(&format!("/api/v1/sessions?due=true&utc_offset={minutes}")).json();
            list["sessions"].as_array().unwrap().len()
        };
        // Clocks that are 26 hours apart never show the same day.
        let furthest_east = jiff::tz::offset(14).to_datetime(jiff::Timestamp::now()).date();
        patch(serde_json::json!({"decision": "Go", "review_on": furthest_east.to_string()}));
        assert_eq!([due(14 * 60), due(-12 * 60)], [1, 0]);
        patch(serde_json::json!({"outcome": "mixed"}));
        assert_eq!(due(14 * 60), 0);
        patch(serde_json::json!({"review_on": "2021-01-01"}));
        assert_eq!(due(0), 1);
        patch(serde_json::json!({"outcome": "right"}));
        assert_eq!(due(0), 0);
    });
}

#[test]
fn a_runner_for_a_mistyped_model_is_refused_with_the_nearest_name() {
    world(|world| {
        let refusal =
            world.serve("").client().form("/page-data/manage-runners", "form[models]=sonet");
        assert_has!(refusal.is(400).body, "claude:sonnet?");
        assert_has!(world.run("runners add sonet --yes").exits(2).stderr, "claude:sonnet?");
    });
}

#[test]
fn a_refused_change_of_role_stores_no_cap_and_can_be_sent_again() {
    world(|world| {
        world.add_account("ada", "admin");
        let server = world.serve("--no-worker");
        let ada = server.sign_in("ada", TestMachine::PASSWORD);
        let form = "once=1&action=save_account&name=ada&role=member&cap=5";
        assert_has!(ada.form("/settings", form).is(409).body, "only admin");
        let cap = || ada.get("/api/v1/me").json()["account"]["monthly_cap_usd"].as_f64();
        assert_eq!(cap(), None);
        world.add_account("bo", "admin");
        ada.form("/settings", form).is(200);
        assert_eq!(cap(), Some(5.0));
    });
}

#[test]
fn wrapping_up_a_session_that_has_finished_meanwhile_buys_no_second_verdict() {
    world(|world| {
        let server = world.serve("");
        let id = server.client().argue(debate("X"));
        let steer_form = format!("form[id]={id}&form[action]=wrap_up");
        assert_has!(
            server.client().form("/page-data/steer", &steer_form).is(409).body,
            "has finished"
        );
        assert_eq!(world.report(&id)["status"], "completed");
        assert_eq!(world.mock.labels(), "A1 B1 Judge");
    });
}
