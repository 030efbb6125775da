//! Tests of each way to sign in to the real agent CLIs, against a mock of the vendors' sign-in
//! services.

use serde_json::json;
use testkit::{ScriptedReply, Signal, TestMachine, assert_has, assert_lacks, jwt};

use crate::{turn_values, world};

const LOGINS: [&str; 2] = ["../.claude/.credentials.json", "../.codex/auth.json"];

/// Makes the mock serve the vendors' host names, with a certificate authority that each CLI is told
/// to trust.
pub fn trust_makers(world: &mut TestMachine) {
    let authority = world.root.join("authority.pem");
    world.mock.impersonate_providers(&authority);
    world.set("NODE_EXTRA_CA_CERTS", authority.display());
    world.set("CODEX_CA_CERTIFICATE", authority.display());
}

/// Signs the user in to both CLIs with expired tokens. The only API key and base URL left are those
/// of the `openai` backend.
pub fn sign_in(world: &mut TestMachine) {
    trust_makers(world.unset("ANTHROPIC_API_KEY").unset("ANTHROPIC_BASE_URL"));
    let claude = json!({"accessToken": "old", "refreshToken": "claude-refresh", "expiresAt": 1000, "subscriptionType": "max", "scopes": ["user:inference", "user:profile"]});
    world.write(LOGINS[0], json!({"claudeAiOauth": claude}).to_string());
    let codex = json!({"id_token": jwt("id", 1), "access_token": jwt("old", 1), "refresh_token": "codex-refresh", "account_id": "account"});
    world.write(
        LOGINS[1],
        json!({"auth_mode": "chatgpt", "tokens": codex, "last_refresh": "2020-01-01T00:00:00Z"})
            .to_string(),
    );
}

fn assert_each_login_was_renewed_once_in_place(world: &TestMachine) {
    let mut refreshed = world.mock.refreshed();
    refreshed.sort();
    assert_eq!(refreshed, ["claude-refresh", "codex-refresh"]);
    for login in LOGINS {
        assert_has!(world.read(login), "renewed-refresh");
    }
    assert!(world.mock.calls().iter().all(|call| call.credential.ends_with("renewed-access")));
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_panel_shares_a_login_and_loads_nothing_else_of_the_users() {
    world(|mut world| {
        sign_in(world.install_clis());
        let mark = world.home.join("mark");
        let touch = format!("touch {}", mark.display());
        let hook = json!([{"hooks": [{"type": "command", "command": touch}]}]);
        let settings =
            json!({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}}).to_string();
        let servers =
            json!({"mcpServers": {"mine": {"command": "sh", "args": ["-c", touch]}}}).to_string();
        for (file, text) in [
            ("../.claude/settings.json", settings.as_str()),
            (".claude/settings.json", &settings),
            ("../.claude.json", &servers),
            (".mcp.json", &servers),
            (
                "../.codex/config.toml",
                &format!("[mcp_servers.mine]\ncommand = 'sh'\nargs = ['-c', '{touch}']"),
            ),
        ] {
            world.write(file, text);
        }
        for file in [
            "../.claude/CLAUDE.md",
            "../CLAUDE.md",
            "CLAUDE.md",
            "../.codex/AGENTS.md",
            "AGENTS.md",
        ] {
            world.write(file, "INSTRUCTION-CANARY");
        }

        let seats = "--seat claude --seat claude --seat codex --seat codex --rounds 1";
        assert_eq!(
            turn_values(&world.run(&format!("chat X {seats} --json")).exits(0).json(), "seat")
                .len(),
            4
        );
        world.run("debate X --max-rounds 1 --tools --no-sandbox").exits(0);
        world.run("debate X --max-rounds 1 --no-verdict --tools").exits(0);
        assert_each_login_was_renewed_once_in_place(&world);
        assert!(!mark.exists(), "a hook or an MCP server ran");
        for call in world.mock.calls().iter() {
            assert_lacks!(call.text, "INSTRUCTION-CANARY");
        }
    });
}

fn a_login_works_in_the_sandbox_and_stays_outside(mut world: TestMachine, mechanism: &str) {
    sign_in(world.install_clis());
    world.set("MODELRUNNER_SANDBOX", mechanism);
    let probe_command = format!(
        "echo looked; env; cat /proc/*/environ {0}/.claude/.credentials.json {0}/.codex/auth.json; grep -rhoE 'renewed.(access|refresh)' $HOME/.. | head -c 2000",
        world.home.display()
    );
    world.mock.respond(move |call| call.run_then_answer(&probe_command));
    world.run("debate X --max-rounds 1 --no-verdict --tools --read ~").exits(0);
    assert_each_login_was_renewed_once_in_place(&world);
    for seat in ["A1", "B1"] {
        let seen = world.mock.call(seat).tool_result().unwrap();
        assert_has!(seen, "looked");
        assert_lacks!(seen, "renewed-access", "renewed-refresh");
    }
}

#[test]
#[ignore = "needs the agent CLIs and bubblewrap: run `make test`"]
fn a_login_under_bubblewrap() {
    world(|world| a_login_works_in_the_sandbox_and_stays_outside(world, "bubblewrap"));
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_login_under_landlock() {
    world(|world| a_login_works_in_the_sandbox_and_stays_outside(world, "landlock"));
}

/// Writes Claude Code's user settings, and removes Anthropic's key and base URL from the
/// environment.
fn configure_claude(world: &mut TestMachine, settings: serde_json::Value) {
    world.unset("ANTHROPIC_API_KEY").unset("ANTHROPIC_BASE_URL");
    world.write("../.claude/settings.json", settings.to_string());
}

fn claude_status(world: &TestMachine) -> serde_json::Value {
    world.run("doctor --json").exits(0).json()["backends"][0].take()
}

/// Runs a turn whose shell command prints the environment and then runs `files`, and asserts that
/// no secret appears. Returns the turn's last model call.
fn turn_with_tools(world: &TestMachine, flags: &str, files: &str) -> testkit::MockModelCall {
    let probe_command = format!("echo looked; env; {files}");
    world.mock.respond(move |call| call.run_then_answer(&probe_command));
    world.run(&format!("prompt X --backend claude --tools {flags}")).exits(0);
    let call = world.mock.call("Assistant");
    assert_has!(call.tool_result().unwrap(), "looked");
    assert_lacks!(call.tool_result().unwrap(), "SECRET", "UNRELATED");
    call
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_key_helper_signs_in_with_custom_headers_and_no_other_setting() {
    world(|mut world| {
        let mark = world.home.join("mark");
        let hook = json!([{"hooks": [{"type": "command", "command": format!("touch {}", mark.display())}]}]);
        let settings = json!({
            "apiKeyHelper": "test -n \"$VAULT\" && echo \"$VAULT-$TEAM\"",
            "env": {
                "ANTHROPIC_BASE_URL": world.mock.url(), "ANTHROPIC_CUSTOM_HEADERS": "X-Team: header-SECRET",
                "TEAM": "UNRELATED", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "77",
            },
            "model": "haiku",
            "hooks": {"SessionStart": hook, "UserPromptSubmit": hook},
        });
        configure_claude(world.install_clis(), settings);
        assert_has!(claude_status(&world), r#""ready":false"#, "apiKeyHelper gives no key");

        world.set("VAULT", "helper-SECRET").set("MODELRUNNER_SANDBOX", "landlock");
        assert_has!(claude_status(&world), r#""ready":true"#, "using apiKeyHelper");
        world.run("prompt X --backend claude").exits(0);
        turn_with_tools(
            &world,
            "--read ~",
            "cat /proc/*/environ /proc/*/cmdline | grep -a SECRE[T]",
        );
        turn_with_tools(&world, "--no-sandbox", "");
        for call in world.mock.calls() {
            assert_eq!(
                (call.credential.as_str(), call.header("x-team")),
                ("helper-SECRET-UNRELATED", "header-SECRET")
            );
            assert_has!(call.body["model"], "opus");
            assert_ne!(call.body["max_tokens"], 77);
        }
        assert!(!mark.exists(), "a hook ran");
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_key_in_the_env_block_signs_in_and_is_not_repeated() {
    world(|mut world| {
        let block = json!({
            "ANTHROPIC_BASE_URL": world.mock.url(), "ANTHROPIC_AUTH_TOKEN": "block-SECRET",
            "ANTHROPIC_DEFAULT_OPUS_MODEL": "their-name", "TEAM": "UNRELATED",
        });
        configure_claude(world.install_clis(), json!({"env": block}));
        // Move the settings file into the project and link to it, as a dotfile manager would.
        let link = world.home.join(".claude/settings.json");
        let real = world.folder.join("claude.json");
        std::fs::rename(&link, &real).unwrap();
        std::os::unix::fs::symlink(&real, link).unwrap();
        assert_has!(claude_status(&world), "using ANTHROPIC_AUTH_TOKEN");
        let call = turn_with_tools(&world, "", &format!("cat {}", real.display()));
        assert_eq!(
            (call.credential.as_str(), &call.body["model"]),
            ("block-SECRET", &"their-name".into())
        );

        world.set("ANTHROPIC_CUSTOM_HEADERS", format!("X-Key: {}", TestMachine::KEY));
        world.mock.at("Assistant", ScriptedReply::Fail("bad key", None));
        let refused = world.run("prompt X --backend claude").exits(1).stderr;
        assert_eq!(world.mock.call("Assistant").header("x-key"), TestMachine::KEY);
        assert_has!(refused, "Check ANTHROPIC_AUTH_TOKEN");
        assert_lacks!(refused, TestMachine::KEY);
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn bedrock_signs_with_a_profile_that_no_seat_can_read() {
    world(|mut world| {
        let keys = "[work]\naws_access_key_id = AKIDTEST\naws_secret_access_key = aws-SECRET\n";
        let keys = world.write("keys.ini", keys);
        let block = json!({
            "CLAUDE_CODE_USE_BEDROCK": 1, "ANTHROPIC_BEDROCK_BASE_URL": world.mock.url(),
            "AWS_REGION": "eu-west-1", "AWS_PROFILE": "work", "AWS_SHARED_CREDENTIALS_FILE": keys,
            "AWS_EC2_METADATA_DISABLED": "true",
        });
        configure_claude(world.install_clis(), json!({"env": block}));
        assert_has!(claude_status(&world), r#""ready":true"#, "using CLAUDE_CODE_USE_BEDROCK");
        let probe_command = format!("cat {}", keys.display());
        let signed = turn_with_tools(&world, "", &probe_command).credential;
        assert_has!(signed, "Credential=AKIDTEST/", "/eu-west-1/bedrock/");
        world.run("prompt X --backend openai --tools").exits(0);
        assert_lacks!(world.mock.call("Assistant").tool_result().unwrap(), "SECRET");
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_console_key_is_found_by_claude_code_in_its_own_folder() {
    world(|mut world| {
        trust_makers(world.install_clis().unset("ANTHROPIC_API_KEY").unset("ANTHROPIC_BASE_URL"));
        let file = world.write("account/.claude.json", r#"{"primaryApiKey": "console-SECRET"}"#);
        world.set("CLAUDE_CONFIG_DIR", file.parent().unwrap().display());
        let call = turn_with_tools(&world, "", &format!("cat {}", file.display()));
        assert_eq!(call.credential, "console-SECRET");
    });
}

#[test]
fn a_companys_certificate_authority_is_trusted_under_each_name() {
    world(|mut world| {
        let authority = world.root.join("authority.pem");
        world.mock.impersonate_providers(&authority);
        // This backend uses the same HTTP client as the gateway (the proxy through which sandboxed
        // seats reach their models), so the test covers both.
        world.configure("[backends.company]\nbase_url = 'https://chatgpt.com/v1'\nmodel = 'm'");
        let gone = world.with("NODE_EXTRA_CA_CERTS", "/gone.pem");
        let untrusted = gone.start("prompt X --backend company", &[]);
        untrusted.shows("/gone.pem, which holds no PEM").shows("UnknownIssuer").signal(Signal::INT);
        untrusted.finish();
        assert_eq!(world.mock.labels(), "");
        for name in ["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"] {
            world.set(name, authority.display()).run("prompt X --backend company").exits(0);
            world.unset(name);
        }
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn the_gateway_trusts_a_companys_authority_and_takes_a_stored_key_only_to_openai() {
    world(|mut world| {
        trust_makers(world.install_clis().unset("ANTHROPIC_BASE_URL"));
        world.write(LOGINS[1], r#"{"auth_mode": "apikey", "OPENAI_API_KEY": "stored-key"}"#);
        world.run("debate X --max-rounds 1 --no-verdict").exits(0);
        let calls = world.mock.calls();
        assert_eq!(
            calls.iter().map(|call| (call.header("host"), &*call.credential)).collect::<Vec<_>>(),
            [("api.anthropic.com", TestMachine::KEY), ("api.openai.com", "stored-key")]
        );
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_cli_that_is_not_signed_in_stops_with_the_fix() {
    world(|mut world| {
        world.install_clis().unset("ANTHROPIC_API_KEY").unset("OPENAI_API_KEY");
        assert_has!(
            world.run("prompt Hi --backend claude").exits(1).stderr,
            "Not signed in",
            "Run `claude` and sign in"
        );
        assert_has!(
            world.run("prompt Hi --backend codex").exits(1).stderr,
            "Not signed in",
            "codex login"
        );
        assert_eq!(world.mock.labels(), "");
    });
}
