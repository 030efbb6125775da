//! Tests that the form on the first page starts exactly the session that it shows.

use serde_json::json;
use testkit::{HttpClient, TestMachine, assert_has, assert_lacks};

use crate::world;

/// Uploads a text file, and returns the value of the form field that refers to it.
fn upload(client: &HttpClient, name: &str, text: &str) -> String {
    client.send("POST", &format!("/uploads?name={name}"), text).is(200).body
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn after_random_edits_presets_reloads_and_backs_the_session_is_the_one_that_was_shown() {
    world(|world| world.browse("start-form.js"));
}

#[test]
fn an_upload_is_its_uploaders_alone_and_counts_against_no_other_request() {
    world(|world| {
        world.configure("[limits]\nrequest_bytes = 30000\n");
        world.add_account("ada", "admin");
        world.add_account("bo", "member");
        let server = world.serve("");
        let [ada, bo] = ["ada", "bo"].map(|name| server.sign_in(name, TestMachine::PASSWORD));
        let files = ["one", "two", "three"].map(|word| {
            upload(
                &bo,
                &format!("{word}.txt"),
                &format!("{}The end of {word}.", "word ".repeat(4_000)),
            )
        });
        let mut form =
            vec![("topic", "X"), ("agent1", "openai"), ("agent2", "openai"), ("rounds", "1")];
        form.extend(files.iter().map(|file| ("kept", file.as_str())));

        let id = serde_json::from_str::<serde_json::Value>(&files[0]).unwrap()["id"].take();
        let address = format!("/uploads/{}", id.as_str().unwrap());
        assert_has!(bo.get(&address).is(200).body, "The end of one.");
        ada.get(&address).is(404);
        assert_has!(ada.submit(&form).is(422).body, "“one.txt” has expired");
        bo.submit(&form).is(303);
        assert_has!(world.mock.call("A1").text, "The end of one.", "The end of three.");
    });
}

#[test]
fn an_unused_upload_expires_after_a_day() {
    world(|world| {
        let server = world.serve("");
        for name in ["old.txt", "new.txt"] {
            upload(&server.client(), name, "Words");
        }
        world.sql("update uploaded_documents set uploaded_at = now() - interval '25 hours' where position('old.txt' in document) > 0");
        let _second_server = world.serve("");
        let left = || world.sql_number("select count(*) from uploaded_documents");
        testkit::until("the old upload to be deleted", || (left() == 1).then_some(()));
    });
}

#[test]
fn a_seat_keeps_its_place_when_the_seats_before_it_are_automatic() {
    world(|world| {
        let server = world.serve("--no-worker");
        let form = [
            ("topic", "X"),
            ("mode", "council"),
            ("unlike3", "demo"),
            ("unlike2_framing", "The lawyer"),
        ];
        server.submit(&form, &[]).is(303);
        let export = server.get("/api/v1/sessions/latest/export").json();
        let seats = export["events"][0]["event"]["spec"]["seats"].as_array().unwrap();
        let backends: Vec<_> =
            seats.iter().map(|seat| seat["agent"]["backend"].as_str().unwrap()).collect();
        assert_eq!(backends, ["openai", "openai", "demo", "openai"]);
        assert_eq!(seats[1]["framing"], "The lawyer");
    });
}

#[test]
fn seats_that_were_not_shown_are_not_started() {
    world(|world| {
        let server = world.serve("");
        let form = [
            ("topic", "X"),
            ("agent1", "demo"),
            ("agent2", "openai"),
            ("shown", "A is demo, B is demo"),
        ];
        assert_has!(
            server.submit(&form, &[]).is(200).body,
            "The seats are not those that were shown"
        );
        assert_eq!(server.get("/api/v1/sessions").json()["sessions"], json!([]));
    });
}

#[test]
fn a_preset_holds_only_what_was_chosen() {
    world(|world| {
        let server = world.serve("");
        let form = [
            ("mode", "panel"),
            ("backend", "demo"),
            ("style", ""),
            ("preset_name", "Ours"),
            ("save_preset", "on"),
        ];
        assert_has!(server.submit(&form, &[]).is(200).body, "The preset “Ours” is saved");
        let page = server.get("/new?preset=Ours").body;
        let chips =
            page.split("aria-label=\"Seats\"").nth(1).unwrap().split("</div>").next().unwrap();
        assert_eq!(chips.matches("demo").count(), 6);
        assert_lacks!(chips, "openai");
        assert_has!(server.get("/new?preset=Gone").body, "There is no preset “Gone”");
    });
}

#[test]
fn a_draft_takes_the_place_of_one_call_and_is_never_dropped() {
    world(|world| {
        let server = world.serve("");
        world.write("draft.md", "My plan.");
        let dry_run =
            world.run("critique X --backend openai --rounds 1 --draft draft.md --dry-run").exits(0);
        assert_has!(dry_run.stdout + &dry_run.stderr, "Up to 1 model call");

        let file = upload(&server.client(), "draft.md", "My plan.");
        let form =
            [("mode", "critique"), ("topic", "X"), ("draft", "Another"), ("kept_draft", &file)];
        assert_has!(server.submit(&form, &[]).is(422).body, "more than one draft", "Send draft.md");
        assert_eq!(world.mock.labels(), "");
    });
}
