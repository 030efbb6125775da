//! Supervises changes to a file's mode and timestamps. Landlock does not restrict these, so an
//! agent could otherwise change them anywhere.

use std::{
    ffi::OsStr,
    fs,
    os::{fd::AsRawFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW},
    io::{Errno, Result},
};

use super::PendingSyscall;
use crate::linux::filter::FCHMODAT2;

/// Performs a `chmod` or `utimensat` on the agent's behalf, if the file is in a `writable` folder.
pub(super) fn change(call: &PendingSyscall, writable: &[PathBuf]) -> Result<()> {
    let [first, second, third, fourth, ..] = call.args;
    let (base, name, value, flags) = match call.number {
        libc::SYS_fchmod => (first, 0, second, 0),
        libc::SYS_fchmodat => (first, second, third, 0),
        FCHMODAT2 | libc::SYS_utimensat => (first, second, third, fourth as i32),
        _ => (libc::AT_FDCWD as u64, first, second, 0),
    };

    let mut path = PathBuf::from(call.descriptor_path(base));
    let mut open_flags = OFlags::PATH | OFlags::CLOEXEC;
    let bytes = if name == 0 { Vec::new() } else { call.read(name, libc::PATH_MAX as usize)? };
    if let Some(name @ [_, ..]) = bytes.split(|byte| *byte == 0).next() {
        let name = Path::new(OsStr::from_bytes(name));
        path = match name.strip_prefix("/proc/self") {
            Ok(rest) => Path::new("/proc").join(call.thread.to_string()).join(rest),
            Err(_) => path.join(name),
        };
        open_flags.set(OFlags::NOFOLLOW, flags & libc::AT_SYMLINK_NOFOLLOW != 0);
    }

    // The file is validated and modified through one open descriptor, so the agent cannot swap in a
    // link between the two steps.
    let file = rustix::fs::open(&path, open_flags, Mode::empty())?;
    let pinned = format!("/proc/self/fd/{}", file.as_raw_fd());
    if !fs::read_link(&pinned)
        .is_ok_and(|real| writable.iter().any(|folder| real.starts_with(folder)))
    {
        return Err(Errno::PERM);
    }
    if call.number == libc::SYS_utimensat {
        rustix::fs::utimensat(CWD, &pinned, &times(call, value)?, AtFlags::empty())
    } else {
        rustix::fs::chmod(&pinned, Mode::from_raw_mode(value as u32 & 0o1777))
    }
}

fn times(call: &PendingSyscall, address: u64) -> Result<Timestamps> {
    let numbers: Vec<i64> = match address {
        0 => vec![0, UTIME_NOW, 0, UTIME_NOW],
        _ => call
            .read(address, 32)?
            .as_chunks()
            .0
            .iter()
            .map(|bytes| i64::from_ne_bytes(*bytes))
            .collect(),
    };
    let [a, b, c, d] = numbers[..] else { return Err(Errno::FAULT) };
    Ok(Timestamps {
        last_access: Timespec { tv_sec: a, tv_nsec: b },
        last_modification: Timespec { tv_sec: c, tv_nsec: d },
    })
}
