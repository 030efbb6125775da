//! The web searches that Anthropic, OpenAI and OpenRouter run on their own servers.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{MockApiProtocol, MockModelCall};

const SUMMARY: &str = "One page lists the prices.";

/// Returns Anthropic's content blocks for a search that found `url`.
pub(super) fn anthropic_blocks(url: &str) -> [Value; 2] {
    let result = json!({"type": "web_search_result", "url": url, "title": "Prices", "encrypted_content": "eA=="});
    [
        json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}),
        json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [result]}),
    ]
}

/// Answers a request that is not streamed, and whose search finds `url`.
pub(super) fn reply(call: &MockModelCall, url: &str) -> Response {
    let tool = &call.body["tools"][0];
    let body = match (call.api, tool["type"].as_str()) {
        (MockApiProtocol::Messages, Some("web_search_20250305"))
            if tool["name"] == "web_search" && call.body["max_tokens"].is_u64() =>
        {
            let [search, results] = anthropic_blocks(url);
            json!({
                "type": "message", "content": [search, results, {"type": "text", "text": SUMMARY}], "stop_reason": "end_turn",
                "usage": {"input_tokens": 3000, "output_tokens": 50, "server_tool_use": {"web_search_requests": 1}},
            })
        }
        (MockApiProtocol::Responses, Some("web_search")) => {
            let lists_sources = call.body["include"][0] == "web_search_call.action.sources";
            let sources = lists_sources.then(|| json!([{"type": "url", "url": url}]));
            json!({
                "status": "completed", "error": null, "usage": {"input_tokens": 3000, "output_tokens": 50},
                "output": [
                    {"type": "web_search_call", "status": "completed", "action": {"type": "search", "sources": sources}},
                    {"type": "message", "content": [{"type": "output_text", "text": SUMMARY, "annotations": []}]},
                ],
            })
        }
        (MockApiProtocol::Chat, Some("openrouter:web_search")) => {
            let source =
                json!({"type": "url_citation", "url_citation": {"url": url, "title": "Prices"}});
            json!({
                "choices": [{"message": {"content": SUMMARY, "annotations": [source]}}],
                "usage": {"prompt_tokens": 3000, "completion_tokens": 50, "cost": 0.02},
            })
        }
        _ => return (StatusCode::BAD_REQUEST, "This API has no such tool.").into_response(),
    };
    Json(body).into_response()
}
