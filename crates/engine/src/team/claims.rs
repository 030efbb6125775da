//! Reads a person's identity from OpenID Connect claims, whose form differs between providers.

use serde_json::Value;

use super::OidcSettings;

const GOOGLE: &str = "https://accounts.google.com";

/// A person as a single sign-on provider or a trusted proxy describes them.
#[derive(Debug, Default)]
pub struct SignOnIdentity {
    pub(super) issuer: String,
    pub(super) subject: String,
    pub(super) verified_email: Option<String>,
    /// The reason that the provider's e-mail address for the person does not count as verified.
    pub(super) email_problem: Option<&'static str>,
    pub(super) username: Option<String>,
    pub(super) groups: Vec<String>,
    /// Whether the provider listed no groups because the person has more than it puts into a token.
    pub(super) has_withheld_groups: bool,
}

impl SignOnIdentity {
    /// Builds an identity from `sources`, which are the claims of a verified ID token and of the
    /// user info for the same `subject`.
    pub fn from_claims(settings: &OidcSettings, subject: &str, sources: &[Value]) -> Self {
        let emails = sources.iter().filter_map(|claims| email(settings, claims));
        let verified_email = emails.clone().find_map(Result::ok);
        let email_problem = emails.filter(|_| verified_email.is_none()).find_map(Result::err);
        let username = ["preferred_username", "email"]
            .iter()
            .find_map(|name| sources.iter().find_map(|claims| claims[name].as_str()));
        let name = &settings.groups_claim;
        let groups: Vec<String> = sources.iter().flat_map(|claims| groups(claims, name)).collect();
        let points_elsewhere = |claims: &Value| !claims["_claim_names"][name].is_null();
        Self {
            issuer: settings.issuer.clone(),
            subject: subject.to_owned(),
            verified_email: verified_email.map(str::to_owned),
            email_problem,
            username: username.map(str::to_owned),
            has_withheld_groups: groups.is_empty() && sources.iter().any(points_elsewhere),
            groups,
        }
    }
}

/// Returns the verified e-mail address in `claims`, or the reason that it does not count as
/// verified, or `None` if there is no address.
fn email<'a>(settings: &OidcSettings, claims: &'a Value) -> Option<Result<&'a str, &'static str>> {
    let address = claims["email"].as_str()?;
    let is_verified = claims["email_verified"] == true || claims["email_verified"] == "true";
    // A personal Google account keeps a work address marked as verified after its owner has left
    // the organisation.
    let is_personal = settings.issuer == GOOGLE
        && !claims["hd"].is_string()
        && !address.to_lowercase().ends_with("@gmail.com");
    Some(if !is_verified {
        Err("The provider does not mark yours as verified: its claim email_verified is not true.")
    } else if is_personal {
        Err("This is a personal Google account. Use the one that your organisation manages.")
    } else {
        Ok(address)
    })
}

/// Returns the groups in the claim `name`, which is either a top-level name (possibly a URL) or a
/// dotted path to a nested claim.
fn groups(claims: &Value, name: &str) -> Vec<String> {
    let nested = || name.split('.').fold(claims, |claims, part| &claims[part]);
    let claim = claims.get(name).unwrap_or_else(nested);
    let listed = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
    // Zitadel gives roles as the keys of an object.
    let mut groups: Vec<String> =
        claim.as_object().map(|roles| roles.keys().cloned().collect()).unwrap_or_default();
    for group in listed.iter().filter_map(Value::as_str) {
        groups.push(group.to_owned());
        // Keycloak gives groups as paths. Only a top-level group also matches by its bare name.
        if let Some(bare_name) = group.strip_prefix('/')
            && !bare_name.contains('/')
        {
            groups.push(bare_name.to_owned());
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn google_vouches_only_for_addresses_that_it_manages() {
        let settings = OidcSettings { issuer: GOOGLE.to_owned(), ..OidcSettings::default() };
        let is_verified = |email: &str, hd: Option<&str>| {
            let claims = json!({"email": email, "email_verified": true, "hd": hd});
            SignOnIdentity::from_claims(&settings, "1", &[claims]).verified_email.is_some()
        };
        assert!(is_verified("ada@example.com", Some("example.com")));
        assert!(is_verified("ada@gmail.com", None));
        assert!(!is_verified("ada@example.com", None));
    }

    #[test]
    fn groups_are_read_from_paths_and_from_nested_and_namespaced_claims() {
        let claims = json!({
            "groups": ["/leads", "/guests/leads"],
            "realm_access": {"roles": ["staff"]},
            "https://example.com/roles": "admins",
            "urn:zitadel:iam:org:project:roles": {"leads": {"2011": "example.com"}},
        });
        assert_eq!(groups(&claims, "groups"), ["/leads", "leads", "/guests/leads"]);
        assert_eq!(groups(&claims, "realm_access.roles"), ["staff"]);
        assert_eq!(groups(&claims, "https://example.com/roles"), ["admins"]);
        assert_eq!(groups(&claims, "urn:zitadel:iam:org:project:roles"), ["leads"]);
        assert_eq!(groups(&claims, "realm_access.none.deeper"), [""; 0]);
    }
}
