//! The rules for which web addresses may be opened. Nothing here does I/O.
//!
//! A seat that could open any address could be talked into putting the context in one. It may
//! therefore open only an address that it was given, and never one that it made up.

use std::{collections::HashSet, net::IpAddr};

use protocol::{Event, text::headline, web_addresses};
use transcript::Transcript;
use url::{Origin, Url};

/// Parses `text` as the address of a page. The fragment is dropped, since it is never sent.
pub fn canonical_address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url =
        url.ok_or_else(|| format!("{:?} is not an http or https address.", headline(text, 100)))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("An address with a user name or a password is not opened.".to_owned());
    }
    url.set_fragment(None);
    Ok(url)
}

/// The addresses that a session's seats may open.
#[derive(Debug, Default)]
pub struct KnownAddresses(HashSet<Url>);

impl KnownAddresses {
    /// Collects the addresses from the user's words and documents, from search results and from
    /// saved pages. Nothing that a model has written counts, which includes an attached session.
    pub fn of(transcript: &Transcript) -> Self {
        let mut known = Self::default();
        known.add_from(&transcript.spec.topic);
        for text in transcript.spec.team_background.iter().chain(&transcript.personal_background) {
            known.add_from(text);
        }
        for entry in &transcript.entries {
            match &entry.event {
                Event::Note { text }
                | Event::Asked { text, .. }
                | Event::Continued { follow_up: Some(text), .. } => {
                    known.add_from(text);
                }
                Event::TurnFinished { turn } if turn.from_user => known.add_from(&turn.text),
                _ => {}
            }
        }
        let documents = transcript
            .sent_documents()
            .filter(|it| !it.title().starts_with(protocol::Document::SESSION_PREFIX));
        for document in documents.chain(transcript.texts.pages.iter().map(AsRef::as_ref)) {
            known.add(document.title());
            known.add_from(&document.text);
        }
        for result in transcript.searches.iter().flat_map(|search| &search.results) {
            known.add(&result.url);
        }
        known
    }

    fn add(&mut self, address: &str) {
        if let Ok(url) = canonical_address(address) {
            self.0.insert(url);
        }
    }

    fn add_from(&mut self, text: &str) {
        for address in web_addresses(text) {
            self.add(address);
        }
    }

    /// Returns the known address that `url` is, allowing for a slash at the end of its path.
    pub fn find(&self, url: &Url) -> Option<Url> {
        let mut other = url.clone();
        other.set_path(
            &url.path().strip_suffix('/').map_or_else(|| format!("{}/", url.path()), str::to_owned),
        );
        self.0.get(url).or_else(|| self.0.get(&other)).cloned()
    }
}

/// The exceptions to the rule that only public IP addresses are contacted.
pub struct PrivateAddresses<'a> {
    /// Returns whether the operator allows an IP address.
    pub is_allowed: &'a (dyn Fn(IpAddr) -> bool + Sync),
    /// The site whose address the user typed in a command on this machine.
    pub typed_origin: Option<Origin>,
}

impl PrivateAddresses<'_> {
    /// Fails unless `url` may be opened at every one of `addresses`, since a connection may use any.
    pub fn require_allowed(
        &self,
        url: &Url,
        addresses: impl IntoIterator<Item = IpAddr>,
    ) -> Result<(), String> {
        let is_refused =
            |address: &IpAddr| !sandbox::is_public(*address) && !(self.is_allowed)(*address);
        if self.typed_origin == Some(url.origin())
            || !addresses.into_iter().any(|it| is_refused(&it))
        {
            return Ok(());
        }
        Err(format!(
            "{} is not a public address. The operator can list it under web.allow in config.toml.",
            url.host_str().unwrap_or_default()
        ))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn known(text: &str) -> KnownAddresses {
        let mut known = KnownAddresses::default();
        known.add_from(text);
        known
    }

    fn is_known(known: &KnownAddresses, address: &str) -> bool {
        canonical_address(address).is_ok_and(|url| known.find(&url).is_some())
    }

    fn is_allowed(url: &str, addresses: &str, typed: Option<&str>) -> bool {
        let rules = PrivateAddresses {
            is_allowed: &|address| address.to_string() == "10.1.1.1",
            typed_origin: typed.map(|typed| Url::parse(typed).unwrap().origin()),
        };
        let addresses = addresses.split(' ').map(|address| address.parse().unwrap());
        rules.require_allowed(&Url::parse(url).unwrap(), addresses).is_ok()
    }

    #[test]
    fn another_spelling_of_a_given_address_is_known() {
        let known = known("See https://a.example/docs?v=2#top.");
        for address in ["HTTPS://A.example:443/docs?v=2", "https://a.example/docs/?v=2#other"] {
            assert!(is_known(&known, address), "{address}");
        }
    }

    #[test]
    fn an_address_that_was_not_given_is_unknown() {
        let known = known("https://a.example/docs?v=2");
        for address in [
            "https://a.example/docs?v=2&secret=1",
            "https://a.example/docs/secret?v=2",
            "https://secret.a.example/docs?v=2",
            "https://secret@a.example/docs?v=2",
            "https://a.example:8443/docs?v=2",
            "http://a.example/docs?v=2",
            "file:///etc/passwd",
        ] {
            assert!(!is_known(&known, address), "{address}");
        }
    }

    #[test]
    fn only_public_and_listed_addresses_are_allowed() {
        for (addresses, expected) in [
            ("93.184.216.34 2606:4700::1", true),
            ("10.1.1.1", true),
            ("10.1.1.2", false),
            ("127.0.0.1", false),
            ("169.254.169.254", false),
            ("::ffff:192.168.0.1", false),
            ("93.184.216.34 192.168.0.1", false),
        ] {
            assert_eq!(is_allowed("https://a.example/", addresses, None), expected, "{addresses}");
        }
    }

    #[test]
    fn a_typed_address_opens_only_its_own_site() {
        let typed = Some("http://localhost:3000/a");
        assert!(is_allowed("http://localhost:3000/b", "127.0.0.1", typed));
        assert!(!is_allowed("http://localhost:5432/", "127.0.0.1", typed));
        assert!(!is_allowed("http://router.lan/", "192.168.0.1", typed));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2_000, ..ProptestConfig::default() })]

        #[test]
        fn whatever_a_seat_adds_to_an_address_is_never_sent(at in 0..=28_usize, added in "[a-z0-9/?#@:.%&=\\\\]{1,8}") {
            let given = "https://a.example/docs?v=two";
            let changed = format!("{}{added}{}", &given[..at], &given[at..]);
            if let Some(opened) = canonical_address(&changed).ok().and_then(|url| known(given).find(&url)) {
                prop_assert_eq!(opened.as_str(), given);
            }
        }
    }
}
