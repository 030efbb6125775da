//! Starting OpenCode, with one provider: the gateway.
//!
//! It runs the plugins in `.opencode` of its folder and of those above, whatever its settings say. So
//! it starts in an empty repository of our own, and only its commands go to the workspace.

use std::{fs, io, path::PathBuf};

use protocol::{BackendKind, ModelInfo};
use sandbox::ModelRoute;
use serde_json::json;

use super::profile::{Profile, Startup, Upstream};
use crate::{
    BackendSettings, Environment, Service, Setup, catalog,
    cli::{Preparation, Program},
    credential::{bearer, fixed},
    settings::Access,
    shell::quoted,
};

const PROGRAM: Program = Program {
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
/// By the names that OpenCode gives them before a model's.
const PROVIDERS: [(&str, BackendKind); 3] = [
    ("openai", BackendKind::OpenAi),
    ("anthropic", BackendKind::Anthropic),
    ("google", BackendKind::Gemini),
];

pub(super) struct OpenCode {
    env: Environment,
    /// Set if the backend has an address or a key of its own, for a compatible server.
    own: Option<Result<Access, String>>,
}

impl OpenCode {
    pub fn new(name: &str, settings: &BackendSettings, env: &Environment) -> Self {
        let has_own = settings.base_url.is_some()
            || settings.api_key_env.is_some()
            || settings.stored_key.is_some();
        Self {
            env: env.clone(),
            own: has_own.then(|| Access::of(name, BackendKind::OpenAi, settings, env)),
        }
    }

    /// The providers whose keys are in the environment.
    fn providers(&self) -> impl Iterator<Item = (&'static str, BackendKind, Access)> {
        let access = |kind: BackendKind| {
            Access::of(kind.as_str(), kind, &BackendSettings::default(), &self.env).ok()
        };
        PROVIDERS.into_iter().filter_map(move |(name, kind)| Some((name, kind, access(kind)?)))
    }

    fn choose<'a>(
        &self,
        model: Option<&'a str>,
    ) -> Result<(BackendKind, Access, Option<&'a str>), String> {
        if let Some(own) = &self.own {
            return Ok((BackendKind::OpenAi, own.clone()?, model));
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

impl Profile for OpenCode {
    fn program(&self) -> Result<PathBuf, String> {
        let program = PROGRAM.find(&self.env)?;
        let git = which::which_in("git", self.env.get("PATH"), "/");
        git.map(|_| program).map_err(|_| "OpenCode needs git, which keeps it from loading other folders' plugins. Install git.".to_owned())
    }

    fn upstream(&self, model: Option<&str>) -> Result<Upstream, String> {
        let (kind, Access { url, key, key_fix, .. }, model) = self.choose(model)?;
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
        let at_host = url.parse().ok().and_then(|url| Service::at(&url));
        let service = if kind == BackendKind::OpenAi { at_host } else { Service::of(kind) };
        let model = model.or(service.and_then(|service| service.default_model)).map(str::to_owned);
        Ok(Upstream {
            route: Some(ModelRoute::new(url, paths, fixed(headers))),
            model,
            provider: service.map(|service| service.provider),
            key_fix,
        })
    }

    fn configure(
        &self,
        prepared: &mut Preparation,
        upstream: &Upstream,
        setup: &Setup,
    ) -> io::Result<Startup> {
        let folder = prepared.path("project");
        let system = prepared.path("system.md");
        let bash_env = prepared.path("bash_env");
        for name in ["objects", "refs"] {
            fs::create_dir_all(folder.join(".git").join(name))?;
        }
        fs::write(folder.join(".git/HEAD"), "ref: refs/heads/main\n")?;
        fs::write(&system, &setup.system)?;
        let workspace = quoted(&prepared.cwd().display().to_string());
        fs::write(
            &bash_env,
            format!(
                "unset BASH_ENV OPENCODE_CONFIG_CONTENT OPENCODE_SERVER_PASSWORD\n[ . -ef {} ] && cd {workspace}\n",
                quoted(&folder.display().to_string())
            ),
        )?;

        let (url, pass) = prepared.gateway_address()?;
        let config = config(upstream, setup, json!({"baseURL": url, "apiKey": pass}), &system);
        // Its configuration expands `{file:PATH}` and `{env:NAME}`.
        let model = upstream.model.as_deref().unwrap_or("default");
        if model.contains(['{', '}']) {
            return Err(io::Error::other("a model's name cannot have braces in it"));
        }
        let mut options =
            vec![("model", config["model"].as_str().unwrap_or_default().to_owned(), true)];
        options.extend(setup.agent.effort.map(|effort| ("effort", effort.to_string(), false)));
        prepared.set("OPENCODE_CONFIG_CONTENT", config.to_string());
        // It serves its configuration on loopback.
        prepared.set("OPENCODE_SERVER_PASSWORD", pass);
        for name in &DISABLED {
            prepared.set(&format!("OPENCODE_DISABLE_{name}"), "1");
        }
        prepared.set_path("HOME", &prepared.path("home"));
        prepared.set_path("BASH_ENV", &bash_env);
        prepared.set("SHELL", "/bin/bash");
        prepared.starts_in = Some(folder);
        Ok(Startup { args: vec!["acp".into(), "--pure".into()], options, preface: None })
    }

    fn models(&self) -> Vec<ModelInfo> {
        let providers = self.providers().filter(|_| self.own.is_none());
        let of = |name| {
            catalog::current_infos(name)
                .into_iter()
                .map(move |model| ModelInfo { id: format!("{name}/{}", model.id), ..model })
        };
        providers.flat_map(|(name, ..)| of(name)).collect()
    }
}

fn config(
    upstream: &Upstream,
    setup: &Setup,
    options: serde_json::Value,
    system: &std::path::Path,
) -> serde_json::Value {
    let model = upstream.model.as_deref().unwrap_or("default");
    let (provider, package) =
        match upstream.provider.filter(|name| PROVIDERS.iter().any(|it| it.0 == *name)) {
            Some(name) => (name, format!("@ai-sdk/{name}")),
            None => ("gateway", "@ai-sdk/openai-compatible".to_owned()),
        };
    let mut described = json!({"modalities": {"input": ["text", "image"], "output": ["text"]}});
    if setup.agent.effort.is_some() {
        described["reasoning"] = true.into();
    }
    // Its file tools would load the workspace's AGENTS.md, and its search goes to a third party.
    let permission = if setup.shell.is_some() {
        json!({"*": "deny", "bash": "allow", "external_directory": "allow"})
    } else {
        json!({"*": "deny"})
    };
    json!({
        "model": format!("{provider}/{model}"),
        "enabled_providers": [provider],
        "provider": {provider: {"npm": package, "models": {model: described}, "options": options}},
        "share": "disabled",
        "snapshot": false,
        "compaction": {"auto": false},
        "permission": permission,
        "default_agent": "seat",
        "agent": {"seat": {"mode": "primary", "prompt": format!("{{file:{}}}", system.display())}, "title": {"disable": true}},
    })
}
