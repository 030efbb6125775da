//! The use cases, and the worker that runs sessions.
//!
//! Pages, routes and commands only translate requests into calls on [`Engine`], so each access
//! check exists once. The engine starts, steers and reads sessions itself, and has accessors for
//! the other groups of use cases.

mod access;
mod activity;
mod archive;
mod attachments;
mod backends;
mod background;
mod batch;
mod config;
mod confirmation;
mod database;
mod driver;
mod error;
mod estimate;
mod feed;
mod fork;
mod grants;
mod guest;
mod host;
mod idempotency;
mod images;
pub mod legacy;
mod look_up_notices;
mod networks;
mod project;
mod queries;
mod reads;
mod rejoin;
mod reviews;
mod runner;
mod seating;
mod snapshots;
mod start;
mod steer;
mod study;
mod team;
mod upgrade;
mod web;
mod webhooks;
mod worker;

use std::sync::Arc;

use protocol::SessionId;
use sha2::{Digest, Sha256};
use store::Store;

pub use self::{
    access::{Caller, RequestCredentials, SignedInUser},
    archive::ArchiveManager,
    backends::BackendManager,
    config::Config,
    database::{DatabaseChoice, DatabasePurpose},
    error::{Error, Result},
    feed::SessionFeed,
    grants::ValidatedRequest,
    host::SharedEngineState,
    idempotency::{IdempotencyKey, new_form_key},
    queries::is_latest,
    reviews::{host_error, host_of, posting_error, token_for},
    runner::RunnerSubagentManager,
    start::{RunLocation, StartedSession},
    study::StudyManager,
    team::{
        AccountForNewIdentity, AccountHoldings, AccountManager, COOKIE_LIFETIME, OidcSettings,
        SIGN_ON_LIFETIME, SignInSettings, SignOnIdentity,
    },
    web::SearchServiceDescription,
    webhooks::WebhookManager,
    worker::{Lease, Worker},
};
pub use agents::HostedProvider;
pub use store::{DatabaseLocation, ServerRecord, SessionStreamPosition};

/// The entry point to the use cases, bound to one caller whose rights it enforces.
#[derive(Clone)]
pub struct Engine {
    host: Arc<SharedEngineState>,
    store: Store,
    caller: Arc<Caller>,
}

impl Engine {
    pub async fn open(
        host: Arc<SharedEngineState>,
        database: DatabaseLocation,
        caller: Caller,
    ) -> Result<Self> {
        let store = Store::open(database).await?;
        host.load_backends(&store).await?;
        let engine = Self { host, store, caller: Arc::new(caller) };
        if let Err(error) = engine.upgrade_sessions().await {
            engine.close().await;
            return Err(error);
        }
        // Marking the sessions of dead commands as interrupted fails on a full disk. The error is
        // ignored, so that sessions can still be read.
        let _ = engine.worker().notice_dead_commands().await;
        Ok(engine)
    }

    /// Closes the database connections. Call this before the process exits, so that the embedded
    /// Postgres can stop.
    pub async fn close(&self) {
        self.store.close().await;
    }

    pub fn has_embedded_database(&self) -> bool {
        self.store.is_embedded()
    }

    pub fn host(&self) -> &SharedEngineState {
        &self.host
    }

    pub fn archive(&self) -> ArchiveManager<'_> {
        ArchiveManager { engine: self }
    }

    pub fn backends(&self) -> BackendManager<'_> {
        BackendManager { engine: self }
    }

    pub fn team(&self) -> AccountManager<'_> {
        AccountManager { engine: self }
    }

    pub fn webhooks(&self) -> WebhookManager<'_> {
        WebhookManager { engine: self }
    }

    pub fn studies(&self) -> StudyManager<'_> {
        StudyManager { engine: self }
    }

    pub fn runners(&self) -> RunnerSubagentManager<'_> {
        RunnerSubagentManager { engine: self }
    }

    pub fn legacy(&self) -> legacy::LegacyHttpApiService<'_> {
        legacy::LegacyHttpApiService { engine: self }
    }

    pub fn worker(&self) -> Worker {
        Worker { host: self.host.clone(), store: self.store.clone() }
    }

    async fn lock(&self, id: &SessionId) -> Result<store::SessionTransaction> {
        self.store.sessions().lock(id).await?.ok_or_else(|| Error::no_session(id))
    }
}

/// Returns the SHA-256 digest of `bytes`, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
