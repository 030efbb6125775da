//! Full-text search over sessions' transcripts, context, metadata and comments.

mod index;
mod metadata;
mod paging;
mod rank;
mod scan;
mod similar;
mod snippet;

use std::collections::BTreeMap;

use jiff::Timestamp;
use protocol::{
    Event, SessionSummary,
    archive::{SearchMatch, SearchResult, SessionFilter},
    text::clip,
};

pub use self::paging::SearchPageCursor;
use self::{index::MAX_INDEXED_BYTES, scan::SearchQuery};
pub(crate) use self::{
    index::{index_event, index_older_sessions, index_title},
    metadata::{index_comment, index_metadata},
};
use crate::{
    Result, Viewer, groups::SearchStore, reads::session_ids, terms::SearchTerms, time::from_sql,
};

#[derive(Default)]
pub struct SearchResults {
    /// The matching sessions, with the best match first.
    pub sessions: Vec<SearchResult>,
    pub next: Option<SearchPageCursor>,
    /// How far back the search got, if it ran out of time before the page was full.
    pub searched_back_to: Option<Timestamp>,
}

impl SearchStore<'_> {
    /// Returns one page of ranked results. Returns `None` if the search text is blank or only
    /// excludes words, since there is then nothing to rank.
    pub async fn find(
        self,
        filter: &SessionFilter,
        start: SearchPageCursor,
        limit: u32,
        viewer: Viewer,
    ) -> Result<Option<SearchResults>> {
        let terms = SearchTerms::of(filter);
        if terms.required.is_empty() {
            let is_blank = filter.q.as_deref().is_none_or(|text| text.trim().is_empty());
            return Ok((!is_blank && terms.excluded.is_empty()).then(SearchResults::default));
        }
        let search = SearchQuery { pool: &self.store.pool, terms: &terms, filter, viewer };
        let (ranked, next) = search.page(start, limit as usize).await?;
        let searched_back_to = match next.filter(|_| ranked.len() < limit as usize) {
            Some(next) => Some(self.hour_at(next.from[0].max(next.from[1])).await?),
            None => None,
        };

        let (ids, seqs): (Vec<String>, Vec<Vec<i64>>) = ranked.into_iter().unzip();
        let passages: Vec<(&str, i64)> = ids
            .iter()
            .zip(&seqs)
            .flat_map(|(id, seqs)| seqs.iter().map(move |seq| (id.as_str(), *seq)))
            .collect();
        let stems = self.stems(&terms).await?;
        let events = self.events_at(&passages).await?;
        let comments = self.comments_at(&passages).await?;

        let with_matches = |session: SessionSummary| {
            let own =
                passages.iter().zip(&events).filter(|((id, _), _)| *id == session.id.as_str());
            let matches = own
                .map(|((_, passage), event)| {
                    let (place, turn, text) = match metadata::comment_of(*passage) {
                        Some(comment) => {
                            let (turn, text) = comments.get(&comment).cloned().unzip();
                            ("comment", turn, text.unwrap_or_default())
                        }
                        None => describe_passage(*passage, event.as_ref(), &session),
                    };
                    let snippet = snippet::around(clip(&text, MAX_INDEXED_BYTES), &stems);
                    SearchMatch { place: place.to_owned(), turn, snippet }
                })
                .collect();
            SearchResult { session, matches }
        };
        let listings = self.store.sessions().summaries(&session_ids(ids.clone()), viewer).await?;
        let sessions = listings.into_iter().map(with_matches).collect();
        Ok(Some(SearchResults { sessions, next, searched_back_to }))
    }

    /// Returns the creation time of the session whose text is at `position` in the search index.
    /// The time is rounded down to the hour, since the user who is searching may not be allowed to
    /// see that session.
    async fn hour_at(self, position: i64) -> Result<Timestamp> {
        let query = sqlx::query_scalar(
            "select date_trunc('hour', coalesce((
                 select created_at from passages p join sessions s on s.id = p.session_id
                 where p.position >= $1 order by p.position limit 1), now()))",
        );
        Ok(from_sql(query.bind(position).fetch_one(&self.store.pool).await?))
    }

    /// Loads the event of each passage, in order. An indexed passage with no event, such as a title, gives
    /// `None`.
    async fn events_at(self, passages: &[(&str, i64)]) -> Result<Vec<Option<Event>>> {
        let (ids, seqs): (Vec<&str>, Vec<i64>) =
            passages.iter().map(|(id, passage)| (*id, index::event_of(*passage))).unzip();
        let query = sqlx::query_scalar(
            "select body::text from unnest($1::text[], $2::bigint[]) with ordinality wanted (id, seq, n)
             left join events e on e.session_id = wanted.id and e.seq = wanted.seq order by n",
        );
        let rows: Vec<Option<String>> =
            query.bind(ids).bind(seqs).fetch_all(&self.store.pool).await?;
        rows.iter().map(|body| Ok(body.as_deref().map(serde_json::from_str).transpose()?)).collect()
    }

    /// Loads the turn number and text of each comment among `passages` (the indexed texts that
    /// matched a search), keyed by the comment's id.
    async fn comments_at(self, passages: &[(&str, i64)]) -> Result<BTreeMap<i64, (u32, String)>> {
        let ids: Vec<i64> =
            passages.iter().filter_map(|(_, passage)| metadata::comment_of(*passage)).collect();
        if ids.is_empty() {
            return Ok(BTreeMap::new());
        }
        let query = sqlx::query_as("select id, turn, text from comments where id = any($1)");
        let rows: Vec<(i64, i32, String)> = query.bind(ids).fetch_all(&self.store.pool).await?;
        Ok(rows.into_iter().map(|(id, turn, text)| (id, (turn.unsigned_abs(), text))).collect())
    }

    async fn stems(self, terms: &SearchTerms) -> Result<Vec<Vec<String>>> {
        let phrases = || terms.required.iter().flatten();
        let query = sqlx::query_scalar(
            "select coalesce((ts_lexize('every_stem', word))[1], word) from unnest($1::text[]) with ordinality w (word, n) order by n",
        );
        let stems: Vec<String> =
            query.bind(phrases().flatten().collect::<Vec<_>>()).fetch_all(&self.store.pool).await?;
        let mut stems = stems.into_iter();
        Ok(phrases().map(|phrase| stems.by_ref().take(phrase.len()).collect()).collect())
    }
}

/// Returns the name of the part of the session that an indexed passage comes from, its turn number if it has
/// one, and its text.
fn describe_passage(
    passage: i64,
    event: Option<&Event>,
    session: &SessionSummary,
) -> (&'static str, Option<u32>, String) {
    if let Some((place, text)) = metadata::text_of(passage, &session.metadata) {
        return (place, None, text);
    }
    let (place, turn) = match event {
        None => ("title", None),
        _ if passage < 0 => ("context", None),
        Some(Event::Asked { .. }) => ("question", None),
        Some(Event::Answered { .. }) => ("answer", None),
        Some(Event::Note { .. }) => ("note", None),
        Some(Event::Continued { .. }) => ("follow-up", None),
        Some(Event::TurnFinished { turn }) => ("turn", Some(turn.number)),
        Some(Event::Verdict { .. }) => ("verdict", None),
        Some(_) => ("topic", None),
    };
    let text = event.and_then(|event| index::text_of(passage, event));
    (place, turn, text.unwrap_or_else(|| session.title().to_owned()))
}
