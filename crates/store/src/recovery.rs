//! Recovering sessions whose lease holder has died.
//!
//! Recovery leaves the lease number unchanged. A holder that was only disconnected for a while can
//! therefore finish its current turn, unless another process has acquired the lease in the
//! meantime.

use protocol::SessionState;

use crate::{LeaseHolderKind, Result, SessionTransaction, groups::QueueStore, reads::session_ids};

impl QueueStore<'_> {
    /// Marks a session as interrupted if the foreground command that was running it has died or let
    /// its lease expire.
    pub async fn interrupt_dead_commands(self) -> Result<()> {
        self.recover(
            "select id from sessions
             where status in ('queued', 'running', 'waiting', 'paused') and command_key is not null
               and (lease_until < now() or command_key not in (
                   select objid::bigint from pg_locks where locktype = 'advisory' and objsubid = 2))",
        )
        .await
    }

    /// Requeues the sessions of dead workers, and any session whose job was lost along with the
    /// worker that had fetched it.
    pub async fn requeue_abandoned(self) -> Result<()> {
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
    pub async fn requeue_unblocked(self) -> Result<()> {
        let waiting = sqlx::query_scalar(
            "select id from sessions
             where status = 'waiting' and lease_until is null and not_before > now()
               and not exists (select from usage_limits where backend = any(needs) and until > now())",
        );
        for id in session_ids(waiting.fetch_all(&self.store.pool).await?) {
            let still_waits = |session: &SessionTransaction| {
                session.holder().is_none()
                    && matches!(session.summary.state, SessionState::Waiting { .. })
            };
            if let Some(mut session) = self.store.sessions().lock(&id).await?.filter(still_waits) {
                session.enter(SessionState::Queued).await?;
                session.enqueue().await?;
                session.commit().await?;
            }
        }
        Ok(())
    }

    async fn recover(self, candidates: &'static str) -> Result<()> {
        for id in session_ids(sqlx::query_scalar(candidates).fetch_all(&self.store.pool).await?) {
            if let Some(session) =
                self.store.sessions().lock(&id).await?.filter(|session| !session.is_held())
            {
                recover(session).await?;
            }
        }
        Ok(())
    }
}

async fn recover(mut session: SessionTransaction) -> Result<()> {
    match (session.holder(), &session.summary.state) {
        (Some(LeaseHolderKind::Command), state) if state.is_active() => {
            drop(session.enter(SessionState::Interrupted).await?)
        }
        (_, SessionState::Running) => {
            tracing::info!(session = %session.summary.id, "its worker is gone, so the session is back on the queue");
            session.enter(SessionState::Queued).await?;
            session.enqueue().await?;
        }
        (_, SessionState::Queued | SessionState::Waiting { .. }) => session.enqueue().await?,
        _ => {}
    }
    session.release();
    session.commit().await
}
