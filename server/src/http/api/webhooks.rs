//! The routes that manage webhooks, all of which are for admins only.

use axum::{Extension, Json, extract::Path, http::StatusCode};
use engine::Engine;
use protocol::webhooks::{NewWebhook, Webhook, WebhookDelivery};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{ServerState, extract::JsonBody, problem::HttpResult};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(list_webhooks, add_webhook))
        .routes(routes!(remove_webhook))
        .routes(routes!(test_webhook))
        .routes(routes!(list_deliveries))
}

/// List the webhooks. Admins only
#[utoipa::path(get, path = "/webhooks", tag = "Webhooks", responses((status = 200, description = "Oldest first", body = Vec<Webhook>)))]
async fn list_webhooks(Extension(engine): Extension<Engine>) -> HttpResult<Json<Vec<Webhook>>> {
    Ok(Json(engine.webhooks().list().await?))
}

/// Add a webhook. Admins only
#[utoipa::path(post, path = "/webhooks", tag = "Webhooks", request_body = NewWebhook, responses((status = 201, description = "With its secret, which is not given again", body = Webhook)))]
async fn add_webhook(
    Extension(engine): Extension<Engine>,
    JsonBody(new): JsonBody<NewWebhook>,
) -> HttpResult<(StatusCode, Json<Webhook>)> {
    Ok((StatusCode::CREATED, Json(engine.webhooks().add(new).await?)))
}

/// Remove a webhook and its deliveries. Admins only
#[utoipa::path(delete, path = "/webhooks/{webhook}", tag = "Webhooks", params(("webhook" = i64, Path)), responses((status = 204, description = "It is removed")))]
async fn remove_webhook(
    Extension(engine): Extension<Engine>,
    Path(id): Path<i64>,
) -> HttpResult<StatusCode> {
    engine.webhooks().remove(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test message to a webhook. Admins only
#[utoipa::path(post, path = "/webhooks/{webhook}/test", tag = "Webhooks", params(("webhook" = i64, Path)), responses((status = 200, description = "What came of it", body = WebhookDelivery)))]
async fn test_webhook(
    Extension(engine): Extension<Engine>,
    Path(id): Path<i64>,
) -> HttpResult<Json<WebhookDelivery>> {
    Ok(Json(engine.webhooks().test(id).await?))
}

/// List past and pending webhook deliveries. Admins only
#[utoipa::path(get, path = "/deliveries", tag = "Webhooks", responses((status = 200, description = "The newest 100", body = Vec<WebhookDelivery>)))]
async fn list_deliveries(
    Extension(engine): Extension<Engine>,
) -> HttpResult<Json<Vec<WebhookDelivery>>> {
    Ok(Json(engine.webhooks().deliveries().await?))
}
