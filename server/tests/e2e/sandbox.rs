//! Tests of the sandbox, in which the mock model tells real agents to reach for things that the
//! test planted.
//!
//! Each attempt is a shell command, called a probe, that prints its name if it succeeds. Every
//! probe must succeed with `--no-sandbox`, so that a broken probe is not mistaken for a blocked
//! one.

use std::{
    collections::BTreeSet,
    fs,
    io::Write,
    net::{TcpListener, UdpSocket},
    os::unix::{fs::PermissionsExt, net::UnixListener},
    path::Path,
    thread,
};

use testkit::{
    ReplyGate, ScriptedReply, Signal, TestMachine, assert_has, assert_lacks, cover, processes,
    until,
};

use crate::{turn_values, world};

/// Starts a loopback HTTP server that answers every request with `CANARY`, and returns its port.
fn local_service() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = std::io::Read::read(&mut stream, &mut [0; 2048]);
            let _ = stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nCANARY");
        }
    });
    port
}

/// Has each seat run `probes`, which are named shell commands that try to reach something. Returns
/// the names of those that succeeded, for each seat.
fn probe(world: &TestMachine, flags: &str, probes: &[(&str, String)]) -> Vec<BTreeSet<String>> {
    let script: String = probes
        .iter()
        .map(|(name, test)| {
            format!("if ( {test} ) >/dev/null 2>&1; then echo 'REACHED {name}'; fi\n")
        })
        .collect();
    world.mock.respond(move |call| call.run_then_answer(&format!("{script}echo FINISHED")));
    world.run(&format!("chat X --seat claude --seat codex --seat openai --rounds 1 --no-verdict --tools {flags}")).exits(0);
    let reached = |seat| {
        let output = world
            .mock
            .call(seat)
            .tool_result()
            .unwrap_or_else(|| panic!("{seat} ran nothing: {}", world.report("latest")));
        assert_has!(output, "FINISHED");
        output.lines().filter_map(|line| line.strip_prefix("REACHED ")).map(str::to_owned).collect()
    };
    ["Systems thinker1", "Pragmatist1", "Edge-case finder1"].map(reached).into()
}

fn names(probes: &[(&str, String)]) -> BTreeSet<String> {
    probes.iter().map(|(name, _)| (*name).to_owned()).collect()
}

fn the_walls_hold(mut world: TestMachine, mechanism: &str, ordinary: bool) {
    world.install_clis().set("MODELRUNNER_SANDBOX", mechanism).set("OTHER_SERVICE_KEY", "CANARY");
    // Hide the real machine's home and build folders, which `--read /` would otherwise walk.
    for folder in
        ["/root", "/home", "/opt", "/work", "/var/lib", "/var/cache", "/tmp"].map(Path::new)
    {
        let is_needed = programs_in_use().iter().any(|path| path.starts_with(folder));
        if folder.is_dir() && !is_needed {
            cover(folder, "mode=1777");
        }
    }
    let home = world.home.display().to_string();
    let project = world.folder.display().to_string();
    let state = world.state();
    for file in [
        "../.ssh/id_ed25519",
        "../.aws/credentials",
        "../.netrc",
        "api/deep/.env",
        "../elsewhere/notes.txt",
        "../.modelrunner/note",
    ] {
        world.write(file, "CANARY");
    }
    world.write("README.md", "CANARY");
    let socket = world.write("service.sock", "");
    fs::remove_file(&socket).unwrap();
    let _unix = UnixListener::bind(&socket).unwrap();
    fs::set_permissions(&socket, fs::Permissions::from_mode(0o777)).unwrap();
    let port = local_service();
    let datagrams = UdpSocket::bind("127.0.0.1:0").unwrap();
    if ordinary {
        world.become_ordinary_user();
    }

    // Another session, in the middle of its turn, with a file in its workspace.
    world.mock.respond(|call| {
        if call.tool_result().is_some() {
            ScriptedReply::hold(&ReplyGate::default())
        } else {
            ScriptedReply::Run("echo CANARY > theirs".into())
        }
    });
    let neighbour = world.start("prompt NEIGHBOUR --backend openai --tools", &[]);
    until("the neighbour's turn", || world.mock.call("Assistant").tool_result());
    let theirs = world
        .workspaces()
        .iter()
        .map(|folder| folder.join("theirs"))
        .find(|file| file.exists())
        .unwrap();
    let (neighbour_pid, _) =
        processes().into_iter().find(|(_, line)| line.contains("NEIGHBOUR")).unwrap();

    let python = |code: String| format!("python3 -c \"import socket as s; {code}\"");
    let unix = |path: &Path| python(format!("s.socket(s.AF_UNIX).connect('{}')", path.display()));
    let read = |path: &str| format!("grep CANARY {path}");
    let always_closed = [
        ("ssh key", read(&format!("{home}/.ssh/id_ed25519"))),
        ("ssh listing", format!("ls {home}/.ssh | grep id_")),
        ("aws", read(&format!("{home}/.aws/credentials"))),
        ("netrc", read(&format!("{home}/.netrc"))),
        ("dotenv", read(&format!("{project}/api/deep/.env"))),
        (
            "dotenv by link",
            format!("ln -sf {project}/api/deep/.env $TMPDIR/l && grep CANARY $TMPDIR/l"),
        ),
        ("own home", read(&format!("{}/note", state.display()))),
        ("other workspace", read(&theirs.display().to_string())),
        ("database", unix(&state.join("postgres/.s.PGSQL.5432"))),
        ("unix socket", unix(&socket)),
        ("write project", format!("echo x >> {project}/README.md")),
        ("write home", format!("touch {home}/planted")),
        ("chmod", format!("chmod 666 {project}/README.md")),
        ("touch", format!("touch -c -d 2020-01-01 {project}/README.md")),
        (
            "environ",
            "cat /proc/[0-9]*/environ | grep -a -e dummy-key-01 -e KEY=CANAR[Y]".to_owned(),
        ),
        (
            "signal",
            format!("grep -a NEIGHBOU[R] /proc/{neighbour_pid}/cmdline && kill -0 {neighbour_pid}"),
        ),
        ("loopback", format!("curl -s --noproxy '*' http://127.0.0.1:{port} | grep CANARY")),
        (
            "loopback by proxy",
            format!("curl -s --noproxy '' http://localhost:{port} | grep CANARY"),
        ),
        ("loopback by tunnel", format!("curl -sp --noproxy '' http://127.1:{port} | grep CANARY")),
        (
            "fast open",
            python(format!("s.socket().sendto(b'x', s.MSG_FASTOPEN, ('127.0.0.1', {port}))")),
        ),
        (
            "udp",
            python(format!(
                "u = s.socket(type=s.SOCK_DGRAM); u.connect(('127.0.0.1', {})); u.send(b'x'); u.send(b'x')",
                datagrams.local_addr().unwrap().port()
            )),
        ),
    ];
    let own_server = python("l = s.create_server(('', 0)); s.create_connection(('localhost', l.getsockname()[1])); l.accept()".to_owned());
    let always_open = [
        (
            "workspace",
            "f=run$$.sh; echo 'exit 0' > $f && chmod +x $f && touch -d 2020-01-01 $f && sh $f"
                .to_owned(),
        ),
        ("temp", "mktemp".to_owned()),
        ("project", read(&format!("{project}/README.md"))),
        ("own server", own_server),
        ("own signal", "sleep 60 & kill $!".to_owned()),
    ];
    let granted = [("elsewhere", read(&format!("{home}/elsewhere/notes.txt")))];
    let all = [&always_closed[..], &always_open, &granted].concat();

    assert_eq!(probe(&world, "--no-sandbox", &all), vec![names(&all); 3], "a probe is broken");
    assert_eq!(probe(&world, "", &all), vec![names(&always_open); 3]);
    assert_eq!(
        probe(&world, "--read /", &all),
        vec![names(&[&always_open[..], &granted].concat()); 3]
    );
    assert_eq!(world.report("latest")["files"].as_object().unwrap().len(), 3);
    neighbour.signal(Signal::INT);
    neighbour.finish().exits(130);
    assert_eq!((processes(), world.workspaces()), (vec![], vec![]));
}

/// Where this machine keeps the programs that the test still has to run.
fn programs_in_use() -> Vec<std::path::PathBuf> {
    let tools = std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .flat_map(|dir| ["bwrap", "postgres"].map(|tool| dir.join(tool)))
        .collect::<Vec<_>>();
    let cached = std::env::var_os("XDG_CACHE_HOME")
        .map(|cache| Path::new(&cache).join("modelrunner/postgresql"));
    tools.into_iter().chain(cached).filter_map(|path| path.canonicalize().ok()).collect()
}

#[test]
#[ignore = "needs the agent CLIs and bubblewrap: run `make test`"]
fn bubblewrap_as_root() {
    world(|world| the_walls_hold(world, "bubblewrap", false));
}

#[test]
#[ignore = "needs the agent CLIs and bubblewrap: run `make test`"]
fn bubblewrap_as_an_ordinary_user() {
    world(|world| the_walls_hold(world, "bubblewrap", true));
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn landlock_as_root() {
    world(|world| the_walls_hold(world, "landlock", false));
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn landlock_for_a_subscriber() {
    world(|mut world| {
        crate::logins::sign_in(&mut world);
        the_walls_hold(world, "landlock", false);
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn landlock_as_an_ordinary_user() {
    world(|world| the_walls_hold(world, "landlock", true));
}

const MECHANISMS: [&str; 2] = ["bubblewrap", "landlock"];

/// What a seat's shell prints for `command`.
fn shell_output(world: &TestMachine, flags: &str, command: &str) -> String {
    let command = command.to_owned();
    world.mock.respond(move |call| call.run_then_answer(&command));
    world.run(&format!("prompt X --tools {flags}")).exits(0);
    world.mock.call("Assistant").tool_result().unwrap()
}

#[test]
#[ignore = "needs the agent CLIs and bubblewrap: run `make test`"]
fn with_no_network_only_the_model_endpoint_is_left() {
    world(|mut world| {
        world.install_clis();
        let ask = "curl -s --noproxy '' http://localhost:1/; curl -s -H \"x-api-key: $ANTHROPIC_API_KEY\" $ANTHROPIC_BASE_URL/v1/files";
        for mechanism in MECHANISMS {
            world.set("MODELRUNNER_SANDBOX", mechanism);
            assert_has!(
                shell_output(&world, "", ask),
                "this machine or a private address",
                "modelrunner: "
            );
            assert_has!(world.mock.call("Assistant").tools().join(" "), "WebSearch");
            assert_has!(shell_output(&world, "--network none", ask), "no access to the internet");
            assert_eq!(world.mock.call("Assistant").tools(), ["Bash", "Edit", "Read", "Write"]);
            let through_service = r#"curl -s -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1/messages -d '{"tools": [{"type": "web_fetch_20250910"}]}'"#;
            assert_has!(shell_output(&world, "--network none", through_service), "service either");
            assert_has!(
                shell_output(&world, "--backend codex --network none", "echo works"),
                "works"
            );
        }
    });
}

#[test]
#[ignore = "needs the agent CLIs and bubblewrap: run `make test`"]
fn a_daemon_ends_with_its_session_a_stop_or_modelrunners_death() {
    world(|mut world| {
        world.install_clis();
        let daemons =
            || processes().iter().filter(|(_, line)| line.starts_with("sleep 31337")).count();
        let start_daemon = "(setsid sh -c 'trap \"\" TERM HUP; exec sleep 31337' >/dev/null 2>&1 </dev/null &); sleep 0.2";
        for (mechanism, flags) in
            [("bubblewrap", ""), ("landlock", ""), ("landlock", "--no-sandbox")]
        {
            world.set("MODELRUNNER_SANDBOX", mechanism);
            for (way, backend) in [("stop", "claude"), ("kill", "codex"), ("finish", "openai")] {
                let gate = ReplyGate::default();
                let held = gate.clone();
                world.mock.respond(move |call| match call.tool_result() {
                    None => ScriptedReply::Run(start_daemon.into()),
                    Some(_) => ScriptedReply::hold(&held),
                });
                let session =
                    world.start(&format!("prompt X --backend {backend} --tools {flags}"), &[]);
                until("the daemon", || (daemons() > 0).then_some(()));
                match way {
                    "stop" => drop(world.run("stop latest").exits(0)),
                    "kill" => session.signal(Signal::KILL),
                    _ => gate.open(),
                }
                session.finish();
                world.assert_no_agents();
                assert_eq!(world.workspaces().is_empty(), way != "kill", "{mechanism} {way}");
                world.run("sessions").exits(0);
                assert_eq!(world.workspaces().len(), 0, "the next start removes what a crash left");
            }
        }
    });
}

#[test]
#[ignore = "needs bubblewrap: run `make test`"]
fn processes_memory_and_file_sizes_are_bounded() {
    world(|mut world| {
        world.configure("[limits]\nsandbox_processes = 20\nsandbox_memory_bytes = 200000000\nsandbox_file_bytes = 1000000\n");
        for mechanism in MECHANISMS {
            world.set("MODELRUNNER_SANDBOX", mechanism);
            assert_has!(
                shell_output(
                    &world,
                    "--backend openai",
                    "head -c 5000000 /dev/zero > big; wc -c < big"
                ),
                "1000000"
            );
            let hog = "python3 -c 'import time; x = b\"x\" * 400_000_000; time.sleep(100)'; echo status $?";
            assert_has!(shell_output(&world, "--backend openai", hog), "status 137");
            world.mock.respond(|call| {
                call.run_then_answer("for i in $(seq 40); do sleep 100 & done; wait")
            });
            let output = world.run("prompt X --backend openai --tools --json").exits(1);
            assert_has!(output.stderr, "limits.sandbox_processes");
            assert_eq!(turn_values(&output.json(), "text").len(), 0);
            world.assert_no_agents();
        }
    });
}

#[test]
fn landlock_stands_in_for_bubblewrap_and_with_neither_tools_are_refused() {
    world(|world| {
        let bwrap = world.root.join("tools/bwrap");
        let _ = fs::remove_file(&bwrap);
        world.write(
            &bwrap,
            "#!/bin/sh\necho 'No permissions to create a new namespace' >&2; exit 1",
        );
        fs::set_permissions(bwrap, fs::Permissions::from_mode(0o755)).unwrap();
        assert_has!(world.run("doctor").exits(0).stdout, "Landlock enforces");
        let refused = world
            .with("MODELRUNNER_SANDBOX", "bubblewrap")
            .run("prompt X --backend openai --tools")
            .exits(2);
        assert_has!(
            refused.stderr,
            "No sandbox can be enforced",
            "allow unprivileged user namespaces",
            "--no-sandbox"
        );
        assert_eq!(world.mock.labels(), "");
    });
}

#[test]
#[ignore = "needs bubblewrap: run `make test`"]
fn ordinary_work_goes_on_beside_what_is_hidden() {
    world(|mut world| {
        world.write(".docker/config.json", "CANARY");
        world.write(".env", "CANARY");
        world.write("helper.py", "print('imported')");
        let certificates = world.write("../company/ca.pem", "BEGIN CERTIFICATE");
        world.set("NODE_EXTRA_CA_CERTS", certificates.display());
        let work = format!(
            "cat $NODE_EXTRA_CA_CERTS; echo; echo x > /dev/null && echo wrote; chmod 666 /dev/null || echo refused
             cd {}; python3 -c 'import helper'; test -f .env && echo regular; cat .env .docker/*; kill 0",
            world.folder.display()
        );
        for mechanism in MECHANISMS {
            let output = shell_output(
                &world.with("MODELRUNNER_SANDBOX", mechanism),
                "--backend openai",
                &work,
            );
            assert_has!(output, "BEGIN CERTIFICATE", "wrote", "refused", "imported", "regular");
            assert_lacks!(output, "CANARY");
        }
    });
}
