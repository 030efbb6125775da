//! The [`EngineConnection`] methods for runners (subagent definitions pinned to one model), sweeps
//! (one task under each runner) and evals (scored runs on questions with known answers).

use std::time::Duration;

use engine::{Error, Result, RunLocation, is_latest};
use protocol::{
    Budget,
    runner::RunnerSubagentFile,
    study::{EvalRequest, ModelSweepRequest, Study, StudyId, StudyProgressSummary},
};
use reqwest::Method;
use serde_json::json;

use super::{EngineConnection, IdResponse, path_segment};

impl EngineConnection {
    pub async fn runners(&self) -> Result<Vec<RunnerSubagentFile>> {
        match self {
            Self::Local(engine) => engine.runners().list(),
            Self::Remote(remote) => remote.get("runners").await,
        }
    }

    pub async fn start_sweep(
        &self,
        request: ModelSweepRequest,
        placement: RunLocation,
    ) -> Result<StudyId> {
        match self {
            Self::Local(engine) => engine.studies().start_sweep(request, placement, None).await,
            Self::Remote(remote) => {
                Ok(remote.create::<IdResponse>("sweeps", json!(request)).await?.id)
            }
        }
    }

    pub async fn start_eval(
        &self,
        request: EvalRequest,
        placement: RunLocation,
    ) -> Result<StudyId> {
        match self {
            Self::Local(engine) => engine.studies().start_eval(request, placement, None).await,
            Self::Remote(remote) => {
                Ok(remote.create::<IdResponse>("evals", json!(request)).await?.id)
            }
        }
    }

    pub async fn studies(&self) -> Result<Vec<StudyProgressSummary>> {
        match self {
            Self::Local(engine) => engine.studies().list().await,
            Self::Remote(remote) => remote.get("studies").await,
        }
    }

    /// Returns the study as soon as it is no longer active, or once `wait` has passed.
    pub async fn study(&self, name: &str, wait: Duration) -> Result<Study> {
        match self {
            Self::Local(engine) => engine.studies().study(name, wait).await,
            Self::Remote(remote) => {
                remote
                    .get(&format!("studies/{}?wait={}", path_segment(name)?, wait.as_secs()))
                    .await
            }
        }
    }

    /// Resolves the name of a study (a batch of sessions that compares models or methods) that is
    /// about to be changed. Here `latest` means the caller's own newest study.
    pub async fn find_own_study(&self, name: &str) -> Result<StudyProgressSummary> {
        match self {
            Self::Local(engine) => engine.studies().find_own_study(name).await,
            Self::Remote(remote) if is_latest(name) => {
                let owner = remote.account_name().await?;
                let newest = self.studies().await?.into_iter().find(|study| study.owner == owner);
                newest.ok_or_else(|| Error::no_own_latest("study"))
            }
            Self::Remote(_) => Ok(self.study(name, Duration::ZERO).await?.listing),
        }
    }

    pub async fn stop_study(&self, name: &str) -> Result<StudyId> {
        match self {
            Self::Local(engine) => engine.studies().stop_study(name).await,
            Self::Remote(remote) => Ok(remote
                .call::<IdResponse>(
                    Method::POST,
                    &format!("studies/{}/stop", path_segment(name)?),
                    None,
                )
                .await?
                .id),
        }
    }

    pub async fn resume_study(
        &self,
        name: &str,
        budget: Budget,
        placement: RunLocation,
    ) -> Result<StudyId> {
        let body = json!({"max_budget": budget.usd, "max_tokens": budget.tokens});
        match self {
            Self::Local(engine) => engine.studies().resume_study(name, budget, placement).await,
            Self::Remote(remote) => Ok(remote
                .call::<IdResponse>(
                    Method::POST,
                    &format!("studies/{}/resume", path_segment(name)?),
                    Some(body),
                )
                .await?
                .id),
        }
    }

    pub async fn delete_study(&self, id: &StudyId) -> Result<()> {
        match self {
            Self::Local(engine) => engine.studies().delete_study(id.as_str()).await.map(drop),
            Self::Remote(remote) => {
                remote.bytes(Method::DELETE, &format!("studies/{id}")).await.map(drop)
            }
        }
    }
}
