//! The environment variables that modelrunner was started with, and those that agents inherit.

use std::{collections::BTreeMap, path::PathBuf};

/// The variables that any agent may inherit.
const INHERITED: [&str; 11] = [
    "PATH",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "USER",
    "LOGNAME",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "CODEX_CA_CERTIFICATE",
];
/// The proxy variables, which an agent outside the sandbox needs to reach the network.
const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/// modelrunner's own environment variables. An agent is given only those that are selected by name.
#[derive(Clone, Default)]
pub struct EnvVariables(BTreeMap<String, String>);

impl EnvVariables {
    pub fn from_process() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(std::env::vars_os().filter_map(text).collect())
    }

    /// Returns a variable's trimmed value. A variable that is set but blank counts as not set.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Removes a variable and returns its value, so that no child process inherits it, not even a
    /// program that an agent's CLI runs to fetch its credentials.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let value = self.get(name).map(str::to_owned);
        self.0.remove(name);
        value
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.get("HOME").map(PathBuf::from).or_else(std::env::home_dir)
    }

    /// Iterates over the variables that are set and not blank.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.keys().filter_map(|name| Some((name.as_str(), self.get(name)?)))
    }

    pub(crate) fn with(&self, overrides: &BTreeMap<String, String>) -> Self {
        Self(self.0.clone().into_iter().chain(overrides.clone()).collect())
    }

    pub(crate) fn pick(&self, names: &[&str]) -> BTreeMap<String, String> {
        names
            .iter()
            .filter_map(|name| Some(((*name).to_owned(), self.get(name)?.to_owned())))
            .collect()
    }

    pub(crate) fn inheritable(&self, confined: bool) -> BTreeMap<String, String> {
        let mut inheritable = self.pick(&INHERITED);
        if confined {
            // Git refuses to commit without a name, and the sandbox hides the user's Git settings.
            for role in ["AUTHOR", "COMMITTER"] {
                inheritable.insert(format!("GIT_{role}_NAME"), "modelrunner".to_owned());
                inheritable
                    .insert(format!("GIT_{role}_EMAIL"), "seat@modelrunner.invalid".to_owned());
            }
        } else {
            for name in PROXIES {
                inheritable.extend(self.pick(&[name, &name.to_lowercase()]));
            }
            // The proxy is bypassed for loopback, where modelrunner's gateway listens for the
            // agent's requests to its model.
            let others =
                self.get("NO_PROXY").or(self.get("no_proxy")).map(|list| format!(",{list}"));
            let direct = format!("127.0.0.1,localhost{}", others.unwrap_or_default());
            inheritable
                .extend(["NO_PROXY", "no_proxy"].map(|name| (name.to_owned(), direct.clone())));
        }
        inheritable
    }
}
