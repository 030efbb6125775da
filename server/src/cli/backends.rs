//! The `modelrunner backends` command, which lists, adds, changes, tests and removes backends.

use std::{io::IsTerminal, path::PathBuf};

use clap::{Args, Subcommand, ValueEnum};
use engine::{Error, Result};
use protocol::{
    BackendKind, BackendSource, BackendStatus, BackendTestResult, InvalidInput, Price,
    PriceTableStatus, ReplacePriceTableRequest, SaveBackendRequest,
};
use reqwest::Method;

use super::{CommandContext, CommandExitCode, input, terminal::TextStyle};
use crate::link::EngineConnection;

#[derive(Subcommand)]
pub enum BackendsSubcommand {
    /// List the backends or, for one, its models with their prices
    List {
        /// The backend whose models are listed
        name: Option<String>,
    },
    /// Add a backend, or replace one that was added. Its key is asked for, and stored encrypted
    Add {
        /// The name that seats use for the backend
        name: String,
        /// anthropic, openai, gemini, openrouter, deepseek, mistral, groq, xai, azure, ollama,
        /// compatible, responses, gemini-cli or opencode [default: its name]
        #[arg(long)]
        kind: Option<BackendKind>,
        /// The address of the API [default: the provider's own]
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
        /// Read the key from stdin
        #[arg(long)]
        key_stdin: bool,
        #[command(flatten)]
        details: BackendSettingsArgs,
    },
    /// Change a backend's default model, context size, images, headers or prices
    #[command(arg_required_else_help = true)]
    Set {
        /// The name of the backend to change, wherever it is set up
        name: String,
        #[command(flatten)]
        details: BackendSettingsArgs,
    },
    /// Show the date of the price table, or replace it
    Prices {
        #[command(subcommand)]
        action: Option<PricesSubcommand>,
    },
    /// Test a backend with one tiny model call
    Test {
        /// The backend to call, and optionally the model
        #[arg(value_name = "BACKEND[:MODEL]")]
        name: String,
    },
    /// Remove a backend that was added, and its key
    Remove {
        /// The name of the backend to remove
        name: String,
    },
}

#[derive(Subcommand)]
pub enum PricesSubcommand {
    /// Fetch the current prices from models.dev, for every server and worker on this database
    Refresh {
        /// Load this saved copy of models.dev's api.json, or an exported table, instead
        #[arg(long)]
        file: Option<PathBuf>,
    },
    /// Print this machine's price table as JSON
    Export,
}

#[derive(Args)]
pub struct BackendSettingsArgs {
    /// The model for seats that name none. An empty value clears it
    #[arg(long)]
    model: Option<String>,
    /// The most context that a seat may use. 0 clears it
    #[arg(long, value_name = "TOKENS")]
    context_tokens: Option<u32>,
    /// Whether the backend's models take images
    #[arg(long)]
    images: Option<ImageSupportSetting>,
    /// An HTTP header for each request, stored encrypted. An empty value removes it
    #[arg(long = "header", value_name = "NAME:VALUE", value_parser = SaveBackendRequest::parse_header)]
    headers: Vec<(String, Option<String>)>,
    /// Dollars for a million tokens, optionally followed by the prices of cache reads and writes. `MODEL=` removes one
    #[arg(long = "price", value_name = "[MODEL=]INPUT,OUTPUT", value_parser = Price::parse_entry)]
    prices: Vec<(String, Option<Price>)>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ImageSupportSetting {
    Yes,
    No,
    Auto,
}

impl BackendSettingsArgs {
    fn for_backend(self, name: String) -> SaveBackendRequest {
        SaveBackendRequest {
            name,
            model: self.model.map(Some),
            context_tokens: self.context_tokens.map(|tokens| (tokens > 0).then_some(tokens)),
            images: self.images.map(|images| {
                (images != ImageSupportSetting::Auto).then_some(images == ImageSupportSetting::Yes)
            }),
            headers: self.headers.into_iter().collect(),
            prices: self.prices.into_iter().collect(),
            ..SaveBackendRequest::default()
        }
    }
}

pub async fn run(
    action: Option<BackendsSubcommand>,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let terminal = &context.terminal;
    let path = |name: &str| format!("backends/{}", app::escape_for_url(name));
    match action.unwrap_or(BackendsSubcommand::List { name: None }) {
        BackendsSubcommand::List { name } => {
            list(connection.backend_statuses().await?, name, context)?
        }
        BackendsSubcommand::Set { name, details } => {
            let status = add(&connection, details.for_backend(name)).await?;
            super::doctor::show(&[&status], &serde_json::json!(status), context);
        }
        BackendsSubcommand::Prices { action } => prices(action, &connection, context).await?,
        BackendsSubcommand::Add { name, kind, base_url, key_stdin, details } => {
            let kind = kind
                .or_else(|| name.parse().ok())
                .or(base_url.as_ref().map(|_| BackendKind::Compatible));
            let kind = kind.ok_or_else(|| {
                InvalidInput::new(
                    "kind",
                    "Say which provider it is with --kind, or give its --base-url.",
                )
            })?;
            let mut key = None;
            if key_stdin || std::io::stdin().is_terminal() {
                key =
                    input::secret("Paste the key, or press Enter if there is none.", context).await;
                if key.is_none() {
                    return Ok(CommandExitCode::Interrupted);
                }
            }
            let status = add(
                &connection,
                SaveBackendRequest { kind: Some(kind), base_url, key, ..details.for_backend(name) },
            )
            .await?;
            let next = context.suggest_command(&format!("backends test {}", status.name));
            terminal.progress(&format!("Stored {}. {next} makes a tiny model call.", status.name));
            super::doctor::show(&[&status], &serde_json::json!(status), context);
        }
        BackendsSubcommand::Test { name } => {
            let test: BackendTestResult = match &connection {
                EngineConnection::Local(engine) => engine.backends().test(&name).await?,
                EngineConnection::Remote(remote) => {
                    remote.call(Method::POST, &format!("{}/test", path(&name)), None).await?
                }
            };
            if context.json {
                terminal.json(&test);
            } else if test.ok {
                terminal.line(TextStyle::PLAIN, &test.detail);
            } else {
                terminal.error(&test.detail);
            }
            return Ok(if test.ok { CommandExitCode::Done } else { CommandExitCode::Failed });
        }
        BackendsSubcommand::Remove { name } => {
            match &connection {
                EngineConnection::Local(engine) => engine.backends().remove(&name).await?,
                EngineConnection::Remote(remote) => {
                    drop(remote.bytes(Method::DELETE, &path(&name)).await?)
                }
            }
            terminal.progress(&format!("Removed what was stored for {name}."));
        }
    }
    Ok(CommandExitCode::Done)
}

async fn prices(
    action: Option<PricesSubcommand>,
    connection: &EngineConnection,
    context: &CommandContext,
) -> Result<()> {
    let status: PriceTableStatus = match (action, connection) {
        (None, EngineConnection::Local(engine)) => engine.backends().price_status().await?,
        (None, EngineConnection::Remote(remote)) => remote.get("prices").await?,
        (Some(PricesSubcommand::Export), _) => {
            let table = context.engine().await?.backends().export_prices();
            context.terminal.line(TextStyle::PLAIN, &table);
            return Ok(());
        }
        (Some(PricesSubcommand::Refresh { file }), _) => {
            let mut refresh = ReplacePriceTableRequest::default();
            if let Some(file) = file {
                let max_bytes = context.host.config.limits.request_bytes;
                refresh.table = Some(input::text("file", &file, max_bytes, "request_bytes").await?);
            }
            match connection {
                EngineConnection::Local(engine) => {
                    engine.backends().refresh_prices(refresh).await?
                }
                EngineConnection::Remote(remote) => {
                    remote.call(Method::POST, "prices", Some(serde_json::json!(refresh))).await?
                }
            }
        }
    };
    if context.json {
        context.terminal.json(&status);
    } else {
        context.terminal.line(TextStyle::PLAIN, &status.describe());
    }
    Ok(())
}

async fn add(connection: &EngineConnection, new: SaveBackendRequest) -> Result<BackendStatus> {
    match connection {
        EngineConnection::Local(engine) => engine.backends().add(new).await,
        EngineConnection::Remote(remote) => {
            remote.call(Method::POST, "backends", Some(serde_json::json!(new))).await
        }
    }
}

fn list(all: Vec<BackendStatus>, name: Option<String>, context: &CommandContext) -> Result<()> {
    let find = |name: String| {
        all.iter()
            .find(|backend| backend.name == name)
            .ok_or_else(|| Error::NotFound(format!("There is no backend {name:?}.")))
    };
    let row = |backend: &BackendStatus| {
        let source = match backend.source {
            Some(BackendSource::Stored) => "added",
            Some(BackendSource::ConfigFile) => "config.toml",
            Some(BackendSource::Environment) => "environment",
            Some(BackendSource::BuiltIn) => "built in",
            None => "a worker",
        };
        let ready = if backend.ready { "ready" } else { "not ready" };
        [
            &*backend.name,
            ready,
            source,
            backend.default_model.as_deref().unwrap_or("-"),
            &backend.finding(),
        ]
        .map(str::to_owned)
        .to_vec()
    };
    match (name.map(find).transpose()?, context.json) {
        (Some(backend), true) => context.terminal.json(backend),
        (None, true) => context.terminal.json(&all),
        (Some(backend), false) if backend.models.is_empty() => {
            super::doctor::show(&[backend], &serde_json::Value::Null, context)
        }
        (Some(backend), false) => {
            let rows = backend
                .models
                .iter()
                .map(|model| vec![format!("{}:{}", backend.name, model.id), model.describe()]);
            let heading = ["MODEL", "PRICE AND CONTEXT"].map(str::to_owned).to_vec();
            context.terminal.table(&[heading].into_iter().chain(rows).collect::<Vec<_>>());
        }
        (None, false) => {
            let heading = ["NAME", "STATE", "SET IN", "MODEL", "FOUND"].map(str::to_owned).to_vec();
            context
                .terminal
                .table(&[heading].into_iter().chain(all.iter().map(row)).collect::<Vec<_>>());
        }
    }
    Ok(())
}
