//! The HTTP APIs through which a model can be called.

use protocol::{Effort, Failure};
use serde_json::{Value, json};

use super::{
    anthropic, chat,
    dialect::ProviderQuirks,
    gemini,
    message::{ChatMessage, ParsedModelOutput},
    ollama, responses,
};
use crate::{TurnProgressUpdate, http::failure_in_stream, reading::ReplyBuilder};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ApiProtocol {
    Chat,
    Responses,
    Ollama,
    Anthropic,
    Gemini,
}

/// A request to a model, in a form that is independent of the API.
#[derive(Clone)]
pub(super) struct ModelRequest<'a> {
    pub system: &'a str,
    pub messages: &'a [ChatMessage],
    pub effort: Option<Effort>,
    /// The definitions of the conversation's tools, in MCP's format.
    pub tools: &'a [Value],
    /// Whether the model may call a tool in reply to this request.
    pub may_call_tools: bool,
    /// Whether this is the conversation's last request, so that caching it is pointless.
    pub is_last: bool,
    /// The limit on the reply's tokens, for a provider that needs one stated.
    pub output_limit: Option<u64>,
    /// Gemini's token for resuming a reply that it stopped partway.
    pub continuation_token: Option<&'a str>,
}

impl ModelRequest<'_> {
    /// Whether the model's earlier reasoning is sent back to it. Providers require that in a
    /// conversation with tools. In any other conversation it would only take up context.
    pub fn resends_reasoning(&self) -> bool {
        !self.tools.is_empty()
    }

    /// Returns each tool's name and description, with its schema under `schema_field`.
    pub fn functions(&self, schema_field: &str) -> impl Iterator<Item = Value> {
        self.tools.iter().map(move |tool| {
            json!({"name": tool["name"], "description": tool["description"], schema_field: tool["inputSchema"]})
        })
    }

    /// Returns the tools in the format of chat completions, or `None` if none may be called.
    pub fn chat_tools(&self) -> Option<Value> {
        let tool = |function| json!({"type": "function", "function": function});
        self.may_call_tools.then(|| self.functions("parameters").map(tool).collect())
    }
}

impl ApiProtocol {
    pub(super) fn path(self, model: &str) -> String {
        match self {
            Self::Chat => "/chat/completions".to_owned(),
            Self::Responses => "/responses".to_owned(),
            Self::Ollama => "/api/chat".to_owned(),
            Self::Anthropic => "/messages".to_owned(),
            Self::Gemini => {
                let name = url::form_urlencoded::byte_serialize(
                    model.trim_start_matches("models/").as_bytes(),
                );
                format!("/models/{}:streamGenerateContent?alt=sse", name.collect::<String>())
            }
        }
    }

    /// Returns the API that `path` belongs to, or `None` if the path does not ask for a model's
    /// reply.
    pub fn from_path(path: &str) -> Option<Self> {
        let routes = [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/messages", Self::Anthropic),
            ("enerateContent", Self::Gemini),
        ];
        routes.into_iter().find(|(end, _)| path.ends_with(end)).map(|(_, api)| api)
    }

    pub(super) fn body(
        self,
        model: &str,
        request: &ModelRequest,
        dialect: &ProviderQuirks,
    ) -> Value {
        let mut body = match self {
            Self::Chat => chat::body(request, dialect),
            Self::Responses => responses::body(request, dialect),
            Self::Ollama => ollama::body(request, dialect),
            Self::Anthropic => anthropic::body(request, dialect),
            // Gemini takes the model's name and the choice of streaming in the path, not the body.
            Self::Gemini => return gemini::body(request, dialect),
        };
        body["model"] = model.into();
        body["stream"] = true.into();
        body
    }

    /// Reads one event of a model API's streamed reply into `answer` and `builder`. If the server
    /// does not stream, `event` is the whole reply.
    pub fn read(
        self,
        event: &Value,
        answer: &mut ParsedModelOutput,
        builder: &mut ReplyBuilder,
    ) -> Result<(), Failure> {
        // Gemini wraps its errors in a list.
        let event = event.get(0).unwrap_or(event);
        builder.signal(TurnProgressUpdate::Alive);
        let read = match self {
            Self::Chat => chat::read(event, answer, builder),
            Self::Responses => responses::read(event, answer, builder),
            Self::Anthropic => anthropic::read(event, answer, builder),
            Self::Gemini => gemini::read(event, answer, builder),
            Self::Ollama => {
                ollama::read(event, answer, builder);
                Ok(())
            }
        };
        // A stream event is checked for an error only after it has been read, because an event with
        // an error may still report token usage.
        if event["error"].is_null() { read } else { Err(failure_in_stream(event)) }
    }
}
