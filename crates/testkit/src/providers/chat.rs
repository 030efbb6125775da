//! Streams replies on `/chat/completions` as each provider does. Every reply reports 100 input
//! tokens, of which 40 are cached, and 50 output tokens, of which 30 are thinking.

use serde_json::{Value, json};

use super::{
    COMMANDS, MockedVendor, ProviderReply, arguments, as_list, model_reply, ollama, rules,
    signature, thought,
};

pub(super) fn answer(vendor: MockedVendor, body: &Value) -> Result<ProviderReply, ProviderReply> {
    rules::validate(vendor, body)?;
    if vendor.is_ollama() {
        ollama::context_limit(body)?;
    }
    let history = as_list(&body["messages"]);
    let position = history.len();
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    deltas.extend(thinking(vendor, position));
    if vendor == MockedVendor::Groq
        && body["model"] == "reasoner"
        && rules::output_limit(body).is_none()
    {
        let choice = json!({"delta": {"reasoning": "Hm."}, "finish_reason": "length"});
        return Ok(ProviderReply::events([json!({"choices": [choice]}), json!("[DONE]")]));
    }
    let reply_text = model_reply(history, body["tools"].is_array());
    match &reply_text {
        Some(text) => deltas.extend(text.split_inclusive(' ').enumerate().map(|(index, word)| {
            let is_list = vendor == MockedVendor::Mistral && index == 0;
            json!({"content": if is_list { json!([{"type": "text", "text": word}]) } else { json!(word) }})
        })),
        None => deltas.extend(calls(vendor, position).into_iter().map(|call| json!({"tool_calls": [call]}))),
    }
    let chunk = |delta: Value, reason: Option<&str>| json!({"model": body["model"], "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]});
    let mut events: Vec<Value> = deltas.into_iter().map(|delta| chunk(delta, None)).collect();
    let reason =
        if reply_text.is_some() || vendor == MockedVendor::Gemini { "stop" } else { "tool_calls" };
    let mut last = chunk(json!({}), Some(reason));
    let usage = usage(vendor, body);
    let mut trailer = None;
    match vendor {
        MockedVendor::Mistral | MockedVendor::DeepSeek => last["usage"] = usage,
        MockedVendor::Groq => last["x_groq"] = json!({"usage": usage}),
        _ if body["stream_options"]["include_usage"] == true => {
            trailer = Some(json!({"choices": [], "usage": usage}));
        }
        _ => {}
    }
    events.push(last);
    events.extend(trailer);
    events.push(json!("[DONE]"));
    let truncated = vendor.is_ollama() && ollama::tokens(body) > ollama::DEFAULT_CONTEXT;
    Ok(ProviderReply { truncated, ..ProviderReply::events(events) })
}

/// Returns OpenRouter's reasoning blocks, in the form in which a client must send them back.
pub(super) fn reasoning_details(position: usize) -> Value {
    json!([
        {"type": "reasoning.text", "index": 0, "text": thought(position).concat(), "signature": signature(position)},
        {"type": "reasoning.encrypted", "index": 1, "data": signature(position)},
    ])
}

fn thinking(vendor: MockedVendor, position: usize) -> Vec<Value> {
    let chunks = thought(position).into_iter().filter_map(|text| match vendor {
        MockedVendor::OpenAi | MockedVendor::Gemini | MockedVendor::Anthropic => None,
        MockedVendor::DeepSeek => Some(json!({"content": null, "reasoning_content": text})),
        MockedVendor::Mistral => {
            Some(json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}))
        }
        MockedVendor::OpenRouter => {
            let detail = json!({"type": "reasoning.text", "index": 0, "text": text});
            Some(json!({"reasoning": text, "reasoning_details": [detail]}))
        }
        _ => Some(json!({"reasoning": text})),
    });
    let signature_detail =
        json!({"type": "reasoning.text", "index": 0, "signature": signature(position)});
    let signature_delta =
        json!({"reasoning_details": [signature_detail, reasoning_details(position)[1]]});
    let mut deltas: Vec<Value> = chunks.collect();
    if vendor == MockedVendor::OpenRouter {
        deltas.push(signature_delta);
    }
    deltas
}

fn calls(vendor: MockedVendor, position: usize) -> Vec<Value> {
    let parts = COMMANDS.iter().enumerate().flat_map(|(index, command)| {
        let id = format!("call{position:04}{index}");
        let arguments = arguments(command).to_string();
        let call = |arguments: &str| {
            json!({"index": index, "id": id, "type": "function", "function": {"name": "shell", "arguments": arguments}})
        };
        match vendor {
            // Gemini gives its tool calls no index, and signs only the first.
            MockedVendor::Gemini => {
                let mut call = call(&arguments);
                call.as_object_mut().unwrap().remove("index");
                if index == 0 {
                    call["extra_content"] = json!({"google": {"thought_signature": signature(position)}});
                }
                vec![call]
            }
            MockedVendor::Mistral | MockedVendor::Groq => vec![call(&arguments)],
            _ => {
                let (start, rest) = arguments.split_at(5);
                vec![call(start), json!({"index": index, "function": {"arguments": rest}})]
            }
        }
    });
    parts.collect()
}

fn usage(vendor: MockedVendor, body: &Value) -> Value {
    let mut usage = json!({"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 150});
    match vendor {
        MockedVendor::DeepSeek => usage["prompt_cache_hit_tokens"] = json!(40),
        _ => usage["prompt_tokens_details"] = json!({"cached_tokens": 40}),
    }
    match vendor {
        MockedVendor::Gemini => usage["completion_tokens"] = json!(20),
        _ => usage["completion_tokens_details"] = json!({"reasoning_tokens": 30}),
    }
    if vendor == MockedVendor::OpenRouter && body["model"] == "anthropic/claude" {
        usage["cost"] = json!(0);
        usage["is_byok"] = json!(true);
        usage["cost_details"] = json!({"upstream_inference_cost": 0.25});
        if !body["messages"].to_string().contains("\"cache_control\"") {
            usage["prompt_tokens_details"]["cached_tokens"] = json!(0);
        }
    }
    usage
}
