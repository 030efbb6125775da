//! Full-text search over all that is said in a session, and all that people have said about it.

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

pub use self::paging::SearchPosition;
use self::{index::INDEXED_BYTES, scan::Search};
pub(crate) use self::{
    index::{index_event, index_older_sessions, index_title},
    metadata::{index_comment, index_metadata},
};
use crate::{
    Result, Store, Viewer,
    reads::{moment, session_ids},
    terms::Terms,
};

#[derive(Default)]
pub struct SearchResults {
    /// Best first.
    pub sessions: Vec<SearchResult>,
    pub next: Option<SearchPosition>,
    /// How far it had come, if its time ran out before the page was full.
    pub searched_back_to: Option<Timestamp>,
}

impl Store {
    /// `None` if the filter only rules sessions out, so that there is nothing to rank.
    pub async fn search(
        &self,
        filter: &SessionFilter,
        start: SearchPosition,
        limit: u32,
        viewer: Viewer,
    ) -> Result<Option<SearchResults>> {
        let terms = Terms::of(filter);
        if terms.wanted.is_empty() {
            let is_blank = filter.q.as_deref().is_none_or(|text| text.trim().is_empty());
            return Ok((!is_blank && terms.excluded.is_empty()).then(SearchResults::default));
        }
        let search = Search { pool: &self.pool, terms: &terms, filter, viewer };
        let (ranked, next) = search.page(start, limit as usize).await?;
        let searched_back_to = match next.filter(|_| ranked.len() < limit as usize) {
            Some(next) => Some(self.hour_at(next.from[0].max(next.from[1])).await?),
            None => None,
        };
        let (ids, seqs): (Vec<String>, Vec<Vec<i64>>) = ranked.into_iter().unzip();
        let places: Vec<(&str, i64)> = ids
            .iter()
            .zip(&seqs)
            .flat_map(|(id, seqs)| seqs.iter().map(move |seq| (id.as_str(), *seq)))
            .collect();
        let stems = self.stems(&terms).await?;
        let events = self.events_at(&places).await?;
        let comments = self.comments_at(&places).await?;
        let with_matches = |session: SessionSummary| {
            let own = places.iter().zip(&events).filter(|((id, _), _)| *id == session.id.as_str());
            let matches = own
                .map(|((_, passage), event)| {
                    let (place, turn, text) = match metadata::comment_of(*passage) {
                        Some(comment) => {
                            let (turn, text) = comments.get(&comment).cloned().unzip();
                            ("comment", turn, text.unwrap_or_default())
                        }
                        None => describe(*passage, event.as_ref(), &session),
                    };
                    let snippet = snippet::around(clip(&text, INDEXED_BYTES), &stems);
                    SearchMatch { place: place.to_owned(), turn, snippet }
                })
                .collect();
            SearchResult { session, matches }
        };
        let listings = self.listings(&session_ids(ids.clone()), viewer).await?;
        let sessions = listings.into_iter().map(with_matches).collect();
        Ok(Some(SearchResults { sessions, next, searched_back_to }))
    }

    /// When the session began that holds the passage at `position`. Only to the hour, since the
    /// viewer may not be allowed to see it.
    async fn hour_at(&self, position: i64) -> Result<Timestamp> {
        let query = sqlx::query_scalar(
            "select (extract(epoch from date_trunc('hour', coalesce((
                 select created_at from passages p join sessions s on s.id = p.session_id
                 where p.position >= $1 order by p.position limit 1), now()))) * 1000)::bigint",
        );
        Ok(moment(query.bind(position).fetch_one(&self.pool).await?))
    }

    /// In the order given. A title has no event.
    async fn events_at(&self, places: &[(&str, i64)]) -> Result<Vec<Option<Event>>> {
        let (ids, seqs): (Vec<&str>, Vec<i64>) =
            places.iter().map(|(id, passage)| (*id, index::event_of(*passage))).unzip();
        let query = sqlx::query_scalar(
            "select body::text from unnest($1::text[], $2::bigint[]) with ordinality wanted (id, seq, n)
             left join events e on e.session_id = wanted.id and e.seq = wanted.seq order by n",
        );
        let rows: Vec<Option<String>> = query.bind(ids).bind(seqs).fetch_all(&self.pool).await?;
        rows.iter().map(|body| Ok(body.as_deref().map(serde_json::from_str).transpose()?)).collect()
    }

    /// The turn and the text of each comment among `places`, by its id.
    async fn comments_at(&self, places: &[(&str, i64)]) -> Result<BTreeMap<i64, (u32, String)>> {
        let ids: Vec<i64> =
            places.iter().filter_map(|(_, passage)| metadata::comment_of(*passage)).collect();
        if ids.is_empty() {
            return Ok(BTreeMap::new());
        }
        let query = sqlx::query_as("select id, turn, text from comments where id = any($1)");
        let rows: Vec<(i64, i32, String)> = query.bind(ids).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(id, turn, text)| (id, (turn.unsigned_abs(), text))).collect())
    }

    async fn stems(&self, terms: &Terms) -> Result<Vec<Vec<String>>> {
        let phrases = || terms.wanted.iter().flatten();
        let query = sqlx::query_scalar(
            "select coalesce((ts_lexize('every_stem', word))[1], word) from unnest($1::text[]) with ordinality w (word, n) order by n",
        );
        let stems: Vec<String> =
            query.bind(phrases().flatten().collect::<Vec<_>>()).fetch_all(&self.pool).await?;
        let mut stems = stems.into_iter();
        Ok(phrases().map(|phrase| stems.by_ref().take(phrase.len()).collect()).collect())
    }
}

/// A passage's place in its session, its turn if it has one, and its text.
fn describe(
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
