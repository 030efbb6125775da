//! The files that an agent on this machine names as context.

use std::path::Path;

use engine::Host;
use protocol::{Document, InvalidInput};

use crate::local_files;

/// Reads each path as `--context` does. A file that a folder would leave out as a secret is refused,
/// since it is an agent and not its user that has named it.
pub(super) async fn read(paths: Vec<String>, host: &Host) -> Result<Vec<Document>, InvalidInput> {
    let config = &host.config;
    let mut all = Vec::new();
    for name in paths {
        let refuse = |why: String| InvalidInput::new("files", why);
        let secret =
            || refuse(format!("{name} looks like a secret, so it is not sent to a model."));
        let real =
            host.grantable(&config.expand(Path::new(&name))).map_err(|it| refuse(it.message))?;
        let path = Path::new(&real);
        if !path.is_file() && !path.is_dir() {
            return Err(refuse(format!("{name} is neither a file nor a folder.")));
        }
        if path.is_file() && [&name, &real].iter().any(|path| documents::has_secret_name(path)) {
            return Err(secret());
        }
        let options = documents::Options::default();
        let read = local_files::read(name.clone(), path.to_owned(), options, config.limits.clone());
        let documents = read.await.map_err(refuse)?;
        if documents.iter().any(|document| documents::holds_secret(&document.text)) {
            return Err(secret());
        }
        all.extend(documents);
        config.limits.context(&all)?;
    }
    Ok(all)
}
