//! The routes for runners (subagent definitions pinned to one model), and for the two kinds of
//! study: sweeps (one task under each runner) and evals (scored runs on questions with known
//! answers).

use std::time::Duration;

use axum::{Extension, Json, extract::Path, http::StatusCode, response::Response};
use engine::{Engine, RunLocation};
use protocol::{
    Budget,
    runner::{AddRunnerSubagentsRequest, RunnerFileChangeOutcome, RunnerSubagentFile},
    study::{EvalRequest, ModelSweepRequest, Study, StudyProgressSummary},
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::sessions::{IdempotencyHeader, WaitLimit, WaitQuery};
use crate::http::{
    ServerState,
    downloads::attachment,
    extract::{JsonBody, QueryParams},
    problem::HttpResult,
};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(list_runners, add_runners))
        .routes(routes!(remove_runner))
        .routes(routes!(start_sweep))
        .routes(routes!(start_eval))
        .routes(routes!(list_studies))
        .routes(routes!(read_study, delete_study))
        .routes(routes!(export_study))
        .routes(routes!(stop_study))
        .routes(routes!(resume_study))
}

/// List the server's runners, which are subagent definitions that are each pinned to one model
#[utoipa::path(get, path = "/runners", tag = "Measuring", responses((status = 200, description = "By file name", body = Vec<RunnerSubagentFile>)))]
async fn list_runners(
    Extension(engine): Extension<Engine>,
) -> HttpResult<Json<Vec<RunnerSubagentFile>>> {
    Ok(Json(engine.runners().list()?))
}

/// Add runners (subagent definitions for these models), or set their reasoning effort. Admins only
#[utoipa::path(post, path = "/runners", tag = "Measuring", request_body = AddRunnerSubagentsRequest, responses((status = 200, description = "What became of each file", body = Vec<RunnerFileChangeOutcome>)))]
async fn add_runners(
    Extension(engine): Extension<Engine>,
    JsonBody(new): JsonBody<AddRunnerSubagentsRequest>,
) -> HttpResult<Json<Vec<RunnerFileChangeOutcome>>> {
    Ok(Json(engine.runners().add_runners(&new).await?))
}

/// Remove a runner's subagent definition and the symbolic links to it. Admins only
#[utoipa::path(delete, path = "/runners/{model}", tag = "Measuring", params(("model" = String, Path)), responses((status = 200, description = "What became of each file", body = Vec<RunnerFileChangeOutcome>)))]
async fn remove_runner(
    Extension(engine): Extension<Engine>,
    Path(model): Path<String>,
) -> HttpResult<Json<Vec<RunnerFileChangeOutcome>>> {
    Ok(Json(engine.runners().remove_runner(&model).await?))
}

/// Run one task on the model of each runner (a subagent definition), and compare the results
#[utoipa::path(post, path = "/sweeps", tag = "Measuring", params(WaitQuery, IdempotencyHeader), request_body = ModelSweepRequest, responses((status = 201, description = "The new study", body = Study)))]
async fn start_sweep(
    Extension(engine): Extension<Engine>,
    wait_limit: WaitLimit,
    idempotency: IdempotencyHeader,
    JsonBody(request): JsonBody<ModelSweepRequest>,
) -> HttpResult<(StatusCode, Json<Study>)> {
    let key = idempotency.key_for(&request);
    let id = engine.studies().start_sweep(request, RunLocation::Queue, key).await?;
    Ok((StatusCode::CREATED, Json(engine.studies().study(id.as_str(), wait_limit.0).await?)))
}

/// Compare one answer, a vote and a panel on questions with known answers
#[utoipa::path(post, path = "/evals", tag = "Measuring", params(WaitQuery, IdempotencyHeader), request_body = EvalRequest, responses((status = 201, description = "The new study", body = Study)))]
async fn start_eval(
    Extension(engine): Extension<Engine>,
    wait_limit: WaitLimit,
    idempotency: IdempotencyHeader,
    JsonBody(request): JsonBody<EvalRequest>,
) -> HttpResult<(StatusCode, Json<Study>)> {
    let key = idempotency.key_for(&request);
    let id = engine.studies().start_eval(request, RunLocation::Queue, key).await?;
    Ok((StatusCode::CREATED, Json(engine.studies().study(id.as_str(), wait_limit.0).await?)))
}

/// List sweeps and evals
#[utoipa::path(get, path = "/studies", tag = "Measuring", responses((status = 200, description = "The newest 100", body = Vec<StudyProgressSummary>)))]
async fn list_studies(
    Extension(engine): Extension<Engine>,
) -> HttpResult<Json<Vec<StudyProgressSummary>>> {
    Ok(Json(engine.studies().list().await?))
}

/// Read a sweep's or an eval's results so far
#[utoipa::path(get, path = "/studies/{id}", tag = "Measuring", params(WaitQuery), responses((status = 200, description = "The study", body = Study)))]
async fn read_study(
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
    wait_limit: WaitLimit,
) -> HttpResult<Json<Study>> {
    Ok(Json(engine.studies().study(&id, wait_limit.0).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum StudyExportFormat {
    Json,
    Csv,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FormatQuery {
    /// The file format. The default is `json`.
    format: Option<StudyExportFormat>,
}

/// Download a study as JSON or CSV
#[utoipa::path(get, path = "/studies/{id}/export", tag = "Measuring", params(FormatQuery), responses((status = 200, description = "The file", content((Study = "application/json"), (String = "text/csv")))))]
async fn export_study(
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
    QueryParams(query): QueryParams<FormatQuery>,
) -> HttpResult<Response> {
    let study = engine.studies().study(&id, Duration::ZERO).await?;
    let (extension, content_type, text) = match query.format {
        Some(StudyExportFormat::Csv) => ("csv", "text/csv; charset=utf-8", studies::to_csv(&study)),
        _ => ("json", "application/json", serde_json::to_string_pretty(&study).unwrap_or_default()),
    };
    Ok(attachment(&format!("{}.{extension}", study.listing.id), content_type, text.into_bytes()))
}

/// Stop every trial. The study can be resumed
#[utoipa::path(post, path = "/studies/{id}/stop", tag = "Measuring", params(WaitQuery), responses((status = 200, description = "The study", body = Study)))]
async fn stop_study(
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
    wait_limit: WaitLimit,
) -> HttpResult<Json<Study>> {
    Ok(Json(
        engine
            .studies()
            .study(engine.studies().stop_study(&id).await?.as_str(), wait_limit.0)
            .await?,
    ))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct ResumeStudyBudget {
    max_budget: Option<f64>,
    max_tokens: Option<u64>,
}

/// Resume a study's unfinished trials
#[utoipa::path(post, path = "/studies/{id}/resume", tag = "Measuring", params(WaitQuery), request_body = Option<ResumeStudyBudget>, responses((status = 200, description = "The study", body = Study)))]
async fn resume_study(
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
    wait_limit: WaitLimit,
    JsonBody(new): JsonBody<ResumeStudyBudget>,
) -> HttpResult<Json<Study>> {
    let id = engine
        .studies()
        .resume_study(
            &id,
            Budget { usd: new.max_budget, tokens: new.max_tokens },
            RunLocation::Queue,
        )
        .await?;
    Ok(Json(engine.studies().study(id.as_str(), wait_limit.0).await?))
}

/// Permanently delete a study and its trials
#[utoipa::path(delete, path = "/studies/{id}", tag = "Measuring", responses((status = 204, description = "It is gone")))]
async fn delete_study(
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
) -> HttpResult<StatusCode> {
    engine.studies().delete_study(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
