//! Which backends are ready, and what their models cost.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use agents::Entry;
use futures::future::try_join_all;
use protocol::{Agent, BackendSource, BackendStatus, ModelInfo, Price, Usage};
use tokio::sync::OnceCell;

use crate::{Engine, Host, Result, activity::backends_of};

/// Looking at a backend starts its program or calls its server, which is too slow for every page.
const STATUS_KEPT: Duration = Duration::from_secs(15);

type Look = (Instant, Arc<Entry>, Arc<OnceCell<BackendStatus>>);

#[derive(Default)]
pub(crate) struct Statuses(Mutex<HashMap<String, Look>>);

impl Statuses {
    fn slot(&self, entry: &Arc<Entry>) -> Arc<OnceCell<BackendStatus>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|name, (at, known, _)| {
            at.elapsed() < STATUS_KEPT && (*name != entry.name || Arc::ptr_eq(known, entry))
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

impl Host {
    pub fn backend_names(&self) -> Vec<String> {
        self.backends.all().iter().map(|entry| entry.name.clone()).collect()
    }

    /// Whether a backend could be added under `name` without taking another's place.
    pub fn is_backend_name_free(&self, name: &str) -> bool {
        let is_unused =
            |entry: Arc<Entry>| entry.source != BackendSource::Stored && entry.kind.is_api();
        self.backends.reason_name_is_taken(name, None).is_none()
            && self.backends.entry(name).ok().is_none_or(is_unused)
    }

    pub async fn backend_statuses(&self) -> Result<Vec<BackendStatus>> {
        try_join_all(self.backends.all().into_iter().map(|entry| self.status_of(entry))).await
    }

    pub(crate) async fn status_of(&self, entry: Arc<Entry>) -> Result<BackendStatus> {
        let scratch = self.scratch()?;
        let Entry { name, settings, .. } = &*entry;
        let look = || async {
            let mut status = entry.backend.status(&scratch).await;
            status.default_model = settings.model.clone().or(status.default_model);
            if let Some(own) =
                settings.model.as_ref().filter(|own| status.models.iter().all(|it| it.id != **own))
            {
                status.models.insert(
                    0,
                    ModelInfo {
                        price: entry.backend.price(Some(own), 0),
                        context_tokens: agents::context_tokens(own),
                        ..ModelInfo::named(own)
                    },
                );
            }
            status.models.truncate(if status.ready { usize::MAX } else { 0 });
            for model in &mut status.models {
                let agent = Agent { model: Some(model.id.clone()), ..Agent::on(name) };
                model.price = self.own_price(&agent).or(model.price);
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
        Ok(self.statuses.slot(&entry).get_or_init(look).await.clone())
    }

    /// `agent`, with its backend's default model from the settings if it names none.
    pub(crate) fn with_default_model(&self, agent: &Agent) -> Agent {
        let model = agent.model.clone().or_else(|| self.backends.settings(&agent.backend).model);
        Agent { model, ..agent.clone() }
    }

    /// The price that the user has set for `agent`, in `[prices]` or with its backend.
    fn own_price(&self, agent: &Agent) -> Option<Price> {
        let prices = self.backends.settings(&agent.backend).prices;
        let of_model = agent.model.as_ref().and_then(|model| prices.get(model));
        self.config.price(agent).or(of_model).or(prices.get("*")).copied()
    }

    /// The price that the user has set, or else the one in the price table.
    pub(crate) fn price(&self, agent: &Agent, request_tokens: u64) -> Option<Price> {
        let agent = self.with_default_model(agent);
        let bundled = || {
            self.backends.get(&agent.backend).ok()?.price(agent.model.as_deref(), request_tokens)
        };
        self.own_price(&agent).or_else(bundled)
    }

    /// A call's cost by the user's own price, or else as the backend reported it, or else by the price
    /// table. `used` is the model that the backend says it used.
    pub(crate) fn cost(
        &self,
        agent: &Agent,
        used: Option<String>,
        usage: &Usage,
        requests: u64,
    ) -> Option<f64> {
        let named =
            Some(self.with_default_model(agent)).filter(|it| it.model.is_some() || used.is_none());
        let used = used.map(|model| Agent { model: Some(model), ..agent.clone() });
        let mut agents = named.iter().chain(&used);
        let set =
            agents.clone().find_map(|agent| self.own_price(agent)).map(|price| price.of(usage));
        let bundled = || {
            Some(
                agents
                    .find_map(|agent| self.price(agent, usage.input_tokens / requests))?
                    .of(usage),
            )
        };
        set.or(usage.cost_usd).or_else(bundled)
    }
}

impl Engine {
    /// This machine's backends, with those that only a worker elsewhere has counted as ready.
    pub async fn backend_statuses(&self) -> Result<Vec<BackendStatus>> {
        self.viewer()?;
        self.host.load_backends(&self.store).await?;
        let mut statuses = self.host.backend_statuses().await?;
        let own_home = store::home_need(&self.host.id()?);
        let workers = self.store.workers().await?;
        for worker in workers.into_iter().filter(|worker| !worker.offers.contains(&own_home)) {
            for name in backends_of(&worker) {
                let there = BackendStatus::ready(&name, format!("on the worker {}", worker.name));
                match statuses.iter_mut().find(|status| status.name == name) {
                    Some(status) if status.ready => {}
                    Some(status) => {
                        *status = BackendStatus {
                            kind: status.kind.take(),
                            source: status.source,
                            ..there
                        }
                    }
                    None => statuses.push(there),
                }
            }
        }
        Ok(statuses)
    }
}
