//! Confines an agent on Linux, with bubblewrap or, where user namespaces are forbidden, Landlock.
//!
//! In both cases the warden starts this program once more, as the last step before the agent. That
//! step sends one file descriptor back over a socket and then executes the agent. Under bubblewrap
//! the descriptor is a listener inside the private network, which the warden connects to the
//! gateway. Under Landlock it is the seccomp channel on which the warden handles the system calls
//! that Landlock cannot restrict.

mod bubblewrap;
mod devices;
mod filter;
mod landlock;
mod supervisor;

use std::{
    fs,
    io::{self, IoSlice, IoSliceMut, Write},
    mem::MaybeUninit,
    net::{Ipv4Addr, TcpListener},
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::Command,
};

use rustix::{
    io::{FdFlags, fcntl_setfd},
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
        SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
    },
    process::{Pid, getpid, set_child_subreaper},
};

pub(crate) use self::{bubblewrap::probe as probe_bubblewrap, landlock::probe as probe_landlock};
use crate::{
    SandboxMechanism,
    plan::{LaunchPlan, SandboxRestrictions},
    process::current_executable,
    warden,
};

pub(crate) const ARGUMENT: &str = "__confine";

pub(crate) fn become_warden() -> io::Result<()> {
    set_child_subreaper(Some(getpid()))?;
    let _ = fs::write("/proc/self/comm", warden::NAME);
    // File descriptors that modelrunner inherited from its parent must not reach the agent.
    close_on_exec_from(3);
    Ok(())
}

fn close_on_exec_from(first: u32) {
    // SAFETY: this only marks descriptors, and closes none.
    unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}

/// Lets the next program that is started inherit `fd`, and returns its number as a command-line
/// argument.
fn inherit_fd(fd: &impl AsFd) -> io::Result<String> {
    fcntl_setfd(fd, FdFlags::empty())?;
    Ok(fd.as_fd().as_raw_fd().to_string())
}

/// Starts the confined agent and returns its process id. This runs in the warden (the helper
/// process that monitors the agent and ends its process tree).
pub(crate) fn start(plan: &LaunchPlan, restrictions: &SandboxRestrictions) -> io::Result<Pid> {
    let (mut ours, theirs) = UnixStream::pair()?;
    let last_step = [ARGUMENT.to_owned(), inherit_fd(&theirs)?];
    let agent = match &restrictions.mechanism {
        SandboxMechanism::Bubblewrap { program } => {
            bubblewrap::spawn(program, plan, restrictions, &last_step)?
        }
        _ => warden::spawn(Command::new(current_executable()?).args(last_step), plan)?,
    };
    drop(theirs);
    ours.write_all(&plan.encode()?)?;
    let passed_fd = receive_fd(&ours)?;
    match restrictions.mechanism {
        SandboxMechanism::Bubblewrap { .. } => {
            bubblewrap::bridge(passed_fd.into(), restrictions.gateway)?
        }
        _ => supervisor::start(passed_fd, restrictions),
    }
    Ok(agent)
}

/// Finishes confining this helper process and replaces it with the agent. Returns only on failure.
pub(crate) fn confine_and_exec() -> io::Result<i32> {
    let fd = std::env::args().nth(2).and_then(|fd| fd.parse::<RawFd>().ok());
    // SAFETY: the warden (the helper process that launches the agent) left this descriptor open for
    // this process, and nothing else owns it.
    let channel = unsafe { UnixStream::from_raw_fd(fd.ok_or(io::ErrorKind::InvalidInput)?) };
    let plan = LaunchPlan::decode(&channel)?;
    let restrictions = plan.restrictions.as_ref().ok_or(io::ErrorKind::InvalidInput)?;
    let passed_fd: OwnedFd = match restrictions.mechanism {
        SandboxMechanism::Bubblewrap { .. } => {
            TcpListener::bind((Ipv4Addr::LOCALHOST, restrictions.gateway))?.into()
        }
        _ => landlock::confine(restrictions)?,
    };
    send_fd(&channel, &passed_fd)?;
    close_on_exec_from(3);
    // The CPU priority is lowered so that a runaway agent cannot starve the warden (the helper
    // process that monitors it and must stop it).
    let _ = rustix::process::nice(5);
    Err(Command::new(&plan.program).args(&plan.args).exec())
}

fn send_fd(channel: &UnixStream, fd: &OwnedFd) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    let fds = [fd.as_fd()];
    control.push(SendAncillaryMessage::ScmRights(&fds));
    sendmsg(channel, &[IoSlice::new(b".")], &mut control, SendFlags::empty())?;
    Ok(())
}

fn receive_fd(channel: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    rustix::io::retry_on_intr(|| {
        recvmsg(channel, &mut [IoSliceMut::new(&mut byte)], &mut control, RecvFlags::CMSG_CLOEXEC)
    })?;
    let passed_fd = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
        _ => None,
    });
    passed_fd.ok_or_else(|| io::Error::other("the sandbox could not be set up"))
}
