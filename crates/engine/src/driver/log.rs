//! Access to a session's log for its driver, the task that runs the session. The driver writes only
//! through this module, and learns through it of users' actions, such as a note or a stop.
//!
//! Every write verifies and renews the lease in the same transaction. A failed write is retried,
//! because it may hold a turn that has been paid for, unless the database has refused it
//! permanently.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use protocol::{
    Agent, ControlRequest, Event, LogEntry, ReplyChunk, SessionId, SessionState, StreamDelta, Usage,
};
use store::{LeaseHolderKind, SessionUpdateSignal, Store, StreamDeltaBatch};
use tokio::{
    sync::{Notify, watch},
    time::sleep,
};
use tokio_util::sync::CancellationToken;
use transcript::Transcript;

use crate::{Lease, SharedEngineState, Worker, worker::readiness::RefusedDatabaseWrite};

const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// How long a command retries a failed write. A worker retries for as long as it runs.
const COMMAND_RETRY_TIMEOUT: Duration = Duration::from_secs(30);
const SHUTDOWN_RETRY_TIMEOUT: Duration = Duration::from_secs(3);

/// The reason that a driver (the task that runs one session) cannot write to the session's log any
/// more.
#[derive(Debug)]
pub(super) enum SessionLogWriteError {
    /// Another process has acquired the lease, or the lease has been revoked.
    Lost,
    Store(store::Error),
    /// The database refuses this write permanently, so retrying would not help.
    Refused {
        error: store::Error,
        /// Whether the model calls in the refused write were added to the spending records by a
        /// separate write.
        charged: bool,
    },
}

/// Identifies one lease by its session's id and its lease number.
pub(super) type LeaseKey = (SessionId, i64);

/// A file's digest and contents.
pub(super) type Blob = (String, Vec<u8>);

/// The contents of one write transaction. The default value only renews the lease and reads new
/// events.
#[derive(Default)]
struct PendingLogWrite<'a> {
    events: &'a [Event],
    blobs: &'a [Blob],
    /// The model calls to add to the spending records.
    calls: &'a [(Agent, Usage)],
    /// If set, the events are written only if this is still the log's last sequence number.
    expected_seq: Option<i64>,
    /// Whether to release the lease after writing.
    release: bool,
}

/// A leased session's log, with its up-to-date transcript.
pub(super) struct SessionLog {
    store: Store,
    host: Arc<SharedEngineState>,
    lease: Lease,
    lease_duration: Duration,
    wakeup: Arc<SessionUpdateSignal>,
    transcript: watch::Sender<Arc<Transcript>>,
    /// The lock that serialises writes. Its value numbers them, with the lease number in the high
    /// 32 bits and a counter in the low 32.
    writes: tokio::sync::Mutex<i64>,
    outbox: Mutex<DeltaOutbox>,
    outbox_filled: Notify,
    shutdown: CancellationToken,
    lost: CancellationToken,
    interruption: Mutex<CancellationToken>,
}

/// The updates to streaming replies that have not been sent to watching clients yet, each with its
/// turn's number.
struct DeltaOutbox {
    last_n: i64,
    deltas: Vec<(u32, StreamDelta)>,
}

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SessionLog {
    pub async fn open(
        worker: &Worker,
        lease: Lease,
        shutdown: CancellationToken,
    ) -> crate::Result<Self> {
        let wakeup = worker.store.streams().wakeup(&lease.id);
        let mut transcript = crate::reads::transcript(&worker.store, &lease.id).await?;
        if transcript.spec.has_personal_background {
            let background = worker.store.backgrounds().of_session(&lease.id).await?;
            transcript.personal_background = background.map(|background| background.text);
        }
        transcript.texts =
            crate::snapshots::load_texts(&worker.store, &transcript, &worker.host.config.limits)
                .await?;
        let transcript = watch::Sender::new(Arc::new(transcript));
        let first_number = lease.number << 32;
        Ok(Self {
            store: worker.store.clone(),
            host: worker.host.clone(),
            lease_duration: worker.host.config.lease_duration(),
            lease,
            wakeup,
            transcript,
            writes: tokio::sync::Mutex::new(first_number),
            outbox: Mutex::new(DeltaOutbox { last_n: first_number, deltas: Vec::new() }),
            outbox_filled: Notify::new(),
            interruption: Mutex::new(shutdown.child_token()),
            shutdown,
            lost: CancellationToken::new(),
        })
    }

    pub fn key(&self) -> LeaseKey {
        (self.lease.id.clone(), self.lease.number)
    }

    pub fn holder(&self) -> LeaseHolderKind {
        self.lease.holder
    }

    pub fn is_trial(&self) -> bool {
        self.lease.is_trial
    }

    /// Returns the current transcript. Holding the `Arc` across a write forces the next update to
    /// copy the whole transcript.
    pub fn transcript(&self) -> Arc<Transcript> {
        self.transcript.borrow().clone()
    }

    /// Adds the text of a page that has just been saved to the transcript.
    pub fn remember_page(&self, page: Arc<protocol::Document>) {
        self.transcript.send_modify(|transcript| Arc::make_mut(transcript).texts.pages.push(page));
    }

    pub fn is_shutting_down(&self) -> bool {
        self.shutdown.is_cancelled()
    }

    pub fn ensure_lease_held(&self) -> Result<(), SessionLogWriteError> {
        if self.lost.is_cancelled() { Err(SessionLogWriteError::Lost) } else { Ok(()) }
    }

    /// Returns a token that is cancelled when the turns in flight must end: on a stop, a shutdown
    /// or the loss of the lease.
    pub fn interruption(&self) -> CancellationToken {
        lock_mutex(&self.interruption).clone()
    }

    /// Waits until there is an event after `seq`, the session is interrupted, or `max_wait` has
    /// passed.
    pub async fn wait_for_event(&self, seq: i64, max_wait: Duration) {
        let mut changes = self.transcript.subscribe();
        let new_events = async { drop(changes.wait_for(|transcript| transcript.seq > seq).await) };
        self.interruption().run_until_cancelled(tokio::time::timeout(max_wait, new_events)).await;
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<Transcript>> {
        self.transcript.subscribe()
    }

    pub async fn append(
        &self,
        events: Vec<Event>,
        blobs: &[Blob],
    ) -> Result<(), SessionLogWriteError> {
        let calls: Vec<_> = events.iter().filter_map(|event| self.model_call_in(event)).collect();
        self.write(PendingLogWrite {
            events: &events,
            blobs,
            calls: &calls,
            ..PendingLogWrite::default()
        })
        .await
        .map(drop)
    }

    /// Appends events whose model calls have already been counted in the spending records, without
    /// counting those calls again.
    pub async fn append_charged(
        &self,
        events: Vec<Event>,
        blobs: &[Blob],
    ) -> Result<(), SessionLogWriteError> {
        self.write(PendingLogWrite { events: &events, blobs, ..PendingLogWrite::default() })
            .await
            .map(drop)
    }

    /// Charges model calls that will not be in the log, and returns whether that succeeded. No
    /// lease is needed.
    pub async fn charge(&self, calls: &[(Agent, Usage)]) -> bool {
        let charge = async {
            let Some(mut session) = self.store.sessions().lock(&self.lease.id).await? else {
                return Ok(());
            };
            for (agent, usage) in calls {
                session.charge(agent, usage).await?;
            }
            session.commit().await
        };
        calls.is_empty() || charge.await.is_ok()
    }

    /// Puts the session in `state`, if its log has no event after `seq`.
    pub async fn enter(&self, state: SessionState, seq: i64) -> Result<(), SessionLogWriteError> {
        self.write(PendingLogWrite {
            events: &[Event::State { state }],
            expected_seq: Some(seq),
            ..PendingLogWrite::default()
        })
        .await
        .map(drop)
    }

    /// Puts the session in `state` and releases the lease, if its log has no event after `seq`.
    /// Returns whether it did.
    pub async fn release(
        &self,
        state: SessionState,
        seq: i64,
    ) -> Result<bool, SessionLogWriteError> {
        self.write(PendingLogWrite {
            events: &[Event::State { state }],
            expected_seq: Some(seq),
            release: true,
            ..PendingLogWrite::default()
        })
        .await
    }

    async fn write(&self, write: PendingLogWrite<'_>) -> Result<bool, SessionLogWriteError> {
        let mut writes = self.writes.lock().await;
        *writes += 1;
        let mut failing_since: Option<Instant> = None;
        loop {
            let error = match self.try_write(&write, *writes).await {
                Err(SessionLogWriteError::Store(error @ store::Error::Refused(_))) => {
                    return Err(self.record_refusal(&write, error).await);
                }
                Err(SessionLogWriteError::Store(error))
                    if !matches!(error, store::Error::Unreadable(_)) =>
                {
                    error
                }
                // The calls are charged only if this was the first try, because an earlier try that
                // seemed to fail may have been stored and charged.
                Err(SessionLogWriteError::Lost) if failing_since.is_none() => {
                    self.charge(write.calls).await;
                    return Err(SessionLogWriteError::Lost);
                }
                outcome => return outcome,
            };
            let since = *failing_since.get_or_insert_with(|| {
                tracing::warn!("{error} Trying again, so that nothing is lost.");
                Instant::now()
            });
            let gives_up = (self.is_shutting_down() && since.elapsed() > SHUTDOWN_RETRY_TIMEOUT)
                || (self.holder() == LeaseHolderKind::Command
                    && since.elapsed() > COMMAND_RETRY_TIMEOUT);
            if gives_up {
                return Err(SessionLogWriteError::Store(error));
            }
            if !matches!(error, store::Error::Unreachable(_)) {
                // Renew the lease, because another worker would pay for the same turn if it
                // expired.
                let _ = self.try_write(&PendingLogWrite::default(), 0).await;
            }
            sleep(RETRY_INTERVAL).await;
        }
    }

    async fn record_refusal(
        &self,
        write: &PendingLogWrite<'_>,
        error: store::Error,
    ) -> SessionLogWriteError {
        tracing::error!("{error}");
        self.host.last_refused_write.set(RefusedDatabaseWrite {
            session: self.lease.id.clone(),
            after: self.transcript().seq,
            events: write.events.to_vec(),
            calls: write.calls.to_vec(),
        });
        SessionLogWriteError::Refused { error, charged: self.charge(write.calls).await }
    }

    /// Tries the write once, renewing the lease. Returns whether the events are in the log
    /// afterwards.
    async fn try_write(
        &self,
        write: &PendingLogWrite<'_>,
        number: i64,
    ) -> Result<bool, SessionLogWriteError> {
        let attempt = async {
            let Some(mut session) = self.store.sessions().lock(&self.lease.id).await? else {
                return Ok(None);
            };
            if session.lease_number != self.lease.number {
                return Ok(None);
            }

            let last_seen_seq = self.transcript.borrow().seq;
            let mut new_events = session.events_after(last_seen_seq).await?;
            let already_written = !write.events.is_empty() && session.last_write == number;
            let should_write =
                !already_written && write.expected_seq.is_none_or(|seq| seq == session.last_seq);
            // This process was presumed dead while it could not reach the database, but no other
            // process took over, so the session is marked as running again.
            if matches!(session.summary.state, SessionState::Queued | SessionState::Interrupted) {
                new_events.extend(session.enter(SessionState::Running).await?);
            }
            session.hold(self.lease.holder, self.lease_duration);

            if should_write && !write.events.is_empty() {
                for (digest, contents) in write.blobs {
                    session.put_file(digest, contents).await?;
                }
                new_events.extend(self.append_to(&mut session, &new_events, write.events).await?);
                for (agent, usage) in write.calls {
                    session.charge(agent, usage).await?;
                }
                session.last_write = number;
            }
            if should_write && write.release {
                session.revoke();
                if session.summary.state.is_active() {
                    session.enqueue().await?;
                }
            }
            session.commit().await?;
            Ok(Some((new_events, should_write || already_written)))
        };
        match attempt.await.map_err(SessionLogWriteError::Store)? {
            Some((new_events, written)) => {
                self.apply_events(new_events);
                Ok(written)
            }
            None => {
                self.lost.cancel();
                self.interruption().cancel();
                Err(SessionLogWriteError::Lost)
            }
        }
    }

    /// Appends `events` and, for a review, updates the branch's findings. `unseen` holds the events
    /// that others have stored since the transcript was last updated.
    async fn append_to(
        &self,
        session: &mut store::SessionTransaction,
        unseen: &[LogEntry],
        events: &[Event],
    ) -> store::Result<Vec<LogEntry>> {
        if self.transcript().as_review().is_none() {
            return session.append(events).await;
        }
        let mut transcript = Transcript::clone(&self.transcript());
        for entry in unseen {
            transcript.apply(entry.clone());
        }
        crate::reviews::append_to_review(session, transcript, events).await
    }

    /// Returns the agent and usage of the model call that `event` records, if it records one.
    fn model_call_in(&self, event: &Event) -> Option<(Agent, Usage)> {
        let (seat, usage) = event.usage()?;
        match event {
            Event::TurnFinished { turn } | Event::Answered { turn, .. } => {
                Some((turn.agent.clone(), *usage))
            }
            _ => Some((self.transcript.borrow().spec.seat(seat)?.agent.clone(), *usage)),
        }
    }

    fn apply_events(&self, new_events: Vec<LogEntry>) {
        if new_events.is_empty() {
            return;
        }
        self.transcript.send_modify(|transcript| {
            let transcript = Arc::make_mut(transcript);
            for entry in new_events {
                transcript.apply(entry);
            }
        });
        let transcript = self.transcript();
        let mut interruption = lock_mutex(&self.interruption);
        if transcript.control_request == Some(ControlRequest::Stop) {
            interruption.cancel();
        } else if interruption.is_cancelled() {
            // The stop request was withdrawn before the session stopped.
            *interruption = self.shutdown.child_token();
        }
    }

    /// Sends watchers a chunk of the reply for the open turn `number`.
    pub fn show(&self, number: u32, piece: ReplyChunk) {
        let transcript = self.transcript();
        let Some(attempt) =
            transcript.open.iter().find(|open| open.number == number).map(|open| open.attempt)
        else {
            return;
        };
        let mut outbox = lock_mutex(&self.outbox);
        let last = outbox
            .deltas
            .iter_mut()
            .rfind(|(_, delta)| delta.attempt == attempt)
            .map(|(_, delta)| &mut delta.piece);
        match (last, piece) {
            (Some(ReplyChunk::Text { text }), ReplyChunk::Text { text: more })
            | (Some(ReplyChunk::Thinking { text }), ReplyChunk::Thinking { text: more }) => {
                text.push_str(&more)
            }
            (_, piece) => {
                outbox.last_n += 1;
                let n = outbox.last_n;
                outbox.deltas.push((number, StreamDelta { n, attempt, piece }));
            }
        }
        self.outbox_filled.notify_one();
    }

    async fn has_read_all(&self) -> bool {
        let standing = self.store.sessions().progress(&self.lease.id).await;
        matches!(standing, Ok(Some((last, _))) if last == self.transcript.borrow().seq)
    }

    /// Renews the lease, reads the events that others append, and sends out deltas, until the
    /// future is dropped.
    pub async fn run_background_tasks(&self) -> Infallible {
        let renew = async {
            let mut due = Instant::now() + self.lease_duration / 5;
            loop {
                self.wakeup.wait(due.saturating_duration_since(Instant::now())).await;
                // Most notifications of new events are for this process's own writes, and so need
                // no transaction to read them.
                if Instant::now() < due && self.has_read_all().await {
                    continue;
                }
                let _no_other_write = self.writes.lock().await;
                // A failure is ignored here, because the next write of events reports it.
                let _ = self.try_write(&PendingLogWrite::default(), 0).await;
                due = Instant::now() + self.lease_duration / 5;
            }
        };
        // The first delta is sent at once, and later ones in batches.
        let send = async {
            let mut unsent = Vec::new();
            let pace = self.store.streams().pacer();
            loop {
                if unsent.is_empty() {
                    self.outbox_filled.notified().await;
                }
                let no_other_write = self.writes.lock().await;
                let transcript = self.transcript();
                unsent.append(&mut lock_mutex(&self.outbox).deltas);
                unsent.retain(|(_, delta)| {
                    transcript.open.iter().any(|open| open.attempt == delta.attempt)
                });
                let (id, lease_number) = self.key();
                let batch = StreamDeltaBatch {
                    id,
                    lease_number,
                    after: transcript.seq,
                    deltas: unsent.clone(),
                };
                drop(transcript);
                if unsent.is_empty() || self.store.streams().put_deltas(batch).await {
                    unsent.clear();
                }
                drop(no_other_write);
                sleep(pace.until_next_batch()).await;
            }
        };
        tokio::select! {
            never = renew => never,
            never = send => never,
        }
    }
}
