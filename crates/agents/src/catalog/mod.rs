//! The table of model prices and context sizes. A table is bundled with the program, and a newer
//! one can replace it at run time.

mod models_dev;
mod services;

use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use jiff::{
    Timestamp,
    civil::{Date, Weekday},
    tz::TimeZone,
};
use protocol::{ModelInfo, Price};
use serde::{Deserialize, Serialize};

pub use self::services::HostedProvider;

/// The providers that train their own models. Their closed-weight models cost the same behind any
/// proxy.
const MODEL_VENDORS: [&str; 4] = ["anthropic", "openai", "google", "xai"];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PriceTable {
    pub source: String,
    #[serde(default)]
    license: String,
    /// The date on which the table's prices were current.
    pub date: Date,
    /// Each provider's models are listed newest first.
    models: Vec<Arc<ModelCatalogEntry>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ModelCatalogEntry {
    provider: String,
    pub id: String,
    pub context: u64,
    pub output: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub images: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    open_weights: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    deprecated: bool,
    /// The date from which the provider no longer serves the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retires: Option<Date>,
    #[serde(flatten)]
    rates: TieredPrice,
    /// The price changes that the provider has announced for the model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changes: Vec<PriceChange>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct TieredPrice {
    price: Price,
    /// Pairs of a token threshold and a price. The price applies to the whole of a request that has
    /// more input tokens than the threshold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tiers: Vec<(u64, Price)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct PriceChange {
    from: Date,
    #[serde(flatten)]
    rates: TieredPrice,
}

static BUNDLED: LazyLock<Arc<PriceTable>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("models.json")).expect("the bundled table is valid")
});
static REFRESHED: RwLock<Option<Arc<PriceTable>>> = RwLock::new(None);

impl PriceTable {
    /// Returns the price table in use: the refreshed one if installed, or else the bundled one.
    pub fn current() -> Arc<Self> {
        let refreshed = REFRESHED.read().unwrap_or_else(PoisonError::into_inner);
        refreshed.clone().unwrap_or_else(|| BUNDLED.clone())
    }

    /// Makes this price table the one in use, unless the table that is bundled with the program is
    /// newer, as after an upgrade.
    pub fn install(self) {
        let table = (self.date >= BUNDLED.date).then(|| Arc::new(self.merged_with(&BUNDLED)));
        *REFRESHED.write().unwrap_or_else(PoisonError::into_inner) = table;
    }

    /// Reads models.dev's `api.json`, or a table that modelrunner printed. The error names the cause.
    pub fn parse(text: &str) -> Result<Self, String> {
        let json: serde_json::Value =
            serde_json::from_str(text).map_err(|error| format!("it is not JSON ({error})"))?;
        let table: Self = if json["models"].is_array() {
            serde_json::from_value(json).map_err(|error| error.to_string())?
        } else {
            models_dev::table(&json, today())
        };
        if table.models.is_empty() {
            return Err("it has no prices of any provider that modelrunner knows".to_owned());
        }
        if table.date < BUNDLED.date {
            return Err(format!("it is older than this release's own table of {}", BUNDLED.date));
        }
        match table.models.iter().find(|model| !model.prices().all(Price::is_valid)) {
            Some(model) => Err(format!("a price of {} is below 0", model.id)),
            None => Ok(table),
        }
    }

    pub fn age_in_days(&self) -> i32 {
        (today() - self.date).get_days()
    }

    pub fn model_count(&self) -> usize {
        self.models.len()
    }

    /// Adds the information from `older` that models.dev lacks: further models, retirement dates,
    /// and announced changes to prices that have not changed yet.
    fn merged_with(mut self, older: &Self) -> Self {
        for old in &older.models {
            let is_same = |new: &&mut Arc<ModelCatalogEntry>| {
                new.provider == old.provider && new.id == old.id
            };
            let Some(new) = self.models.iter_mut().find(is_same) else {
                self.models.push(old.clone());
                continue;
            };
            let new = Arc::make_mut(new);
            new.retires = new.retires.or(old.retires);
            if new.changes.is_empty() && new.rates.price.output == old.rates.price.output {
                new.changes.clone_from(&old.changes);
            }
        }
        self
    }
}

fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

/// Returns the models that `provider` still offers, newest first.
pub(crate) fn current(provider: &str) -> Vec<Arc<ModelCatalogEntry>> {
    let is_offered = |model: &&Arc<ModelCatalogEntry>| {
        model.provider == provider && !model.deprecated && !model.is_retired()
    };
    PriceTable::current().models.iter().filter(is_offered).cloned().collect()
}

pub(crate) fn current_ids(provider: &str) -> Vec<String> {
    current(provider).iter().map(|model| model.id.clone()).collect()
}

pub(crate) fn current_infos(provider: &str) -> Vec<ModelInfo> {
    current(provider).iter().map(|model| model.info()).collect()
}

/// Returns the context size of a closed-weight model from one of the `MODEL_VENDORS`.
pub fn context_tokens(model: &str) -> Option<u64> {
    find(None, model)?.context_tokens()
}

/// Finds a provider's model. With no `provider`, only the closed-weight models of the
/// `MODEL_VENDORS` are searched.
pub(crate) fn find(provider: Option<&str>, id: &str) -> Option<Arc<ModelCatalogEntry>> {
    let is_offered = |model: &&Arc<ModelCatalogEntry>| match provider {
        Some(provider) => model.provider == provider,
        None => MODEL_VENDORS.contains(&&*model.provider) && !model.open_weights,
    };
    let table = PriceTable::current();
    let id = id.trim_start_matches("models/");
    let named = |id: &str| table.models.iter().filter(is_offered).find(|model| model.id == id);
    named(id).or_else(|| named(undated(id))).cloned()
}

/// Returns `id` without an ending such as `-20251001` or `-2025-10-01`.
pub(crate) fn undated(id: &str) -> &str {
    let is_date = |date: &str| {
        date.chars().all(|c| c.is_ascii_digit() || c == '-') && date.replace('-', "").len() == 8
    };
    let start =
        id.match_indices("-20").map(|(index, _)| index).find(|index| is_date(&id[*index..]));
    &id[..start.unwrap_or(id.len())]
}

impl ModelCatalogEntry {
    pub fn price(&self, request_tokens: u64) -> Price {
        self.price_at(Timestamp::now(), request_tokens)
    }

    fn price_at(&self, time: Timestamp, request_tokens: u64) -> Price {
        let time = TimeZone::UTC.to_datetime(time);
        let changes = self.changes.iter().filter(|change| change.from <= time.date());
        let rates = changes.max_by_key(|change| change.from).map_or(&self.rates, |it| &it.rates);
        let tiers = rates.tiers.iter().filter(|(size, _)| request_tokens > *size);
        let price = tiers.max_by_key(|(size, _)| *size).map_or(rates.price, |(_, price)| *price);

        // DeepSeek charges double on weekdays from 01:00 to 04:00 and from 06:00 to 10:00 UTC. A
        // call is priced when it ends, so each period is extended by 30 minutes, which is a turn's
        // default time limit.
        let is_weekday = !matches!(time.weekday(), Weekday::Saturday | Weekday::Sunday);
        let minute = i32::from(time.hour()) * 60 + i32::from(time.minute());
        let is_peak = is_weekday && matches!(minute, 60..270 | 360..630);
        if self.provider == "deepseek" && is_peak { price.times(2.0) } else { price }
    }

    fn prices(&self) -> impl Iterator<Item = &Price> {
        let all = [&self.rates].into_iter().chain(self.changes.iter().map(|change| &change.rates));
        all.flat_map(|rates| rates.tiers.iter().map(|(_, price)| price).chain([&rates.price]))
    }

    /// Returns the size of the model's context, or `None` if the table does not give it.
    pub fn context_tokens(&self) -> Option<u64> {
        (self.context > 0).then_some(self.context)
    }

    pub fn is_retired(&self) -> bool {
        self.retires.is_some_and(|day| day <= today())
    }

    pub fn info(&self) -> ModelInfo {
        ModelInfo {
            id: self.id.clone(),
            context_tokens: self.context_tokens(),
            price: Some(self.price(0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use protocol::BackendKind;

    use super::*;

    fn output_price(model: &ModelCatalogEntry, time: &str) -> f64 {
        model.price_at(time.parse().unwrap(), 0).output
    }

    #[test]
    fn each_providers_default_model_is_a_current_one() {
        for service in BackendKind::ALL.iter().filter_map(|kind| HostedProvider::of(*kind)) {
            let Some(model) = service.default_model else { continue };
            assert!(current_ids(service.provider).contains(&model.to_owned()), "{model}");
        }
    }

    #[test]
    fn a_model_is_found_under_its_dated_name() {
        let closed = current("openai").remove(0);
        for name in [format!("{}-2026-01-31", closed.id), format!("{}-20260131", closed.id)] {
            assert_eq!(find(None, &name).unwrap().id, closed.id);
        }
        assert!(find(None, &format!("{}-2026", closed.id)).is_none());
    }

    #[test]
    fn an_open_model_is_found_only_at_its_provider() {
        assert!(find(None, "openai/gpt-oss-120b").is_none());
        assert!(find(Some("groq"), "openai/gpt-oss-120b").is_some());
    }

    #[test]
    fn a_long_request_has_its_tiers_price() {
        let price = |input| Price { input, ..Price::default() };
        let rates =
            TieredPrice { price: price(1.0), tiers: vec![(10, price(2.0)), (20, price(3.0))] };
        let model = ModelCatalogEntry { rates, ..ModelCatalogEntry::default() };
        assert_eq!([10, 11, 21].map(|tokens| model.price(tokens).input), [1.0, 2.0, 3.0]);
    }

    #[test]
    fn an_announced_price_applies_from_its_date() {
        let flash = find(None, "gemini-3.8-flash").unwrap();
        assert_eq!(output_price(&flash, "2026-12-31T23:59:59Z"), 3.75);
        assert_eq!(output_price(&flash, "2027-01-01T00:00:00Z"), 7.5);
    }

    #[test]
    fn deepseek_costs_double_in_its_peak_hours() {
        let flash = find(Some("deepseek"), "deepseek-flash").unwrap();
        let times = ["2026-12-31T02:00:00Z", "2026-12-31T12:00:00Z", "2027-01-02T02:00:00Z"];
        assert_eq!(times.map(|time| output_price(&flash, time)), [1.2, 0.6, 0.6]);
    }

    #[test]
    fn a_retired_model_keeps_its_price_and_is_not_offered() {
        assert!(find(None, "gemini-2.5-flash").is_some());
        assert!(!current_ids("google").contains(&"gemini-2.5-flash".to_owned()));
    }

    #[test]
    fn a_refreshed_table_keeps_an_announced_change_until_the_price_moves() {
        for (listed, next_year) in [(3.75, 7.5), (6.0, 6.0)] {
            let cost = serde_json::json!({"input": 1, "output": listed});
            let source =
                serde_json::json!({"google": {"models": {"gemini-3.8-flash": {"cost": cost}}}});
            let table = models_dev::table(&source, today()).merged_with(&BUNDLED);
            assert_eq!(output_price(&table.models[0], "2027-01-02T00:00:00Z"), next_year);
            assert_eq!(table.model_count(), BUNDLED.model_count());
        }
    }
}
