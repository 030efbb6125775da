//! Creates and finds the symbolic links through which each runtime (an agent CLI, such as Claude
//! Code) sees a runner (a subagent definition pinned to one model).

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use protocol::runner::{FileAction, RunnerFileChangeOutcome};

use crate::file_change;

/// Returns `path` with the links in its parent folder resolved. The last component is not resolved.
fn with_canonical_parent(path: &Path) -> io::Result<PathBuf> {
    Ok(path.parent().unwrap_or(path).canonicalize()?.join(path.file_name().unwrap_or_default()))
}

fn points_to(link: &Path, definition: &Path) -> bool {
    matches!((link.canonicalize(), definition.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

pub(crate) fn make(folder: &Path, definition: &Path) -> RunnerFileChangeOutcome {
    let link = folder.join(definition.file_name().unwrap_or_default());
    if points_to(&link, definition) {
        return file_change(FileAction::Unchanged, &link, None);
    }
    if link.symlink_metadata().is_ok() {
        return file_change(
            FileAction::Skipped,
            &link,
            Some("something else is there, and was left alone".to_owned()),
        );
    }
    let create_link = || -> io::Result<()> {
        fs::create_dir_all(folder)?;
        // The operating system resolves `..` from a folder's real location.
        let target =
            pathdiff::diff_paths(with_canonical_parent(definition)?, folder.canonicalize()?);
        symlink(target.ok_or(io::ErrorKind::InvalidInput)?, &link)?;
        if points_to(&link, definition) {
            Ok(())
        } else {
            Err(io::Error::other("the link does not resolve"))
        }
    };
    match create_link() {
        Ok(()) => file_change(FileAction::Linked, &link, None),
        Err(error) => file_change(FileAction::Skipped, &link, Some(error.to_string())),
    }
}

/// Returns the symbolic link in `folder` to the subagent definition file `definition`, if there is
/// one. The file itself is never returned, even when `folder` is a link to the folder that holds
/// it.
pub(crate) fn find(folder: &Path, definition: &Path) -> Option<PathBuf> {
    let link = with_canonical_parent(&folder.join(definition.file_name()?)).ok()?;
    (link.is_symlink()
        && points_to(&link, definition)
        && link != with_canonical_parent(definition).ok()?)
    .then_some(link)
}
