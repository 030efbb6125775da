//! The `modelrunner sessions` command, which lists sessions or shows one.

use std::{fs, path::Path};

use engine::{Error, Result};
use jiff::tz::TimeZone;
use protocol::{
    archive::SearchResult,
    text::{count, headline, size},
};
use transcript::Transcript;

use super::{
    CommandContext, CommandExitCode,
    args::SessionsArgs,
    outputs::write_result,
    printer::{SessionPrinter, spend_lines},
    terminal::TextStyle,
};

pub async fn run(flags: SessionsArgs, context: &CommandContext) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let Some(name) = &flags.id else {
        list(
            &super::search::list_pages(&connection, Default::default(), flags.limit).await?,
            context,
        );
        return Ok(CommandExitCode::Done);
    };
    let transcript = connection.transcript(&connection.find(name).await?).await?;
    if let Some(folder) = &flags.files {
        write_files(&transcript, &context.host.config.expand(folder), context).await?;
    }
    if let Some(file) = &flags.output {
        write_result(&context.host.config.expand(file), &transcript, context)?;
    }
    if context.json {
        context.terminal.json(&transcript.report());
    } else if flags.files.is_none() && flags.output.is_none() {
        show(transcript, context);
    }
    Ok(CommandExitCode::Done)
}

fn list(sessions: &[SearchResult], context: &CommandContext) {
    if context.json {
        return context
            .terminal
            .json(&sessions.iter().map(|found| &found.session).collect::<Vec<_>>());
    }
    if sessions.is_empty() {
        return context.terminal.progress(
            "No sessions yet. Try `modelrunner debate \"Tabs or spaces?\" --backend demo`.",
        );
    }
    let mut rows = vec![
        ["ID", "MODE", "STATUS", "ROUND", "BACKENDS", "COST", "TOPIC"].map(str::to_owned).to_vec(),
    ];
    rows.extend(sessions.iter().map(|SearchResult { session, .. }| {
        vec![
            session.id.to_string(),
            session.mode.to_string(),
            session.state.status().to_string(),
            format!("{}/{}", session.round, session.rounds),
            session.backends.join(","),
            session.spend.cost_cell(),
            headline(&session.heading(), 60),
        ]
    }));
    context.terminal.table(&rows);
}

fn show(transcript: Transcript, context: &CommandContext) {
    let terminal = &context.terminal;
    let started = transcript
        .created_at
        .to_zoned_datetime(TimeZone::system())
        .strftime("%Y-%m-%d %H:%M %Z")
        .to_string();
    terminal.line(TextStyle::BOLD, &transcript.spec.topic);
    terminal.line(
        TextStyle::FAINT,
        &format!(
            "{} · {} · {} · {started}",
            transcript.id,
            transcript.spec.mode.label(),
            transcript.state.status()
        ),
    );
    let mut closing = spend_lines(&transcript);
    for (workspace, snapshot) in &transcript.files {
        closing.extend(
            snapshot
                .files
                .iter()
                .map(|file| format!("File: {workspace}/{} ({})", file.path, size(file.bytes))),
        );
    }
    closing.push(transcript.state.explain());
    SessionPrinter::print_stored(transcript, context);
    for line in &closing {
        terminal.line(TextStyle::FAINT, line);
    }
}

/// Writes the files that the seats made, with a subfolder of `folder` for each workspace. An
/// existing file with different contents is never overwritten.
async fn write_files(
    transcript: &Transcript,
    folder: &Path,
    context: &CommandContext,
) -> Result<()> {
    let connection = context.connection().await?;
    let failed = |path: &Path, error| {
        Error::Setup(format!(
            "{} cannot be written: {error}. Choose an empty folder.",
            path.display()
        ))
    };
    fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
    let mut written = 0;
    for (workspace, snapshot) in &transcript.files {
        for saved in &snapshot.files {
            let contents = connection.file(&transcript.id, workspace, &saved.path).await?;
            let file = sandbox::WorkspaceFile {
                path: format!("{workspace}/{}", saved.path),
                contents,
                executable: saved.executable,
            };
            let destination = folder.join(&file.path);
            if !destination.is_file()
                || fs::read(&destination).is_ok_and(|existing| existing != file.contents)
            {
                sandbox::write_out(folder, &file).map_err(|error| failed(&destination, error))?;
            }
            written += 1;
        }
        for omitted in &snapshot.left_out {
            context.terminal.progress(&format!("Not kept from {workspace}: {omitted}"))
        }
    }
    context.terminal.progress(&format!("Wrote {} to {}", count(written, "file"), folder.display()));
    Ok(())
}
