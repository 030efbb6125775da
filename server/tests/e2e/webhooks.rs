//! Tests of webhooks. `tests/browser/webhooks.js` verifies their signatures with the standard's own
//! library.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
};

use serde_json::{Value, json};
use testkit::{ScriptedReply, Signal, assert_has, assert_lacks, until};

use crate::world;

pub const ALLOW: &str = "[webhooks]\nallow = ['127.0.0.1']\n";

/// Responds to a request with `status`. Returns its `webhook-id` and body, or `None` if the request
/// was incomplete.
pub fn answer(stream: TcpStream, status: &str) -> Option<(String, Value)> {
    let mut stream = BufReader::new(stream);
    let head: Vec<String> =
        stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("content-length: ")?.parse().ok()?];
    stream.read_exact(&mut body).ok()?;
    let _ = write!(stream.get_mut(), "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n");
    Some((header("webhook-id: ")?.to_owned(), serde_json::from_slice(&body).unwrap()))
}

pub fn receive(listener: &TcpListener, status: &str) -> (String, Value) {
    listener.set_nonblocking(true).unwrap();
    answer(until("a delivery", || listener.accept().ok()).0, status).unwrap()
}

#[test]
fn each_event_is_sent_once_survives_a_crash_and_leaves_private_sessions_out() {
    world(|world| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let new =
            json!({"url": format!("http://{}/the-secret-path", listener.local_addr().unwrap())});
        let mut strict = world.serve("");
        assert_has!(strict.client().post("/api/v1/webhooks", &new).is(400).body, "webhooks.allow");
        // Stop this server, which does not allow loopback webhooks. It would otherwise take some of
        // the deliveries and refuse to send them.
        strict.process.signal(Signal::TERM);
        strict.process.wait();
        world.configure(&format!("{ALLOW}[prices.openai]\ninput = 1.0\noutput = 1.0\n"));
        let server = world.serve("");
        server.client().post("/api/v1/webhooks", &new).is(201);
        world.run("debate Secret --backend openai --rounds 1 --private").exits(0);
        world.run("debate Open --backend openai --rounds 1").exits(0);
        let (id, _) = receive(&listener, "307 Temporary Redirect\r\nlocation: /elsewhere");
        until("the attempt", || {
            server
                .get("/api/v1/deliveries")
                .body
                .contains("Redirects are not followed")
                .then_some(())
        });
        server.process.signal(Signal::KILL);

        let server = world.serve("");
        let (again, body) = receive(&listener, "204 No Content");
        assert_eq!(
            (again, &body["type"], &body["data"]["title"]),
            (id, &json!("session.finished"), &json!("Open"))
        );
        assert_has!(body["data"]["link"].to_string(), &server.url());
        world.run("question latest Why").exits(0);

        let next = |line: &str| {
            world.run(&format!("debate X --backend openai {line}"));
            receive(&listener, "200 OK").1["type"].take()
        };
        assert_eq!(next("--max-tokens 1"), "session.waiting");
        let paused = world.report("latest")["id"].take();
        world.mock.at("B1", ScriptedReply::Fail("no credit", None));
        assert_eq!(next(""), "session.failed");
        world.mock.respond(testkit::MockModelCall::plain);
        // Answering a question returns the session to its failed state. The count of deliveries
        // below shows that this sends no second `session.failed` webhook.
        world.run("question latest Why").exits(0);
        let spent: f64 = server.get("/api/v1/spending").json()["rows"][0]["spend"]["cost_usd"]
            .as_f64()
            .unwrap_or(0.0);
        server.client().form("/settings", &format!("action=team_cap&cap={}", spent + 1e-6)).is(200);
        world.run(&format!("resume {} --max-tokens 1000000", paused.as_str().unwrap()));
        assert_eq!(receive(&listener, "200 OK").1["type"], "cap.reached");
        assert_eq!(server.get("/api/v1/deliveries").json().as_array().unwrap().len(), 4);
        for path in ["/api/v1/webhooks", "/settings/webhooks", "/api/v1/audit"] {
            assert_lacks!(server.get(path).body, "the-secret-path", "whsec_");
        }

        // The webhook's address is checked against `webhooks.allow` again at each delivery attempt.
        world.configure("");
        assert_has!(
            world.serve("--no-worker").client().post("/api/v1/webhooks/1/test", "").body,
            "not a public address"
        );
    });
}

#[test]
fn a_receiver_that_never_answers_delays_no_other() {
    world(|world| {
        world.configure(ALLOW);
        let server = world.serve("");
        let [silent, healthy] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        for listener in [&silent, &healthy] {
            let url = format!("http://{}/", listener.local_addr().unwrap());
            server.client().post("/api/v1/webhooks", json!({"url": url})).is(201);
        }
        world.sql("insert into webhook_deliveries (webhook_id, event) select 1, 'test' from generate_series(1, 500)");
        server.client().argue(json!({"mode": "prompt", "topic": "X", "backend": "openai"}));
        assert_eq!(receive(&healthy, "200 OK").1["type"], "session.finished");

        let untried = "select from webhook_deliveries where event = 'test' and attempts = 0";
        assert!(world.sql_in("postgres", untried) > 0, "it waited for the older deliveries");
    });
}

#[test]
fn a_worker_without_the_secret_leaves_deliveries_to_one_that_is_given_its_file() {
    world(|world| {
        world.configure(ALLOW);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let first = world.serve("--no-worker");
        let url = format!("http://{}/", listener.local_addr().unwrap());
        first.client().post("/api/v1/webhooks", json!({"url": url})).is(201);
        let other = world.another_machine("other");
        other.configure(ALLOW);
        let keyless = other.serve("");
        // Only the first server has the key that decrypts the webhook. Freeze it so that it cannot
        // send the delivery, since ending it would also stop its Postgres.
        first.process.signal(Signal::STOP);

        other.run("prompt X --backend openai").exits(0);
        let delivery = || keyless.get("/api/v1/deliveries").json()[0].take();
        until("the reason", || delivery()["detail"].as_str()?.contains("decrypted").then_some(()));
        assert_eq!(delivery()["attempts"], 0);
        let _worker = other
            .with("MODELRUNNER_SECRET_FILE", world.state().join("secret").display())
            .start("worker", &[]);
        assert_eq!(receive(&listener, "200 OK").1["type"], "session.finished");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn an_admin_adds_and_tests_webhooks_whose_messages_are_signed_and_mention_nobody() {
    world(|world| {
        world.configure(ALLOW);
        world.mock.at("Judge", ScriptedReply::say("## Answer\nAsk <!channel> & @here, or <@U1>."));
        world.browse("webhooks.js");
    });
}
