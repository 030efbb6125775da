//! Gives a copy of a project its installed Node packages.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use transcript::StoredFiles;

use super::files::{entries, folders_with, is_in_snapshot, is_real};

pub(super) const MANIFEST: &str = "package.json";
const MODULES: &str = "node_modules";
/// The folders in which tools cache builds of the project, which may have its secrets compiled in.
const CACHES: [&str; 5] = [".cache", ".vite", ".vite-temp", ".vitest", ".tmp"];

/// One installed `node_modules` folder.
#[derive(Debug, Clone)]
pub(super) struct NodeModules {
    /// The root of the tree in which it is installed.
    root: PathBuf,
    pub folder: PathBuf,
    /// The folder's path in a copy, relative to its root.
    pub path: PathBuf,
}

impl NodeModules {
    pub fn find_all(root: &Path, files: &StoredFiles) -> Vec<Self> {
        let beside = |project: PathBuf| {
            let path = project.join(MODULES);
            let folder = root.join(&path);
            let is_installed = !project.iter().any(|name| name == MODULES)
                && !is_in_snapshot(files, &path)
                && is_real(&folder)
                && folder.is_dir();
            is_installed.then(|| Self { root: root.to_owned(), folder, path })
        };
        folders_with(files, &[MANIFEST]).into_iter().filter_map(beside).collect()
    }

    pub fn caches(&self) -> Vec<PathBuf> {
        CACHES.iter().map(|name| self.folder.join(name)).filter(|path| is_real(path)).collect()
    }

    /// Makes a `node_modules` of links in `copy`. The folder itself is the copy's own, so that tools
    /// can write their caches in it.
    pub fn link_into(&self, copy: &Path) -> io::Result<()> {
        self.link_entries(&self.folder, &copy.join(&self.path), copy)
    }

    fn link_entries(&self, installed: &Path, links: &Path, copy: &Path) -> io::Result<()> {
        fs::create_dir(links)?;
        for entry in entries(installed) {
            let name = entry.file_name();
            let holds_links = name == ".bin" || name.as_encoded_bytes().starts_with(b"@");
            if holds_links && entry.file_type()?.is_dir() {
                self.link_entries(&entry.path(), &links.join(name), copy)?;
            } else if CACHES.iter().all(|cache| name != *cache) {
                symlink(self.target_of(&entry.path(), copy), links.join(name))?;
            }
        }
        Ok(())
    }

    /// Returns where a package is to be found. One of the project's own is found in the copy.
    fn target_of(&self, package: &Path, copy: &Path) -> PathBuf {
        let real = package.canonicalize().unwrap_or_else(|_| package.to_owned());
        match real.strip_prefix(&self.root) {
            Ok(own) if !own.iter().any(|name| name == MODULES) => copy.join(own),
            _ => package.to_owned(),
        }
    }
}
