//! Reads a server's event stream, and resumes from the last update whenever the connection breaks.

use std::time::Duration;

use engine::{Error, Result};
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use protocol::{SessionId, SessionStreamMessage};
use reqwest::Method;
use sse_stream::{Sse, SseByteStream};
use tokio::time::{Instant, sleep_until, timeout};

use super::RemoteServerClient;

const RECONNECT_AFTER: Duration = Duration::from_millis(500);
/// How long to keep trying to reconnect. This is long enough for a server to restart.
const GIVE_UP_AFTER: Duration = Duration::from_secs(60);
/// How long a connection may be silent before it counts as broken. A healthy server sends
/// heartbeats even when there are no updates.
const SILENCE_TIMEOUT: Duration = protocol::api::HEARTBEAT.saturating_mul(3);

pub struct RemoteUpdateStream {
    remote: RemoteServerClient,
    id: SessionId,
    last_event_id: String,
    stream: Option<BoxStream<'static, std::result::Result<Sse, sse_stream::Error>>>,
    /// The time at which the connection to the server's event stream was last lost.
    lost_at: Instant,
    /// The earliest time for the next attempt to connect.
    connect_at: Instant,
}

impl RemoteUpdateStream {
    pub fn new(remote: RemoteServerClient, id: SessionId) -> Self {
        let now = Instant::now();
        Self { remote, id, last_event_id: "0".into(), stream: None, lost_at: now, connect_at: now }
    }

    pub async fn next(&mut self) -> Result<SessionStreamMessage> {
        loop {
            let Some(stream) = &mut self.stream else {
                match self.connect().await {
                    Err(Error::Unavailable(_)) if self.lost_at.elapsed() < GIVE_UP_AFTER => {}
                    outcome => outcome?,
                }
                continue;
            };
            let Some(Ok(Sse { id, data, .. })) = stream.next().await else {
                self.stream = None;
                self.lost_at = Instant::now();
                self.connect_at = self.lost_at + RECONNECT_AFTER;
                continue;
            };
            if let Some(id) = id {
                self.last_event_id = id;
            }
            if let Some(data) = data
                && let Some(update) =
                    self.remote.deserialize_if_known(&self.remote.parse(data.as_bytes())?)?
            {
                return Ok(update);
            }
        }
    }

    async fn connect(&mut self) -> Result<()> {
        sleep_until(self.connect_at).await;
        let after = protocol::input::to_query(&[("after", &self.last_event_id)]);
        let request =
            self.remote.request(Method::GET, &format!("sessions/{}/events?{after}", self.id));
        let response = timeout(SILENCE_TIMEOUT, self.remote.send(request)).await;
        self.connect_at = Instant::now() + RECONNECT_AFTER;
        let silent =
            |_| Error::Unavailable(format!("{} has stopped answering.", self.remote.origin));
        let chunks = response.map_err(silent)??.bytes_stream().map_err(std::io::Error::other);
        let until_silent = futures::stream::unfold(chunks.boxed(), |mut chunks| async {
            Some((timeout(SILENCE_TIMEOUT, chunks.next()).await.ok()??, chunks))
        });
        self.stream = Some(SseByteStream::new(until_silent).boxed());
        Ok(())
    }
}
