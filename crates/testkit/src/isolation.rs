//! Each test runs again in namespaces of its own: a network with only loopback, an empty
//! environment, a throwaway home, and a process tree that ends with it. So a real agent CLI can
//! reach nothing but the mock, and "no process is left" can be checked exactly.

use std::{
    env,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    process::Command,
};

use rustix::mount::{MountFlags, mount, mount_remount};

use crate::World;

const ROOT: &str = "MODELRUNNER_TEST_ROOT";

/// Runs `test` in isolation. Call it once, directly in the test's function.
pub fn isolated<F: FnOnce(World)>(binary: &str, test: F) {
    isolate(binary, true, test);
}

/// The same, with its files on the disk and not in memory.
pub fn isolated_on_disk<F: FnOnce(World)>(binary: &str, test: F) {
    isolate(binary, false, test);
}

fn isolate<F: FnOnce(World)>(binary: &str, in_memory: bool, test: F) {
    if let Some(root) = env::var_os(ROOT).map(PathBuf::from) {
        raise_loopback();
        if in_memory {
            cover(&root, "mode=755");
        }
        return test(World::new(root, Path::new(binary)));
    }

    let path = std::any::type_name::<F>().trim_end_matches("::{{closure}}");
    let (_, name) = path.split_once("::").unwrap();
    let root = tempfile::Builder::new().prefix("mr").tempdir_in("/var/tmp").unwrap();
    let mut command =
        Command::new(which::which("unshare").expect("the tests need util-linux's `unshare`"));
    if !rustix::process::geteuid().is_root() {
        command.args(["--user", "--map-root-user"]);
    }
    // The shell is the first process, and collects those that lose their parent.
    command.args([
        "--net",
        "--pid",
        "--fork",
        "--mount-proc",
        "--kill-child",
        "sh",
        "-c",
        "\"$@\"; exit $?",
        "sh",
    ]);
    command.arg(env::current_exe().unwrap()).args([
        "--exact",
        name,
        "--include-ignored",
        "--nocapture",
    ]);
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    let passed_on = env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy();
        ["PATH", "MODELRUNNER_POSTGRES_BIN", "CHROMIUM"].contains(&&*name)
            || name.starts_with("MODELRUNNER_TEST_")
    });
    command
        .env_clear()
        .envs(passed_on)
        .envs(cache.map(|cache| ("XDG_CACHE_HOME", cache)))
        .env(ROOT, root.path());
    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let own = |line: &&str| {
        !line.is_empty() && !["test ", "running "].iter().any(|start| line.starts_with(start))
    };
    for line in stdout.lines().filter(own) {
        println!("{line}");
    }
    assert!(
        output.status.success() && stdout.contains(" 1 passed"),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Puts an empty file system over `folder`, for this test alone.
pub fn cover(folder: &Path, options: &str) {
    let options = std::ffi::CString::new(options).unwrap();
    mount("none", folder, "tmpfs", MountFlags::empty(), options.as_c_str()).unwrap();
}

/// Runs `work` while the file system that [`cover`] put over `folder` has no room.
pub fn while_full(folder: &Path, work: impl FnOnce()) {
    let space = || rustix::fs::statvfs(folder).unwrap();
    let resize = |blocks| mount_remount(folder, MountFlags::empty(), format!("nr_blocks={blocks}"));
    let size = space().f_blocks;
    // That is refused if a file has grown meanwhile.
    crate::until("a full disk", || resize(size - space().f_bfree).ok());
    work();
    resize(size).unwrap();
}

fn raise_loopback() {
    let socket = std::net::UdpSocket::bind("0.0.0.0:0").unwrap();
    // SAFETY: the request is plain data, and valid for the call.
    let raised = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[0] = b'l' as _;
        request.ifr_name[1] = b'o' as _;
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS, &request)
    };
    assert_eq!(raised, 0, "loopback did not come up");
}
