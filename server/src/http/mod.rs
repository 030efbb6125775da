//! The web server: pages, the API, the original tool's routes, MCP, and the routes that operators watch.
//!
//! A handler gets its [`Engine`] from the request, made for whoever is calling. The server's own has
//! no rights at all.

mod api;
mod base;
mod downloads;
mod encoded;
mod extract;
mod guard;
mod identity;
mod legacy;
mod live;
mod models;
mod new_session;
mod oidc;
mod openai;
mod operations;
mod pages;
mod peer;
mod problem;
mod settings;
mod sign_in;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware,
    routing::{MethodRouter, get, post},
};
use engine::{Caller, Engine};
use tokio_util::sync::CancellationToken;
use tower_http::{compression::CompressionLayer, limit::RequestBodyLimitLayer};

pub use self::guard::Exposure;
use crate::assets;

#[derive(Clone)]
struct Site {
    engine: Engine,
    exposure: Exposure,
    shutdown: CancellationToken,
    waiters: openai::Waiters,
}

/// A route's method, path and handler. The router is built from a list of these and from nothing
/// else, so that [`all_routes`] can miss none.
type Route = (&'static str, &'static str, MethodRouter<Site>);

fn routes() -> Vec<Route> {
    let mut routes = vec![
        ("POST", "/new", post(new_session::submit)),
        ("POST", "/settings", post(settings::submit)),
        ("POST", "/settings/models", post(models::submit)),
        ("POST", "/settings/webhooks", post(settings::submit)),
        ("POST", "/settings/retention", post(settings::submit)),
        ("GET", "/sign-in/oidc", get(oidc::leave)),
        ("GET", oidc::CALLBACK, get(oidc::come_back)),
        ("POST", "/sign-in", post(sign_in::sign_in)),
        ("POST", "/sign-out", post(sign_in::sign_out)),
        ("POST", "/welcome/{token}", post(sign_in::welcome)),
        ("GET", "/s/{id}/live", get(live::connect)),
        ("GET", "/s/{id}/download/{name}", get(downloads::document)),
        ("GET", "/s/{id}/files/{workspace}/{*path}", get(downloads::file)),
        ("GET", "/s/{id}/images/{digest}", get(downloads::image)),
        ("GET", "/shared/{id}/images/{digest}", get(downloads::image)),
        ("GET", "/shared/{id}/live", get(live::connect)),
        ("GET", "/shared/{id}/files/{workspace}/{*path}", get(downloads::file)),
        ("GET", "/assets/{hash}/{name}", get(assets::serve)),
        ("GET", "/api/v1/openapi.json", get(api::document)),
        ("GET", "/api/v1/docs", get(api::reference)),
        ("POST", "/mcp", post(pages::mcp)),
    ];
    routes.extend(pages::routes().chain(legacy::routes()).chain(operations::routes()));
    routes
}

/// Every route, as `METHOD PATH`.
pub fn all_routes() -> Vec<String> {
    let listed = routes().into_iter().map(|(method, path, _)| format!("{method} {path}"));
    let mut all: Vec<String> = listed.chain(api::operations()).collect();
    all.sort();
    all
}

/// Whether one of the server's paths starts with this part.
pub fn is_own_path(part: &str) -> bool {
    !part.is_empty() && all_routes().iter().any(|route| route.split('/').nth(1) == Some(part))
}

fn router(routes: impl IntoIterator<Item = Route>) -> Router<Site> {
    routes.into_iter().fold(Router::new(), |router, (_, path, handler)| router.route(path, handler))
}

pub fn dashboard(engine: &Engine, exposure: Exposure, shutdown: CancellationToken) -> Router {
    // Rendering spawns its tasks through this. It fails only if it has been done already.
    let _ = any_spawner::Executor::init_tokio();
    operations::start_metrics();
    let request_bytes = engine.host().config.limits.request_bytes;
    let site = Site {
        engine: engine.for_caller(Caller::Nobody),
        exposure: exposure.clone(),
        shutdown,
        waiters: Default::default(),
    };
    let base = exposure.base.clone();
    app::set_base(base.clone());
    let at_root = router(routes())
        .merge(api::router())
        .fallback(pages::missing)
        .layer(middleware::from_fn_with_state(site.clone(), identity::identify))
        .with_state(site)
        .layer(DefaultBodyLimit::disable())
        .layer(RequestBodyLimitLayer::new(request_bytes))
        .layer(middleware::from_fn_with_state(request_bytes, guard::check_size))
        .layer(middleware::from_fn_with_state(exposure, guard::check_origin))
        .layer(middleware::from_fn(problem::format_errors))
        .layer(CompressionLayer::new());
    if base.is_empty() {
        at_root
    } else {
        Router::new()
            .fallback_service(at_root)
            .layer(middleware::from_fn_with_state(base, base::under))
    }
}

/// A worker's health and metrics, on loopback and with no sign-in.
pub fn for_worker(engine: &Engine, shutdown: CancellationToken) -> Router {
    operations::start_metrics();
    let site = Site {
        engine: engine.clone(),
        exposure: Exposure::default(),
        shutdown,
        waiters: Default::default(),
    };
    router(operations::routes())
        .layer(axum::Extension(engine.clone()))
        .with_state(site)
        .layer(middleware::from_fn_with_state(Exposure::default(), guard::check_origin))
}
