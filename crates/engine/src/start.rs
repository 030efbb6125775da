//! Making sessions, one at a time or in a batch.

use protocol::{Event, InvalidInput, Request, SessionId, Spec, State, Workspaces};
use store::{IdempotencyRecord, LeaseHolder, SessionTransaction};

use crate::{Engine, Error, IdempotencyKey, Lease, Result, ValidatedRequest, driver::off_thread};

/// Who is to run a session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// The caller, which gets a [`Claim`].
    Here,
    Queue,
}

#[derive(Debug)]
pub struct Started {
    pub id: SessionId,
    /// The last event before this start. What follows it is new.
    pub since: i64,
    /// Set if the caller is to drive the session.
    pub claim: Option<Lease>,
}

impl Started {
    pub(crate) fn earlier(mut ids: Vec<SessionId>) -> Self {
        Self { id: ids.swap_remove(0), since: 0, claim: None }
    }
}

impl Engine {
    pub async fn admit(&self, mut request: Request) -> Result<ValidatedRequest> {
        self.check_may_write()?;
        self.host.load_backends(&self.store).await?;
        let seats_chosen = self.host.fill_seats(&mut request, self.backend_statuses()).await?;
        let warnings = self.bare_id_warnings(&request.context).await;
        request.private |= self.attach_sessions(&mut request.context).await?;
        let backgrounds = self.backgrounds_for(&request).await?;
        let host = self.host.clone();
        let caller = self.caller.clone();
        let mut new = off_thread(move || host.admit(request, &caller)).await?;
        backgrounds.add_to(&mut new.spec);
        self.add_earlier_findings(ValidatedRequest { seats_chosen, backgrounds, warnings, ..new })
            .await
    }

    pub async fn start(
        &self,
        new: ValidatedRequest,
        placement: Placement,
        key: Option<IdempotencyKey>,
    ) -> Result<Started> {
        self.check_may_write()?;
        let idempotency = self.idempotency(key)?;
        if let Some(earlier) = self.find_idempotent(idempotency.as_ref()).await? {
            return Ok(Started::earlier(earlier));
        }
        self.check_cap(None).await?;
        self.check_runnable(&new.spec, placement).await?;
        let locked = self.create(self.store.batch().await?, &new).await?;
        self.launch(locked, placement, 0, idempotency).await
    }

    /// Queues all of `requests` or none. The first one's id is also the batch's.
    pub async fn enqueue_all(
        &self,
        requests: Vec<Request>,
        key: Option<IdempotencyKey>,
    ) -> Result<Vec<SessionId>> {
        self.check_may_write()?;
        let idempotency = self.idempotency(key)?;
        if let Some(earlier) = self.find_idempotent(idempotency.as_ref()).await? {
            return Ok(earlier);
        }
        self.check_cap(None).await?;
        if requests.is_empty() {
            return Err(InvalidInput::new("jobs", "There are no jobs.").into());
        }
        let mut admitted = Vec::new();
        for (index, request) in requests.into_iter().enumerate() {
            let checked = async {
                let new = self.admit(request).await?;
                self.check_runnable(&new.spec, Placement::Queue).await.map(|()| new)
            };
            admitted.push(checked.await.map_err(|error| error.in_job(index))?);
        }
        let mut batch = self.store.batch().await?;
        let mut ids = Vec::new();
        for new in &admitted {
            let mut locked = self.create(batch, new).await?;
            locked.offer().await?;
            ids.push(locked.listing.id.clone());
            locked.join_batch(&ids[0]).await?;
            batch = locked.into_batch().await?;
        }
        if !batch.commit(idempotency.as_ref(), &ids).await? {
            return self.find_idempotent_after_race(idempotency).await;
        }
        for id in &ids {
            self.audit("started a session", id.as_str()).await;
        }
        Ok(ids)
    }

    pub(crate) async fn create(
        &self,
        batch: store::Batch,
        new: &ValidatedRequest,
    ) -> Result<SessionTransaction> {
        let created = Event::Created { spec: Box::new(new.spec.clone()) };
        let events: Vec<Event> = [created].into_iter().chain(new.opening.clone()).collect();
        let mut locked = batch.create(&new.spec, &events, self.ownership(new.private)).await?;
        new.uploads.store(&mut locked).await?;
        if let Some(branch) = new.spec.change.as_ref().and_then(|change| change.branch.as_deref()) {
            locked.join_branch(branch).await?;
            locked.insert_findings(branch, &new.finding_rows).await?;
        }
        if let Some(background) = &new.backgrounds.personal {
            locked.put_background(background).await?;
        }
        if !new.tags.is_empty() {
            locked
                .update_metadata(
                    &protocol::archive::MetadataPatch {
                        tags: Some(new.tags.clone()),
                        ..Default::default()
                    },
                    0,
                )
                .await?;
        }
        Ok(locked)
    }

    /// Stores a new session, and sets it going.
    pub(crate) async fn launch(
        &self,
        mut locked: SessionTransaction,
        placement: Placement,
        since: i64,
        idempotency: Option<IdempotencyRecord>,
    ) -> Result<Started> {
        let id = locked.listing.id.clone();
        let claim = self.schedule(&mut locked, placement).await?;
        if !locked
            .into_batch()
            .await?
            .commit(idempotency.as_ref(), std::slice::from_ref(&id))
            .await?
        {
            return self.find_idempotent_after_race(idempotency).await.map(Started::earlier);
        }
        self.audit("started a session", id.as_str()).await;
        Ok(Started { id, since, claim })
    }

    /// The owner of `session` pays, or the caller for a new one.
    pub(crate) async fn check_cap(&self, session: Option<&SessionId>) -> Result<()> {
        let account = self.ownership(false).owner.filter(|_| session.is_none());
        if self.store.is_capped(session, account).await? {
            Err(Error::Forbidden(State::Paused { reason: protocol::Pause::Cap }.explain()))
        } else {
            Ok(())
        }
    }

    /// Refuses, before any model is called, a session that nobody could run.
    pub(crate) async fn check_runnable(&self, spec: &Spec, placement: Placement) -> Result<()> {
        let mode = modes::find(Some(&spec.mode))?;
        self.host.load_backends(&self.store).await?;
        let workers =
            if placement == Placement::Queue { self.store.workers().await? } else { Vec::new() };
        let elsewhere = |need: &str| {
            workers.iter().any(|worker| worker.offers.iter().any(|offer| offer == need))
        };
        for seat in spec.seats.iter().filter(|seat| !elsewhere(&seat.agent.backend)) {
            let installed =
                async { self.host.backends.get(&seat.agent.backend)?.installed().await };
            installed.await.map_err(|why| InvalidInput::new(mode.field_of(spec, seat), why))?;
        }
        if let Some((seat, why, _)) =
            self.host.unknown_models(spec).await.into_iter().find(|(.., is_mistyped)| *is_mistyped)
        {
            return Err(InvalidInput::new(mode.field_of(spec, seat), why).into());
        }
        let Some(tools) = &spec.tools else { return Ok(()) };
        if tools.workspaces != Workspaces::Unconfined && !elsewhere(store::SANDBOX_NEED) {
            let unconfined = match spec.change {
                Some(_) => "Or review without --tools.",
                None => "Or pass --no-sandbox, which lets agents do whatever you can.",
            };
            self.host
                .sandbox()
                .await
                .map_err(|why| InvalidInput::new("tools", format!("{why} {unconfined}")))?;
        }
        if placement == Placement::Here { self.host.check_granted_here(tools) } else { Ok(()) }
    }

    /// Takes the session from whoever had it, and gives it to the caller or to the queue.
    pub(crate) async fn schedule(
        &self,
        locked: &mut SessionTransaction,
        placement: Placement,
    ) -> Result<Option<Lease>> {
        if placement == Placement::Here {
            return Lease::take(locked, LeaseHolder::Command, &self.host.config).await.map(Some);
        }
        locked.revoke();
        locked.enter(State::Queued).await?;
        locked.offer().await?;
        Ok(None)
    }
}
