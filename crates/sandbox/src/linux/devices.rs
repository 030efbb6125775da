//! Remounts device files read-only. bubblewrap shares the machine's own `/dev/null` and similar
//! devices with the sandbox. A seat started by root owns them, and could change their permissions
//! for everyone. A read-only mount prevents that, and the devices still work.

use std::ffi::CStr;

use rustix::{
    fs::{Mode, OFlags, StatVfsMountFlags, open, statvfs},
    io::{Errno, Result, write},
    mount::{MountFlags, MountPropagationFlags, mount_bind, mount_change, mount_remount},
    thread::{UnshareFlags, unshare_unsafe},
};

const DEVICES: [&CStr; 6] =
    [c"/dev/null", c"/dev/zero", c"/dev/full", c"/dev/random", c"/dev/urandom", c"/dev/tty"];

/// Moves this process, which is about to execute bubblewrap, into its own mount namespace, and
/// remounts the devices read-only there.
pub(super) fn make_read_only() -> Result<()> {
    // SAFETY: the flags never include `FILES`, so the file descriptor table is not unshared.
    let unshare = |flags| unsafe { unshare_unsafe(flags) };
    if unshare(UnshareFlags::NEWNS).is_err() {
        // Root in a container may mount only inside a user namespace.
        unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
        for (file, text) in [
            (c"/proc/self/setgroups", "deny"),
            (c"/proc/self/uid_map", "0 0 1"),
            (c"/proc/self/gid_map", "0 0 1"),
        ] {
            write(open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes())?;
        }
    }
    mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    for device in DEVICES {
        match mount_bind(device, device) {
            Err(Errno::NOENT) => continue,
            other => other?,
        }
        // The remount keeps `nosuid` and `noexec`, because a mount namespace may not drop a
        // restriction that it has inherited.
        let present = statvfs(device)?.f_flag;
        let mut flags = MountFlags::BIND | MountFlags::RDONLY;
        flags.set(MountFlags::NOSUID, present.contains(StatVfsMountFlags::NOSUID));
        flags.set(MountFlags::NOEXEC, present.contains(StatVfsMountFlags::NOEXEC));
        mount_remount(device, flags, c"")?;
    }
    Ok(())
}
