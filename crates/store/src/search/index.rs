//! Maintaining the search index.
//!
//! A passage is one indexed text, such as a turn. Within a session, passage 0 is the title, a
//! positive passage is the event with that `seq`, and negative passages hold context, metadata and
//! comments.

use protocol::{Document, Event, LogEntry, SessionId, text::clip};
use sqlx::{PgConnection, PgPool};

use crate::{Result, reads::session_ids, words};

/// The maximum number of bytes of one text that are indexed. Postgres rejects a much larger text,
/// and that error would lose the turn that is being stored.
pub(super) const MAX_INDEXED_BYTES: usize = 250_000;
/// The maximum size of the pieces into which attached documents are split for the search index.
/// Postgres stores word positions only for the first 16,383 words of a text.
const PART_BYTES: usize = 40_000;
/// The maximum number of pieces of one event's documents that are indexed for search. Piece `n` of
/// event `seq` is stored under the number `-(seq * MAX_PARTS + n)`.
const MAX_PARTS: i64 = 1_000;

/// Returns the names and text of an event's documents, split between words into pieces that are
/// small enough for the search index.
fn context_parts(event: &Event) -> Vec<String> {
    let name_and_text = |document: &Document| {
        format!("{}\n{}\n", document.name.as_deref().unwrap_or_default(), document.text)
    };
    let all: String = event.documents().iter().map(name_and_text).collect();
    let mut rest = all.as_str();
    let mut parts = Vec::new();
    while !rest.is_empty() && parts.len() < MAX_PARTS as usize {
        let window = clip(rest, PART_BYTES);
        let gap = window
            .rfind(['\n', ' '])
            .filter(|at| *at > PART_BYTES / 2 && window.len() < rest.len());
        let (part, after) = rest.split_at(gap.unwrap_or(window.len()));
        parts.push(part.to_owned());
        rest = after;
    }
    parts
}

/// Returns the `seq` of the event that the indexed text numbered `passage` comes from.
pub(super) fn event_of(passage: i64) -> i64 {
    if passage < 0 { -passage / MAX_PARTS } else { passage }
}

pub(super) fn text_of(passage: i64, event: &Event) -> Option<String> {
    match passage {
        ..0 => context_parts(event).into_iter().nth((-passage % MAX_PARTS) as usize),
        _ => event.words(),
    }
}

/// Completes the search index for sessions that earlier releases stored. Sessions from schema 7 or
/// earlier have no index entries for their notes and attached documents.
pub(crate) async fn index_older_sessions(pool: &PgPool) -> Result<()> {
    super::metadata::index_older_metadata(pool).await?;
    loop {
        let mut tx = pool.begin().await?;
        let ids = sqlx::query_scalar(
            "update sessions set is_fully_indexed = true
             where id in (select id from sessions where not is_fully_indexed order by position limit 50)
             returning id",
        );
        let ids: Vec<String> = ids.fetch_all(&mut *tx).await?;
        if ids.is_empty() {
            return Ok(());
        }
        let events = sqlx::query_as(
            r#"select session_id, seq, body::text from events join sessions s on s.id = session_id
               where session_id = any($1) and study_id is null and turn is null and body::text like any($2)"#,
        );
        let kinds =
            [r#"{"type":"created"%"context":[{%"#, r#"{"type":"note"%"#, r#"{"type":"continued"%"#];
        let events: Vec<(String, i64, String)> =
            events.bind(&ids).bind(kinds).fetch_all(&mut *tx).await?;
        for (id, seq, body) in events {
            let entry =
                LogEntry { seq, at: Default::default(), event: serde_json::from_str(&body)? };
            for id in session_ids(vec![id]) {
                index_event(&mut tx, &id, &entry).await?;
            }
        }
        backfill_summaries(&mut tx, &ids).await?;
        tx.commit().await?;
    }
}

/// Fills in `answer` and `is_fork` in the summaries that earlier releases stored without them.
async fn backfill_summaries(db: &mut PgConnection, ids: &[String]) -> Result<()> {
    let query = sqlx::query_as(
        "select s.id, listing::text, array_agg(body::text order by seq) from sessions s join events on session_id = s.id
         where s.id = any($1) and turn is null and body::text like any($2) group by s.id",
    );
    let kinds = ["verdict", "continued", "forked"].map(|kind| format!(r#"{{"type":"{kind}"%"#));
    let rows: Vec<(String, String, Vec<String>)> =
        query.bind(ids).bind(kinds).fetch_all(&mut *db).await?;
    for (id, summary, events) in rows {
        let mut summary: protocol::SessionSummary = serde_json::from_str(&summary)?;
        for event in events {
            summary.update_answer(&serde_json::from_str(&event)?);
        }
        let update = sqlx::query("update sessions set listing = $2::json where id = $1");
        update.bind(id).bind(serde_json::to_string(&summary)?).execute(&mut *db).await?;
    }
    Ok(())
}

pub(crate) async fn index_event(
    db: &mut PgConnection,
    id: &SessionId,
    entry: &LogEntry,
) -> Result<()> {
    for (part, number) in context_parts(&entry.event).iter().zip(0..) {
        index(db, id, -(entry.seq * MAX_PARTS + number), 0.5, part).await?;
    }
    let Some(text) = entry.event.words() else { return Ok(()) };
    let weight = match entry.event {
        Event::Created { .. } => 4.0,
        Event::Verdict { .. } => 2.0,
        _ => 1.0,
    };
    index(db, id, entry.seq, weight, &text).await
}

pub(crate) async fn index_title(
    db: &mut PgConnection,
    id: &SessionId,
    title: Option<&str>,
) -> Result<()> {
    index(db, id, 0, 4.0, title.unwrap_or_default()).await
}

pub(super) async fn index(
    db: &mut PgConnection,
    id: &SessionId,
    seq: i64,
    weight: f32,
    text: &str,
) -> Result<()> {
    let words = words::folded(clip(text, MAX_INDEXED_BYTES)).join(" ");
    sqlx::query(
        "insert into passages (session_id, seq, weight, words, comment_id) values ($1, $2, $3, to_tsvector('archive', $4), $5)
         on conflict (session_id, seq) do update set words = excluded.words",
    )
    .bind(id.as_str())
    .bind(seq)
    .bind(weight)
    .bind(clip(&words, MAX_INDEXED_BYTES))
    .bind(super::metadata::comment_of(seq))
    .execute(db)
    .await?;
    Ok(())
}
