//! Measures how quickly oversized input is refused, with every process capped at 1 GB of data and
//! each command at 20 s, and how the server copes with replies that are costly to render.

use serde_json::json;
use testkit::{ReplyGate, ScriptedReply, assert_has};

use crate::{megabytes, millis, world};

#[test]
fn each_limit_refuses_quickly() {
    world(|mut world| {
        let server = world.serve("");
        world.set("SITE", server.url());
        world.write("big.txt", "word ".repeat(400_000));
        let endless = world.write("endless", "#!/bin/sh\nexec cat /dev/zero\n");
        std::fs::set_permissions(&endless, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
        world.set("CLAUDE_BIN", endless.display());
        let gate = ReplyGate::default();
        gate.open();
        world.mock.respond(move |_| ScriptedReply::Clock {
            gate: gate.clone(),
            words: 100,
            width: 60_000,
            period: std::time::Duration::from_millis(1),
        });
        for (command, refusal) in [
            ("modelrunner debate - --backend demo </dev/zero", "limits.text_bytes"),
            ("modelrunner debate X --backend demo --context big.txt", "limits.context_bytes"),
            ("modelrunner debate X --backend demo --context /dev/zero", "limits.file_bytes"),
            ("modelrunner debate X --backend demo --max-rounds 4000000000", "limits.rounds"),
            ("modelrunner chat X --backend demo --agents 4000000000", "limits.seats"),
            ("modelrunner prompt X --backend openai", "limits.reply_bytes"),
            ("modelrunner prompt X --backend claude", "limits.line_bytes"),
            ("modelrunner queue add /dev/zero", "limits.request_bytes"),
            ("modelrunner import /dev/zero", "limits.import_bytes"),
            ("modelrunner eval /dev/zero", "limits.file_bytes"),
            ("modelrunner eval --task arithmetic --questions 4000000000", "limits.trials"),
            ("curl -s -X POST -T - $SITE/api/v1/sessions </dev/zero", "limits.request_bytes"),
        ] {
            let script = format!(
                "ulimit -d 1000000; timeout 20 {command} >out 2>err || true; tail -c 1000 out err"
            );
            let elapsed = millis(|| assert_has!(world.shell(&script).finish().stdout, refusal));
            println!("{refusal}, {elapsed:.0} ms: {command}");
        }
    });
}

#[test]
fn a_costly_reply_does_not_stall_other_requests() {
    let table = format!("{}|\n{}|\n{}", "|a".repeat(700), "|-".repeat(700), "x\n".repeat(700));
    let quotations = |words: &str| format!("[T1: \"{words}\"] ").repeat(20_000);
    let code = format!("```js\n{}```", format!("{}\n", "a(/[(`${".repeat(120)).repeat(100));
    world(|world| {
        for (name, turn, brief) in [
            ("short quotations", "the eel ".repeat(6_000), quotations("e")),
            ("near misses", "the eel ".repeat(6_000), quotations("he eel the ee")),
            ("wide tables", table.clone(), "Yes.".to_owned()),
            ("odd code", code.clone(), "Yes.".to_owned()),
            ("links", "www.a.io/x [a](b) *".repeat(15_000), "“ [T1: ( ".repeat(150_000)),
        ] {
            world.mock.respond(move |call| {
                ScriptedReply::say(if call.label() == "Judge" { &brief } else { &turn })
            });
            let server = world.serve("");
            let mut slowest = 0.0_f64;
            let mut page = 0;
            let elapsed = millis(|| {
                std::thread::scope(|scope| {
                    let reader = scope.spawn(|| {
                        let request = json!({"topic": "X", "backend": "openai", "rounds": 3});
                        server.get(&format!("/s/{}", server.client().argue(request))).body.len()
                    });
                    while !reader.is_finished() {
                        slowest = slowest.max(millis(|| server.get("/health").is(200)));
                        std::thread::sleep(std::time::Duration::from_millis(10));
                    }
                    page = reader.join().unwrap();
                })
            });
            let peak = megabytes(server.process.id(), "VmHWM");
            println!(
                "{name}: run and shown in {elapsed:.0} ms, page {} kB, peak {peak:.0} MB, slowest /health {slowest:.0} ms",
                page / 1000
            );
        }
    });
}
