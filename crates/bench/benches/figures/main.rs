//! The benchmarks that `make bench` runs. Each runs alone, isolated like an end-to-end test, and
//! prints its measurements. A benchmark fails only if something is lost or broken, never for being
//! slow.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod archive;
mod fan_out;
mod footprint;
mod large_inputs;
mod limits;
mod load;
mod pages;
mod repository;
mod seats;

use std::{fs, time::Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use testkit::TestMachine;

/// Runs a benchmark with modelrunner's home on a real disk, so that database commits take a
/// realistic time.
fn world<F: FnOnce(TestMachine)>(measure: F) {
    let binary = std::env::var("MODELRUNNER_TEST_BINARY").expect("run `make bench`");
    testkit::isolated_on_disk(&binary, measure);
}

/// Raises the limit on open files for this process and its children.
fn allow_many_connections() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
}

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

fn median(times: usize, mut measure: impl FnMut() -> f64) -> f64 {
    quantile((0..times).map(|_| measure()).collect(), 0.5)
}

fn millis<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e3
}

/// Returns a process's memory use, or 0 if the process has ended. `field` is `VmRSS` for the
/// current use or `VmHWM` for the peak.
fn megabytes(pid: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let Some((_, rest)) = status.split_once(field) else { return 0.0 };
    rest.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// Returns the total processor time of the threads in these processes whose names start with
/// `name`.
fn cpu_seconds(pids: impl IntoIterator<Item = u32>, name: &str) -> f64 {
    let threads = pids
        .into_iter()
        .flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten());
    let ticks = |thread: fs::DirEntry| {
        let stat = fs::read_to_string(thread.path().join("stat"))
            .ok()
            .filter(|stat| stat.contains(&format!("({name}")))?;
        stat.rsplit(") ")
            .next()?
            .split(' ')
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().ok())
            .sum::<Option<f64>>()
    };
    threads.filter_map(ticks).sum::<f64>() / 100.0
}

fn postgres_seconds() -> f64 {
    cpu_seconds(testkit::processes().into_iter().map(|(pid, _)| pid as u32), "postgres")
}
