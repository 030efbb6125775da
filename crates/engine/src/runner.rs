//! Manages runners (subagent definitions that are each pinned to one model), and resolves a seat
//! that is given as `runner:MODEL`.

use protocol::{
    Agent, InvalidInput, SeatRequest, SessionOverrides,
    runner::{AddRunnerSubagentsRequest, RunnerFileChangeOutcome, RunnerSubagentFile},
};
use runners::InstalledSubagentFiles;

use crate::{Engine, Error, Result, SharedEngineState};

impl SharedEngineState {
    pub fn runners(&self) -> Result<InstalledSubagentFiles> {
        let env = &self.config.env;
        let home = env.home().ok_or_else(|| {
            Error::Setup("Runners live in the home folder, and there is none. Set HOME.".to_owned())
        })?;
        let claude_home = env.get("CLAUDE_CONFIG_DIR").map(Into::into);
        let codex_home = env.get("CODEX_HOME").map(Into::into);
        Ok(InstalledSubagentFiles { home, claude_home, codex_home })
    }

    /// Replaces `runner:MODEL` in `seat` with the backend, model and effort of that runner (a
    /// subagent definition pinned to one model), so that any worker can fill the seat. Returns the
    /// runner, if the seat named one.
    pub(crate) fn resolve_runner(
        &self,
        field: &str,
        seat: &mut SeatRequest,
    ) -> Result<Option<RunnerSubagentFile>> {
        let requested = seat.agent(field)?;
        if requested.backend != "runner" {
            return Ok(None);
        }
        let model = requested.model.ok_or_else(|| {
            InvalidInput::new(field, "Name the runner's model, as in runner:opus.")
        })?;
        let runner = self.runners()?.find(field, &model)?;
        let effort = runner.effort.as_deref().map(str::parse).transpose();
        seat.effort = seat.effort.or(effort
            .map_err(|reason| InvalidInput::new(field, format!("{}: {reason}", runner.path)))?);
        let agent = self.agent_for(&runner.model);
        seat.backend = agent.backend;
        seat.model = agent.model;
        Ok(Some(runner))
    }

    pub(crate) fn resolve_runners(&self, changes: &mut SessionOverrides) -> Result<()> {
        for seat in changes.seats.values_mut() {
            self.resolve_runner("seats", seat)?;
        }
        Ok(())
    }

    /// Fails, with the nearest known name, if one of `models` looks like a typo.
    pub async fn refuse_mistyped_runners(&self, models: &[String]) -> Result<()> {
        for name in models {
            let Agent { backend, model, .. } = self.agent_for(name.trim());
            if let (Ok(found), Some(model)) = (self.backends.get(&backend), model)
                && let Some(unknown) = found.validate_model(&model).await
                && unknown.is_mistyped
            {
                return Err(InvalidInput::new("models", unknown.describe(&backend, &model)).into());
            }
        }
        Ok(())
    }

    /// Returns the agent for the model that a runner (a subagent definition) is pinned to. If the
    /// model does not name a backend, OpenAI's models use Codex and all others use Claude Code.
    fn agent_for(&self, model: &str) -> Agent {
        let named = model.parse().ok().filter(|agent: &Agent| {
            agent.model.is_some() || self.backends.get(&agent.backend).is_ok()
        });
        let is_openai_model = ["gpt-", "codex-", "o1", "o3", "o4"]
            .iter()
            .any(|start| model.to_lowercase().starts_with(start));
        named.unwrap_or_else(|| Agent {
            model: Some(model.to_owned()),
            ..Agent::on(if is_openai_model { "codex" } else { "claude" })
        })
    }
}

/// The use cases for listing, adding and removing runners (subagent definitions that are each
/// pinned to one model).
#[derive(Clone, Copy)]
pub struct RunnerSubagentManager<'a> {
    pub(crate) engine: &'a Engine,
}

impl RunnerSubagentManager<'_> {
    pub fn list(&self) -> Result<Vec<RunnerSubagentFile>> {
        self.engine.viewer()?;
        Ok(self.engine.host.runners().map(|family| family.list()).unwrap_or_default())
    }

    pub fn require_may_manage_runners(&self) -> Result<()> {
        self.engine.require_admin().and_then(|()| self.engine.require_write_access())
    }

    pub async fn add_runners(
        &self,
        new: &AddRunnerSubagentsRequest,
    ) -> Result<Vec<RunnerFileChangeOutcome>> {
        self.require_may_manage_runners()?;
        self.engine.host.load_backends(&self.engine.store).await?;
        let known = self.engine.host.backend_names();
        // In Bedrock's model names a colon is followed by a version number, so the part before it
        // is not a backend.
        let parts = new.models.iter().filter_map(|model| model.trim().split_once(':'));
        let mut named =
            parts.filter(|(_, rest)| rest.parse::<u32>().is_err()).map(|(backend, _)| backend);
        if let Some(unknown) = named.find(|name| !known.iter().any(|known| known == name)) {
            let reason = format!(
                "There is no backend {:?}. Use one of {}.",
                protocol::text::headline(unknown, 40),
                known.join(", ")
            );
            return Err(protocol::InvalidInput::new("models", reason).into());
        }
        self.engine.host.refuse_mistyped_runners(&new.models).await?;
        let changes = self.engine.host.runners()?.add(new)?;
        self.engine.audit("added runners", &new.models.join(" ")).await;
        Ok(changes)
    }

    pub async fn remove_runner(&self, model: &str) -> Result<Vec<RunnerFileChangeOutcome>> {
        self.require_may_manage_runners()?;
        let changes = self
            .engine
            .host
            .runners()?
            .remove(&[model.to_owned()])
            .map_err(|invalid| Error::NotFound(invalid.message))?;
        self.engine.audit("removed a runner", model).await;
        Ok(changes)
    }
}
