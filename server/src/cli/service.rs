//! The long-running commands, `modelrunner serve` and `modelrunner worker`.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use axum::{Router, serve::ListenerExt};
use engine::{Config, Error, Result};
use protocol::InvalidInput;
use tokio::net::TcpListener;

use super::{
    CommandContext, CommandExitCode,
    args::{ServeArgs, WorkerArgs, WorkerLimitArgs},
    terminal::TextStyle,
};
use crate::http::{self, ServerReachabilitySettings};

const DEFAULT_PORT: u16 = 7420;
const SHUTDOWN_GRACE_PERIOD: Duration = Duration::from_secs(2);

pub fn apply_operator_args(flags: &WorkerLimitArgs, config: &mut Config) -> Result<()> {
    if let Some(max_sessions) = flags.max_sessions {
        config.worker.sessions = usize::from(max_sessions);
    }
    config.sandbox.allow_no_sandbox |= flags.allow_no_sandbox;
    if !flags.backends.is_empty() {
        config.worker.backends.clone_from(&flags.backends);
    }
    for path in &flags.allow_read {
        let real = config.expand(path).canonicalize();
        let real = real.map_err(|error| {
            InvalidInput::new("allow_read", format!("{} cannot be read: {error}.", path.display()))
        })?;
        config.sandbox.allow_read.push(real);
    }
    Ok(())
}

pub async fn serve(flags: ServeArgs, context: &CommandContext) -> Result<CommandExitCode> {
    let config = &context.host.config;
    let public_url =
        flags.public_url.or_else(|| config.public_url.clone()).filter(|url| !url.is_empty());
    let (public_origin, base) = public_url.as_deref().map(origin_and_base).transpose()?.unzip();
    let (listener, address) =
        listen(flags.bind, flags.port.or(config.port).unwrap_or(DEFAULT_PORT)).await?;
    let exposure = ServerReachabilitySettings {
        public_origin,
        base: base.unwrap_or_default(),
        address: Some(address),
        is_sign_in_required: flags.require_sign_in || config.sign_in.has_sign_on(),
    };

    let engine = context.engine().await?;
    let shown = if flags.bind.is_unspecified() {
        SocketAddr::new(Ipv4Addr::LOCALHOST.into(), address.port())
    } else {
        address
    };
    let origin = exposure.public_origin.clone().unwrap_or_else(|| format!("http://{shown}"))
        + &exposure.base;
    engine.team().announce_server(&origin, exposure.public_origin.is_some()).await;
    context.terminal.line(TextStyle::BOLD, &format!("modelrunner is at http://{shown}"));
    if exposure.needs_sign_in() && !engine.team().has_accounts().await? {
        let secret = engine.team().invite(protocol::accounts::AccountRole::Admin).await?;
        context.terminal.line(
            TextStyle::BOLD,
            &format!("Make the first admin, within a day, at {origin}/welcome/{secret}"),
        );
    }
    if exposure.listens_beyond_loopback() && !exposure.is_behind_tls() {
        tracing::warn!(
            "passwords cross the network unencrypted: put a TLS proxy in front, and give --public-url"
        );
    }

    let router = http::dashboard(engine, exposure, context.shutdown.clone());
    run(Some((listener, router)), !flags.no_worker, context).await
}

/// Returns the server's base URL according to the environment and `config.toml`.
pub fn configured_origin(config: &Config) -> String {
    let public = std::env::var("MODELRUNNER_PUBLIC_URL").ok().or_else(|| config.public_url.clone());
    let port =
        std::env::var("MODELRUNNER_PORT").ok().and_then(|port| port.parse().ok()).or(config.port);
    public
        .and_then(|url| origin_and_base(&url).ok())
        .map(|(origin, base)| origin + &base)
        .unwrap_or_else(|| format!("http://127.0.0.1:{}", port.unwrap_or(DEFAULT_PORT)))
}

fn origin_and_base(public_url: &str) -> Result<(String, String)> {
    let refuse = |reason: &str| Err(InvalidInput::new("public_url", reason).into());
    let is_plain = |url: &url::Url| {
        matches!(url.scheme(), "http" | "https")
            && url.query().is_none()
            && !url.path().contains("//")
            && url.path().chars().all(|c| c.is_ascii_alphanumeric() || "/-_.~".contains(c))
    };
    let Some(url) = url::Url::parse(public_url).ok().filter(is_plain) else {
        return refuse(
            "The public URL is a scheme, a host and perhaps a plain path, such as https://example.com/debates.",
        );
    };
    let base = url.path().trim_end_matches('/');
    if let Some(part) = base.split('/').find(|part| http::is_own_path(part)) {
        return refuse(&format!(
            "The public URL's path has {part:?} in it, which starts one of the server's own. Choose another."
        ));
    }
    Ok((url.origin().ascii_serialization(), base.to_owned()))
}

pub async fn work(flags: WorkerArgs, context: &CommandContext) -> Result<CommandExitCode> {
    let mut site = None;
    if let Some(port) = flags.port {
        let (listener, address) = listen(Ipv4Addr::LOCALHOST.into(), port).await?;
        site =
            Some((listener, http::for_worker(context.engine().await?, context.shutdown.clone())));
        context.terminal.line(
            TextStyle::BOLD,
            &format!("The worker's health and metrics are at http://{address}"),
        );
    }
    run(site, true, context).await
}

async fn listen(ip: IpAddr, port: u16) -> Result<(TcpListener, SocketAddr)> {
    let requested = SocketAddr::new(ip, port);
    let bound = async {
        let listener = TcpListener::bind(requested).await?;
        listener.local_addr().map(|address| (listener, address))
    };
    bound.await.map_err(|error| {
        Error::Setup(format!(
            "Cannot listen on {requested}: {error}. Choose another port with --port."
        ))
    })
}

async fn run(
    site: Option<(TcpListener, Router)>,
    runs_worker: bool,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let engine = context.engine().await?;
    let shutdown = &context.shutdown;
    let serving = async {
        let Some((listener, router)) = site else { return };
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let server =
            axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>())
                .with_graceful_shutdown(shutdown.clone().cancelled_owned());
        let out_of_time = async {
            shutdown.cancelled().await;
            tokio::time::sleep(SHUTDOWN_GRACE_PERIOD).await;
        };
        tokio::select! {
            _ = server.into_future() => {}
            () = out_of_time => {}
        }
    };
    let worker = engine.worker();
    let working = async {
        if !runs_worker {
            return Ok(());
        }
        let name = format!(
            "{} ({})",
            rustix::system::uname().nodename().to_string_lossy(),
            std::process::id()
        );
        worker.work(name, shutdown.clone()).await.inspect_err(|_| shutdown.cancel())
    };
    let (worked, ..) = tokio::join!(
        working,
        serving,
        worker.recover_sessions(shutdown.clone()),
        engine.run_upkeep(shutdown.clone())
    );
    tracing::info!("stopped");
    worked.map(|()| CommandExitCode::Done)
}
