//! Sends HTTP requests to a model server, and tells a wrong address apart from a refused request.

use std::{collections::BTreeMap, time::Duration};

use protocol::{BackendKind, Failure, FailureKind, text::headline};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use sandbox::{UpstreamErrorResponse, http_client, root_cause};
use serde_json::{Value, json};
use url::{Host, Url};

use super::ApiProtocol;
use crate::{
    cli::setup_failure,
    http::{describe_html_page, failure_of},
    setting_advice,
    settings::{ApiAddressAndKey, WORKSPACE_HEADER},
};

pub(super) const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// The limit on the size of a non-streamed response, such as a listing of models.
const MAX_DOCUMENT_BYTES: usize = 16_000_000;

#[derive(Clone)]
pub(super) struct HttpEndpoint {
    /// The name of the backend that this endpoint belongs to.
    pub name: String,
    pub url: Url,
    /// The name of the setting that `url` comes from, for use in error messages.
    pub url_setting: String,
    pub key: Option<String>,
    /// The advice to show if the key is rejected.
    pub key_advice: String,
    pub kind: BackendKind,
    /// The user's extra headers for each request. They replace any default header of the same name.
    pub headers: BTreeMap<String, String>,
}

impl HttpEndpoint {
    pub fn new(name: &str, kind: BackendKind, access: ApiAddressAndKey) -> Result<Self, String> {
        let ApiAddressAndKey { url, url_setting, key, key_advice, headers } = access;
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            format!("The address of {name} is not a URL. Write it like http://localhost:8080/v1.")
        })?;
        Ok(Self { name: name.to_owned(), url, url_setting, key, key_advice, kind, headers })
    }

    /// Builds an authenticated request for `path`, which may end in one query parameter.
    pub fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, Failure> {
        let mut url = self.url.clone();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        url.set_path(&format!("{}{path}", self.url.path().trim_end_matches('/')));
        if let Some((name, value)) = query.split_once('=') {
            url.query_pairs_mut().append_pair(name, value);
        }
        let mut request = http_client(url.as_str()).map_err(setup_failure)?.request(method, url);
        if self.kind == BackendKind::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        if let Some(key) = &self.key {
            request = match self.kind {
                BackendKind::Anthropic => request.header("x-api-key", key),
                BackendKind::Gemini => request.header("x-goog-api-key", key),
                BackendKind::Azure => request.header("api-key", key),
                _ => request.bearer_auth(key),
            };
        }
        let parse =
            |(name, value): (&String, &String)| Some((name.parse().ok()?, value.parse().ok()?));
        Ok(request.headers(self.headers.iter().filter_map(parse).collect()))
    }

    /// Returns the advice to show for a request that was refused as unauthorised.
    pub fn auth_advice(&self, failure: &Failure) -> String {
        if !failure.message.contains(WORKSPACE_HEADER) {
            return self.key_advice.clone();
        }
        let flag = format!("--header {WORKSPACE_HEADER}:ID");
        format!(
            "Find the workspace's ID in Anthropic's console, and add it as a header: {}",
            setting_advice(&self.name, &flag)
        )
    }

    /// Returns whether the server is on this machine or on the local network.
    pub fn is_local_network(&self) -> bool {
        match self.url.host() {
            Some(Host::Domain(name)) => {
                !name.contains('.')
                    || [".local", ".localhost", ".internal", ".lan"]
                        .iter()
                        .any(|end| name.ends_with(end))
            }
            Some(Host::Ipv4(address)) => {
                address.is_loopback() || address.is_private() || address.is_unspecified()
            }
            Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unique_local(),
            None => false,
        }
    }

    /// Returns this endpoint without the `/v1` that ends its address, or `None` if there is none.
    pub fn without_v1(&self) -> Option<Self> {
        let mut above = self.clone();
        above.url.set_path(self.url.path().trim_end_matches('/').strip_suffix("/v1")?);
        Some(above)
    }

    /// Sends `request`. A redirect or an error status that shows that the address is not a model's
    /// API gives a `Setup` failure.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let mut refusal =
            UpstreamErrorResponse::read(response, self.key.as_deref().as_slice()).await;
        refusal.body = self.redact(&refusal.body);
        let status = refusal.status;
        let page = describe_html_page(&refusal.body);
        let body = refusal.body.to_lowercase();
        let is_about_a_model =
            ["model", "deployment", "no endpoints", "provider"].iter().any(|it| body.contains(it));
        match (status, page) {
            (300..400, _) => Err(self.unexpected_reply(&format!("a redirect (HTTP {status})"))),
            (403..=405 | 501, Some(page)) => {
                Err(self.unexpected_reply(&format!("{page} (HTTP {status})")))
            }
            (404, _) if is_about_a_model => Err(failure_of(&refusal)),
            (404 | 405 | 501, _) => Err(self.unexpected_reply(&format!("HTTP {status}"))),
            _ => Err(failure_of(&refusal)),
        }
    }

    /// Sends `request` and returns the whole body of the response, which is expected to be small.
    pub async fn fetch(&self, request: RequestBuilder) -> Result<String, Failure> {
        let mut response = self.send(request).await?;
        let mut body = Vec::new();
        while body.len() < MAX_DOCUMENT_BYTES
            && let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(&error))?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    pub async fn fetch_json(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let body = self.fetch(request).await?;
        serde_json::from_str(&body).map_err(|_| self.unexpected_body(&body))
    }

    /// Verifies that the server has the route that a turn uses, without calling a model.
    pub async fn verify_route(&self, api: ApiProtocol) -> Result<(), Failure> {
        let request = |method| self.request(method, &api.path("none"));
        let probe = request(Method::GET)?.timeout(PROBE_TIMEOUT).send().await;
        if probe.is_ok_and(|response| response.status() == StatusCode::METHOD_NOT_ALLOWED) {
            return Ok(());
        }
        // Some servers answer a GET with 404 even though the route exists, so a POST is tried next.
        self.post_empty_request(api).await
    }

    /// Tests the route and the key by posting an empty request. A server that accepts the key
    /// rejects the request as invalid, and calls no model.
    pub async fn post_empty_request(&self, api: ApiProtocol) -> Result<(), Failure> {
        let request = self.request(Method::POST, &api.path("none"))?;
        let body = self.fetch(request.timeout(PROBE_TIMEOUT).json(&json!({}))).await?;
        if body.contains("\"choices\"") { Ok(()) } else { Err(self.unexpected_body(&body)) }
    }

    /// Returns the failure for a successful response whose `body` is not from a model's API.
    pub fn unexpected_body(&self, body: &str) -> Failure {
        let body = self.redact(body);
        self.unexpected_reply(
            &describe_html_page(&body).unwrap_or_else(|| format!("\"{}\"", headline(&body, 120))),
        )
    }

    pub fn unexpected_reply(&self, what: &str) -> Failure {
        let message = format!("{} answered with {what}, and not as a model's API", self.origin());
        Failure::new(FailureKind::Setup, message)
    }

    fn unreachable(&self, error: &reqwest::Error) -> Failure {
        let message = format!("{} cannot be reached: {}", self.origin(), root_cause(error));
        Failure::new(FailureKind::Dropped, message)
    }

    /// Returns `text` with the key and the extra headers' values redacted. Very short values are
    /// left alone, since they could be part of an ordinary word.
    pub fn redact(&self, text: &str) -> String {
        let secrets = self.key.iter().chain(self.headers.values());
        let secrets = secrets.filter(|secret| secret.len() >= 8);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }

    /// Returns the scheme, host and port, which are safe to show because they include no password.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn address_advice(&self) -> String {
        format!(
            "Check {} (an API's address usually ends in /v1), and any proxy in between.",
            self.url_setting
        )
    }
}
