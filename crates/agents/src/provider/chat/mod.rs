//! Writes requests for the chat completions API, including the providers' extensions.

mod reader;

use serde_json::{Value, json};

pub(super) use self::reader::read;
use super::{
    api::ModelRequest,
    dialect::ProviderQuirks,
    message::{ChatMessage, ParsedModelOutput, ToolCall},
};

pub(super) fn body(request: &ModelRequest, dialect: &ProviderQuirks) -> Value {
    let messages = request.messages.iter().map(|message| match message {
        ChatMessage::User { text, images } if images.is_empty() => {
            json!({"role": "user", "content": text})
        }
        ChatMessage::User { text, images } => {
            let image =
                |it| json!({"type": "image_url", "image_url": {"url": crate::data_url(it)}});
            let parts = images.iter().map(image).chain([json!({"type": "text", "text": text})]);
            json!({"role": "user", "content": parts.collect::<Value>()})
        }
        ChatMessage::Assistant(answer) => assistant(answer, request, dialect),
        ChatMessage::Tool { call, output } => {
            json!({"role": "tool", "tool_call_id": call.id, "content": output})
        }
    });
    let system = json!({"role": "system", "content": request.system});
    let messages: Value = [system].into_iter().chain(messages).collect();
    let mut body = json!({"messages": messages});
    if !dialect.refuses_stream_options {
        body["stream_options"] = json!({"include_usage": true});
    }
    if let Some(effort) = dialect.effort(request.effort) {
        body["reasoning_effort"] = json!(effort);
    }
    if let Some(tools) = request.chat_tools() {
        body["tools"] = tools;
    }
    body
}

/// Marks the prefixes to cache. Claude caches only marked prefixes, even behind OpenRouter.
pub(super) fn add_cache_markers(body: &mut Value, is_last: bool) {
    let Some([system, rest @ ..]) = body["messages"].as_array_mut().map(Vec::as_mut_slice) else {
        return;
    };
    // The system prompt and the last two user or tool messages get cache markers. The earlier
    // message's marker finds the cache entry that the previous request wrote.
    let inputs = rest.iter_mut().rev().filter(|message| message["role"] != "assistant");
    for message in inputs.take(if is_last { 0 } else { 2 }).chain([system]) {
        let content = &mut message["content"];
        if content.as_str().is_some_and(|text| !text.is_empty()) {
            *content = json!([{"type": "text", "text": content.take()}]);
        }
        if let Some(part) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
            part["cache_control"] = json!({"type": "ephemeral"});
        }
    }
}

fn assistant(
    answer: &ParsedModelOutput,
    request: &ModelRequest,
    dialect: &ProviderQuirks,
) -> Value {
    let mut message = json!({"role": "assistant", "content": answer.text});
    if !answer.calls.is_empty() {
        message["tool_calls"] = answer.calls.iter().map(tool_call).collect();
    }
    if dialect.refuses_empty_text && answer.text.trim().is_empty() {
        message["content"] = Value::Null;
    }
    if !request.resends_reasoning() || dialect.refuses_reasoning {
        return message;
    }
    for (field, value) in &answer.reasoning {
        message[field] = value.clone();
    }
    if !answer.thinking_part.is_empty() {
        let part = |text: &str| json!({"type": "text", "text": text});
        let thinking = json!({"type": "thinking", "thinking": [part(&answer.thinking_part)]});
        let mut parts = vec![thinking];
        if !answer.text.is_empty() {
            parts.push(part(&answer.text));
        }
        message["content"] = Value::Array(parts);
    }
    message
}

fn tool_call(call: &ToolCall) -> Value {
    // Servers refuse a history in which a call's arguments are not an object.
    let arguments = if call.parsed_arguments().is_some() { &call.arguments } else { "{}" };
    let function = json!({"name": call.name, "arguments": arguments});
    let mut sent = json!({"id": call.id, "type": "function", "function": function});
    if let Some(extra) = &call.extra_content {
        sent["extra_content"] = extra.clone();
    }
    sent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broken_arguments_are_not_sent_back() {
        for (arguments, sent) in
            [(r#"{"command": "ls"#, "{}"), ("[]", "{}"), (r#"{"a": 1}"#, r#"{"a": 1}"#)]
        {
            let call = ToolCall { arguments: arguments.to_owned(), ..ToolCall::default() };
            assert_eq!(tool_call(&call)["function"]["arguments"], sent);
        }
    }
}
