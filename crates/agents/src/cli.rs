//! Runs an agent's command-line program, with its private folder, environment, gateway and pipes.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use protocol::{BackendStatus, Failure, FailureKind, Truncation, Usage, text::headline};
use sandbox::{
    AgentProcessSpec, Gateway, GatewayForwardingRule, NetworkAccess, ProcessTempRoot,
    SupervisedProcess, TempFolder,
};
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStdin, ChildStdout},
};

use crate::{
    EnvVariables, LookUpTools, ReplyOutcome, SeatSetup, ShellWorkspaceAndSandbox, Signals,
    TurnProgressUpdate, claude_settings, http,
    lines::{self, LineReadResult, LineReader},
    reading::{BackendEventInterpreter, ReplyBuilder},
    toolbox::SeatToolbox,
};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

/// An agent's command-line program, which users install themselves.
#[derive(Debug, Clone, Copy)]
pub(crate) struct AgentExecutable {
    pub title: &'static str,
    pub command: &'static str,
    /// The environment variable that overrides the program's path.
    pub variable: &'static str,
    /// The npm package that installs the program.
    pub package: &'static str,
}

impl AgentExecutable {
    pub fn find(&self, env: &EnvVariables) -> Result<PathBuf, String> {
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

    /// Returns the program's path and version, or a status that says why it cannot be used.
    pub async fn find_with_version(
        &self,
        env: &EnvVariables,
        scratch: &Arc<ProcessTempRoot>,
    ) -> Result<(PathBuf, String), BackendStatus> {
        let program = self
            .find(env)
            .map_err(|advice| BackendStatus::unready(self.command, "not found", advice))?;
        let version = async { PreparedLaunch::bare(env, scratch)?.version(&program).await }.await;
        let version = version.map_err(|error| {
            let reason = headline(&error.to_string(), 200);
            let detail = format!("{} does not run: {reason}", program.display());
            BackendStatus::unready(self.command, detail, "Install it again.")
        })?;
        Ok((program, version))
    }
}

pub(crate) fn setup_failure(error: impl ToString) -> Failure {
    Failure::new(FailureKind::Setup, error.to_string())
}

/// The folder, environment and gateway for a program that is about to start. The folder is new for
/// each start, so nothing that an earlier agent left there is ever opened from outside the sandbox.
pub(crate) struct PreparedLaunch {
    pub env: BTreeMap<String, String>,
    /// The program's working directory, if that is not its workspace.
    pub working_dir: Option<PathBuf>,
    gateway: Option<Gateway>,
    shell: Option<ShellWorkspaceAndSandbox>,
    temp: PathBuf,
    folder: TempFolder,
}

impl PreparedLaunch {
    /// Prepares a launch with an empty home folder, and with no workspace, sandbox or gateway.
    pub fn bare(env: &EnvVariables, scratch: &Arc<ProcessTempRoot>) -> io::Result<Self> {
        Self::new(env, scratch, None)
    }

    pub async fn for_seat(
        env: &EnvVariables,
        setup: &SeatSetup,
        route: Option<GatewayForwardingRule>,
    ) -> io::Result<Self> {
        Self::for_shell(env, &setup.scratch, setup.shell.clone(), route).await
    }

    pub async fn for_shell(
        env: &EnvVariables,
        scratch: &Arc<ProcessTempRoot>,
        mut shell: Option<ShellWorkspaceAndSandbox>,
        route: Option<GatewayForwardingRule>,
    ) -> io::Result<Self> {
        // No seat may read Claude Code's credentials, whichever backend the seat uses.
        if let Some(confinement) = shell.as_mut().and_then(|shell| shell.confinement.as_mut()) {
            Arc::make_mut(&mut confinement.view).hide(&claude_settings::credential_paths(env));
        }
        let mut prepared = Self::new(env, scratch, shell)?;
        let confined = prepared.shell.as_ref().filter(|shell| shell.confinement.is_some());
        if confined.is_some() || route.is_some() {
            let reach = match confined {
                Some(shell) if shell.internet => NetworkAccess::Internet,
                Some(_) => NetworkAccess::Sealed,
                None => NetworkAccess::Service,
            };
            prepared.gateway = Some(Gateway::open(route, reach).await?);
        }
        Ok(prepared)
    }

    fn new(
        user: &EnvVariables,
        scratch: &Arc<ProcessTempRoot>,
        shell: Option<ShellWorkspaceAndSandbox>,
    ) -> io::Result<Self> {
        let folder = scratch.folder("seat")?;
        let confined = shell.as_ref().is_some_and(|shell| shell.confinement.is_some());
        let home = folder.path().join("home");
        let temp = folder.path().join("temp");
        fs::create_dir(&home)?;
        fs::create_dir(&temp)?;
        let uses_real_home = shell.is_some() && !confined;
        let mut prepared = Self {
            env: user.inheritable(confined),
            working_dir: None,
            gateway: None,
            shell,
            temp,
            folder,
        };
        prepared.set_path("HOME", &user.home().filter(|_| uses_real_home).unwrap_or(home));
        prepared.set_path("TMPDIR", &prepared.temp.clone());
        Ok(prepared)
    }

    /// Returns the gateway's URL and token, which the program uses in place of the endpoint and key.
    pub fn gateway_address(&self) -> io::Result<(String, String)> {
        let gateway =
            self.gateway.as_ref().ok_or_else(|| io::Error::other("there is no gateway"))?;
        Ok((gateway.url(), gateway.token().to_owned()))
    }

    /// Serves the look-up tools through the gateway, and returns the URL of that MCP server.
    pub fn serve_look_ups(&self, look_ups: LookUpTools) -> io::Result<String> {
        let gateway =
            self.gateway.as_ref().ok_or_else(|| io::Error::other("there is no gateway"))?;
        gateway.serve_tools(Arc::new(move |message| {
            let mut toolbox = SeatToolbox { shell: None, look_ups: Some(look_ups.clone()) };
            Box::pin(async move { toolbox.serve_mcp(&message).await.unwrap_or_default() })
        }))
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.insert(name.to_owned(), value.into());
    }

    pub fn set_path(&mut self, name: &str, path: &Path) {
        self.set(name, path.display().to_string());
    }

    /// Returns the path of `name` in the temporary folder of this launch of the agent's program.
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
    ) -> io::Result<(SupervisedProcess, ChildStdin, ChildStdout)> {
        let confinement = self.shell.as_ref().and_then(|shell| shell.confinement.as_ref());
        let confined = match (confinement, &self.gateway) {
            (Some(confinement), Some(gateway)) => Some((confinement, gateway.port())),
            (Some(_), None) => return Err(io::Error::other("a sandbox needs a gateway")),
            (None, _) => None,
        };
        let program = program.to_owned();
        let env = self.env.clone();
        let workspace = self.cwd();
        let cwd = self.working_dir.as_deref().unwrap_or(self.cwd());
        AgentProcessSpec { program, args, env, cwd, workspace, temp: self.folder.path(), confined }
            .spawn()
            .await
    }

    /// Runs a command that calls no model, and returns its output and whether it succeeded.
    pub async fn output(&self, program: &Path, args: &[&str]) -> io::Result<(String, bool)> {
        let (mut process, stdin, stdout) =
            self.spawn(program, args.iter().map(|arg| (*arg).to_owned()).collect()).await?;
        drop(stdin);
        let run = async {
            let mut bytes = Vec::new();
            stdout.take(64_000_000).read_to_end(&mut bytes).await?;
            io::Result::Ok((String::from_utf8_lossy(&bytes).into_owned(), process.succeeds().await))
        };
        let result = tokio::time::timeout(COMMAND_TIMEOUT, run).await;
        let stderr = process.end().await;
        match result?? {
            (output, false) if output.is_empty() => Err(io::Error::other(stderr)),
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
    ) -> io::Result<AgentProcess> {
        let (process, stdin, stdout) = self.spawn(program, args).await?;
        Ok(AgentProcess {
            process,
            stdin,
            lines: LineReader::new(stdout, line_bytes),
            prepared: self,
        })
    }
}

/// Answers the requests that a program sends to modelrunner in the middle of a turn.
pub(crate) trait AgentCallbackHandler: Send {
    /// Returns the message to send back, or `None` if `event` is not a request.
    fn answer(
        &mut self,
        event: &Value,
    ) -> impl Future<Output = Result<Option<Value>, Failure>> + Send;
}

/// A running program that exchanges one message per line over its stdin and stdout.
pub(crate) struct AgentProcess {
    process: SupervisedProcess,
    stdin: ChildStdin,
    pub lines: LineReader<ChildStdout>,
    prepared: PreparedLaunch,
}

impl AgentProcess {
    /// Writes one line to the program. A failed write is ignored: it means that the program has
    /// ended, and the next read reports why.
    pub async fn send(&mut self, line: impl std::fmt::Display) {
        let _ = self.stdin.write_all(format!("{line}\n").as_bytes()).await;
    }

    /// Returns the next line that is JSON, or `None` if a line is over the length limit.
    pub async fn next_event(&mut self) -> Result<Option<Value>, Failure> {
        loop {
            match self.lines.next().await {
                LineReadResult::Text(line) => match lines::parse(&line) {
                    Some(event) => return Ok(Some(event)),
                    None => continue,
                },
                LineReadResult::TooLong => return Ok(None),
                LineReadResult::End(_) => return Err(self.crash_failure().await),
            }
        }
    }

    async fn next_event_answering_requests(
        &mut self,
        handler: Option<&mut impl AgentCallbackHandler>,
    ) -> Result<Option<Value>, Failure> {
        let event = self.next_event().await?;
        if let (Some(handler), Some(event)) = (handler, &event)
            && let Some(answer) = handler.answer(event).await?
        {
            self.send(answer).await;
        }
        Ok(event)
    }

    /// Ends the process, and returns a failure that includes its error output.
    pub async fn crash_failure(&mut self) -> Failure {
        let stderr = self.process.end().await;
        let stderr = if stderr.is_empty() { String::new() } else { format!(" It said: {stderr}") };
        Failure::new(
            FailureKind::Crashed,
            format!("The program ended before its turn was over.{stderr}"),
        )
    }

    /// Reads events until the turn's final one, which alone decides whether the turn succeeded.
    pub async fn read_turn(
        &mut self,
        reader: &mut impl BackendEventInterpreter,
        mut handler: Option<&mut impl AgentCallbackHandler>,
        signals: &Signals,
    ) -> ReplyOutcome {
        let mut builder = ReplyBuilder::new(signals);
        let mut outcome = loop {
            match self.next_event_answering_requests(handler.as_deref_mut()).await {
                Ok(Some(event)) => match reader.read(&event, &mut builder) {
                    Some(outcome) => break outcome,
                    None => builder.signal(TurnProgressUpdate::Alive),
                },
                Ok(None) => {
                    break builder.finish(None, Some(Truncation::ReplyLimit), Usage::default());
                }
                Err(failure) => break failure.into(),
            }
        };

        let refusal = self.prepared.gateway.as_ref().and_then(Gateway::take_refusal);
        if let (Err(failure), Some(refusal)) = (&mut outcome.result, refusal) {
            let gateway_failure = http::failure_of(&refusal);
            failure.retry_at = gateway_failure
                .retry_at
                .filter(|_| failure.retry_at.is_none() || gateway_failure.kind == failure.kind)
                .or(failure.retry_at);
            // The gateway's error replaces a vague one from the CLI, which would name the gateway
            // instead of the real endpoint.
            let is_vague = matches!(
                failure.kind,
                FailureKind::Other | FailureKind::Overloaded | FailureKind::Auth
            );
            if is_vague && gateway_failure.kind != FailureKind::Other {
                *failure = gateway_failure;
            }
        }
        outcome
    }

    pub async fn close(mut self) {
        self.process.end().await;
    }
}
