//! Mock servers on loopback that reject the requests that each real provider rejects, and answer in
//! that provider's wire format.
//!
//! All the servers simulate the same model. If it is offered a tool, it runs two commands and then
//! says what they printed. Otherwise it says [`MockProvider::WORDS`]. Its reasoning includes the index
//! of its message in the conversation, so a server can verify that each message is sent back with
//! its own reasoning.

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

use crate::{TestMachine, runtime};

const COMMANDS: [&str; 2] = ["echo $((6 * 7))", "echo second"];

/// The provider that a mock server imitates.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MockedVendor {
    OpenAi,
    DeepSeek,
    Gemini,
    /// OpenRouter, where the model `anthropic/claude` runs on the user's own provider key, with
    /// credit for 20,000 tokens.
    OpenRouter,
    Mistral,
    /// Groq, where the model `reasoner` allows 8,000 tokens a minute, and has a default output
    /// limit that its thinking uses up.
    Groq,
    /// Anthropic, with both its Messages API and chat completions. The model `thinker` thinks
    /// adaptively, and `plain` thinks within a budget.
    Anthropic,
    /// Gemini's native API. The model `thinker` takes a thinking level, `plain` takes a thinking
    /// budget, and `gemini-long` stops partway with a continuation token.
    Google,
    /// Azure, where the deployment `responder` serves only the Responses API.
    Azure,
    /// xAI, where the model `plain` rejects a reasoning effort.
    Xai,
    /// Ollama. The models `plain` and `thinker` hold 32,768 tokens, `small` holds 4,096, and the
    /// thinking of `ponderer` fills 16,384. An embedding model is listed too.
    Ollama,
    /// A version of Ollama that lacks the `truncate` and `shift` options.
    OldOllama,
    /// Ollama behind a proxy that forwards only `/v1`.
    OllamaV1,
}

impl MockedVendor {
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
pub struct ReceivedRequest {
    pub path: String,
    pub body: Value,
    pub status: u16,
    /// Whether the mock provider silently dropped the start of the conversation to make it fit the
    /// model's context.
    pub truncated: bool,
}

/// An HTTP response from a mock provider.
#[derive(Debug, Clone)]
pub struct ProviderReply {
    status: u16,
    headers: Vec<(&'static str, &'static str)>,
    body: String,
    truncated: bool,
}

impl ProviderReply {
    pub fn text(status: u16, content_type: &'static str, body: impl ToString) -> Self {
        let headers = vec![("content-type", content_type)];
        Self { status, headers, body: body.to_string(), truncated: false }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, "application/json", body)
    }

    /// Returns a stream of server-sent events. A JSON string is sent without its quotes.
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

impl IntoResponse for ProviderReply {
    fn into_response(self) -> Response {
        let headers = self.headers.iter();
        let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let headers: HeaderMap = headers.collect();
        (StatusCode::from_u16(self.status).unwrap(), headers, self.body).into_response()
    }
}

#[derive(Default)]
struct MockModelApiState {
    received: Vec<ReceivedRequest>,
    next: VecDeque<ProviderReply>,
    always: Option<ProviderReply>,
    ollama: ollama::OllamaState,
    /// The prompt prefixes that requests have asked the mock Anthropic API to cache.
    cache: Vec<String>,
}

#[derive(Clone)]
pub struct MockProvider {
    vendor: MockedVendor,
    port: u16,
    memory: Arc<Mutex<MockModelApiState>>,
}

impl MockProvider {
    pub const WORDS: &str = "Yes, on balance.";
    /// An Anthropic API key that is not tied to one Anthropic workspace. [`Self::WORKSPACE`] is the
    /// workspace that it may use.
    pub const SPANNING_KEY: &str = "sk-spans-workspaces";
    pub const WORKSPACE: &str = "wrkspc_01Example";
    /// An OpenAI key that may call models, and may not list them.
    pub const RESTRICTED_KEY: &str = "sk-restricted";

    pub fn start(vendor: MockedVendor) -> Self {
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

    /// Queues `reply` to replace the model's next reply. Queued replies are used in order.
    pub fn next(&self, reply: ProviderReply) {
        self.memory.lock().unwrap().next.push_back(reply);
    }

    /// Answers every request with `reply`, as a proxy in front of the provider might.
    pub fn always(&self, reply: ProviderReply) {
        self.memory.lock().unwrap().always = Some(reply);
    }

    /// Returns the requests that were received since the last call of this method.
    pub fn take_received(&self) -> Vec<ReceivedRequest> {
        std::mem::take(&mut self.memory.lock().unwrap().received)
    }

    /// Returns the context size that Ollama used each time that it loaded a model.
    pub fn loads(&self) -> Vec<u64> {
        self.memory.lock().unwrap().ollama.sizes.clone()
    }

    /// Sets the context size with which Ollama loads a model when the request specifies none.
    pub fn set_default_context(&self, tokens: u64) {
        self.memory.lock().unwrap().ollama.default_context = Some(tokens);
    }

    /// Loads a model, as if another program had used Ollama first.
    pub fn load(&self, model: &str, context: u64) {
        self.memory.lock().unwrap().ollama.load(model, context);
    }

    fn answer(
        &self,
        method: &Method,
        uri: &Uri,
        headers: &HeaderMap,
        body: &Value,
    ) -> ProviderReply {
        let path = uri.path();
        let query = uri.query().unwrap_or_default();
        let vendor = self.vendor;
        let mut memory = self.memory.lock().unwrap();
        let is_native = matches!(vendor, MockedVendor::Ollama | MockedVendor::OldOllama);
        let route = path.strip_prefix(vendor.base_path());
        let reply = match (method.as_str(), route) {
            _ if is_native && path.starts_with("/api/") => {
                ollama::answer(vendor, &mut memory.ollama, path, body)
            }
            (_, Some(route)) if vendor == MockedVendor::Google => {
                gemini::answer(route, query, headers, body)
            }
            ("POST", Some("/messages")) if vendor == MockedVendor::Anthropic => {
                anthropic::authenticate(headers)
                    .and_then(|()| anthropic::answer(body, &mut memory.cache))
            }
            ("GET", Some("/models")) => models(vendor, headers),
            ("POST", Some("/chat/completions")) => {
                authenticate(vendor, headers).and_then(|()| chat::answer(vendor, body))
            }
            ("POST", Some("/responses"))
                if matches!(vendor, MockedVendor::OpenAi | MockedVendor::Azure) =>
            {
                authenticate(vendor, headers).and_then(|()| responses::answer(body))
            }
            _ => Err(ProviderReply::not_found()),
        };
        let asks_model =
            ["messages", "input", "contents"].iter().any(|field| body.get(field).is_some());
        let reply = match reply {
            Ok(reply) if asks_model => memory.next.pop_front().unwrap_or(reply),
            Ok(reply) | Err(reply) => reply,
        };
        let reply = memory.always.clone().unwrap_or(reply);
        if asks_model {
            let ProviderReply { status, truncated, .. } = reply;
            let path = path.to_owned();
            let body = body.clone();
            memory.received.push(ReceivedRequest { path, body, status, truncated });
        }
        reply
    }
}

async fn serve(
    State(provider): State<MockProvider>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> ProviderReply {
    let body = serde_json::from_slice(&body).unwrap_or_default();
    provider.answer(&method, &uri, &headers, &body)
}

fn authenticate(vendor: MockedVendor, headers: &HeaderMap) -> Result<(), ProviderReply> {
    let bearer = format!("Bearer {}", TestMachine::KEY);
    match vendor {
        MockedVendor::Azure
            if headers.get("api-key").is_some_and(|key| key == TestMachine::KEY) =>
        {
            Ok(())
        }
        _ if vendor.is_ollama()
            || headers.get("authorization").is_some_and(|value| *value == bearer) =>
        {
            Ok(())
        }
        MockedVendor::OpenAi if has_restricted_key(headers) => Ok(()),
        MockedVendor::Gemini => {
            Err(rules::invalid(vendor, "API key not valid. Please pass a valid API key."))
        }
        _ => Err(ProviderReply::json(401, json!({"error": {"message": "Invalid API key"}}))),
    }
}

fn has_restricted_key(headers: &HeaderMap) -> bool {
    let bearer = format!("Bearer {}", MockProvider::RESTRICTED_KEY);
    headers.get("authorization").is_some_and(|value| *value == bearer)
}

fn models(vendor: MockedVendor, headers: &HeaderMap) -> Result<ProviderReply, ProviderReply> {
    if vendor == MockedVendor::Anthropic {
        anthropic::authenticate(headers)
    } else {
        authenticate(vendor, headers)
    }?;
    if has_restricted_key(headers) {
        let message =
            "You have insufficient permissions for this operation. Missing scopes: api.model.read.";
        return Err(ProviderReply::json(403, json!({"error": message})));
    }
    let mut models = vec![json!({"id": "plain"}), json!({"id": "thinker"})];
    if vendor == MockedVendor::Ollama {
        models.insert(0, json!({"id": "bge-m3:latest"}));
    }
    Ok(ProviderReply::json(200, json!({"object": "list", "data": models})))
}

/// Returns the model's reply to `history`, or `None` if the model runs [`COMMANDS`] instead.
fn model_reply(history: &[Value], has_tools: bool) -> Option<String> {
    let is_output =
        |item: &&Value| item["role"] == "tool" || item["type"] == "function_call_output";
    let outputs = history.iter().rev().take_while(is_output);
    let mut outputs: Vec<&str> = outputs
        .map(|item| item.get("output").unwrap_or(&item["content"]).as_str().unwrap())
        .collect();
    outputs.reverse();
    if !outputs.is_empty() {
        Some(format!("It printed {}.", outputs.join(" and ")))
    } else if has_tools {
        None
    } else {
        Some(MockProvider::WORDS.to_owned())
    }
}

/// Returns the reasoning of the message at `position`, in the chunks in which it is streamed.
fn thought(position: usize) -> [String; 2] {
    ["Thinking at ".to_owned(), format!("{position}.")]
}

fn signature(position: usize) -> String {
    format!("signature-{position}")
}

fn arguments(command: &str) -> Value {
    json!({"command": command})
}

fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the first field of `object` that is not among the space-separated names in `known`.
fn unknown_field<'a>(object: &'a Value, known: &str) -> Option<&'a str> {
    let mut fields = object.as_object().into_iter().flatten().map(|(field, _)| field.as_str());
    fields.find(|field| !known.split_whitespace().any(|known| known == *field))
}
