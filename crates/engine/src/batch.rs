//! Reads a batch, which is a group of sessions that were queued together, as one table.

use std::time::Duration;

use protocol::{
    SessionId,
    batch::{Batch, BatchSessionResult},
};

use crate::{Engine, Error, Result};

impl Engine {
    /// Returns the batch once none of its sessions is active, or after `wait` at the latest.
    /// `origin` is the server address at the start of each row's link.
    pub async fn batch(&self, name: &str, wait: Duration, origin: &str) -> Result<Batch> {
        let missing = || {
            Error::NotFound(
                "There is no such batch. Give the whole id of its first session.".to_owned(),
            )
        };
        let id: SessionId = name.parse().map_err(|_| missing())?;
        let deadline = tokio::time::Instant::now() + wait;
        let sessions = loop {
            let sessions = self
                .store
                .sessions()
                .in_batch(self.with_current_rights().await?.viewer()?, &id)
                .await?;
            let remaining = deadline.saturating_duration_since(tokio::time::Instant::now());
            match sessions
                .iter()
                .rfind(|session| session.state.is_active())
                .filter(|_| !remaining.is_zero())
            {
                // The session may be deleted during the wait.
                Some(active) => match self.wait_until_idle(&active.id, remaining).await {
                    Ok(()) | Err(Error::NotFound(_)) => {}
                    Err(error) => return Err(error),
                },
                None => break sessions,
            }
        };
        let mut rows = Vec::new();
        for session in &sessions {
            let transcript = crate::reads::transcript(&self.store, &session.id).await?;
            let spend = transcript.spend;
            let status = transcript.state.status();
            rows.push(BatchSessionResult {
                id: session.id.clone(),
                label: session.label.clone(),
                question: transcript.question().to_owned(),
                status,
                answer: transcript.result_text().filter(|_| status == protocol::Status::Completed),
                option: transcript.verdict().and_then(|verdict| verdict.option.clone()),
                cost_usd: spend.cost_usd.filter(|_| spend.unpriced_calls == 0),
                link: format!("{origin}/s/{}", session.id),
            });
        }
        let done = rows.iter().all(|row| !row.status.is_active());
        if rows.is_empty() { Err(missing()) } else { Ok(Batch { id, done, rows }) }
    }
}
