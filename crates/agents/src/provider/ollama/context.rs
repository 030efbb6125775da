//! Chooses the size of the context window to request from Ollama.
//!
//! A larger window takes more memory, and each change of size reloads the model. The window
//! therefore grows in large steps, and a loaded window that is large enough is used as it is.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use protocol::{Failure, FailureKind};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{
    provider::endpoint::{HttpEndpoint, PROBE_TIMEOUT},
    reading::{count_of, items_of, text_of},
    setting_advice,
};

/// The timeout for `/api/show`, which is long because Ollama reads the model's file to describe it.
const SHOW_TIMEOUT: Duration = Duration::from_secs(30);
/// The tokens reserved for a reply. A model that thinks is given twice as many.
const REPLY_TOKENS: u64 = 4096;
/// A context size is rounded up to a power of two or to a multiple of this, whichever is smaller.
const MAX_STEP: u64 = 16_384;
/// The maximum context size that is assumed for a model which does not report one.
const ASSUMED_LIMIT: u64 = 131_072;

/// The context size that the server gives each model by default. It depends on the server's memory
/// and settings, and can be read only from a loaded model.
type DefaultSizes = Arc<Mutex<HashMap<String, u64>>>;

/// Finds out whether a backend's server is Ollama.
pub(crate) struct OllamaDetector {
    /// Whether the backend is of the kind `ollama`.
    is_expected: bool,
    is_ruled_out: AtomicBool,
    /// The context size that the user has fixed with `context_tokens`.
    fixed: Option<u64>,
    default_sizes: DefaultSizes,
}

impl OllamaDetector {
    pub fn new(is_expected: bool, context_tokens: Option<usize>) -> Self {
        let fixed = context_tokens.map(|tokens| tokens as u64);
        Self {
            is_expected,
            is_ruled_out: AtomicBool::new(false),
            fixed,
            default_sizes: DefaultSizes::default(),
        }
    }

    /// Returns the names of Ollama's embedding models, which cannot chat but are not marked in its
    /// OpenAI-compatible listing.
    pub async fn embedding_models(&self, endpoint: &HttpEndpoint) -> Vec<String> {
        let tags = async {
            let endpoint = endpoint.without_v1()?;
            if !self.is_expected && !self.has_version(&endpoint).await.ok()? {
                return None;
            }
            let request = endpoint.request(Method::GET, "/api/tags").ok()?;
            endpoint.fetch_json(request.timeout(PROBE_TIMEOUT)).await.ok()
        };
        let tags = tags.await.unwrap_or_default();
        let is_embedding = |model: &&Value| match model["capabilities"].as_array() {
            Some(capabilities) => !capabilities.contains(&json!("completion")),
            None => text_of(&model["details"]["family"]).ends_with("bert"),
        };
        let models = items_of(&tags["models"]).iter().filter(is_embedding);
        models.map(|model| text_of(&model["name"]).to_owned()).collect()
    }

    /// Returns the context window for `model`, or `None` if the server does not offer Ollama's own
    /// API.
    pub async fn context_of(
        &self,
        endpoint: &HttpEndpoint,
        model: &str,
    ) -> Result<Option<OllamaContextWindow>, Failure> {
        let Some(endpoint) = endpoint.without_v1() else { return Ok(None) };
        if !self.is_expected && !self.has_version(&endpoint).await? {
            return Ok(None);
        }
        let show = endpoint.request(Method::POST, "/api/show")?.timeout(SHOW_TIMEOUT);
        let description = match endpoint.fetch_json(show.json(&json!({"model": model}))).await {
            Ok(description) => description,
            // A dropped connection is an error, because falling back to Ollama's OpenAI-compatible
            // API could silently cut off the start of the prompt.
            Err(failure) if failure.kind == FailureKind::Dropped => return Err(failure),
            Err(_) => Value::Null,
        };

        let info = &description["model_info"];
        let limit = info.as_object().into_iter().flatten().find_map(|(key, value)| {
            value
                .as_u64()
                .filter(|_| key.split_once('.').is_some_and(|it| it.1 == "context_length"))
        });
        // Other servers imitate some of Ollama's routes, so a reply from `/api/show` is not enough
        // to identify Ollama.
        let is_ollama = if self.is_expected {
            info["general.architecture"].is_string() || self.has_version(&endpoint).await?
        } else {
            limit.is_some()
        };
        if !is_ollama {
            return Ok(None);
        }

        let in_modelfile = text_of(&description["parameters"])
            .lines()
            .find_map(|line| line.trim().strip_prefix("num_ctx")?.trim().parse().ok());
        Ok(Some(OllamaContextWindow {
            endpoint,
            default_sizes: self.fixed.is_none().then(|| self.default_sizes.clone()),
            size: self.fixed.or(in_modelfile).unwrap_or_default(),
            limit: limit.into_iter().chain(self.fixed).min().unwrap_or(ASSUMED_LIMIT),
            sees_images: items_of(&description["capabilities"]).contains(&json!("vision")),
            thinks: description["capabilities"]
                .as_array()
                .map(|all| all.contains(&json!("thinking"))),
        }))
    }

    async fn has_version(&self, endpoint: &HttpEndpoint) -> Result<bool, Failure> {
        if self.is_ruled_out.load(Ordering::Relaxed) {
            return Ok(false);
        }
        let request = endpoint.request(Method::GET, "/api/version")?.timeout(PROBE_TIMEOUT);
        match endpoint.fetch_json(request).await {
            Ok(answer) if answer["version"].is_string() => return Ok(true),
            Err(failure) if failure.kind == FailureKind::Dropped => {}
            _ => self.is_ruled_out.store(true, Ordering::Relaxed),
        }
        Ok(false)
    }
}

/// The size of one conversation's context window, with its limits. All sizes are in tokens.
pub(crate) struct OllamaContextWindow {
    /// The endpoint of Ollama's own API, which has no `/v1`.
    pub endpoint: HttpEndpoint,
    pub sees_images: bool,
    /// The context size that the Ollama server gives each model by default, or `None` if the user
    /// has fixed the size.
    default_sizes: Option<DefaultSizes>,
    size: u64,
    limit: u64,
    /// Whether the model can think, or `None` if this version of Ollama does not report that.
    thinks: Option<bool>,
}

impl OllamaContextWindow {
    /// Sets a context size in `body` that the request fits in, and removes its `think` field if the
    /// model cannot think.
    pub async fn fit(&mut self, body: &mut Value) -> Result<(), Failure> {
        let tokens = estimate_tokens(&body["messages"]) + estimate_tokens(&body["tools"]);
        // Older versions of Ollama ignore `truncate`, so an oversized request must be refused here.
        if tokens + (self.limit / 8).min(1024) > self.limit {
            let limit = self.limit;
            let message = format!(
                "The request has about {tokens} tokens, which leaves no room for a reply in a \
                 context of {limit}"
            );
            return Err(Failure::new(FailureKind::ContextOverflow, message));
        }

        let reply = if self.thinks == Some(true) { 2 * REPLY_TOKENS } else { REPLY_TOKENS };
        let needed = (tokens + tokens / 4 + reply).max(self.size);
        let model = text_of(&body["model"]);
        let loaded_size = self.loaded_size(model).await;
        if loaded_size >= needed {
            self.size = loaded_size;
        } else {
            if self.size < needed {
                self.size = needed.next_power_of_two().min(needed.next_multiple_of(MAX_STEP));
            }
            self.size = self.size.max(self.default_size(model).await);
        }
        self.size = self.size.min(self.limit);
        body["options"]["num_ctx"] = self.size.into();
        if let (Some(false), Some(fields)) = (self.thinks, body.as_object_mut()) {
            fields.remove("think");
        }
        Ok(())
    }

    /// Doubles the context size, up to the limit. Returns false if the size was already at the
    /// limit.
    pub fn grow(&mut self) -> bool {
        let before = self.size;
        self.size = self.size.saturating_mul(2).min(self.limit);
        self.size > before
    }

    /// Returns Ollama's default context size for `model`, or 0 if that is unknown or the user has
    /// fixed the size.
    async fn default_size(&self, model: &str) -> u64 {
        let Some(sizes) = &self.default_sizes else { return 0 };
        let mut sizes = sizes.lock().await;
        if let Some(size) = sizes.get(model) {
            return *size;
        }
        // A request with no prompt loads the model and generates nothing.
        let Ok(load) = self.endpoint.request(Method::POST, "/api/generate") else { return 0 };
        let size = match self.endpoint.fetch(load.json(&json!({"model": model}))).await {
            Ok(_) => self.loaded_size(model).await,
            Err(_) => 0,
        };
        sizes.insert(model.to_owned(), size);
        size
    }

    /// Handles an error response from Ollama by growing the context window, if the request
    /// overflowed it and it can still grow. Any other error is returned as the turn's failure.
    pub fn adapt(&mut self, refusal: Failure) -> Result<(), Failure> {
        if refusal.kind == FailureKind::ContextOverflow && self.grow() {
            return Ok(());
        }
        if refusal.message.contains("requires more system memory") {
            let message = format!(
                "{refusal}. It was asked for a context of {} tokens. Use a smaller model, or ask \
                 for less: {}",
                self.size,
                setting_advice(&self.endpoint.name, &format!("--context-tokens {}", self.size / 2))
            );
            return Err(Failure::new(FailureKind::Other, message));
        }
        Err(refusal)
    }

    /// Returns the context size with which `model` is currently loaded, or 0 if that is unknown.
    async fn loaded_size(&self, model: &str) -> u64 {
        let Ok(request) = self.endpoint.request(Method::GET, "/api/ps") else { return 0 };
        let running =
            self.endpoint.fetch_json(request.timeout(PROBE_TIMEOUT)).await.unwrap_or_default();
        let is_this_model = |entry: &&Value| {
            let name = text_of(&entry["name"]);
            name.trim_end_matches(":latest").eq_ignore_ascii_case(model.trim_end_matches(":latest"))
        };
        let entry = items_of(&running["models"]).iter().find(is_this_model);
        entry.map_or(0, |entry| count_of(&entry["context_length"]))
    }
}

/// Estimates the tokens in `value`, erring on the high side for prose. Digits and punctuation often
/// take a token each.
fn estimate_tokens(value: &Value) -> u64 {
    const MESSAGE_TOKENS: u64 = 4;
    const IMAGE_TOKENS: u64 = 2_000;
    match value {
        Value::String(text) => {
            let twelfths = text.bytes().map(|byte| match byte {
                b' ' | b'a'..=b'z' | b'A'..=b'Z' => 3,
                0x80.. => 4,
                _ => 12,
            });
            twelfths.sum::<u64>().div_ceil(12)
        }
        Value::Array(items) => items.iter().map(estimate_tokens).sum(),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| match name.as_str() {
                "images" => IMAGE_TOKENS * items_of(value).len() as u64,
                _ => estimate_tokens(value),
            };
            MESSAGE_TOKENS + fields.iter().map(field).sum::<u64>()
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_text_counts_for_more_than_prose() {
        let tokens = |piece: &str| estimate_tokens(&json!(piece.repeat(100)));
        assert_eq!([tokens("the "), tokens("1234"), tokens("预算五万")], [100, 400, 400]);
    }
}
