//! The settings, read from `config.toml` in modelrunner's home. Environment variables take
//! precedence over the file.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use agents::{BackendSettings, EnvVariables};
use protocol::{Agent, ConfiguredLimits, Price};
use serde::Deserialize;

use crate::{Error, Result};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(skip)]
    pub home: PathBuf,
    #[serde(skip)]
    pub(crate) env: EnvVariables,
    /// The secret that stored keys are encrypted with, if the environment provides it.
    #[serde(skip)]
    pub(crate) secret: Option<String>,
    pub(crate) database_url: Option<String>,
    pub port: Option<u16>,
    /// The address at which people reach the server, if a proxy stands in front of it.
    pub public_url: Option<String>,
    pub limits: ConfiguredLimits,
    pub worker: WorkerSettings,
    pub sandbox: SandboxSettings,
    pub sign_in: crate::SignInSettings,
    pub(crate) webhooks: crate::webhooks::WebhookSettings,
    pub(crate) web: crate::web::WebSettings,
    pub(crate) review: crate::project::ReviewSettings,
    pub(crate) backends: BTreeMap<String, BackendSettings>,
    /// The user's own prices, keyed by `BACKEND:MODEL`, `MODEL` or `BACKEND`.
    prices: BTreeMap<String, Price>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkerSettings {
    /// The number of sessions that one worker runs at once.
    pub sessions: usize,
    /// The backends that the worker takes sessions for. An empty list means all of its backends.
    pub backends: Vec<String>,
    /// How long a lease lasts without being renewed, after which the session is queued again.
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
    /// The only sandbox mechanism that may be used. If this is unset, one is detected.
    pub mechanism: Option<String>,
    /// The paths that sessions started through a server may ask to read.
    pub allow_read: Vec<PathBuf>,
    /// Whether sessions started through a server or by a coding agent may run without a sandbox.
    pub allow_no_sandbox: bool,
}

impl Config {
    pub fn load() -> Result<Self> {
        let mut env = EnvVariables::from_process();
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
        let mut config = Self::read(&file)
            .map_err(|reason| Error::Setup(format!("{}: {reason}", file.display())))?;
        config.sandbox.mechanism =
            env.get("MODELRUNNER_SANDBOX").map(str::to_owned).or(config.sandbox.mechanism);
        if let Some(oidc) = &mut config.sign_in.oidc {
            oidc.client_secret = env.take(&oidc.client_secret_env);
        }
        config.web.take_key(&mut env);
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
        config.sign_in.validate()?;
        match config.prices.iter().find(|(_, price)| !price.is_valid()) {
            Some((name, _)) => Err(format!("the prices of {name} must be 0 or more.")),
            None => Ok(config),
        }
    }

    /// Returns `path` with a leading `~` replaced by the user's home folder.
    pub fn expand(&self, path: &Path) -> PathBuf {
        expand(path, &self.env)
    }

    /// Returns the file that holds the secret that stored keys are encrypted with, for when the
    /// environment does not provide that secret.
    pub(crate) fn secret_file(&self) -> PathBuf {
        self.env
            .get("MODELRUNNER_SECRET_FILE")
            .map_or_else(|| self.home.join("secret"), PathBuf::from)
    }

    pub fn postgres_folder(&self) -> PathBuf {
        self.home.join("postgres")
    }

    pub(crate) fn lease_duration(&self) -> Duration {
        Duration::from_secs(self.worker.lease_seconds)
    }

    pub(crate) fn price(&self, agent: &Agent) -> Option<&Price> {
        let names = [Some(agent.to_string()), agent.model.clone(), Some(agent.backend.clone())];
        names.iter().flatten().find_map(|name| self.prices.get(name))
    }
}

fn expand(path: &Path, env: &EnvVariables) -> PathBuf {
    match (path.strip_prefix("~"), env.home()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> std::result::Result<Config, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        Config::read(file.path())
    }

    #[test]
    fn a_wrong_setting_is_refused_with_its_cause() {
        for (text, cause) in [
            ("[limits]\nround = 3", "line 2: unknown field `round`"),
            ("[worker]\nsessions = 0", "at least 1"),
            ("[worker]\nlease_seconds = 0", "from 1 to 3600"),
            ("[prices.a]\ninput = -1\noutput = 1", "the prices of a"),
        ] {
            let error = read(text).err().unwrap();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_file_from_a_windows_editor_is_read() {
        assert_eq!(read("\u{feff}port = 8000\r\n").unwrap().port, Some(8000));
    }

    #[test]
    fn the_most_specific_price_applies() {
        let table = "[prices]\n'a:m' = { input = 1, output = 0 }\nm = { input = 2, output = 0 }\n\
                     a = { input = 3, output = 0 }";
        let config = read(table).unwrap();
        let price = |agent: &str| config.price(&agent.parse().unwrap()).map(|price| price.input);
        assert_eq!(
            ["a:m", "b:m", "a:n", "b:n"].map(price),
            [Some(1.0), Some(2.0), Some(3.0), None]
        );
    }
}
