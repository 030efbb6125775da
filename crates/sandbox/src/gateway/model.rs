//! Forwards an agent's requests to the model endpoint. The real credential is added here, outside
//! the sandbox.

use std::{
    io,
    sync::{Arc, Mutex},
};

use futures::{StreamExt, future::BoxFuture};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::{
    HeaderMap, Request, Response, StatusCode,
    body::{Frame, Incoming},
};

use serde_json::Value;

use super::{
    Body, error_response, full_body, http_client,
    observed::{GatewayResponseRecorder, Observer},
    root_cause, sealed, strip_hop_headers,
};

const MAX_REQUEST_BYTES: usize = 200_000_000;
const MAX_ERROR_BYTES: usize = 1_000_000;
const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "x-goog-api-key"];

pub type Headers = Vec<(&'static str, String)>;

/// An async function that returns the headers that authenticate a request.
pub type Credential = Arc<dyn Fn() -> BoxFuture<'static, Result<Headers, String>> + Send + Sync>;

/// The settings with which a gateway forwards requests to one model endpoint.
#[derive(Clone)]
pub struct GatewayForwardingRule {
    pub base_url: String,
    /// The paths below `base_url` that the agent may request. The rest of the provider's API is
    /// blocked. A `*` matches a model's name.
    pub paths: &'static [&'static str],
    /// The source of the authentication headers. If it returns several and the agent's request has
    /// some of them, only those are sent.
    pub credential: Credential,
    /// A function that repairs a request body that the agent is known to write incorrectly.
    pub repair: Option<fn(&mut Value)>,
    /// A channel that is notified of each model request that the gateway forwards. It is set for an
    /// agent that does not reliably report token usage or truncated replies itself.
    pub observer: Option<Observer>,
}

impl GatewayForwardingRule {
    pub fn new(base_url: String, paths: &'static [&'static str], credential: Credential) -> Self {
        Self { base_url, paths, credential, repair: None, observer: None }
    }

    fn allows(&self, path: &str) -> bool {
        let is_name =
            |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        self.paths.iter().any(|allowed| match allowed.split_once('*') {
            Some((start, end)) => path
                .strip_prefix(start)
                .and_then(|rest| rest.strip_suffix(end))
                .is_some_and(is_name),
            None => *allowed == path,
        })
    }
}

/// An error response from a model endpoint.
#[derive(Debug, Clone)]
pub struct UpstreamErrorResponse {
    pub status: u16,
    pub retry_after: Option<String>,
    pub body: String,
}

impl UpstreamErrorResponse {
    /// Reads an error response and redacts `secrets` from its body, since some servers echo an
    /// invalid key.
    pub async fn read(mut response: reqwest::Response, secrets: &[&str]) -> Self {
        let retry_after =
            response.headers().get("retry-after").and_then(|value| value.to_str().ok());
        let status = response.status().as_u16();
        let retry_after = retry_after.map(str::to_owned);
        let mut bytes = Vec::new();
        while bytes.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            bytes.extend_from_slice(&chunk);
        }
        let redact = |body: String, secret: &&str| body.replace(secret, "[redacted]");
        let secrets = secrets.iter().filter(|secret| secret.len() >= 8);
        Self {
            status,
            retry_after,
            body: secrets.fold(String::from_utf8_lossy(&bytes).into_owned(), redact),
        }
    }
}

/// Appends the path of `uri` to `base`, keeping the query strings of both.
fn join_url(base: &str, uri: &hyper::Uri) -> String {
    let (base, base_query) =
        base.split_once('?').map_or((base, None), |(base, base_query)| (base, Some(base_query)));
    let query = base_query.into_iter().chain(uri.query()).collect::<Vec<_>>().join("&");
    let mark = if query.is_empty() { "" } else { "?" };
    format!("{}{}{mark}{query}", base.trim_end_matches('/'), uri.path())
}

/// The part of a gateway that authenticates the agent's requests and forwards them to the model
/// endpoint.
pub(super) struct ModelProxy {
    route: GatewayForwardingRule,
    is_sealed: bool,
    client: reqwest::Client,
    pub token: String,
    refusal: Mutex<Option<UpstreamErrorResponse>>,
}

impl ModelProxy {
    pub fn new(route: GatewayForwardingRule, is_sealed: bool) -> io::Result<Self> {
        let token = format!("modelrunner-pass-{}", super::random_hex()?);
        Ok(Self {
            client: http_client(&route.base_url)?,
            route,
            is_sealed,
            token,
            refusal: Mutex::new(None),
        })
    }

    pub fn take_refusal(&self) -> Option<UpstreamErrorResponse> {
        self.refusal.lock().ok()?.take()
    }

    fn set_refusal(&self, refusal: Option<UpstreamErrorResponse>) {
        if let Ok(mut latest) = self.refusal.lock() {
            *latest = refusal;
        }
    }

    pub async fn forward(&self, request: Request<Incoming>) -> Response<Body> {
        // The token is required because other users of this machine can reach the port too.
        if !self.is_authenticated(request.headers()) {
            return error_response(
                StatusCode::UNAUTHORIZED,
                "the request does not carry this seat's pass",
            );
        }
        if !self.route.allows(request.uri().path()) {
            return error_response(
                StatusCode::NOT_FOUND,
                "a seat cannot use this part of the model API",
            );
        }
        let mut recording =
            GatewayResponseRecorder::begin(self.route.observer.as_ref(), request.uri().path());
        self.send(request, &mut recording).await.unwrap_or_else(|(status, reason)| {
            let body = serde_json::json!({"error": {"message": reason}}).to_string();
            let refusal =
                UpstreamErrorResponse { status: status.as_u16(), retry_after: None, body };
            recording.refused(&refusal);
            self.set_refusal(Some(refusal));
            error_response(status, &reason)
        })
    }

    fn is_authenticated(&self, headers: &HeaderMap) -> bool {
        let mut offered = KEY_HEADERS.into_iter().filter_map(|name| headers.get(name));
        offered.any(|value| value.as_bytes().ends_with(self.token.as_bytes()))
    }

    async fn send(
        &self,
        request: Request<Incoming>,
        recording: &mut GatewayResponseRecorder,
    ) -> Result<Response<Body>, (StatusCode, String)> {
        let (mut head, body) = request.into_parts();
        let body = Limited::new(body, MAX_REQUEST_BYTES).collect().await;
        let mut body =
            body.map_err(|error| (StatusCode::PAYLOAD_TOO_LARGE, error.to_string()))?.to_bytes();
        // The body is read first, because a refusal that leaves it unread can reset the connection.
        let mut credential =
            (self.route.credential)().await.map_err(|reason| (StatusCode::UNAUTHORIZED, reason))?;
        if self.is_sealed {
            let refusal =
                "this session has no access to the internet, through the model's service either";
            body = sealed::validate_request(head.uri.path(), &body)
                .ok_or((StatusCode::BAD_REQUEST, refusal.to_owned()))?
                .into();
        }
        if let Some(repair) = self.route.repair
            && let Ok(mut request) = serde_json::from_slice(&body)
        {
            repair(&mut request);
            body = request.to_string().into();
        }

        if credential.iter().any(|(name, _)| head.headers.contains_key(*name)) {
            credential.retain(|(name, _)| head.headers.contains_key(*name));
        }
        strip_hop_headers(&mut head.headers);
        for name in ["host", "content-length", "accept-encoding"].into_iter().chain(KEY_HEADERS) {
            head.headers.remove(name);
        }

        let url = join_url(&self.route.base_url, &head.uri);
        let outgoing = self.client.request(head.method, url).headers(head.headers).body(body);
        let outgoing =
            credential.iter().fold(outgoing, |request, (name, value)| request.header(*name, value));
        let upstream = outgoing.send().await.map_err(|error| {
            let cause = root_cause(&error);
            let host = error.url().and_then(|url| url.host_str()).unwrap_or("the model endpoint");
            (StatusCode::BAD_GATEWAY, format!("{host} cannot be reached: {cause}"))
        })?;

        let status = upstream.status();
        let mut headers = upstream.headers().clone();
        strip_hop_headers(&mut headers);
        headers.remove("content-length");
        headers.remove("set-cookie");
        let body = if status.is_success() {
            self.set_refusal(None);
            let mut recording = std::mem::take(recording);
            let frames = upstream.bytes_stream().map(move |chunk| {
                chunk
                    .inspect(|bytes| recording.add(bytes))
                    .map(Frame::data)
                    .map_err(io::Error::other)
            });
            StreamBody::new(frames).boxed_unsync()
        } else {
            let secrets: Vec<&str> =
                credential.iter().map(|(_, value)| value.trim_start_matches("Bearer ")).collect();
            let refusal = UpstreamErrorResponse::read(upstream, &secrets).await;
            recording.refused(&refusal);
            self.set_refusal(Some(refusal.clone()));
            full_body(refusal.body)
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_base_url_keeps_its_query() {
        for (base, uri, expected) in [
            ("https://h/v1/", "/responses", "https://h/v1/responses"),
            ("https://h/v1?version=2", "/responses", "https://h/v1/responses?version=2"),
            (
                "https://h?version=2",
                "/messages?beta=true",
                "https://h/messages?version=2&beta=true",
            ),
        ] {
            assert_eq!(super::join_url(base, &uri.parse().unwrap()), expected);
        }
    }
}
