//! Tests of who may reach a server that has no accounts, and that cancelling a command stops its
//! session on the server.

use testkit::{ReplyGate, ScriptedReply, Signal, assert_has, has_other_users};

use crate::world;

#[test]
fn a_server_with_no_accounts_answers_only_its_own_user() {
    world(|mut world| {
        let server = world.serve("");
        let request = |path: &str| format!("curl -s {}{path}", server.url());
        assert_has!(world.shell(&request("/api/v1/sessions")).finish().stdout, "\"sessions\"");
        if !has_other_users() {
            return println!("Another user's request was not tried, because that needs root.");
        }
        let as_other = |world: &testkit::TestMachine, path: &str| {
            let script =
                format!("setpriv --reuid 4242 --regid 4242 --clear-groups {}", request(path));
            world.shell(&script).finish().exits(0).stdout
        };
        for path in ["/api/v1/sessions", "/", "/sessions"] {
            assert_has!(as_other(&world, path), "only the user who started it", "users add");
        }
        assert_has!(as_other(&world, "/health"), "ok");
        let token = world.add_account("ada", "admin");
        world.set("TOKEN", token);
        assert_has!(as_other(&world, "/api/v1/me -H \"authorization: Bearer $TOKEN\""), "ada");
    });
}

#[test]
fn the_packaged_service_requires_a_sign_in() {
    world(|world| {
        let unit = std::fs::read_to_string(crate::source("packaging/modelrunner.service")).unwrap();
        let flags = unit.split("modelrunner serve").nth(1).unwrap().split('$').next().unwrap();
        let server = world.serve(flags.trim());
        server.process.shows("Make the first admin");
        server.get("/api/v1/sessions").is(401);
    });
}

#[test]
fn a_cancelled_job_stops_its_session_on_the_server() {
    world(|world| {
        let server = world.serve("");
        world.mock.at("A1", ScriptedReply::hold(&ReplyGate::default()));
        let job = world.start(&format!("debate X --backend openai --server {}", server.url()), &[]);
        job.shows("Before the gate.");
        job.signal(Signal::TERM);
        job.finish().exits(130);
        world.reaches("latest", "stopped");
        assert_eq!(world.mock.labels(), "A1");
    });
}
