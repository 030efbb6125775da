//! Runs git commands and collects their output.

use std::{
    io::{Read, Write},
    path::Path,
    process::{Command, Stdio},
};

use protocol::{InvalidInput, text::headline};

use crate::source::invalid_diff;

pub(super) fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    // These variables stop a partial clone from running its remote's helper program to fetch a
    // missing object.
    command
        .current_dir(folder)
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_ALLOW_PROTOCOL", "")
        .env("LC_ALL", "C");
    command
}

/// Runs `command` with `input` on stdin, and returns its stdout. If the output exceeds `max_bytes`,
/// the command is killed and the first `max_bytes + 1` bytes are returned.
pub(super) fn output(
    command: &mut Command,
    input: &[u8],
    max_bytes: usize,
) -> Result<Vec<u8>, InvalidInput> {
    let failed = |error: std::io::Error| {
        invalid_diff(format!("git cannot be run: {error}. Install it, or pass --diff FILE."))
    };
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    let stdin = child.stdin.take();
    let stdout = child.stdout.take();
    let stderr = child.stderr.take();

    let mut printed = Vec::new();
    let mut error_output = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        scope.spawn(|| stderr.map(|mut stderr| stderr.read_to_end(&mut error_output)));
        let read = stdout.map(|stdout| {
            stdout.take((max_bytes as u64).saturating_add(1)).read_to_end(&mut printed)
        });
        if printed.len() > max_bytes {
            let _ = child.kill();
        }
        read.transpose()
    })
    .map_err(failed)?;

    if child.wait().map_err(failed)?.success() || printed.len() > max_bytes {
        return Ok(printed);
    }
    Err(invalid_diff(format!(
        "git failed: {}",
        headline(&String::from_utf8_lossy(&error_output), 400)
    )))
}

/// Runs `command`, and returns its stdout as text without trailing newlines.
pub(super) fn text(command: &mut Command) -> Result<String, InvalidInput> {
    Ok(String::from_utf8_lossy(&output(command, &[], usize::MAX)?)
        .trim_end_matches('\n')
        .to_owned())
}

/// Splits the NUL-separated list that git prints with `-z` into its items.
pub(super) fn split_nul(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}
