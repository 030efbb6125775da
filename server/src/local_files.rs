//! Reads a local file or folder as context. Requests to the web server never reach this module.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use protocol::{ConfiguredLimits, Document};
use tokio::task::spawn_blocking;

/// Reads the file at `path`, or stdin if it is `-`. Reading stops one byte past `max_bytes`, so
/// that the caller can tell that the input is too large.
pub async fn bytes(path: &Path, max_bytes: usize) -> io::Result<Vec<u8>> {
    let path = path.to_owned();
    let read = spawn_blocking(move || {
        let source: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(fs::File::open(path)?)
        };
        let mut bytes = Vec::new();
        source.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    });
    read.await?
}

/// Returns whether the file's name, or the name of a symbolic link's target, suggests a secret.
fn is_secret(path: &Path) -> bool {
    let names = [Ok(path.to_owned()), path.canonicalize()];
    path != Path::new("-")
        && names.iter().flatten().any(|name| documents::has_secret_name(&name.to_string_lossy()))
}

/// Reads a file as a document called `name`, or reads each file of a folder. Files that look like
/// secrets are refused or skipped, unless `options` says to keep them.
pub async fn read(
    name: String,
    path: PathBuf,
    options: documents::ReadOptions,
    limits: ConfiguredLimits,
) -> Result<Vec<Document>, String> {
    let read = if path.is_dir() {
        spawn_blocking(move || documents::read_folder(&path, &limits, options))
    } else if !options.keeps_keys && is_secret(&path) {
        // The files of a change under review do not pass through here. A review lists a file of
        // secrets as unread instead of failing.
        return Err(format!(
            "{name} looks like a file of secrets, so nothing was sent or stored. To send it anyway, pipe it to `--context -`."
        ));
    } else {
        let bytes = bytes(&path, limits.file_bytes).await;
        let bytes = bytes.map_err(|error| format!("{name} cannot be read: {error}."))?;
        spawn_blocking(move || {
            documents::read(&name, &bytes, &limits, options).map(|document| vec![document])
        })
    };
    read.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
}
