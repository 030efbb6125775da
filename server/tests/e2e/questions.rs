//! Tests of questions about a finished session, of adding files to it, and of critiquing the user's
//! own draft.

use serde_json::json;
use testkit::{ReplyGate, ScriptedReply, Signal, assert_has, assert_lacks};

use crate::{debate, turn_values, world};

#[test]
fn a_question_is_one_call_that_is_kept_searched_and_exported_and_changes_nothing_else() {
    world(|world| {
        world.run("debate X --backend openai --rounds 1").exits(0);
        let before = world.report("latest");
        world.mock.at(
            "Question",
            ScriptedReply::say(
                "Because of the okapi. [T1: \"Words of A1\"] [T2: \"never said this\"]",
            ),
        );
        let answer = world.run("question latest Why the axolotl?").exits(0).stdout;
        assert_has!(answer, "Because of the okapi.", "(A), turn 1", "[⚠ quotation not found]");
        assert_has!(
            world.mock.call("Question").text,
            "You judged it",
            "Words of B1.",
            "Words of Judge."
        );
        world.run("question latest And you? --seat b").exits(0);
        assert_has!(
            world.mock.call("Question").text,
            "as \"B\"",
            "Why the axolotl?",
            "<follow_up>\nAnd you?"
        );
        assert_eq!(world.mock.labels(), "A1 B1 Judge Question Question");

        let after = world.report("latest");
        for field in ["status", "ending", "turns", "verdict"] {
            assert_eq!(after[field], before[field]);
        }
        assert_eq!(
            (&after["questions"][1]["seat"], &after["spend"]["calls"]),
            (&json!("B"), &json!(5))
        );
        for line in [
            "search okapi",
            "search axolotl",
            "sessions latest",
            "export latest --format md",
            "export latest --format html",
        ] {
            assert_has!(
                world.run(line).exits(0).stdout,
                if line.contains("axolotl") { "axolotl" } else { "okapi" }
            );
        }
        assert_has!(world.run("question latest Why --seat Z").exits(2).stderr, "no seat \"Z\"");
        world.run("fork latest").exits(0);
        assert_eq!(world.report("latest")["questions"], json!([]));
    });
}

#[test]
fn a_question_that_fails_is_stopped_or_dies_leaves_the_session_as_it_was() {
    world(|world| {
        let server = world.serve("");
        let id = server.client().argue(debate("X"));
        let post = |route: &str, body| {
            server.client().post(&format!("/api/v1/sessions/{id}/{route}"), body)
        };
        world.mock.at("Question", ScriptedReply::Fail("no credit", None));
        let session = post("questions?wait=140", json!({"text": "Why?"})).is(200).json();
        assert_eq!(
            (&session["status"], &session["questions"][0]["failure"]["kind"]),
            (&json!("completed"), &json!("no_credit"))
        );
        assert_has!(world.run("question latest Why?").exits(1).stderr, "was not answered");

        let gate = ReplyGate::default();
        world.mock.at("Question", ScriptedReply::hold(&gate));
        post("questions", json!({"text": "Why?"})).is(200);
        assert_has!(post("questions", json!({"text": "Again?"})).is(409).body, "being answered");
        assert_eq!(post("stop?wait=140", json!({})).is(200).json()["status"], "completed");

        let calls = world.mock.calls().len();
        let mut command = world.start("question latest Last?", &[]);
        testkit::until("the call", || (world.mock.calls().len() > calls).then_some(()));
        command.signal(Signal::KILL);
        command.wait();
        world.reaches(&id, "interrupted");
        gate.open();
        world.run("resume latest").exits(0);
        let report = world.reaches(&id, "completed");
        assert_eq!(report["questions"][3]["answer"], "Before the gate. After the gate.");
    });
}

#[test]
fn a_second_version_reaches_the_seats_and_their_citations_are_checked_against_it() {
    world(|world| {
        world.write("plan.md", "We ship in May.");
        world.run("debate X --backend openai --rounds 1 --context plan.md").exits(0);
        world.write("plan.md", "We ship in **June**, after the audit.");
        world.mock.at("A2", ScriptedReply::say("Yes [plan.md: \"ship in June, after the audit\"], and [plan.md: \"we ship in July\"]."));
        let output = world.run("continue latest Met? --context plan.md").exits(0).stdout;
        assert_has!(output, "Added to the context: plan.md.", "July”: not found in the document");
        assert_has!(world.mock.call("B2").text, "We ship in May.", "after the audit.\n</context>");
        let sources = &world.report("latest")["turns"][2]["sources"];
        assert_eq!((&sources[0]["found"], &sources[1]["found"]), (&json!(true), &json!(false)));

        world.start("fork latest --turn 2 --context", &["A third way"]).finish().exits(0);
        assert_has!(world.mock.call("B2").text, "A third way");
        assert_lacks!(world.mock.call("B2").text, "**June**");
        world.write("long.md", "x".repeat(999_999));
        world.run("continue latest --context long.md").exits(0);
        let last = world.mock.calls().pop().unwrap();
        assert_has!(last.text, "outline of 1 file", "long.md");
        assert!(last.tools().contains(&"read_file".to_owned()));
    });
}

#[test]
fn a_critique_of_ones_own_draft_starts_with_the_critic_and_ends_with_what_still_stands() {
    world(|world| {
        world.write("plan.md", "\u{feff}My own\r\nplan.");
        let output = world
            .run("critique --draft plan.md --backend openai --rounds 2 --quiet --output out.md")
            .exits(0);
        assert_eq!(world.mock.labels(), "Critic1 Creator2 Critic2");
        assert_has!(world.mock.call("Critic1").text, "My own\nplan.");
        assert_has!(world.mock.call("Creator2").text, "My own\nplan.", "the person's own");
        assert_eq!(
            (&*output.stdout, &*world.read("out.md")),
            ("Words of Creator2.\n", "Words of Creator2.\n")
        );
        assert_has!(output.stderr, "objections that still stand:\n\nWords of Critic2.");
        let report = world.report("latest");
        assert_eq!(
            (&report["objections"], &report["spend"]["calls"]),
            (&json!("Words of Critic2."), &json!(3))
        );
        assert_eq!(turn_values(&report, "from_user")[0], "true");
        assert_has!(
            world.run("critique --draft gone.md").exits(2).stderr,
            "There is no file gone.md"
        );
    });
}
