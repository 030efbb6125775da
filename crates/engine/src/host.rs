//! This machine's resources apart from the database: its settings, backends and sandbox.

use std::{
    fs, io,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use agents::{BackendRegistry, SeatSetup};
use protocol::Agent;
use sandbox::{
    ProcessTempRoot, ResourceLimits, SandboxConfig, SandboxMechanism, SandboxReadablePaths,
};
use tokio::sync::{OnceCell, Semaphore};

use crate::{
    Config, Error, Result,
    backends::BackendStatusCache,
    driver::{PrestartedPrograms, SeatConversationPool},
    worker::readiness::LastRefusedDatabaseWrite,
};

/// The settings, backends and sandbox that all sessions in this process share.
pub struct SharedEngineState {
    pub config: Config,
    pub(crate) backends: Arc<BackendRegistry>,
    pub(crate) seats: SeatConversationPool,
    pub(crate) prestarted: PrestartedPrograms,
    /// The free slots of the worker that runs in this process, if there is one.
    pub(crate) worker_slots: OnceLock<Arc<Semaphore>>,
    pub(crate) last_refused_write: LastRefusedDatabaseWrite,
    scratch: OnceLock<Arc<ProcessTempRoot>>,
    mechanism: OnceCell<SandboxMechanism>,
    pub(crate) statuses: BackendStatusCache,
    /// The search service that an admin has stored, or why it cannot be used.
    pub(crate) stored_search_service:
        std::sync::Mutex<Option<Result<lookups::SearchService, String>>>,
    /// The digest of the stored price table that this process has loaded, or an empty string.
    pub(crate) price_table_digest: tokio::sync::Mutex<String>,
}

impl SharedEngineState {
    /// Creates the state that this process's sessions share, and removes any workspaces (folders in
    /// which seats work) that a crash left behind.
    pub fn new(config: Config) -> Result<Arc<Self>> {
        let backends = BackendRegistry::new(&config.env, config.backends.clone());
        let backends = backends.map(Arc::new).map_err(|reason| {
            Error::Setup(format!("{}: {reason}", config.home.join("config.toml").display()))
        })?;
        let host = Self {
            seats: SeatConversationPool::new(backends.clone()),
            prestarted: PrestartedPrograms::default(),
            worker_slots: OnceLock::new(),
            backends,
            config,
            last_refused_write: LastRefusedDatabaseWrite::default(),
            scratch: OnceLock::new(),
            mechanism: OnceCell::new(),
            statuses: BackendStatusCache::default(),
            stored_search_service: std::sync::Mutex::default(),
            price_table_digest: tokio::sync::Mutex::default(),
        };
        ProcessTempRoot::remove_abandoned(&host.run_folder())
            .map_err(|error| host.unusable_home(&error))?;
        Ok(Arc::new(host))
    }

    /// Ends the agent CLIs that were started for a session that never ran. Call this before the
    /// process exits.
    pub fn end_unused_programs(&self) {
        self.prestarted.end_all();
    }

    /// Whether this process has a worker that could take a session with `spec` at once.
    pub(crate) fn has_free_worker_for(&self, spec: &protocol::SessionSpec) -> bool {
        let allowed = &self.config.worker.backends;
        self.worker_slots.get().is_some_and(|slots| slots.available_permits() > 0)
            && (allowed.is_empty() || spec.backends().iter().all(|name| allowed.contains(name)))
    }

    fn run_folder(&self) -> PathBuf {
        self.config.home.join("run")
    }

    /// Returns the folder for the session's turns that could not be stored in the database.
    pub(crate) fn unsaved_folder(&self, id: &protocol::SessionId) -> PathBuf {
        self.config.home.join("unsaved").join(id.as_str())
    }

    /// Removes the unsaved turns of sessions that have been permanently deleted.
    pub(crate) async fn remove_unsaved(&self, ids: &[protocol::SessionId]) {
        for id in ids {
            let _ = tokio::fs::remove_dir_all(self.unsaved_folder(id)).await;
        }
    }

    fn unusable_home(&self, error: &io::Error) -> Error {
        let home = self.config.home.display();
        Error::Setup(format!(
            "modelrunner cannot write in {home}: {error}. Mend that, or set MODELRUNNER_HOME."
        ))
    }

    pub(crate) fn scratch(&self) -> Result<Arc<ProcessTempRoot>> {
        if let Some(scratch) = self.scratch.get() {
            return Ok(scratch.clone());
        }
        let scratch = ProcessTempRoot::open(&self.run_folder())
            .map_err(|error| self.unusable_home(&error))?;
        Ok(self.scratch.get_or_init(|| scratch).clone())
    }

    /// Returns the random id of this machine's modelrunner home folder, creating the id if
    /// necessary. A session whose seats may read local paths records this id, because the paths
    /// mean nothing on another machine.
    pub(crate) fn id(&self) -> Result<String> {
        let file = self.config.home.join("id");
        let read_or_create = || {
            let home_lock = fs::File::open(&self.config.home)?;
            home_lock.lock()?;
            if !fs::metadata(&file).is_ok_and(|metadata| metadata.len() > 0) {
                fs::write(&file, format!("{:032x}", fastrand::u128(..)))?;
            }
            fs::read_to_string(&file)
        };
        read_or_create().map_err(|error| self.unusable_home(&error))
    }

    /// Returns the paths that no seat may read, whatever it was granted.
    pub(crate) fn private_paths(&self) -> Vec<PathBuf> {
        let logins = self.backends.login_folders().into_iter();
        let own = [
            self.config.home.clone(),
            self.run_folder(),
            self.config.home.join("config.toml"),
            self.config.secret_file(),
        ];
        logins.chain(own).chain(store::private_paths(&self.config.postgres_folder())).collect()
    }

    /// Returns this machine's sandbox mechanism, or an error that says why there is none and how to
    /// fix that.
    pub async fn sandbox(&self) -> std::result::Result<SandboxMechanism, String> {
        let configured = self.config.sandbox.mechanism.clone();
        let detect = || async {
            tokio::task::spawn_blocking(move || SandboxMechanism::detect(configured.as_deref()))
                .await
                .map_err(|e| e.to_string())?
        };
        self.mechanism.get_or_try_init(detect).await.cloned()
    }

    /// Returns the sandbox for a seat that may read `granted`.
    pub(crate) async fn confinement(&self, granted: Vec<PathBuf>) -> Result<SandboxConfig> {
        let mechanism = self.sandbox().await.map_err(Error::Setup)?;
        let home = self.config.env.home();
        let private = self.private_paths();
        let survey = tokio::task::spawn_blocking(move || {
            SandboxReadablePaths::survey(&granted, home.as_deref(), &private)
        })
        .await;
        let view =
            Arc::new(survey.map_err(|error| error.to_string()).flatten().map_err(Error::Setup)?);
        let limits = &self.config.limits;
        let bounds = ResourceLimits {
            processes: limits.sandbox_processes,
            memory_bytes: limits.sandbox_memory_bytes,
            file_bytes: limits.sandbox_file_bytes,
        };
        Ok(SandboxConfig { mechanism, view, bounds, project: sandbox::ProjectAccess::default() })
    }

    /// Returns a setup for `agent` with no system prompt and no tools.
    pub(crate) fn bare_setup(&self, agent: &Agent) -> Result<SeatSetup> {
        Ok(SeatSetup {
            agent: self.with_default_model(agent),
            system: String::new(),
            search: false,
            look_ups: None,
            shell: None,
            bare_confinement: None,
            is_offline: false,
            scratch: self.scratch()?,
            line_bytes: self.config.limits.line_bytes,
        })
    }
}
