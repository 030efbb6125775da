//! Tests of the server behind a real nginx, with the manual's sample configuration and with nginx's
//! defaults.

use testkit::{RunningProcess, RunningServer, ScriptedReply, TestMachine, assert_has, until};

use crate::{source, world};

const PROXY: &str = "http://127.0.0.1:8080";

fn nginx(world: &TestMachine, server: &RunningServer, location: &str) -> RunningProcess {
    let temp = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"));
    let location = location.replace("http://127.0.0.1:7420", &server.url());
    let file = world.write(
        "nginx/nginx.conf",
        format!("daemon off; master_process off; user root; pid pid; error_log stderr; events {{}} http {{ access_log off; {} server {{ listen 127.0.0.1:8080; {location} }} }}", temp.join(" ")),
    );
    let program = ["/usr/sbin/nginx".into()]
        .into_iter()
        .find(|path: &std::path::PathBuf| path.exists())
        .unwrap_or_else(|| testkit::find("nginx"));
    let running = world.spawn(
        &program,
        &["-e", "stderr", "-p", file.parent().unwrap().to_str().unwrap(), "-c", "nginx.conf"],
    );
    until("nginx", || std::net::TcpStream::connect("127.0.0.1:8080").ok());
    running
}

fn browse(world: &TestMachine, base: &str, location: &str) -> (RunningServer, RunningProcess) {
    world.mock.at("B1", ScriptedReply::hold(&world.mock.remote_gate));
    let server = world.serve(&format!("--public-url {PROXY}{base}"));
    let proxy = nginx(world, &server, location);
    let welcome =
        server.process.shows("/welcome/").stdout().split_whitespace().last().unwrap().to_owned();
    world
        .with("OTHER_SITE", format!("{PROXY}{base}/"))
        .with("WELCOME", welcome)
        .browse_on(&server, "proxy.js");
    (server, proxy)
}

#[test]
#[ignore = "needs Chromium and nginx: run `make test`"]
fn the_manuals_sample_serves_everything_under_a_sub_path() {
    world(|world| {
        let manual = std::fs::read_to_string(source("docs/guides/deployment.md")).unwrap();
        let _running = browse(
            &world,
            "/modelrunner",
            manual.split("```nginx").nth(1).unwrap().split("```").next().unwrap(),
        );
        let token = world.run("users token ada").exits(0).stdout;
        let laptop = world
            .with("MODELRUNNER_URL", format!("{PROXY}/modelrunner/archive"))
            .with("MODELRUNNER_TOKEN", token.trim());
        assert_has!(laptop.run("debate X --backend demo --rounds 1").exits(0).stdout, "scripted");
    });
}

#[test]
#[ignore = "needs Chromium and nginx: run `make test`"]
fn with_nginxs_defaults_turns_still_stream_and_each_refusal_names_its_fix() {
    world(|world| {
        browse(&world, "", "location / { proxy_pass http://127.0.0.1:7420; }");
        let refused = world.serve("").client().with("origin", PROXY).post("/api/v1/sessions", "{}");
        assert_has!(refused.is(403).body, "--public-url");
    });
}
