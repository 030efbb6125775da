//! Tests of seats' workspaces: how their files are stored and restored, and what a seat may read.

use testkit::{TestMachine, assert_has, assert_lacks};

use crate::world;

fn write_own_file(world: &TestMachine) {
    world.mock.respond(|call| match call.label().as_str() {
        "Judge" => call.plain(),
        label => call.run_then_answer(&format!(
            "mkdir -p notes; echo {label} > notes/{label}; ln -sf /etc/passwd link; cat notes/*"
        )),
    });
}

fn tool_output_of(world: &TestMachine, label: &str) -> String {
    world.mock.call(label).tool_result().unwrap().replace('\n', " ")
}

#[test]
fn files_are_stored_written_out_and_restored_on_resume_and_fork() {
    world(|world| {
        write_own_file(&world);
        let first =
            world.run("debate X --backend openai --max-rounds 2 --tools --json").exits(0).json();
        let id = first["id"].as_str().unwrap();
        assert_eq!(tool_output_of(&world, "B2").trim(), "B1 B2");
        assert_eq!(world.mock.call("Judge").tools().len(), 0);
        assert_eq!(world.workspaces().len(), 0);

        assert_has!(
            world.run(&format!("sessions {id} --files out")).exits(0).stderr,
            "Wrote 4 files",
            "link: a symbolic link"
        );
        assert_eq!(world.read("out/A/notes/A2"), "A2\n");
        assert!(!world.folder.join("out/A/link").exists());
        world.write("out/A/notes/A2", "mine");
        assert_has!(
            world.run(&format!("sessions {id} --files out")).exits(1).stderr,
            "Choose an empty folder"
        );
        assert_eq!(world.read("out/A/notes/A2"), "mine");

        world.run(&format!("continue {id}")).exits(0);
        assert_eq!(tool_output_of(&world, "A3").trim(), "A1 A2 A3");
        world.mock.respond(|call| {
            if call.tools().is_empty() { call.plain() } else { call.run_then_answer("cat notes/*") }
        });
        world.run(&format!("fork {id} --turn 2")).exits(0);
        assert_eq!(tool_output_of(&world, "A2").trim(), "A1");

        let server = world.serve("");
        assert_has!(server.get(&format!("/s/{id}")).body, &format!("/s/{id}/files/B/notes/B3"));
        let file = server.get(&format!("/s/{id}/files/B/notes/B3"));
        assert_eq!(
            (file.body.as_str(), file.header("content-type")),
            ("B3\n", "application/octet-stream")
        );
        assert_eq!(server.get(&format!("/s/{id}/files/B/link")).status, 404);
    });
}

#[test]
fn a_full_panel_with_tools_runs_under_a_low_limit_on_open_files() {
    world(|world| {
        write_own_file(&world);
        let seats = "--seat openai ".repeat(8);
        let chat = format!(
            "ulimit -Sn 32; modelrunner chat X {seats} --rounds 1 --no-verdict --tools --json"
        );
        let report = world.shell(&chat).finish().exits(0).json();
        assert_eq!(report["files"].as_object().unwrap().len(), 8);
    });
}

#[test]
fn a_shared_sandbox_is_one_workspace_and_the_prompts_say_so() {
    world(|world| {
        write_own_file(&world);
        world
            .run("debate X --backend openai --max-rounds 1 --tools --sandbox --shared-sandbox")
            .exits(0);
        assert_eq!(tool_output_of(&world, "B1").trim(), "A1 B1");
        assert_has!(world.mock.call("B1").text, "All seats share one workspace");
    });
}

#[test]
fn the_home_folder_is_not_granted_by_standing_in_it_and_credentials_cannot_be_asked_for() {
    world(|mut world| {
        world.write("../diary.txt", "CANARY");
        world.write("../.ssh/config", "");
        world.folder = world.home.clone();
        let probe_command = format!("cat {}/diary.txt", world.home.display());
        world.mock.respond(move |call| call.run_then_answer(&probe_command));
        world.run("prompt X --backend openai --tools").exits(0);
        assert_lacks!(tool_output_of(&world, "Assistant"), "CANARY");
        world.run("prompt X --backend openai --tools --read diary.txt").exits(0);
        assert_has!(tool_output_of(&world, "Assistant"), "CANARY");
        for path in ["~/.ssh", ".modelrunner/postgres"] {
            assert_has!(
                world
                    .run(&format!("prompt X --backend openai --tools --read {path}"))
                    .exits(2)
                    .stderr,
                "may hold credentials"
            );
        }
    });
}
