//! Single sign-on, in which an OpenID Connect provider or a trusted proxy identifies the person.

use std::time::Duration;

use protocol::{
    accounts::{Account, AccountRole, account_name},
    pages::AccountUpdate,
};
use store::{CredentialKind, NewCredential};

use super::{AccountManager, SignOnIdentity, secret, sign_in::link_expired_error};
use crate::{Caller, Engine, Error, Result, SignedInUser, digest};

/// How long a single sign-on is valid. The time is short, so that someone who is removed from the
/// provider's directory or from a group soon loses access here too.
pub const SIGN_ON_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// The choice of account to link an identity to when it signs on for the first time.
pub enum AccountForNewIdentity<'a> {
    /// A new account, if the `[sign_in]` settings let the person join without an invitation.
    New,
    /// The account that this invitation creates, or that this password link is for.
    Link(&'a str),
    /// The account of the caller, who is already signed in.
    Own,
}

impl SignOnIdentity {
    /// Logs the identity behind a refused sign-in, because the person often cannot tell the
    /// operator what their provider sent.
    pub fn log_refusal(&self, error: &Error) {
        if let Error::Forbidden(why) = error {
            tracing::warn!(why, identity = ?self, "a sign-in was refused");
        }
    }

    /// Returns an account name for this identity. The name looks like an e-mail address only if the
    /// address is verified.
    fn name(&self) -> String {
        let username = self.username.as_deref().and_then(|name| name.split('@').next());
        let names = [self.verified_email.as_deref(), username].into_iter().flatten();
        names
            .filter(|name| name.len() <= 60)
            .find_map(|name| account_name(name).ok())
            .unwrap_or_else(|| "user".to_owned())
    }
}

impl AccountManager<'_> {
    /// Signs in the person whom a provider has identified, and returns the value of the sign-in
    /// cookie.
    pub async fn sign_on(
        &self,
        identity: &SignOnIdentity,
        account_link: AccountForNewIdentity<'_>,
        address: &str,
    ) -> Result<String> {
        let store = &self.engine.store;
        let SignOnIdentity { issuer, subject, .. } = identity;
        self.require_allowed_domain(identity)?;
        let account =
            match (store.accounts().find_by_identity(issuer, subject).await?, account_link) {
                (Some(known), AccountForNewIdentity::Own)
                    if known.id != self.signed_in_person()?.account.id =>
                {
                    return Err(Error::Conflict(format!(
                        "That sign-in belongs to the account {}. An admin can erase it first.",
                        known.name
                    )));
                }
                (Some(known), _) => known,
                (None, account_link) => {
                    // The groups are tested first, so that a person whom they exclude does not use up a
                    // link or leave an account behind.
                    let role = self.role_by_groups(identity)?;
                    let account = self.account_for(identity, account_link, role).await?;
                    store.accounts().add_identity(account.id, issuer, subject).await?;
                    self.engine
                        .audit_as(
                            &account.name,
                            "tied their account to single sign-on",
                            &account.name,
                        )
                        .await;
                    account
                }
            };
        let account = self.sync_role_with_groups(account, identity).await?;
        self.engine.audit_as(&account.name, "signed in", address).await;
        let cookie = secret()?;
        let new = NewCredential {
            kind: CredentialKind::Cookie,
            account: Some(account.id),
            label: "",
            read_only: false,
            lifetime: Some(SIGN_ON_LIFETIME),
        };
        store.credentials().add(&digest(&cookie), new).await?;
        Ok(cookie)
    }

    /// Returns whether the account's tokens and password are suspended until its next single
    /// sign-on. This locks out a person who has been removed at the provider, which does not notify
    /// us of removals.
    pub(crate) async fn has_lapsed(&self, account: &Account) -> Result<bool> {
        let Engine { host, store, .. } = self.engine;
        Ok(host.config.sign_in.has_sign_on()
            && store.accounts().has_lapsed(account.id, SIGN_ON_LIFETIME).await?)
    }

    /// Returns the engine for a request in which a trusted proxy names the account.
    pub async fn identify_by_proxy(&self, name: &str, groups: Vec<String>) -> Result<Engine> {
        let name = account_name(name).map_err(|why| {
            Error::Forbidden(format!("The proxy's name for you cannot be used. {why}"))
        })?;
        let identity = SignOnIdentity {
            verified_email: Some(name.clone()),
            groups,
            ..SignOnIdentity::default()
        };
        self.engine_for_proxy_user(name, &identity)
            .await
            .inspect_err(|error| identity.log_refusal(error))
    }

    fn require_allowed_domain(&self, identity: &SignOnIdentity) -> Result<()> {
        self.engine.host.config.sign_in.require_allowed_domain(identity).map_err(Error::Forbidden)
    }

    async fn engine_for_proxy_user(
        &self,
        name: String,
        identity: &SignOnIdentity,
    ) -> Result<Engine> {
        self.require_allowed_domain(identity)?;
        let account = match self.engine.store.accounts().get(&name).await? {
            Some((account, _)) => account,
            None => {
                let role = self.role_for_new_user(identity).await?;
                if self.engine.store.accounts().add(&name, role, None, None).await?.is_ok() {
                    self.engine.audit_as(&name, "joined through the proxy", &name).await;
                }
                // A concurrent request from the same page may have created the account.
                self.engine.store.accounts().get(&name).await?.ok_or_else(link_expired_error)?.0
            }
        };
        let account = self.sync_role_with_groups(account, identity).await?;
        Ok(self.engine.for_caller(Caller::Person(SignedInUser {
            account,
            read_only: false,
            kind: CredentialKind::Cookie,
            digest: None,
        })))
    }

    /// Returns the role that the person's groups give, or `None` if no groups are mapped to roles.
    /// Fails if the groups exclude the person.
    fn role_by_groups(&self, identity: &SignOnIdentity) -> Result<Option<AccountRole>> {
        let settings = &self.engine.host.config.sign_in;
        if settings.maps_groups() && identity.has_withheld_groups {
            return Err(Error::Forbidden(
                "You are in too many groups for the provider to list, so your role is not known. \
                 Its admin can have it send only the groups that are assigned to this application."
                    .to_owned(),
            ));
        }
        let refusal =
            || Error::Forbidden("You are in no group that may use this server.".to_owned());
        settings.maps_groups().then(|| settings.role_of(identity).ok_or_else(refusal)).transpose()
    }

    /// Returns the role of a person who has no account or invitation. The first account must be an
    /// admin, so only a member of an admins' group may create it in this way.
    async fn role_for_new_user(&self, identity: &SignOnIdentity) -> Result<AccountRole> {
        let refusal = match self.engine.host.config.sign_in.role_of(identity) {
            Some(role) if role == AccountRole::Admin || self.has_accounts().await? => {
                return Ok(role);
            }
            Some(_) => {
                "This server has no admin yet. Its operator makes the first with the link that it printed when it started."
            }
            None => "You have no account here. Ask an admin for an invitation.",
        };
        Err(Error::Forbidden(refusal.to_owned()))
    }

    async fn account_for(
        &self,
        identity: &SignOnIdentity,
        account_link: AccountForNewIdentity<'_>,
        by_groups: Option<AccountRole>,
    ) -> Result<Account> {
        let (role, link) = match account_link {
            AccountForNewIdentity::Own => return Ok(self.signed_in_person()?.account.clone()),
            AccountForNewIdentity::New => (self.role_for_new_user(identity).await?, None),
            AccountForNewIdentity::Link(secret) => {
                let link = self.link(secret).await?;
                if let Some(account) = link.account.filter(|_| link.kind == CredentialKind::Reset) {
                    return self
                        .engine
                        .store
                        .credentials()
                        .consume(&digest(secret))
                        .await?
                        .then_some(account)
                        .ok_or_else(link_expired_error);
                }
                (
                    by_groups.or(link.label.parse().ok()).unwrap_or(AccountRole::Viewer),
                    Some(digest(secret)),
                )
            }
        };
        let name = identity.name();
        let taken = self.engine.store.accounts().all().await?;
        let mut names =
            [name.clone()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
        let name = names
            .find(|name| taken.iter().all(|account| account.name != *name))
            .unwrap_or_default();
        self.create_account(&name, role, None, link.as_deref()).await
    }

    /// Updates the account's role to match its groups, and records the sign-on. The only admin
    /// stays an admin, whatever their groups.
    async fn sync_role_with_groups(
        &self,
        mut account: Account,
        identity: &SignOnIdentity,
    ) -> Result<Account> {
        if !account.active {
            return Err(Error::Forbidden(
                "Your account is deactivated. An admin can activate it.".to_owned(),
            ));
        }
        if let Some(role) = self.role_by_groups(identity)?.filter(|role| *role != account.role)
            && self.engine.store.accounts().update(account.id, &[AccountUpdate::Role(role)]).await?
        {
            account.role = role;
            self.engine
                .audit_as("(single sign-on)", &format!("set the role to {role}"), &account.name)
                .await;
        }
        self.engine.store.accounts().record_sign_on(account.id).await?;
        Ok(account)
    }
}
