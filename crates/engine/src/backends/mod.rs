//! Adds, tests and removes backends. Added backends are stored in the database, so every process
//! that shares the database has them.

mod prices;
mod probe;
mod records;
mod status;
mod typed_keys;
pub(crate) mod vault;

use agents::{BackendSettings, RegisteredBackend};
use protocol::{
    Agent, BackendSource, BackendStatus, BackendTestResult, InvalidInput, SaveBackendRequest,
    pages::BackendDescription,
};
use store::{Store, StoredBackendSettings};

pub(crate) use self::{
    records::{validate_address, validate_key},
    status::BackendStatusCache,
    vault::{SECRET_VARIABLE, SecretCipher},
};
use crate::{Engine, Error, Result, SharedEngineState};

impl SharedEngineState {
    /// Loads from the database the backends, prices and search service that admins have added or changed.
    pub(crate) async fn load_backends(&self, store: &Store) -> Result<()> {
        // The queries run in turn, because running them at once would make a command open two more
        // connections, which takes longer.
        let records = store.backends().all().await?;
        self.load_prices(store).await?;
        self.load_search_service(store).await?;
        let known =
            |record: &StoredBackendSettings| Some((record.name.clone(), self.settings_of(record)?));
        self.backends.set_stored(&records.iter().filter_map(known).collect());
        Ok(())
    }
}

/// The engine's operations for adding, testing and removing backends, and for managing the table of
/// model prices.
#[derive(Clone, Copy)]
pub struct BackendManager<'a> {
    pub(crate) engine: &'a Engine,
}

impl BackendManager<'_> {
    pub(crate) fn require_may_manage(&self) -> Result<()> {
        self.engine.require_admin().and_then(|()| self.engine.require_write_access())
    }

    /// Returns the settings of each backend, without keys or the values of headers.
    pub async fn descriptions(&self) -> Result<Vec<BackendDescription>> {
        self.engine.require_admin()?;
        let host = &self.engine.host;
        host.load_backends(&self.engine.store).await?;
        let records = self.engine.store.backends().all().await?;
        let describe = |entry: &RegisteredBackend| {
            let stored = records.iter().find(|record| record.name == entry.name);
            let record = stored.cloned().unwrap_or_default();
            BackendDescription {
                name: entry.name.clone(),
                is_stored: stored.is_some(),
                kind: (entry.source == BackendSource::Stored).then_some(entry.kind),
                has_key: record.encrypted_key.is_some(),
                model: entry.settings.model.clone(),
                context_tokens: entry.settings.context_tokens.map(|tokens| tokens as u64),
                images: entry.settings.images,
                header_names: host.headers_of(&record).unwrap_or_default().into_keys().collect(),
                set_in_config: host
                    .backends
                    .config_table(&entry.name)
                    .map(fields_set_in)
                    .unwrap_or_default(),
                base_url: record.base_url,
                prices: record.prices,
            }
        };
        Ok(host.backends.all().iter().map(|entry| describe(entry)).collect())
    }

    /// Adds or changes a backend. If `new.test` is set, the `detail` of the returned status is the
    /// result of the test.
    pub async fn add(&self, new: SaveBackendRequest) -> Result<BackendStatus> {
        self.require_may_manage()?;
        let Engine { host, store, .. } = self.engine;
        let name = new.name.trim().to_owned();
        Agent::on(&name).check().map_err(|_| {
            InvalidInput::new("name", "A name is 1 to 40 lower-case letters, digits, - and _.")
        })?;
        let earlier = store.backends().all().await?.into_iter().find(|record| record.name == name);
        let earlier =
            earlier.unwrap_or(StoredBackendSettings { name, ..StoredBackendSettings::default() });
        let mut record = host.updated_record(&earlier, &new)?;
        let entry = self.validated_entry(&record, &new)?;
        let listed = entry.backend.status(&host.scratch()?).await;
        // Seats can be filled automatically from a short list of models. A backend with a longer
        // list needs a default model, so the first is used.
        if new.kind.is_some()
            && entry.settings.model.is_none()
            && listed.default_model.is_none()
            && listed.models.len() > modes::MAX_LISTED_MODELS
        {
            record.model = listed.models.first().map(|model| model.id.clone());
        }

        let mut test = None;
        if new.test {
            let result = test.insert(host.probe(&entry, model_to_test(&entry, listed)).await?);
            if !result.ok {
                return Err(InvalidInput::new("test", &result.detail).into());
            }
        }

        store.backends().put(&record).await?;
        if let Some(kind) = new.kind {
            let location =
                record.base_url.as_ref().map(|url| format!(" at {url}")).unwrap_or_default();
            let subject = format!("{} ({kind}{location})", record.name);
            self.engine.audit("stored a backend and its key", &subject).await;
        } else {
            self.engine.audit("changed a backend's settings", &record.name).await;
        }
        host.load_backends(store).await?;
        let status =
            host.status_of(host.backends.entry(&record.name).map_err(Error::NotFound)?).await?;
        Ok(BackendStatus { detail: test.map_or(status.detail, |test| test.detail), ..status })
    }

    /// Returns the backend that `record` describes. Refuses a change that would have no effect on
    /// this machine, such as one that `config.toml` overrides.
    fn validated_entry(
        &self,
        record: &StoredBackendSettings,
        new: &SaveBackendRequest,
    ) -> std::result::Result<RegisteredBackend, InvalidInput> {
        let host = &self.engine.host;
        let name = &record.name;
        let settings = host.settings_of(record).unwrap_or_default();
        if let Some(reason) = host.backends.reason_name_is_taken(name, Some(&settings)) {
            if new.kind.is_some() {
                return Err(InvalidInput::new(
                    "name",
                    format!("{name} {reason}. Choose another name."),
                ));
            }
            if settings.kind.is_some() && !new.headers.is_empty() {
                let message = format!(
                    "{name} {reason}, in place of the one that was added. Remove that one first."
                );
                return Err(InvalidInput::new("headers", message));
            }
        }
        let entry = host.backends.candidate(name, Some(&settings)).map_err(|message| {
            InvalidInput::new(
                if message.contains("base_url") { "base_url" } else { "name" },
                message,
            )
        })?;

        let used = &entry.settings;
        let overridden = [
            (
                "model",
                matches!(new.model, Some(Some(_)))
                    && settings.model.is_some()
                    && used.model != settings.model,
            ),
            (
                "context_tokens",
                new.context_tokens.flatten().is_some()
                    && used.context_tokens != settings.context_tokens,
            ),
            ("images", new.images.flatten().is_some() && used.images != settings.images),
            (
                "headers",
                new.headers.iter().any(|(name, value)| {
                    value.is_some() && used.headers.get(&name.to_lowercase()) != value.as_ref()
                }),
            ),
            (
                "prices",
                new.prices.iter().any(|(model, price)| {
                    price.is_some() && used.prices.get(model) != price.as_ref()
                }),
            ),
        ];
        match overridden.into_iter().find(|(_, is_overridden)| *is_overridden) {
            Some((field, _)) => Err(InvalidInput::new(
                field,
                format!(
                    "config.toml sets backends.{name}.{field}, which takes precedence. Change or delete it there."
                ),
            )),
            None => Ok(entry),
        }
    }

    /// Makes one tiny model call to `agent`, which is `BACKEND[:MODEL]`.
    pub async fn test(&self, agent: &str) -> Result<BackendTestResult> {
        self.require_may_manage()?;
        let host = &self.engine.host;
        let agent = agent.parse::<Agent>().map_err(Error::NotFound)?;
        host.load_backends(&self.engine.store).await?;
        let entry = host.backends.entry(&agent.backend).map_err(Error::NotFound)?;
        host.statuses.forget(&entry.name);
        let listed = host.status_of(entry.clone()).await?;
        host.probe(&entry, agent.model.or_else(|| model_to_test(&entry, listed))).await
    }

    pub async fn remove(&self, name: &str) -> Result<()> {
        self.require_may_manage()?;
        if !self.engine.store.backends().delete(name).await? {
            let name = protocol::text::headline(name, 40);
            return Err(Error::NotFound(format!(
                "No backend {name:?} has been added. One from config.toml or the environment is removed there."
            )));
        }
        self.engine.audit("removed a backend and its key", name).await;
        self.engine.host.load_backends(&self.engine.store).await
    }
}

fn model_to_test(entry: &RegisteredBackend, listed: BackendStatus) -> Option<String> {
    let first = listed.models.into_iter().next().filter(|_| entry.kind.is_api());
    entry.settings.model.clone().or(listed.default_model).or(first.map(|model| model.id))
}

fn fields_set_in(table: &BackendSettings) -> Vec<&'static str> {
    let fields = [
        ("model", table.model.is_some()),
        ("context_tokens", table.context_tokens.is_some()),
        ("images", table.images.is_some()),
        ("headers", !table.headers.is_empty()),
        ("prices", !table.prices.is_empty()),
    ];
    fields.into_iter().filter(|(_, is_set)| *is_set).map(|(field, _)| field).collect()
}
