//! Tests of the queue, its limits, and workers on other machines.

use testkit::{
    ReplyGate, ScriptedReply, TestMachine, WebSocketClient, assert_has, assert_lacks, until,
};

use crate::{turn_values, world};

#[test]
fn a_batch_is_queued_whole_or_not_at_all_and_runs_in_order() {
    world(|world| {
        let job = |topic: &str| {
            format!(r#"{{"mode": "prompt", "topic": "{topic}", "backend": "openai"}}"#)
        };
        world.write(
            "bad.jsonl",
            format!("{}\n{}\n", job("one"), job("two").replace("openai", "gpt")),
        );
        assert_has!(
            world.run("queue add bad.jsonl").exits(2).stderr,
            "Job 2",
            "gpt",
            "Nothing was queued"
        );
        assert_eq!(world.run("sessions --json").exits(0).stdout.trim(), "[]");

        world.write(
            "jobs.jsonl",
            format!("\u{feff}{}\r\n\r\n{}\r\n{}", job("one"), job("two"), job("three")),
        );
        let ids: Vec<String> =
            world.run("queue add jobs.jsonl").exits(0).stdout.lines().map(str::to_owned).collect();
        assert_has!(world.run("queue").exits(0).stdout, "three", "No worker is running");
        world.run(&format!("queue remove {}", ids[1])).exits(0);
        let _worker = world.start("worker --max-sessions 1", &[]);
        assert_has!(world.run(&format!("watch {}", ids[2])).exits(0).stdout, "Words of Assistant.");
        let topics: Vec<String> = world
            .mock
            .calls()
            .iter()
            .map(|call| call.text.trim().rsplit('\n').next().unwrap().to_owned())
            .collect();
        assert_eq!(topics, ["one", "three"]);
        assert_has!(
            world.run(&format!("queue remove {}", ids[0])).exits(1).stderr,
            "it is completed"
        );
    });
}

#[test]
fn sessions_wait_for_a_slot_and_clear_spares_the_one_that_runs() {
    world(|world| {
        let server = world.serve("--max-sessions 1");
        let gate = ReplyGate::default();
        world.mock.at("Assistant", ScriptedReply::hold(&gate));
        let ids = ["one", "two", "three"]
            .map(|topic| world.detach(&format!("prompt {topic} --backend openai")));
        until("the reason", || {
            server.get("/activity").body.contains("with 1 session ahead of it").then_some(())
        });
        assert_eq!(
            server.get("/health").json(),
            serde_json::json!({"status": "ok", "queueLength": 2})
        );
        assert_eq!(world.run("queue clear").exits(0).stdout.lines().collect::<Vec<_>>(), ids[1..]);
        gate.open();
        world.reaches(&ids[0], "completed");
        assert_eq!(world.mock.labels(), "Assistant");
    });
}

#[test]
fn a_panel_larger_than_the_seat_limit_finishes() {
    world(|world| {
        world.configure("[backends.openai]\nseats = 2\n");
        let server = world.serve("");
        let gate = ReplyGate::default();
        let held = gate.clone();
        world.mock.respond(move |call| {
            ScriptedReply::Hold(format!("Words of {}.", call.label()), held.clone(), String::new())
        });
        let id = world.detach("chat X --backend openai --rounds 2");
        let waiting = || {
            server.get(&format!("/s/{id}")).body.matches(">waiting for a free openai seat<").count()
        };
        until("two seats to speak and three to wait", || {
            (waiting() == 3 && world.mock.calls().len() == 2).then_some(())
        });
        gate.open();
        assert_eq!(turn_values(&world.reaches(&id, "completed"), "seat").len(), 10);
        assert_has!(
            world.mock.call("Pragmatist2").text,
            "Words of Pragmatist1.",
            "Words of Contrarian1."
        );
    });
}

#[test]
fn a_worker_elsewhere_takes_only_what_it_can_run_and_is_watched_and_steered_from_here() {
    world(|world| {
        let server = world.serve("--no-worker");
        let gate = ReplyGate::default();
        world.mock.at("A1", ScriptedReply::hold(&gate));
        let mut bare = world.another_machine("bare");
        let _bare = bare.unset("OPENAI_BASE_URL").unset("OPENAI_API_KEY").start("worker", &[]);
        let id = world.detach("debate SECRET-TOPIC --backend openai --max-rounds 1");
        world.reaches(&world.detach("prompt X --backend demo"), "completed");
        assert_has!(world.run("queue").exits(0).stdout, "No worker has openai.");

        let mut socket =
            WebSocketClient::open(&server.address, &format!("/s/{id}/live"), None).unwrap();
        let able = testkit::RunningServer::new(
            world.another_machine("able").start("worker --port 0", &[]),
        );
        while socket.update().unwrap()["piece"]["text"] != "Before the gate." {}
        world.run(&format!("note {id} SECRET-NOTE")).exits(0);
        gate.open();
        world.reaches(&id, "completed");
        assert_has!(world.mock.call("B1").text, "SECRET-NOTE");

        assert_has!(
            able.get("/metrics").body,
            r#"modelrunner_turn_attempts_total{backend="openai",outcome="reply"} 3"#
        );
        let logs = able.process.stderr();
        assert_lacks!(logs, "SECRET", "the gate", TestMachine::KEY);
        let lines: Vec<serde_json::Value> =
            logs.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(
            lines
                .iter()
                .any(|line| line["message"] == "turn stored" && line["span"]["session"] == *id),
            "{logs}"
        );
    });
}

#[test]
fn ctrl_c_while_a_batch_is_read_queues_none_of_it() {
    world(|world| {
        let mut add = world.start("queue add -", &[]);
        // Write more than a pipe can buffer, so that the command must have begun to read before the
        // signal.
        add.type_in(format!("{{\"topic\": \"X\", \"backend\": \"demo\"}}{}", "\n".repeat(200_000)));
        add.signal(testkit::Signal::INT);
        add.wait();
        add.finish().exits(130);
        assert_eq!(world.run("queue --json").exits(0).json()["sessions"], serde_json::json!([]));
    });
}
