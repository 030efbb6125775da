//! Tests of the routes kept from the earlier Bun tool that modelrunner replaces, against HTTP
//! exchanges recorded from that tool.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};
use testkit::{ReplyGate, ScriptedReply, assert_has, until};

use crate::{copy_original_tools_sessions, source, world};

/// The replies that the earlier Bun tool's scripted agents gave in the recording, in call order.
const REPLIES: [&str; 5] = [
    "A monorepo keeps **one** version of every library.\n\n- atomic changes\n- one CI",
    "That CI grows with the whole company; the café team waits for everyone.",
    "Build only what changed:\n\n```sh\ngit diff --name-only main\n```",
    "Then you need a build graph, and someone to own it.",
    "Neither of you has priced the migration.",
];

/// Maps each id in the recording to the corresponding id in this run.
type RecordedIdMap = BTreeMap<String, String>;

/// Asserts that `ours` has every recorded field with the same value. Times only need the same
/// format, and ids only need to correspond consistently.
#[track_caller]
fn assert_matches_recording(key: &str, recorded: &Value, ours: &Value, ids: &mut RecordedIdMap) {
    match (recorded, ours) {
        (Value::Object(fields), _) => {
            for (key, value) in fields {
                assert_matches_recording(key, value, &ours[key], ids);
            }
        }
        (Value::Array(items), Value::Array(own)) if items.len() == own.len() => {
            for (item, own) in items.iter().zip(own) {
                assert_matches_recording(key, item, own, ids);
            }
        }
        (Value::String(then), Value::String(now))
            if key.ends_with("Time") || key.ends_with("At") =>
        {
            let form = |time: &str| time.replace(|c: char| c.is_ascii_digit(), "0");
            assert_eq!(form(now), form(then));
        }
        (Value::String(then), Value::String(now))
            if ["id", "sessionId", "jobId", "queued", "removed"].contains(&key) =>
        {
            assert_eq!(ids.entry(then.clone()).or_insert_with(|| now.clone()), now);
        }
        _ => assert_eq!(ours, recorded, "{key}"),
    }
}

fn messages(stream: &str) -> Value {
    let data = stream.lines().filter_map(|line| line.strip_prefix("data: "));
    data.map(|json| serde_json::from_str::<Value>(json).unwrap()).collect()
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn every_recorded_exchange_comes_out_the_same() {
    world(|mut world| {
        copy_original_tools_sessions(world.install_clis());
        world.run("import").exits(0);
        let server = world.serve("");
        let gate = ReplyGate::default();
        let replies = Arc::new(Mutex::new(REPLIES.iter()));
        let held = gate.clone();
        world.mock.respond(move |_| {
            replies
                .lock()
                .unwrap()
                .next()
                .map_or(ScriptedReply::hold(&held), |reply| ScriptedReply::say(*reply))
        });
        let recording =
            std::fs::read(source("server/tests/data/modelrunner/http-exchanges.json")).unwrap();
        let mut ids = RecordedIdMap::new();
        for exchange in serde_json::from_slice::<Vec<Value>>(&recording).unwrap() {
            let text = |key: &str| exchange[key].as_str().unwrap();
            let path = ids
                .iter()
                .fold(text("path").to_owned(), |path, (then, now)| path.replace(then, now));
            println!("{} {path}", text("method"));
            if (text("method"), text("path")) == ("GET", "/queue") {
                gate.open();
                until("the queue to drain", || {
                    (server.get("/queue").json()["processing"] == false).then_some(())
                });
            }
            // The queue length in the response recorded from the earlier Bun tool leaves out the
            // resumed session, which had already begun, so wait until it has begun here too.
            if exchange["response"]["queued"].as_array().is_some_and(|jobs| jobs.len() > 1) {
                until("a held call", || (world.mock.calls().len() > REPLIES.len()).then_some(()));
            }
            let client = server.client().with("content-type", "application/x-www-form-urlencoded");
            let ours = client.send(
                text("method"),
                &path,
                exchange.get("body").map(Value::to_string).unwrap_or_default(),
            );
            assert_eq!(ours.status, exchange["status"], "{}", ours.body);
            assert_has!(text("contentType"), ours.header("content-type"));
            match exchange["response"].as_str() {
                Some(stream) => assert_eq!(messages(&ours.body), messages(stream)),
                None => assert_matches_recording("", &exchange["response"], &ours.json(), &mut ids),
            }
        }
        assert!(!world.mock.labels().contains("Judge"));
    });
}

#[test]
fn the_stream_goes_on_live_and_a_concession_names_its_winner() {
    world(|world| {
        let server = world.serve("");
        let gate = ReplyGate::default();
        world.mock.at(
            "B1",
            ScriptedReply::Hold("You are right.".into(), gate.clone(), "\n\nCONCEDE".into()),
        );
        let body = json!({"topic": "X", "agent1": "openai", "agent2": {"backend": "openai", "maxBudget": 1}, "verdict": true});
        let id = server.client().post("/debate", body).is(200).json()["sessionId"].take();
        let session = format!("/sessions/{}", id.as_str().unwrap());
        let mut stream = server.client().events(&format!("{session}/stream"));
        assert_eq!(stream.next().unwrap()["agent"], "A");
        assert_eq!(server.get(&session).json()["meta"]["status"], "running");
        gate.open();
        let rest: Vec<Value> = stream.collect();
        assert_eq!(rest[0]["conceded"], true);
        assert_eq!(
            rest[1..],
            [json!({"type": "complete", "reason": "concede", "winner": "Agent A"})]
        );
        assert!(server.get(&session).json()["verdict"].is_object());
    });
}

#[test]
fn a_failure_is_an_error_and_a_path_is_not_context() {
    world(|world| {
        let server = world.serve("");
        world.mock.at("Critic1", ScriptedReply::Fail("bad key", None));
        let job = json!({"mode": "critique", "task": "X", "creator": "openai", "critic": "openai", "maxRounds": 1});
        server.client().post("/queue", &job).is(200);
        let failed = until("the job to fail", || {
            Some(server.get("/queue").json()["jobs"][0].take())
                .filter(|job| job["status"] == "failed")
        });
        assert_eq!(server.get("/sessions").json()["sessions"][0]["status"], "error");

        world.mock.respond(|call| call.plain());
        server
            .client()
            .post("/queue", json!({"mode": "critique", "resumeSession": failed["sessionId"]}))
            .is(200);
        world.reaches("latest", "completed");
        assert_eq!(world.mock.labels(), "Creator1 Critic1 Critic1");

        let file = world.write("cv.txt", "private").display().to_string();
        let refused = server
            .client()
            .post("/critique", crate::with_fields(job, json!({"context": file})))
            .is(400);
        assert_has!(refused.json()["error"], "never reads a file");
    });
}
