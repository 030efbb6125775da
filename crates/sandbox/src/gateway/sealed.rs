//! Rejects model requests that would reach the internet through the provider. A provider can
//! search, fetch a URL or call an MCP server on request, and a seat with no network access can
//! still call the provider, so its requests must not ask for any of these.

use serde_json::Value;

/// The tool types in a model request that the agent runs itself, rather than the provider.
const LOCAL_TOOLS: [&str; 6] =
    ["custom", "function", "namespace", "local_shell", "apply_patch", "tool_search"];

/// Returns the body to forward, or `None` if the request must be rejected. The JSON is serialised
/// again so that the provider reads exactly what was validated.
pub(super) fn validate_request(path: &str, body: &[u8]) -> Option<Vec<u8>> {
    if path.ends_with("/search") {
        return None;
    }
    if body.is_empty() {
        return Some(Vec::new());
    }
    let request: Value = serde_json::from_slice(body).ok()?;
    let is_remote =
        if path.contains("/models/") { asks_google_to_fetch } else { names_remote_resource };
    (!is_remote(&request)).then(|| request.to_string().into_bytes())
}

/// Whether a request to Google's API uses a hosted tool or remote content. That API accepts each
/// field in camel case or snake case, and a single item in place of a list.
fn asks_google_to_fetch(value: &Value) -> bool {
    let normalise = |name: &str| name.replace('_', "").to_lowercase();
    let is_local = |tool: &Value| {
        tool.as_object()
            .is_some_and(|tool| tool.keys().all(|kind| normalise(kind) == "functiondeclarations"))
    };
    match value {
        Value::Array(items) => items.iter().any(asks_google_to_fetch),
        Value::Object(fields) => fields.iter().any(|(name, inner)| match &*normalise(name) {
            "args" | "response" => false,
            "filedata" | "cachedcontent" => true,
            "tools" => !inner
                .as_array()
                .map_or(std::slice::from_ref(inner), Vec::as_slice)
                .iter()
                .all(is_local),
            _ => asks_google_to_fetch(inner),
        }),
        _ => false,
    }
}

fn names_remote_resource(value: &Value) -> bool {
    let is_remote = |tool: &Value| {
        !tool["type"].is_null() && !LOCAL_TOOLS.iter().any(|kind| tool["type"] == *kind)
    };
    match value {
        Value::Array(items) => items.iter().any(names_remote_resource),
        Value::Object(fields) => fields.iter().any(|(name, inner)| match (name.as_str(), inner) {
            ("input_schema" | "parameters", _) => false,
            ("input", _) if value["type"] == "tool_use" => false,
            ("mcp_servers" | "container" | "web_search_options", _) => !inner.is_null(),
            ("url" | "image_url" | "file_url", Value::String(url)) => !url.starts_with("data:"),
            ("tools", Value::Array(tools)) => {
                tools.iter().any(is_remote) || names_remote_resource(inner)
            }
            _ => names_remote_resource(inner),
        }),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::validate_request;

    #[test]
    fn only_a_request_that_stays_with_the_model_passes() {
        let passes = |body: &serde_json::Value| {
            validate_request("/v1/messages", body.to_string().as_bytes()).is_some()
        };
        let message_with = |block| json!({"messages": [{"content": [block]}]});
        for body in [
            json!({"tools": [{"name": "Bash", "input_schema": {"url": "x"}}, {"type": "function"}]}),
            message_with(json!({"type": "tool_use", "input": {"url": "https://example.com"}})),
            message_with(json!({"type": "input_image", "image_url": "data:image/png;base64,"})),
        ] {
            assert!(passes(&body), "{body}");
        }
        for body in [
            json!({"tools": [{"type": "web_fetch_20250910"}]}),
            json!({"input": [{"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}]}),
            json!({"mcp_servers": []}),
            message_with(json!({"source": {"type": "url", "url": "https://example.com"}})),
            message_with(json!({"file_url": "https://example.com"})),
        ] {
            assert!(!passes(&body), "{body}");
        }
        assert_eq!(
            [validate_request("/alpha/search", b"{}"), validate_request("/responses", b"\x28\xb5")],
            [None, None]
        );
    }

    #[test]
    fn google_may_be_offered_functions_and_nothing_that_it_runs_itself() {
        let passes = |body: &str| {
            validate_request("/v1beta/models/m:generateContent", body.as_bytes()).is_some()
        };
        assert!(passes(
            r#"{"tools": [{"functionDeclarations": []}], "contents": [{"parts": [{"functionCall": {"args": {"tools": 1}}}]}]}"#
        ));
        for body in [
            r#"{"tools": [{"googleSearch": {}}]}"#,
            r#"{"tools": {"google_search": {}}}"#,
            r#"{"tools": [{"functionDeclarations": [], "urlContext": {}}]}"#,
            r#"{"contents": [{"parts": [{"file_data": {"file_uri": "https://example.com"}}]}]}"#,
        ] {
            assert!(!passes(body), "{body}");
        }
    }
}
