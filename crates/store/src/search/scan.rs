//! Finding the passages that match, newest first and a batch at a time.
//!
//! The word index knows no order, and gives a common word's every use. So each query is held to a
//! window of positions, which widens for as long as matches are few and there is time left.

use std::time::{Duration, Instant};

use sqlx::{AssertSqlSafe, Executor, PgPool};

use crate::terms::{Terms, any_of};
use crate::{Error, Result, Viewer, viewer::Query};

const BATCH: i64 = 1_000;
/// Phrases, exclusions and filters are checked passage by passage, and few may pass. Their batch
/// ends at this many, once it has come `FAR` back.
const SHORT_BATCH: i64 = 50;
const FAR: i64 = 32_000;
const FIRST_WIDTH: i64 = 4_000;
const MAX_GROWTH: i64 = 32;

/// Titles, topics and context are swept apart from the rest, so that turns cannot crowd them out.
const PARTS: [&str; 2] = ["p.seq <= 1", "p.seq > 1"];

/// For each of [`PARTS`], the position from which on its passages have been seen.
pub type Marks = [i64; 2];

pub(super) struct Hit {
    pub session: String,
    pub seq: i64,
    pub position: i64,
    pub rank: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub pool: &'a PgPool,
    pub terms: &'a Terms,
    pub filter: &'a protocol::archive::SessionFilter,
    pub viewer: Viewer,
}

impl Search<'_> {
    /// The next matches below `from`, and how far they reach. Given that as `until`, it finds the
    /// same ones again. The `deadline` counts only after [`FAR`] passages if the batch `is_first`, so
    /// that a small archive is searched whole however busy the database is.
    pub async fn batch(
        self,
        from: Marks,
        until: Option<Marks>,
        deadline: Instant,
        is_first: bool,
    ) -> Result<(Vec<Hit>, Marks)> {
        let assured = if is_first { FAR } else { 0 };
        let scan = |part: usize| {
            self.scan(PARTS[part], from[part], until.map(|it| it[part]), deadline, assured)
        };
        let ((mut hits, headings), (more, turns)) = tokio::try_join!(scan(0), scan(1))?;
        hits.extend(more);
        Ok((hits, [headings, turns]))
    }

    /// Those of `sessions` that have a match between `from` and `top`.
    pub async fn met_before(self, sessions: &[&str], from: Marks, top: i64) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "select id from unnest($1::text[]) id where exists (
                 select from passages where session_id = id and words @@ to_tsquery('archive', $2)
                 and position >= case when seq <= 1 then $3::bigint else $4 end and position < $5 offset 0)",
        );
        let query = query.bind(sessions).bind(self.terms.wanted_tsquery());
        Ok(query.bind(from[0]).bind(from[1]).bind(top).fetch_all(self.pool).await?)
    }

    async fn scan(
        self,
        part: &str,
        start: i64,
        floor: Option<i64>,
        deadline: Instant,
        assured: i64,
    ) -> Result<(Vec<Hit>, i64)> {
        let mut hits = Vec::new();
        let mut width = FIRST_WIDTH;
        let mut below = start;
        let may_end_short =
            floor.is_none() && (self.terms.is_costly() || self.filter.is_narrowed());
        let floor = floor.unwrap_or(1);
        let left = || deadline.saturating_duration_since(Instant::now());
        while below > floor {
            let time_limit = (start - below >= assured).then(left);
            let began = Instant::now();
            let window = (below - width).max(floor)..below;
            let most = BATCH - hits.len() as i64;
            let found = match self.window(part, window.clone(), most, time_limit).await {
                Err(Error::Busy(_)) if time_limit.is_some() => break,
                found => found?,
            };
            let count = found.len() as i64;
            hits.extend(found);
            below = hits.get(BATCH as usize - 1).map_or(window.start, |last| last.position);
            // A quarter more than it would take at the last window's rate.
            let width_for = |size: i64| match size - hits.len() as i64 {
                ..=0 => 0,
                missing => (width * missing * 5 / 4).checked_div(count).unwrap_or(i64::MAX),
            };
            let mut needed = width_for(BATCH);
            if may_end_short {
                needed = needed.min(width_for(SHORT_BATCH).max(FAR - (start - below)));
            }
            let affordable = match assured - (start - below) {
                ..=0 => (width as f64 * left().div_duration_f64(began.elapsed()) * 0.8) as i64,
                rest => rest.max(FIRST_WIDTH),
            };
            if needed == 0 || affordable < FIRST_WIDTH {
                break;
            }
            width = needed.min(affordable).clamp(FIRST_WIDTH, width * MAX_GROWTH);
        }
        Ok((hits, below))
    }

    /// Newest first.
    async fn window(
        self,
        part: &str,
        positions: std::ops::Range<i64>,
        most: i64,
        time_limit: Option<Duration>,
    ) -> Result<Vec<Hit>> {
        let Search { pool, terms, filter, viewer } = self;
        let wanted = terms.wanted_tsquery();
        let mut query = Query::new(
            "select session_id, seq, position, weight * ts_rank(words, to_tsquery('archive', ",
        );
        query.push_bind(&wanted);
        query.push(
            "), 1) from (select p.* from passages p join sessions s on s.id = p.session_id where",
        );
        viewer.narrow(&mut query, filter);
        terms.push_exclusions(&mut query);
        // The index can already rule out a passage that has an excluded word itself.
        let sought = match terms.excluded.as_slice() {
            [] => wanted.clone(),
            excluded => format!("{wanted} & !{}", any_of(excluded)),
        };
        query.push(format!(" and {part} and p.words @@ to_tsquery('archive', "));
        query.push_bind(sought).push(") and p.position < ").push_bind(positions.end);
        query.push(" and p.position >= ").push_bind(positions.start);
        // `+ 0` keeps Postgres from walking back through a wide window in the hope of an early end.
        query.push(" order by p.position + 0 desc limit ").push_bind(most);
        query.push(") found order by position desc");
        let mut tx = pool.begin().await?;
        if let Some(limit) = time_limit {
            let millis = limit.as_millis().max(1);
            tx.execute(AssertSqlSafe(format!("set local statement_timeout = {millis}"))).await?;
        }
        // The best plan depends on how common the words are, so none is kept.
        let rows = query.build_query_as().persistent(false).fetch_all(&mut *tx).await?;
        tx.commit().await?;
        Ok(rows
            .into_iter()
            .map(|(session, seq, position, rank)| Hit { session, seq, position, rank })
            .collect())
    }
}
