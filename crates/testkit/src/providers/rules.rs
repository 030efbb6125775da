//! Validates requests to `/chat/completions` as each provider does, with that provider's error
//! messages.

use serde_json::{Value, json};

use super::{
    MockedVendor, ProviderReply, as_list, chat::reasoning_details, signature, thought,
    unknown_field,
};

const FIELDS: &str = "model messages stream tools tool_choice temperature top_p max_tokens stop \
                      reasoning_effort parallel_tool_calls response_format";
const MESSAGE_FIELDS: &str = "role content name tool_calls tool_call_id";

pub(super) fn invalid(vendor: MockedVendor, message: &str) -> ProviderReply {
    let error = json!({"message": message, "type": "invalid_request_error"});
    let body = match vendor {
        MockedVendor::Gemini => {
            json!([{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}])
        }
        MockedVendor::Mistral => {
            json!({"object": "error", "message": message, "type": error["type"]})
        }
        MockedVendor::Xai => {
            json!({"code": "Client specified an invalid argument", "error": message})
        }
        MockedVendor::OpenRouter => json!({"error": {
            "code": 400,
            "message": "Provider returned error",
            "metadata": {"provider_name": "Anthropic", "raw": json!({"error": error}).to_string()},
        }}),
        _ => json!({"error": error}),
    };
    ProviderReply::json(400, body)
}

fn extra_field(vendor: MockedVendor, path: Value, field: &str) -> ProviderReply {
    match vendor {
        MockedVendor::Mistral => {
            let loc = [as_list(&path), &[json!(field)]].concat();
            let problem = json!({"type": "extra_forbidden", "loc": loc, "msg": "Extra inputs are not permitted"});
            ProviderReply::json(422, json!({"object": "error", "message": {"detail": [problem]}}))
        }
        _ => invalid(vendor, &format!("property '{field}' is unsupported")),
    }
}

pub(super) fn validate(vendor: MockedVendor, body: &Value) -> Result<(), ProviderReply> {
    let messages = as_list(&body["messages"]);
    if messages.is_empty() || !body["model"].is_string() {
        return Err(invalid(vendor, "model and messages are required"));
    }
    let known = match vendor {
        MockedVendor::Mistral => Some(FIELDS.to_owned()),
        MockedVendor::OpenAi | MockedVendor::Groq | MockedVendor::Gemini => {
            Some(format!("{FIELDS} stream_options max_completion_tokens"))
        }
        _ => None,
    };
    if let Some(field) = known.and_then(|known| unknown_field(body, &known)) {
        return Err(extra_field(vendor, json!(["body"]), field));
    }
    let has_tools = !as_list(&body["tools"]).is_empty();
    if vendor == MockedVendor::OpenAi && has_tools {
        return Err(invalid(
            vendor,
            "Function tools with reasoning_effort are not supported for this model in \
             /v1/chat/completions. To use function tools, use /v1/responses or set \
             reasoning_effort to 'none'.",
        ));
    }
    if vendor == MockedVendor::Azure && body["model"] == "responder" {
        let message =
            "The chatCompletion operation does not work with the specified model, responder.";
        return Err(ProviderReply::json(
            400,
            json!({"error": {"code": "OperationNotSupported", "message": message}}),
        ));
    }
    validate_output_limit(vendor, body)?;
    validate_effort(vendor, body).map_err(|reason| invalid(vendor, reason))?;
    validate_order(messages).map_err(|reason| invalid(vendor, reason))?;
    for (position, message) in
        messages.iter().enumerate().filter(|(_, value)| value["role"] == "assistant")
    {
        let field = unknown_field(message, MESSAGE_FIELDS);
        if let (MockedVendor::Mistral | MockedVendor::Groq, Some(field)) = (vendor, field) {
            return Err(extra_field(
                vendor,
                json!(["body", "messages", position, "assistant"]),
                field,
            ));
        }
        validate_assistant(vendor, position, message, has_tools)
            .map_err(|reason| invalid(vendor, reason))?;
    }
    Ok(())
}

pub(super) fn output_limit(body: &Value) -> Option<u64> {
    body["max_completion_tokens"].as_u64().or(body["max_tokens"].as_u64())
}

/// Rejects too high an output limit. Groq and OpenRouter count the requested limit as if all of it
/// were used.
fn validate_output_limit(vendor: MockedVendor, body: &Value) -> Result<(), ProviderReply> {
    if vendor == MockedVendor::Groq && body["model"] == "reasoner" {
        let input = body["messages"].to_string().len() as u64 / 4;
        let requested = input + output_limit(body).unwrap_or(0);
        if requested > 8_000 {
            let message = format!(
                "Request too large for model `reasoner` on tokens per minute (TPM): Limit 8000, Requested {requested}, please reduce your message size and try again."
            );
            return Err(ProviderReply::json(
                413,
                json!({"error": {"message": message, "type": "tokens", "code": "rate_limit_exceeded"}}),
            ));
        }
    }
    let reserved = output_limit(body).unwrap_or(128_000);
    if vendor == MockedVendor::OpenRouter
        && body["model"] == "anthropic/claude"
        && reserved > 20_000
    {
        let message = format!(
            "This request requires more credits, or fewer max_tokens. You requested up to {reserved} tokens, but can only afford 20000."
        );
        return Err(ProviderReply::json(402, json!({"error": {"message": message, "code": 402}})));
    }
    Ok(())
}

fn validate_effort(vendor: MockedVendor, body: &Value) -> Result<(), &'static str> {
    let Some(effort) = body["reasoning_effort"].as_str() else { return Ok(()) };
    let thinks = body["model"] == "thinker";
    match vendor {
        _ if vendor.is_ollama() && !thinks => Err("\"plain\" does not support thinking"),
        MockedVendor::Xai if !thinks => {
            Err("Model plain does not support parameter reasoningEffort.")
        }
        MockedVendor::Mistral if !thinks => Err("reasoning_effort is not enabled for this model"),
        MockedVendor::Mistral if effort != "high" => Err("reasoning_effort must be none or high"),
        MockedVendor::Groq | MockedVendor::Gemini if ["xhigh", "max"].contains(&effort) => {
            Err("`reasoning_effort` must be one of `low`, `medium`, or `high`")
        }
        _ => Ok(()),
    }
}

/// Requires every tool call to be followed by exactly one result before any other message.
fn validate_order(messages: &[Value]) -> Result<(), &'static str> {
    let mut open: Vec<&Value> = Vec::new();
    for message in messages {
        if message["role"] == "tool" {
            let call = open.iter().position(|id| **id == message["tool_call_id"]);
            open.remove(call.ok_or("A tool message must answer a preceding tool call")?);
        } else if open.is_empty() {
            open.extend(as_list(&message["tool_calls"]).iter().map(|call| &call["id"]));
        } else {
            break;
        }
    }
    if open.is_empty() { Ok(()) } else { Err("A tool call must be followed by its result") }
}

fn validate_assistant(
    vendor: MockedVendor,
    position: usize,
    message: &Value,
    has_tools: bool,
) -> Result<(), &'static str> {
    let calls = as_list(&message["tool_calls"]);
    let is_empty = message["content"] == "";
    if calls
        .iter()
        .any(|call| call["type"] != "function" || !call["function"]["arguments"].is_string())
    {
        return Err("A tool call has a type, and its arguments are a string");
    }
    let has_mistral_id = |call: &Value| call["id"].as_str().is_some_and(|id| id.len() == 9);
    let is_signed =
        |call: &Value| call["extra_content"]["google"]["thought_signature"] == signature(position);
    match vendor {
        MockedVendor::DeepSeek
            if has_tools && message["reasoning_content"] != thought(position).concat() =>
        {
            Err("The `reasoning_content` in the thinking mode must be passed back to the API.")
        }
        MockedVendor::Gemini if !calls.first().is_none_or(is_signed) => {
            Err("Function call is missing a thought_signature in functionCall parts.")
        }
        MockedVendor::OpenRouter
            if !calls.is_empty() && message["reasoning_details"] != reasoning_details(position) =>
        {
            Err("Invalid `signature` in `thinking` block")
        }
        MockedVendor::Mistral if is_empty && calls.is_empty() => {
            Err("Assistant message must have either content or tool_calls, but not none.")
        }
        MockedVendor::Mistral if !calls.iter().all(has_mistral_id) => {
            Err("A tool call id has a length of 9.")
        }
        MockedVendor::Anthropic if is_empty => {
            Err("messages: text content blocks must be non-empty")
        }
        _ => Ok(()),
    }
}
