//! Mocks the ChatGPT backend that Codex calls, for an account whose plan lacks the top model and
//! whose workspace is served from a separate host.

use axum::{
    Json, Router,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::{Value, json};

use super::{MockModelCall, MockModelServer};

pub(super) const WORKSPACE_HOST: &str = "us.chatgpt.com";
const MODEL: &str = "the-plans-model";

pub(super) fn routes() -> Router<MockModelServer> {
    let workspace = json!({
        "id": "account",
        "workspace_backend_origin": format!("https://{WORKSPACE_HOST}"),
        "account_routing_override": "us",
    });
    let model = json!({
        "slug": MODEL, "display_name": MODEL, "visibility": "list", "priority": 1,
        "supported_in_api": true, "supported_reasoning_levels": [], "support_verbosity": false,
        "base_instructions": "", "truncation_policy": {"mode": "tokens", "limit": 10_000},
        "shell_type": "unified_exec", "apply_patch_tool_type": "freeform",
        "tool_mode": "code_mode_only", "experimental_supported_tools": [],
    });
    let serve = |body: Value| get(async move || Json(body));
    Router::new()
        .route("/backend-api/codex/models", serve(json!({"models": [model]})))
        .route("/backend-api/wham/accounts/check", serve(json!({"accounts": [workspace]})))
        .route("/backend-api/wham/config/bundle", serve(json!({})))
}

pub(super) fn refusal(call: &MockModelCall) -> Option<Response> {
    let is_routed = call.header("host") == WORKSPACE_HOST
        && call.header("x-openai-account-routing-override") == "us"
        && call.header("chatgpt-account-id") == "account";
    let model = call.body["model"].as_str().unwrap();
    let (status, detail) = if !is_routed {
        (StatusCode::UNAUTHORIZED, "Workspace is not authorized in this region.".to_owned())
    } else if call.header("version").is_empty() {
        (StatusCode::BAD_REQUEST, format!("The '{model}' model requires a newer version of Codex."))
    } else if model != MODEL {
        let reason = "model is not supported when using Codex with a ChatGPT account.";
        (StatusCode::BAD_REQUEST, format!("The '{model}' {reason}"))
    } else {
        return None;
    };
    Some((status, Json(json!({"detail": detail}))).into_response())
}
