//! Reading a session's log and files, and converting values to and from their SQL forms.

use protocol::{LogEntry, SessionId, SessionSummary};
use sqlx::PgExecutor;

use crate::{
    Result,
    groups::SessionStore,
    time::{SqlTime, from_sql},
};

pub(crate) async fn events_after(
    db: impl PgExecutor<'_>,
    id: &SessionId,
    seq: i64,
) -> Result<Vec<LogEntry>> {
    let rows: Vec<(i64, SqlTime, String)> = sqlx::query_as(
        "select seq, at, body::text
         from events where session_id = $1 and seq > $2 order by seq",
    )
    .bind(id.as_str())
    .bind(seq)
    .fetch_all(db)
    .await?;
    let read = |(seq, at, body): (i64, SqlTime, String)| {
        Ok(LogEntry { seq, at: from_sql(at), event: serde_json::from_str(&body)? })
    };
    rows.into_iter().map(read).collect()
}

/// Replaces NUL, the one character that Postgres's `text` type cannot hold.
pub(crate) fn replace_nul(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

pub(crate) fn session_ids(ids: Vec<String>) -> Vec<SessionId> {
    ids.into_iter().filter_map(|id| id.try_into().ok()).collect()
}

impl SessionStore<'_> {
    /// Returns a session's whole log, which is empty if there is no such session.
    pub async fn log(self, id: &SessionId) -> Result<Vec<LogEntry>> {
        events_after(&self.store.pool, id, 0).await
    }

    /// Returns the `seq` of the session's last event, and whether the session's state [is
    /// over](protocol::SessionState::is_over).
    pub async fn progress(self, id: &SessionId) -> Result<Option<(i64, bool)>> {
        let query = sqlx::query_as("select last_seq, listing::text from sessions where id = $1");
        let row: Option<(i64, String)> =
            query.bind(id.as_str()).fetch_optional(&self.store.pool).await?;
        let read = |(seq, summary): (i64, String)| {
            Ok((seq, serde_json::from_str::<SessionSummary>(&summary)?.state.is_over()))
        };
        row.map(read).transpose()
    }

    /// Returns the ids in `ids` that belong to no session.
    pub async fn unknown_ids(self, ids: &[String]) -> Result<Vec<SessionId>> {
        let query = sqlx::query_scalar(
            "select wanted from unnest($1::text[]) wanted where not exists (select from sessions where id = wanted)",
        );
        Ok(session_ids(query.bind(ids).fetch_all(&self.store.pool).await?))
    }

    pub async fn file(self, id: &SessionId, digest: &str) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar(
            "select contents from file_contents where session_id = $1 and digest = $2",
        );
        Ok(query.bind(id.as_str()).bind(digest).fetch_optional(&self.store.pool).await?)
    }
}
