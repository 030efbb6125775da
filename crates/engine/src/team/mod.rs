//! Accounts: signing in, personal API tokens, and administration.

mod admin;
mod claims;
mod passwords;
mod personal_data;
mod settings;
mod sign_in;
mod sign_on;
mod tokens;

use std::time::Duration;

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use store::{CredentialKind, NewCredential};

pub use self::{
    claims::SignOnIdentity,
    personal_data::AccountHoldings,
    settings::{OidcSettings, SignInSettings},
    sign_on::{AccountForNewIdentity, SIGN_ON_LIFETIME},
};
use crate::{Caller, Engine, Error, Result, SignedInUser, digest};

pub const COOKIE_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// Returns 192 random bits, as text that is safe in a URL.
pub(crate) fn secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Setup(format!("There is no source of randomness: {error}.")))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

/// The use cases for accounts, sign-in, tokens, spending and the audit log.
#[derive(Clone, Copy)]
pub struct AccountManager<'a> {
    pub(crate) engine: &'a Engine,
}

impl AccountManager<'_> {
    /// Creates a credential and returns its secret. Only a digest is stored, so the secret cannot
    /// be retrieved later.
    async fn issue(
        &self,
        kind: CredentialKind,
        account: Option<i64>,
        label: &str,
        read_only: bool,
    ) -> Result<String> {
        let days = |days: u64| Some(Duration::from_secs(days * 24 * 3600));
        let (prefix, lifetime) = match kind {
            // The prefix lets secret scanners recognise a leaked token.
            CredentialKind::Token => ("mr_", None),
            CredentialKind::Cookie => ("", Some(COOKIE_LIFETIME)),
            CredentialKind::Invitation => ("", days(7)),
            CredentialKind::Reset | CredentialKind::FirstAdmin => ("", days(1)),
        };
        let secret = format!("{prefix}{}", secret()?);
        self.engine
            .store
            .credentials()
            .add(&digest(&secret), NewCredential { kind, account, label, read_only, lifetime })
            .await?;
        Ok(secret)
    }

    /// Returns the caller if they are signed in through a browser. Tokens are refused, so that a
    /// leaked token cannot create another or change a password.
    fn signed_in_person(&self) -> Result<&SignedInUser> {
        self.engine.viewer()?;
        match &*self.engine.caller {
            Caller::Person(person) if person.kind == CredentialKind::Cookie => Ok(person),
            _ => Err(Error::Forbidden(
                "This needs someone who is signed in on the pages, and not a token.".to_owned(),
            )),
        }
    }
}
