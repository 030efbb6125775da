//! Mocks Google's `generateContent` API.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{
    COMMANDS, ProviderReply, arguments, as_list, model_reply, signature, thought, unknown_field,
};
use crate::TestMachine;

const FIELDS: &str =
    "contents systemInstruction generationConfig tools toolConfig safetySettings continuationToken";
const PART_FIELDS: &str = "text thought thoughtSignature inlineData functionCall functionResponse";

fn error(code: u16, status: &str, message: &str) -> ProviderReply {
    ProviderReply::json(
        code,
        json!({"error": {"code": code, "message": message, "status": status}}),
    )
}

fn invalid(message: &str) -> ProviderReply {
    error(400, "INVALID_ARGUMENT", message)
}

pub(crate) fn validate_tools(body: &Value) -> Result<(), ProviderReply> {
    if as_list(&body["tools"]).contains(&json!({"functionDeclarations": []})) {
        Err(invalid(
            "GenerateContentRequest.tools[0].tool_type: required one_of 'tool_type' must have one initialized field",
        ))
    } else {
        Ok(())
    }
}

fn validate(model: &str, body: &Value) -> Result<(), &'static str> {
    let contents = as_list(&body["contents"]);
    let thinking = &body["generationConfig"]["thinkingConfig"];
    match thinking["thinkingLevel"].as_str() {
        _ if unknown_field(body, FIELDS).is_some() => {
            return Err("Invalid JSON payload received. Unknown name: Cannot find field.");
        }
        Some(_) if model == "plain" => {
            return Err("Thinking level is not supported for this model.");
        }
        Some(_) if !thinking["thinkingBudget"].is_null() => {
            return Err("You can only set only one of thinking budget and thinking level.");
        }
        Some(level) if !["LOW", "MEDIUM", "HIGH"].contains(&level) => {
            return Err("Invalid value at 'generation_config.thinking_config.thinking_level'");
        }
        _ => {}
    }
    let with = |content: Option<&Value>, field: &str| -> Vec<Value> {
        content
            .map_or(&[][..], |value| as_list(&value["parts"]))
            .iter()
            .filter(|part| part[field].is_object())
            .cloned()
            .collect()
    };
    for (position, content) in contents.iter().enumerate() {
        let parts = as_list(&content["parts"]);
        let calls = with(Some(content), "functionCall");
        let responses = with(contents.get(position + 1), "functionResponse");
        return Err(match calls.first() {
            _ if content["role"] != ["user", "model"][position % 2] => {
                "Please use a valid role: user, model."
            }
            _ if parts.is_empty() => "contents.parts must not be empty.",
            _ if parts.iter().any(|part| unknown_field(part, PART_FIELDS).is_some()) => {
                "Invalid JSON payload received. Unknown name: Cannot find field."
            }
            Some(first) if first["thoughtSignature"] != signature(position) => {
                "Function call is missing a thought_signature in functionCall parts."
            }
            _ if !calls
                .iter()
                .map(|value| &value["functionCall"]["id"])
                .eq(responses.iter().map(|value| &value["functionResponse"]["id"])) =>
            {
                "Please ensure that the number of function response parts is equal to the number of function call parts."
            }
            _ => continue,
        });
    }
    Ok(())
}

/// Returns a reply that stops in the middle of a word, or the rest of it if the same request is
/// repeated with the continuation token.
fn continued(contents: &[Value], token: &Value) -> Result<ProviderReply, ProviderReply> {
    let issued = format!("token-{}", contents.len());
    let part = |text: &str| json!({"role": "model", "parts": [{"text": text}]});
    let candidate = match token.as_str() {
        None => {
            json!({"content": part("Yes, on bal"), "finishReason": "CONTINUATION", "continuationToken": issued})
        }
        Some(token) if token == issued => json!({"content": part("ance."), "finishReason": "STOP"}),
        Some(_) => return Err(invalid("The continuation token does not match the request.")),
    };
    let usage = json!({"promptTokenCount": 100, "candidatesTokenCount": 50});
    Ok(ProviderReply::events([json!({"candidates": [candidate], "usageMetadata": usage})]))
}

pub(super) fn answer(
    route: &str,
    query: &str,
    headers: &HeaderMap,
    body: &Value,
) -> Result<ProviderReply, ProviderReply> {
    if headers.get("x-goog-api-key").is_none_or(|key| key != TestMachine::KEY) {
        return Err(invalid("API key not valid. Please pass a valid API key."));
    }
    if route == "/models" {
        let model = |name: &str, method: &str| json!({"name": format!("models/{name}"), "inputTokenLimit": 32_768, "supportedGenerationMethods": [method]});
        let models = [
            model("plain", "generateContent"),
            model("thinker", "generateContent"),
            model("aqa", "generateAnswer"),
        ];
        return Ok(ProviderReply::json(200, json!({"models": models})));
    }
    let model = route
        .strip_prefix("/models/")
        .and_then(|rest| rest.strip_suffix(":streamGenerateContent"))
        .filter(|_| query == "alt=sse");
    let model = model.ok_or_else(ProviderReply::not_found)?;
    if !["plain", "thinker"].contains(&model) && !model.starts_with("gemini-") {
        return Err(error(
            404,
            "NOT_FOUND",
            &format!("models/{model} is not found for API version v1beta"),
        ));
    }
    validate_tools(body).and_then(|()| validate(model, body).map_err(invalid))?;
    let contents = as_list(&body["contents"]);
    if model == "gemini-long" {
        return continued(contents, &body["continuationToken"]);
    }
    let results = as_list(&contents[contents.len() - 1]["parts"])
        .iter()
        .filter_map(|part| part.pointer("/functionResponse/response/output"));
    let results: Vec<Value> =
        results.map(|output| json!({"role": "tool", "content": output})).collect();
    let position = contents.len();
    let reply_text = model_reply(&results, body["tools"].is_array());

    let shows_thoughts = body["generationConfig"]["thinkingConfig"]["includeThoughts"] == true;
    let mut parts: Vec<Value> = thought(position)
        .iter()
        .filter(|_| shows_thoughts)
        .map(|text| json!({"text": text, "thought": true}))
        .collect();
    parts.extend(
        reply_text
            .as_deref()
            .unwrap_or("Let me look.")
            .split_inclusive(' ')
            .map(|word| json!({"text": word})),
    );
    let signed_at = parts.len();
    let call = |(index, command): (usize, &&str)| json!({"functionCall": {"id": format!("call_{position}_{index}"), "name": "shell", "args": arguments(command)}});
    parts.extend(COMMANDS.iter().enumerate().filter(|_| reply_text.is_none()).map(call));
    parts.push(json!({"text": ""}));
    parts[signed_at]["thoughtSignature"] = signature(position).into();

    let chunk = |part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "index": 0}], "modelVersion": model});
    let mut chunks: Vec<Value> = parts.into_iter().map(chunk).collect();
    let last = chunks.last_mut().unwrap();
    last["candidates"][0]["finishReason"] = "STOP".into();
    last["usageMetadata"] = json!({"promptTokenCount": 100, "cachedContentTokenCount": 40, "candidatesTokenCount": 20, "thoughtsTokenCount": 30, "totalTokenCount": 150});
    Ok(ProviderReply::text(
        200,
        "text/event-stream",
        chunks.iter().map(|chunk| format!("data: {chunk}\r\n\r\n")).collect::<String>(),
    ))
}
