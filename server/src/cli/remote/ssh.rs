//! Runs bash scripts on a host over ssh. The host's login shell could be any shell, so it is never
//! given text that the user typed.

use std::{
    io::IsTerminal,
    process::{ExitStatus, Stdio},
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use engine::{Error, Result};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::cli::CommandExitCode;

const SSH_ITSELF_FAILED: i32 = 255;

/// An ssh destination, such as `me@ada.example.com`.
pub(super) struct SshDestination(pub String);

/// Returns one line of bash in which each of `words` is quoted as a single word, with its bytes
/// unchanged.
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

pub(super) fn launch_error(error: std::io::Error) -> Error {
    Error::Setup(format!("ssh cannot be run: {error}. Install OpenSSH's client."))
}

impl SshDestination {
    pub fn command(&self, options: &[&str]) -> Command {
        let mut ssh = Command::new("ssh");
        ssh.args(options).arg("--").arg(&self.0).kill_on_drop(true);
        ssh
    }

    /// Sends `script` and then `input` to bash's stdin on the host.
    ///
    /// The script is wrapped in a subshell. bash reads the whole subshell before it runs any of it,
    /// so `input` is left for the script to read. The subshell also keeps the script's `set -e`
    /// from applying to `~/.bash_logout`, which often fails.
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
            .map_err(launch_error)?;
        let stdin = ssh.stdin.take();
        let all = [b"(\n", script, b"\n); exit\n", input].concat();
        // A write error is ignored, because it means that ssh has exited and printed the reason
        // itself.
        let send = async { stdin?.write_all(&all).await.ok() };
        tokio::join!(send, ssh.wait_with_output()).1.map_err(launch_error)
    }

    fn exit(&self, status: ExitStatus) -> Result<CommandExitCode> {
        match status.code() {
            Some(0) => Ok(CommandExitCode::Done),
            Some(2) => Ok(CommandExitCode::UsageError),
            Some(SSH_ITSELF_FAILED) => Err(Error::Unavailable(format!(
                "{0} cannot be reached. Check that `ssh {0}` works.",
                self.0
            ))),
            _ => Ok(CommandExitCode::Failed),
        }
    }

    pub async fn run(&self, script: &[u8]) -> Result<CommandExitCode> {
        self.exit(self.pipe(script, &[], Stdio::inherit()).await?.status)
    }

    /// Runs a script and returns its trimmed stdout, or an error if the script fails.
    pub async fn output(&self, script: &[u8], input: &[u8]) -> Result<String> {
        let output = self.pipe(script, input, Stdio::piped()).await?;
        let text = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        match self.exit(output.status)? {
            CommandExitCode::Done => Ok(text),
            _ => Err(Error::Setup(format!("That failed on {}. {text}", self.0))),
        }
    }

    /// Runs a script that may interact with the user. Stdin is left for the user, so the script is
    /// passed on the command line, in base64 so that the login shell cannot interpret it.
    pub async fn run_at_terminal(&self, script: &[u8]) -> Result<CommandExitCode> {
        let line = format!(
            "bash -l -c '(eval \"$(echo {} | base64 -d)\")'",
            BASE64_STANDARD.encode(script)
        );
        let terminal = if std::io::stdin().is_terminal() { "-t" } else { "-T" };
        self.exit(self.command(&[terminal]).arg(line).status().await.map_err(launch_error)?)
    }
}
