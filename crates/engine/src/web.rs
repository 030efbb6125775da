//! The search service, and the reading of web pages that people attach as context.

use std::{net::IpAddr, sync::PoisonError};

use agents::{EnvVariables, ProviderSearch};
use futures::future::try_join_all;
use lookups::{PrivateAddresses, SearchService};
use protocol::{Document, InvalidInput, SearchServiceKind, Seat, text::headline};
use serde::Deserialize;
use store::{Store, StoredSearchService};
use url::Url;

use crate::{
    BackendManager, Config, Engine, Result, SharedEngineState,
    backends::{SecretCipher, validate_address, validate_key},
    networks::IpRanges,
};

/// The maximum number of addresses that one request may attach.
const MAX_ATTACHED_PAGES: usize = 20;

/// The `[web]` table of `config.toml`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WebSettings {
    search: Option<SearchServiceKind>,
    base_url: Option<String>,
    api_key_env: Option<String>,
    /// The private addresses whose pages may be read. Public addresses are always allowed.
    allow: IpRanges,
    /// The service that these settings describe, or why it cannot be used.
    #[serde(skip)]
    service: Option<Result<SearchService, String>>,
}

impl WebSettings {
    /// Completes the settings with the service's key, which is removed from `env` so that no seat
    /// inherits it.
    pub fn take_key(&mut self, env: &mut EnvVariables) {
        let Some(kind) = self.search else { return };
        let variable = self
            .api_key_env
            .clone()
            .unwrap_or_else(|| format!("{}_API_KEY", kind.as_str().to_uppercase()));
        let service = SearchService::new(kind, self.base_url.as_deref(), env.take(&variable));
        let advice = match kind {
            SearchServiceKind::Searxng => "Set web.base_url in config.toml.".to_owned(),
            _ => format!("Set {variable}, or correct [web] in config.toml."),
        };
        self.service = Some(service.map_err(|reason| format!("{reason} {advice}")));
    }
}

/// How one seat searches the web.
pub(crate) enum SeatSearch {
    Service(SearchService),
    Provider(ProviderSearch),
}

/// The search service as the Models page shows it.
#[derive(Debug, Clone)]
pub struct SearchServiceDescription {
    /// Where queries go, or why the service cannot be used.
    pub status: Result<String, String>,
    pub is_in_config: bool,
}

/// Returns the associated data with which the service's key is encrypted. It includes the address,
/// so that editing the row cannot redirect the key to another server.
fn key_purpose(record: &StoredSearchService) -> String {
    format!("search service {} {}", record.kind, record.base_url.as_deref().unwrap_or_default())
}

impl Config {
    /// Downloads a page for a seat or for a request. `is_typed` is whether the user wrote the address
    /// in a command on this machine, in which case it may be a private one.
    pub(crate) async fn fetch_page(&self, url: Url, is_typed: bool) -> Result<Document, String> {
        let is_allowed = |address: IpAddr| self.web.allow.contains(address);
        let private = PrivateAddresses {
            is_allowed: &is_allowed,
            typed_origin: is_typed.then(|| url.origin()),
        };
        lookups::fetch_page(url, &private, &self.limits).await
    }

    /// Reads the page at `address` as context. `is_typed` is as for [`Self::fetch_page`].
    pub async fn read_page(&self, address: &str, is_typed: bool) -> Result<Document, InvalidInput> {
        let url = lookups::canonical_address(address)
            .map_err(|reason| InvalidInput::new("context", reason))?;
        let unreadable = |reason| {
            InvalidInput::new(
                "context",
                format!("{} cannot be read. {reason}", headline(address, 200)),
            )
        };
        self.fetch_page(url, is_typed).await.map_err(unreadable)
    }
}

impl SharedEngineState {
    pub(crate) async fn load_search_service(&self, store: &Store) -> Result<()> {
        let service = store.backends().search_service().await?.map(|record| {
            let decrypt = |key| SecretCipher(&self.config).decrypt(key, &key_purpose(&record));
            let locked = || format!("The search service's key cannot be decrypted. Enter it again under Settings, Models, or {}.", SecretCipher::advice());
            let key = record.encrypted_key.as_deref().map(|key| decrypt(key).ok_or_else(locked)).transpose()?;
            SearchService::new(record.kind.parse()?, record.base_url.as_deref(), key)
        });
        *self.stored_search_service.lock().unwrap_or_else(PoisonError::into_inner) = service;
        Ok(())
    }

    /// Returns the service in `config.toml` or else the stored one, or why it cannot be used.
    pub(crate) fn search_service(&self) -> Option<Result<SearchService, String>> {
        let stored =
            || self.stored_search_service.lock().unwrap_or_else(PoisonError::into_inner).clone();
        self.config.web.service.clone().or_else(stored)
    }

    /// Returns how `seat` searches, or `None` if it cannot. If a service is set up but unusable,
    /// queries are not sent to the provider instead, which the operator may have meant to avoid.
    pub(crate) fn search_of(&self, seat: &Seat) -> Option<SeatSearch> {
        match self.search_service() {
            Some(service) => service.ok().map(SeatSearch::Service),
            None => self
                .backends
                .get(&seat.agent.backend)
                .ok()?
                .provider_search()
                .map(SeatSearch::Provider),
        }
    }
}

impl Engine {
    /// Reads the page at a public address as a document.
    pub async fn read_page(&self, address: &str) -> Result<Document> {
        self.require_write_access()?;
        Ok(self.host.config.read_page(address, false).await?)
    }

    /// Replaces each item of `context` that is only a web address with that page.
    pub(crate) async fn attach_pages(&self, context: &mut [Document]) -> Result<()> {
        let references: Vec<usize> =
            (0..context.len()).filter(|index| context[*index].page_reference().is_some()).collect();
        if references.len() > MAX_ATTACHED_PAGES {
            let message = format!("At most {MAX_ATTACHED_PAGES} web addresses can be attached.");
            return Err(InvalidInput::new("context", message).into());
        }
        let reads: Vec<_> =
            references.iter().map(|index| self.read_page(context[*index].text.trim())).collect();
        let pages = try_join_all(reads).await?;
        for (index, page) in references.into_iter().zip(pages) {
            context[index] = page;
        }
        Ok(())
    }
}

impl BackendManager<'_> {
    pub async fn search_service(&self) -> Result<Option<SearchServiceDescription>> {
        let Engine { host, store, .. } = self.engine;
        self.engine.require_admin()?;
        host.load_search_service(store).await?;
        Ok(host.search_service().map(|service| SearchServiceDescription {
            status: service.map(|service| service.destination()),
            is_in_config: host.config.web.service.is_some(),
        }))
    }

    /// Tests a search service with one search and, if that works, stores it for every seat. Returns
    /// where queries now go.
    pub async fn set_search_service(
        &self,
        kind: SearchServiceKind,
        address: &str,
        key: &str,
    ) -> Result<String> {
        self.require_may_manage()?;
        let Engine { host, store, .. } = self.engine;
        let base_url = Some(address.trim())
            .filter(|text| !text.is_empty())
            .map(validate_address)
            .transpose()?;
        let key = Some(key.trim()).filter(|text| !text.is_empty()).map(validate_key).transpose()?;
        let service = SearchService::new(kind, base_url.as_deref(), key.map(str::to_owned));
        let service = service.map_err(|reason| InvalidInput::new("search", reason))?;
        service
            .search("modelrunner")
            .await
            .map_err(|reason| InvalidInput::new("search", reason))?;

        let mut record =
            StoredSearchService { kind: kind.to_string(), base_url, encrypted_key: None };
        record.encrypted_key = key
            .map(|key| SecretCipher(&host.config).encrypt(key, &key_purpose(&record)))
            .transpose()?;
        store.backends().put_search_service(&record).await?;
        self.engine.audit("set the search service", &service.destination()).await;
        Ok(service.destination())
    }

    pub async fn remove_search_service(&self) -> Result<()> {
        self.require_may_manage()?;
        self.engine.store.backends().delete_search_service().await?;
        self.engine.audit("removed the search service", "").await;
        Ok(())
    }
}
