//! A mock model server on loopback, whose replies each test scripts.

mod bedrock;
mod call;
mod chatgpt;
mod logins;
mod search;
mod wire;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

pub use self::{
    call::{MockApiProtocol, MockModelCall},
    logins::jwt,
};
use crate::{runtime, until};

/// A signal that holds a reply back until the test opens it.
#[derive(Clone, Default)]
pub struct ReplyGate(watch::Sender<bool>);

impl ReplyGate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }
}

/// The way in which the mock answers one call.
#[derive(Clone)]
pub enum ScriptedReply {
    Say(String),
    /// Streams the first text as reasoning, and the second as the reply.
    Think(String, String),
    /// Says the text a word at a time, with this pause after each.
    SaySlowly(String, Duration),
    /// The mock model waits until the test opens `gate`, then streams `words` timestamps, one per
    /// `period`. Each is the time in microseconds, padded to `width`.
    Clock {
        gate: ReplyGate,
        words: u32,
        width: usize,
        period: Duration,
    },
    /// The mock model streams the first text, pauses until the test opens the [`ReplyGate`], and
    /// then streams the second.
    Hold(String, ReplyGate, String),
    /// The mock model streams the text, then drops the connection.
    Drop(String),
    /// The mock model streams the text, then reports that it reached its limit on output tokens.
    HitOutputLimit(String),
    Refuse,
    /// The mock model replies with a call to the shell tool, to run this command.
    Run(String),
    /// The mock model calls the named tool with these arguments, even if the request did not offer
    /// that tool.
    Use(&'static str, Value),
    /// The mock model calls one of the look-up tools, under the name that the request gives it.
    LookUp(&'static str, Value),
    /// The mock model calls the search that is built into its agent's program.
    Search(String),
    /// The provider runs its own search, which finds this address.
    Found(String),
    /// Returns the HTTP error that has this name in [`wire::error`], with an optional `Retry-After`
    /// in seconds.
    Fail(&'static str, Option<u64>),
}

impl ScriptedReply {
    pub fn say(text: impl Into<String>) -> Self {
        Self::Say(text.into())
    }

    /// Returns a mock reply that streams "Before the gate.", pauses until the test opens `gate`,
    /// and then streams " After the gate."
    pub fn hold(gate: &ReplyGate) -> Self {
        Self::Hold("Before the gate.".to_owned(), gate.clone(), " After the gate.".to_owned())
    }
}

type Responder = Arc<dyn Fn(&MockModelCall) -> ScriptedReply + Send + Sync>;

#[derive(Clone)]
pub struct MockModelServer {
    port: u16,
    responder: Arc<Mutex<Responder>>,
    calls: Arc<Mutex<Vec<MockModelCall>>>,
    /// The refresh tokens that clients have exchanged for new tokens.
    refreshed: Arc<Mutex<Vec<String>>>,
    /// A gate that `POST /open-gate` opens, for tests that run in a browser.
    pub remote_gate: ReplyGate,
}

impl MockModelServer {
    pub(crate) fn start() -> Self {
        let listener = runtime().block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let mock = Self {
            port: listener.local_addr().unwrap().port(),
            responder: Arc::new(Mutex::new(Arc::new(MockModelCall::plain))),
            calls: Arc::default(),
            refreshed: Arc::default(),
            remote_gate: ReplyGate::default(),
        };
        runtime().spawn(axum::serve(listener, mock.router()).into_future());
        mock
    }

    fn router(&self) -> Router {
        let found = json!({"output": "Example (https://example.com/)", "encrypted_output": "x", "results": [{"url": "https://example.com/"}]});
        let search = post(async move || Json(found));
        Router::new()
            .route("/v1/messages", post(answer))
            .route("/v1/responses", post(answer))
            .route("/backend-api/codex/responses", post(answer))
            .route("/v1/chat/completions", post(answer))
            .route("/v1beta/models/{call}", post(answer))
            .route("/model/{model}/invoke-with-response-stream", post(answer))
            .route("/v1/alpha/search", search.clone())
            .route("/backend-api/codex/alpha/search", search)
            .route("/open-gate", post(async |State(mock): State<Self>| mock.remote_gate.open()))
            .merge(logins::routes())
            .merge(chatgpt::routes())
            .layer(DefaultBodyLimit::disable())
            .with_state(self.clone())
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn respond(
        &self,
        responder: impl Fn(&MockModelCall) -> ScriptedReply + Send + Sync + 'static,
    ) {
        *self.responder.lock().unwrap() = Arc::new(responder);
    }

    /// Follows `script` for the turn called `label`, such as `B2`, and gives the default reply to
    /// other calls.
    pub fn at(&self, label: &'static str, script: ScriptedReply) {
        self.respond(move |call| if call.label() == label { script.clone() } else { call.plain() });
    }

    /// Gives `replies` in order to the next calls called `label`, such as those of a turn that uses
    /// tools, and the default reply to other calls.
    pub fn in_order(&self, label: &'static str, replies: Vec<ScriptedReply>) {
        let replies = Mutex::new(replies.into_iter());
        self.respond(move |call| {
            let next = (call.label() == label).then(|| replies.lock().unwrap().next());
            next.flatten().unwrap_or_else(|| call.plain())
        });
    }

    pub fn calls(&self) -> Vec<MockModelCall> {
        self.calls.lock().unwrap().clone()
    }

    /// Returns the [`MockModelCall::label`] of every call in order, such as `A1 B1 Judge`.
    pub fn labels(&self) -> String {
        self.calls().iter().map(MockModelCall::label).collect::<Vec<_>>().join(" ")
    }

    /// Waits for a call whose [`MockModelCall::label`] is `label`, such as `A1` for seat A in round
    /// 1, and returns the latest such call.
    #[track_caller]
    pub fn call(&self, label: &str) -> MockModelCall {
        until(label, || self.calls().into_iter().rfind(|call| call.label() == label))
    }
}

async fn answer(
    State(mock): State<MockModelServer>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if uri.path().ends_with(":countTokens") {
        return Json(json!({"totalTokens": 100})).into_response();
    }
    let mut call = MockModelCall::new(uri.path(), &headers, serde_json::from_slice(&body).unwrap());
    {
        let mut calls = mock.calls.lock().unwrap();
        call.earlier = calls.iter().filter(|other| other.label() == call.label()).count();
        calls.push(call.clone());
    }
    if uri.path().starts_with("/backend-api/")
        && let Some(refusal) = chatgpt::refusal(&call)
    {
        return refusal;
    }
    if call.api == MockApiProtocol::Gemini
        && let Err(refusal) = crate::providers::gemini::validate_tools(&call.body)
    {
        return refusal.into_response();
    }

    let responder = mock.responder.lock().unwrap().clone();
    let script = responder(&call);
    if let ScriptedReply::Fail(name, after) = script {
        return wire::error(call.api, name, after);
    }
    if let ScriptedReply::Found(url) = &script
        && call.body["stream"] != true
    {
        return search::reply(&call, url);
    }
    let is_bedrock = uri.path().starts_with("/model/");
    if uri.path().ends_with(":generateContent")
        && let ScriptedReply::Say(text) = &script
    {
        return Json(wire::gemini_chunk(json!({"text": text}), Some("STOP"))).into_response();
    }
    // Claude Code tries once without streaming after a broken stream.
    if call.body["stream"] != true && !is_bedrock && call.api != MockApiProtocol::Gemini {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }

    let (sender, mut events) = mpsc::unbounded_channel::<Value>();
    let drops_connection = matches!(script, ScriptedReply::Drop(_));
    tokio::spawn(wire::stream(call, script, move |event| drop(sender.send(event))));
    let frames = futures::stream::poll_fn(move |context| events.poll_recv(context));
    let frames = futures::StreamExt::map(frames, move |event| {
        std::io::Result::Ok(match (&event, event["type"].as_str()) {
            _ if is_bedrock => bedrock::frame(&event),
            (Value::String(word), _) => format!("data: {word}\n\n").into(),
            (_, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n").into(),
            (_, None) => format!("data: {event}\n\n").into(),
        })
    });
    let end =
        futures::stream::iter(drops_connection.then(|| Err(std::io::Error::other("dropped"))));
    (
        [("content-type", if is_bedrock { bedrock::CONTENT_TYPE } else { "text/event-stream" })],
        Body::from_stream(futures::StreamExt::chain(frames, end)),
    )
        .into_response()
}
