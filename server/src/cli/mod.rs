//! The command line. Results go to stdout as they stream, and progress and errors to stderr.

mod answer_now;
mod answer_printer;
mod apply;
mod args;
mod backends;
mod background;
mod batch;
mod doctor;
mod dry_run;
mod follow;
mod help;
mod input;
mod login;
mod manual;
mod outputs;
mod printer;
mod question;
mod queue;
mod remote;
mod review;
mod run;
mod runners;
mod screen;
mod search;
mod service;
mod sessions;
mod skill;
mod start_args;
mod study;
mod terminal;
mod transfer;
mod users;

use std::{ffi::OsString, process::ExitCode, sync::Arc};

use clap::FromArgMatches;
use engine::{Caller, Config, DatabasePurpose, Engine, Error, Result, SharedEngineState};
use protocol::{ForkRequest, InvalidInput, SteerAction};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use self::{
    args::{Cli, CliSubcommand},
    terminal::{TerminalOutput, TextStyle},
};
use crate::link::{EngineConnection, RemoteServerClient};

/// The exit code of a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum CommandExitCode {
    Done = 0,
    /// The command failed, or its session stopped before the end.
    Failed = 1,
    UsageError = 2,
    /// A review confirmed a finding at or above `--fail-on`.
    Findings = 3,
    Interrupted = 130,
}

/// The configuration, output and connections that every command works with.
struct CommandContext {
    host: Arc<SharedEngineState>,
    caller: Caller,
    json: bool,
    terminal: TerminalOutput,
    /// The token that is cancelled by Ctrl-C, SIGTERM, a closed terminal or a closed stdout.
    shutdown: CancellationToken,
    /// The server that `--server` or `MODELRUNNER_URL` names, if there is one.
    remote: Option<RemoteServerClient>,
    database_use: DatabasePurpose,
    engine: tokio::sync::OnceCell<Engine>,
}

impl CommandContext {
    /// Returns this machine's engine. The database is opened on first use, so that invalid
    /// arguments are refused without waiting for it.
    async fn engine(&self) -> Result<&Engine> {
        let open = || async {
            let choice = self.host.config.choose_database(self.database_use).await?;
            if let Some(notice) = &choice.notice {
                self.terminal.print_stderr(TextStyle::FAINT, notice);
            }
            Engine::open(self.host.clone(), choice.database, self.caller.clone()).await
        };
        self.engine.get_or_try_init(open).await
    }

    /// Returns this machine's engine, or `None` if there is no database yet. This avoids creating a
    /// database for a command whose arguments may be invalid.
    async fn existing_engine(&self) -> Result<Option<&Engine>> {
        if self.host.config.has_database() { self.engine().await.map(Some) } else { Ok(None) }
    }

    async fn connection(&self) -> Result<EngineConnection> {
        match &self.remote {
            Some(remote) => Ok(EngineConnection::Remote(remote.clone())),
            None => self.engine().await.cloned().map(EngineConnection::Local),
        }
    }

    /// Fails if a server was named. Commands that act only on this machine call this, so that the
    /// user does not think that they acted on the server.
    fn require_local(&self) -> Result<()> {
        let refusal = "This command works only on this machine. Run it on the server, with no --server or MODELRUNNER_URL.";
        if self.remote.is_some() {
            return Err(InvalidInput::new("server", refusal).into());
        }
        Ok(())
    }

    async fn local_engine(&self) -> Result<&Engine> {
        self.require_local()?;
        self.engine().await
    }

    /// Formats a command that the user could type next, with `--server` if the user passed that
    /// flag.
    fn suggest_command(&self, arguments: &str) -> String {
        let named = self.remote.as_ref().filter(|_| std::env::var_os("MODELRUNNER_URL").is_none());
        format!(
            "`modelrunner {arguments}{}`",
            named.map(|remote| format!(" --server {}", remote.origin)).unwrap_or_default()
        )
    }
}

pub fn main() -> ExitCode {
    let mut command = help::command();
    let matches = command.try_get_matches_from_mut(std::env::args_os().map(keep_as_text));
    let cli = matches.and_then(|matches| {
        Cli::from_arg_matches(&matches).map_err(|error| error.format(&mut command))
    });
    let cli = cli.unwrap_or_else(|error| error.exit());

    let shutdown = CancellationToken::new();
    let terminal = TerminalOutput::new(shutdown.clone());
    let runtime =
        tokio::runtime::Runtime::new().map_err(|error| Error::Internal(error.to_string()));
    let outcome = runtime.and_then(|runtime| {
        let outcome = runtime.block_on(run(cli, terminal.clone(), shutdown));
        runtime.shutdown_timeout(std::time::Duration::from_millis(500));
        outcome
    });
    let outcome = outcome.and_then(|exit| match terminal.failure() {
        Some(error) => Err(Error::Setup(format!("The output cannot be written: {error}."))),
        None => Ok(exit),
    });

    let exit = outcome.unwrap_or_else(|error| {
        let flags = match &error {
            Error::Invalid(invalid) if invalid.field == "max_budget" => {
                " See --max-budget and --max-tokens."
            }
            _ => "",
        };
        terminal.error(&format!("{error}{flags}"));
        if matches!(error, Error::Invalid(_)) {
            CommandExitCode::UsageError
        } else {
            CommandExitCode::Failed
        }
    });
    ExitCode::from(exit as u8)
}

/// Stops clap from parsing an argument such as `"- first point"` as a flag, by putting a space
/// before it. No flag has whitespace in its name, so such an argument must be text. The added space
/// is trimmed later.
fn keep_as_text(argument: OsString) -> OsString {
    match argument.to_str().filter(|text| text.starts_with('-')) {
        Some(text)
            if text.split('=').next().is_some_and(|name| name.contains(char::is_whitespace)) =>
        {
            format!(" {text}").into()
        }
        _ => argument,
    }
}

async fn run(
    cli: Cli,
    terminal: TerminalOutput,
    shutdown: CancellationToken,
) -> Result<CommandExitCode> {
    // These commands only describe the program, so they need no configuration or home folder.
    if matches!(cli.command, CliSubcommand::Completions { .. } | CliSubcommand::Manual { .. }) {
        return manual::run(&cli.command, &terminal);
    }

    let mut config = Config::load()?;
    match &cli.command {
        CliSubcommand::Serve(args::ServeArgs { operator, .. })
        | CliSubcommand::Worker(args::WorkerArgs { operator, .. }) => {
            service::apply_operator_args(operator, &mut config)?;
            crate::logging::for_service(terminal::colour_allowed());
        }
        _ => crate::logging::for_command(),
    }

    let folder = std::env::current_dir()
        .map_err(|error| Error::Setup(format!("The current folder cannot be used: {error}.")))?;
    let host = SharedEngineState::new(config)?;
    let caller = Caller::Command { folder, is_agent: false };
    cancel_on_signals(shutdown.clone()).map_err(|error| Error::Internal(error.to_string()))?;
    let server = cli.server.filter(|address| !address.trim().is_empty());
    let remote = server.map(|address| login::connect(&address, &host.config)).transpose()?;
    let database_use = match cli.command {
        CliSubcommand::Serve(_) | CliSubcommand::Worker(_) | CliSubcommand::Restore { .. } => {
            DatabasePurpose::SetUp
        }
        _ => DatabasePurpose::Command,
    };
    let context = CommandContext {
        host,
        caller,
        remote,
        json: cli.json,
        terminal,
        shutdown,
        database_use,
        engine: Default::default(),
    };

    let outcome = dispatch(cli.command, &context).await;
    context.host.end_unused_programs();
    if let Some(engine) = context.engine.get() {
        engine.close().await;
    }
    outcome
}

async fn dispatch(command: CliSubcommand, context: &CommandContext) -> Result<CommandExitCode> {
    match command {
        CliSubcommand::Start(start) => run::start(*start, context).await,
        CliSubcommand::Demo => run::demo(context).await,
        CliSubcommand::Sessions(flags) => sessions::run(flags, context).await,
        CliSubcommand::Watch { id } => run::watch(&id, context).await,
        CliSubcommand::Note { id, text } => {
            let text = run::read_text("note", text, context).await?.unwrap_or_default();
            run::send_steering(&id, SteerAction::Note { text }, context).await
        }
        CliSubcommand::Pause { id } => run::send_steering(&id, SteerAction::Pause, context).await,
        CliSubcommand::Stop { id } => run::send_steering(&id, SteerAction::Stop, context).await,
        CliSubcommand::Resume { id, note, flags } => {
            let note = run::read_text("note", Vec::from_iter(note), context).await?;
            let steer = SteerAction::Resume { note, changes: flags.changes() };
            run::restart(&id, run::SteerOrForkRequest::Steer(steer), *flags, context).await
        }
        CliSubcommand::Verdict { id, now, flags } => {
            let steer = SteerAction::WrapUp { now, changes: flags.changes() };
            run::restart(&id, run::SteerOrForkRequest::Steer(steer), *flags, context).await
        }
        CliSubcommand::Continue { id, rounds, dry_run: true, added, flags, .. } => {
            dry_run::estimate_continuation(
                &id,
                None,
                rounds.or(Some(1)),
                false,
                added,
                &flags,
                context,
            )
            .await
        }
        CliSubcommand::Fork { id, turn, note, rounds, dry_run: true, added, flags } => {
            dry_run::estimate_continuation(
                &id,
                turn,
                rounds,
                note.is_some(),
                added,
                &flags,
                context,
            )
            .await
        }
        CliSubcommand::Continue { id, follow_up, rounds, added, flags, .. } => {
            let follow_up = run::read_text("follow_up", follow_up, context).await?;
            let added = run::added_context(added, context).await?;
            let steer = SteerAction::Continue {
                follow_up,
                rounds,
                context: added,
                changes: flags.changes(),
            };
            run::restart(&id, run::SteerOrForkRequest::Steer(steer), *flags, context).await
        }
        CliSubcommand::Dismiss(flags) => review::dismiss(flags, context).await,
        CliSubcommand::Apply(flags) => apply::run(flags, context).await,
        CliSubcommand::Question(flags) => question::run(*flags, context).await,
        CliSubcommand::Fork { id, turn, note, rounds, added, flags, .. } => {
            let added = run::added_context(added, context).await?;
            let note = run::read_text("note", Vec::from_iter(note), context).await?;
            let fork = ForkRequest { turn, note, rounds, context: added, changes: flags.changes() };
            run::restart(&id, run::SteerOrForkRequest::Fork(fork), *flags, context).await
        }
        CliSubcommand::Queue { action } => queue::run(action, context).await,
        CliSubcommand::Backends { action } => backends::run(action, context).await,
        CliSubcommand::Background(action) => background::run(action, context).await,
        CliSubcommand::Runners { action } => runners::run(action, context).await,
        CliSubcommand::Sweep(flags) => study::sweep(*flags, context).await,
        CliSubcommand::Eval(flags) => study::eval(*flags, context).await,
        CliSubcommand::Studies { action } => study::manage(action, context).await,
        CliSubcommand::Search(flags) => search::run(*flags, context).await,
        CliSubcommand::Export(flags) => transfer::export(flags, context).await,
        CliSubcommand::Import { paths, owner } => transfer::import(paths, owner, context).await,
        CliSubcommand::Backup { file } => transfer::back_up(file, context).await,
        CliSubcommand::Restore { file } => transfer::restore(&file, context).await,
        CliSubcommand::Users { action } => users::run(action, context).await,
        CliSubcommand::Login { url } => login::log_in(url, context).await,
        CliSubcommand::Logout { url } => login::log_out(url, context),
        CliSubcommand::Mcp => crate::mcp::serve_stdio(
            context.connection().await?,
            context.host.clone(),
            context.shutdown.clone(),
        )
        .await
        .map(|()| CommandExitCode::Done),
        CliSubcommand::Skill(action) => skill::run(action, context),
        CliSubcommand::Remote(flags) => remote::run(*flags, context).await,
        CliSubcommand::Completions { .. }
        | CliSubcommand::Manual { .. }
        | CliSubcommand::Routes => manual::run(&command, &context.terminal),
        CliSubcommand::Serve(flags) => service::serve(flags, context).await,
        CliSubcommand::Worker(flags) => service::work(flags, context).await,
        CliSubcommand::Doctor { tests } => doctor::run(tests, context).await,
    }
}

/// Cancels `shutdown` on the first signal, which starts a graceful shutdown. A second Ctrl-C exits
/// at once, and each agent is then ended by its warden (the helper process that it runs under).
fn cancel_on_signals(shutdown: CancellationToken) -> std::io::Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // Under `nohup`, SIGHUP is ignored, and a closed terminal must not end the command.
    let mut hangup = if hangup_is_ignored() { None } else { Some(signal(SignalKind::hangup())?) };
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
        shutdown.cancel();
        interrupt.recv().await;
        std::process::exit(CommandExitCode::Interrupted as i32);
    });
    Ok(())
}

fn hangup_is_ignored() -> bool {
    // SAFETY: with no new action, the call only fills in `present`, which is plain data.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut present) == 0
            && present.sa_sigaction == libc::SIG_IGN
    }
}
