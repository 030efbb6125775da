//! Tests of recorded decisions and their outcomes, retention, exporting or erasing a person's data,
//! and the audit log.

use serde_json::{Value, json};
use testkit::{HttpClient, TestMachine, assert_has, assert_lacks};

use crate::{debate, with_fields, world};

fn update_metadata(client: &HttpClient, id: &str, patch: Value) -> testkit::HttpResponse {
    client.send("PATCH", &format!("/api/v1/sessions/{id}"), patch)
}

fn topics(client: &HttpClient, query: &str) -> Vec<Value> {
    let mut page = client.get(&format!("/api/v1/sessions?{query}")).is(200).json();
    page["sessions"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .map(|session| session["topic"].take())
        .collect()
}

fn age_everything(world: &TestMachine) {
    world.sql("update sessions set created_at = created_at - interval '40 days', touched_at = touched_at - interval '40 days'; update studies set created_at = created_at - interval '40 days'; update events set at = at - interval '40 days'");
}

#[test]
fn a_decision_is_found_when_it_is_due_and_lasts_through_an_export() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        let [due, later, _] = ["Due", "Later", "Open"].map(|topic| {
            client.argue(with_fields(debate(topic), json!({"options": ["Move", "Stay"]})))
        });
        update_metadata(&client, &due, json!({"decision": "We move.", "review_on": "2020-01-01"}))
            .is(200);
        update_metadata(
            &client,
            &later,
            json!({"decision": "We stay.", "review_on": "2999-01-01"}),
        )
        .is(200);
        for wrong in [
            json!({"review_on": "soon"}),
            json!({"outcome": "fine"}),
            json!({"decision": "x".repeat(5000)}),
        ] {
            update_metadata(&client, &due, wrong).is(400);
        }
        assert_eq!(
            [topics(&client, "due=true"), topics(&client, "decided=false")],
            [["Due"], ["Open"]]
        );
        assert_has!(world.run("search --due").exits(0).stdout, "Due");
        update_metadata(
            &client,
            &due,
            json!({"outcome": "wrong", "outcome_note": "It cost double.", "keep": true}),
        )
        .is(200);
        assert_eq!(
            (topics(&client, "due=true").len(), topics(&client, "outcome=wrong&q=due")),
            (0, vec![json!("Due")])
        );

        let record = world.run(&format!("export {due} --format madr")).exits(0).stdout;
        assert!(record.starts_with("---\nstatus: accepted\ndate: "), "{record}");
        assert_has!(
            record,
            "## Considered Options\n\n- Move\n- Stay",
            "## Decision Outcome\n\nWe move.",
            "It turned out wrong. It cost double."
        );
        world.run(&format!("export {due} -o due.json")).exits(0);
        let other = world.with("MODELRUNNER_HOME", world.home.join("other").display());
        other.run("import due.json").exits(0);
        assert_eq!(other.run("export latest --format madr").exits(0).stdout, record);
        let token =
            client.post(&format!("/api/v1/sessions/{due}/shares"), "{}").json()["token"].take();
        assert_lacks!(
            server.get(&format!("/shared/{}", token.as_str().unwrap())).body,
            "We move.",
            "cost double"
        );
    });
}

#[test]
fn retention_counts_from_any_activity_and_a_restored_rule_waits_for_an_admin() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        let [idle, judged, starred, discussed] =
            ["Idle", "Judged", "Starred", "Discussed"].map(|topic| client.argue(debate(topic)));
        update_metadata(&client, &judged, json!({"decision": "Go.", "review_on": "2020-01-01"}))
            .is(200);
        assert_lacks!(client.get(&format!("/s/{idle}")).is(200).body, "deletes this session");
        age_everything(&world);
        update_metadata(&client, &judged, json!({"outcome": "right"})).is(200);
        update_metadata(&client, &starred, json!({"starred": true})).is(200);
        let comment = json!({"turn": 1, "text": "Still true."});
        client.post(&format!("/api/v1/sessions/{discussed}/comments"), comment).is(201);
        client.send("PUT", "/api/v1/retention", json!({"days": 30})).is(200);
        assert_eq!(topics(&client, ""), ["Discussed", "Starred", "Judged"]);
        world.sql("update sessions set touched_at = '2999-01-01 12:00Z'");
        let page = client.get(&format!("/s/{judged}")).is(200).body;
        assert_has!(page, "deletes this session on 2999-01-31");

        world.sql("update sessions set touched_at = null");
        world.run("backup old.backup").exits(0);
        let other = world.with("MODELRUNNER_HOME", world.home.join("other").display());
        assert_has!(
            other.run("restore old.backup").exits(0).stderr,
            "rule of 30 days is suspended"
        );
        let server = other.serve("");
        let client = server.client();
        let rule = client.get("/api/v1/retention").is(200).json();
        assert_eq!(
            json!([rule["days"], rule["suspended_days"], rule["count"]]),
            json!([null, 30, 3])
        );
        assert_has!(client.get("/settings/retention").is(200).body, "30 days is suspended");
        let saved = client.send("PUT", "/api/v1/retention", json!({"days": 30})).is(200);
        assert_eq!(saved.json()["deleted"], 3);
        assert_eq!(client.get("/api/v1/retention").json()["suspended_days"], Value::Null);
    });
}

#[test]
fn retention_deletes_nothing_until_it_is_set_and_then_what_its_preview_counted() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        let [_, kept, pending, continued] =
            ["Old", "Kept", "Pending", "Continued"].map(|topic| client.argue(debate(topic)));
        update_metadata(&client, &kept, json!({"keep": true})).is(200);
        update_metadata(&client, &pending, json!({"decision": "Go.", "review_on": "2999-01-01"}))
            .is(200);
        client
            .post(
                "/api/v1/evals?wait=100",
                json!({"questions": [{"question": "X", "answer": "1"}], "backend": "demo"}),
            )
            .is(201);
        age_everything(&world);
        client.post(&format!("/api/v1/sessions/{continued}/continue?wait=100"), "").is(200);
        client.argue(debate("New"));

        let preview = client.get("/api/v1/retention?days=30").is(200).json();
        assert_eq!(
            json!([preview["days"], preview["count"], preview["sessions"][0]["topic"]]),
            json!([null, 6, "Old"])
        );
        assert_eq!(topics(&world.serve("").client(), "").len(), 5);
        client.send("PUT", "/api/v1/retention", json!({"days": 0})).is(400);
        assert_eq!(
            client.send("PUT", "/api/v1/retention", json!({"days": 30})).is(200).json()["deleted"],
            6
        );
        assert_eq!(topics(&client, ""), ["New", "Continued", "Pending", "Kept"]);
        assert_eq!(client.get("/api/v1/studies").json(), json!([]));
        assert_has!(
            client.get("/api/v1/audit").body,
            "set retention to 30 days",
            "(retention)",
            "marked a session to keep"
        );

        age_everything(&world);
        let _worker = world.start("worker", &[]);
        testkit::until("the next sweep", || {
            (topics(&client, "") == ["Pending", "Kept"]).then_some(())
        });
    });
}

#[test]
fn a_persons_data_is_given_to_them_handed_over_or_erased() {
    world(|world| {
        let tokens = [("ada", "admin"), ("robin", "member"), ("cy", "member")]
            .map(|(name, role)| world.add_account(name, role));
        let server = world.serve("");
        let [ada, robin, cy] = [0, 1, 2].map(|index| server.with_token(&tokens[index]));
        let adas = ada.argue(debate("Ada's"));
        let robins = robin.argue(with_fields(debate("Own"), json!({"private": true})));
        robin
            .post(
                &format!("/api/v1/sessions/{adas}/comments"),
                json!({"turn": 1, "text": "A remark"}),
            )
            .is(201);
        robin.post(&format!("/api/v1/sessions/{robins}/shares"), "{}").is(201);
        cy.argue(with_fields(debate("Cy's"), json!({"private": true})));
        server.sign_in("robin", TestMachine::PASSWORD);

        let data = robin.get("/api/v1/accounts/robin/data").is(200).json();
        assert_eq!(
            (&data["sessions"][0]["id"], &data["comments"][&adas][0]["text"]),
            (&json!(robins), &json!("A remark"))
        );
        assert_eq!(world.run("users export robin").exits(0).json()["sessions"], data["sessions"]);
        assert_has!(world.run("users hand-over cy ada").exits(0).stderr, "1 session");
        assert_eq!((topics(&ada, "person=ada").len(), topics(&cy, "")), (2, vec![json!("Ada's")]));

        let calls = || {
            ada.get("/api/v1/spending").json()["rows"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row["spend"]["calls"].as_u64().or(row["calls"].as_u64()).unwrap())
                .sum::<u64>()
        };
        let spent = calls();
        assert_has!(world.run("users erase robin --yes").exits(1).stderr, "Deactivate robin first");
        world.run("users deactivate robin").exits(0);
        world.run("users erase robin").exits(2);
        assert_has!(world.run("users erase robin --yes").exits(0).stderr, "with 1 session");
        assert_eq!(calls(), spent);
        world.run("backup all.backup").exits(0);
        let read = "python3 -c \"import zipfile; z = zipfile.ZipFile('all.backup'); [print(z.read(name)) for name in z.namelist()]\"";
        let stored = world.shell(read).finish().exits(0).stdout;
        assert_has!(stored, "(erased 2)");
        assert_lacks!(stored, "robin", "A remark");

        let log = ada.get("/api/v1/audit/export?about=person&from=2020-01-01").is(200).body;
        assert_has!(
            log,
            "erased a person's data",
            "handed over a person's sessions (1),cy",
            "exported a person's data"
        );
        assert_lacks!(log, "started a session");
        assert_eq!(ada.get("/api/v1/audit?actor=CY&to=2020-01-01").json(), json!([]));
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_pages_record_a_decision_and_apply_the_rules_on_data() {
    world(|world| {
        world.add_account("ada", "admin");
        let token = world.add_account("bo", "member");
        let server = world.serve("");
        for topic in ["Old and unwanted", "Lease or buy?"] {
            server.with_token(&token).argue(debate(topic));
        }
        age_everything(&world);
        world.browse_on(&server, "records.js");
    });
}
