//! Codex, through `app-server`, which is the only way to get its text as it is written.

mod launch;
mod login;
pub(crate) mod reader;
mod rpc;

use std::sync::Arc;

use async_trait::async_trait;
use protocol::{BackendStatus, Effort, Failure};
use sandbox::Scratch;
use serde_json::json;

use self::{
    launch::Catalog,
    login::{Login, Way},
    reader::CodexReader,
    rpc::Server,
};
use crate::{
    Backend, Conversation, Environment, Outcome, Prompt, Setup, SharedLogin, Signals,
    cli::{Program, setup_failure},
    http::explain,
    reading::text_of,
};

const PROGRAM: Program =
    Program { title: "Codex", command: "codex", variable: "CODEX_BIN", package: "@openai/codex" };

pub(crate) struct Codex {
    env: Environment,
    login: Arc<Login>,
    catalog: Catalog,
}

impl Codex {
    pub fn new(env: Environment) -> Self {
        Self { login: Arc::new(Login::new(env.clone())), env, catalog: Catalog::default() }
    }

    async fn start_thread(&self, setup: &Setup) -> Result<Talk, Failure> {
        let program = PROGRAM.find(&self.env).map_err(setup_failure)?;
        let (mut server, cwd) =
            launch::start(&program, &self.env, &self.login, &self.catalog, setup).await?;
        let params = json!({
            "cwd": cwd,
            "model": setup.agent.model,
            "baseInstructions": setup.system,
            "ephemeral": true,
        });
        let started = server.call("thread/start", params).await?;
        Ok(Talk {
            server,
            thread: text_of(&started["thread"]["id"]).to_owned(),
            reader: CodexReader::new(started["thread"]["model"].as_str()),
            effort: setup.agent.effort,
            fix: self.login.fix(),
        })
    }
}

#[async_trait]
impl Backend for Codex {
    async fn installed(&self) -> Result<(), String> {
        PROGRAM.find(&self.env).map(drop)
    }

    async fn status(&self, scratch: &Arc<Scratch>) -> BackendStatus {
        let (_, version) = match PROGRAM.examine(&self.env, scratch).await {
            Ok(found) => found,
            Err(unready) => return unready,
        };
        let status = match self.login.way() {
            Some(Way::Key { source, .. }) => {
                BackendStatus::ready("codex", format!("using {source}"))
            }
            Some(Way::Subscription(_)) => BackendStatus::ready("codex", "signed in"),
            None => BackendStatus::unready("codex", "not signed in", self.login.fix()),
        };
        BackendStatus { version: Some(version), ..status }
    }

    async fn open(&self, setup: Setup) -> Result<Box<dyn Conversation>, Failure> {
        match self.start_thread(&setup).await {
            Ok(talk) => Ok(Box::new(talk)),
            Err(failure) => Err(explain(failure, PROGRAM.title, &self.login.fix())),
        }
    }

    fn offers_search(&self) -> bool {
        true
    }

    fn shared_login(&self) -> Option<SharedLogin> {
        match self.login.way()? {
            Way::Subscription(token) => Some(SharedLogin { fresh: token.is_fresh() }),
            Way::Key { .. } => None,
        }
    }
}

struct Talk {
    server: Server,
    thread: String,
    reader: CodexReader,
    effort: Option<Effort>,
    fix: String,
}

#[async_trait]
impl Conversation for Talk {
    async fn turn(&mut self, prompt: &Prompt, signals: &Signals) -> Outcome {
        let params = json!({
            "threadId": self.thread,
            "input": [{"type": "text", "text": prompt.text}],
            "effort": self.effort,
            "summary": "auto",
        });
        self.server.request("turn/start", params).await;
        let outcome = self.server.running.read_turn(&mut self.reader, signals).await;
        outcome.explained(PROGRAM.title, &self.fix)
    }

    async fn close(self: Box<Self>) {
        self.server.running.close().await;
    }
}
