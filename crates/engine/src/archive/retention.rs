//! Retention, which deletes old sessions once an admin has turned it on.

use protocol::{InvalidInput, archive::RetentionStatus};

use super::ArchiveManager;
use crate::{Engine, Result, confirmation};

const MAX_DAYS: u32 = 36_500;

fn validate_days(days: Option<u32>) -> Result<Option<u32>> {
    if days.is_none_or(|days| (1..=MAX_DAYS).contains(&days)) {
        Ok(days)
    } else {
        Err(InvalidInput::new("days", format!("Sessions are kept for 1 to {MAX_DAYS} days."))
            .into())
    }
}

impl ArchiveManager<'_> {
    /// Returns the retention setting and the sessions that it would delete. If `preview_days` is
    /// given, the preview uses that period instead.
    pub async fn retention(&self, preview_days: Option<u32>) -> Result<RetentionStatus> {
        self.engine.require_admin()?;
        let days = self.engine.store.retention().days().await?;
        let suspended_days = self.engine.store.retention().suspended_days().await?;
        let preview_days = validate_days(preview_days)?.or(days).or(suspended_days);
        let (count, sessions) = match preview_days {
            Some(days) => {
                self.engine.store.retention().expired(days, self.engine.viewer()?).await?
            }
            None => Default::default(),
        };
        Ok(RetentionStatus { days, suspended_days, preview_days, count, sessions })
    }

    /// Returns a text that identifies a rule of `days` and the sessions that it would delete now.
    pub async fn retention_fingerprint(&self, days: u32) -> Result<String> {
        self.engine.require_admin()?;
        validate_days(Some(days))?;
        let expired = self.engine.store.retention().expired_ids(days).await?;
        Ok(format!("{days}:{}", confirmation::fingerprint(&expired)))
    }

    /// Does what [`Self::set_retention`] does, unless the fingerprint is no longer `listed`.
    pub async fn set_previewed_retention(&self, days: u32, listed: &str) -> Result<usize> {
        confirmation::require_as_listed(&self.retention_fingerprint(days).await?, listed)?;
        self.set_retention(Some(days)).await
    }

    /// Sets the retention period, applies it at once, and returns the number of sessions deleted.
    pub async fn set_retention(&self, days: Option<u32>) -> Result<usize> {
        self.engine.require_admin()?;
        self.engine.require_write_access()?;
        self.engine.store.retention().set_days(validate_days(days)?).await?;
        let action = days.map_or("turned retention off".to_owned(), |days| {
            format!("set retention to {days} days")
        });
        self.engine.audit(&action, "the team").await;
        self.engine.apply_retention().await
    }
}

impl Engine {
    pub(crate) async fn apply_retention(&self) -> Result<usize> {
        let Some(days) = self.store.retention().days().await? else { return Ok(0) };
        let deleted = self.store.retention().delete_expired(days).await?;
        self.host.remove_unsaved(&deleted).await;
        Ok(deleted.len())
    }
}
