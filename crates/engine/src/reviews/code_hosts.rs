//! The tokens for code hosts: those that admins store, and those in a command's environment.

use hosts::{CodeHost, PullRequestAccess, PullRequestAddress};
use protocol::{
    CodeHostKind, InvalidInput,
    api::review::{CodeHostToken, NewCodeHostToken},
};
use store::StoredCodeHostToken;

use super::pull_requests::host_error;
use crate::{
    Config, Engine, Error, Result,
    backends::{SecretCipher, validate_key},
};

/// The size limit for one token's list of repositories, which is part of an index.
const MAX_REPOSITORIES_BYTES: usize = 2_000;

/// Returns the associated data with which a token is encrypted. Editing the row can then neither
/// send the token to another host nor widen its use.
fn token_purpose(record: &StoredCodeHostToken) -> String {
    format!("code host {} {} {}", record.kind, record.url, record.repositories.join(" "))
}

fn described(record: &StoredCodeHostToken) -> Option<CodeHostToken> {
    Some(CodeHostToken {
        id: record.id,
        kind: record.kind.parse().ok()?,
        url: record.url.clone(),
        account: record.account.clone(),
        repositories: record.repositories.clone(),
    })
}

pub fn host_of(token: &CodeHostToken) -> CodeHost {
    CodeHost { kind: token.kind, url: token.url.clone() }
}

/// Returns the token to use for a pull request, which is the one that names its repository most exactly.
pub fn token_for<'a>(
    tokens: &'a [CodeHostToken],
    address: &PullRequestAddress,
) -> Option<&'a CodeHostToken> {
    let exactness = |token: &CodeHostToken| {
        let patterns = token.repositories.iter().filter(|pattern| address.matches(pattern));
        patterns.map(|pattern| pattern.trim_end_matches('*').len()).max()
    };
    let usable =
        tokens.iter().filter(|token| host_of(token) == address.host && exactness(token).is_some());
    usable.max_by_key(|token| exactness(token))
}

impl Config {
    /// Returns the hosts that the environment names, each with its token if that is set. Only a
    /// command uses these. A server's members get only the tokens that an admin has stored.
    pub fn code_hosts_in_environment(&self) -> Vec<(CodeHost, Option<String>)> {
        let host = |kind: &CodeHostKind| {
            let (token, url) = CodeHost::variables(*kind);
            let host = CodeHost::new(*kind, self.env.get(url).unwrap_or_default()).ok()?;
            Some((host, self.env.get(token).map(str::to_owned)))
        };
        CodeHostKind::ALL.iter().filter_map(host).collect()
    }
}

impl Engine {
    /// Lists the stored tokens, so that members can see which pull requests they may review.
    pub async fn code_host_tokens(&self) -> Result<Vec<CodeHostToken>> {
        self.viewer()?;
        Ok(self.store.code_hosts().all().await?.iter().filter_map(described).collect())
    }

    /// Tests a token by asking its host whose it is and, if that works, stores it.
    pub async fn add_code_host_token(&self, new: NewCodeHostToken) -> Result<CodeHostToken> {
        self.backends().require_may_manage()?;
        let host = CodeHost::new(new.kind, &new.url)?;
        let mut repositories: Vec<String> =
            new.repositories.iter().map(|pattern| pattern.trim().to_lowercase()).collect();
        repositories.sort();
        repositories.dedup();
        if repositories.is_empty() || repositories.concat().len() > MAX_REPOSITORIES_BYTES {
            let message = format!(
                "Name the repositories that the token may be used for, in up to {MAX_REPOSITORIES_BYTES} bytes."
            );
            return Err(InvalidInput::new("repositories", message).into());
        }
        for pattern in &repositories {
            hosts::validate_repository_pattern(pattern)?;
        }
        let token = validate_key(new.token.trim())
            .map_err(|_| InvalidInput::new("token", "That is not a token. Copy it again."))?;
        let account =
            hosts::account_of(&host, token).await.map_err(|error| host_error("token", error))?;

        let mut record = StoredCodeHostToken {
            id: 0,
            kind: host.kind.to_string(),
            url: host.url,
            account: protocol::text::headline(&account, 100),
            repositories,
            encrypted_token: Vec::new(),
        };
        record.encrypted_token =
            SecretCipher(&self.host.config).encrypt(token, &token_purpose(&record))?;
        let id = self.store.code_hosts().put(&record).await?;
        let StoredCodeHostToken { url, account, repositories, .. } = record;
        self.audit("added a code host's token", &format!("{url} {}", repositories.join(" "))).await;
        Ok(CodeHostToken { id, kind: host.kind, url, account, repositories })
    }

    pub async fn remove_code_host_token(&self, id: i64) -> Result<()> {
        self.backends().require_may_manage()?;
        let removed = self.store.code_hosts().delete(id).await?;
        let url = removed.ok_or_else(|| Error::NotFound("There is no such token.".to_owned()))?;
        self.audit("removed a code host's token", &url).await;
        Ok(())
    }

    /// Returns the pull request at `url` with its stored token, if there is one. The server contacts
    /// only the public hosts and those that an admin has added.
    pub(super) async fn stored_access(&self, url: &str) -> Result<PullRequestAccess> {
        let records = self.store.code_hosts().all().await?;
        let tokens: Vec<CodeHostToken> = records.iter().filter_map(described).collect();
        let known: Vec<CodeHost> = tokens.iter().map(host_of).collect();
        let address = PullRequestAddress::parse(url, &known)?;
        let record = token_for(&tokens, &address)
            .and_then(|token| records.iter().find(|record| record.id == token.id));
        let Some(record) = record else {
            if CodeHost::public().any(|host| host == address.host) {
                return Ok(PullRequestAccess { address, token: None });
            }
            let message = format!(
                "There is no token for {}. {}",
                address.repository_url(),
                address.host.token_advice()
            );
            return Err(InvalidInput::new("pr", message).into());
        };
        let token = SecretCipher(&self.host.config)
            .decrypt(&record.encrypted_token, &token_purpose(record));
        let locked = || {
            let advice = SecretCipher::advice();
            Error::Setup(format!(
                "The token for {} cannot be decrypted. Add it again under Settings, Code hosts, or {advice}.",
                record.url
            ))
        };
        Ok(PullRequestAccess { token: Some(token.ok_or_else(locked)?), address })
    }
}
