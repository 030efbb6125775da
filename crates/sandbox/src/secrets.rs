//! Recognises files and folders that hold credentials. Their names are listed in `secrets.txt`, one
//! per line. Each is matched against the end of a path, and may have a `*` at one end.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    sync::LazyLock,
};

static PATTERNS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    include_str!("secrets.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect()
});

/// The folders that hold logins when they are in a home folder, but only settings when they are in
/// a project.
const HOME_ONLY_STORES: [&str; 5] = [".claude", ".codex", ".gemini", ".cursor", ".config"];
const MAX_READ_BYTES: u64 = 1_000_000;
const TEMPLATE_SUFFIXES: [&str; 5] = [".example", ".sample", ".template", ".dist", ".pub"];

/// Whether the file or folder holds credentials, and so must be hidden from every seat.
pub fn is_secret(path: &Path, is_dir: bool) -> bool {
    let full_path = path.to_string_lossy().to_lowercase();
    let name = full_path.rsplit('/').next().unwrap_or_default();
    if TEMPLATE_SUFFIXES.iter().any(|ending| name.ends_with(ending)) {
        return false;
    }
    let matches = |pattern: &&str| match (pattern.strip_suffix('*'), pattern.strip_prefix('*')) {
        (Some(start), _) => name.starts_with(start),
        (_, Some(end)) => !is_dir && name.ends_with(end),
        _ => full_path.strip_suffix(pattern).is_some_and(|rest| rest.ends_with('/')),
    };
    let may_be_key = !is_dir && (name.ends_with(".pem") || name.ends_with(".key"));
    PATTERNS.iter().any(matches)
        || (may_be_key && holds_private_key(path))
        || (full_path.ends_with("/.git/config")
            && read_start(path).is_some_and(|text| holds_git_login(&text)))
}

fn read_start(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = path.is_file().then(|| fs::File::open(path))?;
    file.and_then(|file| file.take(MAX_READ_BYTES).read_to_end(&mut bytes)).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether a `.key` or `.pem` file holds a private key. A `.pem` file is judged by its contents,
/// because it is often a list of public certificates that programs need.
fn holds_private_key(path: &Path) -> bool {
    let is_named_key = path.extension().is_some_and(|extension| extension == "key");
    read_start(path).is_some_and(|text| is_named_key || text.contains("PRIVATE KEY"))
}

/// Whether a git configuration holds a token, either in a remote's URL or in the `extraheader`
/// setting that CI systems write.
fn holds_git_login(config: &str) -> bool {
    let has_login =
        |rest: &str| rest.split(['/', '\n']).next().is_some_and(|host| host.contains('@'));
    config.to_lowercase().contains("extraheader")
        || ["http://", "https://"].iter().any(|scheme| config.split(scheme).skip(1).any(has_login))
}

/// Returns the possible paths of the credential stores in `home`, and of the symbolic links to
/// files directly inside them.
pub(crate) fn stores_in_home(home: &Path) -> impl Iterator<Item = PathBuf> {
    let stores = PATTERNS.iter().filter(|name| !name.contains('*')).map(|name| home.join(name));
    let entries = stores.clone().filter_map(|store| fs::read_dir(store).ok()).flatten().flatten();
    let links =
        entries.map(|entry| entry.path()).filter(|path| path.is_symlink() && path.is_file());
    stores.chain(links).chain(HOME_ONLY_STORES.map(|name| home.join(name)))
}
