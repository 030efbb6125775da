//! WebSocket watchers and a webhook receiver, which record what clients see of the sessions.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::Duration,
};

use serde_json::Value;
use testkit::WebSocketClient;

use super::members::SERVERS;

/// Follows a session through whichever server answers, until it has ended `endings` times.
/// Returns every event seen.
pub fn watch(id: String, mut server: usize, mut endings: usize) -> JoinHandle<Vec<Value>> {
    thread::spawn(move || {
        let mut events: Vec<Value> = Vec::new();
        loop {
            server += 1;
            let seq = events.last().map_or(0, |event| event["seq"].as_i64().unwrap());
            let mut socket = WebSocketClient::open(
                SERVERS[server % 2],
                &format!("/s/{id}/live?seq={seq}"),
                None,
            );
            while let Some(update) = socket.as_mut().and_then(WebSocketClient::update) {
                let status = update["event"]["state"]["status"].as_str();
                if matches!(status, Some("completed" | "failed")) {
                    endings -= 1;
                }
                if update["kind"] == "event" {
                    events.push(update);
                }
                if endings == 0 {
                    return events;
                }
            }
            thread::sleep(Duration::from_millis(100));
        }
    })
}

/// Asserts that no event was missed or repeated, and that no turn was repeated without cause.
/// Returns the numbers of finished turns and of started attempts.
pub fn verify_events(id: &str, events: &[Value]) -> (usize, usize) {
    assert!(
        events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq),
        "{id}: an event was missed or repeated"
    );
    let mut finished = BTreeSet::new();
    let mut in_flight = BTreeSet::new();
    let mut started = 0;
    for event in events.iter().map(|update| &update["event"]) {
        let number = event["number"].as_u64();
        let stored = event["turn"]["number"].as_u64();
        match event["type"].as_str().unwrap() {
            "turn_started" => {
                assert!(!finished.contains(&number), "{id}: a finished turn was asked for again");
                assert!(in_flight.insert(number), "{id}: a turn was begun again with no fault");
                started += 1;
            }
            "turn_finished" | "answered" => {
                assert!(finished.insert(stored), "{id}: a turn was seen twice")
            }
            "turn_failed" => {
                in_flight.remove(&number);
            }
            "state" => in_flight.clear(),
            _ => {}
        }
    }
    (finished.len(), started)
}

/// Maps each session's id to the ids of its `session.finished` webhook deliveries.
pub type Deliveries = Arc<Mutex<BTreeMap<String, BTreeSet<String>>>>;

pub fn receive_webhooks(listener: TcpListener) -> Deliveries {
    let deliveries = Deliveries::default();
    let all = deliveries.clone();
    let receive = move |stream| {
        let (id, body) = crate::webhooks::answer(stream, "200 OK")?;
        assert_eq!(body["type"], "session.finished");
        let session = body["data"]["id"].as_str().unwrap().to_owned();
        Some(all.lock().unwrap().entry(session).or_default().insert(id))
    };
    // Each connection gets its own thread, because a sender may be frozen in the middle of its
    // request.
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let receive = receive.clone();
            thread::spawn(move || receive(stream));
        }
    });
    deliveries
}
