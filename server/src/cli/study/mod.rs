//! `modelrunner studies`, and seeing a sweep or an eval through.

mod results;
mod start;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use clap::{Args, Subcommand};
use engine::{Error, Placement, Result};
use futures::future::OptionFuture;
use protocol::{
    Budget, Status,
    study::{Study, StudyId},
    text::headline,
};

pub use self::start::{Eval, Sweep, eval, sweep};
use super::{Context, Exit, args::BudgetArgs, input, outputs, terminal::TextStyle};
use crate::link::Connection;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const MAX_OUTAGE: Duration = Duration::from_secs(60);

#[derive(Subcommand)]
pub enum Studies {
    /// List the newest
    List,
    /// Show the results so far
    Show { id: String },
    /// Go on with the trials that are not finished
    Resume {
        id: String,
        #[command(flatten)]
        running: Running,
    },
    /// Stop every trial. It can be resumed
    Stop { id: String },
    /// Write a row for each trial as CSV, or everything as JSON
    Export {
        id: String,
        /// A .csv or .json file [default: CSV on stdout]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Remove it and its trials for good
    Delete {
        id: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Running {
    #[command(flatten)]
    budget: BudgetArgs,
    /// Write the results to a .csv or .json file
    #[arg(long, short, value_name = "FILE", conflicts_with = "detach")]
    output: Option<PathBuf>,
    /// Leave it to the workers, and print its id
    #[arg(long)]
    detach: bool,
}

impl Running {
    fn placement(&self) -> Placement {
        if self.detach { Placement::Queue } else { Placement::Here }
    }
}

fn check_output(file: Option<&Path>, context: &Context) -> Result<()> {
    file.map_or(Ok(()), |file| outputs::check_file(&context.host.config.expand(file)))
}

pub async fn manage(action: Option<Studies>, context: &Context) -> Result<Exit> {
    let link = context.link().await?;
    let terminal = &context.terminal;
    match action.unwrap_or(Studies::List) {
        Studies::List => list(&link, context).await?,
        Studies::Show { id } => results::print(&link.study(&id, Duration::ZERO).await?, context),
        Studies::Resume { id, running } => {
            check_output(running.output.as_deref(), context)?;
            let budget =
                Budget { usd: running.budget.max_budget, tokens: running.budget.max_tokens };
            return run_to_end(
                link.resume_study(&id, budget, running.placement()).await?,
                running,
                context,
            )
            .await;
        }
        Studies::Stop { id } => terminal.progress(&format!(
            "Stopped {}. Every finished turn is saved.",
            link.stop_study(&id).await?
        )),
        Studies::Export { id, output } => {
            check_output(output.as_deref(), context)?;
            results::export(&link.study(&id, Duration::ZERO).await?, output, context)?
        }
        Studies::Delete { id, yes } => {
            let study = link.find_own_study(&id).await?;
            if !input::confirm(
                &format!("Remove {:?} and its {} trials for good?", study.title, study.trials),
                yes,
                context,
            )
            .await?
            {
                return Ok(Exit::Failed);
            }
            link.delete_study(&study.id).await?;
            terminal.progress(&format!("Removed {}.", study.id));
        }
    }
    Ok(Exit::Done)
}

async fn list(link: &Connection, context: &Context) -> Result<()> {
    let studies = link.studies().await?;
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

async fn run_to_end(id: StudyId, running: Running, context: &Context) -> Result<Exit> {
    let link = context.link().await?;
    let terminal = &context.terminal;
    let show = context.advice(&format!("studies show {}", id.short()));
    if running.detach {
        if context.json {
            terminal.json(&link.study(id.as_str(), Duration::ZERO).await?.listing)
        } else {
            terminal.line(TextStyle::PLAIN, id.as_str())
        }
        terminal.progress(&format!("Queued. See how it stands with {show}."));
        return Ok(Exit::Done);
    }
    // Reading must not hold up the trials, nor they the reading.
    let trials = match link.clone() {
        Connection::Local(engine) => {
            let id = id.clone();
            let shutdown = context.shutdown.clone();
            Some(tokio::spawn(async move { engine.studies().run_trials(&id, shutdown).await }))
        }
        Connection::Remote(_) => None,
    };
    let given_up = context.shutdown.child_token();
    let run = async {
        let ran = OptionFuture::from(trials)
            .await
            .map_or(Ok(()), |ran| ran.map_err(|error| Error::Setup(error.to_string()))?);
        ran.inspect_err(|_| given_up.cancel())
    };
    let (ran, followed) =
        tokio::join!(run, given_up.run_until_cancelled(follow(&link, &id, context)));
    if context.shutdown.is_cancelled() {
        link.stop_study(id.as_str()).await?;
    }
    ran.and(followed.transpose())?;
    let study = link.study(id.as_str(), Duration::ZERO).await?;
    results::print(&study, context);
    if running.output.is_some() {
        results::export(&study, running.output, context)?;
    }
    Ok(print_ending(&study, context))
}

async fn follow(link: &Connection, id: &StudyId, context: &Context) -> Result<()> {
    let mut said = String::new();
    let mut heard = Instant::now();
    loop {
        let study = match link.study(id.as_str(), LOOK_EVERY).await {
            Err(Error::Store(_) | Error::Setup(_)) if heard.elapsed() < MAX_OUTAGE => {
                tokio::time::sleep(LOOK_EVERY).await;
                continue;
            }
            outcome => outcome?,
        };
        heard = Instant::now();
        let line = format!(
            "{} · {} · {}",
            study.listing.progress(),
            study.spend.token_count(),
            study.spend.cost()
        );
        if line != said {
            context.terminal.progress(&line);
            said = line;
        }
        if !study.listing.is_active() {
            return Ok(());
        }
    }
}

fn print_ending(Study { listing, why, .. }: &Study, context: &Context) -> Exit {
    if listing.status == Status::Completed {
        context.terminal.progress(&format!(
            "The plot and every transcript are on the dashboard, at /studies/{}.",
            listing.id
        ));
        return Exit::Done;
    }
    let resume = context.advice(&format!("studies resume {}", listing.id.short()));
    let why = why.as_deref().unwrap_or("No longer following it.");
    let flags = if listing.status == protocol::Status::Paused {
        ", which takes --max-budget and --max-tokens"
    } else {
        ""
    };
    context.terminal.say(TextStyle::BOLD, &format!("{why}\nGo on with {resume}{flags}."));
    if context.shutdown.is_cancelled() { Exit::Interrupted } else { Exit::Failed }
}
