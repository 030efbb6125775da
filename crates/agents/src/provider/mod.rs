//! The adapter for any model that is called over HTTP: hosted providers, Ollama, llama.cpp and
//! vLLM.
//!
//! Anthropic, Google and OpenAI are called through their own APIs. Any other conversation starts on
//! chat completions, or on Ollama's API if the server has that. A model's further requirements are
//! learned from the requests that it refuses, since a proxy may hide the provider's host name.
//!
//! Requests are built by hand because the client libraries drop what the engine depends on: the
//! code of an error inside a stream, the reason that a reply ended, streamed reasoning that must be
//! sent back, and a limit on the length of a line.

mod anthropic;
mod api;
mod chat;
mod conversation;
mod dialect;
mod endpoint;
mod gemini;
mod listing;
mod message;
mod model;
mod ollama;
mod output_limit;
mod responses;
mod search;
mod stream;

use std::sync::Arc;

use async_trait::async_trait;
use protocol::{
    BackendKind, BackendStatus, Failure, FailureKind, ModelInfo, Price, Usage, WebSearch,
    text::count,
};
use sandbox::ProcessTempRoot;
use tokio::net::TcpStream;

pub(crate) use self::{api::ApiProtocol, message::ParsedModelOutput};
use self::{
    conversation::HttpApiConversation,
    dialect::ProviderQuirksCache,
    endpoint::{HttpEndpoint, PROBE_TIMEOUT},
    model::HttpModelClient,
    ollama::OllamaDetector,
};
use crate::{
    Backend, BackendSettings, Conversation, EnvVariables, HostedProvider, ProviderSearch,
    SeatSetup, UnknownModel, catalog, cli::setup_failure, http::explain,
    settings::ApiAddressAndKey,
};

/// Providers whose current models all accept images, although their listings do not say so.
const PROVIDERS_WITH_IMAGES: [&str; 3] = ["openai", "anthropic", "google"];

/// A backend that calls models over an HTTP API.
pub(crate) struct HttpApiBackend {
    name: String,
    kind: BackendKind,
    /// The server to call, or an error that says how to set the backend up.
    endpoint: Result<HttpEndpoint, String>,
    /// The hosted service whose prices apply, identified by the backend's kind or else by its host.
    service: Option<HostedProvider>,
    env: EnvVariables,
    dialects: ProviderQuirksCache,
    ollama: OllamaDetector,
}

impl HttpApiBackend {
    pub fn new(
        name: &str,
        kind: BackendKind,
        settings: &BackendSettings,
        env: &EnvVariables,
    ) -> Self {
        let endpoint = ApiAddressAndKey::of(name, kind, settings, env)
            .and_then(|access| HttpEndpoint::new(name, kind, access));
        // The kinds `openai` and `responses` do not identify a service, since any compatible server
        // can use them.
        let by_kind = HostedProvider::of(kind)
            .filter(|_| !matches!(kind, BackendKind::OpenAi | BackendKind::Responses));
        Self {
            name: name.to_owned(),
            kind,
            service: by_kind.or_else(|| HostedProvider::from_url(&endpoint.as_ref().ok()?.url)),
            endpoint,
            env: env.clone(),
            dialects: ProviderQuirksCache::default(),
            ollama: OllamaDetector::new(kind == BackendKind::Ollama, settings.context_tokens),
        }
    }

    fn api(&self) -> ApiProtocol {
        match self.kind {
            BackendKind::Anthropic => ApiProtocol::Anthropic,
            BackendKind::Gemini => ApiProtocol::Gemini,
            BackendKind::Responses => ApiProtocol::Responses,
            _ if self.service.is_some_and(|service| service.provider == "openai") => {
                ApiProtocol::Responses
            }
            _ => ApiProtocol::Chat,
        }
    }

    fn could_be_ollama(&self) -> bool {
        self.api() == ApiProtocol::Chat && self.service.is_none()
    }

    fn catalog_entry(&self, model: &str) -> Option<Arc<catalog::ModelCatalogEntry>> {
        catalog::find(self.service.map(|service| service.provider), model)
            .filter(|_| self.kind != BackendKind::Ollama)
    }

    /// Returns the provider's default model if it is in `listed`, or else the newest model that is.
    fn default_among(&self, listed: &[ModelInfo]) -> Option<String> {
        let service = self.service?;
        let newest = catalog::current_ids(service.provider);
        let mut preferred = [service.default_model?.to_owned()].into_iter().chain(newest);
        preferred.find(|id| listed.is_empty() || listed.iter().any(|it| it.id == *id))
    }

    /// Returns the model that the seat names, or else the provider's default or the server's only
    /// model.
    async fn model(&self, endpoint: &HttpEndpoint, named: Option<&str>) -> Result<String, Failure> {
        if let Some(model) = named {
            return Ok(model.to_owned());
        }
        let listed = self.models(endpoint).await.unwrap_or_default();
        match (self.default_among(&listed), &listed[..]) {
            (Some(usual), _) => Ok(usual),
            // A server that lists no models usually has one, and takes any name for it.
            (None, []) => Ok("default".to_owned()),
            (None, [only]) => Ok(only.id.clone()),
            (None, several) => {
                let examples: Vec<&str> = several.iter().take(8).map(|it| &*it.id).collect();
                let name = &self.name;
                let examples = examples.join(", ");
                let message = format!(
                    "{name} has several models. Name one, as in {name}:MODEL. It has: {examples}."
                );
                Err(Failure::new(FailureKind::UnknownModel, message))
            }
        }
    }

    async fn models(&self, endpoint: &HttpEndpoint) -> Result<Vec<ModelInfo>, Failure> {
        let mut listed = listing::fetch(endpoint).await?;
        if self.could_be_ollama() {
            let embedding_models = self.ollama.embedding_models(endpoint).await;
            listed.retain(|model| !embedding_models.contains(&model.id));
        }
        listed
            .retain(|model| !self.catalog_entry(&model.id).is_some_and(|known| known.is_retired()));
        // Azure lists the models that could be deployed, but a request must name a deployment, so
        // its listing is of no use.
        let listed =
            listed.into_iter().filter(|it| it.is_for_chat && self.kind != BackendKind::Azure);
        let info = |it: listing::ListedModel| ModelInfo {
            context_tokens: it
                .context_tokens
                .or_else(|| self.catalog_entry(&it.id)?.context_tokens()),
            price: self.price(Some(&it.id), 0),
            id: it.id,
        };
        Ok(listed.map(info).collect())
    }
}

fn lacks_permission(failure: &Failure) -> bool {
    failure.kind == FailureKind::Auth
        && ["(HTTP 403)", "Missing scopes"].iter().any(|phrase| failure.message.contains(phrase))
}

#[async_trait]
impl Backend for HttpApiBackend {
    async fn installed(&self) -> Result<(), String> {
        let endpoint = self.endpoint.as_ref().map_err(Clone::clone)?;
        // The Ollama backend exists even with no settings, so only a successful connection shows
        // that it is installed.
        if self.kind != BackendKind::Ollama {
            return Ok(());
        }
        let host = endpoint.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let connect =
            TcpStream::connect((host, endpoint.url.port_or_known_default().unwrap_or(80)));
        match tokio::time::timeout(PROBE_TIMEOUT, connect).await {
            Ok(Ok(_)) => Ok(()),
            _ => Err(format!(
                "Ollama is not running at {}. Run `ollama serve`, or set {}.",
                endpoint.origin(),
                endpoint.url_setting
            )),
        }
    }

    async fn status(&self, _: &Arc<ProcessTempRoot>) -> BackendStatus {
        let name = &self.name;
        let unready = |detail: &str, advice: &str| BackendStatus::unready(name, detail, advice);
        let endpoint = match (self.installed().await, &self.endpoint) {
            (_, Err(advice)) => return unready("not set up", advice),
            (Err(advice), _) => return unready("not found", &advice),
            (Ok(()), Ok(endpoint)) => endpoint,
        };
        let found = match self.models(endpoint).await {
            // Not every server lists its models.
            Err(failure) if failure.kind == FailureKind::Setup => {
                endpoint.verify_route(self.api()).await.map(|()| Vec::new())
            }
            // A restricted key may call models without being allowed to list them.
            Err(failure) if lacks_permission(&failure) => {
                endpoint.post_empty_request(self.api()).await.map(|()| Vec::new())
            }
            Ok(models) if models.is_empty() && self.kind == BackendKind::Ollama => {
                return unready("no models", "Run `ollama pull MODEL`.");
            }
            found => found,
        };
        let models = match found {
            Ok(models) => models,
            Err(failure) => match failure.kind {
                FailureKind::Auth => {
                    return unready("the key was refused", &endpoint.auth_advice(&failure));
                }
                FailureKind::NoCredit => {
                    return unready(&failure.message, "Add credit to the account.");
                }
                FailureKind::Setup => return unready(&failure.message, &endpoint.address_advice()),
                FailureKind::Dropped | FailureKind::Overloaded => {
                    return unready(&failure.message, "Start the server, or correct its address.");
                }
                _ => Vec::new(),
            },
        };
        let found = if models.is_empty() {
            "answers".to_owned()
        } else {
            count(models.len() as u64, "model")
        };
        let ready = BackendStatus::ready(name, format!("{found} at {}", endpoint.origin()));
        BackendStatus { default_model: self.default_among(&models), models, ..ready }
    }

    fn price(&self, model: Option<&str>, request_tokens: u64) -> Option<Price> {
        let model = model.or(self.service.and_then(|service| service.default_model));
        if let Some(known) = model.and_then(|model| self.catalog_entry(model)) {
            return Some(known.price(request_tokens));
        }
        let endpoint = self.endpoint.as_ref().ok()?;
        // A local server that needs a key may be a proxy for a paid service, so it is not assumed
        // to be free.
        let is_local = endpoint.is_local_network()
            && (self.kind == BackendKind::Ollama
                || (endpoint.key.is_none() && self.service.is_none()));
        (is_local && !model.is_some_and(|model| model.ends_with("cloud"))).then(Price::default)
    }

    /// Google's search is not offered, because its terms allow the results to be shown only to the
    /// person who asked, and forbid storing or analysing them.
    fn provider_search(&self) -> Option<ProviderSearch> {
        let destination = match (self.service.map(|service| service.provider), self.kind) {
            (_, BackendKind::Anthropic) => "Anthropic",
            (Some("openai"), _) => "OpenAI",
            (Some("openrouter"), _) => "OpenRouter",
            (None, BackendKind::Responses) => &self.name,
            _ => return None,
        };
        Some(ProviderSearch { destination: destination.to_owned(), is_built_in: false })
    }

    async fn search(
        &self,
        model: Option<&str>,
        query: &str,
    ) -> Result<(WebSearch, Usage), Failure> {
        let endpoint = self.endpoint.as_ref().map_err(setup_failure)?;
        let model = self.model(endpoint, model).await?;
        let searched = search::search(endpoint, self.api(), &model, query).await;
        searched
            .map_err(|failure| Failure { message: endpoint.redact(&failure.message), ..failure })
    }

    async fn validate_model(&self, model: &str) -> Option<UnknownModel> {
        if self.catalog_entry(model).is_some() || self.kind == BackendKind::Azure {
            return None;
        }
        let listed = listing::fetch(self.endpoint.as_ref().ok()?).await.ok()?;
        UnknownModel::in_listing(model, &listed.into_iter().map(|it| it.id).collect::<Vec<_>>())
    }

    async fn sees_images(&self, model: Option<&str>) -> bool {
        let probe = async {
            let endpoint = self.endpoint.as_ref().ok()?;
            let name = self.model(endpoint, model).await.ok()?;
            if let Some(known) = self.catalog_entry(&name) {
                return Some(known.images);
            }
            if self.service.is_some_and(|service| PROVIDERS_WITH_IMAGES.contains(&service.provider))
            {
                return Some(true);
            }
            if let Some(context) = self.ollama.context_of(endpoint, &name).await.ok()? {
                return Some(context.sees_images);
            }
            Some(
                listing::fetch(endpoint)
                    .await
                    .ok()?
                    .iter()
                    .any(|it| it.id == name && it.sees_images),
            )
        };
        probe.await.unwrap_or(false)
    }

    async fn open(&self, setup: SeatSetup) -> Result<Box<dyn Conversation>, Failure> {
        let endpoint = self.endpoint.as_ref().map_err(setup_failure)?;
        let name = self.model(endpoint, setup.agent.model.as_deref()).await?;
        let open = async {
            let model = HttpModelClient {
                ollama: if self.could_be_ollama() {
                    self.ollama.context_of(endpoint, &name).await?
                } else {
                    None
                },
                api: self.api(),
                provider: self.service.map(|service| service.provider),
                max_output: self
                    .catalog_entry(&name)
                    .map(|known| known.output)
                    .filter(|tokens| *tokens > 0),
                name,
                endpoint: endpoint.clone(),
                dialects: self.dialects.clone(),
            };
            HttpApiConversation::open(&self.name, model, &self.env, setup).await
        };
        match open.await {
            Ok(conversation) => Ok(Box::new(conversation)),
            Err(failure) => Err(explain(failure, &self.name, "")),
        }
    }
}
