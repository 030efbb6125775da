//! Tests of the command line against a newer server, which has modes, events and fields that the
//! client does not know.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
};

use serde_json::{Value, json};
use testkit::{TestMachine, assert_has};

use crate::{debate, with_fields, world};

/// Returns a real session's summary and log, edited to look as if a later release had written them.
fn session_from_later_release(world: &TestMachine) -> (Value, Vec<Value>) {
    let server = world.serve("");
    server.client().argue(with_fields(debate("X"), json!({"context": "Background"})));
    let mut summary = server.get("/api/v1/sessions").json()["sessions"][0].take();
    let mut log = server.get("/api/v1/sessions/latest/log").json().as_array().unwrap().clone();
    let spec = &mut log[0]["event"]["spec"];
    summary["mode"] = "seance".into();
    spec["mode"] = "seance".into();
    spec["seats"][0]["role"] = "medium".into();
    summary["novel"] = 1.into();
    spec["novel"] = 1.into();
    spec["context"][0]["novel"] = 1.into();
    log.insert(
        2,
        with_fields(log[1].clone(), json!({"event": {"type": "foretold", "text": "Rain"}})),
    );
    for (entry, seq) in log.iter_mut().zip(1..) {
        entry["seq"] = seq.into();
    }
    (summary, log)
}

/// Starts a fake server that serves one session, and returns the server's URL.
fn serve(summary: Value, log: Vec<Value>) -> String {
    let novel = [
        json!({"kind": "omen"}),
        json!({"kind": "delta", "n": 1, "attempt": 1, "piece": {"type": "aura"}}),
    ];
    let events = log.iter().map(|entry| with_fields(entry.clone(), json!({"kind": "event"})));
    let stream: String =
        novel.into_iter().chain(events).map(|update| format!("data: {update}\n\n")).collect();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            // A client may disconnect before it sends its request or reads the response.
            let Some(request) = head.first() else { continue };
            let body = match request.split([' ', '?']).nth(1).unwrap().rsplit('/').next().unwrap() {
                "sessions" => json!({"sessions": [summary], "next_cursor": null}).to_string(),
                "log" => json!(log).to_string(),
                "export" => json!({"id": summary["id"], "events": log}).to_string(),
                "events" => stream.clone(),
                _ => summary.to_string(),
            };
            let _ = write!(client, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}");
        }
    });
    address
}

#[test]
fn what_is_unknown_is_passed_over_and_an_export_keeps_it() {
    world(|world| {
        let (summary, log) = session_from_later_release(&world);
        let laptop = world.with("MODELRUNNER_URL", serve(summary, log));
        assert_has!(laptop.run("sessions").exits(0).stdout, "seance");
        for line in ["sessions latest", "watch latest", "export latest --format md"] {
            assert_has!(laptop.run(line).exits(0).stdout, "Words of A1.", "Words of B1.");
        }
        assert_has!(laptop.run("export latest --json").exits(0).stdout, "foretold", "novel");
    });
}

#[test]
fn a_turn_that_cannot_be_read_is_an_error_and_not_a_gap() {
    world(|world| {
        let (summary, mut log) = session_from_later_release(&world);
        let turn = log.iter_mut().find(|entry| entry["event"]["type"] == "turn_finished");
        turn.unwrap()["event"]["turn"]["cut"] = "eclipse".into();
        let refusal = world.with("MODELRUNNER_URL", serve(summary, log)).run("sessions latest");
        assert_has!(refusal.exits(1).stderr, "eclipse", "as new as the server");
    });
}
