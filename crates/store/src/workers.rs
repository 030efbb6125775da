//! The workers that are alive, and the backends that have reached a usage limit.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    Result,
    groups::WorkerStore,
    time::{SqlTime, from_sql, to_sql},
};

#[derive(Debug, Clone)]
pub struct WorkerRecord {
    pub name: String,
    /// The worker's capabilities, such as the backends that it can use. It can run a session only
    /// if they include everything that the session needs.
    pub offers: Vec<String>,
    pub slots: u32,
    pub running: u32,
}

impl WorkerStore<'_> {
    /// Records that this process is a worker. The record expires after `alive_for` unless it is
    /// renewed.
    pub async fn announce(self, worker: &WorkerRecord, alive_for: Duration) -> Result<()> {
        sqlx::query(
            "with swept as (delete from workers where alive_until < now() - interval '1 hour' and id <> $1)
             insert into workers values ($1, $2, $3, $4, $5, now() + $6 * interval '1 second')
             on conflict (id) do update
             set offers = excluded.offers, running = excluded.running, alive_until = excluded.alive_until",
        )
        .bind(self.store.shared.key)
        .bind(&worker.name)
        .bind(&worker.offers)
        .bind(worker.slots as i32)
        .bind(worker.running as i32)
        .bind(alive_for.as_secs_f64())
        .execute(&self.store.pool)
        .await?;
        Ok(())
    }

    pub async fn all(self) -> Result<Vec<WorkerRecord>> {
        let query = sqlx::query_as(
            "select name, offers, slots, running from workers where alive_until > now() order by name",
        );
        let rows: Vec<(String, Vec<String>, i32, i32)> = query.fetch_all(&self.store.pool).await?;
        let record = |(name, offers, slots, running): (_, _, i32, i32)| WorkerRecord {
            name,
            offers,
            slots: slots as u32,
            running: running as u32,
        };
        Ok(rows.into_iter().map(record).collect())
    }

    pub async fn set_usage_limit(self, backend: &str, until: Timestamp) -> Result<()> {
        let upsert = sqlx::query(
            "insert into usage_limits values ($1, $2)
             on conflict (backend) do update set until = excluded.until",
        );
        upsert.bind(backend).bind(to_sql(until)).execute(&self.store.pool).await?;
        Ok(())
    }

    pub async fn clear_usage_limit(self, backend: &str) -> Result<()> {
        sqlx::query("delete from usage_limits where backend = $1")
            .bind(backend)
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }

    /// Returns the backend among `backends` whose usage limit ends last, with the end time, or
    /// `None` if none is at its limit.
    pub async fn usage_limit(self, backends: &[String]) -> Result<Option<(String, Timestamp)>> {
        let query = sqlx::query_as(
            "select backend, until from usage_limits
             where backend = any($1) and until > now() order by until desc limit 1",
        );
        let row: Option<(String, SqlTime)> =
            query.bind(backends).fetch_optional(&self.store.pool).await?;
        Ok(row.map(|(backend, until)| (backend, from_sql(until))))
    }
}
