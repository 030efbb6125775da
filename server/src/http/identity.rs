//! Identifies the caller of each request. On a server with sign-in, every path requires it unless
//! [`identify`] exempts that path.

use std::net::SocketAddr;

use axum::{
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, Method, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use engine::{Caller, Error, RequestCredentials};

use super::{
    ServerReachabilitySettings, ServerState,
    problem::{HttpError, is_for_scripts},
};

const IDENTIFY_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(8);
pub const THEME_COOKIE: &str = "modelrunner_theme";

/// Returns the name of the sign-in cookie. Over TLS, the `__Host-` prefix keeps a sibling subdomain
/// from setting the cookie.
pub fn sign_in_cookie(exposure: &ServerReachabilitySettings) -> &'static str {
    if exposure.is_behind_tls() { "__Host-modelrunner" } else { "modelrunner" }
}

pub fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

pub fn preferences(headers: &HeaderMap) -> String {
    cookie(headers, THEME_COOKIE).unwrap_or_default()
}

pub fn set_cookie(
    exposure: &ServerReachabilitySettings,
    name: &str,
    value: &str,
    seconds: u64,
) -> [(header::HeaderName, String); 1] {
    let cookie = Cookie::build((name, value))
        .path("/")
        .max_age(cookie::time::Duration::seconds(seconds as i64))
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(exposure.is_behind_tls());
    [(header::SET_COOKIE, cookie.to_string())]
}

fn credentials<'a>(
    path: &'a str,
    headers: &'a HeaderMap,
    cookie: Option<&'a str>,
) -> RequestCredentials<'a> {
    let bearer =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match (path.strip_prefix("/shared/"), bearer) {
        (Some(rest), _) => RequestCredentials::Share(rest.split('/').next().unwrap_or_default()),
        (_, Some((scheme, token))) if scheme.eq_ignore_ascii_case("bearer") => {
            RequestCredentials::Token(token.trim())
        }
        _ => cookie.map_or(RequestCredentials::None, RequestCredentials::Cookie),
    }
}

/// Returns the user's name and groups from a trusted proxy's headers. A header that appears twice
/// is ignored, because one copy may have come from the client.
fn named_by_proxy(site: &ServerState, request: &Request) -> Option<(String, Vec<String>)> {
    let settings = site.engine.host().config.sign_in.header.as_ref()?;
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>()?;
    let only = |name: &str| match Vec::from_iter(request.headers().get_all(name))[..] {
        [value] => Some(String::from_utf8_lossy(value.as_bytes()).into_owned()),
        _ => None,
    };
    let groups = settings.groups.as_deref().and_then(only).unwrap_or_default();
    let is_trusted = settings.trusts(peer.ip()) && site.exposure.is_own_host(request.headers());
    let name = only(&settings.name).filter(|name| is_trusted && !name.is_empty())?;
    let groups = groups.split(settings.group_separator());
    Some((name, groups.map(|group| group.trim().to_owned()).collect()))
}

/// Returns whether the connection comes from root or from the system user who runs the server.
fn is_from_own_user(site: &ServerState, request: &Request) -> bool {
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
    peer.zip(site.exposure.address)
        .is_some_and(|(peer, local)| super::peer::is_own_user(peer.0, local))
}

/// Middleware that adds an engine with the caller's rights to the request, or else refuses the
/// request or redirects it to the sign-in page.
pub async fn identify(
    State(site): State<ServerState>,
    mut request: Request,
    next: Next,
) -> Response {
    let path = request.uri().path();
    // These paths must respond even while the database is down.
    if ["/health", "/ready"].contains(&path) || path.starts_with("/assets/") {
        return next.run(request).await;
    }

    let cookie = cookie(request.headers(), sign_in_cookie(&site.exposure));
    let credentials = credentials(path, request.headers(), cookie.as_deref());
    let named = named_by_proxy(&site, &request).filter(|_| {
        matches!(credentials, RequestCredentials::None | RequestCredentials::Cookie(_))
    });
    let identify = async {
        match named {
            Some((name, groups)) => site.engine.team().identify_by_proxy(&name, groups).await,
            None => site.engine.identify(credentials, site.exposure.needs_sign_in()).await,
        }
    };
    let identified = tokio::time::timeout(IDENTIFY_TIMEOUT, identify).await;
    let engine = match identified
        .unwrap_or_else(|_| Err(Error::Unavailable("The database does not answer.".to_owned())))
    {
        Ok(engine) => engine,
        // An operator learns of a database outage from the metrics, so they are still served,
        // without the values that come from the database.
        Err(_) if path == "/metrics" && !site.exposure.needs_sign_in() => {
            return super::operations::without_database();
        }
        Err(error) => return HttpError(error).into_response(),
    };

    if matches!(engine.caller(), Caller::LocalUser) && !is_from_own_user(&site, &request) {
        let refusal = "This server has no accounts, so it answers only the user who started it. To let \
                       others in, that user can make an account with `modelrunner users add NAME`.";
        return HttpError(Error::Forbidden(refusal.to_owned())).into_response();
    }

    let is_public = path == "/sign-in"
        || path.starts_with("/sign-in/")
        || path.starts_with("/welcome/")
        || path.starts_with("/shared/");
    if matches!(engine.caller(), Caller::Nobody) && !is_public {
        let headers = request.headers();
        let is_get = request.method() == Method::GET;
        let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
        let is_form = accepted.is_some_and(|kinds| kinds.starts_with("text/html"));
        if (is_get || is_form) && !is_for_scripts(path) && !headers.contains_key(header::UPGRADE) {
            let has_page = is_get || app::page_paths().any(|page| page == path);
            let next = request
                .uri()
                .path_and_query()
                .filter(|_| has_page)
                .map_or("/", |next| next.as_str());
            // The browser has saved what was typed into the form, and restores it at this URL.
            let next = if !is_get && path == "/new" { "/new?unsent" } else { next };
            return Redirect::to(&format!("/sign-in?next={}", app::escape_for_url(next)))
                .into_response();
        }
        let refusal = match credentials {
            RequestCredentials::Token(_) => "This token is wrong or has been revoked.",
            _ => {
                "This server needs a sign-in. Send a token from its settings page as `Authorization: Bearer TOKEN`."
            }
        };
        return (
            [(header::WWW_AUTHENTICATE, "Bearer")],
            HttpError(Error::Unauthenticated(refusal.to_owned())),
        )
            .into_response();
    }

    request.extensions_mut().insert(engine);
    next.run(request).await
}
