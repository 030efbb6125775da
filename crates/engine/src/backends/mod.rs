//! Adding, testing and removing backends. Those that are added live in the database, so every
//! process that shares it has them.

mod probe;
mod status;
pub(crate) mod vault;

use agents::{BackendSettings, Entry, Key, Service};
use protocol::{
    Agent, BackendKind, BackendStatus, BackendTest, Invalid, NewBackend, pages::StoredBackend,
};
use store::{BackendRecord, Store};

pub(crate) use self::{
    status::Statuses,
    vault::{SECRET_VARIABLE, Vault},
};
use crate::{Engine, Error, Host, Result};

const KEY_BYTES: usize = 4_096;

/// A key is encrypted for this, so that it cannot be sent elsewhere by editing its row.
fn purpose(record: &BackendRecord) -> String {
    format!(
        "backend {} {} {}",
        record.name,
        record.kind,
        record.base_url.as_deref().unwrap_or_default()
    )
}

impl Host {
    /// Takes up what admins have added or removed.
    pub(crate) async fn load_backends(&self, store: &Store) -> Result<()> {
        let known = |record: BackendRecord| Some((record.name.clone(), self.settings_of(&record)?));
        self.backends.set_stored(store.backends().await?.into_iter().filter_map(known).collect());
        Ok(())
    }

    /// `None` for a kind that only a newer release has.
    fn settings_of(&self, record: &BackendRecord) -> Option<BackendSettings> {
        let locked = || {
            let (name, advice) = (&record.name, Vault::advice());
            Key::Locked(format!(
                "The key of {name} cannot be decrypted with this machine's secret. Enter it again under Settings, Models, or {advice}."
            ))
        };
        let decrypt = |key| {
            Vault(&self.config).decrypt(key, &purpose(record)).map_or_else(locked, Key::Plain)
        };
        Some(BackendSettings {
            kind: Some(record.kind.parse().ok()?),
            base_url: record.base_url.clone(),
            model: record.model.clone(),
            stored_key: Some(record.encrypted_key.as_deref().map_or(Key::None, decrypt)),
            ..BackendSettings::default()
        })
    }
}

/// What admins can do with backends.
#[derive(Clone, Copy)]
pub struct BackendAdmin<'a> {
    pub(crate) engine: &'a Engine,
}

impl BackendAdmin<'_> {
    fn check_may_manage(&self) -> Result<()> {
        self.engine.check_admin().and_then(|()| self.engine.check_may_write())
    }

    pub async fn stored(&self) -> Result<Vec<StoredBackend>> {
        self.engine.check_admin()?;
        let shown = |BackendRecord { name, kind, base_url, model, encrypted_key }| {
            Some(StoredBackend {
                name,
                kind: kind.parse().ok()?,
                base_url,
                model,
                has_key: encrypted_key.is_some(),
            })
        };
        Ok(self.engine.store.backends().await?.into_iter().filter_map(shown).collect())
    }

    /// Adds a backend, or replaces the stored one of its name. With a test, the status's `detail` is its result.
    pub async fn add(&self, new: NewBackend) -> Result<BackendStatus> {
        self.check_may_manage()?;
        let (Engine { host, store, .. }, wants_test) = (self.engine, new.test);
        let mut record = self.record_of(new).await?;
        let entry =
            host.backends.candidate(&record.name, host.settings_of(&record).unwrap_or_default());
        let entry = entry.map_err(|why| {
            Invalid::new(if why.contains("base_url") { "base_url" } else { "name" }, why)
        })?;
        let listed = entry.backend.status(&host.scratch()?).await;
        // Seats are chosen from a short list of models, and a longer one needs a default.
        if record.model.is_none()
            && listed.default_model.is_none()
            && listed.models.len() > modes::MOST_LISTED
        {
            record.model = listed.models.first().map(|model| model.id.clone());
        }
        let mut test = None;
        if wants_test {
            let done = test.insert(host.probe(&entry, model_to_test(&entry, listed)).await?);
            if !done.ok {
                return Err(Invalid::new("test", &done.detail).into());
            }
        }
        store.put_backend(&record).await?;
        let place = record.base_url.as_ref().map(|url| format!(" at {url}")).unwrap_or_default();
        self.engine
            .audit(
                "stored a backend and its key",
                &format!("{} ({}{place})", record.name, record.kind),
            )
            .await;
        host.load_backends(store).await?;
        let status =
            host.status_of(host.backends.entry(&record.name).map_err(Error::NotFound)?).await?;
        Ok(BackendStatus { detail: test.map_or(status.detail, |test| test.detail), ..status })
    }

    async fn record_of(
        &self,
        NewBackend { name, kind, base_url, model, key, .. }: NewBackend,
    ) -> Result<BackendRecord> {
        let given = |text: Option<String>| {
            text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
        };
        let (name, model) = (name.trim().to_owned(), given(model));
        Agent::on(&name).check().map_err(|_| {
            Invalid::new("name", "A name is 1 to 40 lower-case letters, digits, - and _.")
        })?;
        Agent { model: model.clone(), ..Agent::on(&name) }
            .check()
            .map_err(|why| Invalid::new("model", why))?;
        if !kind.is_api() && !matches!(kind, BackendKind::GeminiCli | BackendKind::OpenCode) {
            return Err(Invalid::new(
                "kind",
                format!("A backend of the kind {kind} can be set up only in config.toml."),
            )
            .into());
        }
        if kind == BackendKind::Azure && model.is_none() {
            return Err(Invalid::new(
                "model",
                "Azure OpenAI needs a model: the name of your deployment.",
            )
            .into());
        }
        let base_url = given(base_url).map(|url| checked_address(&url)).transpose()?;
        let mut record =
            BackendRecord { name, kind: kind.to_string(), base_url, model, encrypted_key: None };
        let earlier = self
            .engine
            .store
            .backends()
            .await?
            .into_iter()
            .find(|it| it.name == record.name && it.encrypted_key.is_some());
        let needs_key = Service::of(kind).is_some()
            && (record.base_url.is_none()
                || !matches!(kind, BackendKind::OpenAi | BackendKind::Responses));
        record.encrypted_key = match (given(key), earlier) {
            (Some(key), _) => Some(Vault(&self.engine.host.config).encrypt(checked_key(&key)?, &purpose(&record))?),
            (None, Some(earlier)) if purpose(&earlier) == purpose(&record) => earlier.encrypted_key,
            (None, Some(_)) => return Err(Invalid::new("key", "A stored key goes only where it was entered for. To change the address or the kind, enter the key again.").into()),
            (None, None) if needs_key => return Err(Invalid::new("key", format!("{} needs a key.", kind.title())).into()),
            (None, None) => None,
        };
        Ok(record)
    }

    /// Makes one tiny model call to `agent`, which is `BACKEND[:MODEL]`.
    pub async fn test(&self, agent: &str) -> Result<BackendTest> {
        self.check_may_manage()?;
        let (host, agent) = (&self.engine.host, agent.parse::<Agent>().map_err(Error::NotFound)?);
        host.load_backends(&self.engine.store).await?;
        let entry = host.backends.entry(&agent.backend).map_err(Error::NotFound)?;
        host.statuses.forget(&entry.name);
        let listed = host.status_of(entry.clone()).await?;
        host.probe(&entry, agent.model.or_else(|| model_to_test(&entry, listed))).await
    }

    pub async fn remove(&self, name: &str) -> Result<()> {
        self.check_may_manage()?;
        if !self.engine.store.delete_backend(name).await? {
            let name = protocol::text::headline(name, 40);
            return Err(Error::NotFound(format!(
                "No backend {name:?} has been added. One from config.toml or the environment is removed there."
            )));
        }
        self.engine.audit("removed a backend and its key", name).await;
        self.engine.host.load_backends(&self.engine.store).await
    }
}

fn model_to_test(entry: &Entry, listed: BackendStatus) -> Option<String> {
    let first = listed.models.into_iter().next().filter(|_| entry.kind.is_api());
    entry.settings.model.clone().or(listed.default_model).or(first.map(|model| model.id))
}

/// No message repeats it, since people paste keys into the wrong field.
fn checked_address(text: &str) -> std::result::Result<String, Invalid> {
    let refuse = |why| Invalid::new("base_url", why);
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

/// Without the quotes or the `Bearer` that it may have been copied with.
fn checked_key(key: &str) -> std::result::Result<&str, Invalid> {
    let key =
        key.trim_start_matches('\u{feff}').trim_matches(['"', '\'']).trim_start_matches("Bearer ");
    match key.chars().all(|c| c.is_ascii_graphic()) && (1..=KEY_BYTES).contains(&key.len()) {
        true => Ok(key),
        false => Err(Invalid::new(
            "key",
            "That is not a key: it has spaces or letters that none has, or is too long. Copy it again.",
        )),
    }
}
