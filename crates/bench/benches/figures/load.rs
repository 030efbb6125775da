//! Measures many concurrent sessions, several workers and the review of a large change, all with
//! API seats.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::json;
use testkit::{MockModelCall, ReplyGate, RunningServer, ScriptedReply, Signal, until};

use crate::{allow_many_connections, cpu_seconds, megabytes, millis, quantile, world};

fn wait_for_all(server: &RunningServer) {
    let has = |status| {
        let page = server.get(&format!("/api/v1/sessions?limit=1&status={status}")).is(200);
        page.json()["sessions"] != json!([])
    };
    until("every session to end", || (!has("queued") && !has("running")).then_some(()));
    assert!(!["failed", "interrupted", "paused", "waiting"].into_iter().any(has));
}

#[test]
fn a_thousand_sessions_at_once() {
    world(|world| {
        const SESSIONS: usize = 1_000;
        allow_many_connections();
        world.configure("[worker]\nsessions = 1000\n[backends.openai]\nseats = 2000\n");
        let server = world.serve("");
        let gate = ReplyGate::default();
        let text = "Twenty-letter-words. ".repeat(100);
        let held = gate.clone();
        world.mock.respond(move |call| match call.label().as_str() {
            "A1" => ScriptedReply::Hold(text.clone(), held.clone(), String::new()),
            _ => ScriptedReply::SaySlowly(text.clone(), Duration::from_millis(100)),
        });
        let debate = json!({"topic": "X", "backend": "openai", "rounds": 2, "verdict": false});
        for _ in 0..SESSIONS {
            drop(server.client().post("/api/v1/sessions", &debate).is(201));
        }
        until("every first call", || {
            sleep(Duration::from_secs(1));
            (world.mock.calls().len() == SESSIONS).then_some(())
        });
        let elapsed = millis(|| {
            gate.open();
            wait_for_all(&server);
        });
        assert_eq!(world.mock.calls().len(), SESSIONS * 4);
        println!(
            "1,000 sessions at once: peak {:.0} MB; three more turns of 10 s take {:.1} s",
            megabytes(server.process.id(), "VmHWM"),
            elapsed / 1e3
        );
    });
}

#[test]
fn four_workers() {
    world(|world| {
        let server = world.serve("--no-worker");
        world
            .mock
            .respond(|_| ScriptedReply::SaySlowly("word ".repeat(100), Duration::from_millis(20)));
        let run = |workers: usize| {
            let start = |n| world.another_machine(&format!("worker-{n}")).start("worker", &[]);
            let workers: Vec<_> = (0..workers).map(start).collect();
            sleep(Duration::from_secs(2));
            let prompt = json!({"mode": "prompt", "topic": "X", "backend": "openai"});
            let elapsed = millis(|| {
                for _ in 0..80 {
                    drop(server.client().post("/api/v1/sessions", &prompt).is(201));
                }
                wait_for_all(&server);
            });
            for worker in workers {
                worker.signal(Signal::TERM);
                worker.finish();
            }
            elapsed / 1e3
        };
        let one = run(1);
        let four = run(4);
        assert_eq!(world.mock.calls().len(), 160);
        println!("80 turns of 2 s: one worker {one:.1} s, four {four:.1} s ({:.2}x)", one / four);
    });
}

/// Scripts a code review. Each seat that looks for faults reports one line of every tenth file in
/// its share of the change, and every finding is confirmed.
fn review(call: &MockModelCall) -> ScriptedReply {
    let finding = |rest: &str| {
        let file = rest.split('_').next().filter(|file| file.ends_with('0'))?;
        let finding = json!({"file": format!("file{file}.py"), "line": 1, "quote": format!("faulty_{file}_value = 1"),
            "severity": "low", "title": format!("Fault {file}"), "why": "It is wrong.", "fix": "Mend it."});
        Some(format!("<finding>{finding}</finding>\n"))
    };
    let check = |rest: &str| {
        let check = json!({"finding": rest.split('"').next(), "result": "confirmed", "evidence": "By reading."});
        format!("<check>{check}</check>\n")
    };
    ScriptedReply::Say(match call.label().as_str() {
        "Finder" => call.text.split("faulty_").skip(1).filter_map(finding).collect(),
        _ => call.text.split("<candidate number=\"").skip(1).map(check).collect(),
    })
}

#[test]
fn a_large_review() {
    world(|mut world| {
        let _database = world.serve("--no-worker");
        world.mock.respond(review);
        world.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        for lines in [5_000, 15_000, 50_000] {
            world.folder = world.home.join(format!("change-{lines}"));
            for file in 0..lines / 100 {
                let line = |n| format!("value_{file}_{n} = compute(first_argument, {n})\n");
                let rest: String = (1..100).map(line).collect();
                world.write(format!("file{file}.py"), format!("faulty_{file}_value = 1\n{rest}"));
            }
            world.shell("git init -q; git commit -q --allow-empty -m First").finish().exits(0);
            let runs = [1, 2, 3].map(|run| {
                let script = format!(
                    "git checkout -qb run-{lines}-{run}; exec modelrunner review --seat openai:a --seat openai:b --json"
                );
                let started = Instant::now();
                let mut command = world.shell(&script);
                let mut cpu = 0.0;
                let mut peak = 0.0;
                while !command.has_ended() {
                    cpu = cpu_seconds([command.id()], "").max(cpu);
                    peak = megabytes(command.id(), "VmHWM").max(peak);
                    sleep(Duration::from_millis(10));
                }
                let elapsed = started.elapsed().as_secs_f64();
                let report = command.finish().json();
                assert_eq!(report["findings"].as_array().unwrap().len(), lines / 1_000);
                [elapsed, cpu, peak]
            });
            let [elapsed, cpu, peak] =
                [0, 1, 2].map(|figure| quantile(runs.map(|run| run[figure]).into(), 0.5));
            println!(
                "a review of {lines} lines: {elapsed:.2} s, CPU {cpu:.2} s, peak {peak:.0} MB"
            );
        }
    });
}
