//! A server's event stream, taken up again from the last update whenever it breaks.

use std::time::Duration;

use engine::{Cursor, Error, Result};
use protocol::{SessionId, Update};
use reqwest::{Method, Response};
use tokio::time::{Instant, sleep_until, timeout};

use super::Remote;

const RECONNECT_AFTER: Duration = Duration::from_millis(500);
/// Long enough for a server to be restarted.
const GIVE_UP_AFTER: Duration = Duration::from_secs(60);

pub struct RemoteUpdates {
    remote: Remote,
    id: SessionId,
    cursor: Cursor,
    stream: Option<Response>,
    unread: Vec<u8>,
    last_heard: Instant,
    connect_at: Instant,
}

impl RemoteUpdates {
    pub fn new(remote: Remote, id: SessionId) -> Self {
        let now = Instant::now();
        Self {
            remote,
            id,
            cursor: Cursor::default(),
            stream: None,
            unread: Vec::new(),
            last_heard: now,
            connect_at: now,
        }
    }

    pub async fn next(&mut self) -> Result<Update> {
        loop {
            while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                if let Some(data) = line.strip_prefix(b"data:") {
                    let update = self.remote.parse(data)?;
                    self.cursor.pass(&update);
                    return Ok(update);
                }
            }
            let heard = timeout(protocol::api::HEARTBEAT * 3, self.listen()).await;
            match heard.unwrap_or_else(|_| {
                Err(Error::Setup(format!("{} has stopped answering.", self.remote.origin)))
            }) {
                Ok(()) => self.last_heard = Instant::now(),
                Err(Error::Setup(_)) if self.last_heard.elapsed() < GIVE_UP_AFTER => self.hang_up(),
                Err(error) => return Err(error),
            }
        }
    }

    async fn listen(&mut self) -> Result<()> {
        let Some(stream) = &mut self.stream else {
            sleep_until(self.connect_at).await;
            let request = self.remote.request(
                Method::GET,
                &format!("sessions/{}/events?after={}", self.id, self.cursor),
            );
            self.stream = Some(self.remote.send(request).await?);
            return Ok(());
        };
        match stream.chunk().await.map_err(|error| self.remote.unreachable(&error))? {
            Some(bytes) => self.unread.extend_from_slice(&bytes),
            None => self.hang_up(),
        }
        Ok(())
    }

    fn hang_up(&mut self) {
        (self.stream, self.unread, self.connect_at) =
            (None, Vec::new(), Instant::now() + RECONNECT_AFTER);
    }
}
