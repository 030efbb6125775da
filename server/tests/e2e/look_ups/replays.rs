//! Replays the tasks in `data/look-ups`. A model wrote their replies, and chose their look-ups.

use std::{collections::BTreeMap, fs, sync::Mutex};

use testkit::{MockWebsite, ScriptedReply, TestMachine, assert_has, assert_lacks};

use super::ALLOW;
use crate::{source, world};

fn file(path: &str) -> String {
    fs::read_to_string(source("server/tests/data/look-ups").join(path)).unwrap()
}

/// Gives each model its recorded replies in order. `site` takes the place of `SITE` in them.
fn replay(world: &TestMachine, task: &'static str, site: String) {
    let counts = Mutex::new(BTreeMap::new());
    world.mock.respond(move |call| {
        let model = call.body["model"].as_str().unwrap().to_owned();
        let number = *counts
            .lock()
            .unwrap()
            .entry(model.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let reply = file(&format!("{task}/replies/{model}-{number}.md")).replace("SITE", &site);
        match reply.strip_prefix("CALL ").and_then(|rest| rest.split_once(' ')) {
            Some((tool, arguments)) => ScriptedReply::LookUp(
                tool.to_owned().leak(),
                serde_json::from_str(arguments).unwrap(),
            ),
            None => ScriptedReply::Say(reply),
        }
    });
}

#[test]
fn a_price_is_worked_out_from_two_pages_and_every_quotation_is_found() {
    world(|world| {
        let site = MockWebsite::start("127.0.0.1");
        for page in ["prices", "terms"] {
            site.serve(
                &format!("/{page}"),
                "text/html",
                file(&format!("research/site/{page}.html")),
            );
        }
        world.configure(&format!("{ALLOW}search = 'searxng'\nbase_url = '{}'\n", site.url("")));
        replay(&world, "research", site.url(""));
        let line = "ask --web --seat openai:alpha --seat openai:beta --quiet";
        let answer = world.start(line, &[&file("research/question.txt")]).finish().exits(0).stdout;
        assert_has!(answer, "€2,310", "## Sources", &format!("{}, saved on", site.url("/terms")));
        assert_lacks!(answer, "⚠");
        assert_has!(
            world.mock.call("Seat 11").text,
            "[struck out: 24] 19",
            "first six months only",
            "costs 8 cents"
        );
    });
}

#[test]
fn a_caller_that_the_diff_does_not_show_is_found_and_confirmed() {
    world(|world| {
        world.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        let commit = |state: &str, message: &str| {
            let folder = source("server/tests/data/look-ups/review").join(state);
            format!("cp '{}'/* .; git add -A; git commit -qm '{message}'", folder.display())
        };
        let history = format!(
            "git init -qb main; {}; {}",
            commit("before", "First"),
            commit("after", "Report a shortage with a return value")
        );
        world.shell(&history).finish().exits(0);
        replay(&world, "review", String::new());
        let review = "modelrunner review --commit HEAD --seat openai:alpha --seat openai:beta --fail-on high";
        assert_has!(
            world.shell(review).finish().exits(3).stdout,
            "1 confirmed finding",
            "`checkout.py:10-12`"
        );
    });
}
