//! Measures what it costs for reviews to read a large repository, and to run their parts at once.

use std::time::{Duration, Instant};

use serde_json::json;
use testkit::{MockModelCall, ScriptedReply, TestMachine};

use crate::{median, millis, world};

const REVIEW: &str = "review --seat openai:a --seat openai:b";
const NO_FINDINGS: &str = "<finding>[]</finding>";

/// Commits a repository of `files` files, each with about `bytes` bytes of made-up code.
fn repository(world: &mut TestMachine, files: usize, bytes: usize) {
    world.set("PATH", "/usr/bin:/bin");
    let mut random = fastrand::Rng::with_seed(1);
    for file in 0..files {
        let line = |_| {
            format!(
                "value_{:06x} = compute({:09})\n",
                random.u32(..1 << 24),
                random.u32(..1_000_000_000)
            )
        };
        world.write(
            format!("src/{}/{file}.py", file % 100),
            (0..bytes / 34).map(line).collect::<String>(),
        );
    }
    world.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n");
    // Git reads a file again if it changed in the second in which the index was written.
    world.shell("git init -q; git add .; git commit -qm First; git gc -q; sleep 1; git status >/dev/null").finish().exits(0);
    world.mock.respond(|_| ScriptedReply::say(NO_FINDINGS));
}

/// Changes one line and reviews it. Returns the milliseconds before the first call to a model.
fn review_an_edit(world: &TestMachine, line: &str) -> f64 {
    let earlier = world.mock.calls().len();
    world.write("a.py", format!("a = {earlier}\n"));
    let started = Instant::now();
    world.run(line).exits(0);
    (world.mock.calls()[earlier].at - started).as_secs_f64() * 1e3
}

fn database_bytes(world: &TestMachine) -> f64 {
    world.sql_number("select pg_database_size(current_database())") as f64
}

#[test]
fn a_repository_of_50_megabytes() {
    world(|mut world| {
        repository(&mut world, 7_000, 7_150);
        let _server = world.serve("");
        let first = review_an_edit(&world, REVIEW);
        let before = database_bytes(&world);
        let later = median(11, || review_an_edit(&world, REVIEW));
        println!(
            "7,000 files and 50 MB: the first call after {first:.0} ms, and {later:.0} ms in later reviews, each of which adds {:.0} kB to the database",
            (database_bytes(&world) - before) / 11e3
        );

        for pattern in ["no_such_name", r"compute\(\d*99999\d*\)"] {
            let earlier = world.mock.calls().len();
            world.mock.respond(move |call| match call.tool_result() {
                None if call.body["model"] == "a" => {
                    ScriptedReply::LookUp("search_files", json!({"pattern": pattern}))
                }
                _ => ScriptedReply::say(NO_FINDINGS),
            });
            review_an_edit(&world, REVIEW);
            let mut calls = world.mock.calls().split_off(earlier);
            calls.retain(|call| call.body["model"] == "a");
            println!(
                "search_files for {pattern}: {} ms between two calls",
                (calls[1].at - calls[0].at).as_millis()
            );
        }
    });
}

#[test]
fn a_repository_of_200_megabytes_through_a_server() {
    world(|mut world| {
        repository(&mut world, 20_000, 9_950);
        let server = world.serve("");
        let line = format!("{REVIEW} --server {}", server.url());
        let first = review_an_edit(&world, &line);
        let later = review_an_edit(&world, &line);
        assert_eq!(world.sql_number("select count(*) from snapshot_files"), 20_002);
        println!(
            "20,000 files and 199 MB through --server: the first call after {first:.0} ms, and {later:.0} ms in the next review; the server's peak is {:.0} MB",
            crate::megabytes(server.process.id(), "VmHWM")
        );
    });
}

/// Returns a reply of two seconds. One finder reports a fault in each part, which is then checked.
fn slow_reply(call: &MockModelCall) -> ScriptedReply {
    let part = (0..8).find(|part| call.text.contains(&format!("fault_{part} = 1")));
    let text = if call.label() == "Checker" {
        let number =
            call.text.split("<candidate number=\"").nth(1).unwrap().split('"').next().unwrap();
        format!(r#"<check>{{"finding":{number},"result":"confirmed","evidence":"Seen."}}</check>"#)
    } else if let Some(part) = part.filter(|_| call.body["model"] == "a") {
        let finding = json!({"file": format!("{part}.py"), "line": 1, "quote": format!("fault_{part}"), "severity": "low", "title": format!("Fault{part}"), "why": "Wrong."});
        format!("<finding>{finding}</finding>")
    } else {
        NO_FINDINGS.to_owned()
    };
    ScriptedReply::SaySlowly(text, Duration::from_secs(2))
}

#[test]
fn a_review_of_eight_parts() {
    world(|mut world| {
        world.configure("[limits]\nchange_part_bytes = 20_000\n[backends.openai]\nseats = 16\n");
        repository(&mut world, 10, 1_000);
        for part in 0..8 {
            world.write(
                format!("{part}.py"),
                format!("fault_{part} = 1\n{}", "value = compute(2)\n".repeat(700)),
            );
        }
        world.mock.respond(slow_reply);
        let _server = world.serve("");
        let mut branches = 0..;
        let elapsed = median(3, || {
            let line = format!("{REVIEW} --branch b{}", branches.next().unwrap());
            millis(|| world.run(&line).exits(0))
        });
        assert_eq!(world.mock.calls().len(), 3 * 8 * 3);
        println!("a review of 8 parts: {:.2}x one find and one check of 2 s each", elapsed / 4e3);
    });
}
