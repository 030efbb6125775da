//! Who a provider says that someone is. Each provider has its own way to say it.

use serde_json::Value;

use super::OidcSettings;

const GOOGLE: &str = "https://accounts.google.com";

#[derive(Debug, Default)]
pub struct Identity {
    pub(super) issuer: String,
    pub(super) subject: String,
    pub(super) verified_email: Option<String>,
    /// Why the address that the provider gave does not count as verified.
    pub(super) email_problem: Option<&'static str>,
    pub(super) username: Option<String>,
    pub(super) groups: Vec<String>,
    /// There are more groups than the provider puts into a token, so it has listed none.
    pub(super) has_withheld_groups: bool,
}

impl Identity {
    /// `sources` are the claims of a verified ID token and of the user info for the same `subject`.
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

/// The address in `claims`, or why it does not count.
fn email<'a>(settings: &OidcSettings, claims: &'a Value) -> Option<Result<&'a str, &'static str>> {
    let address = claims["email"].as_str()?;
    let is_verified = claims["email_verified"] == true || claims["email_verified"] == "true";
    // A personal Google account keeps a work address as verified after its owner has left.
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

/// `name` is a claim's own name, which may be a URL, or else a path with dots to a nested claim.
fn groups(claims: &Value, name: &str) -> Vec<String> {
    let nested = || name.split('.').fold(claims, |claims, part| &claims[part]);
    let claim = claims.get(name).unwrap_or_else(nested);
    let listed = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
    // Zitadel gives roles as the keys of an object.
    let mut groups: Vec<String> =
        claim.as_object().map(|roles| roles.keys().cloned().collect()).unwrap_or_default();
    for group in listed.iter().filter_map(Value::as_str) {
        groups.push(group.to_owned());
        // Keycloak gives paths. Only a group at the top is also known by its bare name.
        groups.extend(group.strip_prefix('/').filter(|it| !it.contains('/')).map(str::to_owned));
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
        let counts = |email: &str, hd: Option<&str>| {
            let claims = json!({"email": email, "email_verified": true, "hd": hd});
            Identity::from_claims(&settings, "1", &[claims]).verified_email.is_some()
        };
        assert!(counts("ada@example.com", Some("example.com")));
        assert!(counts("ada@gmail.com", None));
        assert!(!counts("ada@example.com", None));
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
