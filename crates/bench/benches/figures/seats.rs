//! Measures the overhead of running the real `claude` and `codex`, against a mock of known speed
//! and with a server running.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use testkit::{MockModelCall, RunningProcess, ScriptedReply, Signal, TestMachine};

use crate::{cpu_seconds, median, millis, quantile, world};

const RUNS: usize = 5;

/// Makes the mock stream 200 words per reply, one per delta, over `seconds`. The first word is sent
/// at once, and the rest are unique to the turn.
fn set_reply_duration(world: &TestMachine, seconds: u32) {
    world.mock.respond(move |call| {
        let seat = call.label().replace(' ', "");
        let words: String = (1..200).map(|word| format!("{seat}w{word} ")).collect();
        ScriptedReply::SaySlowly(format!("Firstword {words}"), Duration::from_millis(5) * seconds)
    });
}

fn millis_to_first_word(start: impl FnOnce() -> RunningProcess) -> f64 {
    let started = Instant::now();
    let command = start();
    while !command.stdout().contains("Firstword") {
        assert!(started.elapsed().as_secs() < 60, "{}", command.stderr());
        sleep(Duration::from_millis(2));
    }
    let waited = started.elapsed().as_secs_f64() * 1e3;
    command.finish();
    waited
}

#[test]
fn first_words() {
    world(|mut world| {
        set_reply_duration(world.install_clis(), 4);
        let server = world.serve("");
        let bare = || {
            millis_to_first_word(|| {
                world.shell("exec claude -p Hello --output-format stream-json --verbose --include-partial-messages </dev/null")
            })
        };
        let ours = || {
            millis_to_first_word(|| {
                world.start("debate X --max-rounds 1 --agent2 demo --no-verdict", &[])
            })
        };
        bare();
        let (bare, terminal): (Vec<f64>, Vec<f64>) = (0..RUNS).map(|_| (bare(), ours())).unzip();
        let browser = world
            .browse_on(&server, "first-word.js")
            .lines()
            .map(|line| line.parse().unwrap())
            .collect();
        let [bare, terminal, browser] = [bare, terminal, browser].map(|runs| quantile(runs, 0.5));
        println!(
            "first word: bare claude {bare:.0} ms; terminal {terminal:.0} ms ({:.2}x); browser {browser:.0} ms ({:.2}x)",
            terminal / bare,
            browser / bare
        );
    });
}

#[test]
fn ten_turns() {
    world(|mut world| {
        set_reply_duration(world.install_clis(), 1);
        let _server = world.serve("");
        for flags in ["", "--tools"] {
            let elapsed = median(3, || {
                millis(|| world.run(&format!("debate X --no-verdict {flags}")).exits(0))
            });
            println!("ten turns of 1 s {flags}: {:.3}x", elapsed / 1e4);
        }
    });
}

#[test]
fn a_council() {
    world(|mut world| {
        let quoted = r#"{"turn": 1, "quote": "Firstword word word"}"#;
        let claim =
            format!(r#"<claim>{{"text": "So", "decisive": true, "holds": [{quoted}]}}</claim>"#);
        world.install_clis().mock.respond(move |call| {
            let words = format!("Firstword {}", "word ".repeat(180));
            let text = match call.label().as_str() {
                "Judge" => format!("## Answer\n{words}\n{claim}"),
                _ => words,
            };
            let pause = Duration::from_secs(2) / text.split_inclusive(' ').count() as u32;
            ScriptedReply::SaySlowly(text, pause)
        });
        let _server = world.serve("");
        for seats in [
            "--seat claude --seat codex --seat claude:opus --judge claude",
            "--seat openai:a --seat openai:b --seat openai:c --judge openai:d",
        ] {
            let before = world.mock.calls().len();
            let elapsed = median(RUNS, || millis(|| world.run(&format!("ask X {seats}")).exits(0)));
            assert_eq!(world.mock.calls().len() - before, RUNS * 4);
            println!("ask with 2 s replies, {seats}: {:.3}x", elapsed / 4e3);
        }
    });
}

#[test]
fn streaming_over_tls() {
    const SEATS: usize = 20;
    const WORDS: usize = 5_000;
    world(|mut world| {
        let ca_file = world.home.join("ca.pem");
        world.mock.impersonate_providers(&ca_file);
        world.set("SSL_CERT_FILE", ca_file.display());
        world
            .mock
            .respond(|_| ScriptedReply::SaySlowly("word ".repeat(WORDS), Duration::from_millis(2)));
        // The mock answers at this name too. Unlike `api.openai.com`, it is called with chat
        // completions, as the plain address is.
        for url in [world.mock.url(), "https://chatgpt.com".to_owned()] {
            let world = world.with("OPENAI_BASE_URL", format!("{url}/v1"));
            world.configure(&format!("[backends.openai]\nseats = {SEATS}\n"));
            let mut server = world.serve("");
            let panel =
                format!("chat X --backend openai:a --agents {SEATS} --rounds 1 --no-verdict");
            let processor_seconds = || cpu_seconds([server.process.id()], "");
            let seconds = median(3, || {
                let before = processor_seconds();
                let report = world.reaches(&world.detach(&panel), "completed");
                assert_eq!(report["turns"].as_array().unwrap().len(), SEATS);
                processor_seconds() - before
            });
            assert!(url.ends_with(world.mock.calls().last().unwrap().header("host")));
            server.process.signal(Signal::TERM);
            server.process.wait();
            println!(
                "{SEATS} replies of {WORDS} deltas from {url}: {seconds:.2} s of processor time"
            );
        }
    });
}

#[test]
fn panel_round() {
    world(|mut world| {
        set_reply_duration(world.install_clis(), 1);
        let _server = world.serve("");
        let panel = "chat X --seat claude --seat codex --seat claude --seat codex --seat claude --rounds 9 --no-verdict --json";
        let turns = world.run(panel).exits(0).json()["turns"].take();
        let slowest = |round: u32| {
            let own = turns.as_array().unwrap().iter().filter(|turn| turn["round"] == round);
            own.filter_map(|turn| turn["usage"]["millis"].as_f64()).fold(0.0, f64::max)
        };
        // A round is timed from its first request to the next round's first request, which includes
        // all of its overhead.
        let calls = world.mock.calls();
        let begins = |round: u32| {
            calls.iter().find(|call| call.label().ends_with(&round.to_string())).unwrap().at
        };
        let elapsed = |round: u32| (begins(round + 1) - begins(round)).as_secs_f64() * 1e3;
        let [whole, over] = [
            (2..9).map(elapsed).collect(),
            (2..9).map(|round| elapsed(round) - slowest(round)).collect(),
        ]
        .map(|rounds| quantile(rounds, 0.5));
        println!(
            "a five-seat round of 1 s replies, after the first: {whole:.0} ms, {over:.0} ms over its slowest seat"
        );
    });
}

#[test]
fn repeated_prefix() {
    world(|mut world| {
        set_reply_duration(world.install_clis(), 0);
        world.run("debate X --max-rounds 10 --no-verdict").exits(0);
        let calls = world.mock.calls();
        let shared = |one: &MockModelCall, other: &MockModelCall| {
            one.text.bytes().zip(other.text.bytes()).take_while(|(a, b)| a == b).count()
        };
        let mut repeated = 0;
        let mut all = 0;
        for (index, call) in calls.iter().enumerate() {
            assert!(
                calls[..index]
                    .iter()
                    .all(|earlier| call.text.contains(&format!("{}w199", earlier.label())))
            );
            repeated +=
                calls[..index].iter().map(|earlier| shared(earlier, call)).max().unwrap_or(0);
            all += call.text.len();
        }
        println!(
            "input that repeats a prefix, over {} turns that each saw all before: {:.0}%",
            calls.len(),
            repeated as f64 / all as f64 * 100.0
        );
    });
}
