//! Following a session live, from any process.
//!
//! One task for each watched session reads its new updates and broadcasts them. A watcher
//! subscribes first and then reads from its own cursor, so it misses nothing. A watcher that falls
//! behind reads from the database again, so it uses no extra memory and delays no other watcher.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use protocol::{LogEntry, ReplyChunk, SessionId, SessionStreamMessage, StreamDelta};
use tokio::sync::broadcast;

use crate::{
    Error, Result, Store, StreamThrottle,
    groups::StreamStore,
    time::{SqlTime, from_sql},
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const CHANNEL_CAPACITY: usize = 32;

/// A position in a session's stream: the last event and the last delta that a reader has seen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SessionStreamPosition {
    pub seq: i64,
    pub delta: i64,
}

/// Writes the cursor as `SEQ`, or as `SEQ-DELTA` if it has a delta.
impl std::fmt::Display for SessionStreamPosition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.delta == 0 {
            write!(f, "{}", self.seq)
        } else {
            write!(f, "{}-{}", self.seq, self.delta)
        }
    }
}

impl std::str::FromStr for SessionStreamPosition {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (seq, delta) = text.split_once('-').unwrap_or((text, "0"));
        Ok(Self { seq: seq.parse()?, delta: delta.parse()? })
    }
}

impl SessionStreamPosition {
    /// Advances the cursor past `update`, and returns whether the update was new.
    pub fn pass(&mut self, update: &SessionStreamMessage) -> bool {
        let (seen, number) = match update {
            SessionStreamMessage::Event(entry) => (&mut self.seq, entry.seq),
            SessionStreamMessage::Delta(delta) => (&mut self.delta, delta.n),
        };
        let is_new = number > *seen;
        *seen = number.max(*seen);
        is_new
    }
}

/// The broadcast channel of each session that is being watched in this process.
#[derive(Default)]
pub(crate) struct SessionBroadcasters(Mutex<HashMap<SessionId, SessionBroadcaster>>);

struct SessionBroadcaster {
    batches: broadcast::Sender<Arc<SessionUpdatesBroadcast>>,
    /// The number of the last delta that this process wrote and broadcast directly. The task that
    /// polls for the session's updates does not need to read those deltas back.
    shared_through: i64,
}

impl SessionBroadcasters {
    fn lock(&self) -> MutexGuard<'_, HashMap<SessionId, SessionBroadcaster>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Broadcasts deltas that this process has just stored to its own watchers. The deltas follow
    /// the event whose `seq` is `after`.
    pub fn share(&self, id: &SessionId, after: i64, deltas: impl Iterator<Item = StreamDelta>) {
        if let Some(feed) = self.lock().get_mut(id) {
            let updates = deltas
                .inspect(|delta| feed.shared_through = delta.n)
                .map(|delta| Arc::new(SessionStreamMessage::Delta(delta)))
                .collect();
            let _ = feed.batches.send(Arc::new(SessionUpdatesBroadcast::new(after, updates)));
        }
    }
}

/// Updates that are broadcast to a session's watchers in one message.
struct SessionUpdatesBroadcast {
    /// The `seq` of the last event before these updates.
    after: i64,
    updates: Vec<Arc<SessionStreamMessage>>,
    /// The same updates, with consecutive text deltas of one attempt merged into one delta.
    merged: Vec<Arc<SessionStreamMessage>>,
}

impl SessionUpdatesBroadcast {
    fn new(after: i64, updates: Vec<Arc<SessionStreamMessage>>) -> Self {
        fn text_of(update: &SessionStreamMessage) -> Option<(i64, &str)> {
            match update {
                SessionStreamMessage::Delta(StreamDelta {
                    attempt,
                    piece: ReplyChunk::Text { text },
                    ..
                }) => Some((*attempt, text)),
                _ => None,
            }
        }
        let join = |run: &[Arc<SessionStreamMessage>]| match run {
            [_, .., last] if let SessionStreamMessage::Delta(last) = &**last => {
                let text = run.iter().filter_map(|update| Some(text_of(update)?.1)).collect();
                Arc::new(SessionStreamMessage::Delta(StreamDelta {
                    piece: ReplyChunk::Text { text },
                    ..*last
                }))
            }
            _ => run[0].clone(),
        };
        let is_one_run = |a: &Arc<SessionStreamMessage>, b: &Arc<SessionStreamMessage>| {
            text_of(a).zip(text_of(b)).is_some_and(|(a, b)| a.0 == b.0)
        };
        Self { after, merged: updates.chunk_by(is_one_run).map(join).collect(), updates }
    }

    /// Returns the merged updates, unless the reader has already seen some of the deltas and
    /// therefore needs them individually.
    fn updates_for(&self, cursor: SessionStreamPosition) -> &[Arc<SessionStreamMessage>] {
        let is_seen = |update: &Arc<SessionStreamMessage>| match &**update {
            SessionStreamMessage::Delta(delta) => delta.n <= cursor.delta,
            SessionStreamMessage::Event(_) => false,
        };
        if self.updates.iter().any(is_seen) { &self.updates } else { &self.merged }
    }
}

/// One reader's subscription to a session's events and deltas.
pub struct SessionSubscription {
    store: Store,
    id: SessionId,
    cursor: SessionStreamPosition,
    feed: broadcast::Receiver<Arc<SessionUpdatesBroadcast>>,
    ready: VecDeque<Arc<SessionStreamMessage>>,
    is_behind: bool,
    _load: StreamThrottle,
}

impl SessionSubscription {
    /// Returns the next update. Each update is returned once and in order. The method keeps
    /// retrying while the database is down, and is safe to cancel.
    pub async fn next(&mut self) -> Result<Arc<SessionStreamMessage>> {
        loop {
            if let Some(update) = self.ready.pop_front() {
                if self.cursor.pass(&update) {
                    return Ok(update);
                }
            } else if self.is_behind {
                match Box::pin(self.store.streams().updates_after(&self.id, self.cursor)).await {
                    Ok(updates) => {
                        self.ready = updates.into();
                        self.is_behind = false;
                    }
                    Err(error @ Error::Unreadable(_)) => return Err(error),
                    Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
                }
            } else {
                match self.feed.recv().await {
                    Ok(batch) if batch.after <= self.cursor.seq => {
                        self.ready.extend(batch.updates_for(self.cursor).iter().cloned())
                    }
                    Ok(_) | Err(broadcast::error::RecvError::Lagged(_)) => self.is_behind = true,
                    Err(broadcast::error::RecvError::Closed) => {
                        return Err(Error::Unreachable("it was closed".to_owned()));
                    }
                }
            }
        }
    }
}

impl StreamStore<'_> {
    pub fn watch(self, id: &SessionId, cursor: SessionStreamPosition) -> SessionSubscription {
        let mut feeds = self.store.shared.feeds.lock();
        let feed = feeds.entry(id.clone()).or_insert_with(|| {
            let feed = broadcast::Sender::new(CHANNEL_CAPACITY);
            let store = self.store.clone();
            let id = id.clone();
            let sender = feed.clone();
            tokio::spawn(async move {
                store.shared.closed.run_until_cancelled(store.streams().feed(id, sender)).await
            });
            SessionBroadcaster { batches: feed, shared_through: 0 }
        });
        SessionSubscription {
            store: self.store.clone(),
            id: id.clone(),
            cursor,
            feed: feed.batches.subscribe(),
            ready: VecDeque::new(),
            is_behind: true,
            _load: self.store.shared.load.add(1),
        }
    }

    async fn feed(self, id: SessionId, feed: broadcast::Sender<Arc<SessionUpdatesBroadcast>>) {
        let wakeup = self.store.shared.wakeups.subscribe(&id, true);
        let mut cursor = None;
        let pace = self.store.shared.load.add_sender(0);
        loop {
            match self.next_batch(&id, &mut cursor).await {
                Ok(Some(batch)) => drop(feed.send(Arc::new(batch))),
                // When a stored event cannot be parsed, this empty batch makes each watcher read
                // from the database itself, and so get the error.
                Err(Error::Unreadable(_)) => {
                    drop(feed.send(Arc::new(SessionUpdatesBroadcast::new(i64::MAX, Vec::new()))))
                }
                Ok(None) | Err(_) => {}
            }
            wakeup.wait(POLL_INTERVAL).await;
            // This broadcasting task limits its own rate, because a worker in another process does
            // not know how many watchers this process has.
            if pace.is_widened() {
                tokio::time::sleep(pace.until_next_batch()).await;
            }
            let mut feeds = self.store.shared.feeds.lock();
            if feed.receiver_count() == 0 {
                feeds.remove(&id);
                return;
            }
            if let Some((cursor, own)) = cursor.as_mut().zip(feeds.get(&id)) {
                cursor.delta = cursor.delta.max(own.shared_through);
            }
        }
    }

    /// Reads the updates after `cursor`, the position of the task that broadcasts them. The first
    /// batch is empty and only announces where that task starts. The start is the session's latest
    /// event, regardless of any watcher's cursor.
    async fn next_batch(
        self,
        id: &SessionId,
        cursor: &mut Option<SessionStreamPosition>,
    ) -> Result<Option<SessionUpdatesBroadcast>> {
        let Some(cursor) = cursor else {
            let last =
                sqlx::query_scalar("select last_seq from sessions where id = $1").bind(id.as_str());
            let seq = last.fetch_optional(&self.store.pool).await?.unwrap_or(0);
            *cursor = Some(SessionStreamPosition { seq, delta: 0 });
            return Ok(Some(SessionUpdatesBroadcast::new(seq, Vec::new())));
        };
        let after = cursor.seq;
        let updates = self.updates_after(id, *cursor).await?;
        for update in &updates {
            cursor.pass(update);
        }
        Ok((!updates.is_empty()).then(|| SessionUpdatesBroadcast::new(after, updates)))
    }

    /// Returns the events and deltas after `cursor`. Both are read in one statement, so that no
    /// delta arrives without the event that started its turn.
    pub async fn updates_after(
        self,
        id: &SessionId,
        cursor: SessionStreamPosition,
    ) -> Result<Vec<Arc<SessionStreamMessage>>> {
        let rows: Vec<(bool, i64, SqlTime, String)> = sqlx::query_as(
            "select false, seq, at, body::text
             from events where session_id = $1 and seq > $2
             union all
             select true, n, now(), body::text from deltas where session_id = $1 and n > $3
             order by 1, 2",
        )
        .bind(id.as_str())
        .bind(cursor.seq)
        .bind(cursor.delta)
        .fetch_all(&self.store.pool)
        .await?;
        let read = |(is_delta, seq, at, body): (bool, i64, SqlTime, String)| {
            Ok(Arc::new(if is_delta {
                SessionStreamMessage::Delta(serde_json::from_str(&body)?)
            } else {
                SessionStreamMessage::Event(LogEntry {
                    seq,
                    at: from_sql(at),
                    event: serde_json::from_str(&body)?,
                })
            }))
        };
        rows.into_iter().map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_yields_each_delta_once_from_any_cursor() {
        let delta = |(n, attempt)| {
            Arc::new(SessionStreamMessage::Delta(StreamDelta {
                n,
                attempt,
                piece: ReplyChunk::Text { text: format!("{n}") },
            }))
        };
        let batch = SessionUpdatesBroadcast::new(
            0,
            [(1, 7), (2, 7), (3, 8), (4, 7), (5, 7)].map(delta).into(),
        );
        for (seen, expected) in [(0, "12 3 45"), (1, "2 3 4 5"), (4, "5"), (5, "")] {
            let mut cursor = SessionStreamPosition { seq: 0, delta: seen };
            let new = batch.updates_for(cursor).iter().filter(|update| cursor.pass(update));
            let texts = new.map(|update| match &**update {
                SessionStreamMessage::Delta(StreamDelta {
                    piece: ReplyChunk::Text { text },
                    ..
                }) => text.as_str(),
                other => panic!("{other:?}"),
            });
            assert_eq!(texts.collect::<Vec<_>>().join(" "), expected);
        }
    }
}
