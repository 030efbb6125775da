//! Tests that `--fail-on` never passes by mistake, and never fails in a way that the user cannot
//! resolve.

use serde_json::{Value, json};
use testkit::{ReplyGate, ScriptedReply, TestMachine, assert_has, assert_lacks};

use super::{AFTER, BEFORE, checks, finding, finding_summaries, repository, review, sh};
use crate::world;

const NO_FINDINGS: &str = "<finding>null</finding>";
const FAULTY_LINE: &str = "return int(price * 100)";

/// Scripts the mock so that the first seat reports `found`, and the seats that check findings give
/// each one the result that `decide` returns.
fn script(world: &TestMachine, found: impl Into<String>, decide: fn(&str) -> &'static str) {
    let found = found.into();
    world.mock.respond(move |call| match call.label().as_str() {
        "Finder" if call.body["model"] == "gpt" => ScriptedReply::say(&found),
        "Finder" => ScriptedReply::say(NO_FINDINGS),
        _ => checks(call, decide),
    });
}

fn confirm(_: &str) -> &'static str {
    "confirmed"
}

#[track_caller]
fn gate(world: &TestMachine, flags: &str, code: i32) -> Value {
    review(world, &format!("--fail-on high --json {flags}")).exits(code).json()
}

/// Creates a repository whose first review has confirmed one finding of high severity.
fn with_finding(world: &TestMachine) {
    repository(world);
    script(world, finding(FAULTY_LINE, "high", "Cents are truncated"), confirm);
    gate(world, "", 3);
    script(world, NO_FINDINGS, confirm);
}

#[test]
fn a_new_fault_on_the_line_of_an_old_finding_is_a_new_finding() {
    world(|world| {
        repository(&world);
        for branch in ["open", "refuted", "dismissed"] {
            let decide: fn(&str) -> &'static str =
                if branch == "refuted" { |_| "refuted" } else { confirm };
            script(&world, finding(FAULTY_LINE, "low", "Rounding is off"), decide);
            gate(&world, &format!("--branch {branch}"), 0);
            if branch == "dismissed" {
                world.run("dismiss latest 1").exits(0);
            }
            script(&world, finding(FAULTY_LINE, "high", "A negative price is paid out"), confirm);
            assert_eq!(
                finding_summaries(&gate(&world, &format!("--again --branch {branch}"), 3))[0],
                "2 confirmed new 2"
            );
        }
    });
}

#[test]
fn a_finding_whose_lines_change_is_checked_on_the_new_code_and_keeps_its_number() {
    world(|world| {
        with_finding(&world);
        world.write("pay.py", AFTER.replace("100)", "100)  # fine"));
        assert_eq!(finding_summaries(&gate(&world, "", 3)), ["1 confirmed old 2"]);
        assert_has!(
            world.mock.call("Checker").text,
            "have changed",
            "other code:\n    return int(price * 100)  # fine"
        );

        script(&world, finding("# good", "high", "Cents are truncated"), confirm);
        world.write("pay.py", AFTER.replace("100)", "100)  # good"));
        assert_eq!(finding_summaries(&gate(&world, "", 3)), ["1 confirmed old 2"]);

        world.write("pay.py", AFTER.replace("int(", "round("));
        script(&world, NO_FINDINGS, |_| "unverified");
        assert_eq!(finding_summaries(&gate(&world, "", 3)), ["1 confirmed old 2"]);
        script(&world, NO_FINDINGS, |_| "fixed");
        assert_eq!(finding_summaries(&gate(&world, "--again", 0)), ["1 fixed old 2"]);
        assert_eq!(finding_summaries(&gate(&world, "", 0)), [""; 0]);
    });
}

#[test]
fn a_finding_that_a_review_cannot_see_stays_open() {
    world(|world| {
        with_finding(&world);
        script(&world, NO_FINDINGS, |_| "fixed");
        let calls = world.mock.labels().matches("Checker").count();
        world
            .write("../later.patch", "--- a/pay.py\n+++ b/pay.py\n@@ -40 +40 @@\n-x = 1\n+x = 2\n");
        assert_eq!(
            finding_summaries(&gate(&world, "--diff ../later.patch", 3)),
            ["1 confirmed old 2"]
        );
        world.write("pay.py", format!("{AFTER}\0"));
        let report = gate(&world, "", 3);
        assert_eq!(finding_summaries(&report), ["1 confirmed old 2"]);
        assert_eq!(report["unread"][0]["blocks"], true);
        assert_eq!(world.mock.labels().matches("Checker").count(), calls);
        gate(&world, "--branch other", 1);

        // The bug is not staged, so `--staged` passes, but its finding stays open on the branch.
        world.write("pay.py", AFTER);
        gate(&world, "--staged", 0);
        script(&world, NO_FINDINGS, confirm);
        sh(&world, "git commit -qam Second");
        assert_eq!(finding_summaries(&gate(&world, "", 3)), ["1 confirmed old 2"]);
        sh(&world, "git rm -q pay.py");
        assert_eq!(finding_summaries(&gate(&world, "", 0)), ["1 fixed old 2"]);
    });
}

#[test]
fn one_fault_in_three_places_is_open_while_any_remains() {
    world(|world| {
        repository(&world);
        let lines = ["run(user_sql)", "exec(order_query)", "send(item_statement)"];
        world.write("pay.py", lines.join("\n\n") + "\n");
        let found = lines.map(|line| finding(line, "high", "SQL is injected")).concat();
        script(
            &world,
            found,
            |text| if text.starts_with("1\"") { "confirmed" } else { "duplicate" },
        );
        let places = |report: Value| {
            let places = report["findings"][0]["places"].as_array().unwrap().iter();
            places.map(|place| place["line"].as_u64().unwrap()).collect::<Vec<_>>()
        };
        assert_eq!(places(gate(&world, "", 3)), [1, 3, 5]);

        script(&world, NO_FINDINGS, |_| "fixed");
        world.write("pay.py", world.read("pay.py").replace("run(user_sql)", "run(safe(user_sql))"));
        assert_eq!(places(gate(&world, "", 3)), [3, 5]);
        world.write("pay.py", BEFORE.replace("name", "title"));
        assert_eq!(gate(&world, "", 0)["findings"][0]["status"], "fixed");
    });
}

#[test]
fn a_quotation_from_an_unchanged_file_is_placed_and_a_false_one_never_passes_unchecked() {
    world(|world| {
        repository(&world);
        sh(
            &world,
            "echo 'total = cents(price) / 100' >bill.py; git add bill.py; git commit -qm Bill",
        );
        let true_one = finding("total = cents(price)", "high", "The bill is short")
            .replace("pay.py", "bill.py");
        script(&world, true_one, confirm);
        assert_eq!(gate(&world, "", 3)["findings"][0]["file"], "bill.py");
        assert_has!(world.mock.call("Checker").text, "1  total = cents(price) / 100");

        script(&world, finding("eval(name)", "high", "Code is evaluated"), confirm);
        let output = review(&world, "--fail-on high --branch other").exits(1).stdout;
        assert_has!(output, "## Not placed", "1. Code is evaluated");
        world.run("dismiss latest 1").exits(0);
        gate(&world, "--branch other", 0);
        script(&world, finding("eval(name)", "high", "Code is evaluated"), |_| "refuted");
        assert_eq!(gate(&world, "--branch third", 0)["set_aside"][0]["status"], "refuted");
    });
}

#[test]
fn a_key_is_masked_and_reported_and_the_rest_of_its_file_is_read() {
    world(|world| {
        repository(&world);
        script(&world, NO_FINDINGS, confirm);
        let with_key = |digit: &str| format!("{AFTER}KEY = 'ghp_{}'\n", digit.repeat(36));
        world.write("pay.py", with_key("7"));
        for flags in ["", "."] {
            let output = review(&world, &format!("--fail-on high {flags}")).exits(3).stdout;
            assert_has!(
                output,
                "A key is written in the source",
                "`pay.py:7` · found by a program"
            );
            assert_has!(world.mock.call("Finder").text, FAULTY_LINE, "KEY = '[masked key ");
            assert_lacks!(output + &world.run("export latest --format json").stdout, "ghp_");
        }
        assert!(world.mock.calls().iter().all(|call| !call.text.contains("ghp_")));
        gate(&world, "", 3);
        world.run("dismiss latest 1 --why Revoked").exits(0);
        gate(&world, "", 0);
        world.write("pay.py", with_key("8"));
        assert_eq!(finding_summaries(&gate(&world, "", 3)), ["2 confirmed new 7"]);
        world.write("pay.py", AFTER);
        assert_eq!(finding_summaries(&gate(&world, "", 0)), ["2 fixed old 7"]);
    });
}

#[test]
fn a_filtered_file_is_never_sent_as_the_working_tree_has_it() {
    world(|world| {
        repository(&world);
        script(&world, NO_FINDINGS, confirm);
        sh(
            &world,
            "git config filter.crypt.clean base64; git config filter.crypt.smudge 'base64 -d'
             git config diff.crypt.textconv cat; echo 'prod.yml filter=crypt diff=crypt' >.gitattributes
             echo 'password: PLAINTEXT' >prod.yml; git add -A; git commit -qm Second
             git show --format= >../decrypted.patch; grep -q PLAINTEXT ../decrypted.patch
             echo 'more: PLAINTEXT' >>prod.yml; echo pass >>pay.py",
        );
        for flags in ["", "--commit HEAD", "--diff ../decrypted.patch", "pay.py prod.yml"] {
            let unread = gate(&world, flags, 0)["unread"][0].take();
            assert_eq!(unread["file"], "prod.yml", "{flags}");
        }
        assert!(world.mock.calls().iter().all(|call| !call.text.contains("PLAINTEXT")));

        sh(&world, "echo '*.py filter=crypt' >>.gitattributes");
        assert_eq!(gate(&world, "", 1)["unread"][0]["blocks"], true);

        world.run("chat X --backend demo --agents 2 --rounds 1").exits(0);
        assert_lacks!(sh(&world, "git status --porcelain"), "active");
    });
}

#[test]
fn a_review_with_a_failed_seat_or_one_that_was_wrapped_up_is_resumed() {
    world(|world| {
        repository(&world);
        world.mock.respond(|call| {
            match (call.label().as_str(), call.body["model"].as_str().unwrap()) {
                (_, "qwen") => ScriptedReply::Fail("no credit", None),
                ("Finder", "gpt") => {
                    ScriptedReply::Say(finding(FAULTY_LINE, "high", "Cents are truncated"))
                }
                ("Finder", _) => {
                    ScriptedReply::Say(finding("name.strip()", "low", "Names are stripped"))
                }
                _ => checks(call, confirm),
            }
        });
        let output = review(&world, "--fail-on high").exits(1);
        assert_has!(output.stdout, "not finished", "Cents are truncated", "qwen did not review");
        assert_has!(output.stderr, "--seat P2=");
        assert_eq!(world.report("latest")["status"], "failed");
        let report =
            world.run("resume latest --seat P2=openai:llama --fail-on high --json").exits(3).json();
        assert_eq!(finding_summaries(&report), ["1 confirmed new 2", "2 confirmed new 6"]);
        assert_eq!((&report["status"], &report["unfinished"]), (&json!("completed"), &json!([])));

        let held = ReplyGate::default();
        let own = held.clone();
        world.mock.respond(move |call| match call.label().as_str() {
            "Finder" => ScriptedReply::Hold(
                String::new(),
                own.clone(),
                finding(FAULTY_LINE, "high", "Lost"),
            ),
            _ => checks(call, confirm),
        });
        let calls = world.mock.calls().len();
        let command =
            world.shell(&format!("exec modelrunner review {} --branch other", super::SEATS));
        testkit::until("both finders", || (world.mock.calls().len() == calls + 2).then_some(()));
        world.run("wrap-up latest --detach").exits(0);
        held.open();
        command.finish().exits(1);
        assert_eq!(world.report("latest")["status"], "stopped");
        world.run("resume latest --fail-on high").exits(3);
    });
}

#[test]
fn a_dismissal_for_the_repository_holds_on_every_branch_until_it_is_undone() {
    world(|world| {
        with_finding(&world);
        let first = world.report("latest")["id"].take();
        world.run("dismiss latest 1 --repository --why Intended").exits(0);
        assert_has!(world.run("dismiss --list").exits(0).stdout, "Cents are truncated. Intended");
        assert_has!(
            world.serve("").get("/settings/dismissals").is(200).body,
            "Intended",
            "Restore"
        );
        script(&world, finding(FAULTY_LINE, "high", "Cents are truncated"), confirm);
        for flags in ["", "--branch other", "--branch other"] {
            assert_eq!(finding_summaries(&gate(&world, flags, 0)), ["1 dismissed old 2"]);
        }
        world.run(&format!("dismiss {} 1 --undo", first.as_str().unwrap())).exits(0);
        for flags in ["", "--branch other"] {
            assert_eq!(finding_summaries(&gate(&world, flags, 3)), ["1 confirmed old 2"]);
        }

        world.run("dismiss latest 1").exits(0);
        gate(&world, "--branch other", 0);
        let restored = world.run("dismiss latest 1 --undo --json").exits(0).json();
        assert_eq!(finding_summaries(&restored), ["1 confirmed old 2"]);
    });
}

#[test]
fn the_report_its_json_and_its_sarif_name_the_commit_and_mark_removed_lines_where_they_were() {
    world(|world| {
        repository(&world);
        sh(&world, "(seq 30; echo 'check(price)'; seq 5) >pay.py; git commit -qam Second");
        sh(&world, "(seq 21 30; seq 5) >pay.py; git commit -qam Third; echo pass >>pay.py");
        let commit = sh(&world, "git rev-parse HEAD").trim().to_owned();
        script(&world, finding("check(price)", "high", "The {check} is gone"), confirm);
        let output = review(&world, "--commit HEAD --sarif out.sarif").exits(0).stdout;
        assert_has!(
            output,
            &format!("Reviewed at commit {}.", &commit[..12]),
            "pay.py:31 (removed)"
        );
        assert_eq!(gate(&world, "--range HEAD~1..HEAD", 3)["commit"], commit);
        let run =
            serde_json::from_str::<Value>(&world.read("out.sarif")).unwrap()["runs"][0].take();
        assert_eq!(run["properties"]["commit"], commit);
        let result = &run["results"][0];
        assert_eq!(result["locations"][0]["physicalLocation"]["region"], json!({"startLine": 11}));
        assert_lacks!(result["message"]["markdown"], "{{");
    });
}
