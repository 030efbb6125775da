//! Filling one page of search results within a time limit.

use std::time::{Duration, Instant};

use super::{
    rank::rank_sessions,
    scan::{ScanPositions, SearchQuery},
};
use crate::Result;

/// The time limit for scanning. The limit leaves enough time to load the results and respond within
/// 200 ms.
const SCAN_TIME_LIMIT: Duration = Duration::from_millis(150);
/// The time limit for rescanning a batch that an earlier page has partly shown. The limit is longer
/// because the whole batch must be found again, or its ranking would change.
const RESCAN_TIME_LIMIT: Duration = Duration::from_millis(800);

/// Where a page of a search starts. The default is the first page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SearchPageCursor {
    /// The end of the search index when the first page was read. Texts indexed from this position
    /// on are newer, and are ignored. The value is 0 until the first page sets it.
    pub top: i64,
    /// The positions in the search index at which the current batch starts. A batch is a set of
    /// matches that are ranked together.
    pub from: ScanPositions,
    /// The positions in the search index at which the current batch of matches ends, if an earlier
    /// page has shown part of the batch.
    pub until: Option<ScanPositions>,
    /// The number of sessions in the current batch of matches that earlier pages have shown.
    pub skip: usize,
}

/// Session ids with the best match first, each with the numbers of its best-matching passages
/// (indexed texts).
type RankedSessions = Vec<(String, Vec<i64>)>;

impl SearchQuery<'_> {
    /// Returns one page of the sessions that match the search, and the cursor for the next page.
    /// That cursor has no `until` if the search reached its time limit.
    pub(super) async fn page(
        self,
        mut position: SearchPageCursor,
        limit: usize,
    ) -> Result<(RankedSessions, Option<SearchPageCursor>)> {
        let began = Instant::now();
        let mut sessions = Vec::new();
        let mut is_first = true;
        if position.top == 0 {
            let end = sqlx::query_scalar("select coalesce(max(position), 0) + 1 from passages");
            position.top = end.fetch_one(self.pool).await?;
            position.from = [position.top; 2];
        }
        loop {
            let time_limit =
                if position.until.is_some() { RESCAN_TIME_LIMIT } else { SCAN_TIME_LIMIT };
            let (hits, until) =
                self.batch(position.from, position.until, began + time_limit, is_first).await?;
            let mut batch = rank_sessions(hits);
            if position.from != [position.top; 2] && !batch.is_empty() {
                let ids: Vec<&str> = batch.iter().map(|(id, _)| id.as_str()).collect();
                let shown = self.matched_earlier(&ids, position.from, position.top).await?;
                batch.retain(|(id, _)| !shown.contains(id));
            }
            let size = batch.len();
            let room = limit - sessions.len();
            sessions.extend(batch.into_iter().skip(position.skip).take(room));
            if size > position.skip + room {
                let next =
                    SearchPageCursor { until: Some(until), skip: position.skip + room, ..position };
                return Ok((sessions, Some(next)));
            }
            position = SearchPageCursor {
                from: until,
                until: None,
                skip: position.skip.saturating_sub(size),
                ..position
            };
            if until.iter().all(|scan_position| *scan_position <= 1) {
                return Ok((sessions, None));
            }
            // There is too little time left for another batch of matches to scan more than its
            // first range of index positions.
            if began.elapsed() > SCAN_TIME_LIMIT * 3 / 4 {
                return Ok((sessions, Some(position)));
            }
            is_first = false;
        }
    }
}
