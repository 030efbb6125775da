//! Putting a change from the user's own files into a request. A server never comes here.

use std::path::PathBuf;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use engine::{Error, Result};
use protocol::{Finding, InvalidInput, Limits, Request};
use review::source::{LocalChange, Source};

use crate::link::Connection;

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> std::result::Result<T, InvalidInput> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    Ok(outcome.map_err(|error| Error::Setup(error.to_string()))??)
}

/// It needs no database yet. `folder` may be relative to the current one.
pub async fn read(
    folder: PathBuf,
    source: Source,
    request: &Request,
    limits: &Limits,
) -> Result<LocalChange> {
    let folder = folder.canonicalize().map_err(|error| {
        InvalidInput::new("folder", format!("{} cannot be read: {error}.", folder.display()))
    })?;
    let limits = limits.clone();
    let branch = request.branch.clone();
    let has_tools = request.tools;
    blocking(move || LocalChange::read(&folder, source, branch, has_tools, &limits)).await
}

/// What earlier reviews have found on the change's branch. A branch whose findings were stored under
/// its former name keeps that name.
pub async fn earlier_findings(
    change: &mut LocalChange,
    is_private: bool,
    link: &Connection,
) -> Result<Vec<Finding>> {
    if let Some(former) = change.former_branch.take() {
        let findings = link.branch_findings(&former, is_private).await?;
        if !findings.is_empty() {
            change.branch = former;
            return Ok(findings);
        }
    }
    link.branch_findings(&change.branch, is_private).await
}

/// Puts `change` in `request`, with the files in which findings' lines are looked for.
pub async fn add_to(
    request: &mut Request,
    mut change: LocalChange,
    earlier: Vec<Finding>,
    limits: &Limits,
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
