//! Tests of which model calls count as spending, and that no call is paid for twice.

use serde_json::{Value, json};
use testkit::{ReplyGate, RunningServer, ScriptedReply, Signal, assert_has, signal_all, until};

use crate::{copy_original_tools_sessions, debate, turn_values, with_fields, world};

const PRICES: &str = "[prices.openai]\ninput = 1000.0\noutput = 1000.0\n";

/// Returns the month's total of one spending field, such as `cost_usd`, over every model.
fn charged(server: &RunningServer, figure: &str) -> f64 {
    let rows = server.get("/api/v1/spending").is(200).json()["rows"].take();
    rows.as_array().unwrap().iter().filter_map(|row| row["spend"][figure].as_f64()).sum()
}

#[test]
fn a_database_that_refuses_a_turn_halts_the_session_and_costs_one_counted_call() {
    world(|world| {
        let server = world.serve("");
        world.sql("alter table events add constraint no_turns check (turn is null)");
        let id = server.client().post("/api/v1/sessions", debate("X")).is(201).id();
        let halt = || {
            until("a halt", || {
                assert!(world.mock.calls().len() <= 1, "the turn was paid for again");
                Some(world.report(&id)).filter(|report| report["status"] == "failed")
            })
        };
        assert_has!(halt()["failure"]["message"], "no_turns", "resume");
        assert_has!(server.get("/ready").is(503).body, "refuses");
        server.client().post(&format!("/api/v1/sessions/{id}/resume"), "").is(200);
        halt();
        assert_eq!(charged(&server, "calls"), 1.0);

        world.sql("alter table events drop constraint no_turns");
        server.get("/ready").is(200);
        let report =
            server.client().post(&format!("/api/v1/sessions/{id}/resume?wait=140"), "").json();
        assert_eq!(turn_values(&report, "text"), ["Words of A1.", "Words of B1."]);
        assert_eq!(world.mock.labels(), "A1 B1 Judge");
        assert_eq!((charged(&server, "calls"), &report["spend"]["calls"]), (3.0, &json!(3)));
    });
}

#[test]
fn a_turn_that_the_database_cannot_take_yet_keeps_its_worker() {
    world(|world| {
        let server = world.serve("");
        world.sql(
            "create sequence tries;
             create function refuse() returns trigger language plpgsql as $$ begin
                 if nextval('tries') < 1000000 then raise 'no memory' using errcode = '53200'; end if;
                 return new;
             end $$;
             create trigger refuse before insert on events for each row when (new.turn = 1) execute function refuse()",
        );
        let id = server.client().post("/api/v1/sessions", debate("X")).is(201).id();
        let has_row = |query| (world.sql_in("postgres", query) > 0).then_some(());
        until("a refused write", || has_row("select from tries where is_called"));

        world.sql("create table first_lease as select lease_until from sessions");
        until("the lease to be renewed", || {
            has_row("select from sessions s, first_lease f where s.lease_until > f.lease_until")
        });
        world.sql("select setval('tries', 1000000)");
        world.reaches(&id, "completed");
        assert_eq!(world.mock.labels(), "A1 B1 Judge");
    });
}

#[test]
fn a_turn_that_could_not_be_saved_goes_into_the_verdict() {
    world(|world| {
        let keeper = world.serve("--no-worker");
        let other = world.another_machine("other");
        let gate = ReplyGate::default();
        world.mock.at("B1", ScriptedReply::hold(&gate));
        let command = other.start("debate X --backend openai", &[]);
        command.shows("Before the gate.");
        keeper.process.signal(Signal::STOP);
        signal_all("postgres", Signal::KILL);
        gate.open();
        command.shows("The database cannot be reached").signal(Signal::INT);
        assert_has!(command.finish().exits(1).stderr, "Turn 2 is kept");
        keeper.process.signal(Signal::CONT);
        until("Postgres", || (keeper.get("/ready").status == 200).then_some(()));

        let report = other.run("verdict latest --json").exits(0).json();
        assert_eq!(turn_values(&report, "seat"), ["A", "B"]);
        assert_has!(world.mock.call("Judge").text, "After the gate.");
        assert_eq!((world.mock.labels().as_str(), charged(&keeper, "calls")), ("A1 B1 Judge", 3.0));
    });
}

#[test]
fn a_stopped_turn_is_estimated_and_counts_towards_the_cap() {
    world(|world| {
        world.configure(PRICES);
        let server = world.serve("");
        let gate = ReplyGate::default();
        let client = server.client();
        world.mock.at("A1", ScriptedReply::Hold("word ".repeat(400), gate, String::new()));
        client.form("/settings", "action=team_cap&cap=0.5").is(200);
        let id = client.post("/api/v1/sessions", debate("X")).is(201).id();
        until("the words", || {
            (server.get(&format!("/s/{id}")).body.matches("word ").count() >= 399).then_some(())
        });
        let spend = client.post("/api/v1/sessions/latest/stop?wait=140", "").json()["spend"].take();

        assert_eq!((&spend["calls"], &spend["estimated"]), (&json!(1), &json!(true)));
        assert_eq!(spend["output_tokens"], 500);
        let sent = world.mock.call("A1").text.len() as u64 / 4;
        assert!(spend["input_tokens"].as_u64().unwrap().abs_diff(sent) < 10, "{spend}");
        assert_eq!(Some(charged(&server, "cost_usd")), spend["cost_usd"].as_f64());
        assert_has!(client.post("/api/v1/sessions/latest/resume", "").is(403).body, "cap");
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_turn_that_ctrl_c_ends_is_priced_by_the_backends_earlier_calls() {
    world(|mut world| {
        // Claude Code has a price for the model name `opusplan`, and our price table has none.
        let line = "prompt X --backend claude:opusplan";
        let whole =
            world.install_clis().run(&format!("{line} --json")).exits(0).json()["spend"].take();
        world.mock.at("Assistant", ScriptedReply::hold(&ReplyGate::default()));
        let command = world.start(line, &[]);
        command.shows("Before the gate.").signal(Signal::INT);
        command.finish().exits(130);
        let rate = |spend: &Value| {
            let figure = |name: &str| spend[name].as_f64().unwrap();
            figure("cost_usd") / (figure("input_tokens") + figure("output_tokens"))
        };
        let cut = world.report("latest")["spend"].take();
        assert!(rate(&whole) > 0.0 && (rate(&cut) - rate(&whole)).abs() < 1e-12, "{cut} {whole}");
    });
}

#[test]
fn an_import_is_held_to_the_limits_of_a_new_session() {
    world(|world| {
        let server = world.serve("");
        let client = server.client();
        client.argue(with_fields(debate("X"), json!({"mode": "panel", "agents": 2})));
        let export = with_fields(
            server.get("/api/v1/sessions/latest/export").json(),
            json!({"id": "20260101000000-aaaaaa"}),
        );
        let seat = &export["events"][0]["event"]["spec"]["seats"][0];
        let seats: Vec<Value> =
            (0..21).map(|n| with_fields(seat.clone(), json!({"id": format!("P{n}")}))).collect();
        for (field, value, limit) in [
            ("rounds", json!(101), "limits.rounds"),
            ("seats", json!(seats), "limits.seats"),
            ("topic", json!("x".repeat(100_001)), "limits.text_bytes"),
            ("context", json!(vec![json!({"text": "x"}); 20_000]), "limits.context_bytes"),
        ] {
            let mut export = export.clone();
            export["events"][0]["event"]["spec"][field] = value;
            assert_has!(client.post("/api/v1/import", &export).is(400).body, limit);
            world.write("s.json", export.to_string());
            assert_has!(world.run("import s.json").exits(1).stderr, limit);
        }
        client.post("/api/v1/import", &export).is(200);
    });
}

#[test]
fn modelrunners_sessions_open_past_the_limits_and_do_not_run_past_them() {
    world(|world| {
        copy_original_tools_sessions(&world);
        world.configure("[limits]\nrounds = 2\n");
        let server = world.serve("--no-worker");
        server.client().form("/page-data/import", "").is(200);
        assert_eq!(turn_values(&world.report("yhtwb8"), "seat").len(), 7);
        for verb in ["resume", "fork"] {
            let refused = world.run(&format!("{verb} 4zqui6 --agent1 openai --agent2 openai"));
            assert_has!(refused.exits(2).stderr, "limits.rounds");
        }
        let refused = server.client().post("/sessions/20261225090643-4zqui6/resume", "");
        assert_has!(refused.is(400).body, "limits.rounds");
        assert_eq!(world.mock.labels(), "");
    });
}
