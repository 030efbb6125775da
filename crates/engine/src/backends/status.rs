//! Reports which backends are ready, and what their models cost.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use agents::RegisteredBackend;
use futures::future::try_join_all;
use protocol::{Agent, BackendSource, BackendStatus, ModelInfo, Price, Usage};
use tokio::sync::OnceCell;

use crate::{Engine, Result, SharedEngineState, activity::backends_of};

/// How long a backend's status is cached. Fetching a status starts the backend's program or calls
/// its server, which is too slow to do for every page.
const STATUS_CACHE_DURATION: Duration = Duration::from_secs(15);

/// The time of caching, the backend that was probed, and its status once that has been fetched.
type CachedStatus = (Instant, Arc<RegisteredBackend>, Arc<OnceCell<BackendStatus>>);

#[derive(Default)]
pub(crate) struct BackendStatusCache(Mutex<HashMap<String, CachedStatus>>);

impl BackendStatusCache {
    fn slot(&self, entry: &Arc<RegisteredBackend>) -> Arc<OnceCell<BackendStatus>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|name, (cached_at, cached_entry, _)| {
            cached_at.elapsed() < STATUS_CACHE_DURATION
                && (*name != entry.name || Arc::ptr_eq(cached_entry, entry))
        });
        all.entry(entry.name.clone())
            .or_insert_with(|| (Instant::now(), entry.clone(), Arc::default()))
            .2
            .clone()
    }

    pub fn forget_all(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    pub fn forget(&self, name: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(name);
    }
}

impl SharedEngineState {
    pub fn backend_names(&self) -> Vec<String> {
        self.backends.all().iter().map(|entry| entry.name.clone()).collect()
    }

    /// Returns whether a backend could be added under `name` without replacing another.
    pub fn is_backend_name_free(&self, name: &str) -> bool {
        let is_unused = |entry: Arc<RegisteredBackend>| {
            entry.source != BackendSource::Stored && entry.kind.is_api()
        };
        self.backends.reason_name_is_taken(name, None).is_none()
            && self.backends.entry(name).ok().is_none_or(is_unused)
    }

    pub async fn backend_statuses(&self) -> Result<Vec<BackendStatus>> {
        try_join_all(self.backends.all().into_iter().map(|entry| self.status_of(entry))).await
    }

    pub(crate) async fn status_of(&self, entry: Arc<RegisteredBackend>) -> Result<BackendStatus> {
        let scratch = self.scratch()?;
        let RegisteredBackend { name, settings, .. } = &*entry;
        let fetch_status = || async {
            let mut status = entry.backend.status(&scratch).await;
            status.default_model = settings.model.clone().or(status.default_model);
            if let Some(configured) = settings
                .model
                .as_ref()
                .filter(|configured| status.models.iter().all(|model| model.id != **configured))
            {
                status.models.insert(
                    0,
                    ModelInfo {
                        price: entry.backend.price(Some(configured), 0),
                        context_tokens: agents::context_tokens(configured),
                        ..ModelInfo::named(configured)
                    },
                );
            }
            if !status.ready {
                status.models.clear();
            }
            for model in &mut status.models {
                let agent = Agent { model: Some(model.id.clone()), ..Agent::on(name) };
                model.price = self.configured_price(&agent).or(model.price);
                model.context_tokens =
                    settings.context_tokens.map(|tokens| tokens as u64).or(model.context_tokens);
            }
            BackendStatus {
                name: name.clone(),
                kind: Some(entry.kind.to_string()),
                source: Some(entry.source),
                ..status
            }
        };
        Ok(self.statuses.slot(&entry).get_or_init(fetch_status).await.clone())
    }

    /// Returns `agent` with its backend's configured default model, if it names no model itself.
    pub(crate) fn with_default_model(&self, agent: &Agent) -> Agent {
        let model = agent.model.clone().or_else(|| self.backends.settings(&agent.backend).model);
        Agent { model, ..agent.clone() }
    }

    /// Returns the price that the user has set for `agent`, in `[prices]` or in its backend's
    /// settings.
    fn configured_price(&self, agent: &Agent) -> Option<Price> {
        let prices = self.backends.settings(&agent.backend).prices;
        let model_price = agent.model.as_ref().and_then(|model| prices.get(model));
        self.config.price(agent).or(model_price).or(prices.get("*")).copied()
    }

    /// Returns the price that the user has set for `agent`, or else the one in the price table.
    pub(crate) fn price(&self, agent: &Agent, request_tokens: u64) -> Option<Price> {
        let agent = self.with_default_model(agent);
        let bundled = || {
            self.backends.get(&agent.backend).ok()?.price(agent.model.as_deref(), request_tokens)
        };
        self.configured_price(&agent).or_else(bundled)
    }

    /// Returns a call's cost in dollars. The user's configured price takes precedence, then the
    /// cost that the backend reported, then the price table. `used` is the model that the backend
    /// says it used.
    pub(crate) fn cost(
        &self,
        agent: &Agent,
        used: Option<String>,
        usage: &Usage,
        requests: u64,
    ) -> Option<f64> {
        let named = Some(self.with_default_model(agent))
            .filter(|agent| agent.model.is_some() || used.is_none());
        let used = used.map(|model| Agent { model: Some(model), ..agent.clone() });
        let mut agents = named.iter().chain(&used);
        let configured_cost = agents
            .clone()
            .find_map(|agent| self.configured_price(agent))
            .map(|price| price.of(usage));
        let bundled = || {
            Some(
                agents
                    .find_map(|agent| self.price(agent, usage.input_tokens / requests))?
                    .of(usage),
            )
        };
        configured_cost.or(usage.cost_usd).or_else(bundled)
    }
}

impl Engine {
    /// Returns the status of each backend. A backend that only a worker on another machine has is
    /// reported as ready.
    pub async fn backend_statuses(&self) -> Result<Vec<BackendStatus>> {
        self.viewer()?;
        self.host.load_backends(&self.store).await?;
        let mut statuses = self.host.backend_statuses().await?;
        let own_home = store::home_need(&self.host.id()?);
        let workers = self.store.workers().all().await?;
        for worker in workers.into_iter().filter(|worker| !worker.offers.contains(&own_home)) {
            for name in backends_of(&worker) {
                let remote_status =
                    BackendStatus::ready(&name, format!("on the worker {}", worker.name));
                match statuses.iter_mut().find(|status| status.name == name) {
                    Some(status) if status.ready => {}
                    Some(status) => {
                        *status = BackendStatus {
                            kind: status.kind.take(),
                            source: status.source,
                            ..remote_status
                        }
                    }
                    None => statuses.push(remote_status),
                }
            }
        }
        Ok(statuses)
    }
}
