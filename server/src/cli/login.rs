//! Saves and loads the API tokens that `--server` uses. A saved token is sent only to the server
//! that it was saved for.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
};

use engine::{Config, Error, Result};
use protocol::InvalidInput;

use super::{CommandContext, CommandExitCode, input};
use crate::link::RemoteServerClient;

const FILE: &str = "logins.json";

fn load_tokens(config: &Config) -> Result<BTreeMap<String, String>> {
    let file = config.home.join(FILE);
    let unreadable = |reason: String| {
        Error::Setup(format!(
            "{} cannot be read: {reason}. Delete it, and log in again.",
            file.display()
        ))
    };
    match fs::read(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
        Err(error) => Err(unreadable(error.to_string())),
        Ok(bytes) => {
            serde_json::from_slice(&bytes).map_err(|_| unreadable("it is not JSON".to_owned()))
        }
    }
}

fn save_tokens(config: &Config, tokens: &BTreeMap<String, String>) -> Result<()> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(&config.home)?;
        file.write_all(&serde_json::to_vec_pretty(tokens)?)?;
        file.persist(config.home.join(FILE)).map(drop).map_err(io::Error::from)
    };
    write().map_err(|error| {
        Error::Setup(format!("The token cannot be saved in {}: {error}.", config.home.display()))
    })
}

fn token_from_environment() -> Option<String> {
    std::env::var("MODELRUNNER_TOKEN")
        .ok()
        .map(|token| token.trim().to_owned())
        .filter(|token| !token.is_empty())
}

pub fn connect(address: &str, config: &Config) -> Result<RemoteServerClient> {
    let mut remote = RemoteServerClient::new(address)?;
    remote.token = token_from_environment().or(load_tokens(config)?.remove(&remote.origin));
    Ok(remote)
}

fn server(url: Option<String>, context: &CommandContext) -> Result<RemoteServerClient> {
    let missing = || {
        InvalidInput::new(
            "server",
            "Name the server, as in `modelrunner login https://debates.example.com`.",
        )
        .into()
    };
    match url {
        Some(url) => RemoteServerClient::new(&url),
        None => context.remote.clone().ok_or_else(missing),
    }
}

pub async fn log_in(url: Option<String>, context: &CommandContext) -> Result<CommandExitCode> {
    let mut remote = server(url, context)?;
    let config = &context.host.config;
    let prompt = format!("Paste a token from {}/settings, and press Enter.", remote.origin);
    let Some(token) = input::secret(&prompt, context).await else {
        return Ok(CommandExitCode::Interrupted);
    };
    let token = token.trim().to_owned();
    if token.is_empty() || !token.chars().all(|c| c.is_ascii_graphic()) {
        return Err(InvalidInput::new("token", format!("That is not a token. {prompt}")).into());
    }
    remote.token = Some(token.clone());
    let me: serde_json::Value = remote.get("me").await?;
    let Some(name) = me["account"]["name"].as_str() else {
        return Err(Error::Conflict(
            "This server has no sign-in, so it needs no token.".to_owned(),
        ));
    };
    let mut tokens = load_tokens(config)?;
    tokens.insert(remote.origin.clone(), token);
    save_tokens(config, &tokens)?;
    context.terminal.progress(&format!(
        "Logged in as {name}. Add `--server {}` to a command, or set MODELRUNNER_URL.",
        remote.origin
    ));
    Ok(CommandExitCode::Done)
}

pub fn log_out(url: Option<String>, context: &CommandContext) -> Result<CommandExitCode> {
    let origin = server(url, context)?.origin;
    let mut tokens = load_tokens(&context.host.config)?;
    tokens.remove(&origin);
    save_tokens(&context.host.config, &tokens)?;
    context.terminal.progress(&format!(
        "No token is saved for {origin}. To end it for good, revoke it in {origin}/settings."
    ));
    Ok(CommandExitCode::Done)
}
