//! Who is calling, and what they may do. Every use case starts with one of these checks.

use std::{path::PathBuf, sync::Arc};

use protocol::{
    SessionId, SessionSummary,
    accounts::{Account, AccountRole},
    archive::Share,
};
use store::{CredentialKind, Ownership, Viewer};

use crate::{Engine, Error, Result, digest};

const AUDIT_READS_EVERY_SECONDS: u32 = 3600;

#[derive(Debug, Clone)]
pub enum Caller {
    /// The machine's user, in this folder. They have the database, and may grant what they can read.
    Command {
        folder: PathBuf,
        /// A coding agent speaks for them, over MCP. It may not go without a sandbox.
        is_agent: bool,
    },
    /// Whoever reaches a server that has no sign-in.
    LocalUser,
    Person(Person),
    /// Someone with a share link.
    Guest(Share),
    Nobody,
}

#[derive(Debug, Clone)]
pub struct Person {
    pub account: Account,
    pub read_only: bool,
    pub(crate) kind: CredentialKind,
    /// Of their cookie or token. Someone whom a proxy has named has neither.
    pub(crate) digest: Option<String>,
}

/// What a request brings.
#[derive(Debug, Clone, Copy)]
pub enum Credentials<'a> {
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

    /// Whether they may start sessions and write comments.
    pub fn may_write(&self) -> bool {
        match self {
            Self::Person(person) => !person.read_only && person.account.role != AccountRole::Viewer,
            other => other.is_local_user(),
        }
    }

    /// Whether they may steer, refile, share and delete what `owner` owns.
    pub fn may_change(&self, owner: Option<&str>) -> bool {
        self.may_write() && (self.is_admin() || self.is(owner))
    }

    fn is_local_user(&self) -> bool {
        matches!(self, Self::Command { .. } | Self::LocalUser)
    }

    pub(crate) fn name(&self) -> Option<String> {
        self.account().map(|account| account.name.clone())
    }

    fn is(&self, name: Option<&str>) -> bool {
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

    /// The engine for a coding agent that acts for this caller.
    pub fn for_agent(&self) -> Self {
        match &*self.caller {
            Caller::Command { folder, .. } => {
                self.for_caller(Caller::Command { folder: folder.clone(), is_agent: true })
            }
            _ => self.clone(),
        }
    }

    /// The engine for one request. A server that `is_exposed` needs a sign-in before it has accounts.
    pub async fn identify(&self, credentials: Credentials<'_>, is_exposed: bool) -> Result<Self> {
        let caller = match credentials {
            Credentials::Share(token) => {
                self.store.share(token).await?.map_or(Caller::Nobody, Caller::Guest)
            }
            Credentials::Cookie(secret) => {
                self.person(CredentialKind::Cookie, digest(secret)).await?
            }
            Credentials::Token(secret) => {
                self.person(CredentialKind::Token, digest(secret)).await?
            }
            Credentials::None => Caller::Nobody,
        };
        let needs_no_credentials = matches!(caller, Caller::Nobody)
            && !is_exposed
            && !matches!(credentials, Credentials::Share(_));
        Ok(self.for_caller(if needs_no_credentials && !self.store.has_accounts().await? {
            Caller::LocalUser
        } else {
            caller
        }))
    }

    async fn person(&self, kind: CredentialKind, digest: String) -> Result<Caller> {
        let found = self.store.credential(&digest, &[kind]).await?;
        let person = found.and_then(|found| {
            Some(Person {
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
            let why = "This token works only for a day after its owner's last single sign-on. \
                       Sign in on the server's page to use it again.";
            return Err(Error::Forbidden(why.to_owned()));
        }
        Ok(Caller::Nobody)
    }

    /// The same caller, with the rights that they have now.
    pub(crate) async fn renewed(&self) -> Result<Self> {
        match &*self.caller {
            Caller::Person(Person { kind, digest: Some(digest), .. }) => {
                Ok(self.for_caller(self.person(*kind, digest.clone()).await?))
            }
            Caller::Person(person) => {
                let account =
                    self.store.account(&person.account.name).await?.map(|(account, _)| account);
                let account =
                    account.filter(|account| account.active && account.id == person.account.id);
                Ok(self.for_caller(account.map_or(Caller::Nobody, |account| {
                    Caller::Person(Person { account, ..person.clone() })
                })))
            }
            Caller::Guest(share) => self.identify(Credentials::Share(&share.token), true).await,
            Caller::LocalUser => self.identify(Credentials::None, false).await,
            Caller::Command { .. } | Caller::Nobody => Ok(self.clone()),
        }
    }

    /// For lists, and all else that is the team's to read.
    pub(crate) fn viewer(&self) -> Result<Viewer> {
        match *self.caller {
            Caller::Guest(_) | Caller::Nobody => {
                Err(Error::Unauthenticated("Sign in first.".to_owned()))
            }
            _ => Ok(self.caller.as_viewer()),
        }
    }

    pub fn check_may_write(&self) -> Result<()> {
        self.viewer()?;
        let refusal = match &*self.caller {
            caller if caller.may_write() => return Ok(()),
            Caller::Person(Person { read_only: true, .. }) => "This token is read-only.",
            _ => "A viewer can only read. An admin can make you a member.",
        };
        Err(Error::Forbidden(refusal.to_owned()))
    }

    pub fn check_admin(&self) -> Result<()> {
        if self.viewer()?.is_admin {
            Ok(())
        } else {
            Err(Error::Forbidden("Only an admin can do this.".to_owned()))
        }
    }

    pub(crate) fn ownership(&self, private: bool) -> Ownership {
        Ownership { owner: self.caller.account().map(|account| account.id), private }
    }

    /// The session, in the trash or not. One that the caller may not read does not exist for them.
    pub(crate) async fn visible(&self, id: &SessionId) -> Result<SessionSummary> {
        let is_shared = matches!(&*self.caller, Caller::Guest(share) if share.session == *id);
        let viewer = if is_shared { Viewer::default() } else { self.viewer()? };
        let found = self.store.listings(std::slice::from_ref(id), viewer).await?.pop();
        let session = found.ok_or_else(|| Error::no_session(id))?;
        if session.metadata.private
            && !is_shared
            && !viewer.sees_all
            && !self.caller.is(session.metadata.owner.as_deref())
        {
            if !viewer.is_admin {
                return Err(Error::no_session(id));
            }
            self.audit_private_read(id).await?;
        }
        Ok(session)
    }

    /// An admin may open what is private to another, but never unseen.
    pub(crate) async fn audit_private_read(&self, id: &SessionId) -> Result<()> {
        if !self.caller.is_local_user() {
            self.store
                .audit(
                    &self.actor(),
                    "opened a private session",
                    id.as_str(),
                    AUDIT_READS_EVERY_SECONDS,
                )
                .await?;
        }
        Ok(())
    }

    /// The session in brief, if the caller may read it.
    pub async fn listing(&self, id: &SessionId) -> Result<SessionSummary> {
        let session = self.visible(id).await?;
        if session.metadata.in_trash { Err(Error::no_session(id)) } else { Ok(session) }
    }

    pub(crate) async fn check_may_change(&self, id: &SessionId) -> Result<SessionSummary> {
        let session = self.listing(id).await?;
        self.check_is_theirs(&session)?;
        Ok(session)
    }

    pub(crate) fn check_is_theirs(&self, session: &SessionSummary) -> Result<()> {
        self.check_may_write()?;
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

    /// It follows what it records, so its own failure is only logged.
    pub(crate) async fn audit(&self, action: &str, subject: &str) {
        self.audit_as(&self.actor(), action, subject).await;
    }

    pub(crate) async fn audit_as(&self, actor: &str, action: &str, subject: &str) {
        if let Err(error) = self.store.audit(actor, action, subject, 0).await {
            tracing::error!(%error, actor, action, subject, "this is missing from the audit log");
        }
    }
}
