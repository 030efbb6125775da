//! The known hosted model services, with each one's address, key variable and default model.
//! Azure's address and model come from the user.

use protocol::BackendKind;

#[derive(Debug, Clone, Copy)]
pub struct HostedProvider {
    /// The API's address, which is empty if each customer has a different one.
    pub base_url: &'static str,
    /// The web page on which a user creates an API key.
    pub keys_page: &'static str,
    pub(crate) key_variable: &'static str,
    /// The service's name in the price table.
    pub(crate) provider: &'static str,
    /// The model for seats that name none, chosen to be capable and moderately priced.
    pub(crate) default_model: Option<&'static str>,
}

impl HostedProvider {
    #[rustfmt::skip]
    pub fn of(kind: BackendKind) -> Option<Self> {
        use BackendKind::*;
        let (provider, base_url, key_variable, default_model, keys_page) = match kind {
            Anthropic => ("anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "claude-sonnet-5-5", "https://platform.claude.com/settings/keys"),
            OpenAi | Responses => ("openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-6.1-sol", "https://platform.openai.com/api-keys"),
            Gemini | GeminiCli => ("google", "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY", "gemini-3.8-flash", "https://aistudio.google.com/apikey"),
            OpenRouter => ("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "google/gemini-3.8-flash", "https://openrouter.ai/settings/keys"),
            DeepSeek => ("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-flash", "https://platform.deepseek.com/api_keys"),
            Mistral => ("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral-medium-latest", "https://console.mistral.ai/api-keys"),
            Groq => ("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b", "https://console.groq.com/keys"),
            Xai => ("xai", "https://api.x.ai/v1", "XAI_API_KEY", "grok-4.7", "https://console.x.ai"),
            Azure => ("azure", "", "AZURE_OPENAI_API_KEY", "", "https://ai.azure.com"),
            Ollama | Compatible | Claude | Codex | OpenCode | Acp | Demo => return None,
        };
        let default_model = Some(default_model).filter(|model| !model.is_empty());
        Some(Self { base_url, keys_page, key_variable, provider, default_model })
    }

    /// Returns the service that has the same host as `url`.
    pub(crate) fn from_url(url: &url::Url) -> Option<Self> {
        let is_own = |service: &Self| {
            url::Url::parse(service.base_url).is_ok_and(|own| own.host() == url.host())
        };
        BackendKind::ALL.iter().filter_map(|kind| Self::of(*kind)).find(is_own)
    }
}
