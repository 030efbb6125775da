//! Parses an agent's messages into the types of the protocol's schema.
//!
//! The schema rejects a whole message if one required field is missing or has an unknown value.
//! That would lose text or leave a turn waiting, so these functions keep the fields that are there.

use agent_client_protocol_schema::v1::{
    ContentBlock, ContentChunk, Error, NewSessionResponse, PermissionOption, PermissionOptionId,
    PermissionOptionKind, SessionConfigOption, SessionConfigSelectOption, SessionId, SessionUpdate,
    TextContent, ToolCallId, ToolCallUpdate, ToolCallUpdateFields,
};
use serde::Deserialize;
use serde_json::Value;

use crate::reading::{items_of, text_of};

/// Parses the `update` of a `session/update` notification. Returns `None` for an update that does
/// not fit the schema and is neither text nor a tool call.
pub(super) fn session_update(raw: &Value) -> Option<SessionUpdate> {
    if let Ok(update) = SessionUpdate::deserialize(raw) {
        return Some(update);
    }

    let chunk = || {
        let text = TextContent::new(text_of(&raw["content"]["text"]));
        let mut chunk = ContentChunk::new(ContentBlock::Text(text));
        chunk.meta = raw["_meta"].as_object().cloned();
        chunk
    };
    match text_of(&raw["sessionUpdate"]) {
        "agent_message_chunk" => Some(SessionUpdate::AgentMessageChunk(chunk())),
        "agent_thought_chunk" => Some(SessionUpdate::AgentThoughtChunk(chunk())),
        "tool_call" | "tool_call_update" => {
            let id = ToolCallId::new(text_of(&raw["toolCallId"]));
            let fields = ToolCallUpdateFields::deserialize(raw).unwrap_or_default();
            Some(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields)))
        }
        _ => None,
    }
}

/// Returns the text of a tool call's output, given the call's `update`. The text is taken from the
/// raw JSON because the schema silently skips each item that is incomplete.
pub(super) fn tool_output(raw: &Value) -> String {
    let texts: Vec<&str> =
        items_of(&raw["content"]).iter().map(|item| text_of(&item["content"]["text"])).collect();
    texts.join("\n")
}

/// Parses the result of `session/new`.
pub(super) fn new_session(raw: &Value) -> NewSessionResponse {
    let mut session = NewSessionResponse::new(SessionId::new(text_of(&raw["sessionId"])));
    session.config_options =
        Some(items_of(&raw["configOptions"]).iter().map(config_option).collect());
    session
}

fn config_option(raw: &Value) -> SessionConfigOption {
    SessionConfigOption::deserialize(raw).unwrap_or_else(|_| {
        SessionConfigOption::select(
            text_of(&raw["id"]).to_owned(),
            text_of(&raw["name"]),
            text_of(&raw["currentValue"]).to_owned(),
            Vec::<SessionConfigSelectOption>::new(),
        )
    })
}

/// Parses the options in the `params` of a permission request. An option of an unknown kind, or
/// with no id, is left out.
pub(super) fn permission_options(params: &Value) -> Vec<PermissionOption> {
    let parse = |raw: &Value| {
        let id = PermissionOptionId::deserialize(&raw["optionId"]).ok()?;
        let kind = PermissionOptionKind::deserialize(&raw["kind"]).ok()?;
        Some(PermissionOption::new(id, text_of(&raw["name"]), kind))
    };
    items_of(&params["options"]).iter().filter_map(parse).collect()
}

/// Parses the `error` of a response. A missing code is read as 0, which has no meaning.
pub(super) fn error(raw: &Value) -> Error {
    Error::deserialize(raw).unwrap_or_else(|_| {
        let code = i32::deserialize(&raw["code"]).unwrap_or_default();
        let mut error = Error::new(code, text_of(&raw["message"]));
        error.data = raw.get("data").cloned();
        error
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unknown_permission_option_does_not_hide_the_others() {
        let params = json!({"options": [
            {"optionId": "later", "name": "Later", "kind": "ask_later"},
            {"optionId": "no", "kind": "reject_once"},
        ]});
        let expected = PermissionOption::new("no", "", PermissionOptionKind::RejectOnce);
        assert_eq!(permission_options(&params), [expected]);
    }
}
