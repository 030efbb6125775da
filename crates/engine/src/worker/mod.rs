//! The worker, which runs sessions. A worker acts for no caller, because rights are checked when a
//! session is started.

mod queue;
pub(crate) mod readiness;
mod recovery;
mod upkeep;

use std::{sync::Arc, time::Duration};

use protocol::{SessionId, SessionState};
use store::{LeaseHolderKind, SessionTransaction, Store};

use crate::{Config, Result, SharedEngineState};

const TICK: Duration = Duration::from_secs(1);

/// Runs sessions on this machine, whether they come from the queue or from a command.
#[derive(Clone)]
pub struct Worker {
    pub(crate) host: Arc<SharedEngineState>,
    pub(crate) store: Store,
}

/// The right to drive a session and write to its log, until another process acquires it.
#[derive(Debug)]
#[must_use = "a session that is claimed and not driven stands still"]
pub struct Lease {
    pub(crate) id: SessionId,
    /// The lease number, which rises each time that the session changes hands.
    pub(crate) number: i64,
    pub(crate) holder: LeaseHolderKind,
    pub(crate) is_trial: bool,
}

impl Lease {
    /// Acquires the session's lease, revoking any earlier one, and marks the session as running.
    pub(crate) async fn acquire(
        transaction: &mut SessionTransaction,
        holder: LeaseHolderKind,
        config: &Config,
    ) -> Result<Self> {
        transaction.revoke();
        transaction.hold(holder, config.lease_duration());
        transaction.enter(SessionState::Running).await?;
        let id = transaction.summary.id.clone();
        Ok(Self { id, number: transaction.lease_number, holder, is_trial: transaction.is_trial })
    }
}
