//! All of modelrunner's SQL, the job queue, and the embedded Postgres that needs no set-up.
//!
//! A session changes only through [`SessionTransaction`], under its row lock. The lock lets events
//! be numbered without gaps, and stops a worker that has lost its lease from writing.

mod accounts;
mod audit;
mod backends;
mod backgrounds;
mod backup;
mod code_hosts;
mod comments;
mod create;
mod credentials;
mod deltas;
mod embedded;
mod error;
mod feed;
mod findings;
mod forks;
mod groups;
mod identities;
mod legacy_jobs;
mod listings;
mod locked;
mod metadata;
mod outside;
mod pace;
mod personal_data;
mod presets;
mod queue;
mod reads;
mod recovery;
mod retention;
mod search;
mod sent_forms;
mod servers;
mod shares;
mod snapshots;
mod spending;
mod studies;
mod terms;
mod time;
mod upgrade;
mod uploads;
mod viewer;
mod wakeups;
mod webhooks;
mod words;
mod workers;

use std::{path::PathBuf, sync::Arc, time::Duration};

use sqlx::{
    ConnectOptions, Connection, Executor, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio_util::sync::CancellationToken;

pub use self::{
    accounts::AddAccountError,
    backends::{StoredBackendSettings, StoredSearchService},
    backgrounds::StoredPersonalBackground,
    backup::RestoreReport,
    code_hosts::StoredCodeHostToken,
    create::{IdempotencyRecord, NewSessionsTransaction, OwnerAndPrivacy},
    credentials::{AccessCredential, CredentialKind, NewCredential},
    deltas::StreamDeltaBatch,
    embedded::private_paths,
    error::{Error, Result},
    feed::{SessionStreamPosition, SessionSubscription},
    findings::{FindingRow, LockedReviewBranch},
    legacy_jobs::LegacyJob,
    listings::ListPosition,
    locked::{LeaseHolderKind, SessionTransaction},
    outside::{ProgramOwningDatabase, detect_database_owner},
    pace::StreamThrottle,
    queue::{JobHandler, SANDBOX_NEED, home_need, needs},
    search::{SearchPageCursor, SearchResults},
    sent_forms::FormSubmissionState,
    servers::ServerRecord,
    snapshots::FileVersion,
    viewer::Viewer,
    wakeups::SessionUpdateSignal,
    workers::WorkerRecord,
};
use self::{
    embedded::EmbeddedPostgresHandle, feed::SessionBroadcasters, wakeups::NotificationSubscribers,
};

static MIGRATIONS: sqlx::migrate::Migrator = sqlx::migrate!("../../migrations");

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The settings for every pooled connection. The timeout stops a process that freezes inside a
/// transaction from keeping its session locked. The page cost is lowered because the default suits
/// a spinning disk, and makes a search scan every session in order to check a few.
const CONNECTION_SETTINGS: &str =
    "set idle_in_transaction_session_timeout = '8s'; set jit = off; set random_page_cost = 1.1";

/// The Postgres database to connect to.
#[derive(Clone)]
pub enum DatabaseLocation {
    /// An external Postgres server. `setting` names where `url` was configured, for error messages.
    Outside { url: String, setting: &'static str },
    /// A private Postgres server that modelrunner starts itself, with its data in this folder.
    Embedded(PathBuf),
}

/// A handle to the database. Clones share one connection pool.
#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    shared: Arc<SharedStoreState>,
}

struct SharedStoreState {
    /// A random number that identifies this process to others. The process holds an advisory lock
    /// on this key while it is alive.
    key: i32,
    cluster: Option<Arc<EmbeddedPostgresHandle>>,
    wakeups: Arc<NotificationSubscribers>,
    feeds: SessionBroadcasters,
    outbox: deltas::DeltaWriteQueue,
    load: Arc<pace::StreamingLoadMeter>,
    closed: CancellationToken,
}

impl Store {
    /// Connects, starting the embedded Postgres if need be, and brings the schema up to date.
    pub async fn open(database: DatabaseLocation) -> Result<Self> {
        let (options, setting, cluster) = match database {
            DatabaseLocation::Outside { url, setting } => {
                let advice = format!(
                    "{setting} is not a Postgres address. Write it like \
                     postgres://user:password@host/database, or unset it."
                );
                (outside::options(&url).ok_or(Error::Setup(advice))?, setting, None)
            }
            DatabaseLocation::Embedded(folder) => {
                let cluster = EmbeddedPostgresHandle::join(folder).await?;
                (cluster.options(), "MODELRUNNER_HOME", Some(cluster))
            }
        };
        // Statement logging is off because statements contain transcript text, which must not be
        // logged.
        let options = options.application_name("modelrunner").disable_statement_logging();
        let opened = Self::connect(options, setting, cluster.clone()).await;
        if let (Err(_), Some(cluster)) = (&opened, cluster) {
            cluster.leave().await;
        }
        opened
    }

    async fn connect(
        options: PgConnectOptions,
        setting: &str,
        cluster: Option<Arc<EmbeddedPostgresHandle>>,
    ) -> Result<Self> {
        let mut connection = match cluster {
            Some(_) => outside::connect(&options, setting).await?,
            None => outside::connect_unpooled(&options, setting).await?,
        };

        let pool = PgPoolOptions::new()
            .max_connections(10)
            .idle_timeout(Duration::from_secs(60))
            .acquire_timeout(CONNECT_TIMEOUT)
            .after_connect(|connection, _| {
                Box::pin(async { connection.execute(CONNECTION_SETTINGS).await.map(drop) })
            })
            .connect_lazy_with(options.clone());

        // Closing the connection releases the lock.
        connection.execute("select pg_advisory_lock(hashtext('modelrunner migrations'))").await?;
        let migrated = async {
            MIGRATIONS.run(&mut connection).await?;
            queue::migrate(&pool).await?;
            search::index_older_sessions(&pool).await
        };
        let key = fastrand::i32(1..);
        let closed = CancellationToken::new();
        let stop_listening = closed.clone().drop_guard();
        let listening =
            NotificationSubscribers::start(options, key, cluster.clone(), closed.clone());
        let (migrated, wakeups) = tokio::join!(migrated, listening);
        if let Err(error) = migrated {
            return Err(error::missing_rights(&pool).await.unwrap_or(error));
        }
        let wakeups = wakeups?;
        connection.close().await?;
        stop_listening.disarm();
        Ok(Self {
            pool,
            shared: Arc::new(SharedStoreState {
                key,
                cluster,
                wakeups,
                feeds: SessionBroadcasters::default(),
                outbox: Default::default(),
                load: pace::StreamingLoadMeter::new(),
                closed,
            }),
        })
    }

    pub fn is_embedded(&self) -> bool {
        self.shared.cluster.is_some()
    }

    /// Closes the connections. The last process to close the embedded Postgres also stops it.
    pub async fn close(&self) {
        self.shared.closed.cancel();
        let _ = tokio::time::timeout(Duration::from_secs(1), self.pool.close()).await;
        if let Some(cluster) = &self.shared.cluster {
            cluster.leave().await;
        }
    }

    /// Returns the Postgres server's version. The call also serves as a health check.
    pub async fn version(&self) -> Result<String> {
        let version: String =
            sqlx::query_scalar("show server_version").fetch_one(&self.pool).await?;
        Ok(version.split(' ').next().unwrap_or_default().to_owned())
    }
}
