//! Reads Claude Code's `stream-json` events. Unknown types and fields are ignored.

use jiff::Timestamp;
use protocol::{Failure, FailureKind, ToolKind, Truncation, Usage, WebSearch};
use serde_json::Value;

use super::mcp;
use crate::{
    ReplyOutcome, TurnProgressUpdate,
    http::kind_of_status,
    reading::{BackendEventInterpreter, ReplyBuilder, count_of, items_of, search_results, text_of},
    shell::ShellTool,
};

#[derive(Debug, Default)]
pub(crate) struct ClaudeCliEventInterpreter {
    /// The last cost that the CLI reported, which is a running total for the conversation.
    cost_so_far: f64,
    turn: ClaudeTurnState,
}

#[derive(Debug, Default)]
struct ClaudeTurnState {
    /// The finished text blocks since the last tool call, each with its message's id. There are
    /// several when the CLI continues a reply past the output limit, and `result` has only the last.
    blocks: Vec<(String, String)>,
    model: Option<String>,
    error: String,
    resets_at: Option<Timestamp>,
}

impl BackendEventInterpreter for ClaudeCliEventInterpreter {
    fn read(&mut self, event: &Value, builder: &mut ReplyBuilder) -> Option<ReplyOutcome> {
        match text_of(&event["type"]) {
            _ if event["parent_tool_use_id"].is_string() => {}
            "stream_event" => self.turn.stream(event, builder),
            // An API error also arrives as an `assistant` event, but it is not part of the reply.
            "assistant" if event["error"].is_string() => {
                self.turn.error = text_of(&event["error"]).to_owned()
            }
            "assistant" if event["message"]["model"] != "<synthetic>" => {
                self.turn.message(&event["message"], builder)
            }
            "user" => self.turn.user(event, builder),
            "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
                let at = event["rate_limit_info"]["resetsAt"].as_i64();
                self.turn.resets_at = at.and_then(|at| Timestamp::from_second(at).ok());
            }
            "result" => {
                let usage = self.usage(event);
                return Some(std::mem::take(&mut self.turn).result(event, usage, builder));
            }
            _ => {}
        }
        None
    }
}

impl ClaudeCliEventInterpreter {
    fn usage(&mut self, result: &Value) -> Usage {
        let total = result["total_cost_usd"].as_f64();
        let cost_usd =
            total.map(|total| (total - std::mem::replace(&mut self.cost_so_far, total)).max(0.0));
        // The usage by model is preferred, since it includes the requests that a web search makes.
        let models: Vec<&Value> = result["model_usage_since_last_result"]
            .as_object()
            .into_iter()
            .flat_map(|m| m.values())
            .collect();
        let count = |by_model: &str, overall: &str| match models[..] {
            [] => count_of(&result["usage"][overall]),
            _ => models.iter().map(|model| count_of(&model[by_model])).sum(),
        };
        let cached_tokens = count("cacheReadInputTokens", "cache_read_input_tokens");
        Usage {
            input_tokens: count("inputTokens", "input_tokens")
                + count("cacheCreationInputTokens", "cache_creation_input_tokens")
                + cached_tokens,
            cached_tokens,
            cache_write_tokens: count("cacheCreationInputTokens", "cache_creation_input_tokens"),
            output_tokens: count("outputTokens", "output_tokens"),
            cost_usd: cost_usd
                .filter(|_| models.iter().all(|model| model["costBasis"] != "unknown")),
            ..Usage::default()
        }
    }
}

impl ClaudeTurnState {
    fn stream(&mut self, line: &Value, builder: &mut ReplyBuilder) {
        let delta = &line["event"]["delta"];
        match (text_of(&line["event"]["type"]), text_of(&delta["type"])) {
            ("message_start", _) => builder.signal(TurnProgressUpdate::Accepted),
            (_, "text_delta") => builder.push_text(text_of(&delta["text"])),
            (_, "thinking_delta") => builder.push_thinking(text_of(&delta["thinking"])),
            _ => {}
        }
        let abandoned = &line["abandoned_blocks"];
        if abandoned.is_object() {
            let whole = count_of(&abandoned["from_block_index"]) == 0;
            self.blocks.retain(|(id, _)| !(whole && abandoned["api_message_id"] == **id));
            self.sync_text(builder);
        }
    }

    fn message(&mut self, message: &Value, builder: &mut ReplyBuilder) {
        self.model = message["model"].as_str().map(str::to_owned);
        for block in items_of(&message["content"]) {
            match text_of(&block["type"]) {
                "text" => {
                    self.blocks.push((
                        text_of(&message["id"]).to_owned(),
                        text_of(&block["text"]).to_owned(),
                    ));
                    self.sync_text(builder);
                }
                "tool_use" => {
                    self.blocks.clear();
                    match describe_tool_call(text_of(&block["name"]), &block["input"]) {
                        Some((kind, input)) => {
                            builder.start_step(text_of(&block["id"]), kind, &input)
                        }
                        None => builder.set_text_aside(),
                    }
                }
                _ => {}
            }
        }
    }

    fn user(&mut self, line: &Value, builder: &mut ReplyBuilder) {
        if line["refused_message_id"].is_string() {
            self.blocks.retain(|(id, _)| line["refused_message_id"] != **id);
            self.sync_text(builder);
        }
        if let Some(query) = line["tool_use_result"]["query"].as_str() {
            let batches = items_of(&line["tool_use_result"]["results"]);
            let results =
                search_results(batches.iter().flat_map(|batch| items_of(&batch["content"])));
            builder.signal(TurnProgressUpdate::Searched(WebSearch {
                query: query.to_owned(),
                results,
                summary: String::new(),
            }));
        }
        for block in items_of(&line["message"]["content"])
            .iter()
            .filter(|block| block["type"] == "tool_result")
        {
            let parts = items_of(&block["content"]).iter().map(|part| text_of(&part["text"]));
            let output: String = parts.chain([text_of(&block["content"])]).collect();
            builder.finish_step(text_of(&block["tool_use_id"]), &output, block["is_error"] == true);
        }
    }

    fn sync_text(&self, builder: &mut ReplyBuilder) {
        builder.set_text(&self.blocks.iter().map(|(_, text)| text.as_str()).collect::<String>());
    }

    fn result(self, result: &Value, usage: Usage, builder: &mut ReplyBuilder) -> ReplyOutcome {
        let result_text = text_of(&result["result"]);
        // `subtype` is "success" even after an API error, so it is not used. A `num_turns` of 0
        // means that no model was called.
        if result["is_error"] == false && result["num_turns"] != 0 {
            if self.blocks.is_empty() {
                builder.set_text(result_text)
            } else {
                self.sync_text(builder)
            }
            return builder.finish(self.model, None, usage);
        }

        let kind = match (self.error.as_str(), text_of(&result["api_error"])) {
            ("max_output_tokens", _) => {
                self.sync_text(builder);
                return builder.finish(self.model, Some(Truncation::OutputLimit), usage);
            }
            _ if result["terminal_reason"] == "prompt_too_long" => FailureKind::ContextOverflow,
            _ if result["stop_reason"] == "refusal" => FailureKind::Refusal,
            ("rate_limit", cause) if cause == "usage_limit_reached" || self.resets_at.is_some() => {
                FailureKind::UsageLimit
            }
            ("rate_limit", _) => FailureKind::RateLimit,
            ("authentication_failed", _) => FailureKind::Auth,
            ("billing_error", _) => FailureKind::NoCredit,
            ("model_not_found", _) => FailureKind::UnknownModel,
            (_, "connection_failed" | "request_timeout") => FailureKind::Dropped,
            ("server_error" | "overloaded", _) => FailureKind::Overloaded,
            _ => kind_of_status(count_of(&result["api_error_status"])),
        };
        let message = if result["api_error"] == "no_credential" {
            "Not signed in"
        } else if result_text.is_empty() {
            items_of(&result["errors"]).first().map_or("The turn ended with no reply", text_of)
        } else {
            result_text
        };
        ReplyOutcome { result: Err(Failure::new(kind, message).until(self.resets_at)), usage }
    }
}

/// Returns the step to show for a tool call, or `None` for a look-up, which the engine shows.
fn describe_tool_call(tool: &str, input: &Value) -> Option<(ToolKind, String)> {
    let tool = match mcp::own_tool(tool) {
        Some(ShellTool::NAME) => "Bash",
        Some(_) => return None,
        None => tool,
    };
    Some(match tool {
        "Bash" => (ToolKind::Command, text_of(&input["command"]).to_owned()),
        "WebSearch" => (ToolKind::Search, text_of(&input["query"]).to_owned()),
        "Read" | "Write" | "Edit" => {
            (ToolKind::File, format!("{tool} {}", text_of(&input["file_path"])))
        }
        _ => (ToolKind::Other, format!("{tool} {input}")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reading::replay::{self, Turn};

    const HELLO: &str = "Hello from the mock model.";

    fn turns(name: &str) -> Vec<Turn> {
        replay::turns(
            ClaudeCliEventInterpreter::default(),
            &replay::events(&format!("claude/{name}")),
        )
    }

    fn turn(name: &str) -> Turn {
        turns(name).remove(0)
    }

    #[test]
    fn each_turn_has_its_own_usage_and_not_the_running_total() {
        let turns = turns("longlived");
        assert_eq!(turns.len(), 2);
        for turn in turns {
            let Usage { input_tokens, cached_tokens, output_tokens, cost_usd, .. } =
                turn.outcome.usage;
            assert_eq!(
                (turn.text(), input_tokens, cached_tokens, output_tokens),
                (HELLO, 1200, 200, 50)
            );
            assert!((cost_usd.unwrap() - 0.00504).abs() < 1e-9);
        }
    }

    #[test]
    fn an_abandoned_reply_is_withdrawn() {
        for name in ["cut_recovered", "stream_error_recovered"] {
            let turn = turn(name);
            assert_eq!((turn.text(), turn.withdrawals), (HELLO, 1), "{name}");
        }
    }

    #[test]
    fn thinking_and_tools_stay_out_of_the_reply() {
        assert_eq!(turn("thinking").partial_reply.thinking, "Weighing both sides first.");
        let failed = turn("tool_failed");
        assert_eq!(failed.text(), "The command finished.");
        let steps: Vec<_> =
            failed.partial_reply.steps.iter().map(|step| (step.kind, step.failed)).collect();
        assert_eq!(steps, [(ToolKind::Remark, false), (ToolKind::Command, true)]);
        let search = turn("web_search").partial_reply.steps.remove(0);
        assert_eq!((search.kind, search.input.as_str()), (ToolKind::Search, "mock query"));
        assert!(search.output.unwrap().contains("https://example.com/"));
    }

    #[test]
    fn a_reply_at_the_output_limit_keeps_every_part() {
        let turn = turn("err_max_tokens");
        assert_eq!(turn.text(), HELLO.repeat(4));
        assert_eq!(turn.outcome.result.unwrap().cut, Some(Truncation::OutputLimit));
    }

    #[test]
    fn failures_are_told_apart_by_their_fields() {
        for (name, kind) in [
            ("err_401_noretry", FailureKind::Auth),
            ("err_not_logged_in", FailureKind::Auth),
            ("err_429_noretry", FailureKind::RateLimit),
            ("err_usage_limit", FailureKind::UsageLimit),
            ("err_quota", FailureKind::NoCredit),
            ("err_529_noretry", FailureKind::Overloaded),
            ("err_cut_noretry", FailureKind::Dropped),
            ("err_stall_bounded", FailureKind::Dropped),
            ("err_context", FailureKind::ContextOverflow),
            ("err_model", FailureKind::UnknownModel),
            ("err_refusal", FailureKind::Refusal),
            ("err_empty", FailureKind::Empty),
            ("sigint", FailureKind::Other),
            ("slash_prompt", FailureKind::Other),
        ] {
            assert_eq!(turn(name).failure().kind, kind, "{name}");
        }
        assert_eq!(
            turn("err_usage_limit").failure().retry_at,
            Timestamp::from_second(1_798_192_979).ok()
        );
    }

    #[test]
    fn a_stream_with_no_final_event_yields_no_turn() {
        assert!(turns("sigterm").is_empty());
    }

    #[test]
    fn the_reply_matches_the_streamed_text_in_any_event_order() {
        let names = [
            "claude/cut_recovered",
            "claude/tool_failed",
            "claude/err_refusal",
            "claude/err_max_tokens",
        ];
        replay::verify_any_order(ClaudeCliEventInterpreter::default, &names);
    }
}
