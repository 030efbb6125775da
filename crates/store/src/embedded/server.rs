//! Creates, starts and stops the embedded Postgres server. The caller must hold the lock on the
//! `start.lock` file.

use std::{
    fs,
    io::{self, Read, Write},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

use super::{EmbeddedPostgresHandle, PORT, ROLE, account, binaries, path_digest};

const START_TIMEOUT: Duration = Duration::from_secs(60);
const STOP_TIMEOUT: Duration = Duration::from_secs(15);
const POLL_INTERVAL: Duration = Duration::from_millis(5);
const MAX_LOG_BYTES: u64 = 1_000_000;
/// The disk counts as full below this much free space, which is about one write-ahead log file.
const NEARLY_FULL_BYTES: u64 = 20_000_000;

#[derive(PartialEq)]
enum PostgresStatus {
    Down,
    /// The server is starting, recovering or stopping.
    Busy,
    Ready,
}

pub(super) fn ensure_running(cluster: &EmbeddedPostgresHandle) -> io::Result<()> {
    let deadline = Instant::now() + START_TIMEOUT;
    let mut spawned: Option<Child> = None;
    loop {
        let status = probe(cluster);
        if status == PostgresStatus::Ready {
            // The server outlives this call, so a thread waits for it to prevent a zombie process.
            if let Some(mut server) = spawned {
                thread::spawn(move || server.wait());
            }
            return Ok(());
        }
        if let Some(server) = &mut spawned
            && server.try_wait()?.is_some()
        {
            // After a crash, the old server's processes take a moment to notice and exit.
            let message = last_logged_error(cluster);
            if !message.contains("still in use") && !message.contains("already exists") {
                return Err(start_error(cluster, &message));
            }
            spawned = None;
            thread::sleep(Duration::from_millis(200));
        }
        if Instant::now() > deadline {
            return Err(start_error(cluster, &last_logged_error(cluster)));
        }
        if spawned.is_none() && status == PostgresStatus::Down {
            spawned = Some(spawn(cluster)?);
        }
        thread::sleep(POLL_INTERVAL);
    }
}

pub(super) fn stop(cluster: &EmbeddedPostgresHandle) {
    // A server that answers is alive, so the process id in its pid file still belongs to it.
    let Some(pid) = recorded_pid(cluster).filter(|_| probe(cluster) != PostgresStatus::Down) else {
        return;
    };
    if !is_postgres(pid) || kill_process(pid, Signal::INT).is_err() {
        return;
    }
    let deadline = Instant::now() + STOP_TIMEOUT;
    while pid_file(cluster).exists() && is_postgres(pid) && Instant::now() < deadline {
        thread::sleep(POLL_INTERVAL);
    }
}

/// Probes the server by sending the Postgres startup message. A server that is ready replies with
/// `R`.
fn probe(cluster: &EmbeddedPostgresHandle) -> PostgresStatus {
    let Ok(mut server) =
        UnixStream::connect(cluster.socket_folder.join(format!(".s.PGSQL.{PORT}")))
    else {
        return PostgresStatus::Down;
    };
    let body = format!("\0\x03\0\0user\0{ROLE}\0database\0postgres\0\0");
    let message =
        [&(body.len() as u32 + 4).to_be_bytes()[..], body.as_bytes(), b"X\0\0\0\x04"].concat();
    let mut reply = Vec::new();
    let _ = server.set_read_timeout(Some(Duration::from_secs(2)));
    let _ = server.write_all(&message).and_then(|()| server.read_to_end(&mut reply));
    if reply.first() == Some(&b'R') { PostgresStatus::Ready } else { PostgresStatus::Busy }
}

fn spawn(cluster: &EmbeddedPostgresHandle) -> io::Result<Child> {
    let data = cluster.folder.join("data");
    let major =
        fs::read_to_string(data.join("PG_VERSION")).ok().and_then(|text| text.trim().parse().ok());
    let programs = binaries::find(major)?;
    if !data.exists() {
        init_data_folder(cluster, &programs)?;
    }
    // After a kill or a reboot, the recorded process id may belong to a zombie, another program or
    // another Postgres. Postgres would mistake that process for this cluster's server.
    let name = format!("cluster_name=modelrunner-{}", path_digest(&cluster.folder));
    if recorded_pid(cluster).is_none_or(|pid| !command_line(pid).contains(&name)) {
        let _ = fs::remove_file(pid_file(cluster));
        let _ = fs::remove_file(cluster.socket_folder.join(format!(".s.PGSQL.{PORT}.lock")));
    }
    let log = cluster.folder.join("server.log");
    if fs::metadata(&log).is_ok_and(|metadata| metadata.len() > MAX_LOG_BYTES) {
        fs::remove_file(&log)?;
    }
    let log = fs::OpenOptions::new().create(true).append(true).open(log)?;
    let mut command = account::command(&programs.join("postgres"), &cluster.folder)?;
    command
        .arg("-D")
        .arg(data)
        .arg("-k")
        .arg(&cluster.socket_folder)
        .args(["-p", &PORT.to_string()]);
    for setting in [
        &name,
        "listen_addresses=",
        "unix_socket_permissions=0700",
        "max_connections=200",
        "shared_buffers=64MB",
        "log_checkpoints=off",
        // Failed statements are not logged, because they may contain transcript text.
        "log_min_error_statement=panic",
        "log_error_verbosity=terse",
    ] {
        command.args(["-c", setting]);
    }
    command.stdout(log.try_clone()?).stderr(log).spawn()
}

/// Runs `initdb` in a temporary folder and then renames it, so that the data folder is never left
/// half-made.
fn init_data_folder(cluster: &EmbeddedPostgresHandle, programs: &Path) -> io::Result<()> {
    let unfinished = cluster.folder.join("data.new");
    let mut message = String::new();
    for locale in ["C.UTF-8", "en_US.UTF-8", "C"] {
        let _ = fs::remove_dir_all(&unfinished);
        let mut command = account::command(&programs.join("initdb"), &cluster.folder)?;
        command.arg("-D").arg(&unfinished).args([
            "--auth=trust",
            "--encoding=UTF8",
            "--username",
            ROLE,
            "--locale",
            locale,
        ]);
        let output = command.output()?;
        if output.status.success() {
            return fs::rename(unfinished, cluster.folder.join("data"));
        }
        message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    }
    Err(start_error(cluster, &message))
}

fn pid_file(cluster: &EmbeddedPostgresHandle) -> PathBuf {
    cluster.folder.join("data/postmaster.pid")
}

fn recorded_pid(cluster: &EmbeddedPostgresHandle) -> Option<Pid> {
    let number = fs::read_to_string(pid_file(cluster)).ok()?.lines().next()?.parse().ok();
    Pid::from_raw(number.filter(|number| *number > 0)?)
}

fn is_postgres(pid: Pid) -> bool {
    command_line(pid).contains("listen_addresses=")
}

/// Returns a process's command line, which has no arguments if the process is a zombie or has
/// exited.
fn command_line(pid: Pid) -> String {
    let line = if cfg!(target_os = "linux") {
        fs::read(format!("/proc/{}/cmdline", pid.as_raw_nonzero()))
    } else {
        command_line_from_ps(pid)
    };
    String::from_utf8_lossy(&line.unwrap_or_default()).into_owned()
}

fn command_line_from_ps(pid: Pid) -> io::Result<Vec<u8>> {
    let pid = pid.as_raw_nonzero().to_string();
    Ok(Command::new("/bin/ps").args(["-ww", "-o", "command=", "-p", &pid]).output()?.stdout)
}

fn last_logged_error(cluster: &EmbeddedPostgresHandle) -> String {
    let log = fs::read(cluster.folder.join("server.log")).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let fatal =
        log.lines().rev().take(6).find(|line| line.contains("FATAL") || line.contains("PANIC"));
    fatal.or(log.lines().next_back()).unwrap_or_default().to_owned()
}

fn start_error(cluster: &EmbeddedPostgresHandle, message: &str) -> io::Error {
    let free = rustix::fs::statvfs(&cluster.folder)
        .map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    if message.contains("No space left") || free.is_ok_and(|bytes| bytes < NEARLY_FULL_BYTES) {
        return io::ErrorKind::StorageFull.into();
    }
    io::Error::other(format!(
        "It said: {message} (see {})",
        cluster.folder.join("server.log").display()
    ))
}

#[cfg(test)]
mod tests {
    use std::process::Stdio;

    use super::*;

    #[test]
    #[cfg_attr(target_os = "linux", ignore = "needs ps: run `make test`")]
    fn ps_gives_a_whole_command_line_while_its_process_lives() {
        let long = "x".repeat(500);
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "echo; read line", &long, "last"]);
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let pid = Pid::from_child(&child);
        let line = || String::from_utf8(command_line_from_ps(pid).unwrap()).unwrap();
        assert!(line().contains(&format!("{long} last")), "{}", line());
        child.wait().unwrap();
        assert_eq!(line(), "");
    }
}
