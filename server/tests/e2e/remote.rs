//! Tests of `modelrunner remote`, against a real sshd and tmux on loopback.

use std::os::unix::fs::PermissionsExt;

use testkit::{
    ReplyGate, RunningProcess, RunningServer, ScriptedReply, Signal, TestMachine, assert_has, bind,
    until,
};

use crate::world;

/// Starts sshd for the host `ada`, whose user has a home of their own.
fn start_sshd(world: &mut TestMachine) -> RunningProcess {
    let home = world.home.join("ada");
    let keys = world.home.join("keys");
    let passwd: String =
        [65534, 1000].map(|id| format!("ada:x:{id}:{id}::{}:/bin/sh\n", home.display())).concat();
    bind(&world.write("passwd", passwd), "/etc/passwd".as_ref());
    bind(&world.write("group", ""), "/etc/group".as_ref());
    let tools = world.root.join("tools").display().to_string();
    for tool in ["tmux", "git", "make"] {
        std::os::unix::fs::symlink(testkit::find(tool), format!("{tools}/{tool}")).unwrap();
    }
    let postgres = world
        .shell("env | grep -E '^(XDG_CACHE_HOME|MODELRUNNER_POSTGRES_BIN)=' | xargs")
        .finish()
        .stdout;
    let profile = format!(
        "export PATH={tools}:/usr/bin:/bin CLAUDE_BIN=/none CODEX_BIN=/none TMUX_TMPDIR=$HOME TMPDIR=$HOME LANG=C.UTF-8 OPENAI_BASE_URL={}/v1 {postgres}",
        world.mock.url()
    );
    world.write(home.join(".profile"), profile);
    world.write(home.join(".bash_logout"), "false");
    let key_folder = keys.display();
    world.write(keys.join("sshd"), format!("ListenAddress 127.0.0.1:2222\nHostKey {key_folder}/host\nAuthorizedKeysFile {key_folder}/user.pub\nStrictModes no\nPidFile none\n"));
    world.write(keys.join("ssh"), format!("Host ada\nHostName 127.0.0.1\nPort 2222\nIdentityFile {key_folder}/user\nUserKnownHostsFile {key_folder}/known\nStrictHostKeyChecking accept-new\nBatchMode yes\n"));
    let ssh = world.write(
        format!("{tools}/ssh"),
        format!("#!/bin/sh\nexec {} -F {key_folder}/ssh \"$@\"\n", testkit::find("ssh").display()),
    );
    std::fs::set_permissions(ssh, PermissionsExt::from_mode(0o755)).unwrap();
    world.become_ordinary_user();
    world
        .shell("for key in host user; do ssh-keygen -q -t ed25519 -N '' -f ~/keys/$key; done")
        .finish()
        .exits(0);
    let sshd =
        world.spawn(&testkit::find("sshd"), &["-D", "-e", "-f", &format!("{key_folder}/sshd")]);
    sshd.shows("listening");
    sshd
}

#[test]
#[ignore = "needs sshd and tmux: run `make test`"]
fn a_host_is_set_up_served_used_and_upgraded() {
    world(|mut world| {
        let _sshd = start_sshd(&mut world);
        let remote = |action: &str, more: &[&str]| {
            let target_flags = ["--host", "ada", "--port", "7999", "--dir", "~/it's $here"];
            world.start(&format!("remote {action}"), &[&target_flags, more].concat())
        };
        let done = |action: &str| remote(action, &[]).finish().exits(0).stdout;
        assert_has!(remote("start", &[]).finish().exits(1).stderr, "setup");
        assert_has!(done("setup"), "ok database");
        assert_has!(done("start"), "healthy at http://127.0.0.1:7999");
        assert_has!(done("start"), "healthy");
        assert_has!(done("logs 100"), "modelrunner is at");

        let gate = ReplyGate::default();
        let topic = "- It's \"$HOME\" `id` $(id) \\ ! #{pane_id}\né;";
        world.mock.at("B1", ScriptedReply::hold(&gate));
        remote(
            "run",
            &[
                "debate",
                topic,
                "--backend",
                "openai",
                "--max-rounds",
                "1",
                "--label=--host",
                "--json",
            ],
        )
        .finish()
        .exits(0);
        assert_has!(world.mock.call("B1").text, &format!("<topic>\n{topic}\n</topic>"));
        let attach = "TERM=xterm python3 -c 'import pty; pty.spawn(\"modelrunner remote attach --host ada\".split())'";
        let mut attached = world.shell(attach);
        attached.shows("1:run").shows("modelrunner is at");
        attached.type_in("\x02d");
        attached.wait();

        done("setup");
        assert_has!(done("restart"), "still running", "healthy");
        gate.open();
        let tunnel = RunningServer::new(remote("open", &[]));
        assert!(!tunnel.url().ends_with(":7999"));
        assert_eq!(tunnel.get("/api/v1/sessions/latest?wait=140").json()["status"], "completed");
        tunnel.process.signal(Signal::INT);
        until("the tunnel to close", || std::net::TcpStream::connect(&tunnel.address).err());

        let on_host = "ssh ada '. ./.profile; export MODELRUNNER_DIR=\"$(echo $HOME/it*)\"; \"$MODELRUNNER_DIR/scripts/server.sh\" stop'";
        assert_has!(world.shell(on_host).finish().exits(0).stdout, "stopped");
        assert_has!(remote("status", &[]).finish().exits(1).stdout, "not running");
        assert_eq!(world.mock.labels(), "A1 B1 Judge");
    });
}

#[test]
#[ignore = "needs sshd and tmux: run `make test`"]
fn setup_builds_a_repositorys_newest_commit_and_keeps_the_old_program_if_the_new_one_does_not_run()
{
    world(|mut world| {
        let _sshd = start_sshd(&mut world);
        let commit = |source: &str| {
            let recipe = format!(
                "build:\\n\\tmkdir -p target/release && ln -sf {source} target/release/modelrunner\\n"
            );
            let script = format!(
                "git init -q; printf '{recipe}' > Makefile; git add Makefile; git -c user.name=a -c user.email=a@a commit -qm next"
            );
            world.shell(&script).finish().exits(0);
            world.run(&format!("remote setup --host ada --repo file://{}", world.folder.display()))
        };
        assert_has!(
            commit(&world.root.join("modelrunner").display().to_string()).exits(0).stdout,
            "ok database"
        );
        assert_has!(commit("/bin/false").exits(1).stderr, "does not run on this machine");
        world.shell("~/ada/modelrunner/bin/modelrunner --version").finish().exits(0);
        assert_has!(
            world.run("remote status --host ada --session a;b").exits(2).stderr,
            "letters, digits"
        );
        assert_has!(
            world.run("remote status --host=-oProxyCommand=id").exits(2).stderr,
            "Name the host"
        );
    });
}
