//! The files that a command leaves behind. Their places are checked before any model is called.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use engine::{Error, Result};
use protocol::{InvalidInput, ModeDescription};
use transcript::Transcript;

use super::{Context, review::ReportArgs};

pub struct Outputs {
    /// The flags that ask for the same files again, each after a space.
    pub flags: String,
    file: Option<PathBuf>,
    pub report: ReportArgs,
    /// The folder that holds each run of a mode that has one, and the time at which this one began.
    runs: Option<(PathBuf, String)>,
}

impl Outputs {
    pub fn prepare(
        mode: &ModeDescription,
        output: Option<PathBuf>,
        out: Option<PathBuf>,
        report: ReportArgs,
        context: &Context,
    ) -> Result<Self> {
        let flag = |(name, path): (&str, &Option<PathBuf>)| {
            Some(format!(" {name} {}", shlex::try_quote(path.as_ref()?.to_str()?).ok()?))
        };
        let paths = [("--output", &output), ("--out", &out), ("--sarif", &report.sarif)];
        let level = report.fail_on.map(|level| format!(" --fail-on {level}"));
        let flags = paths.into_iter().filter_map(flag).chain(level).collect();
        report.check(mode.takes_change(), context)?;
        let expand = |path: PathBuf| context.host.config.expand(&path);
        let file = output.map(expand);
        file.as_deref().map(check_file).transpose()?;
        let runs =
            mode.runs_folder.as_ref().map(|default| expand(out.unwrap_or_else(|| default.into())));
        if let Some(runs) = &runs {
            let refusal = |error| {
                format!(
                    "{} cannot be written: {error}. Choose another folder with --out.",
                    runs.display()
                )
            };
            check_writable(runs).map_err(|error| InvalidInput::new("out", refusal(error)))?;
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

    pub fn write(&self, transcript: &Transcript, context: &Context) -> Result<()> {
        let has_result = transcript.result().is_some()
            || transcript.verdict().is_some()
            || transcript.as_review().is_some()
            || (transcript.mode.result_author().is_none() && transcript.round() > 0);
        if let Some(file) = self.file.as_ref().filter(|_| has_result) {
            write_result(file, transcript, context)?;
        }
        transcript
            .review()
            .iter()
            .try_for_each(|review| self.report.write_sarif(review, context))?;
        if let Some((runs, began)) = &self.runs {
            let folder = write_run(runs, began, transcript)
                .map_err(|error| not_written(runs, transcript, &error))?;
            if transcript.mode.runs_folder.as_ref().is_some_and(|default| runs.ends_with(default)) {
                // Otherwise git lists the runs, and the next review of this repository is sent them.
                let ignore = runs.join(".gitignore");
                if !ignore.exists() {
                    write_file(&ignore, "*\n")
                        .map_err(|error| not_written(&ignore, transcript, &error))?;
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

/// The last draft, the answer or the verdict.
pub fn write_result(file: &Path, transcript: &Transcript, context: &Context) -> Result<()> {
    let text = transcript
        .result()
        .map_or_else(|| transcript.synthesis(), |turn| format!("{}\n", turn.text));
    write_file(file, &text).map_err(|error| not_written(file, transcript, &error))?;
    context.terminal.progress(&format!("Wrote {}", file.display()));
    Ok(())
}

/// Whether [`write_file`] is likely to succeed. It makes nothing.
pub fn check_file(file: &Path) -> Result<()> {
    let usable = match file.parent() {
        Some(folder) if !file.exists() => check_writable(folder),
        _ if file.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        // Opening a named pipe would wait for its reader, and closing it would send the reader away.
        _ => rustix::fs::access(file, rustix::fs::Access::WRITE_OK).map_err(Into::into),
    };
    usable.map_err(|error| {
        InvalidInput::new("output", format!("{} cannot be written: {error}.", file.display()))
            .into()
    })
}

pub fn write_file(file: &Path, text: &str) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, text))
}

fn not_written(path: &Path, transcript: &Transcript, error: &io::Error) -> Error {
    let path = path.display();
    let id = transcript.id.short();
    Error::Setup(format!(
        "{path} cannot be written: {error}. The session is saved: see `modelrunner sessions {id}`."
    ))
}

/// Whether `folder` could be made and written in. It makes nothing.
fn check_writable(folder: &Path) -> io::Result<()> {
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    if !nearest.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    Ok(rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK)?)
}

fn write_run(runs: &Path, began: &str, transcript: &Transcript) -> io::Result<PathBuf> {
    fs::create_dir_all(runs)?;
    let mut name = began.to_owned();
    let mut same_second = 1;
    while let Err(error) = fs::create_dir(runs.join(&name)) {
        if error.kind() != io::ErrorKind::AlreadyExists {
            return Err(error);
        }
        same_second += 1;
        name = format!("{began}-{same_second}");
    }
    let folder = runs.join(&name);
    fs::write(
        folder.join("conversation.json"),
        serde_json::to_string_pretty(&transcript.report())? + "\n",
    )?;
    fs::write(folder.join("synthesis.md"), transcript.synthesis())?;
    let latest = runs.join("latest");
    // Someone's own file or folder of that name stays.
    if latest.is_symlink() || !latest.exists() {
        let new_link = runs.join(format!(".latest-{name}"));
        symlink(&name, &new_link)?;
        fs::rename(new_link, latest)?;
    }
    Ok(folder)
}
