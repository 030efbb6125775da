//! A backend's settings, and the address and key that are derived from them.

use std::collections::BTreeMap;

use protocol::{BackendKind, Price};
use reqwest::header::{HeaderName, HeaderValue};
use serde::Deserialize;

use crate::{EnvVariables, HostedProvider};

/// The settings of one backend, from a `[backends.NAME]` table of `config.toml` or from the
/// database.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackendSettings {
    /// The adapter to use. The default is `openai`, unless the name is a built-in backend's.
    pub kind: Option<BackendKind>,
    /// The server's address, such as `http://localhost:8080/v1`.
    pub base_url: Option<String>,
    /// The name of the environment variable that holds the API key.
    pub api_key_env: Option<String>,
    /// Variables that this backend sees in place of modelrunner's own, such as `CODEX_HOME`.
    pub env: BTreeMap<String, String>,
    /// An ACP agent's program and its arguments.
    pub command: Vec<String>,
    /// The model for seats that name none.
    pub model: Option<String>,
    /// The maximum context size for a seat. Ollama is asked for exactly this size.
    pub context_tokens: Option<usize>,
    /// Whether the backend's models accept images, for a server that does not report this.
    pub images: Option<bool>,
    /// Extra HTTP headers for each request to an API.
    pub headers: BTreeMap<String, String>,
    /// Prices by model. The name `*` stands for every other model.
    pub prices: BTreeMap<String, Price>,
    /// The maximum number of this backend's seats that one process keeps alive at once.
    pub seats: Option<usize>,
    /// The key of a backend that is stored in the database. Such a backend takes neither its key
    /// nor its address from the environment.
    #[serde(skip)]
    pub stored_key: Option<StoredApiKey>,
    /// An error message with advice, if the stored headers cannot be decrypted on this machine.
    #[serde(skip)]
    pub headers_error: Option<String>,
}

impl BackendSettings {
    /// Whether these settings choose a server, a key or a program other than those of `stored`.
    pub(crate) fn connects_elsewhere(&self, stored: Option<&Self>) -> bool {
        let kind = stored.and_then(|stored| stored.kind);
        let is_stored_address = |url: &str| {
            let Some(kind) = kind else { return false };
            let address =
                stored.and_then(|stored| stored.base_url.as_deref()).or(default_url(kind));
            address.is_some_and(|address| {
                complete_url(kind, address, false) == complete_url(kind, url, false)
            })
        };
        self.api_key_env.is_some()
            || !self.command.is_empty()
            || self.base_url.as_deref().is_some_and(|url| !is_stored_address(url))
            || (kind.is_some() && self.kind.is_some() && self.kind != kind)
    }

    /// Fills in the model, context size, image support and prices from `stored` where they are not
    /// set.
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

    /// Validates the headers, prices and context size. The error completes a sentence that starts
    /// with the backend's name, and never includes a header's value.
    pub(crate) fn validate_details(&self, kind: BackendKind) -> Result<(), &'static str> {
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

/// Returns advice on changing one setting of a backend, which applies wherever the backend is
/// defined.
pub fn setting_advice(backend: &str, flag: &str) -> String {
    format!("run `modelrunner backends set {backend} {flag}`, or set it {SETTINGS_PAGE_HINT}.")
}

/// The API key of a backend that is stored in the database.
#[derive(Clone, PartialEq)]
pub enum StoredApiKey {
    None,
    Plain(String),
    /// The key cannot be decrypted on this machine. The text gives the reason and what to do.
    Locked(String),
}

const SETTINGS_PAGE_HINT: &str = "under Settings, Models";
/// Anthropic requires this header with a key that spans several workspaces.
pub(crate) const WORKSPACE_HEADER: &str = "anthropic-workspace-id";

/// The address that a backend's requests are sent to, and their credentials.
#[derive(Clone)]
pub(crate) struct ApiAddressAndKey {
    pub url: String,
    /// The name of the setting that `url` comes from, for use in error messages.
    pub url_setting: String,
    pub key: Option<String>,
    /// The advice to show if the key is rejected.
    pub key_advice: String,
    pub headers: BTreeMap<String, String>,
}

fn default_url(kind: BackendKind) -> Option<&'static str> {
    match kind {
        BackendKind::Ollama => Some("127.0.0.1"),
        _ => HostedProvider::of(kind).map(|service| service.base_url).filter(|url| !url.is_empty()),
    }
}

/// Returns the environment variable that overrides the address of the built-in backend of this
/// kind, or an empty string if there is none.
pub(crate) fn url_variable(kind: BackendKind) -> &'static str {
    match kind {
        BackendKind::Anthropic => "ANTHROPIC_BASE_URL",
        BackendKind::Gemini | BackendKind::GeminiCli => "GOOGLE_GEMINI_BASE_URL",
        BackendKind::OpenAi => "OPENAI_BASE_URL",
        BackendKind::Ollama => "OLLAMA_HOST",
        _ => "",
    }
}

impl ApiAddressAndKey {
    /// Works out a backend's address and key, or returns an error that says how to set it up. The
    /// key in a provider's standard variable is sent to another address only by the built-in
    /// backend of that provider's name.
    pub fn of(
        name: &str,
        kind: BackendKind,
        settings: &BackendSettings,
        env: &EnvVariables,
    ) -> Result<Self, String> {
        let service = HostedProvider::of(kind);
        let is_built_in = name == kind.as_str() && settings.stored_key.is_none();
        let from_variable = env.get(url_variable(kind)).filter(|_| is_built_in);
        let custom_url = from_variable.or(settings.base_url.as_deref());
        let url = custom_url.or(default_url(kind)).ok_or_else(|| {
            format!("{name} has no address. Add a backend of that name {SETTINGS_PAGE_HINT}, or give [backends.{name}] a base_url in config.toml.")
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
        let url = complete_url(kind, url, from_variable.is_some() || custom_url.is_none());

        if let Some(stored) = &settings.stored_key {
            let key = match stored {
                StoredApiKey::Locked(reason) => return Err(reason.clone()),
                StoredApiKey::Plain(key) => Some(key.clone()),
                StoredApiKey::None => None,
            };
            let url_setting = format!("its address {SETTINGS_PAGE_HINT}");
            let key_advice = format!(
                "Check that the key is whole and is this provider's, and enter it {SETTINGS_PAGE_HINT}."
            );
            return Ok(Self { url, url_setting, key, key_advice, headers });
        }

        let is_own_address =
            custom_url.is_none() || (is_built_in && !url_variable(kind).is_empty());
        let variable = settings
            .api_key_env
            .as_deref()
            .or(service.filter(|_| is_own_address).map(|it| it.key_variable));
        let key = variable.and_then(|variable| env.get(variable)).map(str::to_owned);
        // A backend whose address comes from an environment variable still needs a key, except for
        // OpenAI, because such variables are often set for a CLI that signs in by other means.
        let needs_key =
            custom_url.is_none() || (from_variable.is_some() && kind != BackendKind::OpenAi);
        if key.is_none()
            && needs_key
            && service.is_some()
            && let Some(variable) = variable
        {
            let address = if kind == BackendKind::OpenAi { " or OPENAI_BASE_URL" } else { "" };
            return Err(format!(
                "{name} has no key. Add one {SETTINGS_PAGE_HINT}, or set {variable}{address}."
            ));
        }
        let url_setting = if from_variable.is_some() || (is_built_in && custom_url.is_none()) {
            url_variable(kind).to_owned()
        } else {
            format!("backends.{name}.base_url in config.toml")
        };
        let key_advice = variable.map_or_else(
            || format!("Put the key in an environment variable, and name that in backends.{name}.api_key_env in config.toml."),
            |variable| format!("Check {variable}."),
        );
        Ok(Self { url, url_setting, key, key_advice, headers })
    }
}

/// Completes `url` with the API's version path, which the providers' SDKs and consoles leave out.
/// An Ollama host also gets a default scheme and port.
fn complete_url(kind: BackendKind, url: &str, is_host: bool) -> String {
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
    if kind != BackendKind::Ollama || url.contains("://") {
        format!("{url}{version}")
    } else if url.contains(':') {
        format!("http://{url}{version}")
    } else {
        format!("http://{url}:11434{version}")
    }
}
