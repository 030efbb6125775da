//! Reads and writes the files of a project's copies.
//!
//! The reviewed code may have made any folder that is read here, so no link in one is ever followed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use sandbox::WorkspaceFile;
use transcript::StoredFiles;

const MAX_TEXT_BYTES: u64 = 5_000_000;

/// Whether `path` exists, and neither it nor a folder above it is a link.
pub(super) fn is_real(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// Returns the entries of a real folder.
pub(super) fn entries(folder: &Path) -> Vec<fs::DirEntry> {
    let listed = is_real(folder).then(|| fs::read_dir(folder).ok()).flatten();
    listed.into_iter().flatten().flatten().collect()
}

/// Returns the text of a real file that is small and in UTF-8.
pub(super) fn read_text(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    let is_readable = metadata.is_file() && metadata.len() <= MAX_TEXT_BYTES && is_real(path);
    is_readable.then(|| fs::read_to_string(path).ok())?
}

/// Returns the folders of the snapshot that have a file with one of `names`, shallowest first.
pub(super) fn folders_with(files: &StoredFiles, names: &[&str]) -> Vec<PathBuf> {
    let paths = files.keys().map(Path::new).filter(|path| path.is_relative());
    let named = paths.filter(|path| names.iter().any(|name| path.ends_with(name)));
    let folders: BTreeSet<&Path> = named.filter_map(Path::parent).collect();
    let mut folders: Vec<PathBuf> = folders.into_iter().map(Path::to_owned).collect();
    folders.sort_by_key(|folder| folder.components().count());
    folders
}

/// Whether the snapshot has `path` or a file below it.
pub(super) fn is_in_snapshot(files: &StoredFiles, path: &Path) -> bool {
    let path = path.to_string_lossy();
    let folder = format!("{path}/");
    let first_below = files.range(folder.clone()..).next();
    files.contains_key(&*path) || first_below.is_some_and(|(first, _)| first.starts_with(&folder))
}

/// Writes `files` into `copy`, with each of `changed` added or in place of its stored version. Any
/// client can upload them, so a `.git` among them is left out.
pub(super) fn write_snapshot(
    copy: &Path,
    files: &StoredFiles,
    changed: &BTreeMap<String, String>,
) -> io::Result<()> {
    let unchanged = files.iter().filter(|(path, _)| !changed.contains_key(*path));
    let unchanged = unchanged.map(|(path, file)| (path, file.bytes()));
    for (path, bytes) in unchanged.chain(changed.iter().map(|(path, text)| (path, text.as_bytes())))
    {
        if !path.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
            let executable = files.get(path).is_none_or(|file| file.executable);
            let file = WorkspaceFile { path: path.clone(), contents: bytes.to_vec(), executable };
            sandbox::write_out(copy, &file)
                .map_err(|error| io::Error::other(format!("{path}: {error}")))?;
        }
    }
    Ok(())
}

/// Copies what `source` has and `copy` lacks, apart from the `skipped` folders. Each file keeps its
/// time, which tells a build tool that the copy's sources are newer.
pub(super) fn add_missing(source: &Path, copy: &Path, skipped: &BTreeSet<&Path>) -> io::Result<()> {
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in entries(&source.join(&folder)) {
            let path = folder.join(entry.file_name());
            // Python could take an old compiled file for that of a source edited in the same second.
            if skipped.contains(&*path) || path.ends_with("__pycache__") {
                continue;
            }
            let target = copy.join(&path);
            let metadata = entry.metadata()?;
            match target.symlink_metadata() {
                Ok(existing) if existing.is_dir() && metadata.is_dir() => folders.push(path),
                Ok(_) => {}
                Err(_) if metadata.is_dir() => {
                    fs::create_dir(target)?;
                    folders.push(path);
                }
                Err(_) if metadata.is_symlink() => symlink(fs::read_link(entry.path())?, target)?,
                Err(_) if metadata.is_file() => {
                    fs::copy(entry.path(), &target)?;
                    fs::File::open(target)?.set_modified(metadata.modified()?)?;
                }
                Err(_) => {}
            }
        }
    }
    Ok(())
}
