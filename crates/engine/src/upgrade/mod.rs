//! Upgrades sessions that an earlier release stored. An SQL migration cannot do this, because each
//! session's state has to be rebuilt by replaying its event log.

mod findings;

use protocol::{LogEntry, SessionId};

use crate::{Engine, Error, Result};

impl Engine {
    /// Converts every session that an earlier release stored. Each has a transaction of its own, so
    /// an interrupted upgrade continues at the next start.
    pub(crate) async fn upgrade_sessions(&self) -> Result<()> {
        for id in self.store.sessions().not_upgraded().await? {
            match self.upgrade_session(&id).await {
                // One damaged session must not keep the others from opening.
                Err(Error::Store(error @ store::Error::Unreadable(_))) => {
                    tracing::warn!(session = %id, %error, "the session was not upgraded");
                }
                result => result?,
            }
        }
        Ok(())
    }

    async fn upgrade_session(&self, id: &SessionId) -> Result<()> {
        let Some(mut transaction) = self.store.sessions().lock(id).await? else { return Ok(()) };
        let stored = transaction.events_after(0).await?;
        let mut log = stored.clone();
        modes::upgrade_log(id, &mut log);

        let changed: Vec<&LogEntry> =
            log.iter().zip(&stored).filter(|(new, old)| new != old).map(|(new, _)| new).collect();
        transaction.save_upgraded(&changed).await?;
        findings::add_rows(&mut transaction, log).await?;
        Ok(transaction.commit().await?)
    }
}
