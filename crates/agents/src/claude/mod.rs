//! The adapter for Claude Code, whose process is kept alive between turns with `--input-format
//! stream-json`.

mod launch;
mod login;
mod mcp;
pub(crate) mod reader;
mod sign_in;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use protocol::{BackendStatus, Failure, ModelInfo, Price};
use sandbox::ProcessTempRoot;
use serde_json::{Value, json};
use tokio::sync::watch;

use self::{login::ClaudeLogin, mcp::McpToolServer, reader::ClaudeCliEventInterpreter};
use crate::{
    Backend, Conversation, EnvVariables, ProviderSearch, ReplyOutcome, SeatSetup,
    SharedLoginFreshness, Signals, TurnInput, TurnProgressUpdate, UnknownModel, catalog,
    cli::{AgentExecutable, AgentProcess, setup_failure},
    http::explain,
};

const PROGRAM: AgentExecutable = AgentExecutable {
    title: "Claude Code",
    command: "claude",
    variable: "CLAUDE_BIN",
    package: "@anthropic-ai/claude-code",
};

/// How long after a successful reply the stored login is assumed to need no renewal. The real
/// expiry is stored with the token, which modelrunner must not read. If the token expires sooner,
/// Claude Code renews it under a lock.
const FRESH_AFTER_REPLY: Duration = Duration::from_mins(15);

/// Model names that each stand for the newest model of that family.
const ALIASES: [&str; 3] = ["opus", "sonnet", "haiku"];

fn catalog_entry(model: &str) -> Option<Arc<catalog::ModelCatalogEntry>> {
    if ALIASES.contains(&model) {
        catalog::current("anthropic").into_iter().find(|it| it.id.contains(model))
    } else {
        catalog::find(Some("anthropic"), model)
    }
}

pub(crate) struct ClaudeBackend {
    env: EnvVariables,
    last_reply: watch::Sender<Option<Instant>>,
}

impl ClaudeBackend {
    pub fn new(env: EnvVariables) -> Self {
        Self { env, last_reply: watch::Sender::default() }
    }
}

#[async_trait]
impl Backend for ClaudeBackend {
    async fn installed(&self) -> Result<(), String> {
        PROGRAM.find(&self.env).map(drop)
    }

    async fn status(&self, scratch: &Arc<ProcessTempRoot>) -> BackendStatus {
        let (program, version) = match PROGRAM.find_with_version(&self.env, scratch).await {
            Ok(found) => found,
            Err(unready) => return unready,
        };
        let login = ClaudeLogin::read(&self.env);
        let status = match (login.verify(&program, scratch).await, login.sign_in.source()) {
            (Ok(()), Some(source)) => BackendStatus::ready("claude", format!("using {source}")),
            (Ok(()), None) => BackendStatus::ready("claude", "signed in"),
            (Err((problem, advice)), _) => BackendStatus::unready("claude", problem, advice),
        };
        let aliases = ALIASES.iter().filter_map(|alias| {
            Some(ModelInfo { id: (*alias).to_owned(), ..catalog_entry(alias)?.info() })
        });
        let models = aliases.chain(catalog::current_infos("anthropic")).collect();
        BackendStatus { version: Some(version), models, ..status }
    }

    async fn open(&self, setup: SeatSetup) -> Result<Box<dyn Conversation>, Failure> {
        let login = ClaudeLogin::read(&self.env);
        let program = PROGRAM.find(&self.env).map_err(setup_failure)?;
        let started = launch::start(&program, &self.env, &login, &setup).await;
        let (running, tools) =
            started.map_err(|failure| explain(failure, PROGRAM.title, &login.advice()))?;
        let reader = ClaudeCliEventInterpreter::default();
        let last_reply = self.last_reply.clone();
        Ok(Box::new(ClaudeConversation { running, tools, reader, login, last_reply }))
    }

    async fn sees_images(&self, _: Option<&str>) -> bool {
        true
    }

    fn provider_search(&self) -> Option<ProviderSearch> {
        Some(ProviderSearch { destination: "Anthropic".to_owned(), is_built_in: true })
    }

    /// Returns a price for estimates only, since Claude Code reports what each call cost. Opus is
    /// assumed as the default model, although some plans default to Sonnet.
    fn price(&self, model: Option<&str>, request_tokens: u64) -> Option<Price> {
        Some(catalog_entry(model.unwrap_or("opus"))?.price(request_tokens))
    }

    async fn validate_model(&self, model: &str) -> Option<UnknownModel> {
        let known = catalog::current_ids("anthropic");
        UnknownModel::in_table(model, ALIASES.into_iter().chain(known.iter().map(String::as_str)))
    }

    fn reports_cost(&self) -> bool {
        true
    }

    fn shared_login(&self) -> Option<SharedLoginFreshness> {
        let fresh = self.last_reply.borrow().is_some_and(|at| at.elapsed() < FRESH_AFTER_REPLY);
        ClaudeLogin::read(&self.env)
            .sign_in
            .source()
            .is_none()
            .then_some(SharedLoginFreshness { fresh })
    }
}

fn content(prompt: &TurnInput) -> Value {
    if prompt.images.is_empty() {
        return json!(prompt.text);
    }
    let images = prompt.images.iter().map(|image| {
        let source =
            json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
        json!({"type": "image", "source": source})
    });
    images.chain([json!({"type": "text", "text": prompt.text})]).collect()
}

struct ClaudeConversation {
    running: AgentProcess,
    tools: Option<McpToolServer>,
    reader: ClaudeCliEventInterpreter,
    login: ClaudeLogin,
    last_reply: watch::Sender<Option<Instant>>,
}

#[async_trait]
impl Conversation for ClaudeConversation {
    async fn turn(&mut self, prompt: &TurnInput, signals: &Signals) -> ReplyOutcome {
        if let Some(announcement) = self.tools.as_mut().and_then(McpToolServer::announcement) {
            self.running.send(announcement).await;
        }
        self.running
            .send(json!({"type": "user", "message": {"role": "user", "content": content(prompt)}}))
            .await;
        let mut outcome =
            self.running.read_turn(&mut self.reader, self.tools.as_mut(), signals).await;
        if self.tools.as_ref().is_some_and(|tools| tools.is_refused) {
            let _ = signals.send(TurnProgressUpdate::ToolsRefused);
        }
        match &mut outcome.result {
            Ok(_) => {
                self.last_reply.send_replace(Some(Instant::now()));
            }
            Err(failure) => failure.message = self.login.sign_in.redact(&failure.message),
        }
        outcome.explained(PROGRAM.title, &self.login.advice())
    }

    async fn close(self: Box<Self>) {
        self.running.close().await;
        if let Some(tools) = self.tools {
            tools.toolbox.close().await;
        }
    }
}
