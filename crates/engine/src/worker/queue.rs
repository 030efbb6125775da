//! Takes sessions from the queue and runs them.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::FutureExt;
use protocol::{Event, SessionId, SessionState};
use store::{JobHandler, LeaseHolderKind, WorkerRecord};
use tokio::{sync::Semaphore, time::sleep};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Lease, TICK, Worker, readiness::RefusedDatabaseWrite};
use crate::{Error, Result};

/// How long a worker counts as alive after it has announced itself.
const HEARTBEAT_VALIDITY: Duration = Duration::from_secs(8);
/// A backend that is installed or started later is noticed within this time.
const BACKEND_PROBE_INTERVAL: Duration = Duration::from_secs(5);

impl Worker {
    /// Runs queued sessions until `shutdown`, and then returns its unfinished sessions to the
    /// queue.
    pub async fn work(&self, name: String, shutdown: CancellationToken) -> Result<()> {
        for name in &self.host.config.worker.backends {
            self.host.backends.get(name).map_err(Error::Setup)?;
        }
        let slots = self.host.config.worker.sessions;
        let slots_free =
            self.host.worker_slots.get_or_init(|| Arc::new(Semaphore::new(slots))).clone();
        let sessions = TaskTracker::new();
        let handler = self.job_handler(slots_free.clone(), sessions.clone(), shutdown.clone());
        let mut record =
            WorkerRecord { name, offers: self.offers().await?, slots: slots as u32, running: 0 };

        while !shutdown.is_cancelled() {
            tracing::info!(offers = ?record.offers, slots, "taking sessions");
            let offers = record.offers.clone();
            let stop = shutdown.child_token();
            let taking = async {
                if let Err(error) = self
                    .store
                    .queue()
                    .take_jobs(&offers, slots, handler.clone(), stop.clone())
                    .await
                {
                    tracing::warn!(%error, "the queue will be tried again");
                    stop.run_until_cancelled(sleep(TICK)).await;
                }
                stop.cancel();
            };
            let announcing = stop.run_until_cancelled(async {
                self.announce_while_unchanged(&mut record, &slots_free).await;
                stop.cancel();
            });
            tokio::join!(taking, announcing);
        }
        sessions.close();
        sessions.wait().await;
        let _ = tokio::time::timeout(TICK, self.store.workers().announce(&record, Duration::ZERO))
            .await;
        Ok(())
    }

    /// Records this worker's heartbeat on every tick, and returns when its `offers` (what it can
    /// provide for a session, such as its installed backends) have changed.
    async fn announce_while_unchanged(&self, record: &mut WorkerRecord, slots_free: &Semaphore) {
        let mut last_probe = Instant::now();
        let mut known = Vec::new();
        loop {
            record.running = record.slots - slots_free.available_permits() as u32;
            metrics::gauge!("modelrunner_worker_sessions").set(record.running);
            // The error is ignored, because the loop that recovers abandoned sessions already
            // reports a database that is down.
            let _ = self.store.workers().announce(record, HEARTBEAT_VALIDITY).await;
            sleep(TICK).await;
            let _ = self.host.load_backends(&self.store).await;
            let backends = self.host.backends.all();
            let has_changed = !known.iter().map(Arc::as_ptr).eq(backends.iter().map(Arc::as_ptr));
            if has_changed || last_probe.elapsed() >= BACKEND_PROBE_INTERVAL {
                last_probe = Instant::now();
                known = backends;
                if let Some(offers) =
                    self.offers().await.ok().filter(|offers| *offers != record.offers)
                {
                    record.offers = offers;
                    return;
                }
            }
        }
    }

    /// Returns what this worker can provide for a queued session: the id of its modelrunner home
    /// folder, its installed backends and, if it has one, a sandbox.
    async fn offers(&self) -> Result<Vec<String>> {
        let chosen = &self.host.config.worker.backends;
        let mut offers = vec![store::home_need(&self.host.id()?)];
        for entry in self.host.backends.all() {
            if (chosen.is_empty() || chosen.contains(&entry.name))
                && entry.backend.installed().await.is_ok()
            {
                offers.push(entry.name.clone());
            }
        }
        if self.host.sandbox().await.is_ok() {
            offers.push(store::SANDBOX_NEED.to_owned());
        }
        Ok(offers)
    }

    /// Returns the handler for queue jobs. Each session runs in its own task, so it carries on when
    /// the queue has to reconnect.
    fn job_handler(
        &self,
        slots_free: Arc<Semaphore>,
        sessions: TaskTracker,
        shutdown: CancellationToken,
    ) -> JobHandler {
        let worker = self.clone();
        JobHandler(Arc::new(move |id| {
            let worker = worker.clone();
            let slots_free = slots_free.clone();
            let shutdown = shutdown.clone();
            let session = sessions.spawn(async move {
                let _slot = shutdown.run_until_cancelled(slots_free.acquire()).await?;
                // If acquiring the lease fails, recovery finds the session without a job and queues
                // it again.
                let lease = worker.acquire_queued(&id, LeaseHolderKind::Worker).await.ok()??;
                if let Err(error) = worker.drive(lease, shutdown).await {
                    tracing::warn!(session = %id, %error, "the session was given up");
                }
                Some(())
            });
            session.map(drop).boxed()
        }))
    }

    /// Acquires the lease on a queued session, or returns `None` if the session is not ready to run
    /// or is already held.
    pub(crate) async fn acquire_queued(
        &self,
        id: &SessionId,
        holder: LeaseHolderKind,
    ) -> Result<Option<Lease>> {
        let Some(mut transaction) = self.store.sessions().lock(id).await? else { return Ok(None) };
        let is_due = match transaction.summary.state {
            SessionState::Queued => true,
            SessionState::Waiting { until, .. } => until <= transaction.now,
            _ => false,
        };
        if !is_due || transaction.holder().is_some() || transaction.waits_in_line().await? {
            return Ok(None);
        }
        let after = transaction.last_seq;
        let lease = Lease::acquire(&mut transaction, holder, &self.host.config).await.inspect_err(
            |error| {
                if matches!(error, Error::Store(store::Error::Refused(_))) {
                    tracing::error!(session = %id, "{error}");
                    let session = id.clone();
                    let events = vec![Event::State { state: SessionState::Running }];
                    self.host.last_refused_write.set(RefusedDatabaseWrite {
                        session,
                        after,
                        events,
                        calls: Vec::new(),
                    });
                }
            },
        )?;
        transaction.commit().await?;
        Ok(Some(lease))
    }
}
