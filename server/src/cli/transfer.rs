//! The `modelrunner export`, `import`, `backup` and `restore` commands.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use clap::Args;
use engine::{Error, Result, legacy};
use protocol::{
    ConfiguredLimits, InvalidInput, SessionExport, api::ExportFormat, input, text::count,
};

use super::{CommandContext, CommandExitCode, terminal::TextStyle};
use crate::exports;

#[derive(Args)]
pub struct ExportArgs {
    /// The session's id, a unique part of it, or `latest`
    id: String,
    /// md, json, html, brief (the answer alone, as HTML), madr or sarif [default: from the file's name, or md]
    #[arg(long, value_parser = parse_format)]
    format: Option<ExportFormat>,
    /// Write to this file, and not to stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn parse_format(name: &str) -> std::result::Result<ExportFormat, String> {
    if name.eq_ignore_ascii_case("markdown") { Ok(ExportFormat::Markdown) } else { name.parse() }
}

fn file_error(verb: &str, path: &Path, error: &io::Error) -> Error {
    InvalidInput::new("file", format!("{} cannot be {verb}: {error}.", path.display())).into()
}

pub async fn export(
    ExportArgs { id, format, output }: ExportArgs,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let by_name = output.as_ref().and_then(|file| parse_format(file.extension()?.to_str()?).ok());
    let format = format
        .or(context.json.then_some(ExportFormat::Json))
        .or(by_name)
        .unwrap_or(ExportFormat::Markdown);
    let connection = context.connection().await?;
    let id = connection.find(&id).await?;
    let text = if format == ExportFormat::Json {
        connection.export_json(&id).await?
    } else {
        let transcript = connection.transcript(&id).await?;
        exports::render(transcript, &connection.metadata(&id).await?, format).await?
    };
    match output.map(|file| context.host.config.expand(&file)) {
        Some(file) => {
            fs::write(&file, text).map_err(|error| file_error("written", &file, &error))?;
            context.terminal.progress(&format!("Wrote {}", file.display()));
        }
        None if matches!(format, ExportFormat::Json | ExportFormat::Sarif) => {
            context.terminal.json_text(&text)
        }
        None => context.terminal.write(TextStyle::PLAIN, &text),
    }
    Ok(CommandExitCode::Done)
}

fn read_export(
    file: &Path,
    limits: &ConfiguredLimits,
) -> std::result::Result<(SessionExport, Vec<String>), String> {
    let bytes = documents::read_with_limit(file, limits.import_bytes, "import_bytes")
        .map_err(|error| format!("It cannot be read: {error}."))?;
    let text = documents::decode(&bytes)
        .ok_or("It is not an export. For a backup, use `modelrunner restore`.")?;
    let json: serde_json::Value =
        input::body(text.as_bytes()).map_err(|invalid| invalid.message)?;
    if json["format"] != SessionExport::FORMAT {
        return Err(
            "It is not an export. `modelrunner export ID --format json` writes one.".to_owned()
        );
    }
    if json["version"].as_u64().is_some_and(|version| version > SessionExport::VERSION.into()) {
        return Err("It was exported by a newer modelrunner. Update this one.".to_owned());
    }
    Ok((input::object(json).map_err(|invalid| invalid.message)?, Vec::new()))
}

/// Returns the sessions to import from `path`. Each is either a session folder of the earlier Bun
/// tool or an exported JSON file.
fn sources(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut sources = legacy::session_folders(path)?;
    if sources != [path] {
        let files = fs::read_dir(path)?.flatten().map(|entry| entry.path());
        sources.extend(files.filter(|file| {
            file.is_file()
                && file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        }));
    }
    Ok(sources)
}

pub async fn import(
    mut paths: Vec<PathBuf>,
    owner: Option<String>,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let config = &context.host.config;
    let terminal = &context.terminal;
    if owner.is_some() {
        context.require_local()?;
    }
    if paths.is_empty() {
        paths.push(config.legacy_folder());
    }
    let mut all = Vec::new();
    for path in paths.iter().map(|path| config.expand(path)) {
        all.extend(sources(&path).map_err(|error| file_error("read", &path, &error))?);
    }

    let connection = context.connection().await?;
    let mut imported = Vec::new();
    let mut present = Vec::new();
    let mut failed = Vec::new();
    for source in all.iter().take_while(|_| !context.shutdown.is_cancelled()) {
        let stored = async {
            let read = if source.is_dir() {
                legacy::read_session(source, &config.limits)
            } else {
                read_export(source, &config.limits)
            };
            let (export, skipped) = read.map_err(|reason| InvalidInput::new("file", reason))?;
            let stored = connection.import(export, owner.as_deref()).await?;
            if stored.created {
                for line in &skipped {
                    terminal
                        .print_stderr(TextStyle::BOLD, &format!("{}: {line}", source.display()));
                }
            }
            Result::Ok(stored)
        };
        match stored.await {
            Ok(stored) if stored.created => imported.push(stored.id),
            Ok(stored) => present.push(stored.id),
            Err(
                error @ (Error::Unauthenticated(_)
                | Error::Forbidden(_)
                | Error::NotFound(_)
                | Error::Setup(_)
                | Error::Unavailable(_)
                | Error::Internal(_)),
            ) => {
                return Err(error);
            }
            Err(error) => {
                terminal.error(&format!("{}: {error}", source.display()));
                failed.push(serde_json::json!({"path": source.display().to_string(), "error": error.to_string()}));
            }
        }
    }
    if context.json {
        terminal.json(
            &serde_json::json!({"imported": imported, "already_there": present, "failed": failed}),
        );
    } else {
        for id in &imported {
            terminal.line(TextStyle::PLAIN, id.as_str());
        }
    }
    terminal.progress(&format!(
        "Imported {}; {} already there; {} unreadable.",
        count(imported.len() as u64, "session"),
        present.len(),
        failed.len()
    ));
    if context.shutdown.is_cancelled() {
        Ok(CommandExitCode::Interrupted)
    } else if failed.is_empty() {
        Ok(CommandExitCode::Done)
    } else {
        Ok(CommandExitCode::Failed)
    }
}

/// Writes a backup. The file is created atomically, and only its owner can read it.
pub async fn back_up(file: Option<PathBuf>, context: &CommandContext) -> Result<CommandExitCode> {
    let default_name = || {
        jiff::ZonedDateTime::now().strftime("modelrunner-%Y%m%d-%H%M%S.backup").to_string().into()
    };
    let file = context.host.config.expand(&file.unwrap_or_else(default_name));
    let unwritable = |error: io::Error| file_error("written", &file, &error);
    if file.exists() && !file.is_file() {
        return Err(unwritable(io::Error::other("it is not a file")));
    }
    let folder =
        file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut unfinished =
        tempfile::NamedTempFile::new_in(folder).map_err(|error| unwritable(error.kind().into()))?;
    let written = context
        .shutdown
        .run_until_cancelled(
            context.local_engine().await?.archive().back_up(unfinished.as_file_mut()),
        )
        .await;
    let Some(sessions) = written.transpose()? else { return Ok(CommandExitCode::Interrupted) };
    unfinished.as_file().sync_all().map_err(unwritable)?;
    unfinished.persist(&file).map_err(|failure| unwritable(failure.error))?;
    report("Backed up", sessions, &file, context).await
}

pub async fn restore(file: &Path, context: &CommandContext) -> Result<CommandExitCode> {
    let file = context.host.config.expand(file);
    let opened = fs::File::open(&file).map_err(|error| file_error("read", &file, &error))?;
    let restored = context
        .shutdown
        .run_until_cancelled(context.local_engine().await?.archive().restore(opened))
        .await;
    let Some(restored) = restored.transpose()? else { return Ok(CommandExitCode::Interrupted) };
    if let Some(days) = restored.suspended_retention_days {
        let notice = format!(
            "The backup's retention rule of {} is suspended until an admin saves it again under Settings, Retention.",
            count(days.into(), "day")
        );
        context.terminal.print_stderr(TextStyle::PLAIN, &notice);
    }
    report("Restored", restored.sessions, &file, context).await
}

async fn report(
    action: &str,
    sessions: i64,
    file: &Path,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    if context.engine().await?.archive().needs_secret().await? {
        let notice = "Its keys and webhooks open only with the secret that they were stored under, which is not in the backup. \
                      That is MODELRUNNER_SECRET, or else the file `secret` in the home that stored them.";
        context.terminal.print_stderr(TextStyle::PLAIN, notice);
    }
    if context.json {
        context
            .terminal
            .json(&serde_json::json!({"file": file.display().to_string(), "sessions": sessions}))
    } else {
        context.terminal.line(
            TextStyle::PLAIN,
            &format!("{action} {}: {}", count(sessions as u64, "session"), file.display()),
        )
    }
    Ok(CommandExitCode::Done)
}
