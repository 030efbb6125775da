//! Identifies the caller and decides what they may do. Every use case starts with one of the access
//! checks in this module.

use std::{path::PathBuf, sync::Arc};

use protocol::{
    SessionId, SessionSummary,
    accounts::{Account, AccountRole},
    archive::ShareLink,
};
use store::{CredentialKind, OwnerAndPrivacy, Viewer};

use crate::{Engine, Error, Result, digest};

const PRIVATE_READ_AUDIT_INTERVAL_SECONDS: u32 = 3600;

/// The person or program on whose behalf an [`Engine`] acts.
#[derive(Debug, Clone)]
pub enum Caller {
    /// The machine's own user, running a command in `folder`. This user has direct access to the
    /// database, and may grant seats any path that the user can read.
    Command {
        folder: PathBuf,
        /// Whether a coding agent is acting for the user over MCP. An agent may not run seats
        /// without a sandbox, unless `sandbox.allow_no_sandbox` is set.
        is_agent: bool,
    },
    /// Anyone who reaches a server that does not require signing in.
    LocalUser,
    /// Someone who is signed in to an account.
    Person(SignedInUser),
    /// Someone with a share link.
    Guest(ShareLink),
    /// A caller without valid credentials.
    Nobody,
}

/// A signed-in account, with the credential that identified it.
#[derive(Debug, Clone)]
pub struct SignedInUser {
    pub account: Account,
    pub read_only: bool,
    pub(crate) kind: CredentialKind,
    /// The digest of the person's cookie or token, or `None` if a trusted proxy identified them.
    pub(crate) digest: Option<String>,
}

/// The credentials that came with a request.
#[derive(Debug, Clone, Copy)]
pub enum RequestCredentials<'a> {
    None,
    Cookie(&'a str),
    Token(&'a str),
    Share(&'a str),
}

impl Caller {
    pub fn account(&self) -> Option<&Account> {
        match self {
            Self::Person(person) => Some(&person.account),
            _ => None,
        }
    }

    pub fn is_admin(&self) -> bool {
        self.is_local_user()
            || self.account().is_some_and(|account| account.role == AccountRole::Admin)
    }

    /// Returns whether the caller may start sessions and write comments.
    pub fn may_write(&self) -> bool {
        match self {
            Self::Person(person) => !person.read_only && person.account.role != AccountRole::Viewer,
            other => other.is_local_user(),
        }
    }

    /// Returns whether the caller may steer, share, delete and edit the metadata of a session that
    /// `owner` owns.
    pub fn may_change(&self, owner: Option<&str>) -> bool {
        self.may_write() && (self.is_admin() || self.has_name(owner))
    }

    fn is_local_user(&self) -> bool {
        matches!(self, Self::Command { .. } | Self::LocalUser)
    }

    pub(crate) fn name(&self) -> Option<String> {
        self.account().map(|account| account.name.clone())
    }

    pub(crate) fn has_name(&self, name: Option<&str>) -> bool {
        self.account().is_some_and(|account| name == Some(&account.name))
    }

    pub(crate) fn as_viewer(&self) -> Viewer {
        let account = self.account().map_or(0, |account| account.id);
        Viewer { account, sees_all: self.is_local_user(), is_admin: self.is_admin() }
    }
}

impl Engine {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn for_caller(&self, caller: Caller) -> Self {
        Self { caller: Arc::new(caller), ..self.clone() }
    }

    /// Returns an engine for a coding agent that acts for this caller over MCP. A command-line
    /// caller is marked as an agent, and any other caller is unchanged.
    pub fn for_agent(&self) -> Self {
        match &*self.caller {
            Caller::Command { folder, .. } => {
                self.for_caller(Caller::Command { folder: folder.clone(), is_agent: true })
            }
            _ => self.clone(),
        }
    }

    /// Returns an engine for the caller whom `credentials` identify. If `is_exposed` is set, the
    /// server requires a sign-in even before it has any accounts.
    pub async fn identify(
        &self,
        credentials: RequestCredentials<'_>,
        is_exposed: bool,
    ) -> Result<Self> {
        let caller = match credentials {
            RequestCredentials::Share(token) => {
                self.store.shares().find(token).await?.map_or(Caller::Nobody, Caller::Guest)
            }
            RequestCredentials::Cookie(secret) => {
                self.person(CredentialKind::Cookie, digest(secret)).await?
            }
            RequestCredentials::Token(secret) => {
                self.person(CredentialKind::Token, digest(secret)).await?
            }
            RequestCredentials::None => Caller::Nobody,
        };
        let needs_no_credentials = matches!(caller, Caller::Nobody)
            && !is_exposed
            && !matches!(credentials, RequestCredentials::Share(_));
        Ok(self.for_caller(if needs_no_credentials && !self.store.accounts().any().await? {
            Caller::LocalUser
        } else {
            caller
        }))
    }

    async fn person(&self, kind: CredentialKind, digest: String) -> Result<Caller> {
        let found = self.store.credentials().find(&digest, &[kind]).await?;
        let person = found.and_then(|found| {
            Some(SignedInUser {
                account: found.account?,
                read_only: found.read_only,
                kind,
                digest: Some(digest),
            })
        });
        let Some(person) = person else { return Ok(Caller::Nobody) };
        if !self.team().has_lapsed(&person.account).await? {
            return Ok(Caller::Person(person));
        }
        if kind == CredentialKind::Token {
            let reason = "This token works only for a day after its owner's last single sign-on. \
                       Sign in on the server's page to use it again.";
            return Err(Error::Forbidden(reason.to_owned()));
        }
        Ok(Caller::Nobody)
    }

    /// Returns an engine for the same caller, with their credentials and role read again from the
    /// database.
    pub(crate) async fn with_current_rights(&self) -> Result<Self> {
        match &*self.caller {
            Caller::Person(SignedInUser { kind, digest: Some(digest), .. }) => {
                Ok(self.for_caller(self.person(*kind, digest.clone()).await?))
            }
            Caller::Person(person) => {
                let account = self
                    .store
                    .accounts()
                    .get(&person.account.name)
                    .await?
                    .map(|(account, _)| account);
                let account =
                    account.filter(|account| account.active && account.id == person.account.id);
                Ok(self.for_caller(account.map_or(Caller::Nobody, |account| {
                    Caller::Person(SignedInUser { account, ..person.clone() })
                })))
            }
            Caller::Guest(share) => {
                self.identify(RequestCredentials::Share(&share.token), true).await
            }
            Caller::LocalUser => self.identify(RequestCredentials::None, false).await,
            Caller::Command { .. } | Caller::Nobody => Ok(self.clone()),
        }
    }

    /// Returns who the caller is and what they may see, which the store uses to filter lists and
    /// other team data. Fails for the reader of a share link and for a caller who is not signed in.
    pub(crate) fn viewer(&self) -> Result<Viewer> {
        match *self.caller {
            Caller::Guest(_) | Caller::Nobody => {
                Err(Error::Unauthenticated("Sign in first.".to_owned()))
            }
            _ => Ok(self.caller.as_viewer()),
        }
    }

    pub fn require_write_access(&self) -> Result<()> {
        self.viewer()?;
        let refusal = match &*self.caller {
            caller if caller.may_write() => return Ok(()),
            Caller::Person(SignedInUser { read_only: true, .. }) => "This token is read-only.",
            _ => "A viewer can only read. An admin can make you a member.",
        };
        Err(Error::Forbidden(refusal.to_owned()))
    }

    pub fn require_admin(&self) -> Result<()> {
        if self.viewer()?.is_admin {
            Ok(())
        } else {
            Err(Error::Forbidden("Only an admin can do this.".to_owned()))
        }
    }

    pub(crate) fn ownership(&self, private: bool) -> OwnerAndPrivacy {
        OwnerAndPrivacy { owner: self.caller.account().map(|account| account.id), private }
    }

    /// Returns the session's summary, even if it is in the trash. A session that the caller may not
    /// read is reported as not found.
    pub(crate) async fn visible_session(&self, id: &SessionId) -> Result<SessionSummary> {
        let is_shared = matches!(&*self.caller, Caller::Guest(share) if share.session == *id);
        let viewer = if is_shared { Viewer::default() } else { self.viewer()? };
        let found = self.store.sessions().summaries(std::slice::from_ref(id), viewer).await?.pop();
        let session = found.ok_or_else(|| Error::no_session(id))?;
        if session.metadata.private
            && !is_shared
            && !viewer.sees_all
            && !self.caller.has_name(session.metadata.owner.as_deref())
        {
            if !viewer.is_admin {
                return Err(Error::no_session(id));
            }
            self.audit_private_read(id).await?;
        }
        Ok(session)
    }

    /// Records in the audit log that an admin opened someone else's private session or study.
    /// Admins may do so, but never without a record.
    pub(crate) async fn audit_private_read(&self, id: &SessionId) -> Result<()> {
        if !self.caller.is_local_user() {
            self.store
                .audit_log()
                .record(
                    &self.actor(),
                    "opened a private session",
                    id.as_str(),
                    PRIVATE_READ_AUDIT_INTERVAL_SECONDS,
                )
                .await?;
        }
        Ok(())
    }

    /// Returns the session's summary, if the caller may read it and it is not in the trash.
    pub async fn listing(&self, id: &SessionId) -> Result<SessionSummary> {
        let session = self.visible_session(id).await?;
        if session.metadata.in_trash { Err(Error::no_session(id)) } else { Ok(session) }
    }

    pub(crate) async fn require_change_access(&self, id: &SessionId) -> Result<SessionSummary> {
        let session = self.listing(id).await?;
        self.require_owner_or_admin(&session)?;
        Ok(session)
    }

    pub(crate) fn require_owner_or_admin(&self, session: &SessionSummary) -> Result<()> {
        self.require_write_access()?;
        if self.caller.may_change(session.metadata.owner.as_deref()) {
            Ok(())
        } else {
            Err(Error::Forbidden(
                "Only the session's owner or an admin can do this. You can fork it.".to_owned(),
            ))
        }
    }

    fn actor(&self) -> String {
        match &*self.caller {
            Caller::Command { .. } => "(command line)".to_owned(),
            other => other.name().unwrap_or_else(|| "(not signed in)".to_owned()),
        }
    }

    /// Adds an entry to the audit log. The action has already happened, so a failure to record it
    /// is logged and not returned.
    pub(crate) async fn audit(&self, action: &str, subject: &str) {
        self.audit_as(&self.actor(), action, subject).await;
    }

    pub(crate) async fn audit_as(&self, actor: &str, action: &str, subject: &str) {
        if let Err(error) = self.store.audit_log().record(actor, action, subject, 0).await {
            tracing::error!(%error, actor, action, subject, "this is missing from the audit log");
        }
    }
}
