//! Backgrounds, which are saved texts that tell the models about the team or the person who asks.

use protocol::{InvalidInput, Request, api::BackgroundScope, text::size};
use store::StoredPersonalBackground;

use crate::{Engine, Result};

/// The saved texts about the team and about the user that are sent to the models in one session.
#[derive(Debug, Clone, Default)]
pub(crate) struct TeamAndPersonalBackground {
    pub team: Option<String>,
    pub personal: Option<StoredPersonalBackground>,
}

impl TeamAndPersonalBackground {
    pub fn add_to(&self, spec: &mut protocol::SessionSpec) {
        spec.team_background.clone_from(&self.team);
        spec.has_personal_background = self.personal.is_some();
    }

    /// Returns the number of tokens in the user's saved text about themselves, which is sent to the
    /// models but is not part of the session's `SessionSpec`.
    pub fn personal_tokens(&self) -> u64 {
        self.personal.as_ref().map_or(0, |personal| protocol::text::tokens(&personal.text))
    }
}

impl Engine {
    /// Returns the saved text that tells the models about the team or about the caller, or an empty
    /// string if it is not set.
    pub async fn background(&self, scope: BackgroundScope) -> Result<String> {
        let (team, personal) = self.store.backgrounds().get(self.viewer()?.account).await?;
        Ok(match scope {
            BackgroundScope::Team => team,
            BackgroundScope::Personal => personal,
        })
    }

    /// Sets a background (saved text that tells the models about the caller or the team), or
    /// removes it if `text` is empty. Only an admin may set the team's.
    pub async fn set_background(&self, scope: BackgroundScope, text: &str) -> Result<()> {
        self.require_write_access()?;
        if scope == BackgroundScope::Team {
            self.require_admin()?;
        }
        let text = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
        let max_bytes = self.host.config.limits.background_bytes;
        if text.len() > max_bytes {
            let message = format!(
                "The background is over the limit of {} (limits.background_bytes). Pass long material as context.",
                size(max_bytes as u64)
            );
            return Err(InvalidInput::new("text", message).into());
        }
        match scope {
            BackgroundScope::Team => {
                self.store.backgrounds().set_team(&text).await?;
                self.audit("set the team's background", "").await;
            }
            BackgroundScope::Personal => {
                self.store.backgrounds().set_personal(self.viewer()?.account, &text).await?;
            }
        }
        Ok(())
    }

    /// Returns whether other people can read a session that is not private.
    pub async fn has_colleagues(&self) -> Result<bool> {
        Ok(self.store.accounts().any().await?)
    }

    /// Returns the saved texts about the team and the user to send with `request`. Models may
    /// repeat what they are told, so the user's text goes into a session that colleagues can read
    /// only if that user asks.
    pub(crate) async fn backgrounds_for(
        &self,
        request: &Request,
    ) -> Result<TeamAndPersonalBackground> {
        if request.background == Some(false)
            || !modes::find(request.mode.as_ref())?.takes_background()
        {
            return Ok(TeamAndPersonalBackground::default());
        }
        let account = self.viewer()?.account;
        let (team, personal) = self.store.backgrounds().get(account).await?;
        let is_sent = !personal.is_empty()
            && (request.private || request.my_background || !self.has_colleagues().await?);
        let is_for_team = request.my_background;
        Ok(TeamAndPersonalBackground {
            team: Some(team).filter(|text| !text.is_empty()),
            personal: is_sent.then_some(StoredPersonalBackground {
                account,
                text: personal,
                is_for_team,
            }),
        })
    }
}
