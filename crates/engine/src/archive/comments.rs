//! People's comments on a turn. Comments are never sent to a seat or shown through a share link.

use protocol::{InvalidInput, SessionId, archive::TurnComment};

use super::ArchiveManager;
use crate::{Error, Result};

impl ArchiveManager<'_> {
    pub async fn comments(&self, id: &SessionId) -> Result<Vec<TurnComment>> {
        self.engine.viewer()?;
        self.engine.listing(id).await?;
        Ok(self.engine.store.comments().of_session(id).await?)
    }

    pub async fn comment(&self, id: &SessionId, turn: u32, text: &str) -> Result<TurnComment> {
        let transcript = self.engine.transcript(id).await?;
        self.engine.require_write_access()?;
        let text = self.engine.host.config.limits.text("text", text)?;
        if transcript.turns().all(|known| known.number != turn) {
            return Err(InvalidInput::new("turn", format!("No seat spoke in turn {turn}.")).into());
        }
        let mut transaction = self.engine.lock(id).await?;
        let mut comment = TurnComment {
            id: 0,
            turn,
            author: self.engine.caller.name(),
            text,
            at: transaction.now,
        };
        comment.id = transaction.add_comment(&comment).await?;
        transaction.commit().await?;
        Ok(comment)
    }

    /// Deletes a comment. The caller must be its author or be allowed to delete the session.
    pub async fn delete_comment(&self, id: &SessionId, comment: i64) -> Result<()> {
        let session = self.engine.listing(id).await?;
        self.engine.require_write_access()?;
        let found = self
            .engine
            .store
            .comments()
            .of_session(id)
            .await?
            .into_iter()
            .find(|known| known.id == comment);
        let found =
            found.ok_or_else(|| Error::NotFound("This session has no such comment.".to_owned()))?;
        if found.author != self.engine.caller.name() {
            self.engine.require_owner_or_admin(&session)?;
        }
        Ok(self
            .engine
            .store
            .comments()
            .delete(comment, self.engine.caller.name().as_deref())
            .await?)
    }

    /// Returns the comments whose deletion the caller can still undo.
    pub async fn deleted_comments(&self, id: &SessionId) -> Result<Vec<TurnComment>> {
        self.engine.viewer()?;
        self.engine.listing(id).await?;
        let person = self.engine.caller.name();
        Ok(self.engine.store.comments().recently_deleted(id, person.as_deref()).await?)
    }

    pub async fn restore_comment(&self, id: &SessionId, comment: i64) -> Result<()> {
        let deleted = self.deleted_comments(id).await?;
        self.engine.require_write_access()?;
        let found = deleted.iter().find(|known| known.id == comment);
        let found = found
            .ok_or_else(|| Error::Conflict("That comment can no longer be restored.".to_owned()))?;
        let mut transaction = self.engine.lock(id).await?;
        transaction.restore_comment(found).await?;
        Ok(transaction.commit().await?)
    }
}
