//! The `[sign_in]` table of `config.toml`, which sets the sign-in methods and who may use them.

use std::{collections::BTreeMap, net::IpAddr};

use protocol::accounts::AccountRole;
use serde::Deserialize;

use super::SignOnIdentity;
use crate::networks::IpRanges;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SignInSettings {
    pub passwords: bool,
    /// The domains at which a person must have a verified e-mail address. An empty list allows any.
    allowed_domains: Vec<String>,
    /// The role that each group gives its members.
    roles: BTreeMap<String, AccountRole>,
    /// The role of a person who is in none of the groups in `roles`.
    default_role: Option<AccountRole>,
    pub oidc: Option<OidcSettings>,
    pub header: Option<ProxySignInSettings>,
}

impl Default for SignInSettings {
    fn default() -> Self {
        Self {
            passwords: true,
            allowed_domains: Vec::new(),
            roles: BTreeMap::new(),
            default_role: None,
            oidc: None,
            header: None,
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OidcSettings {
    /// The provider's name, as the sign-in button shows it.
    pub name: String,
    pub issuer: String,
    pub client_id: String,
    pub(crate) client_secret_env: String,
    #[serde(skip)]
    pub client_secret: Option<String>,
    /// The scopes to request in addition to `openid`.
    pub scopes: Vec<String>,
    pub groups_claim: String,
    /// The audiences that an ID token may name in addition to `client_id`.
    pub other_audiences: Vec<String>,
}

impl Default for OidcSettings {
    fn default() -> Self {
        Self {
            name: "single sign-on".to_owned(),
            issuer: String::new(),
            client_id: String::new(),
            client_secret_env: "MODELRUNNER_OIDC_SECRET".to_owned(),
            client_secret: None,
            scopes: vec!["email".to_owned(), "profile".to_owned()],
            groups_claim: "groups".to_owned(),
            other_audiences: Vec::new(),
        }
    }
}

/// The settings for signing in through a trusted proxy that names the account in a header.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProxySignInSettings {
    /// The name of the header that holds the account's name.
    pub name: String,
    /// The name of the header that holds the person's groups.
    pub groups: Option<String>,
    proxies: IpRanges,
}

impl ProxySignInSettings {
    /// Returns the character between groups in the header: `|` for authentik, and otherwise a
    /// comma. Only one is used, because the other may be part of a group's name.
    pub fn group_separator(&self) -> char {
        let is_authentik = |name: &String| name.to_lowercase().starts_with("x-authentik-");
        if self.groups.as_ref().is_some_and(is_authentik) { '|' } else { ',' }
    }

    pub fn trusts(&self, peer: IpAddr) -> bool {
        self.proxies.contains(peer)
    }
}

impl SignInSettings {
    pub fn has_sign_on(&self) -> bool {
        self.oidc.is_some() || self.header.is_some()
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        let refusal = match &self.oidc {
            Some(oidc) if url::Url::parse(&oidc.issuer).is_err() || oidc.client_id.is_empty() => {
                "sign_in.oidc needs an issuer, which is a URL, and a client_id."
            }
            _ if self.default_role == Some(AccountRole::Admin) => {
                "sign_in.default_role cannot be admin. Name the admins' group under sign_in.roles."
            }
            _ if !self.passwords && !self.has_sign_on() => {
                "with sign_in.passwords off, nobody could sign in. Set sign_in.oidc or sign_in.header."
            }
            _ => return Ok(()),
        };
        Err(refusal.to_owned())
    }

    /// Fails, with the reason, unless the person has a verified address at an allowed domain. This
    /// applies even if they already have an account.
    pub(super) fn require_allowed_domain(&self, identity: &SignOnIdentity) -> Result<(), String> {
        let domain = identity
            .verified_email
            .as_deref()
            .and_then(|email| email.rsplit_once('@'))
            .map(|(_, domain)| domain);
        let is_allowed =
            |allowed: &String| domain.is_some_and(|domain| domain.eq_ignore_ascii_case(allowed));
        if self.allowed_domains.is_empty() || self.allowed_domains.iter().any(is_allowed) {
            Ok(())
        } else {
            Err(format!(
                "This server is only for people with a verified e-mail address at {}.{}",
                self.allowed_domains.join(" or "),
                identity.email_problem.map(|reason| format!(" {reason}")).unwrap_or_default()
            ))
        }
    }

    pub(super) fn maps_groups(&self) -> bool {
        !self.roles.is_empty()
    }

    /// Returns the highest role that the person's groups give, or else the default role. `None`
    /// means that the person needs an invitation.
    pub(super) fn role_of(&self, identity: &SignOnIdentity) -> Option<AccountRole> {
        let is_granted = |role: &AccountRole| {
            identity.groups.iter().any(|group| self.roles.get(group) == Some(role))
        };
        let by_domain = (!self.allowed_domains.is_empty() && !self.maps_groups())
            .then_some(AccountRole::Member);
        [AccountRole::Admin, AccountRole::Member, AccountRole::Viewer]
            .into_iter()
            .find(is_granted)
            .or(self.default_role)
            .or(by_domain)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(text: &str) -> SignInSettings {
        toml::from_str(text).unwrap()
    }

    fn person(email: &str, groups: &[&str]) -> SignOnIdentity {
        let claims = json!({"email": email, "email_verified": true, "groups": groups});
        SignOnIdentity::from_claims(&OidcSettings::default(), "1", &[claims])
    }

    #[test]
    fn a_person_gets_the_highest_role_of_their_groups() {
        let settings = settings("roles = { staff = 'member', leads = 'admin' }");
        let lead = person("ada@example.com", &["staff", "leads"]);
        assert_eq!(settings.role_of(&lead), Some(AccountRole::Admin));
    }

    #[test]
    fn an_allowed_domain_gives_a_role_only_where_groups_do_not() {
        let ada = person("ada@example.com", &[]);
        let domain = "allowed_domains = ['example.com']";
        assert_eq!(settings(domain).role_of(&ada), Some(AccountRole::Member));
        assert_eq!(settings(&format!("{domain}\nroles = {{ a = 'member' }}")).role_of(&ada), None);
    }

    #[test]
    fn only_the_whole_domain_is_allowed() {
        let settings = settings("allowed_domains = ['example.com']");
        let is_allowed = |email| settings.require_allowed_domain(&person(email, &[])).is_ok();
        assert!(is_allowed("ada@EXAMPLE.com"));
        for email in ["ada@notexample.com", "ada@example.com.test", "example.com@other.test"] {
            assert!(!is_allowed(email), "{email}");
        }
    }

    #[test]
    fn settings_that_are_unsafe_or_lock_everyone_out_are_refused() {
        for (text, cause) in [
            ("default_role = 'admin'", "cannot be admin"),
            ("passwords = false", "nobody could sign in"),
            ("oidc = { issuer = 'okta', client_id = 'a' }", "needs an issuer"),
        ] {
            assert!(settings(text).validate().unwrap_err().contains(cause), "{text}");
        }
    }
}
