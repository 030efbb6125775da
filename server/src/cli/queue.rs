//! The `modelrunner queue` command, which shows and changes the queue and prints a batch's results.

use std::{path::Path, time::Duration};

use engine::{Error, Result};
use protocol::{
    Document, InvalidInput, Request,
    text::{count, headline},
};

use super::{
    CommandContext, CommandExitCode, args::QueueSubcommand, batch, input, terminal::TextStyle,
    users::link_origin,
};
use crate::link::EngineConnection;

pub async fn run(
    action: Option<QueueSubcommand>,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let (verb, ids) = match action {
        None => return list(context).await,
        Some(QueueSubcommand::Results { batch, wait }) => {
            return results(&batch, wait, context).await;
        }
        Some(QueueSubcommand::Add { file, dry_run, tag, wait }) => {
            let Some(jobs) = context.shutdown.run_until_cancelled(read_jobs(&file, context)).await
            else {
                return Ok(CommandExitCode::Interrupted);
            };
            if dry_run {
                return super::dry_run::batch(&jobs?, context).await;
            }
            let mut jobs = jobs?;
            let connection = context.connection().await?;
            for job in &mut jobs {
                job.tags.extend(tag.clone());
            }
            // Ctrl-C also ends a program that is piping the jobs in. Its truncated output can look
            // complete, so nothing is queued.
            if context.shutdown.is_cancelled() {
                return Ok(CommandExitCode::Interrupted);
            }
            let queued = connection.enqueue_all(jobs).await.map_err(|error| match error {
                Error::Invalid(invalid) => {
                    refusal(&context.host.config.expand(&file), invalid.message)
                }
                other => other,
            });
            let ids = queued?;
            context
                .terminal
                .progress(&format!("For their table, run `modelrunner queue results {}`.", ids[0]));
            if wait {
                return results(ids[0].as_str(), true, context).await;
            }
            ("Queued", ids)
        }
        Some(QueueSubcommand::Remove { id }) => {
            let connection = context.connection().await?;
            let id = connection.find_own(&id).await?;
            connection.dequeue(&id).await?;
            ("Removed", vec![id])
        }
        Some(QueueSubcommand::Clear) => {
            ("Removed", context.connection().await?.clear_queue().await?)
        }
    };
    if context.json {
        context.terminal.json(&serde_json::json!({verb.to_lowercase(): ids}));
    } else {
        for id in &ids {
            context.terminal.line(TextStyle::PLAIN, id.as_str());
        }
    }
    context.terminal.progress(&format!("{verb} {}.", count(ids.len() as u64, "session")));
    Ok(CommandExitCode::Done)
}

/// Prints a batch's results. With `should_wait`, this waits for the batch first, and fails unless
/// every session has completed.
async fn results(
    name: &str,
    should_wait: bool,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let origin = match &connection {
        EngineConnection::Local(engine) => {
            link_origin(engine.team().server().await?, &context.host.config)
        }
        EngineConnection::Remote(_) => String::new(),
    };
    if should_wait && connection.activity().await?.workers.is_empty() {
        context.terminal.print_stderr(
            TextStyle::BOLD,
            "No worker is running. Start one with `modelrunner serve` or `modelrunner worker`.",
        );
    }
    let batch = loop {
        let read =
            connection.batch(name, Duration::from_secs(if should_wait { 60 } else { 0 }), &origin);
        match context.shutdown.run_until_cancelled(read).await.transpose()? {
            None => return Ok(CommandExitCode::Interrupted),
            Some(batch) if batch.done || !should_wait => break batch,
            Some(_) => {}
        }
    };
    if context.json {
        context.terminal.json(&batch)
    } else {
        context.terminal.write(TextStyle::PLAIN, &crate::exports::batch_csv(&batch))
    }
    let all_completed = batch.rows.iter().all(|row| row.status == protocol::Status::Completed);
    Ok(if should_wait && !all_completed { CommandExitCode::Failed } else { CommandExitCode::Done })
}

async fn list(context: &CommandContext) -> Result<CommandExitCode> {
    let activity = context.connection().await?.activity().await?;
    if context.json {
        context.terminal.json(&activity);
    } else if activity.sessions.is_empty() {
        context.terminal.progress("Nothing runs and nothing waits.");
    } else {
        let mut rows = vec![["ID", "MODE", "STATUS", "TOPIC", "WHY"].map(str::to_owned).to_vec()];
        rows.extend(activity.sessions.into_iter().map(
            |protocol::ActiveSession { session, why }| {
                let status = session.state.status().to_string();
                vec![
                    session.id.to_string(),
                    session.mode.to_string(),
                    status,
                    headline(&session.heading(), 40),
                    why,
                ]
            },
        ));
        context.terminal.table(&rows);
    }
    Ok(CommandExitCode::Done)
}

fn refusal(file: &Path, reason: String) -> Error {
    InvalidInput::new("file", format!("{}: {reason} Nothing was queued.", file.display())).into()
}

async fn read_jobs(file: &Path, context: &CommandContext) -> Result<Vec<Request>> {
    let config = &context.host.config;
    let file = config.expand(file);
    let refuse = |reason| refusal(&file, reason);
    let text = input::text("file", &file, config.limits.request_bytes, "request_bytes").await?;
    let mut jobs = batch::parse(&text).map_err(refuse)?;
    for (job, number) in jobs.iter_mut().zip(1..) {
        // A context entry that is plain text may name a file, as a `--context` value may.
        for document in std::mem::take(&mut job.context) {
            if document != Document::pasted(&*document.text) || document.text == "-" {
                job.context.push(document);
                continue;
            }
            let read = input::context([document.text], false, config).await;
            job.context.extend(read.map_err(|invalid| refuse(format!("Job {number}: {invalid}")))?);
        }
        if let Some(draft) = job
            .draft
            .as_mut()
            .filter(|draft| draft.name.is_none() && documents::looks_like_path(&draft.text))
        {
            let read = input::draft(&draft.text, false, config).await;
            *draft = read.map_err(|invalid| refuse(format!("Job {number}: {invalid}")))?;
        }
        // An error is ignored here, because an invalid job is reported when the batch is queued.
        let estimate = super::run::estimate(job, context).await.unwrap_or_default();
        for warning in job.context.iter().flat_map(Document::warnings).chain(estimate.warnings) {
            context.terminal.print_stderr(TextStyle::BOLD, &format!("Job {number}: {warning}"));
        }
    }
    Ok(jobs)
}
