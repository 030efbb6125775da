//! The list of commands, and the flags of the commands that do not start a session.

use std::{net::IpAddr, path::PathBuf};

use clap::{Args, Parser, Subcommand};
use protocol::{SeatId, SeatRequest, SessionOverrides};

use super::{
    apply::ApplyPatchArgs,
    backends::BackendsSubcommand,
    background::SavedBackgroundSubcommand,
    question::FollowUpQuestionArgs,
    remote::RemoteSshCommandArgs,
    review::{DismissFindingArgs, ReviewReportArgs},
    runners::RunnersSubcommand,
    search::SearchArgs,
    skill::SkillSubcommand,
    start_args::StartSessionArgs,
    study::{EvalArgs, StudiesSubcommand, SweepArgs},
    transfer::ExportArgs,
    users::UsersSubcommand,
};

/// Has several AI models answer, debate, critique and review.
///
/// Wherever a backend is named, write BACKEND or BACKEND:MODEL, such as claude:opus. `modelrunner backends`
/// lists them, and demo needs no model or login.
/// runner:MODEL names a runner.
/// Wherever a session is named, give its id, any unique part of it, or `latest`.
/// To a command that changes a session, `latest` is your own newest.
#[derive(Parser)]
#[command(name = "modelrunner", version = crate::assets::version(), args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: CliSubcommand,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
    /// Use the sessions of this server, and not those of this machine
    #[arg(long, global = true, env = "MODELRUNNER_URL", value_name = "URL", display_order = 901)]
    pub server: Option<String>,
}

#[derive(Subcommand)]
pub enum CliSubcommand {
    #[command(flatten)]
    Start(Box<StartSessionArgs>),
    /// Replay a recorded, model-written session of `ask`. It needs no model and costs nothing
    Demo,
    /// List sessions, or show one
    Sessions(SessionsArgs),
    /// Search earlier sessions, with their decisions, outcomes, tags and comments
    Search(Box<SearchArgs>),
    /// Follow a session from its start until it ends
    Watch {
        /// The session's id, a unique part of it, or `latest`
        id: String,
    },
    /// Send a note that every seat sees from its next turn
    Note {
        /// The session's id, a unique part of it, or `latest`
        id: String,
        /// The note; `-` reads stdin
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Let the turns in flight finish, then wait
    Pause {
        /// The session's id, a unique part of it, or `latest`
        id: String,
    },
    /// End the turns in flight now. The session can be resumed
    Stop {
        /// The session's id, a unique part of it, or `latest`
        id: String,
    },
    /// Go on from the exact turn where a session halted
    Resume {
        /// The session's id, a unique part of it, or `latest`
        id: String,
        /// A note for the seats, or guidance for a session that waits for it
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        #[command(flatten)]
        flags: Box<SessionOverrideArgs>,
    },
    /// Have the judge write the answer once the running turns finish, or write it again
    #[command(visible_alias = "wrap-up")]
    Verdict {
        /// The session's id, a unique part of it, or `latest`
        id: String,
        /// Cancel the turns of the seats that have not replied yet, and answer without them
        #[arg(long)]
        now: bool,
        #[command(flatten)]
        flags: Box<SessionOverrideArgs>,
    },
    /// Ask everyone again with a follow-up, or add rounds to a session
    Continue {
        /// The session's id, a unique part of it, or `latest`
        id: String,
        /// What to ask next; `-` reads stdin
        follow_up: Vec<String>,
        /// How many more rounds [default: 1]
        #[arg(long, value_name = "N")]
        rounds: Option<u32>,
        /// Print the session's seats, calls and likely cost, and start nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        added: ContextDocumentArgs,
        #[command(flatten)]
        flags: Box<SessionOverrideArgs>,
    },
    /// Get a quick reply to a follow-up from the judge or one model, in one call
    Question(Box<FollowUpQuestionArgs>),
    /// Keep a review's finding from being raised again while its lines are unchanged
    Dismiss(DismissFindingArgs),
    /// Show the patch of a proved finding, and apply it to the working tree
    Apply(ApplyPatchArgs),
    /// Start a new session from a turn of another, which stays as it was
    Fork {
        /// The session's id, a unique part of it, or `latest`
        id: String,
        /// The last turn to keep [default: the last]
        #[arg(long, value_name = "N")]
        turn: Option<u32>,
        /// A note that the seats see next
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// How many more rounds [default: those that were left, or 1]
        #[arg(long, value_name = "N")]
        rounds: Option<u32>,
        /// Print the session's seats, calls and likely cost, and start nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        added: ContextDocumentArgs,
        #[command(flatten)]
        flags: Box<SessionOverrideArgs>,
    },
    /// Show what runs and what waits, or change the queue
    Queue {
        #[command(subcommand)]
        action: Option<QueueSubcommand>,
    },
    /// List, add, test or remove the sources of models
    Backends {
        #[command(subcommand)]
        action: Option<BackendsSubcommand>,
    },
    /// Show or save what the models are told about you and your team
    #[command(subcommand)]
    Background(SavedBackgroundSubcommand),
    /// Manage runners: subagent files for Claude Code, Cursor or Codex that each use one fixed model
    Runners {
        #[command(subcommand)]
        action: Option<RunnersSubcommand>,
    },
    /// Run one task or skill on each runner's model, and compare the results
    Sweep(Box<SweepArgs>),
    /// Measure whether a panel beats a vote and a single answer on your questions
    Eval(Box<EvalArgs>),
    /// List, show, resume or export sweeps and evals
    Studies {
        #[command(subcommand)]
        action: Option<StudiesSubcommand>,
    },
    /// Write a session as Markdown, JSON, HTML, a brief, a decision record or, for a review, SARIF
    Export(ExportArgs),
    /// Bring in the original tool's sessions, or exported JSON files. It is safe to repeat
    Import {
        /// Folders and files [default: ~/.modelrunner/sessions]
        paths: Vec<PathBuf>,
        /// On a team's server, the account that gets the imported sessions [default: the first admin]
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
    },
    /// Write every session and account to one file
    Backup {
        /// The file to write [default: modelrunner-DATE-TIME.backup]
        file: Option<PathBuf>,
    },
    /// Fill an empty database from a backup
    Restore {
        /// A file that `modelrunner backup` wrote
        file: PathBuf,
    },
    /// Manage the accounts of this machine's server
    Users {
        #[command(subcommand)]
        action: Option<UsersSubcommand>,
    },
    /// Save a token for a server. It is read from the terminal or from stdin
    Login {
        /// The server's address, unless --server gives it
        url: Option<String>,
    },
    /// Forget the saved token for a server
    Logout {
        /// The server's address, unless --server gives it
        url: Option<String>,
    },
    /// Offer modelrunner to a coding agent, as an MCP server on stdio
    Mcp,
    /// Teach a coding agent to use modelrunner
    #[command(subcommand)]
    Skill(SkillSubcommand),
    /// Serve the dashboard, and run queued sessions
    Serve(ServeArgs),
    /// Run queued sessions, without serving the dashboard
    Worker(WorkerArgs),
    /// Check the backends, the database, the sandbox and this repository, and give the fix for each problem
    Doctor {
        /// Also run the setup and test commands of config.toml, as a review with --tools would
        #[arg(long)]
        tests: bool,
    },
    /// Set up and run modelrunner on another machine, over your own ssh and tmux
    Remote(Box<RemoteSshCommandArgs>),
    /// Print the completion script for a shell
    Completions {
        /// bash, zsh, fish, elvish or powershell
        shell: clap_complete::Shell,
    },
    /// Print the reference of every command, in Markdown
    #[command(hide = true)]
    Manual {
        /// Write man pages into this folder instead
        #[arg(long, value_name = "DIR")]
        man: Option<PathBuf>,
    },
    /// List every route that the server answers
    #[command(hide = true)]
    Routes,
}

#[derive(Args)]
pub struct SessionsArgs {
    /// The session to show [default: list the newest]
    pub id: Option<String>,
    /// How many to list, newest first
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: u32,
    /// Write the files that the seats made into this folder
    #[arg(long, value_name = "DIR", requires = "id")]
    pub files: Option<PathBuf>,
    /// Write the answer or the last draft to this file
    #[arg(long, value_name = "FILE", requires = "id")]
    pub output: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum QueueSubcommand {
    /// Queue every job in a JSON or JSON Lines file (`-` reads stdin), or none if one is wrong
    Add {
        /// The file of jobs, each with the fields of an API request
        file: PathBuf,
        /// Print each job's seats, calls and likely cost, and queue nothing
        #[arg(long)]
        dry_run: bool,
        /// A tag for every job; can be repeated
        #[arg(long)]
        tag: Vec<String>,
        /// Wait for all the sessions, and print their table in place of their ids
        #[arg(long)]
        wait: bool,
    },
    /// Print a batch's questions, answers, options, costs and links, as CSV or with --json
    Results {
        /// The id of the batch's first session
        batch: String,
        /// Wait until none of the batch's sessions runs or waits for a worker
        #[arg(long)]
        wait: bool,
    },
    /// Take a session off the queue. It can be resumed
    Remove {
        /// The session's id, a unique part of it, or `latest`
        id: String,
    },
    /// Take every session that is queued, waiting or paused off the queue
    Clear,
}

#[derive(Args)]
pub struct ContextDocumentArgs {
    /// More for the models to read, such as a new version of a file or session:ID; can be repeated
    #[arg(long, value_name = "TEXT|FILE")]
    pub context: Vec<String>,
    /// Send a web page, notebook, e-mail or RTF file as it is written
    #[arg(long)]
    pub as_source: bool,
}

/// The settings that can be changed when a session is resumed, continued or forked.
#[derive(Args)]
pub struct SessionOverrideArgs {
    /// Give a seat another agent, as in A=claude:opus or P3=codex
    #[arg(long, value_name = "SEAT=BACKEND", value_parser = parse_seat_override)]
    seat: Vec<(String, SeatRequest)>,
    /// Another agent for the first seat
    #[arg(long, visible_alias = "creator", value_name = "BACKEND")]
    agent1: Option<SeatRequest>,
    /// Another agent for the second seat
    #[arg(long, visible_alias = "critic", value_name = "BACKEND")]
    agent2: Option<SeatRequest>,
    /// Another agent for the judge
    #[arg(long, value_name = "BACKEND")]
    judge: Option<SeatRequest>,
    #[command(flatten)]
    budget: BudgetArgs,
    /// Write the answer or the last draft to this file
    #[arg(long, value_name = "FILE", conflicts_with = "detach")]
    pub output: Option<PathBuf>,
    /// Where a panel's files go [default: active/model-chat]
    #[arg(long, value_name = "DIR", conflicts_with = "detach")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub report: ReviewReportArgs,
    /// Print only the result
    #[arg(long, short)]
    pub quiet: bool,
    /// For `ask` at a terminal, show each model's whole reply and not only its progress
    #[arg(long, conflicts_with = "quiet")]
    pub turns: bool,
    /// Leave the session to a worker, and print its id
    #[arg(long)]
    pub detach: bool,
}

impl SessionOverrideArgs {
    pub fn changes(&self) -> SessionOverrides {
        let by_flag =
            [("1", &self.agent1), ("2", &self.agent2), (SeatId::Judge.as_str(), &self.judge)];
        let by_flag =
            by_flag.into_iter().filter_map(|(seat, agent)| Some((seat.to_owned(), agent.clone()?)));
        SessionOverrides {
            seats: self.seat.iter().cloned().chain(by_flag).collect(),
            max_budget: self.budget.max_budget,
            max_tokens: self.budget.max_tokens,
        }
    }
}

fn parse_seat_override(text: &str) -> Result<(String, SeatRequest), String> {
    let (seat, agent) =
        text.split_once('=').ok_or("write SEAT=BACKEND[:MODEL], as in A=claude:opus")?;
    Ok((seat.to_owned(), agent.parse()?))
}

#[derive(Args)]
pub struct BudgetArgs {
    /// Start no turn once the total cost reaches this many US dollars
    #[arg(long, value_name = "USD", allow_negative_numbers = true)]
    pub max_budget: Option<f64>,
    /// Start no turn once the total use reaches this many tokens
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u64>,
}

#[derive(Args)]
pub struct ServeArgs {
    /// The port to listen on [default: 7420]
    #[arg(long, env = "MODELRUNNER_PORT")]
    pub port: Option<u16>,
    /// Any address but loopback turns sign-in on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    pub bind: IpAddr,
    /// The address at which a proxy offers the server, such as https://debates.example.com. It turns sign-in on
    #[arg(long, env = "MODELRUNNER_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<String>,
    /// Turn sign-in on although only this machine can reach the server
    #[arg(long)]
    pub require_sign_in: bool,
    /// Only serve, and leave sessions to workers
    #[arg(long)]
    pub no_worker: bool,
    #[command(flatten)]
    pub operator: WorkerLimitArgs,
}

#[derive(Args)]
pub struct WorkerArgs {
    /// Serve /health, /ready and /metrics on this loopback port
    #[arg(long)]
    pub port: Option<u16>,
    #[command(flatten)]
    pub operator: WorkerLimitArgs,
}

#[derive(Args)]
pub struct WorkerLimitArgs {
    /// How many sessions to run at once [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub max_sessions: Option<u16>,
    /// Take only sessions on these backends [default: all that this machine has]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub backends: Vec<String>,
    /// Let sessions that come through the server ask to read this folder
    #[arg(long, value_name = "PATH")]
    pub allow_read: Vec<PathBuf>,
    /// Let sessions that come through the server run agents with no sandbox
    #[arg(long)]
    pub allow_no_sandbox: bool,
}
