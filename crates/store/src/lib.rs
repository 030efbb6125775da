//! All of modelrunner's SQL, the job queue, and the Postgres that needs no set-up.
//!
//! A session changes only through [`SessionTransaction`], under its row lock. That is what numbers its events
//! without gaps and keeps a worker that has lost the session from writing to it.

mod accounts;
mod audit;
mod backends;
mod backgrounds;
mod backup;
mod comments;
mod create;
mod credentials;
mod deltas;
mod embedded;
mod error;
mod feed;
mod findings;
mod forks;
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
mod spending;
mod studies;
mod terms;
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
    accounts::NotAdded,
    backends::BackendRecord,
    backgrounds::SessionBackground,
    backup::Restored,
    create::{Batch, IdempotencyRecord, Ownership},
    credentials::{Credential, CredentialKind, NewCredential},
    deltas::DeltaBatch,
    embedded::private_paths,
    error::{Error, Result},
    feed::{Cursor, Watcher},
    findings::{Branch, FindingRow},
    legacy_jobs::LegacyJob,
    listings::ListPosition,
    locked::{LeaseHolder, SessionTransaction},
    outside::{Occupant, occupant},
    pace::Pace,
    queue::{JobHandler, SANDBOX_NEED, home_need, needs},
    search::{SearchPosition, SearchResults},
    sent_forms::FormState,
    servers::ServerRecord,
    viewer::Viewer,
    wakeups::Wakeup,
    workers::WorkerRecord,
};
use self::{embedded::Cluster, feed::Feeds, wakeups::Wakeups};

static MIGRATIONS: sqlx::migrate::Migrator = sqlx::migrate!("../../migrations");

const CONNECT_WITHIN: Duration = Duration::from_secs(5);
/// A process that is frozen inside a transaction must not keep its session locked. And at the
/// default page cost, which suits a spinning disk, a search reads every session to check a few.
const SETTINGS: &str =
    "set idle_in_transaction_session_timeout = '8s'; set jit = off; set random_page_cost = 1.1";

#[derive(Clone)]
pub enum Database {
    /// `setting` is where `url` came from, for an error to name.
    Outside { url: String, setting: &'static str },
    /// A private cluster in this folder.
    Embedded(PathBuf),
}

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    shared: Arc<Shared>,
}

struct Shared {
    /// Names this process to the others. It holds the advisory lock with this key.
    key: i32,
    cluster: Option<Arc<Cluster>>,
    wakeups: Arc<Wakeups>,
    feeds: Feeds,
    outbox: deltas::Outbox,
    load: Arc<pace::Load>,
    closed: CancellationToken,
}

impl Store {
    /// Connects, starting the embedded Postgres if need be, and brings the schema up to date.
    pub async fn open(database: Database) -> Result<Self> {
        let (options, setting, cluster) = match database {
            Database::Outside { url, setting } => {
                let advice = format!(
                    "{setting} is not a Postgres address. Write it like \
                     postgres://user:password@host/database, or unset it."
                );
                (outside::options(&url).ok_or(Error::Setup(advice))?, setting, None)
            }
            Database::Embedded(folder) => {
                let cluster = Cluster::join(folder).await?;
                (cluster.options(), "MODELRUNNER_HOME", Some(cluster))
            }
        };
        // Statements carry transcript text, which never goes to a log.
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
        cluster: Option<Arc<Cluster>>,
    ) -> Result<Self> {
        let mut first = match cluster {
            Some(_) => outside::connect(&options, setting).await?,
            None => outside::connect_unpooled(&options, setting).await?,
        };

        let pool = PgPoolOptions::new()
            .max_connections(10)
            .idle_timeout(Duration::from_secs(60))
            .acquire_timeout(CONNECT_WITHIN)
            .after_connect(|connection, _| {
                Box::pin(async { connection.execute(SETTINGS).await.map(drop) })
            })
            .connect_lazy_with(options.clone());

        // Closing the connection releases the lock.
        first.execute("select pg_advisory_lock(hashtext('modelrunner migrations'))").await?;
        let migrated = async {
            MIGRATIONS.run(&mut first).await?;
            queue::migrate(&pool).await?;
            search::index_older_sessions(&pool).await
        };
        if let Err(error) = migrated.await {
            return Err(error::missing_rights(&pool).await.unwrap_or(error));
        }
        first.close().await?;

        let key = fastrand::i32(1..);
        let closed = CancellationToken::new();
        let wakeups = Wakeups::start(options, key, cluster.clone(), closed.clone()).await?;
        Ok(Self {
            pool,
            shared: Arc::new(Shared {
                key,
                cluster,
                wakeups,
                feeds: Feeds::default(),
                outbox: Default::default(),
                load: pace::Load::new(),
                closed,
            }),
        })
    }

    pub fn is_embedded(&self) -> bool {
        self.shared.cluster.is_some()
    }

    /// The last process to close the embedded Postgres stops it.
    pub async fn close(&self) {
        self.shared.closed.cancel();
        let _ = tokio::time::timeout(Duration::from_secs(1), self.pool.close()).await;
        if let Some(cluster) = &self.shared.cluster {
            cluster.leave().await;
        }
    }

    /// The server's version, which also shows that it answers.
    pub async fn version(&self) -> Result<String> {
        let version: String =
            sqlx::query_scalar("show server_version").fetch_one(&self.pool).await?;
        Ok(version.split(' ').next().unwrap_or_default().to_owned())
    }
}
