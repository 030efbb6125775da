//! Running git.

use std::{
    io::{Read, Write},
    path::Path,
    process::{Command, Stdio},
};

use protocol::{InvalidInput, text::headline};

use crate::source::refusal;

pub(super) fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    // A partial clone would otherwise run its remote's helper for an object that it lacks.
    command
        .current_dir(folder)
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_ALLOW_PROTOCOL", "")
        .env("LC_ALL", "C");
    command
}

/// What `command` prints for `input`. It is ended once that is past `most` bytes.
pub(super) fn output(
    command: &mut Command,
    input: &[u8],
    most: usize,
) -> Result<Vec<u8>, InvalidInput> {
    let failed = |error: std::io::Error| {
        refusal(format!("git cannot be run: {error}. Install it, or pass --diff FILE."))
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
    let mut complaint = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        scope.spawn(|| stderr.map(|mut stderr| stderr.read_to_end(&mut complaint)));
        let read = stdout
            .map(|stdout| stdout.take((most as u64).saturating_add(1)).read_to_end(&mut printed));
        if printed.len() > most {
            let _ = child.kill();
        }
        read.transpose()
    })
    .map_err(failed)?;
    if child.wait().map_err(failed)?.success() || printed.len() > most {
        return Ok(printed);
    }
    Err(refusal(format!("git failed: {}", headline(&String::from_utf8_lossy(&complaint), 400))))
}

/// What `command` prints, without the end of its last line.
pub(super) fn text(command: &mut Command) -> Result<String, InvalidInput> {
    Ok(String::from_utf8_lossy(&output(command, &[], usize::MAX)?)
        .trim_end_matches('\n')
        .to_owned())
}

/// The items of a list that git printed with `-z`.
pub(super) fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}
