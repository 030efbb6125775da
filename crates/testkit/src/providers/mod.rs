//! Servers on loopback that refuse what each provider refuses, and answer in its own dialect.
//!
//! They all play one model. Offered a tool, it runs two commands and then says what they printed.
//! Otherwise it says [`Provider::WORDS`]. Its reasoning names the place of its message in the
//! conversation, so a server can tell whether each message came back with its own.

mod anthropic;
mod chat;
pub(crate) mod gemini;
mod ollama;
mod responses;
mod rules;

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::{World, runtime};

const COMMANDS: [&str; 2] = ["echo $((6 * 7))", "echo second"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vendor {
    OpenAi,
    DeepSeek,
    Gemini,
    /// Its model `anthropic/claude` runs on the user's own provider key, with credit for 20,000 tokens.
    OpenRouter,
    Mistral,
    /// Its model `reasoner` has 8,000 tokens a minute, and a default output limit that thinking uses up.
    Groq,
    /// With its own API too. Its `thinker` thinks adaptively, and its `plain` within a budget.
    Anthropic,
    /// Gemini's own API. Its `thinker` takes a level of thinking, and its `plain` a budget. Its
    /// `gemini-long` stops partway with a continuation token.
    Google,
    /// Its deployment `responder` serves only the Responses API.
    Azure,
    /// Its model `plain` takes no effort.
    Xai,
    /// Its models are `plain` and `thinker`, which hold 32,768 tokens, `small`, which holds 4,096,
    /// and `ponderer`, whose thinking fills 16,384. It also lists an embedding model.
    Ollama,
    /// From before `truncate` and `shift`.
    OldOllama,
    /// Behind a proxy that passes on only `/v1`.
    OllamaV1,
}

impl Vendor {
    fn base_path(self) -> &'static str {
        match self {
            Self::DeepSeek => "",
            Self::Gemini => "/v1beta/openai",
            Self::Google => "/v1beta",
            Self::OpenRouter => "/api/v1",
            Self::Groq | Self::Azure => "/openai/v1",
            _ => "/v1",
        }
    }

    fn is_ollama(self) -> bool {
        matches!(self, Self::Ollama | Self::OldOllama | Self::OllamaV1)
    }
}

/// A request that asked for a model's reply.
#[derive(Debug, Clone)]
pub struct Received {
    pub path: String,
    pub body: Value,
    pub status: u16,
    /// The start of the request was dropped, and the caller was not told.
    pub truncated: bool,
}

#[derive(Debug, Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, &'static str)>,
    body: String,
    truncated: bool,
}

impl Reply {
    pub fn text(status: u16, content_type: &'static str, body: impl ToString) -> Self {
        let headers = vec![("content-type", content_type)];
        Self { status, headers, body: body.to_string(), truncated: false }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, "application/json", body)
    }

    /// Server-sent events. A string is sent bare.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let frame = |event: Value| match (&event, event["type"].as_str()) {
            (Value::String(word), _) => format!("data: {word}\n\n"),
            (_, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
            (_, None) => format!("data: {event}\n\n"),
        };
        let frames: String = events.into_iter().map(frame).collect();
        Self::text(200, "text/event-stream", format!(": keep-alive\n\n{frames}"))
    }

    pub fn lines(lines: impl IntoIterator<Item = Value>) -> Self {
        let lines: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
        Self::text(200, "application/x-ndjson", lines)
    }

    pub fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }

    fn not_found() -> Self {
        Self::text(404, "text/plain", "404 page not found")
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let headers = self.headers.iter();
        let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let headers: HeaderMap = headers.collect();
        (StatusCode::from_u16(self.status).unwrap(), headers, self.body).into_response()
    }
}

#[derive(Default)]
struct Memory {
    received: Vec<Received>,
    next: VecDeque<Reply>,
    always: Option<Reply>,
    ollama: ollama::Loaded,
    /// The prefixes that Anthropic has been asked to cache.
    cache: Vec<String>,
}

#[derive(Clone)]
pub struct Provider {
    vendor: Vendor,
    port: u16,
    memory: Arc<Mutex<Memory>>,
}

impl Provider {
    pub const WORDS: &str = "Yes, on balance.";
    /// An Anthropic key that spans workspaces, and the workspace that it may use.
    pub const SPANNING_KEY: &str = "sk-spans-workspaces";
    pub const WORKSPACE: &str = "wrkspc_01Example";
    /// An OpenAI key that may call models, and may not list them.
    pub const RESTRICTED_KEY: &str = "sk-restricted";

    pub fn start(vendor: Vendor) -> Self {
        let listener = runtime().block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        let provider = Self { vendor, port, memory: Arc::default() };
        let router = Router::new().fallback(serve).layer(DefaultBodyLimit::disable());
        runtime().spawn(axum::serve(listener, router.with_state(provider.clone())).into_future());
        provider
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn base_url(&self) -> String {
        self.origin() + self.vendor.base_path()
    }

    /// Gives `reply` in place of the model's next one that has no other.
    pub fn next(&self, reply: Reply) {
        self.memory.lock().unwrap().next.push_back(reply);
    }

    /// Gives `reply` to every request, as something that stands in front of the provider might.
    pub fn always(&self, reply: Reply) {
        self.memory.lock().unwrap().always = Some(reply);
    }

    /// The requests since the last look.
    pub fn take_received(&self) -> Vec<Received> {
        std::mem::take(&mut self.memory.lock().unwrap().received)
    }

    /// The size of context of each time that Ollama has loaded a model.
    pub fn loads(&self) -> Vec<u64> {
        self.memory.lock().unwrap().ollama.sizes.clone()
    }

    /// Sets the context that Ollama loads a model with when it is asked for none.
    pub fn set_default_context(&self, tokens: u64) {
        self.memory.lock().unwrap().ollama.default_context = Some(tokens);
    }

    /// As if another program had used Ollama first.
    pub fn load(&self, model: &str, context: u64) {
        self.memory.lock().unwrap().ollama.load(model, context);
    }

    fn answer(&self, method: &Method, uri: &Uri, headers: &HeaderMap, body: &Value) -> Reply {
        let path = uri.path();
        let query = uri.query().unwrap_or_default();
        let vendor = self.vendor;
        let mut memory = self.memory.lock().unwrap();
        let is_native = matches!(vendor, Vendor::Ollama | Vendor::OldOllama);
        let route = path.strip_prefix(vendor.base_path());
        let reply = match (method.as_str(), route) {
            _ if is_native && path.starts_with("/api/") => {
                ollama::answer(vendor, &mut memory.ollama, path, body)
            }
            (_, Some(route)) if vendor == Vendor::Google => {
                gemini::answer(route, query, headers, body)
            }
            ("POST", Some("/messages")) if vendor == Vendor::Anthropic => {
                anthropic::signed(headers).and_then(|()| anthropic::answer(body, &mut memory.cache))
            }
            ("GET", Some("/models")) => models(vendor, headers),
            ("POST", Some("/chat/completions")) => {
                signed(vendor, headers).and_then(|()| chat::answer(vendor, body))
            }
            ("POST", Some("/responses")) if matches!(vendor, Vendor::OpenAi | Vendor::Azure) => {
                signed(vendor, headers).and_then(|()| responses::answer(body))
            }
            _ => Err(Reply::not_found()),
        };
        let asks_model =
            ["messages", "input", "contents"].iter().any(|field| body.get(field).is_some());
        let reply = match reply {
            Ok(reply) if asks_model => memory.next.pop_front().unwrap_or(reply),
            Ok(reply) | Err(reply) => reply,
        };
        let reply = memory.always.clone().unwrap_or(reply);
        if asks_model {
            let Reply { status, truncated, .. } = reply;
            let path = path.to_owned();
            let body = body.clone();
            memory.received.push(Received { path, body, status, truncated });
        }
        reply
    }
}

async fn serve(
    State(provider): State<Provider>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let body = serde_json::from_slice(&body).unwrap_or_default();
    provider.answer(&method, &uri, &headers, &body)
}

fn signed(vendor: Vendor, headers: &HeaderMap) -> Result<(), Reply> {
    let bearer = format!("Bearer {}", World::KEY);
    match vendor {
        Vendor::Azure if headers.get("api-key").is_some_and(|key| key == World::KEY) => Ok(()),
        _ if vendor.is_ollama() || headers.get("authorization").is_some_and(|it| *it == bearer) => {
            Ok(())
        }
        Vendor::OpenAi if has_restricted_key(headers) => Ok(()),
        Vendor::Gemini => {
            Err(rules::invalid(vendor, "API key not valid. Please pass a valid API key."))
        }
        _ => Err(Reply::json(401, json!({"error": {"message": "Invalid API key"}}))),
    }
}

fn has_restricted_key(headers: &HeaderMap) -> bool {
    let bearer = format!("Bearer {}", Provider::RESTRICTED_KEY);
    headers.get("authorization").is_some_and(|value| *value == bearer)
}

fn models(vendor: Vendor, headers: &HeaderMap) -> Result<Reply, Reply> {
    if vendor == Vendor::Anthropic { anthropic::signed(headers) } else { signed(vendor, headers) }?;
    if has_restricted_key(headers) {
        let message =
            "You have insufficient permissions for this operation. Missing scopes: api.model.read.";
        return Err(Reply::json(403, json!({"error": message})));
    }
    let mut models = vec![json!({"id": "plain"}), json!({"id": "thinker"})];
    if vendor == Vendor::Ollama {
        models.insert(0, json!({"id": "bge-m3:latest"}));
    }
    Ok(Reply::json(200, json!({"object": "list", "data": models})))
}

/// What the model says after `history`, or `None` if it runs [`COMMANDS`].
fn words(history: &[Value], has_tools: bool) -> Option<String> {
    let is_output =
        |item: &&Value| item["role"] == "tool" || item["type"] == "function_call_output";
    let outputs = history.iter().rev().take_while(is_output);
    let mut outputs: Vec<&str> = outputs
        .map(|item| item.get("output").unwrap_or(&item["content"]).as_str().unwrap())
        .collect();
    outputs.reverse();
    match (outputs.is_empty(), has_tools) {
        (true, true) => None,
        (true, false) => Some(Provider::WORDS.to_owned()),
        (false, _) => Some(format!("It printed {}.", outputs.join(" and "))),
    }
}

/// The reasoning of the message at `place`, in the pieces that it is streamed in.
fn thought(place: usize) -> [String; 2] {
    ["Thinking at ".to_owned(), format!("{place}.")]
}

fn signature(place: usize) -> String {
    format!("signature-{place}")
}

fn arguments(command: &str) -> Value {
    json!({"command": command})
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The first field of `object` that is not among the space-separated `known`.
fn unknown_field<'a>(object: &'a Value, known: &str) -> Option<&'a str> {
    let mut fields = object.as_object().into_iter().flatten().map(|(field, _)| field.as_str());
    fields.find(|field| !known.split_whitespace().any(|known| known == *field))
}
