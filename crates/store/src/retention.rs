//! The retention rule, which deletes sessions that have been idle for a long time.

use protocol::{SessionId, SessionSummary, archive::SessionFilter};

use crate::{
    Result, Viewer, groups::RetentionStore, listings, reads::session_ids, viewer::SqlBuilder,
};

/// An SQL expression for the time of the last activity in the session `s`. The value is null if the
/// session is exempt from retention.
pub(crate) const IDLE_SINCE: &str =
    "(case when not s.keep and s.status not in ('queued', 'running', 'waiting')
                and (s.review_on is null or (s.outcome is not null and not s.review_reopened))
      then greatest(s.created_at, s.touched_at, (select at from events where session_id = s.id and seq = s.last_seq)) end)";

/// Starts an SQL statement in which `expired` holds the sessions to delete. The sessions of one
/// study (a comparison of models or ways of answering) expire all together or not at all.
fn with_expired(days: u32) -> SqlBuilder {
    let mut query = SqlBuilder::new("with rule as (select now() - ");
    query.push_bind(f64::from(days)).push(
        " * interval '1 day' as cutoff),
         old as (select id, study_id from sessions s, rule where created_at < cutoff and ",
    );
    query.push(IDLE_SINCE).push(
        " < cutoff),
         young_studies as (select distinct study_id from sessions s
           where study_id is not null and not exists (select from old where old.id = s.id)),
         expired as (select * from old where study_id is null or study_id not in (select study_id from young_studies))",
    );
    query
}

impl RetentionStore<'_> {
    pub async fn days(self) -> Result<Option<u32>> {
        let days: Option<Option<i32>> = sqlx::query_scalar("select retention_days from team")
            .fetch_optional(&self.store.pool)
            .await?;
        Ok(days.flatten().map(i32::unsigned_abs))
    }

    /// Returns the retention period of a restored backup, if no admin has confirmed it yet.
    pub async fn suspended_days(self) -> Result<Option<u32>> {
        let query = sqlx::query_scalar("select suspended_retention_days from team");
        let days: Option<Option<i32>> = query.fetch_optional(&self.store.pool).await?;
        Ok(days.flatten().map(i32::unsigned_abs))
    }

    pub async fn set_days(self, days: Option<u32>) -> Result<()> {
        let upsert = sqlx::query(
            "insert into team (retention_days) values ($1) on conflict (only_row) do update
             set retention_days = $1, suspended_retention_days = null",
        );
        upsert.bind(days.map(u32::cast_signed)).execute(&self.store.pool).await?;
        Ok(())
    }

    /// Returns the sessions that a rule of `days` would delete, in order of their ids.
    pub async fn expired_ids(self, days: u32) -> Result<Vec<SessionId>> {
        let mut query = with_expired(days);
        query.push(" select id from expired order by id");
        Ok(session_ids(query.build_query_scalar().fetch_all(&self.store.pool).await?))
    }

    /// Returns the number of sessions that a rule of `days` would delete, and the newest of them
    /// that `viewer` may read.
    pub async fn expired(self, days: u32, viewer: Viewer) -> Result<(u64, Vec<SessionSummary>)> {
        let expired = self.expired_ids(days).await?;
        let ids: Vec<&str> = expired.iter().map(SessionId::as_str).collect();
        let mut query = viewer.select();
        viewer.push_filter(&mut query, &SessionFilter::default());
        query
            .push(" and s.id = any(")
            .push_bind(&ids)
            .push(") order by s.created_at desc limit 50");
        let rows = query.build().fetch_all(&self.store.pool).await?;
        Ok((ids.len() as u64, rows.iter().map(listings::read_summary).collect::<Result<_>>()?))
    }

    /// Deletes the sessions that have been idle for `days`, and records each in the audit log in
    /// the same statement.
    pub async fn delete_expired(self, days: u32) -> Result<Vec<SessionId>> {
        let mut query = with_expired(days);
        // The conditions are repeated in case someone has changed a session since the statement
        // began.
        query.push(", gone as (delete from sessions s where id in (select id from expired) and ");
        query.push(IDLE_SINCE).push(
            " < (select cutoff from rule) returning id),
             emptied as (delete from studies where id in (select study_id from expired))
             insert into audit (actor, action, subject) select '(retention)', 'removed a session for good', id from gone returning subject",
        );
        Ok(session_ids(query.build_query_scalar().fetch_all(&self.store.pool).await?))
    }
}
