//! Runs a council and a review of realistic length, and opens their pages.

use serde_json::json;
use testkit::{MockModelCall, ScriptedReply};

use crate::{source, world};

fn text(name: &str) -> String {
    std::fs::read_to_string(source(&format!("server/tests/data/showcase/{name}"))).unwrap()
}

fn checks(call: &MockModelCall) -> String {
    let check = |candidate: &str| {
        let evidence = if candidate.split("</candidate>").next().unwrap().contains("twice") {
            "The old call passed a key. The loop sends the same refund with none."
        } else {
            "int(19.99 * 100) is 1998."
        };
        let check = json!({"finding": candidate.split('"').next(), "result": "confirmed", "evidence": evidence});
        format!("<check>{check}</check>\n")
    };
    call.text.split("<candidate number=\"").skip(1).map(check).collect()
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn a_council_and_a_review_open_on_their_results() {
    world(|world| {
        world.mock.respond(|call| {
            ScriptedReply::Say(
                match (call.label().as_str(), call.body["model"].as_str().unwrap()) {
                    ("Judge", _) => text("judge.md"),
                    ("Finder", "one") => text("findings.md"),
                    ("Finder", _) => "<finding>null</finding>".to_owned(),
                    ("Checker", _) => checks(call),
                    (_, "one") => text("seat-1.md"),
                    (_, "two") => text("seat-2.md"),
                    _ => text("seat-3.md"),
                },
            )
        });
        world.configure(&format!("[backends.scripted]\nbase_url = '{}/v1'\n", world.mock.url()));
        world.with("DIFF", text("change.diff")).browse("showcase.js");
    });
}
