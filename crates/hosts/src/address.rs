//! Works out which host, repository and pull request an address names. Nothing here does I/O.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use protocol::{CodeHostKind, InvalidInput, text::headline};
use regex::Regex;
use url::Url;

const PUBLIC_HOSTS: [(CodeHostKind, &str); 4] = [
    (CodeHostKind::GitHub, "https://github.com"),
    (CodeHostKind::GitLab, "https://gitlab.com"),
    (CodeHostKind::Gitea, "https://codeberg.org"),
    (CodeHostKind::Gitea, "https://gitea.com"),
];
/// The characters that are escaped in one segment of a URL's path.
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Matches the path of a pull request's page, or of one of its tabs. The word before the number
/// shows which kind of host it is.
static PAGE_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(/.+?/.+?)/(pull|pulls|-/merge_requests)/([1-9]\d{0,9})(/.*|\.diff|\.patch)?$")
        .expect("the pattern is valid")
});

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeHost {
    pub kind: CodeHostKind,
    /// The address of the host's first page, with no slash at its end.
    pub url: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PullRequestAddress {
    pub host: CodeHost,
    /// The repository's path on its host, such as `owner/name`.
    pub repository: String,
    pub number: u64,
}

pub(crate) fn encode_segment(text: &str) -> String {
    utf8_percent_encode(text, SEGMENT).to_string()
}

fn web_url(text: &str) -> Option<Url> {
    let url = Url::parse(text.trim()).ok()?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    (matches!(url.scheme(), "http" | "https") && !has_login).then_some(url)
}

/// Whether `path` is names with slashes between them, none of which could lead to another route.
fn is_plain_path(path: &str) -> bool {
    path.split('/').all(|name| {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        is_plain && !["", ".", "..", "-"].contains(&name)
    })
}

/// Accepts `owner/name`, `owner/*` or `*`.
pub fn validate_repository_pattern(pattern: &str) -> Result<(), InvalidInput> {
    let is_valid = match pattern.strip_suffix("/*") {
        Some(owner) => is_plain_path(owner),
        None => pattern == "*" || (pattern.contains('/') && is_plain_path(pattern)),
    };
    let message = format!(
        "{:?} names no repository. Write owner/name, owner/* or *.",
        headline(pattern, 100)
    );
    if is_valid { Ok(()) } else { Err(InvalidInput::new("repositories", message)) }
}

impl CodeHost {
    /// Returns the host at `url`. If that is empty, it is the maker's own service.
    pub fn new(kind: CodeHostKind, url: &str) -> Result<Self, InvalidInput> {
        let url = match (url.trim(), kind) {
            ("", CodeHostKind::GitHub) => "https://github.com",
            ("", CodeHostKind::GitLab) => "https://gitlab.com",
            (url, _) => url,
        };
        let message = "Give the address of the host's first page, such as https://git.example.com.";
        let url = web_url(url).ok_or_else(|| InvalidInput::new("url", message))?;
        let url =
            format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        Ok(Self { kind, url })
    }

    /// Returns the hosts whose public repositories anyone may name.
    pub fn public() -> impl Iterator<Item = Self> {
        PUBLIC_HOSTS.into_iter().map(|(kind, url)| Self { kind, url: url.to_owned() })
    }

    /// Returns the names of the environment variables for a kind of host's token and address.
    pub fn variables(kind: CodeHostKind) -> (&'static str, &'static str) {
        match kind {
            CodeHostKind::GitHub => ("GITHUB_TOKEN", "GITHUB_SERVER_URL"),
            CodeHostKind::GitLab => ("GITLAB_TOKEN", "CI_SERVER_URL"),
            CodeHostKind::Gitea => ("GITEA_TOKEN", "GITEA_URL"),
        }
    }

    /// Returns how to give a token for this host.
    pub fn token_advice(&self) -> String {
        let (token, url) = Self::variables(self.kind);
        let is_default = Self::new(self.kind, "").is_ok_and(|default| default == *self);
        let address = if is_default { String::new() } else { format!(" and {url}={}", self.url) };
        format!(
            "For a command, set {token}{address}. For the pages and the API, an admin adds a token under Settings, Code hosts."
        )
    }
}

impl PullRequestAddress {
    /// Parses the address of a pull request's page. GitLab has nested groups, so only `known` can
    /// show that a GitLab is under a sub-path.
    pub fn parse(text: &str, known: &[CodeHost]) -> Result<Self, InvalidInput> {
        let parse = || {
            let url = web_url(text)?;
            let parts = PAGE_PATH.captures(url.path())?;
            let origin = url.origin().ascii_serialization();
            let repository_url = format!("{origin}{}", &parts[1]);
            let kind = match &parts[2] {
                "pull" => CodeHostKind::GitHub,
                "pulls" => CodeHostKind::Gitea,
                _ => CodeHostKind::GitLab,
            };
            let host_url = if kind == CodeHostKind::GitLab {
                let is_above = |host: &&CodeHost| {
                    host.kind == kind && repository_url.starts_with(&format!("{}/", host.url))
                };
                known.iter().find(is_above).map_or(origin.as_str(), |host| &host.url)
            } else {
                repository_url.rsplitn(3, '/').last()?
            };
            let repository = repository_url[host_url.len() + 1..].to_owned();
            let host = CodeHost { kind, url: host_url.to_owned() };
            is_plain_path(&parts[1][1..]).then_some(Self {
                host,
                repository,
                number: parts[3].parse().ok()?,
            })
        };
        // The text is not repeated, because it may have a password in it.
        let message = "That is not the address of a pull request, such as https://github.com/OWNER/NAME/pull/12.";
        parse().ok_or_else(|| InvalidInput::new("pr", message))
    }

    /// Returns the pull request `number` of the repository that a clone has as its `remote`.
    pub fn in_clone(remote: &str, number: u64, known: &[CodeHost]) -> Result<Self, InvalidInput> {
        let as_url = if remote.contains("://") {
            remote.to_owned()
        } else {
            format!("ssh://{}", remote.replacen(':', "/", 1))
        };
        let remote = Url::parse(&as_url).ok();
        let on_host = |host: &CodeHost| {
            let remote = remote.as_ref()?;
            let url = web_url(&host.url)?;
            let is_web = remote.scheme().starts_with("http");
            if !remote.host_str()?.eq_ignore_ascii_case(url.host_str()?)
                || (is_web && remote.port() != url.port())
            {
                return None;
            }
            let path = if is_web { remote.path().strip_prefix(url.path())? } else { remote.path() };
            let repository = path.trim_matches('/').trim_end_matches(".git").to_owned();
            is_plain_path(&repository).then(|| Self { host: host.clone(), repository, number })
        };
        let message = "This clone's origin is not on a host that modelrunner knows. Give the pull request's whole address.";
        known.iter().find_map(on_host).ok_or_else(|| InvalidInput::new("pr", message))
    }

    /// Whether this pull request's repository matches `owner/name`, `owner/*` or `*`.
    pub fn matches(&self, pattern: &str) -> bool {
        let repository = self.repository.to_lowercase();
        let pattern = pattern.to_lowercase();
        pattern
            .strip_suffix('*')
            .map_or(repository == pattern, |start| repository.starts_with(start))
    }

    pub fn repository_url(&self) -> String {
        format!("{}/{}", self.host.url, self.repository)
    }

    pub fn url(&self) -> String {
        let word = match self.host.kind {
            CodeHostKind::GitHub => "pull",
            CodeHostKind::GitLab => "-/merge_requests",
            CodeHostKind::Gitea => "pulls",
        };
        format!("{}/{word}/{}", self.repository_url(), self.number)
    }

    /// Returns the name that the host uses, such as `owner/name#12`.
    pub fn name(&self) -> String {
        let mark = if self.host.kind == CodeHostKind::GitLab { '!' } else { '#' };
        format!("{}{mark}{}", self.repository, self.number)
    }

    /// Returns the address of one line of a file, as it is in `commit`.
    pub(crate) fn line_url(&self, commit: &str, path: &str, line: u32) -> String {
        let route = match self.host.kind {
            CodeHostKind::GitHub => "blob",
            CodeHostKind::GitLab => "-/blob",
            CodeHostKind::Gitea => "src/commit",
        };
        let path: Vec<String> = path.split('/').map(encode_segment).collect();
        format!(
            "{}/{route}/{}/{}#L{line}",
            self.repository_url(),
            encode_segment(commit),
            path.join("/")
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn known() -> Vec<CodeHost> {
        let own = CodeHost::new(CodeHostKind::GitLab, "https://git.example.com/lab/").unwrap();
        CodeHost::public().chain([own]).collect()
    }

    fn describe(address: Result<PullRequestAddress, InvalidInput>) -> String {
        address.map_or_else(
            |_| "refused".to_owned(),
            |it| format!("{} {} {}", it.host.kind, it.host.url, it.name()),
        )
    }

    #[test]
    fn an_address_names_its_host_whichever_tab_it_was_copied_from() {
        for (text, expected) in [
            ("https://GitHub.com/o/r/pull/12/files?w=1#diff", "github https://github.com o/r#12"),
            (
                " https://github.com/pull/pull/pull/1.diff\n",
                "github https://github.com pull/pull#1",
            ),
            (
                "https://gitlab.com/a/b/c/-/merge_requests/3/diffs",
                "gitlab https://gitlab.com a/b/c!3",
            ),
            (
                "https://git.example.com/lab/a/b/-/merge_requests/3",
                "gitlab https://git.example.com/lab a/b!3",
            ),
            ("http://tea.lan:3000/git/o/r/pulls/7", "gitea http://tea.lan:3000/git o/r#7"),
            ("https://github.com/o/r/issues/12", "refused"),
            ("https://github.com/o/r%2F..%2Fx/pull/1", "refused"),
            ("https://github.com@evil.example/o/r/pull/1", "refused"),
            ("file:///o/r/pull/1", "refused"),
        ] {
            assert_eq!(describe(PullRequestAddress::parse(text, &known())), expected, "{text}");
        }
    }

    #[test]
    fn a_number_belongs_to_the_clones_origin() {
        for (remote, expected) in [
            ("git@github.com:o/r.git", "github https://github.com o/r#5"),
            (
                "https://job:secret@git.example.com/lab/a/b.git",
                "gitlab https://git.example.com/lab a/b!5",
            ),
            ("ssh://git@git.example.com:2222/a/b", "gitlab https://git.example.com/lab a/b!5"),
            ("https://github.com.evil.example/o/r", "refused"),
            ("/srv/git/r.git", "refused"),
        ] {
            assert_eq!(
                describe(PullRequestAddress::in_clone(remote, 5, &known())),
                expected,
                "{remote}"
            );
        }
    }

    #[test]
    fn a_pattern_matches_whole_names() {
        let address = PullRequestAddress::parse("https://github.com/Shop/api/pull/1", &[]).unwrap();
        let matches =
            ["shop/API", "shop/*", "*", "shop/ap", "sho/*"].map(|pattern| address.matches(pattern));
        assert_eq!(matches, [true, true, true, false, false]);
        for pattern in ["shop*", "shop", "*/api", "../*"] {
            assert!(validate_repository_pattern(pattern).is_err(), "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2_000, ..ProptestConfig::default() })]

        #[test]
        fn a_parsed_address_is_written_back_as_itself(path in "(/(a|b|\\.\\.|-|pull|%2e|)){1,5}/(pull|pulls|-/merge_requests)/[0-9]") {
            if let Ok(address) = PullRequestAddress::parse(&format!("https://a.example{path}"), &[]) {
                prop_assert!(address.host.url.starts_with("https://a.example"));
                prop_assert_eq!(PullRequestAddress::parse(&address.url(), &[]).unwrap(), address);
            }
        }
    }
}
