//! Running bash on a host. No text of the user's reaches the host's login shell, which may be any.

use std::{
    io::IsTerminal,
    process::{ExitStatus, Stdio},
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use engine::{Error, Result};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::cli::Exit;

const SSH_ITSELF_FAILED: i32 = 255;

/// The host.
pub(super) struct Ssh(pub String);

/// One line of bash, on which each of `words` is one word, byte for byte.
pub(super) fn quoted<'a>(words: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let quote = |word: &[u8]| {
        [
            b"'",
            &word.split(|byte| *byte == b'\'').collect::<Vec<_>>().join(&b"'\\''"[..])[..],
            b"' ",
        ]
        .concat()
    };
    words.into_iter().flat_map(quote).chain([b'\n']).collect()
}

pub(super) fn missing(error: std::io::Error) -> Error {
    Error::Setup(format!("ssh cannot be run: {error}. Install OpenSSH's client."))
}

impl Ssh {
    pub fn command(&self, options: &[&str]) -> Command {
        let mut ssh = Command::new("ssh");
        ssh.args(options).arg("--").arg(&self.0).kill_on_drop(true);
        ssh
    }

    /// bash reads the whole group before it runs any of it, so `input` is left for the script. In a
    /// subshell, its `set -e` does not reach `~/.bash_logout`, which often fails.
    async fn pipe(
        &self,
        script: &[u8],
        input: &[u8],
        stdout: Stdio,
    ) -> Result<std::process::Output> {
        let mut ssh = self
            .command(&["-T"])
            .arg("bash -l -s")
            .stdin(Stdio::piped())
            .stdout(stdout)
            .spawn()
            .map_err(missing)?;
        let stdin = ssh.stdin.take();
        let all = [b"(\n", script, b"\n); exit\n", input].concat();
        // If this fails, ssh has ended, and says why.
        let send = async { stdin?.write_all(&all).await.ok() };
        tokio::join!(send, ssh.wait_with_output()).1.map_err(missing)
    }

    fn exit(&self, status: ExitStatus) -> Result<Exit> {
        match status.code() {
            Some(0) => Ok(Exit::Done),
            Some(2) => Ok(Exit::WrongCall),
            Some(SSH_ITSELF_FAILED) => Err(Error::Setup(format!(
                "{0} cannot be reached. Check that `ssh {0}` works.",
                self.0
            ))),
            _ => Ok(Exit::Failed),
        }
    }

    pub async fn run(&self, script: &[u8]) -> Result<Exit> {
        self.exit(self.pipe(script, &[], Stdio::inherit()).await?.status)
    }

    /// What a script that must succeed prints.
    pub async fn output(&self, script: &[u8], input: &[u8]) -> Result<String> {
        let output = self.pipe(script, input, Stdio::piped()).await?;
        let text = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        match self.exit(output.status)? {
            Exit::Done => Ok(text),
            _ => Err(Error::Setup(format!("That failed on {}. {text}", self.0))),
        }
    }

    /// Stdin is the user's, so the script goes on the command line, in a form that no shell reads into.
    pub async fn run_at_terminal(&self, script: &[u8]) -> Result<Exit> {
        let line = format!(
            "bash -l -c '(eval \"$(echo {} | base64 -d)\")'",
            BASE64_STANDARD.encode(script)
        );
        let terminal = if std::io::stdin().is_terminal() { "-t" } else { "-T" };
        self.exit(self.command(&[terminal]).arg(line).status().await.map_err(missing)?)
    }
}
