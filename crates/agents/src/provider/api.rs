//! The APIs that a model may be reached through.

use protocol::{Effort, Failure};
use serde_json::Value;

use super::{
    anthropic, chat,
    dialect::Dialect,
    gemini,
    message::{Answer, Message},
    ollama, responses,
};
use crate::{Signal, http::failure_in_stream, reading::Reading};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Api {
    Chat,
    Responses,
    Ollama,
    Anthropic,
    Gemini,
}

/// What a model is asked, whichever API carries it.
#[derive(Clone)]
pub(super) struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub effort: Option<Effort>,
    /// The definition of the one tool, if it is offered in this request.
    pub tool: Option<Value>,
    /// Providers require their reasoning back in a conversation that has tools. In any other it
    /// would only take up context.
    pub returns_reasoning: bool,
    /// No request will follow that could read this one from a cache.
    pub is_last: bool,
    /// The limit on the reply's tokens, for a provider that needs one stated.
    pub output_limit: Option<u64>,
    /// Gemini's token for resuming a reply that it stopped partway.
    pub continuation_token: Option<&'a str>,
}

impl Api {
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

    /// The API that a request for `path` speaks, if it asks for a model's reply.
    pub fn at(path: &str) -> Option<Self> {
        let routes = [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/messages", Self::Anthropic),
            ("enerateContent", Self::Gemini),
        ];
        routes.into_iter().find(|(end, _)| path.ends_with(end)).map(|(_, api)| api)
    }

    pub(super) fn body(self, model: &str, request: &Request, dialect: &Dialect) -> Value {
        let mut body = match self {
            Self::Chat => chat::body(request, dialect),
            Self::Responses => responses::body(request, dialect),
            Self::Ollama => ollama::body(request, dialect),
            Self::Anthropic => anthropic::body(request, dialect),
            // Its path names the model, and asks for a stream.
            Self::Gemini => return gemini::body(request, dialect),
        };
        body["model"] = model.into();
        body["stream"] = true.into();
        body
    }

    /// Takes in one event of a stream, or a whole reply from a server that does not stream.
    pub fn read(
        self,
        event: &Value,
        answer: &mut Answer,
        reading: &mut Reading,
    ) -> Result<(), Failure> {
        // Gemini wraps its errors in a list.
        let event = event.get(0).unwrap_or(event);
        reading.signal(Signal::Alive);
        let read = match self {
            Self::Chat => chat::read(event, answer, reading),
            Self::Responses => responses::read(event, answer, reading),
            Self::Anthropic => anthropic::read(event, answer, reading),
            Self::Gemini => gemini::read(event, answer, reading),
            Self::Ollama => {
                ollama::read(event, answer, reading);
                Ok(())
            }
        };
        // The event is read first, since one that fails may still say what was used.
        if event["error"].is_null() { read } else { Err(failure_in_stream(event)) }
    }
}
