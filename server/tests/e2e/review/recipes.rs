//! Tests that run the recipes in `docs/guides/review.md` exactly as they are written there.

use testkit::{ScriptedReply, TestMachine, assert_has};

use super::{reply, repository, sh};
use crate::{source, world};

/// Returns the first code block in the manual that contains `words`.
fn recipe(words: &str) -> String {
    let manual = std::fs::read_to_string(source("docs/guides/review.md")).unwrap();
    let block = manual.split("```").skip(1).step_by(2).find(|block| block.contains(words));
    block.unwrap().split_once('\n').unwrap().1.to_owned()
}

fn install(world: &TestMachine, path: &str) {
    world.write(path, recipe(&format!("# {path}")));
    sh(world, &format!("chmod +x {path}"));
}

fn with_remote(world: &TestMachine) {
    repository(world);
    world.mock.respond(reply);
    sh(
        world,
        "git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q; git switch -qc topic; git commit -qam Second",
    );
}

#[test]
fn the_pre_push_hook_stops_a_push_until_its_finding_is_dismissed() {
    world(|world| {
        with_remote(&world);
        install(&world, ".git/hooks/pre-push");
        let refused = world.shell("git push origin topic").finish().exits(1);
        assert_has!(refused.stdout + &refused.stderr, "1 confirmed finding");
        world.run("dismiss latest 1").exits(0);
        sh(&world, "git push origin topic");
        let calls = world.mock.calls().len();
        sh(&world, "git push origin :topic");
        assert_eq!(world.mock.calls().len(), calls);
    });
}

#[test]
fn the_ci_job_fails_and_leaves_sarif() {
    world(|world| {
        with_remote(&world);
        let job = recipe("upload-sarif");
        let step =
            job.lines().find_map(|line| line.trim().strip_prefix("- run: modelrunner")).unwrap();
        let server = world.serve("");
        let runner = world
            .with("MODELRUNNER_URL", server.url())
            .with("GITHUB_BASE_REF", "main")
            .with("GITHUB_HEAD_REF", "topic");
        runner.shell(&format!("git switch -q --detach; modelrunner{step}")).finish().exits(3);
        assert_has!(world.read("review.sarif"), "\"level\": \"error\"");
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn the_claude_code_hook_sends_findings_back_twice_and_then_lets_it_stop() {
    world(|mut world| {
        repository(world.install_clis());
        install(&world, ".claude/hooks/review.sh");
        world.write(".claude/settings.json", recipe("ExitPlanMode"));
        world.mock.respond(reply);
        sh(&world, "claude -p 'Finish the change.'");
        let of_claude = || {
            world.mock.calls().into_iter().filter(|call| call.text.contains("Finish the change."))
        };
        assert_eq!(
            of_claude().map(|call| call.text.matches("1 confirmed finding").count()).max(),
            Some(2)
        );
        // Claude Code changed nothing after the first review, so the second one made no call.
        assert_eq!(world.mock.labels().matches("Finder").count(), 2);

        let event = r#"{"session_id": "s", "hook_event_name": "PreToolUse", "tool_input": {"plan": "Drop the table first."}}"#;
        let hook = || world.shell(&format!("echo '{event}' | .claude/hooks/review.sh")).finish();
        world.mock.respond(|call| match call.label().as_str() {
            "Finder" => ScriptedReply::Say(
                super::finding("Drop the table first.", "high", "Data is lost")
                    .replace("pay.py", "plan.md"),
            ),
            _ => reply(call),
        });
        assert_has!(hook().exits(2).stderr, "Data is lost");
        world.run("dismiss latest 1").exits(0);
        hook().exits(0);
        world.mock.respond(|_| ScriptedReply::Fail("no credit", None));
        hook().exits(0);
        let other_plan =
            format!("echo '{}' | .claude/hooks/review.sh", event.replace("first", "last"));
        assert_has!(world.shell(&other_plan).finish().exits(1).stderr, "not finished");
    });
}
