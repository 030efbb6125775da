//! The mock model's replies in the fault test. Each depends only on its request, so a turn that is
//! run again gets the same reply unless the request was rebuilt wrongly.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use serde_json::{Value, json};
use testkit::{MockModelCall, MockWebsite, ScriptedReply};

use super::code::{BUGS, Bug, FILE};

pub fn reply(call: &MockModelCall) -> ScriptedReply {
    let is_web_tool = |name: &String| name == "web_search" || name == "read_page";
    match call.label().as_str() {
        "Finder" => find(call),
        "Checker" => check(call),
        _ if has_tool(call, "read_file") => research(call),
        label if !call.tools().iter().all(is_web_tool) && call.tool_result().is_none() => {
            // The command overwrites the file, because a turn that is run again may find the file
            // that its first attempt wrote.
            ScriptedReply::Run(format!("echo {label} > {label}.txt"))
        }
        _ => argue(call, &words(call, &[])),
    }
}

fn has_tool(call: &MockModelCall, name: &str) -> bool {
    call.tools().iter().any(|tool| tool == name)
}

/// Returns the results of the tools that have been called in this turn, oldest first.
fn tool_results(call: &MockModelCall) -> Vec<&str> {
    let mut turns = call.history().rsplit(|message| message["role"] == "user");
    let results = turns.next().unwrap().iter().filter(|message| message["role"] == "tool");
    results.map(|message| message["content"].as_str().unwrap()).collect()
}

/// Returns words that include a hash of `results` and of every earlier reply that the seat was sent.
/// If a seat's history is rebuilt wrongly after a fault, the rest of the transcript therefore
/// changes.
fn words(call: &MockModelCall, results: &[&str]) -> String {
    let marks: BTreeSet<&str> =
        call.text.split("mark-").skip(1).filter_map(|rest| rest.get(..16)).collect();
    let mut hasher = DefaultHasher::new();
    (call.label(), marks, results).hash(&mut hasher);
    format!("mark-{:016x} {}", hasher.finish(), "word ".repeat(12))
}

fn stream(text: String) -> ScriptedReply {
    ScriptedReply::SaySlowly(text, Duration::from_millis(25))
}

fn argue(call: &MockModelCall, words: &str) -> ScriptedReply {
    if call.label() != "Judge" || !call.text.contains("<claim>") {
        return stream(words.to_owned());
    }
    let evidence = |turn| json!([{"turn": turn, "quote": "word word word"}]);
    let claim =
        json!({"text": "So", "decisive": true, "holds": evidence(1), "disputes": evidence(2)});
    stream(format!("## Answer\n{words}\n<claim>{claim}</claim>"))
}

/// Looks things up on the web and in the files, and then quotes them. All seats read the same
/// pages, and the judge, which may not search, reads the copies that they have saved.
fn research(call: &MockModelCall) -> ScriptedReply {
    let found = protocol::web_addresses(&call.text).find(|url| url.ends_with(MockWebsite::RESULT));
    let url = found.unwrap_or_default();
    let mut look_ups = Vec::new();
    if has_tool(call, "web_search") {
        look_ups
            .push(("web_search", json!({"query": format!("plans for {}", call.body["model"])})));
    }
    look_ups.extend([
        ("read_page", json!({"url": url})),
        ("read_page", json!({"url": url.replace(MockWebsite::RESULT, "/terms")})),
        ("list_files", json!({})),
        ("search_files", json!({"pattern": "RATE"})),
        ("read_file", json!({"path": "shop/cart.py"})),
    ]);
    let results = tool_results(call);
    if let Some((tool, arguments)) = look_ups.into_iter().nth(results.len()) {
        return ScriptedReply::LookUp(tool, arguments);
    }
    let citations = format!("[{url}: \"costs 12 EUR a month\"] [cart.py:3: \"The rate is fixed\"]");
    argue(call, &format!("{}{citations}", words(call, &results)))
}

/// Has the seat of the model `a` report each bug that no earlier review has. If both seats reported
/// bugs, the findings' numbers would depend on which seat a fault delays.
fn find(call: &MockModelCall) -> ScriptedReply {
    let results = tool_results(call);
    if has_tool(call, "read_file") && results.is_empty() {
        return ScriptedReply::LookUp("read_file", json!({"path": FILE}));
    }
    let is_new = |bug: &&Bug| {
        call.body["model"] == "a" && call.text.contains(bug.line) && !call.text.contains(bug.title)
    };
    let why = words(call, &results);
    let finding = |bug: &Bug| {
        let finding = json!({"file": FILE, "quote": bug.line, "severity": "high", "title": bug.title, "why": why, "fix": "Undo it."});
        format!("<finding>{finding}</finding>\n")
    };
    let findings: String = BUGS.iter().filter(is_new).map(finding).collect();
    stream(if findings.is_empty() { "<finding>null</finding>".to_owned() } else { findings })
}

fn proof() -> Value {
    let test = format!("grep -q 'round(price' {FILE} || {{ echo A cent is lost; exit 1; }}\n");
    let edit = json!({"file": FILE, "old": "int(price", "new": "round(price"});
    json!({"finding": 1, "command": "sh check.sh", "files": {"check.sh": test}, "edits": [edit]})
}

/// Proves the first bug if it has no proof yet, and confirms every bug that is still there.
fn check(call: &MockModelCall) -> ScriptedReply {
    let mut checks = String::new();
    for rest in call.text.split("<candidate number=\"").skip(1) {
        let candidate = rest.split("</candidate>").next().unwrap();
        let is_first_bug = candidate.contains(BUGS[0].title);
        let needs_proof = is_first_bug && !candidate.contains("It has a proof");
        if needs_proof && has_tool(call, "prove") && call.tool_result().is_none() {
            return ScriptedReply::LookUp("prove", proof());
        }
        let is_fixed = is_first_bug && candidate.contains("An earlier review reported this");
        let result = if is_fixed { "fixed" } else { "confirmed" };
        let number: u32 = rest.split('"').next().unwrap().parse().unwrap();
        let check = json!({"finding": number, "result": result, "evidence": words(call, &[])});
        checks += &format!("<check>{check}</check>\n");
    }
    stream(checks)
}
