//! The queue that is kept for the earlier Bun tool's HTTP routes. Its jobs run one at a time.

use protocol::{
    InvalidInput, SessionId, SessionOverrides, SessionState, SteerAction, text::headline,
};
use store::LegacyJob;
use transcript::Transcript;

use super::LegacyHttpApiService;
use super::{LegacyJobOptions, LegacyMode};
use crate::{Error, Result, RunLocation, ValidatedRequest};

const LABEL_CHARS: usize = 60;

enum ValidatedLegacyJob {
    New(Box<ValidatedRequest>),
    Resume(Box<Transcript>),
}

fn resume() -> SteerAction {
    SteerAction::Resume { note: None, changes: SessionOverrides::default() }
}

impl LegacyHttpApiService<'_> {
    /// Queues all of `jobs`, which are requests in the earlier Bun tool's format, or none of them.
    /// Returns each job's id with its session's id.
    pub async fn add_legacy_jobs(
        &self,
        jobs: &[LegacyJobOptions],
    ) -> Result<Vec<(String, SessionId)>> {
        self.engine.require_write_access()?;
        let mut validated = Vec::new();
        for options in jobs {
            validated.push(self.validate_legacy_job(options).await?);
        }
        let mut batch = self.engine.store.sessions().begin_batch().await?;
        let mut added = Vec::new();
        for (job, options) in validated.into_iter().zip(jobs) {
            let is_new = matches!(job, ValidatedLegacyJob::New(_));
            let mut transaction = match job {
                ValidatedLegacyJob::New(new) => {
                    let mut transaction = self.engine.create(batch, &new).await?;
                    transaction.enqueue().await?;
                    transaction
                }
                ValidatedLegacyJob::Resume(before) => {
                    let mut transaction = batch
                        .lock(&before.id)
                        .await?
                        .ok_or_else(|| Error::no_session(&before.id))?;
                    self.engine
                        .steer_in_transaction(
                            &mut transaction,
                            *before,
                            &resume(),
                            RunLocation::Queue,
                        )
                        .await?;
                    transaction
                }
            };
            let topic = headline(&transaction.summary.topic, LABEL_CHARS);
            let label = options
                .label
                .clone()
                .unwrap_or_else(|| if is_new { topic } else { format!("Resume: {topic}") });
            added.push((
                transaction.add_legacy_job(&label, is_new).await?,
                transaction.summary.id.clone(),
            ));
            batch = transaction.into_batch().await?;
        }
        batch.commit(None, &[]).await?;
        for (_, session) in &added {
            self.engine.audit("queued a session", session.as_str()).await;
        }
        Ok(added)
    }

    async fn validate_legacy_job(&self, options: &LegacyJobOptions) -> Result<ValidatedLegacyJob> {
        if let Some(id) = &options.resume_session {
            let id = id.parse().map_err(|_| Error::no_session(id))?;
            return self
                .engine
                .validate_steer(&id, &resume(), RunLocation::Queue)
                .await
                .map(|before| ValidatedLegacyJob::Resume(Box::new(before)));
        }
        let mode = match options.mode.as_deref() {
            Some("debate") => LegacyMode::Debate,
            Some("critique") => LegacyMode::Critique,
            _ => {
                return Err(InvalidInput::new(
                    "mode",
                    "Each job needs a 'mode' field ('debate' or 'critique')",
                )
                .into());
            }
        };
        let new = self.validate_legacy_request(options, mode).await?;
        self.engine.require_within_cap(None).await?;
        self.engine.ensure_runnable(&new.spec, RunLocation::Queue).await?;
        Ok(ValidatedLegacyJob::New(Box::new(new)))
    }

    /// Returns the jobs that the caller may see in the queue that is kept for the earlier Bun
    /// tool's routes, oldest first.
    pub async fn legacy_jobs(&self) -> Result<Vec<LegacyJob>> {
        Ok(self.engine.store.legacy_jobs().list(self.engine.viewer()?).await?)
    }

    /// Removes a job from the queue that is kept for the earlier Bun tool's routes. Returns false
    /// if there is no such job or it has already started.
    pub async fn remove_legacy_job(&self, id: &str) -> Result<bool> {
        self.engine.require_write_access()?;
        let is_target = |job: &LegacyJob| job.id == id && job.session.state == SessionState::Queued;
        let Some(job) = self.legacy_jobs().await?.into_iter().find(is_target) else {
            return Ok(false);
        };
        let never_ran = job.is_new && job.started_at.is_none();
        let removed = if never_ran {
            self.engine.archive().delete(&job.session.id).await
        } else {
            self.engine.dequeue(&job.session.id).await
        };
        if let Err(Error::Conflict(_)) = removed {
            return Ok(false);
        }
        removed?;
        self.engine.store.legacy_jobs().delete(id).await?;
        Ok(true)
    }

    /// Removes the ended jobs that the caller may change from the queue that is kept for the
    /// earlier Bun tool's routes, and returns how many jobs are left. Their sessions are kept.
    pub async fn clear_legacy_jobs(&self) -> Result<usize> {
        self.engine.require_write_access()?;
        let jobs = self.legacy_jobs().await?;
        let mut remaining = jobs.len();
        for job in jobs.iter().filter(|job| {
            !job.session.state.is_active()
                && self.engine.caller.may_change(job.session.metadata.owner.as_deref())
        }) {
            self.engine.store.legacy_jobs().delete(&job.id).await?;
            remaining -= 1;
        }
        Ok(remaining)
    }
}
