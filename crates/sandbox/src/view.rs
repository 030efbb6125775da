//! The part of the file system that a session's seats can read.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::secrets;

/// The system's programs, libraries and settings.
const SYSTEM: [&str; 15] = [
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
/// The parts of the system where people keep settings, data and their own projects.
const SURVEYED: [&str; 10] = [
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
/// Devices, processes and sockets. No grant opens these.
const NEVER: [&str; 6] = ["/dev", "/proc", "/sys", "/run", "/var/run", "/private/var/run"];
/// Each hidden path is a mount under bubblewrap, which takes a limited number of them.
const MAX_HIDDEN: usize = 2_000;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Hidden {
    pub path: PathBuf,
    pub is_dir: bool,
    /// It is the user's or modelrunner's own folder, in which even the names are private.
    pub is_unlisted: bool,
}

#[derive(Debug, Clone)]
pub struct View {
    granted: Vec<PathBuf>,
    pub(crate) hidden: Vec<Hidden>,
}

impl View {
    /// Checks that `path` may be granted, and returns it with its links resolved. `private` is
    /// what no seat may see besides credential stores.
    pub fn grantable(
        path: &Path,
        user_home: Option<&Path>,
        private: &[PathBuf],
    ) -> Result<PathBuf, String> {
        let shown = path.display();
        let real =
            path.canonicalize().map_err(|error| format!("{shown} cannot be read: {error}."))?;
        let closed =
            always_hidden(user_home, private).iter().any(|hidden| real.starts_with(hidden))
                || NEVER.iter().any(|never| real.starts_with(never))
                || real.ancestors().any(|part| secrets::is_secret(part, part.is_dir()));
        match (closed, real.to_str()) {
            (true, _) => Err(format!("{shown} may hold credentials, so no seat can be given it.")),
            (false, None) => Err(format!("{shown} has a name that is not valid UTF-8.")),
            (false, Some(_)) => Ok(real),
        }
    }

    /// Walks the granted folders to find what must be hidden in them, which can take a while.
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
            outermost(view.granted_roots().chain(SURVEYED.map(PathBuf::from)));
        found
            .extend(folders.iter().filter(|path| secrets::is_secret(path, path.is_dir())).cloned());
        folders.retain(|path| !path.is_symlink() && !skip.contains(path));
        while let Some(folder) = folders.pop() {
            let Ok(entries) = fs::read_dir(&folder) else {
                // What cannot be listed cannot be checked, yet its files could be opened by name.
                found.extend(folder.is_dir().then_some(folder));
                continue;
            };
            let is_settings = SURVEYED
                .iter()
                .any(|system| !system.ends_with("/src") && folder.starts_with(system));
            for entry in entries.flatten() {
                let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
                // Under root, a seat owns the files that the system keeps from ordinary users.
                let restricted =
                    || entry.metadata().is_ok_and(|m| m.permissions().mode() & 0o004 == 0);
                if secrets::is_secret(&path, kind.is_dir()) || (is_settings && restricted()) {
                    found.extend(path.canonicalize());
                } else if kind.is_dir() && !skip.contains(&path) {
                    folders.push(path);
                }
            }
        }

        let roots = view.roots();
        found.retain(|path| roots.iter().any(|root| path.starts_with(root)));
        // A link called `.env` that leads to `/usr` must not take the system with it.
        found.retain(|path| !SYSTEM.iter().any(|system| path == Path::new(system)));
        for path in outermost(found.into_iter()) {
            let named = path.ancestors().find(|part| part.to_str().is_some()).unwrap_or(&path);
            let is_dir = named.is_dir();
            let is_unlisted = named.is_dir() && skip.iter().any(|own| own.starts_with(named));
            view.hidden.push(Hidden { path: named.to_owned(), is_dir, is_unlisted });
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

    /// Hides these too, where they are readable.
    pub fn hide(&mut self, paths: &[PathBuf]) {
        let roots = self.roots();
        for path in paths.iter().filter_map(|path| path.canonicalize().ok()) {
            let is_readable = roots.iter().any(|root| path.starts_with(root))
                && !self.hidden.iter().any(|hidden| path.starts_with(&hidden.path));
            if is_readable {
                self.hidden.retain(|hidden| !hidden.path.starts_with(&path));
                self.hidden.push(Hidden { is_dir: path.is_dir(), is_unlisted: false, path });
            }
        }
    }

    /// What the user granted, with links resolved.
    pub fn granted(&self) -> &[PathBuf] {
        &self.granted
    }

    /// Everything readable. Entries of `/` may be links, such as `/bin`.
    pub(crate) fn roots(&self) -> Vec<PathBuf> {
        let system = SYSTEM.iter().map(PathBuf::from).filter(|path| path.exists());
        outermost(system.chain(self.granted_roots()))
    }

    fn granted_roots(&self) -> impl Iterator<Item = PathBuf> {
        self.granted.iter().flat_map(|path| match fs::read_dir(path) {
            Ok(entries) if path == Path::new("/") => (entries.flatten().map(|entry| entry.path()))
                .filter(|path| path.exists() && !NEVER.iter().any(|never| path == Path::new(never)))
                .collect(),
            _ => vec![path.clone()],
        })
    }
}

fn always_hidden(user_home: Option<&Path>, private: &[PathBuf]) -> Vec<PathBuf> {
    let stores = user_home.into_iter().flat_map(secrets::in_home);
    stores.chain(private.iter().cloned()).filter_map(|path| path.canonicalize().ok()).collect()
}

/// Sorted, and without the paths that lie inside another.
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

        let view = View::survey(&[home.join("app")], Some(&home), &private).unwrap();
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
            assert!(View::grantable(&home.join(path), Some(&home), &private).is_err(), "{path}");
        }
    }
}
