//! Live connections. A client says what it has seen, and is sent everything after that.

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
use engine::{Cursor, Error, Feed};
use futures::{FutureExt, SinkExt, Stream, StreamExt, stream, stream::SplitSink};
use protocol::Update;
use serde::Deserialize;
use tokio::time::{Interval, interval, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Site,
    encoded::{Form, encoded},
    extract::{NamedSession, Params},
    problem::HttpResult,
};

/// A client that takes nothing for this long is dropped. It catches up when it reconnects.
const SEND_WITHIN: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Client {
    /// Gets Markdown as HTML too, and a heartbeat that a script in a page can see.
    Page {
        /// The last delta that it has.
        seen: i64,
    },
    Api {
        deltas: bool,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Seen {
    seq: i64,
    delta: i64,
}

/// Behind a proxy that passes no WebSocket, a page asks for server-sent events.
pub async fn connect(
    State(site): State<Site>,
    NamedSession(engine, id): NamedSession,
    Params(Seen { seq, delta }): Params<Seen>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> HttpResult<Response> {
    // Rendering an open turn takes all of its text, and not only what the page lacks.
    let feed = engine.watch(&id, Cursor { seq, delta: 0 }).await?;
    let client = Client::Page { seen: delta };
    let as_event = |message| {
        Event::default().data(match &message {
            Message::Text(text) => text.as_str(),
            _ => "access has ended",
        })
    };
    Ok(match upgrade {
        Ok(upgrade) => accept(site, upgrade, feed, client),
        Err(_) if headers.get(header::ACCEPT).is_some_and(|kind| kind == "text/event-stream") => {
            super::api::server_sent(&site, messages(feed, client).map(as_event))
        }
        Err(rejection) => rejection.into_response(),
    })
}

pub fn accept(site: Site, upgrade: WebSocketUpgrade, feed: Feed, client: Client) -> Response {
    let upgrade = upgrade.max_message_size(1024).read_buffer_size(1024).write_buffer_size(0);
    upgrade.on_upgrade(move |socket| async move {
        let (sink, mut stream) = socket.split();
        // In a task of its own, so that a message wakes nothing but its sender.
        let sending = AbortOnDropHandle::new(tokio::spawn(send_all(sink, messages(feed, client))));
        let closed = async {
            while stream
                .next()
                .await
                .is_some_and(|it| !matches!(it, Ok(Message::Close(_)) | Err(_)))
            {}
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
        // Most go out at once, and need no timer.
        match (&mut sent).now_or_never() {
            Some(outcome) => outcome.ok()?,
            None => timeout(SEND_WITHIN, sent).await.ok()?.ok()?,
        }
    }
}

/// It ends after a `Close`, or with none if the database is lost.
fn messages(feed: Feed, client: Client) -> impl Stream<Item = Message> {
    let source = Box::new(Source {
        feed,
        client,
        heartbeat: interval(protocol::api::HEARTBEAT),
        drafts: Default::default(),
    });
    stream::unfold(Some(source), |source| async move {
        let mut source = source?;
        let message = source.next().await?;
        let goes_on = !matches!(message, Message::Close(_));
        Some((message, goes_on.then_some(source)))
    })
}

struct Source {
    feed: Feed,
    client: Client,
    heartbeat: Interval,
    drafts: app::DraftRenderer,
}

fn json(value: &impl serde::Serialize) -> Option<Message> {
    serde_json::to_string(value).ok().map(Message::text)
}

impl Source {
    async fn next(&mut self) -> Option<Message> {
        loop {
            let update = tokio::select! {
                () = self.drafts.due() => return json(&Box::pin(self.drafts.render()).await),
                update = self.feed.next() => Some(update),
                _ = self.heartbeat.tick() => None,
            };
            return match (update, self.client) {
                (None, Client::Page { .. }) => Some(Message::text("null")),
                (None, _) => Some(Message::Ping(Default::default())),
                (Some(Ok(update)), Client::Page { seen }) => {
                    self.drafts.follow(&update);
                    if matches!(&*update, Update::Delta(delta) if delta.n <= seen) {
                        continue;
                    }
                    encoded(&update, Form::Page).await.ok().map(Message::Text)
                }
                (Some(Ok(update)), Client::Api { deltas: false })
                    if matches!(*update, Update::Delta(_)) =>
                {
                    continue;
                }
                (Some(Ok(update)), _) => encoded(&update, Form::Api).await.ok().map(Message::Text),
                (Some(Err(Error::Store(_))), _) => None,
                (Some(Err(_)), _) => Some(Message::Close(Some(CloseFrame {
                    code: app::ACCESS_ENDED,
                    reason: "access has ended".into(),
                }))),
            };
        }
    }
}
