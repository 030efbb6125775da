//! The `modelrunner studies` command, and the code that follows a sweep or an eval to its end.

mod results;
mod start;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use clap::{Args, Subcommand};
use engine::{Error, Result, RunLocation};
use futures::future::OptionFuture;
use protocol::{
    Budget, Status,
    study::{Study, StudyId},
    text::headline,
};

pub use self::start::{EvalArgs, SweepArgs, eval, sweep};
use super::{
    CommandContext, CommandExitCode, args::BudgetArgs, input, outputs, terminal::TextStyle,
};
use crate::link::EngineConnection;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const MAX_OUTAGE: Duration = Duration::from_secs(60);

#[derive(Subcommand)]
pub enum StudiesSubcommand {
    /// List the newest
    List,
    /// Show the results so far
    Show {
        /// The study's id, a unique part of it, or `latest`
        id: String,
    },
    /// Go on with the trials that are not finished
    Resume {
        /// The study's id, a unique part of it, or `latest`
        id: String,
        #[command(flatten)]
        running: StudyRunOptions,
    },
    /// Stop every trial of a study. The study can be resumed
    Stop {
        /// The study's id, a unique part of it, or `latest`
        id: String,
    },
    /// Write a row for each trial as CSV, or everything as JSON
    Export {
        /// The study's id, a unique part of it, or `latest`
        id: String,
        /// A .csv or .json file [default: CSV on stdout]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Remove a study and its trials for good
    Delete {
        /// The study's id, a unique part of it, or `latest`
        id: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct StudyRunOptions {
    #[command(flatten)]
    budget: BudgetArgs,
    /// Write the results to a .csv or .json file
    #[arg(long, short, value_name = "FILE", conflicts_with = "detach")]
    output: Option<PathBuf>,
    /// Leave the study to the workers, and print its id
    #[arg(long)]
    detach: bool,
}

impl StudyRunOptions {
    fn placement(&self) -> RunLocation {
        if self.detach { RunLocation::Queue } else { RunLocation::Here }
    }
}

fn ensure_output_writable(file: Option<&Path>, context: &CommandContext) -> Result<()> {
    match file {
        Some(file) => outputs::ensure_file_writable(&context.host.config.expand(file)),
        None => Ok(()),
    }
}

pub async fn manage(
    action: Option<StudiesSubcommand>,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let terminal = &context.terminal;
    match action.unwrap_or(StudiesSubcommand::List) {
        StudiesSubcommand::List => list(&connection, context).await?,
        StudiesSubcommand::Show { id } => {
            results::print(&connection.study(&id, Duration::ZERO).await?, context)
        }
        StudiesSubcommand::Resume { id, running } => {
            ensure_output_writable(running.output.as_deref(), context)?;
            let budget =
                Budget { usd: running.budget.max_budget, tokens: running.budget.max_tokens };
            let id = connection.resume_study(&id, budget, running.placement()).await?;
            return run_to_end(id, running, context).await;
        }
        StudiesSubcommand::Stop { id } => terminal.progress(&format!(
            "Stopped {}. Every finished turn is saved.",
            connection.stop_study(&id).await?
        )),
        StudiesSubcommand::Export { id, output } => {
            ensure_output_writable(output.as_deref(), context)?;
            results::export(&connection.study(&id, Duration::ZERO).await?, output, context)?
        }
        StudiesSubcommand::Delete { id, yes } => {
            let study = connection.find_own_study(&id).await?;
            let question =
                format!("Remove {:?} and its {} trials for good?", study.title, study.trials);
            if !input::confirm(&question, yes, context).await? {
                return Ok(CommandExitCode::Failed);
            }
            connection.delete_study(&study.id).await?;
            terminal.progress(&format!("Removed {}.", study.id));
        }
    }
    Ok(CommandExitCode::Done)
}

async fn list(connection: &EngineConnection, context: &CommandContext) -> Result<()> {
    let studies = connection.studies().await?;
    if context.json {
        context.terminal.json(&studies);
    } else if studies.is_empty() {
        context
            .terminal
            .progress("There are none. Start one with `modelrunner sweep` or `modelrunner eval`.");
    } else {
        let mut rows =
            vec![["ID", "KIND", "STATUS", "TRIALS", "TITLE"].map(str::to_owned).to_vec()];
        rows.extend(studies.iter().map(|study| {
            let trials = format!("{}/{}", study.trials_done, study.trials);
            vec![
                study.id.to_string(),
                study.kind.to_string(),
                study.status.to_string(),
                trials,
                headline(&study.title, 60),
            ]
        }));
        context.terminal.table(&rows);
    }
    Ok(())
}

async fn run_to_end(
    id: StudyId,
    running: StudyRunOptions,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let terminal = &context.terminal;
    let show = context.suggest_command(&format!("studies show {}", id.short()));
    if running.detach {
        if context.json {
            terminal.json(&connection.study(id.as_str(), Duration::ZERO).await?.listing)
        } else {
            terminal.line(TextStyle::PLAIN, id.as_str())
        }
        terminal.progress(&format!("Queued. See how it stands with {show}."));
        return Ok(CommandExitCode::Done);
    }
    // The trials run in a separate task, so that they and the progress reports cannot block each
    // other.
    let trials = match connection.clone() {
        EngineConnection::Local(engine) => {
            let id = id.clone();
            let shutdown = context.shutdown.clone();
            Some(tokio::spawn(async move { engine.studies().run_trials(&id, shutdown).await }))
        }
        EngineConnection::Remote(_) => None,
    };
    let given_up = context.shutdown.child_token();
    let run = async {
        let ran = OptionFuture::from(trials)
            .await
            .map_or(Ok(()), |ran| ran.map_err(|error| Error::Internal(error.to_string()))?);
        ran.inspect_err(|_| given_up.cancel())
    };
    let (ran, followed) =
        tokio::join!(run, given_up.run_until_cancelled(follow(&connection, &id, context)));
    if context.shutdown.is_cancelled() {
        connection.stop_study(id.as_str()).await?;
    }
    ran.and(followed.transpose())?;
    let study = connection.study(id.as_str(), Duration::ZERO).await?;
    results::print(&study, context);
    if running.output.is_some() {
        results::export(&study, running.output, context)?;
    }
    Ok(print_ending(&study, context))
}

async fn follow(
    connection: &EngineConnection,
    id: &StudyId,
    context: &CommandContext,
) -> Result<()> {
    let mut last_line = String::new();
    let mut last_response_at = Instant::now();
    loop {
        let study = match connection.study(id.as_str(), POLL_INTERVAL).await {
            Err(Error::Store(_) | Error::Unavailable(_))
                if last_response_at.elapsed() < MAX_OUTAGE =>
            {
                tokio::time::sleep(POLL_INTERVAL).await;
                continue;
            }
            outcome => outcome?,
        };
        last_response_at = Instant::now();
        let line = format!(
            "{} · {} · {}",
            study.listing.progress(),
            study.spend.token_count(),
            study.spend.cost()
        );
        if line != last_line {
            context.terminal.progress(&line);
            last_line = line;
        }
        if !study.listing.is_active() {
            return Ok(());
        }
    }
}

fn print_ending(Study { listing, why, .. }: &Study, context: &CommandContext) -> CommandExitCode {
    if listing.status == Status::Completed {
        context.terminal.progress(&format!(
            "The plot and every transcript are on the dashboard, at /studies/{}.",
            listing.id
        ));
        return CommandExitCode::Done;
    }
    let resume = context.suggest_command(&format!("studies resume {}", listing.id.short()));
    let why = why.as_deref().unwrap_or("No longer following it.");
    let flags = if listing.status == protocol::Status::Paused {
        ", which takes --max-budget and --max-tokens"
    } else {
        ""
    };
    context.terminal.print_stderr(TextStyle::BOLD, &format!("{why}\nGo on with {resume}{flags}."));
    if context.shutdown.is_cancelled() {
        CommandExitCode::Interrupted
    } else {
        CommandExitCode::Failed
    }
}
