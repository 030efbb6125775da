//! Reads a change from the user's working tree into a review request. Requests to the web server
//! never reach this module.

use std::path::PathBuf;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use engine::{Error, Result};
use protocol::{ConfiguredLimits, Finding, InvalidInput, Request};
use review::source::{ChangeSource, LocalChange};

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
    let branch = request.branch.clone();
    let has_tools = request.tools;
    blocking(move || LocalChange::read(&folder, source, branch, has_tools, &limits)).await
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

/// Adds `change` to `request`, with an archive of the files in which the lines of findings will be
/// located.
pub async fn add_to(
    request: &mut Request,
    mut change: LocalChange,
    earlier: Vec<Finding>,
    limits: &ConfiguredLimits,
) -> Result<()> {
    let limits = limits.clone();
    let has_tools = request.tools;
    let change = blocking(move || {
        let archive = change.archive(&earlier, has_tools, &limits)?;
        change.checkout.archive = archive.map(|zip| BASE64_STANDARD.encode(zip));
        Ok(change)
    });
    let LocalChange { checkout, images, branch, .. } = change.await?;
    request.context.extend(images);
    request.checkout = Some(checkout);
    request.branch = Some(branch);
    Ok(())
}
