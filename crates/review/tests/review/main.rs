#![allow(clippy::unwrap_used)]

mod git;
mod patches;

use std::{fs, process::Command};

use modelrunner_review::source::{GitSnapshot, Repository, Selection, screen};
use protocol::{Checkout, Hunk, Limits};
use tempfile::TempDir;

/// A temporary folder in which a test runs shell commands, usually as a git repository.
struct TestFolder(TempDir);

impl TestFolder {
    /// Creates a git repository and runs `script` in it.
    fn with_script(script: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.sh(&format!("git init -qb main; git config user.name T; git config user.email t@example.com; {script}"));
        folder
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.0.path()).env_clear();
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn snapshot(&self, selection: &Selection) -> GitSnapshot {
        GitSnapshot::take(&Repository::find(self.0.path()).unwrap(), selection, &Limits::default())
            .unwrap()
    }

    fn read(&self, selection: &Selection) -> Checkout {
        let mut checkout = Checkout::default();
        self.snapshot(selection).add_to(&mut checkout, &Limits::default()).unwrap();
        screen(&mut checkout, &Limits::default()).unwrap();
        checkout
    }
}

/// Returns a line for each changed file, with its notes and changed lines, followed by a line for
/// each unread file.
fn outline(checkout: &Checkout) -> Vec<String> {
    let files = checkout.files.iter().map(|file| {
        let lines = file.hunks.iter().flat_map(Hunk::lines).filter(|line| line.mark != ' ');
        let lines: String =
            lines.map(|line| format!(" {}{}{}", line.number, line.mark, line.text)).collect();
        format!("{} [{}]{lines}", file.path, file.note())
    });
    files.chain(checkout.unread.iter().map(|it| format!("{}: {}", it.file, it.reason))).collect()
}
