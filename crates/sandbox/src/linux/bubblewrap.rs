//! Confines an agent with bubblewrap, in private mount, process, network and user namespaces.

use std::{
    fs,
    io::{self, Write},
    net::Ipv4Addr,
    os::unix::process::CommandExt,
    path::Path,
    process::Command,
};

use rustix::process::Pid;
use tokio::net::{TcpListener, TcpStream};

use super::{devices, filter, inherit_fd};
use crate::{
    SandboxMechanism,
    plan::{LaunchPlan, SandboxRestrictions},
    process::current_executable,
    warden,
};

const ISOLATION_ARGS: [&str; 16] = [
    "--unshare-all",
    "--unshare-user",
    "--uid",
    "1000",
    "--gid",
    "1000",
    "--cap-drop",
    "ALL",
    "--hostname",
    "sandbox",
    "--die-with-parent",
    "--new-session",
    "--proc",
    "/proc",
    "--dev",
    "/dev",
];

fn command(bwrap: &Path) -> Command {
    let mut command = Command::new(bwrap);
    if rustix::process::geteuid().is_root() {
        // SAFETY: the closure makes only system calls, and allocates nothing.
        unsafe { command.pre_exec(|| Ok(devices::make_read_only()?)) };
    }
    command
}

pub(crate) fn probe() -> Result<SandboxMechanism, String> {
    let program = which::which("bwrap")
        .map_err(|_| "bubblewrap is not installed: install the `bubblewrap` package.".to_owned())?;
    let probe_output =
        command(&program).args(["--ro-bind", "/", "/"]).args(ISOLATION_ARGS).arg("true").output();
    match probe_output {
        Ok(output) if output.status.success() => Ok(SandboxMechanism::Bubblewrap { program }),
        Ok(output) => Err(format!(
            "bubblewrap cannot make namespaces ({}): allow unprivileged user namespaces.",
            String::from_utf8_lossy(&output.stderr).trim()
        )),
        Err(error) => Err(format!("bubblewrap does not run ({error}): install it again.")),
    }
}

pub(super) fn spawn(
    bwrap: &Path,
    plan: &LaunchPlan,
    restrictions: &SandboxRestrictions,
    last_step: &[String],
) -> io::Result<Pid> {
    let mut command = command(bwrap);
    command.args(ISOLATION_ARGS);
    add_mounts(&mut command, restrictions)?;

    let (rules, mut writer) = io::pipe()?;
    writer.write_all(&filter::bytes(&filter::for_bubblewrap()))?;
    drop(writer);
    // modelrunner is started from a file descriptor, so its executable need not be visible inside
    // the sandbox.
    let executable = fs::File::open(current_executable()?)?;
    command.args(["--seccomp", &inherit_fd(&rules)?]).arg("--chdir").arg(&plan.cwd);
    command.args(["--", &format!("/proc/self/fd/{}", inherit_fd(&executable)?)]).args(last_step);
    warden::spawn(&mut command, plan)
}

/// Adds the mount arguments to `command`. Their order matters, because later mounts cover earlier
/// ones.
fn add_mounts(command: &mut Command, restrictions: &SandboxRestrictions) -> io::Result<()> {
    for (mount_point, name) in [("/tmp", "tmp"), ("/dev/shm", "shm")] {
        let private = restrictions.temp.join(name);
        fs::create_dir_all(&private)?;
        command.arg("--bind").arg(private).arg(mount_point);
    }
    for path in &restrictions.read {
        match fs::read_link(path) {
            Ok(target) => command.arg("--symlink").args([&target, path]),
            Err(_) => command.arg("--ro-bind-try").args([path, path]),
        };
    }

    let hidden = || restrictions.hidden.iter().filter(|hidden| hidden.path.exists());
    // A hidden file is covered with an empty file rather than `/dev/null`, because programs such as
    // git fail on a device where they expect a file.
    let blank = restrictions.temp.join("blank");
    fs::write(&blank, "")?;
    for hidden in hidden() {
        if hidden.is_dir {
            command.arg("--tmpfs").arg(&hidden.path);
        } else {
            command.arg("--ro-bind").arg(&blank).arg(&hidden.path);
        }
    }

    let covered = |path: &Path| {
        restrictions.read.iter().any(|root| path.starts_with(root))
            && !hidden().any(|h| path.starts_with(&h.path))
    };
    for path in restrictions.programs.iter().filter(|path| !covered(path)) {
        command.arg("--ro-bind").args([path, path]);
    }
    for path in [&restrictions.workspace, &restrictions.temp] {
        command.arg("--bind").args([path, path]);
    }
    let folders = hidden().filter(|hidden| hidden.is_dir).map(|hidden| hidden.path.as_path());
    for path in folders.chain([Path::new("/dev"), Path::new("/")]) {
        command.arg("--remount-ro").arg(path);
    }
    Ok(())
}

/// Forwards each connection on `inside`, a listener in the sandbox's network namespace, to the
/// gateway's port.
pub(super) fn bridge(inside: std::net::TcpListener, gateway: u16) -> io::Result<()> {
    inside.set_nonblocking(true)?;
    let inside = TcpListener::from_std(inside)?;
    tokio::spawn(async move {
        loop {
            let mut agent = crate::gateway::accept(&inside).await;
            tokio::spawn(async move {
                let mut outside = TcpStream::connect((Ipv4Addr::LOCALHOST, gateway)).await?;
                outside.set_nodelay(true)?;
                tokio::io::copy_bidirectional(&mut agent, &mut outside).await
            });
        }
    });
    Ok(())
}
