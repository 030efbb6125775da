//! Loads and replaces the price table. A new table is stored in the database, so that every process
//! uses it.

use std::time::Duration;

use agents::PriceTable;
use protocol::{InvalidInput, PriceTableStatus, ReplacePriceTableRequest};
use store::Store;

use super::BackendManager;
use crate::{Error, Result, SharedEngineState};

const DEFAULT_PRICES_URL: &str = "https://models.dev/api.json";
const FETCH_TIMEOUT: Duration = Duration::from_secs(60);
const OLD_AFTER_DAYS: i32 = 60;

impl SharedEngineState {
    /// Loads the stored price table, if it differs from the one that this process last loaded.
    pub(super) async fn load_prices(&self, store: &Store) -> Result<()> {
        let mut loaded = self.price_table_digest.lock().await;
        if let Some((digest, body)) = store.backends().price_table_if_changed(&loaded).await? {
            *loaded = digest;
            if let Ok(table) = serde_json::from_str::<PriceTable>(&body) {
                table.install();
                self.statuses.forget_all();
            }
        }
        Ok(())
    }

    pub fn price_table_status(&self) -> PriceTableStatus {
        let table = PriceTable::current();
        PriceTableStatus {
            source: table.source.clone(),
            date: table.date,
            models: table.model_count(),
            is_old: table.age_in_days() > OLD_AFTER_DAYS,
        }
    }

    async fn fetch_prices(&self) -> std::result::Result<String, String> {
        let url = self.config.env.get("MODELRUNNER_PRICES_URL").unwrap_or(DEFAULT_PRICES_URL);
        let failed = |error: &dyn std::error::Error| {
            format!(
                "{url} cannot be read: {}. Download it elsewhere, and load it with `modelrunner backends prices refresh --file FILE`.",
                sandbox::root_cause(error)
            )
        };
        let client = sandbox::http_client(url).map_err(|error| failed(&error))?;
        let fetch = async {
            client.get(url).timeout(FETCH_TIMEOUT).send().await?.error_for_status()?.text().await
        };
        fetch.await.map_err(|error| failed(&error))
    }
}

impl BackendManager<'_> {
    pub async fn price_status(&self) -> Result<PriceTableStatus> {
        self.engine.viewer()?;
        self.engine.host.load_prices(&self.engine.store).await?;
        Ok(self.engine.host.price_table_status())
    }

    /// Returns the price table in use, as JSON with one model on each line. The JSON can be edited
    /// and loaded again.
    pub fn export_prices(&self) -> String {
        let json = serde_json::to_string(&PriceTable::current()).unwrap_or_default();
        json.replace("{\"provider\"", "\n{\"provider\"")
    }

    pub async fn refresh_prices(
        &self,
        refresh: ReplacePriceTableRequest,
    ) -> Result<PriceTableStatus> {
        self.require_may_manage()?;
        let host = &self.engine.host;
        let text = match refresh.table {
            Some(text) => text,
            None => host.fetch_prices().await.map_err(Error::Unavailable)?,
        };
        let table = crate::driver::off_thread(move || PriceTable::parse(&text)).await.map_err(
            |reason| {
                let message =
                    format!("That price table cannot be used: {reason}. The prices are unchanged.");
                InvalidInput::new("table", message)
            },
        )?;
        let body = serde_json::json!(table).to_string();
        self.engine.store.backends().put_price_table(&crate::digest(&body), &body).await?;
        self.engine.audit("replaced the price table", &table.date.to_string()).await;
        host.load_prices(&self.engine.store).await?;
        Ok(host.price_table_status())
    }
}
