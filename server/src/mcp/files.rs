//! Reads the files that an MCP client on this machine names as context.

use std::path::Path;

use engine::SharedEngineState;
use protocol::{Document, InvalidInput};

use crate::local_files;

/// Reads each path as `--context` does, but refuses any file whose name or contents look like a
/// secret, because an agent chose the file and its user did not.
pub(super) async fn read(
    paths: Vec<String>,
    host: &SharedEngineState,
) -> Result<Vec<Document>, InvalidInput> {
    let config = &host.config;
    let mut all = Vec::new();
    for name in paths {
        let refuse = |reason: String| InvalidInput::new("files", reason);
        let secret =
            || refuse(format!("{name} looks like a secret, so it is not sent to a model."));
        let real = host
            .grantable(&config.expand(Path::new(&name)))
            .map_err(|invalid| refuse(invalid.message))?;
        let path = Path::new(&real);
        if !path.is_file() && !path.is_dir() {
            return Err(refuse(format!("{name} is neither a file nor a folder.")));
        }
        if path.is_file() && [&name, &real].iter().any(|path| documents::has_secret_name(path)) {
            return Err(secret());
        }
        let options = documents::ReadOptions::default();
        let read = local_files::read(name.clone(), path.to_owned(), options, config.limits.clone());
        let documents = read.await.map_err(refuse)?;
        if documents.iter().any(|document| documents::contains_secret(&document.text)) {
            return Err(secret());
        }
        all.extend(documents);
    }
    lookups::bundle_large_context(&mut all, config.limits.context_bytes);
    config.limits.context(&all)?;
    Ok(all)
}
