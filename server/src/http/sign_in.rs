//! Handles the forms that set and clear the sign-in cookie: signing in, accepting an invitation or
//! a password link, and signing out.

use std::net::SocketAddr;

use axum::{
    Extension,
    extract::{ConnectInfo, Path, State},
    http::request::Parts,
    response::{IntoResponse, Redirect, Response},
};
use engine::{COOKIE_LIFETIME, Engine, Result};

use super::{
    ServerState,
    extract::PostedForm,
    identity::{set_cookie, sign_in_cookie},
    pages,
    problem::HttpResult,
};

pub async fn sign_in(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    PostedForm(head, form): PostedForm,
) -> Response {
    let cookie = engine
        .team()
        .sign_in(form.get("name"), form.get("password"), &client_address(&site, &head))
        .await;
    finish_sign_in(&site, head, form, cookie).await
}

pub async fn welcome(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    Path(token): Path<String>,
    PostedForm(head, form): PostedForm,
) -> Response {
    let cookie =
        engine.team().accept_password_link(&token, form.get("name"), form.get("password")).await;
    finish_sign_in(&site, head, form, cookie).await
}

pub async fn sign_out(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
) -> HttpResult<Response> {
    engine.team().sign_out().await?;
    Ok((
        set_cookie(&site.exposure, sign_in_cookie(&site.exposure), "", 0),
        Redirect::to("/sign-in"),
    )
        .into_response())
}

async fn finish_sign_in(
    site: &ServerState,
    head: Parts,
    form: app::HtmlFormValues,
    cookie: Result<String>,
) -> Response {
    let value = match cookie {
        Ok(value) => value,
        Err(error) => return pages::refuse(site, head, error, form.without_passwords()).await,
    };
    signed_in(site, &value, COOKIE_LIFETIME, form.get("next"))
}

pub fn signed_in(
    site: &ServerState,
    cookie: &str,
    max_age: std::time::Duration,
    next: &str,
) -> Response {
    // Redirect only to a path on this server. Browsers treat `//host` and `/\host` as other sites.
    let is_local = next.starts_with('/')
        && !next.starts_with("//")
        && next.chars().all(|c| c.is_ascii_graphic() && c != '\\');
    let cookie =
        set_cookie(&site.exposure, sign_in_cookie(&site.exposure), cookie, max_age.as_secs());
    (cookie, Redirect::to(if is_local { next } else { "/" })).into_response()
}

/// Returns the client's IP address. Behind a proxy, this is the last address in `X-Forwarded-For`,
/// which the proxy itself added.
pub fn client_address(site: &ServerState, head: &Parts) -> String {
    let forwarded = head
        .headers
        .get_all("x-forwarded-for")
        .iter()
        .next_back()
        .filter(|_| site.exposure.public_origin.is_some());
    let forwarded =
        forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
    let direct = head.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
    forwarded.or(direct).map(|ip| ip.to_string()).unwrap_or_default()
}
