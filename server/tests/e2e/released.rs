//! Tests that the files which earlier releases wrote can still be read. `data/released` has a file
//! of each released format and version, as that release wrote it.

use serde_json::{Value, json};
use testkit::{TestMachine, assert_has};

use crate::{source, world};

const EXPORTS: [(&str, &str); 2] =
    [("cu2tko", "export-1.json"), ("fjfhw5", "export-1-follow-up.json")];

fn bring(world: &TestMachine, name: &str) {
    world.write(name, std::fs::read(source("server/tests/data/released").join(name)).unwrap());
}

/// Asserts that `now` has everything in `released`. Objects may have gained fields, and a text with
/// quotations may have gained the quoted words.
fn assert_keeps(now: &Value, released: &Value) {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => {
            for (name, value) in released {
                if name == "text" && released.contains_key("quotes") {
                    assert_keeps_words(now[name].as_str().unwrap(), value.as_str().unwrap());
                } else {
                    assert_keeps(&now[name], value);
                }
            }
        }
        (Value::Array(now), Value::Array(released)) if now.len() == released.len() => {
            for (now, released) in now.iter().zip(released) {
                assert_keeps(now, released);
            }
        }
        _ => assert_eq!(now, released),
    }
}

fn assert_keeps_words(now: &str, released: &str) {
    let is_separator = |c: char| !c.is_alphanumeric();
    let mut remaining = now.split(is_separator);
    for word in released.split(is_separator).filter(|word| !word.is_empty()) {
        assert!(remaining.any(|other| other == word), "{now:?} lacks words of {released:?}");
    }
}

fn assert_same_exports(world: &TestMachine, exports: &[(&str, &str)]) {
    for (id, name) in exports {
        bring(world, name);
        world.run(&format!("export {id} -o again.json")).exits(0);
        let [again, released] =
            ["again.json", name].map(|name| serde_json::from_str(&world.read(name)).unwrap());
        assert_keeps(&again, &released);
    }
}

fn assert_whole(world: &TestMachine, exports: &[(&str, &str)]) {
    assert_same_exports(world, exports);
    assert_has!(world.run("search week --tag work").exits(0).stdout, "Four days");
}

#[test]
fn each_backup_opens_whole() {
    world(|world| {
        for (name, exports) in [("schema-5.backup", &EXPORTS[..1]), ("schema-6.backup", &EXPORTS)] {
            let world = world.with("MODELRUNNER_HOME", world.home.join(name).display());
            bring(&world, name);
            world.run(&format!("restore {name}")).exits(0);
            assert_whole(&world, exports);
            assert_eq!(world.run("studies show latest --json").json()["trials_done"], 3);
            let server = world.serve("");
            let archive = server.sign_in("ada", TestMachine::PASSWORD).get("/archive");
            assert_has!(archive.body, "<option value=\"work\"");
        }
    });
}

#[test]
fn the_backup_of_schema_11_opens_with_its_council_and_its_review() {
    world(|world| {
        bring(&world, "schema-11.backup");
        world.run("restore schema-11.backup").exits(0);
        let exports = [("v5y17s", "export-1-council.json"), ("953ddp", "export-1-review.json")];
        assert_same_exports(&world, &exports);

        // The release that wrote this backup stored the sentence without its quotation, as "Renew,
        // because, and keep the term short."
        let restored = "Renew, because “a move would cost more than the rise”";
        assert_has!(
            world.run("export v5y17s --format brief").exits(0).stdout,
            restored,
            "quotation not found",
            "Ask for a break clause.",
            "How long you mean to stay."
        );
        for word in ["pelican", "heron", "premises", "walrus"] {
            assert_has!(world.run(&format!("search {word}")).exits(0).stdout, "renew the lease");
        }
        let review = world.report("953ddp");
        assert_has!(review.to_string(), "A scripted finding", "Prices are whole numbers.");

        let server = world.serve("");
        let ada = server.sign_in("ada", TestMachine::PASSWORD);
        assert_has!(ada.get("/s/v5y17s").is(200).body, restored, "Ask for it after six months.");
        assert_has!(ada.get("/s/953ddp").is(200).body, "A scripted finding");
        let diff = "--- a/pay.py\n+++ b/pay.py\n@@ -1 +1 @@\n-cents = round(price * 100)\n+cents = int(price * 100)\n";
        let again =
            json!({"mode": "review", "backend": "demo", "branch": "fix-rounding", "diff": diff});
        let finding = world.report(&ada.argue(again))["findings"][0].take();
        assert_eq!((&finding["id"], &finding["new"]), (&json!(1), &json!(false)));
        assert_eq!(finding["dismissal"], "Prices are whole numbers.");
        assert_eq!(ada.get("/api/v1/preset?name=Short").is(200).json()["rounds"], 2);
    });
}

#[test]
fn each_export_opens_whole_and_its_verdicts_name_their_questions() {
    world(|world| {
        for (_, name) in EXPORTS {
            bring(&world, name);
            world.run(&format!("import {name}")).exits(0);
        }
        assert_whole(&world, &EXPORTS);
        let report = world.report("fjfhw5");
        assert_eq!(report["verdict"]["question"], "What if the rent is frozen?");
        assert_eq!(report["earlier_verdicts"][0]["question"], "Should we renew the lease?");
        assert_has!(
            world.serve("").get("/s/fjfhw5").body,
            "The cost of waiting is larger than it looks",
            "An earlier version checked these quotations."
        );
    });
}
