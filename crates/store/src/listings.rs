//! The database queries that list sessions.

use std::collections::HashMap;

use protocol::{
    SessionId, SessionSummary,
    archive::{SessionFilter, SessionMetadata},
};
use sqlx::{Row, postgres::PgRow};

use crate::{
    Result, Viewer,
    groups::{QueueStore, SessionStore},
    reads::{replace_nul, session_ids},
    terms::SearchTerms,
    time::SqlTime,
    viewer::SqlBuilder,
};

/// The number of sessions that one page of a list examines for excluded words.
const MAX_EXCLUSION_SCAN: u32 = 5_000;

/// A session's position in a list, which is sorted by creation time and then by the row's
/// `position` column.
#[derive(Debug, Clone, Copy)]
pub struct ListPosition {
    pub millis: i64,
    pub position: i64,
}

impl ListPosition {
    fn push_comparison(self, query: &mut SqlBuilder, operator: &str) {
        query.push(format!(" and (s.created_at, s.position) {operator} ("));
        query
            .push_bind(SqlTime::from_timestamp_millis(self.millis))
            .push(", ")
            .push_bind(self.position)
            .push(")");
    }
}

pub(crate) fn read_summary(row: &PgRow) -> Result<SessionSummary> {
    let metadata = SessionMetadata {
        title: row.try_get("title")?,
        tags: row.try_get("tags")?,
        private: row.try_get("private")?,
        owner: row.try_get("owner")?,
        starred: row.try_get("starred")?,
        in_trash: row.try_get("in_trash")?,
        study: session_ids(Vec::from_iter(row.try_get::<Option<String>, _>("study_id")?)).pop(),
        keep: row.try_get("keep")?,
        expires_on: row.try_get::<Option<&str>, _>("expires_on")?.and_then(|day| day.parse().ok()),
        decision: row.try_get("decision")?,
        decided_on: row.try_get::<Option<&str>, _>("decided_on")?.and_then(|day| day.parse().ok()),
        review_on: row.try_get::<Option<&str>, _>("review_on")?.and_then(|day| day.parse().ok()),
        outcome: row.try_get::<Option<&str>, _>("outcome")?.and_then(|word| word.parse().ok()),
        outcome_note: row.try_get("outcome_note")?,
    };
    Ok(SessionSummary { metadata, ..serde_json::from_str(row.try_get("listing")?)? })
}

impl SessionStore<'_> {
    /// Returns the summaries of these sessions, in the order of `ids`. This method does not enforce
    /// access, so the caller must decide who may see them.
    pub async fn summaries(self, ids: &[SessionId], viewer: Viewer) -> Result<Vec<SessionSummary>> {
        let names: Vec<&str> = ids.iter().map(SessionId::as_str).collect();
        let mut query = viewer.select();
        query.push(" s.id = any(").push_bind(names).push(")");
        let rows = query.build().fetch_all(&self.store.pool).await?;
        let found: Vec<SessionSummary> = rows.iter().map(read_summary).collect::<Result<_>>()?;
        let by_id: HashMap<_, _> = found.iter().map(|summary| (&summary.id, summary)).collect();
        Ok(ids.iter().filter_map(|id| by_id.get(id).copied().cloned()).collect())
    }

    /// Returns one page of sessions, newest first, and the position where the next page starts. If
    /// `modes` is empty, every mode is listed.
    ///
    /// A filter with excluded words examines only about [`MAX_EXCLUSION_SCAN`] sessions per call,
    /// so a page may be short even if it is not the last.
    pub async fn list(
        self,
        filter: &SessionFilter,
        modes: &[&str],
        before: Option<ListPosition>,
        limit: u32,
        viewer: Viewer,
    ) -> Result<(Vec<SessionSummary>, Option<ListPosition>)> {
        let push_conditions = |query: &mut SqlBuilder| {
            viewer.push_filter(query, filter);
            if !modes.is_empty() {
                query.push(" and s.mode = any(").push_bind(modes).push(")");
            }
            if let Some(before) = before {
                before.push_comparison(query, "<");
            }
        };
        let terms = SearchTerms::of(filter);
        let order = " order by s.created_at desc, s.position desc";

        let mut scan_end = None;
        if !terms.excluded.is_empty() {
            let mut query =
                SqlBuilder::new("select s.created_at, s.position from sessions s where");
            push_conditions(&mut query);
            query.push(order).push(format!(" limit 1 offset {MAX_EXCLUSION_SCAN}"));
            let row: Option<(SqlTime, i64)> =
                query.build_query_as().fetch_optional(&self.store.pool).await?;
            scan_end = row.map(|(created_at, position)| ListPosition {
                millis: created_at.timestamp_millis(),
                position,
            });
        }

        let mut query = viewer.select();
        push_conditions(&mut query);
        terms.push_exclusions(&mut query);
        if let Some(scan_end) = scan_end {
            scan_end.push_comparison(&mut query, ">=");
        }
        query.push(order).push(" limit ").push_bind(i64::from(limit) + 1);
        let rows = query.build().fetch_all(&self.store.pool).await?;
        let listings: Vec<SessionSummary> =
            rows.iter().take(limit as usize).map(read_summary).collect::<Result<_>>()?;
        let next = match listings.last().filter(|_| rows.len() > listings.len()) {
            Some(last) => Some(ListPosition {
                millis: last.created_at.as_millisecond(),
                position: rows[listings.len() - 1].try_get("position")?,
            }),
            None => scan_end,
        };
        Ok((listings, next))
    }

    pub async fn newest_own(
        self,
        filter: &SessionFilter,
        viewer: Viewer,
    ) -> Result<Option<SessionId>> {
        let mut query = SqlBuilder::new("select s.id from sessions s where");
        viewer.push_filter(&mut query, filter);
        viewer.push_owns(query.push(" and"));
        query.push(" order by s.created_at desc, s.position desc limit 1");
        Ok(session_ids(query.build_query_scalar().fetch_all(&self.store.pool).await?).pop())
    }

    /// Returns the sessions that are queued, running, waiting or paused, oldest first.
    pub async fn unfinished(
        self,
        viewer: Viewer,
        with_trials: bool,
    ) -> Result<Vec<SessionSummary>> {
        let mut query = viewer.select();
        if with_trials {
            viewer.push_filter_with_trials(&mut query, &SessionFilter::default());
        } else {
            viewer.push_filter(&mut query, &SessionFilter::default());
        }
        query.push(
            " and s.status in ('queued', 'running', 'waiting', 'paused') order by s.position",
        );
        let rows = query.build().fetch_all(&self.store.pool).await?;
        rows.iter().map(read_summary).collect()
    }

    /// Returns the sessions that were queued together as the batch `id` and that `viewer` may read,
    /// in order of creation.
    pub async fn in_batch(self, viewer: Viewer, id: &SessionId) -> Result<Vec<SessionSummary>> {
        let mut query = viewer.select();
        viewer.push_filter(&mut query, &SessionFilter::default());
        query.push(" and s.batch_id = ").push_bind(id.as_str()).push(" order by s.position");
        query.build().fetch_all(&self.store.pool).await?.iter().map(read_summary).collect()
    }

    /// Returns up to five session ids that contain `part`, newest first.
    pub async fn ids_containing(
        self,
        part: &str,
        filter: &SessionFilter,
        viewer: Viewer,
    ) -> Result<Vec<SessionId>> {
        let mut query = SqlBuilder::new("select s.id from sessions s where");
        viewer.push_filter_with_trials(&mut query, filter);
        query
            .push(" and strpos(s.id, ")
            .push_bind(replace_nul(part))
            .push(") > 0 order by s.id desc limit 5");
        Ok(session_ids(query.build_query_scalar().fetch_all(&self.store.pool).await?))
    }

    /// Returns the tags of the newest tagged sessions, with the most used tag first.
    pub async fn recent_tags(self, viewer: Viewer) -> Result<Vec<String>> {
        let mut query = SqlBuilder::new("select tag from (select tags from sessions s where");
        viewer.push_filter(&mut query, &SessionFilter::default());
        query.push(
            " and s.tags <> '{}' order by s.position desc limit 250) newest, unnest(tags) tag
             group by tag order by count(*) desc, tag limit 100",
        );
        Ok(query.build_query_scalar().fetch_all(&self.store.pool).await?)
    }
}

impl QueueStore<'_> {
    /// Counts all running sessions, including other people's private ones.
    pub async fn running_count(self) -> Result<u32> {
        let query =
            sqlx::query_scalar("select count(*)::integer from sessions where status = 'running'");
        Ok(i32::unsigned_abs(query.fetch_one(&self.store.pool).await?))
    }

    /// Returns the id of every queued session and the capabilities that a worker needs to run it,
    /// in the order in which workers take the sessions.
    pub async fn order(self) -> Result<Vec<(String, Vec<String>)>> {
        let query = sqlx::query_as(
            "select s.id, s.needs from sessions s left join graphile_worker.jobs j on j.key = s.id
             where s.status = 'queued' order by j.priority, j.run_at, s.position",
        );
        Ok(query.fetch_all(&self.store.pool).await?)
    }

    /// Counts the queued sessions that the whole team may see.
    pub async fn length(self) -> Result<usize> {
        let mut query =
            SqlBuilder::new("select count(*) from sessions s where s.status = 'queued' and");
        Viewer::default().push_filter_with_trials(&mut query, &SessionFilter::default());
        Ok(query.build_query_scalar::<i64>().fetch_one(&self.store.pool).await? as usize)
    }
}
