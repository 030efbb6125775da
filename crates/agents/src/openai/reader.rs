//! The chunks of one chat completion.

use std::collections::HashMap;

use protocol::{Cut, Failure, FailureKind, Usage};
use serde_json::{Value, json};

use crate::{
    Signal,
    http::failure_in,
    reading::{Reading, count_of, items_of, text_of},
};

const MOST_CALLS: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub model: Option<String>,
    pub calls: Vec<ToolCall>,
    pub cut: Option<Cut>,
    pub finished: bool,
    usage: Usage,
    /// Where in `calls` each of the server's indexes stands now.
    places: HashMap<u64, usize>,
}

#[derive(Debug, Default)]
pub(crate) struct ToolCall {
    pub id: String,
    name: String,
    pub arguments: String,
}

impl ToolCall {
    pub fn command(&self) -> Option<String> {
        let arguments: Value =
            serde_json::from_str(&self.arguments).ok().filter(|_| self.name == "shell")?;
        Some(arguments["command"].as_str()?.to_owned())
    }

    /// Servers refuse a history in which a call's arguments are not an object.
    pub fn to_json(&self) -> Value {
        let is_sound =
            serde_json::from_str(&self.arguments).is_ok_and(|all: Value| all.is_object());
        let arguments = if is_sound { &self.arguments } else { "{}" };
        json!({"id": self.id, "type": "function", "function": {"name": self.name, "arguments": arguments}})
    }
}

impl Answer {
    pub fn read(&mut self, chunk: &Value, reading: &mut Reading) -> Result<(), Failure> {
        if !chunk["error"].is_null() {
            return Err(failure_in(chunk, 500));
        }
        reading.signal(Signal::Alive);
        self.model = chunk["model"]
            .as_str()
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .or(self.model.take());
        if let usage @ Value::Object(_) = &chunk["usage"] {
            self.usage = Usage {
                input_tokens: count_of(&usage["prompt_tokens"]),
                cached_tokens: count_of(&usage["prompt_tokens_details"]["cached_tokens"]),
                output_tokens: count_of(&usage["completion_tokens"]),
                cost_usd: usage["cost"].as_f64().filter(|cost| *cost >= 0.0),
                ..Usage::default()
            };
        }

        let choice = &chunk["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        reading
            .thinking(delta["reasoning_content"].as_str().unwrap_or(text_of(&delta["reasoning"])));
        reading.text(text_of(&delta["content"]));
        for (position, part) in items_of(&delta["tool_calls"]).iter().enumerate() {
            self.extend_call(part["index"].as_u64().unwrap_or(position as u64), part);
        }
        let reason = text_of(&choice["finish_reason"]);
        self.finished |= !reason.is_empty();
        match reason {
            _ if !text_of(&delta["refusal"]).is_empty() => {
                Err(Failure::new(FailureKind::Refusal, "The model refused"))
            }
            "content_filter" => {
                Err(Failure::new(FailureKind::Refusal, "A content filter stopped the reply"))
            }
            "error" => Err(Failure::new(FailureKind::Dropped, "The reply broke off")),
            "length" => {
                self.cut = Some(Cut::OutputLimit);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Some servers give every call the same index, or none. A new id and name then start a new call.
    fn extend_call(&mut self, index: u64, part: &Value) {
        let (id, name) = (text_of(&part["id"]), text_of(&part["function"]["name"]));
        let goes_on = |place: &usize| {
            let call = &self.calls[*place];
            id.is_empty() || id == call.id || name.is_empty() || call.name.is_empty()
        };
        let place = self.places.get(&index).copied().filter(goes_on).unwrap_or(self.calls.len());
        if place == self.calls.len() && place < MOST_CALLS {
            self.calls.push(ToolCall { id: format!("call_{place}"), ..ToolCall::default() });
            self.places.insert(index, place);
        }
        let Some(call) = self.calls.get_mut(place) else { return };
        if !id.is_empty() {
            id.clone_into(&mut call.id);
        }
        call.name.push_str(name);
        call.arguments.push_str(text_of(&part["function"]["arguments"]));
    }

    pub fn add_usage_to(&self, total: &mut Usage) {
        total.input_tokens += self.usage.input_tokens;
        total.cached_tokens += self.usage.cached_tokens;
        total.output_tokens += self.usage.output_tokens;
        if let Some(cost) = self.usage.cost_usd {
            *total.cost_usd.get_or_insert(0.0) += cost;
        }
    }
}

/// The thinking that a server with no parser for it leaves at the start of a reply, and the rest.
/// Some templates write the opening tag themselves, so that only the closing one arrives.
pub(super) fn split_thinking(text: &str) -> Option<(&str, &str)> {
    let (thought, reply) = match text.trim_start().strip_prefix("<think>") {
        Some(rest) => rest.split_once("</think>").unwrap_or((rest, "")),
        None => text.split_once("\n</think>\n").filter(|(before, _)| {
            !before.contains("<think>") && before.matches("```").count().is_multiple_of(2)
        })?,
    };
    Some((thought.trim(), reply.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broken_arguments_are_not_sent_back() {
        for (arguments, sent) in
            [(r#"{"command": "ls"#, "{}"), ("[]", "{}"), (r#"{"a": 1}"#, r#"{"a": 1}"#)]
        {
            let call = ToolCall { arguments: arguments.to_owned(), ..ToolCall::default() };
            assert_eq!(call.to_json()["function"]["arguments"], sent);
        }
    }

    #[test]
    fn thinking_is_found_with_or_without_its_opening_tag() {
        assert_eq!(split_thinking(" <think>Hm.</think> Yes."), Some(("Hm.", "Yes.")));
        assert_eq!(split_thinking("<think>Hm."), Some(("Hm.", "")));
        assert_eq!(split_thinking("Hm.\n</think>\n\nYes."), Some(("Hm.", "Yes.")));
        for reply in
            ["It ends in </think>.", "So:\n```\n</think>\n```", "So:\n<think>\n</think>\nYes."]
        {
            assert_eq!(split_thinking(reply), None, "{reply}");
        }
    }

    #[test]
    fn calls_stay_apart_however_a_server_numbers_them() {
        let whole = |index: Value, id: &str, command: &str| {
            let arguments = json!({"command": command}).to_string();
            json!({"index": index, "id": id, "function": {"name": "shell", "arguments": arguments}})
        };
        let in_pieces = [
            json!({"index": 0, "id": "a", "function": {"name": "shell", "arguments": "{\"command\""}}),
            whole(json!(1), "b", "two"),
            json!({"index": 0, "function": {"arguments": ": \"one\"}"}}),
        ];
        let numbered = |first, second| vec![whole(first, "a", "one"), whole(second, "b", "two")];
        for parts in [
            in_pieces.to_vec(),
            numbered(json!(0), json!(0)),
            numbered(json!(1), json!(2)),
            numbered(Value::Null, Value::Null),
        ] {
            let (signals, _heard) = tokio::sync::mpsc::unbounded_channel();
            let (mut answer, mut reading) = (Answer::default(), Reading::new(&signals));
            for part in parts {
                answer
                    .read(&json!({"choices": [{"delta": {"tool_calls": [part]}}]}), &mut reading)
                    .unwrap();
            }
            let commands: Vec<String> = answer.calls.iter().filter_map(ToolCall::command).collect();
            assert_eq!(commands, ["one", "two"]);
        }
    }
}
