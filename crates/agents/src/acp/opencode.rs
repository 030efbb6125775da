//! Launches OpenCode with the gateway as its only provider.
//!
//! OpenCode runs the plugins in the `.opencode` folders of its working folder and of the parent
//! folders, whatever its settings say. It is therefore started in an empty Git repository, and only
//! its shell commands run in the workspace.

use std::{fs, io, path::PathBuf};

use protocol::{BackendKind, ModelInfo};
use sandbox::GatewayForwardingRule;
use serde_json::json;

use super::profile::{
    AcpLaunchProfile, AcpStartupOptions, AgentModelAndRoute, start_outside_workspace,
};
use crate::{
    BackendSettings, EnvVariables, HostedProvider, SeatSetup, catalog,
    cli::{AgentExecutable, PreparedLaunch},
    credential::{bearer, fixed},
    settings::ApiAddressAndKey,
    toolbox::MCP_SERVER,
};

const PROGRAM: AgentExecutable = AgentExecutable {
    title: "OpenCode",
    command: "opencode",
    variable: "OPENCODE_BIN",
    package: "opencode-ai",
};
const DISABLED: [&str; 7] = [
    "PROJECT_CONFIG",
    "CLAUDE_CODE",
    "EXTERNAL_SKILLS",
    "AUTOUPDATE",
    "MODELS_FETCH",
    "DEFAULT_PLUGINS",
    "LSP_DOWNLOAD",
];
/// The supported providers, under the names that OpenCode uses in `provider/model`.
const PROVIDERS: [(&str, BackendKind); 3] = [
    ("openai", BackendKind::OpenAi),
    ("anthropic", BackendKind::Anthropic),
    ("google", BackendKind::Gemini),
];

pub(super) struct OpenCode {
    env: EnvVariables,
    /// The backend's own address and key for an OpenAI-compatible server, if either is configured.
    own_access: Option<Result<ApiAddressAndKey, String>>,
}

impl OpenCode {
    pub fn new(name: &str, settings: &BackendSettings, env: &EnvVariables) -> Self {
        let has_own_access = settings.base_url.is_some()
            || settings.api_key_env.is_some()
            || settings.stored_key.is_some();
        Self {
            env: env.clone(),
            own_access: has_own_access
                .then(|| ApiAddressAndKey::of(name, BackendKind::OpenAi, settings, env)),
        }
    }

    /// Returns the providers whose keys are in the environment.
    fn providers(&self) -> impl Iterator<Item = (&'static str, BackendKind, ApiAddressAndKey)> {
        let access = |kind: BackendKind| {
            ApiAddressAndKey::of(kind.as_str(), kind, &BackendSettings::default(), &self.env).ok()
        };
        PROVIDERS.into_iter().filter_map(move |(name, kind)| Some((name, kind, access(kind)?)))
    }

    fn choose_provider<'a>(
        &self,
        model: Option<&'a str>,
    ) -> Result<(BackendKind, ApiAddressAndKey, Option<&'a str>), String> {
        if let Some(own_access) = &self.own_access {
            return Ok((BackendKind::OpenAi, own_access.clone()?, model));
        }
        let named = model
            .and_then(|model| model.split_once('/'))
            .filter(|(name, _)| PROVIDERS.iter().any(|it| it.0 == *name));
        let has_model =
            |name: &str| model.is_some_and(|model| catalog::find(Some(name), model).is_some());
        let allowed =
            self.providers().filter(|(name, ..)| named.is_none_or(|(named, _)| named == *name));
        let (_, kind, access) = allowed.min_by_key(|(name, ..)| !has_model(name)).ok_or(
            "OpenCode has no key for that model. Set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or give it a base_url in config.toml.",
        )?;
        Ok((kind, access, named.map(|(_, model)| model).or(model)))
    }
}

impl AcpLaunchProfile for OpenCode {
    fn program(&self) -> Result<PathBuf, String> {
        let program = PROGRAM.find(&self.env)?;
        let git = which::which_in("git", self.env.get("PATH"), "/");
        git.map(|_| program).map_err(|_| "OpenCode needs git, which keeps it from loading other folders' plugins. Install git.".to_owned())
    }

    fn upstream(&self, model: Option<&str>) -> Result<AgentModelAndRoute, String> {
        let (kind, ApiAddressAndKey { url, key, key_advice, .. }, model) =
            self.choose_provider(model)?;
        let (paths, headers): (&[&str], _) = match (kind, key) {
            (BackendKind::Anthropic, key) => {
                (&["/messages"], Vec::from_iter(key.map(|key| ("x-api-key", key))))
            }
            (BackendKind::Gemini, key) => (
                &["/models/*:streamGenerateContent"],
                Vec::from_iter(key.map(|key| ("x-goog-api-key", key))),
            ),
            (_, key) => (
                &["/chat/completions", "/responses"],
                key.as_deref().map(bearer).unwrap_or_default(),
            ),
        };
        let at_host = url.parse().ok().and_then(|url| HostedProvider::from_url(&url));
        let service = if kind == BackendKind::OpenAi { at_host } else { HostedProvider::of(kind) };
        let model = model.or(service.and_then(|service| service.default_model)).map(str::to_owned);
        Ok(AgentModelAndRoute {
            route: Some(GatewayForwardingRule::new(url, paths, fixed(headers))),
            model,
            provider: service.map(|service| service.provider),
            key_advice,
        })
    }

    fn configure(
        &self,
        prepared: &mut PreparedLaunch,
        upstream: &AgentModelAndRoute,
        setup: &SeatSetup,
    ) -> io::Result<AcpStartupOptions> {
        start_outside_workspace(prepared, "OPENCODE_CONFIG_CONTENT OPENCODE_SERVER_PASSWORD")?;
        let system = prepared.path("system.md");
        fs::write(&system, &setup.system)?;

        let (url, token) = prepared.gateway_address()?;
        let config = config(upstream, setup, json!({"baseURL": url, "apiKey": token}), &system);
        // OpenCode expands `{file:PATH}` and `{env:NAME}` in its configuration, which holds the
        // model's name.
        let model = upstream.model.as_deref().unwrap_or("default");
        if model.contains(['{', '}']) {
            return Err(io::Error::other("a model's name cannot have braces in it"));
        }
        let mut options =
            vec![("model", config["model"].as_str().unwrap_or_default().to_owned(), true)];
        if let Some(effort) = setup.agent.effort {
            options.push(("effort", effort.to_string(), false));
        }

        prepared.set("OPENCODE_CONFIG_CONTENT", config.to_string());
        // OpenCode serves its configuration on a loopback port, so that port needs a password.
        prepared.set("OPENCODE_SERVER_PASSWORD", token);
        for name in &DISABLED {
            prepared.set(&format!("OPENCODE_DISABLE_{name}"), "1");
        }
        prepared.set_path("HOME", &prepared.path("home"));
        Ok(AcpStartupOptions {
            args: vec!["acp".into(), "--pure".into()],
            options,
            ..AcpStartupOptions::default()
        })
    }

    fn models(&self) -> Vec<ModelInfo> {
        let providers = self.providers().filter(|_| self.own_access.is_none());
        let models_of = |name| {
            catalog::current_infos(name)
                .into_iter()
                .map(move |model| ModelInfo { id: format!("{name}/{}", model.id), ..model })
        };
        providers.flat_map(|(name, ..)| models_of(name)).collect()
    }
}

fn config(
    upstream: &AgentModelAndRoute,
    setup: &SeatSetup,
    options: serde_json::Value,
    system: &std::path::Path,
) -> serde_json::Value {
    let model = upstream.model.as_deref().unwrap_or("default");
    let (provider, package) =
        match upstream.provider.filter(|name| PROVIDERS.iter().any(|it| it.0 == *name)) {
            Some(name) => (name, format!("@ai-sdk/{name}")),
            None => ("gateway", "@ai-sdk/openai-compatible".to_owned()),
        };
    let mut model_config = json!({"modalities": {"input": ["text", "image"], "output": ["text"]}});
    if setup.agent.effort.is_some() {
        model_config["reasoning"] = true.into();
    }
    // Of OpenCode's own tools, only the shell is allowed. Its file tools would load the workspace's
    // AGENTS.md, and its search tool sends queries to a third party.
    let mut permission = if setup.shell.is_some() {
        json!({"*": "deny", "bash": "allow", "external_directory": "allow"})
    } else {
        json!({"*": "deny"})
    };
    permission[format!("{MCP_SERVER}_*")] = "allow".into();
    json!({
        "model": format!("{provider}/{model}"),
        "enabled_providers": [provider],
        "provider": {provider: {"npm": package, "models": {model: model_config}, "options": options}},
        "share": "disabled",
        "snapshot": false,
        "compaction": {"auto": false},
        // A proof can take longer than the minute that OpenCode gives an MCP tool by default.
        "experimental": {"mcp_timeout": 3_600_000},
        "permission": permission,
        "default_agent": "seat",
        "agent": {"seat": {"mode": "primary", "prompt": format!("{{file:{}}}", system.display())}, "title": {"disable": true}},
    })
}
