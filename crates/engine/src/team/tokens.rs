//! Personal API tokens.

use protocol::{InvalidInput, pages::ApiTokenOrInvitation, text::headline};
use store::CredentialKind;

use super::AccountManager;
use crate::{Error, Result};

const LABEL_CHARS: usize = 60;

impl AccountManager<'_> {
    pub async fn tokens(&self) -> Result<Vec<ApiTokenOrInvitation>> {
        Ok(self
            .engine
            .store
            .credentials()
            .list(CredentialKind::Token, Some(self.signed_in_person()?.account.id))
            .await?)
    }

    /// Creates an API token for the caller and returns it. The token cannot be retrieved later.
    pub async fn create_token(&self, label: &str, read_only: bool) -> Result<String> {
        self.issue_token(self.signed_in_person()?.account.id, label, read_only).await
    }

    pub(super) async fn issue_token(
        &self,
        account: i64,
        label: &str,
        read_only: bool,
    ) -> Result<String> {
        let label = headline(label, LABEL_CHARS);
        if label.is_empty() {
            return Err(InvalidInput::new(
                "label",
                "Give the token a name, so that you can tell it from others.",
            )
            .into());
        }
        let token = self.issue(CredentialKind::Token, Some(account), &label, read_only).await?;
        self.engine
            .audit(if read_only { "made a read-only token" } else { "made a token" }, &label)
            .await;
        Ok(token)
    }

    pub async fn revoke_token(&self, id: i64) -> Result<()> {
        let token = self.tokens().await?.into_iter().find(|token| token.id == id);
        let token = token.ok_or_else(|| Error::NotFound("You have no such token.".to_owned()))?;
        self.engine.store.credentials().delete(id).await?;
        self.engine.audit("revoked a token", &token.label).await;
        Ok(())
    }
}
