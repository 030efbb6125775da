//! Changing a session under its row lock. Nothing takes effect until
//! [`SessionTransaction::commit`].

use std::time::Duration;

use jiff::Timestamp;
use protocol::{Event, LogEntry, SessionId, SessionSpec, SessionState, SessionSummary};
use sqlx::{Postgres, Row, Transaction};

use crate::{
    Result,
    groups::SessionStore,
    queue, reads, search,
    time::{SqlTime, from_sql, to_sql},
    wakeups,
};

/// The kind of process that holds a session's lease and drives the session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeaseHolderKind {
    /// A queue worker. If the worker dies, another worker takes over the session.
    Worker,
    /// A foreground command. If the command dies, the session is interrupted until someone resumes
    /// it.
    Command,
}

/// An open transaction that holds one session's row lock. Changes to the public fields are written
/// back to the row on commit.
pub struct SessionTransaction {
    pub(crate) tx: Transaction<'static, Postgres>,
    /// The random number that identifies this process to others that use the database.
    pub(crate) key: i32,
    pub summary: SessionSummary,
    /// The time at which the transaction locked the session, by the database's clock, which every
    /// process shares.
    pub now: Timestamp,
    pub last_seq: i64,
    /// The lease number, which increases whenever the lease is revoked or changes hands. A driver
    /// may write only while this number equals its own. The SQL column is named "claim".
    pub lease_number: i64,
    /// The id of the driver's latest write, which lets a retried write detect that it has
    /// already been committed.
    pub last_write: i64,
    lease_until: Option<Timestamp>,
    /// The process key of the command that holds the lease, if the holder is not a worker.
    command_key: Option<i32>,
    command_alive: bool,
    needs: Vec<String>,
    appended: bool,
    pub is_trial: bool,
}

impl SessionStore<'_> {
    pub async fn lock(self, id: &SessionId) -> Result<Option<SessionTransaction>> {
        SessionTransaction::open(self.store.pool.begin().await?, self.store.shared.key, id).await
    }
}

impl SessionTransaction {
    pub(crate) async fn open(
        mut tx: Transaction<'static, Postgres>,
        key: i32,
        id: &SessionId,
    ) -> Result<Option<Self>> {
        let row = sqlx::query(
            "select listing::text, last_seq, claim, last_write, command_key, needs, study_id is not null as is_trial,
                    clock_timestamp() as now,
                    lease_until
             from sessions where id = $1 for no key update",
        );
        let Some(row) = row.bind(id.as_str()).fetch_optional(&mut *tx).await? else {
            return Ok(None);
        };
        let command_key: Option<i32> = row.try_get("command_key")?;
        let command_alive = match command_key {
            Some(other) if other != key => wakeups::is_alive(&mut tx, other).await?,
            _ => true,
        };
        Ok(Some(Self {
            tx,
            key,
            summary: serde_json::from_str(row.try_get("listing")?)?,
            now: from_sql(row.try_get("now")?),
            last_seq: row.try_get("last_seq")?,
            lease_number: row.try_get("claim")?,
            last_write: row.try_get("last_write")?,
            lease_until: row.try_get::<Option<SqlTime>, _>("lease_until")?.map(from_sql),
            command_key,
            command_alive,
            needs: row.try_get("needs")?,
            appended: false,
            is_trial: row.try_get("is_trial")?,
        }))
    }

    pub async fn events_after(&mut self, seq: i64) -> Result<Vec<LogEntry>> {
        if seq >= self.last_seq {
            return Ok(Vec::new());
        }
        reads::events_after(&mut *self.tx, &self.summary.id, seq).await
    }

    pub async fn append(&mut self, events: &[Event]) -> Result<Vec<LogEntry>> {
        let now = self.now;
        let appended = self.append_as_of(events.iter().map(|event| (now, event)).collect()).await?;
        for entry in &appended {
            if let Event::State { state } = &entry.event {
                self.queue_deliveries(state, entry.seq).await?;
            }
        }
        Ok(appended)
    }

    pub(crate) async fn append_as_of(
        &mut self,
        events: Vec<(Timestamp, &Event)>,
    ) -> Result<Vec<LogEntry>> {
        let mut appended = Vec::new();
        for (at, event) in events {
            self.last_seq += 1;
            // The deltas (streamed pieces of a reply) of an attempt at a turn are deleted when the
            // attempt ends, whether or not it succeeded.
            let (finished, ended) = match event {
                Event::TurnFinished { turn } => {
                    (Some(turn.number as i32), Some(turn.number as i32))
                }
                Event::Answered { turn, .. } => (None, Some(turn.number as i32)),
                Event::TurnStarted { number, .. } | Event::TurnFailed { number, .. } => {
                    (None, Some(*number as i32))
                }
                _ => (None, None),
            };
            sqlx::query(
                "with swept as (delete from deltas where session_id = $1 and (turn = $6 or $7))
                 insert into events (session_id, seq, at, turn, body)
                 values ($1, $2, $3, $4, $5::json)",
            )
            .bind(self.summary.id.as_str())
            .bind(self.last_seq)
            .bind(to_sql(at))
            .bind(finished)
            .bind(serde_json::to_string(event)?)
            .bind(ended)
            .bind(matches!(event, Event::State { .. }))
            .execute(&mut *self.tx)
            .await?;
            let entry = LogEntry { seq: self.last_seq, at, event: event.clone() };
            // Trials (the sessions that a study runs) are not indexed, because searches exclude
            // them.
            if !self.is_trial {
                search::index_event(&mut self.tx, &self.summary.id, &entry).await?;
            }
            self.summary.apply(&entry);
            appended.push(entry);
            self.appended = true;
        }
        Ok(appended)
    }

    /// Appends the event that puts the session in `state`.
    pub async fn enter(&mut self, state: SessionState) -> Result<Vec<LogEntry>> {
        self.append(&[Event::State { state }]).await
    }

    /// Records the backends and capabilities that a worker needs for the session. Call this after
    /// setting or changing the session's seats.
    pub fn set_spec(&mut self, spec: &SessionSpec) {
        self.summary.backends = spec.backends();
        self.needs = queue::needs(spec);
    }

    /// Returns the recorded holder of the lease, even if that holder has died.
    pub fn holder(&self) -> Option<LeaseHolderKind> {
        self.lease_until.map(|_| {
            if self.command_key.is_some() {
                LeaseHolderKind::Command
            } else {
                LeaseHolderKind::Worker
            }
        })
    }

    /// Whether the session has an unexpired lease whose holder is still alive.
    pub fn is_held(&self) -> bool {
        self.lease_until.is_some_and(|until| until > self.now) && self.command_alive
    }

    /// Starts or renews this process's lease, without changing the lease number.
    pub fn hold(&mut self, holder: LeaseHolderKind, lease: Duration) {
        self.lease_until = self.now.checked_add(lease).ok();
        self.command_key = (holder == LeaseHolderKind::Command).then_some(self.key);
    }

    /// Ends the lease but keeps the lease number, so the same holder can still renew it.
    pub fn release(&mut self) {
        self.lease_until = None;
        self.command_key = None;
    }

    /// Ends the lease and increments the lease number, so the old holder's later writes are
    /// refused.
    pub fn revoke(&mut self) {
        self.release();
        self.lease_number += 1;
    }

    /// Puts the session on the queue. A session that is waiting for a usage limit is scheduled for
    /// the end of its wait.
    pub async fn enqueue(&mut self) -> Result<()> {
        let not_before = self.not_before();
        // Lower numbers run first. A session that has begun goes before those that have not, and
        // every ordinary session goes before a study's trials.
        let mut priority = if self.summary.round > 0 { -1 } else { 0 };
        if self.is_trial {
            priority += 2;
        }
        queue::add(&mut self.tx, &self.summary.id, &self.needs, not_before, priority).await
    }

    fn not_before(&self) -> Option<Timestamp> {
        match self.summary.state {
            SessionState::Waiting { until, .. } => Some(until),
            _ => None,
        }
    }

    pub async fn put_file(&mut self, digest: &str, contents: &[u8]) -> Result<()> {
        let insert =
            sqlx::query("insert into file_contents values ($1, $2, $3) on conflict do nothing");
        insert
            .bind(self.summary.id.as_str())
            .bind(digest)
            .bind(contents)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    pub async fn copy_files(&mut self, from: &SessionId, digests: &[String]) -> Result<()> {
        let copy = sqlx::query(
            "insert into file_contents
             select $1, digest, contents from file_contents where session_id = $2 and digest = any($3)",
        );
        copy.bind(self.summary.id.as_str())
            .bind(from.as_str())
            .bind(digests)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.save().await?.commit().await?)
    }

    pub(crate) async fn save(mut self) -> Result<Transaction<'static, Postgres>> {
        sqlx::query(
            "with saved as (
                 update sessions
                 set status = $2, listing = $3::json, last_seq = $4, needs = $5, claim = $6,
                     last_write = $7, command_key = $8,
                     lease_until = $9,
                     not_before = $10
                 where id = $1
             )
             select pg_notify($11, $1) where $12",
        )
        .bind(self.summary.id.as_str())
        .bind(self.summary.state.status().as_str())
        .bind(serde_json::to_string(&self.summary)?)
        .bind(self.last_seq)
        .bind(&self.needs)
        .bind(self.lease_number)
        .bind(self.last_write)
        .bind(self.command_key)
        .bind(self.lease_until.map(to_sql))
        .bind(self.not_before().map(to_sql))
        .bind(wakeups::EVENTS_CHANNEL)
        .bind(self.appended)
        .execute(&mut *self.tx)
        .await?;
        Ok(self.tx)
    }
}
