//! One request to the mock, read the same way whichever API it came through.

use std::time::Instant;

use axum::http::HeaderMap;
use serde_json::Value;

use super::ScriptedReply;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MockApiProtocol {
    /// Anthropic's Messages API, which Claude Code uses.
    Messages,
    /// OpenAI's Responses API, which Codex uses.
    Responses,
    Chat,
    Gemini,
}

#[derive(Debug, Clone)]
pub struct MockModelCall {
    pub api: MockApiProtocol,
    pub body: Value,
    /// The key or token, without "Bearer".
    pub credential: String,
    /// All the text in the request.
    pub text: String,
    /// The number of earlier calls that had the same [`Self::label`], such as the same seat and
    /// round.
    pub earlier: usize,
    pub at: Instant,
    label: String,
    headers: HeaderMap,
}

impl MockModelCall {
    pub(super) fn new(path: &str, headers: &HeaderMap, body: Value) -> Self {
        let api = match path.rsplit('/').next() {
            Some("messages" | "invoke-with-response-stream") => MockApiProtocol::Messages,
            Some("responses") => MockApiProtocol::Responses,
            _ if path.starts_with("/v1beta/") => MockApiProtocol::Gemini,
            _ => MockApiProtocol::Chat,
        };
        let credential = ["x-api-key", "x-goog-api-key", "authorization"]
            .iter()
            .find_map(|name| headers.get(*name)?.to_str().ok());
        let credential = credential.unwrap_or_default().trim_start_matches("Bearer ").to_owned();
        let text: String =
            ["system", "systemInstruction", "instructions", "messages", "input", "contents"]
                .iter()
                .map(|key| text_in(&body[key]))
                .collect();
        let label = label_of(&text);
        let headers = headers.clone();
        Self { api, credential, label, headers, text, body, earlier: 0, at: Instant::now() }
    }

    /// Returns a header's value, or an empty string if the request has no such header.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Returns a label for the call. This is the seat and round, such as `A1`, `Critic2` or
    /// `Pragmatist1`, or a role such as `Judge`, `Question`, `Summary` or `Assistant`.
    pub fn label(&self) -> String {
        self.label.clone()
    }

    /// Returns the default reply, which is "Words of" followed by the call's label.
    pub fn plain(&self) -> ScriptedReply {
        ScriptedReply::Say(format!("Words of {}.", self.label))
    }

    pub fn history(&self) -> &[Value] {
        ["messages", "input", "contents"]
            .iter()
            .find_map(|name| self.body[name].as_array())
            .unwrap()
    }

    /// Returns the names of the tools that the request offers.
    pub fn tools(&self) -> Vec<String> {
        fn names(tools: &Value, found: &mut Vec<String>) {
            for tool in tools.as_array().into_iter().flatten() {
                match [&tool["name"], &tool["function"]["name"], &tool["type"]]
                    .iter()
                    .find_map(|name| name.as_str())
                {
                    None if tool["functionDeclarations"].is_array() => {
                        names(&tool["functionDeclarations"], found)
                    }
                    Some(_) if tool["tools"].is_array() => names(&tool["tools"], found),
                    name => found.extend(name.map(str::to_owned)),
                }
            }
        }
        let mut found = Vec::new();
        for holder in self.history().iter().chain([&self.body]) {
            names(&holder["tools"], &mut found);
        }
        found
    }

    /// Returns the tool's output, if this request carries the result of a tool call.
    pub fn tool_result(&self) -> Option<String> {
        let last = self
            .history()
            .iter()
            .rfind(|item| item["role"] != "system" && item["role"] != "developer")?;
        let blocks = last["content"].as_array().into_iter().flatten();
        let in_block = blocks.into_iter().find(|block| block["type"] == "tool_result");
        let whole =
            (last["role"] == "tool" || last["type"] == "function_call_output").then_some(last);
        let in_part = last["parts"][0].pointer("/functionResponse/response").map(Value::to_string);
        in_block.or(whole).map(text_in).or(in_part)
    }

    /// Returns a reply that calls the shell tool with `command` or, if this request already carries
    /// a tool's result, the default reply.
    pub fn run_then_answer(&self, command: &str) -> ScriptedReply {
        if self.tool_result().is_some() {
            self.plain()
        } else {
            ScriptedReply::Run(command.to_owned())
        }
    }
}

fn text_in(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_in).collect(),
        Value::Object(fields) => ["text", "content", "output", "parts"]
            .iter()
            .filter_map(|key| fields.get(*key))
            .map(text_in)
            .collect(),
        _ => String::new(),
    }
}

fn label_of(text: &str) -> String {
    let seats = [
        ("You summarise the early rounds", "Summary"),
        ("has a question for you", "Question"),
        ("You write the verdict", "Judge"),
        ("You review a change", "Finder"),
        ("Reviewers have reported faults", "Checker"),
        ("Answer the request directly", "Assistant"),
        ("You are the contrarian in", "Contrarian"),
        ("You are the creator", "Creator"),
        ("You are the critic", "Critic"),
        ("\nYou are A", "A"),
        ("\nYou are B", "B"),
    ];
    let panelist = text.split_once("know you as \"").and_then(|(_, rest)| rest.split('"').next());
    let seat = seats
        .iter()
        .find(|(words, _)| text.contains(words))
        .map(|(_, seat)| *seat)
        .or(panelist)
        .unwrap_or("Other");
    let round = text.rsplit_once("\nRound ").and_then(|(_, rest)| rest.split(' ').next());
    format!("{seat}{}", round.unwrap_or_default())
}
