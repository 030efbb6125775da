//! Creates a private `CODEX_HOME` for each launch, so that the user's own `config.toml`, MCP
//! servers and `AGENTS.md` are never loaded.

use std::{fs, io, path::PathBuf};

use serde_json::Value;

use crate::cli::PreparedLaunch;

pub(super) fn make_home(prepared: &mut PreparedLaunch) -> io::Result<PathBuf> {
    let home = prepared.path("codex");
    fs::create_dir(&home)?;
    prepared.set_path("CODEX_HOME", &home);
    // Codex reports when a usage limit resets only in local time, so the time zone must be known.
    prepared.set("TZ", "UTC");
    Ok(home)
}

/// Returns the text of `config.toml`: the bundled settings, merged with `overrides`.
pub(super) fn config(overrides: &Value) -> io::Result<String> {
    fn overlay(base: &mut Value, overrides: &Value) {
        for (key, value) in
            overrides.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            if value.is_object() {
                overlay(&mut base[key], value)
            } else {
                base[key] = value.clone()
            }
        }
    }
    let mut settings: Value =
        toml::from_str(include_str!("config.toml")).map_err(io::Error::other)?;
    overlay(&mut settings, overrides);
    toml::to_string(&settings).map_err(io::Error::other)
}
