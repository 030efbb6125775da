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
