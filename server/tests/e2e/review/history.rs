//! Tests that a later review of a branch takes account of the earlier reviews' findings.

use testkit::{ScriptedReply, assert_has, assert_lacks};

use super::{AFTER, finding_summaries, reply, repository, review, sh};
use crate::world;

#[test]
fn a_refuted_or_dismissed_finding_is_not_raised_again_while_its_lines_are_unchanged() {
    world(|world| {
        repository(&world);
        world.mock.respond(reply);
        let again = |code| review(&world, "--again --fail-on low --json").exits(code).json();
        let checks = || world.mock.labels().matches("Checker").count();
        let first = again(3);

        assert_eq!(finding_summaries(&again(3)), ["1 confirmed old 2", "3 refuted old 6"]);
        assert_has!(world.mock.call("Finder").text, "Do not report them again", "Strip fails");
        assert_eq!(checks(), 2);

        world.write("pay.py", format!("import os\n{AFTER}"));
        let moved = again(3);
        assert_eq!(finding_summaries(&moved), ["1 confirmed old 3", "3 refuted old 7"]);
        assert_eq!(moved["findings"][0]["fingerprint"], first["findings"][0]["fingerprint"]);
        assert_eq!(checks(), 3);

        assert_has!(world.run("dismiss latest 9").stderr, "no finding 9");
        let dismiss = format!("dismiss {} 1 --why Intended", first["id"].as_str().unwrap());
        assert_has!(world.run(&dismiss).exits(0).stderr, "is dismissed");
        let quiet = again(0);
        assert_eq!(finding_summaries(&quiet), ["3 refuted old 7", "1 dismissed old 3"]);
        assert_eq!((quiet["findings"][1]["dismissal"].as_str(), checks()), (Some("Intended"), 3));

        world.write("pay.py", AFTER.replace("100)", "100) + 0"));
        assert_eq!(finding_summaries(&again(3)), ["4 confirmed new 2", "3 refuted old 6"]);

        sh(&world, "git switch -qc other");
        assert_eq!(finding_summaries(&again(3)), ["1 confirmed new 2", "3 refuted new 6"]);
    });
}

#[test]
fn a_private_review_is_known_only_to_its_owners_private_reviews() {
    world(|world| {
        repository(&world);
        world.mock.respond(reply);
        review(&world, "pay.py --private").exits(0);
        assert_eq!(
            review(&world, "pay.py --private --json").exits(0).json()["findings"][0]["new"],
            false
        );
        world.mock.respond(|_| ScriptedReply::say("<finding>null</finding>"));
        for flags in [".gitignore", "pay.py"] {
            review(&world, &format!("{flags} --fail-on high")).exits(0);
            assert_lacks!(world.run("export latest --format json").exits(0).stdout, "truncated");
        }
    });
}
