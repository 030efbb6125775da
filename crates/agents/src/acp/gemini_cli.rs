//! Launches Gemini CLI. The program is given only an API key, because Google's terms do not allow
//! other tools to use its stored login.
//!
//! A workspace is left untrusted, so that its `GEMINI.md`, `.env`, hooks and MCP servers are not
//! loaded. The program then ignores every MCP server, so a seat with a shell has no look-up tools.
//!
//! Its own web search is never turned on. Google's terms allow those results to be shown only to
//! the person who asked, and forbid storing or analysing them.

use std::{fs, io, path::PathBuf};

use protocol::{BackendKind, Effort, ModelInfo};
use sandbox::GatewayForwardingRule;
use serde_json::{Value, json};

use super::profile::{AcpLaunchProfile, AcpStartupOptions, AgentModelAndRoute};
use crate::{
    BackendSettings, EnvVariables, HostedProvider, SeatSetup, catalog,
    cli::{AgentExecutable, PreparedLaunch},
    credential::fixed,
    reading::items_of,
    settings::ApiAddressAndKey,
};

const PROGRAM: AgentExecutable = AgentExecutable {
    title: "Gemini CLI",
    command: "gemini",
    variable: "GEMINI_BIN",
    package: "@google/gemini-cli",
};
const PATHS: &[&str] = &[
    "/v1beta/models/*:streamGenerateContent",
    "/v1beta/models/*:generateContent",
    "/v1beta/models/*:countTokens",
];
const TOOLS: [&str; 4] = ["run_shell_command", "read_file", "write_file", "replace"];

pub(super) struct GeminiCli {
    env: EnvVariables,
    access: Result<ApiAddressAndKey, String>,
}

impl GeminiCli {
    pub fn new(name: &str, settings: &BackendSettings, env: &EnvVariables) -> Self {
        Self {
            env: env.clone(),
            access: ApiAddressAndKey::of(name, BackendKind::GeminiCli, settings, env),
        }
    }
}

impl AcpLaunchProfile for GeminiCli {
    fn program(&self) -> Result<PathBuf, String> {
        PROGRAM.find(&self.env)
    }

    fn upstream(&self, model: Option<&str>) -> Result<AgentModelAndRoute, String> {
        let ApiAddressAndKey { url, key, key_advice, .. } = self.access.clone()?;
        let credential = fixed(Vec::from_iter(key.map(|key| ("x-goog-api-key", key))));
        let route = GatewayForwardingRule::new(
            url.trim_end_matches("/v1beta").to_owned(),
            PATHS,
            credential,
        );
        // Given no model, Gemini CLI would make an extra paid call to choose one.
        let model = model
            .or(HostedProvider::of(BackendKind::GeminiCli)
                .and_then(|service| service.default_model));
        Ok(AgentModelAndRoute {
            route: Some(GatewayForwardingRule { repair: Some(drop_empty_tools), ..route }),
            model: model.map(str::to_owned),
            provider: Some("google"),
            key_advice,
        })
    }

    fn configure(
        &self,
        prepared: &mut PreparedLaunch,
        upstream: &AgentModelAndRoute,
        setup: &SeatSetup,
    ) -> io::Result<AcpStartupOptions> {
        let home = prepared.path("gemini");
        let model = upstream.model.clone().unwrap_or_default();
        let mut tools: Vec<&str> = Vec::new();
        if setup.shell.is_some() {
            tools.extend(TOOLS);
        }
        let has_look_ups = setup.look_ups.is_some() && setup.shell.is_none();
        if has_look_ups {
            // The working folder is empty, so it can be trusted. These two entries stop the
            // search for settings from going up into the user's own folders.
            fs::create_dir(prepared.cwd().join(".git"))?;
            fs::write(prepared.cwd().join(".env"), "")?;
            prepared.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
        }

        let mut settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"core": tools},
            "privacy": {"usageStatisticsEnabled": false},
            "context": {"includeDirectoryTree": false},
            "general": {"enableAutoUpdate": false, "maxAttempts": 1},
            "model": {"disableLoopDetection": true},
        });
        if let Some(effort) = setup.agent.effort.filter(|_| !model.starts_with("gemini-2")) {
            let level =
                if matches!(effort, Effort::Low | Effort::Medium) { effort } else { Effort::High };
            let thinking = json!({"generateContentConfig": {"thinkingConfig": {"thinkingLevel": level.as_str().to_uppercase()}}});
            settings["modelConfigs"] =
                json!({"customOverrides": [{"match": {"model": model}, "modelConfig": thinking}]});
        }

        fs::create_dir_all(home.join(".gemini"))?;
        fs::write(home.join(".gemini/settings.json"), settings.to_string())?;
        // An invisible word joiner stops Gemini CLI from expanding `${AvailableTools}` and similar.
        fs::write(home.join("system.md"), setup.system.replace("${", "$\u{2060}{"))?;

        let (url, token) = prepared.gateway_address()?;
        prepared.set_path("GEMINI_SYSTEM_MD", &home.join("system.md"));
        prepared.set_path("GEMINI_CLI_HOME", &home);
        prepared.set("GEMINI_CLI_NO_RELAUNCH", "1");
        prepared.set("GEMINI_API_KEY", token);
        prepared.set("GOOGLE_GEMINI_BASE_URL", url);
        Ok(AcpStartupOptions {
            args: vec!["--acp".into(), "-m".into(), model],
            ignores_mcp: !has_look_ups,
            ..AcpStartupOptions::default()
        })
    }

    fn models(&self) -> Vec<ModelInfo> {
        catalog::current_infos("google")
    }
}

/// Removes a request's `tools` if they declare no functions. Gemini CLI sends such an empty
/// declaration when its tools are off, and Google's API rejects it.
fn drop_empty_tools(request: &mut Value) {
    let is_empty = |tool: &Value| *tool == json!({"functionDeclarations": []});
    if items_of(&request["tools"]).iter().all(is_empty)
        && let Some(fields) = request.as_object_mut()
    {
        fields.remove("tools");
    }
}
