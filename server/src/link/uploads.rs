//! Sends a server the files of a repository or a folder ahead of the request that names them. They
//! go in batches, and only if the server lacks them, so their total is not bound by one request.

use engine::Result;
use protocol::{SnapshotFile, SnapshotFiles, api::MissingFiles};
use reqwest::Method;
use serde_json::json;

use super::{EngineConnection, RemoteServerClient};

/// The approximate size of one upload, which is well within the usual limits of proxies.
const BATCH_BYTES: usize = 4_000_000;

impl EngineConnection {
    /// Returns the indexes of the members of `files` that this user has not stored yet.
    pub async fn missing_files(&self, files: Vec<SnapshotFile>) -> Result<Vec<usize>> {
        match self {
            Self::Local(engine) => engine.missing_files(files).await,
            Self::Remote(remote) => remote.missing_files(files).await,
        }
    }
}

impl RemoteServerClient {
    async fn missing_files(&self, files: Vec<SnapshotFile>) -> Result<Vec<usize>> {
        let count = files.len();
        let body = Some(json!(SnapshotFiles { files }));
        let MissingFiles { mut missing } = self.call(Method::POST, "uploads/missing", body).await?;
        missing.retain(|index| *index < count);
        Ok(missing)
    }

    /// Takes the contents out of those `files` that have a digest, and uploads the ones that the
    /// server lacks.
    pub(super) async fn upload(&self, files: Vec<&mut SnapshotFile>) -> Result<()> {
        let mut named = Vec::new();
        let mut whole = Vec::new();
        for file in files.into_iter().filter(|file| file.has_contents() && !file.digest.is_empty())
        {
            whole.push(file.take_contents());
            named.push(file.clone());
        }
        if named.is_empty() {
            return Ok(());
        }
        let mut batch = Vec::new();
        let mut batch_bytes = 0;
        for index in self.missing_files(named).await? {
            let file = std::mem::take(&mut whole[index]);
            if batch_bytes + file.sent_bytes() > BATCH_BYTES {
                self.upload_batch(std::mem::take(&mut batch)).await?;
                batch_bytes = 0;
            }
            batch_bytes += file.sent_bytes() + file.path.len();
            batch.push(file);
        }
        self.upload_batch(batch).await
    }

    async fn upload_batch(&self, files: Vec<SnapshotFile>) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        self.create::<serde_json::Value>("uploads", json!(SnapshotFiles { files })).await.map(drop)
    }
}

/// Returns the files of the folders in `context`.
pub(super) fn files_in(context: &mut [protocol::Document]) -> Vec<&mut SnapshotFile> {
    context.iter_mut().flat_map(|document| &mut document.files).collect()
}
