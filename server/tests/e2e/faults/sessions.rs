//! The single sessions that the fault test runs, and what is compared of a session.

use serde_json::{Value, json};

use super::client::RetryingClient;

/// The command for each kind of session. A session of the first kind is also asked a question once
/// it has ended. Reviews are in the module `histories`.
pub const KINDS: [&str; 7] = [
    "debate Topic --backend openai --max-rounds 3 --contrarian-every 1 --style adversarial",
    "critique Topic --backend openai --max-rounds 3 --tools",
    "chat Topic --backend openai --agents 3 --rounds 3",
    "debate Topic --agent1 claude --agent2 codex --max-rounds 2",
    "prompt Topic --backend openai",
    "ask Topic --seat openai:a --seat openai:b --seat openai:c --rebuttal always",
    "ask Topic --seat openai:a --seat openai:b --web --context shop",
];
/// The number of leading entries in `KINDS` that the earlier release's binary, named by
/// `MODELRUNNER_TEST_RELEASED`, supports.
pub const RELEASED_KINDS: usize = 6;

/// The events that record work which outlives a lost turn, and so must not be stored again by the
/// turn's next attempt.
const STORED_ONCE: [&str; 5] = ["searched", "page_saved", "proved", "retested", "dismissed"];

/// Returns the values at `pointers` in each item of `list`.
fn select(list: &Value, pointers: &[&str]) -> Vec<Value> {
    let values = |item: &Value| {
        let value = |pointer: &&str| item.pointer(&format!("/{pointer}")).cloned();
        pointers.iter().map(|pointer| ((*pointer).to_owned(), json!(value(pointer)))).collect()
    };
    list.as_array().into_iter().flatten().map(values).collect()
}

pub fn comparable_findings(findings: &Value) -> Vec<Value> {
    let finding = ["id", "line", "title", "status", "why", "evidence", "dismissal"];
    let proof = ["proof/files", "proof/patch", "proof/output", "proof/state"];
    select(findings, &[&finding[..], &proof].concat())
}

/// Returns the parts of a session that must be the same whatever faults occurred.
pub fn comparable_fields(client: &RetryingClient, id: &str) -> Value {
    let report = client.get(&format!("sessions/{id}"));
    let export = client.get(&format!("sessions/{id}/export"));
    let count = |kind: &str| {
        let events = export["events"].as_array().unwrap().iter();
        events.filter(|entry| entry["event"]["type"] == kind).count()
    };
    let events: Value = STORED_ONCE.into_iter().map(|kind| (kind, count(kind))).collect();
    json!({
        "status": report["status"],
        "turns": select(&report["turns"], &["number", "round", "seat", "text", "sources"]),
        "questions": select(&report["questions"], &["answer"]),
        "findings": comparable_findings(&report["findings"]),
        "pages": select(&report["pages"], &["url", "digest"]),
        "verdict": report["verdict"],
        "files": report["files"],
        "events": events,
    })
}

/// Asserts that two values are equal. A failure shows only the first part that differs, under `name`
/// and that part's path.
pub fn assert_same(actual: &Value, expected: &Value, name: &str) {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            for (key, value) in expected {
                assert_same(
                    actual.get(key).unwrap_or(&Value::Null),
                    value,
                    &format!("{name}/{key}"),
                );
            }
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            for (index, value) in expected.iter().enumerate() {
                assert_same(&actual[index], value, &format!("{name}/{index}"));
            }
        }
        _ => {}
    }
    assert!(actual == expected, "{name} is\n{actual:#}\nbut an undisturbed run has\n{expected:#}");
}
