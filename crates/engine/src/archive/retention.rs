//! Deleting old sessions, once an admin has asked for that.

use protocol::{InvalidInput, archive::Retention};

use super::Archive;
use crate::{Engine, Result};

const MAX_DAYS: u32 = 36_500;

fn check(days: Option<u32>) -> Result<Option<u32>> {
    if days.is_none_or(|days| (1..=MAX_DAYS).contains(&days)) {
        Ok(days)
    } else {
        Err(InvalidInput::new("days", format!("Sessions are kept for 1 to {MAX_DAYS} days."))
            .into())
    }
}

impl Archive<'_> {
    /// The rule in force, and what would go under `preview_days` or else under that rule.
    pub async fn retention(&self, preview_days: Option<u32>) -> Result<Retention> {
        self.engine.check_admin()?;
        let days = self.engine.store.retention_days().await?;
        let suspended_days = self.engine.store.suspended_retention_days().await?;
        let preview_days = check(preview_days)?.or(days).or(suspended_days);
        let (count, sessions) = match preview_days {
            Some(days) => self.engine.store.expired(days, self.engine.viewer()?).await?,
            None => Default::default(),
        };
        Ok(Retention { days, suspended_days, preview_days, count, sessions })
    }

    /// Returns how many sessions that has deleted at once.
    pub async fn set_retention(&self, days: Option<u32>) -> Result<usize> {
        self.engine.check_admin()?;
        self.engine.check_may_write()?;
        self.engine.store.set_retention_days(check(days)?).await?;
        let action = days.map_or("turned retention off".to_owned(), |days| {
            format!("set retention to {days} days")
        });
        self.engine.audit(&action, "the team").await;
        self.engine.apply_retention().await
    }
}

impl Engine {
    pub(crate) async fn apply_retention(&self) -> Result<usize> {
        let Some(days) = self.store.retention_days().await? else { return Ok(0) };
        let gone = self.store.delete_expired(days).await?;
        self.host.remove_unsaved(&gone).await;
        Ok(gone.len())
    }
}
