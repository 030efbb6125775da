//! Streams a session's updates for as long as the caller may read the session.

use std::{pin::Pin, sync::Arc, time::Duration};

use jiff::Timestamp;
use protocol::{Event, SessionId, SessionStreamMessage};
use store::{SessionStreamPosition, SessionSubscription};
use tokio::{
    sync::watch,
    time::{Sleep, sleep},
};

use crate::{Caller, Engine, Error, Result};

/// How often the caller's access is verified again. Changes of rights are announced at once, so
/// this only catches credentials that expire, such as a cookie.
const ACCESS_RECHECK_INTERVAL: Duration = Duration::from_secs(60);

/// A stream of one session's updates, which fails once the caller loses access to the session.
pub struct SessionFeed {
    engine: Engine,
    id: SessionId,
    watcher: SessionSubscription,
    access: watch::Receiver<()>,
    /// The timer until the caller's access must be verified again, or `None` if that is due.
    access_timer: Option<Pin<Box<Sleep>>>,
    /// The sequence number of the last event when the feed was opened. A final state before that
    /// event does not end the feed, because the session went on afterwards.
    opened_at_seq: i64,
    last_state_is_over: bool,
    is_over: bool,
}

impl Engine {
    pub async fn watch(&self, id: &SessionId, after: SessionStreamPosition) -> Result<SessionFeed> {
        let access = self.store.streams().access_changes();
        self.listing(id).await?;
        let (opened_at_seq, was_over) =
            self.store.sessions().progress(id).await?.ok_or_else(|| Error::no_session(id))?;
        let watcher = self.store.streams().watch(id, after);
        let access_timer = Some(self.access_timer());
        Ok(SessionFeed {
            engine: self.clone(),
            id: id.clone(),
            watcher,
            access,
            access_timer,
            opened_at_seq,
            last_state_is_over: was_over,
            is_over: was_over && after.seq >= opened_at_seq,
        })
    }

    /// Waits until the session is over or needs a person, or until `max_wait` has passed.
    pub async fn wait_until_idle(&self, id: &SessionId, max_wait: Duration) -> Result<()> {
        let wait = async {
            let wakeup = self.store.streams().wakeup(id);
            while self.with_current_rights().await?.listing(id).await?.state.is_active() {
                wakeup.wait(Duration::from_secs(1)).await;
            }
            Ok(())
        };
        if max_wait.is_zero() {
            Ok(())
        } else {
            tokio::time::timeout(max_wait, wait).await.unwrap_or(Ok(()))
        }
    }

    fn access_timer(&self) -> Pin<Box<Sleep>> {
        let expiry = if let Caller::Guest(share) = &*self.caller { share.expires_at } else { None };
        let remaining = expiry.map(|at| {
            at.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::from_millis(100))
        });
        Box::pin(sleep(remaining.unwrap_or(ACCESS_RECHECK_INTERVAL).min(ACCESS_RECHECK_INTERVAL)))
    }
}

impl SessionFeed {
    /// Returns whether the session has ended and all of its updates have been read. The session may
    /// still be continued later.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// Returns the next update. Each update is delivered once and in order. This method keeps
    /// waiting through a database outage, and is cancel-safe.
    pub async fn next(&mut self) -> Result<Arc<SessionStreamMessage>> {
        loop {
            let Some(access_timer) = &mut self.access_timer else {
                // Boxing keeps the future that is created for each update small.
                Box::pin(self.verify_access()).await?;
                continue;
            };
            let update = tokio::select! {
                biased;
                Ok(()) = self.access.changed() => None,
                () = access_timer => None,
                update = self.watcher.next() => Some(update?),
            };
            let Some(update) = update else {
                self.access_timer = None;
                continue;
            };
            if let SessionStreamMessage::Event(entry) = &*update {
                if let Event::State { state } = &entry.event {
                    self.last_state_is_over = state.is_over();
                }
                self.is_over = self.last_state_is_over && entry.seq >= self.opened_at_seq;
            }
            if let Some(update) = self.engine.caller.visible_update(update) {
                return Ok(update);
            }
        }
    }

    async fn verify_access(&mut self) -> Result<()> {
        let allowed = async { self.engine.with_current_rights().await?.listing(&self.id).await };
        match allowed.await {
            Ok(_) => self.access_timer = Some(self.engine.access_timer()),
            Err(Error::Store(store::Error::Unreachable(_))) => {
                sleep(Duration::from_millis(500)).await
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
