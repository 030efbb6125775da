//! How much context to ask Ollama for.
//!
//! Context takes memory, and each change of its size loads the model again. So it grows in large
//! steps, and one that is loaded and large enough is used as it is.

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
    provider::endpoint::{Endpoint, LOOK_WITHIN},
    reading::{count_of, items_of, text_of},
    setting_advice,
};

/// Ollama reads the model's file to describe it.
const SHOW_WITHIN: Duration = Duration::from_secs(30);
/// Room for a reply. A model that thinks is given twice as much.
const REPLY_TOKENS: u64 = 4096;
const MAX_STEP: u64 = 16_384;
/// For a model that does not say how much it can hold.
const ASSUMED_LIMIT: u64 = 131_072;

/// The context that the server gives each model when it is asked for none. It depends on the
/// server's memory and settings, and can be read only from a loaded model.
type DefaultSizes = Arc<Mutex<HashMap<String, u64>>>;

/// Finds out whether a backend's server is Ollama.
pub(crate) struct Detector {
    /// The backend is the one called `ollama`.
    is_expected: bool,
    is_ruled_out: AtomicBool,
    /// The user's `context_tokens`.
    fixed: Option<u64>,
    default_sizes: DefaultSizes,
}

impl Detector {
    pub fn new(is_expected: bool, context_tokens: Option<usize>) -> Self {
        let fixed = context_tokens.map(|tokens| tokens as u64);
        Self {
            is_expected,
            is_ruled_out: AtomicBool::new(false),
            fixed,
            default_sizes: DefaultSizes::default(),
        }
    }

    /// The models that cannot hold a conversation, which Ollama's compatible listing does not mark.
    pub async fn embedding_models(&self, endpoint: &Endpoint) -> Vec<String> {
        let tags = async {
            let endpoint = endpoint.above_v1()?;
            if !self.is_expected && !self.has_version(&endpoint).await.ok()? {
                return None;
            }
            let request = endpoint.request(Method::GET, "/api/tags").ok()?;
            endpoint.fetch_json(request.timeout(LOOK_WITHIN)).await.ok()
        };
        let tags = tags.await.unwrap_or_default();
        let is_embedding = |model: &&Value| match model["capabilities"].as_array() {
            Some(capabilities) => !capabilities.contains(&json!("completion")),
            None => text_of(&model["details"]["family"]).ends_with("bert"),
        };
        let models = items_of(&tags["models"]).iter().filter(is_embedding);
        models.map(|model| text_of(&model["name"]).to_owned()).collect()
    }

    /// `None` unless the server offers Ollama's own API.
    pub async fn context_of(
        &self,
        endpoint: &Endpoint,
        model: &str,
    ) -> Result<Option<Context>, Failure> {
        let Some(endpoint) = endpoint.above_v1() else { return Ok(None) };
        if !self.is_expected && !self.has_version(&endpoint).await? {
            return Ok(None);
        }
        let show = endpoint.request(Method::POST, "/api/show")?.timeout(SHOW_WITHIN);
        let shown = match endpoint.fetch_json(show.json(&json!({"model": model}))).await {
            Ok(shown) => shown,
            // Going on through the compatible API could lose the start of the request.
            Err(failure) if failure.kind == FailureKind::Dropped => return Err(failure),
            Err(_) => Value::Null,
        };
        let info = &shown["model_info"];
        let limit = info.as_object().into_iter().flatten().find_map(|(key, value)| {
            value
                .as_u64()
                .filter(|_| key.split_once('.').is_some_and(|it| it.1 == "context_length"))
        });
        // Other servers imitate some of these routes.
        let is_ollama = if self.is_expected {
            info["general.architecture"].is_string() || self.has_version(&endpoint).await?
        } else {
            limit.is_some()
        };
        if !is_ollama {
            return Ok(None);
        }
        let in_modelfile = text_of(&shown["parameters"])
            .lines()
            .find_map(|line| line.trim().strip_prefix("num_ctx")?.trim().parse().ok());
        Ok(Some(Context {
            endpoint,
            default_sizes: self.fixed.is_none().then(|| self.default_sizes.clone()),
            size: self.fixed.or(in_modelfile).unwrap_or_default(),
            limit: limit.into_iter().chain(self.fixed).min().unwrap_or(ASSUMED_LIMIT),
            sees_images: items_of(&shown["capabilities"]).contains(&json!("vision")),
            thinks: shown["capabilities"].as_array().map(|all| all.contains(&json!("thinking"))),
        }))
    }

    async fn has_version(&self, endpoint: &Endpoint) -> Result<bool, Failure> {
        if self.is_ruled_out.load(Ordering::Relaxed) {
            return Ok(false);
        }
        let request = endpoint.request(Method::GET, "/api/version")?.timeout(LOOK_WITHIN);
        match endpoint.fetch_json(request).await {
            Ok(answer) if answer["version"].is_string() => return Ok(true),
            Err(failure) if failure.kind == FailureKind::Dropped => {}
            _ => self.is_ruled_out.store(true, Ordering::Relaxed),
        }
        Ok(false)
    }
}

/// One conversation's context, in tokens.
pub(crate) struct Context {
    /// Where Ollama's own routes are.
    pub endpoint: Endpoint,
    pub sees_images: bool,
    /// `None` if the user has fixed the size.
    default_sizes: Option<DefaultSizes>,
    size: u64,
    limit: u64,
    /// `None` from versions that do not say.
    thinks: Option<bool>,
}

impl Context {
    /// Makes `body` ask for a context that it fits in, and for no thinking that the model cannot do.
    pub async fn fit(&mut self, body: &mut Value) -> Result<(), Failure> {
        let tokens = tokens_in(&body["messages"]) + tokens_in(&body["tools"]);
        // Older versions ignore `truncate`, so the server cannot be left to refuse this.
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
        let loaded = self.loaded(model).await;
        if loaded >= needed {
            self.size = loaded;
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

    /// Doubles the context. Returns false if it is as large as it may be.
    pub fn grow(&mut self) -> bool {
        let before = self.size;
        self.size = self.size.saturating_mul(2).min(self.limit);
        self.size > before
    }

    /// The context that Ollama gives `model` by itself, or 0 if that is unknown or does not apply.
    async fn default_size(&self, model: &str) -> u64 {
        let Some(sizes) = &self.default_sizes else { return 0 };
        let mut sizes = sizes.lock().await;
        if let Some(size) = sizes.get(model) {
            return *size;
        }
        // A request with no prompt loads the model and generates nothing.
        let Ok(load) = self.endpoint.request(Method::POST, "/api/generate") else { return 0 };
        let size = match self.endpoint.fetch(load.json(&json!({"model": model}))).await {
            Ok(_) => self.loaded(model).await,
            Err(_) => 0,
        };
        sizes.insert(model.to_owned(), size);
        size
    }

    /// Grows the context if the estimate was too low. Any other refusal is the turn's failure.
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

    /// The context that `model` is loaded with now, or 0.
    async fn loaded(&self, model: &str) -> u64 {
        let Ok(request) = self.endpoint.request(Method::GET, "/api/ps") else { return 0 };
        let running =
            self.endpoint.fetch_json(request.timeout(LOOK_WITHIN)).await.unwrap_or_default();
        let is_it = |entry: &&Value| {
            let name = text_of(&entry["name"]);
            name.trim_end_matches(":latest").eq_ignore_ascii_case(model.trim_end_matches(":latest"))
        };
        let entry = items_of(&running["models"]).iter().find(is_it);
        entry.map_or(0, |entry| count_of(&entry["context_length"]))
    }
}

/// An estimate, on the high side for prose. Digits and signs often take a token each.
fn tokens_in(value: &Value) -> u64 {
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
        Value::Array(items) => items.iter().map(tokens_in).sum(),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| match name.as_str() {
                "images" => IMAGE_TOKENS * items_of(value).len() as u64,
                _ => tokens_in(value),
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
        let tokens = |piece: &str| tokens_in(&json!(piece.repeat(100)));
        assert_eq!([tokens("the "), tokens("1234"), tokens("预算五万")], [100, 400, 400]);
    }
}
