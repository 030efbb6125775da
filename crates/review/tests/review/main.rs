#![allow(clippy::unwrap_used)]

mod git;
mod patches;
mod sent;

use std::{fs, process::Command};

use modelrunner_review::source::{
    FileSelection, GitChangeSelection, GitRepository, TemporaryGitRepository,
    mask_secrets_and_validate,
};
use protocol::{ConfiguredLimits, Hunk, LocalChangeUpload};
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

    fn snapshot(&self, selection: &GitChangeSelection) -> TemporaryGitRepository {
        TemporaryGitRepository::take(
            &GitRepository::find(self.0.path()).unwrap(),
            selection,
            true,
            &ConfiguredLimits::default(),
        )
        .unwrap()
    }

    fn read(&self, selection: &GitChangeSelection) -> LocalChangeUpload {
        let mut checkout = LocalChangeUpload::default();
        self.snapshot(selection)
            .add_to(&mut checkout, &default_files(), false, &ConfiguredLimits::default())
            .unwrap();
        mask_secrets_and_validate(&mut checkout, &ConfiguredLimits::default()).unwrap();
        checkout
    }
}

fn default_files() -> FileSelection {
    FileSelection::new(&[], &[]).unwrap()
}

/// Returns a line for each changed file, with its notes and changed lines, followed by a line for
/// each unread file.
fn outline(checkout: &LocalChangeUpload) -> Vec<String> {
    let files = checkout.files.iter().map(|file| {
        let lines = file.hunks.iter().flat_map(Hunk::lines).filter(|line| line.mark != ' ');
        let lines: String =
            lines.map(|line| format!(" {}{}{}", line.number, line.mark, line.text)).collect();
        format!("{} [{}]{lines}", file.path, file.note())
    });
    files.chain(checkout.unread.iter().map(|it| format!("{}: {}", it.file, it.reason))).collect()
}
