//! Handing a request to the app's pages, to their server functions, or to MCP.

use app::Posted;
use axum::{
    Extension,
    body::Body,
    extract::{FromRequestParts, MatchedPath, RawPathParams, Request, State},
    http::{Method, StatusCode, request::Parts},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use engine::{Engine, Error};
use leptos::prelude::provide_context;

use super::{
    Route, Site, identity,
    problem::{self, Problem},
};
use crate::assets;

pub fn routes() -> impl Iterator<Item = Route> {
    let pages = app::page_paths().map(|path| ("GET", path, get(page)));
    let functions =
        leptos::server_fn::axum::server_fn_paths().map(|(path, _)| ("POST", path, post(page_data)));
    pages.chain(functions)
}

async fn page(State(site): State<Site>, request: Request) -> Response {
    render(&site, request.into_parts().0, Posted::Nothing).await
}

pub async fn missing(State(site): State<Site>, request: Request) -> Response {
    if request.method() == Method::GET && !problem::is_for_scripts(request.uri().path()) {
        // Only a plain path is led on, since a browser takes `//host` and `/\host` for other sites.
        let path = request.uri().path();
        let query = request.uri().query();
        let is_plain = |path: &&str| path[1.min(path.len())..].starts_with(char::is_alphanumeric);
        return match path.strip_suffix('/').filter(is_plain) {
            Some(path) => {
                let query = query.map(|query| format!("?{query}")).unwrap_or_default();
                Redirect::to(&format!("{path}{query}")).into_response()
            }
            None => page(State(site), request).await,
        };
    }
    Problem(Error::NotFound("There is no such route.".to_owned())).into_response()
}

fn context(site: &Site, head: &Parts, posted: Posted) -> impl Fn() + Clone + Send + Sync + use<> {
    let engine = head.extensions.get::<Engine>().unwrap_or(&site.engine).clone();
    let theme = identity::preferences(&head.headers);
    let visitor = app::Visitor::new(&engine, site.exposure.origin(&head.headers), &theme);
    move || {
        provide_context(engine.clone());
        provide_context(visitor.clone());
        provide_context(assets::description());
        provide_context(posted.clone());
    }
}

/// What the router made of the request's path.
async fn address(head: &mut Parts) -> app::Address {
    if head.uri.path().starts_with("/sign-in/") {
        return app::Address::sign_in();
    }
    let route = head.extensions.get::<MatchedPath>().map(|route| route.as_str().to_owned());
    let params = RawPathParams::from_request_parts(head, &()).await.ok();
    let name = params.iter().flatten().next().map(|(_, value)| value.to_owned());
    app::Address::new(route, name.unwrap_or_default(), &head.uri)
}

/// Renders the page for the request's path, whole, so that it reads before any script has loaded.
pub async fn render(site: &Site, mut head: Parts, posted: Posted) -> Response {
    head.method = Method::GET;
    let context = context(site, &head, posted);
    let address = address(&mut head).await;
    let context = move || {
        context();
        provide_context(address.clone());
    };
    leptos_axum::render_app_async_with_context(context, app::shell)(Request::from_parts(
        head,
        Body::empty(),
    ))
    .await
}

/// The page again, with why its form was not accepted.
pub async fn refuse(site: &Site, head: Parts, error: Error, form: app::Form) -> Response {
    let (status, detail) = Problem(error).describe();
    let error =
        protocol::InvalidInput { field: detail.field.unwrap_or_default(), message: detail.message };
    let status =
        if status == StatusCode::BAD_REQUEST { StatusCode::UNPROCESSABLE_ENTITY } else { status };
    (status, render(site, head, Posted::Refused { form, error }).await).into_response()
}

/// The pages' own server functions. They are not an API, and change with the pages.
async fn page_data(State(site): State<Site>, request: Request) -> impl IntoResponse {
    let (head, body) = request.into_parts();
    let context = context(&site, &head, Posted::Nothing);
    leptos_axum::handle_server_fns_with_context(context, Request::from_parts(head, body)).await
}

pub async fn mcp(
    State(site): State<Site>,
    Extension(engine): Extension<Engine>,
    request: Request,
) -> Response {
    let origin = site.exposure.origin(request.headers());
    crate::mcp::answer(engine, origin, site.shutdown.child_token(), request).await
}
