//! Temporary folders that are removed when their process ends, or by a later process after a crash.

use std::{
    fs, io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    thread::{self, JoinHandle},
};

const LOCK_FILE: &str = "lock";

/// A temporary folder that is removed when it is dropped. Removing a large folder takes seconds, so
/// a background thread does it.
#[derive(Debug)]
pub struct TempFolder {
    path: PathBuf,
    /// The process's root temporary folder, which contains this folder, or `None` if this is that
    /// root itself.
    parent: Option<Arc<ProcessTempRoot>>,
}

impl TempFolder {
    fn new(inside: &Path, prefix: &str, parent: Option<Arc<ProcessTempRoot>>) -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let created =
            tempfile::Builder::new().prefix(prefix).permissions(private).tempdir_in(inside)?;
        Ok(Self { path: created.keep().canonicalize()?, parent })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let Some(parent) = &self.parent else { return remove(&self.path) };
        let path = self.path.clone();
        let mut removals = parent.removals.lock().unwrap_or_else(PoisonError::into_inner);
        removals.retain(|removal| !removal.is_finished());
        // If no thread can be started, the folder is removed later, along with the process's root
        // temporary folder.
        if let Ok(removal) = thread::Builder::new().spawn(move || remove(&path)) {
            removals.push(removal);
        }
    }
}

/// The folder that holds one process's workspaces and temporary folders. It is locked while the
/// process runs, so an unlocked scratch folder was left by a crash.
#[derive(Debug)]
pub struct ProcessTempRoot {
    folder: TempFolder,
    _lock: fs::File,
    /// The background threads that are removing dropped subfolders.
    removals: Mutex<Vec<JoinHandle<()>>>,
}

impl Drop for ProcessTempRoot {
    fn drop(&mut self) {
        for removal in self.removals.get_mut().unwrap_or_else(PoisonError::into_inner).drain(..) {
            let _ = removal.join();
        }
    }
}

impl ProcessTempRoot {
    pub fn open(root: &Path) -> io::Result<Arc<Self>> {
        let _root_lock = Self::remove_abandoned(root)?;
        let folder = TempFolder::new(root, "", None)?;
        let lock = fs::File::create(folder.path.join(LOCK_FILE))?;
        lock.lock()?;
        Ok(Arc::new(Self { folder, _lock: lock, removals: Mutex::default() }))
    }

    /// Removes the scratch folders that dead processes left in `root`. Returns a lock on `root`,
    /// which stops any other clean-up from running while it is held.
    pub fn remove_abandoned(root: &Path) -> io::Result<fs::File> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(root)?;
        let guard = fs::File::open(root)?;
        guard.lock()?;
        for entry in fs::read_dir(root)?.flatten() {
            let lock = fs::File::open(entry.path().join(LOCK_FILE));
            if !lock.is_ok_and(|lock| lock.try_lock().is_err()) {
                remove(&entry.path());
            }
        }
        Ok(guard)
    }

    pub fn folder(self: &Arc<Self>, name: &str) -> io::Result<TempFolder> {
        TempFolder::new(&self.folder.path, &format!("{name}-"), Some(self.clone()))
    }
}

fn remove(path: &Path) {
    if fs::remove_dir_all(path).is_ok() || !path.exists() {
        return;
    }
    // An agent may have removed its own permission to enter or change a folder, so restore it.
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        folders
            .extend(entries.filter(|e| e.file_type().is_ok_and(|t| t.is_dir())).map(|e| e.path()));
    }
    if let Err(error) = fs::remove_dir_all(path) {
        tracing::warn!(%error, "a workspace could not be removed");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clean_up_removes_only_abandoned_folders() {
        let root = tempfile::tempdir().unwrap();
        let abandoned = root.path().join("crashed");
        fs::create_dir_all(abandoned.join("work")).unwrap();
        fs::write(abandoned.join(LOCK_FILE), "").unwrap();
        let live = ProcessTempRoot::open(root.path()).unwrap().folder("work").unwrap();
        drop(ProcessTempRoot::remove_abandoned(root.path()).unwrap());
        assert!(live.path().exists() && !abandoned.exists());
        drop(live);
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
    }
}
