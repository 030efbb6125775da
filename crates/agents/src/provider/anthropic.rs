//! Writes requests for Anthropic's Messages API, and reads its events. A thinking block's signature
//! covers everything before it, so nothing that has been sent is later changed or removed, not even
//! the tools' definitions.

use protocol::{Failure, FailureKind, Truncation};
use serde_json::{Value, json};

use super::{
    api::ModelRequest,
    dialect::ProviderQuirks,
    message::{ChatMessage, MAX_CALLS, ParsedModelOutput, ToolCall},
};
use crate::reading::{ReplyBuilder, count_of, text_of};

const MIN_BUDGET: u64 = 1_024;

pub(super) fn body(request: &ModelRequest, dialect: &ProviderQuirks) -> Value {
    let mut messages: Vec<Value> = Vec::new();
    for message in request.messages {
        let (role, blocks) = blocks(message, request.resends_reasoning());
        // Consecutive messages of one role are merged, since the results of one answer's tool calls
        // must be in a single message.
        match messages
            .last_mut()
            .filter(|last| last["role"] == role)
            .and_then(|last| last["content"].as_array_mut())
        {
            Some(content) => content.extend(blocks),
            None => messages.push(json!({"role": role, "content": blocks})),
        }
    }

    let marker = json!({"type": "ephemeral"});
    // The last two user messages get cache markers. The earlier marker finds the previous request's
    // cache entry, however many blocks have been added since.
    let from_user = messages.iter_mut().rev().filter(|message| message["role"] == "user");
    for message in from_user.take(if request.is_last { 0 } else { 2 }) {
        if let Some(block) = message["content"].as_array_mut().and_then(|blocks| blocks.last_mut())
        {
            block["cache_control"] = marker.clone();
        }
    }

    let max_tokens = request.output_limit.unwrap_or_default();
    let system = json!([{"type": "text", "text": request.system, "cache_control": marker}]);
    let mut body = json!({"max_tokens": max_tokens, "system": system, "messages": messages});
    match (dialect.needs_budget, request.effort) {
        _ if dialect.refuses_thinking => {}
        (false, requested) => {
            body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
            if let Some(effort) = dialect.effort(requested) {
                body["output_config"] = json!({"effort": effort});
            }
        }
        (true, Some(requested)) => {
            let budget = ProviderQuirks::budget(requested).min(max_tokens / 2).max(MIN_BUDGET);
            body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
        }
        (true, None) => {}
    }
    if !request.tools.is_empty() {
        body["tools"] = request.functions("input_schema").collect();
        if !request.may_call_tools {
            body["tool_choice"] = json!({"type": "none"});
        }
    }
    body
}

fn blocks(message: &ChatMessage, with_thinking: bool) -> (&'static str, Vec<Value>) {
    let text_block = |text: &str| json!({"type": "text", "text": text});
    match message {
        ChatMessage::User { text, images } => {
            let source = |it: &protocol::Image| json!({"type": "base64", "media_type": it.media_type, "data": it.base64});
            let images = images.iter().map(|it| json!({"type": "image", "source": source(it)}));
            ("user", images.chain([text_block(text)]).collect())
        }
        ChatMessage::Tool { call, output } => (
            "user",
            vec![json!({"type": "tool_result", "tool_use_id": call.id, "content": output})],
        ),
        ChatMessage::Assistant(answer) => {
            let sent = |block: &Value| match text_of(&block["type"]) {
                "text" => Some(text_of(&block["text"]))
                    .filter(|text| !text.trim().is_empty())
                    .map(text_block),
                "tool_use" => answer.calls.iter().find(|call| block["id"] == call.id).map(|call| {
                    let input = call.parsed_arguments().unwrap_or_else(|| json!({}));
                    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
                }),
                _ => with_thinking.then(|| block.clone()),
            };
            let mut blocks: Vec<Value> = answer.items.iter().filter_map(sent).collect();
            if !blocks.iter().any(|block| block["type"] == "text" || block["type"] == "tool_use") {
                blocks.push(text_block(&answer.text));
            }
            ("assistant", blocks)
        }
    }
}

pub(super) fn read(
    event: &Value,
    answer: &mut ParsedModelOutput,
    builder: &mut ReplyBuilder,
) -> Result<(), Failure> {
    let index = count_of(&event["index"]);
    match text_of(&event["type"]) {
        "message_start" => {
            answer.record_model(&event["message"]["model"]);
            record_usage(&event["message"]["usage"], answer);
        }
        "content_block_start" if event["content_block"].is_object() => {
            let block = &event["content_block"];
            builder.push_text(text_of(&block["text"]));
            answer.kept_bytes += block.to_string().len();
            answer.positions.insert(index, answer.items.len());
            answer.items.push(block.clone());
        }
        "content_block_delta" => extend_block(index, &event["delta"], answer, builder),
        "message_delta" => {
            record_usage(&event["usage"], answer);
            match text_of(&event["delta"]["stop_reason"]) {
                "refusal" => return Err(Failure::new(FailureKind::Refusal, "The model refused")),
                "max_tokens" | "model_context_window_exceeded" => {
                    answer.cut = Some(Truncation::OutputLimit)
                }
                _ => {}
            }
        }
        "message_stop" => {
            answer.finished = true;
            let calls = answer.items.iter().filter(|block| block["type"] == "tool_use");
            let call = |block: &Value| ToolCall {
                id: text_of(&block["id"]).to_owned(),
                name: text_of(&block["name"]).to_owned(),
                arguments: block["partial_json"]
                    .as_str()
                    .map_or_else(|| block["input"].to_string(), str::to_owned),
                extra_content: None,
            };
            answer.calls = calls.take(MAX_CALLS).map(call).collect();
        }
        _ => {}
    }
    Ok(())
}

fn extend_block(
    index: u64,
    delta: &Value,
    answer: &mut ParsedModelOutput,
    builder: &mut ReplyBuilder,
) {
    builder.push_text(text_of(&delta["text"]));
    builder.push_thinking(text_of(&delta["thinking"]));
    let block = answer.positions.get(&index).and_then(|position| answer.items.get_mut(*position));
    let Some(block) = block.and_then(Value::as_object_mut) else { return };
    for field in ["text", "thinking", "signature", "partial_json"] {
        let Some(piece) = delta[field].as_str() else { continue };
        if field != "text" {
            answer.kept_bytes += piece.len();
        }
        match block.entry(field).or_insert(Value::Null) {
            Value::String(kept) => kept.push_str(piece),
            other => *other = piece.into(),
        }
    }
}

/// Updates the answer's usage. Anthropic's counts are running totals, and its `input_tokens`
/// excludes the tokens that were read from or written to the cache.
fn record_usage(usage: &Value, answer: &mut ParsedModelOutput) {
    let total = &mut answer.usage;
    let latest = |field: &str, known: u64| count_of(&usage[field]).max(known);
    let fresh = latest(
        "input_tokens",
        total.input_tokens.saturating_sub(total.cached_tokens + total.cache_write_tokens),
    );
    total.cached_tokens = latest("cache_read_input_tokens", total.cached_tokens);
    total.cache_write_tokens = latest("cache_creation_input_tokens", total.cache_write_tokens);
    total.output_tokens = latest("output_tokens", total.output_tokens);
    total.input_tokens = fresh + total.cached_tokens + total.cache_write_tokens;
}
