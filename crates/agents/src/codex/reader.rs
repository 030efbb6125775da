//! Reads the notifications of `codex app-server`. Unknown methods and fields are ignored.

use jiff::{SignedDuration, Timestamp, civil, tz::Offset};
use protocol::{Failure, FailureKind, ToolKind, Truncation, Usage, WebSearch};
use serde_json::Value;

use crate::{
    ReplyOutcome, TurnProgressUpdate,
    http::kind_of_status,
    reading::{BackendEventInterpreter, ReplyBuilder, count_of, items_of, search_results, text_of},
    shell::ShellTool,
};

#[derive(Debug, Default)]
pub(crate) struct CodexEventInterpreter {
    model: Option<String>,
    /// The last usage that Codex reported, which is a running total for the thread.
    total: Usage,
    total_before_turn: Usage,
    /// Whether a message has started and has not yet completed.
    is_writing: bool,
    resets_at: Option<Timestamp>,
}

impl CodexEventInterpreter {
    pub fn new(model: Option<&str>) -> Self {
        Self { model: model.map(str::to_owned), ..Self::default() }
    }
}

impl BackendEventInterpreter for CodexEventInterpreter {
    fn read(&mut self, message: &Value, builder: &mut ReplyBuilder) -> Option<ReplyOutcome> {
        let params = &message["params"];
        match text_of(&message["method"]) {
            "item/agentMessage/delta" => builder.push_text(text_of(&params["delta"])),
            "item/reasoning/summaryTextDelta" => builder.push_thinking(text_of(&params["delta"])),
            "item/reasoning/summaryPartAdded" if params["summaryIndex"] != 0 => {
                builder.push_thinking("\n\n")
            }
            "item/started" => self.started(&params["item"], builder),
            "item/completed" => self.completed(&params["item"], builder),
            // Codex is retrying its request and will write a new message, so the unfinished
            // message's text is withdrawn.
            "error" if params["willRetry"] == true && std::mem::take(&mut self.is_writing) => {
                builder.set_text("")
            }
            "thread/tokenUsage/updated" => {
                let total = &params["tokenUsage"]["total"];
                self.total.input_tokens = count_of(&total["inputTokens"]);
                self.total.cached_tokens = count_of(&total["cachedInputTokens"]);
                self.total.output_tokens = count_of(&total["outputTokens"]);
            }
            "account/rateLimits/updated" => {
                let windows = ["primary", "secondary"].map(|name| &params["rateLimits"][name]);
                let exhausted =
                    windows.into_iter().filter(|window| count_of(&window["usedPercent"]) >= 100);
                self.resets_at = exhausted
                    .filter_map(|w| Timestamp::from_second(w["resetsAt"].as_i64()?).ok())
                    .max();
            }
            "turn/completed" => return Some(self.finish(&params["turn"], builder)),
            // An error response must belong to `turn/start`, the only request that is pending
            // during a turn.
            "" if message["error"].is_object() => {
                let too_large = message["error"]["data"]["input_error_code"] == "input_too_large";
                let kind =
                    if too_large { FailureKind::ContextOverflow } else { FailureKind::Other };
                return Some(Failure::new(kind, text_of(&message["error"]["message"])).into());
            }
            _ => {}
        }
        None
    }
}

impl CodexEventInterpreter {
    fn started(&mut self, item: &Value, builder: &mut ReplyBuilder) {
        if item["type"] != "userMessage" {
            builder.signal(TurnProgressUpdate::Accepted);
        }
        if item["type"] == "agentMessage" {
            self.is_writing = true;
            builder.set_text_aside();
        } else if let Some((kind, input)) = describe_tool_call(item) {
            builder.start_step(text_of(&item["id"]), kind, &input);
        } else if item["type"] == "dynamicToolCall" {
            builder.set_text_aside();
        }
    }

    fn completed(&mut self, item: &Value, builder: &mut ReplyBuilder) {
        if item["type"] == "agentMessage" {
            self.is_writing = false;
            return builder.set_text(text_of(&item["text"]));
        }
        let Some((kind, input)) = describe_tool_call(item) else { return };
        let output: String = match kind {
            ToolKind::Command => {
                let parts = items_of(&item["contentItems"]).iter().map(|part| &part["text"]);
                parts.chain([&item["aggregatedOutput"]]).map(text_of).collect()
            }
            ToolKind::File => {
                items_of(&item["changes"]).iter().map(|change| text_of(&change["diff"])).collect()
            }
            _ => items_of(&item["results"]).iter().map(|result| format!("{result}\n")).collect(),
        };
        if kind == ToolKind::Search {
            let results = search_results(
                items_of(&item["results"]).iter().chain(items_of(&item["action"]["sources"])),
            );
            builder.signal(TurnProgressUpdate::Searched(WebSearch {
                query: input.clone(),
                results,
                summary: String::new(),
            }));
        }
        // The start of this tool use is reported again, because a search gives its query only when
        // it completes.
        builder.start_step(text_of(&item["id"]), kind, &input);
        let failed = matches!(text_of(&item["status"]), "failed" | "declined")
            || item["exitCode"].as_i64().is_some_and(|code| code != 0);
        builder.finish_step(text_of(&item["id"]), &output, failed);
    }

    fn finish(&mut self, turn: &Value, builder: &mut ReplyBuilder) -> ReplyOutcome {
        let before = std::mem::replace(&mut self.total_before_turn, self.total);
        let usage = Usage {
            input_tokens: self.total.input_tokens.saturating_sub(before.input_tokens),
            cached_tokens: self.total.cached_tokens.saturating_sub(before.cached_tokens),
            output_tokens: self.total.output_tokens.saturating_sub(before.output_tokens),
            ..Usage::default()
        };
        self.is_writing = false;
        if turn["status"] == "completed" {
            return builder.finish(self.model.clone(), None, usage);
        }

        let message = turn["error"]["message"].as_str().unwrap_or("The turn was interrupted");
        let info = &turn["error"]["codexErrorInfo"];
        let status =
            info.as_object().and_then(|info| info.values().next()?["httpStatusCode"].as_u64());
        let now = Timestamp::from_second(turn["completedAt"].as_i64().unwrap_or_default())
            .unwrap_or_default();
        let resets_at = self
            .resets_at
            .or_else(|| reset_time(message, now))
            .filter(|_| info == "usageLimitExceeded");
        // Codex reports an output limit, a content filter and a dropped stream all as "other", so
        // only the error message tells them apart.
        let kind = match text_of(info) {
            "contextWindowExceeded" => FailureKind::ContextOverflow,
            "usageLimitExceeded" if resets_at.is_some() => FailureKind::UsageLimit,
            code if code == "usageLimitExceeded" || code.ends_with("SpendLimitExceeded") => {
                FailureKind::NoCredit
            }
            "rateLimitExceeded" => FailureKind::RateLimit,
            "serverOverloaded" | "internalServerError" => FailureKind::Overloaded,
            "modelNotFound" => FailureKind::UnknownModel,
            "unauthorized" => FailureKind::Auth,
            code if code.ends_with("Policy") => FailureKind::Refusal,
            // A model that the ChatGPT plan does not include is reported as a plain HTTP 400.
            _ if message.contains("model is not supported") => FailureKind::UnknownModel,
            _ if info.is_object() => status.map_or(FailureKind::Dropped, kind_of_status),
            _ if message.ends_with("reason: max_output_tokens") => {
                return builder.finish(self.model.clone(), Some(Truncation::OutputLimit), usage);
            }
            _ if message.ends_with("reason: content_filter") => FailureKind::Refusal,
            _ if message.starts_with("stream disconnected") => FailureKind::Dropped,
            _ => FailureKind::Other,
        };
        ReplyOutcome { result: Err(Failure::new(kind, message).until(resets_at)), usage }
    }
}

/// Returns the step to show for an item, or `None` if it is no tool call or is a look-up, which the
/// engine shows.
fn describe_tool_call(item: &Value) -> Option<(ToolKind, String)> {
    Some(match text_of(&item["type"]) {
        "commandExecution" => {
            let as_written = match items_of(&item["commandActions"]) {
                [only] if only["type"] == "unknown" => only["command"].as_str(),
                _ => None,
            };
            (ToolKind::Command, as_written.unwrap_or(text_of(&item["command"])).to_owned())
        }
        "dynamicToolCall" if item["tool"] == ShellTool::NAME => {
            (ToolKind::Command, text_of(&item["arguments"]["command"]).to_owned())
        }
        "webSearch" => (ToolKind::Search, text_of(&item["query"]).to_owned()),
        "fileChange" => {
            let paths: Vec<&str> =
                items_of(&item["changes"]).iter().map(|change| text_of(&change["path"])).collect();
            (ToolKind::File, format!("Edit {}", paths.join(", ")))
        }
        "contextCompaction" => {
            (ToolKind::Other, "Summarised its earlier rounds to fit its context".to_owned())
        }
        _ => return None,
    })
}

/// Parses `try again at 10:07 AM.` or `try again at Dec 27th, 2026 9:00 PM.`, both in UTC. Codex
/// omits the seconds, so the end of that minute is returned.
fn reset_time(message: &str, now: Timestamp) -> Option<Timestamp> {
    let when = message.rsplit_once("ry again at ")?.1.trim_end_matches('.');
    let when = ["st,", "nd,", "rd,", "th,"]
        .iter()
        .fold(when.to_owned(), |when, ending| when.replace(ending, ","));
    let today = || {
        Some(
            Offset::UTC
                .to_datetime(now)
                .date()
                .to_datetime(civil::Time::strptime("%I:%M %p", &when).ok()?),
        )
    };
    let at = civil::DateTime::strptime("%b %d, %Y %I:%M %p", &when).ok().or_else(today)?;
    Offset::UTC.to_timestamp(at).ok()?.checked_add(SignedDuration::from_mins(1)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reading::replay::{self, Turn};

    const HELLO: &str = "Hello from the mock model.";

    fn turns(name: &str) -> Vec<Turn> {
        replay::turns(CodexEventInterpreter::default(), &replay::events(&format!("codex/{name}")))
    }

    fn turn(name: &str) -> Turn {
        turns(name).remove(0)
    }

    #[test]
    fn each_turn_has_its_own_usage_and_not_the_running_total() {
        let turns = turns("plain");
        assert_eq!(turns.len(), 2);
        for turn in turns {
            let Usage { input_tokens, cached_tokens, output_tokens, cost_usd, .. } =
                turn.outcome.usage;
            assert_eq!(
                (turn.text(), input_tokens, cached_tokens, output_tokens, cost_usd),
                (HELLO, 1200, 200, 50, None)
            );
        }
    }

    #[test]
    fn an_abandoned_reply_is_withdrawn() {
        let turn = turn("cut_recovered");
        assert_eq!((turn.text(), turn.withdrawals, turn.partial_reply.steps.len()), (HELLO, 1, 0));
    }

    #[test]
    fn thinking_and_tools_stay_out_of_the_reply() {
        assert_eq!(turn("thinking").partial_reply.thinking, "Weighing both sides first.");
        let turn = turn("tool");
        assert_eq!(turn.text(), "The command finished.");
        let steps: Vec<_> = turn
            .partial_reply
            .steps
            .iter()
            .map(|s| (s.input.trim(), s.output.as_deref().unwrap()))
            .collect();
        assert_eq!(steps, [("Let me check.", ""), ("echo one; sleep 1; echo two", "one\ntwo\n")]);
    }

    #[test]
    fn failures_are_told_apart_by_their_fields() {
        for (name, kind) in [
            ("err_401", FailureKind::Auth),
            ("err_429", FailureKind::RateLimit),
            ("err_usage_limit", FailureKind::UsageLimit),
            ("err_quota", FailureKind::NoCredit),
            ("err_500", FailureKind::Overloaded),
            ("err_529", FailureKind::Overloaded),
            ("err_cut", FailureKind::Dropped),
            ("err_context", FailureKind::ContextOverflow),
            ("err_model", FailureKind::UnknownModel),
            ("interrupt", FailureKind::Other),
        ] {
            assert_eq!(turn(name).failure().kind, kind, "{name}");
        }
    }

    #[test]
    fn a_usage_limit_has_its_reset_time() {
        assert_eq!(turn("err_usage_limit").failure().retry_at, "2026-12-25T10:08:00Z".parse().ok());
        let next_week = reset_time("Try again at Jan 1st, 2027 9:05 PM.", Timestamp::UNIX_EPOCH);
        assert_eq!(next_week, "2027-01-01T21:06:00Z".parse().ok());
    }

    #[test]
    fn a_stream_with_no_final_event_yields_no_turn() {
        assert!(turns("sigterm").is_empty());
    }

    #[test]
    fn the_reply_matches_the_streamed_text_in_any_event_order() {
        replay::verify_any_order(
            CodexEventInterpreter::default,
            &["codex/plain", "codex/tool", "codex/cut_recovered"],
        );
    }
}
