//! Tests of the embedded Postgres and of an external one, including their failures.

use std::{fs, os::unix::fs::MetadataExt};

use testkit::{
    ReplyGate, ScriptedReply, Signal, TestMachine, assert_has, assert_lacks, cover, processes,
    signal_all, until,
};

use crate::{turn_values, world};

#[test]
fn it_runs_for_an_ordinary_user_in_a_home_with_a_long_name() {
    world(|mut world| {
        let state = world.home.join("a very, very long name".repeat(6));
        world
            .set("MODELRUNNER_HOME", state.display())
            .set("PGPORT", "1")
            .set("PGUSER", "nobody")
            .become_ordinary_user();
        world.run("prompt X --backend demo").exits(0);
        assert_eq!(world.report("latest")["status"], "completed");
        assert_eq!(fs::metadata(state.join("postgres")).unwrap().mode() & 0o777, 0o700);
        assert_eq!(processes(), []);
    });
}

#[test]
fn a_pid_file_left_by_a_reboot_does_not_block_it() {
    world(|world| {
        world.run("prompt X --backend demo").exits(0);
        // The process id in the stale file belongs to another program, or to another Postgres of
        // the same user.
        let other = world.with("MODELRUNNER_HOME", world.home.join("other").display());
        let server = other.serve("--no-worker");
        let theirs = other.state().join("postgres");
        let ours = world.state().join("postgres");
        let postgres = world.read(theirs.join("data/postmaster.pid"));
        for pid in [postgres.lines().next().unwrap(), &server.process.id().to_string()] {
            for file in ["data/postmaster.pid", ".s.PGSQL.5432.lock"] {
                world.write(ours.join(file), format!("{pid}\n{}\n", ours.join("data").display()));
            }
            assert_eq!(world.report("latest")["status"], "completed");
        }
        assert_eq!(world.read(theirs.join("data/postmaster.pid")), postgres);
    });
}

#[test]
fn an_outside_database_is_used_and_a_dead_one_is_named() {
    world(|world| {
        let _keeper = world.serve("--no-worker");
        let other = world.another_machine("other");
        other.run("prompt X --backend demo").exits(0);
        assert_eq!(world.report("latest")["status"], "completed");
        assert!(!other.state().join("postgres").exists());

        let output = world
            .with("DATABASE_URL", "postgres://me:hunter2@127.0.0.1:1/db")
            .run("prompt X --backend openai")
            .exits(1);
        assert_has!(output.stderr, "127.0.0.1:1 cannot be reached", "DATABASE_URL");
        assert_lacks!(output.stderr, "hunter2");
        assert_has!(
            world.with("MODELRUNNER_DATABASE_URL", "mysql://db").run("sessions").exits(1).stderr,
            "not a Postgres address"
        );
        assert_eq!(world.mock.labels(), "");
    });
}

#[test]
#[ignore = "needs PgBouncer: run `make test`"]
fn a_transaction_pooler_is_named_at_once_and_a_session_pooler_works() {
    world(|world| {
        let _keeper = world.serve("--no-worker");
        let socket_folder = world.state().join("postgres");
        let database = |mode: &str| {
            format!(
                "{mode} = host={} dbname=postgres user=modelrunner pool_mode={mode}",
                socket_folder.display()
            )
        };
        world.write(
            "pooler.ini",
            format!(
                "[databases]\n{}\n{}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nunix_socket_dir =\n\
                 auth_type = any\nignore_startup_parameters = extra_float_digits\n",
                database("transaction"),
                database("session")
            ),
        );
        // PgBouncer refuses to run as root, and in a user namespace it is nobody.
        let pooler = world.shell("PATH=$PATH:/usr/sbin exec unshare --user pgbouncer pooler.ini");
        pooler.shows("process up");
        let through = |variable: &str, mode: &str| {
            world
                .with(variable, format!("postgres://modelrunner@127.0.0.1:6432/{mode}"))
                .run("prompt X --backend demo")
        };
        for variable in ["MODELRUNNER_DATABASE_URL", "DATABASE_URL"] {
            assert_has!(
                through(variable, "transaction").exits(1).stderr,
                variable,
                "connection pooler"
            );
        }
        through("MODELRUNNER_DATABASE_URL", "session").exits(0);
    });
}

#[test]
fn database_url_is_written_to_only_if_it_is_ours_or_is_empty_at_set_up() {
    world(|world| {
        let _keeper = world.serve("--no-worker");
        let socket = world.state().join("postgres");
        let url =
            |name| format!("postgres://modelrunner@localhost/{name}?host={}", socket.display());
        let tables =
            "select from pg_tables where schemaname not in ('pg_catalog', 'information_schema')";
        world.sql("create database shop");
        world.sql("create database empty");
        // This other program's database has a table named like ours, and the same migrations table.
        world.sql_in("shop", "create table sessions (id text); create table _sqlx_migrations as select 1 as version, 'x'::bytea as checksum");
        let laptop = world.with("MODELRUNNER_HOME", world.home.join("laptop").display());
        let [shop, empty] = ["shop", "empty"].map(|name| laptop.with("DATABASE_URL", url(name)));

        let output = shop.run("prompt Embedded --backend demo").exits(0);
        assert_has!(output.stderr, "names another program's database, so the embedded one is used");
        for command in ["serve --port 0", "worker"] {
            assert_has!(shop.run(command).exits(1).stderr, "Set MODELRUNNER_DATABASE_URL");
        }
        assert_has!(
            laptop.with("DATABASE_URL", "mysql://db").run("sessions").exits(0).stdout,
            "Embedded"
        );
        assert_has!(empty.run("backup all.backup").exits(0).stderr, "names an empty database");
        shop.run("restore all.backup").exits(1);
        assert_eq!([world.sql_in("shop", tables), world.sql_in("empty", tables)], [2, 0]);

        empty.run("restore all.backup").exits(0);
        assert_lacks!(empty.run("prompt Outside --backend demo").exits(0).stderr, "DATABASE_URL");
        assert_eq!(world.sql_in("empty", "select from sessions"), 2);
        let output = shop.with("MODELRUNNER_DATABASE_URL", url("empty")).run("sessions").exits(0);
        assert_has!(output.stdout, "Outside");
        assert_lacks!(output.stderr, "DATABASE_URL");
    });
}

#[test]
fn a_turn_that_finishes_while_postgres_is_dead_is_not_paid_for_twice() {
    world(|world| {
        let gate = ReplyGate::default();
        world.mock.at("B1", ScriptedReply::hold(&gate));
        let debate = world.start("debate X --backend openai --max-rounds 2 --no-verdict", &[]);
        debate.shows("Before the gate.");
        signal_all("postgres", Signal::KILL);
        gate.open();
        debate.finish().exits(0);
        assert_eq!(world.mock.labels(), "A1 B1 A2 B2");
    });
}

/// Kills Postgres so that seat B's turn cannot be stored, interrupts the debate, and then resumes
/// it.
fn interrupt_during_outage_and_resume(world: &TestMachine, flags: &str) {
    let keeper = world.serve("--no-worker");
    let other = world.another_machine("other");
    let gate = ReplyGate::default();
    let held = gate.clone();
    world.mock.respond(move |call| match call.label().as_str() {
        "B1" if !call.tools().is_empty() && call.tool_result().is_none() => {
            ScriptedReply::Run("echo 42 > result".into())
        }
        "B1" => ScriptedReply::hold(&held),
        _ => call.plain(),
    });
    let debate =
        other.start(&format!("debate X --backend openai --max-rounds 1 --no-verdict {flags}"), &[]);
    debate.shows("Before the gate.");
    keeper.process.signal(Signal::STOP);
    signal_all("postgres", Signal::KILL);
    gate.open();
    debate.shows("The database cannot be reached").signal(Signal::INT);
    assert_has!(debate.finish().exits(1).stderr, "Turn 2 is kept", "modelrunner resume");

    keeper.process.signal(Signal::CONT);
    until("Postgres", || (keeper.get("/ready").status == 200).then_some(()));
    let report = other.run("resume latest --json").exits(0).json();
    assert_eq!(turn_values(&report, "text")[1], "Before the gate. After the gate.");
}

#[test]
fn a_turn_that_cannot_be_stored_before_the_command_ends_is_kept_for_resume() {
    world(|world| {
        interrupt_during_outage_and_resume(&world, "");
        assert_eq!(world.mock.labels(), "A1 B1");
    });
}

#[test]
fn a_turn_that_is_kept_for_resume_keeps_its_files() {
    world(|world| {
        interrupt_during_outage_and_resume(&world, "--tools");
        assert_eq!(world.mock.labels(), "A1 B1 B1");
        world.run("sessions latest --files out").exits(0);
        assert_eq!(world.read("out/B/result"), "42\n");
    });
}

#[test]
fn a_full_disk_is_named_and_damages_nothing() {
    world(|world| {
        fs::create_dir(world.state()).unwrap();
        cover(&world.state(), "size=200m");
        let gate = ReplyGate::default();
        let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(500_000).collect();
        world
            .mock
            .at("B1", ScriptedReply::Hold("Before the gate.".into(), gate.clone(), noise.clone()));
        let debate = world.start("debate X --backend openai --max-rounds 1 --no-verdict", &[]);
        debate.shows("Before the gate.");
        let filler = world.state().join("filler");
        assert!(
            fs::write(&filler, vec![1; 220_000_000])
                .is_err_and(|error| error.kind() == std::io::ErrorKind::StorageFull)
        );
        gate.open();
        debate.shows("disk is full");
        fs::remove_file(filler).unwrap();
        debate.finish().exits(0);
        assert!(turn_values(&world.report("latest"), "text")[1].ends_with(&noise));
        assert_eq!(world.mock.labels(), "A1 B1");
    });
}
