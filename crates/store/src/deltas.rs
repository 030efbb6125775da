//! Storing provisional text. Whoever finds the way free writes for every session that is waiting,
//! so fifty sessions cost about as many statements as one.

use std::sync::{Mutex, PoisonError};

use protocol::{Delta, SessionId};
use tokio::sync::oneshot;

use crate::{Result, Store, wakeups};

/// A notification holds 8 kB.
const MAX_AT_ONCE: usize = 200;

/// Some deltas of one session, each with its turn's number.
pub struct DeltaBatch {
    pub id: SessionId,
    /// They are dropped if this is stale.
    pub claim: i64,
    /// The last event that their sender has seen.
    pub after: i64,
    pub deltas: Vec<(u32, Delta)>,
}

#[derive(Default)]
pub(crate) struct Outbox {
    waiting: Mutex<Vec<(DeltaBatch, oneshot::Sender<()>)>>,
    writing: tokio::sync::Mutex<()>,
}

impl Store {
    /// Returns false if it has to be sent again.
    pub async fn put_deltas(&self, batch: DeltaBatch) -> bool {
        let outbox = &self.shared.outbox;
        let (sender, mut stored) = oneshot::channel();
        let waiting = || outbox.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting().push((batch, sender));
        loop {
            let _alone = tokio::select! {
                biased;
                outcome = &mut stored => return outcome.is_ok(),
                alone = outbox.writing.lock() => alone,
            };
            let (parcels, senders): (Vec<_>, Vec<_>) = {
                let mut waiting = waiting();
                let taken = waiting.len().min(MAX_AT_ONCE);
                waiting.drain(..taken).unzip()
            };
            if !parcels.is_empty() && self.write_batches(parcels).await.is_ok() {
                for sender in senders {
                    sender.send(()).unwrap_or(());
                }
            }
        }
    }

    async fn write_batches(&self, parcels: Vec<DeltaBatch>) -> Result<()> {
        let ids: Vec<&str> = parcels.iter().map(|batch| batch.id.as_str()).collect();
        let all = || {
            parcels.iter().zip(1i64..).flat_map(|(batch, place)| {
                batch.deltas.iter().map(move |(turn, delta)| (place, *turn, delta))
            })
        };
        let held: Vec<i64> = sqlx::query_scalar(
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
        .bind(parcels.iter().map(|batch| batch.claim).collect::<Vec<_>>())
        .bind(all().map(|(place, ..)| place).collect::<Vec<_>>())
        .bind(all().map(|(.., delta)| delta.n).collect::<Vec<_>>())
        .bind(all().map(|(_, turn, _)| turn as i32).collect::<Vec<_>>())
        .bind(all().map(|(.., delta)| serde_json::to_string(delta)).collect::<serde_json::Result<Vec<_>>>()?)
        .bind(wakeups::DELTAS)
        .bind(format!("{} {}", self.shared.key, ids.join(" ")))
        .fetch_one(&self.pool)
        .await?;
        for (batch, _) in parcels.into_iter().zip(1..).filter(|(_, place)| held.contains(place)) {
            self.shared.feeds.share(
                &batch.id,
                batch.after,
                batch.deltas.into_iter().map(|(_, delta)| delta),
            );
        }
        Ok(())
    }
}
