//! Finding sessions whose holder has died.
//!
//! The claim is left as it is, so a holder that was only cut off for a while carries on with the
//! turn that it has, unless someone else has taken the session meanwhile.

use protocol::State;

use crate::{LeaseHolder, Result, SessionTransaction, Store, reads::session_ids};

impl Store {
    /// Marks the sessions of dead commands as interrupted.
    pub async fn notice_dead_commands(&self) -> Result<()> {
        self.recover(
            "select id from sessions
             where status in ('queued', 'running', 'waiting', 'paused') and command_key is not null
               and (lease_until < now() or command_key not in (
                   select objid::bigint from pg_locks where locktype = 'advisory' and objsubid = 2))",
        )
        .await
    }

    /// Puts back on the queue the sessions of dead workers, and any whose job was lost with the
    /// worker that had fetched it.
    pub async fn requeue_abandoned(&self) -> Result<()> {
        self.recover(
            "select id from sessions s
             where status in ('queued', 'running', 'waiting', 'paused') and command_key is null
               and (lease_until < now() or (
                   lease_until is null and status <> 'paused' and coalesce(not_before, now()) <= now()
                   and not waits_in_line(s.id)
                   and not exists (
                       select from graphile_worker.jobs j
                       where j.key = s.id and j.attempts < j.max_attempts
                         and (j.locked_at is null or j.locked_at > now() - interval '5 seconds'))))",
        )
        .await
    }

    /// Queues the sessions that wait for a usage limit which has been lifted early.
    pub async fn end_needless_waits(&self) -> Result<()> {
        let waiting = sqlx::query_scalar(
            "select id from sessions
             where status = 'waiting' and lease_until is null and not_before > now()
               and not exists (select from usage_limits where backend = any(needs) and until > now())",
        );
        for id in session_ids(waiting.fetch_all(&self.pool).await?) {
            let still_waits = |locked: &SessionTransaction| {
                locked.holder().is_none() && matches!(locked.listing.state, State::Waiting { .. })
            };
            if let Some(mut locked) = self.lock(&id).await?.filter(still_waits) {
                locked.enter(State::Queued).await?;
                locked.offer().await?;
                locked.commit().await?;
            }
        }
        Ok(())
    }

    async fn recover(&self, candidates: &'static str) -> Result<()> {
        for id in session_ids(sqlx::query_scalar(candidates).fetch_all(&self.pool).await?) {
            if let Some(locked) = self.lock(&id).await?.filter(|locked| !locked.is_held()) {
                recover(locked).await?;
            }
        }
        Ok(())
    }
}

async fn recover(mut locked: SessionTransaction) -> Result<()> {
    match (locked.holder(), &locked.listing.state) {
        (Some(LeaseHolder::Command), state) if state.is_active() => {
            drop(locked.enter(State::Interrupted).await?)
        }
        (_, State::Running) => {
            tracing::info!(session = %locked.listing.id, "its worker is gone, so the session is back on the queue");
            locked.enter(State::Queued).await?;
            locked.offer().await?;
        }
        (_, State::Queued | State::Waiting { .. }) => locked.offer().await?,
        _ => {}
    }
    locked.release();
    locked.commit().await
}
