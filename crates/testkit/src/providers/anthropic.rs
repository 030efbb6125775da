//! Mocks Anthropic's Messages API. Only the prefixes that a request marks with `cache_control` are
//! cached.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{
    COMMANDS, MockProvider, ProviderReply, arguments, as_list, model_reply, signature, thought,
    unknown_field,
};
use crate::TestMachine;

const FIELDS: &str = "model max_tokens messages system stream thinking output_config tools tool_choice metadata cache_control";

fn error(status: u16, kind: &str, message: &str) -> ProviderReply {
    ProviderReply::json(
        status,
        json!({"type": "error", "error": {"type": kind, "message": message}}),
    )
}

pub(super) fn authenticate(headers: &HeaderMap) -> Result<(), ProviderReply> {
    if !headers.contains_key("anthropic-version") {
        return Err(error(400, "invalid_request_error", "anthropic-version: header is required"));
    }
    // The mock accepts the key in `x-api-key` or as a bearer token, because clients use both.
    match headers
        .get("x-api-key")
        .or(headers.get("authorization"))
        .and_then(|value| value.to_str().ok())
    {
        Some(key) if key.trim_start_matches("Bearer ") == TestMachine::KEY => Ok(()),
        Some(MockProvider::SPANNING_KEY) => match headers.get("anthropic-workspace-id") {
            Some(workspace) if workspace == MockProvider::WORKSPACE => Ok(()),
            Some(_) => Err(error(
                400,
                "invalid_request_error",
                "anthropic-workspace-id header must be a valid workspace ID.",
            )),
            None => Err(error(
                400,
                "invalid_request_error",
                "anthropic-workspace-id is required when authenticating with an identity-linked API key",
            )),
        },
        _ => Err(error(401, "authentication_error", "invalid x-api-key")),
    }
}

fn validate_settings(body: &Value) -> Result<(), &'static str> {
    let is_older = body["model"] == "plain";
    let thinking = &body["thinking"];
    let max_tokens = body["max_tokens"].as_u64().ok_or("max_tokens: Field required")?;
    let is_tool = |tool: &Value| {
        unknown_field(tool, "name description input_schema").is_none()
            && tool["input_schema"]["type"] == "object"
    };
    Err(match thinking["type"].as_str() {
        _ if unknown_field(body, FIELDS).is_some() => "Extra inputs are not permitted",
        _ if !as_list(&body["tools"]).iter().all(is_tool) => "tools.0.input_schema: Field required",
        _ if is_older && max_tokens > 32_000 => {
            "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens for plain"
        }
        _ if max_tokens > 128_000 => {
            "max_tokens: is over the maximum allowed number of output tokens"
        }
        Some("adaptive") if is_older => "adaptive thinking is not supported on this model",
        Some("enabled") if !is_older => "\"thinking.type.enabled\" is not supported for this model",
        Some("enabled")
            if !thinking["budget_tokens"]
                .as_u64()
                .is_some_and(|budget| (1024..max_tokens).contains(&budget)) =>
        {
            "`max_tokens` must be greater than `thinking.budget_tokens`"
        }
        _ if is_older && !body["output_config"]["effort"].is_null() => {
            "This model does not support the effort parameter."
        }
        _ if body.to_string().matches("\"cache_control\"").count() > 4 => {
            "A maximum of 4 blocks with cache_control may be provided."
        }
        _ => return Ok(()),
    })
}

fn validate_messages(body: &Value) -> Result<(), &'static str> {
    let messages = as_list(&body["messages"]);
    let ids = |message: Option<&Value>, field: &str| -> Vec<Value> {
        message
            .map_or(&[][..], |value| as_list(&value["content"]))
            .iter()
            .filter_map(|block| block.get(field).cloned())
            .collect()
    };
    for (position, message) in messages.iter().enumerate() {
        if message["role"] != ["user", "assistant"][position % 2]
            || messages.len().is_multiple_of(2)
        {
            return Err("messages: roles must alternate, and end with the user's");
        }
        let blocks = as_list(&message["content"]);
        let calls = ids(Some(message), "id");
        if message["role"] == "assistant" && calls != ids(messages.get(position + 1), "tool_use_id")
        {
            return Err("`tool_use` ids were found without `tool_result` blocks immediately after");
        }
        if !calls.is_empty() && body["thinking"].is_object() && blocks[0]["type"] != "thinking" {
            return Err("Expected `thinking` or `redacted_thinking`, but found `text`.");
        }
        for block in blocks {
            return Err(match block["type"].as_str().unwrap_or_default() {
                "text" if block["text"].as_str().is_none_or(|text| text.trim().is_empty()) => {
                    "messages: text content blocks must be non-empty"
                }
                "thinking"
                    if *block
                        != json!({"type": "thinking", "thinking": thought(position).concat(), "signature": signature(position)}) =>
                {
                    "Invalid `signature` in `thinking` block"
                }
                "tool_use"
                    if !block["input"].is_object()
                        || unknown_field(block, "type id name input").is_some() =>
                {
                    "tool_use.input: Input should be a valid dictionary"
                }
                "image"
                    if block["source"]["type"] != "base64"
                        || !block["source"]["media_type"].is_string() =>
                {
                    "image.source: Field required"
                }
                "text" | "thinking" | "tool_use" | "tool_result" | "image" => continue,
                _ => "content: Input tag does not match any of the expected tags",
            });
        }
    }
    Ok(())
}

/// Adds the request's marked prefixes to `cache`. Returns whether any was already cached, and
/// whether any was new.
fn use_cache(body: &Value, cache: &mut Vec<String>) -> (bool, bool) {
    let mut prefix = format!("{}{}", body["tools"], body["system"]);
    let mut is_read = false;
    let mut is_written = false;
    for mut block in
        as_list(&body["messages"]).iter().flat_map(|message| as_list(&message["content"])).cloned()
    {
        let is_marked = block.as_object_mut().unwrap().remove("cache_control").is_some();
        prefix += &block.to_string();
        if is_marked {
            if cache.contains(&prefix) {
                is_read = true;
            } else {
                is_written = true;
            }
            cache.push(prefix.clone());
        }
    }
    (is_read, is_written)
}

pub(super) fn answer(
    body: &Value,
    cache: &mut Vec<String>,
) -> Result<ProviderReply, ProviderReply> {
    let model = body["model"].as_str().unwrap_or_default();
    if !["plain", "thinker"].contains(&model) && !model.starts_with("claude-") {
        return Err(error(404, "not_found_error", &format!("model: {model}")));
    }
    validate_settings(body)
        .and_then(|()| validate_messages(body))
        .map_err(|reason| error(400, "invalid_request_error", reason))?;
    let messages = as_list(&body["messages"]);
    let results = as_list(&messages[messages.len() - 1]["content"])
        .iter()
        .filter(|block| block["type"] == "tool_result");
    let results: Vec<Value> =
        results.map(|block| json!({"role": "tool", "content": block["content"]})).collect();
    let position = messages.len();
    let reply_text = model_reply(&results, body["tools"].is_array());

    let mut blocks = Vec::new();
    if body["thinking"].is_object() {
        let thoughts =
            thought(position).map(|text| json!({"type": "thinking_delta", "thinking": text}));
        let deltas = [
            &thoughts[..],
            &[json!({"type": "signature_delta", "signature": signature(position)})],
        ]
        .concat();
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), deltas));
    }
    let text = reply_text.as_deref().unwrap_or("Let me look.").split_inclusive(' ');
    blocks.push((
        json!({"type": "text", "text": ""}),
        text.map(|word| json!({"type": "text_delta", "text": word})).collect(),
    ));
    for (index, command) in COMMANDS.iter().enumerate().filter(|_| reply_text.is_none()) {
        let input = arguments(command).to_string();
        let chunks = ["", &input[..5], &input[5..]]
            .map(|chunk| json!({"type": "input_json_delta", "partial_json": chunk}));
        blocks.push((json!({"type": "tool_use", "id": format!("toolu_{position}_{index}"), "name": "shell", "input": {}}), chunks.to_vec()));
    }

    let (is_read, is_written) = use_cache(body, cache);
    let read = if is_read { 40 } else { 0 };
    let written = if is_written { 20 } else { 0 };
    let usage = json!({"input_tokens": 100 - read - written, "cache_read_input_tokens": read, "cache_creation_input_tokens": written, "output_tokens": 1});
    let message = json!({"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": [], "stop_reason": null, "usage": usage});
    let mut events =
        vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.into_iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta = json!({"stop_reason": if reply_text.is_some() { "end_turn" } else { "tool_use" }, "stop_sequence": null});
    events.extend([
        json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 50}}),
        json!({"type": "message_stop"}),
    ]);
    Ok(ProviderReply::events(events))
}
