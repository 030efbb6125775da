//! Backend kinds, backend status, and the request to add a backend.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::{Price, string_enum, text::grouped};

string_enum! {
    /// A search service, which serves every seat.
    SearchServiceKind, "a search service" {
        Searxng = "searxng",
        Brave = "brave",
        Tavily = "tavily",
    }
}

impl SearchServiceKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Searxng => "SearXNG",
            Self::Brave => "Brave",
            Self::Tavily => "Tavily",
        }
    }
}

string_enum! {
    /// The program or the service behind a backend.
    BackendKind, "a kind of backend" {
        Anthropic = "anthropic",
        OpenAi = "openai",
        Gemini = "gemini",
        OpenRouter = "openrouter",
        DeepSeek = "deepseek",
        Mistral = "mistral",
        Groq = "groq",
        Xai = "xai",
        Azure = "azure",
        Ollama = "ollama",
        Compatible = "compatible",
        Responses = "responses",
        Claude = "claude",
        Codex = "codex",
        GeminiCli = "gemini-cli",
        OpenCode = "opencode",
        Acp = "acp",
        Demo = "demo",
    }
}

impl BackendKind {
    /// Whether the form for adding a provider always shows the address field, because this kind runs
    /// at the user's own address. Ollama's may be left blank, and defaults to this machine.
    pub fn asks_for_address(self) -> bool {
        matches!(self, Self::Azure | Self::Ollama | Self::Compatible)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Anthropic => "Anthropic",
            Self::OpenAi => "OpenAI",
            Self::Gemini => "Google",
            Self::OpenRouter => "OpenRouter",
            Self::DeepSeek => "DeepSeek",
            Self::Mistral => "Mistral",
            Self::Groq => "Groq",
            Self::Xai => "xAI",
            Self::Azure => "Azure OpenAI",
            Self::Ollama => "Ollama",
            Self::Compatible => "Any compatible address",
            Self::Responses => "Responses API",
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::GeminiCli => "Gemini CLI",
            Self::OpenCode => "OpenCode",
            Self::Acp => "ACP agent",
            Self::Demo => "Demo",
        }
    }

    /// Whether modelrunner calls this kind of backend directly over HTTP, without running a
    /// program.
    pub fn is_api(self) -> bool {
        use BackendKind::*;
        !matches!(self, Claude | Codex | GeminiCli | OpenCode | Acp | Demo)
    }
}

string_enum! {
    /// Where a backend's settings come from.
    BackendSource, "a source" {
        /// The backend is detected automatically if it is available on the machine.
        BuiltIn = "built_in",
        Environment = "environment",
        ConfigFile = "config_file",
        /// The backend was added on the Models page, by `backends add` or through the API.
        Stored = "stored",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BackendStatus {
    pub name: String,
    pub ready: bool,
    pub version: Option<String>,
    /// What probing the backend found, such as `signed in`.
    pub detail: String,
    /// Instructions for making the backend ready.
    pub fix: Option<String>,
    /// The name of the backend's `BackendKind`. Absent if only a remote worker has the backend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<BackendSource>,
    /// The model that a seat gets if it names none. Absent if that model is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_model: Option<String>,
    /// The backend's chat models, as listed by its server or else by the bundled table.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<ModelInfo>,
}

impl BackendStatus {
    pub fn ready(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.to_owned(), ready: true, detail: detail.into(), ..Self::default() }
    }

    pub fn unready(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { ready: false, fix: Some(fix.into()), ..Self::ready(name, detail) }
    }

    /// Whether the backend is ready and has real models, unlike the scripted demo.
    pub fn has_ready_model(&self) -> bool {
        self.ready && self.name != "demo"
    }

    /// Returns the version and the detail as one phrase, such as `version 2.1, signed in`.
    pub fn finding(&self) -> String {
        let version = self.version.as_ref().map(|version| format!("version {version}, "));
        version.unwrap_or_default() + &self.detail
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelInfo {
    pub id: String,
    pub context_tokens: Option<u64>,
    pub price: Option<Price>,
}

impl ModelInfo {
    pub fn named(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// Describes the model's price and context size, such as `$2 in, $10 out per million tokens ·
    /// context 200,000`.
    pub fn describe(&self) -> String {
        let price = match self.price {
            Some(Price { input: 0.0, output: 0.0, .. }) => "free".to_owned(),
            Some(Price { input, output, .. }) => {
                format!("${input} in, ${output} out per million tokens")
            }
            None => "price unknown".to_owned(),
        };
        let context = self.context_tokens.map(|tokens| format!(" · context {}", grouped(tokens)));
        price + &context.unwrap_or_default()
    }
}

/// A backend to add, or the changes to one. Settings that are left out are kept, and `null` clears one.
// This type does not derive `Debug`, because that could put the key in a log.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveBackendRequest {
    pub name: String,
    /// The kind of backend, which can be any except `claude`, `codex`, `acp` and `demo`. If a kind
    /// is set, the stored address and model are replaced. Otherwise the request changes the
    /// settings of an existing backend, wherever that backend is configured.
    pub kind: Option<BackendKind>,
    /// The address of the API. The default is the provider's standard address.
    pub base_url: Option<String>,
    /// The model for seats that name none.
    #[serde(
        default,
        deserialize_with = "deserialize_nullable",
        skip_serializing_if = "Option::is_none"
    )]
    pub model: Option<Option<String>>,
    /// The maximum context size that a seat may use, in tokens.
    #[serde(
        default,
        deserialize_with = "deserialize_nullable",
        skip_serializing_if = "Option::is_none"
    )]
    pub context_tokens: Option<Option<u32>>,
    /// Whether the backend's models accept images. Set this if the server does not report it.
    #[serde(
        default,
        deserialize_with = "deserialize_nullable",
        skip_serializing_if = "Option::is_none"
    )]
    pub images: Option<Option<bool>>,
    /// Extra HTTP headers, by name. Like the key, their values are encrypted and never returned.
    #[serde(default)]
    #[schema(write_only)]
    pub headers: BTreeMap<String, Option<String>>,
    /// Prices by model. The name `*` stands for every other model.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Price>)]
    pub prices: BTreeMap<String, Option<Price>>,
    /// The API key, which is never returned. If it is left out, the stored key is kept, unless the
    /// kind or the address changes.
    #[schema(write_only)]
    pub key: Option<String>,
    /// Whether to make a tiny model call first, and store nothing if that call fails.
    #[serde(default)]
    pub test: bool,
}

/// Deserialises a field so that an explicit `null` can be distinguished from a missing field.
fn deserialize_nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

impl SaveBackendRequest {
    /// Reads a header that is written `NAME: VALUE`. An empty value removes the header.
    pub fn parse_header(text: &str) -> Result<(String, Option<String>), String> {
        let (name, value) =
            text.split_once(':').ok_or("Write each header like `x-team: search`.")?;
        let value = Some(value.trim().to_owned()).filter(|value| !value.is_empty());
        Ok((name.trim().to_lowercase(), value))
    }
}

/// The source, age and size of the price table in use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PriceTableStatus {
    pub source: String,
    /// The day on which the table's prices were current.
    #[schema(value_type = String, format = Date)]
    pub date: Date,
    pub models: usize,
    /// Whether the price table is more than 60 days old.
    pub is_old: bool,
}

impl PriceTableStatus {
    pub fn describe(&self) -> String {
        let Self { source, date, models, is_old } = self;
        let warning = if *is_old { " They may have changed since." } else { "" };
        format!("The prices of {models} models are as of {date}, from {source}.{warning}")
    }
}

/// The request to replace the price table.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplacePriceTableRequest {
    /// The text of models.dev's `api.json`, or of a table that modelrunner exported. If this field
    /// is left out, the server fetches the current table from models.dev.
    pub table: Option<String>,
}

/// The result of testing a backend with one tiny model call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BackendTestResult {
    pub ok: bool,
    /// The model that answered or, after a failure, the cause and the fix.
    pub detail: String,
}
