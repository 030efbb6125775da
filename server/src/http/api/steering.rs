//! The routes that steer a session: notes, pausing, stopping, resuming, follow-ups and dismissals.

use axum::response::Response;
use engine::RunLocation;
use protocol::{
    Document, SessionOverrides, SteerAction,
    api::request::{documents, documents_schema},
};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::sessions::{SessionReportWithMetadata, WaitLimit, WaitQuery};
use crate::http::{
    ServerState,
    extract::{JsonBody, SessionInPath},
    problem::HttpResult,
};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(send_note))
        .routes(routes!(pause_session))
        .routes(routes!(stop_session))
        .routes(routes!(resume_session))
        .routes(routes!(write_verdict))
        .routes(routes!(continue_session))
        .routes(routes!(ask_question))
        .routes(routes!(dismiss_finding))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SteeringNoteRequest {
    #[schema(min_length = 1)]
    text: String,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct ResumeRequest {
    /// A note for the seats. If the session is waiting for guidance, this note is the guidance.
    note: Option<String>,
    changes: SessionOverrides,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct WrapUpRequest {
    /// Whether to cancel the turns of the seats that have not replied yet, and answer without them.
    /// This is possible in the last round, once at least half of the seats have replied.
    now: bool,
    changes: SessionOverrides,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct ContinueRequest {
    follow_up: Option<String>,
    /// The number of rounds to add. The default is 1.
    rounds: Option<u32>,
    #[serde(deserialize_with = "documents")]
    #[schema(schema_with = documents_schema)]
    context: Vec<Document>,
    changes: SessionOverrides,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FollowUpQuestionRequest {
    #[schema(min_length = 1)]
    text: String,
    /// The id, name or position of the seat to ask. The default is the judge or, if there is no
    /// judge, the seat that spoke last.
    seat: Option<String>,
    #[serde(default)]
    changes: SessionOverrides,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DismissalRequest {
    /// The finding's id.
    finding: u32,
    why: Option<String>,
    /// Whether to undo an earlier dismissal instead.
    #[serde(default)]
    undo: bool,
    /// Whether to dismiss the finding on every branch of its repository.
    #[serde(default)]
    repository: bool,
}

async fn steer(
    SessionInPath(engine, id): SessionInPath,
    steer: SteerAction,
    wait_limit: WaitLimit,
) -> HttpResult<Response> {
    engine.steer(&id, steer, RunLocation::Queue).await?;
    wait_limit.wait_and_respond(&engine, &id).await
}

/// Send a note that every seat sees from its next turn
#[utoipa::path(post, path = "/sessions/{id}/notes", tag = "Steering", params(WaitQuery), request_body = SteeringNoteRequest, responses((status = 200, description = "The session", body = SessionReportWithMetadata)))]
async fn send_note(
    session: SessionInPath,
    wait_limit: WaitLimit,
    JsonBody(SteeringNoteRequest { text }): JsonBody<SteeringNoteRequest>,
) -> HttpResult<Response> {
    steer(session, SteerAction::Note { text }, wait_limit).await
}

/// Pause a session once its running turns have finished
#[utoipa::path(post, path = "/sessions/{id}/pause", tag = "Steering", params(WaitQuery), responses((status = 200, description = "The session", body = SessionReportWithMetadata)))]
async fn pause_session(session: SessionInPath, wait_limit: WaitLimit) -> HttpResult<Response> {
    steer(session, SteerAction::Pause, wait_limit).await
}

/// Stop a session now, cancelling its running turns
#[utoipa::path(post, path = "/sessions/{id}/stop", tag = "Steering", params(WaitQuery), responses((status = 200, description = "The session", body = SessionReportWithMetadata)))]
async fn stop_session(session: SessionInPath, wait_limit: WaitLimit) -> HttpResult<Response> {
    steer(session, SteerAction::Stop, wait_limit).await
}

/// Resume a session from the turn where it stopped
#[utoipa::path(post, path = "/sessions/{id}/resume", tag = "Steering", params(WaitQuery), request_body = Option<ResumeRequest>, responses((status = 200, description = "The session", body = SessionReportWithMetadata)))]
async fn resume_session(
    session: SessionInPath,
    wait_limit: WaitLimit,
    JsonBody(ResumeRequest { note, changes }): JsonBody<ResumeRequest>,
) -> HttpResult<Response> {
    steer(session, SteerAction::Resume { note, changes }, wait_limit).await
}

/// Have the judge write the verdict now, or write it again
#[utoipa::path(post, path = "/sessions/{id}/verdict", tag = "Steering", params(WaitQuery), request_body = Option<WrapUpRequest>, responses((status = 200, description = "The session", body = SessionReportWithMetadata)))]
async fn write_verdict(
    session: SessionInPath,
    wait_limit: WaitLimit,
    JsonBody(WrapUpRequest { now, changes }): JsonBody<WrapUpRequest>,
) -> HttpResult<Response> {
    steer(session, SteerAction::WrapUp { now, changes }, wait_limit).await
}

/// Add rounds, with or without a follow-up question
#[utoipa::path(post, path = "/sessions/{id}/continue", tag = "Steering", params(WaitQuery), request_body = Option<ContinueRequest>, responses((status = 200, description = "The session", body = SessionReportWithMetadata)))]
async fn continue_session(
    session: SessionInPath,
    wait_limit: WaitLimit,
    JsonBody(ContinueRequest { follow_up, rounds, context, changes }): JsonBody<ContinueRequest>,
) -> HttpResult<Response> {
    steer(session, SteerAction::Continue { follow_up, rounds, context, changes }, wait_limit).await
}

/// Ask the judge or one seat about a session that has ended, in one call
#[utoipa::path(post, path = "/sessions/{id}/questions", tag = "Steering", params(WaitQuery), request_body = FollowUpQuestionRequest, responses((status = 200, description = "The session. The answer comes in `questions`", body = SessionReportWithMetadata)))]
async fn ask_question(
    session: SessionInPath,
    wait_limit: WaitLimit,
    JsonBody(FollowUpQuestionRequest { text, seat, changes }): JsonBody<FollowUpQuestionRequest>,
) -> HttpResult<Response> {
    steer(session, SteerAction::Question { text, seat, changes }, wait_limit).await
}

/// Keep a review's finding from being raised again while its lines are unchanged
#[utoipa::path(post, path = "/sessions/{id}/dismissals", tag = "Steering", params(WaitQuery), request_body = DismissalRequest, responses((status = 200, description = "The session", body = SessionReportWithMetadata)))]
async fn dismiss_finding(
    session: SessionInPath,
    wait_limit: WaitLimit,
    JsonBody(DismissalRequest { finding, why, undo, repository }): JsonBody<DismissalRequest>,
) -> HttpResult<Response> {
    steer(session, SteerAction::Dismiss { finding, why, undo, repository }, wait_limit).await
}
