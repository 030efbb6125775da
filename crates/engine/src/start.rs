//! Creates and starts sessions, one at a time or in a batch.

use protocol::{InvalidInput, Request, SessionId, SessionSpec, SessionState, Workspaces};
use store::{IdempotencyRecord, LeaseHolderKind, SessionTransaction};

use crate::{Engine, Error, IdempotencyKey, Lease, Result, ValidatedRequest, driver::off_thread};

/// The choice of who runs a session: the calling process or a worker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunLocation {
    /// The caller runs the session, and gets a [`Lease`] to do so.
    Here,
    /// The session is queued for a worker.
    Queue,
}

/// The result of starting, forking or steering a session.
#[derive(Debug)]
pub struct StartedSession {
    pub id: SessionId,
    /// The sequence number of the session's last event before it was started, forked or steered.
    /// Later events are new.
    pub since: i64,
    /// The lease on the session, if the caller is to drive it.
    pub lease: Option<Lease>,
}

impl StartedSession {
    pub(crate) fn earlier(mut ids: Vec<SessionId>) -> Self {
        Self { id: ids.swap_remove(0), since: 0, lease: None }
    }
}

impl Engine {
    /// Validates `request` and chooses agents for the seats that it leaves open. Adds the sessions
    /// that it attaches, the saved texts about the user and their team, and the findings of earlier
    /// reviews. Nothing is started.
    pub async fn validate_request(&self, mut request: Request) -> Result<ValidatedRequest> {
        self.require_write_access()?;
        self.host.load_backends(&self.store).await?;
        let seats_chosen = self.host.fill_seats(&mut request, self.backend_statuses()).await?;
        let warnings = self.bare_id_warnings(&request.context).await;
        request.private |= self.attach_sessions(&mut request.context).await?;
        self.attach_pages(&mut request.context).await?;
        Box::pin(self.attach_pull_request(&mut request)).await?;
        let backgrounds = self.backgrounds_for(&request).await?;
        let host = self.host.clone();
        let caller = self.caller.clone();
        let mut new = off_thread(move || host.validate_request(request, &caller)).await?;
        backgrounds.add_to(&mut new.spec);
        self.add_earlier_findings(ValidatedRequest { seats_chosen, backgrounds, warnings, ..new })
            .await
    }

    /// Validates and starts `request`. A repeated request is answered before it is validated, because
    /// what it attaches may have gone since it first succeeded.
    pub async fn validate_and_start(
        &self,
        request: Request,
        placement: RunLocation,
        key: Option<IdempotencyKey>,
    ) -> Result<StartedSession> {
        self.require_write_access()?;
        if let Some(earlier) = self.find_idempotent(self.idempotency(key.clone())?.as_ref()).await?
        {
            return Ok(StartedSession::earlier(earlier));
        }
        self.start(self.validate_request(request).await?, placement, key).await
    }

    pub async fn start(
        &self,
        new: ValidatedRequest,
        placement: RunLocation,
        key: Option<IdempotencyKey>,
    ) -> Result<StartedSession> {
        self.require_write_access()?;
        let idempotency = self.idempotency(key)?;
        if let Some(earlier) = self.find_idempotent(idempotency.as_ref()).await? {
            return Ok(StartedSession::earlier(earlier));
        }
        self.require_within_cap(None).await?;
        self.ensure_runnable(&new.spec, placement).await?;
        if placement == RunLocation::Here || self.host.has_free_worker_for(&new.spec) {
            self.host.prestart(&new);
        }
        let transaction = self.create(self.store.sessions().begin_batch().await?, &new).await?;
        self.launch(transaction, placement, 0, idempotency).await
    }

    /// Queues all of `requests` or none. The first session's id is also the batch's id.
    pub async fn enqueue_all(
        &self,
        requests: Vec<Request>,
        key: Option<IdempotencyKey>,
    ) -> Result<Vec<SessionId>> {
        self.require_write_access()?;
        let idempotency = self.idempotency(key)?;
        if let Some(earlier) = self.find_idempotent(idempotency.as_ref()).await? {
            return Ok(earlier);
        }
        self.require_within_cap(None).await?;
        if requests.is_empty() {
            return Err(InvalidInput::new("jobs", "There are no jobs.").into());
        }

        let mut validated = Vec::new();
        for (index, request) in requests.into_iter().enumerate() {
            let validate = async {
                let new = self.validate_request(request).await?;
                self.ensure_runnable(&new.spec, RunLocation::Queue).await.map(|()| new)
            };
            validated.push(validate.await.map_err(|error| error.in_job(index))?);
        }

        let mut batch = self.store.sessions().begin_batch().await?;
        let mut ids = Vec::new();
        for new in &validated {
            let mut transaction = self.create(batch, new).await?;
            transaction.enqueue().await?;
            ids.push(transaction.summary.id.clone());
            transaction.join_batch(&ids[0]).await?;
            batch = transaction.into_batch().await?;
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
        batch: store::NewSessionsTransaction,
        new: &ValidatedRequest,
    ) -> Result<SessionTransaction> {
        let events = new.first_events();
        let mut transaction = batch.create(&new.spec, &events, self.ownership(new.private)).await?;
        new.uploads.store(&mut transaction, self.uploader()).await?;
        if let Some(branch) = new.spec.change.as_ref().and_then(|change| change.branch.as_deref()) {
            transaction.join_branch(branch).await?;
            transaction.insert_findings(branch, &new.finding_rows).await?;
        }
        if let Some(background) = &new.backgrounds.personal {
            transaction.put_background(background).await?;
        }
        if !new.tags.is_empty() {
            transaction
                .update_metadata(
                    &protocol::archive::MetadataPatch {
                        tags: Some(new.tags.clone()),
                        ..Default::default()
                    },
                    0,
                )
                .await?;
        }
        Ok(transaction)
    }

    /// Schedules a new session and commits it.
    pub(crate) async fn launch(
        &self,
        mut transaction: SessionTransaction,
        placement: RunLocation,
        since: i64,
        idempotency: Option<IdempotencyRecord>,
    ) -> Result<StartedSession> {
        let id = transaction.summary.id.clone();
        let lease = self.schedule(&mut transaction, placement).await?;
        let batch = transaction.into_batch().await?;
        if !batch.commit(idempotency.as_ref(), std::slice::from_ref(&id)).await? {
            return self.find_idempotent_after_race(idempotency).await.map(StartedSession::earlier);
        }
        self.audit("started a session", id.as_str()).await;
        Ok(StartedSession { id, since, lease })
    }

    /// Fails if a monthly spending cap has been reached. The cap is that of the owner of `session`
    /// or, for a new session, that of the caller.
    pub(crate) async fn require_within_cap(&self, session: Option<&SessionId>) -> Result<()> {
        let account = self.ownership(false).owner.filter(|_| session.is_none());
        if self.store.spending().is_capped(session, account).await? {
            Err(Error::Forbidden(
                "This month's spending cap is reached. An admin can raise it.".to_owned(),
            ))
        } else {
            Ok(())
        }
    }

    /// Refuses, before any model is called, a session that nobody could run.
    pub(crate) async fn ensure_runnable(
        &self,
        spec: &SessionSpec,
        placement: RunLocation,
    ) -> Result<()> {
        let mode = modes::find(Some(&spec.mode))?;
        self.host.load_backends(&self.store).await?;
        let workers = if placement == RunLocation::Queue {
            self.store.workers().all().await?
        } else {
            Vec::new()
        };
        let worker_provides = |need: &str| {
            workers.iter().any(|worker| worker.offers.iter().any(|offer| offer == need))
        };
        for seat in spec.seats.iter().filter(|seat| !worker_provides(&seat.agent.backend)) {
            let installed =
                async { self.host.backends.get(&seat.agent.backend)?.installed().await };
            installed
                .await
                .map_err(|reason| InvalidInput::new(mode.field_of(spec, seat), reason))?;
        }
        if let Some((seat, reason, _)) =
            self.host.unknown_models(spec).await.into_iter().find(|(.., is_mistyped)| *is_mistyped)
        {
            return Err(InvalidInput::new(mode.field_of(spec, seat), reason).into());
        }

        let Some(tools) = &spec.tools else { return Ok(()) };
        if tools.workspaces != Workspaces::Unconfined && !worker_provides(store::SANDBOX_NEED) {
            let unconfined = match spec.change {
                Some(_) => "Or review without --tools.",
                None => "Or pass --no-sandbox, which lets agents do whatever you can.",
            };
            self.host
                .sandbox()
                .await
                .map_err(|reason| InvalidInput::new("tools", format!("{reason} {unconfined}")))?;
        }
        if placement == RunLocation::Here { self.host.require_granted_here(tools) } else { Ok(()) }
    }

    /// Revokes any existing lease, and then either acquires one for the caller or queues the
    /// session.
    pub(crate) async fn schedule(
        &self,
        transaction: &mut SessionTransaction,
        placement: RunLocation,
    ) -> Result<Option<Lease>> {
        if placement == RunLocation::Here {
            return Lease::acquire(transaction, LeaseHolderKind::Command, &self.host.config)
                .await
                .map(Some);
        }
        transaction.revoke();
        transaction.enter(SessionState::Queued).await?;
        transaction.enqueue().await?;
        Ok(None)
    }
}
