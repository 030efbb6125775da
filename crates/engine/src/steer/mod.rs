//! Stepping in: notes, pausing, stopping and going on.
//!
//! While someone drives a session, a person's wish is written to the log and the driver acts on
//! it. When nobody does, the change is made here.

mod plan;

use protocol::{Event, InvalidInput, SessionId, State, SteerAction};
use store::SessionTransaction;
use transcript::Transcript;

use self::plan::{Plan, plan, with_events};
pub(crate) use self::plan::{REVIEW_AGAIN, added_context};
use crate::{Engine, Error, Placement, Result, Started, images::Uploads};

impl Engine {
    /// `placement` matters only if the session has to be set going.
    pub async fn steer(
        &self,
        id: &SessionId,
        mut steer: SteerAction,
        placement: Placement,
    ) -> Result<Started> {
        self.viewer()?;
        if let SteerAction::Dismiss { finding, why, undo, repository } = &steer {
            let started = self.dismiss(id, *finding, why.as_deref(), *undo, *repository).await?;
            self.audit(steer.audit_action(), &format!("{id}, finding {finding}")).await;
            return Ok(started);
        }
        steer.changes().map(|changes| self.host.seat_runners(changes)).transpose()?;
        let uploads = match &mut steer {
            SteerAction::Continue { context, .. } => {
                let is_private = self.check_may_change(id).await?.metadata.private;
                if self.attach_sessions(context).await? && !is_private {
                    let message = "A private session cannot be attached to one that the team can \
                                   read. Make this one private first, or fork it.";
                    return Err(InvalidInput::new("context", message).into());
                }
                Uploads::take_off_thread(context, &self.host.config.limits).await?
            }
            _ => Uploads::default(),
        };
        let before = self.check_steer(id, &steer, placement).await?;
        let decision = match steer {
            SteerAction::Continue { .. } | SteerAction::Question { .. } => {
                modes::decision_document(&before, &self.listing(id).await?.metadata)
            }
            _ => None,
        };
        let mut locked = self.lock(id).await?;
        // The decision is not in the log, so the models are told of it with the follow-up.
        if let Some(decision) = decision {
            locked.append(&[Event::ContextAdded { documents: vec![decision] }]).await?;
        }
        let started = self.steer_locked(&mut locked, before, &steer, placement).await?;
        uploads.store(&mut locked).await?;
        locked.commit().await?;
        self.audit(steer.audit_action(), id.as_str()).await;
        Ok(started)
    }

    /// Stops all that an account has running or waiting, private or not.
    pub(crate) async fn stop_sessions_of(&self, account: i64) -> Result<()> {
        for id in self.store.active_sessions_of(account).await? {
            let before = crate::reads::transcript(&self.store, &id).await?;
            let mut locked = self.lock(&id).await?;
            match self.steer_locked(&mut locked, before, &SteerAction::Stop, Placement::Queue).await
            {
                // It has finished meanwhile.
                Err(Error::Conflict(_)) => continue,
                stopped => stopped?,
            };
            locked.commit().await?;
        }
        Ok(())
    }

    /// Checking a backend can take seconds, which is too long to hold the session's lock.
    pub(crate) async fn check_steer(
        &self,
        id: &SessionId,
        steer: &SteerAction,
        placement: Placement,
    ) -> Result<Transcript> {
        if let Some(study) = self
            .check_may_change(id)
            .await?
            .metadata
            .study
            .filter(|_| matches!(steer, SteerAction::Continue { .. }))
        {
            // The trial is scored as it stands, before it changes.
            self.studies().scored(&study).await?;
        }
        let before = crate::reads::transcript(&self.store, id).await?;
        let draft = plan(&before, steer, false, &self.host.config.limits)?;
        if draft.run {
            self.check_cap(Some(id)).await?;
            self.archive().check_import_may_run(&before).await?;
            let spec = with_events(before.clone(), &draft.events).spec;
            if before.state.is_over() || spec.backends() != before.spec.backends() {
                self.check_runnable(&spec, placement).await?;
            }
        }
        Ok(before)
    }

    pub(crate) async fn steer_locked(
        &self,
        locked: &mut SessionTransaction,
        before: Transcript,
        steer: &SteerAction,
        placement: Placement,
    ) -> Result<Started> {
        if locked.is_in_trash().await? {
            return Err(Error::no_session(&before.id));
        }
        let mut transcript = before;
        for recorded in locked.events_after(transcript.seq).await?.into_iter() {
            transcript.apply(recorded);
        }
        let held = locked.is_held();
        let since = transcript.seq;
        let Plan { events, run } = plan(&transcript, steer, held, &self.host.config.limits)?;
        let after = with_events(transcript, &events);
        if run && !held {
            self.host.check_may_run(&after.spec, &self.caller)?;
        }
        let only_sets_pace =
            |event: &Event| matches!(event, Event::Requested { .. } | Event::State { .. });
        if let Some(tools) = &after.spec.tools
            && !events.iter().all(only_sets_pace)
        {
            self.host.check_may_instruct(tools, &self.caller)?;
        }
        if let State::Waiting { backend, .. } = &after.state
            && run
            && after.spec.backends().contains(backend)
        {
            // The person may have raised their limit. If not, one refused request finds that out.
            self.store.forget_usage_limit(backend).await?;
        }
        locked.append(&events).await?;
        locked.set_spec(&after.spec);
        let mut claim = None;
        match (run, held) {
            (true, false) => claim = self.schedule(locked, placement).await?,
            (true, true) if after.state != State::Running => {
                drop(locked.enter(State::Running).await?)
            }
            (false, false) if !after.state.is_active() => locked.revoke(),
            _ => {}
        }
        Ok(Started { id: after.id, since, claim })
    }

    /// Takes a session that has not started, or that waits, off the queue. It stays resumable.
    pub async fn dequeue(&self, id: &SessionId) -> Result<()> {
        self.check_may_change(id).await?;
        let mut locked = self.lock(id).await?;
        if locked.is_held()
            || !matches!(
                locked.listing.state,
                State::Queued | State::Waiting { .. } | State::Paused { .. }
            )
        {
            let status = locked.listing.state.status();
            return Err(Error::Conflict(format!(
                "Session {id} is not on the queue: it is {status}."
            )));
        }
        locked.revoke();
        locked.enter(State::Stopped).await?;
        locked.commit().await?;
        self.audit("took a session off the queue", id.as_str()).await;
        Ok(())
    }

    /// Returns the sessions that it took off the queue: those that the caller may steer.
    pub async fn clear_queue(&self) -> Result<Vec<SessionId>> {
        self.check_may_write()?;
        let mut removed = Vec::new();
        for listing in self.store.unfinished(self.viewer()?, true).await? {
            match self.dequeue(&listing.id).await {
                Ok(()) => removed.push(listing.id),
                Err(Error::Conflict(_) | Error::Forbidden(_) | Error::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(removed)
    }
}
