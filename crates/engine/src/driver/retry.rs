//! Decides whether and when to retry a failed turn.

use jiff::{SignedDuration, Timestamp};
use protocol::{ConfiguredLimits, Event, Failure, FailureKind};
use transcript::Transcript;

/// The longest wait before a retry for which the session stays on its worker. For a longer wait,
/// the session frees its worker's slot.
const MAX_BACKOFF: SignedDuration = SignedDuration::from_secs(120);
/// The wait after a usage limit whose reported end is already in the past.
const OVERDUE_WAIT: SignedDuration = SignedDuration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum RetryDecision {
    /// Retry this seat's turn at the given time.
    RetryAt(Timestamp),
    /// Send nothing to the whole backend until the given time.
    WaitUntil(Timestamp),
    GiveUp,
}

impl RetryDecision {
    pub fn retry_at(self) -> Option<Timestamp> {
        match self {
            Self::RetryAt(at) | Self::WaitUntil(at) => Some(at),
            Self::GiveUp => None,
        }
    }
}

/// Counts the failures of one turn, in order to decide whether to retry it.
#[derive(Debug, Default)]
pub(super) struct TurnRetryCounts {
    transient: u32,
    retried_once: u32,
}

impl TurnRetryCounts {
    /// Counts the earlier attempts at turn `number` since it was last given up or a seat was
    /// changed, so that neither a long wait nor a change of worker makes the retries endless.
    pub fn new(transcript: &Transcript, number: u32) -> Self {
        let mut policy = Self::default();
        for entry in &transcript.entries {
            match &entry.event {
                Event::TurnFailed { number: failed, retry_at: None, .. } if *failed == number => {
                    policy = Self::default()
                }
                // A skipped seat's turn number passes to the next turn.
                Event::SeatSkipped { .. } => policy = Self::default(),
                Event::Amended { amendment } if !amendment.seats.is_empty() => {
                    policy = Self::default()
                }
                Event::TurnFailed { number: failed, failure, .. } if *failed == number => {
                    policy.count(failure.kind)
                }
                _ => {}
            }
        }
        policy
    }

    fn count(&mut self, kind: FailureKind) {
        if is_transient(kind) {
            self.transient += 1;
        }
        if is_retried_once(kind) {
            self.retried_once += 1;
        }
    }

    pub fn decide(
        &mut self,
        failure: &Failure,
        now: Timestamp,
        limits: &ConfiguredLimits,
    ) -> RetryDecision {
        self.count(failure.kind);
        let after = |wait: SignedDuration| now.checked_add(wait).unwrap_or(now);
        match (failure.kind, failure.retry_at) {
            (FailureKind::UsageLimit, Some(at)) => {
                RetryDecision::WaitUntil(if at > now { at } else { after(OVERDUE_WAIT) })
            }
            (kind, retry_after) if is_transient(kind) && self.transient <= limits.retries => {
                let max_backoff_millis = limits
                    .backoff_millis
                    .saturating_mul(1 << (self.transient - 1).min(20))
                    .min(60_000) as i64;
                // Jitter keeps seats that were refused together from retrying together.
                let backoff = SignedDuration::from_millis(fastrand::i64(
                    max_backoff_millis / 2..=max_backoff_millis,
                ));
                match retry_after {
                    Some(at) if at > after(MAX_BACKOFF) => RetryDecision::WaitUntil(at),
                    _ => RetryDecision::RetryAt(after(backoff).max(retry_after.unwrap_or(now))),
                }
            }
            (kind, _) if is_retried_once(kind) && self.retried_once <= 1 => {
                RetryDecision::RetryAt(now)
            }
            _ => RetryDecision::GiveUp,
        }
    }
}

/// Returns whether this kind of failure usually goes away by itself.
fn is_transient(kind: FailureKind) -> bool {
    matches!(kind, FailureKind::RateLimit | FailureKind::Overloaded | FailureKind::Dropped)
}

/// Returns whether this kind of failure may be a one-off, but is too expensive to retry repeatedly.
fn is_retried_once(kind: FailureKind) -> bool {
    matches!(kind, FailureKind::Timeout | FailureKind::Crashed | FailureKind::Empty)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_second(seconds).unwrap()
    }

    fn decisions(kind: FailureKind, retry_at: Option<Timestamp>) -> Vec<RetryDecision> {
        let mut policy = TurnRetryCounts::default();
        let failure = Failure::new(kind, "").until(retry_at);
        let all =
            std::iter::repeat_with(|| policy.decide(&failure, NOW, &ConfiguredLimits::default()))
                .take(20);
        all.take_while(|decision| *decision != RetryDecision::GiveUp).collect()
    }

    #[test]
    fn transient_failures_are_retried_with_growing_waits_a_bounded_number_of_times() {
        let decisions = decisions(FailureKind::Overloaded, None);
        assert_eq!(decisions.len(), 6);
        for (decision, max_seconds) in decisions.into_iter().zip([2, 4, 8, 16, 32, 60]) {
            assert!(
                matches!(decision, RetryDecision::RetryAt(when) if (at(max_seconds / 2)..=at(max_seconds)).contains(&when)),
                "{decision:?}"
            );
        }
    }

    #[test]
    fn retry_after_is_honoured_and_a_long_one_frees_the_worker() {
        assert_eq!(
            decisions(FailureKind::RateLimit, Some(at(30)))[0],
            RetryDecision::RetryAt(at(30))
        );
        assert_eq!(
            decisions(FailureKind::RateLimit, Some(at(300))),
            [RetryDecision::WaitUntil(at(300)); 6]
        );
        assert_eq!(
            decisions(FailureKind::UsageLimit, Some(at(-5)))[0],
            RetryDecision::WaitUntil(at(60))
        );
    }

    #[test]
    fn a_timeout_is_retried_once_and_permanent_failures_never() {
        assert_eq!(decisions(FailureKind::Timeout, None), [RetryDecision::RetryAt(NOW)]);
        use FailureKind::{Auth, NoCredit, Refusal, Setup, UnknownModel, UsageLimit};
        for kind in [Auth, NoCredit, UnknownModel, Refusal, Setup, UsageLimit] {
            assert_eq!(decisions(kind, None), [], "{kind}");
        }
    }
}
