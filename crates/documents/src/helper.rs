//! Reads a file in a helper process, because a damaged file can make a parser panic, loop or
//! exhaust memory.
//!
//! The request and the reply are each a line of JSON followed by raw bytes: the file in the
//! request, and the extracted images in the reply.

use std::{
    io::{self, BufRead, Read, Write},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use protocol::ConfiguredLimits;
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::{
    ExtractedImage,
    content::{ExtractedContent, RefusalReason, Result},
    format::FileFormat,
};

const HELPER_ARGUMENT: &str = "__read-document";
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_MEMORY_BYTES: u64 = 2_000_000_000;
const TIMEOUT_EXIT_CODE: i32 = 3;

type HelperRequest = (String, FileFormat, ConfiguredLimits);
/// The extracted content, with the label and length in bytes of each image that follows.
type HelperReply = Result<(ExtractedContent, Vec<(String, usize)>)>;

pub(crate) fn read(
    name: &str,
    bytes: &[u8],
    format: FileFormat,
    limits: &ConfiguredLimits,
) -> Result<ExtractedContent> {
    // The unit test binary does not call `run_if_helper`, so it cannot be started as the helper
    // process that parses files. The file is read in this process instead.
    if cfg!(test) {
        return format.read(name, bytes, limits);
    }
    let run = || {
        let program = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        let request = serde_json::to_string(&(name, format, limits))? + "\n";
        let mut command = Command::new(program);
        command
            .arg(HELPER_ARGUMENT)
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut helper = command.spawn()?;
        let sent = helper.stdin.take().map_or(Ok(()), |mut stdin| {
            stdin.write_all(request.as_bytes()).and_then(|()| stdin.write_all(bytes))
        });
        let output = helper.wait_with_output()?;
        sent.map(|()| output)
    };

    let output =
        run().map_err(|error| RefusalReason::Other(format!("could not be read: {error}.")))?;
    if output.status.code() == Some(TIMEOUT_EXIT_CODE) {
        return Err("takes more than a minute to read. Pass only the part that matters.".into());
    }
    let damaged =
        || if format == FileFormat::Pdf { crate::pdf::damaged() } else { RefusalReason::Damaged };
    parse_reply(&output.stdout).unwrap_or_else(|| Err(damaged()))
}

fn parse_reply(output: &[u8]) -> Option<Result<ExtractedContent>> {
    let (line, mut rest) = output.split_at(output.iter().position(|&byte| byte == b'\n')? + 1);
    let (mut content, images) = match serde_json::from_slice::<HelperReply>(line).ok()? {
        Ok(reply) => reply,
        Err(problem) => return Some(Err(problem)),
    };
    for (label, length) in images {
        content.images.push(ExtractedImage::new(label, rest.split_off(..length)?.to_vec())?);
    }
    Some(Ok(content))
}

/// Reads a document and exits, if this process was started as the helper process that parses files
/// in isolation. Call this function first in `main`.
pub fn run_if_helper() {
    if std::env::args_os().nth(1).is_none_or(|argument| argument != HELPER_ARGUMENT) {
        return;
    }
    for (resource, limit) in [(Resource::Data, MAX_MEMORY_BYTES), (Resource::Core, 0)] {
        let _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    }
    thread::spawn(|| {
        thread::sleep(READ_TIMEOUT);
        std::process::exit(TIMEOUT_EXIT_CODE);
    });
    std::process::exit(i32::from(serve().is_err()));
}

fn serve() -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    let mut line = String::new();
    let mut bytes = Vec::new();
    stdin.read_line(&mut line)?;
    stdin.read_to_end(&mut bytes)?;
    let (name, format, limits): HelperRequest = serde_json::from_str(&line)?;

    let mut images = Vec::new();
    let reply: HelperReply = format.read(&name, &bytes, &limits).map(|mut content| {
        images = std::mem::take(&mut content.images);
        (content, images.iter().map(|image| (image.label.clone(), image.bytes.len())).collect())
    });

    let mut stdout = io::stdout().lock();
    writeln!(stdout, "{}", serde_json::to_string(&reply)?)?;
    for image in &images {
        stdout.write_all(&image.bytes)?;
    }
    stdout.flush()
}
