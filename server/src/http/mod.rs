//! The web server: pages, the API, the earlier Bun tool's routes, MCP, and health and metrics.
//!
//! A handler gets its [`Engine`] from the request, and that engine has the caller's rights. The
//! engine in the server's shared state has no rights at all.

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
mod post_review;
mod problem;
mod settings;
mod sign_in;
mod studies;
mod unread_body;
mod uploads;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware,
    routing::{MethodRouter, get, post},
};
use engine::{Caller, Engine};
use tokio_util::sync::CancellationToken;
use tower_http::{compression::CompressionLayer, limit::RequestBodyLimitLayer};

pub use self::guard::ServerReachabilitySettings;
use crate::assets;

/// The state that all request handlers share.
#[derive(Clone)]
struct ServerState {
    engine: Engine,
    exposure: ServerReachabilitySettings,
    shutdown: CancellationToken,
    waiters: openai::WaitingClients,
}

/// A route's method, path and handler. Outside the API, the router is built only from a list of
/// these, so that [`all_routes`] cannot miss a route.
type Route = (&'static str, &'static str, MethodRouter<ServerState>);

fn routes() -> Vec<Route> {
    let mut routes = vec![
        ("POST", "/new", post(new_session::submit)),
        ("POST", "/uploads", post(uploads::add)),
        ("GET", "/uploads/{upload}", get(uploads::text)),
        ("GET", "/uploads/{upload}/image", get(uploads::image)),
        ("POST", "/studies", post(studies::submit)),
        ("POST", "/settings", post(settings::submit)),
        ("POST", "/settings/accounts/{account}", post(settings::submit)),
        ("POST", "/settings/models", post(models::submit)),
        ("POST", "/settings/webhooks", post(settings::submit)),
        ("POST", "/settings/code-hosts", post(settings::submit)),
        ("POST", "/settings/retention", post(settings::submit)),
        ("POST", "/s/{id}/post", post(post_review::submit)),
        ("GET", "/sign-in/oidc", get(oidc::redirect_to_provider)),
        ("GET", oidc::CALLBACK, get(oidc::handle_callback)),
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

/// Returns every route, formatted as `METHOD PATH`.
pub fn all_routes() -> Vec<String> {
    let listed = routes().into_iter().map(|(method, path, _)| format!("{method} {path}"));
    let mut all: Vec<String> = listed.chain(api::operations()).collect();
    all.sort();
    all
}

/// Returns whether `part` is the first segment of any of the server's paths.
pub fn is_own_path(part: &str) -> bool {
    !part.is_empty() && all_routes().iter().any(|route| route.split('/').nth(1) == Some(part))
}

fn router(routes: impl IntoIterator<Item = Route>) -> Router<ServerState> {
    routes.into_iter().fold(Router::new(), |router, (_, path, handler)| router.route(path, handler))
}

pub fn dashboard(
    engine: &Engine,
    exposure: ServerReachabilitySettings,
    shutdown: CancellationToken,
) -> Router {
    // Leptos spawns its rendering tasks on this executor. The call fails only if the executor has
    // already been set.
    let _ = any_spawner::Executor::init_tokio();
    operations::start_metrics();
    let request_bytes = engine.host().config.limits.request_bytes;
    let site = ServerState {
        engine: engine.for_caller(Caller::Nobody),
        exposure: exposure.clone(),
        shutdown,
        waiters: Default::default(),
    };
    let base = exposure.base.clone();
    app::set_base(base.clone());
    let at_root = router(routes())
        .merge(api::router())
        .fallback(pages::not_found)
        .layer(middleware::from_fn_with_state(site.clone(), identity::identify))
        .with_state(site)
        .layer(DefaultBodyLimit::disable())
        .layer(RequestBodyLimitLayer::new(request_bytes))
        .layer(middleware::from_fn_with_state(request_bytes, guard::limit_request_size))
        .layer(middleware::from_fn_with_state(exposure, guard::require_same_origin))
        .layer(middleware::from_fn(problem::format_errors))
        .layer(CompressionLayer::new())
        .layer(middleware::map_request(unread_body::drain_in_background));
    if base.is_empty() {
        at_root
    } else {
        Router::new()
            .fallback_service(at_root)
            .layer(middleware::from_fn_with_state(base, base::handle_sub_path))
    }
}

/// Returns the router for a worker's health and metrics, which are served on loopback without
/// sign-in.
pub fn for_worker(engine: &Engine, shutdown: CancellationToken) -> Router {
    operations::start_metrics();
    let site = ServerState {
        engine: engine.clone(),
        exposure: ServerReachabilitySettings::default(),
        shutdown,
        waiters: Default::default(),
    };
    router(operations::routes()).layer(axum::Extension(engine.clone())).with_state(site).layer(
        middleware::from_fn_with_state(
            ServerReachabilitySettings::default(),
            guard::require_same_origin,
        ),
    )
}
