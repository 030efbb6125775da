//! Creates, lists and revokes share links.

use jiff::{SignedDuration, Timestamp};
use protocol::{
    InvalidInput, SessionId,
    archive::{CreateShareLinkRequest, ShareLink},
};

use super::ArchiveManager;
use crate::{Error, Result, team::secret};

impl ArchiveManager<'_> {
    pub async fn share(&self, id: &SessionId, new: CreateShareLinkRequest) -> Result<ShareLink> {
        self.engine.require_change_access(id).await?;
        if new.expires_in_seconds == Some(0) {
            return Err(
                InvalidInput::new("expires_in_seconds", "A link lasts at least a second.").into()
            );
        }
        let expires_at = new
            .expires_in_seconds
            .map(|seconds| Timestamp::now() + SignedDuration::from_secs(seconds.into()));
        let share = ShareLink {
            token: secret()?,
            session: id.clone(),
            include_materials: new.include_materials,
            expires_at,
        };
        self.engine.store.shares().add(&share, self.engine.ownership(false).owner).await?;
        self.engine.audit("made a share link", id.as_str()).await;
        Ok(share)
    }

    pub async fn shares(&self, id: &SessionId) -> Result<Vec<ShareLink>> {
        self.engine.require_change_access(id).await?;
        Ok(self.engine.store.shares().of_session(id).await?)
    }

    pub async fn revoke_share(&self, id: &SessionId, token: &str) -> Result<()> {
        self.engine.require_change_access(id).await?;
        if !self.engine.store.shares().delete(id, token).await? {
            return Err(Error::NotFound("This session has no such link.".to_owned()));
        }
        self.engine.audit("revoked a share link", id.as_str()).await;
        Ok(())
    }
}
