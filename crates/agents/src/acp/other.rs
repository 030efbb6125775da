//! Launches an ACP agent that is defined in `config.toml`. The adapter cannot set such an agent's
//! system prompt or turn its tools off, so the system prompt is put before the first message, and
//! the agent always runs in the sandbox.

use std::{io, path::PathBuf};

use protocol::{BackendKind, Failure};
use sandbox::{GatewayForwardingRule, TempFolder};

use super::profile::{AcpLaunchProfile, AcpStartupOptions, AgentModelAndRoute};
use crate::{
    BackendSettings, EnvVariables, SeatSetup, ShellWorkspaceAndSandbox,
    cli::{PreparedLaunch, setup_failure},
    credential::{bearer, fixed},
    settings::ApiAddressAndKey,
};

const PATHS: &[&str] = &[
    "/chat/completions",
    "/responses",
    "/messages",
    "/v1/chat/completions",
    "/v1/responses",
    "/v1/messages",
];

pub(super) struct CustomAcpAgent {
    name: String,
    settings: BackendSettings,
    env: EnvVariables,
}

impl CustomAcpAgent {
    pub fn new(name: &str, settings: &BackendSettings, env: &EnvVariables) -> Self {
        Self { name: name.to_owned(), settings: settings.clone(), env: env.clone() }
    }
}

impl AcpLaunchProfile for CustomAcpAgent {
    fn program(&self) -> Result<PathBuf, String> {
        let command = self.settings.command.first().map_or("", String::as_str);
        which::which_in(command, self.env.get("PATH"), "/").map_err(|_| {
            format!(
                "There is no program {command:?}. Correct backends.{}.command in config.toml.",
                self.name
            )
        })
    }

    fn upstream(&self, model: Option<&str>) -> Result<AgentModelAndRoute, String> {
        let model = model.map(str::to_owned);
        let key_advice = format!("Check backends.{} in config.toml.", self.name);
        if self.settings.base_url.is_none() && self.settings.api_key_env.is_none() {
            return Ok(AgentModelAndRoute { route: None, model, provider: None, key_advice });
        }
        let ApiAddressAndKey { url, key, key_advice, .. } =
            ApiAddressAndKey::of(&self.name, BackendKind::Acp, &self.settings, &self.env)?;
        let headers = key.map(|key| [bearer(&key), vec![("x-api-key", key)]].concat());
        Ok(AgentModelAndRoute {
            route: Some(GatewayForwardingRule::new(url, PATHS, fixed(headers.unwrap_or_default()))),
            model,
            provider: None,
            key_advice,
        })
    }

    fn configure(
        &self,
        prepared: &mut PreparedLaunch,
        upstream: &AgentModelAndRoute,
        setup: &SeatSetup,
    ) -> io::Result<AcpStartupOptions> {
        let (url, token) = prepared.gateway_address().unwrap_or_default();
        let model = upstream.model.as_deref();
        let fill = |text: &String| {
            text.replace("{base_url}", &url)
                .replace("{key}", &token)
                .replace("{model}", model.unwrap_or_default())
        };
        for (name, value) in &self.settings.env {
            prepared.set(name, fill(value));
        }
        let mut templates = self.settings.command.iter().chain(self.settings.env.values());
        let model = model.filter(|_| !templates.any(|text| text.contains("{model}")));
        Ok(AcpStartupOptions {
            args: self.settings.command.iter().skip(1).map(fill).collect(),
            options: Vec::from_iter(model.map(|model| ("model", model.to_owned(), true))),
            preface: Some(setup.system.clone()),
        })
    }
}

/// Puts a seat that has no shell into the sandbox, in an empty folder. An agent that does not go
/// through the gateway (the sandbox's HTTP proxy) needs the internet to reach its model.
pub(super) fn confine(
    setup: &mut SeatSetup,
    uses_gateway: bool,
) -> Result<Option<TempFolder>, Failure> {
    if !uses_gateway && setup.is_offline {
        return Err(setup_failure(
            "With --network none it could not reach its model. Give it a base_url in config.toml",
        ));
    }
    let Some(confinement) = setup.bare_confinement.take().filter(|_| setup.shell.is_none()) else {
        return Ok(None);
    };
    let folder = setup.scratch.folder("workspace").map_err(setup_failure)?;
    setup.shell = Some(ShellWorkspaceAndSandbox {
        workspace: folder.path().to_owned(),
        confinement: Some(confinement),
        internet: !uses_gateway,
    });
    Ok(Some(folder))
}
