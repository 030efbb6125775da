//! Reads the messages that an ACP agent sends in answer to one prompt.

use agent_client_protocol_schema::v1::{
    self as schema, CLIENT_METHOD_NAMES, ContentBlock, ContentChunk, ErrorCode, PromptResponse,
    SessionUpdate, StopReason, ToolCallStatus, ToolCallUpdate,
};
use protocol::{Failure, FailureKind, ToolKind, Truncation, Usage, text::headline};
use serde::Deserialize;
use serde_json::Value;

use super::incoming;
use crate::{
    ReplyOutcome, http,
    reading::{BackendEventInterpreter, ReplyBuilder, count_of, text_of},
    toolbox::MCP_SERVER,
};

#[derive(Default)]
pub(crate) struct AcpReader {
    open_calls: Vec<RunningToolCall>,
    /// The ids of the calls to look-up tools, which the engine shows.
    look_ups: Vec<String>,
}

/// Whether a tool call's title names a tool of modelrunner's MCP server. Agents write such a title
/// as `SERVER_TOOL` or `mcp__SERVER__TOOL`.
pub(super) fn is_look_up(title: &str) -> bool {
    let is_name = |text: &str| text.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let prefixed =
        title.trim_start_matches("mcp_").trim_start_matches('_').strip_prefix(MCP_SERVER);
    prefixed.is_some_and(|tool| tool.starts_with('_') && is_name(tool))
}

/// A tool call that has been shown and has not finished.
struct RunningToolCall {
    id: String,
    kind: ToolKind,
    input: String,
}

impl BackendEventInterpreter for AcpReader {
    fn read(&mut self, message: &Value, builder: &mut ReplyBuilder) -> Option<ReplyOutcome> {
        if message["method"] == CLIENT_METHOD_NAMES.session_update {
            self.read_update(&message["params"]["update"], builder);
        }
        if message.get("method").is_some() || message["jsonrpc"].is_null() {
            return None;
        }
        if let Some(error) = message.get("error") {
            return Some(failure_of(error).into());
        }
        let result = message.get("result").filter(|result| result["stopReason"].is_string())?;

        // Token usage is not yet a stable part of the Agent Client Protocol (ACP) schema, so it is
        // read from the raw result.
        let count = |field: &str| count_of(&result["usage"][field]);
        let usage = Usage {
            input_tokens: count("inputTokens"),
            output_tokens: count("outputTokens") + count("thoughtTokens"),
            ..Usage::default()
        };

        let failed =
            |kind, message| ReplyOutcome { result: Err(Failure::new(kind, message)), usage };
        let stop_reason = PromptResponse::deserialize(result).map(|response| response.stop_reason);
        Some(match stop_reason {
            Ok(StopReason::EndTurn) => builder.finish(None, None, usage),
            Ok(StopReason::MaxTokens) if builder.received().is_empty() => failed(
                FailureKind::ContextOverflow,
                "The request is longer than the model's context",
            ),
            Ok(StopReason::MaxTokens | StopReason::MaxTurnRequests) => {
                builder.finish(None, Some(Truncation::OutputLimit), usage)
            }
            Ok(StopReason::Refusal) => failed(FailureKind::Refusal, "The model refused"),
            // The turn was cancelled, or stopped for a reason that the Agent Client Protocol schema
            // does not define.
            _ => failed(FailureKind::Dropped, "The reply broke off"),
        })
    }
}

impl AcpReader {
    fn read_update(&mut self, raw: &Value, builder: &mut ReplyBuilder) {
        match incoming::session_update(raw) {
            Some(SessionUpdate::AgentMessageChunk(chunk)) => {
                let reset = chunk.meta.as_ref().and_then(|meta| meta.get("reset"));
                if reset == Some(&Value::Bool(true)) {
                    builder.set_text("");
                }
                builder.push_text(chunk_text(&chunk));
            }
            Some(SessionUpdate::AgentThoughtChunk(chunk)) => {
                builder.push_thinking(chunk_text(&chunk).trim_start_matches("****\n"));
            }
            Some(SessionUpdate::ToolCall(call)) => {
                self.read_tool_call(ToolCallUpdate::from(call), raw, builder);
            }
            Some(SessionUpdate::ToolCallUpdate(call)) => self.read_tool_call(call, raw, builder),
            _ => {}
        }
    }

    /// Shows a tool call or an update to one. A call's input may arrive only in a later update,
    /// under a new title.
    fn read_tool_call(&mut self, call: ToolCallUpdate, raw: &Value, builder: &mut ReplyBuilder) {
        let id = call.tool_call_id.to_string();
        let fields = call.fields;
        if self.look_ups.contains(&id) {
            return;
        }
        // Gemini CLI has the tool's whole name only in the call's id.
        if fields.title.as_deref().is_some_and(is_look_up)
            || id.starts_with(&format!("mcp_{MCP_SERVER}_"))
        {
            self.look_ups.push(id);
            return builder.set_text_aside();
        }
        let index = self.open_calls.iter().position(|open| open.id == id);
        let previous = index.map(|index| self.open_calls.swap_remove(index));

        let kind = match fields.kind {
            Some(schema::ToolKind::Execute) => ToolKind::Command,
            Some(schema::ToolKind::Search | schema::ToolKind::Fetch) => ToolKind::Search,
            _ => previous.as_ref().map_or(ToolKind::Other, |open| open.kind),
        };
        let command = fields.raw_input.as_ref().and_then(|input| input["command"].as_str());
        let previous_input = previous.as_ref().map(|open| open.input.as_str());
        let input = command.or(fields.title.as_deref()).or(previous_input).unwrap_or_default();
        if previous_input != Some(input) {
            builder.start_step(&id, kind, input);
        }

        let failed = fields.status == Some(ToolCallStatus::Failed);
        if failed || fields.status == Some(ToolCallStatus::Completed) {
            builder.finish_step(&id, &incoming::tool_output(raw), failed);
        } else {
            self.open_calls.push(RunningToolCall { id, kind, input: input.to_owned() });
        }
    }
}

fn chunk_text(chunk: &ContentChunk) -> &str {
    match &chunk.content {
        ContentBlock::Text(content) => content.text.as_str(),
        _ => "",
    }
}

/// Converts the `error` of a response into a failure.
pub(super) fn failure_of(raw: &Value) -> Failure {
    let error = incoming::error(raw);
    let data = error.data.unwrap_or_default();
    let message = match data["details"].as_str() {
        Some(details) => format!("{}: {details}", error.message),
        None => error.message,
    };
    let kind = match (error.code, text_of(&data["errorName"])) {
        (_, "ContextOverflowError") => FailureKind::ContextOverflow,
        (ErrorCode::AuthRequired, _) => FailureKind::Auth,
        // Gemini CLI uses an HTTP status as the error's code.
        (ErrorCode::Other(status @ 400..600), _) => {
            http::kind_of_status(u64::from(status.unsigned_abs()))
        }
        _ => FailureKind::Other,
    };
    Failure::new(kind, headline(&message, 1_000))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::reading::replay::{self, Turn};

    fn turn(updates: &[Value], stop_reason: &str) -> Turn {
        let notification = |update: &Value| json!({"jsonrpc": "2.0", "method": "session/update", "params": {"update": update}});
        let mut events: Vec<Value> = updates.iter().map(notification).collect();
        events.push(json!({"jsonrpc": "2.0", "id": 1, "result": {"stopReason": stop_reason}}));
        replay::turns(AcpReader::default(), &events).remove(0)
    }

    #[test]
    fn text_survives_unknown_and_incomplete_updates() {
        let updates = [
            json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "a"}}),
            json!({"sessionUpdate": "something_new"}),
            json!({"sessionUpdate": "agent_message_chunk", "content": {"text": "b"}}),
        ];
        assert_eq!(turn(&updates, "end_turn").text(), "ab");
    }

    #[test]
    fn a_tool_call_with_no_title_is_shown_with_its_output() {
        let updates = [
            json!({"sessionUpdate": "tool_call", "toolCallId": "1", "rawInput": {"command": "ls"}}),
            json!({
                "sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "completed",
                "content": [{"content": {"text": "notes.txt"}}],
            }),
        ];
        let step = turn(&updates, "end_turn").partial_reply.steps.remove(0);
        assert_eq!((step.input.as_str(), step.output.as_deref()), ("ls", Some("notes.txt")));
    }

    #[test]
    fn an_unknown_stop_reason_ends_the_turn() {
        assert_eq!(turn(&[], "something_new").failure().kind, FailureKind::Dropped);
    }

    #[test]
    fn an_error_with_no_message_keeps_its_kind() {
        assert_eq!(failure_of(&json!({"code": 429})).kind, FailureKind::RateLimit);
    }
}
