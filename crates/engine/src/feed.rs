//! Following a session for as long as the caller may read it.

use std::{pin::Pin, sync::Arc, time::Duration};

use jiff::Timestamp;
use protocol::{Event, SessionId, Update};
use store::{Cursor, Watcher};
use tokio::{
    sync::watch,
    time::{Sleep, sleep},
};

use crate::{Caller, Engine, Error, Result};

/// A change of rights is announced. This catches what simply runs out, such as a cookie.
const CHECK_EVERY: Duration = Duration::from_secs(60);

pub struct Feed {
    engine: Engine,
    id: SessionId,
    watcher: Watcher,
    access: watch::Receiver<()>,
    /// `None` while a check is due.
    good_until: Option<Pin<Box<Sleep>>>,
    /// The last event when it was opened. An ending before that has been overtaken.
    opened_at: i64,
    last_state_is_over: bool,
    is_over: bool,
}

impl Engine {
    pub async fn watch(&self, id: &SessionId, after: Cursor) -> Result<Feed> {
        let access = self.store.access_changes();
        self.listing(id).await?;
        let (opened_at, was_over) =
            self.store.standing(id).await?.ok_or_else(|| Error::no_session(id))?;
        let watcher = self.store.watch(id, after);
        let good_until = Some(self.good_until());
        Ok(Feed {
            engine: self.clone(),
            id: id.clone(),
            watcher,
            access,
            good_until,
            opened_at,
            last_state_is_over: was_over,
            is_over: was_over && after.seq >= opened_at,
        })
    }

    /// Returns once the session is over or waits for a person, or after `at_most`.
    pub async fn wait_until_idle(&self, id: &SessionId, at_most: Duration) -> Result<()> {
        let wait = async {
            let wakeup = self.store.wakeup(id);
            while self.renewed().await?.listing(id).await?.state.is_active() {
                wakeup.wait(Duration::from_secs(1)).await;
            }
            Ok(())
        };
        if at_most.is_zero() {
            Ok(())
        } else {
            tokio::time::timeout(at_most, wait).await.unwrap_or(Ok(()))
        }
    }

    fn good_until(&self) -> Pin<Box<Sleep>> {
        let expiry = if let Caller::Guest(share) = &*self.caller { share.expires_at } else { None };
        let left = expiry.map(|at| {
            at.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::from_millis(100))
        });
        Box::pin(sleep(left.unwrap_or(CHECK_EVERY).min(CHECK_EVERY)))
    }
}

impl Feed {
    /// Whether all has been read of a session that has ended. It may yet be continued.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// The next update, in order and once. It waits out a database that is down, and is safe to cancel.
    pub async fn next(&mut self) -> Result<Arc<Update>> {
        loop {
            let Some(good_until) = &mut self.good_until else {
                // Boxed, so that what is set up for each update stays small.
                Box::pin(self.check()).await?;
                continue;
            };
            let update = tokio::select! {
                biased;
                Ok(()) = self.access.changed() => None,
                () = good_until => None,
                update = self.watcher.next() => Some(update?),
            };
            let Some(update) = update else {
                self.good_until = None;
                continue;
            };
            if let Update::Event(recorded) = &*update {
                if let Event::State { state } = &recorded.event {
                    self.last_state_is_over = state.is_over();
                }
                self.is_over = self.last_state_is_over && recorded.seq >= self.opened_at;
            }
            if let Some(update) = self.engine.caller.visible_update(update) {
                return Ok(update);
            }
        }
    }

    async fn check(&mut self) -> Result<()> {
        let allowed = async { self.engine.renewed().await?.listing(&self.id).await };
        match allowed.await {
            Ok(_) => self.good_until = Some(self.engine.good_until()),
            Err(Error::Store(store::Error::Unreachable(_))) => {
                sleep(Duration::from_millis(500)).await
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
