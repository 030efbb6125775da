//! The adapter for agents that speak the Agent Client Protocol (ACP): Gemini CLI, OpenCode, and any
//! agent that is defined in `config.toml`.

mod conversation;
mod gemini_cli;
mod incoming;
mod opencode;
mod other;
mod profile;
mod reader;
mod requests;

use std::{io, sync::Arc};

use async_trait::async_trait;
use protocol::{BackendKind, BackendStatus, Failure, Price};
use sandbox::ProcessTempRoot;

pub(crate) use self::reader::AcpReader;
use self::{
    conversation::AcpConversation,
    profile::{AcpLaunchProfile, AgentModelAndRoute},
};
use crate::{
    Backend, BackendSettings, Conversation, EnvVariables, SeatSetup, UnknownModel, catalog,
    cli::{PreparedLaunch, setup_failure},
    http::explain,
};

pub(crate) struct AcpBackend {
    name: String,
    kind: BackendKind,
    env: EnvVariables,
    profile: Box<dyn AcpLaunchProfile>,
}

impl AcpBackend {
    pub fn new(
        name: &str,
        kind: BackendKind,
        settings: &BackendSettings,
        env: &EnvVariables,
    ) -> Self {
        let profile: Box<dyn AcpLaunchProfile> = match kind {
            BackendKind::GeminiCli => Box::new(gemini_cli::GeminiCli::new(name, settings, env)),
            BackendKind::OpenCode => Box::new(opencode::OpenCode::new(name, settings, env)),
            _ => Box::new(other::CustomAcpAgent::new(name, settings, env)),
        };
        Self { name: name.to_owned(), kind, env: env.clone(), profile }
    }

    fn catalog_entry(&self, model: Option<&str>) -> Option<Arc<catalog::ModelCatalogEntry>> {
        let upstream = self.profile.upstream(model).ok()?;
        catalog::find(upstream.provider, &upstream.model?)
    }

    async fn start(
        &self,
        mut upstream: AgentModelAndRoute,
        mut setup: SeatSetup,
    ) -> Result<AcpConversation, Failure> {
        let program = self.profile.program().map_err(setup_failure)?;
        let has_tools = setup.shell.is_some();
        let workspace = other::confine(&mut setup, upstream.route.is_some())?;
        let (observer, observed) = tokio::sync::mpsc::unbounded_channel();
        if let Some(route) = &mut upstream.route {
            route.observer = Some(observer.clone());
        }

        let start = async {
            let mut prepared =
                PreparedLaunch::for_seat(&self.env, &setup, upstream.route.clone()).await?;
            let mut startup = self.profile.configure(&mut prepared, &upstream, &setup)?;
            let cwd = prepared.working_dir.clone().unwrap_or_else(|| prepared.cwd().to_owned());
            let look_ups =
                setup.look_ups.clone().map(|tools| prepared.serve_look_ups(tools)).transpose()?;
            let running = prepared
                .start(&program, std::mem::take(&mut startup.args), setup.line_bytes)
                .await?;
            io::Result::Ok((running, cwd, startup, look_ups))
        };
        let (running, cwd, startup, look_ups) = start.await.map_err(setup_failure)?;

        let mut conversation =
            AcpConversation::new(&self.name, running, observed, upstream, has_tools, workspace);
        conversation.begin(&cwd, startup, look_ups).await?;
        Ok(conversation)
    }
}

#[async_trait]
impl Backend for AcpBackend {
    async fn installed(&self) -> Result<(), String> {
        self.profile.program().map(drop)
    }

    /// Reports the status without running the program, which takes seconds to start.
    async fn status(&self, _: &Arc<ProcessTempRoot>) -> BackendStatus {
        match (self.profile.program(), self.profile.upstream(None)) {
            (Err(advice), _) => BackendStatus::unready(&self.name, "not found", advice),
            (_, Err(advice)) => {
                BackendStatus::unready(&self.name, "installed, with no key", advice)
            }
            (Ok(_), Ok(upstream)) => BackendStatus {
                default_model: upstream.model,
                models: self.profile.models(),
                ..BackendStatus::ready(&self.name, "installed")
            },
        }
    }

    async fn open(&self, setup: SeatSetup) -> Result<Box<dyn Conversation>, Failure> {
        let upstream =
            self.profile.upstream(setup.agent.model.as_deref()).map_err(setup_failure)?;
        match self.start(upstream, setup).await {
            Ok(conversation) => Ok(Box::new(conversation)),
            Err(failure) => Err(explain(failure, &self.name, "")),
        }
    }

    async fn sees_images(&self, model: Option<&str>) -> bool {
        self.kind == BackendKind::GeminiCli
            || self.catalog_entry(model).is_some_and(|known| known.images)
    }

    fn price(&self, model: Option<&str>, request_tokens: u64) -> Option<Price> {
        Some(self.catalog_entry(model)?.price(request_tokens))
    }

    async fn validate_model(&self, model: &str) -> Option<UnknownModel> {
        UnknownModel::in_table(model, self.profile.models().iter().map(|it| &*it.id))
    }

    fn is_always_confined(&self) -> bool {
        self.kind == BackendKind::Acp
    }
}
