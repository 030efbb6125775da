//! Folders that last no longer than the process that made them.

use std::{
    fs, io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    thread::{self, JoinHandle},
};

const LOCK: &str = "lock";

/// A folder that is removed when dropped. Removing a large one takes seconds, so a thread does it.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// The scratch folder that this one is in. The scratch folder itself has none.
    parent: Option<Arc<Scratch>>,
}

impl Folder {
    fn new(inside: &Path, prefix: &str, parent: Option<Arc<Scratch>>) -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let made =
            tempfile::Builder::new().prefix(prefix).permissions(private).tempdir_in(inside)?;
        Ok(Self { path: made.keep().canonicalize()?, parent })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let Some(parent) = &self.parent else { return remove(&self.path) };
        let path = self.path.clone();
        let mut removals = parent.removals.lock().unwrap_or_else(PoisonError::into_inner);
        removals.retain(|removal| !removal.is_finished());
        // If no thread can be started, the folder goes with its scratch folder.
        removals.extend(thread::Builder::new().spawn(move || remove(&path)));
    }
}

/// One process's share of the folder where workspaces live. It is locked while the process runs,
/// so whatever is unlocked was left by a crash.
#[derive(Debug)]
pub struct Scratch {
    folder: Folder,
    _lock: fs::File,
    /// The threads that are removing its folders.
    removals: Mutex<Vec<JoinHandle<()>>>,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for removal in self.removals.get_mut().unwrap_or_else(PoisonError::into_inner).drain(..) {
            let _ = removal.join();
        }
    }
}

impl Scratch {
    pub fn open(root: &Path) -> io::Result<Arc<Self>> {
        let _no_sweep = Self::sweep(root)?;
        let folder = Folder::new(root, "", None)?;
        let lock = fs::File::create(folder.path.join(LOCK))?;
        lock.lock()?;
        Ok(Arc::new(Self { folder, _lock: lock, removals: Mutex::default() }))
    }

    /// Removes what dead processes left in `root`. No other sweep runs while the result is held.
    pub fn sweep(root: &Path) -> io::Result<fs::File> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(root)?;
        let guard = fs::File::open(root)?;
        guard.lock()?;
        for entry in fs::read_dir(root)?.flatten() {
            let lock = fs::File::open(entry.path().join(LOCK));
            if !lock.is_ok_and(|lock| lock.try_lock().is_err()) {
                remove(&entry.path());
            }
        }
        Ok(guard)
    }

    pub fn folder(self: &Arc<Self>, name: &str) -> io::Result<Folder> {
        Folder::new(&self.folder.path, &format!("{name}-"), Some(self.clone()))
    }
}

fn remove(path: &Path) {
    if fs::remove_dir_all(path).is_ok() || !path.exists() {
        return;
    }
    // An agent may have taken away its own right to enter or change a folder.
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
    fn a_sweep_removes_what_is_abandoned_and_spares_what_is_in_use() {
        let root = tempfile::tempdir().unwrap();
        let abandoned = root.path().join("crashed");
        fs::create_dir_all(abandoned.join("work")).unwrap();
        fs::write(abandoned.join(LOCK), "").unwrap();
        let live = Scratch::open(root.path()).unwrap().folder("work").unwrap();
        drop(Scratch::sweep(root.path()).unwrap());
        assert!(live.path().exists() && !abandoned.exists());
        drop(live);
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
    }
}
