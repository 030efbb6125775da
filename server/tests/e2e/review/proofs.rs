//! Tests of proving findings by running them, of applying their patches, and of running their tests again.

use serde_json::{Value, json};
use testkit::{ReplyGate, ScriptedReply, Signal, TestMachine, assert_has, assert_lacks, until};

use super::{AFTER, SEATS, checks, finding, finding_summaries, repository, review, sh};
use crate::world;

const TEST: &str =
    "import pay\nassert pay.cents(19.99) == 1999, f'got <b>{pay.cents(19.99)}</b>'\n";
const FIXED: &str = "def cents(price):\n    return round(price * 100)\n\n\ndef label(name):\n    return name.strip()\n";

/// Returns the arguments of a call to `prove` that runs `command`, and fixes the truncation.
pub(crate) fn attempt(command: &str) -> Value {
    let edit = json!({"file": "pay.py", "old": "int(price", "new": "round(price"});
    json!({"finding": 1, "command": command, "files": {"test_pay.py": TEST}, "edits": [edit]})
}

fn valid() -> Value {
    attempt("python3 test_pay.py")
}

/// Has the first review's finders report two faults. Their checker makes each of `attempts` in turn,
/// and then gives `result` for both.
pub(super) fn script(world: &TestMachine, attempts: Vec<Value>, result: &'static str) {
    let attempts = std::sync::Mutex::new(attempts.into_iter());
    world.mock.respond(move |call| match call.label().as_str() {
        "Checker" if call.text.contains("<candidate number=\"1\"") => {
            match attempts.lock().unwrap().next() {
                Some(arguments) => ScriptedReply::LookUp("prove", arguments),
                None => checks(call, |_| result),
            }
        }
        "Checker" => checks(call, |_| result),
        _ if call.text.contains("Do not report them again") => {
            ScriptedReply::say("<finding>null</finding>")
        }
        _ => ScriptedReply::Say(
            finding("return int(price * 100)", "high", "Cents are truncated")
                + &finding("return name.strip()", "medium", "Strip fails on a name"),
        ),
    });
}

pub(super) fn tool_results(world: &TestMachine) -> Vec<String> {
    world.mock.calls().iter().filter_map(testkit::MockModelCall::tool_result).collect()
}

fn prove_first_finding(world: &TestMachine) -> Value {
    repository(world);
    script(world, vec![valid()], "confirmed");
    review(world, "--tools --json").exits(0).json()
}

#[test]
#[ignore = "needs a sandbox, Node and Chromium: run `make test`"]
fn a_proof_is_shown_whole_in_every_format() {
    world(|world| {
        let report = prove_first_finding(&world);
        let proof = &report["findings"][0]["proof"];
        assert_eq!(proof["files"]["test_pay.py"], TEST);
        assert_eq!(proof["command"], "python3 test_pay.py");
        assert_has!(proof["output"], "./test_pay.py", "got <b>1998</b>");
        assert_eq!(report["findings"][1]["proof"], Value::Null);
        assert_eq!(world.read("pay.py"), AFTER);
        assert!(!world.mock.call("Finder").tools().contains(&"prove".to_owned()));
        world.write("../fix.patch", proof["patch"].as_str().unwrap());
        sh(&world, "git apply --check ../fix.patch");

        let text = world.run("sessions latest").exits(0).stdout;
        let (proved, read) = text.split_once("## Confirmed").unwrap();
        assert_has!(
            proved,
            "1 of them proved",
            "## Proved",
            TEST,
            "+    return round(price * 100)",
            "this test only"
        );
        assert_has!(read, "Strip fails", "only read, not proved");

        let sarif = world.run("export latest --format sarif").exits(0).stdout;
        world.write("out.sarif", &sarif);
        world.node("sarif/validate.js").finish().exits(0);
        let sarif: Value = serde_json::from_str(&sarif).unwrap();
        assert_eq!(
            sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"][0],
            json!({
                "deletedRegion": {"startLine": 2, "startColumn": 1, "endLine": 3, "endColumn": 1},
                "insertedContent": {"text": "    return round(price * 100)\n"},
            })
        );
        world.with("SESSION", report["id"].as_str().unwrap()).browse("proof");
        world
            .with("SESSION", report["id"].as_str().unwrap())
            .node("mcp/proof.js")
            .finish()
            .exits(0);
    });
}

#[test]
#[ignore = "needs a sandbox: run `make test`"]
fn what_is_no_proof_is_explained_to_the_checker_and_refutes_nothing() {
    world(|world| {
        repository(&world);
        world.configure("[limits]\nproof_seconds = 4\n");
        let mut edits_test = valid();
        edits_test["edits"][0]["file"] = "test_pay.py".into();
        let mut other_finding = valid();
        other_finding["finding"] = 9.into();
        let cases = [
            (attempt("true"), "passes without the edits"),
            (attempt("python3 -c 'import missing'"), "fails with the edits too"),
            (attempt("python3 test_pay.py || sleep 60"), "did not finish"),
            (attempt("test -e ran || { touch ran; exit 1; }"), "fails with the edits too"),
            (edits_test, "leave the tests alone"),
            (other_finding, "not one of your candidates"),
        ];
        script(
            &world,
            cases.iter().map(|(arguments, _)| arguments.clone()).collect(),
            "unverified",
        );
        let report = review(&world, "--tools --json").exits(0).json();
        let results = tool_results(&world);
        assert_eq!(results.len(), cases.len());
        for (result, (_, cause)) in results.iter().zip(&cases) {
            assert_has!(result, cause);
        }
        assert_has!(results[1], "No module named 'missing'");
        assert_eq!(finding_summaries(&report)[0], "1 unverified new 2");
        assert_eq!(report["findings"][0]["proof"], Value::Null);
    });
}

#[test]
#[ignore = "needs a sandbox: run `make test`"]
fn a_test_that_does_not_fail_every_time_is_no_proof() {
    world(|world| {
        repository(&world);
        let marker = world.write("../outside/state", "").canonicalize().unwrap();
        // The second run waits until the test has written in the granted file, and the third then passes.
        let is_written = format!("test -s {}", marker.display());
        let command = format!(
            "{is_written} && exit 0; python3 test_pay.py && sh -c 'until {is_written}; do sleep 0.1; done'"
        );
        script(&world, vec![attempt(&command)], "confirmed");
        let review =
            world.shell(&format!("exec modelrunner review {SEATS} --tools --read ../outside"));
        until("the second run", || {
            testkit::processes()
                .iter()
                .any(|(_, line)| line.starts_with("sh -c until"))
                .then_some(())
        });
        world.write("../outside/state", "changed");
        review.finish().exits(0);
        assert_has!(tool_results(&world)[0], "not repeatable");
    });
}

#[test]
#[ignore = "needs a sandbox: run `make test`"]
fn the_projects_own_tests_are_run_with_the_patch_and_a_slow_proof_does_not_end_its_turn() {
    world(|world| {
        repository(&world);
        for (test, result, words) in [
            ("sleep 4", "passed", "The patch also passed"),
            ("grep -q int pay.py", "broken_by_patch", "But the patch breaks"),
            ("false", "fail_anyway", "do not pass with or without it"),
        ] {
            world.configure(&format!("[limits]\nsilence_seconds = 3\n[review]\ntest = '{test}'\n"));
            script(&world, vec![valid()], "confirmed");
            assert_has!(
                review(&world, &format!("--tools --branch {result}")).exits(0).stdout,
                words
            );
            assert_eq!(
                world.report("latest")["findings"][0]["proof"]["project_tests"]["result"],
                result
            );
            let sarif = world.run("export latest --format sarif").exits(0).stdout;
            assert_eq!(sarif.contains("artifactChanges"), result != "broken_by_patch");
        }
    });
}

#[test]
#[ignore = "needs a sandbox: run `make test`"]
fn a_proof_outlives_a_killed_turn_and_a_vague_check_but_not_a_refutation() {
    world(|world| {
        repository(&world);
        world.mock.respond(|call| match (call.label().as_str(), call.tool_result()) {
            ("Finder", _) => ScriptedReply::Say(finding(
                "return int(price * 100)",
                "high",
                "Cents are truncated",
            )),
            (_, None) => ScriptedReply::LookUp("prove", valid()),
            (_, Some(_)) => ScriptedReply::hold(&ReplyGate::default()),
        });
        let command = world.shell(&format!("exec modelrunner review {SEATS} --tools"));
        until("the proof", || tool_results(&world).pop());
        command.signal(Signal::KILL);
        command.finish();
        script(&world, Vec::new(), "unverified");
        assert_has!(world.run("resume latest --fail-on high").exits(3).stdout, "## Proved");
        assert_has!(world.mock.call("Checker").text, "It has a proof.");

        script(&world, vec![valid()], "refuted");
        let report = review(&world, "--tools --branch other --json --fail-on high").exits(0).json();
        assert_eq!(report["findings"][0]["proof"], Value::Null);
    });
}

#[test]
#[ignore = "needs a sandbox: run `make test`"]
fn the_next_review_runs_the_stored_test_and_asks_a_checker_only_if_it_breaks() {
    world(|world| {
        prove_first_finding(&world);
        world.run("dismiss latest 2").exits(0);
        let next = |text: &str, flags: &str| {
            world.write("pay.py", text);
            let before = world.mock.calls().len();
            let report = review(&world, &format!("--json {flags}")).exits(0).json();
            let checkers = world.mock.calls()[before..]
                .iter()
                .filter(|call| call.label() == "Checker")
                .count();
            let finding =
                report["findings"].as_array().unwrap().iter().find(|it| it["id"] == 1).unwrap();
            format!(
                "{} {} {} {checkers}",
                finding["status"], finding["proof"]["state"], finding["proof"]["edits"][0]["line"]
            )
        };
        assert_eq!(next(&format!("# One\n{AFTER}"), "--tools"), r#""confirmed" "proved" 2 0"#);
        assert_eq!(next(&format!("# Two\n{AFTER}"), ""), r#""confirmed" "not_run" 2 1"#);
        assert_eq!(
            next(&AFTER.replace("price * 100", "100 * price"), "--tools"),
            r#""confirmed" "still_fails" 2 0"#
        );
        world.configure("[limits]\nproof_seconds = 1\n");
        assert_eq!(
            next(&format!("{AFTER}while True: pass\n"), "--tools"),
            r#""confirmed" "not_run" 2 1"#
        );
        world.configure("");
        assert_eq!(next(FIXED, "--tools"), r#""fixed" "passes" 2 0"#);

        world.write("pay.py", AFTER);
        script(&world, vec![valid()], "confirmed");
        review(&world, "--tools --branch other").exits(0);
        assert_eq!(
            next(&AFTER.replace("cents", "pence"), "--tools --branch other"),
            r#""confirmed" null null 1"#
        );
        assert_has!(
            world.mock.call("Checker").text,
            "fails in another way",
            "has no attribute 'cents'"
        );

        world.write("pay.py", AFTER);
        script(&world, vec![valid()], "confirmed");
        review(&world, "--tools --branch third").exits(0);
        let skips = format!("print('1 skipped')\nraise SystemExit\n{AFTER}");
        assert_eq!(next(&skips, "--tools --branch third"), r#""confirmed" null null 1"#);
    });
}

#[test]
#[ignore = "needs a sandbox: run `make test`"]
fn apply_writes_all_of_a_patch_or_none() {
    world(|world| {
        prove_first_finding(&world);
        assert_has!(world.run("apply latest 2").exits(2).stderr, "was not proved");
        assert_has!(world.run("apply latest 7").exits(2).stderr, "no finding 7");
        assert_has!(
            world.run("apply latest 1 --dry-run").exits(0).stdout,
            "+    return round(price"
        );

        world.write("test_pay.py", "mine");
        assert_has!(
            world.run("apply latest 1 --with-test").exits(1).stderr,
            "another file at test_pay.py"
        );
        assert_eq!(world.read("pay.py"), AFTER);
        world.write("pay.py", AFTER.replace("100", "1000"));
        assert_has!(world.run("apply latest 1").exits(1).stderr, "pay.py:2 have changed");

        world.write("pay.py", format!("# Moved\n{AFTER}"));
        let applied = sh(
            &world,
            "rm test_pay.py; mkdir deep; cd deep; modelrunner apply latest 1 --with-test",
        );
        assert_has!(applied, "--- a/pay.py", "+++ b/test_pay.py");
        assert_eq!(world.read("pay.py"), format!("# Moved\n{FIXED}"));
        assert_eq!(world.read("test_pay.py"), TEST);
        assert_has!(world.run("apply latest 1").exits(1).stderr, "applied already");
    });
}

#[test]
#[ignore = "needs a sandbox: run `make test`"]
fn a_guest_without_the_materials_sees_only_that_a_finding_is_proved() {
    world(|world| {
        let id = prove_first_finding(&world)["id"].as_str().unwrap().to_owned();
        let server = world.serve("");
        let share = server
            .client()
            .post(&format!("/api/v1/sessions/{id}/shares"), json!({}))
            .is(201)
            .json();
        let page =
            server.get(&format!("/shared/{}", share["token"].as_str().unwrap())).is(200).body;
        assert_has!(page, "1 of them proved");
        assert_lacks!(page, "test_pay.py", "pay.cents");
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn each_agent_can_prove_a_finding() {
    world(|mut world| {
        repository(world.install_acp_agents());
        for seat in ["claude", "codex", "gemini-cli", "opencode"] {
            script(&world, vec![valid()], "confirmed");
            let line =
                format!("review --seat openai:gpt --seat {seat} --tools --branch {seat} --json");
            assert_eq!(
                world.run(&line).exits(0).json()["findings"][0]["proof"]["state"],
                "proved",
                "{seat}"
            );
        }
        world.assert_no_agents();
    });
}
