//! Sends requests to a code host's API. No redirect or link in a response is ever followed, so the
//! token can reach no other address.

use std::time::Duration;

use protocol::{
    CodeHostKind,
    text::{duration, headline},
};
use reqwest::{Method, StatusCode, header::HeaderMap};
use serde_json::Value;

use crate::{CodeHost, HostError, HostErrorKind, error::Result};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_PAGES: u32 = 200;
/// The wait that GitHub asks for between two writes.
const GITHUB_WRITE_INTERVAL: Duration = Duration::from_secs(1);
/// The wait after a rate limit that does not say when it ends.
const DEFAULT_RATE_LIMIT_SECONDS: u64 = 60;

pub(super) struct HostClient {
    host: CodeHost,
    /// The address that each route is relative to.
    pub root: String,
    token: Option<String>,
}

fn api_root(CodeHost { kind, url }: &CodeHost) -> String {
    match kind {
        CodeHostKind::GitHub if url == "https://github.com" || url.ends_with(".ghe.com") => {
            url.replacen("://", "://api.", 1)
        }
        CodeHostKind::GitHub => format!("{url}/api/v3"),
        CodeHostKind::GitLab => format!("{url}/api/v4"),
        CodeHostKind::Gitea => format!("{url}/api/v1"),
    }
}

fn number_in(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

/// Returns how long to wait, if the response is a rate limit. GitHub may send one as a 403.
fn rate_limit(status: StatusCode, headers: &HeaderMap, message: &str) -> Option<Duration> {
    let is_used_up = number_in(headers, "x-ratelimit-remaining") == Some(0);
    let is_limited = status == StatusCode::TOO_MANY_REQUESTS
        || (status == StatusCode::FORBIDDEN && (is_used_up || message.contains("rate limit")));
    let until_reset = || {
        let reset = number_in(headers, "x-ratelimit-reset").filter(|_| is_used_up)?;
        Some(reset.saturating_sub(jiff::Timestamp::now().as_second() as u64) + 1)
    };
    let seconds = number_in(headers, "retry-after").or_else(until_reset);
    is_limited.then(|| Duration::from_secs(seconds.unwrap_or(DEFAULT_RATE_LIMIT_SECONDS)))
}

impl HostClient {
    pub fn new(host: &CodeHost, token: Option<String>) -> Self {
        Self { host: host.clone(), root: api_root(host), token }
    }

    pub async fn get(&self, route: &str) -> Result<Value> {
        Ok(self.send(Method::GET, &format!("{}/{route}", self.root), None).await?.1)
    }

    pub async fn write(&self, method: Method, route: &str, body: Option<Value>) -> Result<()> {
        self.send(method, &format!("{}/{route}", self.root), body).await?;
        if self.host.kind == CodeHostKind::GitHub {
            tokio::time::sleep(GITHUB_WRITE_INTERVAL).await;
        }
        Ok(())
    }

    /// Returns the items on all the pages of a list.
    pub async fn list(&self, route: &str) -> Result<Vec<Value>> {
        let size = if self.host.kind == CodeHostKind::Gitea { "limit=50" } else { "per_page=100" };
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let url = format!("{}/{route}?{size}&page={page}", self.root);
            let (headers, body) = self.send(Method::GET, &url, None).await?;
            let Value::Array(on_page) = body else {
                return Err(self.error(HostErrorKind::Invalid, "did not answer with a list."));
            };
            let is_empty = on_page.is_empty();
            items.extend(on_page);
            let link = headers.get("link").and_then(|link| link.to_str().ok());
            // Some of Gitea's lists give only their total.
            let has_more = link.is_some_and(|link| link.contains("rel=\"next\""))
                || number_in(&headers, "x-total-count")
                    .is_some_and(|total| total > items.len() as u64);
            if is_empty || !has_more {
                return Ok(items);
            }
        }
        Err(self.error(
            HostErrorKind::Invalid,
            &format!("has over {MAX_PAGES} pages of comments on it."),
        ))
    }

    pub async fn send(
        &self,
        method: Method,
        url: &str,
        body: Option<Value>,
    ) -> Result<(HeaderMap, Value)> {
        let unreachable = |cause: String| {
            self.error(HostErrorKind::Unavailable, &format!("cannot be reached: {cause}."))
        };
        let client = sandbox::http_client(url).map_err(|error| unreachable(error.to_string()))?;
        let mut request = client.request(method, url).timeout(TIMEOUT);
        if self.host.kind == CodeHostKind::GitHub {
            request = request
                .header("accept", "application/vnd.github+json")
                .header("x-github-api-version", "2022-11-28");
        }
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        if let Some(body) = &body {
            request = request.json(body);
        }
        let failed = |error: reqwest::Error| unreachable(sandbox::root_cause(&error));
        let response = request.send().await.map_err(failed)?;
        let status = response.status();
        let headers = response.headers().clone();
        let body =
            serde_json::from_slice(&response.bytes().await.map_err(failed)?).unwrap_or_default();
        if status.is_success() {
            Ok((headers, body))
        } else {
            Err(self.refusal(status, &headers, &body))
        }
    }

    fn refusal(&self, status: StatusCode, headers: &HeaderMap, body: &Value) -> HostError {
        let parts = ["message", "error", "error_description", "errors"].map(|field| &body[field]);
        let parts = parts.iter().filter(|part| !part.is_null());
        let reason: Vec<String> = parts
            .map(|part| part.as_str().map_or_else(|| part.to_string(), str::to_owned))
            .collect();
        let reason = reason.join(" ");
        if let Some(wait) = rate_limit(status, headers, &reason) {
            let problem = format!(
                "has reached its rate limit, which ends in {}.",
                duration(wait.as_secs().saturating_mul(1_000))
            );
            return self.error(HostErrorKind::RateLimited(wait), &problem);
        }
        let (kind, advice) = match status.as_u16() {
            300..=399 => (
                HostErrorKind::Invalid,
                " It has moved, or needs a sign-in. Use its present address.",
            ),
            401 if self.token.is_some() => {
                (HostErrorKind::Invalid, " Check that the token is whole, and has not expired.")
            }
            401 | 403 => (HostErrorKind::Denied, ""),
            404 => (HostErrorKind::Missing, ""),
            408 | 500.. => (HostErrorKind::Unavailable, ""),
            _ => (HostErrorKind::Invalid, ""),
        };
        let reason =
            if reason.is_empty() { reason } else { format!(": {}", reason.trim_end_matches('.')) };
        self.error(kind, &format!("answered {status}{reason}.{advice}"))
    }

    /// Returns an error whose message is the host's name followed by `problem`.
    pub fn error(&self, kind: HostErrorKind, problem: &str) -> HostError {
        let problem = self
            .token
            .iter()
            .fold(problem.to_owned(), |text, token| text.replace(token, "[token]"));
        HostError::new(kind, format!("{} {}", self.host.kind.title(), headline(&problem, 500)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_github_has_its_api_in_its_own_place() {
        let root = |url| api_root(&CodeHost::new(CodeHostKind::GitHub, url).unwrap());
        assert_eq!(root(""), "https://api.github.com");
        assert_eq!(root("https://shop.ghe.com"), "https://api.shop.ghe.com");
        assert_eq!(root("https://git.example.com/"), "https://git.example.com/api/v3");
    }
}
