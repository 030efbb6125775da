//! The queries with which the engine converts logs that earlier releases stored.

use protocol::{LogEntry, SessionId};

use crate::{Result, SessionTransaction, groups::SessionStore, reads::session_ids};

impl SessionStore<'_> {
    /// Returns the sessions whose logs may still be in an earlier release's format, oldest first.
    pub async fn not_upgraded(self) -> Result<Vec<SessionId>> {
        let query = sqlx::query_scalar(
            "select id from sessions where not is_upgraded order by created_at, position",
        );
        Ok(session_ids(query.fetch_all(&self.store.pool).await?))
    }
}

impl SessionTransaction {
    /// Overwrites these entries of the log, and marks the session as converted to the current event
    /// format. No other code changes a stored event.
    pub async fn save_upgraded(&mut self, entries: &[&LogEntry]) -> Result<()> {
        let id = self.summary.id.as_str();
        for entry in entries {
            sqlx::query("update events set body = $3::json where session_id = $1 and seq = $2")
                .bind(id)
                .bind(entry.seq)
                .bind(serde_json::to_string(&entry.event)?)
                .execute(&mut *self.tx)
                .await?;
        }
        let update = sqlx::query("update sessions set is_upgraded = true where id = $1");
        update.bind(id).execute(&mut *self.tx).await?;
        Ok(())
    }
}
