//! Selects the variables and settings that sign Claude Code in, from the environment and the user's
//! `settings.json`. The user's other settings are not passed on.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{
    EnvVariables,
    claude_settings::{env_block, matches_any, read_settings},
    shell::shell_quote,
};

pub(super) const KEY: &str = "ANTHROPIC_API_KEY";
pub(super) const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const AUTH_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
const SUBSCRIPTION_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const SUBSCRIPTION_TOKEN_PREFIX: &str = "sk-ant-oat";
const HELPER: &str = "apiKeyHelper";
const HELPER_ENVIRONMENT: &str = "MODELRUNNER_HELPER_ENV";

// In these lists, `*` stands for any text.
const CREDENTIALS: [&str; 15] = [
    KEY,
    BASE_URL,
    AUTH_TOKEN,
    SUBSCRIPTION_TOKEN,
    "CLAUDE_CODE_API_KEY_HELPER_TTL_MS",
    "CLAUDE_CODE_*PROXY_AUTH*",
    "CLAUDE_CODE_CERT_STORE",
    "CLAUDE_SECURESTORAGE_CONFIG_DIR",
    "ANTHROPIC_CONFIG_DIR",
    "ANTHROPIC_PROFILE",
    "ANTHROPIC_FEDERATION_RULE_ID",
    "ANTHROPIC_IDENTITY_TOKEN*",
    "ANTHROPIC_ORGANIZATION_ID",
    "ANTHROPIC_SERVICE_ACCOUNT_ID",
    "ANTHROPIC_WORKSPACE_ID",
];
/// Variables for headers and client certificates, which the gateway (the sandbox's HTTP proxy)
/// would not add to a request.
const TRANSPORT: [&str; 3] =
    ["ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY*"];
/// Proxy and certificate variables. The gateway obeys them when they are in modelrunner's
/// environment, but not when they are in Claude Code's settings.
const NETWORK: [&str; 3] = ["*_PROXY", "*_proxy", "NODE_EXTRA_CA_CERTS"];
/// Variables that tell Claude Code the model names and beta features of an endpoint other than
/// Anthropic's.
const ENDPOINT: [&str; 3] =
    ["ANTHROPIC_DEFAULT_*_MODEL*", "ANTHROPIC_BETAS", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"];
const CLOUD_SWITCHES: [&str; 5] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
];
const CLOUD: [&str; 14] = [
    "CLAUDE_CODE_SKIP_*_AUTH",
    "ANTHROPIC_MODEL",
    "ANTHROPIC_SMALL_FAST_MODEL*",
    "ANTHROPIC_AWS_*",
    "ANTHROPIC_BEDROCK_*",
    "ANTHROPIC_VERTEX_*",
    "ANTHROPIC_FOUNDRY_*",
    "AWS_*",
    "AZURE_*",
    "GOOGLE_*",
    "GCLOUD_PROJECT",
    "CLOUDSDK_*",
    "CLOUD_ML_REGION",
    "VERTEX_REGION_*",
];
/// Settings that name a command which gives or renews a credential.
const COMMANDS: [&str; 5] =
    [HELPER, "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper"];

/// The variables and settings that Claude Code needs in order to sign in.
#[derive(Default)]
pub(super) struct ClaudeSignInConfig {
    pub variables: BTreeMap<String, String>,
    pub settings: Map<String, Value>,
    /// Whether Claude Code must connect by itself, because the gateway could not reproduce its
    /// cloud, proxy or transport settings.
    needs_own_connection: bool,
}

impl ClaudeSignInConfig {
    pub fn read(env: &EnvVariables) -> Self {
        Self::pick(env, &read_settings(env))
    }

    fn pick(env: &EnvVariables, settings: &Value) -> Self {
        // As in Claude Code, the settings' `env` block overrides the environment.
        let block = env_block(settings);
        let env = env.with(&block);
        let is_cloud = CLOUD_SWITCHES.iter().any(|switch| env.get(switch).is_some_and(is_true));
        let has_other_endpoint = is_cloud || env.get(BASE_URL).is_some();

        let mut picked = Self::default();
        for (name, value) in env.iter() {
            let needs_own_connection = matches_any(name, &TRANSPORT)
                || (matches_any(name, &NETWORK) && block.contains_key(name))
                || (is_cloud && (matches_any(name, &CLOUD_SWITCHES) || matches_any(name, &CLOUD)));
            if needs_own_connection
                || matches_any(name, &CREDENTIALS)
                || (has_other_endpoint && matches_any(name, &ENDPOINT))
            {
                picked.variables.insert(name.to_owned(), value.to_owned());
                picked.needs_own_connection |= needs_own_connection;
            }
        }
        // Claude Code's credential commands, such as `apiKeyHelper`, expect the user's whole
        // environment, which must not affect Claude Code itself. The environment is therefore
        // packed into one variable, which each command unpacks.
        for name in COMMANDS {
            if let Some(command) = settings[name].as_str().filter(|text| !text.trim().is_empty()) {
                let command = format!("eval \"${HELPER_ENVIRONMENT}\"; {command}");
                picked.settings.insert(name.to_owned(), command.into());
            }
        }
        if !picked.settings.is_empty() {
            let exports = env.iter().map(|(name, value)| {
                format!("command export {} 2>/dev/null\n", shell_quote(&format!("{name}={value}")))
            });
            picked.variables.insert(HELPER_ENVIRONMENT.to_owned(), exports.collect());
        }
        if is_cloud && settings["modelOverrides"].is_object() {
            picked.settings.insert("modelOverrides".into(), settings["modelOverrides"].clone());
        }
        picked
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// Returns the name of the variable or setting that signs in, following Claude Code's order of
    /// precedence, or `None` if the stored login is used.
    pub fn source(&self) -> Option<&'static str> {
        let is_set = |name: &&str| self.get(name).is_some() || self.settings.contains_key(*name);
        let cloud = CLOUD_SWITCHES.into_iter().find(|name| self.get(name).is_some_and(is_true));
        cloud.or_else(|| [AUTH_TOKEN, KEY, HELPER, SUBSCRIPTION_TOKEN].into_iter().find(is_set))
    }

    /// Returns the variable's name and the API key, if the gateway (the sandbox's HTTP proxy) can
    /// add that key to requests on Claude Code's behalf. A subscription's token is never returned.
    pub fn gateway_key(&self) -> Option<(&'static str, &str)> {
        let name = self.source().filter(|name| [AUTH_TOKEN, KEY].contains(name))?;
        let key = self.get(name)?;
        (!self.needs_own_connection && !key.starts_with(SUBSCRIPTION_TOKEN_PREFIX))
            .then_some((name, key))
    }

    /// Returns the variables that describe the endpoint, which Claude Code needs even behind the
    /// gateway.
    pub fn endpoint_variables(&self) -> impl Iterator<Item = (String, String)> {
        self.variables.clone().into_iter().filter(|(name, _)| matches_any(name, &ENDPOINT))
    }

    /// Returns the `apiKeyHelper` command, if that is how Claude Code signs in.
    pub fn helper(&self) -> Option<&str> {
        self.settings.get(HELPER).filter(|_| self.source() == Some(HELPER))?.as_str()
    }

    /// Removes credentials from an error message, since some servers echo a rejected one.
    pub fn redact(&self, message: &str) -> String {
        let named = |patterns: &'static [&'static str]| {
            self.variables
                .iter()
                .filter(|(name, _)| matches_any(name, patterns))
                .map(|(_, text)| text)
        };
        let headers = named(&["*_HEADERS"]).flat_map(|headers| headers.lines());
        named(&["*_KEY", "*_TOKEN*", "*_SECRET"])
            .map(String::as_str)
            .chain(headers.filter_map(|header| header.rsplit([':', ' ']).next()))
            .filter(|secret| secret.len() >= 8)
            .fold(message.to_owned(), |message, secret| message.replace(secret, "[redacted]"))
    }
}

fn is_true(value: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pick(variables: Value, settings: Value) -> ClaudeSignInConfig {
        ClaudeSignInConfig::pick(
            &EnvVariables::default().with(&env_block(&json!({"env": variables}))),
            &settings,
        )
    }

    #[test]
    fn the_gateway_holds_only_a_plain_key() {
        for (variables, settings, expected) in [
            (json!({KEY: "key", SUBSCRIPTION_TOKEN: "token"}), json!({HELPER: "x"}), Some("key")),
            (json!({KEY: "key", "HTTPS_PROXY": "x", "AWS_REGION": "x"}), json!(7), Some("key")),
            (json!({KEY: "key"}), json!({"env": {AUTH_TOKEN: "other"}}), Some("other")),
            (json!({KEY: "key", "CLAUDE_CODE_USE_BEDROCK": "0"}), json!({}), Some("key")),
            (json!({KEY: "key"}), json!({"env": {KEY: ""}}), None),
            (json!({KEY: "key"}), json!({"env": {"HTTPS_PROXY": "x"}}), None),
            (json!({KEY: "key"}), json!({"env": {"CLAUDE_CODE_USE_VERTEX": true}}), None),
            (json!({KEY: "key", "ANTHROPIC_CUSTOM_HEADERS": "a: b"}), json!({}), None),
            (json!({AUTH_TOKEN: "sk-ant-oat01-x"}), json!({}), None),
            (json!({SUBSCRIPTION_TOKEN: "token"}), json!({}), None),
        ] {
            let picked = pick(variables.clone(), settings.clone());
            assert_eq!(
                picked.gateway_key().map(|(_, key)| key),
                expected,
                "{variables} {settings}"
            );
        }
    }

    #[test]
    fn cloud_variables_are_passed_on_only_if_that_cloud_is_enabled() {
        let names = |switch: Value| {
            let block = json!({
                "CLAUDE_CODE_USE_BEDROCK": switch, "ANTHROPIC_DEFAULT_OPUS_MODEL": "arn",
                "NODE_OPTIONS": "--require x", "MAX_THINKING_TOKENS": 1,
            });
            let picked = pick(json!({"AWS_PROFILE": "work"}), json!({"env": block, "hooks": {}}));
            assert!(picked.settings.is_empty());
            picked.variables.into_keys().collect::<Vec<_>>()
        };
        assert_eq!(
            names(1.into()),
            ["ANTHROPIC_DEFAULT_OPUS_MODEL", "AWS_PROFILE", "CLAUDE_CODE_USE_BEDROCK"]
        );
        assert_eq!(names(Value::Null), [""; 0]);
    }

    #[test]
    fn a_helper_gets_each_variable_as_text() {
        let awkward = "it's $(exit 1) `x` \"y\"\n\\z";
        let variables = json!({"A-B": "no name for a shell", "PPID": "1", "VAULT": awkward});
        let picked = pick(variables, json!({HELPER: "printf %s \"$VAULT\""}));
        let mut helper = std::process::Command::new("/bin/sh");
        helper.args(["-c", picked.helper().unwrap()]).env_clear().envs(&picked.variables);
        assert_eq!(String::from_utf8_lossy(&helper.output().unwrap().stdout), awkward);
    }

    #[test]
    fn an_error_repeats_no_credential() {
        let headers = "X-Team: red\nAuthorization: Bearer header-secret";
        let picked =
            pick(json!({KEY: "key-secret", "ANTHROPIC_CUSTOM_HEADERS": headers}), json!({}));
        assert_eq!(picked.redact("red key-secret header-secret"), "red [redacted] [redacted]");
    }
}
