//! Starts Codex for a seat, with its settings, model catalog and login.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use protocol::Failure;
use sandbox::GatewayForwardingRule;
use serde_json::{Value, json};

use super::{
    catalog::CodexCatalogCache,
    home::{config, make_home},
    login::{CodexLogin, openai_provider},
    rpc::CodexRpcClient,
};
use crate::{
    EnvVariables, SeatSetup,
    cli::{PreparedLaunch, setup_failure},
    credential::{bearer, fixed},
};

const TOKEN_VARIABLE: &str = "MODELRUNNER_PASS";

/// Returns whether Codex must stay outside the sandbox with its login, and so needs a separate
/// shell inside the sandbox.
pub(super) fn needs_shell(login: &CodexLogin, setup: &SeatSetup) -> bool {
    login.account().is_some() && setup.confinement().is_some()
}

/// Starts `codex app-server`, and returns its client with the conversation's working directory.
pub(super) async fn start(
    program: &Path,
    env: &EnvVariables,
    login: &CodexLogin,
    catalogs: &CodexCatalogCache,
    setup: &SeatSetup,
) -> Result<(CodexRpcClient, PathBuf), Failure> {
    let no_catalog = |error: io::Error| {
        setup_failure(format!(
            "`codex debug models` failed, so its tools cannot be controlled: {error}. Update Codex"
        ))
    };
    let has_own_tools = setup.shell.is_some() && !needs_shell(login, setup);
    let catalog =
        catalogs.get(program, env, &setup.scratch, login.account()).await.map_err(no_catalog)?;
    let models = catalog.for_seat(has_own_tools).map_err(no_catalog)?;

    let (mut prepared, provider) =
        prepare(env, login, &catalog.version, setup).await.map_err(setup_failure)?;
    let home = make_home(&mut prepared).map_err(setup_failure)?;
    let untrusted =
        |folder: &Path| (folder.display().to_string(), json!({"trust_level": "untrusted"}));
    let settings = json!({
        "model_catalog_json": home.join("models.json"),
        "web_search": if setup.search { "live" } else { "disabled" },
        // With tools, modelrunner's sandbox does the confining, and Codex's own cannot nest in it.
        "sandbox_mode": if has_own_tools { "danger-full-access" } else { "read-only" },
        "features": {"shell_tool": has_own_tools},
        "model_providers": {"modelrunner": provider},
        // By default Codex trusts a folder that it may write in, and starts the MCP servers that
        // the folder's `.codex` defines.
        "projects": Value::from_iter(prepared.cwd().ancestors().map(untrusted)),
    });

    let write = || {
        fs::write(home.join("models.json"), models)?;
        fs::write(home.join("config.toml"), config(&settings)?)?;
        if let Some(account) = login.account() {
            account.link_into(&home)?;
        }
        io::Result::Ok(())
    };
    write().map_err(setup_failure)?;
    let cwd = prepared.cwd().to_owned();
    let has_dynamic_tools = needs_shell(login, setup) || setup.look_ups.is_some();
    let server = CodexRpcClient::start(prepared, program, setup.line_bytes, has_dynamic_tools);
    Ok((server.await?, cwd))
}

/// Prepares Codex's process for launch, and returns it with the settings of the model provider that
/// Codex calls.
async fn prepare(
    env: &EnvVariables,
    login: &CodexLogin,
    version: &str,
    setup: &SeatSetup,
) -> io::Result<(PreparedLaunch, Value)> {
    let CodexLogin::Key { key, base_url, .. } = login else {
        let prepared = if needs_shell(login, setup) {
            PreparedLaunch::bare(env, &setup.scratch)?
        } else {
            PreparedLaunch::for_seat(env, setup, None).await?
        };
        return Ok((prepared, openai_provider(version)));
    };
    let paths = &["/responses", "/responses/compact", "/alpha/search"];
    let route = GatewayForwardingRule::new(base_url.clone(), paths, fixed(bearer(key)));
    let mut prepared = PreparedLaunch::for_seat(env, setup, Some(route)).await?;
    let (url, token) = prepared.gateway_address()?;
    prepared.set(TOKEN_VARIABLE, token);
    // Codex's own retries are turned off. modelrunner's engine retries instead, using the
    // `Retry-After` header seen by the gateway, the local server that forwards Codex's requests.
    let provider = json!({"base_url": url, "env_key": TOKEN_VARIABLE, "request_max_retries": 0, "stream_max_retries": 0});
    Ok((prepared, provider))
}
