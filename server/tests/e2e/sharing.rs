//! Tests of who can see a session: its owner, the team, or anyone with a share link.

use serde_json::json;
use testkit::{ReplyGate, ScriptedReply, TestMachine, assert_has, assert_lacks, until};

use crate::{debate, with_fields, world};

#[test]
fn a_private_session_leaves_no_trace_for_anyone_else() {
    world(|world| {
        let tokens = [("ada", "admin"), ("bo", "member"), ("cy", "member")]
            .map(|(name, role)| world.add_account(name, role));
        let server = world.serve("");
        let gate = ReplyGate::default();
        let [ada, bo, cy] = tokens.each_ref().map(|token| server.with_token(token));
        world.mock.at("B1", ScriptedReply::hold(&gate));
        let job = json!({"mode": "debate", "topic": "Should we acquire Zanzibar?", "agent1": "openai", "agent2": "openai"});
        bo.post("/queue", job).is(200);
        let id = bo.get("/api/v1/sessions/latest").id();
        let watching = cy.socket(&format!("/api/v1/sessions/{id}/ws")).unwrap();
        bo.send("PATCH", "/api/v1/sessions/latest", json!({"private": true, "tags": ["zanzibar"]}))
            .is(200);
        assert_eq!(watching.close_code(), 4403);
        world.mock.call("B1");

        let lists = [
            "/",
            "/archive",
            "/archive?q=acquire",
            "/activity",
            "/new?topic=acquire+zanzibars",
            "/sessions",
            "/queue",
            "/api/v1/sessions",
            "/api/v1/sessions?q=words",
            "/api/v1/sessions?person=bo",
            "/api/v1/queue",
            "/api/v1/sessions/latest",
            "/api/v1/sessions/20",
        ];
        for path in lists {
            assert_has!(bo.get(path).body, &id);
            for other in [&ada, &cy] {
                assert_lacks!(other.get(path).body, &id, "Zanzibar", "\"zanzibar\"");
            }
        }
        assert_eq!(cy.get("/queue").json()["running"], 0);
        assert_eq!(cy.get("/api/v1/queue").json()["running_unseen"], 1);
        assert_eq!(ada.send("DELETE", "/api/v1/queue", "").json()["ids"], json!([]));

        ada.get(&format!("/api/v1/sessions/{id}")).is(200);
        assert_has!(ada.get("/api/v1/audit").body, "opened a private session");
        let fork = bo.post("/api/v1/sessions/latest/fork", "").is(201);
        assert_eq!(fork.json()["private"], true);
    });
}

#[test]
fn a_link_is_live_and_shows_the_materials_only_if_its_owner_says_so() {
    world(|world| {
        let token = world.add_account("ada", "admin");
        let server = world.serve("");
        let gate = ReplyGate::default();
        let held = gate.clone();
        world.mock.respond(move |call| match call.label().as_str() {
            "A1" => call.run_then_answer("echo SECRET-OUTPUT | tee SECRET-FILE"),
            "B1" => ScriptedReply::hold(&held),
            _ => ScriptedReply::Think("SECRET-THOUGHT".into(), "The verdict.".into()),
        });
        let ada = server.with_token(&token);
        let guest = server.client();
        let request = with_fields(
            debate("X"),
            json!({"tools": true, "private": true, "context": [{"name": "SECRET-NAME", "text": "SECRET-CV"}]}),
        );
        let session =
            format!("/api/v1/sessions/{}", ada.post("/api/v1/sessions", request).is(201).id());
        let share = |body| {
            ada.post(&format!("{session}/shares"), body).is(201).json()["token"]
                .as_str()
                .unwrap()
                .to_owned()
        };
        let plain = share(json!({}));
        let full = share(json!({"include_materials": true}));
        let brief = share(json!({"expires_in_seconds": 1}));
        let mut socket = guest.socket(&format!("/shared/{plain}/live")).unwrap();
        world.mock.call("B1");
        ada.post(&format!("{session}/comments"), json!({"turn": 1, "text": "SECRET-COMMENT"}))
            .is(201);
        gate.open();
        let mut updates = String::new();
        while !updates.contains("\"completed\"") {
            updates += &socket.update().unwrap().to_string();
        }
        for shown in [updates, guest.get(&format!("/shared/{plain}")).is(200).body] {
            assert_has!(shown, "Words of A1.", "After the gate.");
            assert_lacks!(shown, "SECRET", &full);
        }
        guest.get(&format!("/shared/{plain}/files/A/SECRET-FILE")).is(404);
        let page = guest.get(&format!("/shared/{full}")).body;
        assert_has!(page, "SECRET-OUTPUT", "SECRET-NAME");
        assert_lacks!(page, "SECRET-COMMENT", &plain);
        guest.get(&format!("/shared/{full}/files/A/SECRET-FILE")).is(200);

        until("the link to expire", || {
            (guest.get(&format!("/shared/{brief}")).status == 404).then_some(())
        });
        ada.send("DELETE", &format!("{session}/shares/{plain}"), "").is(204);
        assert_eq!(socket.close_code(), 4403);
        guest.get(&format!("/shared/{plain}")).is(404);
        server.sign_in("ada", TestMachine::PASSWORD).send("DELETE", &session, "").is(204);
        guest.get(&format!("/shared/{full}")).is(404);
    });
}
