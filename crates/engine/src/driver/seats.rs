//! The pool of this process's open conversations, which enforces each backend's limit on their
//! number.
//!
//! A conversation stays open between its turns only while no other seat needs its permit. A session
//! with more seats than the limit can therefore finish: its seats take turns, and their
//! conversations are rebuilt from the log.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use agents::{BackendRegistry, Conversation};
use futures::future::join_all;
use modes::ContextAlreadySentToSeat;
use protocol::{Agent, SeatId};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use super::{log::LeaseKey, look_ups::SeatLookUps};

pub(super) struct OpenConversation {
    pub conversation: Box<dyn Conversation>,
    pub agent: Agent,
    pub system: String,
    pub seen: ContextAlreadySentToSeat,
    pub look_ups: SeatLookUps,
    /// The size of the system prompt, messages and replies in the conversation so far.
    pub sent_bytes: usize,
    /// The size of the tools' input and output in the conversation so far.
    pub tool_bytes: usize,
    pub permit: OwnedSemaphorePermit,
}

impl OpenConversation {
    /// Closes the conversation and, once its processes have ended, returns its permit (its place
    /// within the backend's limit on open conversations).
    pub async fn close(self) -> OwnedSemaphorePermit {
        self.conversation.close().await;
        self.permit
    }
}

struct IdleConversation {
    session: LeaseKey,
    seat: SeatId,
    open_conversation: OpenConversation,
}

pub(crate) struct SeatConversationPool {
    backends: Arc<BackendRegistry>,
    permits: Mutex<HashMap<String, Arc<Semaphore>>>,
    /// The conversations that are between turns, longest idle first.
    idle: Mutex<Vec<IdleConversation>>,
    became_idle: Notify,
}

impl SeatConversationPool {
    pub fn new(backends: Arc<BackendRegistry>) -> Self {
        Self {
            backends,
            permits: Mutex::default(),
            idle: Mutex::default(),
            became_idle: Notify::new(),
        }
    }

    fn permits(&self, backend: &str) -> Arc<Semaphore> {
        let mut all = self.permits.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || Arc::new(Semaphore::new(self.backends.seats(backend).min(100_000)));
        all.entry(backend.to_owned()).or_insert_with(new).clone()
    }

    /// Returns a permit for a new conversation, closing an idle one if necessary. Calls `on_wait`
    /// if it has to wait for a busy one.
    pub(super) async fn reserve(&self, backend: &str, on_wait: impl Fn()) -> OwnedSemaphorePermit {
        let permits = self.permits(backend);
        loop {
            let became_idle = self.became_idle.notified();
            if let Ok(permit) = permits.clone().try_acquire_owned() {
                return permit;
            }
            if let Some(other) =
                self.remove_first(|idle| idle.open_conversation.agent.backend == backend)
            {
                return other.close().await;
            }
            on_wait();
            tokio::select! {
                Ok(permit) = permits.clone().acquire_owned() => return permit,
                () = became_idle => {}
            }
        }
    }

    pub(super) fn try_reserve(&self, backend: &str) -> Option<OwnedSemaphorePermit> {
        self.permits(backend).try_acquire_owned().ok()
    }

    pub(super) fn has(&self, session: &LeaseKey, seat: &SeatId) -> bool {
        self.idle().iter().any(|idle| idle.session == *session && idle.seat == *seat)
    }

    /// Takes the seat's idle conversation out of the pool, if there is one. A conversation that
    /// fails `can_reuse` is closed instead.
    pub(super) async fn take(
        &self,
        session: &LeaseKey,
        seat: &SeatId,
        can_reuse: impl FnOnce(&OpenConversation) -> bool,
    ) -> Option<OpenConversation> {
        let open_conversation =
            self.remove_first(|idle| idle.session == *session && idle.seat == *seat)?;
        if can_reuse(&open_conversation) {
            return Some(open_conversation);
        }
        drop(open_conversation.close().await);
        None
    }

    pub(super) fn put(&self, session: LeaseKey, seat: SeatId, open_conversation: OpenConversation) {
        self.idle().push(IdleConversation { session, seat, open_conversation });
        self.became_idle.notify_waiters();
    }

    pub(super) async fn close_session(&self, session: &LeaseKey) {
        let own: Vec<IdleConversation> =
            self.idle().extract_if(.., |idle| idle.session == *session).collect();
        join_all(own.into_iter().map(|idle| idle.open_conversation.close())).await;
    }

    fn remove_first(
        &self,
        predicate: impl Fn(&IdleConversation) -> bool,
    ) -> Option<OpenConversation> {
        let mut idle = self.idle();
        let index = idle.iter().position(predicate)?;
        Some(idle.remove(index).open_conversation)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<IdleConversation>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
