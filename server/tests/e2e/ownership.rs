//! Tests of who owns a session, and who else can read or steer it.

use serde_json::{Value, json};
use testkit::{
    HttpClient, ReplyGate, RunningProcess, ScriptedReply, TestMachine, assert_has, assert_lacks,
};

use crate::{debate, source, with_fields, world};

fn add_team_accounts(world: &TestMachine) -> [String; 3] {
    [("ada", "admin"), ("bo", "member"), ("cy", "member")]
        .map(|(name, role)| world.add_account(name, role))
}

fn session(client: &HttpClient, id: &str) -> Value {
    client.get(&format!("/api/v1/sessions/{id}")).is(200).json()
}

/// Starts `modelrunner mcp` and completes the MCP handshake.
fn mcp_process(world: &TestMachine) -> RunningProcess {
    let mut mcp_process = world.start("mcp", &[]);
    let about = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    mcp_process.type_in(format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": about})
    ));
    mcp_process.shows("serverInfo");
    mcp_process
        .type_in(format!("{}\n", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})));
    mcp_process
}

fn steer_over_stdio(world: &TestMachine, arguments: Value) -> String {
    let mut mcp_process = mcp_process(world);
    let params = json!({"name": "steer_session", "arguments": arguments});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    mcp_process.type_in(format!("{call}\n"));
    mcp_process.shows("isError");
    mcp_process.finish().stdout
}

fn steer_over_http(client: &HttpClient, arguments: Value) -> String {
    client.mcp("tools/call", json!({"name": "steer_session", "arguments": arguments}))
}

#[test]
fn a_session_that_becomes_private_takes_its_owners_forks_and_names_the_others() {
    world(|world| {
        let tokens = add_team_accounts(&world);
        let server = world.serve("");
        let [_, bo, cy] = tokens.each_ref().map(|token| server.with_token(token));
        let fork = |client: &HttpClient, id: &str| {
            client
                .post(&format!("/api/v1/sessions/{id}/fork?wait=140"), json!({"turn": 1}))
                .is(201)
                .id()
        };
        let hide = |client: &HttpClient, id: &str| {
            client
                .send("PATCH", &format!("/api/v1/sessions/{id}"), json!({"private": true}))
                .is(200)
                .json()
        };
        let original = bo.argue(debate("X"));
        let unrelated = bo.argue(debate("X"));
        let own = fork(&bo, &original);
        let others = fork(&cy, &original);
        let hidden = fork(&cy, &original);
        let own_of_others = fork(&bo, &others);
        hide(&cy, &hidden);

        let answer = hide(&bo, &original);
        assert_eq!(answer["open_forks"], json!([{"id": others, "owner": "cy"}]));
        assert_eq!(answer["forks_made_private"].as_array().unwrap().len(), 2);
        for (id, status) in [(&own, 404), (&own_of_others, 404), (&others, 200), (&unrelated, 200)]
        {
            cy.get(&format!("/api/v1/sessions/{id}")).is(status);
        }
        let page = bo.get(&format!("/s/{original}")).body;
        assert_has!(page, &format!("href=\"/s/{others}\""), "by cy");
        assert_lacks!(page, &hidden);
    });
}

#[test]
fn what_a_command_imports_or_keeps_private_is_in_someones_archive() {
    world(|world| {
        let tokens = add_team_accounts(&world);
        let server = world.serve("--no-worker");
        let [ada, bo, _] = tokens.each_ref().map(|token| server.with_token(token));
        let export = std::fs::read(source("server/tests/data/released/export-1.json")).unwrap();
        let export: Value = serde_json::from_slice(&export).unwrap();
        for (n, flags, owner, other) in [(1, "", &ada, &bo), (2, "--owner bo", &bo, &ada)] {
            let id = format!("20260101000000-00000{n}");
            world.write(
                "s.json",
                with_fields(export.clone(), json!({"id": id, "private": true})).to_string(),
            );
            world.run(&format!("import s.json {flags}")).exits(0);
            assert_has!(owner.get("/archive").body, &id);
            assert_lacks!(other.get("/archive").body, &id);
            assert_eq!(
                session(owner, &id)["owner"],
                owner.get("/api/v1/me").json()["account"]["name"]
            );
        }
        assert_has!(world.run("import s.json --owner nobody").exits(1).stderr, "no account nobody");

        world.write(
            "jobs.json",
            json!([with_fields(debate("X"), json!({"private": true}))]).to_string(),
        );
        let queued = world.run("queue add jobs.json").exits(0).stdout;
        assert_has!(ada.get("/archive").body, queued.trim());
        assert_lacks!(bo.get("/archive").body, queued.trim());
    });
}

#[test]
fn a_commands_links_lead_to_the_server_that_runs() {
    world(|world| {
        world.add_account("ada", "admin");
        let link = |line| world.run(line).exits(0).stdout;
        assert_has!(link("users invite"), "http://127.0.0.1:7420/welcome/");
        let local = world.serve("--no-worker");
        local.get(link("users invite").trim().strip_prefix(&local.url()).unwrap()).is(200);

        let _public = world.serve("--no-worker --public-url https://debates.example.com");
        let _later = world.serve("--no-worker");
        for line in ["users invite", "users reset ada", "users add bo"] {
            assert_has!(link(line), "https://debates.example.com/welcome/");
        }
    });
}

#[test]
fn a_session_with_no_sandbox_takes_no_words_from_those_who_must_have_one() {
    world(|world| {
        let server = world.serve("--no-worker");
        let gate = ReplyGate::default();
        world.mock.at("B1", ScriptedReply::hold(&gate));
        let command =
            world.start("debate X --backend openai --max-rounds 2 --tools --no-sandbox", &[]);
        world.mock.call("B1");
        let client = server.client();
        let id = server.get("/api/v1/sessions/latest").id();
        let post =
            |route: &str, body: Value| client.post(&format!("/api/v1/sessions/{id}/{route}"), body);
        let try_every_interface = || {
            let mut answers = vec![
                post("notes", json!({"text": "PLANTED"})).is(400).body,
                post("resume", json!({"note": "PLANTED"})).is(400).body,
                post("resume", json!({"changes": {"seats": {"A": "openai:other"}}})).is(400).body,
            ];
            for action in ["note", "resume"] {
                let steer_form = format!("form[id]={id}&form[action]={action}&form[text]=PLANTED");
                let arguments = json!({"session_id": id, "action": action, "text": "PLANTED"});
                answers.push(client.form("/page-data/steer", &steer_form).is(400).body);
                answers.push(steer_over_http(&client, arguments.clone()));
                answers.push(steer_over_stdio(&world, arguments));
            }
            for answer in &answers {
                assert_has!(answer, "sandbox");
            }
        };
        try_every_interface();
        post("pause", json!({})).is(200);
        gate.open();
        world.reaches(&id, "paused");
        try_every_interface();

        assert_has!(
            steer_over_stdio(
                &world,
                json!({"session_id": id, "action": "stop", "text": "PLANTED"})
            ),
            "note_refused"
        );
        command.finish().exits(1);
        try_every_interface();
        assert_has!(
            steer_over_stdio(&world, json!({"session_id": id, "action": "resume"})),
            "sandbox"
        );
        assert_has!(client.post(&format!("/sessions/{id}/resume"), "").is(400).body, "sandbox");

        world.run("note latest From its user.").exits(0);
        let allowing = world.serve("--no-worker --allow-no-sandbox");
        allowing
            .client()
            .post(&format!("/api/v1/sessions/{id}/notes"), json!({"text": "Allowed."}))
            .is(200);
        world.run("resume latest").exits(0);
        assert_has!(world.mock.call("A2").text, "From its user.", "Allowed.");
        assert_lacks!(server.get(&format!("/api/v1/sessions/{id}/log")).body, "PLANTED", "amended");
    });
}

#[test]
fn to_change_latest_is_to_change_ones_own() {
    world(|world| {
        let tokens = add_team_accounts(&world);
        let server = world.serve("--no-worker");
        let [ada, bo, cy] = tokens.each_ref().map(|token| server.with_token(token));
        let laptop =
            world.with("MODELRUNNER_URL", server.url()).with("MODELRUNNER_TOKEN", &tokens[0]);
        let start = |client: &HttpClient| client.post("/api/v1/sessions", debate("X")).is(201).id();
        let commands = world.detach("debate Mine --backend openai");
        let own: Vec<String> = (0..7).map(|_| start(&ada)).collect();
        let colleagues = start(&bo);
        assert_eq!(session(&ada, "latest")["id"], colleagues);
        assert_has!(cy.post("/api/v1/sessions/latest/stop", "").is(404).body, "of your own");

        let stop = json!({"session_id": "latest", "action": "stop"});
        let interfaces: [&dyn Fn() -> String; 7] = [
            &|| ada.post("/api/v1/sessions/latest/stop", "").body,
            &|| {
                ada.send("DELETE", "/api/v1/queue/latest", "").header("content-location").to_owned()
            },
            &|| steer_over_http(&ada, stop.clone()),
            &|| steer_over_stdio(&laptop, stop.clone()),
            &|| laptop.run("stop latest").exits(0).stderr,
            &|| laptop.run("queue remove latest").exits(0).stdout,
            &|| {
                ada.form("/page-data/steer", "form[id]=latest&form[action]=stop").is(200);
                ada.get("/api/v1/sessions?status=stopped").body
            },
        ];
        for (interface, id) in interfaces.into_iter().zip(own.iter().rev()) {
            assert_has!(interface(), id);
            assert_eq!(session(&ada, id)["status"], "stopped");
            assert_has!(
                ada.send("DELETE", "/api/v1/sessions/latest", "")
                    .is(204)
                    .header("content-location"),
                id
            );
        }
        assert_has!(world.run("stop latest").exits(0).stderr, &format!("Session {commands}: Mine"));
        assert_eq!(session(&ada, &colleagues)["status"], "queued");
        bo.send("DELETE", "/api/v1/sessions/latest", "").is(204);
        assert_eq!(ada.post("/api/v1/sessions/latest/restore", "").id(), own[6]);

        let eval = json!({"questions": [{"question": "X", "answer": "1"}], "backend": "demo"});
        let [own, colleagues] =
            [&ada, &bo].map(|client| client.post("/api/v1/evals", &eval).is(201).id());
        assert_has!(laptop.run("studies stop latest").exits(0).stderr, &own);
        assert_has!(laptop.run("studies delete latest --yes").exits(0).stderr, &own);
        assert_eq!(ada.get(&format!("/api/v1/studies/{colleagues}")).json()["status"], "queued");
    });
}

#[test]
fn a_repeated_fork_of_latest_gives_the_first_fork() {
    world(|world| {
        let server = world.serve("");
        let original = server.client().argue(debate("X"));
        let client = server.client().with("idempotency-key", "one");
        let [first, second] =
            [(); 2].map(|()| client.post("/api/v1/sessions/latest/fork", "").is(201).json());
        assert_eq!((&second["id"], &second["forked_from"]), (&first["id"], &json!(original)));
        client.post("/api/v1/sessions/latest/fork", json!({"turn": 1})).is(409);
    });
}

#[test]
fn deactivation_stops_the_accounts_sessions_and_no_others() {
    world(|world| {
        let [ada, bo, _] = add_team_accounts(&world);
        let server = world.serve("--no-worker");
        let queue = |token: &str, private: bool| {
            let request = json!({"topic": "X", "backend": "demo", "private": private});
            let started = server.with_token(token).post("/api/v1/sessions", request).is(201);
            started.json()["id"].as_str().unwrap().to_owned()
        };
        let ids = [queue(&bo, false), queue(&bo, true), queue(&ada, false)];
        world.run("users deactivate bo").exits(0);
        assert_eq!(
            ids.map(|id| world.report(&id)["status"].take()),
            ["stopped", "stopped", "queued"]
        );
    });
}

#[test]
fn a_share_link_ends_with_its_makers_account() {
    world(|world| {
        let tokens = add_team_accounts(&world);
        let server = world.serve("--no-worker");
        world.run("users role bo admin").exits(0);
        let [ada, bo, _] = tokens.each_ref().map(|token| server.with_token(token));
        let [adas, bos] =
            [&ada, &bo].map(|client| client.post("/api/v1/sessions", debate("X")).id());
        let share = |client: &HttpClient, id: &str| {
            let made = client.post(&format!("/api/v1/sessions/{id}/shares"), "").is(201).json();
            format!("/shared/{}", made["token"].as_str().unwrap())
        };
        let links = [share(&bo, &bos), share(&bo, &adas), share(&ada, &bos)];
        let watching = server.client().socket(&format!("{}/live", links[0])).unwrap();
        for command in ["users deactivate bo", "users activate bo"] {
            world.run(command).exits(0);
            assert_eq!(links.each_ref().map(|link| server.get(link).status), [404, 404, 200]);
        }
        assert_eq!(watching.close_code(), 4403);
    });
}

#[test]
fn a_role_that_does_not_own_its_database_is_told_the_fix() {
    world(|world| {
        let _keeper = world.serve("--no-worker");
        world.sql("create role app login");
        world.sql("create database shared");
        let socket = world.state().join("postgres");
        let url = format!("postgres://app@localhost/shared?host={}", socket.display());
        let app = world.another_machine("other").with("MODELRUNNER_DATABASE_URL", url);
        assert_has!(app.run("sessions").exits(1).stderr, "ALTER DATABASE shared OWNER TO app");
        world.sql("ALTER DATABASE shared OWNER TO app");
        app.run("sessions").exits(0);
    });
}
