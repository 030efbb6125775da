//! What to do about a turn that failed.

use jiff::{SignedDuration, Timestamp};
use protocol::{Event, Failure, FailureKind, Limits};
use transcript::Transcript;

/// A longer wait than this gives up the worker's slot.
const MAX_BACKOFF: SignedDuration = SignedDuration::from_secs(120);
/// For a usage limit whose end is said to be in the past.
const OVERDUE_WAIT: SignedDuration = SignedDuration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Decision {
    /// Ask this seat again, then.
    RetryAt(Timestamp),
    /// Leave the whole backend alone until then.
    WaitUntil(Timestamp),
    GiveUp,
}

impl Decision {
    pub fn retry_at(self) -> Option<Timestamp> {
        match self {
            Self::RetryAt(at) | Self::WaitUntil(at) => Some(at),
            Self::GiveUp => None,
        }
    }
}

/// The failures of one turn so far.
#[derive(Debug, Default)]
pub(super) struct RetryPolicy {
    transient: u32,
    retried_once: u32,
}

impl RetryPolicy {
    /// Counts the earlier attempts at turn `number` since it was last given up or a seat was
    /// changed, so that neither a long wait nor a change of worker makes the retries endless.
    pub fn new(transcript: &Transcript, number: u32) -> Self {
        let mut policy = Self::default();
        for entry in &transcript.entries {
            match &entry.event {
                Event::TurnFailed { number: failed, retry_at: None, .. } if *failed == number => {
                    policy = Self::default()
                }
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
        self.transient += u32::from(is_transient(kind));
        self.retried_once += u32::from(is_retried_once(kind));
    }

    pub fn decide(&mut self, failure: &Failure, now: Timestamp, limits: &Limits) -> Decision {
        self.count(failure.kind);
        let after = |wait: SignedDuration| now.checked_add(wait).unwrap_or(now);
        match (failure.kind, failure.retry_at) {
            (FailureKind::UsageLimit, Some(at)) => {
                Decision::WaitUntil(if at > now { at } else { after(OVERDUE_WAIT) })
            }
            (kind, asked) if is_transient(kind) && self.transient <= limits.retries => {
                let full = limits
                    .backoff_millis
                    .saturating_mul(1 << (self.transient - 1).min(20))
                    .min(60_000) as i64;
                // Jitter, so that seats that were refused together do not return together.
                let backoff = SignedDuration::from_millis(fastrand::i64(full / 2..=full));
                match asked {
                    Some(at) if at > after(MAX_BACKOFF) => Decision::WaitUntil(at),
                    _ => Decision::RetryAt(after(backoff).max(asked.unwrap_or(now))),
                }
            }
            (kind, _) if is_retried_once(kind) && self.retried_once <= 1 => Decision::RetryAt(now),
            _ => Decision::GiveUp,
        }
    }
}

/// Trouble that goes away by itself.
fn is_transient(kind: FailureKind) -> bool {
    matches!(kind, FailureKind::RateLimit | FailureKind::Overloaded | FailureKind::Dropped)
}

/// Trouble that may be chance, and is dear to repeat.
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

    fn decisions(kind: FailureKind, retry_at: Option<Timestamp>) -> Vec<Decision> {
        let mut policy = RetryPolicy::default();
        let failure = Failure::new(kind, "").until(retry_at);
        let all =
            std::iter::repeat_with(|| policy.decide(&failure, NOW, &Limits::default())).take(20);
        all.take_while(|decision| *decision != Decision::GiveUp).collect()
    }

    #[test]
    fn passing_trouble_is_retried_with_growing_waits_a_bounded_number_of_times() {
        let decisions = decisions(FailureKind::Overloaded, None);
        assert_eq!(decisions.len(), 6);
        for (decision, most) in decisions.into_iter().zip([2, 4, 8, 16, 32, 60]) {
            assert!(
                matches!(decision, Decision::RetryAt(when) if (at(most / 2)..=at(most)).contains(&when)),
                "{decision:?}"
            );
        }
    }

    #[test]
    fn retry_after_is_honoured_and_a_long_one_frees_the_worker() {
        assert_eq!(decisions(FailureKind::RateLimit, Some(at(30)))[0], Decision::RetryAt(at(30)));
        assert_eq!(
            decisions(FailureKind::RateLimit, Some(at(300))),
            [Decision::WaitUntil(at(300)); 6]
        );
        assert_eq!(
            decisions(FailureKind::UsageLimit, Some(at(-5)))[0],
            Decision::WaitUntil(at(60))
        );
    }

    #[test]
    fn silence_is_retried_once_and_the_rest_never() {
        assert_eq!(decisions(FailureKind::Timeout, None), [Decision::RetryAt(NOW)]);
        use FailureKind::{Auth, NoCredit, Refusal, Setup, UnknownModel, UsageLimit};
        for kind in [Auth, NoCredit, UnknownModel, Refusal, Setup, UsageLimit] {
            assert_eq!(decisions(kind, None), [], "{kind}");
        }
    }
}
