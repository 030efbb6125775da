//! Any web page can make its visitor's browser call a local server. These checks keep it from
//! starting a session or reading one.

use std::net::{IpAddr, SocketAddr};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use protocol::text::size;

/// Who can reach the server. By default, only this machine.
#[derive(Debug, Clone, Default)]
pub struct Exposure {
    /// The origin of a proxy in front of it, such as `https://debates.example.com`.
    pub public_origin: Option<String>,
    /// The path under which that proxy serves it, with no `/` at its end.
    pub base: String,
    /// The address that the server listens on.
    pub address: Option<SocketAddr>,
    /// Whether the operator has asked for sign-in, with `--require-sign-in` or by setting up single sign-on.
    pub is_sign_in_required: bool,
}

impl Exposure {
    pub fn needs_sign_in(&self) -> bool {
        self.public_origin.is_some() || self.listens_beyond_loopback() || self.is_sign_in_required
    }

    pub fn listens_beyond_loopback(&self) -> bool {
        self.address.is_some_and(|address| !address.ip().is_loopback())
    }

    pub fn is_behind_tls(&self) -> bool {
        self.public_origin.as_ref().is_some_and(|origin| origin.starts_with("https:"))
    }

    /// What a link to this server starts with.
    pub fn origin(&self, headers: &HeaderMap) -> String {
        let host =
            headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost");
        self.public_origin.clone().unwrap_or_else(|| format!("http://{host}")) + &self.base
    }

    /// Whether a request was meant for this server, and not for a foreign name that leads to it.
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

pub async fn check_origin(
    State(exposure): State<Exposure>,
    request: Request,
    next: Next,
) -> Response {
    if let Err(refusal) = judge(&exposure, request.headers(), request.method().is_safe()) {
        return (StatusCode::FORBIDDEN, refusal).into_response();
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        // Pages set a policy of their own. Nothing else may run or load anything.
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn judge(exposure: &Exposure, headers: &HeaderMap, only_reads: bool) -> Result<(), &'static str> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    // A foreign name can be made to resolve to this machine, and is then its own origin. That gains
    // nothing against a sign-in, since the browser sends that name no cookie.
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

/// Any port, since a tunnel may change it.
fn is_loopback(host: &str) -> bool {
    let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else {
        return false;
    };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Refuses a request that says it is too large before any of it is read, and names the limit.
pub async fn check_size(State(most): State<usize>, request: Request, next: Next) -> Response {
    let length = request
        .headers()
        .get(header::CONTENT_LENGTH)
        .and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    if length.is_none_or(|length| length <= most) {
        let response = next.run(request).await;
        // A body of unstated length is cut off where it is read, with no word of the limit.
        if response.status() != StatusCode::PAYLOAD_TOO_LARGE {
            return response;
        }
    }
    let refusal =
        format!("The request is over the limit of {} (limits.request_bytes).", size(most as u64));
    (StatusCode::PAYLOAD_TOO_LARGE, refusal).into_response()
}
