//! Writes the mock's streamed replies and errors in the wire format of each API.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{MockApiProtocol, MockModelCall, ScriptedReply};

pub(super) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

pub(super) fn error(api: MockApiProtocol, name: &str, after: Option<u64>) -> Response {
    let resets_at = now() + after.unwrap_or(0);
    let (status, kind, code, message) = match (name, api) {
        ("bad key", _) => (
            401,
            "authentication_error",
            "invalid_api_key",
            format!("Wrong key: {}", crate::TestMachine::KEY),
        ),
        ("rate limit", _) => (429, "rate_limit_error", "rate_limit_exceeded", "Slow down.".into()),
        ("usage limit", MockApiProtocol::Messages) => {
            (429, "rate_limit_error", "", "Over the limit.".into())
        }
        ("usage limit", _) => {
            (429, "usage_limit_reached", "", "The usage limit has been reached".into())
        }
        ("no credit", MockApiProtocol::Messages) => {
            (400, "invalid_request_error", "", "Your credit balance is too low".into())
        }
        ("no credit", _) => {
            (429, "insufficient_quota", "insufficient_quota", "Over your quota.".into())
        }
        ("overloaded", MockApiProtocol::Messages) => {
            (529, "overloaded_error", "", "Overloaded".into())
        }
        ("overloaded", _) => (503, "server_error", "server_is_overloaded", "Overloaded.".into()),
        ("too long", _) => (
            400,
            "invalid_request_error",
            "context_length_exceeded",
            "prompt is too long: 9 tokens > 8 maximum".into(),
        ),
        ("no model", _) => {
            (404, "not_found_error", "model_not_found", "model: no such model".into())
        }
        _ => panic!("the mock has no error called {name}"),
    };
    let mut body =
        json!({"type": "error", "error": {"type": kind, "code": code, "message": message}});
    if api == MockApiProtocol::Gemini {
        body = json!({"error": {"code": status, "message": message}});
    }
    let mut headers = HeaderMap::new();
    headers.extend(after.map(|seconds| (axum::http::header::RETRY_AFTER, seconds.into())));
    if name == "usage limit" {
        body["error"]["resets_at"] = resets_at.into();
        headers.insert("anthropic-ratelimit-unified-status", "rejected".parse().unwrap());
        headers.insert(
            "anthropic-ratelimit-unified-representative-claim",
            "five_hour".parse().unwrap(),
        );
        headers.insert("anthropic-ratelimit-unified-reset", resets_at.into());
    }
    (StatusCode::from_u16(status).unwrap(), headers, Json(body)).into_response()
}

pub(super) fn gemini_chunk(part: Value, reason: Option<&str>) -> Value {
    let mut chunk = json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
    if let Some(reason) = reason {
        chunk["candidates"][0]["finishReason"] = reason.into();
        chunk["usageMetadata"] = json!({"promptTokenCount": 1200, "cachedContentTokenCount": 200, "candidatesTokenCount": 20, "thoughtsTokenCount": 30, "totalTokenCount": 1250});
    }
    chunk
}

#[derive(Clone, Copy, PartialEq)]
enum StopReason {
    Done,
    Tool,
    Length,
    Refusal,
}

struct ReplyStreamWriter<S> {
    api: MockApiProtocol,
    send: S,
    id: u64,
    /// The number of Anthropic content blocks or OpenAI output items that have been sent so far.
    index: usize,
    streamed_text: Option<String>,
}

pub(super) async fn stream(
    call: MockModelCall,
    script: ScriptedReply,
    send: impl Fn(Value) + Send,
) {
    static IDS: AtomicU64 = AtomicU64::new(1);
    let mut out = ReplyStreamWriter {
        api: call.api,
        send,
        id: IDS.fetch_add(1, Ordering::Relaxed),
        index: 0,
        streamed_text: None,
    };
    out.begin(&call.body["model"]);
    let end = match script {
        ScriptedReply::Say(text) => out.say(&text),
        ScriptedReply::Think(thought, text) => {
            out.think(&thought);
            out.say(&text)
        }
        ScriptedReply::SaySlowly(text, pause) => {
            let began = tokio::time::Instant::now();
            for (word, count) in text.split_inclusive(' ').zip(1..) {
                out.say(word);
                tokio::time::sleep_until(began + pause * count).await;
            }
            StopReason::Done
        }
        ScriptedReply::Clock { gate, words, width, period } => {
            drop(gate.0.subscribe().wait_for(|open| *open).await);
            let mut ticks = tokio::time::interval(period);
            for _ in 0..words {
                ticks.tick().await;
                out.say(&format!("{:width$} ", UNIX_EPOCH.elapsed().unwrap().as_micros()));
            }
            StopReason::Done
        }
        ScriptedReply::Hold(before, gate, after) => {
            out.say(&before);
            drop(gate.0.subscribe().wait_for(|open| *open).await);
            out.say(&after)
        }
        ScriptedReply::Drop(text) => {
            out.say(&text);
            // The pause lets the text be sent before the connection is dropped.
            return tokio::time::sleep(Duration::from_millis(300)).await;
        }
        ScriptedReply::HitOutputLimit(text) => {
            out.say(&text);
            StopReason::Length
        }
        ScriptedReply::Refuse => StopReason::Refusal,
        ScriptedReply::Run(command) => {
            let offered = call.tools();
            match offered
                .iter()
                .find(|tool| tool.contains("shell") || tool.eq_ignore_ascii_case("bash"))
            {
                Some(tool) => out.call(tool, None, &json!({"command": command})),
                None if call.api == MockApiProtocol::Responses => out.call(
                    "exec_command",
                    None,
                    &json!({"cmd": command, "yield_time_ms": 30_000}),
                ),
                None => out.call("shell", None, &json!({"command": command})),
            }
        }
        ScriptedReply::Use(tool, arguments) => out.call(tool, None, &arguments),
        ScriptedReply::LookUp(tool, arguments) => {
            let offered = call.tools().into_iter().find(|name| name.ends_with(tool));
            out.call(offered.as_deref().unwrap_or(tool), None, &arguments)
        }
        ScriptedReply::Found(url) => {
            for block in super::search::anthropic_blocks(&url) {
                out.send_block(block, &[], Value::Null);
            }
            out.say("One page lists the prices.")
        }
        ScriptedReply::Search(query) => match call.api {
            MockApiProtocol::Responses => {
                out.call("run", Some("web"), &json!({"search_query": [{"q": query}]}))
            }
            _ => out.call("WebSearch", None, &json!({"query": query})),
        },
        ScriptedReply::Fail(..) => unreachable!("errors are not streamed"),
    };
    out.end(end);
}

impl<S: Fn(Value)> ReplyStreamWriter<S> {
    fn chunk(&self, delta: Value, reason: Option<&str>) {
        (self.send)(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}));
    }

    fn item_id(&self) -> String {
        format!("item_{}_{}", self.id, self.index)
    }

    fn begin(&self, model: &Value) {
        let id = format!("msg_{}", self.id);
        match self.api {
            MockApiProtocol::Messages => (self.send)(json!({"type": "message_start", "message": {
                "id": id, "type": "message", "role": "assistant", "model": model, "content": [],
                "usage": {"input_tokens": 1000, "cache_read_input_tokens": 200, "output_tokens": 1},
            }})),
            MockApiProtocol::Responses => {
                (self.send)(json!({"type": "response.created", "response": {"id": id}}))
            }
            MockApiProtocol::Chat => self.chunk(json!({"role": "assistant"}), None),
            MockApiProtocol::Gemini => {}
        }
    }

    /// Sends one complete Anthropic content block or OpenAI output item.
    fn send_block(&mut self, start: Value, deltas: &[Value], done: Value) {
        let index = self.index;
        if self.api == MockApiProtocol::Messages {
            (self.send)(
                json!({"type": "content_block_start", "index": index, "content_block": start}),
            );
            for delta in deltas {
                (self.send)(json!({"type": "content_block_delta", "index": index, "delta": delta}))
            }
            (self.send)(json!({"type": "content_block_stop", "index": index}));
        } else {
            (self.send)(
                json!({"type": "response.output_item.added", "output_index": index, "item": start}),
            );
            for delta in deltas {
                (self.send)(delta.clone());
            }
            (self.send)(
                json!({"type": "response.output_item.done", "output_index": index, "item": done}),
            );
        }
        self.index += 1;
    }

    fn think(&mut self, thought: &str) {
        let id = self.item_id();
        match self.api {
            MockApiProtocol::Messages => self.send_block(
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                &[json!({"type": "thinking_delta", "thinking": thought}), json!({"type": "signature_delta", "signature": "eA=="})],
                Value::Null,
            ),
            MockApiProtocol::Responses => self.send_block(
                json!({"type": "reasoning", "id": id, "summary": []}),
                &[json!({"type": "response.reasoning_summary_text.delta", "item_id": id, "summary_index": 0, "delta": thought})],
                json!({"type": "reasoning", "id": id, "summary": [{"type": "summary_text", "text": thought}]}),
            ),
            MockApiProtocol::Chat => self.chunk(json!({"reasoning_content": thought}), None),
            MockApiProtocol::Gemini => (self.send)(gemini_chunk(json!({"text": thought, "thought": true}), None)),
        }
    }

    fn message(&self, text: Option<&str>) -> Value {
        let content: Vec<Value> =
            text.map(|text| json!({"type": "output_text", "text": text})).into_iter().collect();
        json!({"type": "message", "id": self.item_id(), "role": "assistant", "content": content})
    }

    fn say(&mut self, text: &str) -> StopReason {
        if text.is_empty() {
            return StopReason::Done;
        }
        let index = self.index;
        let first = self.streamed_text.is_none();
        self.streamed_text.get_or_insert_default().push_str(text);
        let (start, delta) = match self.api {
            MockApiProtocol::Messages => (
                json!({"type": "content_block_start", "index": index, "content_block": {"type": "text", "text": ""}}),
                json!({"type": "content_block_delta", "index": index, "delta": {"type": "text_delta", "text": text}}),
            ),
            MockApiProtocol::Responses => (
                json!({"type": "response.output_item.added", "output_index": index, "item": self.message(None)}),
                json!({"type": "response.output_text.delta", "item_id": self.item_id(), "content_index": 0, "delta": text}),
            ),
            MockApiProtocol::Gemini => {
                (json!({"candidates": []}), gemini_chunk(json!({"text": text}), None))
            }
            MockApiProtocol::Chat => (
                json!({"choices": []}),
                json!({"choices": [{"index": 0, "delta": {"content": text}}]}),
            ),
        };
        if first {
            (self.send)(start);
        }
        (self.send)(delta);
        StopReason::Done
    }

    fn call(&mut self, name: &str, namespace: Option<&str>, arguments: &Value) -> StopReason {
        let part =
            json!({"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "eA=="});
        let id = format!("call_{}", self.id);
        let arguments = arguments.to_string();
        match self.api {
            MockApiProtocol::Gemini => (self.send)(gemini_chunk(part, None)),
            MockApiProtocol::Messages => self.send_block(
                json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                &[json!({"type": "input_json_delta", "partial_json": arguments})],
                Value::Null,
            ),
            MockApiProtocol::Responses => {
                let item = json!({"type": "function_call", "call_id": id, "name": name, "namespace": namespace, "arguments": arguments});
                self.send_block(item.clone(), &[], item);
            }
            MockApiProtocol::Chat => self.chunk(json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": arguments}}]}), None),
        }
        StopReason::Tool
    }

    fn end(self, end: StopReason) {
        let send = &self.send;
        let index = self.index;
        match self.api {
            MockApiProtocol::Messages => {
                if self.streamed_text.is_some() {
                    send(json!({"type": "content_block_stop", "index": index}));
                }
                let reason = ["end_turn", "tool_use", "max_tokens", "refusal"][end as usize];
                send(
                    json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 50}}),
                );
                send(json!({"type": "message_stop"}));
            }
            MockApiProtocol::Responses => {
                if let Some(streamed_text) = &self.streamed_text {
                    send(
                        json!({"type": "response.output_item.done", "output_index": index, "item": self.message(Some(streamed_text))}),
                    );
                }
                let reason =
                    [None, None, Some("max_output_tokens"), Some("content_filter")][end as usize];
                let usage = json!({"input_tokens": 1200, "input_tokens_details": {"cached_tokens": 200}, "output_tokens": 50, "total_tokens": 1250});
                let response = json!({"id": format!("msg_{}", self.id), "usage": usage, "incomplete_details": {"reason": reason}});
                send(
                    json!({"type": if reason.is_some() { "response.incomplete" } else { "response.completed" }, "response": response}),
                );
            }
            MockApiProtocol::Gemini => send(gemini_chunk(
                json!({"text": ""}),
                Some(["STOP", "STOP", "MAX_TOKENS", "SAFETY"][end as usize]),
            )),
            MockApiProtocol::Chat => {
                self.chunk(
                    json!({}),
                    Some(["stop", "tool_calls", "length", "content_filter"][end as usize]),
                );
                send(
                    json!({"choices": [], "usage": {"prompt_tokens": 1200, "completion_tokens": 50}}),
                );
                send("[DONE]".into());
            }
        }
    }
}
