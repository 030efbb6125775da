//! Runs the commands of `docs/getting-started.md` at a terminal, and compares what they print with
//! what the page shows.
//!
//! Only the page's `console` blocks are run. In them `$ ` starts a command, and `…` stands for any
//! output that is left out.

use std::{collections::BTreeMap, fs};

use testkit::{MockApiProtocol, MockCodeHost, MockModelCall, ScriptedReply, TestMachine};

use crate::{source, world};

struct Step {
    command: String,
    shown: String,
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for block in page.split("\n```console").skip(1) {
        let block = block.split("\n```\n").next().unwrap();
        for step in block.split("\n$ ").skip(1) {
            let end_of_command = match step.find("\nEOF") {
                Some(start) => start + "\nEOF".len(),
                None => step.find('\n').unwrap_or(step.len()),
            };
            let (command, shown) = step.split_at(end_of_command);
            steps.push(Step { command: command.to_owned(), shown: shown.to_owned() });
        }
    }
    steps
}

/// Asserts that `printed` has each part of `shown` in order, however its lines are wrapped.
#[track_caller]
fn assert_shows(printed: &str, shown: &str) {
    let unwrapped = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let whole = unwrapped(printed);
    let mut rest = whole.as_str();
    for part in shown.split('…').map(unwrapped) {
        let Some((_, after)) = rest.split_once(&part) else {
            panic!("{part:?} is missing from:\n{printed}")
        };
        rest = after;
    }
}

fn run_at_terminal(world: &TestMachine, command: &str) -> String {
    world.write("../step.sh", format!("set -e\n{command}\n"));
    let mut terminal = world.shell("exec script -qec 'sh ~/step.sh' /dev/null");
    if command.contains("backends add") {
        terminal.shows("Paste the key");
        terminal.type_in(format!("{}\n", TestMachine::KEY));
    }
    terminal.wait();
    terminal.finish().exits(0).stdout
}

fn recorded_replies() -> BTreeMap<String, String> {
    let folders = ["tutorial", "answers/simple/replies"];
    let files = folders.into_iter().flat_map(|folder| {
        fs::read_dir(source("server/tests/data").join(folder)).unwrap().flatten()
    });
    let read = |file: fs::DirEntry| {
        (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap())
    };
    files.map(read).collect()
}

fn reply_name(call: &MockModelCall) -> &'static str {
    match call.label().as_str() {
        "Judge" => "judge-1.md",
        "Question" => "follow-up.md",
        "Finder" if call.api == MockApiProtocol::Messages => "finder-1.md",
        "Finder" => "finder-2.md",
        "Checker" if call.text.contains("<candidate number=\"1\"") => "checker-1.md",
        "Checker" => "checker-2.md",
        "Systems thinker1" => "alpha-1.md",
        "Pragmatist1" => "beta-1.md",
        _ => "gamma-1.md",
    }
}

#[test]
#[ignore = "needs git and script: run `make test`"]
fn with_the_checkout_gone_the_tutorial_runs_as_written() {
    world(|mut world| {
        let page = fs::read_to_string(source("docs/getting-started.md")).unwrap();
        let replies = recorded_replies();
        world.mock.respond(move |call| ScriptedReply::say(&replies[reply_name(call)]));
        let ca_file = world.home.join("ca.pem");
        world.mock.impersonate_providers(&ca_file);
        world.unset("OPENAI_BASE_URL").unset("OPENAI_API_KEY");
        world.set("SSL_CERT_FILE", ca_file.display()).set("TERM", "dumb");

        // The user's own folder stands in for the repository that they would push to.
        let host = MockCodeHost::start(world.folder.clone());
        world.set("GITHUB_TOKEN", MockCodeHost::TOKEN).set("GITHUB_SERVER_URL", host.url());
        let identity = "[user]\nname = Test\nemail = test@example.com\n";
        let remote = format!("[remote \"origin\"]\nurl = {}/shop/api.git\n", host.url());
        world.write("../.gitconfig", format!("{identity}{remote}"));
        world.become_ordinary_user();
        world.hide_checkout();

        for Step { command, shown } in steps(&page) {
            assert_shows(&run_at_terminal(&world, &command), &shown);
        }
        let inline: Vec<_> = host.comments().into_iter().filter(|it| it.place.is_some()).collect();
        assert_eq!(inline.len(), 1);
        assert_eq!(world.mock.calls().len(), 4 + 1 + 4 + 4);
    });
}
