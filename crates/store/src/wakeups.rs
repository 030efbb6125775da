//! Each process's dedicated connection, which listens for notifications and holds the advisory lock
//! that shows that the process is alive.
//!
//! A notification only says that something may have changed. Notifications can be lost, so code
//! that waits for one also polls.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use protocol::SessionId;
use sqlx::{
    PgConnection, PgPool,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::{Result, embedded::EmbeddedPostgresHandle, groups::StreamStore};

pub(crate) const EVENTS_CHANNEL: &str = "modelrunner_events";
/// The notification channel for new deltas. The payload is the sender's process key followed by
/// session ids, separated by spaces.
pub(crate) const DELTAS_CHANNEL: &str = "modelrunner_deltas";
pub(crate) const ACCESS_CHANNEL: &str = "modelrunner_access";
/// The first key of the two-key advisory lock that every process holds. The second is the process's
/// own key.
const PRESENCE_LOCK_CLASS: i32 = 0x6d72_756e;

/// A signal that fires when a session has new updates. A signal that fires while nobody is waiting
/// is kept for the next wait.
pub struct SessionUpdateSignal {
    notify: Notify,
    for_deltas: bool,
}

impl SessionUpdateSignal {
    pub async fn wait(&self, max_wait: Duration) {
        let _ = tokio::time::timeout(max_wait, self.notify.notified()).await;
    }
}

/// The subscribers in this process, to which the listening connection passes its notifications.
#[derive(Default)]
pub(crate) struct NotificationSubscribers {
    by_session: Mutex<HashMap<String, Vec<Weak<SessionUpdateSignal>>>>,
    access: watch::Sender<()>,
}

impl StreamStore<'_> {
    /// Returns a receiver that is notified whenever someone may have lost the right to read
    /// something.
    pub fn access_changes(self) -> watch::Receiver<()> {
        self.store.shared.wakeups.access.subscribe()
    }

    /// Returns a signal that fires for each new event of the session.
    pub fn wakeup(self, id: &SessionId) -> Arc<SessionUpdateSignal> {
        self.store.shared.wakeups.subscribe(id, false)
    }
}

impl NotificationSubscribers {
    pub async fn start(
        options: PgConnectOptions,
        key: i32,
        cluster: Option<Arc<EmbeddedPostgresHandle>>,
        closed: CancellationToken,
    ) -> Result<Arc<Self>> {
        let pool = PgPoolOptions::new()
            .max_connections(1)
            .acquire_timeout(Duration::from_secs(2))
            .connect_lazy_with(options);
        let mut listener = Some(listen(&pool, key).await?);
        let wakeups = Arc::new(Self::default());
        let subscribers = wakeups.clone();
        tokio::spawn(closed.run_until_cancelled_owned(async move {
            loop {
                if let Some(mut listener) = listener.take() {
                    while let Ok(Some(notification)) = listener.try_recv().await {
                        match notification.channel() {
                            ACCESS_CHANNEL => subscribers.access.send_replace(()),
                            // This process has already passed its own deltas directly to its
                            // watchers.
                            DELTAS_CHANNEL
                                if notification.payload().starts_with(&format!("{key} ")) => {}
                            channel => {
                                for id in notification.payload().split(' ') {
                                    subscribers.wake(id, channel == DELTAS_CHANNEL);
                                }
                            }
                        }
                    }
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
                if let Some(cluster) = &cluster
                    && let Err(error) = cluster.ensure_started().await
                {
                    tracing::warn!("{error}");
                    tokio::time::sleep(Duration::from_secs(3)).await;
                }
                listener = listen(&pool, key).await.ok();
                // A notification about access may have been missed while the connection was down.
                subscribers.access.send_replace(());
            }
        }));
        Ok(wakeups)
    }

    pub fn subscribe(&self, id: &SessionId, for_deltas: bool) -> Arc<SessionUpdateSignal> {
        let wakeup = Arc::new(SessionUpdateSignal { notify: Notify::new(), for_deltas });
        let mut by_session = self.lock_subscribers();
        by_session.retain(|_, waiting| {
            waiting.retain(|wakeup| wakeup.strong_count() > 0);
            !waiting.is_empty()
        });
        by_session.entry(id.to_string()).or_default().push(Arc::downgrade(&wakeup));
        wakeup
    }

    fn wake(&self, id: &str, is_delta: bool) {
        for wakeup in
            self.lock_subscribers().get(id).into_iter().flatten().filter_map(Weak::upgrade)
        {
            if wakeup.for_deltas || !is_delta {
                wakeup.notify.notify_one();
            }
        }
    }

    fn lock_subscribers(&self) -> MutexGuard<'_, HashMap<String, Vec<Weak<SessionUpdateSignal>>>> {
        self.by_session.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn listen(pool: &PgPool, key: i32) -> Result<PgListener> {
    let mut listener = PgListener::connect_with(pool).await?;
    // An automatic reconnection would not take the advisory lock again.
    listener.eager_reconnect(false);
    listener.listen_all([EVENTS_CHANNEL, DELTAS_CHANNEL, ACCESS_CHANNEL]).await?;
    sqlx::query("select pg_advisory_lock($1, $2)")
        .bind(PRESENCE_LOCK_CLASS)
        .bind(key)
        .execute(&mut listener)
        .await?;
    Ok(listener)
}

/// Whether the process with `key` still has its connection. Postgres releases a process's advisory
/// lock as soon as the process dies.
pub(crate) async fn is_alive(db: &mut PgConnection, key: i32) -> Result<bool> {
    let free = sqlx::query_scalar("select pg_try_advisory_xact_lock_shared($1, $2)");
    let free: bool = free.bind(PRESENCE_LOCK_CLASS).bind(key).fetch_one(db).await?;
    Ok(!free)
}
