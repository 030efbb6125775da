//! Finds the credentials that Codex signs in with.
//!
//! An API key is held by the gateway. A ChatGPT login stays with Codex, outside the sandbox,
//! because only Codex knows the ChatGPT workspace's host, headers and policies. The login file is
//! never copied, since its tokens rotate: the seat's home has a link to it, and Codex writes new
//! tokens through the link.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{EnvVariables, reading::text_of};

const KEY_ENDPOINT: &str = "https://api.openai.com/v1";
const STORED_KEY: &str = "the key from `codex login`";
/// A token counts as fresh if it has more than this time left. Codex renews a token in its last
/// five minutes.
const FRESH_SECONDS: i64 = 15 * 60;

pub(super) enum CodexLogin {
    Key { key: String, source: &'static str, base_url: String },
    Subscription(ChatGptAccount),
}

/// A ChatGPT subscription login that `codex login` has stored.
pub(super) struct ChatGptAccount {
    pub id: String,
    file: PathBuf,
    expires_at: Option<i64>,
}

impl ChatGptAccount {
    pub fn is_fresh(&self) -> bool {
        self.expires_at.is_some_and(|at| at > Timestamp::now().as_second() + FRESH_SECONDS)
    }

    pub fn link_into(&self, home: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(self.file.canonicalize()?, home.join("auth.json"))
    }
}

impl CodexLogin {
    /// Finds the login to use. `OPENAI_API_KEY` is tried last, because many shells export it for
    /// other programs and it must not turn a subscription's turns into billed ones.
    pub fn find(env: &EnvVariables) -> Option<Self> {
        let variable = |source| {
            let base_url = env.get("OPENAI_BASE_URL").unwrap_or(KEY_ENDPOINT).to_owned();
            Some(Self::Key { key: env.get(source)?.to_owned(), source, base_url })
        };
        variable("CODEX_API_KEY")
            .or_else(|| Self::stored(env))
            .or_else(|| variable("OPENAI_API_KEY"))
    }

    /// Reads the login that `codex login` stored. That login is sent only to OpenAI, whatever
    /// `OPENAI_BASE_URL` says.
    fn stored(env: &EnvVariables) -> Option<Self> {
        let default = || env.home().unwrap_or_default().join(".codex");
        let file = env.get("CODEX_HOME").map_or_else(default, PathBuf::from).join("auth.json");
        let stored: Value = serde_json::from_slice(&fs::read(&file).ok()?).ok()?;
        let tokens = &stored["tokens"];
        Some(match tokens["access_token"].as_str().filter(|_| stored["auth_mode"] != "apikey") {
            Some(token) => Self::Subscription(ChatGptAccount {
                id: text_of(&tokens["account_id"]).to_owned(),
                expires_at: expiry_of(token),
                file,
            }),
            None => Self::Key {
                key: stored["OPENAI_API_KEY"].as_str()?.to_owned(),
                source: STORED_KEY,
                base_url: KEY_ENDPOINT.to_owned(),
            },
        })
    }

    pub fn account(&self) -> Option<&ChatGptAccount> {
        match self {
            Self::Subscription(account) => Some(account),
            Self::Key { .. } => None,
        }
    }

    /// Describes the login for the `doctor` command.
    pub fn describe(&self, env: &EnvVariables) -> String {
        let (method, is_stored) = match self {
            Self::Key { source, .. } => (format!("using {source}"), *source == STORED_KEY),
            Self::Subscription(_) => ("signed in".to_owned(), true),
        };
        if is_stored && env.get("OPENAI_BASE_URL").is_some() {
            format!("{method}, at OpenAI and not at OPENAI_BASE_URL")
        } else {
            method
        }
    }

    pub fn advice(login: Option<&Self>) -> String {
        match login {
            Some(Self::Key { source, .. }) => format!("Check {source}."),
            _ => "Run `codex login`, or set CODEX_API_KEY. The login must be stored in a file, not a keyring.".to_owned(),
        }
    }
}

/// Returns settings that match Codex's built-in provider, but with fewer retries. The name must be
/// "OpenAI", or Codex does not send a ChatGPT workspace's requests to that workspace's own host.
pub(super) fn openai_provider(version: &str) -> Value {
    json!({
        "name": "OpenAI",
        "requires_openai_auth": true,
        "http_headers": {"version": version},
        "request_max_retries": 0,
        "stream_max_retries": 1,
    })
}

/// Returns the expiry of an access token, which is a JWT, in seconds since the Unix epoch.
fn expiry_of(token: &str) -> Option<i64> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_i64()
}
