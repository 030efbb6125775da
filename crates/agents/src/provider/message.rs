//! A conversation's messages, in a form that is independent of the API.

use std::{collections::HashMap, sync::Arc};

use protocol::{Image, Truncation, Usage};
use serde_json::{Map, Value, json};

/// The maximum number of tool calls that are kept from one answer.
pub(super) const MAX_CALLS: usize = 32;

pub(super) enum ChatMessage {
    User { text: String, images: Vec<Arc<Image>> },
    Assistant(Box<ParsedModelOutput>),
    Tool { call: ToolCall, output: String },
}

/// The model's output for one request: its text, tool calls, reasoning and usage.
#[derive(Debug, Default)]
pub(crate) struct ParsedModelOutput {
    pub cut: Option<Truncation>,
    pub usage: Usage,
    pub model: Option<String>,
    pub(super) text: String,
    pub(super) calls: Vec<ToolCall>,
    pub finished: bool,
    /// Gemini's token for resuming this answer, if it stopped partway.
    pub(super) continuation_token: Option<String>,
    /// The fields of the message that hold its reasoning, which are sent back unchanged.
    pub(super) reasoning: Map<String, Value>,
    /// The model's thinking, if it arrived as elements of the message's `content` array. It is sent
    /// back to the API as a single element.
    pub(super) thinking_part: String,
    /// The pieces of the model's output as the API sent them, for an API that expects them back
    /// unchanged in later requests.
    pub(super) items: Vec<Value>,
    /// The total size of the reasoning, items and calls. It is tracked separately because the limit
    /// on the reply's text does not cover them.
    pub(super) kept_bytes: usize,
    /// A map from each index in the server's stream to its current position in `calls` or `items`.
    pub(super) positions: HashMap<u64, usize>,
}

impl ParsedModelOutput {
    pub(super) fn extend_reasoning(&mut self, field: &str, text: &str) {
        self.kept_bytes += text.len();
        if let Value::String(kept) = self.reasoning.entry(field).or_insert_with(|| json!("")) {
            kept.push_str(text);
        }
    }

    pub(super) fn record_model(&mut self, name: &Value) {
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
    /// Data that Gemini expects back: the thought signature on chat completions, or the call's id
    /// on Gemini's own API.
    pub extra_content: Option<Value>,
}

impl ToolCall {
    /// Adds streamed arguments, which arrive either as pieces of JSON text or as one whole object.
    pub fn extend_arguments(&mut self, arguments: &Value) {
        match arguments {
            Value::String(piece) => self.arguments.push_str(piece),
            Value::Object(_) => self.arguments = arguments.to_string(),
            _ => {}
        }
    }

    /// Returns the arguments, or `None` if they are not a complete JSON object.
    pub fn parsed_arguments(&self) -> Option<Value> {
        serde_json::from_str(&self.arguments).ok().filter(Value::is_object)
    }
}
