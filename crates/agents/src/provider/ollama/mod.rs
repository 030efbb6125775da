//! Writes requests for Ollama's own API, and reads its events. Unlike Ollama's OpenAI-compatible
//! API, this one can be asked for a context size, and to refuse a request instead of truncating it.

mod context;

use protocol::{Effort, Truncation, Usage};
use serde_json::{Value, json};

pub(super) use self::context::{OllamaContextWindow, OllamaDetector};
use super::{
    api::ModelRequest,
    dialect::ProviderQuirks,
    message::{ChatMessage, MAX_CALLS, ParsedModelOutput, ToolCall},
};
use crate::reading::{ReplyBuilder, count_of, items_of, text_of};

pub(super) fn body(request: &ModelRequest, dialect: &ProviderQuirks) -> Value {
    let messages = request.messages.iter().map(|message| match message {
        ChatMessage::User { text, images } if images.is_empty() => json!({"role": "user", "content": text}),
        ChatMessage::User { text, images } => {
            let images: Vec<&str> = images.iter().map(|image| &*image.base64).collect();
            json!({"role": "user", "content": text, "images": images})
        }
        ChatMessage::Assistant(answer) => assistant(answer, request.resends_reasoning()),
        ChatMessage::Tool { call, output } => {
            json!({"role": "tool", "tool_name": call.name, "tool_call_id": call.id, "content": output})
        }
    });
    let system = json!({"role": "system", "content": request.system});
    let messages: Value = [system].into_iter().chain(messages).collect();
    let mut body = json!({"messages": messages, "truncate": false, "shift": false});
    if let Some(effort) = dialect.effort(request.effort) {
        // Ollama has no level between `high` and `max`.
        body["think"] = json!(if effort == Effort::Xhigh { Effort::High } else { effort });
    }
    if let Some(tools) = request.chat_tools() {
        body["tools"] = tools;
    }
    body
}

fn assistant(answer: &ParsedModelOutput, with_reasoning: bool) -> Value {
    let mut message = json!({"role": "assistant", "content": answer.text});
    if let Some(thinking) = answer.reasoning.get("thinking").filter(|_| with_reasoning) {
        message["thinking"] = thinking.clone();
    }
    let calls = answer.calls.iter().enumerate().map(|(index, call)| {
        let arguments = call.parsed_arguments().unwrap_or_else(|| json!({}));
        json!({"id": call.id, "function": {"index": index, "name": call.name, "arguments": arguments}})
    });
    if !answer.calls.is_empty() {
        message["tool_calls"] = calls.collect();
    }
    message
}

pub(super) fn read(event: &Value, answer: &mut ParsedModelOutput, builder: &mut ReplyBuilder) {
    answer.record_model(&event["model"]);
    let message = &event["message"];
    if let Some(thought) = message["thinking"].as_str() {
        builder.push_thinking(thought);
        answer.extend_reasoning("thinking", thought);
    }
    builder.push_text(text_of(&message["content"]));
    for part in items_of(&message["tool_calls"]).iter().take(MAX_CALLS - answer.calls.len()) {
        let mut call = ToolCall {
            id: text_of(&part["id"]).to_owned(),
            name: text_of(&part["function"]["name"]).to_owned(),
            ..ToolCall::default()
        };
        call.extend_arguments(&part["function"]["arguments"]);
        answer.kept_bytes += call.arguments.len();
        answer.calls.push(call);
    }
    if event["done"] == true {
        answer.finished = true;
        answer.cut = (event["done_reason"] == "length").then_some(Truncation::OutputLimit);
        answer.usage = Usage {
            input_tokens: count_of(&event["prompt_eval_count"]),
            cached_tokens: count_of(&event["prompt_eval_cached_count"]),
            output_tokens: count_of(&event["eval_count"]),
            ..Usage::default()
        };
    }
}
