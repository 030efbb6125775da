//! Launches Gemini CLI. The program is given only an API key, because Google's terms do not allow
//! other tools to use its stored login.
//!
//! It accepts an MCP server only in a folder that it trusts, and it loads a trusted folder's
//! `GEMINI.md`, `.env` and hooks. It is therefore started in an empty folder, and only its shell
//! commands run in the workspace.
//!
//! Its own web search is never turned on. Google's terms allow those results to be shown only to
//! the person who asked, and forbid storing or analysing them.

use std::{fs, io, path::PathBuf};

use protocol::{BackendKind, Effort, ModelInfo};
use sandbox::GatewayForwardingRule;
use serde_json::{Value, json};

use super::profile::{
    AcpLaunchProfile, AcpStartupOptions, AgentModelAndRoute, start_outside_workspace,
};
use crate::{
    BackendSettings, EnvVariables, HostedProvider, SeatSetup, catalog,
    cli::{AgentExecutable, PreparedLaunch},
    credential::fixed,
    reading::{items_of, text_of},
    settings::ApiAddressAndKey,
    toolbox::MCP_SERVER,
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
        let folder = start_outside_workspace(prepared, "GEMINI_API_KEY")?;
        // This file stops the search for a `.env` from going up into the user's own folders.
        fs::write(folder.join(".env"), "")?;
        prepared.set("GEMINI_CLI_TRUST_WORKSPACE", "true");

        let own_tools = Vec::from_iter(setup.shell.as_ref().map(|_| "run_shell_command"));
        // Listing its own tools denies all others, and its wildcard does not match an MCP server's.
        let look_ups = setup.look_ups.iter().flat_map(|tools| &tools.definitions);
        let look_ups: Vec<String> =
            look_ups.map(|tool| format!("mcp_{MCP_SERVER}_{}", text_of(&tool["name"]))).collect();
        let mut settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"core": own_tools, "allowed": look_ups},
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
