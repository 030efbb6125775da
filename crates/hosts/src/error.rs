//! The ways in which a request to a code host fails, and the retrying of those that may pass.

use std::time::Duration;

const MAX_ATTEMPTS: u32 = 5;
/// The longest that a rate limit is waited for.
const MAX_WAIT: Duration = Duration::from_secs(120);

pub(crate) type Result<T> = std::result::Result<T, HostError>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HostErrorKind {
    /// The token may not do this.
    Denied,
    /// There is no such thing, or the token may not know of it.
    Missing,
    /// The request itself is wrong, and would be refused again.
    Invalid,
    /// The pull request already shows a review of a later commit.
    Superseded,
    RateLimited(Duration),
    /// The host did not answer as it should. It may still have carried the request out.
    Unavailable,
}

#[derive(Debug, Clone)]
pub struct HostError {
    pub kind: HostErrorKind,
    pub message: String,
}

impl HostError {
    pub(crate) fn new(kind: HostErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// Whether the same request would fail again.
    pub fn is_permanent(&self) -> bool {
        !matches!(self.kind, HostErrorKind::RateLimited(_) | HostErrorKind::Unavailable)
    }
}

impl From<protocol::InvalidInput> for HostError {
    fn from(invalid: protocol::InvalidInput) -> Self {
        Self::new(HostErrorKind::Invalid, invalid.message)
    }
}

/// Runs `work` until it succeeds or fails for good. It is always repeated from its start, so work that
/// writes must first look at what is already there.
pub(crate) async fn with_retries<T, F>(mut work: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let mut attempt = 1;
    loop {
        let error = match work().await {
            Err(error) if attempt < MAX_ATTEMPTS => error,
            outcome => return outcome,
        };
        let wait = match error.kind {
            HostErrorKind::RateLimited(wait) if wait <= MAX_WAIT => wait,
            HostErrorKind::Unavailable => Duration::from_secs(2 * u64::from(attempt)),
            _ => return Err(error),
        };
        tokio::time::sleep(wait).await;
        attempt += 1;
    }
}
