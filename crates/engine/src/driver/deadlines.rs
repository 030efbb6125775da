//! The two time limits of one model call: its total length, and the longest silence within it.

use std::time::Duration;

use protocol::{ConfiguredLimits, Failure, FailureKind, text::duration};
use tokio::time::Instant;

pub(super) struct TurnDeadlines<'a> {
    limits: &'a ConfiguredLimits,
    started_at: Instant,
    last_signal_at: Instant,
    /// The time since which the backend has been waiting for modelrunner, if it is.
    paused_at: Option<Instant>,
}

impl<'a> TurnDeadlines<'a> {
    pub fn new(limits: &'a ConfiguredLimits, now: Instant) -> Self {
        Self { limits, started_at: now, last_signal_at: now, paused_at: None }
    }

    /// Records that the backend has shown a sign of life, which restarts the limit on silence.
    pub fn record_signal(&mut self, now: Instant) {
        self.last_signal_at = now;
    }

    /// Stops both clocks while a proof runs, which has time limits of its own.
    pub fn pause(&mut self, now: Instant) {
        self.paused_at = Some(now);
    }

    pub fn resume(&mut self, now: Instant) {
        if let Some(paused_at) = self.paused_at.take() {
            self.started_at += now - paused_at;
            self.last_signal_at = now;
        }
    }

    pub fn is_paused(&self) -> bool {
        self.paused_at.is_some()
    }

    /// Returns the time at which the model call times out, unless the backend first shows another
    /// sign of life.
    pub fn next(&self) -> Instant {
        self.turn_deadline().min(after(self.last_signal_at, self.limits.silence_seconds))
    }

    /// Returns the failure to report when [`Self::next`] has passed.
    pub fn failure(&self, backend: &str) -> Failure {
        let (what, seconds, setting) = if self.next() == self.turn_deadline() {
            ("was not done after", self.limits.turn_seconds, "turn_seconds")
        } else {
            ("was silent for", self.limits.silence_seconds, "silence_seconds")
        };
        let time = duration(seconds.saturating_mul(1000));
        let message = format!("{backend} {what} {time} (limits.{setting}), so it was ended.");
        Failure::new(FailureKind::Timeout, message)
    }

    fn turn_deadline(&self) -> Instant {
        after(self.started_at, self.limits.turn_seconds)
    }
}

/// Adds `seconds` to `start`. The number is capped so that a huge setting cannot overflow the clock.
fn after(start: Instant, seconds: u64) -> Instant {
    start + Duration::from_secs(seconds.min(u32::MAX.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits() -> ConfiguredLimits {
        ConfiguredLimits { turn_seconds: 100, silence_seconds: 30, ..ConfiguredLimits::default() }
    }

    #[test]
    fn a_signal_postpones_the_limit_on_silence() {
        let limits = limits();
        let start = Instant::now();
        let mut deadlines = TurnDeadlines::new(&limits, start);
        assert_eq!(deadlines.next(), after(start, 30));

        deadlines.record_signal(after(start, 20));
        assert_eq!(deadlines.next(), after(start, 50));
        assert!(deadlines.failure("it").message.contains("limits.silence_seconds"));
    }

    #[test]
    fn no_signal_postpones_the_limit_on_the_whole_turn() {
        let limits = limits();
        let start = Instant::now();
        let mut deadlines = TurnDeadlines::new(&limits, start);
        deadlines.record_signal(after(start, 99));
        assert_eq!(deadlines.next(), after(start, 100));
        assert!(deadlines.failure("it").message.contains("limits.turn_seconds"));
    }

    #[test]
    fn the_largest_limits_do_not_overflow() {
        let limits =
            ConfiguredLimits { turn_seconds: u64::MAX, silence_seconds: u64::MAX, ..limits() };
        let start = Instant::now();
        assert!(TurnDeadlines::new(&limits, start).next() > after(start, 1_000_000));
    }
}
