//! Tests of what the models are sent besides the question: backgrounds (saved text about the user
//! or the team), earlier sessions, decisions and presets.

use serde_json::{Value, json};
use testkit::{HttpClient, ScriptedReply, TestMachine, assert_has, assert_lacks};

use crate::{debate, with_fields, world};

const PERSONAL_BACKGROUND: &str = "I keep axolotls.";
const TEAM_BACKGROUND: &str = "We are a bakery.";

fn save_background(client: &HttpClient, whose: &str, text: &str) -> testkit::HttpResponse {
    client.send("PUT", &format!("/api/v1/{whose}/background"), json!({"text": text}))
}

/// Returns whether the latest model call with this label, such as `A1`, included the user's
/// background (saved text that models should always know), and whether it included the team's.
fn backgrounds_sent(world: &TestMachine, label: &str) -> [bool; 2] {
    let text = world.mock.call(label).text;
    [PERSONAL_BACKGROUND, TEAM_BACKGROUND].map(|background| text.contains(background))
}

fn update_metadata(client: &HttpClient, id: &str, patch: Value) {
    client.send("PATCH", &format!("/api/v1/sessions/{id}"), patch).is(200);
}

#[test]
fn someone_who_works_alone_is_known_to_every_model_until_they_say_otherwise() {
    world(|world| {
        let save = |flags: &str, text: &str| {
            let mut command = world.start(&format!("background set {flags}"), &[]);
            command.type_in(text);
            command.finish()
        };
        save("", PERSONAL_BACKGROUND).exits(0);
        save("--team", TEAM_BACKGROUND).exits(0);
        assert_has!(world.run("background show --team").exits(0).stdout, TEAM_BACKGROUND);

        world.run("debate X --backend openai --rounds 1").exits(0);
        world.run("question latest Why?").exits(0);
        for label in ["A1", "B1", "Judge", "Question"] {
            assert_eq!(backgrounds_sent(&world, label), [true, true], "{label}");
        }
        world.run("critique X --backend openai --rounds 1").exits(0);
        assert_eq!(backgrounds_sent(&world, "Creator1"), [true, true]);
        world.run("debate X --backend openai --rounds 1 --no-background").exits(0);
        assert_eq!(backgrounds_sent(&world, "A1"), [false, false]);

        let too_long = save("", &"x".repeat(20_001)).exits(2);
        assert_has!(too_long.stderr, "limits.background_bytes");
        assert_has!(world.run("background show").exits(0).stdout, PERSONAL_BACKGROUND);
    });
}

#[test]
fn a_personal_background_reaches_a_session_that_colleagues_can_read_only_if_its_owner_asks() {
    world(|world| {
        let tokens = [("ada", "admin"), ("robin", "member")]
            .map(|(name, role)| world.add_account(name, role));
        let server = world.serve("");
        let [ada, robin] = tokens.each_ref().map(|token| server.with_token(token));
        save_background(&robin, "team", TEAM_BACKGROUND).is(403);
        save_background(&ada, "team", TEAM_BACKGROUND).is(200);
        save_background(&robin, "me", PERSONAL_BACKGROUND).is(200);
        assert_lacks!(ada.get("/api/v1/me/background").is(200).body, PERSONAL_BACKGROUND);

        robin.argue(debate("Open"));
        assert_eq!(backgrounds_sent(&world, "A1"), [false, true]);
        ada.argue(with_fields(debate("Another person's"), json!({"private": true})));
        assert_eq!(backgrounds_sent(&world, "A1"), [false, true]);

        let private = robin.argue(with_fields(debate("Private"), json!({"private": true})));
        assert_eq!(backgrounds_sent(&world, "A1"), [true, true]);
        update_metadata(&robin, &private, json!({"private": false}));
        robin.post(&format!("/api/v1/sessions/{private}/continue?wait=100"), "").is(200);
        assert_eq!(backgrounds_sent(&world, "A2"), [false, true]);

        let asked = robin.argue(with_fields(debate("Asked for"), json!({"my_background": true})));
        assert_eq!(backgrounds_sent(&world, "A1"), [true, true]);
        for route in ["", "/log", "/export", "/export?format=html"] {
            assert_lacks!(
                ada.get(&format!("/api/v1/sessions/{asked}{route}")).is(200).body,
                PERSONAL_BACKGROUND
            );
        }
        assert_lacks!(ada.get(&format!("/s/{asked}")).is(200).body, PERSONAL_BACKGROUND);
        ada.post(&format!("/api/v1/sessions/{asked}/fork?wait=100"), "{}").is(201);
        assert_eq!(backgrounds_sent(&world, "A2"), [false, true]);

        assert_has!(robin.get("/api/v1/accounts/robin/data").is(200).body, PERSONAL_BACKGROUND);
        world.run("users hand-over robin ada").exits(0);
        world.run("users deactivate robin").exits(0);
        world.run("users erase robin --yes").exits(0);
        world.sql(
            "do $$ begin
                assert not exists (select from backgrounds);
                assert not exists (select from session_backgrounds);
            end $$",
        );
    });
}

#[test]
fn an_earlier_session_is_attached_only_for_someone_who_may_read_it() {
    world(|world| {
        world.mock.at("Judge", ScriptedReply::say("## Answer\nBuy the oven."));
        let tokens = [("ada", "admin"), ("robin", "member")]
            .map(|(name, role)| world.add_account(name, role));
        let server = world.serve("");
        let [ada, robin] = tokens.each_ref().map(|token| server.with_token(token));
        let secret = ada.argue(with_fields(debate("Buy or lease?"), json!({"private": true})));
        let decision =
            json!({"decision": "We lease.", "outcome": "wrong", "outcome_note": "It broke."});
        update_metadata(&ada, &secret, decision);

        let context = json!({"context": [format!("session:{secret}")]});
        let request = with_fields(debate("And the mixer?"), context.clone());
        for route in ["sessions", "estimate"] {
            assert_lacks!(robin.post(&format!("/api/v1/{route}"), &request).is(400).body, "lease");
        }
        let built = ada.argue(request);
        let sent = world.mock.call("A1").text;
        assert_has!(sent, "Buy or lease?", "Buy the oven.", "We lease.", "wrong", "It broke.");
        robin.get(&format!("/api/v1/sessions/{built}")).is(404);

        let open = ada.argue(debate("Open"));
        let refused = ada.post(&format!("/api/v1/sessions/{open}/continue"), &context).is(400);
        assert_has!(refused.body, "private");
        let fork = ada.post(&format!("/api/v1/sessions/{open}/fork?wait=100"), &context).is(201);
        robin.get(&format!("/api/v1/sessions/{}", fork.id())).is(404);
    });
}

#[test]
fn a_decision_is_found_by_search_and_sent_with_each_follow_up() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        let id = client.argue(debate("Move?"));
        let metadata = json!({"decision": "We take the pelican.", "outcome": "mixed", "outcome_note": "The heron left.", "tags": ["premises"]});
        update_metadata(&client, &id, metadata);
        let comments = format!("/api/v1/sessions/{id}/comments");
        let comment = client.post(&comments, json!({"turn": 1, "text": "Ask the walrus."})).is(201);
        let place = |word: &str| {
            let page = client.get(&format!("/api/v1/sessions?q={word}")).is(200).json();
            page["sessions"][0]["matches"][0]["place"].clone()
        };
        assert_eq!(
            ["pelican", "heron", "premises", "walrus"].map(place),
            ["decision", "outcome", "tags", "comment"]
        );

        world.run("question latest What did we decide?").exits(0);
        world.run("continue latest And now?").exits(0);
        for label in ["Question", "A2"] {
            assert_has!(world.mock.call(label).text, "We take the pelican.", "The heron left.");
            assert_lacks!(world.mock.call(label).text, "walrus");
        }

        update_metadata(&client, &id, json!({"tags": []}));
        client.send("DELETE", &format!("{comments}/{}", comment.json()["id"]), "").is(204);
        assert_eq!(["premises", "walrus"].map(place), [Value::Null, Value::Null]);

        let line = format!("debate X --backend openai --rounds 1 --context {id}");
        assert_has!(world.run(&line).exits(0).stderr, &format!("session:{id}"));
    });
}

#[test]
fn a_preset_keeps_its_context_and_its_files_for_the_command_line() {
    world(|world| {
        let server = world.serve("");
        let form = [
            ("mode", "debate"),
            ("agent1", "openai"),
            ("agent2", "openai"),
            ("rounds", "2"),
            ("context", "Twelve of us."),
            ("files\"; filename=\"rules.txt", "No work on Sundays."),
            ("preset_name", "Ours"),
            ("save_preset", "on"),
        ];
        server.submit(&form, &[]).is(200);
        world.run("debate X --preset Ours --rounds 1 --context More").exits(0);
        assert_eq!(world.mock.labels(), "A1 B1 Judge");
        assert_has!(world.mock.call("A1").text, "Twelve of us.", "No work on Sundays.", "More");
        assert_has!(world.run("ask X --preset Ours").exits(2).stderr, "debate");
        assert_has!(world.run("ask X --preset Theirs").exits(2).stderr, "Ours");
    });
}
