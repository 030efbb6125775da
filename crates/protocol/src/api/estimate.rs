//! A forecast of a request's seats, calls and cost, made before any model is called.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Agent, Seat, UnreviewedFile, api::BackgroundScope, text::count};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct CostEstimate {
    /// The maximum number of model calls, assuming that none has to be repeated.
    pub calls: u32,
    /// The expected cost of the seats whose price is known. Absent if no seat's price is known.
    pub cost_usd: Option<CostRange>,
    pub seats: Vec<SeatInCostEstimate>,
    /// Whether backends were chosen automatically for seats that the request did not specify.
    pub seats_chosen: bool,
    /// Which saved background texts (about the user, about the team) the models are sent.
    pub backgrounds: Vec<BackgroundScope>,
    /// Whether the session will be private. Attaching a private session also makes it private.
    pub private: bool,
    /// Warnings to show before the session starts. None of them prevents it from starting.
    pub warnings: Vec<String>,
    /// Sentences about what the seats can look up, such as where their search queries go.
    pub look_ups: Vec<String>,
    /// What a review would send to its seats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewMaterial>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ReviewMaterial {
    /// The changed files that would be sent.
    pub files: Vec<String>,
    /// The changed files that the last review has read as they are now.
    pub unchanged: Vec<String>,
    /// The changed files that would not be sent, each with the reason.
    pub unread: Vec<UnreviewedFile>,
    /// What else the seats would be sent or could read, such as `the commit messages`.
    pub also: Vec<String>,
}

/// A range of costs in US dollars, from short replies to long replies with much thinking. The real
/// cost can be higher.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CostRange {
    pub low: f64,
    pub high: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SeatInCostEstimate {
    pub name: String,
    pub agent: Agent,
    pub has_price: bool,
}

impl CostEstimate {
    /// Describes the calls and the cost, such as `Up to 8 model calls, for about $0.02 to $0.40.`
    pub fn summary(&self) -> String {
        let unpriced = self.seats.iter().filter(|seat| !seat.has_price);
        let unpriced: std::collections::BTreeSet<String> =
            unpriced.map(|seat| seat.agent.to_string()).collect();
        let unpriced = Vec::from_iter(unpriced).join(" and ");
        if self.calls == 0 && self.review.is_some() {
            return "No model would be called.".to_owned();
        }
        let calls = count(self.calls.into(), "model call");
        match (self.cost_usd.filter(|cost| cost.high > 0.0), unpriced.is_empty()) {
            (Some(cost), true) => format!("Up to {calls}, for {cost}."),
            (Some(cost), false) => {
                format!("Up to {calls}, for {cost}, plus {unpriced} at an unknown price.")
            }
            (None, false) => format!("Up to {calls}. The price of {unpriced} is not known."),
            (None, true) if self.cost_usd.is_some() => format!("Up to {calls}, at no cost."),
            (None, true) => format!("Up to {calls}."),
        }
    }

    /// Describes which agent fills each seat, such as `A is claude, B is codex`.
    pub fn seating(&self) -> String {
        let seat = |seat: &SeatInCostEstimate| {
            if Seat::is_numbered_name(&seat.name) {
                seat.agent.label()
            } else {
                format!("{} is {}", seat.name, seat.agent.label())
            }
        };
        self.seats.iter().map(seat).collect::<Vec<_>>().join(", ")
    }

    /// Returns a sentence that says which saved background texts (about the user, about the team)
    /// the models are sent, or `None` if they are sent neither.
    pub fn background_notice(&self) -> Option<&'static str> {
        match self.backgrounds[..] {
            [] => None,
            [BackgroundScope::Personal] => Some("The models are sent your background."),
            [BackgroundScope::Team] => Some("The models are sent the team's background."),
            _ => Some("The models are sent your background and the team's."),
        }
    }
}

impl std::fmt::Display for CostRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let high = (self.high * 100.0).ceil() / 100.0;
        if self.low < 0.01 {
            write!(f, "up to about ${high:.2}")
        } else {
            write!(f, "about ${:.2} to ${high:.2}", self.low)
        }
    }
}
