//! Tests of the demo's recorded session.

use protocol::{DEMO_NOTICE, DEMO_QUESTION};
use testkit::{assert_has, assert_lacks};

use crate::world;

#[test]
fn the_recording_has_a_disagreement_and_every_quotation_is_found() {
    world(|world| {
        let output = world.run("demo").exits(0).stdout;
        assert_has!(output, "Let her go, unless", "Match it", "Where the models disagree");
        assert_lacks!(output, "⚠", "not found", "scripted");
        let report = world.report("latest");
        assert_eq!(report["verdict"]["seats_note"], DEMO_NOTICE);
        assert_eq!(report["earlier_verdicts"].as_array().unwrap().len(), 1);
        assert_eq!(world.mock.calls().len(), 0);
    });
}

#[test]
fn a_follow_up_or_another_mode_is_not_passed_off_as_recorded() {
    world(|world| {
        world.run("demo").exits(0);
        world.run("continue latest Why").exits(0);
        let verdict = world.report("latest")["verdict"].take();
        assert_has!(verdict["answer"]["text"], "scripted");
        assert_ne!(verdict["seats_note"], DEMO_NOTICE);
        let panel = world.start("chat --backend demo --agents 3 --rounds 1", &[DEMO_QUESTION]);
        assert_lacks!(panel.finish().exits(0).stdout, "Match it");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_first_page_offers_it_and_labels_it() {
    world(|mut world| {
        world.unset("OPENAI_BASE_URL").unset("OPENAI_API_KEY").browse("demo.js");
    });
}
