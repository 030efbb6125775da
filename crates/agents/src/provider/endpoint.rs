//! A server's address and key, and telling a wrong address from a refusal.

use std::{collections::BTreeMap, time::Duration};

use protocol::{BackendKind, Failure, FailureKind, text::headline};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use sandbox::{Refusal, http_client, root_cause};
use serde_json::{Value, json};
use url::{Host, Url};

use super::Api;
use crate::{
    cli::setup_failure,
    http::{failure_of, web_page},
    setting_advice,
    settings::{Access, WORKSPACE_HEADER},
};

pub(super) const LOOK_WITHIN: Duration = Duration::from_secs(5);
/// For a listing of models, or the description of one.
const DOCUMENT_BYTES: usize = 16_000_000;

#[derive(Clone)]
pub(super) struct Endpoint {
    /// The name of its backend.
    pub name: String,
    pub url: Url,
    /// Where the user sets `url`.
    pub url_setting: String,
    pub key: Option<String>,
    /// What to do about a key that is refused.
    pub key_fix: String,
    pub kind: BackendKind,
    /// The extra headers of each request. They replace any of ours that has the same name.
    pub headers: BTreeMap<String, String>,
}

impl Endpoint {
    pub fn new(name: &str, kind: BackendKind, access: Access) -> Result<Self, String> {
        let Access { url, url_setting, key, key_fix, headers } = access;
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            format!("The address of {name} is not a URL. Write it like http://localhost:8080/v1.")
        })?;
        Ok(Self { name: name.to_owned(), url, url_setting, key, key_fix, kind, headers })
    }

    /// `path` may end in a query.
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

    /// What to do about a request that was refused as unauthorised.
    pub fn auth_fix(&self, failure: &Failure) -> String {
        if !failure.message.contains(WORKSPACE_HEADER) {
            return self.key_fix.clone();
        }
        let flag = format!("--header {WORKSPACE_HEADER}:ID");
        format!(
            "Find the workspace's ID in Anthropic's console, and add it as a header: {}",
            setting_advice(&self.name, &flag)
        )
    }

    /// Whether it is on this machine or its own network.
    pub fn is_nearby(&self) -> bool {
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

    /// The same server, one level above `/v1`. `None` if the address does not end in that.
    pub fn above_v1(&self) -> Option<Self> {
        let mut above = self.clone();
        above.url.set_path(self.url.path().trim_end_matches('/').strip_suffix("/v1")?);
        Some(above)
    }

    /// A failure is of the kind `Setup` if the answer was not from a model's API.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let mut refusal = Refusal::read(response, self.key.as_deref().as_slice()).await;
        refusal.body = self.redact(&refusal.body);
        let status = refusal.status;
        let page = web_page(&refusal.body);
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

    /// The whole body of the answer to a small request.
    pub async fn fetch(&self, request: RequestBuilder) -> Result<String, Failure> {
        let mut response = self.send(request).await?;
        let mut body = Vec::new();
        while body.len() < DOCUMENT_BYTES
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

    /// Looks for the route that a turn takes, without calling a model.
    pub async fn find_route(&self, api: Api) -> Result<(), Failure> {
        let request = |method| self.request(method, &api.path("none"));
        let looked = request(Method::GET)?.timeout(LOOK_WITHIN).send().await;
        if looked.is_ok_and(|response| response.status() == StatusCode::METHOD_NOT_ALLOWED) {
            return Ok(());
        }
        // Some servers answer 404 for a wrong method.
        self.post_empty_request(api).await
    }

    /// A server that accepts the key refuses this request as invalid, and calls no model.
    pub async fn post_empty_request(&self, api: Api) -> Result<(), Failure> {
        let request = self.request(Method::POST, &api.path("none"))?;
        let body = self.fetch(request.timeout(LOOK_WITHIN).json(&json!({}))).await?;
        if body.contains("\"choices\"") { Ok(()) } else { Err(self.unexpected_body(&body)) }
    }

    /// For a successful answer whose `body` is not from a model's API.
    pub fn unexpected_body(&self, body: &str) -> Failure {
        let body = self.redact(body);
        self.unexpected_reply(
            &web_page(&body).unwrap_or_else(|| format!("\"{}\"", headline(&body, 120))),
        )
    }

    pub fn unexpected_reply(&self, what: &str) -> Failure {
        let message = format!("{} answered with {what}, and not as a model's API", self.place());
        Failure::new(FailureKind::Setup, message)
    }

    fn unreachable(&self, error: &reqwest::Error) -> Failure {
        let message = format!("{} cannot be reached: {}", self.place(), root_cause(error));
        Failure::new(FailureKind::Dropped, message)
    }

    /// `text` without the key or a header's value. A very short one may be part of any word.
    pub fn redact(&self, text: &str) -> String {
        let secrets = self.key.iter().chain(self.headers.values());
        let secrets = secrets.filter(|secret| secret.len() >= 8);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }

    /// The address without any password in it.
    pub fn place(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn check_address(&self) -> String {
        format!(
            "Check {} (an API's address usually ends in /v1), and any proxy in between.",
            self.url_setting
        )
    }
}
