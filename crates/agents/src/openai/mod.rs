//! Any server that speaks OpenAI's chat completions: Ollama, llama.cpp, vLLM, OpenRouter.
//!
//! The request is made by hand because the client libraries drop what the engine depends on:
//! `Retry-After`, the error's own fields and each server's name for thinking.

mod chat;
pub(crate) mod reader;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use protocol::{BackendStatus, Failure, FailureKind};
use sandbox::{Refusal, Scratch, http_client, root_cause};
use serde_json::Value;
use tokio::net::TcpStream;
use url::Url;

use crate::{
    Backend, BackendSettings, Conversation, Environment, Setup,
    cli::setup_failure,
    http::{explain, failure_of},
    reading::{items_of, text_of},
};

const LOOK_WITHIN: Duration = Duration::from_secs(5);

pub(crate) struct OpenAi {
    name: String,
    /// An error that says how to set the backend up, if nobody has.
    endpoint: Result<Endpoint, String>,
    env: Environment,
}

#[derive(Clone)]
struct Endpoint {
    url: Url,
    key: Option<String>,
    key_variable: Option<String>,
}

impl Endpoint {
    fn request(
        &self,
        method: reqwest::Method,
        path: &str,
    ) -> Result<reqwest::RequestBuilder, Failure> {
        let mut url = self.url.clone();
        url.set_path(&format!("{}{path}", self.url.path().trim_end_matches('/')));
        let request = http_client(url.as_str()).map_err(setup_failure)?.request(method, url);
        Ok(self.key.iter().fold(request, |request, key| request.bearer_auth(key)))
    }

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<reqwest::Response, Failure> {
        let response = request.send().await.map_err(|error| {
            let cause = root_cause(&error);
            Failure::new(
                FailureKind::Dropped,
                format!("{} cannot be reached: {cause}", self.place()),
            )
        })?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(failure_of(&Refusal::read(response, self.key.as_deref().as_slice()).await))
    }

    async fn models(&self) -> Result<Vec<String>, Failure> {
        let response =
            self.send(self.request(reqwest::Method::GET, "/models")?.timeout(LOOK_WITHIN)).await?;
        let listing: Value = response.json().await.unwrap_or_default();
        Ok(items_of(&listing["data"])
            .iter()
            .map(|model| text_of(&model["id"]).to_owned())
            .collect())
    }

    /// The address without any password in it.
    fn place(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    fn sign_in(&self) -> String {
        match &self.key_variable {
            Some(variable) => format!("Check {variable}."),
            None => "Set `api_key_env` for this backend in config.toml.".to_owned(),
        }
    }
}

impl OpenAi {
    pub fn new(name: &str, settings: &BackendSettings, env: &Environment) -> Result<Self, String> {
        let key_variable = settings
            .api_key_env
            .clone()
            .or((name == "openai").then(|| "OPENAI_API_KEY".to_owned()));
        let key = key_variable.as_deref().and_then(|variable| env.get(variable)).map(str::to_owned);
        let own = settings.base_url.clone();
        let url = match name {
            "openai" => (env.get("OPENAI_BASE_URL").map(str::to_owned).or(own))
                .or(key.is_some().then(|| "https://api.openai.com/v1".to_owned())),
            "ollama" => {
                (env.get("OLLAMA_HOST").map(ollama_url).or(own)).or(Some(ollama_url("127.0.0.1")))
            }
            _ => Some(own.ok_or_else(|| format!("[backends.{name}] needs a base_url."))?),
        };
        let endpoint = match url.map(|url| Url::parse(&url)) {
            None => Err(
                "The openai backend is not set up. Set OPENAI_BASE_URL, OPENAI_API_KEY or both."
                    .to_owned(),
            ),
            Some(Ok(url)) if matches!(url.scheme(), "http" | "https") => {
                Ok(Endpoint { url, key, key_variable })
            }
            Some(_) => Err(format!(
                "The address of {name} is not a URL. Write it like http://localhost:8080/v1."
            )),
        };
        Ok(Self { name: name.to_owned(), endpoint, env: env.clone() })
    }

    /// The seat's model or, if it names none, the only one that the server has.
    async fn model(&self, endpoint: &Endpoint, setup: &Setup) -> Result<String, Failure> {
        if let Some(model) = &setup.agent.model {
            return Ok(model.clone());
        }
        match &endpoint.models().await.unwrap_or_default()[..] {
            // A server that lists no models usually has one, and takes any name for it.
            [] => Ok("default".to_owned()),
            [only] => Ok(only.clone()),
            several => {
                let (name, some) = (&self.name, several[..several.len().min(8)].join(", "));
                let message = format!(
                    "{name} has several models. Name one, as in {name}:MODEL. It has: {some}."
                );
                Err(Failure::new(FailureKind::UnknownModel, message))
            }
        }
    }
}

/// `OLLAMA_HOST` is a host, a host and port, or a URL.
fn ollama_url(host: &str) -> String {
    let host = host.trim_end_matches('/').trim_end_matches("/v1");
    match (host.contains("://"), host.contains(':')) {
        (true, _) => format!("{host}/v1"),
        (false, true) => format!("http://{host}/v1"),
        (false, false) => format!("http://{host}:11434/v1"),
    }
}

#[async_trait]
impl Backend for OpenAi {
    async fn installed(&self) -> Result<(), String> {
        let endpoint = self.endpoint.as_ref().map_err(Clone::clone)?;
        // Ollama is defined everywhere, so only an answer shows that this machine has it.
        if self.name != "ollama" {
            return Ok(());
        }
        let host = endpoint.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let connect =
            TcpStream::connect((host, endpoint.url.port_or_known_default().unwrap_or(80)));
        match tokio::time::timeout(LOOK_WITHIN, connect).await {
            Ok(Ok(_)) => Ok(()),
            _ => Err(format!(
                "Ollama is not running at {}. Run `ollama serve`, or set OLLAMA_HOST.",
                endpoint.place()
            )),
        }
    }

    async fn status(&self, _: &Arc<Scratch>) -> BackendStatus {
        let name = &self.name;
        let endpoint = match (self.installed().await, &self.endpoint) {
            (Ok(()), Ok(endpoint)) => endpoint,
            (missing, _) => {
                return BackendStatus::unready(
                    name,
                    "not found",
                    missing.err().unwrap_or_default(),
                );
            }
        };
        match endpoint.models().await {
            Ok(models) => {
                let count = protocol::text::count(models.len() as u64, "model");
                BackendStatus::ready(name, format!("{count} at {}", endpoint.place()))
            }
            Err(failure) => match failure.kind {
                FailureKind::Auth => {
                    BackendStatus::unready(name, "the key was refused", endpoint.sign_in())
                }
                FailureKind::Dropped => BackendStatus::unready(
                    name,
                    failure.message,
                    "Start the server, or correct its address.",
                ),
                _ => BackendStatus::ready(name, format!("answers at {}", endpoint.place())),
            },
        }
    }

    async fn open(&self, setup: Setup) -> Result<Box<dyn Conversation>, Failure> {
        let endpoint = self.endpoint.as_ref().map_err(setup_failure)?;
        let model = self.model(endpoint, &setup).await?;
        match chat::Chat::open(&self.name, endpoint, model, &self.env, setup).await {
            Ok(chat) => Ok(Box::new(chat)),
            Err(failure) => Err(explain(failure, &self.name, "")),
        }
    }
}
