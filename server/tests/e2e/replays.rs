//! Tests that replay realistic tasks from `data/answers`, whose replies were written by a model.

use std::{fs, path::PathBuf};

use serde_json::Value;
use testkit::{ScriptedReply, TestMachine, assert_has, assert_lacks};

use crate::{source, world};

fn task_folder(task: &str) -> PathBuf {
    source("server/tests/data/answers").join(task)
}

/// Replays the example in the folder named `task`: asks its question with its recorded replies, and
/// returns the contents of the answer file.
fn ask(world: &TestMachine, task: &str) -> String {
    let replies = task_folder(task).join("replies");
    world.mock.respond(move |call| {
        let label = call.label();
        let name = match label.as_str() {
            "Judge" | "Question" => format!("{}-{}", label.to_lowercase(), call.earlier + 1),
            _ => format!("{}-{}", call.body["model"].as_str().unwrap(), &label[label.len() - 1..]),
        };
        ScriptedReply::Say(fs::read_to_string(replies.join(format!("{name}.md"))).unwrap())
    });
    let mut arguments = vec![fs::read_to_string(task_folder(task).join("question.txt")).unwrap()];
    let material = task_folder(task).join("material");
    if material.exists() {
        arguments.push(format!("--context={}", material.display()));
    }
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let line = "ask --seat openai:alpha --seat openai:beta --seat openai:gamma --output answer.md";
    world.start(line, &arguments).finish().exits(0);
    world.read("answer.md")
}

/// Asserts that `answer` contains, unchanged, each line of the judge's `reply` file apart from
/// tags, headings and lines with a citation.
#[track_caller]
fn assert_contains_reply(answer: &str, task: &str, reply: &str) {
    let reply = fs::read_to_string(task_folder(task).join("replies").join(reply)).unwrap();
    let lines =
        reply.lines().filter(|line| !line.starts_with(['<', '#']) && !line.contains(": \""));
    for line in lines {
        assert_has!(answer, line);
    }
    assert_lacks!(answer, "⚠", "<claim>", "Seat 1");
}

fn verdict(world: &TestMachine) -> Value {
    world.report("latest")["verdict"].take()
}

#[test]
fn a_contract_gets_its_clauses_quoted_in_their_sentences() {
    world(|world| {
        let answer = ask(&world, "contract");
        assert_contains_reply(&answer, "contract", "judge-1.md");
        assert_has!(
            answer,
            "“information about a person's physical or mental health”[1]",
            "disagrees: "
        );
        assert_eq!(world.mock.calls().len(), 4);
    });
}

#[test]
fn a_plan_keeps_its_commands_and_its_timeline_after_a_rebuttal() {
    world(|world| {
        let answer = ask(&world, "plan");
        assert_contains_reply(&answer, "plan", "judge-2.md");
        assert_has!(answer, "pg_upgrade", "agrees, after reading the others");
        assert_eq!(world.mock.calls().len(), 8);
    });
}

#[test]
fn code_is_kept_whole_and_a_new_file_is_no_cause_for_a_warning() {
    world(|world| {
        let answer = ask(&world, "code");
        assert_contains_reply(&answer, "code", "judge-1.md");
        assert_has!(answer, "`tests/test_ledger.py`", "def split_bill(");
    });
}

#[test]
fn a_comparison_keeps_its_table() {
    world(|world| {
        let answer = ask(&world, "comparison");
        assert_contains_reply(&answer, "comparison", "judge-2.md");
        assert_has!(verdict(&world)["summary"], "Station Yard");
    });
}

#[test]
fn a_german_question_gets_a_german_answer() {
    world(|world| {
        let answer = ask(&world, "german");
        assert_contains_reply(&answer, "german", "judge-1.md");
        assert_has!(answer, "## Fragen an Sie\n", "### So stellen Sie um");
    });
}

#[test]
fn a_simple_question_gets_a_short_answer() {
    world(|world| {
        assert_contains_reply(&ask(&world, "simple"), "simple", "judge-1.md");
        assert!(verdict(&world)["answer"]["text"].as_str().unwrap().len() < 600);
    });
}

#[test]
fn a_follow_up_to_everyone_refers_to_a_quick_reply() {
    world(|world| {
        assert_contains_reply(&ask(&world, "conversation"), "conversation", "judge-1.md");
        let follow_ups =
            fs::read_to_string(task_folder("conversation").join("follow-ups.txt")).unwrap();
        let (quick, to_everyone) = follow_ups.split_once('\n').unwrap();
        let reply = world.start("question latest", &[quick]).finish().exits(0).stdout;
        assert_contains_reply(&reply, "conversation", "question-1.md");
        let output = world.start("continue latest --quiet", &[to_everyone]).finish().exits(0);
        assert_contains_reply(&output.stdout, "conversation", "judge-2.md");
        for label in ["Seat 12", "Seat 22", "Seat 32", "Judge"] {
            assert_has!(world.mock.call(label).text, "4. **Roof:** you repair the roof");
        }
    });
}
