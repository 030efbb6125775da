//! Codex, through `app-server`, which is the only way to get its text as it is written.

mod catalog;
mod dynamic_tool;
mod home;
mod launch;
mod login;
pub(crate) mod reader;
mod rpc;

use std::sync::Arc;

use async_trait::async_trait;
use protocol::{BackendStatus, Effort, Failure, FailureKind, Price};
use sandbox::Scratch;
use serde_json::json;

use self::{
    catalog::Catalogs, dynamic_tool::DynamicShell, login::Login, reader::CodexReader, rpc::Server,
};
use crate::{
    Backend, Conversation, Environment, Outcome, Prompt, Setup, SharedLogin, Signals, UnknownModel,
    cli::{Program, setup_failure},
    http::explain,
    reading::text_of,
    shell::ShellTool,
};

const PROGRAM: Program =
    Program { title: "Codex", command: "codex", variable: "CODEX_BIN", package: "@openai/codex" };

/// The model that Codex chooses by itself, for estimates. A finished turn is priced by the model that ran.
const DEFAULT_MODEL: &str = "gpt-6.3-astra";

pub(crate) struct Codex {
    env: Environment,
    catalogs: Catalogs,
}

impl Codex {
    pub fn new(env: Environment) -> Self {
        Self { env, catalogs: Catalogs::default() }
    }

    async fn start_thread(
        &self,
        login: Option<&Login>,
        setup: &Setup,
    ) -> Result<CliConversation, Failure> {
        let program = PROGRAM.find(&self.env).map_err(setup_failure)?;
        let login = login.ok_or_else(|| Failure::new(FailureKind::Auth, "Not signed in"))?;
        let (mut server, cwd) =
            launch::start(&program, &self.env, login, &self.catalogs, setup).await?;
        let mut params = json!({
            "cwd": cwd,
            "model": setup.agent.model,
            "baseInstructions": setup.system,
            "ephemeral": true,
        });
        let mut shell = None;
        if launch::needs_shell(login, setup) {
            shell = Some(DynamicShell(ShellTool::start(&self.env, setup).await?));
            DynamicShell::offer_in(&mut params);
        }
        let started = server.call("thread/start", params).await?;
        Ok(CliConversation {
            server,
            shell,
            thread: text_of(&started["thread"]["id"]).to_owned(),
            reader: CodexReader::new(started["thread"]["model"].as_str()),
            effort: setup.agent.effort,
            fix: Login::fix(Some(login)),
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
        let status = match Login::find(&self.env) {
            Some(login) => BackendStatus::ready("codex", login.describe(&self.env)),
            None => BackendStatus::unready("codex", "not signed in", Login::fix(None)),
        };
        let models = crate::catalog::current_infos("openai");
        BackendStatus { version: Some(version), models, ..status }
    }

    async fn open(&self, setup: Setup) -> Result<Box<dyn Conversation>, Failure> {
        let login = Login::find(&self.env);
        match self.start_thread(login.as_ref(), &setup).await {
            Ok(talk) => Ok(Box::new(talk)),
            Err(failure) => Err(explain(failure, PROGRAM.title, &Login::fix(login.as_ref()))),
        }
    }

    async fn sees_images(&self, _: Option<&str>) -> bool {
        true
    }

    fn price(&self, model: Option<&str>, request_tokens: u64) -> Option<Price> {
        let model = model.unwrap_or(DEFAULT_MODEL);
        Some(crate::catalog::find(Some("openai"), model)?.price(request_tokens))
    }

    async fn check_model(&self, model: &str) -> Option<UnknownModel> {
        UnknownModel::in_table(
            model,
            crate::catalog::current_ids("openai").iter().map(String::as_str),
        )
    }

    fn offers_search(&self) -> bool {
        true
    }

    fn shared_login(&self) -> Option<SharedLogin> {
        Some(SharedLogin { fresh: Login::find(&self.env)?.account()?.is_fresh() })
    }
}

struct CliConversation {
    server: Server,
    shell: Option<DynamicShell>,
    thread: String,
    reader: CodexReader,
    effort: Option<Effort>,
    fix: String,
}

#[async_trait]
impl Conversation for CliConversation {
    async fn turn(&mut self, prompt: &Prompt, signals: &Signals) -> Outcome {
        let images =
            prompt.images.iter().map(|it| json!({"type": "image", "url": crate::data_url(it)}));
        let input: Vec<_> = images.chain([json!({"type": "text", "text": prompt.text})]).collect();
        let params = json!({
            "threadId": self.thread,
            "input": input,
            "effort": self.effort,
            "summary": "auto",
        });
        self.server.request("turn/start", params).await;
        let outcome =
            self.server.running.read_turn(&mut self.reader, self.shell.as_mut(), signals).await;
        outcome.explained(PROGRAM.title, &self.fix)
    }

    async fn close(self: Box<Self>) {
        self.server.running.close().await;
        if let Some(DynamicShell(shell)) = self.shell {
            shell.close().await;
        }
    }
}
