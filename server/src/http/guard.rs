//! Any web page can make its visitor's browser call a local server. The middleware in this module
//! keeps such a page from starting or reading a session, and limits the size of requests.

use std::net::{IpAddr, SocketAddr};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use protocol::text::size;

/// The settings that determine who can reach the server. By default, only this machine can.
#[derive(Debug, Clone, Default)]
pub struct ServerReachabilitySettings {
    /// The origin of the proxy in front of the server, such as `https://debates.example.com`.
    pub public_origin: Option<String>,
    /// The sub-path under which the proxy offers the server, with no trailing `/`.
    pub base: String,
    /// The address that the server listens on.
    pub address: Option<SocketAddr>,
    /// Whether the operator has asked for sign-in, with `--require-sign-in` or by setting up single sign-on.
    pub is_sign_in_required: bool,
}

impl ServerReachabilitySettings {
    pub fn needs_sign_in(&self) -> bool {
        self.public_origin.is_some() || self.listens_beyond_loopback() || self.is_sign_in_required
    }

    pub fn listens_beyond_loopback(&self) -> bool {
        self.address.is_some_and(|address| !address.ip().is_loopback())
    }

    pub fn is_behind_tls(&self) -> bool {
        self.public_origin.as_ref().is_some_and(|origin| origin.starts_with("https:"))
    }

    /// Returns the base URL for links to this server, including any sub-path.
    pub fn origin(&self, headers: &HeaderMap) -> String {
        let host =
            headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost");
        self.public_origin.clone().unwrap_or_else(|| format!("http://{host}")) + &self.base
    }

    /// Returns whether the `Host` header is an IP address, localhost or the public host name, and
    /// not some other name that resolves to this server.
    pub fn is_own_host(&self, headers: &HeaderMap) -> bool {
        let host =
            headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let name_of = |address: &str| Some(url::Url::parse(address).ok()?.host()?.to_owned());
        match name_of(&format!("http://{host}")) {
            Some(url::Host::Domain(_)) if !is_loopback(host) => {
                self.public_origin.as_deref().and_then(name_of)
                    == name_of(&format!("http://{host}"))
            }
            other => other.is_some(),
        }
    }
}

/// Middleware that refuses cross-site requests, and adds security headers to other responses.
pub async fn require_same_origin(
    State(exposure): State<ServerReachabilitySettings>,
    request: Request,
    next: Next,
) -> Response {
    if let Err(refusal) = validate_origin(&exposure, request.headers(), request.method().is_safe())
    {
        return (StatusCode::FORBIDDEN, refusal).into_response();
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        // Pages set their own policy. Any other response may not run scripts or load anything.
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn validate_origin(
    exposure: &ServerReachabilitySettings,
    headers: &HeaderMap,
    only_reads: bool,
) -> Result<(), &'static str> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    // With DNS rebinding, another site's name resolves to this machine and its requests look
    // same-origin. That is harmless if sign-in is required, since the browser does not send the
    // sign-in cookie to that name.
    let host = text("host").filter(|host| exposure.needs_sign_in() || is_loopback(host));
    let host = host.ok_or("This server answers only to localhost and loopback addresses. Behind a proxy, start it with --public-url.")?;
    let is_own = |origin: &str| {
        let public = exposure.public_origin.as_deref();
        let may_be_direct = public.is_none() || is_loopback(origin.trim_start_matches("http://"));
        public.is_some_and(|public| origin.eq_ignore_ascii_case(public))
            || (may_be_direct && origin.eq_ignore_ascii_case(&format!("http://{host}")))
    };
    let foreign_origin = text("origin").is_some_and(|origin| !is_own(origin));
    let foreign_site = matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"));
    let follows_link = only_reads && text("sec-fetch-mode") == Some("navigate");
    if foreign_origin || (foreign_site && !follows_link) {
        return Err(
            "This server does not take requests from other sites' pages. If this is its own page behind a proxy, start the server with that page's address as --public-url.",
        );
    }
    Ok(())
}

/// Returns whether `host` is localhost or a loopback address. The port is ignored, since a tunnel
/// may change it.
fn is_loopback(host: &str) -> bool {
    let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else {
        return false;
    };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Middleware that refuses a request whose `Content-Length` is too large, before reading its body,
/// with a message that names the limit.
pub async fn limit_request_size(
    State(max_bytes): State<usize>,
    request: Request,
    next: Next,
) -> Response {
    let length = request
        .headers()
        .get(header::CONTENT_LENGTH)
        .and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    if length.is_none_or(|length| length <= max_bytes) {
        let response = next.run(request).await;
        // A body with no declared length is refused while it is read, with a message that does not
        // name the limit. That response is replaced below.
        if response.status() != StatusCode::PAYLOAD_TOO_LARGE {
            return response;
        }
    }
    let refusal = format!(
        "The request is over the limit of {} (limits.request_bytes).",
        size(max_bytes as u64)
    );
    (StatusCode::PAYLOAD_TOO_LARGE, refusal).into_response()
}
