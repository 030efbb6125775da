//! Sends requests to one model on one server, adjusting them until the server accepts them.

use protocol::{Failure, FailureKind};
use reqwest::Method;
use serde_json::Value;

use super::{
    api::{ApiProtocol, ModelRequest},
    chat,
    dialect::ProviderQuirksCache,
    endpoint::HttpEndpoint,
    ollama::OllamaContextWindow,
    output_limit::{self, LoweredOutputLimit},
    stream::ResponseStream,
};

const NO_TOOLS: &str = "Your tools are not available after all. Reply from what you are sent, and say \
                        what you could not check.";

pub(super) struct HttpModelClient {
    pub name: String,
    pub api: ApiProtocol,
    /// The provider's name in the price table, if it is known.
    pub provider: Option<&'static str>,
    /// The model's maximum number of output tokens, if it is known.
    pub max_output: Option<u64>,
    pub endpoint: HttpEndpoint,
    pub dialects: ProviderQuirksCache,
    /// The conversation's context window, if the server offers Ollama's own API.
    pub ollama: Option<OllamaContextWindow>,
}

impl HttpModelClient {
    /// Sends `request`, and adjusts and resends it for as long as each refusal names something that
    /// can be changed. A refused request is not billed.
    pub async fn send(
        &mut self,
        request: &ModelRequest<'_>,
    ) -> Result<ResponseStream<'_>, Failure> {
        let mut dialect = self.dialects.of(&self.name);
        let max_output = dialect.max_output.or(self.max_output);
        let mut limit = output_limit::initial(self.api, self.provider, max_output, request.effort);
        let (response, api) = loop {
            let api = match self.api {
                _ if self.ollama.is_some() => ApiProtocol::Ollama,
                ApiProtocol::Chat if dialect.needs_responses => ApiProtocol::Responses,
                configured => configured,
            };
            let path = api.path(&self.name);
            let mut request = ModelRequest { output_limit: limit, ..request.clone() };
            let system_without_tools;
            if dialect.refuses_tools && !request.tools.is_empty() {
                system_without_tools = format!("{}\n\n{NO_TOOLS}", request.system);
                request = ModelRequest {
                    system: &system_without_tools,
                    tools: &[],
                    may_call_tools: false,
                    ..request
                };
            }
            let mut body = api.body(&self.name, &request, &dialect);
            if api == ApiProtocol::Chat {
                self.add_provider_fields(&mut body, &request);
            }
            let endpoint = match &mut self.ollama {
                Some(context) => {
                    context.fit(&mut body).await?;
                    &context.endpoint
                }
                None => &self.endpoint,
            };
            let refusal =
                match endpoint.send(endpoint.request(Method::POST, &path)?.json(&body)).await {
                    Ok(response) => break (response, api),
                    Err(refusal) => refusal,
                };

            match limit.and_then(|sent| output_limit::lowered(&refusal, sent)) {
                Some(LoweredOutputLimit::ForModel(lower)) => {
                    limit = Some(lower);
                    dialect.max_output = limit;
                    self.dialects.store(&self.name, &dialect);
                    continue;
                }
                Some(LoweredOutputLimit::ForRequest(lower)) => {
                    limit = Some(lower);
                    continue;
                }
                None => {}
            }
            if dialect.adapt(&refusal, request.effort) {
                tracing::info!(model = self.name, %refusal, "request changed after a refusal");
                self.dialects.store(&self.name, &dialect);
                continue;
            }
            match (refusal.kind, &mut self.ollama) {
                // A proxy may pass on only some of Ollama's routes, so the request is retried
                // through the OpenAI-compatible API.
                (FailureKind::Setup, Some(_)) => self.ollama = None,
                (_, Some(context)) => context.adapt(refusal)?,
                (FailureKind::Setup, None) if api != self.api => {
                    dialect.needs_responses = false;
                    self.dialects.store(&self.name, &dialect);
                    let message =
                        format!("{} needs the Responses API, but at {path} {refusal}", self.name);
                    return Err(Failure::new(FailureKind::Setup, message));
                }
                (_, None) => return Err(refusal),
            }
        };
        Ok(ResponseStream { response, api, endpoint: &self.endpoint })
    }

    /// Adds the chat completions fields that only some providers accept, or that they name
    /// differently.
    fn add_provider_fields(&self, body: &mut Value, request: &ModelRequest) {
        if let Some(limit) = request.output_limit {
            let is_groq = self.provider == Some("groq");
            body[if is_groq { "max_completion_tokens" } else { "max_tokens" }] = limit.into();
        }
        if self.provider == Some("openrouter") && self.name.contains("anthropic/") {
            chat::add_cache_markers(body, request.is_last);
        }
    }
}
