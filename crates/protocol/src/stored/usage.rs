use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::{duration, grouped, headline};

/// The tokens, cost and time that one model call used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// The number of input tokens, including cached ones.
    pub input_tokens: u64,
    /// The part of the input that was read from the provider's cache.
    pub cached_tokens: u64,
    /// The part of the input that was written to the cache, for providers that charge extra for
    /// that.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    /// The number of output tokens, including any thinking.
    pub output_tokens: u64,
    /// The call's cost. Absent if the model's price is not known.
    pub cost_usd: Option<f64>,
    pub millis: u64,
    /// Whether the token counts were estimated from the length of the text, because the backend
    /// reported none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Usage {
    /// Adds the counts and the cost of another request in the same call.
    pub fn add(&mut self, other: &Self) {
        self.input_tokens += other.input_tokens;
        self.cached_tokens += other.cached_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.output_tokens += other.output_tokens;
        if let Some(cost) = other.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// A model's price, in US dollars per million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// The price of input that is read from the cache. The default is `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached: Option<f64>,
    /// The price of input that is written to the cache. The default is `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
}

impl Price {
    /// The price that budgets and caps assume for a model whose price is unknown. The rates are the
    /// list price of the providers' most expensive general-purpose models.
    pub const ASSUMED: Self = Self { input: 10.0, output: 50.0, cached: None, cache_write: None };

    pub fn is_valid(&self) -> bool {
        let rates = [Some(self.input), Some(self.output), self.cached, self.cache_write];
        rates.into_iter().flatten().all(|rate| rate.is_finite() && rate >= 0.0)
    }

    pub fn times(self, factor: f64) -> Self {
        Self {
            input: self.input * factor,
            output: self.output * factor,
            cached: self.cached.map(|rate| rate * factor),
            cache_write: self.cache_write.map(|rate| rate * factor),
        }
    }

    /// Parses `[MODEL=]INPUT,OUTPUT[,CACHED[,CACHE_WRITE]]`. The model defaults to `*`. An entry
    /// with a model and no numbers gives the price `None`.
    pub fn parse_entry(text: &str) -> Result<(String, Option<Self>), String> {
        let (model, rates) = text.rsplit_once('=').unwrap_or(("*", text));
        let model = model.trim().to_owned();
        let rate = |rate: &str| rate.trim().trim_start_matches('$').parse::<f64>().ok();
        let price = match rates.split(',').map(rate).collect::<Option<Vec<f64>>>().as_deref() {
            _ if rates.trim().is_empty() => return Ok((model, None)),
            Some([input, output, rest @ ..]) if rest.len() <= 2 => Some(Self {
                input: *input,
                output: *output,
                cached: rest.first().copied(),
                cache_write: rest.get(1).copied(),
            }),
            _ => None,
        };
        match price.filter(Self::is_valid) {
            Some(price) if !model.is_empty() => Ok((model, Some(price))),
            _ => Err(format!(
                "{:?} is not a price. Write the dollars for a million input and output tokens, like `2, 10` or `my-model = 2, 10`.",
                headline(text, 60)
            )),
        }
    }

    /// Formats the price in the syntax that [`Self::parse_entry`] reads.
    pub fn format_entry(&self, model: &str) -> String {
        let cached = self.cached.or(self.cache_write.map(|_| self.input));
        let rates = [Some(self.input), Some(self.output), cached, self.cache_write];
        let rates: Vec<String> = rates.iter().flatten().map(f64::to_string).collect();
        let name = if model == "*" { String::new() } else { format!("{model} = ") };
        name + &rates.join(", ")
    }

    /// Returns the cost of `usage` at this price, in US dollars.
    pub fn of(&self, usage: &Usage) -> f64 {
        let Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens, .. } = *usage;
        let parts = [
            (
                input_tokens.saturating_sub(cached_tokens).saturating_sub(cache_write_tokens),
                self.input,
            ),
            (cached_tokens, self.cached.unwrap_or(self.input)),
            (cache_write_tokens, self.cache_write.unwrap_or(self.input)),
            (output_tokens, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
    }
}

/// The total usage of several model calls, including how many of them had no known price.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spend {
    pub calls: u32,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub millis: u64,
    /// The cost of the calls that have a price; absent if none has.
    pub cost_usd: Option<f64>,
    pub unpriced_calls: u32,
    /// The cost that budgets and caps assume for the unpriced calls, at a deliberately high rate.
    #[serde(default)]
    pub assumed_usd: f64,
    pub estimated: bool,
}

impl Spend {
    pub fn add(&mut self, usage: &Usage) {
        self.join(&usage.into());
    }

    pub fn join(&mut self, other: &Self) {
        self.calls += other.calls;
        self.unpriced_calls += other.unpriced_calls;
        self.assumed_usd += other.assumed_usd;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.millis = self.millis.saturating_add(other.millis);
        self.estimated |= other.estimated;
        self.cost_usd =
            [self.cost_usd, other.cost_usd].into_iter().flatten().reduce(|sum, cost| sum + cost);
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Returns the number of dollars that count against a budget or cap.
    pub fn counted_usd(&self) -> f64 {
        self.cost_usd.unwrap_or(0.0) + self.assumed_usd
    }

    pub fn cost(&self) -> String {
        self.known_cost().unwrap_or_else(|| "cost unknown".to_owned())
    }

    /// Formats the cost for a table cell, where the column's heading already says that it is a
    /// cost.
    pub fn cost_cell(&self) -> String {
        self.known_cost().unwrap_or_else(|| "unknown".to_owned())
    }

    fn known_cost(&self) -> Option<String> {
        let dollars = |usd: f64| {
            if usd > 0.0 && usd < 0.1 { format!("${usd:.4}") } else { format!("${usd:.2}") }
        };
        match (self.cost_usd, self.unpriced_calls) {
            (known, 0) => Some(dollars(known.unwrap_or(0.0))),
            (Some(known), _) if known > 0.0 => Some(format!("{} + unknown", dollars(known))),
            _ => None,
        }
    }

    pub fn token_count(&self) -> String {
        format!("{} token{}", self.token_cell(), if self.tokens() == 1 { "" } else { "s" })
    }

    pub fn token_cell(&self) -> String {
        format!("{}{}", if self.estimated { "about " } else { "" }, grouped(self.tokens()))
    }
}

impl From<&Usage> for Spend {
    fn from(usage: &Usage) -> Self {
        let Usage {
            input_tokens, cached_tokens, output_tokens, cost_usd, millis, estimated, ..
        } = *usage;
        let unpriced_calls = u32::from(cost_usd.is_none() && usage.tokens() > 0);
        Self {
            calls: 1,
            input_tokens,
            cached_tokens,
            output_tokens,
            millis,
            cost_usd,
            unpriced_calls,
            assumed_usd: if cost_usd.is_none() { Price::ASSUMED.of(usage) } else { 0.0 },
            estimated,
        }
    }
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} · {} · {}", self.token_count(), duration(self.millis), self.cost())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(cost_usd: Option<f64>) -> Usage {
        Usage {
            input_tokens: 1200,
            cached_tokens: 200,
            output_tokens: 50,
            cost_usd,
            ..Usage::default()
        }
    }

    #[test]
    fn an_unknown_price_is_never_shown_as_zero() {
        let mut spend = Spend::from(&call(None));
        assert_eq!(spend.cost(), "cost unknown");
        spend.add(&call(Some(0.0)));
        assert_eq!(spend.cost(), "cost unknown");
        spend.add(&call(Some(0.25)));
        assert_eq!(spend.cost(), "$0.25 + unknown");
        assert_eq!(Spend::from(&call(Some(0.005))).cost(), "$0.0050");
    }

    #[test]
    fn an_unknown_price_counts_at_the_assumed_rate() {
        let mut spend = Spend::from(&call(None));
        spend.add(&call(Some(0.25)));
        assert!((spend.counted_usd() - (0.012 + 0.0025 + 0.25)).abs() < 1e-12);
    }

    #[test]
    fn a_typed_price_is_read_back_as_it_is_written() {
        for text in ["2, 10", "qwen3:8b = 0.25, 1.5, 0.1", "a/b = 1, 2, 0.5, 1.25"] {
            let (model, price) = Price::parse_entry(text).unwrap();
            assert_eq!(price.unwrap().format_entry(&model), text);
        }
        assert_eq!(Price::parse_entry("m="), Ok(("m".to_owned(), None)));
        for text in ["2", "2, -1", "m = two, ten", "1,2,3,4,5", "=1,2", "NaN, 1"] {
            assert!(Price::parse_entry(text).is_err(), "{text}");
        }
    }

    #[test]
    fn cached_input_has_its_own_price() {
        let price = Price { cache_write: None, input: 2.0, output: 10.0, cached: Some(0.5) };
        assert!((price.of(&call(None)) - 0.0026).abs() < 1e-12);
    }
}
