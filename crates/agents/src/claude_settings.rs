//! Reads the user's Claude Code `settings.json`, and finds the credential files that it names.
//!
//! This module is outside `claude` because `cli.rs`, which that adapter builds on, hides those
//! files from the seats of every backend.

use std::{collections::BTreeMap, fs, path::PathBuf};

use serde_json::Value;

use crate::EnvVariables;

/// Variables that name a file or a folder with a credential in it.
const CREDENTIAL_PATH_VARIABLES: [&str; 12] = [
    "CLAUDE_SECURESTORAGE_CONFIG_DIR",
    "CLAUDE_CODE_CLIENT_KEY",
    "ANTHROPIC_CONFIG_DIR",
    "ANTHROPIC_IDENTITY_TOKEN_FILE",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_*_TOKEN_FILE",
    "AZURE_CONFIG_DIR",
    "AZURE_CLIENT_CERTIFICATE_PATH",
    "AZURE_FEDERATED_TOKEN_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "CLOUDSDK_CONFIG",
];

/// Returns the files and folders that hold Claude Code's credentials, wherever the user keeps them.
pub(crate) fn credential_paths(env: &EnvVariables) -> Vec<PathBuf> {
    let env = env.with(&env_block(&read_settings(env)));
    let named = env.iter().filter(|(name, _)| matches_any(name, &CREDENTIAL_PATH_VARIABLES));
    named.map(|(_, path)| PathBuf::from(path)).chain([settings_file(&env)]).collect()
}

fn settings_file(env: &EnvVariables) -> PathBuf {
    let default = || env.home().unwrap_or_default().join(".claude");
    env.get("CLAUDE_CONFIG_DIR").map_or_else(default, PathBuf::from).join("settings.json")
}

/// Reads the user's settings. An unreadable file counts as empty, as it does in Claude Code.
pub(crate) fn read_settings(env: &EnvVariables) -> Value {
    serde_json::from_slice(&fs::read(settings_file(env)).unwrap_or_default()).unwrap_or_default()
}

/// Returns the variables in the settings' `env` block.
pub(crate) fn env_block(settings: &Value) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let entries = settings["env"].as_object().into_iter().flatten();
    let set = entries.filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| (name.clone(), text(value))).collect()
}

/// Returns whether `name` matches any of `patterns`, in which `*` stands for any text.
pub(crate) fn matches_any(name: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| matches(name, pattern))
}

fn matches(name: &str, pattern: &str) -> bool {
    let Some((start, more)) = pattern.split_once('*') else { return name == pattern };
    name.strip_prefix(start).is_some_and(|rest| {
        (0..=rest.len()).filter_map(|index| rest.get(index..)).any(|end| matches(end, more))
    })
}
