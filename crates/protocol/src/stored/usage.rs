use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::{duration, grouped, headline};

/// What one model call used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// All input, cached or not.
    pub input_tokens: u64,
    /// The part of the input that was read from the provider's cache.
    pub cached_tokens: u64,
    /// The part that was written to the cache, where that costs more.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    /// With any thinking.
    pub output_tokens: u64,
    /// Absent when the price is not known.
    pub cost_usd: Option<f64>,
    pub millis: u64,
    /// The backend reported no counts, so they were worked out from the length of the text.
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

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// Defaults to `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached: Option<f64>,
    /// Defaults to `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
}

impl Price {
    /// What a budget or cap counts for a model whose price is unknown. It is the list price of the
    /// makers' dearest general models.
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

    /// Reads `[MODEL=]INPUT,OUTPUT[,CACHED[,CACHE_WRITE]]`. Without a name, the model is `*`. A name
    /// with no numbers has no price.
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

    /// Writes what [`Self::parse_entry`] reads.
    pub fn format_entry(&self, model: &str) -> String {
        let cached = self.cached.or(self.cache_write.map(|_| self.input));
        let rates = [Some(self.input), Some(self.output), cached, self.cache_write];
        let rates: Vec<String> = rates.iter().flatten().map(f64::to_string).collect();
        let name = if model == "*" { String::new() } else { format!("{model} = ") };
        name + &rates.join(", ")
    }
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

/// The sum of some calls, which remembers that a part of it has no known price.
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
    /// What budgets and caps count for the unpriced calls, at a deliberately high rate.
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

    /// What counts against a budget or cap in dollars.
    pub fn counted_usd(&self) -> f64 {
        self.cost_usd.unwrap_or(0.0) + self.assumed_usd
    }

    pub fn cost(&self) -> String {
        self.known_cost().unwrap_or_else(|| "cost unknown".to_owned())
    }

    /// For a column whose heading says what it is.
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
