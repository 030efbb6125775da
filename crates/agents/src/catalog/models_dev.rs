//! Converts models.dev's `api.json` into a price table.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use jiff::civil::Date;
use protocol::{BackendKind, Price};
use serde_json::Value;

use super::{HostedProvider, ModelCatalogEntry, PriceTable, TieredPrice};
use crate::reading::{items_of, text_of};

pub(super) fn table(source: &Value, date: Date) -> PriceTable {
    let services = BackendKind::ALL.iter().filter_map(|kind| HostedProvider::of(*kind));
    let providers: BTreeSet<&str> = services.map(|service| service.provider).collect();
    let mut models = Vec::new();
    for provider in providers {
        let mut listed =
            Vec::from_iter(source[provider]["models"].as_object().into_iter().flatten());
        listed.sort_by_key(|(id, entry)| (Reverse(text_of(&entry["release_date"])), *id));
        models.extend(listed.iter().filter_map(|(id, entry)| model(provider, id, entry)));
    }
    PriceTable {
        source: "models.dev".to_owned(),
        license: "MIT, copyright (c) models.dev".to_owned(),
        date,
        models: models.into_iter().map(Arc::new).collect(),
    }
}

/// Returns `None` for a model that has no price, or that is not for conversation.
fn model(provider: &str, id: &str, entry: &Value) -> Option<ModelCatalogEntry> {
    let modalities = &entry["modalities"];
    let writes_only_text = items_of(&modalities["output"]).iter().all(|kind| kind == "text");
    if !writes_only_text || id.contains("embed") || id.contains("guard") {
        return None;
    }
    let tiers = items_of(&entry["cost"]["tiers"]).iter();
    let tiers = tiers
        .filter(|cost| cost["tier"]["type"] == "context")
        .filter_map(|cost| Some((token_count(&cost["tier"]["size"]), price(cost)?)));
    Some(ModelCatalogEntry {
        provider: provider.to_owned(),
        id: id.to_owned(),
        context: token_count(&entry["limit"]["context"]),
        output: token_count(&entry["limit"]["output"]),
        images: items_of(&modalities["input"]).contains(&"image".into()),
        open_weights: entry["open_weights"] == true,
        deprecated: entry["status"] == "deprecated",
        rates: TieredPrice { price: price(&entry["cost"])?, tiers: tiers.collect() },
        ..ModelCatalogEntry::default()
    })
}

/// Reads a number of tokens, which a saved table may write as `1000.0`. A missing number is 0.
fn token_count(value: &Value) -> u64 {
    value.as_f64().unwrap_or_default() as u64
}

fn price(cost: &Value) -> Option<Price> {
    Some(Price {
        input: cost["input"].as_f64()?,
        output: cost["output"].as_f64()?,
        cached: cost["cache_read"].as_f64(),
        cache_write: cost["cache_write"].as_f64(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_context_size_is_read_in_either_number_form_and_is_never_zero() {
        let context = |size: Value| {
            let entry = json!({"limit": {"context": size}, "cost": {"input": 1, "output": 2}});
            model("groq", "next", &entry).unwrap().context_tokens()
        };
        assert_eq!(context(json!(1000)), Some(1000));
        assert_eq!(context(json!(1000.0)), Some(1000));
        assert_eq!(context(Value::Null), None);
    }
}
