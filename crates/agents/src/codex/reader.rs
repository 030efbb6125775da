//! `codex app-server`'s notifications. Unknown methods and fields are ignored.

use jiff::{SignedDuration, Timestamp, civil, tz::Offset};
use protocol::{Failure, FailureKind, ToolKind, Truncation, Usage};
use serde_json::Value;

use crate::{
    Outcome, Signal,
    http::kind_of_status,
    reading::{Reader, Reading, count_of, items_of, text_of},
};

#[derive(Debug, Default)]
pub(crate) struct CodexReader {
    model: Option<String>,
    /// Codex's usage is a running total for the thread.
    total: Usage,
    total_before_turn: Usage,
    /// A message has started and has not been completed.
    writing: bool,
    resets_at: Option<Timestamp>,
}

impl CodexReader {
    pub fn new(model: Option<&str>) -> Self {
        Self { model: model.map(str::to_owned), ..Self::default() }
    }
}

impl Reader for CodexReader {
    fn read(&mut self, message: &Value, reading: &mut Reading) -> Option<Outcome> {
        let params = &message["params"];
        match text_of(&message["method"]) {
            "item/agentMessage/delta" => reading.text(text_of(&params["delta"])),
            "item/reasoning/summaryTextDelta" => reading.thinking(text_of(&params["delta"])),
            "item/reasoning/summaryPartAdded" if params["summaryIndex"] != 0 => {
                reading.thinking("\n\n")
            }
            "item/started" => self.started(&params["item"], reading),
            "item/completed" => self.completed(&params["item"], reading),
            // The open message will never complete. A new one takes its place.
            "error" if params["willRetry"] == true && std::mem::take(&mut self.writing) => {
                reading.settle("")
            }
            "thread/tokenUsage/updated" => {
                let total = &params["tokenUsage"]["total"];
                self.total.input_tokens = count_of(&total["inputTokens"]);
                self.total.cached_tokens = count_of(&total["cachedInputTokens"]);
                self.total.output_tokens = count_of(&total["outputTokens"]);
            }
            "account/rateLimits/updated" => {
                let windows = ["primary", "secondary"].map(|name| &params["rateLimits"][name]);
                let spent =
                    windows.into_iter().filter(|window| count_of(&window["usedPercent"]) >= 100);
                self.resets_at = spent
                    .filter_map(|w| Timestamp::from_second(w["resetsAt"].as_i64()?).ok())
                    .max();
            }
            "turn/completed" => return Some(self.finish(&params["turn"], reading)),
            // The only request that is open during a turn is the one that started it.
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

impl CodexReader {
    fn started(&mut self, item: &Value, reading: &mut Reading) {
        if item["type"] != "userMessage" {
            reading.signal(Signal::Accepted);
        }
        if item["type"] == "agentMessage" {
            self.writing = true;
            reading.aside();
        } else if let Some((kind, input)) = describe(item) {
            reading.start_step(text_of(&item["id"]), kind, &input);
        }
    }

    fn completed(&mut self, item: &Value, reading: &mut Reading) {
        if item["type"] == "agentMessage" {
            self.writing = false;
            return reading.settle(text_of(&item["text"]));
        }
        let Some((kind, input)) = describe(item) else { return };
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
        // A search names its query only when it completes.
        reading.start_step(text_of(&item["id"]), kind, &input);
        let failed = matches!(text_of(&item["status"]), "failed" | "declined")
            || item["exitCode"].as_i64().is_some_and(|code| code != 0);
        reading.finish_step(text_of(&item["id"]), &output, failed);
    }

    fn finish(&mut self, turn: &Value, reading: &mut Reading) -> Outcome {
        let before = std::mem::replace(&mut self.total_before_turn, self.total);
        let usage = Usage {
            input_tokens: self.total.input_tokens.saturating_sub(before.input_tokens),
            cached_tokens: self.total.cached_tokens.saturating_sub(before.cached_tokens),
            output_tokens: self.total.output_tokens.saturating_sub(before.output_tokens),
            ..Usage::default()
        };
        self.writing = false;
        if turn["status"] == "completed" {
            return reading.finish(self.model.clone(), None, usage);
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
        // Codex files the last three under "other", so only its error message tells them apart.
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
            // A model that the ChatGPT plan lacks is a plain 400.
            _ if message.contains("model is not supported") => FailureKind::UnknownModel,
            _ if info.is_object() => status.map_or(FailureKind::Dropped, kind_of_status),
            _ if message.ends_with("reason: max_output_tokens") => {
                return reading.finish(self.model.clone(), Some(Truncation::OutputLimit), usage);
            }
            _ if message.ends_with("reason: content_filter") => FailureKind::Refusal,
            _ if message.starts_with("stream disconnected") => FailureKind::Dropped,
            _ => FailureKind::Other,
        };
        Outcome { result: Err(Failure::new(kind, message).until(resets_at)), usage }
    }
}

fn describe(item: &Value) -> Option<(ToolKind, String)> {
    Some(match text_of(&item["type"]) {
        "commandExecution" => {
            let as_written = match items_of(&item["commandActions"]) {
                [only] if only["type"] == "unknown" => only["command"].as_str(),
                _ => None,
            };
            (ToolKind::Command, as_written.unwrap_or(text_of(&item["command"])).to_owned())
        }
        "dynamicToolCall" => (ToolKind::Command, text_of(&item["arguments"]["command"]).to_owned()),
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

/// Reads `try again at 10:07 AM.` or `try again at Dec 27th, 2026 9:00 PM.`, both in UTC. Codex
/// drops the seconds, so the answer is the end of that minute.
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
        replay::turns(CodexReader::default(), &replay::events(&format!("codex/{name}")))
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
        assert_eq!((turn.text(), turn.withdrawals, turn.draft.steps.len()), (HELLO, 1, 0));
    }

    #[test]
    fn thinking_and_tools_stay_out_of_the_reply() {
        assert_eq!(turn("thinking").draft.thinking, "Weighing both sides first.");
        let turn = turn("tool");
        assert_eq!(turn.text(), "The command finished.");
        let steps: Vec<_> = turn
            .draft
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
    fn a_stream_with_no_final_event_is_no_turn() {
        assert!(turns("sigterm").is_empty());
    }

    #[test]
    fn events_in_any_order_do_no_harm() {
        replay::check_any_order(
            CodexReader::default,
            &["codex/plain", "codex/tool", "codex/cut_recovered"],
        );
    }
}
