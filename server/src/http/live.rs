//! Live connections to a session. A client says which update it received last, and is sent every
//! update after that one.

use std::time::Duration;

use axum::{
    extract::{
        State,
        ws::{
            CloseFrame, Message, WebSocket, WebSocketUpgrade, rejection::WebSocketUpgradeRejection,
        },
    },
    http::{HeaderMap, header},
    response::{IntoResponse, Response, sse::Event},
};
use engine::{Error, SessionFeed, SessionStreamPosition};
use futures::{FutureExt, SinkExt, Stream, StreamExt, stream, stream::SplitSink};
use protocol::SessionStreamMessage;
use serde::Deserialize;
use tokio::time::{Interval, interval, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    ServerState,
    encoded::{PageOrApiUpdateFormat, encoded},
    extract::{QueryParams, SessionInPath},
    problem::HttpResult,
};

/// A client that accepts no data for this long is disconnected. It catches up when it reconnects.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WebSocketClientKind {
    /// A session's page, which also gets Markdown rendered as HTML. Its heartbeat is a text
    /// message, because a script cannot see WebSocket pings.
    Page {
        /// The number of the last delta (a piece of a running turn's text) that the page has.
        seen: i64,
    },
    Api {
        deltas: bool,
    },
}

/// The numbers of the last event and the last delta (a piece of a running turn's text) that a page
/// has received.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StreamPosition {
    seq: i64,
    delta: i64,
}

/// Opens a page's live connection. This is a WebSocket, unless the page asks for server-sent events
/// because a proxy blocks WebSockets.
pub async fn connect(
    State(site): State<ServerState>,
    SessionInPath(engine, id): SessionInPath,
    QueryParams(StreamPosition { seq, delta }): QueryParams<StreamPosition>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> HttpResult<Response> {
    // The feed starts from the first delta (piece of streamed text), because rendering an
    // unfinished turn needs all of its text and not only the part that the page is missing.
    let feed = engine.watch(&id, SessionStreamPosition { seq, delta: 0 }).await?;
    let client = WebSocketClientKind::Page { seen: delta };
    let as_event = |message| {
        Event::default().data(match &message {
            Message::Text(text) => text.as_str(),
            _ => "access has ended",
        })
    };
    Ok(match upgrade {
        Ok(upgrade) => accept(site, upgrade, feed, client),
        Err(_) if headers.get(header::ACCEPT).is_some_and(|kind| kind == "text/event-stream") => {
            super::api::sse_response(&site, messages(feed, client).map(as_event))
        }
        Err(rejection) => rejection.into_response(),
    })
}

pub fn accept(
    site: ServerState,
    upgrade: WebSocketUpgrade,
    feed: SessionFeed,
    client: WebSocketClientKind,
) -> Response {
    let upgrade = upgrade.max_message_size(1024).read_buffer_size(1024).write_buffer_size(0);
    upgrade.on_upgrade(move |socket| async move {
        let (sink, mut stream) = socket.split();
        // Sending runs in a separate task, so that an update does not also wake the futures below.
        let sending = AbortOnDropHandle::new(tokio::spawn(send_all(sink, messages(feed, client))));
        let closed = async {
            while stream
                .next()
                .await
                .is_some_and(|message| !matches!(message, Ok(Message::Close(_)) | Err(_)))
            {
            }
        };
        tokio::select! {
            _ = sending => {}
            () = closed => {}
            () = site.shutdown.cancelled() => {}
        }
    })
}

async fn send_all(
    mut sink: SplitSink<WebSocket, Message>,
    messages: impl Stream<Item = Message>,
) -> Option<()> {
    let mut messages = std::pin::pin!(messages);
    loop {
        let mut sent = sink.send(messages.next().await?);
        // Most messages are sent immediately, so a timer is created only for a send that blocks.
        match (&mut sent).now_or_never() {
            Some(outcome) => outcome.ok()?,
            None => timeout(SEND_TIMEOUT, sent).await.ok()?.ok()?,
        }
    }
}

/// Returns the messages to send to a client. The stream ends after a `Close` message, or without
/// one if the database connection is lost.
fn messages(feed: SessionFeed, client: WebSocketClientKind) -> impl Stream<Item = Message> {
    let source = Box::new(OutgoingWebSocketMessages {
        feed,
        client,
        heartbeat: interval(protocol::api::HEARTBEAT),
        renderer: Default::default(),
    });
    stream::unfold(Some(source), |source| async move {
        let mut source = source?;
        let message = source.next().await?;
        let is_open = !matches!(message, Message::Close(_));
        Some((message, is_open.then_some(source)))
    })
}

/// Produces one client's messages from a session's updates, its rendered replies and a heartbeat.
struct OutgoingWebSocketMessages {
    feed: SessionFeed,
    client: WebSocketClientKind,
    heartbeat: Interval,
    renderer: app::PartialReplyRenderer,
}

fn json(value: &impl serde::Serialize) -> Option<Message> {
    serde_json::to_string(value).ok().map(Message::text)
}

impl OutgoingWebSocketMessages {
    async fn next(&mut self) -> Option<Message> {
        loop {
            let update = tokio::select! {
                () = self.renderer.due() => return json(&Box::pin(self.renderer.render()).await),
                update = self.feed.next() => Some(update),
                _ = self.heartbeat.tick() => None,
            };
            return match (update, self.client) {
                (None, WebSocketClientKind::Page { .. }) => Some(Message::text("null")),
                (None, _) => Some(Message::Ping(Default::default())),
                (Some(Ok(update)), WebSocketClientKind::Page { seen }) => {
                    self.renderer.follow(&update);
                    if matches!(&*update, SessionStreamMessage::Delta(delta) if delta.n <= seen) {
                        continue;
                    }
                    encoded(&update, PageOrApiUpdateFormat::Page).await.ok().map(Message::Text)
                }
                (Some(Ok(update)), WebSocketClientKind::Api { deltas: false })
                    if matches!(*update, SessionStreamMessage::Delta(_)) =>
                {
                    continue;
                }
                (Some(Ok(update)), _) => {
                    encoded(&update, PageOrApiUpdateFormat::Api).await.ok().map(Message::Text)
                }
                (Some(Err(Error::Store(_))), _) => None,
                (Some(Err(_)), _) => Some(Message::Close(Some(CloseFrame {
                    code: app::ACCESS_ENDED_CLOSE_CODE,
                    reason: "access has ended".into(),
                }))),
            };
        }
    }
}
