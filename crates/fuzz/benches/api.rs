//! The test that `make fuzz-api` runs, in which Schemathesis sends both valid and invalid requests
//! based on the OpenAPI document. This file is a benchmark target only so that `make test` leaves
//! it out.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use testkit::assert_lacks;

#[test]
fn no_request_gets_a_server_error() {
    let setting =
        |name| std::env::var(format!("MODELRUNNER_TEST_{name}")).expect("run `make fuzz-api`");
    testkit::isolated(&setting("BINARY"), |world| {
        let token = world.add_account("ada", "admin");
        let server = world.serve("");
        let debate = "debate X --backend openai --rounds 1 --tools --context notes --json";
        let id = world.run(debate).exits(0).json()["id"].take();
        // The first Schemathesis run uses the id of a real session. The second uses any id, and may
        // delete that session.
        let real_session = format!("[parameters]\n\"path.id\" = {id}\n");
        for (settings, flags) in [(&*real_session, "--exclude-method DELETE"), ("", "")] {
            world.write("schemathesis.toml", settings);
            // The streams never end, and refreshing prices rightly answers 503 without the internet.
            let command = format!(
                "exec {0} run {1}/api/v1/openapi.json --url {1} -H 'Authorization: Bearer {token}' --checks not_a_server_error \
                 --phases examples,coverage,fuzzing --max-examples {2} --seed 1 --request-timeout 20 --no-color \
                 --exclude-path-regex '/(events|ws)$' --exclude-name 'POST /api/v1/prices' \
                 --suppress-health-check all {flags}",
                setting("SCHEMATHESIS"),
                server.url(),
                setting("EXAMPLES"),
            );
            let mut run = world.shell(&command);
            while !run.has_ended() {
                std::thread::sleep(std::time::Duration::from_secs(1));
            }
            let report = run.finish().exits(0).stdout;
            println!("{}", report.rsplit("SUMMARY").next().unwrap());
        }
        assert_lacks!(server.process.stderr(), "panicked");
    });
}
