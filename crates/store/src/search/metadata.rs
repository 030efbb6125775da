//! Indexing what people say about a session: its tags, decision, outcome and comments.

use protocol::{SessionId, archive::SessionMetadata};
use sqlx::{PgConnection, PgPool};

use super::index::index;
use crate::{Result, reads::session_ids};

// These are the search index's passage numbers for a session's metadata, which belongs to no event.
// They cannot collide with the numbers of context documents, which count down from -1000.
const TAGS: i64 = -1;
const DECISION: i64 = -2;
const OUTCOME: i64 = -3;
/// Comment `n` is indexed under the passage number `COMMENTS - n`, which is far below the number of
/// any context document.
const COMMENTS: i64 = -1_000_000_000_000;

/// Returns the id of the comment that an indexed passage holds, or `None` if the passage is not a comment.
pub(super) fn comment_of(passage: i64) -> Option<i64> {
    (passage < COMMENTS).then(|| COMMENTS - passage)
}

/// Returns the field name and the text of an indexed passage that comes from `metadata`, or `None` for any
/// other passage.
pub(super) fn text_of(passage: i64, metadata: &SessionMetadata) -> Option<(&'static str, String)> {
    match passage {
        TAGS => Some(("tags", metadata.tags.join(", "))),
        DECISION => Some(("decision", metadata.decision.clone().unwrap_or_default())),
        OUTCOME => Some(("outcome", metadata.outcome_text().unwrap_or_default())),
        _ => None,
    }
}

/// Brings the search index up to date with the session's tags, decision and outcome.
pub(crate) async fn index_metadata(db: &mut PgConnection, id: &SessionId) -> Result<()> {
    let query = sqlx::query_as(
        "with cleared as (delete from passages where session_id = $1 and seq between $2 and $3)
         select tags, decision, outcome, outcome_note from sessions where id = $1 and study_id is null",
    );
    type MetadataRow = (Vec<String>, Option<String>, Option<String>, Option<String>);
    let row: Option<MetadataRow> =
        query.bind(id.as_str()).bind(OUTCOME).bind(TAGS).fetch_optional(&mut *db).await?;
    let Some((tags, decision, outcome, outcome_note)) = row else { return Ok(()) };
    let outcome = outcome.and_then(|word| word.parse().ok());
    let metadata =
        SessionMetadata { tags, decision, outcome, outcome_note, ..SessionMetadata::default() };
    for passage in [TAGS, DECISION, OUTCOME] {
        if let Some((_, text)) = text_of(passage, &metadata).filter(|(_, text)| !text.is_empty()) {
            index(db, id, passage, 3.0, &text).await?;
        }
    }
    Ok(())
}

pub(crate) async fn index_comment(
    db: &mut PgConnection,
    id: &SessionId,
    comment: i64,
    text: &str,
) -> Result<()> {
    index(db, id, COMMENTS - comment, 1.0, text).await
}

/// Indexes the metadata and comments of sessions from schema 11 or earlier, which did not index
/// them.
pub(super) async fn index_older_metadata(pool: &PgPool) -> Result<()> {
    loop {
        let mut tx = pool.begin().await?;
        let query = sqlx::query_as(
            "update sessions set is_filing_indexed = true
             where id in (select id from sessions where not is_filing_indexed order by position limit 1000)
             returning id, tags <> '{}' or coalesce(decision, outcome, outcome_note) is not null",
        );
        let rows: Vec<(String, bool)> = query.fetch_all(&mut *tx).await?;
        if rows.is_empty() {
            return Ok(());
        }
        let with_metadata =
            rows.iter().filter(|(_, has_metadata)| *has_metadata).map(|(id, _)| id.clone());
        for id in session_ids(with_metadata.collect()) {
            index_metadata(&mut tx, &id).await?;
        }
        let ids: Vec<&str> = rows.iter().map(|(id, _)| id.as_str()).collect();
        let query =
            sqlx::query_as("select session_id, id, text from comments where session_id = any($1)");
        let comments: Vec<(String, i64, String)> = query.bind(ids).fetch_all(&mut *tx).await?;
        for (session, comment, text) in comments {
            for id in session_ids(vec![session]) {
                index_comment(&mut tx, &id, comment, &text).await?;
            }
        }
        tx.commit().await?;
    }
}
