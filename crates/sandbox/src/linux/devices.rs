//! bubblewrap lends a sandbox the machine's own `/dev/null` and its kin. A seat that root started
//! owns them, and could change their modes for everyone. On a read-only mount they still work.

use std::ffi::CStr;

use rustix::{
    fs::{Mode, OFlags, StatVfsMountFlags, open, statvfs},
    io::{Errno, Result, write},
    mount::{MountFlags, MountPropagationFlags, mount_bind, mount_change, mount_remount},
    thread::{UnshareFlags, unshare_unsafe},
};

const DEVICES: [&CStr; 6] =
    [c"/dev/null", c"/dev/zero", c"/dev/full", c"/dev/random", c"/dev/urandom", c"/dev/tty"];

/// Moves this process, which is about to become bubblewrap, into a mount namespace of its own.
pub(super) fn make_read_only() -> Result<()> {
    // SAFETY: the table of descriptors stays as it is.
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
        // A namespace may not drop a restriction that it has inherited.
        let present = statvfs(device)?.f_flag;
        let mut flags = MountFlags::BIND | MountFlags::RDONLY;
        flags.set(MountFlags::NOSUID, present.contains(StatVfsMountFlags::NOSUID));
        flags.set(MountFlags::NOEXEC, present.contains(StatVfsMountFlags::NOEXEC));
        mount_remount(device, flags, c"")?;
    }
    Ok(())
}
