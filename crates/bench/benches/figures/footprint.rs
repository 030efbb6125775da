//! Measures modelrunner's idle memory use, start-up time and download size.

use std::{fs, thread::sleep, time::Duration};

use serde_json::json;
use testkit::{assert_has, processes};

use crate::{median, megabytes, millis, world};

#[test]
fn idle_and_after_a_thousand_sessions() {
    world(|world| {
        let server = world.serve("");
        let report_usage = |when: &str| {
            sleep(Duration::from_secs(3));
            let pid = server.process.id();
            let others =
                processes().into_iter().filter(|(_, line)| !line.contains("postgres")).count();
            let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
            println!(
                "{when}: {:.1} MB, {descriptors} descriptors, {others} process",
                megabytes(pid, "VmRSS")
            );
        };
        let run = |sessions: usize| {
            let one = || {
                let id = server
                    .client()
                    .argue(json!({"topic": "X", "backend": "openai", "rounds": 1, "tools": true}));
                server.client().events(&format!("/api/v1/sessions/{id}/events")).count();
                server.get(&format!("/s/{id}")).is(200);
            };
            std::thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| {
                        for _ in 0..sessions / 4 {
                            one();
                        }
                    });
                }
            });
        };
        report_usage("idle server");
        run(200);
        report_usage("after 200 sessions");
        run(1000);
        report_usage("after 1,000 more");
    });
}

#[test]
fn sessions_with_no_server() {
    world(|world| {
        world.run("debate X --backend demo").exits(0);
        println!(
            "`sessions` with no server: {:.0} ms",
            median(11, || millis(|| world.run("sessions").exits(0)))
        );
    });
}

#[test]
fn webassembly() {
    world(|world| {
        world.run("debate X --backend demo").exits(0);
        let server = world.serve("");
        let page = server.get("/s/latest").body;
        assert_has!(page, "<p>The cost of waiting");
        let folder = page.split("href=\"/assets/").nth(1).unwrap().split('/').next().unwrap();
        let encodings = |module| ["br", "gzip"].map(|encoding| (module, encoding));
        for (module, encoding) in ["pages", "session"].into_iter().flat_map(encodings) {
            let fetch = format!(
                "curl -fsS -D - -o /dev/null -w '%{{size_download}}' -H 'accept-encoding: {encoding}' {}/assets/{folder}/{module}-frontend_bg.wasm",
                server.url()
            );
            let answer = world.shell(&fetch).finish().exits(0).stdout;
            assert_has!(answer, "immutable");
            println!(
                "WebAssembly of {module}, {encoding}: {} kB",
                answer.lines().last().unwrap().parse::<u32>().unwrap() / 1000
            );
        }
    });
}
