//! Deciding how often a session's deltas are sent.
//!
//! Each batch of deltas costs one message per watcher, so the interval between batches grows as a
//! process gains watchers and sessions. Batches are aligned to shared ticks, so that the batches of
//! many sessions can be stored together.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crate::groups::StreamStore;

const TICK_MICROS: u64 = 40_000;
/// The interval between batches of streamed reply text grows by one tick ([`TICK_MICROS`]) for each
/// multiple of this many watchers (clients that follow a session live).
const LOAD_PER_TICK: u64 = 1_600;
const MAX_TICKS: u64 = 5;
/// A running session adds about as much streaming load to the process as this many watchers
/// (clients that follow a session live).
const SESSION_LOAD: u64 = 10;

/// The total load that streaming replies puts on this process, in units of one watcher (a client
/// that follows a session live).
pub(crate) struct StreamingLoadMeter {
    started: Instant,
    total: AtomicU64,
    next_offset: AtomicU64,
}

/// A guard that adds to the process's streaming load until it is dropped, and says when the next
/// batch of streamed reply text is due.
pub struct StreamThrottle {
    load: Arc<StreamingLoadMeter>,
    weight: u64,
    /// An offset in ticks of [`TICK_MICROS`]. When batches of streamed text are more than one tick
    /// apart, it spreads the tasks that send them over different ticks.
    offset: u64,
}

impl StreamingLoadMeter {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { started: Instant::now(), total: 0.into(), next_offset: 0.into() })
    }

    pub fn add(self: &Arc<Self>, weight: u64) -> StreamThrottle {
        self.total.fetch_add(weight, Relaxed);
        StreamThrottle { load: self.clone(), weight, offset: 0 }
    }

    /// Adds `weight` to the streaming load for a task that sends batches of deltas, and staggers
    /// that task's timing against that of the other senders.
    pub fn add_sender(self: &Arc<Self>, weight: u64) -> StreamThrottle {
        let mut pace = self.add(weight);
        pace.offset = self.next_offset.fetch_add(1, Relaxed);
        pace
    }
}

impl StreamStore<'_> {
    /// Counts a running session towards this process's streaming load, and returns the throttle
    /// that says when to send the session's deltas.
    pub fn pacer(self) -> StreamThrottle {
        self.store.shared.load.add_sender(SESSION_LOAD)
    }
}

impl StreamThrottle {
    fn ticks(&self) -> u64 {
        self.load.total.load(Relaxed).div_ceil(LOAD_PER_TICK).clamp(1, MAX_TICKS)
    }

    pub(crate) fn is_widened(&self) -> bool {
        self.ticks() > 1
    }

    pub fn until_next_batch(&self) -> Duration {
        let period = self.ticks() * TICK_MICROS;
        let now = self.load.started.elapsed().as_micros() as u64 + self.offset * TICK_MICROS;
        Duration::from_micros(period - now % period)
    }
}

impl Drop for StreamThrottle {
    fn drop(&mut self) {
        self.load.total.fetch_sub(self.weight, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_widen_with_the_load_up_to_a_limit_and_narrow_again() {
        let load = StreamingLoadMeter::new();
        let session = load.add(SESSION_LOAD);
        for (watchers, ticks) in [(1_000, 1), (5_000, 4), (50_000, 5), (0, 1)] {
            let _held: Vec<StreamThrottle> = (0..watchers).map(|_| load.add(1)).collect();
            assert_eq!(session.ticks(), ticks);
            assert!(session.until_next_batch() <= Duration::from_micros(ticks * TICK_MICROS));
        }
    }
}
