//! The sessions that the fault test runs, and the mock model's replies in them.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use serde_json::{Value, json};
use testkit::{MockModelCall, ScriptedReply};

/// The command for each kind of session. A session of the first kind is also asked a question once
/// it has ended.
pub const KINDS: [&str; 7] = [
    "debate Topic --backend openai --max-rounds 3 --contrarian-every 1 --style adversarial",
    "critique Topic --backend openai --max-rounds 3 --tools",
    "chat Topic --backend openai --agents 3 --rounds 3",
    "debate Topic --agent1 claude --agent2 codex --max-rounds 2",
    "prompt Topic --backend openai",
    "ask Topic --seat openai:a --seat openai:b --seat openai:c --rebuttal always",
    "review --diff change.diff --branch BRANCH --seat openai:a --seat openai:b",
];
/// The number of leading entries in `KINDS` that the earlier release's binary, named by
/// `MODELRUNNER_TEST_RELEASED`, supports.
pub const RELEASED_KINDS: usize = 5;
pub const CHANGE: &str = "--- a/pay.py\n+++ b/pay.py\n@@ -1 +1 @@\n-cents = round(price * 100)\n+cents = int(price * 100)\n";

/// Returns the mock's reply, which includes a hash of every earlier reply that the seat was sent.
/// If a seat's history is rebuilt wrongly after a fault, the rest of the transcript therefore
/// changes.
pub fn reply(call: &MockModelCall) -> ScriptedReply {
    if !call.tools().is_empty() && call.tool_result().is_none() {
        // The command overwrites the file, because a turn that is run again may find the file that
        // its first attempt wrote.
        return ScriptedReply::Run(format!("echo {0} > {0}.txt", call.label()));
    }
    let marks: BTreeSet<&str> =
        call.text.split("mark-").skip(1).filter_map(|rest| rest.get(..16)).collect();
    let mut hasher = DefaultHasher::new();
    (call.label(), marks).hash(&mut hasher);
    let words = format!("mark-{:016x} {}", hasher.finish(), "word ".repeat(12));
    let evidence = |turn| json!([{"turn": turn, "quote": "word word word"}]);
    let text = match call.label().as_str() {
        "Judge" if call.text.contains("<claim>") => {
            let claim = json!({"text": "So", "decisive": true, "holds": evidence(1), "disputes": evidence(2)});
            format!("## Answer\n{words}\n<claim>{claim}</claim>")
        }
        "Finder" => {
            let finding = json!({"file": "pay.py", "line": 1, "quote": "cents = int(price * 100)", "severity": "high",
                "title": "Truncated", "why": words, "fix": "Round it."});
            format!("<finding>{finding}</finding>")
        }
        "Checker" => {
            format!(
                "<check>{}</check>",
                json!({"finding": 1, "result": "confirmed", "evidence": words})
            )
        }
        _ => words,
    };
    ScriptedReply::SaySlowly(text, Duration::from_millis(25))
}

/// Returns the parts of a session's report that must be the same whatever faults occurred.
pub fn comparable_fields(report: &Value) -> Value {
    let each = |list: &str, fields: &[&str]| -> Vec<Vec<Value>> {
        let items = report[list].as_array().into_iter().flatten();
        items.map(|item| fields.iter().map(|field| item[field].clone()).collect()).collect()
    };
    json!([
        report["status"],
        each("turns", &["number", "round", "seat", "text"]),
        each("questions", &["answer"]),
        each("findings", &["title", "status", "why"]),
        report["verdict"],
        report["files"]
    ])
}
