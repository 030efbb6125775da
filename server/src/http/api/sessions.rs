//! The routes that start, estimate, fork and read sessions.

use std::time::Duration;

use axum::{
    Extension, Json,
    extract::{FromRequestParts, Path},
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use engine::{Engine, Error, IdempotencyKey, RunLocation, is_latest};
use protocol::{
    CostEstimate, ForkRequest, InvalidInput, LogEntry, Request, SessionId, Verdict,
    archive::SessionMetadata,
};
use serde::{Deserialize, Serialize};
use transcript::SessionReport;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{
    ServerState,
    extract::{JsonBody, QueryParams, SessionInPath},
    problem::{HttpError, HttpResult},
};

const MAX_WAIT_SECONDS: u32 = 3600;

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(start_session))
        .routes(routes!(estimate_session))
        .routes(routes!(read_session))
        .routes(routes!(fork_session))
        .routes(routes!(read_verdict))
        .routes(routes!(read_log))
}

#[derive(Serialize, ToSchema)]
pub struct SessionReportWithMetadata<'a> {
    #[serde(flatten)]
    report: SessionReport<'a>,
    #[serde(flatten)]
    metadata: SessionMetadata,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// The maximum number of seconds to wait. The response comes sooner if the session ends or
    /// needs a person to act.
    #[param(maximum = 3600)]
    wait: Option<u32>,
}

/// How long the caller is willing to wait, with the server's shutdown token, which ends the wait
/// early. This is an extractor, so an invalid `wait` is refused before anything is started.
pub struct WaitLimit(pub Duration, tokio_util::sync::CancellationToken);

impl FromRequestParts<ServerState> for WaitLimit {
    type Rejection = HttpError;

    async fn from_request_parts(head: &mut Parts, site: &ServerState) -> HttpResult<Self> {
        let QueryParams(WaitQuery { wait }) = QueryParams::from_request_parts(head, site).await?;
        Ok(Self(wait_duration(wait)?, site.shutdown.clone()))
    }
}

pub fn wait_duration(seconds: Option<u32>) -> Result<Duration, InvalidInput> {
    match seconds.unwrap_or(0) {
        seconds @ ..=MAX_WAIT_SECONDS => Ok(Duration::from_secs(seconds.into())),
        _ => Err(InvalidInput::new(
            "wait",
            format!("A request waits at most {MAX_WAIT_SECONDS} seconds."),
        )),
    }
}

impl WaitLimit {
    /// Waits until the session is idle or the time is up, and then responds with the session.
    pub async fn wait_and_respond(self, engine: &Engine, id: &SessionId) -> HttpResult<Response> {
        self.1.run_until_cancelled(engine.wait_until_idle(id, self.0)).await.transpose()?;
        let transcript = engine.transcript(id).await?;
        let metadata = engine.listing(id).await?.metadata;
        Ok(Json(SessionReportWithMetadata { report: transcript.report(), metadata })
            .into_response())
    }

    async fn created(self, engine: &Engine, id: &SessionId) -> HttpResult<Response> {
        let location = [(header::LOCATION, format!("/api/v1/sessions/{id}"))];
        Ok((StatusCode::CREATED, location, self.wait_and_respond(engine, id).await?)
            .into_response())
    }
}

/// Returns a 204 response whose `Content-Location` gives the session's full id, since the caller
/// may have named the session by a part of its id or as `latest`.
pub fn no_content_for(id: &SessionId) -> Response {
    let location = [(header::CONTENT_LOCATION, format!("/api/v1/sessions/{id}"))];
    (StatusCode::NO_CONTENT, location).into_response()
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct IdempotencyHeader {
    /// A key that makes a retry safe. For one day, the same request with the same key returns the
    /// original sessions and starts nothing. A different request with that key is refused.
    #[param(rename = "Idempotency-Key", nullable = false, min_length = 1, max_length = 255)]
    key: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for IdempotencyHeader {
    type Rejection = HttpError;

    async fn from_request_parts(head: &mut Parts, _: &S) -> HttpResult<Self> {
        Ok(Self {
            key: head
                .headers
                .get("idempotency-key")
                .map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned()),
        })
    }
}

impl IdempotencyHeader {
    pub fn key_for(self, request: impl Serialize) -> Option<IdempotencyKey> {
        self.key.map(|key| IdempotencyKey { key, request: serde_json::json!(request).to_string() })
    }
}

/// Start a session in any mode
#[utoipa::path(post, path = "/sessions", tag = "Sessions", params(WaitQuery, IdempotencyHeader), request_body = Request, responses((status = 201, description = "The new session", body = SessionReportWithMetadata)))]
async fn start_session(
    Extension(engine): Extension<Engine>,
    wait_limit: WaitLimit,
    idempotency: IdempotencyHeader,
    JsonBody(request): JsonBody<Request>,
) -> HttpResult<Response> {
    let key = idempotency.key_for(&request);
    let started = engine.validate_and_start(request, RunLocation::Queue, key).await?;
    wait_limit.created(&engine, &started.id).await
}

/// Validate a request and estimate its calls and cost, without starting it
#[utoipa::path(post, path = "/estimate", tag = "Sessions", request_body = Request, responses((status = 200, description = "Its calls, seats, cost and warnings", body = CostEstimate)))]
async fn estimate_session(
    Extension(engine): Extension<Engine>,
    JsonBody(request): JsonBody<Request>,
) -> HttpResult<Json<CostEstimate>> {
    Ok(Json(engine.estimate(request).await?))
}

/// Read a session
#[utoipa::path(get, path = "/sessions/{id}", tag = "Sessions", params(WaitQuery), responses((status = 200, description = "The session", body = SessionReportWithMetadata)))]
async fn read_session(
    SessionInPath(engine, id): SessionInPath,
    wait_limit: WaitLimit,
) -> HttpResult<Response> {
    wait_limit.wait_and_respond(&engine, &id).await
}

/// Start a new session from a turn of this one
#[utoipa::path(post, path = "/sessions/{id}/fork", tag = "Steering", params(WaitQuery, IdempotencyHeader), request_body = Option<ForkRequest>, responses((status = 201, description = "The new session", body = SessionReportWithMetadata)))]
async fn fork_session(
    Extension(engine): Extension<Engine>,
    Path(name): Path<String>,
    wait_limit: WaitLimit,
    idempotency: IdempotencyHeader,
    JsonBody(fork): JsonBody<ForkRequest>,
) -> HttpResult<Response> {
    let id = engine.find_to_fork(&name).await?;
    // When a request is retried, `latest` resolves to the fork that the first request made. The
    // idempotency key therefore records the name, and not the id that it resolved to.
    let key = idempotency.key_for((if is_latest(&name) { "latest" } else { id.as_str() }, &fork));
    wait_limit.created(&engine, &engine.fork(&id, fork, RunLocation::Queue, key).await?.id).await
}

/// Read the verdict
#[utoipa::path(get, path = "/sessions/{id}/verdict", tag = "Sessions", responses((status = 200, description = "The verdict", body = Verdict)))]
async fn read_verdict(SessionInPath(engine, id): SessionInPath) -> HttpResult<Json<Verdict>> {
    let transcript = engine.transcript(&id).await?;
    let none =
        || Error::NotFound(format!("This session has no answer. {}", transcript.state.explain()));
    Ok(Json(transcript.verdict().ok_or_else(none)?.clone()))
}

/// Read every stored event at once
#[utoipa::path(get, path = "/sessions/{id}/log", tag = "Events", responses((status = 200, description = "In order", body = Vec<LogEntry>)))]
async fn read_log(SessionInPath(engine, id): SessionInPath) -> HttpResult<Json<Vec<LogEntry>>> {
    Ok(Json(engine.log(&id).await?))
}
