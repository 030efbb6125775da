//! Starts an agent under its warden (a helper process that can end the agent's whole process tree),
//! and stops it.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
};

use crate::{
    ResourceLimits, SandboxMechanism, SandboxReadablePaths,
    gateway::CERTIFICATE_VARIABLES,
    plan::{LaunchPlan, SandboxRestrictions},
    programs, secrets, warden,
};

const STDERR_TAIL_BYTES: usize = 1_500;
/// The environment variables for programs that ignore `TMPDIR`, each with the file name to use in
/// the private temporary folder. They cover zsh's here-documents, and the cache of `xcrun`, which
/// runs `git`, `cc` and `python3` on macOS.
const TEMPORARY_FILES: [(&str, &str); 2] = [("TMPPREFIX", "zsh"), ("xcrun_db", "xcrun_db")];
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The sandbox settings for a seat: the mechanism, the readable files and the resource limits.
#[derive(Debug, Clone)]
pub struct SandboxConfig {
    pub mechanism: SandboxMechanism,
    pub view: Arc<SandboxReadablePaths>,
    pub bounds: ResourceLimits,
    pub project: ProjectAccess,
}

/// What a sandbox needs, besides the system's programs, to run one project's tests.
#[derive(Debug, Clone, Default)]
pub struct ProjectAccess {
    /// Paths that can be read whole, even inside a hidden folder.
    pub readable: Vec<PathBuf>,
    /// The folders that go first on the `PATH`.
    pub search_path: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
}

/// Everything that is needed to start an agent's process.
#[derive(Debug, Clone)]
pub struct AgentProcessSpec<'a> {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// The agent's complete environment. No variables are inherited.
    pub env: BTreeMap<String, String>,
    /// The agent's working directory, which is its workspace or a folder in `temp`.
    pub cwd: &'a Path,
    pub workspace: &'a Path,
    /// A private temporary folder that the agent may write in.
    pub temp: &'a Path,
    /// The sandbox settings and the port of the gateway, which is the agent's only route to the
    /// network. The agent runs unconfined if this is `None`.
    pub confined: Option<(&'a SandboxConfig, u16)>,
}

/// A running agent. Dropping it ends the agent and everything that the agent started.
#[derive(Debug)]
pub struct SupervisedProcess {
    warden: Child,
    stderr: Option<JoinHandle<String>>,
}

impl AgentProcessSpec<'_> {
    pub async fn spawn(self) -> io::Result<(SupervisedProcess, ChildStdin, ChildStdout)> {
        let Self { mut program, args, mut env, cwd, workspace, temp, confined } = self;
        let mut restrictions = None;
        if let Some((SandboxConfig { mechanism, view, bounds, project }, gateway)) = confined {
            program = program.canonicalize()?;
            let mut installation =
                programs::installation(&program, env.get("PATH").map(String::as_str));
            for name in CERTIFICATE_VARIABLES {
                let file = env.get(name).and_then(|file| Path::new(file).canonicalize().ok());
                if let Some(file) =
                    file.filter(|file| file.is_file() && !secrets::is_secret(file, false))
                {
                    env.insert(name.to_owned(), file.display().to_string());
                    installation.paths.push(file);
                }
            }

            let roots = view.roots();
            let path_entries = std::env::split_paths(env.get("PATH").map_or("", String::as_str));
            let readable =
                path_entries.filter(|dir| roots.iter().any(|root| dir.starts_with(root)));
            let first = project.search_path.iter().cloned();
            let search = first.chain(installation.interpreter_folder).chain(readable);
            let search: Vec<String> = search
                .map(|dir| dir.display().to_string())
                .chain([SYSTEM_PATH.to_owned()])
                .collect();
            env.insert("PATH".into(), search.join(":"));
            env.extend(project.env.clone());
            installation.paths.extend(project.readable.iter().cloned());

            for name in ["http_proxy", "https_proxy", "no_proxy"] {
                let value = match name {
                    "no_proxy" => "localhost,127.0.0.1,::1".to_owned(),
                    _ => format!("http://127.0.0.1:{gateway}"),
                };
                env.extend([(name.to_uppercase(), value.clone()), (name.to_owned(), value)]);
            }
            for (variable, name) in TEMPORARY_FILES {
                env.insert(variable.to_owned(), temp.join(name).display().to_string());
            }

            restrictions = Some(SandboxRestrictions {
                mechanism: mechanism.clone(),
                read: roots,
                hidden: view.hidden.clone(),
                programs: installation.paths,
                workspace: workspace.to_owned(),
                temp: temp.to_owned(),
                gateway,
                bounds: *bounds,
            });
        }
        let plan = LaunchPlan {
            parent: std::process::id(),
            program,
            args,
            cwd: cwd.to_owned(),
            restrictions,
        };

        let mut warden = Command::new(current_executable()?)
            .arg0(warden::NAME)
            .arg(warden::ARGUMENT)
            .env_clear()
            .envs(env)
            // A separate process group makes Ctrl-C reach only modelrunner, which then stops its
            // agents cleanly.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let pipes = (warden.stdin.take(), warden.stdout.take(), warden.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(io::Error::other("the agent has no pipes"));
        };
        let process = SupervisedProcess { warden, stderr: Some(tokio::spawn(read_tail(stderr))) };
        stdin.write_all(&plan.encode()?).await?;
        Ok((process, stdin, stdout))
    }
}

/// Returns the path of the running executable. On Linux the path still works after an upgrade has
/// replaced the file.
pub(crate) fn current_executable() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

async fn read_tail(mut stderr: ChildStderr) -> String {
    let mut kept = Vec::new();
    let mut buffer = [0; 4096];
    while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
        kept.extend_from_slice(&buffer[..read]);
        kept.drain(..kept.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    String::from_utf8_lossy(&kept).trim().to_owned()
}

impl SupervisedProcess {
    /// Ends the process tree, waits up to 10 seconds for it to exit, and returns the last part of the
    /// agent's stderr.
    pub async fn end(&mut self) -> String {
        self.send_terminate();
        let gone = async {
            self.warden.wait().await.ok()?;
            self.stderr.take()?.await.ok()
        };
        tokio::time::timeout(Duration::from_secs(10), gone).await.ok().flatten().unwrap_or_default()
    }

    /// Waits for the process to exit by itself, and returns whether it succeeded.
    pub async fn succeeds(&mut self) -> bool {
        self.warden.wait().await.is_ok_and(|status| status.success())
    }

    fn send_terminate(&self) {
        // `id` is `None` once the warden (the helper process that the agent runs under) has been
        // reaped, so this is never another process's pid.
        if let Some(pid) = self.warden.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process(pid, Signal::TERM);
        }
    }
}

impl Drop for SupervisedProcess {
    fn drop(&mut self) {
        self.send_terminate();
    }
}
