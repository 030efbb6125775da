//! Runs child processes, and lists the processes that a test has running.

use std::{
    fs,
    io::{Read, Write},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::{COMMAND_TIMEOUT, poll_with_timeout, until};

#[derive(Debug)]
pub struct CommandOutput {
    /// The exit code, or `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{:.3000}\nstderr:\n{:.8000}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}

/// Collects a child's output stream on a background thread.
struct CapturedOutput {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl CapturedOutput {
    fn new(mut source: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = bytes.clone();
        let reader = thread::spawn(move || {
            let mut buffer = [0; 65536];
            while let Ok(read @ 1..) = source.read(&mut buffer) {
                sink.lock().unwrap().extend_from_slice(&buffer[..read]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}

/// A child process whose output is being captured.
pub struct RunningProcess {
    child: Child,
    stdout: CapturedOutput,
    stderr: CapturedOutput,
}

impl RunningProcess {
    pub fn start(mut command: Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let stdout = CapturedOutput::new(child.stdout.take().unwrap());
        let stderr = CapturedOutput::new(child.stderr.take().unwrap());
        Self { child, stdout, stderr }
    }

    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Waits until stdout or stderr contains `text`.
    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        until(text, || {
            let ended = self.stdout.reader.is_finished() && self.stderr.reader.is_finished();
            let all = self.stdout() + &self.stderr();
            assert!(all.contains(text) || !ended, "it ended without {text:?}:\n{all:.4000}");
            all.contains(text).then_some(self)
        })
    }

    pub fn type_in(&mut self, bytes: impl AsRef<[u8]>) {
        // Write errors are ignored, because the process may exit before it has read all of its
        // input.
        let _ = self.child.stdin.as_mut().unwrap().write_all(bytes.as_ref());
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn wait(&mut self) -> std::process::ExitStatus {
        poll_with_timeout(COMMAND_TIMEOUT, "the command to end", || self.child.try_wait().unwrap())
    }

    /// Closes the process's stdin, waits for it to exit and returns its output.
    #[track_caller]
    pub fn finish(mut self) -> CommandOutput {
        drop(self.child.stdin.take());
        let status = self.wait();
        until("its output to end", || {
            (self.stdout.reader.is_finished() && self.stderr.reader.is_finished()).then_some(())
        });
        CommandOutput { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }
}

/// Returns the id and command line of every other live process in this test's namespace.
pub fn processes() -> Vec<(i32, String)> {
    let read = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let line = String::from_utf8_lossy(&fs::read(entry.path().join("cmdline")).ok()?)
            .replace('\0', " ");
        (pid != 1 && pid != std::process::id() as i32 && !line.is_empty()).then_some((pid, line))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(read).collect()
}

/// Signals this test's processes that have the program name `name`.
pub fn signal_all(name: &str, signal: Signal) {
    let has_name = |pid: &i32| {
        fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|comm| comm.trim() == name)
    };
    // The processes are listed twice, to catch a child that was forked while the first list was
    // being signalled.
    for _ in 0..2 {
        for pid in processes().into_iter().map(|(pid, _)| pid).filter(has_name) {
            let _ = kill_process(Pid::from_raw(pid).unwrap(), signal);
        }
    }
}
