//! Reads a change from the user's working tree into a review request. Requests to the web server
//! never reach this module.

use std::path::PathBuf;

use engine::{Error, Result};
use protocol::{ConfiguredLimits, Finding, InvalidInput, Request, SnapshotFile};
use review::source::{ChangeSource, LocalChange, ReviewScope};

use crate::link::EngineConnection;

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> std::result::Result<T, InvalidInput> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    Ok(outcome.map_err(|error| Error::Internal(error.to_string()))??)
}

/// Reads the change from `folder`, which may be a relative path. This needs no database.
pub async fn read(
    folder: PathBuf,
    source: ChangeSource,
    request: &Request,
    limits: &ConfiguredLimits,
) -> Result<LocalChange> {
    let folder = folder.canonicalize().map_err(|error| {
        InvalidInput::new("folder", format!("{} cannot be read: {error}.", folder.display()))
    })?;
    let limits = limits.clone();
    let scope = ReviewScope::of(request)?;
    let mut change = blocking(move || LocalChange::read(&folder, source, scope, &limits)).await?;
    change.checkout.local_root = change.root.to_str().map(str::to_owned);
    Ok(change)
}

/// Returns every file that a review of the uncommitted changes with `--tools` would copy.
pub async fn all_files(root: PathBuf, limits: &ConfiguredLimits) -> Result<Vec<SnapshotFile>> {
    let limits = limits.clone();
    blocking(move || review::source::files_of_working_tree(&root, &limits)).await
}

/// Returns the findings of earlier reviews of the change's branch. If findings are stored under the
/// branch's former name, `change` is switched to that name.
pub async fn earlier_findings(
    change: &mut LocalChange,
    is_private: bool,
    connection: &EngineConnection,
) -> Result<Vec<Finding>> {
    if let Some(former) = change.former_branch.take() {
        let findings = connection.branch_findings(&former, is_private).await?;
        if !findings.is_empty() {
            change.branch = former;
            return Ok(findings);
        }
    }
    connection.branch_findings(&change.branch, is_private).await
}

/// Adds `change` to `request`, with the list of the repository's files. Only the files that are not
/// yet stored behind `connection` are read. It is `None` if there is no database yet.
pub async fn add_to(
    request: &mut Request,
    mut change: LocalChange,
    earlier: Vec<Finding>,
    connection: Option<&EngineConnection>,
    limits: &ConfiguredLimits,
) -> Result<()> {
    let limits = limits.clone();
    let mut change =
        blocking(move || change.list_files(&earlier, &limits).map(|()| change)).await?;
    let listed = &change.checkout.snapshot;
    let missing = match connection.filter(|_| !listed.is_empty()) {
        Some(connection) => connection.missing_files(listed.clone()).await?,
        None => (0..listed.len()).collect(),
    };
    let change = blocking(move || change.read_files(&missing).map(|()| change));
    let LocalChange { checkout, images, branch, .. } = change.await?;
    request.context.extend(images);
    request.checkout = Some(checkout);
    request.branch = Some(branch);
    Ok(())
}
