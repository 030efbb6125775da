//! Tests of what a review reads: the repository, only what has changed, and all parts at once.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use serde_json::json;
use testkit::{ReplyGate, ScriptedReply, TestMachine, assert_has, assert_lacks, until};

use super::{SEATS, checks, finding, finding_summaries, reply, repository, review, sh};
use crate::world;

const NO_FINDINGS: &str = "<finding>[]</finding>";

/// Creates the [`repository`], with a committed caller of `pay.py` and a file that no seat opens.
fn repository_with_caller(world: &TestMachine) {
    repository(world);
    world.write("shop.py", "total = cents(19.99)\n");
    world.write("other.py", "unopened = 1\n");
    world.write("ignored.txt", "CANARY");
    sh(world, "git add shop.py other.py; git commit -qm Shop");
}

fn script_search_for_callers(world: &TestMachine) {
    world.mock.respond(|call| match call.tool_result() {
        None if !call.tools().is_empty() => {
            ScriptedReply::LookUp("search_files", json!({"pattern": "cents|canary"}))
        }
        Some(found) if found.contains("shop.py:1") => {
            ScriptedReply::LookUp("read_file", json!({"path": "shop.py"}))
        }
        _ => reply(call),
    });
}

#[test]
fn finders_and_checkers_read_the_repository_and_an_export_has_what_they_opened() {
    world(|world| {
        repository_with_caller(&world);
        script_search_for_callers(&world);
        review(&world, "").exits(0);
        for label in ["Finder", "Checker"] {
            let call = world.mock.call(label);
            assert_eq!(call.tools(), ["list_files", "read_file", "search_files"]);
            assert_has!(call.tool_result().unwrap(), "total = cents(19.99)");
            assert_lacks!(call.body, "CANARY");
        }
        let export = world.run("export latest --format json").exits(0).stdout;
        assert_has!(export, "\"shop.py\"");
        assert_lacks!(export, "unopened");

        review(&world, "--diff-only").exits(0);
        assert_eq!(world.mock.call("Finder").tools().len(), 0);
    });
}

#[test]
fn a_review_of_a_plan_can_read_the_code() {
    world(|world| {
        repository_with_caller(&world);
        world.write("../plan.md", "Rename cents, which nothing calls.\n");
        script_search_for_callers(&world);
        review(&world, "../plan.md").exits(0);
        assert_has!(world.mock.call("Finder").tool_result().unwrap(), "total = cents(19.99)");
    });
}

#[test]
fn an_identical_change_makes_no_call_and_a_later_one_reads_only_what_has_changed() {
    world(|world| {
        repository_with_caller(&world);
        world.write("other.py", "unopened = 2\n");
        world.mock.respond(reply);
        let first = review(&world, "--fail-on high --json").exits(3).json();
        let calls = world.mock.calls().len();

        let second = review(&world, "--fail-on high --json").exits(3).json();
        assert_eq!(world.mock.calls().len(), calls);
        assert_eq!(finding_summaries(&first)[0], "1 confirmed new 2");
        assert_eq!(finding_summaries(&second)[0], "1 confirmed old 2");

        world.write("other.py", "unopened = 3\n");
        world.mock.respond(|call| {
            if call.label() == "Finder" { ScriptedReply::say(NO_FINDINGS) } else { reply(call) }
        });
        let estimate = review(&world, "--dry-run").exits(0).stdout;
        assert_has!(
            estimate,
            "Would be sent:\n  other.py\n",
            "Unchanged since the last review:\n  pay.py\n"
        );
        review(&world, "--fail-on high").exits(3);
        assert_has!(world.mock.call("Finder").text, "unopened = 3");
        assert_lacks!(world.mock.call("Finder").text, "name.strip()");

        for flags in ["--again", "--seat openai:third", "--diff-only"] {
            let finders =
                || world.mock.calls().iter().filter(|call| call.label() == "Finder").count();
            let before = finders();
            review(&world, flags).exits(0);
            assert!(finders() > before, "{flags}");
            assert_has!(world.mock.call("Finder").text, "name.strip()");
        }
    });
}

#[test]
fn a_fault_outside_the_change_is_found_again_when_its_fix_is_undone() {
    world(|world| {
        repository_with_caller(&world);
        let in_caller = finding("total = cents(19.99)", "high", "The total is one short")
            .replace("pay.py", "shop.py");
        let is_fixed = Arc::new(AtomicBool::new(false));
        let sees_fix = is_fixed.clone();
        world.mock.respond(move |call| match (call.label().as_str(), sees_fix.load(SeqCst)) {
            ("Finder", false) if call.text.contains("name.strip()") => {
                ScriptedReply::say(&in_caller)
            }
            ("Finder", _) => ScriptedReply::say(NO_FINDINGS),
            (_, false) => checks(call, |_| "confirmed"),
            (_, true) => checks(call, |_| "fixed"),
        });
        for (other, has_fix, code) in [(1, false, 3), (2, true, 0), (1, false, 3)] {
            world.write("other.py", format!("unopened = {other}\n"));
            is_fixed.store(has_fix, SeqCst);
            review(&world, "--fail-on high").exits(code);
        }
    });
}

#[test]
fn a_review_that_did_not_finish_spares_no_file() {
    world(|world| {
        repository(&world);
        world.mock.respond(|_| ScriptedReply::Fail("bad key", None));
        review(&world, "").exits(1);
        world.mock.respond(reply);
        review(&world, "--fail-on high").exits(3);
    });
}

#[test]
fn generated_files_are_listed_and_not_sent() {
    world(|world| {
        repository(&world);
        world.write("package-lock.json", "{\"locked\": 1}\n");
        world.write("notes.md", "Some notes.\n");
        world.mock.respond(reply);
        assert_has!(
            review(&world, "--exclude '*.md'").exits(0).stdout,
            "package-lock.json",
            "notes.md"
        );
        assert_lacks!(world.mock.call("Finder").text, "locked", "Some notes.");
        review(&world, "--include package-lock.json").exits(0);
        assert_has!(world.mock.call("Finder").text, "locked", "Some notes.");
    });
}

#[test]
fn the_parts_of_a_large_change_are_read_at_once() {
    world(|world| {
        repository(&world);
        world.configure("[limits]\nchange_part_bytes = 10_000\n");
        for number in 0..3 {
            world.write(format!("part{number}.py"), "value = compute(2)\n".repeat(300));
        }
        let gate = ReplyGate::default();
        let held = gate.clone();
        world.mock.respond(move |_| {
            ScriptedReply::Hold(String::new(), held.clone(), NO_FINDINGS.to_owned())
        });
        let command = world.shell(&format!("exec modelrunner review {SEATS}"));
        until("both seats to start on three parts", || {
            (world.mock.calls().len() == 6).then_some(())
        });
        gate.open();
        command.finish().exits(0);
        assert_eq!(world.mock.calls().len(), 6);
    });
}
