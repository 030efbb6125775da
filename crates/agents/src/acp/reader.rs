//! The messages of one prompt.

use protocol::{Failure, FailureKind, ToolKind, Truncation, Usage, text::headline};
use serde_json::Value;

use crate::{
    Outcome, http,
    reading::{Reader, Reading, count_of, items_of, text_of},
};

#[derive(Default)]
pub(crate) struct AcpReader {
    /// The tool calls that have been shown, each with its input.
    calls: Vec<(String, ToolKind, String)>,
}

impl Reader for AcpReader {
    fn read(&mut self, message: &Value, reading: &mut Reading) -> Option<Outcome> {
        if message["method"] == "session/update" {
            self.update(&message["params"]["update"], reading);
        }
        if message.get("method").is_some() || message["jsonrpc"].is_null() {
            return None;
        }
        if let Some(error) = message.get("error") {
            return Some(failure_of(error).into());
        }
        let result = message.get("result")?;
        let count = |field: &str| count_of(&result["usage"][field]);
        let usage = Usage {
            input_tokens: count("inputTokens"),
            output_tokens: count("outputTokens") + count("thoughtTokens"),
            ..Usage::default()
        };
        let failed = |kind, message| Outcome { result: Err(Failure::new(kind, message)), usage };
        Some(match result["stopReason"].as_str()? {
            "end_turn" => reading.finish(None, None, usage),
            "max_tokens" if reading.received().is_empty() => failed(
                FailureKind::ContextOverflow,
                "The request is longer than the model's context",
            ),
            "max_tokens" | "max_turn_requests" => {
                reading.finish(None, Some(Truncation::OutputLimit), usage)
            }
            "refusal" => failed(FailureKind::Refusal, "The model refused"),
            _ => failed(FailureKind::Dropped, "The reply broke off"),
        })
    }
}

impl AcpReader {
    fn update(&mut self, update: &Value, reading: &mut Reading) {
        let text = text_of(&update["content"]["text"]);
        match text_of(&update["sessionUpdate"]) {
            "agent_message_chunk" if update["_meta"]["reset"] == true => {
                reading.settle("");
                reading.text(text);
            }
            "agent_message_chunk" => reading.text(text),
            "agent_thought_chunk" => reading.thinking(text.trim_start_matches("****\n")),
            "tool_call" | "tool_call_update" => self.tool_call(update, reading),
            _ => {}
        }
    }

    /// A call's input may come only with a later update, under a new title.
    fn tool_call(&mut self, update: &Value, reading: &mut Reading) {
        let id = text_of(&update["toolCallId"]);
        let status = text_of(&update["status"]);
        let known = self
            .calls
            .iter()
            .position(|(known, ..)| known == id)
            .map(|at| self.calls.swap_remove(at));
        let given = update["rawInput"]["command"].as_str().or(update["title"].as_str());
        let kind = match text_of(&update["kind"]) {
            "execute" => ToolKind::Command,
            "search" | "fetch" => ToolKind::Search,
            _ => known.as_ref().map_or(ToolKind::Other, |(_, kind, _)| *kind),
        };
        let was = known.map(|(_, _, input)| input);
        let input = given.map(str::to_owned).or(was.clone()).unwrap_or_default();
        if was.as_ref() != Some(&input) {
            reading.start_step(id, kind, &input);
        }
        if !matches!(status, "completed" | "failed") {
            return self.calls.push((id.to_owned(), kind, input));
        }
        let output: Vec<&str> =
            items_of(&update["content"]).iter().map(|it| text_of(&it["content"]["text"])).collect();
        reading.finish_step(id, &output.join("\n"), status == "failed");
    }
}

/// Gemini CLI gives an HTTP status as its code.
pub(super) fn failure_of(error: &Value) -> Failure {
    let details = error["data"]["details"].as_str().map(|details| format!(": {details}"));
    let message =
        headline(&format!("{}{}", text_of(&error["message"]), details.unwrap_or_default()), 1_000);
    let kind = match (error["code"].as_i64(), text_of(&error["data"]["errorName"])) {
        (_, "ContextOverflowError") => FailureKind::ContextOverflow,
        (Some(-32000), _) => FailureKind::Auth,
        (Some(status @ 400..600), _) => http::kind_of_status(status.unsigned_abs()),
        _ => FailureKind::Other,
    };
    Failure::new(kind, message)
}
