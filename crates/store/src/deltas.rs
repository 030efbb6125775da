//! Storing deltas, the pieces of a reply that is still streaming. The task that acquires the write
//! lock writes the pending deltas of every session, so fifty sessions need about as many statements
//! as one.

use std::sync::{Mutex, PoisonError};

use protocol::{SessionId, StreamDelta};
use tokio::sync::oneshot;

use crate::{Result, groups::StreamStore, wakeups};

/// The maximum number of batches in one statement. Their session ids must fit in one Postgres
/// notification, which holds 8 kB.
const MAX_BATCHES_PER_WRITE: usize = 200;

/// A batch of one session's deltas (pieces of replies that are still streaming), each with its
/// turn's number.
pub struct StreamDeltaBatch {
    pub id: SessionId,
    /// The sender's lease number. The deltas are dropped if the session's lease number has changed.
    pub lease_number: i64,
    /// The `seq` of the last event that the process which streams these reply pieces has seen.
    pub after: i64,
    pub deltas: Vec<(u32, StreamDelta)>,
}

/// The batches that are waiting to be stored, and the lock that lets one task at a time write them.
#[derive(Default)]
pub(crate) struct DeltaWriteQueue {
    waiting: Mutex<Vec<(StreamDeltaBatch, oneshot::Sender<()>)>>,
    writing: tokio::sync::Mutex<()>,
}

impl StreamStore<'_> {
    /// Stores a batch of deltas. Returns false if the write failed and the batch must be sent
    /// again.
    pub async fn put_deltas(self, batch: StreamDeltaBatch) -> bool {
        let outbox = &self.store.shared.outbox;
        let (sender, mut stored) = oneshot::channel();
        let waiting = || outbox.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting().push((batch, sender));
        loop {
            let _write_guard = tokio::select! {
                biased;
                outcome = &mut stored => return outcome.is_ok(),
                guard = outbox.writing.lock() => guard,
            };
            let (batches, senders): (Vec<_>, Vec<_>) = {
                let mut waiting = waiting();
                let taken = waiting.len().min(MAX_BATCHES_PER_WRITE);
                waiting.drain(..taken).unzip()
            };
            if !batches.is_empty() && self.write_batches(batches).await.is_ok() {
                for sender in senders {
                    sender.send(()).unwrap_or(());
                }
            }
        }
    }

    async fn write_batches(self, batches: Vec<StreamDeltaBatch>) -> Result<()> {
        let ids: Vec<&str> = batches.iter().map(|batch| batch.id.as_str()).collect();
        let all_deltas = || {
            batches.iter().zip(1i64..).flat_map(|(batch, ordinal)| {
                batch.deltas.iter().map(move |(turn, delta)| (ordinal, *turn, delta))
            })
        };
        let accepted: Vec<i64> = sqlx::query_scalar(
            "with held as (
                 select id, place from unnest($1::text[], $2::bigint[]) with ordinality p (id, claim, place)
                 where claim = (select claim from sessions where id = p.id)
             ), put as (
                 insert into deltas
                 select id, n, turn, body::json
                 from unnest($3::bigint[], $4::bigint[], $5::integer[], $6::text[]) d (place, n, turn, body) join held using (place)
                 on conflict do nothing
             )
             select array(select place from held), pg_notify($7, $8)",
        )
        .bind(&ids)
        .bind(batches.iter().map(|batch| batch.lease_number).collect::<Vec<_>>())
        .bind(all_deltas().map(|(ordinal, ..)| ordinal).collect::<Vec<_>>())
        .bind(all_deltas().map(|(.., delta)| delta.n).collect::<Vec<_>>())
        .bind(all_deltas().map(|(_, turn, _)| turn as i32).collect::<Vec<_>>())
        .bind(all_deltas().map(|(.., delta)| serde_json::to_string(delta)).collect::<serde_json::Result<Vec<_>>>()?)
        .bind(wakeups::DELTAS_CHANNEL)
        .bind(format!("{} {}", self.store.shared.key, ids.join(" ")))
        .fetch_one(&self.store.pool)
        .await?;
        for (batch, _) in
            batches.into_iter().zip(1..).filter(|(_, ordinal)| accepted.contains(ordinal))
        {
            self.store.shared.feeds.share(
                &batch.id,
                batch.after,
                batch.deltas.into_iter().map(|(_, delta)| delta),
            );
        }
        Ok(())
    }
}
