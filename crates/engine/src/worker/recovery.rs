//! Recovers the sessions of workers and commands that have died.

use std::time::{Instant, SystemTime};

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{TICK, Worker};
use crate::Result;

impl Worker {
    pub async fn notice_dead_commands(&self) -> Result<()> {
        Ok(self.store.queue().interrupt_dead_commands().await?)
    }

    /// Watches for lease holders that have died, until `shutdown`. Every server and worker runs
    /// this loop.
    pub async fn recover_sessions(&self, shutdown: CancellationToken) {
        // After an outage or a system sleep every lease has expired, and holders that are still
        // alive need time to renew theirs.
        let grace_period = self.host.config.lease_duration() / 2 + TICK;
        let mut reachable_since = Instant::now();
        let mut was_down = false;
        let watch = async {
            // This uses the wall clock, because `Instant` stands still while the machine sleeps.
            let mut last_poll = SystemTime::now();
            loop {
                let poll = async {
                    self.store.version().await?;
                    if !last_poll.elapsed().is_ok_and(|gap| gap < 2 * TICK) {
                        reachable_since = Instant::now();
                    } else if reachable_since.elapsed() >= grace_period {
                        self.store.queue().interrupt_dead_commands().await?;
                        self.store.queue().requeue_abandoned().await?;
                        self.store.queue().requeue_unblocked().await?;
                    }
                    store::Result::Ok(())
                };
                let outcome = poll.await;
                match (&outcome, was_down) {
                    (Err(error), false) => tracing::error!("{error}"),
                    (Ok(()), true) => tracing::info!("the database answers again"),
                    _ => {}
                }
                was_down = outcome.is_err();
                if was_down {
                    reachable_since = Instant::now();
                }
                last_poll = SystemTime::now();
                sleep(TICK).await;
            }
        };
        shutdown.run_until_cancelled(watch).await;
    }
}
