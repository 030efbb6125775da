//! Finding Postgres's programs.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

const BIN_FOLDER_VARIABLE: &str = "MODELRUNNER_POSTGRES_BIN";
const OLDEST_MAJOR: u32 = 13;

/// Finds the folder that holds `postgres` and `initdb`. An existing cluster needs the `major`
/// version that created it, and a new cluster gets the newest version.
pub(super) fn find(major: Option<u32>) -> io::Result<PathBuf> {
    let usable =
        candidates().into_iter().filter_map(|folder| Some((major_version_in(&folder)?, folder)));
    let mut usable = usable.filter(|(version, _)| *version >= OLDEST_MAJOR);
    let found = match major {
        Some(major) => usable.find(|(version, _)| *version == major),
        None => usable.max_by_key(|(version, _)| *version),
    };
    found.map(|(_, folder)| folder).ok_or_else(|| {
        let advice = format!("or set {BIN_FOLDER_VARIABLE} to the folder that holds `postgres`, or set MODELRUNNER_DATABASE_URL");
        io::Error::other(match major {
            Some(major) => format!("Its data needs Postgres {major}, which was not found. Install that version, {advice}."),
            None => format!("Postgres {OLDEST_MAJOR} or later was not found. Run `{}`, {advice}.", install_command()),
        })
    })
}

fn candidates() -> Vec<PathBuf> {
    if let Some(folder) = env::var_os(BIN_FOLDER_VARIABLE).filter(|folder| !folder.is_empty()) {
        return vec![folder.into()];
    }
    let on_path = which::which("postgres")
        .ok()
        .and_then(|path| Some(path.canonicalize().ok()?.parent()?.to_owned()));
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    let mut folders: Vec<PathBuf> = on_path.into_iter().collect();
    for (parent, prefix) in [
        (PathBuf::from("/usr/lib/postgresql"), ""),
        ("/usr".into(), "pgsql-"),
        ("/usr/libexec".into(), "postgresql"),
        ("/opt/homebrew/opt".into(), "postgresql"),
        ("/usr/local/opt".into(), "postgresql"),
        ("/Applications/Postgres.app/Contents/Versions".into(), ""),
        // `make run` installs Postgres here for a user who cannot install packages.
        (cache.unwrap_or_default().join("modelrunner"), "postgresql"),
    ] {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        folders.extend(named.flat_map(|entry| [entry.path().join("bin"), entry.path()]));
    }
    folders
}

fn major_version_in(folder: &Path) -> Option<u32> {
    if !folder.join("initdb").exists() {
        return None;
    }
    let output = Command::new(folder.join("postgres")).arg("--version").output().ok()?;
    let version = String::from_utf8_lossy(&output.stdout).into_owned();
    version.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

/// Returns the command that installs Postgres on this system. The package manager is detected by
/// its usual location, since a service's `PATH` may not include it.
fn install_command() -> &'static str {
    let managers = [
        ("apt-get", "sudo apt-get install postgresql"),
        ("dnf", "sudo dnf install postgresql-server"),
        ("pacman", "sudo pacman -S postgresql"),
        ("apk", "sudo apk add postgresql"),
        ("zypper", "sudo zypper install postgresql-server"),
    ];
    let is_installed = |manager: &str| {
        ["/usr/bin", "/sbin"].iter().any(|folder| Path::new(folder).join(manager).exists())
    };
    let fallback = if cfg!(target_os = "macos") {
        "brew install postgresql@17"
    } else {
        "conda install -c conda-forge postgresql"
    };
    managers
        .into_iter()
        .find(|(manager, _)| is_installed(manager))
        .map_or(fallback, |(_, command)| command)
}
