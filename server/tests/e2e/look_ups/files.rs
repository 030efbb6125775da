//! Tests of folders that are too large for a prompt, and of how their files are stored.

use serde_json::json;
use testkit::{ScriptedReply, assert_has, assert_lacks};

use super::{large_folder, latest_id, read_file, step_kinds, tool_results};
use crate::world;

const PROMPT: &str = "prompt Rate? --backend openai --context shop";
const STORED_FILES: &str = "select count(*) from snapshot_files";

#[test]
fn seats_get_an_outline_and_their_citations_of_lines_are_checked() {
    world(|world| {
        large_folder(&world);
        let cited = "It is fixed. [cart.py:3: \"The rate is fixed by law\"] \
                     It is low. [cart.py:3: \"The rate is very low\"] See `cart.py:90`.";
        world.mock.respond(move |call| match call.label().as_str() {
            "Seat 11" => ScriptedReply::say(cited),
            "Judge" => ScriptedReply::Say(format!("## Answer\n{cited}")),
            _ => call.plain(),
        });
        let output = world.run("ask Rate? --seat openai:a --seat openai:b --context shop").exits(0);
        assert_has!(output.stderr, "get an outline");
        assert_has!(output.stdout, "cart.py:3", "quotation not found");
        let call = world.mock.call("Seat 11");
        assert_has!(call.text, "cart.py");
        assert!(call.text.len() < 20_000, "{}", call.text.len());

        let sources = world.report("latest")["turns"][0]["sources"].take();
        let found: Vec<_> =
            sources.as_array().unwrap().iter().map(|source| &source["found"]).collect();
        assert_eq!(found, [true, false, false]);
        assert_eq!(sources[0]["file"], "cart.py");
    });
}

#[test]
fn words_that_a_file_has_twice_are_shown_from_the_cited_line() {
    world(|world| {
        large_folder(&world);
        world.write(
            "shop/env.py",
            "if value is None:\n    pass\nif value:\n    pass\nif value is True:\n",
        );
        world.mock.at("Judge", ScriptedReply::say("## Answer\nIt is tested. [env.py:3: \"if value:\"] Twice. [env.py:9: \"value is True\"]"));
        let answer = world
            .run("ask X --seat openai:a --seat openai:b --context shop --quiet")
            .exits(0)
            .stdout;
        assert_has!(answer, "(env.py:3)", "(env.py:5)");
        assert_lacks!(answer, "is None");
    });
}

#[test]
fn nothing_that_is_ignored_secret_or_outside_can_be_read() {
    world(|world| {
        large_folder(&world);
        let outside = world.folder.join("outside.txt");
        std::os::unix::fs::symlink(&outside, world.folder.join("shop/link.txt")).unwrap();
        let paths = [
            "shop/draft.txt",
            "shop/.env",
            "shop/link.txt",
            "shop/../outside.txt",
            outside.to_str().unwrap(),
        ];
        let mut replies = paths.map(read_file).to_vec();
        replies.push(ScriptedReply::LookUp("search_files", json!({"pattern": "canary"})));
        world.mock.in_order("Assistant", replies);
        world.run(PROMPT).exits(0);
        assert_eq!(step_kinds(&world.report("latest")), "file! file! file! file! file! grep");
        assert_lacks!(world.mock.call("Assistant").body, "CANARY");
    });
}

#[test]
fn a_follow_up_reads_the_files_as_they_were_even_on_another_machine() {
    world(|world| {
        large_folder(&world);
        world.run("ask Rate? --seat openai:a --seat openai:b --context shop").exits(0);
        world.write("shop/cart.py", "RATE = 0.25\n");
        world.write("copy.json", world.run("export latest --format json").exits(0).stdout);
        let elsewhere = world.with("MODELRUNNER_HOME", world.home.join("other").display());
        elsewhere.run("import copy.json").exits(0);
        for machine in [&world, &elsewhere] {
            world.mock.in_order("Question", vec![read_file("cart.py")]);
            machine.run("question latest Why?").exits(0);
            assert_has!(world.mock.call("Question").tool_result().unwrap(), "RATE = 0.19");
        }
    });
}

#[test]
fn a_server_gets_a_folder_in_batches_and_stores_each_file_once_until_its_sessions_are_gone() {
    world(|world| {
        world.configure("[limits]\nrequest_bytes = 6_000_000\n");
        large_folder(&world);
        for number in 0..8 {
            world.write(
                format!("shop/log-{number}.txt"),
                format!("Sale {number}.\n").repeat(120_000),
            );
        }
        let server = world.serve("");
        let line = format!("{PROMPT} --server {}", server.url());
        world.run(&line).exits(0);
        let first = latest_id(&world);
        let stored = world.sql_number(STORED_FILES);

        world.write("shop/cart.py", "RATE = 0.25\n");
        world.mock.in_order("Assistant", vec![read_file("cart.py")]);
        world.run(&line).exits(0);
        assert_has!(tool_results(&world)[0], "RATE = 0.25");
        assert_eq!(world.sql_number(STORED_FILES), stored + 1);

        for (id, left) in [(latest_id(&world), stored), (first, 0)] {
            server.client().send("DELETE", &format!("/api/v1/sessions/{id}"), "");
            server.client().send("DELETE", "/api/v1/trash", "").is(200);
            assert_eq!(world.sql_number(STORED_FILES), left);
        }
    });
}

#[test]
fn a_digest_gives_no_access_to_another_persons_file_and_does_not_show_that_it_exists() {
    world(|world| {
        let tokens = [world.add_account("ada", "admin"), world.add_account("bob", "member")];
        let server = world.serve("");
        let [ada, bob] = tokens.map(|token| server.with_token(&token));
        ada.post(
            "/api/v1/uploads",
            json!({"files": [{"path": "pay.txt", "digest": "0a", "text": "Salaries"}]}),
        )
        .is(200);

        let named = json!([{"path": "pay.txt", "digest": "0a"}]);
        let request = json!({"mode": "prompt", "topic": "X", "backend": "openai", "context": [{"name": "hr/", "files": named}]});
        for (client, missing, status) in [(&bob, json!([0]), 400), (&ada, json!([]), 201)] {
            assert_eq!(
                client.post("/api/v1/uploads/missing", json!({"files": named})).json()["missing"],
                missing
            );
            client.post("/api/v1/sessions?wait=140", &request).is(status);
        }

        // Bob's file with the same digest does not take the place of Ada's.
        bob.post(
            "/api/v1/uploads",
            json!({"files": [{"path": "pay.txt", "digest": "0a", "text": "Forged"}]}),
        )
        .is(200);
        for (client, expected) in [(&ada, "Salaries"), (&bob, "Forged")] {
            world.mock.in_order("Assistant", vec![read_file("pay.txt")]);
            client.argue(request.clone());
            assert_has!(tool_results(&world).pop().unwrap(), expected);
        }

        // Erasing Bob deletes the file that he never used, too.
        let unused = json!({"files": [{"path": "cv.txt", "digest": "0b", "text": "Unused"}]});
        bob.post("/api/v1/uploads", unused).is(200);
        world.run("users deactivate bob").exits(0);
        world.run("users erase bob --yes").exits(0);
        assert_eq!(world.sql_number(STORED_FILES), 1);
    });
}
