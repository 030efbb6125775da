//! Finding out who is calling. Every path that is not named here needs a sign-in.

use std::net::SocketAddr;

use axum::{
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, Method, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use engine::{Caller, Credentials, Error};

use super::{
    Exposure, Site,
    problem::{Problem, is_for_scripts},
};

const ANSWER_WITHIN: std::time::Duration = std::time::Duration::from_secs(8);
pub const THEME_COOKIE: &str = "modelrunner_theme";

/// Over TLS, the prefix keeps a neighbouring subdomain from setting it.
pub fn sign_in_cookie(exposure: &Exposure) -> &'static str {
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
    exposure: &Exposure,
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
) -> Credentials<'a> {
    let bearer =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match (path.strip_prefix("/shared/"), bearer) {
        (Some(rest), _) => Credentials::Share(rest.split('/').next().unwrap_or_default()),
        (_, Some((scheme, token))) if scheme.eq_ignore_ascii_case("bearer") => {
            Credentials::Token(token.trim())
        }
        _ => cookie.map_or(Credentials::None, Credentials::Cookie),
    }
}

/// The name and the groups in a trusted proxy's headers. A header that came twice may be the client's too.
fn named_by_proxy(site: &Site, request: &Request) -> Option<(String, Vec<String>)> {
    let settings = site.engine.host().config.sign_in.header.as_ref()?;
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>()?;
    let only = |name: &str| match Vec::from_iter(request.headers().get_all(name))[..] {
        [value] => Some(String::from_utf8_lossy(value.as_bytes()).into_owned()),
        _ => None,
    };
    let groups = settings.groups.as_deref().and_then(only).unwrap_or_default();
    let is_believed = settings.believes(peer.ip()) && site.exposure.is_own_host(request.headers());
    let name = only(&settings.name).filter(|name| is_believed && !name.is_empty())?;
    let groups = groups.split(settings.group_separator());
    Some((name, groups.map(|group| group.trim().to_owned()).collect()))
}

fn is_from_own_user(site: &Site, request: &Request) -> bool {
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
    peer.zip(site.exposure.address)
        .is_some_and(|(peer, local)| super::peer::is_own_user(peer.0, local))
}

pub async fn identify(State(site): State<Site>, mut request: Request, next: Next) -> Response {
    let path = request.uri().path();
    // These must answer while the database does not.
    if ["/health", "/ready"].contains(&path) || path.starts_with("/assets/") {
        return next.run(request).await;
    }
    let cookie = cookie(request.headers(), sign_in_cookie(&site.exposure));
    let credentials = credentials(path, request.headers(), cookie.as_deref());
    let named = named_by_proxy(&site, &request)
        .filter(|_| matches!(credentials, Credentials::None | Credentials::Cookie(_)));
    let identify = async {
        match named {
            Some((name, groups)) => site.engine.team().vouched_for(&name, groups).await,
            None => site.engine.identify(credentials, site.exposure.needs_sign_in()).await,
        }
    };
    let identified = tokio::time::timeout(ANSWER_WITHIN, identify).await;
    let engine = match identified
        .unwrap_or_else(|_| Err(Error::Setup("The database does not answer.".to_owned())))
    {
        Ok(engine) => engine,
        // Metrics are how an operator learns of it, and then hold nothing from the database.
        Err(_) if path == "/metrics" && !site.exposure.needs_sign_in() => {
            return super::operations::without_database();
        }
        Err(error) => return Problem(error).into_response(),
    };
    if matches!(engine.caller(), Caller::LocalUser) && !is_from_own_user(&site, &request) {
        let refusal = "This server has no accounts, so it answers only the user who started it. To let \
                       others in, that user can make an account with `modelrunner users add NAME`.";
        return Problem(Error::Forbidden(refusal.to_owned())).into_response();
    }
    let is_open = path == "/sign-in"
        || path.starts_with("/sign-in/")
        || path.starts_with("/welcome/")
        || path.starts_with("/shared/");
    if matches!(engine.caller(), Caller::Nobody) && !is_open {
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
            // The page has kept what was typed, and puts it back at this address.
            let next = if !is_get && path == "/new" { "/new?unsent" } else { next };
            return Redirect::to(&format!("/sign-in?next={}", app::escape_for_url(next)))
                .into_response();
        }
        let refusal = match credentials {
            Credentials::Token(_) => "This token is wrong or has been revoked.",
            _ => {
                "This server needs a sign-in. Send a token from its settings page as `Authorization: Bearer TOKEN`."
            }
        };
        return (
            [(header::WWW_AUTHENTICATE, "Bearer")],
            Problem(Error::Unauthenticated(refusal.to_owned())),
        )
            .into_response();
    }
    request.extensions_mut().insert(engine);
    next.run(request).await
}
