//! The routes of the earlier Bun tool that modelrunner replaces, for the clients that were written
//! against it.

mod queue;
mod shapes;

use std::time::Duration;

use axum::{
    Extension, Json,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response, sse},
    routing::{delete, get, post},
};
use engine::{
    Engine, Error, RunLocation, SessionStreamPosition,
    legacy::{LegacyJobOptions, LegacyMode},
};
use futures::stream;
use protocol::{InvalidInput, SessionId, SessionStreamMessage};
use serde::Deserialize;
use serde_json::{Value, json};
use transcript::Transcript;

use super::{
    Route, ServerState,
    api::sse_response,
    extract::{JsonBody, QueryParams},
    problem::{HttpError, HttpResult},
};

const DEFAULT_LIMIT: usize = 20;
const MAX_LISTED: usize = 1_000;
const PROMPT_WAIT: Duration = Duration::from_secs(24 * 3600);

pub fn routes() -> [Route; 11] {
    [
        ("POST", "/prompt", post(prompt)),
        (
            "POST",
            "/debate",
            post(async |engine, body| start(engine, body, LegacyMode::Debate).await),
        ),
        (
            "POST",
            "/critique",
            post(async |engine, body| start(engine, body, LegacyMode::Critique).await),
        ),
        ("GET", "/sessions", get(list)),
        ("GET", "/sessions/{id}", get(read)),
        ("GET", "/sessions/{id}/stream", get(follow)),
        ("POST", "/sessions/{id}/resume", post(resume)),
        ("GET", "/queue", get(queue::list)),
        ("POST", "/queue", post(queue::add)),
        ("DELETE", "/queue/{id}", delete(queue::remove)),
        ("POST", "/queue/clear", post(queue::clear)),
    ]
}

/// Converts an error to the form that the earlier Bun tool used. That tool had one fixed message
/// for a missing session, and never returned status 409.
fn legacy_error(error: Error) -> HttpError {
    match error {
        Error::NotFound(_) => Error::NotFound("Session not found".to_owned()).into(),
        Error::Conflict(reason) => InvalidInput::new("", reason).into(),
        other => other.into(),
    }
}

async fn transcript(engine: &Engine, id: &str) -> HttpResult<Transcript> {
    let id: SessionId = id.parse().map_err(|_| legacy_error(Error::no_session(id)))?;
    engine.transcript(&id).await.map_err(legacy_error)
}

async fn start(
    Extension(engine): Extension<Engine>,
    JsonBody(options): JsonBody<LegacyJobOptions>,
    mode: LegacyMode,
) -> HttpResult<Json<Value>> {
    let id = match &options.resume_session {
        Some(_) => {
            engine
                .legacy()
                .add_legacy_jobs(&[options])
                .await
                .map_err(legacy_error)?
                .swap_remove(0)
                .1
        }
        None => {
            engine
                .start(
                    engine.legacy().validate_legacy_request(&options, mode).await?,
                    RunLocation::Queue,
                    None,
                )
                .await?
                .id
        }
    };
    Ok(Json(json!({"sessionId": id})))
}

async fn prompt(
    Extension(engine): Extension<Engine>,
    JsonBody(options): JsonBody<LegacyJobOptions>,
) -> HttpResult<Response> {
    let request = engine.legacy().validate_legacy_request(&options, LegacyMode::Prompt).await?;
    let id = engine.start(request, RunLocation::Queue, None).await?.id;
    engine.wait_until_idle(&id, PROMPT_WAIT).await?;
    let transcript = engine.transcript(&id).await?;
    Ok(match transcript.result() {
        Some(turn) => Json(json!({"result": turn.text, "sessionId": id})).into_response(),
        None => (StatusCode::INTERNAL_SERVER_ERROR, transcript.state.explain()).into_response(),
    })
}

#[derive(Deserialize)]
struct LimitQuery {
    limit: Option<usize>,
}

async fn list(
    Extension(engine): Extension<Engine>,
    QueryParams(LimitQuery { limit }): QueryParams<LimitQuery>,
) -> HttpResult<Json<Value>> {
    let mut sessions = Vec::new();
    for listing in
        engine.legacy().legacy_sessions(limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LISTED)).await?
    {
        sessions.push(shapes::meta(&engine.transcript(&listing.id).await?, listing.updated_at));
    }
    Ok(Json(json!({"sessions": sessions})))
}

async fn read(
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
) -> HttpResult<Json<Value>> {
    let transcript = transcript(&engine, &id).await?;
    let meta = shapes::meta(&transcript, engine.listing(&transcript.id).await?.updated_at);
    let rounds: Vec<Value> = transcript.turns().map(shapes::round).collect();
    let mut session = json!({"meta": meta, "rounds": rounds});
    if let Some(verdict) = transcript.verdict() {
        session["verdict"] = json!(verdict);
    }
    Ok(Json(session))
}

async fn resume(
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
) -> HttpResult<Json<Value>> {
    let (job, id) = engine
        .legacy()
        .add_legacy_jobs(&[LegacyJobOptions::resuming(id)])
        .await
        .map_err(legacy_error)?
        .swap_remove(0);
    Ok(Json(json!({"jobId": job, "sessionId": id, "status": "queued"})))
}

/// Streams the stored turns, then each new turn, and finally a `complete` message.
async fn follow(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
) -> HttpResult<Response> {
    let id = transcript(&engine, &id).await?.id;
    let feed = engine.watch(&id, SessionStreamPosition::default()).await?;
    let messages = stream::unfold(Some((feed, engine, id)), |state| async {
        let (mut feed, engine, id) = state?;
        while !feed.is_over() {
            if let SessionStreamMessage::Event(entry) = &*feed.next().await.ok()?
                && let Some(turn) = entry.event.spoken_turn()
            {
                return Some((message("round", shapes::round(turn)), Some((feed, engine, id))));
            }
        }
        Some((message("complete", shapes::outcome(&engine.transcript(&id).await.ok()?)), None))
    });
    Ok(sse_response(&site, messages))
}

fn message(kind: &str, mut fields: Value) -> sse::Event {
    fields["type"] = kind.into();
    sse::Event::default().data(fields.to_string())
}
