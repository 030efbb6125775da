//! Moves sessions into and out of the trash, and empties it.

use protocol::{SessionId, SessionState, archive::SessionFilter};

use super::ArchiveManager;
use crate::{Error, Result};

impl ArchiveManager<'_> {
    /// Moves a session to the trash. A session that was waiting to run is stopped.
    pub async fn delete(&self, id: &SessionId) -> Result<()> {
        if let Some(study) = self.engine.require_change_access(id).await?.metadata.study {
            return Err(Error::Conflict(format!(
                "This session is a trial of the study {study}. Delete the study instead."
            )));
        }
        let mut transaction = self.engine.lock(id).await?;
        if transaction.is_held() {
            return Err(Error::Conflict("This session is running. Stop it first.".to_owned()));
        }
        transaction.revoke();
        if transaction.summary.state.is_active() {
            transaction.enter(SessionState::Stopped).await?;
        }
        transaction.set_in_trash(true).await?;
        transaction.commit().await?;
        self.engine.audit("deleted a session", id.as_str()).await;
        Ok(())
    }

    /// Takes a session out of the trash.
    pub async fn undelete(&self, name: &str) -> Result<SessionId> {
        let id = self
            .engine
            .find_own_among(name, &SessionFilter { trash: Some(true), ..SessionFilter::default() })
            .await?;
        self.engine.require_owner_or_admin(&self.engine.visible_session(&id).await?)?;
        let mut transaction = self.engine.lock(&id).await?;
        transaction.set_in_trash(false).await?;
        transaction.commit().await?;
        self.engine.audit("restored a session", id.as_str()).await;
        Ok(id)
    }

    /// Permanently deletes the sessions that the caller sees in the trash, and returns their ids.
    /// If `only` is given, other sessions are left alone.
    pub async fn empty_trash(&self, only: Option<&[SessionId]>) -> Result<Vec<SessionId>> {
        self.engine.require_write_access()?;
        let removed = self.engine.store.sessions().empty_trash(self.engine.viewer()?, only).await?;
        self.engine.host.remove_unsaved(&removed).await;
        for id in &removed {
            self.engine.audit("removed a session for good", id.as_str()).await;
        }
        Ok(removed)
    }
}
