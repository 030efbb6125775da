//! Ollama's own API. Unlike its compatible one, it can be asked for a context that fits, and to
//! refuse a request that it would otherwise shorten.

mod context;

use protocol::{Effort, Truncation, Usage};
use serde_json::{Value, json};

pub(super) use self::context::{Context, Detector};
use super::{
    api::Request,
    dialect::Dialect,
    message::{Answer, MAX_CALLS, Message, ToolCall},
};
use crate::reading::{Reading, count_of, items_of, text_of};

pub(super) fn body(request: &Request, dialect: &Dialect) -> Value {
    let messages = request.messages.iter().map(|message| match message {
        Message::User { text, images } if images.is_empty() => json!({"role": "user", "content": text}),
        Message::User { text, images } => {
            let images: Vec<&str> = images.iter().map(|image| &*image.base64).collect();
            json!({"role": "user", "content": text, "images": images})
        }
        Message::Assistant(answer) => assistant(answer, request.returns_reasoning),
        Message::Tool { call, output } => {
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
    if let Some(tool) = &request.tool {
        body["tools"] = json!([tool]);
    }
    body
}

fn assistant(answer: &Answer, with_reasoning: bool) -> Value {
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

pub(super) fn read(event: &Value, answer: &mut Answer, reading: &mut Reading) {
    answer.note_model(&event["model"]);
    let message = &event["message"];
    if let Some(thought) = message["thinking"].as_str() {
        reading.thinking(thought);
        answer.extend_reasoning("thinking", thought);
    }
    reading.text(text_of(&message["content"]));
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
