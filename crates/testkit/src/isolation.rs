//! Re-runs each test in its own Linux namespaces, with only a loopback network, an empty
//! environment, a temporary home and a process tree that ends with the test. A real agent CLI can
//! therefore reach nothing but the mock, and a test can verify that no process is left.

use std::{
    env,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    process::Command,
};

use rustix::mount::{MountFlags, mount, mount_remount};

use crate::TestMachine;

const ROOT_VARIABLE: &str = "MODELRUNNER_TEST_ROOT";

/// Runs `test` in isolation. Call this function once, directly in the test's function, because the
/// test's name is taken from the closure's type.
pub fn isolated<F: FnOnce(TestMachine)>(binary: &str, test: F) {
    isolate(binary, true, test);
}

/// Runs `test` like [`isolated`], but with its files on disk instead of in memory.
pub fn isolated_on_disk<F: FnOnce(TestMachine)>(binary: &str, test: F) {
    isolate(binary, false, test);
}

fn isolate<F: FnOnce(TestMachine)>(binary: &str, in_memory: bool, test: F) {
    if let Some(root) = env::var_os(ROOT_VARIABLE).map(PathBuf::from) {
        bring_up_loopback();
        if in_memory {
            cover(&root, "mode=755");
        }
        return test(TestMachine::new(root, Path::new(binary)));
    }

    let path = std::any::type_name::<F>().trim_end_matches("::{{closure}}");
    let (_, name) = path.split_once("::").unwrap();
    let root = tempfile::Builder::new().prefix("mr").tempdir_in("/var/tmp").unwrap();
    let mut command =
        Command::new(which::which("unshare").expect("the tests need util-linux's `unshare`"));
    if !rustix::process::geteuid().is_root() {
        command.args(["--user", "--map-root-user"]);
    }
    // The shell runs as process 1, and reaps orphaned processes.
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
    let inherited = env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy();
        ["PATH", "MODELRUNNER_POSTGRES_BIN", "CHROMIUM"].contains(&&*name)
            || name.starts_with("MODELRUNNER_TEST_")
    });
    command
        .env_clear()
        .envs(inherited)
        .envs(cache.map(|cache| ("XDG_CACHE_HOME", cache)))
        .env(ROOT_VARIABLE, root.path());

    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let is_test_output = |line: &&str| {
        !line.is_empty() && !["test ", "running "].iter().any(|start| line.starts_with(start))
    };
    for line in stdout.lines().filter(is_test_output) {
        println!("{line}");
    }
    assert!(
        output.status.success() && stdout.contains(" 1 passed"),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Mounts an empty tmpfs over `folder`, visible only to this test.
pub fn cover(folder: &Path, options: &str) {
    let options = std::ffi::CString::new(options).unwrap();
    mount("none", folder, "tmpfs", MountFlags::empty(), options.as_c_str()).unwrap();
}

/// Runs `work` while the file system that [`cover`] mounted over `folder` is full.
pub fn while_full(folder: &Path, work: impl FnOnce()) {
    let space = || rustix::fs::statvfs(folder).unwrap();
    let resize = |blocks| mount_remount(folder, MountFlags::empty(), format!("nr_blocks={blocks}"));
    let size = space().f_blocks;
    // Shrinking is retried, because it fails if a file has grown since the free space was measured.
    crate::until("a full disk", || resize(size - space().f_bfree).ok());
    work();
    resize(size).unwrap();
}

fn bring_up_loopback() {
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
