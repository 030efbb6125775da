//! Reads the user's Claude Code `settings.json`, and finds the credential files that it names.
//!
//! This module is outside `claude` because `cli.rs`, which that adapter builds on, hides those
//! files from the seats of every backend.

use std::{collections::BTreeMap, fs, path::PathBuf};

use serde_json::Value;

use crate::Environment;

/// Variables that name a file or a folder with a credential in it.
const STORES: [&str; 12] = [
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

/// The files and folders that sign Claude Code in, wherever the user keeps them.
pub(crate) fn credential_stores(env: &Environment) -> Vec<PathBuf> {
    let env = env.with(&block_of(&settings_of(env)));
    let named = env.iter().filter(|(name, _)| is_among(name, &STORES));
    named.map(|(_, path)| PathBuf::from(path)).chain([settings_file(&env)]).collect()
}

fn settings_file(env: &Environment) -> PathBuf {
    let default = || env.home().unwrap_or_default().join(".claude");
    env.get("CLAUDE_CONFIG_DIR").map_or_else(default, PathBuf::from).join("settings.json")
}

/// Claude Code too passes over a file that it cannot read.
pub(crate) fn settings_of(env: &Environment) -> Value {
    serde_json::from_slice(&fs::read(settings_file(env)).unwrap_or_default()).unwrap_or_default()
}

pub(crate) fn block_of(settings: &Value) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let entries = settings["env"].as_object().into_iter().flatten();
    let set = entries.filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| (name.clone(), text(value))).collect()
}

pub(crate) fn is_among(name: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| matches(name, pattern))
}

fn matches(name: &str, pattern: &str) -> bool {
    let Some((start, more)) = pattern.split_once('*') else { return name == pattern };
    name.strip_prefix(start).is_some_and(|rest| {
        (0..=rest.len()).filter_map(|at| rest.get(at..)).any(|end| matches(end, more))
    })
}
