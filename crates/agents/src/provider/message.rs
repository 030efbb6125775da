//! A conversation's messages, in a form that each API is written from and read into.

use std::{collections::HashMap, sync::Arc};

use protocol::{Image, Truncation, Usage};
use serde_json::{Map, Value, json};

/// In one answer.
pub(super) const MAX_CALLS: usize = 32;

pub(super) enum Message {
    User { text: String, images: Vec<Arc<Image>> },
    Assistant(Box<Answer>),
    Tool { call: ToolCall, output: String },
}

/// What the model gave for one request.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub cut: Option<Truncation>,
    pub usage: Usage,
    pub model: Option<String>,
    pub(super) text: String,
    pub(super) calls: Vec<ToolCall>,
    pub finished: bool,
    /// Gemini's token for resuming this answer, if it stopped partway.
    pub(super) continuation_token: Option<String>,
    /// Fields of the message that hold its reasoning, to be sent back as they came.
    pub(super) reasoning: Map<String, Value>,
    /// Thinking that came as parts of the content, and goes back as one.
    pub(super) thinking_part: String,
    /// The output items, blocks or parts of an API that takes them back as they came.
    pub(super) items: Vec<Value>,
    /// The size of the reasoning, items and calls, which no limit on the reply's text bounds.
    pub(super) kept_bytes: usize,
    /// Where in `calls` or `items` each of the server's indexes stands now.
    pub(super) places: HashMap<u64, usize>,
}

impl Answer {
    pub(super) fn extend_reasoning(&mut self, field: &str, text: &str) {
        self.kept_bytes += text.len();
        if let Value::String(kept) = self.reasoning.entry(field).or_insert_with(|| json!("")) {
            kept.push_str(text);
        }
    }

    pub(super) fn note_model(&mut self, name: &Value) {
        if let Some(name) = name.as_str().filter(|name| !name.is_empty()) {
            self.model = Some(name.to_owned());
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// Gemini's thought signature on chat completions. On its own API, the id that it gave the call.
    pub extra_content: Option<Value>,
}

impl ToolCall {
    /// Arguments come as pieces of JSON text, or whole as an object.
    pub fn extend_arguments(&mut self, arguments: &Value) {
        match arguments {
            Value::String(piece) => self.arguments.push_str(piece),
            Value::Object(_) => self.arguments = arguments.to_string(),
            _ => {}
        }
    }

    /// `None` unless the arguments are a whole JSON object.
    pub fn parsed_arguments(&self) -> Option<Value> {
        serde_json::from_str(&self.arguments).ok().filter(Value::is_object)
    }

    pub fn command(&self) -> Option<String> {
        let arguments = self.parsed_arguments().filter(|_| self.name == "shell")?;
        Some(arguments["command"].as_str()?.to_owned())
    }
}
