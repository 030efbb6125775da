//! Finds the passages that match a search, newest first and a batch at a time. A passage is one
//! indexed piece of a session's text, and its position is its row number in the search index.
//!
//! The full-text index is unordered, and would return every use of a common word. Each query is
//! therefore limited to a window of positions, and the window widens while matches are few and
//! there is time left.

use std::time::{Duration, Instant};

use sqlx::{AssertSqlSafe, Executor, PgPool};

use crate::terms::{SearchTerms, any_of_tsquery};
use crate::{Error, Result, Viewer, viewer::SqlBuilder};

const BATCH_HITS: i64 = 1_000;
/// The number of matches at which a batch of search results may end early, once it has scanned
/// [`MIN_SCAN_DEPTH`] rows of the search index. This applies to searches with phrases, exclusions
/// or filters, which are tested row by row and may match very few.
const SHORT_BATCH_HITS: i64 = 50;
const MIN_SCAN_DEPTH: i64 = 32_000;
const MIN_WINDOW_WIDTH: i64 = 4_000;
const MAX_WINDOW_GROWTH: i64 = 32;

/// The SQL conditions that split the passages (the rows of the search index) into two groups.
/// Titles, topics and context are scanned separately, so that turns cannot crowd them out.
const PASSAGE_GROUPS: [&str; 2] = ["p.seq <= 1", "p.seq > 1"];

/// One position in the index for each of [`PASSAGE_GROUPS`]. The group's passages at or above that
/// position have already been scanned.
pub type ScanPositions = [i64; 2];

/// One passage (an indexed piece of a session's text) that matches a search, with its relevance.
pub(super) struct MatchingPassage {
    pub session: String,
    pub seq: i64,
    pub position: i64,
    pub rank: f32,
}

/// The terms, filter and viewer of one search.
#[derive(Clone, Copy)]
pub(super) struct SearchQuery<'a> {
    pub pool: &'a PgPool,
    pub terms: &'a SearchTerms,
    pub filter: &'a protocol::archive::SessionFilter,
    pub viewer: Viewer,
}

impl SearchQuery<'_> {
    /// Returns the next matches below the search index positions `from`, and the positions where
    /// the scan stopped. Passing those positions as `until` finds the same matches again.
    ///
    /// If the batch `is_first`, the `deadline` applies only after [`MIN_SCAN_DEPTH`] rows of the
    /// index, so that a small archive is searched completely however busy the database is.
    pub async fn batch(
        self,
        from: ScanPositions,
        until: Option<ScanPositions>,
        deadline: Instant,
        is_first: bool,
    ) -> Result<(Vec<MatchingPassage>, ScanPositions)> {
        let guaranteed_depth = if is_first { MIN_SCAN_DEPTH } else { 0 };
        let scan = |group: usize| {
            self.scan(
                PASSAGE_GROUPS[group],
                from[group],
                until.map(|positions| positions[group]),
                deadline,
                guaranteed_depth,
            )
        };
        let ((mut hits, heading_position), (turn_hits, turn_position)) =
            tokio::try_join!(scan(0), scan(1))?;
        hits.extend(turn_hits);
        Ok((hits, [heading_position, turn_position]))
    }

    /// Returns the ids in `sessions` that have a match between the index positions `from` and
    /// `top`, and so appeared in an earlier batch of this search's matches.
    pub async fn matched_earlier(
        self,
        sessions: &[&str],
        from: ScanPositions,
        top: i64,
    ) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "select id from unnest($1::text[]) id where exists (
                 select from passages where session_id = id and words @@ to_tsquery('archive', $2)
                 and position >= case when seq <= 1 then $3::bigint else $4 end and position < $5 offset 0)",
        );
        let query = query.bind(sessions).bind(self.terms.required_tsquery());
        Ok(query.bind(from[0]).bind(from[1]).bind(top).fetch_all(self.pool).await?)
    }

    async fn scan(
        self,
        group: &str,
        start: i64,
        floor: Option<i64>,
        deadline: Instant,
        guaranteed_depth: i64,
    ) -> Result<(Vec<MatchingPassage>, i64)> {
        let mut hits = Vec::new();
        let mut width = MIN_WINDOW_WIDTH;
        let mut below = start;
        let may_end_short = floor.is_none()
            && (self.terms.has_phrases_or_exclusions() || self.filter.is_narrowed());
        let floor = floor.unwrap_or(1);
        let time_left = || deadline.saturating_duration_since(Instant::now());
        while below > floor {
            let time_limit = (start - below >= guaranteed_depth).then(time_left);
            let began = Instant::now();
            let window = (below - width).max(floor)..below;
            let max_hits = BATCH_HITS - hits.len() as i64;
            let found = match self.window(group, window.clone(), max_hits, time_limit).await {
                Err(Error::Busy(_)) if time_limit.is_some() => break,
                found => found?,
            };
            let count = found.len() as i64;
            hits.extend(found);
            below = hits.get(BATCH_HITS as usize - 1).map_or(window.start, |last| last.position);

            // Estimates how many more rows of the search index must be scanned to reach `size`
            // hits at the last query's match rate, and adds a quarter.
            let width_for = |size: i64| match size - hits.len() as i64 {
                ..=0 => 0,
                missing => (width * missing * 5 / 4).checked_div(count).unwrap_or(i64::MAX),
            };
            let mut needed = width_for(BATCH_HITS);
            if may_end_short {
                needed =
                    needed.min(width_for(SHORT_BATCH_HITS).max(MIN_SCAN_DEPTH - (start - below)));
            }
            let affordable = match guaranteed_depth - (start - below) {
                ..=0 => (width as f64 * time_left().div_duration_f64(began.elapsed()) * 0.8) as i64,
                rest => rest.max(MIN_WINDOW_WIDTH),
            };
            if needed == 0 || affordable < MIN_WINDOW_WIDTH {
                break;
            }
            width = needed.min(affordable).clamp(MIN_WINDOW_WIDTH, width * MAX_WINDOW_GROWTH);
        }
        Ok((hits, below))
    }

    /// Returns up to `max_hits` matches within a range of positions in the search index, newest
    /// first.
    async fn window(
        self,
        group: &str,
        positions: std::ops::Range<i64>,
        max_hits: i64,
        time_limit: Option<Duration>,
    ) -> Result<Vec<MatchingPassage>> {
        let SearchQuery { pool, terms, filter, viewer } = self;
        let required = terms.required_tsquery();
        let mut query = SqlBuilder::new(
            "select session_id, seq, position, weight * ts_rank(words, to_tsquery('archive', ",
        );
        query.push_bind(&required);
        query.push(
            "), 1) from (select p.* from passages p join sessions s on s.id = p.session_id where",
        );
        viewer.push_filter(&mut query, filter);
        terms.push_exclusions(&mut query);
        // Adding the search's excluded words to the query lets the full-text index skip the rows
        // that contain them.
        let tsquery = match terms.excluded.as_slice() {
            [] => required.clone(),
            excluded => format!("{required} & !{}", any_of_tsquery(excluded)),
        };
        query.push(format!(" and {group} and p.words @@ to_tsquery('archive', "));
        query.push_bind(tsquery).push(") and p.position < ").push_bind(positions.end);
        query.push(" and p.position >= ").push_bind(positions.start);
        // `+ 0` stops Postgres from scanning a wide window in position order in the hope of
        // reaching the limit early.
        query.push(" order by p.position + 0 desc limit ").push_bind(max_hits);
        query.push(") found order by position desc");

        let mut tx = pool.begin().await?;
        if let Some(limit) = time_limit {
            let millis = limit.as_millis().max(1);
            tx.execute(AssertSqlSafe(format!("set local statement_timeout = {millis}"))).await?;
        }
        // The best query plan depends on how common the words are, so the statement is not cached.
        let rows = query.build_query_as().persistent(false).fetch_all(&mut *tx).await?;
        tx.commit().await?;
        Ok(rows
            .into_iter()
            .map(|(session, seq, position, rank)| MatchingPassage { session, seq, position, rank })
            .collect())
    }
}
