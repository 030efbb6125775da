//! The catalog of models that Codex chooses from.
//!
//! Codex has no switch that turns all tools off, and several tools are enabled by its catalog. Each
//! seat therefore gets a copy of the catalog with those tools removed. A ChatGPT login uses the
//! account's own catalog, since plans offer different models.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use sandbox::ProcessTempRoot;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{
    home::{config, make_home},
    login::{ChatGptAccount, openai_provider},
};
use crate::{EnvVariables, cli::PreparedLaunch};

/// How long a ChatGPT account's catalog of models is cached, which matches Codex's own cache.
const ACCOUNT_CACHE_TTL: Duration = Duration::from_mins(5);

#[derive(Default)]
pub(super) struct CodexCatalogCache {
    latest: Mutex<Option<(CodexCatalogKey, Arc<CodexModelCatalog>)>>,
}

/// The Codex program (by path and modification time) and the ChatGPT account that a cached catalog
/// of models belongs to.
#[derive(PartialEq)]
struct CodexCatalogKey {
    program: (PathBuf, SystemTime),
    account: Option<String>,
}

pub(super) struct CodexModelCatalog {
    /// The version of the Codex program that fetched a ChatGPT account's catalog, or an empty
    /// string for the catalog that is bundled with Codex.
    pub version: String,
    models: Value,
    expires: Option<Instant>,
}

impl CodexCatalogCache {
    pub async fn get(
        &self,
        program: &Path,
        env: &EnvVariables,
        scratch: &Arc<ProcessTempRoot>,
        account: Option<&ChatGptAccount>,
    ) -> io::Result<Arc<CodexModelCatalog>> {
        let key = CodexCatalogKey {
            program: (program.canonicalize()?, program.metadata()?.modified()?),
            account: account.map(|account| account.id.clone()),
        };
        let mut latest = self.latest.lock().await;
        if let Some((_, catalog)) = latest.as_ref().filter(|(cached_key, _)| *cached_key == key)
            && catalog.expires.is_none_or(|at| at > Instant::now())
        {
            return Ok(catalog.clone());
        }
        let catalog =
            CodexModelCatalog::read(program, PreparedLaunch::bare(env, scratch)?, account).await?;
        Ok(latest.insert((key, Arc::new(catalog))).1.clone())
    }
}

impl CodexModelCatalog {
    async fn read(
        program: &Path,
        mut prepared: PreparedLaunch,
        account: Option<&ChatGptAccount>,
    ) -> io::Result<Self> {
        let parse = |(output, _): (String, bool)| serde_json::from_str::<Value>(&output);
        let Some(account) = account else {
            let models = parse(prepared.output(program, &["debug", "models", "--bundled"]).await?)?;
            return Ok(Self { version: String::new(), models, expires: None });
        };
        let version = prepared.version(program).await?;
        let home = make_home(&mut prepared)?;
        let settings = json!({"model_providers": {"modelrunner": openai_provider(&version)}});
        fs::write(home.join("config.toml"), config(&settings)?)?;
        account.link_into(&home)?;
        let models = parse(prepared.output(program, &["debug", "models"]).await?)?;
        // If the service does not answer, Codex prints its bundled models and writes no cache file.
        // That fallback must not be cached here either.
        let ttl = if home.join("models_cache.json").exists() {
            ACCOUNT_CACHE_TTL
        } else {
            Duration::ZERO
        };
        Ok(Self { version, models, expires: Some(Instant::now() + ttl) })
    }

    /// Returns the contents of a seat's `model_catalog_json` file, with the catalog's tools
    /// removed.
    pub fn for_seat(&self, edits_files: bool) -> io::Result<String> {
        let mut catalog = self.models.clone();
        let models = catalog
            .get_mut("models")
            .and_then(Value::as_array_mut)
            .ok_or_else(|| io::Error::other("it lists no models"))?;
        for model in models.iter_mut().filter(|model| model.is_object()) {
            model["tool_mode"] = Value::Null;
            model["multi_agent_version"] = Value::Null;
            model["experimental_supported_tools"] = json!([]);
            model["supports_search_tool"] = json!(false);
            if !edits_files {
                model["apply_patch_tool_type"] = Value::Null;
            }
        }
        Ok(catalog.to_string())
    }
}
