//! Works out which parts of the file system a session's seats can read.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::secrets;

/// The folders of the system's programs, libraries and settings, which every seat can read.
const SYSTEM_PATHS: [&str; 15] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/nix/store",
    "/System",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Frameworks",
    "/opt/homebrew",
    "/private/etc",
    "/home/linuxbrew/.linuxbrew",
];
/// The system folders that are scanned for secrets, because people keep settings, data and their
/// own projects in them.
const SCANNED_SYSTEM_PATHS: [&str; 10] = [
    "/etc",
    "/private/etc",
    "/usr/src",
    "/usr/local/etc",
    "/usr/local/src",
    "/usr/local/var",
    "/opt/homebrew/etc",
    "/opt/homebrew/var",
    "/home/linuxbrew/.linuxbrew/etc",
    "/home/linuxbrew/.linuxbrew/var",
];
/// The folders of devices, processes and sockets, to which access can never be granted.
const FORBIDDEN_PATHS: [&str; 6] =
    ["/dev", "/proc", "/sys", "/run", "/var/run", "/private/var/run"];
/// The maximum number of hidden paths. Each one is a mount under bubblewrap, which accepts only a
/// limited number of mounts.
const MAX_HIDDEN: usize = 2_000;

/// A file or folder inside a readable folder that seats must not read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct HiddenPath {
    pub path: PathBuf,
    pub is_dir: bool,
    /// Whether even the names in this folder are private, as in the user's credential stores and
    /// modelrunner's own folders.
    pub is_unlisted: bool,
}

/// The part of the file system that seats can read: the system folders and the folders that the
/// user granted, without the paths that are hidden in them.
#[derive(Debug, Clone)]
pub struct SandboxReadablePaths {
    granted: Vec<PathBuf>,
    pub(crate) hidden: Vec<HiddenPath>,
}

impl SandboxReadablePaths {
    /// Validates that seats may be given `path`, and returns it with its links resolved. `private`
    /// lists the paths, other than credential stores, that no seat may see.
    pub fn grantable(
        path: &Path,
        user_home: Option<&Path>,
        private: &[PathBuf],
    ) -> Result<PathBuf, String> {
        let shown = path.display();
        let real =
            path.canonicalize().map_err(|error| format!("{shown} cannot be read: {error}."))?;
        let is_forbidden =
            always_hidden(user_home, private).iter().any(|hidden| real.starts_with(hidden))
                || FORBIDDEN_PATHS.iter().any(|forbidden| real.starts_with(forbidden))
                || real.ancestors().any(|part| secrets::is_secret(part, part.is_dir()));
        if is_forbidden {
            Err(format!("{shown} may hold credentials, so no seat can be given it."))
        } else if real.to_str().is_none() {
            Err(format!("{shown} has a name that is not valid UTF-8."))
        } else {
            Ok(real)
        }
    }

    /// Works out what seats can read, by walking the folders that the user granted to find the
    /// paths that must be hidden. This can be slow.
    pub fn survey(
        granted: &[PathBuf],
        user_home: Option<&Path>,
        private: &[PathBuf],
    ) -> Result<Self, String> {
        let mut view = Self { granted: Vec::new(), hidden: Vec::new() };
        for path in granted {
            view.granted.push(Self::grantable(path, user_home, private)?);
        }

        let mut found = always_hidden(user_home, private);
        let skip = found.clone();
        let mut folders: Vec<PathBuf> =
            outermost(view.granted_roots().chain(SCANNED_SYSTEM_PATHS.map(PathBuf::from)));
        found
            .extend(folders.iter().filter(|path| secrets::is_secret(path, path.is_dir())).cloned());
        folders.retain(|path| !path.is_symlink() && !skip.contains(path));
        while let Some(folder) = folders.pop() {
            let Ok(entries) = fs::read_dir(&folder) else {
                // A folder that cannot be listed is hidden, because it cannot be scanned but its
                // files could still be opened by name.
                if folder.is_dir() {
                    found.push(folder);
                }
                continue;
            };
            let is_settings = SCANNED_SYSTEM_PATHS
                .iter()
                .any(|system| !system.ends_with("/src") && folder.starts_with(system));
            for entry in entries.flatten() {
                let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
                // A seat started by root owns the files that the system keeps from ordinary users,
                // so files that are not world-readable are hidden.
                let restricted =
                    || entry.metadata().is_ok_and(|m| m.permissions().mode() & 0o004 == 0);
                if secrets::is_secret(&path, kind.is_dir()) || (is_settings && restricted()) {
                    if let Ok(real) = path.canonicalize() {
                        found.push(real);
                    }
                } else if kind.is_dir() && !skip.contains(&path) {
                    folders.push(path);
                }
            }
        }

        let roots = view.roots();
        found.retain(|path| roots.iter().any(|root| path.starts_with(root)));
        // A link named `.env` that points to `/usr` must not hide that system folder.
        found.retain(|path| !SYSTEM_PATHS.iter().any(|system| path == Path::new(system)));
        for path in outermost(found.into_iter()) {
            let named = path.ancestors().find(|part| part.to_str().is_some()).unwrap_or(&path);
            let is_dir = named.is_dir();
            let is_unlisted = named.is_dir() && skip.iter().any(|own| own.starts_with(named));
            view.hidden.push(HiddenPath { path: named.to_owned(), is_dir, is_unlisted });
        }
        if view.hidden.len() > MAX_HIDDEN {
            return Err(format!(
                "The folders to read hold {} credential files, and at most {MAX_HIDDEN} can be \
                 hidden. Name narrower folders.",
                view.hidden.len()
            ));
        }
        Ok(view)
    }

    /// Hides each of `paths` that seats could otherwise read.
    pub fn hide(&mut self, paths: &[PathBuf]) {
        let roots = self.roots();
        for path in paths.iter().filter_map(|path| path.canonicalize().ok()) {
            let is_readable = roots.iter().any(|root| path.starts_with(root))
                && !self.hidden.iter().any(|hidden| path.starts_with(&hidden.path));
            if is_readable {
                self.hidden.retain(|hidden| !hidden.path.starts_with(&path));
                self.hidden.push(HiddenPath { is_dir: path.is_dir(), is_unlisted: false, path });
            }
        }
    }

    /// Returns the paths that the user granted, with links resolved.
    pub fn granted(&self) -> &[PathBuf] {
        &self.granted
    }

    /// Returns the outermost readable paths. Those directly below `/` may be links, such as `/bin`.
    pub(crate) fn roots(&self) -> Vec<PathBuf> {
        let system = SYSTEM_PATHS.iter().map(PathBuf::from).filter(|path| path.exists());
        outermost(system.chain(self.granted_roots()))
    }

    fn granted_roots(&self) -> impl Iterator<Item = PathBuf> {
        self.granted.iter().flat_map(|path| match fs::read_dir(path) {
            Ok(entries) if path == Path::new("/") => (entries.flatten().map(|entry| entry.path()))
                .filter(|path| {
                    path.exists()
                        && !FORBIDDEN_PATHS.iter().any(|forbidden| path == Path::new(forbidden))
                })
                .collect(),
            _ => vec![path.clone()],
        })
    }
}

fn always_hidden(user_home: Option<&Path>, private: &[PathBuf]) -> Vec<PathBuf> {
    let stores = user_home.into_iter().flat_map(secrets::stores_in_home);
    stores.chain(private.iter().cloned()).filter_map(|path| path.canonicalize().ok()).collect()
}

/// Returns `paths` sorted, and without any path that lies inside another.
fn outermost(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = paths.collect();
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn credentials_are_hidden_at_any_depth_and_through_links() {
        let temp = tempfile::tempdir().unwrap();
        let home = temp.path().canonicalize().unwrap();
        for (file, text) in [
            ("app/src/main.rs", ""),
            ("app/.env.example", ""),
            ("app/.claude/settings.json", ""),
            ("app/ca.pem", "BEGIN CERTIFICATE"),
            ("app/api/.ENV.local", ""),
            ("app/api/server.pem", "BEGIN RSA PRIVATE KEY"),
            ("app/.git/config", "url = https://me:token@example.com/app"),
            ("app/lib/.git/config", "url = ssh://git@example.com:22/lib"),
            ("app/deploy", ""),
            ("app/data/db", ""),
            ("app/dotfiles/ssh/config", ""),
        ] {
            fs::create_dir_all(home.join(file).parent().unwrap()).unwrap();
            fs::write(home.join(file), text).unwrap();
        }
        symlink("app/dotfiles/ssh", home.join(".ssh")).unwrap();
        symlink(home.join("app/deploy"), home.join(".ssh/key")).unwrap();
        let private = [home.join("app/data")];

        let view =
            SandboxReadablePaths::survey(&[home.join("app")], Some(&home), &private).unwrap();
        let hidden: Vec<_> =
            view.hidden.iter().filter_map(|h| h.path.strip_prefix(&home).ok()?.to_str()).collect();
        assert_eq!(
            hidden,
            [
                "app/.git/config",
                "app/api/.ENV.local",
                "app/api/server.pem",
                "app/data",
                "app/deploy",
                "app/dotfiles/ssh"
            ]
        );

        for path in [".ssh", "app/dotfiles/ssh/config", "app/data", "app/api/.ENV.local", "nowhere"]
        {
            assert!(
                SandboxReadablePaths::grantable(&home.join(path), Some(&home), &private).is_err(),
                "{path}"
            );
        }
    }
}
