//! The routes that stream a session's updates, over server-sent events or a WebSocket.

use std::convert::Infallible;

use axum::{
    extract::{State, WebSocketUpgrade},
    http::{HeaderMap, StatusCode},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use engine::SessionStreamPosition;
use futures::{Stream, StreamExt, stream};
use protocol::{InvalidInput, SessionStreamMessage};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{
    ServerState,
    extract::{QueryParams, SessionInPath},
    live,
    problem::HttpResult,
};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new().routes(routes!(stream_events)).routes(routes!(open_socket))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct StreamQuery {
    /// The position to resume after: the `seq` of the last event received, optionally followed by
    /// `-` and the `n` of the last delta received.
    #[param(pattern = "^[0-9]{1,18}(-[0-9]{1,18})?$")]
    after: Option<String>,
    /// Whether to send the text of running turns as it is written. The default is `true`.
    deltas: Option<bool>,
}

fn cursor(field: &str, text: Option<&str>) -> Result<SessionStreamPosition, InvalidInput> {
    text.unwrap_or("0")
        .parse()
        .map_err(|_| InvalidInput::new(field, "This is not the id of an update."))
}

/// Follow a session over server-sent events
///
/// Each message's data is an `SessionStreamMessage`. The stream ends when the session ends. If there is nothing
/// left to send, the status is 204, which also stops a browser from reconnecting.
#[utoipa::path(get, path = "/sessions/{id}/events", tag = "Events", params(StreamQuery, ("Last-Event-ID" = Option<String>, Header, nullable = false, description = "As `after`, which it overrides")), responses((status = 200, description = "Updates", content_type = "text/event-stream"), (status = 204, description = "Nothing is left")))]
async fn stream_events(
    State(site): State<ServerState>,
    SessionInPath(engine, id): SessionInPath,
    QueryParams(from): QueryParams<StreamQuery>,
    headers: HeaderMap,
) -> HttpResult<Response> {
    let after = match headers.get("last-event-id").filter(|id| !id.is_empty()) {
        Some(id) => cursor("Last-Event-ID", Some(id.to_str().unwrap_or_default()))?,
        None => cursor("after", from.after.as_deref())?,
    };
    let feed = engine.watch(&id, after).await?;
    if feed.is_over() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let deltas = from.deltas != Some(false);
    let messages = stream::unfold((feed, after), move |(mut feed, mut cursor)| async move {
        while !feed.is_over() {
            let update = feed.next().await.ok()?;
            if deltas || matches!(*update, SessionStreamMessage::Event(_)) {
                cursor.pass(&update);
                return Some((
                    Event::default().id(cursor.to_string()).json_data(&*update).ok()?,
                    (feed, cursor),
                ));
            }
        }
        None
    });
    Ok(sse_response(&site, messages))
}

/// Returns a response that sends `messages` as server-sent events until the server shuts down.
pub fn sse_response(
    site: &ServerState,
    messages: impl Stream<Item = Event> + Send + 'static,
) -> Response {
    let messages =
        messages.take_until(site.shutdown.clone().cancelled_owned()).map(Ok::<_, Infallible>);
    // nginx buffers the messages unless this header is set.
    (
        [("x-accel-buffering", "no")],
        Sse::new(messages).keep_alive(KeepAlive::new().interval(protocol::api::HEARTBEAT)),
    )
        .into_response()
}

/// Follow a session over a WebSocket
///
/// Each text message is an `SessionStreamMessage`. The socket stays open after the session ends, because the
/// session may be continued.
#[utoipa::path(get, path = "/sessions/{id}/ws", tag = "Events", params(StreamQuery), responses((status = 101, description = "Updates")))]
async fn open_socket(
    State(site): State<ServerState>,
    SessionInPath(engine, id): SessionInPath,
    QueryParams(from): QueryParams<StreamQuery>,
    upgrade: WebSocketUpgrade,
) -> HttpResult<Response> {
    let feed = engine.watch(&id, cursor("after", from.after.as_deref())?).await?;
    Ok(live::accept(
        site,
        upgrade,
        feed,
        live::WebSocketClientKind::Api { deltas: from.deltas != Some(false) },
    ))
}
