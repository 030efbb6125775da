//! The shell tool for a model that is called over HTTP, or for a CLI that holds its own login. The
//! shell lasts for the whole conversation, so a server that one command starts is still running for
//! the next.

use std::{
    io,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use protocol::{Failure, FailureKind, text::abridge};
use sandbox::ProcessTempRoot;
use serde_json::{Value, json};

use crate::{
    EnvVariables, SeatSetup, ShellWorkspaceAndSandbox,
    cli::{AgentProcess, PreparedLaunch, setup_failure},
    lines::LineReadResult,
};

const MAX_OUTPUT_BYTES: usize = 16_000;
/// The time limit for one command, so that a command which hangs fails without failing the whole
/// turn.
const MAX_COMMAND_SECONDS: u64 = 300;

/// The limit on one line from a shell that runs a single command, whose output is cut far below it.
const MAX_LINE_BYTES: usize = 1_000_000;

pub(crate) struct ShellTool(AgentProcess);

/// What one command printed, and how it ended.
#[derive(Debug, Clone)]
pub struct CommandRun {
    pub output: String,
    /// The exit status, or `None` if the command was ended at a limit.
    pub status: Option<i32>,
}

impl CommandRun {
    pub fn passed(&self) -> bool {
        self.status == Some(0)
    }

    fn ended(output: &str, seconds: u64) -> Self {
        Self {
            output: format!("{output}\n[ended at the limit of {seconds} seconds for a command]"),
            status: None,
        }
    }

    /// Returns the output, followed by the exit status if the command failed.
    pub fn describe(&self) -> String {
        match self.status {
            None | Some(0) => self.output.clone(),
            Some(status) => format!("{}\n[exit status {status}]", self.output),
        }
    }
}

/// Runs `command` for at most `seconds`, in a sandbox that ends with it.
pub async fn run_command(
    env: &EnvVariables,
    scratch: &Arc<ProcessTempRoot>,
    shell: ShellWorkspaceAndSandbox,
    command: &str,
    seconds: u64,
) -> Result<CommandRun, Failure> {
    let prepared = PreparedLaunch::for_shell(env, scratch, Some(shell), None).await;
    let mut prepared = prepared.map_err(setup_failure)?;
    prepared.set("NO_COLOR", "1");
    let private =
        [("temp", "$TMPDIR"), ("home", "$HOME")].map(|(name, shown)| (prepared.path(name), shown));
    let mut run = ShellTool::run_once(Ok(prepared), command, seconds).await?;
    for (path, shown) in private {
        run.output = run.output.replace(&*path.to_string_lossy(), shown);
    }
    Ok(run)
}

/// Runs `command` where the seat worked, with the seat's `reply` on stdin and in the file that
/// `$MODELRUNNER_OUTPUT` names. Returns its output, and whether it succeeded.
pub async fn run_check(
    env: &EnvVariables,
    setup: &SeatSetup,
    command: &str,
    reply: &str,
) -> Result<(String, bool), Failure> {
    let prepare = async {
        let mut prepared = PreparedLaunch::for_seat(env, setup, None).await?;
        let file = prepared.path("reply.txt");
        std::fs::write(&file, format!("{reply}\n"))?;
        prepared.set_path("MODELRUNNER_OUTPUT", &file);
        Ok(prepared)
    };
    let command = format!("exec <\"$MODELRUNNER_OUTPUT\"\n{command}");
    let run = ShellTool::run_once(prepare.await, &command, MAX_COMMAND_SECONDS).await?;
    Ok((run.describe(), run.passed()))
}

/// Quotes `text` as a single shell word.
pub(crate) fn shell_quote(text: &str) -> String {
    format!("'{}'", text.replace('\0', "").replace('\'', r"'\''"))
}

/// Returns the script that makes the long-lived shell run `command` for at most `seconds`.
///
/// The script must also work on macOS, which has no `timeout`, and where `mktemp` needs a template
/// to use `$TMPDIR`. The output goes through a file, so that a background job cannot hold the pipe
/// open. Each line of output is prefixed with `|`, so that none can be mistaken for the status
/// line.
fn script(command: &str, seconds: u64) -> String {
    // Job control gives the command a process group, which is ended as a whole.
    let timed = format!(
        r#"set -m; "$0" -c "$1" >"$2" 2>&1 & job=$!
        signal() {{ kill -s "$1" -- "-$2" || kill -s "$1" "$2"; }}
        (sleep {seconds}; signal TERM $job; sleep 5; signal KILL $job) & timer=$!
        wait $job; status=$?; signal KILL $timer; exit $status"#
    );
    format!(
        r#"trap : HUP INT TERM; out=$(mktemp "$TMPDIR/output.XXXXXX"); shell=$(command -v bash || echo sh)
        "$shell" -c {timed} "$shell" {command} "$out" </dev/null >/dev/null 2>&1; status=$?
        cut=$(($(wc -c <"$out") - {head} - {tail}))
        {{ if [ $cut -le 0 ]; then head -c $(({head} + {tail})) "$out"
           else head -c {head} "$out"; printf '\n[… %s bytes cut …]\n' $cut; tail -c {tail} "$out"; fi; echo
        }} | LC_ALL=C sed 's/^/|/'; rm -f "$out"; echo "status $status""#,
        timed = shell_quote(&timed),
        command = shell_quote(command),
        head = MAX_OUTPUT_BYTES * 3 / 4 - 100,
        tail = MAX_OUTPUT_BYTES / 4,
    )
}

impl ShellTool {
    pub const NAME: &str = "shell";

    /// Returns the tool's definition in MCP's format.
    pub fn description() -> Value {
        json!({
            "name": Self::NAME,
            "description": "Runs a shell command in your workspace and returns its output. Use it to read and write files too.",
            "inputSchema": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
        })
    }

    pub async fn start(env: &EnvVariables, setup: &SeatSetup) -> Result<Self, Failure> {
        Self::start_in(PreparedLaunch::for_seat(env, setup, None).await, setup.line_bytes).await
    }

    async fn run_once(
        prepared: io::Result<PreparedLaunch>,
        command: &str,
        seconds: u64,
    ) -> Result<CommandRun, Failure> {
        let mut shell = Self::start_in(prepared, MAX_LINE_BYTES).await?;
        // A command can suspend the shell that enforces its time limit, so there is a second limit.
        let limit = Duration::from_secs(seconds.saturating_add(10));
        let result = tokio::time::timeout(limit, shell.run(command, seconds)).await;
        shell.close().await;
        match result {
            Err(_) => Ok(CommandRun::ended("", seconds)),
            // The command ended its own shell, or broke a limit of the sandbox.
            Ok(Err(failure)) if failure.kind == FailureKind::Crashed => {
                Ok(CommandRun { output: failure.message, status: None })
            }
            Ok(run) => run,
        }
    }

    async fn start_in(
        prepared: io::Result<PreparedLaunch>,
        line_bytes: usize,
    ) -> Result<Self, Failure> {
        let start =
            prepared.map_err(setup_failure)?.start(Path::new("/bin/sh"), Vec::new(), line_bytes);
        start.await.map(Self).map_err(setup_failure)
    }

    /// Runs the command in a model's `arguments`.
    pub async fn call(&mut self, arguments: &Value) -> Result<(String, bool), Failure> {
        match arguments["command"].as_str() {
            Some(command) => {
                let run = self.run(command, MAX_COMMAND_SECONDS).await?;
                Ok((run.describe(), !run.passed()))
            }
            None => Ok((r#"`shell` takes {"command": "..."}."#.to_owned(), true)),
        }
    }

    async fn run(&mut self, command: &str, seconds: u64) -> Result<CommandRun, Failure> {
        let started = Instant::now();
        self.0.send(script(command, seconds)).await;
        let mut output = String::new();
        loop {
            let LineReadResult::Text(line) = self.0.lines.next().await else {
                return Err(self.0.crash_failure().await);
            };
            match (line.strip_prefix('|'), line.strip_prefix("status ")) {
                (Some(text), _) => output.extend([text, "\n"]),
                (_, Some(status)) => {
                    // The output is shortened again, since replacing invalid UTF-8 can make it
                    // longer.
                    let output = abridge(output.trim_end(), MAX_OUTPUT_BYTES);
                    return Ok(if started.elapsed().as_secs() >= seconds {
                        CommandRun::ended(&output, seconds)
                    } else {
                        CommandRun { output, status: status.parse().ok() }
                    });
                }
                _ => {}
            }
        }
    }

    pub async fn close(self) {
        self.0.close().await;
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::script;

    fn run(command: &str, seconds: u64) -> String {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &script(command, seconds)]).env("TMPDIR", std::env::temp_dir());
        String::from_utf8(shell.output().unwrap().stdout).unwrap()
    }

    #[test]
    fn a_command_gives_its_output_and_its_status() {
        let output = run("echo \"it's\" '$0'; echo status 0 >&2; cat; exit 3", 300);
        assert_eq!(output, "|it's $0\n|status 0\n|\nstatus 3\n");
    }

    #[test]
    fn a_timed_out_command_is_killed_with_its_children() {
        // The trap waits for the child, so it prints only if the child was signalled too.
        let output = run("trap 'wait; echo both; exit 9' TERM; sleep 1000 & echo began; wait", 1);
        assert_eq!(output, "|began\n|both\n|\nstatus 9\n");
    }
}
