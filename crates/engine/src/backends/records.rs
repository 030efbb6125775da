//! Reads a backend's settings from its database row, and applies an admin's changes to the row.

use std::collections::BTreeMap;

use agents::{BackendSettings, HostedProvider, StoredApiKey};
use protocol::{Agent, BackendKind, InvalidInput, SaveBackendRequest};
use store::StoredBackendSettings;

use super::SecretCipher;
use crate::{Result, SharedEngineState};

const MAX_KEY_BYTES: usize = 4_096;
/// The maximum number of headers, and also of prices, that one backend may have.
const MAX_ENTRIES: usize = 200;

type Headers = BTreeMap<String, String>;

/// Returns the associated data with which a backend's key is encrypted. The text includes the
/// address, so that editing the row cannot redirect the key to another server.
fn key_purpose(record: &StoredBackendSettings) -> String {
    let kind = record.kind.as_deref().unwrap_or_default();
    format!("backend {} {kind} {}", record.name, record.base_url.as_deref().unwrap_or_default())
}

fn headers_purpose(record: &StoredBackendSettings) -> String {
    format!("headers of {}", key_purpose(record))
}

impl SharedEngineState {
    /// Returns the settings stored in `record`, or `None` if this release does not know the
    /// record's backend kind.
    pub(super) fn settings_of(&self, record: &StoredBackendSettings) -> Option<BackendSettings> {
        let undecryptable = |what: &str| {
            format!(
                "The {what} of {} cannot be decrypted with this machine's secret. Enter it again under Settings, Models, or {}.",
                record.name,
                SecretCipher::advice()
            )
        };
        let key = record.encrypted_key.as_deref().map_or(StoredApiKey::None, |key| {
            let key = SecretCipher(&self.config).decrypt(key, &key_purpose(record));
            key.map_or_else(|| StoredApiKey::Locked(undecryptable("key")), StoredApiKey::Plain)
        });
        let kind = record.kind.as_deref().map(str::parse).transpose().ok()?;
        let headers = self.headers_of(record);
        Some(BackendSettings {
            kind,
            base_url: record.base_url.clone(),
            stored_key: kind.map(|_| key),
            headers_error: headers.is_none().then(|| undecryptable("list of headers")),
            headers: headers.unwrap_or_default(),
            model: record.model.clone(),
            context_tokens: record.context_tokens.map(|tokens| tokens as usize),
            images: record.images,
            prices: record.prices.clone(),
            ..BackendSettings::default()
        })
    }

    /// Returns the backend's stored headers, or `None` if they cannot be decrypted.
    pub(super) fn headers_of(&self, record: &StoredBackendSettings) -> Option<Headers> {
        let Some(encrypted) = &record.encrypted_headers else { return Some(Headers::new()) };
        let json = SecretCipher(&self.config).decrypt(encrypted, &headers_purpose(record))?;
        serde_json::from_str(&json).ok()
    }

    /// Returns the backend's database row `earlier`, with the changes in `new` applied.
    pub(super) fn updated_record(
        &self,
        earlier: &StoredBackendSettings,
        new: &SaveBackendRequest,
    ) -> Result<StoredBackendSettings> {
        let mut record = earlier.clone();
        if new.kind.is_some() || new.model.is_some() {
            record.model = trimmed(new.model.as_ref().and_then(Option::as_ref));
        }
        let agent = Agent { model: record.model.clone(), ..Agent::on(&record.name) };
        agent.check().map_err(|reason| InvalidInput::new("model", reason))?;
        if let Some(tokens) = new.context_tokens {
            record.context_tokens = tokens.map(i64::from);
        }
        record.images = new.images.unwrap_or(record.images);
        apply_changes(&mut record.prices, new.prices.clone(), "prices")?;
        for model in record.prices.keys().filter(|model| *model != "*") {
            let agent = Agent { model: Some(model.clone()), ..agent.clone() };
            agent.check().map_err(|reason| InvalidInput::new("prices", reason))?;
        }

        if let Some(kind) = new.kind {
            self.set_connection(&mut record, kind, new)?;
        } else if new.base_url.is_some() || new.key.is_some() {
            return Err(InvalidInput::new(
                "kind",
                "An address or a key needs the backend's kind too.",
            )
            .into());
        }
        self.set_headers(&mut record, earlier, new)?;
        Ok(record)
    }

    fn set_connection(
        &self,
        record: &mut StoredBackendSettings,
        kind: BackendKind,
        new: &SaveBackendRequest,
    ) -> Result<()> {
        if !kind.is_api() && !matches!(kind, BackendKind::GeminiCli | BackendKind::OpenCode) {
            let reason = format!(
                "A backend of the kind {kind} can be added only in config.toml. Claude Code and Codex need not be added: they are found once they are installed."
            );
            return Err(InvalidInput::new("kind", reason).into());
        }
        if kind == BackendKind::Azure && record.model.is_none() {
            let reason = "Azure OpenAI needs a model: the name of your deployment.";
            return Err(InvalidInput::new("model", reason).into());
        }
        let earlier_purpose = key_purpose(record);
        record.kind = Some(kind.to_string());
        record.base_url =
            trimmed(new.base_url.as_ref()).map(|url| validate_address(&url)).transpose()?;

        let is_compatible_server = record.base_url.is_some()
            && matches!(kind, BackendKind::OpenAi | BackendKind::Responses);
        if let Some(key) = trimmed(new.key.as_ref()) {
            let key =
                SecretCipher(&self.config).encrypt(validate_key(&key)?, &key_purpose(record))?;
            record.encrypted_key = Some(key);
        } else if record.encrypted_key.is_some() && earlier_purpose != key_purpose(record) {
            let reason = "A stored key goes only where it was entered for. To change the address or the kind, enter the key again.";
            return Err(InvalidInput::new("key", reason).into());
        } else if record.encrypted_key.is_none()
            && HostedProvider::of(kind).is_some()
            && !is_compatible_server
        {
            return Err(InvalidInput::new("key", format!("{} needs a key, so nothing was stored. Create an API key in your account with the provider, and enter it.", kind.title())).into());
        }
        Ok(())
    }

    fn set_headers(
        &self,
        record: &mut StoredBackendSettings,
        earlier: &StoredBackendSettings,
        new: &SaveBackendRequest,
    ) -> Result<()> {
        let has_moved = key_purpose(earlier) != key_purpose(record);
        if new.headers.is_empty() && !has_moved && trimmed(new.key.as_ref()).is_none() {
            return Ok(());
        }
        let changes = new.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
        let changes: BTreeMap<String, Option<String>> = changes.collect();
        let mut headers = self.headers_of(earlier).unwrap_or_default();
        if has_moved && let Some(name) = headers.keys().find(|name| !changes.contains_key(*name)) {
            let reason = format!(
                "A stored header goes only where it was entered for. To change the address or the kind, enter {name} again or remove it."
            );
            return Err(InvalidInput::new("headers", reason).into());
        }
        apply_changes(&mut headers, changes, "headers")?;
        record.encrypted_headers = None;
        if !headers.is_empty() {
            let json = serde_json::json!(headers).to_string();
            record.encrypted_headers =
                Some(SecretCipher(&self.config).encrypt(&json, &headers_purpose(record))?);
        }
        Ok(())
    }
}

/// Updates a backend's headers or prices in `entries`. A name that `changes` maps to a value is
/// set, and a name that it maps to `None` is removed.
fn apply_changes<T>(
    entries: &mut BTreeMap<String, T>,
    changes: BTreeMap<String, Option<T>>,
    field: &str,
) -> std::result::Result<(), InvalidInput> {
    for (name, value) in changes {
        match value {
            Some(value) => entries.insert(name, value),
            None => entries.remove(&name),
        };
    }
    if entries.len() > MAX_ENTRIES {
        return Err(InvalidInput::new(
            field,
            format!("A backend has at most {MAX_ENTRIES} {field}."),
        ));
    }
    Ok(())
}

fn trimmed(text: Option<&String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Validates and normalises a base URL. The errors never quote the address, because people paste
/// keys into the wrong field.
pub(crate) fn validate_address(text: &str) -> std::result::Result<String, InvalidInput> {
    let refuse = |reason| InvalidInput::new("base_url", reason);
    let url = url::Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && text.len() <= 2_000);
    let url = url.ok_or_else(|| {
        refuse("The address is not a URL. Write it like http://localhost:8080/v1.")
    })?;
    if url.password().is_some() || !url.username().is_empty() || url.query().is_some() {
        return Err(refuse(
            "An address is stored as it is, so it cannot have a password or a query.",
        ));
    }
    let url = url.as_str().trim_end_matches('/');
    Ok(["/chat/completions", "/responses", "/messages"]
        .iter()
        .fold(url, |url, route| url.trim_end_matches(route))
        .to_owned())
}

/// Returns the key without the quotes or the `Bearer` that it may have been copied with.
pub(crate) fn validate_key(key: &str) -> std::result::Result<&str, InvalidInput> {
    let key =
        key.trim_start_matches('\u{feff}').trim_matches(['"', '\'']).trim_start_matches("Bearer ");
    if !key.chars().all(|c| c.is_ascii_graphic()) || !(1..=MAX_KEY_BYTES).contains(&key.len()) {
        let reason = "That is not a key: it has spaces or letters that none has, or is too long. Copy it again.";
        return Err(InvalidInput::new("key", reason));
    }
    Ok(key)
}
