//! Starting Gemini CLI. It gets only an API key: Google's terms keep its own login for its own use.
//!
//! Its folder stays untrusted, so that no `GEMINI.md`, `.env`, hook or MCP server of a workspace loads.

use std::{fs, io, path::PathBuf};

use protocol::{BackendKind, Effort, ModelInfo};
use sandbox::ModelRoute;
use serde_json::{Value, json};

use super::profile::{Profile, Startup, Upstream};
use crate::{
    BackendSettings, Environment, Service, Setup, catalog,
    cli::{Preparation, Program},
    credential::fixed,
    reading::items_of,
    settings::Access,
};

const PROGRAM: Program = Program {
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
    env: Environment,
    access: Result<Access, String>,
}

impl GeminiCli {
    pub fn new(name: &str, settings: &BackendSettings, env: &Environment) -> Self {
        Self { env: env.clone(), access: Access::of(name, BackendKind::GeminiCli, settings, env) }
    }
}

impl Profile for GeminiCli {
    fn program(&self) -> Result<PathBuf, String> {
        PROGRAM.find(&self.env)
    }

    fn upstream(&self, model: Option<&str>) -> Result<Upstream, String> {
        let Access { url, key, key_fix, .. } = self.access.clone()?;
        let credential = fixed(Vec::from_iter(key.map(|key| ("x-goog-api-key", key))));
        let route = ModelRoute::new(url.trim_end_matches("/v1beta").to_owned(), PATHS, credential);
        // With no model it would pay for a call that chooses one.
        let model =
            model.or(Service::of(BackendKind::GeminiCli).and_then(|service| service.default_model));
        Ok(Upstream {
            route: Some(ModelRoute { mend: Some(drop_empty_tools), ..route }),
            model: model.map(str::to_owned),
            provider: Some("google"),
            key_fix,
        })
    }

    fn configure(
        &self,
        prepared: &mut Preparation,
        upstream: &Upstream,
        setup: &Setup,
    ) -> io::Result<Startup> {
        let home = prepared.path("gemini");
        let model = upstream.model.clone().unwrap_or_default();
        let tools = TOOLS
            .into_iter()
            .filter(|_| setup.shell.is_some())
            .chain(setup.search.then_some("google_web_search"));
        let mut settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"core": tools.collect::<Value>()},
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
        // A word joiner keeps it from filling in `${AvailableTools}` and the like.
        fs::write(home.join("system.md"), setup.system.replace("${", "$\u{2060}{"))?;

        let (url, pass) = prepared.gateway_address()?;
        prepared.set_path("GEMINI_SYSTEM_MD", &home.join("system.md"));
        prepared.set_path("GEMINI_CLI_HOME", &home);
        prepared.set("GEMINI_CLI_NO_RELAUNCH", "1");
        prepared.set("GEMINI_API_KEY", pass);
        prepared.set("GOOGLE_GEMINI_BASE_URL", url);
        Ok(Startup { args: vec!["--acp".into(), "-m".into(), model], ..Startup::default() })
    }

    fn models(&self) -> Vec<ModelInfo> {
        catalog::current_infos("google")
    }
}

/// With its tools off it sends one that declares nothing, which Google's API refuses.
fn drop_empty_tools(request: &mut Value) {
    let is_empty = |tool: &Value| *tool == json!({"functionDeclarations": []});
    if items_of(&request["tools"]).iter().all(is_empty)
        && let Some(fields) = request.as_object_mut()
    {
        fields.remove("tools");
    }
}
