//! Tests of the REST API under `/api/v1`, called as a script would call it.

use serde_json::{Value, json};
use testkit::{ReplyGate, ScriptedReply, assert_has, until};

use crate::{debate, source, turn_values, with_fields, world};

const SESSIONS: &str = "/api/v1/sessions";

#[test]
fn every_mode_runs_in_one_request() {
    world(|world| {
        let server = world.serve("");
        for (mode, seats) in
            [("debate", "A B"), ("critique", "Creator Critic"), ("panel", "P1 P2 P3 P4 P5")]
        {
            let request = with_fields(debate("X"), json!({"mode": mode}));
            let made = server.client().post("/api/v1/sessions?wait=140", request).is(201);
            assert_eq!(made.json()["status"], "completed");
            assert_eq!(turn_values(&made.json(), "seat").join(" "), seats);
            assert_eq!(server.get(made.header("location")).json(), made.json());
            let verdict = server.get(&format!("{}/verdict", made.header("location")));
            assert_eq!(verdict.status, if mode == "critique" { 404 } else { 200 });
        }
    });
}

#[test]
fn every_error_has_the_envelope_a_code_and_its_field() {
    world(|world| {
        world.configure("[limits]\nrequest_bytes = 10000\n");
        let server = world.serve("");
        let id = server.client().argue(debate("X"));
        let with = |more| with_fields(debate("X"), more).to_string();
        let jobs = json!({"jobs": [debate("X"), with_fields(debate("X"), json!({"rounds": 0}))]});
        let cases = [
            ("POST /sessions", with(json!({"round": 2})), "400 invalid_request round"),
            ("POST /sessions", with(json!({"rounds": "2"})), "400 invalid_request rounds"),
            ("POST /sessions", with(json!({"agent2": "gpt"})), "400 invalid_request agent2"),
            ("POST /sessions", "{".to_owned(), "400 invalid_request"),
            ("POST /sessions", "x".repeat(20_000), "413 too_large"),
            ("POST /sessions?wiat=1", with(json!({})), "400 invalid_request wiat"),
            ("POST /queue", jobs.to_string(), "400 invalid_request jobs[1].rounds"),
            ("GET /sessions?cursor=x", String::new(), "400 invalid_request cursor"),
            ("GET /sessions/nope", String::new(), "404 not_found"),
            ("GET /nope", String::new(), "404 not_found"),
            ("PUT /sessions", String::new(), "405 method_not_allowed"),
            (&format!("POST /sessions/{id}/pause"), String::new(), "409 conflict"),
        ];
        for (route, body, expected) in cases {
            let (method, path) = route.split_once(' ').unwrap();
            let answer = server.client().send(method, &format!("/api/v1{path}"), body);
            let error = &answer.json()["error"];
            let text = |key: &str| error[key].as_str().unwrap_or_default();
            assert_eq!(
                format!("{} {} {}", answer.status, text("code"), text("field")).trim(),
                expected,
                "{route}"
            );
            assert_ne!(text("message"), "");
        }
        assert_eq!(world.mock.labels(), "A1 B1 Judge");
    });
}

#[test]
fn a_start_that_is_retried_even_at_the_same_instant_runs_once() {
    world(|world| {
        let server = world.serve("");
        let client = server.client().with("idempotency-key", "one");
        let ids: Vec<String> = std::thread::scope(|scope| {
            let tries: Vec<_> = (0..6).map(|_| scope.spawn(|| client.argue(debate("X")))).collect();
            tries.into_iter().map(|attempt| attempt.join().unwrap()).collect()
        });
        assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");
        assert_has!(client.post(SESSIONS, debate("Y")).is(409).body, "another request");
        assert_eq!(world.mock.labels(), "A1 B1 Judge");
    });
}

#[test]
fn cursors_give_each_session_once_while_more_arrive() {
    world(|world| {
        let server = world.serve("--no-worker");
        let client = server.client();
        let jobs: Vec<Value> = (0..7).map(|n| debate(&format!("Question {n}"))).collect();
        let mut queued =
            client.post("/api/v1/queue", json!({"jobs": jobs})).is(201).json()["ids"].take();
        let mut listed = Vec::new();
        let mut cursor = Some(String::new());
        while let Some(after) = cursor {
            let page =
                client.get(&format!("{SESSIONS}?limit=3&status=queued&cursor={after}")).json();
            listed.extend(
                page["sessions"].as_array().unwrap().iter().map(|found| found["id"].clone()),
            );
            cursor = page["next_cursor"].as_str().map(str::to_owned);
            client.post(SESSIONS, debate("Later")).is(201);
        }
        queued.as_array_mut().unwrap().reverse();
        assert_eq!(json!(listed), queued);

        client
            .send("DELETE", &format!("/api/v1/queue/{}", listed[0].as_str().unwrap()), "")
            .is(204);
        assert_eq!(client.get("/api/v1/queue").json()["sessions"].as_array().unwrap().len(), 9);
        client.send("DELETE", "/api/v1/queue", "").is(200);
        assert_eq!(client.get("/api/v1/queue").json()["sessions"], json!([]));
    });
}

#[test]
fn both_streams_give_the_same_updates_and_go_on_from_the_last_id() {
    world(|world| {
        let server = world.serve("");
        let gate = ReplyGate::default();
        world.mock.at("B1", ScriptedReply::hold(&gate));
        let client = server.client();
        let session = format!("{SESSIONS}/{}", client.post(SESSIONS, debate("X")).is(201).id());
        let is_held = |update: &Value| update.to_string().contains("Before the gate.");
        let mut socket = client.socket(&format!("{session}/ws")).unwrap();
        let mut first = client.events(&format!("{session}/events"));
        let mut seen = Vec::new();
        while !seen.last().is_some_and(is_held) {
            seen.push(first.next().unwrap());
        }
        assert_eq!(seen.last().unwrap()["kind"], "delta");
        let rest =
            client.with("last-event-id", &first.last_id).events(&format!("{session}/events"));
        gate.open();
        seen.extend(rest);
        let held = seen.iter().filter(|update| update["kind"] == "delta" && is_held(update));
        assert_eq!(held.count(), 1);

        seen.retain(|update| update["kind"] == "event");
        let over_socket =
            std::iter::from_fn(|| socket.update()).filter(|update| update["kind"] == "event");
        assert_eq!(over_socket.take(seen.len()).collect::<Vec<_>>(), seen);
        let log = client.get(&format!("{session}/log")).json();
        let log = log
            .as_array()
            .unwrap()
            .iter()
            .map(|event| with_fields(event.clone(), json!({"kind": "event"})));
        assert_eq!(log.collect::<Vec<_>>(), seen);
        client.get(&format!("{session}/events?after={}", seen.len())).is(204);
    });
}

#[test]
fn a_session_is_steered_continued_and_forked() {
    world(|world| {
        let server = world.serve("");
        let gate = ReplyGate::default();
        world.mock.at("A1", ScriptedReply::hold(&gate));
        let client = server.client();
        let id = client.post(SESSIONS, with_fields(debate("X"), json!({"rounds": 9}))).is(201).id();
        let act = |action: &str, body: Value| {
            client.post(&format!("{SESSIONS}/{id}/{action}"), body).json()
        };
        world.mock.call("A1");
        act("notes", json!({"text": "Mind the budget."}));
        act("pause", json!({}));
        client.send("DELETE", &format!("{SESSIONS}/{id}"), "").is(409);
        gate.open();
        until("the pause", || {
            (server.get(&format!("{SESSIONS}/{id}")).json()["status"] == "paused").then_some(())
        });
        assert_eq!(act("stop?wait=140", json!({}))["status"], "stopped");
        assert_eq!(act("verdict?wait=140", json!({}))["ending"], "wrapped_up");
        act("continue?wait=140", json!({"follow_up": "And cost?"}));
        assert_has!(world.mock.call("B1").text, "Mind the budget.", "And cost?");
        let fork = act(
            "fork?wait=140",
            json!({"turn": 1, "rounds": 1, "changes": {"seats": {"B": "demo"}}}),
        );
        assert_eq!(
            (&fork["forked_from"], &fork["turns"][1]["agent"]["backend"]),
            (&json!(id), &json!("demo"))
        );
    });
}

#[test]
#[ignore = "needs curl: run `make test`"]
fn the_examples_in_the_manual_work() {
    world(|mut world| {
        let server = world.serve("");
        let token = world.add_account("ada", "admin");
        world.set("MODELRUNNER_URL", server.url()).set("MODELRUNNER_TOKEN", token);
        world.write("notes.txt", "We are twelve people.");
        let manual = std::fs::read_to_string(source("docs/reference/api.md")).unwrap();
        let examples: Vec<&str> =
            manual.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
        let script: String = examples.concat();
        let output = world.shell(&script).finish().exits(0);
        assert_has!(
            output.stdout,
            "\"status\":\"completed\"",
            "data: {",
            "\"forked_from\":\"2",
            "\"snippet\"",
            "twelve people"
        );
        assert_has!(world.read("debate.md"), "Tabs or spaces?");
    });
}

// As a unit test, this would compile every handler of the server a second time.
#[test]
fn the_openapi_document_changes_only_on_purpose() {
    world(|world| {
        let mut document = world.serve("--no-worker").get("/api/v1/openapi.json").is(200).json();
        document.sort_all_objects();
        insta::assert_snapshot!("openapi", format!("{document:#}"));
    });
}

#[test]
fn a_repeated_request_gets_its_session_although_what_it_attached_has_gone() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        let attached = client.post("/api/v1/sessions?wait=60", debate("Earlier")).json();
        let attached = attached["id"].as_str().unwrap();
        let request = with_fields(debate("X"), json!({"context": [format!("session:{attached}")]}));
        let start = || {
            server
                .client()
                .with("idempotency-key", "once")
                .post("/api/v1/sessions", request.clone())
        };
        let first = start().json();
        client.send("DELETE", &format!("/api/v1/sessions/{attached}"), "");
        assert!(client.post("/api/v1/sessions", request.clone()).status >= 400);
        assert_eq!(start().json()["id"].as_str().unwrap(), first["id"]);
    });
}
