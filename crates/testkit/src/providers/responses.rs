//! Mocks OpenAI's Responses API, for an organisation that is not allowed to store responses. Only
//! the model `thinker` may have its reasoning summarised.

use serde_json::{Value, json};

use super::{
    COMMANDS, ProviderReply, arguments, as_list, model_reply, signature, thought, unknown_field,
};

const FIELDS: &str = "model input instructions stream store include reasoning tools tool_choice \
                      parallel_tool_calls max_output_tokens text prompt_cache_key";

fn invalid(param: &str, message: &str) -> ProviderReply {
    let error =
        json!({"message": message, "type": "invalid_request_error", "param": param, "code": null});
    ProviderReply::json(400, json!({"error": error}))
}

fn validate(body: &Value) -> Result<(), ProviderReply> {
    if let Some(field) = unknown_field(body, FIELDS) {
        return Err(invalid(field, "Unknown parameter."));
    }
    if body["store"] != false {
        return Err(invalid("store", "Store must be set to false."));
    }
    if !as_list(&body["tools"])
        .iter()
        .all(|tool| tool["name"].is_string() && tool["parameters"].is_object())
    {
        return Err(invalid("tools[0].name", "Missing required parameter."));
    }
    if body["reasoning"]["summary"].is_string() && body["model"] != "thinker" {
        let message = "Your organization must be verified to generate reasoning summaries.";
        return Err(invalid("reasoning.summary", message));
    }
    let input = as_list(&body["input"]);
    let has = |items: &[Value], kind: &str, call: &Value| {
        items.iter().any(|item| item["type"] == kind && item["call_id"] == call["call_id"])
    };
    for (position, item) in input.iter().enumerate() {
        let (before, after) = input.split_at(position);
        let follows_item_with_id = before.last().is_some_and(|last| last["id"].is_string());
        let problem = match item["type"].as_str() {
            Some("reasoning") if item["encrypted_content"] != signature(position) => {
                "Items are not persisted when `store` is set to false."
            }
            Some("reasoning") if !item["summary"].is_array() => {
                "Missing required parameter: summary."
            }
            Some("message" | "function_call")
                if item["id"].is_string() && !follows_item_with_id =>
            {
                "An item was provided without its required 'reasoning' item."
            }
            Some("function_call") if !has(after, "function_call_output", item) => {
                "No tool output found for function call."
            }
            Some("function_call_output") if !has(before, "function_call", item) => {
                "No tool call found for function call output."
            }
            _ if item["role"] == "tool" || item.get("tool_calls").is_some() => {
                "Invalid value: 'tool'."
            }
            _ => continue,
        };
        return Err(invalid(&format!("input[{position}]"), problem));
    }
    Ok(())
}

pub(super) fn answer(body: &Value) -> Result<ProviderReply, ProviderReply> {
    validate(body)?;
    let history = as_list(&body["input"]);
    let position = history.len();
    let delta =
        |kind: &str, text: &str| json!({"type": format!("response.{kind}.delta"), "delta": text});

    let mut reasoning = json!({"type": "reasoning", "id": format!("rs_{position}"), "summary": []});
    if as_list(&body["include"]).contains(&json!("reasoning.encrypted_content")) {
        reasoning["encrypted_content"] = signature(position).into();
    }
    let summary = thought(position).map(|text| delta("reasoning_summary_text", &text));
    let summary = summary.into_iter().filter(|_| body["reasoning"]["summary"].is_string());
    let mut items: Vec<(Value, Vec<Value>)> = vec![(reasoning, summary.collect())];

    let reply_text = model_reply(history, body["tools"].is_array());
    let (phase, text) =
        reply_text.as_deref().map_or(("commentary", "Let me look."), |text| ("final_answer", text));
    let message = json!({
        "type": "message", "id": format!("msg_{position}"), "role": "assistant", "phase": phase,
        "status": "completed", "content": [{"type": "output_text", "text": text, "annotations": []}],
    });
    items.push((
        message,
        text.split_inclusive(' ').map(|word| delta("output_text", word)).collect(),
    ));
    for (index, command) in COMMANDS.iter().enumerate().filter(|_| reply_text.is_none()) {
        let arguments = arguments(command).to_string();
        let call = json!({
            "type": "function_call", "id": format!("fc_{position}_{index}"), "name": "shell",
            "call_id": format!("call_{position}_{index}"), "arguments": arguments, "status": "completed",
        });
        items.push((call, vec![delta("function_call_arguments", &arguments)]));
    }

    let response = json!({
        "object": "response", "status": "completed", "model": body["model"], "error": null,
        "output": items.iter().map(|(item, _)| item).collect::<Vec<_>>(),
        "usage": {
            "input_tokens": 100, "input_tokens_details": {"cached_tokens": 40},
            "output_tokens": 50, "output_tokens_details": {"reasoning_tokens": 30},
        },
    });
    let mut events = vec![
        json!({"type": "response.created", "response": {"object": "response", "status": "in_progress", "output": []}}),
    ];
    for (index, (item, deltas)) in items.into_iter().enumerate() {
        let mut begun = item.clone();
        let start = match item["type"].as_str() {
            Some("message") => {
                begun["content"] = json!([]);
                Some(
                    json!({"type": "response.content_part.added", "part": {"type": "output_text", "text": "", "annotations": []}}),
                )
            }
            Some("reasoning") => Some(
                json!({"type": "response.reasoning_summary_part.added", "part": {"type": "summary_text", "text": ""}}),
            ),
            _ => {
                begun["arguments"] = "".into();
                None
            }
        };
        let added = json!({"type": "response.output_item.added", "item": begun});
        let done = json!({"type": "response.output_item.done", "item": item});
        for mut event in [added].into_iter().chain(start).chain(deltas).chain([done]) {
            event["output_index"] = index.into();
            event["content_index"] = 0.into();
            event["summary_index"] = 0.into();
            events.push(event);
        }
    }
    events.push(json!({"type": "response.completed", "response": response}));
    Ok(ProviderReply::events(events))
}
