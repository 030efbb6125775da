//! Mocks Ollama's native API, including how it truncates a request that does not fit the context.

use serde_json::{Value, json};

use super::{COMMANDS, MockedVendor, ProviderReply, arguments, as_list, model_reply, thought};

pub(super) const DEFAULT_CONTEXT: u64 = 4096;

#[derive(Default)]
pub(super) struct OllamaState {
    model: String,
    pub sizes: Vec<u64>,
    pub default_context: Option<u64>,
}

impl OllamaState {
    pub fn load(&mut self, model: &str, context: u64) {
        if self.model != model || self.sizes.last() != Some(&context) {
            model.clone_into(&mut self.model);
            self.sizes.push(context);
        }
    }
}

/// Counts a request's tokens at four bytes each. Every `§` adds eight tokens, so that a test can
/// exceed the client's estimate.
pub(super) fn tokens(body: &Value) -> u64 {
    let text = body["messages"].to_string();
    (text.len() / 4 + text.matches('§').count() * 8) as u64
}

fn error(status: u16, message: &str) -> ProviderReply {
    ProviderReply::json(status, json!({"error": message}))
}

/// Returns the largest context size that the request's model supports.
pub(super) fn context_limit(body: &Value) -> Result<u64, ProviderReply> {
    match body["model"].as_str().unwrap_or_default() {
        "plain" | "thinker" | "ponderer" => Ok(32_768),
        "small" => Ok(4096),
        other => Err(error(404, &format!("model '{other}' not found"))),
    }
}

pub(super) fn answer(
    vendor: MockedVendor,
    loaded: &mut OllamaState,
    path: &str,
    body: &Value,
) -> Result<ProviderReply, ProviderReply> {
    let is_old = vendor == MockedVendor::OldOllama;
    let answer = match path {
        "/api/version" => json!({"version": if is_old { "0.6.0" } else { "0.13.0" }}),
        "/api/ps" => {
            let name = format!("{}:latest", loaded.model);
            let entry = |size| json!({"name": name, "context_length": (!is_old).then_some(size)});
            json!({"models": Vec::from_iter(loaded.sizes.last().map(entry))})
        }
        "/api/tags" => {
            let model = |name: &str, capability: &str| json!({"name": name, "capabilities": (!is_old).then_some([capability])});
            json!({"models": [model("bge-m3:latest", "embedding"), model("plain", "completion"), model("thinker", "completion")]})
        }
        "/api/generate" => {
            let context =
                loaded.default_context.unwrap_or(DEFAULT_CONTEXT).min(context_limit(body)?);
            loaded.load(body["model"].as_str().unwrap(), context);
            json!({"model": body["model"], "response": "", "done": true, "done_reason": "load"})
        }
        "/api/show" => {
            let all = ["completion", "tools", "thinking"];
            let capabilities = &all[..if body["model"] == "thinker" { 3 } else { 2 }];
            json!({
                "model_info": {"general.architecture": "llama", "llama.context_length": context_limit(body)?},
                "capabilities": (!is_old).then_some(capabilities),
            })
        }
        "/api/chat" => return chat(is_old, loaded, body),
        _ => return Err(ProviderReply::not_found()),
    };
    Ok(ProviderReply::json(200, answer))
}

fn chat(
    is_old: bool,
    loaded: &mut OllamaState,
    body: &Value,
) -> Result<ProviderReply, ProviderReply> {
    let history = as_list(&body["messages"]);
    let model = body["model"].as_str().unwrap();
    let mut calls = history.iter().flat_map(|message| as_list(&message["tool_calls"]));
    if !calls.all(|call| call["function"]["arguments"].is_object()) {
        return Err(error(400, "json: cannot unmarshal string into Go struct field arguments"));
    }
    if body["think"]
        .as_str()
        .is_some_and(|value| !["low", "medium", "high", "max"].contains(&value))
    {
        return Err(error(400, "invalid think value"));
    }
    let thinks = model == "thinker";
    if !thinks && !body["think"].is_null() && body["think"] != false {
        return Err(error(400, &format!("{model:?} does not support thinking")));
    }
    let context =
        body["options"]["num_ctx"].as_u64().unwrap_or(DEFAULT_CONTEXT).min(context_limit(body)?);
    loaded.load(model, context);
    let truncated = tokens(body) > context;
    if truncated && !is_old && body["truncate"] == false {
        let message = "request exceeds the available context size, try increasing it";
        let inner = json!({"error": {"code": 400, "message": message, "type": "exceed_context_size_error"}});
        return Err(error(400, &inner.to_string()));
    }

    if model == "ponderer" && context <= 16_384 {
        let message = json!({"content": "", "thinking": "Hm."});
        return Ok(ProviderReply::lines([
            json!({"message": message, "done": true, "done_reason": "length", "eval_count": context}),
        ]));
    }

    let position = history.len();
    let thinking = thought(position).map(|text| json!({"content": "", "thinking": text}));
    let mut messages: Vec<Value> = thinking.into_iter().filter(|_| thinks).collect();
    match model_reply(history, body["tools"].is_array()) {
        Some(text) => {
            messages.extend(text.split_inclusive(' ').map(|word| json!({"content": word})))
        }
        None => messages.extend(COMMANDS.iter().enumerate().map(|(index, command)| {
            let function = json!({"name": "shell", "arguments": arguments(command)});
            let id = (!is_old).then(|| format!("call_{position}_{index}"));
            json!({"content": "", "tool_calls": [{"id": id, "function": function}]})
        })),
    }
    let lines = messages
        .into_iter()
        .map(|message| json!({"model": model, "message": message, "done": false}));
    let last = json!({
        "model": model, "message": {"content": ""}, "done": true, "done_reason": "stop",
        "prompt_eval_count": 100, "prompt_eval_cached_count": 40, "eval_count": 50,
    });
    Ok(ProviderReply { truncated, ..ProviderReply::lines(lines.chain([last])) })
}
