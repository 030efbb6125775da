//! An HTTP client for a test server, which sends the same headers with every request.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    net::TcpStream,
};

use serde_json::{Value, json};

use crate::{HttpResponse, RunningServer, STEP_TIMEOUT, WebSocketClient};

#[derive(Clone)]
pub struct HttpClient<'a> {
    server: &'a RunningServer,
    headers: Vec<(String, String)>,
}

impl RunningServer {
    pub fn client(&self) -> HttpClient<'_> {
        HttpClient { server: self, headers: Vec::new() }
    }

    pub fn with_token(&self, token: &str) -> HttpClient<'_> {
        self.client().with("authorization", format!("Bearer {token}"))
    }

    #[track_caller]
    pub fn sign_in(&self, name: &str, password: &str) -> HttpClient<'_> {
        let answer = self.client().form("/sign-in", &format!("name={name}&password={password}"));
        self.client().with("cookie", answer.is(303).header("set-cookie").split(';').next().unwrap())
    }
}

impl HttpClient<'_> {
    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut client = self.clone();
        client.headers.push((name.to_owned(), value.to_string()));
        client
    }

    fn headers(&self) -> Vec<(&str, &str)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
    }

    pub fn send(&self, method: &str, path: &str, body: impl ToString) -> HttpResponse {
        self.server.send(method, path, &self.headers(), body.to_string())
    }

    pub fn get(&self, path: &str) -> HttpResponse {
        self.send("GET", path, "")
    }

    pub fn post(&self, path: &str, body: impl ToString) -> HttpResponse {
        self.send("POST", path, body)
    }

    pub fn form(&self, path: &str, body: &str) -> HttpResponse {
        self.with("content-type", "application/x-www-form-urlencoded").post(path, body)
    }

    pub fn submit(&self, fields: &[(&str, &str)]) -> HttpResponse {
        self.server.submit(fields, &self.headers())
    }

    /// Sends one MCP request, and returns the response's body.
    #[track_caller]
    pub fn mcp(&self, method: &str, params: Value) -> String {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let client = self
            .with("content-type", "application/json")
            .with("accept", "application/json, text/event-stream");
        client.post("/mcp", request).is(200).body
    }

    /// Runs a session until it halts, and returns its id.
    #[track_caller]
    pub fn argue(&self, request: Value) -> String {
        self.post("/api/v1/sessions?wait=140", request).is(201).id()
    }

    /// Opens a WebSocket, or returns the HTTP status with which the server refused it.
    pub fn socket(&self, path: &str) -> Result<WebSocketClient, u16> {
        WebSocketClient::connect(&self.server.address, path, &self.headers())
    }

    #[track_caller]
    pub fn events(&self, path: &str) -> ServerSentEvents {
        let mut stream = TcpStream::connect(&self.server.address).unwrap();
        stream.set_read_timeout(Some(STEP_TIMEOUT)).unwrap();
        let line = |(name, value): &(String, String)| format!("{name}: {value}\r\n");
        let headers: String = self.headers.iter().map(line).collect();
        // HTTP/1.0 is used so that the response has no chunked encoding to decode.
        write!(stream, "GET {path} HTTP/1.0\r\nhost: localhost\r\n{headers}\r\n").unwrap();
        let mut lines = BufReader::new(stream).lines();
        crate::assert_has!(lines.next().unwrap().unwrap(), " 200 ");
        ServerSentEvents { lines, last_id: String::new() }
    }
}

/// An iterator over the data of each server-sent event, until the stream ends.
pub struct ServerSentEvents {
    lines: Lines<BufReader<TcpStream>>,
    pub last_id: String,
}

impl Iterator for ServerSentEvents {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let mut data = None;
        for line in self.lines.by_ref().map(Result::unwrap) {
            match line.split_once(": ") {
                Some(("id", id)) => id.clone_into(&mut self.last_id),
                Some(("data", json)) => data = Some(serde_json::from_str(json).unwrap()),
                None if line.is_empty() && data.is_some() => break,
                _ => {}
            }
        }
        data
    }
}
