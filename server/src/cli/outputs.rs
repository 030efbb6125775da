//! The output files of a command. Their paths are validated before any model is called.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use engine::{Error, Result};
use protocol::{InvalidInput, ModeDescription};
use transcript::Transcript;

use super::{CommandContext, review::ReviewReportArgs};

pub struct OutputDestinations {
    /// The command-line flags that request these same outputs, each preceded by a space. They are
    /// repeated in a suggested `resume` command.
    pub flags: String,
    file: Option<PathBuf>,
    pub report: ReviewReportArgs,
    /// The folder (`--out`) that gets a subfolder of files each time a session is run, and the
    /// start time that names this run's subfolder. It is `None` if the mode has no `runs_folder`.
    runs: Option<(PathBuf, String)>,
}

impl OutputDestinations {
    pub fn prepare(
        mode: &ModeDescription,
        output: Option<PathBuf>,
        out: Option<PathBuf>,
        report: ReviewReportArgs,
        context: &CommandContext,
    ) -> Result<Self> {
        let flag = |(name, path): (&str, &Option<PathBuf>)| {
            Some(format!(" {name} {}", shlex::try_quote(path.as_ref()?.to_str()?).ok()?))
        };
        let paths = [("--output", &output), ("--out", &out), ("--sarif", &report.sarif)];
        let level = report.fail_on.map(|level| format!(" --fail-on {level}"));
        let post = report.post.then(|| " --post".to_owned());
        let flags = paths.into_iter().filter_map(flag).chain(level).chain(post).collect();
        report.validate(mode.takes_change(), context)?;
        let expand = |path: PathBuf| context.host.config.expand(&path);
        let file = output.map(expand);
        if let Some(file) = &file {
            ensure_file_writable(file)?;
        }
        let runs =
            mode.runs_folder.as_ref().map(|default| expand(out.unwrap_or_else(|| default.into())));
        if let Some(runs) = &runs {
            let refusal = |error| {
                format!(
                    "{} cannot be written: {error}. Choose another folder with --out.",
                    runs.display()
                )
            };
            ensure_folder_writable(runs)
                .map_err(|error| InvalidInput::new("out", refusal(error)))?;
        }
        Ok(Self {
            flags,
            file,
            report,
            runs: runs.map(|runs| {
                (runs, jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S").to_string())
            }),
        })
    }

    pub fn write(&self, transcript: &Transcript, context: &CommandContext) -> Result<()> {
        let has_result = transcript.result().is_some()
            || transcript.verdict().is_some()
            || transcript.as_review().is_some()
            || (transcript.mode.result_author().is_none() && transcript.round() > 0);
        if let Some(file) = self.file.as_ref().filter(|_| has_result) {
            write_result(file, transcript, context)?;
        }
        if let Some(review) = transcript.review() {
            self.report.write_sarif(&review, context)?;
        }
        if let Some((runs, start_time)) = &self.runs {
            let folder = write_run(runs, start_time, transcript)
                .map_err(|error| write_error(runs, transcript, &error))?;
            if transcript.mode.runs_folder.as_ref().is_some_and(|default| runs.ends_with(default)) {
                // Without a `.gitignore`, git would list the run folders as untracked, and the next
                // review of this repository would read them.
                let ignore = runs.join(".gitignore");
                if !ignore.exists() {
                    write_file(&ignore, "*\n")
                        .map_err(|error| write_error(&ignore, transcript, &error))?;
                }
            }
            context.terminal.progress(&format!(
                "Wrote conversation.json and synthesis.md to {}",
                folder.display()
            ));
        }
        Ok(())
    }
}

/// Writes the session's result to `file`: the last draft, the answer or the verdict.
pub fn write_result(file: &Path, transcript: &Transcript, context: &CommandContext) -> Result<()> {
    let text = transcript
        .result()
        .map_or_else(|| transcript.synthesis(), |turn| format!("{}\n", turn.text));
    write_file(file, &text).map_err(|error| write_error(file, transcript, &error))?;
    context.terminal.progress(&format!("Wrote {}", file.display()));
    Ok(())
}

/// Fails if [`write_file`] is unlikely to succeed for `file`. Nothing is created.
pub fn ensure_file_writable(file: &Path) -> Result<()> {
    let usable = match file.parent() {
        Some(folder) if !file.exists() => ensure_folder_writable(folder),
        _ if file.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        // The file is not opened to test it. Opening a named pipe would block until it has a
        // reader, and closing it would send that reader an end-of-file.
        _ => rustix::fs::access(file, rustix::fs::Access::WRITE_OK).map_err(Into::into),
    };
    usable.map_err(|error| {
        InvalidInput::new("output", format!("{} cannot be written: {error}.", file.display()))
            .into()
    })
}

pub fn write_file(file: &Path, text: &str) -> io::Result<()> {
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(file, text)
}

fn write_error(path: &Path, transcript: &Transcript, error: &io::Error) -> Error {
    let path = path.display();
    let id = transcript.id.short();
    Error::Setup(format!(
        "{path} cannot be written: {error}. The session is saved: see `modelrunner sessions {id}`."
    ))
}

/// Fails unless `folder` is writable or could be created. Nothing is created.
fn ensure_folder_writable(folder: &Path) -> io::Result<()> {
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    if !nearest.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    Ok(rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK)?)
}

/// Writes the session's files into a new subfolder of `runs`, and points the `latest` link at it.
fn write_run(runs: &Path, start_time: &str, transcript: &Transcript) -> io::Result<PathBuf> {
    fs::create_dir_all(runs)?;
    let mut name = start_time.to_owned();
    let mut suffix = 1;
    while let Err(error) = fs::create_dir(runs.join(&name)) {
        if error.kind() != io::ErrorKind::AlreadyExists {
            return Err(error);
        }
        suffix += 1;
        name = format!("{start_time}-{suffix}");
    }
    let folder = runs.join(&name);
    fs::write(
        folder.join("conversation.json"),
        serde_json::to_string_pretty(&transcript.report())? + "\n",
    )?;
    fs::write(folder.join("synthesis.md"), transcript.synthesis())?;
    let latest = runs.join("latest");
    // A real file or folder named `latest` belongs to the user, so it is not replaced.
    if latest.is_symlink() || !latest.exists() {
        let new_link = runs.join(format!(".latest-{name}"));
        symlink(&name, &new_link)?;
        fs::rename(new_link, latest)?;
    }
    Ok(folder)
}
