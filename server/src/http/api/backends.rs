//! The routes that list, add, test and remove backends, and that manage the price table.

use axum::{Extension, Json, extract::Path, http::StatusCode};
use engine::Engine;
use protocol::{
    BackendStatus, BackendTestResult, PriceTableStatus, ReplacePriceTableRequest,
    SaveBackendRequest,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{ServerState, extract::JsonBody, problem::HttpResult};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(list_backends, add_backend))
        .routes(routes!(remove_backend))
        .routes(routes!(test_backend))
        .routes(routes!(get_prices, refresh_prices))
}

/// List the backends with their models, and how to set up those that are not ready
#[utoipa::path(get, path = "/backends", tag = "Backends", responses((status = 200, description = "The server's and its workers'", body = Vec<BackendStatus>)))]
async fn list_backends(
    Extension(engine): Extension<Engine>,
) -> HttpResult<Json<Vec<BackendStatus>>> {
    Ok(Json(engine.backend_statuses().await?))
}

/// Show which price table is in use
#[utoipa::path(get, path = "/prices", tag = "Backends", responses((status = 200, description = "Its source and date", body = PriceTableStatus)))]
async fn get_prices(Extension(engine): Extension<Engine>) -> HttpResult<Json<PriceTableStatus>> {
    Ok(Json(engine.backends().price_status().await?))
}

/// Replace the price table with the latest from models.dev, or with an uploaded one. Admins only
#[utoipa::path(post, path = "/prices", tag = "Backends", request_body = ReplacePriceTableRequest, responses((status = 200, description = "The new table's source and date", body = PriceTableStatus)))]
async fn refresh_prices(
    Extension(engine): Extension<Engine>,
    JsonBody(refresh): JsonBody<ReplacePriceTableRequest>,
) -> HttpResult<Json<PriceTableStatus>> {
    Ok(Json(engine.backends().refresh_prices(refresh).await?))
}

/// Add a backend, or change one. Admins only
#[utoipa::path(post, path = "/backends", tag = "Backends", request_body = SaveBackendRequest, responses((status = 201, description = "Its state", body = BackendStatus)))]
async fn add_backend(
    Extension(engine): Extension<Engine>,
    JsonBody(new): JsonBody<SaveBackendRequest>,
) -> HttpResult<(StatusCode, Json<BackendStatus>)> {
    Ok((StatusCode::CREATED, Json(engine.backends().add(new).await?)))
}

/// Remove a stored backend and its key. Admins only
#[utoipa::path(delete, path = "/backends/{backend}", tag = "Backends", params(("backend" = String, Path, description = "Its name")), responses((status = 204, description = "It is removed")))]
async fn remove_backend(
    Extension(engine): Extension<Engine>,
    Path(backend): Path<String>,
) -> HttpResult<StatusCode> {
    engine.backends().remove(&backend).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Test a backend with one small model call. Admins only
#[utoipa::path(post, path = "/backends/{backend}/test", tag = "Backends", params(("backend" = String, Path, description = "`BACKEND[:MODEL]`")), responses((status = 200, description = "How it went", body = BackendTestResult)))]
async fn test_backend(
    Extension(engine): Extension<Engine>,
    Path(backend): Path<String>,
) -> HttpResult<Json<BackendTestResult>> {
    Ok(Json(engine.backends().test(&backend).await?))
}
