//! Tests of starting a seat's program before its session is stored.

use testkit::{TestMachine, assert_has, assert_lacks};

use crate::world;

/// Wraps the real `claude` in a script that adds a line to `~/launches` for each seat that starts it.
fn count_launches(world: &mut TestMachine) {
    world.install_clis();
    let script = format!(
        "#!/bin/sh\n[ \"$1\" != --print ] || echo seat >>'{}'\nexec claude \"$@\"\n",
        world.home.join("launches").display()
    );
    let wrapper = world.write("../counting-claude", script);
    world.shell("chmod +x ~/counting-claude; touch ~/launches").finish().exits(0);
    world.set("CLAUDE_BIN", wrapper.display());
}

fn launches(world: &TestMachine) -> usize {
    world.read("../launches").lines().count()
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn each_seat_and_the_judge_start_one_program() {
    world(|mut world| {
        count_launches(&mut world);
        world.mock.at("Judge", testkit::ScriptedReply::say("## Answer\nYes."));
        world.run("ask X --seat claude --seat claude:opus --judge claude").exits(0);
        assert_eq!(world.mock.calls().len(), 3);
        assert_eq!(launches(&world), 3);
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_program_that_was_started_without_the_stored_settings_is_not_used() {
    world(|mut world| {
        count_launches(&mut world);
        world.run("backends set claude --model claude-haiku-4-5").exits(0);
        world.run("prompt X --backend claude").exits(0);
        let [call] = &world.mock.calls()[..] else { panic!("{}", world.mock.labels()) };
        assert_has!(call.body["model"], "haiku");
        world.assert_no_agents();
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_session_that_cannot_be_stored_calls_no_model_and_leaves_no_program() {
    world(|mut world| {
        count_launches(&mut world);
        let unreachable =
            world.with("MODELRUNNER_DATABASE_URL", "postgres://nobody@127.0.0.1:1/none");
        assert_lacks!(unreachable.run("prompt X --backend claude").exits(1).stderr, "is running");
        world.assert_no_agents();
        assert_eq!(world.mock.calls().len(), 0);
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_dry_run_or_a_queued_session_starts_no_program() {
    world(|mut world| {
        count_launches(&mut world);
        world.run("prompt X --backend claude --dry-run").exits(0);
        world.detach("prompt X --backend claude");
        assert_eq!(launches(&world), 0);
    });
}
