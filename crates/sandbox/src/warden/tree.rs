//! Lists and kills the descendants of the current process.

use std::{
    collections::HashMap,
    fs,
    process::Command,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};

#[derive(Debug, Clone, Copy)]
pub(crate) struct ProcessInfo {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    pub memory_bytes: u64,
}

impl ProcessInfo {
    pub fn kill(&self) {
        if let Some(pid) = Pid::from_raw(self.pid) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

/// The process ids found by the previous scan. On systems other than Linux the warden (the helper
/// process that supervises an agent) cannot adopt orphans, so this is the only record that an
/// orphan belongs to the agent.
static LAST_SEEN: Mutex<Vec<i32>> = Mutex::new(Vec::new());

pub(crate) fn descendants() -> Vec<ProcessInfo> {
    let adopts = cfg!(target_os = "linux");
    let all = if adopts { from_proc() } else { from_ps() };
    let mut last_seen = LAST_SEEN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let own = std::process::id() as i32;
    let mut children: HashMap<i32, Vec<ProcessInfo>> = HashMap::new();
    for entry in all {
        let parent = if !adopts && last_seen.contains(&entry.pid) { own } else { entry.parent };
        children.entry(parent).or_default().push(entry);
    }
    let mut found = children.remove(&own).unwrap_or_default();
    let mut next = 0;
    while let Some(entry) = found.get(next) {
        found.extend(children.remove(&entry.pid).unwrap_or_default());
        next += 1;
    }
    *last_seen = found.iter().map(|entry| entry.pid).collect();
    found
}

/// Kills all descendants, repeating until none is left, since a process may fork between being
/// listed and being killed.
pub(crate) fn kill_all() {
    let deadline = Instant::now() + Duration::from_secs(8);
    loop {
        let left = descendants();
        for entry in &left {
            // The agent has its own Unix session, so its process groups contain no unrelated
            // process. Killing a group catches a process that keeps forking to change its pid.
            if let Some(group) =
                Pid::from_raw(entry.group).filter(|g| *g != rustix::process::getpgrp())
            {
                let _ = kill_process_group(group, Signal::KILL);
            }
            entry.kill();
        }
        let has_children = loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                outcome => break outcome.is_ok(),
            }
        };
        if (left.is_empty() && !has_children) || Instant::now() > deadline {
            return;
        }
        thread::sleep(Duration::from_millis(2));
    }
}

fn from_proc() -> Vec<ProcessInfo> {
    // SAFETY: `sysconf` has no preconditions.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let read = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The process name comes before these fields, and may contain any characters.
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let parent = fields.get(1)?.parse().ok()?;
        let group = fields.get(2)?.parse().ok()?;
        Some(ProcessInfo {
            pid,
            parent,
            group,
            memory_bytes: fields.get(21)?.parse::<u64>().ok()? * page_bytes,
        })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

fn from_ps() -> Vec<ProcessInfo> {
    let listing = Command::new("/bin/ps").args(["-axo", "pid=,ppid=,pgid=,rss="]).output();
    let listing = listing.map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    let read = |line: &str| {
        let mut numbers = line.split_whitespace().filter_map(|field| field.parse::<i32>().ok());
        let pid = numbers.next()?;
        let parent = numbers.next()?;
        let group = numbers.next()?;
        Some(ProcessInfo { pid, parent, group, memory_bytes: numbers.next()? as u64 * 1024 })
    };
    // The output includes `ps` itself, which runs in this process's group and not in the agent's.
    let own_group = rustix::process::getpgrp().as_raw_nonzero().get();
    listing
        .unwrap_or_default()
        .lines()
        .filter_map(read)
        .filter(|entry| entry.group != own_group)
        .collect()
}
