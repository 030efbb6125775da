//! `modelrunner queue`.

use std::{path::Path, time::Duration};

use engine::{Error, Result};
use protocol::{
    Document, InvalidInput, Request,
    text::{count, headline},
};

use super::{
    Context, Exit, args::QueueAction, batch, input, terminal::TextStyle, users::link_origin,
};
use crate::link::Connection;

pub async fn run(action: Option<QueueAction>, context: &Context) -> Result<Exit> {
    let (verb, ids) = match action {
        None => return list(context).await,
        Some(QueueAction::Results { batch, wait }) => return results(&batch, wait, context).await,
        Some(QueueAction::Add { file, dry_run, tag, wait }) => {
            let Some(jobs) = context.shutdown.run_until_cancelled(read_jobs(&file, context)).await
            else {
                return Ok(Exit::Interrupted);
            };
            if dry_run {
                return super::dry_run::batch(&jobs?, context).await;
            }
            let mut jobs = jobs?;
            let link = context.link().await?;
            for job in &mut jobs {
                job.tags.extend(tag.clone());
            }
            // Ctrl-C ends a program that writes the jobs too, and its input then looks whole.
            if context.shutdown.is_cancelled() {
                return Ok(Exit::Interrupted);
            }
            let queued = link.enqueue_all(jobs).await.map_err(|error| match error {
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
        Some(QueueAction::Remove { id }) => {
            let link = context.link().await?;
            let id = link.find_own(&id).await?;
            link.dequeue(&id).await?;
            ("Removed", vec![id])
        }
        Some(QueueAction::Clear) => ("Removed", context.link().await?.clear_queue().await?),
    };
    if context.json {
        context.terminal.json(&serde_json::json!({verb.to_lowercase(): ids}));
    } else {
        for id in &ids {
            context.terminal.line(TextStyle::PLAIN, id.as_str());
        }
    }
    context.terminal.progress(&format!("{verb} {}.", count(ids.len() as u64, "session")));
    Ok(Exit::Done)
}

/// After a wait, it fails unless every session has finished.
async fn results(name: &str, waits: bool, context: &Context) -> Result<Exit> {
    let link = context.link().await?;
    let origin = match &link {
        Connection::Local(engine) => {
            link_origin(engine.team().server().await?, &context.host.config)
        }
        Connection::Remote(_) => String::new(),
    };
    if waits && link.activity().await?.workers.is_empty() {
        context.terminal.say(
            TextStyle::BOLD,
            "No worker is running. Start one with `modelrunner serve` or `modelrunner worker`.",
        );
    }
    let batch = loop {
        let read = link.batch(name, Duration::from_secs(if waits { 60 } else { 0 }), &origin);
        match context.shutdown.run_until_cancelled(read).await.transpose()? {
            None => return Ok(Exit::Interrupted),
            Some(batch) if batch.done || !waits => break batch,
            Some(_) => {}
        }
    };
    if context.json {
        context.terminal.json(&batch)
    } else {
        context.terminal.write(TextStyle::PLAIN, &crate::exports::batch_csv(&batch))
    }
    let is_whole = batch.rows.iter().all(|row| row.status == protocol::Status::Completed);
    Ok(if waits && !is_whole { Exit::Failed } else { Exit::Done })
}

async fn list(context: &Context) -> Result<Exit> {
    let activity = context.link().await?.activity().await?;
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
    Ok(Exit::Done)
}

fn refusal(file: &Path, why: String) -> Error {
    InvalidInput::new("file", format!("{}: {why} Nothing was queued.", file.display())).into()
}

async fn read_jobs(file: &Path, context: &Context) -> Result<Vec<Request>> {
    let config = &context.host.config;
    let file = config.expand(file);
    let refuse = |why| refusal(&file, why);
    let text = input::text("file", &file, config.limits.request_bytes, "request_bytes").await?;
    let mut jobs = batch::parse(&text).map_err(refuse)?;
    for (job, number) in jobs.iter_mut().zip(1..) {
        // A job's context is read as `--context` is.
        for given in std::mem::take(&mut job.context) {
            if given != Document::pasted(&*given.text) || given.text == "-" {
                job.context.push(given);
                continue;
            }
            let read = input::context([given.text], false, config).await;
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
        // A job that is wrong is refused with the whole batch.
        let estimate = super::run::estimate(job, context).await.unwrap_or_default();
        for warning in job.context.iter().flat_map(Document::warnings).chain(estimate.warnings) {
            context.terminal.say(TextStyle::BOLD, &format!("Job {number}: {warning}"));
        }
    }
    Ok(jobs)
}
