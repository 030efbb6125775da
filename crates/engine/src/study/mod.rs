//! Reads sweeps and evals, and runs, stops and resumes their trials.

mod start;

use std::time::Duration;

use futures::{StreamExt, stream};
use protocol::{
    Budget, InvalidInput, SessionOverrides, SessionState, SessionSummary, SteerAction,
    study::{Study, StudyDefinition, StudyId, StudyProgressSummary},
    text::headline,
};
use store::LeaseHolderKind;
use studies::TrialProgress;
use tokio_util::sync::CancellationToken;

use crate::{Engine, Error, Result, RunLocation};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// The use cases for studies, which are sweeps and evals.
#[derive(Clone, Copy)]
pub struct StudyManager<'a> {
    pub(crate) engine: &'a Engine,
}

impl StudyManager<'_> {
    /// Returns the hundred newest studies that the caller may see.
    pub async fn list(&self) -> Result<Vec<StudyProgressSummary>> {
        Ok(self.engine.store.studies().list("", self.engine.viewer()?).await?)
    }

    /// Resolves `name`, which is a study's id, a unique part of one, or `latest`.
    async fn find_study(&self, name: &str) -> Result<StudyProgressSummary> {
        let name = name.trim().to_lowercase();
        let mut viewer = self.engine.viewer()?;
        let is_full_id = name.parse::<StudyId>().is_ok();
        viewer.sees_all |= viewer.is_admin && is_full_id;
        let mut found = self
            .engine
            .store
            .studies()
            .list(if name == "latest" { "" } else { &name }, viewer)
            .await?;
        if let Some(study) =
            found.first().filter(|study| study.private && study.owner != self.engine.caller.name())
        {
            self.engine.audit_private_read(&study.id).await?;
        }
        let shown = headline(&name, 40);
        match found.len() {
            0 => Err(Error::NotFound(format!("There is no sweep or eval {shown:?}."))),
            2.. if name != "latest" => Err(Error::NotFound(format!(
                "{shown:?} fits several studies. Give more of the id."
            ))),
            _ => Ok(found.swap_remove(0)),
        }
    }

    /// Returns the study's results so far, once it has halted or after `wait` at the latest.
    pub async fn study(&self, name: &str, wait: Duration) -> Result<Study> {
        let started = std::time::Instant::now();
        let mut listing = self.find_study(name).await?;
        while listing.is_active() && started.elapsed() < wait {
            tokio::time::sleep(POLL_INTERVAL).await;
            listing = self
                .engine
                .with_current_rights()
                .await?
                .studies()
                .find_study(listing.id.as_str())
                .await?;
        }
        let (plan, trials) = self.scored(&listing.id).await?;
        // The status is read again, because it is computed from the trials and their scores.
        if listing.status == protocol::Status::Failed {
            listing = self.find_study(listing.id.as_str()).await?;
        }
        Ok(studies::report(listing, plan, &trials))
    }

    /// Returns the study's plan and its trials. Scores each completed trial that has no score yet,
    /// and stores that score.
    pub(crate) async fn scored(
        &self,
        study: &StudyId,
    ) -> Result<(StudyDefinition, Vec<TrialProgress>)> {
        let plan = self.engine.store.studies().plan(study).await?;
        let mut trials = self.engine.store.studies().trials(study).await?;
        for (row, item) in trials.chunks_mut(plan.arms.len()).zip(&plan.items) {
            for (session, score) in row.iter_mut().filter(|(session, score)| {
                score.is_none() && matches!(session.state, SessionState::Completed { .. })
            }) {
                let transcript = crate::reads::transcript(&self.engine.store, &session.id).await?;
                let score = score.insert(studies::score(plan.kind, &item.answer, &transcript));
                // Saving the score fails on a full disk. The error is ignored, so that the study
                // can still be read.
                let _ = self.engine.store.studies().save_score(&session.id, score).await;
            }
        }
        Ok((plan, trials))
    }

    /// Resolves `name` for a study that is to be changed. `latest` means the caller's own newest
    /// study.
    pub async fn find_own_study(&self, name: &str) -> Result<StudyProgressSummary> {
        if !crate::is_latest(name) {
            return self.find_study(name).await;
        }
        let newest = self.engine.store.studies().newest_own(self.engine.viewer()?).await?;
        self.find_study(newest.ok_or_else(|| Error::no_own_latest("study"))?.as_str()).await
    }

    /// Returns the study's id and its trials, if the caller may change the study.
    async fn own_study(&self, name: &str) -> Result<(StudyId, Vec<TrialProgress>)> {
        let StudyProgressSummary { id, owner, .. } = self.find_own_study(name).await?;
        self.engine.require_write_access()?;
        if !self.engine.caller.may_change(owner.as_deref()) {
            return Err(Error::Forbidden(
                "Only the study's owner or an admin can do this.".to_owned(),
            ));
        }
        let (_, trials) = self.scored(&id).await?;
        Ok((id, trials))
    }

    async fn steer_trials(&self, trials: &[SessionSummary], steer: &SteerAction) -> Result<()> {
        for trial in trials {
            let before = crate::reads::transcript(&self.engine.store, &trial.id).await?;
            let Some(mut transaction) = self.engine.store.sessions().lock(&trial.id).await? else {
                continue;
            };
            match self
                .engine
                .steer_in_transaction(&mut transaction, before, steer, RunLocation::Queue)
                .await
            {
                Ok(_) => transaction.commit().await?,
                // The trial has finished in the meantime.
                Err(Error::Conflict(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub async fn stop_study(&self, name: &str) -> Result<StudyId> {
        let (id, trials) = self.own_study(name).await?;
        let mut trials: Vec<_> = unscored(trials).filter(|trial| trial.state.is_active()).collect();
        // Waiting trials are stopped first, so that none starts in the slot that a stopped trial
        // frees.
        trials.sort_by_key(|trial| trial.state == SessionState::Running);
        self.steer_trials(&trials, &SteerAction::Stop).await?;
        self.engine.audit("stopped a study", id.as_str()).await;
        Ok(id)
    }

    /// Queues every trial that has halted. `placement` says whether this machine or a worker must
    /// be able to run the trials.
    pub async fn resume_study(
        &self,
        name: &str,
        budget: Budget,
        placement: RunLocation,
    ) -> Result<StudyId> {
        let (id, trials) = self.own_study(name).await?;
        self.engine
            .store
            .studies()
            .set_budget(&id, Budget::checked(budget.usd, budget.tokens)?)
            .await?;
        let trials: Vec<_> = unscored(trials).filter(|trial| !trial.state.is_active()).collect();
        let resume = SteerAction::Resume { note: None, changes: SessionOverrides::default() };
        let mut validated_backends = Vec::new();
        for trial in &trials {
            if !validated_backends.contains(&&trial.backends) {
                validated_backends.push(&trial.backends);
                self.engine.validate_steer(&trial.id, &resume, placement).await?;
                if self.engine.store.studies().is_over_budget(&trial.id).await? {
                    let message =
                        "The budget is spent. Give a higher budget or token limit to go on.";
                    return Err(InvalidInput::new("max_budget", message).into());
                }
            }
        }
        self.steer_trials(&trials, &resume).await?;
        self.engine.audit("resumed a study", id.as_str()).await;
        Ok(id)
    }

    /// Permanently deletes the study and its trials.
    pub async fn delete_study(&self, name: &str) -> Result<StudyId> {
        let (id, trials) = self.own_study(name).await?;
        if trials.iter().any(|(trial, _)| trial.state.is_active()) {
            return Err(Error::Conflict("This study is running. Stop it first.".to_owned()));
        }
        self.engine.store.studies().delete(&id).await?;
        let trial_ids: Vec<_> = trials.into_iter().map(|(trial, _)| trial.id).collect();
        self.engine.host.remove_unsaved(&trial_ids).await;
        self.engine.audit("removed a study for good", id.as_str()).await;
        Ok(id)
    }

    /// Takes the study's trials off the queue and runs them in this process, alongside any workers
    /// that do the same. On `shutdown`, running trials are interrupted and the rest stay queued.
    pub async fn run_trials(&self, study: &StudyId, shutdown: CancellationToken) -> Result<()> {
        let shutdown = &shutdown;
        let run = |trial: SessionSummary| async move {
            match self.engine.worker().acquire_queued(&trial.id, LeaseHolderKind::Command).await? {
                Some(lease) => self.engine.worker().drive(lease, shutdown.clone()).await,
                None => Ok(()),
            }
        };
        let (_, trials) = self.own_study(study.as_str()).await?;
        let runs = stream::iter(unscored(trials))
            .take_until(shutdown.cancelled())
            .map(run)
            .buffer_unordered(self.engine.host.config.worker.sessions);
        // Every trial is awaited before an error is returned, because the others may hold turns
        // that have been paid for.
        runs.collect::<Vec<_>>()
            .await
            .into_iter()
            .filter(|ran| !matches!(ran, Err(Error::Conflict(_))))
            .collect()
    }
}

fn unscored(trials: Vec<TrialProgress>) -> impl Iterator<Item = SessionSummary> {
    trials.into_iter().filter(|(_, score)| score.is_none()).map(|(session, _)| session)
}
