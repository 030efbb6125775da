//! Who waits for which session. When the last one hangs up, its spend ends.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use engine::{Engine, Placement, Result};
use protocol::{ControlRequest, Pause, SessionId, SessionOverrides, State, SteerAction};
use transcript::Transcript;

/// The turns in flight go on for this long, so a client that tries again does not pay for them twice.
const RETRY_COMES_WITHIN: Duration = Duration::from_secs(3);

#[derive(Clone, Default)]
pub struct Waiters(Arc<Mutex<HashMap<SessionId, usize>>>);

pub(super) struct Waiter {
    pub id: SessionId,
    engine: Engine,
    all: Waiters,
    has_hung_up: bool,
}

impl Waiters {
    pub(super) fn join(&self, engine: Engine, id: SessionId) -> Waiter {
        self.add(&id, 1);
        Waiter { id, engine, all: self.clone(), has_hung_up: true }
    }

    /// Returns whether anyone waits.
    fn add(&self, id: &SessionId, more: isize) -> bool {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let count = all.remove(id).unwrap_or(0).saturating_add_signed(more);
        all.extend((count > 0).then(|| (id.clone(), count)));
        count > 0
    }
}

impl Waiter {
    pub async fn result(mut self) -> Result<Transcript> {
        self.engine.wait_until_idle(&self.id, Duration::MAX).await?;
        self.has_hung_up = false;
        self.engine.transcript(&self.id).await
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if self.all.add(&self.id, -1) || !self.has_hung_up {
            return;
        }
        let engine = self.engine.clone();
        let id = self.id.clone();
        let all = self.all.clone();
        tokio::spawn(async move {
            engine.steer(&id, SteerAction::Pause, Placement::Queue).await?;
            // A retry that came just before the pause has not taken it back.
            if all.add(&id, 0) {
                return engine
                    .steer(
                        &id,
                        SteerAction::Resume { note: None, changes: SessionOverrides::default() },
                        Placement::Queue,
                    )
                    .await
                    .map(drop);
            }
            tokio::time::sleep(RETRY_COMES_WITHIN).await;
            let Transcript { control_request, state, .. } = engine.transcript(&id).await?;
            if control_request == Some(ControlRequest::Pause)
                || state == (State::Paused { reason: Pause::Asked })
            {
                engine.steer(&id, SteerAction::Stop, Placement::Queue).await?;
            }
            Ok(())
        });
    }
}
