//! Starting Codex for a seat, with its settings, model catalog and login.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use protocol::Failure;
use sandbox::ModelRoute;
use serde_json::{Value, json};

use super::{
    catalog::Catalogs,
    home::{config, make_home},
    login::{Login, own_provider},
    rpc::Server,
};
use crate::{
    Environment, Setup,
    cli::{Preparation, setup_failure},
    credential::{bearer, fixed},
};

const PASS: &str = "MODELRUNNER_PASS";

/// Whether Codex stays outside the sandbox with its login, and is given a shell inside it.
pub(super) fn needs_shell(login: &Login, setup: &Setup) -> bool {
    login.account().is_some() && setup.confinement().is_some()
}

/// Starts the server, and returns it with the folder that its thread works in.
pub(super) async fn start(
    program: &Path,
    env: &Environment,
    login: &Login,
    catalogs: &Catalogs,
    setup: &Setup,
) -> Result<(Server, PathBuf), Failure> {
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
        // With tools, modelrunner's sandbox is the one that counts, and Codex's cannot nest in it.
        "sandbox_mode": if has_own_tools { "danger-full-access" } else { "read-only" },
        "features": {"shell_tool": has_own_tools},
        "model_providers": {"modelrunner": provider},
        // Otherwise it trusts a folder that it may write in, and starts the MCP servers of its `.codex`.
        "projects": Value::from_iter(prepared.cwd().ancestors().map(untrusted)),
    });
    let write = || {
        fs::write(home.join("models.json"), models)?;
        fs::write(home.join("config.toml"), config(&settings)?)?;
        login.account().map_or(Ok(()), |account| account.link_into(&home))
    };
    write().map_err(setup_failure)?;
    let cwd = prepared.cwd().to_owned();
    let server = Server::start(prepared, program, setup.line_bytes, needs_shell(login, setup));
    Ok((server.await?, cwd))
}

/// Where Codex runs, and the provider that it calls from there.
async fn prepare(
    env: &Environment,
    login: &Login,
    version: &str,
    setup: &Setup,
) -> io::Result<(Preparation, Value)> {
    let Login::Key { key, base_url, .. } = login else {
        let prepared = if needs_shell(login, setup) {
            Preparation::bare(env, &setup.scratch)?
        } else {
            Preparation::for_seat(env, setup, None).await?
        };
        return Ok((prepared, own_provider(version)));
    };
    let paths = &["/responses", "/responses/compact", "/alpha/search"];
    let route = ModelRoute::new(base_url.clone(), paths, fixed(bearer(key)));
    let mut prepared = Preparation::for_seat(env, setup, Some(route)).await?;
    let (url, pass) = prepared.gateway_address()?;
    prepared.set(PASS, pass);
    // The engine retries, and the gateway tells it how long the endpoint wants it to wait.
    let provider = json!({"base_url": url, "env_key": PASS, "request_max_retries": 0, "stream_max_retries": 0});
    Ok((prepared, provider))
}
