//! Passes requests on to the app's pages, to their server functions, or to the MCP server.

use app::FormPostResult;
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
    Route, ServerState,
    extract::PostedForm,
    identity,
    problem::{self, HttpError},
};
use crate::assets;

pub fn routes() -> impl Iterator<Item = Route> {
    let pages = app::page_paths().map(|path| ("GET", path, get(page)));
    let functions =
        leptos::server_fn::axum::server_fn_paths().map(|(path, _)| ("POST", path, post(page_data)));
    pages.chain(functions)
}

async fn page(State(site): State<ServerState>, request: Request) -> Response {
    render(&site, request.into_parts().0, FormPostResult::Nothing).await
}

pub async fn not_found(State(site): State<ServerState>, request: Request) -> Response {
    if request.method() == Method::GET && !problem::is_for_scripts(request.uri().path()) {
        // A trailing slash is redirected away only if the path starts with a letter or a digit,
        // since a browser treats `//host` and `/\host` as other sites.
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
    HttpError(Error::NotFound("There is no such route.".to_owned())).into_response()
}

fn context(
    site: &ServerState,
    head: &Parts,
    posted: FormPostResult,
) -> impl Fn() + Clone + Send + Sync + use<> {
    let engine = head.extensions.get::<Engine>().unwrap_or(&site.engine).clone();
    let theme = identity::preferences(&head.headers);
    let mut visitor =
        app::CurrentUserContext::new(&engine, site.exposure.origin(&head.headers), &theme);
    visitor.utc_offset = identity::cookie(&head.headers, app::UTC_OFFSET_COOKIE)
        .and_then(|minutes| minutes.parse().ok());
    move || {
        provide_context(engine.clone());
        provide_context(visitor.clone());
        provide_context(assets::description());
        provide_context(posted.clone());
    }
}

/// Returns the route that the request matched, with its path parameter and its URI.
async fn address(head: &mut Parts) -> app::ParsedPageUrl {
    if head.uri.path().starts_with("/sign-in/") {
        return app::ParsedPageUrl::sign_in();
    }
    let route = head.extensions.get::<MatchedPath>().map(|route| route.as_str().to_owned());
    let params = RawPathParams::from_request_parts(head, &()).await.ok();
    let name = params.iter().flatten().next().map(|(_, value)| value.to_owned());
    app::ParsedPageUrl::new(route, name.unwrap_or_default(), &head.uri)
}

/// Renders the complete page for the request's path, so that it is readable before any script
/// loads.
pub async fn render(site: &ServerState, mut head: Parts, posted: FormPostResult) -> Response {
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

/// Renders the page again, with the submitted form and the reason that it was refused.
pub async fn refuse(
    site: &ServerState,
    head: Parts,
    error: Error,
    form: app::HtmlFormValues,
) -> Response {
    let (status, detail) = HttpError(error).describe();
    let error =
        protocol::InvalidInput { field: detail.field.unwrap_or_default(), message: detail.message };
    let status =
        if status == StatusCode::BAD_REQUEST { StatusCode::UNPROCESSABLE_ENTITY } else { status };
    (status, render(site, head, FormPostResult::Refused { form, error }).await).into_response()
}

/// Carries out a settings form once, and renders its page with the result. If the form is refused,
/// it comes back without its passwords, and with an encrypted stand-in for its key.
pub async fn perform_once<F>(
    site: &ServerState,
    engine: Engine,
    PostedForm(head, mut form): PostedForm,
    perform: impl FnOnce(Engine, app::HtmlFormValues) -> F,
) -> Response
where
    F: Future<Output = engine::Result<FormPostResult>> + Send + 'static,
{
    const ALREADY_DONE: &str = "That was done already, and was not done again. A token or a link is shown only \
                                once: if you have missed it, revoke it and make another.";

    let mut redacted = form.clone().without_passwords();
    let key = match engine.backends().unseal_typed_key(form.get("key")) {
        Ok(key) => key,
        Err(error) => return refuse(site, head, error, redacted).await,
    };
    if !key.is_empty() {
        form.set("key", &key);
    }
    match engine.do_once(redacted.key(), perform(engine.clone(), form)).await {
        Ok(done) => {
            render(site, head, done.unwrap_or_else(|| FormPostResult::done(ALREADY_DONE))).await
        }
        Err(error) => {
            if !key.is_empty()
                && let Ok(sealed) = engine.backends().seal_typed_key(&key)
            {
                redacted.set("key", &sealed);
            }
            refuse(site, head, error, redacted).await
        }
    }
}

/// Handles a call to one of the pages' server functions. These are not a stable API, and they
/// change with the pages.
async fn page_data(State(site): State<ServerState>, request: Request) -> impl IntoResponse {
    let (head, body) = request.into_parts();
    let context = context(&site, &head, FormPostResult::Nothing);
    leptos_axum::handle_server_fns_with_context(context, Request::from_parts(head, body)).await
}

pub async fn mcp(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    request: Request,
) -> Response {
    let origin = site.exposure.origin(request.headers());
    crate::mcp::serve_http(engine, origin, site.shutdown.child_token(), request).await
}
