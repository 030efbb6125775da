//! How Codex signs in.
//!
//! A stored login is never copied, because its tokens rotate. Outside the sandbox the seat's home
//! has a link to it, and Codex writes a new token through the link. Inside, Codex holds only a
//! pass: the gateway reads the current token for each request, and has Codex renew it, outside,
//! when it is about to expire.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use sandbox::{Credential, Headers, Scratch};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{
    launch::{config, make_home},
    rpc::Server,
};
use crate::{
    Environment,
    cli::Preparation,
    credential::{FRESH_SECONDS, RENEW_SECONDS, bearer, rotating},
};

pub(super) struct Login {
    env: Environment,
    renewing: Mutex<()>,
}

pub(super) enum Way {
    Key { key: String, source: &'static str },
    Subscription(Token),
}

pub(super) struct Token {
    access: String,
    account: Option<String>,
}

impl Token {
    /// The token is a JWT, which says when it expires.
    fn seconds_left(&self) -> Option<i64> {
        let claims = BASE64_URL_SAFE_NO_PAD.decode(self.access.split('.').nth(1)?).ok()?;
        serde_json::from_slice::<Value>(&claims).ok()?["exp"]
            .as_i64()?
            .checked_sub(Timestamp::now().as_second())
    }

    pub fn is_fresh(&self) -> bool {
        self.seconds_left().is_some_and(|left| left > FRESH_SECONDS)
    }

    fn headers(self) -> Headers {
        let mut headers = bearer(&self.access);
        headers.extend(self.account.map(|account| ("chatgpt-account-id", account)));
        headers
    }
}

impl Login {
    pub fn new(env: Environment) -> Self {
        Self { env, renewing: Mutex::new(()) }
    }

    /// `OPENAI_API_KEY` comes last: many shells export it for other programs, and it must not turn
    /// a subscription's turns into billed ones.
    pub fn way(&self) -> Option<Way> {
        let variable = |source| Some(Way::Key { key: self.env.get(source)?.to_owned(), source });
        variable("CODEX_API_KEY").or_else(|| self.stored()).or_else(|| variable("OPENAI_API_KEY"))
    }

    pub fn fix(&self) -> String {
        match self.way() {
            Some(Way::Key { source, .. }) => format!("Check {source}."),
            _ => "Run `codex login`, or set CODEX_API_KEY. The login must be stored in a file, not a keyring.".to_owned(),
        }
    }

    pub fn link_into(&self, home: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(self.file().canonicalize()?, home.join("auth.json"))
    }

    pub fn credential(self: &Arc<Self>, program: &Path, scratch: &Arc<Scratch>) -> Credential {
        let (login, program, scratch) = (self.clone(), program.to_owned(), scratch.clone());
        rotating(|| async move { Some(login.current(&program, &scratch).await?.headers()) })
    }

    async fn current(&self, program: &Path, scratch: &Arc<Scratch>) -> Option<Token> {
        let token = || match self.stored()? {
            Way::Subscription(token) => Some(token),
            Way::Key { .. } => None,
        };
        let _one_at_a_time = self.renewing.lock().await;
        if token()?.seconds_left().is_some_and(|left| left < RENEW_SECONDS) {
            // If this fails, the endpoint refuses the old token and the seat reports that.
            let _ =
                tokio::time::timeout(Duration::from_secs(30), self.renew(program, scratch)).await;
        }
        token()
    }

    async fn renew(&self, program: &Path, scratch: &Arc<Scratch>) -> Option<()> {
        let mut prepared = Preparation::bare(&self.env, scratch).ok()?;
        let home = make_home(&mut prepared).ok()?;
        let own = json!({"model_providers": {"modelrunner": {"requires_openai_auth": true}}});
        fs::write(home.join("config.toml"), config(&own).ok()?).ok()?;
        self.link_into(&home).ok()?;
        let mut server = Server::start(prepared, program, 1_000_000).await.ok()?;
        // Codex renews an expired token as it starts. One that has a few minutes left needs asking.
        for force in [false, true] {
            let _ = server.call("account/read", json!({"refreshToken": force})).await;
            if matches!(self.stored(), Some(Way::Subscription(token)) if token.is_fresh()) {
                break;
            }
        }
        server.running.close().await;
        Some(())
    }

    fn stored(&self) -> Option<Way> {
        let stored: Value = serde_json::from_slice(&fs::read(self.file()).ok()?).ok()?;
        let text = |value: &Value| value.as_str().map(str::to_owned);
        match text(&stored["tokens"]["access_token"]).filter(|_| stored["auth_mode"] != "apikey") {
            Some(access) => Some(Way::Subscription(Token {
                access,
                account: text(&stored["tokens"]["account_id"]),
            })),
            None => Some(Way::Key {
                key: text(&stored["OPENAI_API_KEY"])?,
                source: "the key from `codex login`",
            }),
        }
    }

    fn file(&self) -> PathBuf {
        let default = || self.env.home().unwrap_or_default().join(".codex");
        self.env.get("CODEX_HOME").map_or_else(default, PathBuf::from).join("auth.json")
    }
}
