//! The `modelrunner remote` command, which manages a server on another machine over ssh. The work
//! is done on that host by `scripts/setup.sh` and `scripts/server.sh`.

mod ssh;
mod tunnel;

use std::{ffi::OsString, os::unix::ffi::OsStrExt};

use clap::{Args, Subcommand};
use engine::{Error, Result};
use protocol::InvalidInput;

use self::ssh::{SshDestination, quoted};
use super::{CommandContext, CommandExitCode};

const SERVER_SCRIPT: &str = include_str!("../../../../scripts/server.sh");
const SCRIPTS: [(&str, &str); 3] = [
    ("server.sh", SERVER_SCRIPT),
    ("setup.sh", include_str!("../../../../scripts/setup.sh")),
    ("deps.sh", include_str!("../../../../scripts/deps.sh")),
];
const UPLOAD_FOLDER: &str = "\"$HOME/.cache/modelrunner/incoming\"";

#[derive(Args)]
pub struct RemoteSshCommandArgs {
    #[command(subcommand)]
    action: RemoteHostSubcommand,
    /// As you would give it to ssh, such as ada or me@ada.example.com. It is required
    #[arg(long, global = true)]
    host: Option<String>,
    /// The server's port on the host's loopback [default: 7420]
    #[arg(long, global = true, value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
    /// The tmux session [default: modelrunner]
    #[arg(long, global = true, value_name = "NAME")]
    session: Option<String>,
    /// Where the program goes on the host [default: ~/modelrunner]
    #[arg(long, global = true)]
    dir: Option<String>,
    /// For setup: build on the host from this git repository
    #[arg(long, global = true, value_name = "URL")]
    repo: Option<String>,
}

#[derive(Subcommand)]
enum RemoteHostSubcommand {
    /// Install or upgrade modelrunner there, with Postgres and tmux. Its data is kept
    Setup,
    /// Serve on the host's loopback, and wait until it is healthy
    Start,
    /// End the server
    Stop,
    /// Stop, then start
    Restart,
    /// Say whether the server is healthy
    Status,
    /// Show the end of the server's log
    Logs {
        /// How many lines to show
        #[arg(value_name = "N", default_value_t = 50)]
        lines: u32,
    },
    /// Join the tmux session
    Attach,
    /// Run any modelrunner command in a new tmux window
    Run {
        /// The command and its arguments, without the word `modelrunner`
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<OsString>,
    },
    /// Tunnel the port to this machine, and print the dashboard's address
    Open,
}

impl RemoteSshCommandArgs {
    /// Returns shell lines that export the flags as the environment variables that the scripts
    /// read.
    fn settings(&self, context: &CommandContext) -> Vec<u8> {
        // The local shell expands an unquoted `~` to this machine's home folder, which may not
        // exist on the host, so that prefix is turned back into `~`.
        let home = context.host.config.expand("~".as_ref());
        let dir =
            self.dir.clone().map(|dir| match std::path::Path::new(&dir).strip_prefix(&home) {
                Ok(rest) if home.parent().is_some() => format!("~/{}", rest.display()),
                _ => dir,
            });
        let variables = [
            ("PORT", self.port.map(|port| port.to_string())),
            ("SESSION", self.session.clone()),
            ("DIR", dir),
        ];
        let assignments = variables
            .into_iter()
            .filter_map(|(name, value)| Some(format!("MODELRUNNER_{name}={}", value?)));
        assignments.flat_map(|assignment| quoted([b"export", assignment.as_bytes()])).collect()
    }

    /// Returns a script that runs `server.sh` with these arguments.
    fn server_script(&self, arguments: &[&[u8]], context: &CommandContext) -> Vec<u8> {
        let set: [&[u8]; 2] = [b"set", b"--"];
        [self.settings(context), quoted(set.iter().chain(arguments).copied()), SERVER_SCRIPT.into()]
            .concat()
    }
}

pub async fn run(flags: RemoteSshCommandArgs, context: &CommandContext) -> Result<CommandExitCode> {
    let host = flags.host.clone().filter(|host| !host.is_empty() && !host.starts_with('-'));
    let ssh = SshDestination(host.ok_or_else(|| {
        InvalidInput::new("host", "Name the host, as in `modelrunner remote status --host ada`.")
    })?);
    let server = |arguments: &[&[u8]]| flags.server_script(arguments, context);
    let act = async {
        match &flags.action {
            RemoteHostSubcommand::Setup => set_up(&ssh, &flags, context).await,
            RemoteHostSubcommand::Start => ssh.run(&server(&[b"start"])).await,
            RemoteHostSubcommand::Stop => ssh.run(&server(&[b"stop"])).await,
            RemoteHostSubcommand::Restart => ssh.run(&server(&[b"restart"])).await,
            RemoteHostSubcommand::Status => ssh.run(&server(&[b"status"])).await,
            RemoteHostSubcommand::Logs { lines } => {
                ssh.run(&server(&[b"logs", lines.to_string().as_bytes()])).await
            }
            RemoteHostSubcommand::Attach => ssh.run_at_terminal(&server(&[b"attach"])).await,
            RemoteHostSubcommand::Run { command } => {
                // Forward the original arguments, because `keep_as_text` may have altered the
                // parsed ones.
                let typed: Vec<OsString> = std::env::args_os().collect();
                let typed = typed[typed.len() - command.len()..].iter().map(|word| word.as_bytes());
                ssh.run(&server(&[&b"run"[..]].into_iter().chain(typed).collect::<Vec<_>>())).await
            }
            RemoteHostSubcommand::Open => {
                tunnel::open(&ssh, &ssh.output(&server(&[b"status"]), &[]).await?, context).await
            }
        }
    };
    context.shutdown.run_until_cancelled(act).await.unwrap_or(Ok(CommandExitCode::Interrupted))
}

async fn set_up(
    ssh: &SshDestination,
    flags: &RemoteSshCommandArgs,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let mut upload = format!("set -e; mkdir -p {UPLOAD_FOLDER}; cd {UPLOAD_FOLDER}\n").into_bytes();
    for (name, text) in SCRIPTS {
        upload.extend(
            [format!(">{name} ").into_bytes(), quoted([b"printf", &b"%s"[..], text.as_bytes()])]
                .concat(),
        );
    }
    let mut setup = [
        flags.settings(context),
        format!("trap 'rm -rf {UPLOAD_FOLDER}' EXIT\nbash {UPLOAD_FOLDER}/setup.sh ").into_bytes(),
    ]
    .concat();
    let mut program = Vec::new();
    match &flags.repo {
        Some(repo) => setup.extend(quoted([b"--repo", repo.as_bytes()])),
        None => {
            let local_system = rustix::system::uname();
            let host_system = ssh.output(b"uname -sm", &[]).await?;
            let local_system = format!(
                "{} {}",
                local_system.sysname().to_string_lossy(),
                local_system.machine().to_string_lossy()
            );
            let host_system = host_system.lines().last().unwrap_or_default();
            if host_system != local_system {
                return Err(InvalidInput::new("repo", format!("This program is for {local_system}, and the host is {host_system}. Give --repo URL to build it there.")).into());
            }
            program = std::env::current_exe().and_then(std::fs::read).map_err(|error| {
                Error::Setup(format!("This program cannot read itself: {error}."))
            })?;
            context.terminal.progress(&format!(
                "Copying {} to {}.",
                protocol::text::size(program.len() as u64),
                ssh.0
            ));
            upload.extend(b"cat >modelrunner");
            setup.extend(format!("--binary {UPLOAD_FOLDER}/modelrunner").as_bytes());
        }
    }
    ssh.output(&upload, &program).await?;
    // Installing a package may ask for a password.
    ssh.run_at_terminal(&setup).await
}
