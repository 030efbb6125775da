//! Any model that is called over HTTP: hosted providers, Ollama, llama.cpp, vLLM.
//!
//! Anthropic, Google and OpenAI are spoken to in their own APIs. Any other conversation starts on chat
//! completions, or on Ollama's API if the server has that. What else a model needs is learned from
//! its refusals, since a proxy may hide its host name.
//!
//! Requests are made by hand because the client libraries drop what the engine depends on: the
//! code of an error inside a stream, why a reply ended, streamed reasoning that must be sent back,
//! and a bound on the length of a line.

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
mod stream;

use std::sync::Arc;

use async_trait::async_trait;
use protocol::{BackendKind, BackendStatus, Failure, FailureKind, ModelInfo, Price, text::count};
use sandbox::Scratch;
use tokio::net::TcpStream;

pub(crate) use self::{api::Api, message::Answer};
use self::{
    conversation::Exchange,
    dialect::Dialects,
    endpoint::{Endpoint, LOOK_WITHIN},
    model::Model,
    ollama::Detector,
};
use crate::{
    Backend, BackendSettings, Conversation, Environment, Service, Setup, UnknownModel, catalog,
    cli::setup_failure, http::explain, settings::Access,
};

/// Their listings do not say which models take images, and all their current ones do.
const PROVIDERS_WITH_IMAGES: [&str; 3] = ["openai", "anthropic", "google"];

pub(crate) struct Provider {
    name: String,
    kind: BackendKind,
    /// An error that says how to set the backend up, if nobody has.
    endpoint: Result<Endpoint, String>,
    /// Whose prices apply, by its kind or else by its host.
    service: Option<Service>,
    env: Environment,
    dialects: Dialects,
    ollama: Detector,
}

impl Provider {
    pub fn new(
        name: &str,
        kind: BackendKind,
        settings: &BackendSettings,
        env: &Environment,
    ) -> Self {
        let endpoint = Access::of(name, kind, settings, env)
            .and_then(|access| Endpoint::new(name, kind, access));
        // Every compatible server may be of the kind `openai` or `responses`.
        let by_kind = Service::of(kind)
            .filter(|_| !matches!(kind, BackendKind::OpenAi | BackendKind::Responses));
        Self {
            name: name.to_owned(),
            kind,
            service: by_kind.or_else(|| Service::at(&endpoint.as_ref().ok()?.url)),
            endpoint,
            env: env.clone(),
            dialects: Dialects::default(),
            ollama: Detector::new(kind == BackendKind::Ollama, settings.context_tokens),
        }
    }

    fn api(&self) -> Api {
        match self.kind {
            BackendKind::Anthropic => Api::Anthropic,
            BackendKind::Gemini => Api::Gemini,
            BackendKind::Responses => Api::Responses,
            _ if self.service.is_some_and(|service| service.provider == "openai") => Api::Responses,
            _ => Api::Chat,
        }
    }

    fn could_be_ollama(&self) -> bool {
        self.api() == Api::Chat && self.service.is_none()
    }

    fn in_catalog(&self, model: &str) -> Option<Arc<catalog::Model>> {
        catalog::find(self.service.map(|service| service.provider), model)
            .filter(|_| self.kind != BackendKind::Ollama)
    }

    /// The provider's usual model if it is among `listed`, or else the newest that is.
    fn default_among(&self, listed: &[ModelInfo]) -> Option<String> {
        let service = self.service?;
        let newest = catalog::current_ids(service.provider);
        let mut wanted = [service.default_model?.to_owned()].into_iter().chain(newest);
        wanted.find(|id| listed.is_empty() || listed.iter().any(|it| it.id == *id))
    }

    /// The seat's model or, if it names none, the provider's usual one or the server's only one.
    async fn model(&self, endpoint: &Endpoint, named: Option<&str>) -> Result<String, Failure> {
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
                let some: Vec<&str> = several.iter().take(8).map(|it| &*it.id).collect();
                let name = &self.name;
                let some = some.join(", ");
                let message = format!(
                    "{name} has several models. Name one, as in {name}:MODEL. It has: {some}."
                );
                Err(Failure::new(FailureKind::UnknownModel, message))
            }
        }
    }

    async fn models(&self, endpoint: &Endpoint) -> Result<Vec<ModelInfo>, Failure> {
        let mut listed = listing::fetch(endpoint).await?;
        if self.could_be_ollama() {
            let embedding_models = self.ollama.embedding_models(endpoint).await;
            listed.retain(|model| !embedding_models.contains(&model.id));
        }
        listed.retain(|model| !self.in_catalog(&model.id).is_some_and(|known| known.is_retired()));
        // Azure lists what could be deployed, and a request names a deployment.
        let listed =
            listed.into_iter().filter(|it| it.is_for_chat && self.kind != BackendKind::Azure);
        let info = |it: listing::Listed| ModelInfo {
            context_tokens: it.context_tokens.or_else(|| Some(self.in_catalog(&it.id)?.context)),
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
impl Backend for Provider {
    async fn installed(&self) -> Result<(), String> {
        let endpoint = self.endpoint.as_ref().map_err(Clone::clone)?;
        // Ollama is defined everywhere, so only an answer shows that this machine has it.
        if self.kind != BackendKind::Ollama {
            return Ok(());
        }
        let host = endpoint.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let connect =
            TcpStream::connect((host, endpoint.url.port_or_known_default().unwrap_or(80)));
        match tokio::time::timeout(LOOK_WITHIN, connect).await {
            Ok(Ok(_)) => Ok(()),
            _ => Err(format!(
                "Ollama is not running at {}. Run `ollama serve`, or set {}.",
                endpoint.place(),
                endpoint.url_setting
            )),
        }
    }

    async fn status(&self, _: &Arc<Scratch>) -> BackendStatus {
        let name = &self.name;
        let unready = |detail: &str, fix: &str| BackendStatus::unready(name, detail, fix);
        let endpoint = match (self.installed().await, &self.endpoint) {
            (_, Err(fix)) => return unready("not set up", fix),
            (Err(fix), _) => return unready("not found", &fix),
            (Ok(()), Ok(endpoint)) => endpoint,
        };
        let found = match self.models(endpoint).await {
            // Not every server lists its models.
            Err(failure) if failure.kind == FailureKind::Setup => {
                endpoint.find_route(self.api()).await.map(|()| Vec::new())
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
                    return unready("the key was refused", &endpoint.auth_fix(&failure));
                }
                FailureKind::NoCredit => {
                    return unready(&failure.message, "Add credit to the account.");
                }
                FailureKind::Setup => return unready(&failure.message, &endpoint.check_address()),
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
        let ready = BackendStatus::ready(name, format!("{found} at {}", endpoint.place()));
        BackendStatus { default_model: self.default_among(&models), models, ..ready }
    }

    fn price(&self, model: Option<&str>, request_tokens: u64) -> Option<Price> {
        let model = model.or(self.service.and_then(|service| service.default_model));
        if let Some(known) = model.and_then(|model| self.in_catalog(model)) {
            return Some(known.price(request_tokens));
        }
        let endpoint = self.endpoint.as_ref().ok()?;
        // A server nearby that wants a key may be a gateway to a paid service.
        let is_local = endpoint.is_nearby()
            && (self.kind == BackendKind::Ollama
                || (endpoint.key.is_none() && self.service.is_none()));
        (is_local && !model.is_some_and(|model| model.ends_with("cloud"))).then(Price::default)
    }

    async fn check_model(&self, model: &str) -> Option<UnknownModel> {
        if self.in_catalog(model).is_some() || self.kind == BackendKind::Azure {
            return None;
        }
        let listed = listing::fetch(self.endpoint.as_ref().ok()?).await.ok()?;
        UnknownModel::in_listing(model, &listed.into_iter().map(|it| it.id).collect::<Vec<_>>())
    }

    async fn sees_images(&self, model: Option<&str>) -> bool {
        let look = async {
            let endpoint = self.endpoint.as_ref().ok()?;
            let name = self.model(endpoint, model).await.ok()?;
            if let Some(known) = self.in_catalog(&name) {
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
        look.await.unwrap_or(false)
    }

    async fn open(&self, setup: Setup) -> Result<Box<dyn Conversation>, Failure> {
        let endpoint = self.endpoint.as_ref().map_err(setup_failure)?;
        let name = self.model(endpoint, setup.agent.model.as_deref()).await?;
        let open = async {
            let model = Model {
                ollama: if self.could_be_ollama() {
                    self.ollama.context_of(endpoint, &name).await?
                } else {
                    None
                },
                api: self.api(),
                provider: self.service.map(|service| service.provider),
                max_output: self
                    .in_catalog(&name)
                    .map(|known| known.output)
                    .filter(|tokens| *tokens > 0),
                name,
                endpoint: endpoint.clone(),
                dialects: self.dialects.clone(),
            };
            Exchange::open(&self.name, model, &self.env, setup).await
        };
        match open.await {
            Ok(exchange) => Ok(Box::new(exchange)),
            Err(failure) => Err(explain(failure, &self.name, "")),
        }
    }
}
