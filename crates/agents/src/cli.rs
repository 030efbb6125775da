//! What running any agent's program involves: its private folder, environment, gateway and pipes.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use protocol::{BackendStatus, Failure, FailureKind, Truncation, Usage, text::headline};
use sandbox::{Folder, Gateway, Launch, ModelRoute, Process, Reach, Scratch};
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStdin, ChildStdout},
};

use crate::{
    Environment, Outcome, Setup, Shell, Signal, Signals, claude_settings, http,
    lines::{self, Line, Lines},
    reading::{Reader, Reading},
};

const QUICK_COMMAND: Duration = Duration::from_secs(30);

/// A program that users install themselves.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Program {
    pub title: &'static str,
    pub command: &'static str,
    pub variable: &'static str,
    pub package: &'static str,
}

impl Program {
    pub fn find(&self, env: &Environment) -> Result<PathBuf, String> {
        let Self { title, command, variable, package } = self;
        let named = env.get(variable);
        let cwd = std::env::current_dir().unwrap_or_default();
        which::which_in(named.unwrap_or(command), env.get("PATH"), cwd).map_err(|_| match named {
            Some(path) => {
                format!("{variable} names {path}, which is not a program. Correct it or unset it.")
            }
            None => format!(
                "{title} is not installed: there is no `{command}` on the PATH. \
                 Run `npm install -g {package}`, or set {variable}."
            ),
        })
    }

    /// Where it is and its version, or why it cannot be used.
    pub async fn examine(
        &self,
        env: &Environment,
        scratch: &Arc<Scratch>,
    ) -> Result<(PathBuf, String), BackendStatus> {
        let program =
            self.find(env).map_err(|fix| BackendStatus::unready(self.command, "not found", fix))?;
        let version = async { Preparation::bare(env, scratch)?.version(&program).await }.await;
        let version = version.map_err(|error| {
            let why = headline(&error.to_string(), 200);
            let detail = format!("{} does not run: {why}", program.display());
            BackendStatus::unready(self.command, detail, "Install it again.")
        })?;
        Ok((program, version))
    }
}

pub(crate) fn setup_failure(error: impl ToString) -> Failure {
    Failure::new(FailureKind::Setup, error.to_string())
}

/// Everything that is arranged before a program starts. The folder is new for each start, so
/// nothing that an earlier agent left there is ever opened from outside the sandbox.
pub(crate) struct Preparation {
    pub env: BTreeMap<String, String>,
    /// Where the program starts, if not in its workspace.
    pub starts_in: Option<PathBuf>,
    gateway: Option<Gateway>,
    shell: Option<Shell>,
    temp: PathBuf,
    folder: Folder,
}

impl Preparation {
    /// With an empty home of its own, and no tools.
    pub fn bare(env: &Environment, scratch: &Arc<Scratch>) -> io::Result<Self> {
        Self::new(env, scratch, None)
    }

    pub async fn for_seat(
        env: &Environment,
        setup: &Setup,
        route: Option<ModelRoute>,
    ) -> io::Result<Self> {
        let mut shell = setup.shell.clone();
        // Whichever backend this seat has, it must not read what signs another in.
        if let Some(confinement) = shell.as_mut().and_then(|shell| shell.confinement.as_mut()) {
            Arc::make_mut(&mut confinement.view).hide(&claude_settings::credential_stores(env));
        }
        let mut prepared = Self::new(env, &setup.scratch, shell)?;
        let confined = setup.confinement().is_some();
        if confined || route.is_some() {
            let reach = match setup.shell.as_ref().filter(|_| confined) {
                Some(shell) if shell.internet => Reach::Internet,
                Some(_) => Reach::Sealed,
                None => Reach::Service,
            };
            prepared.gateway = Some(Gateway::open(route, reach).await?);
        }
        Ok(prepared)
    }

    fn new(user: &Environment, scratch: &Arc<Scratch>, shell: Option<Shell>) -> io::Result<Self> {
        let folder = scratch.folder("seat")?;
        let confined = shell.as_ref().is_some_and(|shell| shell.confinement.is_some());
        let home = folder.path().join("home");
        let temp = folder.path().join("temp");
        fs::create_dir(&home)?;
        fs::create_dir(&temp)?;
        let own_folder = shell.is_some() && !confined;
        let mut prepared = Self {
            env: user.allowed(confined),
            starts_in: None,
            gateway: None,
            shell,
            temp,
            folder,
        };
        prepared.set_path("HOME", &user.home().filter(|_| own_folder).unwrap_or(home));
        prepared.set_path("TMPDIR", &prepared.temp.clone());
        Ok(prepared)
    }

    /// The URL and the pass that stand in for the endpoint and its key.
    pub fn gateway_address(&self) -> io::Result<(String, String)> {
        let gateway =
            self.gateway.as_ref().ok_or_else(|| io::Error::other("there is no gateway"))?;
        Ok((gateway.url(), gateway.pass().to_owned()))
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.insert(name.to_owned(), value.into());
    }

    pub fn set_path(&mut self, name: &str, path: &Path) {
        self.set(name, path.display().to_string());
    }

    /// A place for the program's own files.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn cwd(&self) -> &Path {
        self.shell.as_ref().map_or(&self.temp, |shell| &shell.workspace)
    }

    async fn spawn(
        &self,
        program: &Path,
        args: Vec<String>,
    ) -> io::Result<(Process, ChildStdin, ChildStdout)> {
        let confinement = self.shell.as_ref().and_then(|shell| shell.confinement.as_ref());
        let confined = match (confinement, &self.gateway) {
            (Some(confinement), Some(gateway)) => Some((confinement, gateway.port())),
            (Some(_), None) => return Err(io::Error::other("a sandbox needs a gateway")),
            (None, _) => None,
        };
        let program = program.to_owned();
        let env = self.env.clone();
        let workspace = self.cwd();
        let cwd = self.starts_in.as_deref().unwrap_or(self.cwd());
        Launch { program, args, env, cwd, workspace, temp: self.folder.path(), confined }
            .spawn()
            .await
    }

    /// Runs a command that calls no model, and gives its output and whether it succeeded.
    pub async fn output(&self, program: &Path, args: &[&str]) -> io::Result<(String, bool)> {
        let (mut process, stdin, stdout) =
            self.spawn(program, args.iter().map(|arg| (*arg).to_owned()).collect()).await?;
        drop(stdin);
        let run = async {
            let mut bytes = Vec::new();
            stdout.take(64_000_000).read_to_end(&mut bytes).await?;
            io::Result::Ok((String::from_utf8_lossy(&bytes).into_owned(), process.succeeds().await))
        };
        let result = tokio::time::timeout(QUICK_COMMAND, run).await;
        let complaint = process.end().await;
        match result?? {
            (output, false) if output.is_empty() => Err(io::Error::other(complaint)),
            done => Ok(done),
        }
    }

    pub async fn version(&self, program: &Path) -> io::Result<String> {
        let (output, _) = self.output(program, &["--version"]).await?;
        let number =
            output.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        Ok(number.unwrap_or("unknown").to_owned())
    }

    pub async fn start(
        self,
        program: &Path,
        args: Vec<String>,
        line_bytes: usize,
    ) -> io::Result<Running> {
        let (process, stdin, stdout) = self.spawn(program, args).await?;
        Ok(Running { process, stdin, lines: Lines::new(stdout, line_bytes), prepared: self })
    }
}

/// What a program asks of modelrunner in the middle of a turn.
pub(crate) trait Requests: Send {
    /// The line to send back, if `event` is a request.
    fn answer(
        &mut self,
        event: &Value,
    ) -> impl Future<Output = Result<Option<Value>, Failure>> + Send;
}

/// A program that is spoken to a line at a time.
pub(crate) struct Running {
    process: Process,
    stdin: ChildStdin,
    pub lines: Lines<ChildStdout>,
    prepared: Preparation,
}

impl Running {
    /// A failed write is not reported: the program has ended, and reading finds out why.
    pub async fn send(&mut self, line: impl std::fmt::Display) {
        let _ = self.stdin.write_all(format!("{line}\n").as_bytes()).await;
    }

    pub async fn next_event(&mut self) -> Result<Option<Value>, Failure> {
        loop {
            match self.lines.next().await {
                Line::Text(line) => match lines::parse(&line) {
                    Some(event) => return Ok(Some(event)),
                    None => continue,
                },
                Line::TooLong => return Ok(None),
                Line::End(_) => return Err(self.crashed().await),
            }
        }
    }

    async fn next_answered(
        &mut self,
        requests: Option<&mut impl Requests>,
    ) -> Result<Option<Value>, Failure> {
        let event = self.next_event().await?;
        if let (Some(requests), Some(event)) = (requests, &event)
            && let Some(answer) = requests.answer(event).await?
        {
            self.send(answer).await;
        }
        Ok(event)
    }

    pub async fn crashed(&mut self) -> Failure {
        let said = self.process.end().await;
        let said = if said.is_empty() { String::new() } else { format!(" It said: {said}") };
        Failure::new(
            FailureKind::Crashed,
            format!("The program ended before its turn was over.{said}"),
        )
    }

    /// Reads until the turn's final event. Only that event decides how the turn went.
    pub async fn read_turn(
        &mut self,
        reader: &mut impl Reader,
        mut requests: Option<&mut impl Requests>,
        signals: &Signals,
    ) -> Outcome {
        let mut reading = Reading::new(signals);
        let mut outcome = loop {
            match self.next_answered(requests.as_deref_mut()).await {
                Ok(Some(event)) => match reader.read(&event, &mut reading) {
                    Some(outcome) => break outcome,
                    None => reading.signal(Signal::Alive),
                },
                Ok(None) => {
                    break reading.finish(None, Some(Truncation::ReplyLimit), Usage::default());
                }
                Err(failure) => break failure.into(),
            }
        };
        let refusal = self.prepared.gateway.as_ref().and_then(Gateway::take_refusal);
        if let (Err(failure), Some(refusal)) = (&mut outcome.result, refusal) {
            let seen = http::failure_of(&refusal);
            failure.retry_at = seen
                .retry_at
                .filter(|_| failure.retry_at.is_none() || seen.kind == failure.kind)
                .or(failure.retry_at);
            // A CLI would name the gateway where the user needs to hear of the real endpoint.
            let vague = matches!(
                failure.kind,
                FailureKind::Other | FailureKind::Overloaded | FailureKind::Auth
            );
            if vague && seen.kind != FailureKind::Other {
                *failure = seen;
            }
        }
        outcome
    }

    pub async fn close(mut self) {
        self.process.end().await;
    }
}
