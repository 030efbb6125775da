//! A client of the REST API that repeats each request that a fault defeats, as a user's script would.

use std::{cell::Cell, thread::sleep, time::Duration};

use serde_json::Value;
use testkit::try_send;

pub const RETRY_INTERVAL: Duration = Duration::from_millis(100);

pub struct RetryingClient {
    addresses: Vec<String>,
    attempts: Cell<usize>,
}

impl RetryingClient {
    pub fn new(addresses: &[&str]) -> Self {
        let addresses = addresses.iter().map(|address| (*address).to_owned()).collect();
        Self { addresses, attempts: Cell::new(0) }
    }

    /// Returns each server's address in turn.
    pub fn next_address(&self) -> &str {
        self.attempts.set(self.attempts.get() + 1);
        &self.addresses[self.attempts.get() % self.addresses.len()]
    }

    pub fn get(&self, route: &str) -> Value {
        self.send("GET", route, &[], "")
    }

    /// Sends a request that is safe to repeat.
    pub fn post(&self, route: &str, body: &Value) -> Value {
        self.send("POST", route, &[], &body.to_string())
    }

    /// Starts one session, however often its request is repeated, and returns its id.
    pub fn start(&self, key: &str, request: &Value) -> String {
        let session =
            self.send("POST", "sessions", &[("idempotency-key", key)], &request.to_string());
        session["id"].as_str().unwrap().to_owned()
    }

    pub fn wait_until_completed(&self, id: &str) {
        loop {
            let report = self.get(&format!("sessions/{id}?wait=60"));
            if report["status"] == "completed" {
                return;
            }
            assert!(report["status"] != "failed", "{report:#}");
            sleep(RETRY_INTERVAL);
        }
    }

    fn send(&self, method: &str, route: &str, headers: &[(&str, &str)], body: &str) -> Value {
        let path = format!("/api/v1/{route}");
        loop {
            let response = try_send(self.next_address(), method, &path, headers, body);
            // A server answers 503 while its database is down.
            if let Some(response) = response.ok().filter(|response| response.status != 503) {
                assert!(response.status < 300, "{method} {path}: {response:?}");
                return response.json();
            }
            sleep(RETRY_INTERVAL);
        }
    }
}
