//! Steering, by which a person sends notes to a session, or pauses, stops, resumes or continues it.
//!
//! While a driver holds the session, the request is written to the log and the driver acts on it.
//! Otherwise this module changes the session's state itself.

mod plan;

use protocol::{Event, InvalidInput, SessionId, SessionState, SteerAction};
use store::SessionTransaction;
use transcript::Transcript;

pub(crate) use self::plan::{CANNOT_CONTINUE_REVIEW, context_added_event};
use self::plan::{SteeringActionEffect, plan, with_events};
use crate::{Engine, Error, Result, RunLocation, StartedSession, images::UploadedFiles};

impl Engine {
    /// Applies a steering action to the session. `placement` matters only if the action makes the
    /// session run.
    pub async fn steer(
        &self,
        id: &SessionId,
        mut steer: SteerAction,
        placement: RunLocation,
    ) -> Result<StartedSession> {
        self.viewer()?;
        if let SteerAction::Dismiss { finding, why, undo, repository } = &steer {
            let started = self.dismiss(id, *finding, why.as_deref(), *undo, *repository).await?;
            self.audit(steer.audit_action(), &format!("{id}, finding {finding}")).await;
            return Ok(started);
        }

        if let Some(changes) = steer.changes() {
            self.host.resolve_runners(changes)?;
        }
        let uploads = match &mut steer {
            SteerAction::Continue { context, .. } => {
                let is_private = self.require_change_access(id).await?.metadata.private;
                if self.attach_sessions(context).await? && !is_private {
                    let message = "A private session cannot be attached to one that the team can \
                                   read. Make this one private first, or fork it.";
                    return Err(InvalidInput::new("context", message).into());
                }
                self.prepare_added_context(
                    &crate::reads::transcript(&self.store, id).await?,
                    context,
                )
                .await?
            }
            _ => UploadedFiles::default(),
        };
        let before = self.validate_steer(id, &steer, placement).await?;
        let decision = match steer {
            SteerAction::Continue { .. } | SteerAction::Question { .. } => {
                modes::decision_document(&before, &self.listing(id).await?.metadata)
            }
            _ => None,
        };
        let mut transaction = self.lock(id).await?;
        // The decision that people recorded on the session is metadata and is not in the log, so it
        // is added as context for the seats to see in the follow-up.
        if let Some(decision) = decision {
            transaction.append(&[Event::ContextAdded { documents: vec![decision] }]).await?;
        }
        let started =
            self.steer_in_transaction(&mut transaction, before, &steer, placement).await?;
        uploads.store(&mut transaction, self.uploader()).await?;
        transaction.commit().await?;
        self.audit(steer.audit_action(), id.as_str()).await;
        Ok(started)
    }

    /// Stops all of an account's running and waiting sessions, including private ones.
    pub(crate) async fn stop_sessions_of(&self, account: i64) -> Result<()> {
        for id in self.store.sessions().active_owned_by(account).await? {
            let before = crate::reads::transcript(&self.store, &id).await?;
            let mut transaction = self.lock(&id).await?;
            match self
                .steer_in_transaction(
                    &mut transaction,
                    before,
                    &SteerAction::Stop,
                    RunLocation::Queue,
                )
                .await
            {
                // The session has finished in the meantime.
                Err(Error::Conflict(_)) => continue,
                stopped => stopped?,
            };
            transaction.commit().await?;
        }
        Ok(())
    }

    /// Validates a steering action and returns the session's transcript. This runs before the
    /// session is locked, because probing a backend can take seconds.
    pub(crate) async fn validate_steer(
        &self,
        id: &SessionId,
        steer: &SteerAction,
        placement: RunLocation,
    ) -> Result<Transcript> {
        if let Some(study) = self
            .require_change_access(id)
            .await?
            .metadata
            .study
            .filter(|_| matches!(steer, SteerAction::Continue { .. }))
        {
            // The session is one of a study's trials, so it is scored before continuing it changes
            // its result.
            self.studies().scored(&study).await?;
        }
        let before = crate::reads::transcript(&self.store, id).await?;
        let tentative_plan = plan(&before, steer, false, &self.host.config.limits)?;
        if tentative_plan.run {
            self.require_within_cap(Some(id)).await?;
            self.archive().validate_import_before_running(&before).await?;
            let spec = with_events(before.clone(), &tentative_plan.events).spec;
            if before.state.is_over() || spec.backends() != before.spec.backends() {
                self.ensure_runnable(&spec, placement).await?;
            }
        }
        Ok(before)
    }

    pub(crate) async fn steer_in_transaction(
        &self,
        transaction: &mut SessionTransaction,
        before: Transcript,
        steer: &SteerAction,
        placement: RunLocation,
    ) -> Result<StartedSession> {
        if transaction.is_in_trash().await? {
            return Err(Error::no_session(&before.id));
        }
        let mut transcript = before;
        for entry in transaction.events_after(transcript.seq).await?.into_iter() {
            transcript.apply(entry);
        }
        let held = transaction.is_held();
        let since = transcript.seq;
        let SteeringActionEffect { events, run } =
            plan(&transcript, steer, held, &self.host.config.limits)?;
        let after = with_events(transcript, &events);
        if run && !held {
            self.host.require_may_run(&after.spec, &self.caller)?;
        }
        let is_control_event =
            |event: &Event| matches!(event, Event::Requested { .. } | Event::State { .. });
        if let Some(tools) = &after.spec.tools
            && !events.iter().all(is_control_event)
        {
            self.host.require_may_instruct(tools, &self.caller)?;
        }
        if let SessionState::Waiting { backend, .. } = &after.state
            && run
            && after.spec.backends().contains(backend)
        {
            // The person may have raised their usage limit with the model provider. If not, the
            // provider refuses the next request and the limit is stored again.
            self.store.workers().clear_usage_limit(backend).await?;
        }

        transaction.append(&events).await?;
        transaction.set_spec(&after.spec);
        let mut lease = None;
        if run && !held {
            lease = self.schedule(transaction, placement).await?;
        } else if run && after.state != SessionState::Running {
            transaction.enter(SessionState::Running).await?;
        } else if !run && !held && !after.state.is_active() {
            transaction.revoke();
        }
        Ok(StartedSession { id: after.id, since, lease })
    }

    /// Takes a queued, waiting or paused session off the queue. The session can still be resumed.
    pub async fn dequeue(&self, id: &SessionId) -> Result<()> {
        self.require_change_access(id).await?;
        let mut transaction = self.lock(id).await?;
        if transaction.is_held()
            || !matches!(
                transaction.summary.state,
                SessionState::Queued | SessionState::Waiting { .. } | SessionState::Paused { .. }
            )
        {
            let status = transaction.summary.state.status();
            return Err(Error::Conflict(format!(
                "Session {id} is not on the queue: it is {status}."
            )));
        }
        transaction.revoke();
        transaction.enter(SessionState::Stopped).await?;
        transaction.commit().await?;
        self.audit("took a session off the queue", id.as_str()).await;
        Ok(())
    }

    /// Takes every session that the caller may steer off the queue, and returns their ids.
    pub async fn clear_queue(&self) -> Result<Vec<SessionId>> {
        self.require_write_access()?;
        let mut removed = Vec::new();
        for session in self.store.sessions().unfinished(self.viewer()?, true).await? {
            match self.dequeue(&session.id).await {
                Ok(()) => removed.push(session.id),
                Err(Error::Conflict(_) | Error::Forbidden(_) | Error::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(removed)
    }
}
