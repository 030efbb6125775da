//! Codex's private home: settings, model catalog and login. The user's own `config.toml`, MCP
//! servers and `AGENTS.md` are in another home, so they never load.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use protocol::{Failure, FailureKind};
use sandbox::{ModelRoute, Scratch};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{
    login::{Login, Way},
    rpc::Server,
};
use crate::{
    Environment, Setup,
    cli::{Preparation, setup_failure},
    credential::{bearer, fixed},
};

const KEY_ENDPOINT: &str = "https://api.openai.com/v1";
const SUBSCRIPTION_ENDPOINT: &str = "https://chatgpt.com/backend-api/codex";
const PASS: &str = "MODELRUNNER_PASS";

/// Starts the server, and returns it with the folder that its thread works in.
pub(super) async fn start(
    program: &Path,
    env: &Environment,
    login: &Arc<Login>,
    catalog: &Catalog,
    setup: &Setup,
) -> Result<(Server, PathBuf), Failure> {
    let base_url = env.get("OPENAI_BASE_URL");
    let held = match login.way() {
        Some(Way::Key { key, .. }) => Some((KEY_ENDPOINT, fixed(bearer(&key)))),
        Some(Way::Subscription(_)) if setup.confinement().is_some() => {
            Some((SUBSCRIPTION_ENDPOINT, login.credential(program, &setup.scratch)))
        }
        Some(Way::Subscription(_)) => None,
        None => return Err(Failure::new(FailureKind::Auth, "Not signed in")),
    };
    let route = held.map(|(endpoint, credential)| ModelRoute {
        base_url: base_url.unwrap_or(endpoint).to_owned(),
        paths: &["/responses", "/responses/compact", "/alpha/search"],
        credential,
    });
    let mut prepared = Preparation::for_seat(env, setup, route).await.map_err(setup_failure)?;
    let models = catalog.for_seat(program, env, setup).await.map_err(|error| {
        setup_failure(format!(
            "`codex debug models` failed, so its tools cannot be controlled: {error}. Update Codex"
        ))
    })?;

    let provider = match prepared
        .gateway
        .as_ref()
        .map(|gateway| (gateway.url(), gateway.pass().to_owned()))
    {
        // The engine retries, and the gateway tells it how long the endpoint wants it to wait.
        Some((url, pass)) => {
            prepared.set(PASS, pass);
            json!({"base_url": url, "env_key": PASS, "request_max_retries": 0, "stream_max_retries": 0})
        }
        None => {
            json!({"base_url": base_url, "requires_openai_auth": true, "request_max_retries": 0, "stream_max_retries": 1})
        }
    };
    let home = make_home(&mut prepared).map_err(setup_failure)?;
    let settings = json!({
        "model_catalog_json": home.join("models.json"),
        "web_search": if setup.search { "live" } else { "disabled" },
        // With tools, modelrunner's sandbox is the one that counts, and Codex's cannot nest in it.
        "sandbox_mode": if setup.shell.is_some() { "danger-full-access" } else { "read-only" },
        "features": {"shell_tool": setup.shell.is_some()},
        "model_providers": {"modelrunner": provider},
    });
    let write = || {
        fs::write(home.join("models.json"), models)?;
        fs::write(home.join("config.toml"), config(&settings)?)?;
        if prepared.gateway.is_none() { login.link_into(&home) } else { Ok(()) }
    };
    write().map_err(setup_failure)?;
    let cwd = prepared.cwd().to_owned();
    Ok((Server::start(prepared, program, setup.line_bytes).await?, cwd))
}

pub(super) fn make_home(prepared: &mut Preparation) -> io::Result<PathBuf> {
    let home = prepared.path("codex");
    fs::create_dir(&home)?;
    prepared.set_path("CODEX_HOME", &home);
    // Codex gives the end of a usage limit only as a local time of day.
    prepared.set("TZ", "UTC");
    Ok(home)
}

/// The fixed settings with `own` laid over them.
pub(super) fn config(own: &Value) -> io::Result<String> {
    fn overlay(base: &mut Value, own: &Value) {
        for (key, value) in
            own.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            if value.is_object() {
                overlay(&mut base[key], value)
            } else {
                base[key] = value.clone()
            }
        }
    }
    let mut settings: Value =
        toml::from_str(include_str!("config.toml")).map_err(io::Error::other)?;
    overlay(&mut settings, own);
    toml::to_string(&settings).map_err(io::Error::other)
}

/// Codex has no switch for "no tools": several come from its catalog of models. So each seat gets
/// the installed version's own catalog with those taken out.
#[derive(Default)]
pub(super) struct Catalog {
    bundled: Mutex<Option<(Version, Value)>>,
}

type Version = (PathBuf, SystemTime);

impl Catalog {
    async fn for_seat(
        &self,
        program: &Path,
        env: &Environment,
        setup: &Setup,
    ) -> io::Result<String> {
        let mut catalog = self.bundled(program, env, &setup.scratch).await?;
        let models = catalog["models"]
            .as_array_mut()
            .ok_or_else(|| io::Error::other("it lists no models"))?;
        for model in models.iter_mut().filter(|model| model.is_object()) {
            model["tool_mode"] = Value::Null;
            model["multi_agent_version"] = Value::Null;
            model["experimental_supported_tools"] = json!([]);
            model["supports_search_tool"] = json!(false);
            if setup.shell.is_none() {
                model["apply_patch_tool_type"] = Value::Null;
            }
        }
        Ok(catalog.to_string())
    }

    async fn bundled(
        &self,
        program: &Path,
        env: &Environment,
        scratch: &Arc<Scratch>,
    ) -> io::Result<Value> {
        let version = (program.canonicalize()?, program.metadata()?.modified()?);
        let mut known = self.bundled.lock().await;
        if let Some((_, catalog)) = known.as_ref().filter(|(of, _)| *of == version) {
            return Ok(catalog.clone());
        }
        let (output, _) = Preparation::bare(env, scratch)?
            .output(program, &["debug", "models", "--bundled"])
            .await?;
        let catalog: serde_json::Map<String, Value> = serde_json::from_str(&output)?;
        Ok(known.insert((version, catalog.into())).1.clone())
    }
}
