//! Tests of waiting for a batch of sessions and reading its results as one table.

use serde_json::json;
use testkit::{ScriptedReply, assert_has, assert_lacks};

use crate::world;

#[test]
fn a_batch_is_waited_for_as_one_and_comes_back_as_a_table() {
    world(|world| {
        world.mock.respond(|call| match call.label().as_str() {
            "Judge" => ScriptedReply::say(
                "## Answer\n=Build it, e.g. in **May**. It is cheaper.\nOption: Build",
            ),
            _ if call.text.contains("Broken") => ScriptedReply::Fail("no credit", None),
            _ => call.plain(),
        });
        let server = world.serve("");
        let job = |topic: &str| json!({"mode": "council", "topic": topic, "backend": "openai", "options": ["Build", "Buy"], "label": "Q3"});
        world.write(
            "jobs.json",
            json!({"jobs": [job("Billing, or \"not\"?"), job("Search?")], "tags": ["Plan"]})
                .to_string(),
        );
        let table = world.run("queue add jobs.json --tag q3 --wait").exits(0).stdout;
        assert!(
            table.starts_with("\u{feff}id,label,question,status,answer,option,cost_usd,link\n"),
            "{table}"
        );
        assert_has!(
            table,
            ",Q3,\"Billing, or \"\"not\"\"?\",completed,\"'=Build it",
            ",Build,",
            &format!("{}/s/", server.url())
        );

        let rows = server.get("/api/v1/sessions?tag=plan").json()["sessions"].take();
        assert_eq!(
            (&rows[0]["tags"], &rows[0]["answer"]),
            (&json!(["plan", "q3"]), &json!("=Build it, e.g. in May. It is cheaper."))
        );
        assert_has!(server.get("/archive").body, "Q3: Search?", "=Build it, e.g. in May.");
        assert_has!(world.run("sessions").stdout, "Q3: Search?");

        let ada = world.add_account("ada", "admin");
        let bo = world.add_account("bo", "member");
        let jobs = json!({"jobs": [job("Broken?"), crate::with_fields(job("Hidden?"), json!({"private": true}))], "tags": ["api"]});
        let queued = server.with_token(&ada).post("/api/v1/queue", jobs).is(201).json();
        let path = format!("/api/v1/batches/{}", queued["batch"].as_str().unwrap());
        let batch = server.with_token(&ada).get(&format!("{path}?wait=100")).is(200).json();
        assert_eq!(
            json!([
                batch["done"],
                batch["rows"][0]["status"],
                batch["rows"][0]["answer"],
                batch["rows"][1]["option"]
            ]),
            json!([true, "failed", null, "Build"])
        );
        assert_lacks!(
            server.with_token(&bo).get(&format!("{path}?format=csv")).is(200).body,
            "Hidden"
        );
        let laptop = world.with("MODELRUNNER_URL", server.url()).with("MODELRUNNER_TOKEN", &ada);
        assert_eq!(
            laptop
                .run(&format!("queue results {} --wait --json", queued["batch"].as_str().unwrap()))
                .exits(1)
                .json(),
            batch
        );
        assert_has!(
            server
                .with_token(&ada)
                .post("/api/v1/queue", json!({"jobs": [job("X")], "tags": ["a,b"]}))
                .is(400)
                .body,
            "no comma"
        );
    });
}
