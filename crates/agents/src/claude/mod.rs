//! Claude Code, kept alive between turns with `--input-format stream-json`.

mod launch;
mod login;
pub(crate) mod reader;

use std::sync::Arc;

use async_trait::async_trait;
use protocol::{BackendStatus, Failure};
use sandbox::Scratch;
use serde_json::json;

use self::{login::Login, reader::ClaudeReader};
use crate::{
    Backend, Conversation, Environment, Outcome, Prompt, Setup, SharedLogin, Signals,
    cli::{Program, Running, setup_failure},
    http::explain,
};

const PROGRAM: Program = Program {
    title: "Claude Code",
    command: "claude",
    variable: "CLAUDE_BIN",
    package: "@anthropic-ai/claude-code",
};

pub(crate) struct Claude {
    env: Environment,
    login: Arc<Login>,
}

impl Claude {
    pub fn new(env: Environment) -> Self {
        Self { login: Arc::new(Login::new(env.clone())), env }
    }
}

#[async_trait]
impl Backend for Claude {
    async fn installed(&self) -> Result<(), String> {
        PROGRAM.find(&self.env).map(drop)
    }

    async fn status(&self, scratch: &Arc<Scratch>) -> BackendStatus {
        let (program, version) = match PROGRAM.examine(&self.env, scratch).await {
            Ok(found) => found,
            Err(unready) => return unready,
        };
        let status = match self.login.variable() {
            Some(variable) => BackendStatus::ready("claude", format!("using {variable}")),
            None if self.login.is_signed_in(&program, scratch).await => {
                BackendStatus::ready("claude", "signed in")
            }
            None => BackendStatus::unready("claude", "not signed in", self.login.fix()),
        };
        BackendStatus { version: Some(version), ..status }
    }

    async fn open(&self, setup: Setup) -> Result<Box<dyn Conversation>, Failure> {
        let fix = self.login.fix();
        let program = PROGRAM.find(&self.env).map_err(setup_failure)?;
        let running = launch::start(&program, &self.env, &self.login, &setup).await;
        let running = running.map_err(|failure| explain(failure, PROGRAM.title, &fix))?;
        Ok(Box::new(Talk { running, reader: ClaudeReader::default(), fix }))
    }

    fn offers_search(&self) -> bool {
        true
    }

    fn reports_cost(&self) -> bool {
        true
    }

    fn shared_login(&self) -> Option<SharedLogin> {
        self.login.variable().is_none().then(|| SharedLogin { fresh: self.login.is_fresh() })
    }
}

struct Talk {
    running: Running,
    reader: ClaudeReader,
    fix: String,
}

#[async_trait]
impl Conversation for Talk {
    async fn turn(&mut self, prompt: &Prompt, signals: &Signals) -> Outcome {
        self.running
            .send(json!({"type": "user", "message": {"role": "user", "content": prompt.text}}))
            .await;
        self.running.read_turn(&mut self.reader, signals).await.explained(PROGRAM.title, &self.fix)
    }

    async fn close(self: Box<Self>) {
        self.running.close().await;
    }
}
