//! Tests of search, session metadata and the trash.

use serde_json::{Value, json};
use testkit::{ScriptedReply, assert_has, assert_lacks};

use crate::{debate, with_fields, world};

#[test]
fn search_finds_ranks_and_leads_to_the_turn() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        for (topic, reply, more) in [
            ("Monorepo", "The café team builds only what changed.", json!({})),
            (
                "Builds",
                "A monorepo needs Bazel. Changed my mind on the team.",
                json!({"mode": "panel", "agents": 2}),
            ),
            ("Tokyo", "東京に新しい事務所を開くべきです。", json!({"agent1": "demo"})),
        ] {
            world.mock.respond(move |call| {
                ScriptedReply::say(if call.label() == "Judge" {
                    "## Answer\nPostpone."
                } else if call.label() == "A1" {
                    "No."
                } else {
                    reply
                })
            });
            client.argue(with_fields(debate(topic), more));
        }
        client
            .send(
                "PATCH",
                "/api/v1/sessions/latest",
                json!({"title": "Office in Japan", "tags": ["#Growth"], "starred": true}),
            )
            .is(200);
        let find = |query: &str| {
            client.get(&format!("/api/v1/sessions?{query}")).is(200).json()["sessions"].take()
        };
        for (query, topics) in [
            ("q=monorepo", "Monorepo Builds"),
            ("q=CAFE", "Monorepo"),
            ("q=\"what changed\"", "Monorepo"),
            ("q=monorepos -bazel", "Monorepo"),
            ("q=-monorepo", "Tokyo"),
            ("q=事務所", "Tokyo"),
            ("q=japan", "Tokyo"),
            ("q=') | !%26 :*%00", ""),
            ("q=postpone&mode=panel", "Builds"),
            ("backend=demo&status=completed", "Tokyo"),
            ("tag=growth&starred=true", "Tokyo"),
            ("from=2001-01-01&mode=debate", "Tokyo Monorepo"),
            ("to=2001-01-01", ""),
        ] {
            let found = find(query);
            let found: Vec<&str> = found
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|session| session["topic"].as_str())
                .collect();
            assert_eq!(found.join(" "), topics, "{query}");
        }
        let place: &Value = &find("q=cafe")[0]["matches"][0];
        assert_eq!((&place["turn"], &place["snippet"][1]), (&json!(2), &json!("café")));
        assert_has!(server.get("/archive?q=cafe").body, "<mark>café<", "#turn-2");
        assert_has!(
            world.run("search cafe --mode debate").exits(0).stdout,
            "Monorepo",
            "turn 2: The café team"
        );
        assert_has!(server.get("/new?topic=Should+we+use+a+monorepo").body, "Argued before");
    });
}

#[test]
fn a_deletion_can_be_undone_until_the_trash_is_emptied_and_then_nothing_is_left() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        world.mock.respond(|call| call.run_then_answer("echo zanzibar > zanzibar.txt"));
        let session = format!(
            "/api/v1/sessions/{}",
            client.argue(with_fields(debate("zanzibar"), json!({"tools": true})))
        );
        client.post(&format!("{session}/comments"), json!({"turn": 1, "text": "zanzibar"})).is(201);
        let before = client.get(&format!("{session}/export")).body;
        client.send("DELETE", &session, "").is(204);
        client.get(&session).is(404);
        assert_lacks!(client.get("/api/v1/sessions?q=zanzibar").body, "zanzibar");
        client.post(&format!("{session}/restore"), "").is(200);
        assert_eq!(client.get(&format!("{session}/export")).body, before);

        let stored = || {
            world
                .shell("modelrunner backup b && python3 -m zipfile -e b all && cat all/*")
                .finish()
                .exits(0)
                .stdout
        };
        client.send("DELETE", &session, "").is(204);
        assert_has!(stored(), "zanzibar");
        client.send("DELETE", "/api/v1/trash", "").is(200);
        assert_lacks!(stored(), "zanzibar");
        client.post(&format!("{session}/restore"), "").is(404);
    });
}

#[test]
fn the_pages_of_a_search_reach_every_match_once() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        // Space out the search index's rows (`passages`) as they would be in an archive twenty
        // times the size.
        world.sql("alter table passages alter position set increment by 20");
        let first = client.argue(with_fields(debate("Oldest"), json!({"rounds": 5})));
        let export = client.get(&format!("/api/v1/sessions/{first}/export?format=json")).body;
        let mut all = vec![first.clone()];
        for number in 0..110 {
            let id = format!("20250101000000-{number:06}");
            let topic = ["Even", "Odd"][number % 2];
            client
                .post("/api/v1/import", export.replace(&first, &id).replace("Oldest", topic))
                .is(200);
            all.push(id);
        }
        let every_page = |query: &str| {
            let mut found = Vec::new();
            let mut cursor = Some(String::new());
            while let Some(position) = cursor {
                let parameter =
                    if position.is_empty() { position } else { format!("&cursor={position}") };
                let page = client
                    .get(&format!("/api/v1/sessions?q={query}&limit=30{parameter}"))
                    .is(200)
                    .json();
                let sessions = page["sessions"].as_array().unwrap();
                found.extend(
                    sessions.iter().map(|session| session["id"].as_str().unwrap().to_owned()),
                );
                cursor = page["next_cursor"].as_str().map(str::to_owned);
            }
            found.sort();
            found
        };
        all.sort();
        assert_eq!(every_page("words"), all);
        assert_eq!(every_page("\"words of\""), all);
        assert_eq!(every_page("words -odd").len(), 56);
        assert_eq!(every_page("words -odd -even"), [first.as_str()]);
        assert_eq!(every_page("\"of words\""), [""; 0]);
        let best = client.get("/api/v1/sessions?q=oldest+or+b5").json();
        assert_eq!(best["sessions"][0]["id"], first);
    });
}

#[test]
fn a_search_that_runs_out_of_time_says_how_far_it_came_and_goes_on() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        let oldest = client.argue(debate("Needle"));
        world.sql("alter table passages alter position restart with 40000");
        let newest = client.argue(debate("Hay"));
        // Make every query of the search index (`passages`) take longer than the time limit of a
        // whole search.
        world.sql(
            "alter table passages rename to fast_passages;
             create view passages as select * from fast_passages where (select pg_sleep(0.16))::text = ''",
        );
        let first = client.get("/api/v1/sessions?q=needle").is(200).json();
        assert_eq!(first["sessions"], json!([]));
        assert!(first["searched_back_to"].is_string());
        let cursor = first["next_cursor"].as_str().unwrap();
        let last = client.get(&format!("/api/v1/sessions?q=needle&cursor={cursor}")).is(200).json();
        assert_eq!(
            (&last["sessions"][0]["id"], &last["next_cursor"]),
            (&json!(oldest), &json!(null))
        );
        assert_eq!(last.get("searched_back_to"), None);

        let page = server.get("/archive?q=needle").body;
        assert_has!(
            page,
            "Nothing matches so far. This search has looked back only to ",
            "Search further back",
            cursor
        );
        assert_has!(server.get("/archive?q=hay").body, &newest, "Search further back");
        // The `search` command follows the cursor automatically.
        assert_has!(world.run("search needle").exits(0).stdout, "Needle");
    });
}

#[test]
fn a_list_without_a_word_checks_some_thousand_sessions_for_each_page() {
    world(|world| {
        let server = world.serve("");
        let oldest = server.client().argue(debate("Needle"));
        world.sql(
            "insert into sessions (id, created_at, status, listing, last_seq, needs, mode, is_fully_indexed)
             select '20990101000000-' || lpad(n::text, 6, '0'), '2099-01-01', status, listing, last_seq, needs, mode, true
             from sessions, generate_series(1, 5100) n;
             insert into passages (session_id, seq, weight, words)
             select id, 1, 4, to_tsvector('archive', 'hay') from sessions where id like '2099%'; analyze",
        );
        let first = server.get("/api/v1/sessions?q=-hay").is(200).json();
        assert_eq!(
            (&first["sessions"], &first["searched_back_to"]),
            (&json!([]), &json!("2099-01-01T00:00:00Z"))
        );
        let cursor = first["next_cursor"].as_str().unwrap();
        let last = server.get(&format!("/api/v1/sessions?q=-hay&cursor={cursor}")).is(200).json();
        assert_eq!(
            (&last["sessions"][0]["id"], &last["next_cursor"]),
            (&json!(oldest), &json!(null))
        );
    });
}
