//! The registry of backends, by name. Each backend is of one kind, and several may share a kind.
//!
//! A backend's kind, address and key always come from one source, so that no key is sent to an
//! address that it was not meant for. They come from this machine's environment or `config.toml` if
//! those set any of them, and otherwise from the database. The other settings are merged, and
//! `config.toml` takes precedence.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, PoisonError, RwLock},
};

use protocol::{Agent, BackendKind, BackendSource};

use crate::{
    Backend, BackendSettings, EnvVariables, HostedProvider, acp, claude, codex, demo,
    provider::HttpApiBackend, settings::url_variable,
};

const DEFAULT_SEATS: usize = 8;
const DEMO_SEATS: usize = 256;

/// The backends that exist without any settings, in display order. Each is named after its kind.
const BUILT_IN: [BackendKind; 9] = {
    use BackendKind::*;
    [Claude, Codex, Anthropic, OpenAi, Gemini, Ollama, GeminiCli, OpenCode, Demo]
};

fn built_in_kind(name: &str) -> Option<BackendKind> {
    BUILT_IN.into_iter().find(|kind| kind.as_str() == name)
}

/// A registered backend, with its name and the settings that it was built from.
pub struct RegisteredBackend {
    pub name: String,
    pub kind: BackendKind,
    pub source: BackendSource,
    pub settings: BackendSettings,
    pub backend: Arc<dyn Backend>,
    env: EnvVariables,
}

impl RegisteredBackend {
    fn new(
        name: &str,
        mut settings: BackendSettings,
        source: BackendSource,
        env: &EnvVariables,
    ) -> Result<Self, String> {
        use BackendKind::*;
        Agent::on(name).check()?;
        let refuse = |reason: &str| match source {
            BackendSource::Stored => Err(format!("The backend {name} {reason}")),
            BackendSource::ConfigFile => Err(format!("[backends.{name}] {reason}")),
            _ => Err(format!("{name} {reason}")),
        };
        let built_in = built_in_kind(name);
        let fixed = built_in.filter(|kind| matches!(kind, Claude | Codex | OpenAi | Ollama | Demo));
        // Unless its name has a fixed kind, a `[backends.NAME]` table with an address and no kind
        // defines an OpenAI-compatible server, even if it is named `anthropic` or `gemini`.
        let kind = fixed
            .or(settings.kind)
            .or(built_in.filter(|_| settings.base_url.is_none()))
            .unwrap_or(OpenAi);
        if name != name.to_lowercase() || settings.seats == Some(0) {
            return refuse("needs a lower-case name and at least 1 seat.");
        }
        // Only the backend named `demo` may be of the demo kind, since the web pages use that name
        // to label replies as scripted.
        if settings.kind.is_some_and(|configured| configured != kind)
            || (kind == Demo && fixed.is_none())
        {
            return refuse(
                "cannot have that kind: a built-in backend's kind is fixed. Choose another name or kind.",
            );
        }
        if (settings.base_url.is_some() || settings.api_key_env.is_some())
            && matches!(kind, Claude | Codex | Demo)
        {
            return refuse("takes no base_url or api_key_env. Choose another name or kind.");
        }
        if (kind == Acp) == settings.command.is_empty() {
            return refuse("needs a command if its kind is acp, and takes none otherwise.");
        }
        // A `[backends.NAME]` table with neither kind nor address only adds settings to the
        // database's backend of that name, and cannot be used without one.
        let is_addition =
            settings.kind.is_none() && built_in.is_none() && settings.base_url.is_none();
        let kind = if is_addition { Compatible } else { kind };
        let may_lack_address = is_addition && settings.api_key_env.is_none();
        if settings.base_url.is_none() && matches!(kind, Azure | Compatible) && !may_lack_address {
            return refuse("needs a base_url: the address of its server.");
        }
        if let Err(reason) = settings.validate_details(kind) {
            return refuse(reason);
        }

        settings.kind = Some(kind);
        let env = env.with(&settings.env);
        let backend: Arc<dyn Backend> = match kind {
            Claude => Arc::new(claude::ClaudeBackend::new(env.clone())),
            Codex => Arc::new(codex::CodexBackend::new(env.clone())),
            Demo => Arc::new(demo::DemoBackend::new(&env)),
            GeminiCli | OpenCode | Acp => {
                Arc::new(acp::AcpBackend::new(name, kind, &settings, &env))
            }
            _ => Arc::new(HttpApiBackend::new(name, kind, &settings, &env)),
        };
        Ok(Self { name: name.to_owned(), kind, source, settings, env, backend })
    }

    /// Returns whether `model`, or the default model, is known to accept images. No model is
    /// called.
    pub async fn sees_images(&self, model: Option<&str>) -> bool {
        match self.settings.images {
            Some(set) => set,
            None => self.backend.sees_images(model).await,
        }
    }
}

/// The registry of all backends: built in, defined in `config.toml`, or stored in the database.
pub struct BackendRegistry {
    env: EnvVariables,
    /// The `[backends.NAME]` tables of `config.toml`, by name.
    tables: BTreeMap<String, BackendSettings>,
    entries: RwLock<Vec<Arc<RegisteredBackend>>>,
}

impl BackendRegistry {
    pub fn new(
        env: &EnvVariables,
        tables: BTreeMap<String, BackendSettings>,
    ) -> Result<Self, String> {
        let backends = Self { env: env.clone(), tables, entries: RwLock::default() };
        let entries =
            backends.local_names().map(|name| backends.candidate(name, None).map(Arc::new));
        let entries = entries.collect::<Result<_, _>>()?;
        Ok(Self { entries: RwLock::new(entries), ..backends })
    }

    /// Returns the names of the backends that do not come from the database, in display order.
    fn local_names(&self) -> impl Iterator<Item = &str> {
        let configured = self.tables.keys().map(String::as_str);
        let built_in = BUILT_IN.iter().map(|kind| kind.as_str());
        built_in.chain(configured.filter(|name| built_in_kind(name).is_none()))
    }

    pub fn config_table(&self, name: &str) -> Option<&BackendSettings> {
        self.tables.get(name)
    }

    fn is_set_by_environment(&self, name: &str) -> bool {
        let Some(kind) = built_in_kind(name).filter(|kind| kind.is_api()) else { return false };
        let has_key =
            HostedProvider::of(kind).is_some_and(|it| self.env.get(it.key_variable).is_some());
        let has_address = matches!(kind, BackendKind::OpenAi | BackendKind::Ollama)
            && self.env.get(url_variable(kind)).is_some();
        has_key || has_address
    }

    /// Returns the reason that a stored backend cannot supply the kind, address and key of `name`,
    /// or `None` if it can.
    pub fn reason_name_is_taken(
        &self,
        name: &str,
        stored: Option<&BackendSettings>,
    ) -> Option<&'static str> {
        use BackendKind::{Claude, Codex, Demo};
        if name == "runner" {
            Some("is the name of a runner's seat")
        } else if matches!(built_in_kind(name), Some(Claude | Codex | Demo)) {
            Some("is built in")
        } else if self.tables.get(name).is_some_and(|table| table.connects_elsewhere(stored)) {
            Some("is set in config.toml")
        } else if self.is_set_by_environment(name) {
            Some("is set by environment variables")
        } else {
            None
        }
    }

    /// Builds the backend that `name` would be if the database held `stored` for it, without
    /// registering it.
    pub fn candidate(
        &self,
        name: &str,
        stored: Option<&BackendSettings>,
    ) -> Result<RegisteredBackend, String> {
        let table = self.tables.get(name);
        let mut settings = table.cloned().unwrap_or_default();
        let mut source = match table {
            Some(_) => BackendSource::ConfigFile,
            None if self.is_set_by_environment(name) => BackendSource::Environment,
            None => BackendSource::BuiltIn,
        };
        if let Some(stored) = stored {
            settings.add_details(stored);
            let has_connection = stored.kind.is_some();
            if has_connection && self.reason_name_is_taken(name, Some(stored)).is_none() {
                source = BackendSource::Stored;
                settings.kind = stored.kind;
                settings.base_url.clone_from(&stored.base_url);
                settings.stored_key.clone_from(&stored.stored_key);
            }
            // Like a key, stored headers go only to the address that they were entered for.
            if source == BackendSource::Stored || !has_connection {
                settings.add_headers(stored);
            }
        }
        if source != BackendSource::Stored && !self.local_names().any(|own| own == name) {
            return Err(format!(
                "There is no backend {name:?}. To add one, say which provider it is."
            ));
        }
        RegisteredBackend::new(name, settings, source, &self.env)
    }

    /// Rebuilds the registry with the backends that are stored in the database. A backend whose
    /// settings are unchanged keeps its state.
    pub fn set_stored(&self, stored: &BTreeMap<String, BackendSettings>) {
        let added = stored.keys().map(String::as_str);
        let added = added.filter(|name| !self.local_names().any(|own| own == *name));
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        let entry = |name: &str| {
            let new = self.candidate(name, stored.get(name));
            let new = new.or_else(|_| self.candidate(name, None)).ok()?;
            let same = entries.iter().find(|old| old.name == name && old.settings == new.settings);
            Some(same.cloned().unwrap_or_else(|| Arc::new(new)))
        };
        *entries = self.local_names().chain(added).filter_map(entry).collect();
    }

    pub fn all(&self) -> Vec<Arc<RegisteredBackend>> {
        let mut all = self.entries.read().unwrap_or_else(PoisonError::into_inner).clone();
        all.sort_by_key(|entry| entry.kind == BackendKind::Demo);
        all
    }

    pub fn entry(&self, name: &str) -> Result<Arc<RegisteredBackend>, String> {
        let all = self.all();
        all.iter().find(|entry| entry.name == name).cloned().ok_or_else(|| {
            let names: Vec<&str> = all.iter().map(|entry| &*entry.name).collect();
            format!("There is no backend {name:?}. Choose from: {}.", names.join(", "))
        })
    }

    pub fn get(&self, name: &str) -> Result<Arc<dyn Backend>, String> {
        self.entry(name).map(|entry| entry.backend.clone())
    }

    pub fn settings(&self, name: &str) -> BackendSettings {
        self.entry(name).map(|entry| entry.settings.clone()).unwrap_or_default()
    }

    pub fn seats(&self, name: &str) -> usize {
        self.settings(name).seats.unwrap_or(if name == "demo" { DEMO_SEATS } else { DEFAULT_SEATS })
    }

    /// Returns the folders in which any backend is configured to keep its login.
    pub fn login_folders(&self) -> Vec<PathBuf> {
        let entries = self.all();
        let named = entries.iter().flat_map(|entry| {
            ["CLAUDE_CONFIG_DIR", "CODEX_HOME"].map(|variable| entry.env.get(variable))
        });
        let folders: std::collections::BTreeSet<&str> = named.flatten().collect();
        folders.into_iter().map(PathBuf::from).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn backends(config: &str) -> Result<BackendRegistry, String> {
        let tables = toml::from_str(config).map_err(|error| error.to_string())?;
        BackendRegistry::new(&EnvVariables::default(), tables)
    }

    #[test]
    fn a_second_backend_of_a_kind_has_its_own_login_folder() {
        let all =
            backends("[work]\nkind = 'codex'\nenv = { CODEX_HOME = '/logins/work' }").unwrap();
        assert_eq!(all.entry("work").unwrap().kind, BackendKind::Codex);
        assert_eq!(all.login_folders(), [PathBuf::from("/logins/work")]);
    }

    #[test]
    fn a_table_with_an_address_and_no_kind_is_a_compatible_server_under_any_name() {
        let all = backends(
            "[gemini]\nbase_url = 'http://localhost/v1beta/openai'\n[anthropic]\nmodel = 'm'",
        )
        .unwrap();
        let kinds = ["gemini", "anthropic"].map(|name| all.entry(name).unwrap().kind);
        assert_eq!(kinds, [BackendKind::OpenAi, BackendKind::Anthropic]);
    }

    /// Returns the backend named `it`, merged from `config` and from a stored Groq backend that has
    /// a key and a header.
    fn with_stored_groq(config: &str) -> Arc<RegisteredBackend> {
        let stored = BackendSettings {
            kind: Some(BackendKind::Groq),
            model: Some("stored".to_owned()),
            context_tokens: Some(100),
            headers: [("x-team".to_owned(), "a".to_owned())].into(),
            stored_key: Some(crate::StoredApiKey::Plain("key".to_owned())),
            ..BackendSettings::default()
        };
        let all = backends(config).unwrap();
        all.set_stored(&[("it".to_owned(), stored)].into());
        all.entry("it").unwrap()
    }

    #[test]
    fn a_table_adds_to_a_stored_backend() {
        for address in ["", "base_url = 'https://api.groq.com/openai/v1/'"] {
            let entry = with_stored_groq(&format!("[it]\ncontext_tokens = 200\n{address}"));
            assert_eq!(entry.kind, BackendKind::Groq);
            assert_eq!(entry.settings.context_tokens, Some(200));
            assert_eq!(entry.settings.model.as_deref(), Some("stored"));
            assert!(entry.settings.stored_key.is_some());
            assert_eq!(entry.settings.headers.len(), 1);
        }
    }

    #[test]
    fn a_table_with_another_address_gets_neither_the_stored_key_nor_its_headers() {
        let entry = with_stored_groq("[it]\nbase_url = 'http://localhost/v1'");
        assert!(entry.settings.stored_key.is_none());
        assert!(entry.settings.headers.is_empty());
    }

    #[test]
    fn a_key_from_the_environment_never_goes_to_a_stored_address() {
        let entry = with_stored_groq("[it]\nkind = 'mistral'\napi_key_env = 'KEY'");
        assert_eq!(entry.kind, BackendKind::Mistral);
        assert!(entry.settings.stored_key.is_none());
    }

    #[test]
    fn settings_that_do_not_fit_the_kind_are_refused() {
        for (config, error) in [
            ("[claude]\nkind = 'openai'", "kind is fixed"),
            ("[work]\nkind = 'claude'\nbase_url = 'http://localhost'", "takes no base_url"),
            ("[work]\napi_key_env = 'KEY'", "needs a base_url"),
            ("[claude]\nheaders = { a = 'b' }", "takes no headers"),
            ("[openai]\nheaders = { 'a b' = 'c' }", "does not allow"),
            ("[openai.prices.m]\ninput = -1\noutput = 1", "0 or more"),
            ("[work]\nkind = 'acp'", "needs a command"),
            ("[work]\nkind = 'demo'", "cannot have that kind"),
        ] {
            let refusal = backends(config).err().unwrap();
            assert!(refusal.contains(error), "{refusal}");
        }
    }
}
