//! The side that runs sessions. It acts for no caller: rights were checked when a session was started.

mod queue;
pub(crate) mod readiness;
mod recovery;
mod upkeep;

use std::{sync::Arc, time::Duration};

use protocol::{SessionId, State};
use store::{LeaseHolder, SessionTransaction, Store};

use crate::{Config, Host, Result};

const TICK: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Worker {
    pub(crate) host: Arc<Host>,
    pub(crate) store: Store,
}

/// The right to drive a session, until someone else is given it.
#[derive(Debug)]
#[must_use = "a session that is claimed and not driven stands still"]
pub struct Lease {
    pub(crate) id: SessionId,
    pub(crate) number: i64,
    pub(crate) holder: LeaseHolder,
    pub(crate) is_trial: bool,
}

impl Lease {
    /// Takes the session from whoever had it.
    pub(crate) async fn take(
        locked: &mut SessionTransaction,
        holder: LeaseHolder,
        config: &Config,
    ) -> Result<Self> {
        locked.revoke();
        locked.hold(holder, config.lease());
        locked.enter(State::Running).await?;
        let id = locked.listing.id.clone();
        Ok(Self { id, number: locked.claim, holder, is_trial: locked.is_trial })
    }
}
