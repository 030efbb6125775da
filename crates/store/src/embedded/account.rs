//! Choosing the operating-system user that the embedded Postgres runs as.
//!
//! Postgres refuses to run as root. In a user namespace it can appear to be another user and still
//! keep its data in root's home. Where namespaces are forbidden, it runs as an unprivileged user.

use std::{
    fs, io,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown, symlink},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{create_private_folder, path_digest};

/// The parent folder for the embedded Postgres's data when an unprivileged user cannot enter
/// modelrunner's home folder.
const FALLBACK_PARENT: &str = "/var/lib/modelrunner";
const NOBODY: u32 = 65534;

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn in_namespace(program: &Path) -> Command {
    let mut command =
        Command::new(which::which("unshare").unwrap_or_else(|_| "/usr/bin/unshare".into()));
    command.args(["--user", "--map-user=1000", "--map-group=1000"]).arg(program);
    command
}

fn has_namespaces() -> bool {
    in_namespace(Path::new("/bin/true"))
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}

/// Creates the cluster's folder if necessary, and returns its canonical path. From then on,
/// Postgres runs as the folder's owner.
pub(super) fn prepare_folder(folder: &Path) -> io::Result<PathBuf> {
    let home = folder.parent().ok_or(io::ErrorKind::InvalidInput)?;
    create_private_folder(home)?;
    let home_lock = fs::File::open(home)?;
    home_lock.lock()?;
    if !folder.exists() {
        if is_root() && !has_namespaces() {
            create_for_unprivileged_user(folder, &home.canonicalize()?)?;
        } else {
            create_private_folder(folder)?;
        }
    }
    folder.canonicalize()
}

fn create_for_unprivileged_user(folder: &Path, home: &Path) -> io::Result<()> {
    let enterable =
        |path: &Path| fs::metadata(path).is_ok_and(|metadata| metadata.mode() & 0o001 != 0);
    let real_folder = if home.ancestors().skip(1).all(enterable) {
        fs::set_permissions(home, fs::Permissions::from_mode(fs::metadata(home)?.mode() | 0o001))?;
        folder.to_owned()
    } else {
        fs::create_dir_all(FALLBACK_PARENT)?;
        let real_folder = Path::new(FALLBACK_PARENT).join(format!(
            "{}-{:08x}",
            path_digest(home),
            fastrand::u32(..)
        ));
        symlink(&real_folder, folder)?;
        real_folder
    };
    create_private_folder(&real_folder)?;
    let accounts = fs::read_to_string("/etc/passwd").unwrap_or_default();
    let postgres = accounts.lines().find_map(|line| {
        let mut ids = line.strip_prefix("postgres:")?.split(':').skip(1).map(str::parse);
        Some((ids.next()?.ok()?, ids.next()?.ok()?))
    });
    let (user, group) = postgres.unwrap_or((NOBODY, NOBODY));
    chown(&real_folder, Some(user), Some(group))
}

/// Builds a command that runs `program` as the owner of `folder`, with none of the user's
/// environment.
pub(super) fn command(program: &Path, folder: &Path) -> io::Result<Command> {
    let owner = fs::metadata(folder)?;
    let mut command =
        if is_root() && owner.uid() == 0 { in_namespace(program) } else { Command::new(program) };
    if is_root() && owner.uid() != 0 {
        command.uid(owner.uid()).gid(owner.gid());
    }
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("LC_ALL", "C")
        .current_dir(folder)
        .stdin(Stdio::null());
    // The process gets its own Unix session, so that Ctrl-C or closing the terminal does not stop a
    // server that other processes use.
    //
    // SAFETY: `setsid` is one system call.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    Ok(command)
}
