//! The routes that show and change the queue, and that read a batch's results.

use axum::{
    Extension, Json,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use engine::Engine;
use protocol::{
    QueueOverview, Request,
    api::SessionIds,
    batch::{Batch, QueuedBatch},
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::sessions::{IdempotencyHeader, no_content_for};
use crate::http::{
    ServerState,
    downloads::attachment,
    extract::{JsonBody, QueryParams, SessionInPath},
    problem::HttpResult,
};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(read_queue, add_jobs, clear_queue))
        .routes(routes!(remove_job))
        .routes(routes!(read_batch))
}

/// List the running and waiting sessions, and why each is waiting
#[utoipa::path(get, path = "/queue", tag = "Queue", responses((status = 200, description = "Sessions and workers", body = QueueOverview)))]
async fn read_queue(Extension(engine): Extension<Engine>) -> HttpResult<Json<QueueOverview>> {
    Ok(Json(engine.activity().await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct QueueBatchRequest {
    #[schema(min_items = 1)]
    jobs: Vec<Request>,
    /// The tags to add to every session in the batch.
    #[serde(default)]
    tags: Vec<String>,
}

/// Start several sessions. If any request is invalid, none is started
#[utoipa::path(post, path = "/queue", tag = "Queue", params(IdempotencyHeader), request_body = QueueBatchRequest, responses((status = 201, description = "In the order given", body = QueuedBatch)))]
async fn add_jobs(
    Extension(engine): Extension<Engine>,
    idempotency: IdempotencyHeader,
    JsonBody(QueueBatchRequest { mut jobs, tags }): JsonBody<QueueBatchRequest>,
) -> HttpResult<(StatusCode, Json<QueuedBatch>)> {
    for job in &mut jobs {
        job.tags.extend(tags.clone());
    }
    let key = idempotency.key_for(&jobs);
    let ids = engine.enqueue_all(jobs, key).await?;
    Ok((StatusCode::CREATED, Json(QueuedBatch { batch: ids[0].clone(), ids })))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct JobBatchResultsQuery {
    /// The maximum number of seconds to wait. The response comes sooner once none of the batch's
    /// sessions is running or waiting for a worker.
    #[param(maximum = 3600)]
    wait: Option<u32>,
    #[param(inline)]
    format: Option<super::measuring::StudyExportFormat>,
}

/// Read a batch as a table, in JSON or CSV
#[utoipa::path(get, path = "/batches/{batch}", tag = "Queue", params(("batch" = String, Path), JobBatchResultsQuery), responses((status = 200, description = "A row for each job", content((Batch = "application/json"), (String = "text/csv")))))]
async fn read_batch(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    Path(name): Path<String>,
    headers: HeaderMap,
    QueryParams(JobBatchResultsQuery { wait, format }): QueryParams<JobBatchResultsQuery>,
) -> HttpResult<Response> {
    let batch = engine
        .batch(&name, super::sessions::wait_duration(wait)?, &site.exposure.origin(&headers))
        .await?;
    Ok(match format {
        Some(super::measuring::StudyExportFormat::Csv) => attachment(
            &format!("{}.csv", batch.id),
            "text/csv; charset=utf-8",
            crate::exports::batch_csv(&batch).into_bytes(),
        ),
        _ => Json(batch).into_response(),
    })
}

/// Stop all of your waiting sessions. They can be resumed
#[utoipa::path(delete, path = "/queue", tag = "Queue", responses((status = 200, description = "What was taken off", body = SessionIds)))]
async fn clear_queue(Extension(engine): Extension<Engine>) -> HttpResult<Json<SessionIds>> {
    Ok(Json(SessionIds { ids: engine.clear_queue().await? }))
}

/// Stop one waiting session
#[utoipa::path(delete, path = "/queue/{id}", tag = "Queue", responses((status = 204, description = "It is off the queue")))]
async fn remove_job(SessionInPath(engine, id): SessionInPath) -> HttpResult<Response> {
    engine.dequeue(&id).await?;
    Ok(no_content_for(&id))
}
