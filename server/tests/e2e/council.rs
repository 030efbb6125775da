//! Tests of the council mode (`ask`) through each interface.

use serde_json::{Value, json};
use testkit::{ScriptedReply, TestMachine, assert_has, assert_lacks};

use crate::{source, world};

const SEATS: &str = "--seat openai:gpt --seat openai:qwen --seat openai:llama";

fn claim(text: &str, decisive: bool, holds: &[(u32, &str)], disputes: &[(u32, &str)]) -> String {
    let evidence = |all: &[(u32, &str)]| -> Value {
        all.iter().map(|(turn, quote)| json!({"turn": turn, "quote": quote})).collect()
    };
    let claim = json!({"text": text, "decisive": decisive, "holds": evidence(holds), "disputes": evidence(disputes)});
    format!("\n<claim>{claim}</claim>")
}

/// Scripts the mock so that the third seat disputes the decisive claim until it has read the other
/// seats' replies.
fn script_council(world: &TestMachine) {
    world.mock.respond(|call| {
        let brief = "## Answer\nRun a trial. [T1: \"six weeks would settle it\"]\nOption: Trial\n## Next step\n- Pick a team.\n\
                     ## What the seats wanted to know\n- The size of the team.\n";
        let cheap = [(1, "six weeks would settle it"), (2, "A trial costs little")];
        let others = claim("Tools are needed", false, &[(1, "We need new tools"), (2, "We need new tools"), (3, "We need new tools")], &[])
            + &claim("The lease | matters", false, &[(2, "The lease ends in May"), (1, "words that nobody wrote")], &[]);
        ScriptedReply::say(match (call.label().as_str(), call.earlier % 2) {
            ("Seat 11", _) => "I think six weeks would settle it. We need new tools.".to_owned(),
            ("Seat 21", _) => "A trial costs little. We need new tools. The lease ends in May [lease.pdf: \"the rent is free\"]. See https://example.com/a".to_owned(),
            ("Seat 31", _) => "No: a trial doubles the work. We need new tools.".to_owned(),
            ("Seat 32", _) => "I now accept that a trial is cheap.".to_owned(),
            ("Judge", 0) => brief.to_owned() + &claim("A trial is cheap", true, &cheap, &[(3, "a trial doubles the work")]) + &others,
            ("Judge", _) => {
                let holds = [cheap[0], cheap[1], (7, "a trial is cheap")];
                brief.to_owned() + &claim("A trial is cheap", true, &holds, &[(3, "a trial doubles the work")]) + &others
            }
            _ => return call.plain(),
        })
    });
}

fn sorted_labels(world: &TestMachine) -> String {
    let mut labels: Vec<String> = world.mock.calls().iter().map(|call| call.label()).collect();
    for round in labels.split_mut(|label| label == "Judge") {
        round.sort();
    }
    labels.join(", ")
}

#[test]
fn a_disputed_claim_that_decides_the_answer_gets_one_round_and_the_result_says_who_holds_what() {
    world(|world| {
        script_council(&world);
        world.write("notes.md", "Twelve people.");
        let flags = "--option Trial --option Wait --context notes.md --output out.md --quiet";
        let output = world.run(&format!("ask Monorepo? {SEATS} {flags}")).exits(0);
        assert_eq!(
            sorted_labels(&world),
            "Seat 11, Seat 21, Seat 31, Judge, Seat 12, Seat 22, Seat 32, Judge"
        );
        assert_lacks!(world.mock.call("Seat 31").text, "six weeks", "Your point of view");
        assert_has!(
            world.mock.call("Seat 31").text,
            &jiff::Timestamp::now().strftime("%Y-%m-").to_string()
        );
        assert_has!(world.mock.call("Seat 32").text, "claims in dispute\">\n- A trial is cheap\n");
        assert_lacks!(world.mock.call("Judge").text, "seat=", "qwen");
        assert_has!(world.mock.call("Judge").text, "free\"] **(not found in the document)**");

        assert_eq!(output.stderr, "");
        assert!(
            output.stdout.starts_with("**Question:** Monorepo?\n\n## Answer\n\nRun a trial.[1]")
        );
        assert_has!(
            output.stdout,
            "The judge chooses: Trial",
            "## Next step\n\n- Pick a team.",
            "A trial is cheap *(All agree, some after reading the others; decides the answer)*",
            "Tools are needed *(All agree, independently)*",
            "gpt: unverified, quotation not found",
            "matters *(Only qwen said this)*",
        );
        assert_lacks!(output.stdout, "<claim", "Option:", "──");
        assert_has!(
            world.read("out.md"),
            "# Monorepo?",
            "| Claim | gpt | qwen | llama |",
            "| The lease \\| matters",
            "openai:qwen",
            "- Read: notes.md",
            "At first: No: a trial doubles the work.",
        );
        let report = world.report("latest");
        assert_eq!(report["verdict"]["option"], "Trial");
        let evidence = &report["verdict"]["claims"][0]["cells"][2];
        assert_eq!(
            (&evidence["seat"], &evidence["turn"], &evidence["found"], &evidence["blind"]),
            (&json!("P3"), &json!(7), &json!(true), &json!(false))
        );
        assert_eq!(
            report["turns"][1]["sources"][1],
            json!({"url": "https://example.com/a", "seen": false})
        );
        for format in ["md", "html"] {
            let export = world.run(&format!("export latest --format {format}")).exits(0).stdout;
            assert_has!(
                export,
                "Who agrees with what",
                "independently",
                "not found in the document"
            );
            assert_lacks!(export, "claim>{", "claim&gt;");
        }
    });
}

#[test]
fn by_default_the_seats_use_different_models_and_a_single_model_gets_three_perspectives() {
    world(|world| {
        let report = world.run("ask X --json").exits(0).json();
        assert_eq!(
            sorted_labels(&world),
            "Edge-case finder1, Pragmatist1, Systems thinker1, Judge"
        );
        assert_has!(report["verdict"]["seats_note"], "The 3 replies come from one model");
        // If the judge lists no claims, the output still shows the seats' answers.
        let output = world.run("ask X --quiet").exits(0).stdout;
        assert_has!(
            output,
            "Words of Judge.",
            "no claims that could be read",
            "Words of Pragmatist1."
        );

        let table = |name, model| {
            format!("[backends.{name}]\nbase_url = '{}/v1'\nmodel = '{model}'\n", world.mock.url())
        };
        let tables =
            [table("a", "gpt-5"), table("b", "qwen3"), table("c", "qwen2"), table("d", "gemma3")];
        world.configure(&tables.concat());
        let server = world.serve("");
        let session = server
            .client()
            .post("/api/v1/sessions?wait=140", json!({"mode": "council", "topic": "X"}))
            .is(201)
            .json();
        let backends: Vec<&Value> =
            (0..3).map(|at| &session["seats"][at]["agent"]["backend"]).collect();
        assert_eq!(backends, ["openai", "b", "d"]);
        assert!(session["verdict"]["seats_note"].is_null());
        assert_has!(world.run("ask X --rounds 3").exits(2).stderr, "--rounds");

        let mut bare = world.with("MODELRUNNER_HOME", world.home.join("bare").display());
        bare.unset("OPENAI_BASE_URL").unset("OPENAI_API_KEY");
        assert_has!(bare.run("ask X").exits(2).stderr, "No model is ready");
    });
}

#[test]
fn a_council_that_dies_in_its_rebuttal_goes_on_from_there() {
    world(|world| {
        let gate = testkit::ReplyGate::default();
        world.mock.at("Seat 22", ScriptedReply::hold(&gate));
        let mut command = world.start(&format!("ask X {SEATS} --rebuttal always"), &[]);
        world.mock.call("Seat 22");
        testkit::until("five turns", || {
            (crate::turn_values(&world.report("latest"), "seat").len() == 5).then_some(())
        });
        command.signal(testkit::Signal::KILL);
        command.wait();
        gate.open();
        world.run("resume latest").exits(0);
        assert_eq!(
            sorted_labels(&world),
            "Seat 11, Seat 21, Seat 31, Judge, Seat 12, Seat 22, Seat 22, Seat 32, Judge"
        );
        world.run("fork latest --turn 2").exits(0);
        assert_eq!(
            crate::turn_values(&world.report("latest"), "round"),
            ["1", "1", "1", "2", "2", "2"]
        );
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_page_asks_a_council_links_to_each_claims_evidence_and_takes_questions_and_files() {
    world(|world| {
        script_council(&world);
        world.write(
            "lease.pdf",
            std::fs::read(source("crates/documents/src/tests/data/widths-range.pdf")).unwrap(),
        );
        let table = |name| {
            format!("[backends.{name}]\nbase_url = '{}/v1'\nmodel = '{name}'\n", world.mock.url())
        };
        world.configure(&(table("qwen") + &table("gemma")));
        world.browse("council.js");
        assert_has!(world.mock.call("Seat 13").text, "<context name=\"v2.txt\">");
        assert_has!(world.mock.call("Critic1").text, "written_by=\"the person\">\nMy own plan.");
    });
}
