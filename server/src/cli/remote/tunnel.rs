//! The `modelrunner remote open` command, which forwards a local port to the host's dashboard.

use std::{net::TcpListener, time::Duration};

use engine::{Error, Result};

use super::ssh::{SshDestination, launch_error};
use crate::cli::{CommandContext, CommandExitCode, terminal::TextStyle};

/// Keeps a tunnel open until the future is dropped. `status` is the output of `server.sh status` on
/// the host, which contains the server's port.
pub(super) async fn open(
    ssh: &SshDestination,
    status: &str,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let remote_port = status
        .rsplit_once("http://127.0.0.1:")
        .and_then(|(_, rest)| rest.split(',').next()?.parse::<u16>().ok());
    let remote_port = remote_port.ok_or_else(|| {
        Error::Setup(format!("The host did not say where its server is: {status}"))
    })?;
    let free = TcpListener::bind(("127.0.0.1", remote_port))
        .or_else(|_| TcpListener::bind("127.0.0.1:0"))
        .and_then(|listener| listener.local_addr());
    let local_address = free.map_err(|error| {
        Error::Setup(format!("There is no free port on this machine: {error}."))
    })?;
    let forward = format!("{local_address}:127.0.0.1:{remote_port}");
    // Connection sharing is turned off, because ssh would hand the tunnel to the shared connection
    // and exit.
    let options = [
        "-N",
        "-L",
        &forward,
        "-oExitOnForwardFailure=yes",
        "-oServerAliveInterval=15",
        "-oControlPath=none",
    ];
    let mut tunnel = ssh.command(&options).spawn().map_err(launch_error)?;
    let announce = async {
        while tokio::net::TcpStream::connect(local_address).await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        context.terminal.line(TextStyle::BOLD, &format!("http://{local_address}"));
        context
            .terminal
            .progress("That is the dashboard, for as long as this runs. Ctrl-C closes the tunnel.");
        std::future::pending().await
    };
    tokio::select! {
        _ = tunnel.wait() => Err(Error::Unavailable(format!("The tunnel to {} has closed.", ssh.0))),
        never = announce => never,
    }
}
