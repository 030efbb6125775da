//! The jobs of the `/queue` routes, which are kept for clients of the earlier Bun tool. A job has
//! the same status as its session.

use std::collections::HashMap;

use jiff::Timestamp;
use protocol::{SessionId, SessionSummary, archive::SessionFilter};

use crate::{
    Result, SessionTransaction, Viewer,
    groups::LegacyJobStore,
    reads::replace_nul,
    time::{SqlTime, from_sql},
    viewer::SqlBuilder,
};

#[derive(Debug, Clone)]
pub struct LegacyJob {
    pub id: String,
    pub label: String,
    /// Whether the job created its session, rather than resuming an existing one.
    pub is_new: bool,
    pub added_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub session: SessionSummary,
}

impl SessionTransaction {
    /// Records a job of the earlier Bun tool's `/queue` routes for this session, and returns the
    /// job's id.
    pub async fn add_legacy_job(&mut self, label: &str, is_new: bool) -> Result<String> {
        let random: String = std::iter::repeat_with(|| fastrand::digit(36)).take(4).collect();
        let id = format!(
            "q-{}{}-{random}",
            if is_new { "" } else { "resume-" },
            self.now.as_millisecond()
        );
        let insert = sqlx::query(
            "insert into legacy_jobs (id, session_id, label, is_new) values ($1, $2, $3, $4)",
        );
        insert
            .bind(&id)
            .bind(self.summary.id.as_str())
            .bind(replace_nul(label))
            .bind(is_new)
            .execute(&mut *self.tx)
            .await?;
        Ok(id)
    }

    /// Whether a job that was added earlier through the `/queue` routes has to end before this
    /// session's job may start.
    pub async fn waits_in_line(&mut self) -> Result<bool> {
        let query = sqlx::query_scalar("select waits_in_line($1)").bind(self.summary.id.as_str());
        Ok(query.fetch_one(&mut *self.tx).await?)
    }
}

impl LegacyJobStore<'_> {
    /// Returns the jobs that were added through the `/queue` routes and that `viewer` may see,
    /// oldest first.
    pub async fn list(self, viewer: Viewer) -> Result<Vec<LegacyJob>> {
        let mut query = SqlBuilder::new(
            "select j.id, j.label, j.is_new, s.id, j.added_at,
                    (select at from events
                     where session_id = s.id and at >= j.added_at and starts_with(body::text, '{\"type\":\"turn_started\"')
                     order by seq limit 1)
             from legacy_jobs j join sessions s on s.id = j.session_id where",
        );
        viewer.push_filter(&mut query, &SessionFilter::default());
        query.push(" order by j.position");
        let rows: Vec<(String, String, bool, String, SqlTime, Option<SqlTime>)> =
            query.build_query_as().fetch_all(&self.store.pool).await?;
        let ids: Vec<SessionId> = rows.iter().filter_map(|row| row.3.parse().ok()).collect();
        let sessions = self.store.sessions().summaries(&ids, viewer).await?;
        let sessions: HashMap<_, _> =
            sessions.iter().map(|summary| (summary.id.as_str(), summary)).collect();
        let read = |(id, label, is_new, session, added_at, started_at): (
            _,
            _,
            _,
            String,
            _,
            Option<SqlTime>,
        )| {
            let session = sessions.get(session.as_str()).copied()?.clone();
            Some(LegacyJob {
                id,
                label,
                is_new,
                added_at: from_sql(added_at),
                started_at: started_at.map(from_sql),
                session,
            })
        };
        Ok(rows.into_iter().filter_map(read).collect())
    }

    pub async fn delete(self, id: &str) -> Result<()> {
        sqlx::query("delete from legacy_jobs where id = $1")
            .bind(id)
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }
}
