//! Creating sessions. All the sessions of one request are stored in a single transaction.

use jiff::Timestamp;
use protocol::{Event, SessionId, SessionSpec, SessionSummary};
use sqlx::{Postgres, Transaction};

use crate::{
    Result, SessionTransaction,
    groups::SessionStore,
    reads::session_ids,
    search,
    time::{from_sql, to_sql},
};

/// The account that owns a session or study, and whether it is hidden from the rest of the team.
#[derive(Debug, Clone, Copy, Default)]
pub struct OwnerAndPrivacy {
    pub owner: Option<i64>,
    pub private: bool,
}

/// An idempotency key, which is remembered for a day.
#[derive(Debug, Clone)]
pub struct IdempotencyRecord {
    pub account: i64,
    pub key: String,
    pub fingerprint: String,
}

/// A transaction that sessions are added to, one after another.
pub struct NewSessionsTransaction {
    pub(crate) tx: Transaction<'static, Postgres>,
    key: i32,
}

impl SessionStore<'_> {
    pub async fn begin_batch(self) -> Result<NewSessionsTransaction> {
        Ok(NewSessionsTransaction {
            tx: self.store.pool.begin().await?,
            key: self.store.shared.key,
        })
    }

    /// Returns the fingerprint of the request that used this idempotency key, and the sessions that
    /// the request created.
    pub async fn find_idempotent(
        self,
        idempotency: &IdempotencyRecord,
    ) -> Result<Option<(String, Vec<SessionId>)>> {
        let query = sqlx::query_as(
            "with swept as (delete from idempotency_keys where created_at < now() - interval '1 day')
             select fingerprint, session_ids from idempotency_keys
             where account_id = $1 and key = $2 and created_at >= now() - interval '1 day'",
        );
        let row: Option<(String, Vec<String>)> = query
            .bind(idempotency.account)
            .bind(&idempotency.key)
            .fetch_optional(&self.store.pool)
            .await?;
        Ok(row.map(|(fingerprint, ids)| (fingerprint, session_ids(ids))))
    }
}

impl NewSessionsTransaction {
    /// Makes a session whose log so far is `events`, which begins with [`Event::Created`].
    pub async fn create(
        self,
        spec: &SessionSpec,
        events: &[Event],
        ownership: OwnerAndPrivacy,
    ) -> Result<SessionTransaction> {
        let now = from_sql(to_sql(Timestamp::now()));
        let id = SessionId::new(now, fastrand::u64(..));
        let log = events.iter().map(|event| (now, event));
        Ok(self
            .insert(id, spec, log.collect(), ownership)
            .await?
            .ok_or(sqlx::Error::RowNotFound)?)
    }

    /// Inserts a session with this id and log. Returns `None`, and rolls back the whole batch, if
    /// the id is already in use.
    pub async fn insert(
        mut self,
        id: SessionId,
        spec: &SessionSpec,
        log: Vec<(Timestamp, &Event)>,
        ownership: OwnerAndPrivacy,
    ) -> Result<Option<SessionTransaction>> {
        let summary =
            SessionSummary::new(id, spec, log.first().map(|(at, _)| *at).unwrap_or_default());
        let insert = sqlx::query(
            "insert into sessions (id, created_at, status, listing, mode, owner_id, private, is_fully_indexed, is_filing_indexed, is_upgraded, touched_at)
             values ($1, $2, 'queued', $3::json, $4, $5, $6, true, true, true, now()) on conflict do nothing",
        )
        .bind(summary.id.as_str())
        .bind(to_sql(summary.created_at))
        .bind(serde_json::to_string(&summary)?)
        .bind(spec.mode.as_str())
        .bind(ownership.owner)
        .bind(ownership.private);
        if insert.execute(&mut *self.tx).await?.rows_affected() == 0 {
            return Ok(None);
        }
        search::index_title(&mut self.tx, &summary.id, spec.label.as_deref()).await?;
        let Some(mut session) = self.lock(&summary.id).await? else { return Ok(None) };
        session.append_as_of(log).await?;
        session.set_spec(spec);
        Ok(Some(session))
    }

    pub async fn lock(self, id: &SessionId) -> Result<Option<SessionTransaction>> {
        SessionTransaction::open(self.tx, self.key, id).await
    }

    /// Commits the batch. Returns false, and stores nothing, if another request has used the
    /// idempotency key in the meantime.
    pub async fn commit(
        mut self,
        idempotency: Option<&IdempotencyRecord>,
        created: &[SessionId],
    ) -> Result<bool> {
        if let Some(IdempotencyRecord { account, key, fingerprint }) = idempotency {
            let ids: Vec<&str> = created.iter().map(SessionId::as_str).collect();
            let insert = sqlx::query(
                "insert into idempotency_keys values ($1, $2, $3, $4) on conflict do nothing",
            );
            let insert = insert.bind(account).bind(key).bind(fingerprint).bind(ids);
            if insert.execute(&mut *self.tx).await?.rows_affected() == 0 {
                return Ok(false);
            }
        }
        self.tx.commit().await?;
        Ok(true)
    }
}

impl SessionTransaction {
    /// Saves the session, and keeps the transaction open so that more sessions can be added.
    pub async fn into_batch(self) -> Result<NewSessionsTransaction> {
        let key = self.key;
        Ok(NewSessionsTransaction { tx: self.save().await?, key })
    }
}
