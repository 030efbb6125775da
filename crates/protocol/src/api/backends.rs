//! Backends: their kinds, their state, and adding one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Price, text::grouped, words};

words! {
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

words! {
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

/// It has no `Debug`, which could put its key in a log.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBackend {
    /// A stored backend of this name is replaced.
    pub name: String,
    /// Any but `claude`, `codex`, `acp` and `demo`.
    pub kind: BackendKind,
    /// The provider's own by default.
    pub base_url: Option<String>,
    /// For seats that name none.
    pub model: Option<String>,
    /// It is never given back. Without one, a stored key is kept, unless the kind or the address changes.
    #[schema(write_only)]
    pub key: Option<String>,
    /// Make a tiny model call first, and store nothing if it fails.
    #[serde(default)]
    pub test: bool,
}

/// How one tiny model call went.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BackendTest {
    pub ok: bool,
    /// Which model answered or, after a failure, its cause and the fix.
    pub detail: String,
}
