//! Filling one page of a search, within its time.

use std::time::{Duration, Instant};

use super::{
    rank::ranked,
    scan::{Marks, Search},
};
use crate::Result;

/// Leaves time to load what was found, and to answer within 200 ms.
const SEARCH_FOR: Duration = Duration::from_millis(150);
/// A batch that an earlier page began has to be found whole, or its order would change.
const FIND_AGAIN_FOR: Duration = Duration::from_millis(800);

/// Where a page of a search starts. The default is the first page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SearchPosition {
    /// Passages from this position on are newer than the first page. 0 until that is known.
    pub top: i64,
    /// Where the batch starts.
    pub from: Marks,
    /// Where it ends, if an earlier page has shown some of it.
    pub until: Option<Marks>,
    /// How many of its sessions have been shown.
    pub skip: usize,
}

/// Best first, each with its best passages.
type Sessions = Vec<(String, Vec<i64>)>;

impl Search<'_> {
    /// With where the next page starts. That has no `until` if the time ran out.
    pub(super) async fn page(
        self,
        mut at: SearchPosition,
        limit: usize,
    ) -> Result<(Sessions, Option<SearchPosition>)> {
        let began = Instant::now();
        let mut sessions = Vec::new();
        let mut is_first = true;
        if at.top == 0 {
            let end = sqlx::query_scalar("select coalesce(max(position), 0) + 1 from passages");
            at.top = end.fetch_one(self.pool).await?;
            at.from = [at.top; 2];
        }
        loop {
            let time = if at.until.is_some() { FIND_AGAIN_FOR } else { SEARCH_FOR };
            let (hits, until) = self.batch(at.from, at.until, began + time, is_first).await?;
            let mut batch = ranked(hits);
            if at.from != [at.top; 2] && !batch.is_empty() {
                let ids: Vec<&str> = batch.iter().map(|(id, _)| id.as_str()).collect();
                let shown = self.met_before(&ids, at.from, at.top).await?;
                batch.retain(|(id, _)| !shown.contains(id));
            }
            let size = batch.len();
            let room = limit - sessions.len();
            sessions.extend(batch.into_iter().skip(at.skip).take(room));
            if size > at.skip + room {
                let next = SearchPosition { until: Some(until), skip: at.skip + room, ..at };
                return Ok((sessions, Some(next)));
            }
            at = SearchPosition {
                from: until,
                until: None,
                skip: at.skip.saturating_sub(size),
                ..at
            };
            if until.iter().all(|mark| *mark <= 1) {
                return Ok((sessions, None));
            }
            // One more batch would hardly get past its first window.
            if began.elapsed() > SEARCH_FOR * 3 / 4 {
                return Ok((sessions, Some(at)));
            }
            is_first = false;
        }
    }
}
