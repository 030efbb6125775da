//! What a backend is set up with, and the address and key that follow from it.

use std::collections::BTreeMap;

use protocol::{BackendKind, Price};
use reqwest::header::{HeaderName, HeaderValue};
use serde::Deserialize;

use crate::{Environment, Service};

/// A `[backends.NAME]` table of `config.toml`, or the same for a stored backend.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackendSettings {
    /// `openai` unless the name is a built-in backend's.
    pub kind: Option<BackendKind>,
    /// Such as `http://localhost:8080/v1`.
    pub base_url: Option<String>,
    /// The environment variable that holds its key.
    pub api_key_env: Option<String>,
    /// Variables that this backend sees in place of modelrunner's own, such as `CODEX_HOME`.
    pub env: BTreeMap<String, String>,
    /// An ACP agent's program and its arguments.
    pub command: Vec<String>,
    /// The model for seats that name none.
    pub model: Option<String>,
    /// The most context that a seat may use. Ollama is asked for exactly this much.
    pub context_tokens: Option<usize>,
    /// Whether its models take images, for a server that does not say.
    pub images: Option<bool>,
    /// Extra HTTP headers for each request to an API.
    pub headers: BTreeMap<String, String>,
    /// Prices by model. The name `*` stands for every other model.
    pub prices: BTreeMap<String, Price>,
    /// How many of its seats one process keeps alive at once.
    pub seats: Option<usize>,
    /// Set for a stored backend, which takes neither a key nor an address from the environment.
    #[serde(skip)]
    pub stored_key: Option<Key>,
    /// The reason and the fix, if its stored headers cannot be decrypted here.
    #[serde(skip)]
    pub headers_error: Option<String>,
}

impl BackendSettings {
    /// Whether these settings choose a server, a key or a program other than those of `stored`.
    pub(crate) fn connects_elsewhere(&self, stored: Option<&Self>) -> bool {
        let kind = stored.and_then(|stored| stored.kind);
        let is_stored_address = |url: &str| {
            let Some(kind) = kind else { return false };
            let address = stored.and_then(|stored| stored.base_url.as_deref()).or(usual_url(kind));
            address.is_some_and(|address| {
                completed(kind, address, false) == completed(kind, url, false)
            })
        };
        self.api_key_env.is_some()
            || !self.command.is_empty()
            || self.base_url.as_deref().is_some_and(|url| !is_stored_address(url))
            || (kind.is_some() && self.kind.is_some() && self.kind != kind)
    }

    /// Fills in whatever these settings leave out, apart from the kind, the address and the key.
    pub(crate) fn add_details(&mut self, stored: &Self) {
        self.model = self.model.take().or_else(|| stored.model.clone());
        self.context_tokens = self.context_tokens.or(stored.context_tokens);
        self.images = self.images.or(stored.images);
        self.prices = stored.prices.clone().into_iter().chain(self.prices.clone()).collect();
    }

    pub(crate) fn add_headers(&mut self, stored: &Self) {
        self.headers = stored.headers.clone().into_iter().chain(self.headers.clone()).collect();
        self.headers_error.clone_from(&stored.headers_error);
    }

    /// The error completes a sentence about the backend. It never repeats a header's value.
    pub(crate) fn check_details(&self, kind: BackendKind) -> Result<(), &'static str> {
        let is_header = |(name, value): (&String, &String)| {
            name.parse::<HeaderName>().is_ok()
                && value.is_ascii()
                && value.parse::<HeaderValue>().is_ok()
        };
        if !self.headers.is_empty() && !kind.is_api() {
            Err("takes no headers, because it is a program and not an API.")
        } else if !self.headers.iter().all(is_header) {
            Err("has a header that HTTP does not allow. Write each like `x-team: search`.")
        } else if !self.prices.values().all(Price::is_valid) {
            Err("needs prices of 0 or more.")
        } else if self.context_tokens == Some(0) {
            Err("needs a context size of at least 1 token.")
        } else {
            Ok(())
        }
    }
}

/// Says how to change one setting of any backend, wherever that backend is set up.
pub fn setting_advice(backend: &str, flag: &str) -> String {
    format!("run `modelrunner backends set {backend} {flag}`, or set it {ON_THE_PAGE}.")
}

#[derive(Clone, PartialEq)]
pub enum Key {
    None,
    Plain(String),
    /// It cannot be decrypted here. The text says why, and the fix.
    Locked(String),
}

const ON_THE_PAGE: &str = "under Settings, Models";
/// Anthropic requires this header with a key that spans several workspaces.
pub(crate) const WORKSPACE_HEADER: &str = "anthropic-workspace-id";

/// Where a backend's requests go, and what signs them.
#[derive(Clone)]
pub(crate) struct Access {
    pub url: String,
    /// Where the user sets `url`.
    pub url_setting: String,
    pub key: Option<String>,
    /// What to do about a key that is refused.
    pub key_fix: String,
    pub headers: BTreeMap<String, String>,
}

fn usual_url(kind: BackendKind) -> Option<&'static str> {
    match kind {
        BackendKind::Ollama => Some("127.0.0.1"),
        _ => Service::of(kind).map(|service| service.base_url).filter(|url| !url.is_empty()),
    }
}

/// The variable that moves a built-in backend of this kind to another address.
pub(crate) fn url_variable(kind: BackendKind) -> &'static str {
    match kind {
        BackendKind::Anthropic => "ANTHROPIC_BASE_URL",
        BackendKind::Gemini | BackendKind::GeminiCli => "GOOGLE_GEMINI_BASE_URL",
        BackendKind::OpenAi => "OPENAI_BASE_URL",
        BackendKind::Ollama => "OLLAMA_HOST",
        _ => "",
    }
}

impl Access {
    /// The error says how to set the backend up. A provider's usual key goes to another address only
    /// from the built-in backend of its name.
    pub fn of(
        name: &str,
        kind: BackendKind,
        settings: &BackendSettings,
        env: &Environment,
    ) -> Result<Self, String> {
        let service = Service::of(kind);
        let is_built_in = name == kind.as_str() && settings.stored_key.is_none();
        let from_variable = env.get(url_variable(kind)).filter(|_| is_built_in);
        let own = from_variable.or(settings.base_url.as_deref());
        let url = own.or(usual_url(kind)).ok_or_else(|| {
            format!("{name} has no address. Add a backend of that name {ON_THE_PAGE}, or give [backends.{name}] a base_url in config.toml.")
        })?;
        if let Some(error) = &settings.headers_error {
            return Err(error.clone());
        }
        let mut headers = settings.headers.clone();
        if is_built_in
            && kind == BackendKind::Anthropic
            && let Some(id) = env.get("ANTHROPIC_WORKSPACE_ID")
        {
            headers.insert(WORKSPACE_HEADER.to_owned(), id.to_owned());
        }
        let url = completed(kind, url, from_variable.is_some() || own.is_none());

        if let Some(stored) = &settings.stored_key {
            let key = match stored {
                Key::Locked(why) => return Err(why.clone()),
                Key::Plain(key) => Some(key.clone()),
                Key::None => None,
            };
            let url_setting = format!("its address {ON_THE_PAGE}");
            let key_fix = format!(
                "Check that the key is whole and is this provider's, and enter it {ON_THE_PAGE}."
            );
            return Ok(Self { url, url_setting, key, key_fix, headers });
        }
        let is_own_address = own.is_none() || (is_built_in && !url_variable(kind).is_empty());
        let variable = settings
            .api_key_env
            .as_deref()
            .or(service.filter(|_| is_own_address).map(|it| it.key_variable));
        let key = variable.and_then(|variable| env.get(variable)).map(str::to_owned);
        // These addresses are often set for a CLI, which signs in by other means.
        let needs_key = own.is_none() || (from_variable.is_some() && kind != BackendKind::OpenAi);
        if let (None, Some(variable), true) = (&key, variable, needs_key && service.is_some()) {
            let address = if kind == BackendKind::OpenAi { " or OPENAI_BASE_URL" } else { "" };
            return Err(format!(
                "{name} has no key. Add one {ON_THE_PAGE}, or set {variable}{address}."
            ));
        }
        let url_setting = if from_variable.is_some() || (is_built_in && own.is_none()) {
            url_variable(kind).to_owned()
        } else {
            format!("backends.{name}.base_url in config.toml")
        };
        let key_fix = variable.map_or_else(
            || format!("Put the key in an environment variable, and name that in backends.{name}.api_key_env in config.toml."),
            |variable| format!("Check {variable}."),
        );
        Ok(Self { url, url_setting, key, key_fix, headers })
    }
}

/// Makers' SDKs and consoles give these addresses without the version that their paths start with.
fn completed(kind: BackendKind, url: &str, is_host: bool) -> String {
    let url = url.trim_end_matches('/');
    let version = match kind {
        BackendKind::Anthropic => "/v1",
        BackendKind::Gemini | BackendKind::GeminiCli => "/v1beta",
        BackendKind::Azure if url.matches('/').count() == 2 => "/openai/v1",
        BackendKind::Ollama if is_host || url.matches('/').count() == 2 => "/v1",
        _ => "",
    };
    let url = url.strip_suffix(version).unwrap_or(url);
    // `OLLAMA_HOST` is a host, a host and port, or a URL.
    match (kind == BackendKind::Ollama && !url.contains("://"), url.contains(':')) {
        (true, true) => format!("http://{url}{version}"),
        (true, false) => format!("http://{url}:11434{version}"),
        (false, _) => format!("{url}{version}"),
    }
}
