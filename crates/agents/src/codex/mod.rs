//! The adapter for Codex. It uses `codex app-server`, the only interface that streams the text.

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
use sandbox::ProcessTempRoot;
use serde_json::json;

use self::{
    catalog::CodexCatalogCache, dynamic_tool::DynamicTools, login::CodexLogin,
    reader::CodexEventInterpreter, rpc::CodexRpcClient,
};
use crate::{
    Backend, Conversation, EnvVariables, ProviderSearch, ReplyOutcome, SeatSetup,
    SharedLoginFreshness, Signals, TurnInput, UnknownModel,
    cli::{AgentExecutable, setup_failure},
    http::explain,
    reading::text_of,
    shell::ShellTool,
    toolbox::SeatToolbox,
};

const PROGRAM: AgentExecutable = AgentExecutable {
    title: "Codex",
    command: "codex",
    variable: "CODEX_BIN",
    package: "@openai/codex",
};

/// Codex's default model, which is used for estimates. A finished turn is priced by the model that
/// actually ran.
const DEFAULT_MODEL: &str = "gpt-6.3-astra";

pub(crate) struct CodexBackend {
    env: EnvVariables,
    catalogs: CodexCatalogCache,
}

impl CodexBackend {
    pub fn new(env: EnvVariables) -> Self {
        Self { env, catalogs: CodexCatalogCache::default() }
    }

    async fn start_thread(
        &self,
        login: Option<&CodexLogin>,
        setup: &SeatSetup,
    ) -> Result<CodexConversation, Failure> {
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
            shell = Some(ShellTool::start(&self.env, setup).await?);
        }
        let tools = DynamicTools(SeatToolbox { shell, look_ups: setup.look_ups.clone() });
        tools.add_to_params(&mut params);
        let started = server.call("thread/start", params).await?;
        Ok(CodexConversation {
            server,
            tools,
            thread: text_of(&started["thread"]["id"]).to_owned(),
            reader: CodexEventInterpreter::new(started["thread"]["model"].as_str()),
            effort: setup.agent.effort,
            advice: CodexLogin::advice(Some(login)),
        })
    }
}

#[async_trait]
impl Backend for CodexBackend {
    async fn installed(&self) -> Result<(), String> {
        PROGRAM.find(&self.env).map(drop)
    }

    async fn status(&self, scratch: &Arc<ProcessTempRoot>) -> BackendStatus {
        let (_, version) = match PROGRAM.find_with_version(&self.env, scratch).await {
            Ok(found) => found,
            Err(unready) => return unready,
        };
        let status = match CodexLogin::find(&self.env) {
            Some(login) => BackendStatus::ready("codex", login.describe(&self.env)),
            None => BackendStatus::unready("codex", "not signed in", CodexLogin::advice(None)),
        };
        let models = crate::catalog::current_infos("openai");
        BackendStatus { version: Some(version), models, ..status }
    }

    async fn open(&self, setup: SeatSetup) -> Result<Box<dyn Conversation>, Failure> {
        let login = CodexLogin::find(&self.env);
        match self.start_thread(login.as_ref(), &setup).await {
            Ok(conversation) => Ok(Box::new(conversation)),
            Err(failure) => {
                Err(explain(failure, PROGRAM.title, &CodexLogin::advice(login.as_ref())))
            }
        }
    }

    async fn sees_images(&self, _: Option<&str>) -> bool {
        true
    }

    fn price(&self, model: Option<&str>, request_tokens: u64) -> Option<Price> {
        let model = model.unwrap_or(DEFAULT_MODEL);
        Some(crate::catalog::find(Some("openai"), model)?.price(request_tokens))
    }

    async fn validate_model(&self, model: &str) -> Option<UnknownModel> {
        UnknownModel::in_table(
            model,
            crate::catalog::current_ids("openai").iter().map(String::as_str),
        )
    }

    fn provider_search(&self) -> Option<ProviderSearch> {
        Some(ProviderSearch { destination: "OpenAI".to_owned(), is_built_in: true })
    }

    fn shared_login(&self) -> Option<SharedLoginFreshness> {
        Some(SharedLoginFreshness { fresh: CodexLogin::find(&self.env)?.account()?.is_fresh() })
    }
}

struct CodexConversation {
    server: CodexRpcClient,
    tools: DynamicTools,
    thread: String,
    reader: CodexEventInterpreter,
    effort: Option<Effort>,
    advice: String,
}

#[async_trait]
impl Conversation for CodexConversation {
    async fn turn(&mut self, prompt: &TurnInput, signals: &Signals) -> ReplyOutcome {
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
            self.server.running.read_turn(&mut self.reader, Some(&mut self.tools), signals).await;
        outcome.explained(PROGRAM.title, &self.advice)
    }

    async fn close(self: Box<Self>) {
        self.server.running.close().await;
        self.tools.0.close().await;
    }
}
