//! An OpenAI-compatible chat API, which offers the council and each preset as a model.

mod chat;
mod chores;
mod reply;
mod streaming;
mod waiting;

use std::convert::Infallible;

use axum::{
    Extension, Json,
    body::Body as HttpBody,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response, sse::Event},
};
use engine::Engine;
use futures::{FutureExt, StreamExt, stream};
use protocol::api::{ErrorCode, ErrorDetail, HEARTBEAT};
use serde_json::{Value, json};
use tokio::time::timeout;
use utoipa_axum::{router::OpenApiRouter, routes};

use self::{chat::ChatCompletionRequest, reply::ChatResponseBuilder};
pub use self::{reply::error, waiting::WaitingClients};
use super::{
    ServerState,
    extract::JsonBody,
    problem::{HttpError, HttpResult},
};

const COUNCIL: &str = "council";

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new().routes(routes!(list_models)).routes(routes!(complete_chat))
}

async fn model_names(engine: &Engine) -> engine::Result<Vec<String>> {
    let presets = app::preset_names(engine).await?.into_iter().filter(|name| name != COUNCIL);
    Ok([COUNCIL.to_owned()].into_iter().chain(presets).collect())
}

/// List the council and each preset as models, in OpenAI's format
#[utoipa::path(get, path = "/models", tag = "As a model", responses((status = 200, description = "OpenAI's list of models", body = Object)))]
async fn list_models(Extension(engine): Extension<Engine>) -> HttpResult<Json<Value>> {
    let model = |id| json!({"id": id, "object": "model", "created": 0, "owned_by": "modelrunner"});
    Ok(Json(
        json!({"object": "list", "data": Vec::from_iter(model_names(&engine).await?.into_iter().map(model))}),
    ))
}

/// Run the council or a preset as an OpenAI chat completion
///
/// The reply contains the answer, the points on which the models disagree, and a link to the
/// session. Errors are in OpenAI's format.
#[utoipa::path(post, path = "/chat/completions", tag = "As a model", request_body = ChatCompletionRequest, responses((status = 200, description = "OpenAI's chat completion, or its chunks", content((Object = "application/json"), (String = "text/event-stream")))))]
async fn complete_chat(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    headers: HeaderMap,
    JsonBody(chat): JsonBody<ChatCompletionRequest>,
) -> HttpResult<Response> {
    engine.require_write_access()?;
    let settings = match chat.model.as_str() {
        COUNCIL => protocol::Request {
            mode: modes::all().map(|mode| mode.name.clone()).find(|name| name.as_str() == COUNCIL),
            ..Default::default()
        },
        name if model_names(&engine).await?.iter().any(|known| known == name) => {
            app::preset_request(&engine, name).await?
        }
        name => {
            let message = format!(
                "There is no model {:?}. GET /v1/models lists them.",
                protocol::text::headline(name, 60)
            );
            let detail =
                ErrorDetail { code: ErrorCode::NotFound, message, field: Some("model".to_owned()) };
            return Ok((StatusCode::NOT_FOUND, Extension(detail)).into_response());
        }
    };

    if let Some(text) = chat.housekeeping_reply() {
        let reply = ChatResponseBuilder::without_session(&chat);
        if chat.stream != Some(true) {
            return Ok(
                Json(reply.completion_of(text, reply::usage(Default::default()))).into_response()
            );
        }
        let chunks = [reply.opening()]
            .into_iter()
            .chain(reply.last_chunks(text, reply::usage(Default::default())));
        let events: Vec<Event> = chunks.map(|data| Event::default().data(data)).collect();
        return Ok(super::api::sse_response(&site, stream::iter(events)));
    }

    let request = chat.request(settings, &engine.host().config.limits)?;
    let body = json!([chat.model, chat.messages]).to_string();
    let key = headers
        .get("idempotency-key")
        .map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    // This runs in a separate task, so that a disconnection cannot cancel it after the session has
    // started but before the waiter is registered.
    let waiters = site.waiters.clone();
    let watching = engine.clone();
    let join = async move {
        engine.start_or_rejoin(request, &body, key).await.map(|id| waiters.join(engine, id))
    };
    let waiter =
        tokio::spawn(join).await.map_err(|error| engine::Error::Internal(error.to_string()))??;
    let reply = ChatResponseBuilder::new(&chat, &waiter.id, site.exposure.origin(&headers));
    if chat.stream == Some(true) {
        let feed = watching.watch(&waiter.id, engine::SessionStreamPosition::default()).await?;
        let chunks = streaming::chunks(reply, waiter, feed);
        return Ok(super::api::sse_response(&site, chunks.map(|data| Event::default().data(data))));
    }

    let mut ended = waiter.result().boxed();
    if let Ok(ended) = timeout(HEARTBEAT, &mut ended).await {
        return Ok(Json(reply.completion(ended).map_err(HttpError)?).into_response());
    }
    // Newlines are sent before the JSON to keep proxies and clients from timing out. The status 200
    // goes out first, so a later failure has to be reported in the body.
    let pieces = stream::unfold(Some((ended, reply)), |waiting| async move {
        let (mut ended, reply) = waiting?;
        Some(match timeout(HEARTBEAT, &mut ended).await {
            Ok(ended) => (
                reply
                    .completion(ended)
                    .unwrap_or_else(|cause| reply.late_failure(cause))
                    .to_string(),
                None,
            ),
            Err(_) => ("\n".to_owned(), Some((ended, reply))),
        })
    });
    let pieces =
        stream::iter(["\n".to_owned()]).chain(pieces).take_until(site.shutdown.cancelled_owned());
    let response_headers = [
        ("content-type", "application/json"),
        ("content-encoding", "identity"),
        ("x-accel-buffering", "no"),
    ];
    Ok((response_headers, HttpBody::from_stream(pieces.map(Ok::<_, Infallible>))).into_response())
}
