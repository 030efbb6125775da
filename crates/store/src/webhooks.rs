//! Webhooks, and the outbox of their deliveries.

use std::time::Duration;

use protocol::{
    Event, SessionState,
    webhooks::{Webhook, WebhookDelivery, WebhookEvent},
};
use sqlx::{Row, postgres::PgRow};

use crate::{
    Result, SessionTransaction,
    groups::WebhookStore,
    reads::{replace_nul, session_ids},
    time::{SqlTime, from_sql},
};

impl SessionTransaction {
    /// Queues webhook deliveries for `state`, which has just been appended as event `seq`. Nothing
    /// is queued if the session is only returning to its earlier state after a question, or has
    /// finished again without a new turn.
    pub(crate) async fn queue_deliveries(&mut self, state: &SessionState, seq: i64) -> Result<()> {
        let Some(event) = WebhookEvent::of(state) else { return Ok(()) };
        let insert = sqlx::query(
            "insert into webhook_deliveries (webhook_id, session_id, event, turn_seq)
             select w.id, s.id, $2, last.seq from webhooks w, sessions s,
                 lateral (select max(seq) as seq from events where session_id = s.id and turn is not null) last
             where s.id = $1 and not s.private and s.study_id is null and $2 = any(w.events)
               and not exists (select from events
                   where session_id = s.id and body::text like '{\"type\":\"asked\"%'
                     and seq > (select max(seq) from events where session_id = s.id and seq < $4 and body::text = $5))
               and not ($3 and exists (select from webhook_deliveries
                   where session_id = s.id and webhook_id = w.id and event = $2 and turn_seq = last.seq))",
        );
        let insert = insert
            .bind(self.summary.id.as_str())
            .bind(event.as_str())
            .bind(event == WebhookEvent::Finished)
            .bind(seq)
            .bind(serde_json::to_string(&Event::State { state: state.clone() })?);
        insert.execute(&mut *self.tx).await?;
        Ok(())
    }
}

fn read_delivery(row: &PgRow) -> Result<WebhookDelivery> {
    Ok(WebhookDelivery {
        id: row.try_get("id")?,
        webhook: row.try_get("webhook_id")?,
        session: session_ids(Vec::from_iter(row.try_get::<Option<String>, _>("session_id")?)).pop(),
        event: row.try_get("event")?,
        created_at: from_sql(row.try_get("created_at")?),
        attempts: row.try_get::<i32, _>("attempts")?.unsigned_abs(),
        delivered: row.try_get("delivered")?,
        next_at: row.try_get::<Option<SqlTime>, _>("next_at")?.map(from_sql),
        detail: row.try_get("detail")?,
    })
}

impl WebhookStore<'_> {
    /// Returns every webhook, each with its encrypted URL and secret.
    pub async fn all(self) -> Result<Vec<(Webhook, Vec<u8>)>> {
        let query = sqlx::query_as(
            "select id, origin, format, events, encrypted from webhooks order by id",
        );
        type WebhookRow = (i64, String, String, Vec<String>, Vec<u8>);
        let read = |(id, origin, format, events, encrypted): WebhookRow| {
            let events = events.iter().filter_map(|event| event.parse().ok()).collect();
            (
                Webhook {
                    id,
                    origin,
                    format: format.parse().unwrap_or_default(),
                    events,
                    secret: None,
                },
                encrypted,
            )
        };
        Ok(query.fetch_all(&self.store.pool).await?.into_iter().map(read).collect())
    }

    pub async fn add(self, webhook: &Webhook, encrypted: &[u8]) -> Result<i64> {
        let insert = sqlx::query_scalar(
            "insert into webhooks (origin, format, events, encrypted) values ($1, $2, $3, $4) returning id",
        );
        let events: Vec<&str> = webhook.events.iter().map(|event| event.as_str()).collect();
        let insert =
            insert.bind(&webhook.origin).bind(webhook.format.as_str()).bind(events).bind(encrypted);
        Ok(insert.fetch_one(&self.store.pool).await?)
    }

    pub async fn delete(self, id: i64) -> Result<()> {
        sqlx::query("delete from webhooks where id = $1")
            .bind(id)
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }

    /// Returns the newest 100 deliveries across all webhooks, including pending ones.
    pub async fn deliveries(self) -> Result<Vec<WebhookDelivery>> {
        let query = sqlx::query(
            "select *
             from webhook_deliveries order by created_at desc limit 100",
        );
        query.fetch_all(&self.store.pool).await?.iter().map(read_delivery).collect()
    }

    /// Records a test delivery, which the caller sends itself and which is never retried.
    pub async fn add_test_delivery(self, webhook: i64) -> Result<WebhookDelivery> {
        let insert = sqlx::query(
            "insert into webhook_deliveries (webhook_id, event, attempts, next_at) values ($1, 'test', 1, null)
             returning *",
        );
        read_delivery(&insert.bind(webhook).fetch_one(&self.store.pool).await?)
    }

    /// Records `reason` on the due deliveries to `webhook` that have not been attempted yet.
    pub async fn explain_waiting_deliveries(self, webhook: i64, reason: &str) -> Result<()> {
        let update = sqlx::query(
            "update webhook_deliveries set detail = $2 where webhook_id = $1 and next_at <= now() and detail = ''",
        );
        update.bind(webhook).bind(reason).execute(&self.store.pool).await?;
        Ok(())
    }

    /// Takes up to `limit` of a webhook's due deliveries. If this process dies, they are due again after `lease`.
    pub async fn take_deliveries(
        self,
        webhook: i64,
        limit: usize,
        lease: Duration,
    ) -> Result<Vec<WebhookDelivery>> {
        let update = sqlx::query(
            "update webhook_deliveries set attempts = attempts + 1, next_at = now() + $1 * interval '1 second'
             where id in (select id from webhook_deliveries where webhook_id = $2 and next_at <= now()
                          order by next_at limit $3 for update skip locked)
             returning *",
        );
        update
            .bind(lease.as_secs_f64())
            .bind(webhook)
            .bind(limit as i64)
            .fetch_all(&self.store.pool)
            .await?
            .iter()
            .map(read_delivery)
            .collect()
    }

    /// Stores the result of a delivery attempt, and deletes finished deliveries that are over 30
    /// days old.
    pub async fn record_attempt(
        self,
        delivery: &WebhookDelivery,
        retry_after: Option<Duration>,
    ) -> Result<()> {
        let update = sqlx::query(
            "with swept as (delete from webhook_deliveries where next_at is null and id <> $1 and created_at < now() - interval '30 days')
             update webhook_deliveries set delivered = $2, detail = $3, next_at = now() + $4 * interval '1 second' where id = $1",
        );
        let update =
            update.bind(&delivery.id).bind(delivery.delivered).bind(replace_nul(&delivery.detail));
        update.bind(retry_after.map(|wait| wait.as_secs_f64())).execute(&self.store.pool).await?;
        Ok(())
    }
}
