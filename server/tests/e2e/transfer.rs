//! Tests of import, export, backup and restore.

use serde_json::json;
use testkit::{ScriptedReply, TestMachine, assert_has, assert_lacks};

use crate::{copy_original_tools_sessions, debate, turn_values, with_fields, world};

#[test]
fn modelrunners_sessions_come_in_whole_once_and_damage_costs_only_itself() {
    world(|world| {
        copy_original_tools_sessions(&world);
        let damage = r#"cd ~/.modelrunner/sessions
            printf '{"round":2,"agent":"B","text":"Then you ne' >> 20261225090643-4zqui6/rounds.jsonl
            mkdir 20261225090644-broken && echo '{' > 20261225090644-broken/meta.json"#;
        world.shell(damage).finish().exits(0);
        let files = || world.shell("cksum ~/.modelrunner/sessions/*/*").finish().exits(0).stdout;
        let before = files();

        let first = world.run("import").exits(1);
        assert_has!(first.stderr, "20261225090644-broken", "4zqui6: ", "Imported 3 sessions");
        assert_has!(world.run("import").exits(1).stderr, "Imported 0 sessions; 3 already there");
        assert_eq!(files(), before);

        let debate = world.report("20261225090640-yhtwb8");
        assert_eq!(debate["created_at"], "2026-12-25T09:06:40.697Z");
        assert_eq!(turn_values(&debate, "seat").join(" "), "A B A B Contrarian A B");
        assert_eq!(
            debate["turns"][1]["text"],
            "That CI grows with the whole company; the café team waits for everyone."
        );
        assert_eq!(world.report("k8z8hn")["winner"], "Creator");
        assert_eq!(world.report("4zqui6")["status"], "interrupted");

        let resumed =
            world.run("resume 4zqui6 --agent1 openai --agent2 openai --json").exits(0).json();
        assert_eq!(turn_values(&resumed, "round").join(" "), "1 1 2 2 3 3");
        assert_eq!(world.mock.labels(), "B2 A3 B3");
        assert_has!(world.mock.call("B2").text, "git diff --name-only main");
    });
}

/// Creates a session with context, a workspace file, metadata and a comment, and returns its id.
fn create_full_session(world: &TestMachine, client: &testkit::HttpClient) -> String {
    world.mock.respond(|call| match call.label().as_str() {
        "A1" => call.run_then_answer("printf 'a\\0b' > made.bin"),
        "B1" => ScriptedReply::say("**Bold** café \u{0} <script>alert(1)</script>"),
        _ => call.plain(),
    });
    let id = client.argue(with_fields(
        debate("Tabs <b>or</b> spaces?"),
        json!({"tools": true, "context": "Twelve of us."}),
    ));
    client
        .send(
            "PATCH",
            &format!("/api/v1/sessions/{id}"),
            json!({"title": "Indents", "tags": ["style"], "starred": true}),
        )
        .is(200);
    client
        .post(&format!("/api/v1/sessions/{id}/comments"), json!({"turn": 2, "text": "Good point."}))
        .is(201);
    id
}

#[test]
fn an_export_imports_elsewhere_unchanged_and_reads_with_no_server() {
    world(|world| {
        let server = world.serve("");
        let id = create_full_session(&world, &server.client());
        for name in ["s.json", "s.md", "s.html"] {
            world.run(&format!("export latest -o {name}")).exits(0);
            let served = server.get(&format!("/api/v1/sessions/{id}/export?format={}", &name[2..]));
            assert_eq!(served.body, world.read(name));
        }
        assert_has!(world.read("s.md"), "Indents", "**Bold** café", "Words of Judge.");
        assert_has!(
            world.read("s.html"),
            "<style>",
            "@media print",
            "<strong>Bold</strong>",
            "&lt;b&gt;or"
        );
        assert_lacks!(world.read("s.html"), "<script", "<link", "<form");

        let elsewhere = world.with("MODELRUNNER_HOME", world.home.join("elsewhere").display());
        world.write("forged.json", world.read("s.json").replace("YQBi", "YQBj"));
        assert_has!(elsewhere.run("import forged.json").exits(1).stderr, "missing or changed");
        elsewhere.run("import s.json").exits(0);
        elsewhere.run("export latest -o again.json").exits(0);
        assert_eq!(world.read("again.json"), world.read("s.json"));
        elsewhere.run("sessions latest --files out").exits(0);
        assert_eq!(world.read("out/A/made.bin"), "a\0b");
    });
}

#[test]
fn a_backup_moves_sessions_accounts_and_the_queue_to_an_outside_database() {
    world(|world| {
        let token = world.add_account("ada", "admin");
        let server = world.serve("");
        let id = create_full_session(&world, &server.with_token(&token));
        let share = server
            .with_token(&token)
            .post(&format!("/api/v1/sessions/{id}/shares"), "")
            .is(201)
            .json();
        let paths =
            ["export", "comments", "shares"].map(|part| format!("/api/v1/sessions/{id}/{part}"));
        let paths =
            [&paths[..], &["/api/v1/sessions?q=cafe".into(), "/api/v1/spending".into()]].concat();
        let read_responses = |server: &testkit::RunningServer| -> Vec<String> {
            paths.iter().map(|path| server.with_token(&token).get(path).is(200).body).collect()
        };
        let before = read_responses(&server);
        server.process.signal(testkit::Signal::TERM);
        server.process.finish().exits(0);
        let queued = world.detach("prompt Later --backend openai");
        assert_has!(world.run("backup all.backup").exits(0).stdout, "2 sessions");
        assert_has!(world.run("restore all.backup").exits(1).stderr, "empty");

        let host = world.with("MODELRUNNER_HOME", world.home.join("host").display());
        let _database = host.serve("--no-worker");
        let outside = host.another_machine("outside");
        let whole = std::fs::read(world.folder.join("all.backup")).unwrap();
        world.write("torn.backup", &whole[..whole.len() / 2]);
        outside.run("restore torn.backup").exits(1);
        outside.run("restore all.backup").exits(0);
        let server = outside.serve("--no-worker");
        assert_eq!(read_responses(&server), before);
        server.get(&format!("/shared/{}", share["token"].as_str().unwrap())).is(200);
        let _worker = outside.start("worker", &[]);
        outside.reaches(&queued, "completed");
        server.sign_in("ada", TestMachine::PASSWORD).argue(debate("After the move"));
    });
}

#[test]
fn only_an_admins_import_can_put_a_comment_in_someone_elses_name() {
    world(|world| {
        let tokens =
            [("ada", "admin"), ("bo", "member")].map(|(name, role)| world.add_account(name, role));
        let server = world.serve("");
        let [ada, bo] = tokens.each_ref().map(|token| server.with_token(token));
        let session = format!("/api/v1/sessions/{}", ada.argue(debate("X")));
        for author in [&ada, &bo] {
            author.post(&format!("{session}/comments"), json!({"turn": 1, "text": "Hm."})).is(201);
        }
        let export = ada.get(&format!("{session}/export?format=json")).is(200).body;
        for (importer, authors) in [(&bo, ["ada (imported)", "bo"]), (&ada, ["ada", "bo"])] {
            ada.send("DELETE", &session, "").is(204);
            ada.send("DELETE", "/api/v1/trash", "").is(200);
            importer.post("/api/v1/import", &export).is(200);
            let again = ada.get(&format!("{session}/export?format=json")).json();
            assert_eq!([0, 1].map(|n| again["comments"][n]["author"].clone()), authors);
        }
    });
}
