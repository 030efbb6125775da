//! Tests of critiques, panels, verdicts and budgets from the command line.

use std::fs;

use serde_json::json;
use testkit::{ReplyGate, ScriptedReply, assert_has, assert_lacks, until};

use crate::{turn_values, world};

#[test]
fn a_critique_keeps_every_draft_and_writes_the_last() {
    world(|world| {
        world.mock.at("Critic2", ScriptedReply::say("Good.\n\nCONCEDE"));
        let report = world
            .run("critique A plan --backend openai --output out/plan.md --json")
            .exits(0)
            .json();
        assert_eq!(world.mock.labels(), "Creator1 Critic1 Creator2 Critic2");
        assert_has!(world.mock.call("Creator2").text, "Words of Creator1.", "Words of Critic1.");
        assert_eq!(
            (&report["winner"], &report["turns"][0]["text"]),
            (&"Creator".into(), &"Words of Creator1.".into())
        );
        assert_eq!(world.read("out/plan.md"), "Words of Creator2.\n");
    });
}

#[test]
fn a_panel_speaks_at_once_opens_blind_and_counts_its_votes() {
    world(|world| {
        let gate = ReplyGate::default();
        let held = gate.clone();
        world.mock.respond(move |call| {
            let vote = if call.label() == "Pragmatist1" { "stay" } else { "move" };
            let stance =
                json!({"position": "So.", "confidence": 0.7, "moved": false, "option": vote});
            ScriptedReply::Hold(
                format!("Words of {}.", call.label()),
                held.clone(),
                format!("\n<stance>{stance}</stance>"),
            )
        });
        let panel = world.start(
            "chat X --backend openai --rounds 9 --until-settled --option Move --option Stay",
            &[],
        );
        until("five calls at once", || (world.mock.calls().len() == 5).then_some(()));
        gate.open();
        let output = panel.finish().exits(0);
        assert_eq!(output.stdout.matches("Words of Pragmatist1.").count(), 1);
        assert_has!(
            output.stdout,
            "Move: 4 opening, 5 final",
            "Stay: 1 opening, 0 final",
            "70% sure (self-reported)"
        );

        assert_lacks!(world.mock.call("Contrarian1").text, "Words of");
        assert_has!(
            world.mock.call("Pragmatist3").text,
            "Words of User advocate1.",
            "Words of Contrarian2."
        );
        assert_lacks!(world.mock.call("Pragmatist3").text, "Words of Contrarian3.");
        let saved: serde_json::Value =
            serde_json::from_str(&world.read("active/model-chat/latest/conversation.json"))
                .unwrap();
        assert_eq!((&saved["ending"], turn_values(&saved, "text").len()), (&"settled".into(), 20));
        assert_eq!(saved["turns"][1]["text"], "Words of Pragmatist1.");
        assert_has!(world.read("active/model-chat/latest/synthesis.md"), "Words of Judge.");
    });
}

#[test]
fn panels_in_the_same_second_keep_their_own_folders() {
    world(|world| {
        let panels: Vec<_> = (0..4)
            .map(|_| world.start("chat X --backend demo --agents 2 --rounds 1 --out runs", &[]))
            .collect();
        for panel in panels {
            drop(panel.finish().exits(0));
        }
        let runs: Vec<_> = fs::read_dir(world.folder.join("runs")).unwrap().flatten().collect();
        assert_eq!(
            runs.iter().filter(|run| run.path().join("synthesis.md").exists()).count(),
            5,
            "four runs and `latest`"
        );
        assert!(fs::read_link(world.folder.join("runs/latest")).unwrap().is_relative());
    });
}

#[test]
fn a_panel_goes_on_while_most_seats_remain() {
    world(|world| {
        world.mock.respond(|call| {
            if call.body["model"] == "broke" {
                ScriptedReply::Fail("no credit", None)
            } else {
                call.plain()
            }
        });
        let output = world
            .run("chat X --seat openai:broke=Banker --seat openai --seat openai --rounds 2")
            .exits(0);
        assert_has!(
            output.stdout,
            "── Verdict ──\n\n**Question:** X\n\n## Answer\n\n> broke (Banker) was missing from rounds 1, 2."
        );
        assert_lacks!(world.mock.call("Judge").text, "openai", ":broke", "no credit");

        let report = world
            .run("chat X --seat openai:broke --seat openai:broke --seat openai --json")
            .exits(1)
            .json();
        assert_eq!(
            (&report["status"], turn_values(&report, "seat")),
            (&"failed".into(), vec!["P3".to_owned()])
        );
    });
}

#[test]
fn an_interactive_panel_takes_guidance_between_rounds() {
    world(|world| {
        let mut panel =
            world.start("chat X --backend openai --agents 2 --rounds 3 --interactive", &[]);
        panel.shows("Round 1 is over");
        assert_eq!(world.mock.calls().len(), 2);
        panel.type_in("Mind the budget.\n");
        panel.shows("Round 2 is over");
        assert_has!(world.mock.call("Pragmatist2").text, "<note>\nMind the budget.\n</note>");
        panel.finish().exits(0);
        assert_eq!(world.report("latest")["notes"].as_array().unwrap().len(), 1);
    });
}

#[test]
fn an_interactive_critique_takes_guidance_before_the_next_draft() {
    world(|world| {
        let mut critique =
            world.start("critique X --backend openai --max-rounds 2 --interactive", &[]);
        critique.shows("Round 1 is over");
        critique.type_in("Make it shorter.\n");
        critique.finish().exits(0);
        assert_has!(world.mock.call("Creator2").text, "Make it shorter.");
    });
}

#[test]
fn a_contest_is_judged_in_both_orders_and_its_quotes_are_checked() {
    world(|world| {
        world.mock.respond(|call| match call.label().as_str() {
            "Judge" => {
                let first = if call.text.find("Words of A") < call.text.find("Words of B") {
                    "A"
                } else {
                    "B"
                };
                ScriptedReply::say(format!(
                    "## Answer\nYes. [T2: \"words of B1\"] [T1: \"never said\"]\n\nWINNER: {first}"
                ))
            }
            _ => call.plain(),
        });
        let output =
            world.run("debate X --backend openai --max-rounds 1 --style adversarial").exits(0);
        assert_eq!(world.mock.labels(), "A1 B1 Judge Judge");
        assert_has!(
            output.stdout,
            "No clear winner",
            "“Words of B1.” (openai #2 (B), turn 2)",
            "“never said” [⚠ quotation not found]"
        );
        assert!(world.report("latest")["winner"].is_null());
    });
}

#[test]
fn a_failed_verdict_loses_no_turn_and_can_be_tried_again() {
    world(|world| {
        world.mock.at("Judge", ScriptedReply::Fail("no credit", None));
        world.run("debate X --backend openai --max-rounds 1").exits(1);
        world.mock.respond(|call| call.plain());
        assert_has!(
            world.run("verdict latest --judge openai:other").exits(0).stdout,
            "Words of Judge."
        );
        assert_eq!(world.mock.labels(), "A1 B1 Judge Judge");
        assert_eq!(world.mock.call("Judge").body["model"], "other");
    });
}

#[test]
fn no_turn_starts_past_a_budget_and_a_higher_one_goes_on() {
    world(|world| {
        assert_has!(
            world.run("prompt X --backend openai:other --max-budget 1").exits(0).stderr,
            "price of openai:other is not known"
        );
        world.configure("[prices.\"openai:m\"]\ninput = 1000\noutput = 0\n");
        let report = world
            .run("debate X --backend openai:m --max-rounds 2 --max-budget 2 --json")
            .exits(1)
            .json();
        assert_eq!(
            (&report["reason"], &report["spend"]["cost_usd"]),
            (&"budget".into(), &2.4.into())
        );
        assert_has!(world.run("resume latest").exits(2).stderr, "higher budget", "--max-budget");
        world.run("resume latest --max-budget 100 --max-tokens 3000").exits(1);
        assert_eq!(world.mock.labels(), "Assistant A1 B1 A2");
        let report = world.run("resume latest --max-tokens 100000 --json").exits(0).json();
        assert_eq!(report["seats"][1]["spend"]["cost_usd"], 2.4);
    });
}

#[test]
fn a_seat_that_runs_out_of_context_reads_a_summary_of_the_oldest_rounds() {
    world(|world| {
        world.mock.respond(|call| match call.label().as_str() {
            "B3" if call.text.contains("Words of A1.") => ScriptedReply::Fail("too long", None),
            _ => call.plain(),
        });
        let output = world.run("debate X --backend openai --max-rounds 4 --no-verdict").exits(0);
        assert_eq!(world.mock.labels(), "A1 B1 A2 B2 A3 B3 Summary B3 A4 B4");
        assert_has!(output.stdout, "B reads a summary of round 1");
        assert_has!(
            world.mock.call("B4").text,
            "Words of Summary.",
            "Words of A2.",
            "Words of A4."
        );
        assert_has!(world.mock.call("A4").text, "Words of B1.");
    });
}

#[test]
fn a_backend_with_a_known_context_is_summarised_before_it_overflows() {
    world(|world| {
        world.configure(&format!(
            "[backends.small]\nbase_url = '{}/v1'\nmodel = 'm'\ncontext_tokens = 4000\n",
            world.mock.url()
        ));
        world.mock.respond(|call| {
            if call.label() == "Summary" {
                call.plain()
            } else {
                ScriptedReply::say("word ".repeat(400))
            }
        });
        world.run("debate X --backend small --max-rounds 5").exits(0);
        assert_has!(world.mock.labels(), "Summary");
        assert!(
            world
                .mock
                .calls()
                .iter()
                .all(|call| call.text.len() < 4000 * 4 && call.body["model"] == "m")
        );
    });
}

#[test]
fn neither_tool_output_nor_a_long_context_is_left_to_overflow_a_known_context() {
    world(|world| {
        world.configure("[backends.openai]\ncontext_tokens = 6000\n");
        world.mock.respond(|call| call.run_then_answer("seq 2500"));
        world.run("debate X --backend openai --max-rounds 3 --tools --no-verdict").exits(0);
        let calls = world.mock.calls();
        assert!(calls.iter().all(|call| call.text.len() < 6000 * 4));

        let long = "word ".repeat(6000);
        let refused =
            world.start("prompt X --backend openai --context", &[&long]).finish().exits(1);
        assert_has!(refused.stderr, "set for openai (context_tokens)", "Use less context");
        assert_eq!(world.mock.calls().len(), calls.len());

        world.write("long.txt", long.replace(' ', "\n"));
        world.mock.in_order(
            "Assistant",
            vec![ScriptedReply::LookUp("read_file", serde_json::json!({"path": "long.txt"})); 6],
        );
        world.run("prompt X --backend openai --context long.txt").exits(0);
        assert!(world.mock.calls().iter().all(|call| call.text.len() < 6000 * 4));
    });
}

#[test]
fn a_verdict_that_was_cut_short_says_so() {
    world(|world| {
        world
            .mock
            .at("Judge", ScriptedReply::HitOutputLimit("## Answer\nMove.\n## Agreed\n- CI".into()));
        let caution = "the model reached its output limit. The answer may be incomplete.";
        assert_has!(world.run("debate X --backend openai --max-rounds 1").exits(0).stdout, caution);
        assert_eq!(world.report("latest")["verdict"]["cut"], "output_limit");
        assert_has!(world.serve("").get("/s/latest").body, caution);
    });
}
