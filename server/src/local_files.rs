//! Reading a file or a folder of this machine as context. A server never comes here.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use protocol::{Document, Limits};
use tokio::task::spawn_blocking;

/// The bytes of `path`, or of stdin if it is `-`. Reading stops just past `most`.
pub async fn bytes(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let path = path.to_owned();
    let read = spawn_blocking(move || {
        let source: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(fs::File::open(path)?)
        };
        let mut bytes = Vec::new();
        source.take(most as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    });
    read.await?
}

/// By its own name or, for a link, by its target's.
fn is_secret(path: &Path) -> bool {
    let names = [Ok(path.to_owned()), path.canonicalize()];
    path != Path::new("-")
        && names.iter().flatten().any(|name| documents::has_secret_name(&name.to_string_lossy()))
}

/// The file under `name`, or each file of a folder, but none that looks like a secret.
pub async fn read(
    name: String,
    path: PathBuf,
    options: documents::Options,
    limits: Limits,
) -> Result<Vec<Document>, String> {
    let read = if path.is_dir() {
        spawn_blocking(move || documents::read_folder(&path, &limits, options))
    } else if !options.keeps_keys && is_secret(&path) {
        // A review lists such a file as unread instead.
        return Err(format!(
            "{name} looks like a file of secrets, so nothing was sent or stored. To send it anyway, pipe it to `--context -`."
        ));
    } else {
        let bytes = bytes(&path, limits.file_bytes).await;
        let bytes = bytes.map_err(|error| format!("{name} cannot be read: {error}."))?;
        spawn_blocking(move || {
            documents::read(&name, &bytes, &limits, options).map(|one| vec![one])
        })
    };
    read.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
}
