//! Signs a person in with a password, or through a link that sets a password.

use protocol::{
    InvalidInput,
    accounts::{Account, AccountRole, account_name},
    pages::PasswordLinkPurpose,
};
use store::{AccessCredential, AddAccountError, CredentialKind};

use super::AccountManager;
use super::passwords;
use crate::{Error, Result, digest};

const THROTTLE_WINDOW_SECONDS: u32 = 600;
const MAX_ATTEMPTS_PER_NAME: i64 = 10;
/// The limit for one IP address is higher, because many people can share an office's address.
const MAX_ATTEMPTS_PER_ADDRESS: i64 = 50;
const LINK_KINDS: [CredentialKind; 3] =
    [CredentialKind::Invitation, CredentialKind::FirstAdmin, CredentialKind::Reset];

pub(super) fn link_expired_error() -> Error {
    Error::NotFound("This link has been used or has expired. Ask an admin for another.".to_owned())
}

impl AccountManager<'_> {
    pub async fn has_accounts(&self) -> Result<bool> {
        Ok(self.engine.store.accounts().any().await?)
    }

    /// Signs in with a password, and returns the value of the sign-in cookie.
    pub async fn sign_in(&self, name: &str, password: &str, address: &str) -> Result<String> {
        self.require_passwords_enabled()?;
        let from = format!("from {address}");
        self.throttle(&from, MAX_ATTEMPTS_PER_ADDRESS).await?;
        let account =
            self.verify_password(&account_name(name).unwrap_or_default(), password).await?;
        let account = account.ok_or_else(|| {
            Error::Unauthenticated("The name or the password is wrong.".to_owned())
        })?;
        self.engine.store.accounts().forget_attempts(&from, 1).await?;
        if self.has_lapsed(&account).await? {
            let reason = "This account uses single sign-on. Sign in that way.";
            return Err(Error::Unauthenticated(reason.to_owned()));
        }
        self.engine.audit_as(&account.name, "signed in", address).await;
        self.issue(CredentialKind::Cookie, Some(account.id), "", false).await
    }

    fn require_passwords_enabled(&self) -> Result<()> {
        if self.engine.host.config.sign_in.passwords {
            Ok(())
        } else {
            Err(Error::Forbidden("This server takes no passwords. Use single sign-on.".to_owned()))
        }
    }

    async fn verify_password(&self, name: &str, password: &str) -> Result<Option<Account>> {
        self.throttle(name, MAX_ATTEMPTS_PER_NAME).await?;
        let (account, hash) = self.engine.store.accounts().get(name).await?.unzip();
        let is_correct = passwords::matches(password, hash.flatten()).await;
        match account {
            Some(account) if is_correct && account.active => {
                self.engine.store.accounts().forget_attempts(name, i64::MAX).await?;
                return Ok(Some(account));
            }
            // Only names of existing accounts are audited, because an unknown name may be a
            // password typed into the wrong field.
            Some(_) => self.engine.audit("failed to sign in", name).await,
            None => {}
        }
        Ok(None)
    }

    async fn throttle(&self, key: &str, max_attempts: i64) -> Result<()> {
        if self.engine.store.accounts().count_attempt(key, THROTTLE_WINDOW_SECONDS).await?
            <= max_attempts
        {
            return Ok(());
        }
        // A refused attempt is not counted, so that it does not lengthen the wait.
        self.engine.store.accounts().forget_attempts(key, 1).await?;
        Err(Error::TooManyRequests(format!(
            "There have been too many tries. Wait {} minutes.",
            THROTTLE_WINDOW_SECONDS / 60
        )))
    }

    pub async fn sign_out(&self) -> Result<()> {
        self.engine
            .store
            .credentials()
            .consume(self.signed_in_person()?.digest.as_deref().unwrap_or_default())
            .await?;
        Ok(())
    }

    pub async fn change_password(&self, current: &str, new: &str) -> Result<()> {
        let person = self.signed_in_person()?;
        if self.verify_password(&person.account.name, current).await?.is_none() {
            return Err(InvalidInput::new(
                "present_password",
                "Your present password is not that.",
            )
            .into());
        }
        self.engine
            .store
            .accounts()
            .set_password(
                person.account.id,
                &passwords::hash(new).await?,
                person.digest.as_deref().unwrap_or_default(),
            )
            .await?;
        self.engine.audit("changed their password", &person.account.name).await;
        Ok(())
    }

    pub(super) async fn link(&self, secret: &str) -> Result<AccessCredential> {
        self.engine
            .store
            .credentials()
            .find(&digest(secret), &LINK_KINDS)
            .await?
            .ok_or_else(link_expired_error)
    }

    /// Returns the purpose of an invitation or password link, without using the link up.
    pub async fn welcome(&self, secret: &str) -> Result<PasswordLinkPurpose> {
        let link = self.link(secret).await?;
        Ok(match (link.kind, link.account) {
            (CredentialKind::Reset, Some(account)) => {
                PasswordLinkPurpose::Reset { name: account.name }
            }
            (CredentialKind::FirstAdmin, _) => PasswordLinkPurpose::FirstAdmin,
            _ => PasswordLinkPurpose::Invitation {
                role: link.label.parse().unwrap_or(AccountRole::Viewer),
            },
        })
    }

    /// Uses up the link to set a password, and returns the value of the sign-in cookie. `name` is
    /// ignored for a password reset.
    pub async fn accept_password_link(
        &self,
        secret: &str,
        name: &str,
        password: &str,
    ) -> Result<String> {
        self.require_passwords_enabled()?;
        let link = self.link(secret).await?;
        let link_digest = digest(secret);
        let (account, action) = match link.account.filter(|_| link.kind == CredentialKind::Reset) {
            Some(account) => {
                let hash = passwords::hash(password).await?;
                if !self.engine.store.credentials().consume(&link_digest).await? {
                    return Err(link_expired_error());
                }
                self.engine.store.accounts().set_password(account.id, &hash, "").await?;
                self.engine.store.accounts().forget_attempts(&account.name, i64::MAX).await?;
                // An account that was suspended for want of a recent single sign-on is restored,
                // because the admin who made the link has vouched for the person.
                if self.has_lapsed(&account).await? {
                    self.engine.store.accounts().record_sign_on(account.id).await?;
                }
                (account, "set a new password")
            }
            None => {
                let role = link.label.parse().unwrap_or(AccountRole::Viewer);
                (
                    self.create_account(name, role, Some(password), Some(&link_digest)).await?,
                    "joined",
                )
            }
        };
        self.engine.audit_as(&account.name, action, &account.name).await;
        self.issue(CredentialKind::Cookie, Some(account.id), "", false).await
    }

    pub(super) async fn create_account(
        &self,
        name: &str,
        role: AccountRole,
        password: Option<&str>,
        link: Option<&str>,
    ) -> Result<Account> {
        let name = account_name(name)?;
        let hash = match password {
            Some(password) => Some(passwords::hash(password).await?),
            None => None,
        };
        self.engine.store.accounts().add(&name, role, hash.as_deref(), link).await?.map_err(
            |reason| match reason {
                AddAccountError::NameTaken => {
                    InvalidInput::new("name", format!("The name {name} is taken.")).into()
                }
                AddAccountError::LinkUsed => link_expired_error(),
            },
        )
    }
}
