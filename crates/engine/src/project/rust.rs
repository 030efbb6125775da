//! Gives a copy of a project the user's Rust toolchain, and the crates that its lock file names.
//!
//! Cargo's own home has credentials and other projects' private crates, so the sandbox gets a new one.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use agents::EnvVariables;
use sandbox::ProjectAccess;
use transcript::StoredFiles;

use super::{
    REPOSITORY,
    files::{entries, read_text},
};

pub(super) const MANIFEST: &str = "Cargo.toml";
const LOCK_FILE: &str = "Cargo.lock";
/// The name of Cargo's home in the folder that a review's copies share.
pub(super) const HOME: &str = "cargo";
const OFFLINE_VARIABLE: &str = "CARGO_NET_OFFLINE";
pub(super) const UNPACK: &str = "cargo tree --offline --workspace --all-features >/dev/null 2>&1 || cargo tree --offline >/dev/null";
pub(super) const BUILD: &str = "cargo test --offline --no-run";

#[derive(Debug, Clone)]
pub(super) struct RustToolchain {
    /// The toolchain's folder, or `None` if the user has no rustup, and the system's is used.
    folder: Option<PathBuf>,
    pub has_crates: bool,
}

fn home_of(env: &EnvVariables, variable: &str, name: &str) -> Option<PathBuf> {
    env.get(variable)
        .map(PathBuf::from)
        .or_else(|| Some(env.home()?.join(name)))?
        .canonicalize()
        .ok()
}

/// Returns the installed toolchain that the project asks for or, failing that, rustup's default.
fn rustup_toolchain(env: &EnvVariables, files: &StoredFiles) -> Option<PathBuf> {
    let home = home_of(env, "RUSTUP_HOME", ".rustup")?;
    let pinned = || {
        let text = files.get("rust-toolchain.toml").or(files.get("rust-toolchain"))?.text()?;
        let Ok(table) = text.parse::<toml::Table>() else { return Some(text.trim().to_owned()) };
        Some(table.get("toolchain")?.get("channel")?.as_str()?.to_owned())
    };
    let default = || {
        let settings: toml::Table = read_text(&home.join("settings.toml"))?.parse().ok()?;
        Some(settings.get("default_toolchain")?.as_str()?.to_owned())
    };
    let mut installed: Vec<String> = entries(&home.join("toolchains"))
        .iter()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    installed.sort();
    let find = |channel: String| installed.iter().rfind(|name| name.starts_with(&channel));
    let name = pinned().and_then(find).or_else(|| default().and_then(find))?;
    home.join("toolchains").join(name).canonicalize().ok()
}

struct LockedCrate {
    name: String,
    version: String,
    checksum: String,
}

/// Returns the crates that `lock_file` takes from a registry.
fn locked_crates(lock_file: &str) -> Vec<LockedCrate> {
    let table: toml::Table = lock_file.parse().unwrap_or_default();
    let packages = table.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    let is_plain =
        |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c));
    let read = |package: &toml::Value| {
        let field = |name: &str| package.get(name)?.as_str().filter(is_plain).map(str::to_owned);
        let name = field("name").filter(|name| !name.contains('.'))?;
        Some(LockedCrate { name, version: field("version")?, checksum: field("checksum")? })
    };
    packages.filter_map(read).collect()
}

/// Returns the path of a crate's entry in a registry's index.
fn index_path(name: &str) -> String {
    let name = name.to_lowercase();
    match name.len() {
        length @ 0..=2 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}

/// Lets a command that prepares the project download crates into the home that the copies share.
pub(super) fn allow_downloads(shared: &Path, access: &mut ProjectAccess) {
    access.env.insert("CARGO_HOME".to_owned(), shared.join(HOME).display().to_string());
    access.env.remove(OFFLINE_VARIABLE);
}

impl RustToolchain {
    pub fn find(env: &EnvVariables, files: &StoredFiles) -> Option<Self> {
        let has_rust = files.keys().any(|path| Path::new(path).ends_with(MANIFEST));
        has_rust.then(|| Self { folder: rustup_toolchain(env, files), has_crates: false })
    }

    /// Copies the locked crates that the user has downloaded into `shared`. A library often has its
    /// lock file only in the working tree at `root`.
    pub fn copy_crates(
        &mut self,
        env: &EnvVariables,
        files: &StoredFiles,
        root: &Path,
        shared: &Path,
    ) -> io::Result<()> {
        let stored = files.get(LOCK_FILE).and_then(|file| file.text()).map(str::to_owned);
        let Some(lock_file) = stored.or_else(|| read_text(&root.join(LOCK_FILE))) else {
            return Ok(());
        };
        if !files.contains_key(LOCK_FILE) {
            fs::write(shared.join(REPOSITORY).join(LOCK_FILE), &lock_file)?;
        }
        let crates = locked_crates(&lock_file);
        self.has_crates = crates.is_empty();
        let Some(home) = home_of(env, "CARGO_HOME", ".cargo") else { return Ok(()) };
        let copy = |path: String| -> io::Result<bool> {
            let source = home.join("registry").join(&path);
            let target = shared.join(HOME).join("registry").join(&path);
            if !source.is_file() {
                return Ok(false);
            }
            fs::create_dir_all(target.parent().unwrap_or(shared))?;
            fs::copy(source, target).map(|_| true)
        };
        for registry in entries(&home.join("registry/cache")) {
            let registry = registry.file_name().to_string_lossy().into_owned();
            copy(format!("index/{registry}/config.json"))?;
            for LockedCrate { name, version, checksum } in &crates {
                // A change could name any private crate, but only one that it uses has the checksum.
                let archive = format!("cache/{registry}/{name}-{version}.crate");
                let bytes = fs::read(home.join("registry").join(&archive));
                let is_used = bytes.is_ok_and(|bytes| crate::digest(bytes) == *checksum);
                if is_used || registry.starts_with("index.crates.io-") {
                    copy(format!("index/{registry}/.cache/{}", index_path(name)))?;
                }
                self.has_crates |= is_used && copy(archive)?;
            }
        }
        Ok(())
    }

    pub fn grant(&self, shared: &Path, access: &mut ProjectAccess) {
        if let Some(folder) = &self.folder {
            access.readable.push(folder.clone());
            access.search_path.push(folder.join("bin"));
        }
        // Without shared crates, a seat that has the network downloads them into its own home.
        if self.has_crates {
            access.env.insert("CARGO_HOME".to_owned(), shared.join(HOME).display().to_string());
            access.env.insert(OFFLINE_VARIABLE.to_owned(), "true".to_owned());
        }
        // Each copy gets the build's output, which is far smaller without these.
        for name in ["CARGO_INCREMENTAL", "CARGO_PROFILE_DEV_DEBUG"] {
            access.env.insert(name.to_owned(), "0".to_owned());
        }
    }
}
