//! Lets Claude Code sign in by itself, without the gateway.
//!
//! Anthropic allows only Claude Code to use a subscription's token, so modelrunner never opens the
//! file or the Keychain entry that holds it. Claude Code finds, sends and renews the token, outside
//! the sandbox. The same applies to every other way of signing in, except a plain API key.

use std::{fs, io, path::Path, sync::Arc};

use protocol::{Failure, FailureKind};
use sandbox::ProcessTempRoot;
use serde_json::Value;

use super::sign_in::{BASE_URL, ClaudeSignInConfig, KEY};
use crate::{
    EnvVariables,
    cli::{PreparedLaunch, setup_failure},
};

pub(super) const ENDPOINT: &str = "https://api.anthropic.com";

pub(super) struct ClaudeLogin {
    env: EnvVariables,
    pub sign_in: ClaudeSignInConfig,
}

/// A description of why signing in would fail, and advice on how to fix that.
type LoginProblem = (&'static str, String);

/// Returns whether `base_url` may be sent the stored login, which is true only of Anthropic itself
/// and of a proxy on the user's own machine.
fn is_trusted_with_login(base_url: &str) -> bool {
    url::Url::parse(base_url).is_ok_and(|url| match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        host => {
            host == Some(url::Host::Domain("localhost"))
                || url.origin().ascii_serialization() == ENDPOINT
        }
    })
}

impl ClaudeLogin {
    pub fn read(env: &EnvVariables) -> Self {
        Self { sign_in: ClaudeSignInConfig::read(env), env: env.clone() }
    }

    pub fn advice(&self) -> String {
        match self.sign_in.source() {
            Some(source) => format!("Check {source}."),
            None => format!("Run `claude` and sign in, or set {KEY}."),
        }
    }

    /// Sets up a CLI outside the sandbox to sign in as it does when the user runs it. Returns the
    /// command-line flags that this needs.
    pub fn share_with(&self, prepared: &mut PreparedLaunch) -> io::Result<Vec<String>> {
        // `CLAUDE_CONFIG_DIR` is passed on unchanged, because the name of the Keychain entry
        // includes a hash of its value, or no hash if it is not set.
        prepared.env.extend(self.env.pick(&["CLAUDE_CONFIG_DIR"]));
        prepared.set_path("HOME", &self.env.home().unwrap_or_default());
        prepared.env.extend(self.sign_in.variables.clone());
        if self.sign_in.settings.is_empty() {
            return Ok(Vec::new());
        }
        // The settings go in a file because other processes can read a command line.
        let file = prepared.path("settings.json");
        fs::write(&file, serde_json::to_vec(&self.sign_in.settings)?)?;
        Ok(vec!["--settings".to_owned(), file.display().to_string()])
    }

    /// Verifies that a seat could sign in, by asking a CLI that is set up as a seat's would be.
    pub async fn verify(
        &self,
        program: &Path,
        scratch: &Arc<ProcessTempRoot>,
    ) -> Result<(), LoginProblem> {
        if self.sign_in.gateway_key().is_some() {
            return Ok(());
        }
        if let Some(helper) = self.sign_in.helper() {
            let key =
                self.output(scratch, Path::new("/bin/sh"), |_| vec!["-c".into(), helper.into()]);
            if key.await.is_none_or(|key| key.trim().is_empty()) {
                let advice = "Run the apiKeyHelper command of Claude Code's settings to see why.";
                return Err(("its apiKeyHelper gives no key", advice.to_owned()));
            }
        }
        let status = self.status(program, scratch).await;
        self.verify_endpoint(&status.ok_or_else(|| ("not signed in", self.advice()))?)
    }

    /// Refuses to start a CLI that would send its stored login to another party's server.
    pub async fn ensure_trusted_endpoint(
        &self,
        program: &Path,
        scratch: &Arc<ProcessTempRoot>,
    ) -> Result<(), Failure> {
        if !self.is_redirected() {
            return Ok(());
        }
        let status = self.status(program, scratch).await;
        let status = status.ok_or_else(|| Failure::new(FailureKind::Auth, "Not signed in"))?;
        self.verify_endpoint(&status)
            .map_err(|(problem, advice)| setup_failure(format!("{problem}. {advice}")))
    }

    fn is_redirected(&self) -> bool {
        self.sign_in.source().is_none()
            && !self.sign_in.get(BASE_URL).is_none_or(is_trusted_with_login)
    }

    fn verify_endpoint(&self, status: &Value) -> Result<(), LoginProblem> {
        // An organisation's managed settings can also supply credentials, which replace the stored
        // login.
        let is_managed = matches!(
            status["authMethod"].as_str(),
            Some("api_key_helper" | "third_party" | "oauth_token")
        );
        if is_managed || !self.is_redirected() {
            return Ok(());
        }
        Err((
            "ANTHROPIC_BASE_URL names another server, and a stored login goes only to Anthropic",
            format!("Unset it, or give that server's key in ANTHROPIC_AUTH_TOKEN or {KEY}."),
        ))
    }

    /// Returns the output of `claude auth status`, or `None` if Claude Code is not signed in. The
    /// command also renews a token that is about to expire.
    async fn status(&self, program: &Path, scratch: &Arc<ProcessTempRoot>) -> Option<Value> {
        let command = ["--setting-sources", "", "auth", "status"].map(str::to_owned);
        let output =
            self.output(scratch, program, |flags| [flags, command.into()].concat()).await?;
        Some(serde_json::from_str(&output).unwrap_or_default())
    }

    /// Runs a command in a seat's environment, and returns its output if it succeeds. The `args`
    /// closure builds the arguments from the flags for signing in.
    async fn output(
        &self,
        scratch: &Arc<ProcessTempRoot>,
        program: &Path,
        args: impl FnOnce(Vec<String>) -> Vec<String>,
    ) -> Option<String> {
        let mut prepared = PreparedLaunch::bare(&self.env, scratch).ok()?;
        let args = args(self.share_with(&mut prepared).ok()?);
        prepared.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        let args: Vec<&str> = args.iter().map(String::as_str).collect();
        let (output, succeeded) = prepared.output(program, &args).await.ok()?;
        succeeded.then_some(output)
    }
}
