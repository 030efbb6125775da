//! Tests of the `review` command on real git repositories.

mod command;
mod gate;
mod history;
mod interfaces;
mod ledger;
mod projects;
mod proofs;
mod reading;
mod recipes;
mod tools;

use serde_json::{Value, json};
use testkit::{MockModelCall, ScriptedReply, TestMachine};

const SEATS: &str = "--seat openai:gpt --seat openai:qwen";
const BEFORE: &str =
    "def cents(price):\n    return round(price * 100)\n\n\ndef label(name):\n    return name\n";
const AFTER: &str = "def cents(price):\n    return int(price * 100)\n\n\ndef label(name):\n    return name.strip()\n";

/// Creates a repository on `main` with one commit and an uncommitted edit to `pay.py`.
fn repository(world: &TestMachine) {
    world.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    world.write("pay.py", BEFORE);
    world.write(".gitignore", "ignored.txt\n*.sarif\n");
    sh(world, "git init -qb main; git add -A; git commit -qm First");
    world.write("pay.py", AFTER);
}

#[track_caller]
fn sh(world: &TestMachine, script: &str) -> String {
    world.shell(script).finish().exits(0).stdout
}

#[track_caller]
fn review(world: &TestMachine, flags: &str) -> testkit::CommandOutput {
    world.shell(&format!("exec modelrunner review {SEATS} {flags}")).finish()
}

fn finding(quote: &str, severity: &str, title: &str) -> String {
    let finding = json!({"file": "pay.py", "line": 40, "quote": quote, "severity": severity, "title": title, "why": "19.99 gives 1998.", "fix": "Round it."});
    format!("<finding>{finding}</finding>\n")
}

/// Returns the reply of a seat that checks findings, with one check for each candidate finding in
/// `call`. `decide` maps a candidate's text to its result, such as `refuted`.
fn checks(call: &MockModelCall, decide: impl Fn(&str) -> &'static str) -> ScriptedReply {
    let check = |rest: &str| {
        let result = decide(rest.split("</candidate>").next().unwrap());
        let number: u32 = rest.split('"').next().unwrap().parse().unwrap();
        let check = json!({"finding": number, "result": result, "of": number - 1, "evidence": format!("It is {result} by reading.")});
        format!("<check>{check}</check>\n")
    };
    ScriptedReply::Say(call.text.split("<candidate number=\"").skip(1).map(check).collect())
}

/// Returns the mock's reply. Both seats report the real bug in different words, and the second also
/// reports a bug that does not exist.
fn reply(call: &MockModelCall) -> ScriptedReply {
    let truncated = |title| finding("return int(price * 100)", "high", title);
    match (call.label().as_str(), call.body["model"].as_str()) {
        ("Finder", Some("gpt")) => ScriptedReply::Say(truncated("Cents are truncated")),
        ("Finder", _) => ScriptedReply::Say(
            truncated("A cent is <b>lost</b>")
                + &finding("return name.strip()", "medium", "Strip fails on a name"),
        ),
        ("Checker", _) => checks(call, |text| match text.lines().nth(2).unwrap() {
            "Strip fails on a name" => "refuted",
            "A cent is <b>lost</b>" if call.text.contains(": Cents are truncated") => "duplicate",
            _ => "confirmed",
        }),
        _ => call.plain(),
    }
}

/// Summarises each finding as its id, status, age and line, such as `1 confirmed new 2`.
fn finding_summaries(report: &Value) -> Vec<String> {
    let one = |it: &Value| {
        let age = if it["new"] == true { "new" } else { "old" };
        format!("{} {} {age} {}", it["id"], it["status"].as_str().unwrap(), it["line"])
    };
    report["findings"].as_array().unwrap().iter().map(one).collect()
}
