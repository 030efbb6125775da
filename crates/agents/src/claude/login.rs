//! How Claude Code signs in.
//!
//! A stored login is never copied, because its tokens rotate. Outside the sandbox the CLI uses it
//! where it is. Inside, the CLI holds only a pass: the gateway reads the current token for each
//! request, and has the CLI renew it, outside, when it is about to expire.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use jiff::Timestamp;
use protocol::{Failure, FailureKind};
use sandbox::{Credential, Scratch};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{
    Environment, Setup,
    cli::Preparation,
    credential::{FRESH_SECONDS, RENEW_SECONDS, bearer, fixed, rotating},
};

const KEY: &str = "ANTHROPIC_API_KEY";
const SUBSCRIPTION_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const VARIABLES: [&str; 3] = ["ANTHROPIC_AUTH_TOKEN", KEY, SUBSCRIPTION_TOKEN];

pub(super) struct Login {
    env: Environment,
    renewing: Mutex<()>,
}

struct Token {
    access: String,
    expires_at: Option<Timestamp>,
}

impl Token {
    fn lasts(&self, seconds: i64) -> bool {
        self.expires_at.is_none_or(|at| at.duration_since(Timestamp::now()).as_secs() > seconds)
    }
}

impl Login {
    pub fn new(env: Environment) -> Self {
        Self { env, renewing: Mutex::new(()) }
    }

    /// The variable that signs in, if one does.
    pub fn variable(&self) -> Option<&'static str> {
        VARIABLES.into_iter().find(|name| self.env.get(name).is_some())
    }

    pub fn fix(&self) -> String {
        match self.variable() {
            Some(variable) => format!("Check {variable}."),
            None => format!("Run `claude` and sign in, or set {KEY}."),
        }
    }

    /// Lets a CLI outside the sandbox find the stored login.
    pub fn share_with(&self, prepared: &mut Preparation) {
        prepared.env.extend(self.env.pick(&["CLAUDE_CONFIG_DIR"]));
        prepared.set_path("HOME", &self.env.home().unwrap_or_default());
    }

    /// Asking also renews a token that is about to expire.
    pub async fn is_signed_in(&self, program: &Path, scratch: &Arc<Scratch>) -> bool {
        let Ok(mut prepared) = Preparation::bare(&self.env, scratch) else { return false };
        self.share_with(&mut prepared);
        prepared.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        matches!(prepared.output(program, &["auth", "status"]).await, Ok((_, true)))
    }

    pub fn is_fresh(&self) -> bool {
        read(self.folder().join(".credentials.json"))
            .and_then(token)
            .is_some_and(|t| t.lasts(FRESH_SECONDS))
    }

    /// The variable in which the CLI gets its pass, and the credential that the gateway puts in
    /// its place. `None` if the CLI signs in by itself.
    pub async fn held_outside(
        self: &Arc<Self>,
        program: &Path,
        setup: &Setup,
    ) -> Result<Option<(&'static str, Credential)>, Failure> {
        let key = |key: &str| Ok(Some((KEY, fixed(vec![("x-api-key", key.to_owned())]))));
        match self.variable().and_then(|name| Some((name, self.env.get(name)?))) {
            Some((KEY, value)) => return key(value),
            Some((name, value)) => return Ok(Some((name, fixed(bearer(value))))),
            None if setup.confinement().is_none() => return Ok(None),
            None => {}
        }
        if self.stored().await.is_none() {
            return match self.console_key() {
                Some(value) => key(&value),
                None => Err(Failure::new(FailureKind::Auth, "Not signed in")),
            };
        }
        let (login, program, scratch) = (self.clone(), program.to_owned(), setup.scratch.clone());
        let credential =
            rotating(
                || async move { Some(bearer(&login.current(&program, &scratch).await?.access)) },
            );
        Ok(Some((SUBSCRIPTION_TOKEN, credential)))
    }

    async fn current(&self, program: &Path, scratch: &Arc<Scratch>) -> Option<Token> {
        let _one_at_a_time = self.renewing.lock().await;
        let token = self.stored().await?;
        if token.lasts(RENEW_SECONDS) {
            return Some(token);
        }
        self.is_signed_in(program, scratch).await;
        self.stored().await
    }

    async fn stored(&self) -> Option<Token> {
        if cfg!(target_os = "macos") {
            let mut keychain = tokio::process::Command::new("/usr/bin/security");
            keychain.args(["find-generic-password", "-s", "Claude Code-credentials", "-w"]);
            let found = keychain
                .output()
                .await
                .ok()
                .and_then(|output| serde_json::from_slice(&output.stdout).ok());
            if let Some(token) = found.and_then(token) {
                return Some(token);
            }
        }
        read(self.folder().join(".credentials.json")).and_then(token)
    }

    /// Signing in with a Console account stores a key, not a token.
    fn console_key(&self) -> Option<String> {
        let folder = self.env.get("CLAUDE_CONFIG_DIR").map(PathBuf::from).or(self.env.home())?;
        Some(read(folder.join(".claude.json"))?["primaryApiKey"].as_str()?.to_owned())
    }

    fn folder(&self) -> PathBuf {
        let default = || self.env.home().unwrap_or_default().join(".claude");
        self.env.get("CLAUDE_CONFIG_DIR").map_or_else(default, PathBuf::from)
    }
}

fn read(path: PathBuf) -> Option<Value> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn token(stored: Value) -> Option<Token> {
    let login = &stored["claudeAiOauth"];
    Some(Token {
        access: login["accessToken"].as_str()?.to_owned(),
        expires_at: login["expiresAt"].as_i64().and_then(|at| Timestamp::from_millisecond(at).ok()),
    })
}
