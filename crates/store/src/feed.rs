//! Following a session live, from any process.
//!
//! One task for each watched session reads its news and shares them. A watcher subscribes first
//! and then reads from its own cursor, so it misses nothing. One that falls behind reads from its
//! cursor again, so it costs no memory and holds up nobody.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use protocol::{Delta, LogEntry, ReplyChunk, SessionId, Update};
use tokio::sync::broadcast;

use crate::{Error, Pace, Result, Store, reads::moment};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const BATCHES_KEPT: usize = 32;

/// The last event and the last delta that someone has seen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cursor {
    pub seq: i64,
    pub delta: i64,
}

/// `SEQ`, or `SEQ-DELTA`.
impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.delta == 0 {
            write!(f, "{}", self.seq)
        } else {
            write!(f, "{}-{}", self.seq, self.delta)
        }
    }
}

impl std::str::FromStr for Cursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (seq, delta) = text.split_once('-').unwrap_or((text, "0"));
        Ok(Self { seq: seq.parse()?, delta: delta.parse()? })
    }
}

impl Cursor {
    /// Moves past `update`, and says whether it was new.
    pub fn pass(&mut self, update: &Update) -> bool {
        let (seen, number) = match update {
            Update::Event(recorded) => (&mut self.seq, recorded.seq),
            Update::Delta(delta) => (&mut self.delta, delta.n),
        };
        let is_new = number > *seen;
        *seen = number.max(*seen);
        is_new
    }
}

#[derive(Default)]
pub(crate) struct Feeds(Mutex<HashMap<SessionId, Feed>>);

struct Feed {
    batches: broadcast::Sender<Arc<Batch>>,
    /// The last delta that came from this process, and so need not be read back.
    shared_through: i64,
}

impl Feeds {
    fn all(&self) -> MutexGuard<'_, HashMap<SessionId, Feed>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Hands this process's watchers the deltas that it has just stored, which follow event `after`.
    pub fn share(&self, id: &SessionId, after: i64, deltas: impl Iterator<Item = Delta>) {
        if let Some(feed) = self.all().get_mut(id) {
            let updates = deltas
                .inspect(|delta| feed.shared_through = delta.n)
                .map(|delta| Arc::new(Update::Delta(delta)))
                .collect();
            let _ = feed.batches.send(Arc::new(Batch::new(after, updates)));
        }
    }
}

struct Batch {
    /// The event after which it was read.
    after: i64,
    updates: Vec<Arc<Update>>,
    /// The same, with each run of text as one delta.
    joined: Vec<Arc<Update>>,
}

impl Batch {
    fn new(after: i64, updates: Vec<Arc<Update>>) -> Self {
        fn text_of(update: &Update) -> Option<(i64, &str)> {
            match update {
                Update::Delta(Delta { attempt, piece: ReplyChunk::Text { text }, .. }) => {
                    Some((*attempt, text))
                }
                _ => None,
            }
        }
        let join = |run: &[Arc<Update>]| match run {
            [_, .., last] if let Update::Delta(last) = &**last => {
                let text = run.iter().filter_map(|it| Some(text_of(it)?.1)).collect();
                Arc::new(Update::Delta(Delta { piece: ReplyChunk::Text { text }, ..*last }))
            }
            _ => run[0].clone(),
        };
        let is_one_run = |a: &Arc<Update>, b: &Arc<Update>| {
            text_of(a).zip(text_of(b)).is_some_and(|(a, b)| a.0 == b.0)
        };
        Self { after, joined: updates.chunk_by(is_one_run).map(join).collect(), updates }
    }

    /// Someone who has seen part of a run needs its deltas one by one.
    fn updates_for(&self, cursor: Cursor) -> &[Arc<Update>] {
        let is_seen = |it: &Arc<Update>| matches!(&**it, Update::Delta(it) if it.n <= cursor.delta);
        if self.updates.iter().any(is_seen) { &self.updates } else { &self.joined }
    }
}

pub struct Watcher {
    store: Store,
    id: SessionId,
    cursor: Cursor,
    feed: broadcast::Receiver<Arc<Batch>>,
    ready: VecDeque<Arc<Update>>,
    behind: bool,
    _load: Pace,
}

impl Watcher {
    /// The next update, in order and once. It waits out a database that is down, and is safe to
    /// cancel.
    pub async fn next(&mut self) -> Result<Arc<Update>> {
        loop {
            if let Some(update) = self.ready.pop_front() {
                if self.cursor.pass(&update) {
                    return Ok(update);
                }
            } else if self.behind {
                match Box::pin(self.store.updates_after(&self.id, self.cursor)).await {
                    Ok(updates) => (self.ready, self.behind) = (updates.into(), false),
                    Err(error @ Error::Unreadable(_)) => return Err(error),
                    Err(_) => tokio::time::sleep(LOOK_EVERY).await,
                }
            } else {
                match self.feed.recv().await {
                    Ok(batch) if batch.after <= self.cursor.seq => {
                        self.ready.extend(batch.updates_for(self.cursor).iter().cloned())
                    }
                    Ok(_) | Err(broadcast::error::RecvError::Lagged(_)) => self.behind = true,
                    Err(broadcast::error::RecvError::Closed) => {
                        return Err(Error::Unreachable("it was closed".to_owned()));
                    }
                }
            }
        }
    }
}

impl Store {
    pub fn watch(&self, id: &SessionId, cursor: Cursor) -> Watcher {
        let mut feeds = self.shared.feeds.all();
        let feed = feeds.entry(id.clone()).or_insert_with(|| {
            let feed = broadcast::Sender::new(BATCHES_KEPT);
            tokio::spawn(
                self.shared
                    .closed
                    .clone()
                    .run_until_cancelled_owned(self.clone().feed(id.clone(), feed.clone())),
            );
            Feed { batches: feed, shared_through: 0 }
        });
        Watcher {
            store: self.clone(),
            id: id.clone(),
            cursor,
            feed: feed.batches.subscribe(),
            ready: VecDeque::new(),
            behind: true,
            _load: self.shared.load.add(1),
        }
    }

    async fn feed(self, id: SessionId, feed: broadcast::Sender<Arc<Batch>>) {
        let wakeup = self.shared.wakeups.subscribe(&id, true);
        let mut cursor = None;
        let pace = self.shared.load.add_sender(0);
        loop {
            match self.next_batch(&id, &mut cursor).await {
                Ok(Some(batch)) => drop(feed.send(Arc::new(batch))),
                // Each watcher then reads for itself, and learns what is wrong.
                Err(Error::Unreadable(_)) => {
                    drop(feed.send(Arc::new(Batch::new(i64::MAX, Vec::new()))))
                }
                Ok(None) | Err(_) => {}
            }
            wakeup.wait(LOOK_EVERY).await;
            // A worker in another process does not know how many watch here.
            if pace.is_widened() {
                tokio::time::sleep(pace.until_next_batch()).await;
            }
            let mut feeds = self.shared.feeds.all();
            if feed.receiver_count() == 0 {
                feeds.remove(&id);
                return;
            }
            if let Some((cursor, own)) = cursor.as_mut().zip(feeds.get(&id)) {
                cursor.delta = cursor.delta.max(own.shared_through);
            }
        }
    }

    /// The first batch says only where the feed starts, and no watcher's own cursor can move that.
    async fn next_batch(
        &self,
        id: &SessionId,
        cursor: &mut Option<Cursor>,
    ) -> Result<Option<Batch>> {
        let Some(cursor) = cursor else {
            let last =
                sqlx::query_scalar("select last_seq from sessions where id = $1").bind(id.as_str());
            let seq = last.fetch_optional(&self.pool).await?.unwrap_or(0);
            *cursor = Some(Cursor { seq, delta: 0 });
            return Ok(Some(Batch::new(seq, Vec::new())));
        };
        let after = cursor.seq;
        let updates = self.updates_after(id, *cursor).await?;
        for update in &updates {
            cursor.pass(update);
        }
        Ok((!updates.is_empty()).then(|| Batch::new(after, updates)))
    }

    /// One statement, so every delta comes with the event that started its turn.
    pub async fn updates_after(&self, id: &SessionId, cursor: Cursor) -> Result<Vec<Arc<Update>>> {
        let rows: Vec<(bool, i64, i64, String)> = sqlx::query_as(
            "select false, seq, (extract(epoch from at) * 1000)::bigint, body::text
             from events where session_id = $1 and seq > $2
             union all
             select true, n, 0, body::text from deltas where session_id = $1 and n > $3
             order by 1, 2",
        )
        .bind(id.as_str())
        .bind(cursor.seq)
        .bind(cursor.delta)
        .fetch_all(&self.pool)
        .await?;
        let read = |(is_delta, seq, at, body): (bool, i64, i64, String)| {
            Ok(Arc::new(if is_delta {
                Update::Delta(serde_json::from_str(&body)?)
            } else {
                Update::Event(LogEntry { seq, at: moment(at), event: serde_json::from_str(&body)? })
            }))
        };
        rows.into_iter().map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_gives_each_word_once_wherever_its_reader_stands() {
        let delta = |(n, attempt)| {
            Arc::new(Update::Delta(Delta {
                n,
                attempt,
                piece: ReplyChunk::Text { text: format!("{n}") },
            }))
        };
        let batch = Batch::new(0, [(1, 7), (2, 7), (3, 8), (4, 7), (5, 7)].map(delta).into());
        for (seen, expected) in [(0, "12 3 45"), (1, "2 3 4 5"), (4, "5"), (5, "")] {
            let mut cursor = Cursor { seq: 0, delta: seen };
            let new = batch.updates_for(cursor).iter().filter(|update| cursor.pass(update));
            let texts = new.map(|update| match &**update {
                Update::Delta(Delta { piece: ReplyChunk::Text { text }, .. }) => text.as_str(),
                other => panic!("{other:?}"),
            });
            assert_eq!(texts.collect::<Vec<_>>().join(" "), expected);
        }
    }
}
