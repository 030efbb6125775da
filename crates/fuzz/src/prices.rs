//! The fuzz target for tables of prices, and for the prices that users type.

use agents::PriceTable;
use protocol::Price;
use serde_json::Value;

/// Asserts that no price that is accepted is negative, and that each is read back after an export.
pub fn prices(text: &str) {
    if let Ok((model, Some(price))) = Price::parse_entry(text) {
        assert!(price.is_valid());
        let (same_model, again) = Price::parse_entry(&price.format_entry(&model)).unwrap();
        assert_eq!(same_model, model);
        assert_eq!(again.unwrap().format_entry(&model), price.format_entry(&model));
    }
    let Ok(table) = PriceTable::parse(text) else { return };
    let exported = serde_json::to_value(&table).unwrap();
    assert!(!has_negative_number(&exported));
    let again = PriceTable::parse(&exported.to_string()).unwrap();
    assert!(again.model_count() == table.model_count() && again.date == table.date);
    assert!(table.model_count() > 0);
}

fn has_negative_number(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_negative_number),
        Value::Object(fields) => fields.values().any(has_negative_number),
        _ => value.as_f64().is_some_and(|number| number < 0.0),
    }
}
