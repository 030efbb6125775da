//! Ranking the sessions that match a search.

use std::collections::BTreeMap;

use super::scan::MatchingPassage;

const MAX_MATCHES_SHOWN: usize = 3;

/// Groups search hits by session, and returns the sessions with the best first, each with the
/// numbers of its best-matching passages (indexed texts).
pub(super) fn rank_sessions(hits: Vec<MatchingPassage>) -> Vec<(String, Vec<i64>)> {
    let mut by_session = BTreeMap::<String, Vec<MatchingPassage>>::new();
    for hit in hits {
        by_session.entry(hit.session.clone()).or_default().push(hit);
    }
    let scored = |(id, mut hits): (String, Vec<MatchingPassage>)| {
        hits.sort_by(|a, b| b.rank.total_cmp(&a.rank).then(a.seq.cmp(&b.seq)));
        let score = hits[0].rank * (1.0 + (hits.len() as f32).ln() / 4.0);
        let newest = hits.iter().map(|hit| hit.position).max();
        (score, newest, id, hits.iter().take(MAX_MATCHES_SHOWN).map(|hit| hit.seq).collect())
    };
    let mut batch: Vec<_> = by_session.into_iter().map(scored).collect();
    batch.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    batch.into_iter().map(|(_, _, id, seqs)| (id, seqs)).collect()
}
