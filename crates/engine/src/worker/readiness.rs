//! Tracks whether the database accepts sessions' writes. A database that answers queries but
//! refuses those writes is not ready.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use protocol::{Agent, Event, SessionId, Usage};

use super::Worker;
use crate::Result;

/// A write that the database refused, kept so that `/ready` can test whether it still would.
pub(crate) struct RefusedDatabaseWrite {
    pub session: SessionId,
    /// The sequence number of the last event in the session's log before the refused write.
    pub after: i64,
    pub events: Vec<Event>,
    pub calls: Vec<(Agent, Usage)>,
}

/// This process's most recent refused write, kept until the database is known to accept it.
#[derive(Default)]
pub(crate) struct LastRefusedDatabaseWrite(Mutex<Option<Arc<RefusedDatabaseWrite>>>);

impl LastRefusedDatabaseWrite {
    pub fn set(&self, write: RefusedDatabaseWrite) {
        *self.slot() = Some(Arc::new(write));
    }

    fn slot(&self) -> MutexGuard<'_, Option<Arc<RefusedDatabaseWrite>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Worker {
    /// Returns false while the database would still refuse the write that it last refused.
    pub async fn can_store_events(&self) -> Result<bool> {
        let Some(write) = self.host.last_refused_write.slot().clone() else { return Ok(true) };
        match self.try_without_commit(&write).await {
            Err(store::Error::Refused(_)) => return Ok(false),
            outcome => outcome?,
        }
        self.host.last_refused_write.slot().take_if(|last| Arc::ptr_eq(last, &write));
        Ok(true)
    }

    /// Tests whether the database now accepts a write that it refused, by repeating it in a
    /// transaction that is never committed. The write is skipped if the session has since finished
    /// another turn or been deleted.
    async fn try_without_commit(&self, write: &RefusedDatabaseWrite) -> store::Result<()> {
        let Some(mut session) = self.store.sessions().lock(&write.session).await? else {
            return Ok(());
        };
        let since = session.events_after(write.after).await?;
        let has_later_turn =
            since.iter().any(|later| matches!(later.event, Event::TurnFinished { .. }));
        if has_later_turn || session.is_in_trash().await? {
            return Ok(());
        }
        session.append(&write.events).await?;
        for (agent, usage) in &write.calls {
            session.charge(agent, usage).await?;
        }
        Ok(())
    }
}
