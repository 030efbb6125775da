//! The shell that a chat model is given. It lives as long as the conversation, so a server that
//! one command starts is still there for the next.

use std::{
    io,
    path::Path,
    time::{Duration, Instant},
};

use protocol::{Failure, text::abridge};
use serde_json::{Value, json};

use crate::{
    Environment, Setup,
    cli::{Preparation, Running, setup_failure},
    lines::Line,
};

const OUTPUT_BYTES: usize = 16_000;
/// A command that never ends costs the model one result, and not its turn.
const COMMAND_SECONDS: u64 = 300;

pub(crate) struct ShellTool(Running);

/// Runs `command` where the seat worked, with the seat's `reply` on stdin and in the file that
/// `$MODELRUNNER_OUTPUT` names. Returns its output, and whether it succeeded.
pub async fn run_check(
    env: &Environment,
    setup: &Setup,
    command: &str,
    reply: &str,
) -> Result<(String, bool), Failure> {
    let prepare = async {
        let mut prepared = Preparation::for_seat(env, setup, None).await?;
        let file = prepared.path("reply.txt");
        std::fs::write(&file, format!("{reply}\n"))?;
        prepared.set_path("MODELRUNNER_OUTPUT", &file);
        Ok(prepared)
    };
    let mut shell = ShellTool::start_in(prepare.await, setup).await?;
    let command = format!("exec <\"$MODELRUNNER_OUTPUT\"\n{command}");
    // For systems that lack `timeout`. A turn has a deadline of its own.
    let ran =
        tokio::time::timeout(Duration::from_secs(COMMAND_SECONDS + 10), shell.run(&command)).await;
    shell.close().await;
    let (output, failed) = ran.unwrap_or_else(|_| Ok((ending("", COMMAND_SECONDS), true)))?;
    Ok((output, !failed))
}

/// The last line of a failed command's output.
fn ending(status: &str, seconds: u64) -> String {
    match seconds {
        COMMAND_SECONDS.. => {
            format!("[ended at the limit of {COMMAND_SECONDS} seconds for a command]")
        }
        _ => format!("[exit status {status}]"),
    }
}

impl ShellTool {
    pub fn definition() -> Value {
        json!({"type": "function", "function": {
            "name": "shell",
            "description": "Runs a shell command in your workspace and returns its output. Use it to read and write files too.",
            "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
        }})
    }

    pub async fn start(env: &Environment, setup: &Setup) -> Result<Self, Failure> {
        Self::start_in(Preparation::for_seat(env, setup, None).await, setup).await
    }

    async fn start_in(prepared: io::Result<Preparation>, setup: &Setup) -> Result<Self, Failure> {
        let start = prepared.map_err(setup_failure)?.start(
            Path::new("/bin/sh"),
            Vec::new(),
            setup.line_bytes,
        );
        start.await.map(Self).map_err(setup_failure)
    }

    /// Returns the command's output, and whether it failed.
    pub async fn run(&mut self, command: &str) -> Result<(String, bool), Failure> {
        let quoted = command.replace('\0', "").replace('\'', r"'\''");
        // The output goes through a file, so that a background job cannot hold the pipe. Each line
        // of it comes back behind a `|`, so that none can pass for the status.
        let script = format!(
            r#"trap : HUP INT TERM; out=$(mktemp); limit=$(command -v timeout) && limit="$limit -k 5 {COMMAND_SECONDS}"
            $limit "$(command -v bash || echo sh)" -c '{quoted}' </dev/null >"$out" 2>&1; status=$?
            cut=$(($(wc -c <"$out") - {head} - {tail}))
            {{ if [ $cut -le 0 ]; then head -c $(({head} + {tail})) "$out"
               else head -c {head} "$out"; printf '\n[… %s bytes cut …]\n' $cut; tail -c {tail} "$out"; fi; echo
            }} | LC_ALL=C sed 's/^/|/'; rm -f "$out"; echo "status $status""#,
            head = OUTPUT_BYTES * 3 / 4 - 100,
            tail = OUTPUT_BYTES / 4,
        );
        let began = Instant::now();
        self.0.send(script).await;
        let mut output = String::new();
        loop {
            let Line::Text(line) = self.0.lines.next().await else {
                return Err(self.0.crashed().await);
            };
            match (line.strip_prefix('|'), line.strip_prefix("status ")) {
                (Some(text), _) => output.extend([text, "\n"]),
                (_, Some(status)) => {
                    // Bytes that were not text have grown on the way here.
                    let output = abridge(output.trim_end(), OUTPUT_BYTES);
                    return Ok(if status == "0" {
                        (output, false)
                    } else {
                        (format!("{output}\n{}", ending(status, began.elapsed().as_secs())), true)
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
