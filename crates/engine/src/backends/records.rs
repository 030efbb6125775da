//! A backend's row in the database: reading its settings, and applying an admin's changes.

use std::collections::BTreeMap;

use agents::{BackendSettings, Key, Service};
use protocol::{Agent, BackendKind, InvalidInput, NewBackend};
use store::BackendRecord;

use super::Vault;
use crate::{Host, Result};

const MAX_KEY_BYTES: usize = 4_096;
/// The most headers, and the most prices, that one backend may have.
const MAX_ENTRIES: usize = 200;

type Headers = BTreeMap<String, String>;

/// What a key is encrypted for, so that editing its row cannot send it to another address.
fn key_purpose(record: &BackendRecord) -> String {
    let kind = record.kind.as_deref().unwrap_or_default();
    format!("backend {} {kind} {}", record.name, record.base_url.as_deref().unwrap_or_default())
}

fn headers_purpose(record: &BackendRecord) -> String {
    format!("headers of {}", key_purpose(record))
}

impl Host {
    /// Returns `None` for a kind that only a newer release has.
    pub(super) fn settings_of(&self, record: &BackendRecord) -> Option<BackendSettings> {
        let undecryptable = |what: &str| {
            format!(
                "The {what} of {} cannot be decrypted with this machine's secret. Enter it again under Settings, Models, or {}.",
                record.name,
                Vault::advice()
            )
        };
        let key = record.encrypted_key.as_deref().map_or(Key::None, |key| {
            let key = Vault(&self.config).decrypt(key, &key_purpose(record));
            key.map_or_else(|| Key::Locked(undecryptable("key")), Key::Plain)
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

    /// Returns `None` if they cannot be decrypted.
    pub(super) fn headers_of(&self, record: &BackendRecord) -> Option<Headers> {
        let Some(encrypted) = &record.encrypted_headers else { return Some(Headers::new()) };
        let json = Vault(&self.config).decrypt(encrypted, &headers_purpose(record))?;
        serde_json::from_str(&json).ok()
    }

    /// The row that results from applying `new` to `earlier`.
    pub(super) fn changed_record(
        &self,
        earlier: &BackendRecord,
        new: &NewBackend,
    ) -> Result<BackendRecord> {
        let mut record = earlier.clone();
        if new.kind.is_some() || new.model.is_some() {
            record.model = trimmed(new.model.as_ref().and_then(Option::as_ref));
        }
        let agent = Agent { model: record.model.clone(), ..Agent::on(&record.name) };
        agent.check().map_err(|why| InvalidInput::new("model", why))?;
        if let Some(tokens) = new.context_tokens {
            record.context_tokens = tokens.map(i64::from);
        }
        record.images = new.images.unwrap_or(record.images);
        apply_changes(&mut record.prices, new.prices.clone(), "prices")?;
        for model in record.prices.keys().filter(|model| *model != "*") {
            let agent = Agent { model: Some(model.clone()), ..agent.clone() };
            agent.check().map_err(|why| InvalidInput::new("prices", why))?;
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
        record: &mut BackendRecord,
        kind: BackendKind,
        new: &NewBackend,
    ) -> Result<()> {
        if !kind.is_api() && !matches!(kind, BackendKind::GeminiCli | BackendKind::OpenCode) {
            let why = format!("A backend of the kind {kind} can be set up only in config.toml.");
            return Err(InvalidInput::new("kind", why).into());
        }
        if kind == BackendKind::Azure && record.model.is_none() {
            let why = "Azure OpenAI needs a model: the name of your deployment.";
            return Err(InvalidInput::new("model", why).into());
        }
        let earlier_purpose = key_purpose(record);
        record.kind = Some(kind.to_string());
        record.base_url =
            trimmed(new.base_url.as_ref()).map(|url| checked_address(&url)).transpose()?;

        let is_compatible_server = record.base_url.is_some()
            && matches!(kind, BackendKind::OpenAi | BackendKind::Responses);
        if let Some(key) = trimmed(new.key.as_ref()) {
            let key = Vault(&self.config).encrypt(checked_key(&key)?, &key_purpose(record))?;
            record.encrypted_key = Some(key);
        } else if record.encrypted_key.is_some() && earlier_purpose != key_purpose(record) {
            let why = "A stored key goes only where it was entered for. To change the address or the kind, enter the key again.";
            return Err(InvalidInput::new("key", why).into());
        } else if record.encrypted_key.is_none()
            && Service::of(kind).is_some()
            && !is_compatible_server
        {
            return Err(InvalidInput::new("key", format!("{} needs a key.", kind.title())).into());
        }
        Ok(())
    }

    fn set_headers(
        &self,
        record: &mut BackendRecord,
        earlier: &BackendRecord,
        new: &NewBackend,
    ) -> Result<()> {
        let has_moved = key_purpose(earlier) != key_purpose(record);
        if new.headers.is_empty() && !has_moved && trimmed(new.key.as_ref()).is_none() {
            return Ok(());
        }
        let changes = new.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
        let changes: BTreeMap<String, Option<String>> = changes.collect();
        let mut headers = self.headers_of(earlier).unwrap_or_default();
        if has_moved && let Some(name) = headers.keys().find(|name| !changes.contains_key(*name)) {
            let why = format!(
                "A stored header goes only where it was entered for. To change the address or the kind, enter {name} again or remove it."
            );
            return Err(InvalidInput::new("headers", why).into());
        }
        apply_changes(&mut headers, changes, "headers")?;
        record.encrypted_headers = None;
        if !headers.is_empty() {
            let json = serde_json::json!(headers).to_string();
            record.encrypted_headers =
                Some(Vault(&self.config).encrypt(&json, &headers_purpose(record))?);
        }
        Ok(())
    }
}

/// Sets each entry of `changes` that has a value, and removes the others.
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

/// No error repeats the address, since people paste keys into the wrong field.
fn checked_address(text: &str) -> std::result::Result<String, InvalidInput> {
    let refuse = |why| InvalidInput::new("base_url", why);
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
fn checked_key(key: &str) -> std::result::Result<&str, InvalidInput> {
    let key =
        key.trim_start_matches('\u{feff}').trim_matches(['"', '\'']).trim_start_matches("Bearer ");
    if !key.chars().all(|c| c.is_ascii_graphic()) || !(1..=MAX_KEY_BYTES).contains(&key.len()) {
        let why = "That is not a key: it has spaces or letters that none has, or is too long. Copy it again.";
        return Err(InvalidInput::new("key", why));
    }
    Ok(key)
}
