//! The warden is a helper process that starts an agent, monitors it and ends its whole process
//! tree.
//!
//! Killing an agent's process group would leave its tools and daemons running. The warden adopts
//! every orphan below it, so it can always find them all. It is a separate process so that it can
//! still do that after modelrunner has been killed.

pub(crate) mod tree;

use std::{
    fs, io,
    os::{fd::AsFd, unix::process::CommandExt},
    process::Command,
    time::Duration,
};

use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, getppid, kill_process, setrlimit, wait,
};
use tokio::signal::unix::{SignalKind, signal};

use crate::{ResourceLimits, SandboxMechanism, plan::LaunchPlan, seatbelt};

pub(crate) const ARGUMENT: &str = "__warden";
/// The warden's process name. It differs from "modelrunner", so that killing modelrunner by name
/// leaves the wardens alive to clean up.
pub(crate) const NAME: &str = "agent-warden";
pub(crate) const FAILURE_EXIT_CODE: i32 = 125;
const WATCH_INTERVAL: Duration = Duration::from_millis(200);
/// The time that an agent gets to exit after `SIGTERM`, so that it can finish writing refreshed
/// login tokens to disk.
const GRACE_PERIOD: Duration = Duration::from_millis(300);

pub(crate) fn run() -> io::Result<i32> {
    let plan = LaunchPlan::decode(fs::File::from(io::stdin().as_fd().try_clone_to_owned()?))?;
    #[cfg(target_os = "linux")]
    crate::linux::become_warden()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let code = runtime.block_on(supervise(&plan));
    tree::kill_all();
    code
}

async fn supervise(plan: &LaunchPlan) -> io::Result<i32> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut child_ended = signal(SignalKind::child())?;
    let agent = start(plan)?;
    let mut watch = tokio::time::interval(WATCH_INTERVAL);
    loop {
        if let Some(code) = reap(agent) {
            return Ok(code);
        }
        tokio::select! {
            _ = child_ended.recv() => {}
            _ = terminate.recv() => break,
            _ = hangup.recv() => {}
            _ = watch.tick() => {
                let orphaned = Pid::as_raw(getppid()) != plan.parent as i32;
                if orphaned || plan.restrictions.as_ref().is_some_and(|restrictions| !enforce_limits(&restrictions.bounds)) {
                    break;
                }
            }
        }
    }
    if plan.restrictions.is_none() && kill_process(agent, Signal::TERM).is_ok() {
        // Record the descendants while the agent is alive, because only Linux can trace them after
        // it has exited.
        tree::descendants();
        let _ = tokio::time::timeout(GRACE_PERIOD, child_ended.recv()).await;
    }
    Ok(FAILURE_EXIT_CODE)
}

fn start(plan: &LaunchPlan) -> io::Result<Pid> {
    match &plan.restrictions {
        None => spawn(Command::new(&plan.program).args(&plan.args), plan),
        Some(restrictions) if restrictions.mechanism == SandboxMechanism::Seatbelt => {
            spawn(&mut seatbelt::command(plan, restrictions), plan)
        }
        #[cfg(target_os = "linux")]
        Some(restrictions) => crate::linux::start(plan, restrictions),
        #[cfg(not(target_os = "linux"))]
        Some(restrictions) => {
            Err(io::Error::other(format!("{} needs Linux", restrictions.mechanism)))
        }
    }
}

/// Starts `command` in a session of its own, away from the user's terminal.
pub(crate) fn spawn(command: &mut Command, plan: &LaunchPlan) -> io::Result<Pid> {
    let file_bytes = plan.restrictions.as_ref().map(|restrictions| restrictions.bounds.file_bytes);
    let prepare = move || {
        rustix::process::setsid()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        if let Some(bytes) = file_bytes {
            // Setting a limit fails only if a lower one already applies.
            let _ =
                setrlimit(Resource::Fsize, Rlimit { current: Some(bytes), maximum: Some(bytes) });
            let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        }
        Ok(())
    };
    // SAFETY: `prepare` makes only system calls, and allocates nothing.
    let started = unsafe { command.current_dir(&plan.cwd).pre_exec(prepare) }.spawn();
    let program = command.get_program().display();
    let child = started.map_err(|error| io::Error::other(format!("{program}: {error}")))?;
    Ok(Pid::from_child(&child))
}

/// Reaps every child that has exited, and returns the agent's exit code if the agent is among them.
fn reap(agent: Pid) -> Option<i32> {
    let mut code = None;
    while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
        if pid == agent {
            code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
        }
    }
    code
}

/// Enforces the resource limits, and returns whether the agent may keep running. If memory is over
/// the limit, only the largest process is killed, which is usually one of the agent's experiments.
/// If there are too many processes, the whole tree must end, because a fork bomb outruns anything
/// less.
fn enforce_limits(bounds: &ResourceLimits) -> bool {
    let processes = tree::descendants();
    if processes.len() > bounds.processes {
        eprintln!(
            "The sandbox ran more than {} processes (limits.sandbox_processes).",
            bounds.processes
        );
        return false;
    }
    if processes.iter().map(|process| process.memory_bytes).sum::<u64>() > bounds.memory_bytes {
        eprintln!(
            "The sandbox used more than {} bytes of memory (limits.sandbox_memory_bytes).",
            bounds.memory_bytes
        );
        if let Some(largest) = processes.iter().max_by_key(|process| process.memory_bytes) {
            largest.kill();
        }
    }
    true
}
