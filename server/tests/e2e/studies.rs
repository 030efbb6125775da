//! Tests of sweeps, which run one task on several models, and of evals, which compare one answer, a
//! vote and a panel on questions with known answers.

use serde_json::{Value, json};
use testkit::{
    MockModelCall, ReplyGate, RunningServer, ScriptedReply, Signal, assert_has, assert_lacks, until,
};

use crate::world;

fn arm_values(study: &Value, field: &str) -> Value {
    study["arms"].as_array().unwrap().iter().map(|arm| arm[field].clone()).collect()
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_sweep_runs_a_skill_under_each_runner_and_checks_it_in_a_fresh_sandbox() {
    world(|mut world| {
        world.install_clis().run("runners add opus haiku openai:small --yes").exits(0);
        let skill = world.home.join("skill");
        world.write(skill.join("SKILL.md"), "Run skill/make.sh.");
        world.write(skill.join("make.sh"), "echo made >> out.txt");
        world.write(skill.join(".env"), "KEY=secret");
        let canary = world.write(world.home.join("canary"), "").display().to_string();
        world.mock.respond(|call| {
            call.run_then_answer(if call.body["model"].to_string().contains("haiku") {
                "true"
            } else {
                "sh skill/make.sh"
            })
        });
        let check = format!(
            "grep Words && ! ls {canary} && ! ls skill/.env && test \"$(cat out.txt)\" = made"
        );
        let swept = world
            .start("sweep Make it --skill ~/skill --repeat 2 -o out.json --check", &[&check])
            .finish()
            .exits(0);
        assert_has!(swept.stderr, "6 model calls", "6 of 6 trials done");
        assert_has!(swept.stdout, "100% (34 to 100)", "0% (0 to 66)", "did not pass");
        let study: Value = serde_json::from_str(&world.read("out.json")).unwrap();
        assert_eq!(
            (arm_values(&study, "name"), arm_values(&study, "right")),
            (json!(["haiku", "openai:small", "opus"]), json!([0, 2, 2]))
        );
        assert_has!(
            world.mock.call("Other").text,
            "neutral executor",
            "Make it",
            "Run skill/make.sh."
        );
        assert_eq!(world.run("sessions --json").json(), json!([]));
        world.assert_no_agents();
    });
}

/// Returns the mock's reply to an eval's question N, whose answer is N. Depending on N modulo 4, a
/// seat is: always right; wrong alone and right after arguing; right alone and wrong after arguing;
/// or without a readable answer alone and right after arguing.
pub fn scripted(call: &MockModelCall) -> ScriptedReply {
    let n: u32 =
        call.text.split("Number ").nth(1).unwrap().split('?').next().unwrap().parse().unwrap();
    match (n % 4, call.label().ends_with('2')) {
        (0, _) | (1 | 3, true) | (2, false) => ScriptedReply::say(format!("**Answer:** {n}.")),
        (3, false) => ScriptedReply::say("I would rather not say anything."),
        _ => ScriptedReply::say("Answer: -1"),
    }
}

/// Returns a CSV file of questions in which question N has the answer N.
pub fn quiz(questions: u32) -> String {
    (1..=questions).fold("\u{feff}Answer;Question\r\n".to_owned(), |rows, n| {
        rows + &format!("{n};\"=Number {n}?\"\r\n")
    })
}

#[test]
fn an_eval_gives_the_vote_as_many_calls_as_the_panel_and_counts_what_was_scripted() {
    world(|world| {
        world.configure("[prices.openai]\ninput = 1.0\noutput = 1.0\n");
        world.mock.respond(scripted);
        world.write("quiz.csv", quiz(12));
        assert_has!(
            world.run("eval quiz.csv --backend openai --agents 2 --dry-run").exits(0).stdout,
            "192 model calls"
        );
        let study = world.run("eval quiz.csv --backend openai --agents 2 --json").exits(0).json();
        assert_eq!(world.mock.calls().len(), 156);
        let calls: Value = arm_values(&study, "spend")
            .as_array()
            .unwrap()
            .iter()
            .map(|spend| spend["calls"].clone())
            .collect();
        assert_eq!(calls, json!([12, 48, 48, 12, 36]));
        assert_eq!(
            ["right", "wrong", "unreadable"].map(|field| arm_values(&study, field)),
            [json!([6, 6, 9, 6, 6]), json!([3, 3, 3, 3, 3]), json!([3, 3, 0, 3, 3])]
        );
        assert_eq!(study["panel_turned"], json!({"right_to_wrong": 3, "wrong_to_right": 3}));
        let against_vote = &study["differences"][0];
        assert_eq!(
            (&against_vote["gain"]["value"], &against_vote["only_arm"]),
            (&json!(0.25), &json!(6))
        );
        for call in world.mock.calls().iter().filter(|call| call.label() == "Assistant") {
            assert_lacks!(call.text, "<turn");
        }
        assert_has!(
            world.run("studies show latest").exits(0).stdout,
            "75% (47 to 91)",
            "panel against the vote: +25 points",
            "within the noise"
        );
        let csv = world.run("studies export latest").exits(0).stdout;
        assert_eq!(csv.lines().count(), 61);
        assert_has!(csv, "\n1,'=Number 1?,1,vote,wrong,-1,4,");

        world
            .run(&format!(
                "continue {}",
                study["items"][0]["trials"][2]["session"].as_str().unwrap()
            ))
            .exits(0);
        assert_eq!(
            arm_values(&world.run("studies show latest --json").json(), "right"),
            json!([6, 6, 9, 6, 6])
        );
        world.run("backup all.backup").exits(0);
        world.run("studies delete latest --yes").exits(0);
        world.run("restore all.backup").exits(0);
        assert_eq!(
            world.run("studies show latest --json").json()["differences"],
            study["differences"]
        );
    });
}

#[test]
fn a_study_halts_at_its_budget_or_on_ctrl_c_and_resumes_with_no_finished_call_repeated() {
    world(|world| {
        world.configure("[worker]\nsessions = 1\n");
        let eval = "eval --task arithmetic --questions 2 --backend openai --agents 2 --rounds 1";
        assert_has!(
            world.run(&format!("{eval} --max-tokens 1")).exits(1).stderr,
            "24 model calls",
            "budget is spent",
            "studies resume"
        );
        assert_eq!(world.mock.calls().len(), 1);
        world.run("studies resume latest").exits(2);

        let gate = ReplyGate::default();
        world.mock.at("Pragmatist1", ScriptedReply::hold(&gate));
        let resumed = world.start("studies resume latest --max-tokens 1000000", &[]);
        world.mock.call("Pragmatist1");
        until("the other seat", || {
            (world.run("studies show latest --json").json()["spend"]["calls"] == 4).then_some(())
        });
        resumed.signal(Signal::INT);
        resumed.finish().exits(130);
        assert_eq!(world.run("queue --json").json()["sessions"], json!([]));
        gate.open();

        let server = world.serve("");
        let remote = world.with("MODELRUNNER_URL", server.url());
        assert_eq!(
            remote.run("studies resume latest --json").exits(0).json()["spend"]["calls"],
            19
        );
        assert_eq!(world.mock.calls().len(), 19);
        assert_has!(remote.run("sweep X").exits(2).stderr, "no runners");
        world.run("runners add openai:a openai:b --yes").exits(0);
        assert_has!(remote.run("sweep X --runner openai:b --expect Words").exits(0).stdout, "100%");
    });
}

const SMALL_EVAL: &str = "eval --task arithmetic --questions 1 --backend openai --rounds 1";

#[test]
fn a_seat_that_fails_halts_its_trial_so_that_the_arms_stay_comparable() {
    world(|world| {
        world.mock.at("Pragmatist1", ScriptedReply::Fail("bad key", None));
        let study = world.run(&format!("{SMALL_EVAL} --json")).exits(1).json();
        assert_eq!((&study["status"], &study["trials_done"]), (&json!("failed"), &json!(3)));
        world.mock.respond(MockModelCall::plain);
        assert_eq!(world.run("studies resume latest --json").exits(0).json()["spend"]["calls"], 14);
    });
}

#[test]
fn a_judge_that_writes_no_verdict_counts_as_unreadable_and_halts_nothing() {
    world(|world| {
        world.mock.respond(|call| match call.label().as_str() {
            "Judge" => ScriptedReply::say("..."),
            _ => ScriptedReply::say("Answer: -1"),
        });
        let study = world.run(&format!("{SMALL_EVAL} --json")).exits(0).json();
        assert_eq!(study["status"], "completed");
        assert_eq!(arm_values(&study, "unreadable"), json!([0, 0, 0, 0, 1]));
    });
}

#[test]
fn a_study_on_a_server_is_followed_through_an_outage_and_stopped_by_ctrl_c() {
    world(|world| {
        let server = world.serve("");
        let gate = ReplyGate::default();
        let remote = world.with("MODELRUNNER_URL", server.url());
        world.mock.at("Pragmatist1", ScriptedReply::hold(&gate));
        let eval = remote.start(SMALL_EVAL, &[]);
        eval.shows("3 of 5 trials done").signal(Signal::INT);
        assert_has!(eval.finish().exits(130).stderr, "studies resume");
        until("the study to stop", || {
            (server.get("/api/v1/studies/latest").json()["status"] == "stopped").then_some(())
        });

        let resumed = remote.start("studies resume latest --json", &[]);
        resumed.shows("3 of 5 trials done");
        let port = server.address.rsplit(':').next().unwrap().to_owned();
        server.process.signal(Signal::TERM);
        server.process.finish().exits(0);
        gate.open();
        let _server = RunningServer::new(world.start("serve --port", &[&port]));
        assert_eq!(resumed.finish().exits(0).json()["trials_done"], 5);
    });
}

#[test]
fn a_trial_is_as_private_as_its_study_and_a_link_to_it_keeps_the_skill_back() {
    world(|world| {
        let tokens = [("ada", "admin"), ("bo", "member"), ("cy", "member")]
            .map(|(name, role)| world.add_account(name, role));
        world.run("runners add openai:a --yes").exits(0);
        let server = world.serve("");
        let [_, bo, cy] = tokens.each_ref().map(|token| server.with_token(token));
        // The base64 text decodes to "SECRET-SKILL".
        let skill = json!([{"path": "SKILL.md", "base64": "U0VDUkVULVNLSUxM"}]);
        let sweep =
            json!({"task": "Make it", "skill": skill, "check": "true SECRET", "private": true});
        let study = format!("/api/v1/studies/{}", bo.post("/api/v1/sweeps", sweep).is(201).id());
        let trial = bo.get(&format!("{study}?wait=140")).json()["items"][0]["trials"][0].take();
        let trial = format!("/api/v1/sessions/{}", trial["session"].as_str().unwrap());
        bo.send("PATCH", &trial, json!({"private": false})).is(409);
        cy.get(&study).is(404);
        cy.get(&trial).is(404);

        let shared = |request: Value| {
            let share = bo.post(&format!("{trial}/shares"), request).is(201).json();
            server.get(&format!("/shared/{}", share["token"].as_str().unwrap())).is(200).body
        };
        assert_has!(shared(json!({"include_materials": true})), "SECRET-SKILL");
        let page = shared(json!({}));
        assert_has!(page, "Make it");
        assert_lacks!(page, "SECRET");
    });
}

#[test]
fn a_file_for_the_results_is_checked_before_any_call() {
    world(|world| {
        world.write("quiz.csv", quiz(1));
        let eval = "eval quiz.csv --backend openai --agents 2 --rounds 1 -o";
        assert_has!(
            world.run(&format!("{eval} quiz.csv/r.csv")).exits(2).stderr,
            "cannot be written"
        );
        assert_eq!(world.mock.labels(), "");
        world.run(&format!("{eval} new/r.csv")).exits(0);
        assert_has!(world.read("new/r.csv"), "single answer");
    });
}
