//! The routes that steer a session: notes, pausing, stopping, resuming, follow-ups and dismissals.

use axum::response::Response;
use engine::Placement;
use protocol::{
    Document, SessionOverrides, SteerAction,
    api::request::{documents, documents_schema},
};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::sessions::{Session, WaitLimit, WaitQuery};
use crate::http::{
    ServerState,
    extract::{JsonBody, NamedSession},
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
struct Note {
    #[schema(min_length = 1)]
    text: String,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct Resume {
    /// A note for the seats. If the session is waiting for guidance, this note is the guidance.
    note: Option<String>,
    changes: SessionOverrides,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct WrapUp {
    changes: SessionOverrides,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct Continue {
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
struct NewQuestion {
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
struct Dismissal {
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
    NamedSession(engine, id): NamedSession,
    steer: SteerAction,
    wait_limit: WaitLimit,
) -> HttpResult<Response> {
    engine.steer(&id, steer, Placement::Queue).await?;
    wait_limit.wait_and_respond(&engine, &id).await
}

/// Send a note that every seat sees from its next turn
#[utoipa::path(post, path = "/sessions/{id}/notes", tag = "Steering", params(WaitQuery), request_body = Note, responses((status = 200, description = "The session", body = Session)))]
async fn send_note(
    session: NamedSession,
    wait_limit: WaitLimit,
    JsonBody(Note { text }): JsonBody<Note>,
) -> HttpResult<Response> {
    steer(session, SteerAction::Note { text }, wait_limit).await
}

/// Pause a session once its running turns have finished
#[utoipa::path(post, path = "/sessions/{id}/pause", tag = "Steering", params(WaitQuery), responses((status = 200, description = "The session", body = Session)))]
async fn pause_session(session: NamedSession, wait_limit: WaitLimit) -> HttpResult<Response> {
    steer(session, SteerAction::Pause, wait_limit).await
}

/// Stop a session now, cancelling its running turns
#[utoipa::path(post, path = "/sessions/{id}/stop", tag = "Steering", params(WaitQuery), responses((status = 200, description = "The session", body = Session)))]
async fn stop_session(session: NamedSession, wait_limit: WaitLimit) -> HttpResult<Response> {
    steer(session, SteerAction::Stop, wait_limit).await
}

/// Resume a session from the turn where it stopped
#[utoipa::path(post, path = "/sessions/{id}/resume", tag = "Steering", params(WaitQuery), request_body = Option<Resume>, responses((status = 200, description = "The session", body = Session)))]
async fn resume_session(
    session: NamedSession,
    wait_limit: WaitLimit,
    JsonBody(Resume { note, changes }): JsonBody<Resume>,
) -> HttpResult<Response> {
    steer(session, SteerAction::Resume { note, changes }, wait_limit).await
}

/// Have the judge write the verdict now, or write it again
#[utoipa::path(post, path = "/sessions/{id}/verdict", tag = "Steering", params(WaitQuery), request_body = Option<WrapUp>, responses((status = 200, description = "The session", body = Session)))]
async fn write_verdict(
    session: NamedSession,
    wait_limit: WaitLimit,
    JsonBody(WrapUp { changes }): JsonBody<WrapUp>,
) -> HttpResult<Response> {
    steer(session, SteerAction::WrapUp { changes }, wait_limit).await
}

/// Add rounds, with or without a follow-up question
#[utoipa::path(post, path = "/sessions/{id}/continue", tag = "Steering", params(WaitQuery), request_body = Option<Continue>, responses((status = 200, description = "The session", body = Session)))]
async fn continue_session(
    session: NamedSession,
    wait_limit: WaitLimit,
    JsonBody(Continue { follow_up, rounds, context, changes }): JsonBody<Continue>,
) -> HttpResult<Response> {
    steer(session, SteerAction::Continue { follow_up, rounds, context, changes }, wait_limit).await
}

/// Ask the judge or one seat about a session that has ended, in one call
#[utoipa::path(post, path = "/sessions/{id}/questions", tag = "Steering", params(WaitQuery), request_body = NewQuestion, responses((status = 200, description = "The session. The answer comes in `questions`", body = Session)))]
async fn ask_question(
    session: NamedSession,
    wait_limit: WaitLimit,
    JsonBody(NewQuestion { text, seat, changes }): JsonBody<NewQuestion>,
) -> HttpResult<Response> {
    steer(session, SteerAction::Question { text, seat, changes }, wait_limit).await
}

/// Keep a review's finding from being raised again while its lines are unchanged
#[utoipa::path(post, path = "/sessions/{id}/dismissals", tag = "Steering", params(WaitQuery), request_body = Dismissal, responses((status = 200, description = "The session", body = Session)))]
async fn dismiss_finding(
    session: NamedSession,
    wait_limit: WaitLimit,
    JsonBody(Dismissal { finding, why, undo, repository }): JsonBody<Dismissal>,
) -> HttpResult<Response> {
    steer(session, SteerAction::Dismiss { finding, why, undo, repository }, wait_limit).await
}
