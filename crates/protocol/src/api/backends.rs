//! Backends: their kinds, their state, and adding one.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::{Price, string_enum, text::grouped};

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
    /// Whether its address is the user's own, and not the maker's.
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
            Self::Demo => "Scripted demo",
        }
    }

    /// Whether modelrunner calls it over HTTP, with no program in between.
    pub fn is_api(self) -> bool {
        use BackendKind::*;
        !matches!(self, Claude | Codex | GeminiCli | OpenCode | Acp | Demo)
    }
}

string_enum! {
    /// Where a backend's settings come from.
    BackendSource, "a source" {
        /// It is found on the machine, if it is there.
        BuiltIn = "built_in",
        Environment = "environment",
        ConfigFile = "config_file",
        /// It was added on the Models page, by `backends add` or through the API.
        Stored = "stored",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BackendStatus {
    pub name: String,
    pub ready: bool,
    pub version: Option<String>,
    /// What was found.
    pub detail: String,
    /// How to make it ready.
    pub fix: Option<String>,
    /// A `BackendKind`. Absent if only a worker elsewhere has the backend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<BackendSource>,
    /// What a seat that names no model gets, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_model: Option<String>,
    /// Its chat models, as its server lists them or else as the bundled table does.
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

    /// Whether a seat on it would get a real model.
    pub fn has_ready_model(&self) -> bool {
        self.ready && self.name != "demo"
    }

    /// Such as `version 2.1, signed in`.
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

    /// Such as `$2 in, $10 out per million tokens · context 200,000`.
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
// It has no `Debug`, which could put its key in a log.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBackend {
    pub name: String,
    /// Any but `claude`, `codex`, `acp` and `demo`. With a kind, the stored address and model are
    /// replaced. Without one, the settings of an existing backend are changed, wherever it is set up.
    pub kind: Option<BackendKind>,
    /// The provider's own by default.
    pub base_url: Option<String>,
    /// The model for seats that name none.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub model: Option<Option<String>>,
    /// The most context that a seat may use, in tokens.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<Option<u32>>,
    /// Whether its models take images, for a server that does not say.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub images: Option<Option<bool>>,
    /// Extra HTTP headers, by name. Like the key, their values are encrypted and never given back.
    #[serde(default)]
    #[schema(write_only)]
    pub headers: BTreeMap<String, Option<String>>,
    /// Prices by model. The name `*` stands for every other model.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Price>)]
    pub prices: BTreeMap<String, Option<Price>>,
    /// It is never given back. Without one, a stored key is kept, unless the kind or the address changes.
    #[schema(write_only)]
    pub key: Option<String>,
    /// Make a tiny model call first, and store nothing if it fails.
    #[serde(default)]
    pub test: bool,
}

/// Tells a field that is `null` from one that is left out.
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

impl NewBackend {
    /// Reads a header that is written `NAME: VALUE`. An empty value removes the header.
    pub fn parse_header(text: &str) -> Result<(String, Option<String>), String> {
        let (name, value) =
            text.split_once(':').ok_or("Write each header like `x-team: search`.")?;
        let value = Some(value.trim().to_owned()).filter(|value| !value.is_empty());
        Ok((name.trim().to_lowercase(), value))
    }
}

/// Which price table is in use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PriceTableStatus {
    pub source: String,
    /// The day on which its prices were current.
    #[schema(value_type = String, format = Date)]
    pub date: Date,
    pub models: usize,
    /// Whether it is more than 60 days old.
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
pub struct PriceRefresh {
    /// The text of models.dev's `api.json`, or of a table that modelrunner gave. Without it, the
    /// server fetches the current one from models.dev.
    pub table: Option<String>,
}

/// How one tiny model call went.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BackendTest {
    pub ok: bool,
    /// Which model answered or, after a failure, its cause and the fix.
    pub detail: String,
}
