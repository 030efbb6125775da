//! How often a session's provisional text goes out.
//!
//! Each batch costs a message to every watcher, so batches widen as a process gains watchers and
//! sessions. They fall on common ticks, so that many sessions' batches are stored together.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crate::Store;

const TICK_MICROS: u64 = 40_000;
/// Batches are one more tick apart for each this many watchers.
const LOAD_PER_TICK: u64 = 1_600;
const MAX_TICKS: u64 = 5;
/// A running session costs about as much as this many watchers.
const SESSION_LOAD: u64 = 10;

pub(crate) struct Load {
    since: Instant,
    total: AtomicU64,
    next_offset: AtomicU64,
}

/// A part of the process's load, for as long as it is held.
pub struct Pace {
    load: Arc<Load>,
    own: u64,
    /// Spreads wide batches over the ticks.
    offset: u64,
}

impl Load {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { since: Instant::now(), total: 0.into(), next_offset: 0.into() })
    }

    pub fn add(self: &Arc<Self>, own: u64) -> Pace {
        self.total.fetch_add(own, Relaxed);
        Pace { load: self.clone(), own, offset: 0 }
    }

    /// For something that sends batches.
    pub fn add_sender(self: &Arc<Self>, own: u64) -> Pace {
        let mut pace = self.add(own);
        pace.offset = self.next_offset.fetch_add(1, Relaxed);
        pace
    }
}

impl Store {
    /// For a session that this process runs.
    pub fn pace(&self) -> Pace {
        self.shared.load.add_sender(SESSION_LOAD)
    }
}

impl Pace {
    fn ticks(&self) -> u64 {
        self.load.total.load(Relaxed).div_ceil(LOAD_PER_TICK).clamp(1, MAX_TICKS)
    }

    pub(crate) fn is_widened(&self) -> bool {
        self.ticks() > 1
    }

    pub fn until_next_batch(&self) -> Duration {
        let period = self.ticks() * TICK_MICROS;
        let now = self.load.since.elapsed().as_micros() as u64 + self.offset * TICK_MICROS;
        Duration::from_micros(period - now % period)
    }
}

impl Drop for Pace {
    fn drop(&mut self) {
        self.load.total.fetch_sub(self.own, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_widen_with_the_load_up_to_a_limit_and_narrow_again() {
        let load = Load::new();
        let session = load.add(SESSION_LOAD);
        for (watchers, ticks) in [(1_000, 1), (5_000, 4), (50_000, 5), (0, 1)] {
            let _held: Vec<Pace> = (0..watchers).map(|_| load.add(1)).collect();
            assert_eq!(session.ticks(), ticks);
            assert!(session.until_next_batch() <= Duration::from_micros(ticks * TICK_MICROS));
        }
    }
}
