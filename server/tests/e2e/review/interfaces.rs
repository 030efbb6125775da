//! Tests of reviews through REST, MCP, the page and SARIF.

use serde_json::{Value, json};
use testkit::{ScriptedReply, TestMachine, assert_has, assert_lacks};

use super::{finding_summaries, reply, repository, review, sh};
use crate::world;

fn request(world: &TestMachine) -> Value {
    json!({"mode": "review", "diff": sh(world, "git diff"), "seats": ["openai:gpt", "openai:qwen"], "branch": "main"})
}

#[test]
fn the_api_reviews_a_diff_and_the_team_shares_its_branch() {
    world(|world| {
        repository(&world);
        world.mock.respond(reply);
        let server = world.serve("");
        let [ada, ben] =
            ["ada", "ben"].map(|name| server.with_token(&world.add_account(name, "member")));
        let start = |client: &testkit::HttpClient| {
            client.post("/api/v1/sessions?wait=140", request(&world)).is(201).json()
        };
        let path = format!("/api/v1/sessions/{}", start(&ada)["id"].as_str().unwrap());
        ben.post(&format!("{path}/dismissals"), json!({"finding": 1, "why": "Intended"})).is(200);
        assert_has!(ada.get("/api/v1/audit").body, "dismissed a finding", "finding 1");
        for person in [&ada, &ben] {
            assert_eq!(finding_summaries(&start(person)), ["3 refuted old 6", "1 dismissed old 2"]);
        }
        let restored = ada
            .post(&format!("{path}/dismissals"), json!({"finding": 1, "undo": true}))
            .is(200)
            .json();
        assert_eq!(finding_summaries(&restored)[0], "1 confirmed new 2");

        assert_has!(
            ada.post("/api/v1/sessions", json!({"mode": "review", "backend": "openai"}))
                .is(400)
                .body,
            "nothing to review"
        );
        assert_has!(
            ada.post("/api/v1/sessions", json!({"topic": "X", "diff": "x"})).is(400).body,
            "diff"
        );
        for format in ["md", "html", "sarif"] {
            assert_has!(
                ada.get(&format!("{path}/export?format={format}")).is(200).body,
                "Cents are truncated"
            );
        }

        let share = |body| {
            ada.post(&format!("{path}/shares"), body).json()["token"].as_str().unwrap().to_owned()
        };
        let shared = |body| server.get(&format!("/shared/{}", share(body))).is(200).body;
        let plain = shared(json!({}));
        assert_has!(plain, "Cents are truncated", "return int(price * 100)");
        assert_lacks!(plain, "def label", "<b>lost");
        assert_has!(shared(json!({"include_materials": true})), "def label");
        assert_has!(ada.get("/api/v1/sessions?q=truncated").body, "Review of pay.py");
    });
}

#[test]
fn a_command_reviews_its_own_tree_on_a_server_and_the_review_can_be_moved() {
    world(|world| {
        repository(&world);
        world.mock.respond(reply);
        let server = world.serve("");
        let laptop = world.with("MODELRUNNER_HOME", world.home.join("laptop").display());
        let laptop = laptop.with("MODELRUNNER_URL", server.url());
        review(&laptop, "--fail-on high").exits(3);
        laptop.run("dismiss latest 1").exits(0);
        let report = review(&laptop, "--fail-on high --json").exits(0).json();

        world.run("export latest -o ../review.json").exits(0);
        world.run("backup ../all.backup").exits(0);
        for (home, line) in
            [("imported", "import ../review.json"), ("restored", "restore ../all.backup")]
        {
            let other = world.with("MODELRUNNER_HOME", world.home.join(home).display());
            other.run(line).exits(0);
            assert_eq!(other.report("latest")["findings"], report["findings"]);
        }
    });
}

#[test]
#[ignore = "needs the SARIF schema: run `make test`"]
fn sarif_is_valid_for_findings_for_an_outage_and_for_an_empty_change() {
    world(|world| {
        repository(&world);
        let sarif = |flags: &str, code| -> Value {
            review(&world, &format!("--sarif out.sarif {flags}")).exits(code);
            world.node("sarif/validate.js").finish().exits(0);
            serde_json::from_str::<Value>(&world.read("out.sarif")).unwrap()["runs"][0].take()
        };
        assert_eq!(sarif("--staged", 0)["results"], json!([]));
        world.mock.respond(|_| ScriptedReply::Fail("no credit", None));
        let outage = sarif("", 1)["invocations"][0].take();
        assert_eq!(outage["executionSuccessful"], true);
        assert_eq!(outage["toolExecutionNotifications"][0]["level"], "error");

        world.mock.respond(reply);
        let first = sarif("", 0)["results"].take();
        assert_eq!((first.as_array().unwrap().len(), &first[0]["level"]), (1, &json!("error")));
        world.write("pay.py", format!("import os\n{}", super::AFTER));
        let moved = sarif("--branch other", 0)["results"].take();
        assert_eq!(moved[0]["locations"][0]["physicalLocation"]["region"]["startLine"], 3);
        assert_eq!(moved[0]["partialFingerprints"], first[0]["partialFingerprints"]);

        sh(&world, "git mv pay.py 'caf é.py'; mkdir 'my café'; mv caf*.py 'my café/pay.py'");
        world.mock.respond(|call| match reply(call) {
            ScriptedReply::Say(text) => {
                ScriptedReply::Say(text.replace("pay.py", "my café/pay.py"))
            }
            other => other,
        });
        let place = sarif("--branch third", 0)["results"][0]["locations"][0].take();
        assert_eq!(place["physicalLocation"]["artifactLocation"]["uri"], "my%20caf%C3%A9/pay.py");
    });
}

#[test]
#[ignore = "needs the MCP SDK: run `make test`"]
fn mcp_takes_a_diff_and_only_on_stdio_the_working_tree() {
    world(|mut world| {
        repository(&world);
        world.mock.respond(reply);
        sh(
            &world,
            "git worktree add -q ../worktree; (echo 'import os'; cat pay.py) >../worktree/pay.py",
        );
        let diff = sh(&world, "git diff");
        let server = world.serve("");
        world.set("DIFF", diff).set("PATH", "/usr/bin:/bin");
        world.node("mcp/review.js").finish().exits(0);
        world.with("SITE", server.url()).node("mcp/review.js").finish().exits(0);
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_page_shows_findings_on_their_lines_as_they_are_checked_and_dismisses_one() {
    world(|world| {
        repository(&world);
        sh(&world, "git diff >change.diff");
        let gate = world.mock.remote_gate.clone();
        world.mock.respond(move |call| match reply(call) {
            ScriptedReply::Say(text) if call.label() == "Checker" => {
                ScriptedReply::Hold(String::new(), gate.clone(), text)
            }
            other => other,
        });
        let table = |name| {
            format!("[backends.{name}]\nbase_url = '{}/v1'\nmodel = '{name}'\n", world.mock.url())
        };
        world.configure(&(table("gpt") + &table("qwen")));
        world.clone().unset("OPENAI_BASE_URL").unset("OPENAI_API_KEY").browse("review.js");
    });
}
