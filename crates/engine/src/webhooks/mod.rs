//! Webhooks, which notify other programs of what happens to the team's sessions.

mod body;
mod sending;

use std::{collections::HashMap, convert::Infallible, time::Duration};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use protocol::{
    InvalidInput,
    webhooks::{NewWebhook, Webhook, WebhookDelivery, WebhookEvent},
};
use serde::Deserialize;
use tokio::{task::JoinSet, time::timeout};
use url::Url;

use self::sending::WebhookTarget;
use crate::{Engine, Error, Result, backends::vault::SecretCipher, networks::IpRanges};

const MAX_WEBHOOKS: usize = 20;
const MAX_URL_BYTES: usize = 2_000;
/// The maximum number of requests that one process has open to one receiver. The limit is per
/// receiver, so that an unresponsive one delays no other.
const MAX_IN_FLIGHT: usize = 16;
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The seconds to wait after each failed attempt to send a webhook message.
const RETRY_DELAYS_SECONDS: [u64; 7] = [5, 30, 300, 1_800, 7_200, 21_600, 57_600];

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WebhookSettings {
    /// The private addresses that webhooks may be sent to. Public addresses are always allowed.
    allow: IpRanges,
}

/// The use cases for managing webhooks and sending their deliveries.
#[derive(Clone, Copy)]
pub struct WebhookManager<'a> {
    pub(crate) engine: &'a Engine,
}

fn encryption_purpose(webhook: &Webhook) -> String {
    format!("webhook {}", webhook.origin)
}

impl WebhookManager<'_> {
    pub async fn list(&self) -> Result<Vec<Webhook>> {
        self.engine.require_admin()?;
        Ok(self
            .engine
            .store
            .webhooks()
            .all()
            .await?
            .into_iter()
            .map(|(webhook, _)| webhook)
            .collect())
    }

    pub async fn deliveries(&self) -> Result<Vec<WebhookDelivery>> {
        self.engine.require_admin()?;
        Ok(self.engine.store.webhooks().deliveries().await?)
    }

    pub async fn add(&self, NewWebhook { url, format, events }: NewWebhook) -> Result<Webhook> {
        let count = self.list().await?.len();
        let config = &self.engine.host.config;
        self.engine.require_write_access()?;
        if count >= MAX_WEBHOOKS {
            return Err(Error::Conflict(format!("A team has up to {MAX_WEBHOOKS} webhooks.")));
        }
        let url = Url::parse(url.trim()).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES
        });
        let url = url.ok_or_else(|| {
            InvalidInput::new("url", "Give the whole address, such as https://example.com/hook.")
        })?;
        let events = events.unwrap_or_else(|| WebhookEvent::ALL.to_vec());
        if events.is_empty() {
            return Err(InvalidInput::new("events", "Choose at least one event.").into());
        }
        sending::addresses(&url, &config.webhooks.allow)
            .await
            .map_err(|reason| InvalidInput::new("url", reason))?;
        let key = crate::team::secret()?;
        let secret = Some(format!("whsec_{}", BASE64_STANDARD.encode(&key)));
        let mut webhook =
            Webhook { id: 0, origin: url.origin().ascii_serialization(), format, events, secret };
        let encrypted =
            SecretCipher(config).encrypt(&format!("{key} {url}"), &encryption_purpose(&webhook))?;
        webhook.id = self.engine.store.webhooks().add(&webhook, &encrypted).await?;
        self.engine.audit("added a webhook", &webhook.origin).await;
        Ok(webhook)
    }

    async fn webhook_to_manage(&self, id: i64) -> Result<Webhook> {
        let found = self.list().await?.into_iter().find(|webhook| webhook.id == id);
        self.engine.require_write_access()?;
        found.ok_or_else(|| Error::NotFound("There is no such webhook.".to_owned()))
    }

    pub async fn remove(&self, id: i64) -> Result<()> {
        let webhook = self.webhook_to_manage(id).await?;
        self.engine.store.webhooks().delete(id).await?;
        self.engine.audit("removed a webhook", &webhook.origin).await;
        Ok(())
    }

    /// Sends a test message to the webhook immediately.
    pub async fn test(&self, id: i64) -> Result<WebhookDelivery> {
        self.webhook_to_manage(id).await?;
        self.attempt(self.engine.store.webhooks().add_test_delivery(id).await?).await
    }

    /// Sends queued webhook messages as they become due.
    pub(crate) async fn deliver_forever(&self) -> Infallible {
        let mut attempts = JoinSet::new();
        // Maps the id of each running task to the id of its webhook.
        let mut in_flight = HashMap::new();
        loop {
            let count = |webhook| in_flight.values().filter(|id| **id == webhook).count();
            // An error is ignored here, because the recovery loop reports a database that is down.
            for delivery in self.take_due(count).await.unwrap_or_default() {
                let engine = self.engine.clone();
                let webhook = delivery.webhook;
                let task = attempts.spawn(async move { engine.webhooks().attempt(delivery).await });
                in_flight.insert(task.id(), webhook);
            }
            if attempts.is_empty() {
                tokio::time::sleep(POLL_INTERVAL).await;
                continue;
            }
            let mut ended =
                timeout(POLL_INTERVAL, attempts.join_next_with_id()).await.ok().flatten();
            while let Some(task) = ended {
                in_flight.remove(&task.map_or_else(|error| error.id(), |(id, _)| id));
                ended = attempts.try_join_next_with_id();
            }
        }
    }

    /// Claims the webhook messages that are due to be sent. If this process cannot decrypt a
    /// webhook's address, that webhook's messages are left for a process that can.
    async fn take_due(&self, in_flight: impl Fn(i64) -> usize) -> Result<Vec<WebhookDelivery>> {
        let store = &self.engine.store;
        let mut due = Vec::new();
        for (webhook, encrypted) in store.webhooks().all().await? {
            let free_slots = MAX_IN_FLIGHT - in_flight(webhook.id);
            match self.target(&webhook, &encrypted) {
                Ok(_) if free_slots == 0 => {}
                Ok(_) => due.extend(
                    store
                        .webhooks()
                        .take_deliveries(webhook.id, free_slots, sending::RESPONSE_TIMEOUT * 2)
                        .await?,
                ),
                Err(reason) => {
                    store.webhooks().explain_waiting_deliveries(webhook.id, &reason).await?
                }
            }
        }
        Ok(due)
    }

    fn target(
        &self,
        webhook: &Webhook,
        encrypted: &[u8],
    ) -> std::result::Result<WebhookTarget, String> {
        let text =
            SecretCipher(&self.engine.host.config).decrypt(encrypted, &encryption_purpose(webhook));
        let target = text.and_then(|text| {
            let (key, url) = text.split_once(' ')?;
            Some(WebhookTarget { key: key.to_owned(), url: url.parse().ok()? })
        });
        target.ok_or_else(|| {
            format!(
                "Its address cannot be decrypted here. Add it again, or {}.",
                SecretCipher::advice()
            )
        })
    }

    async fn attempt(&self, mut delivery: WebhookDelivery) -> Result<WebhookDelivery> {
        let store = &self.engine.store;
        let config = &self.engine.host.config;
        let found = store
            .webhooks()
            .all()
            .await?
            .into_iter()
            .find(|(webhook, _)| webhook.id == delivery.webhook);
        let Some((webhook, encrypted)) = found else { return Ok(delivery) };
        let Some(body) = body::build(self.engine, &delivery, webhook.format).await? else {
            delivery.detail =
                "It was not sent, since its session is now private or deleted.".to_owned();
            store.webhooks().record_attempt(&delivery, None).await?;
            return Ok(delivery);
        };
        let outcome = match self.target(&webhook, &encrypted) {
            Ok(target) => target.send(&delivery.id, body, &config.webhooks.allow).await,
            Err(reason) => Err(reason),
        };
        let wait = RETRY_DELAYS_SECONDS
            .get(delivery.attempts as usize - 1)
            .filter(|_| outcome.is_err() && delivery.session.is_some());
        delivery.delivered = outcome.is_ok();
        delivery.detail = outcome.unwrap_or_else(|reason| reason);
        store
            .webhooks()
            .record_attempt(&delivery, wait.map(|seconds| Duration::from_secs(*seconds)))
            .await?;
        Ok(delivery)
    }
}
