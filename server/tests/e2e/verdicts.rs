//! Tests of verdicts: their quotations, follow-up questions, and replies that are expensive to
//! parse.

use serde_json::json;
use testkit::{ScriptedReply, assert_has, assert_lacks};

use crate::{debate, with_fields, world};

const FIRST_VERDICT: &str = "## Answer\nLeave. [T1: \"the roof is sound\"] [User: \"rises every spring\"]\n\
                     ## Still disputed\n- The lease. [T1: \"I would ... renew the lease\"]";
const FOLLOW_UP_VERDICT: &str =
    "## Antwort [Answer]\nIm Mai.\n## Einigkeit [Agreed]\n- Bald. [T3: \"Words of A2\"]";

fn script(world: &testkit::TestMachine) {
    world.mock.respond(|call| match call.label().as_str() {
        "A1" => ScriptedReply::say(
            "I would never, at this price, renew the lease. Nobody thinks the roof is sound.",
        ),
        "Judge" => ScriptedReply::say(if call.text.contains("<follow_up>\n") {
            FOLLOW_UP_VERDICT
        } else {
            FIRST_VERDICT
        }),
        _ => call.plain(),
    });
}

#[test]
fn each_verdict_names_its_question_through_every_interface() {
    world(|world| {
        script(&world);
        world.write("lease.txt", "The secret rent rises every spring.");
        let first = world.run("debate Stay? --backend openai --max-rounds 1 --context lease.txt");
        assert_has!(
            first.exits(0).stdout,
            "**Question:** Stay?",
            "“Nobody thinks **the roof is sound**.” (openai #1 (A), turn 1)",
            "“The secret rent **rises every spring**.” (lease.txt)",
            "⚠ not found as one unbroken passage"
        );
        let second = world.start("continue latest", &["Wann ziehen wir um?"]).finish().exits(0);
        assert_has!(second.stdout, "**Follow-up:** Wann ziehen wir um?", "## Einigkeit\n");
        for label in ["A2", "B2", "Judge"] {
            assert_has!(
                world.mock.call(label).text,
                "<verdict>\n",
                "Leave.",
                "“Wann ziehen wir um?”"
            );
        }

        let server = world.serve("");
        let client = server.client();
        let path = format!("/api/v1/sessions/{}", client.get("/api/v1/sessions/latest").id());
        assert_eq!(
            client.get(&format!("{path}/verdict")).json()["question"],
            "Wann ziehen wir um?"
        );
        assert_eq!(world.report("latest")["earlier_verdicts"][0]["question"], "Stay?");
        let share = client.post(&format!("{path}/shares"), json!({})).json();
        let shared = client.get(&format!("/shared/{}", share["token"].as_str().unwrap())).body;
        let export = |format: &str| client.get(&format!("{path}/export?format={format}")).body;
        for text in [&shared, &export("md"), &export("html")] {
            let at = |part: &str| text.find(part).unwrap_or_else(|| panic!("no {part} in {text}"));
            assert!(at("Wann ziehen wir um?") < at("Im Mai."));
            assert_has!(text, "Leave.", "Nobody thinks");
        }
        // A share link that excludes the context documents shows only the words that the judge
        // quoted from them.
        assert_lacks!(shared, "secret rent");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn a_reader_sees_each_quotation_in_its_sentence_and_each_verdict_under_its_question() {
    world(|world| {
        script(&world);
        world.browse("verdicts.js");
    });
}

#[test]
fn a_reply_costs_no_more_to_store_and_show_than_its_length() {
    world(|world| {
        let table = format!("{}|\n{}|\n{}", "|a".repeat(700), "|-".repeat(700), "x\n".repeat(700));
        world.mock.respond(move |call| match call.label().as_str() {
            "Judge" => ScriptedReply::Say("[T1: \"e\"] ".repeat(20_000)),
            _ => ScriptedReply::Say(table.clone()),
        });
        let server = world.serve("");
        let id = server.client().argue(with_fields(debate("X"), json!({"rounds": 3})));
        let verdict = &world.report(&id)["verdict"];
        assert_eq!(verdict["answer"]["quotes"].as_array().unwrap().len(), 200);
        let page = server.get(&format!("/s/{id}")).is(200).body;
        assert_has!(page, "Only its first 200 quotations have been checked.");
        assert!(page.len() < 2_000_000, "{} bytes", page.len());
    });
}

#[test]
fn a_verdict_that_cannot_be_read_is_asked_for_once_more_and_then_another_judge_is_offered() {
    world(|world| {
        world.mock.respond(|call| match (call.label().as_str(), call.earlier) {
            ("Judge", ..3) => ScriptedReply::say("<agree>Postgres</agree> <turn>1</turn>"),
            _ => call.plain(),
        });
        let output = world.run("debate X --backend openai --rounds 1").exits(1);
        assert_has!(output.stderr, "There is no answer", "--seat Judge=");
        assert_eq!(world.mock.labels(), "A1 B1 Judge Judge");
        assert_has!(world.mock.call("Judge").text, "could not be used", "\"## Answer\"");
        assert!(world.report("latest")["verdict"].is_null());

        world.run("resume latest --judge openai:other").exits(0);
        assert_eq!(world.mock.labels(), "A1 B1 Judge Judge Judge Judge");
        assert_eq!(world.report("latest")["verdict"]["answer"]["text"], "Words of Judge.");
    });
}
