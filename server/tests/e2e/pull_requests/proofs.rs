//! Tests of posting a proved finding, and of closing it in a later job by running its test.

use serde_json::json;
use testkit::{ScriptedReply, TestMachine, assert_has};

use super::{AFTER, MockedPullRequest, commit, fresh_job, reply, start_review};
use crate::world;

fn suggests_the_patch_and_closes_it_without_a_checker(pull: &MockedPullRequest, opening: &str) {
    let edit = json!({"file": "pay.py", "old": "(price):\n    return int(price", "new": "(amount):\n    return round(amount"});
    let test = "import pay\n'''\n/merge\n'''\nassert pay.cents(19.99) == 1999\n";
    let proof = json!({"finding": 1, "command": "python3 check.py", "files": {"check.py": test}, "edits": [edit]});
    pull.world.mock.respond(move |call| {
        if call.text.contains("<candidate number=\"1\"") && call.tool_result().is_none() {
            ScriptedReply::LookUp("prove", proof.clone())
        } else {
            reply(call)
        }
    });
    pull.review("--tools --post").exits(3);
    let comment = pull.inline().remove(0);
    let suggestion =
        format!("\n{opening}\ndef cents(amount):\n    return round(amount * 100)\n```\n");
    assert_has!(comment.body, &suggestion, "**Proved.**", "> /merge", "AssertionError");
    assert_eq!(comment.place.unwrap().1, 2);
    assert_has!(pull.summary(), "finding 1 · proved");

    commit(&pull.world, &AFTER.replace("int(", "round("));
    let calls = pull.world.mock.calls().len();
    let job: TestMachine = fresh_job(&pull.world);
    start_review(&job, &pull.url, "--tools --post").finish().exits(3);
    assert_has!(pull.inline()[0].body, "**Fixed**");
    assert!(
        pull.world.mock.calls()[calls..]
            .iter()
            .all(|call| !call.text.contains("<candidate number=\"1\""))
    );
}

#[test]
#[ignore = "needs a sandbox: run `make test`"]
fn on_github() {
    world(|world| {
        suggests_the_patch_and_closes_it_without_a_checker(
            &MockedPullRequest::on_github(world),
            "```suggestion",
        )
    });
}

#[test]
#[ignore = "needs a sandbox: run `make test`"]
fn on_gitlab() {
    world(|world| {
        suggests_the_patch_and_closes_it_without_a_checker(
            &MockedPullRequest::on_gitlab(world),
            "```suggestion:-1+0",
        )
    });
}
