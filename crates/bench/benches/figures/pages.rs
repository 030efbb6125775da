//! Measures the longest main-thread task while Chromium shows a long session.

use std::time::Duration;

use testkit::ScriptedReply;

use crate::world;

#[test]
fn long_tasks() {
    world(|world| {
        let text = include_str!("../../../../server/tests/data/showcase/seat-1.md").to_owned()
            + include_str!("../../../../server/tests/data/showcase/seat-2.md");
        let gate = world.mock.remote_gate.clone();
        world.mock.respond(move |call| match call.label().as_str() {
            "A99" => ScriptedReply::Hold(String::new(), gate.clone(), text.clone()),
            "B99" | "A100" | "B100" => {
                ScriptedReply::SaySlowly(text.clone(), Duration::from_millis(10))
            }
            _ => ScriptedReply::say(&text),
        });
        let longest = world.browse_on(&world.serve(""), "long-tasks.js");
        println!("longest task of 200 turns, in ms: {}", longest.trim().replace('\n', ", "));
    });
}
