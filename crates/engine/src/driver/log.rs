//! A driver's hold on its session: the only way that it writes, and how it hears of steering.
//!
//! Every write checks the claim and renews the lease in the same transaction. A write that fails is
//! tried again, because it may hold a turn that has been paid for, unless the database has refused it
//! for good.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use protocol::{
    Agent, ControlRequest, Delta, Event, LogEntry, ReplyChunk, SessionId, State, Usage,
};
use store::{DeltaBatch, LeaseHolder, Store, Wakeup};
use tokio::{
    sync::{Notify, watch},
    time::sleep,
};
use tokio_util::sync::CancellationToken;
use transcript::Transcript;

use crate::{Host, Lease, Worker, worker::readiness::RefusedWrite};

const RETRY_EVERY: Duration = Duration::from_millis(250);
/// How long a command waits for its database. A worker waits for as long as it runs.
const COMMAND_RETRIES_FOR: Duration = Duration::from_secs(30);
const SHUTDOWN_RETRIES_FOR: Duration = Duration::from_secs(3);

/// Why a driver can write no more.
#[derive(Debug)]
pub(super) enum WriteError {
    /// The session has been given to someone else.
    Lost,
    Store(store::Error),
    /// The database will not take this write, however often it is asked.
    Refused {
        error: store::Error,
        /// The model calls in it have been charged all the same.
        charged: bool,
    },
}

/// One claim on one session.
pub(super) type Key = (SessionId, i64);

/// A file's digest and contents.
pub(super) type Blob = (String, Vec<u8>);

#[derive(Default)]
struct Write<'a> {
    events: &'a [Event],
    blobs: &'a [Blob],
    /// The model calls to charge.
    calls: &'a [(Agent, Usage)],
    /// Write nothing if the log has grown past this event.
    unless_after: Option<i64>,
    release: bool,
}

pub(super) struct Log {
    store: Store,
    host: Arc<Host>,
    claim: Lease,
    lease: Duration,
    wakeup: Arc<Wakeup>,
    transcript: watch::Sender<Arc<Transcript>>,
    /// Held for each write. It counts them, in the low half of a number that starts with the claim.
    writes: tokio::sync::Mutex<i64>,
    outbox: Mutex<Outbox>,
    outbox_filled: Notify,
    shutdown: CancellationToken,
    lost: CancellationToken,
    interruption: Mutex<CancellationToken>,
}

struct Outbox {
    last_n: i64,
    deltas: Vec<(u32, Delta)>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Log {
    pub async fn open(
        worker: &Worker,
        claim: Lease,
        shutdown: CancellationToken,
    ) -> crate::Result<Self> {
        let wakeup = worker.store.wakeup(&claim.id);
        let mut transcript = crate::reads::transcript(&worker.store, &claim.id).await?;
        if transcript.spec.has_personal_background {
            let background = worker.store.session_background(&claim.id).await?;
            transcript.personal_background = background.map(|background| background.text);
        }
        let transcript = watch::Sender::new(Arc::new(transcript));
        let first_number = claim.number << 32;
        Ok(Self {
            store: worker.store.clone(),
            host: worker.host.clone(),
            lease: worker.host.config.lease(),
            claim,
            wakeup,
            transcript,
            writes: tokio::sync::Mutex::new(first_number),
            outbox: Mutex::new(Outbox { last_n: first_number, deltas: Vec::new() }),
            outbox_filled: Notify::new(),
            interruption: Mutex::new(shutdown.child_token()),
            shutdown,
            lost: CancellationToken::new(),
        })
    }

    pub fn key(&self) -> Key {
        (self.claim.id.clone(), self.claim.number)
    }

    pub fn holder(&self) -> LeaseHolder {
        self.claim.holder
    }

    pub fn is_trial(&self) -> bool {
        self.claim.is_trial
    }

    /// Holding this across a write makes the next change copy the whole transcript.
    pub fn transcript(&self) -> Arc<Transcript> {
        self.transcript.borrow().clone()
    }

    pub fn is_shutting_down(&self) -> bool {
        self.shutdown.is_cancelled()
    }

    pub fn check(&self) -> Result<(), WriteError> {
        if self.lost.is_cancelled() { Err(WriteError::Lost) } else { Ok(()) }
    }

    /// Cancelled when the turns now in flight must end: on a stop, a shutdown or the loss of the claim.
    pub fn interruption(&self) -> CancellationToken {
        locked(&self.interruption).clone()
    }

    /// Returns after the next event past `seq`, an interruption, or `at_most`.
    pub async fn wait_for_event(&self, seq: i64, at_most: Duration) {
        let mut changes = self.transcript.subscribe();
        let new_events = async { drop(changes.wait_for(|transcript| transcript.seq > seq).await) };
        self.interruption().run_until_cancelled(tokio::time::timeout(at_most, new_events)).await;
    }

    pub async fn append(&self, events: Vec<Event>, blobs: &[Blob]) -> Result<(), WriteError> {
        let calls: Vec<_> = events.iter().filter_map(|event| self.call_in(event)).collect();
        self.write(Write { events: &events, blobs, calls: &calls, ..Write::default() })
            .await
            .map(drop)
    }

    /// For events whose model calls have been charged already.
    pub async fn append_charged(
        &self,
        events: Vec<Event>,
        blobs: &[Blob],
    ) -> Result<(), WriteError> {
        self.write(Write { events: &events, blobs, ..Write::default() }).await.map(drop)
    }

    /// Charges calls that the log will not hold. It needs no claim, and returns whether it could.
    pub async fn charge(&self, calls: &[(Agent, Usage)]) -> bool {
        let charge = async {
            let Some(mut session) = self.store.lock(&self.claim.id).await? else { return Ok(()) };
            for (agent, usage) in calls {
                session.charge(agent, usage).await?;
            }
            session.commit().await
        };
        calls.is_empty() || charge.await.is_ok()
    }

    /// Enters `state` if nothing has happened since event `seq`.
    pub async fn enter(&self, state: State, seq: i64) -> Result<(), WriteError> {
        self.write(Write {
            events: &[Event::State { state }],
            unless_after: Some(seq),
            ..Write::default()
        })
        .await
        .map(drop)
    }

    /// Enters `state` and lets the session go, if nothing has happened since event `seq`.
    pub async fn release(&self, state: State, seq: i64) -> Result<bool, WriteError> {
        self.write(Write {
            events: &[Event::State { state }],
            unless_after: Some(seq),
            release: true,
            ..Write::default()
        })
        .await
    }

    async fn write(&self, write: Write<'_>) -> Result<bool, WriteError> {
        let mut writes = self.writes.lock().await;
        *writes += 1;
        let mut failing_since: Option<Instant> = None;
        loop {
            let error = match self.try_write(&write, *writes).await {
                Err(WriteError::Store(error @ store::Error::Refused(_))) => {
                    return Err(self.refused(&write, error).await);
                }
                Err(WriteError::Store(error)) if !matches!(error, store::Error::Unreadable(_)) => {
                    error
                }
                // A try that seemed to fail may have been stored, and charged.
                Err(WriteError::Lost) if failing_since.is_none() => {
                    self.charge(write.calls).await;
                    return Err(WriteError::Lost);
                }
                outcome => return outcome,
            };
            let since = *failing_since.get_or_insert_with(|| {
                tracing::warn!("{error} Trying again, so that nothing is lost.");
                Instant::now()
            });
            let gives_up = (self.is_shutting_down() && since.elapsed() > SHUTDOWN_RETRIES_FOR)
                || (self.holder() == LeaseHolder::Command && since.elapsed() > COMMAND_RETRIES_FOR);
            if gives_up {
                return Err(WriteError::Store(error));
            }
            if !matches!(error, store::Error::Unreachable(_)) {
                // If the lease ran out, another worker would pay for the same turn.
                let _ = self.try_write(&Write::default(), 0).await;
            }
            sleep(RETRY_EVERY).await;
        }
    }

    async fn refused(&self, write: &Write<'_>, error: store::Error) -> WriteError {
        tracing::error!("{error}");
        self.host.last_refusal.set(RefusedWrite {
            session: self.claim.id.clone(),
            after: self.transcript().seq,
            events: write.events.to_vec(),
            calls: write.calls.to_vec(),
        });
        WriteError::Refused { error, charged: self.charge(write.calls).await }
    }

    /// Returns whether the events are now in the log.
    async fn try_write(&self, write: &Write<'_>, number: i64) -> Result<bool, WriteError> {
        let attempt = async {
            let Some(mut session) = self.store.lock(&self.claim.id).await? else { return Ok(None) };
            if session.claim != self.claim.number {
                return Ok(None);
            }
            let seen = self.transcript.borrow().seq;
            let mut new_events = session.events_after(seen).await?;
            let done_before = !write.events.is_empty() && session.last_write == number;
            let goes_ahead =
                !done_before && write.unless_after.is_none_or(|seq| seq == session.last_seq);
            // It was taken for dead while it could not reach the database, but nobody took over.
            if matches!(session.listing.state, State::Queued | State::Interrupted) {
                new_events.extend(session.enter(State::Running).await?);
            }
            session.hold(self.claim.holder, self.lease);
            if goes_ahead && !write.events.is_empty() {
                for (digest, contents) in write.blobs {
                    session.put_file(digest, contents).await?;
                }
                new_events.extend(self.append_to(&mut session, &new_events, write.events).await?);
                for (agent, usage) in write.calls {
                    session.charge(agent, usage).await?;
                }
                session.last_write = number;
            }
            if goes_ahead && write.release {
                session.revoke();
                if session.listing.state.is_active() {
                    session.offer().await?;
                }
            }
            session.commit().await?;
            Ok(Some((new_events, goes_ahead || done_before)))
        };
        match attempt.await.map_err(WriteError::Store)? {
            Some((new_events, written)) => {
                self.apply_events(new_events);
                Ok(written)
            }
            None => {
                self.lost.cancel();
                self.interruption().cancel();
                Err(WriteError::Lost)
            }
        }
    }

    /// `unseen` are the events that others have stored since the transcript was last brought up to date.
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
        for recorded in unseen {
            transcript.apply(recorded.clone());
        }
        crate::reviews::append_to_review(session, transcript, events).await
    }

    /// The model call that `event` records, if it records one.
    fn call_in(&self, event: &Event) -> Option<(Agent, Usage)> {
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
            for recorded in new_events {
                transcript.apply(recorded);
            }
        });
        let transcript = self.transcript();
        let mut interruption = locked(&self.interruption);
        if transcript.control_request == Some(ControlRequest::Stop) {
            interruption.cancel();
        } else if interruption.is_cancelled() {
            // The stop was taken back before it happened.
            *interruption = self.shutdown.child_token();
        }
    }

    /// Sends watchers a piece of the open turn `number`.
    pub fn show(&self, number: u32, piece: ReplyChunk) {
        let transcript = self.transcript();
        let Some(attempt) =
            transcript.open.iter().find(|open| open.number == number).map(|open| open.attempt)
        else {
            return;
        };
        let mut outbox = locked(&self.outbox);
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
                outbox.deltas.push((number, Delta { n, attempt, piece }));
            }
        }
        self.outbox_filled.notify_one();
    }

    async fn has_read_all(&self) -> bool {
        let standing = self.store.standing(&self.claim.id).await;
        matches!(standing, Ok(Some((last, _))) if last == self.transcript.borrow().seq)
    }

    /// Renews the lease, reads what people have written, and sends out deltas, until it is dropped.
    pub async fn run_background_tasks(&self) -> Infallible {
        let renew = async {
            let mut due = Instant::now() + self.lease / 5;
            loop {
                self.wakeup.wait(due.saturating_duration_since(Instant::now())).await;
                // Most wake-ups are for the driver's own writes.
                if Instant::now() < due && self.has_read_all().await {
                    continue;
                }
                let _no_other_write = self.writes.lock().await;
                // A write that matters reports the failure.
                let _ = self.try_write(&Write::default(), 0).await;
                due = Instant::now() + self.lease / 5;
            }
        };
        // The first words go out at once, and later ones in batches.
        let send = async {
            let mut unsent = Vec::new();
            let pace = self.store.pace();
            loop {
                if unsent.is_empty() {
                    self.outbox_filled.notified().await;
                }
                let no_other_write = self.writes.lock().await;
                let transcript = self.transcript();
                unsent.append(&mut locked(&self.outbox).deltas);
                unsent.retain(|(_, delta)| {
                    transcript.open.iter().any(|open| open.attempt == delta.attempt)
                });
                let (id, claim) = self.key();
                let batch = DeltaBatch { id, claim, after: transcript.seq, deltas: unsent.clone() };
                drop(transcript);
                if unsent.is_empty() || self.store.put_deltas(batch).await {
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
