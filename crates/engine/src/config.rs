//! Settings: `config.toml` in modelrunner's home, under the environment.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use agents::{BackendSettings, Environment};
use protocol::{Agent, Limits, Price};
use serde::Deserialize;

use crate::{Error, Result};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(skip)]
    pub home: PathBuf,
    #[serde(skip)]
    pub(crate) env: Environment,
    /// What stored keys are encrypted with, if the environment gives it.
    #[serde(skip)]
    pub(crate) secret: Option<String>,
    pub(crate) database_url: Option<String>,
    pub port: Option<u16>,
    /// The address at which people reach the server, if a proxy stands in front of it.
    pub public_url: Option<String>,
    pub limits: Limits,
    pub worker: WorkerSettings,
    pub sandbox: SandboxSettings,
    pub sign_in: crate::SignInSettings,
    pub(crate) webhooks: crate::webhooks::WebhookSettings,
    pub(crate) backends: BTreeMap<String, BackendSettings>,
    /// By `BACKEND:MODEL`, `MODEL` or `BACKEND`.
    prices: BTreeMap<String, Price>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkerSettings {
    /// How many sessions one worker runs at once.
    pub sessions: usize,
    /// The backends that it takes sessions for. Empty means all that it has.
    pub backends: Vec<String>,
    /// How long a holder may stay silent before its session is taken from it.
    pub lease_seconds: u64,
}

impl Default for WorkerSettings {
    fn default() -> Self {
        Self { sessions: 4, backends: Vec::new(), lease_seconds: 10 }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// Use this mechanism or none.
    pub mechanism: Option<String>,
    /// What sessions that come through a server may ask to read.
    pub allow_read: Vec<PathBuf>,
    /// Whether they may run with no sandbox.
    pub allow_no_sandbox: bool,
}

impl Config {
    pub fn load() -> Result<Self> {
        let mut env = Environment::of_this_process();
        let secret = env.take(crate::backends::SECRET_VARIABLE);
        let home = env
            .get("MODELRUNNER_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(env.home()?.join(".modelrunner")));
        let home = home.and_then(|home| std::path::absolute(expand(&home, &env)).ok());
        let home = home.ok_or_else(|| {
            Error::Setup("There is no home folder. Set MODELRUNNER_HOME.".to_owned())
        })?;
        let file = home.join("config.toml");
        let mut config =
            Self::read(&file).map_err(|why| Error::Setup(format!("{}: {why}", file.display())))?;
        config.sandbox.mechanism =
            env.get("MODELRUNNER_SANDBOX").map(str::to_owned).or(config.sandbox.mechanism);
        for oidc in &mut config.sign_in.oidc {
            oidc.client_secret = env.take(&oidc.client_secret_env);
        }
        Ok(Self { home, env, secret, ..config })
    }

    fn read(file: &Path) -> std::result::Result<Self, String> {
        let bytes = match fs::read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            other => other.map_err(|error| error.to_string())?,
        };
        let text = documents::decode(&bytes).ok_or("this is not a text file.")?;
        // The parser's own report quotes the line, which may hold the database's password.
        let config: Self = toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            format!("line {line}: {}", error.message())
        })?;
        if config.worker.sessions == 0 || !(1..=3600).contains(&config.worker.lease_seconds) {
            return Err(
                "worker.sessions is at least 1, and worker.lease_seconds is from 1 to 3600."
                    .to_owned(),
            );
        }
        config.sign_in.check()?;
        match config.prices.iter().find(|(_, price)| !price.is_valid()) {
            Some((name, _)) => Err(format!("the prices of {name} must be 0 or more.")),
            None => Ok(config),
        }
    }

    /// `path` with a leading `~` replaced by the user's home folder.
    pub fn expand(&self, path: &Path) -> PathBuf {
        expand(path, &self.env)
    }

    /// The file that holds the secret when the environment does not give it.
    pub(crate) fn secret_file(&self) -> PathBuf {
        self.env
            .get("MODELRUNNER_SECRET_FILE")
            .map_or_else(|| self.home.join("secret"), PathBuf::from)
    }

    pub fn postgres_folder(&self) -> PathBuf {
        self.home.join("postgres")
    }

    pub(crate) fn lease(&self) -> Duration {
        Duration::from_secs(self.worker.lease_seconds)
    }

    pub(crate) fn price(&self, agent: &Agent) -> Option<&Price> {
        let names = [Some(agent.to_string()), agent.model.clone(), Some(agent.backend.clone())];
        names.iter().flatten().find_map(|name| self.prices.get(name))
    }
}

fn expand(path: &Path, env: &Environment) -> PathBuf {
    match (path.strip_prefix("~"), env.home()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
