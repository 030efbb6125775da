//! Counts the clients that are waiting for each session. When the last one disconnects, the session
//! is paused and then stopped, so that it spends no more.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use engine::{Engine, Result, RunLocation};
use protocol::{ControlRequest, Pause, SessionId, SessionOverrides, SessionState, SteerAction};
use transcript::Transcript;

/// How long running turns continue after the last client disconnects, so that a client that retries
/// does not pay for them twice.
const RETRY_GRACE_PERIOD: Duration = Duration::from_secs(3);

/// The number of clients that are waiting for each session.
#[derive(Clone, Default)]
pub struct WaitingClients(Arc<Mutex<HashMap<SessionId, usize>>>);

/// One waiting client. Dropping it before the session is idle counts as a disconnection.
pub(super) struct ClientAwaitingAnswer {
    pub id: SessionId,
    engine: Engine,
    all: WaitingClients,
    stops_session_on_drop: bool,
}

impl WaitingClients {
    pub(super) fn join(&self, engine: Engine, id: SessionId) -> ClientAwaitingAnswer {
        self.add(&id, 1);
        ClientAwaitingAnswer { id, engine, all: self.clone(), stops_session_on_drop: true }
    }

    /// Adds `more` to the session's count of waiters, and returns whether any are left.
    fn add(&self, id: &SessionId, more: isize) -> bool {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let count = all.remove(id).unwrap_or(0).saturating_add_signed(more);
        if count > 0 {
            all.insert(id.clone(), count);
        }
        count > 0
    }
}

impl ClientAwaitingAnswer {
    pub async fn result(mut self) -> Result<Transcript> {
        self.engine.wait_until_idle(&self.id, Duration::MAX).await?;
        self.stops_session_on_drop = false;
        self.engine.transcript(&self.id).await
    }
}

impl Drop for ClientAwaitingAnswer {
    fn drop(&mut self) {
        if self.all.add(&self.id, -1) || !self.stops_session_on_drop {
            return;
        }
        let engine = self.engine.clone();
        let id = self.id.clone();
        let all = self.all.clone();
        tokio::spawn(async move {
            engine.steer(&id, SteerAction::Pause, RunLocation::Queue).await?;
            // A client that retried just before the pause found nothing to resume, so resume the
            // session here if any client is now waiting.
            if all.add(&id, 0) {
                return engine
                    .steer(
                        &id,
                        SteerAction::Resume { note: None, changes: SessionOverrides::default() },
                        RunLocation::Queue,
                    )
                    .await
                    .map(drop);
            }
            tokio::time::sleep(RETRY_GRACE_PERIOD).await;
            let Transcript { control_request, state, .. } = engine.transcript(&id).await?;
            if control_request == Some(ControlRequest::Pause)
                || state == (SessionState::Paused { reason: Pause::Asked })
            {
                engine.steer(&id, SteerAction::Stop, RunLocation::Queue).await?;
            }
            Ok(())
        });
    }
}
