//! What people say about a turn. No seat sees it, and no share link shows it.

use protocol::{InvalidInput, SessionId, archive::Comment};

use super::Archive;
use crate::{Error, Result};

impl Archive<'_> {
    pub async fn comments(&self, id: &SessionId) -> Result<Vec<Comment>> {
        self.engine.viewer()?;
        self.engine.listing(id).await?;
        Ok(self.engine.store.comments(id).await?)
    }

    pub async fn comment(&self, id: &SessionId, turn: u32, text: &str) -> Result<Comment> {
        let transcript = self.engine.transcript(id).await?;
        self.engine.check_may_write()?;
        let text = self.engine.host.config.limits.text("text", text)?;
        if transcript.turns().all(|known| known.number != turn) {
            return Err(InvalidInput::new("turn", format!("No seat spoke in turn {turn}.")).into());
        }
        let mut locked = self.engine.lock(id).await?;
        let mut comment =
            Comment { id: 0, turn, author: self.engine.caller.name(), text, at: locked.now };
        comment.id = locked.add_comment(&comment).await?;
        locked.commit().await?;
        Ok(comment)
    }

    /// Its author may, and so may whoever can delete the session.
    pub async fn delete_comment(&self, id: &SessionId, comment: i64) -> Result<()> {
        let session = self.engine.listing(id).await?;
        self.engine.check_may_write()?;
        let found =
            self.engine.store.comments(id).await?.into_iter().find(|known| known.id == comment);
        if found
            .ok_or_else(|| Error::NotFound("This session has no such comment.".to_owned()))?
            .author
            != self.engine.caller.name()
        {
            self.engine.check_is_theirs(&session)?;
        }
        Ok(self.engine.store.delete_comment(comment).await?)
    }
}
