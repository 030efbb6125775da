//! A private Postgres cluster in modelrunner's home, on a socket that only its user can reach.
//!
//! Every process that uses the cluster holds a shared lock on `users.lock`. The server is started
//! and stopped under `start.lock`, and the last process to leave stops it.

mod account;
mod binaries;
mod server;

use std::{
    fs, io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use sha2::{Digest, Sha256};
use sqlx::postgres::PgConnectOptions;

use crate::{Error, Result};

const ROLE: &str = "modelrunner";
const PORT: u16 = 5432;
/// A socket's whole path must fit in 104 bytes on macOS.
const MAX_SOCKET_FOLDER_BYTES: usize = 85;

/// This process's registration as a user of the embedded Postgres cluster.
pub(crate) struct EmbeddedPostgresHandle {
    folder: PathBuf,
    socket_folder: PathBuf,
    users_lock: fs::File,
    left: AtomicBool,
}

/// Returns the folders in which the cluster in `folder` keeps its socket and its data.
pub fn private_paths(folder: &Path) -> Vec<PathBuf> {
    let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    vec![socket_folder(&real), real]
}

fn path_digest(path: &Path) -> String {
    Sha256::digest(path.as_os_str().as_encoded_bytes())[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn socket_folder(folder: &Path) -> PathBuf {
    // Postgres parses the socket folder as a comma-separated list, and sqlx needs it as UTF-8.
    let is_usable = folder
        .to_str()
        .is_some_and(|name| name.len() <= MAX_SOCKET_FOLDER_BYTES && !name.contains([',', '"']));
    if is_usable {
        folder.to_owned()
    } else {
        format!("/tmp/modelrunner-{}", path_digest(folder)).into()
    }
}

fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await.map_err(io::Error::other).flatten();
    done.map_err(|error| match error.kind() {
        io::ErrorKind::StorageFull => Error::DiskFull,
        _ => Error::Setup(format!("The embedded Postgres cannot start. {error}")),
    })
}

impl EmbeddedPostgresHandle {
    pub async fn join(folder: PathBuf) -> Result<Arc<Self>> {
        let cluster = Arc::new(run_blocking(move || Self::register(&folder)).await?);
        cluster.ensure_started().await?;
        Ok(cluster)
    }

    fn register(folder: &Path) -> io::Result<Self> {
        let with_path = |error: io::Error| {
            io::Error::new(error.kind(), format!("{}: {error}.", folder.display()))
        };
        let folder = account::prepare_folder(folder).map_err(with_path)?;
        let socket_folder = socket_folder(&folder);
        if socket_folder != folder {
            create_private_folder(&socket_folder)?;
            let metadata = fs::symlink_metadata(&socket_folder)?;
            let owner = fs::metadata(&folder)?.uid();
            if !metadata.is_dir()
                || metadata.mode() & 0o077 != 0
                || ![0, owner].contains(&metadata.uid())
            {
                return Err(io::Error::other(format!(
                    "{} is not private. Remove it.",
                    socket_folder.display()
                )));
            }
            std::os::unix::fs::chown(&socket_folder, Some(owner), None)?;
        }
        let users_lock = fs::File::create(folder.join("users.lock")).map_err(with_path)?;
        users_lock.lock_shared()?;
        Ok(Self { folder, socket_folder, users_lock, left: AtomicBool::new(false) })
    }

    pub fn options(&self) -> PgConnectOptions {
        // Every option is set explicitly, so that the user's `PG*` variables cannot redirect the
        // connection.
        let options = PgConnectOptions::new_without_pgpass()
            .host("localhost")
            .socket(&self.socket_folder)
            .port(PORT);
        options.username(ROLE).database("postgres").ssl_mode(sqlx::postgres::PgSslMode::Disable)
    }

    /// Starts the server unless it is running.
    pub async fn ensure_started(self: &Arc<Self>) -> Result<()> {
        let cluster = self.clone();
        run_blocking(move || {
            let _start_guard = cluster.start_lock()?;
            if cluster.left.load(Ordering::SeqCst) {
                Ok(())
            } else {
                server::ensure_running(&cluster)
            }
        })
        .await
    }

    pub async fn leave(self: &Arc<Self>) {
        let cluster = self.clone();
        let left = run_blocking(move || {
            let _start_guard = cluster.start_lock()?;
            cluster.left.store(true, Ordering::SeqCst);
            cluster.users_lock.unlock()?;
            if cluster.users_lock.try_lock().is_ok() {
                server::stop(&cluster);
                if cluster.socket_folder != cluster.folder {
                    let _ = fs::remove_dir(&cluster.socket_folder);
                }
                cluster.users_lock.unlock()?;
            }
            Ok(())
        });
        if let Err(error) = left.await {
            tracing::warn!(%error, "the embedded Postgres may still be running");
        }
    }

    fn start_lock(&self) -> io::Result<fs::File> {
        let lock = fs::File::create(self.folder.join("start.lock"))?;
        lock.lock()?;
        Ok(lock)
    }
}
