//! Under Landlock, the warden (the process that supervises an agent) uses seccomp notifications to
//! handle the system calls that Landlock cannot restrict.
//!
//! An agent can change its memory while a call waits. A call whose arguments are in memory is
//! therefore never allowed to continue: the warden copies the arguments, validates the copy, and
//! makes the call itself.

mod metadata;
mod sockets;

use std::{
    fs,
    os::{
        fd::{AsRawFd, BorrowedFd, OwnedFd},
        unix::fs::FileExt,
    },
    sync::Arc,
    thread,
};

use rustix::io::{Errno, Result};

use self::sockets::SocketSyscallHandler;
use crate::{plan::SandboxRestrictions, warden::tree};

/// An intercepted system call that is blocked until the warden (the process that supervises the
/// agent) answers it.
struct PendingSyscall {
    channel: Arc<OwnedFd>,
    id: u64,
    thread: u32,
    number: libc::c_long,
    args: [u64; 6],
}

pub(super) fn start(channel: OwnedFd, restrictions: &SandboxRestrictions) {
    let channel = Arc::new(channel);
    let mut sockets = SocketSyscallHandler::new(restrictions.gateway);
    let writable = [restrictions.workspace.clone(), restrictions.temp.clone()];
    thread::spawn(move || {
        while let Some(call) = PendingSyscall::next(&channel) {
            match call.number {
                libc::SYS_socket => sockets.create(&call),
                libc::SYS_listen => call.answer(sockets.listen(&call)),
                libc::SYS_connect => sockets.connect(call),
                libc::SYS_kill
                | libc::SYS_tkill
                | libc::SYS_tgkill
                | libc::SYS_rt_sigqueueinfo
                | libc::SYS_rt_tgsigqueueinfo => handle_signal(&call),
                _ => call.answer(metadata::change(&call, &writable)),
            }
        }
    });
}

/// Allows a signal only if its target is inside the sandbox. The target is passed in a register, so
/// it cannot change between this test and the call.
fn handle_signal(call: &PendingSyscall) {
    let inside = tree::descendants();
    let allowed = match call.args[0] as i32 {
        0 => true,
        -1 => false,
        group @ ..0 => inside.iter().any(|process| process.group == group.wrapping_neg()),
        thread => {
            process_of(thread as u32).is_some_and(|pid| inside.iter().any(|p| p.pid == pid as i32))
        }
    };
    if allowed {
        call.reply(0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    } else {
        call.answer(Err(Errno::SRCH));
    }
}

fn process_of(thread: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{thread}/status")).ok()?;
    String::from_utf8_lossy(&status)
        .lines()
        .find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())
}

impl PendingSyscall {
    fn next(channel: &Arc<OwnedFd>) -> Option<Self> {
        let mut ready = libc::pollfd { fd: channel.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        loop {
            // SAFETY: the structure is plain numbers, and the kernel wants it zeroed.
            let mut notification: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: both pointers are valid for the calls.
            let received = unsafe {
                libc::poll(&mut ready, 1, -1) == 1
                    && ready.revents & libc::POLLIN != 0
                    && libc::ioctl(ready.fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification) == 0
            };
            if received {
                let number = notification.data.nr.into();
                let args = notification.data.args;
                return Some(Self {
                    channel: channel.clone(),
                    id: notification.id,
                    thread: notification.pid,
                    number,
                    args,
                });
            }
            if ready.revents & libc::POLLHUP != 0 {
                return None;
            }
        }
    }

    fn answer(&self, result: Result<()>) {
        self.reply(result.err().map_or(0, |errno| -errno.raw_os_error()), 0);
    }

    fn reply(&self, error: i32, flags: u32) {
        let reply = libc::seccomp_notif_resp { id: self.id, val: 0, error, flags };
        // SAFETY: `reply` is valid for the call. It fails only if the caller has died.
        unsafe { libc::ioctl(self.channel.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &reply) };
    }

    /// Completes the intercepted system call by adding a copy of `fd` to the calling process's
    /// descriptor table, and making the new descriptor's number the call's result.
    fn answer_with_fd(&self, fd: BorrowedFd, close_on_exec: bool) -> Result<()> {
        let add_fd = libc::seccomp_notif_addfd {
            id: self.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: fd.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: `add_fd` is valid for the call.
        match unsafe {
            libc::ioctl(self.channel.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &add_fd)
        } {
            -1 => Err(Errno::MFILE),
            _ => Ok(()),
        }
    }

    /// Reads `length` bytes from the memory of the process that made the system call, or fewer if
    /// the memory mapping ends first.
    fn read(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let memory =
            fs::File::open(format!("/proc/{}/mem", self.thread)).map_err(|_| Errno::PERM)?;
        let mut bytes = vec![0; length];
        let read = memory.read_at(&mut bytes, address).map_err(|_| Errno::FAULT)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    /// Returns the path in `/proc` through which the warden (the process that supervises the agent)
    /// can reach a file descriptor of the process that made the system call.
    fn descriptor_path(&self, fd: u64) -> String {
        match fd as i32 {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread),
            fd => format!("/proc/{}/fd/{fd}", self.thread),
        }
    }
}
