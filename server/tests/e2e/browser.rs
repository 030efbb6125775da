//! Tests of the pages in Chromium. The browser scripts that they run are in `tests/browser/`.

use testkit::{ScriptedReply, assert_has};

use crate::world;

const RICH: &str = "A monorepo keeps **one** version.\n\n```python\nreturn 1\n```\n\n\
                    ![chart](http://127.0.0.1:9/leak.png) </script><script>window.hacked = 1</script><!--";
const BRIEF: &str = "## Answer\nMove. [T2: \"After the gate\"]\n## Still disputed\n- Cost. [T1: \"words that were made up\"]";

#[test]
#[ignore = "needs Chromium and the agent CLIs: run `make test`"]
fn with_the_checkout_gone_a_debate_is_live_and_survives_a_reload_and_a_lost_connection() {
    world(|mut world| {
        let gate = world.install_clis().mock.remote_gate.clone();
        world.become_ordinary_user();
        world.hide_checkout();
        world.mock.respond(move |call| match call.label().as_str() {
            "A1" => ScriptedReply::Think("Let me see.".into(), RICH.into()),
            "B1" => ScriptedReply::hold(&gate),
            "Judge" => ScriptedReply::say(BRIEF),
            _ => call.plain(),
        });
        world.browse("debate.js");
        assert_eq!(world.mock.labels(), "A1 B1 A2 B2 Judge");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn a_session_is_steered_continued_and_forked() {
    world(|world| {
        let gate = world.mock.remote_gate.clone();
        world.mock.respond(move |call| match call.label().as_str() {
            "B1" => ScriptedReply::hold(&gate),
            "B2" => ScriptedReply::Fail("no credit", None),
            _ => call.plain(),
        });
        world.browse("steering.js");
        assert_eq!(world.mock.labels(), "A1 B1 A2 B2 Judge A3 Judge A2 Judge");
        assert_has!(world.mock.call("A3").text, "Mind the <i>budget</i>.", "What about cost?");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn a_panel_takes_guidance_and_a_critique_takes_uploads_and_gives_files() {
    world(|world| {
        world.mock.respond(|call| {
            if call.label().starts_with("Creator") {
                call.run_then_answer("echo made it | tee 'a b#.txt'")
            } else {
                call.plain()
            }
        });
        world.browse("modes.js");
        assert_has!(
            world.mock.call("Critic1").text,
            "<context name=\"Notes.TXT\"",
            "windows-1252.\">\nThe café team\n</context>"
        );
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn two_people_and_a_guest_watch_one_debate() {
    world(|world| {
        world.mock.at("B1", ScriptedReply::hold(&world.mock.remote_gate));
        world.browse("team.js");
        assert_has!(world.mock.call("Judge").text, "We have no budget.");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_archive_and_the_presets_are_used_with_and_without_a_script() {
    world(|world| {
        crate::copy_original_tools_sessions(&world);
        world.browse("archive.js");
        assert_has!(world.mock.call("Operator1").text, "Twelve of us.");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn a_long_session_follows_its_text_and_leaves_a_reader_alone() {
    world(|world| {
        world.mock.at("B100", ScriptedReply::hold(&world.mock.remote_gate));
        world.browse("watching.js");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn a_finished_session_opens_on_its_verdict() {
    world(|world| world.browse("reading.js"));
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn runners_are_managed_and_a_study_leads_to_its_transcripts() {
    world(|world| {
        world.mock.respond(crate::studies::scripted);
        world.write("quiz.csv", crate::studies::quiz(4));
        world.run("eval quiz.csv --backend openai --agents 2 --max-tokens 1").exits(1);
        world.browse("measuring.js");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn nothing_that_is_typed_on_the_first_page_is_lost() {
    world(|mut world| {
        world.add_account("ada", "admin");
        world.set("OPENAI_BASE_URL", "").set("OLLAMA_HOST", "127.0.0.1:1");
        world.browse("keeping.js");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn markdown_streams_and_an_answer_is_read_copied_and_forwarded() {
    let paragraphs: String =
        (1..=40).map(|n| format!("Paragraph {n}. It takes some room.\n\n")).collect();
    let long = format!(
        "שלום, עולם.\n\n```sh\ncargo build --timings\n```\n\n{paragraphs}These are the last words of all."
    );
    let brief = "## Answer\nMove, **in steps**. [T1: \"the last words of all\"]\n## Still disputed\n- Cost.";
    world(|world| {
        let gate = world.mock.remote_gate.clone();
        let long = long.clone();
        let first =
            "## My view\n\n1. The build is slow\n2. Use `cargo` more\n\nThis is **half bold";
        world.mock.respond(move |call| match call.label().as_str() {
            "A1" => ScriptedReply::say(&long),
            "B1" => {
                ScriptedReply::Hold(first.into(), gate.clone(), " and whole**. The end.".into())
            }
            _ => ScriptedReply::say(brief),
        });
        world.browse("streaming.js");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_queue_the_archive_and_the_spend_are_shown_as_they_are() {
    world(|world| {
        world.mock.at("B1", ScriptedReply::hold(&world.mock.remote_gate));
        world.add_account("bo", "admin");
        world.add_account("ada", "member");
        world.browse_on(&world.serve("--max-sessions 1"), "queue.js");
    });
}
