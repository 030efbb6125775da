//! Looks up a session's seats by name, and builds amendments to its seats and budget.

use std::collections::BTreeMap;

use protocol::{
    AgentsOrBudgetUpdate, Budget, InvalidInput, SeatId, SessionOverrides, text::headline,
};

use crate::Transcript;

impl Transcript {
    /// Returns the update to the session's agents and budget that applies `overrides`, or `None` if
    /// they would change nothing.
    pub fn amendment(
        &self,
        overrides: &SessionOverrides,
    ) -> Result<Option<AgentsOrBudgetUpdate>, InvalidInput> {
        let mut amendment = AgentsOrBudgetUpdate {
            seats: BTreeMap::new(),
            budget: Budget::checked(overrides.max_budget, overrides.max_tokens)?,
        };
        for (name, request) in &overrides.seats {
            let id = self.find_seat("seats", name)?;
            let mut agent = request.agent("seats")?;
            let current_agent = self.spec.seat(&id).map(|seat| &seat.agent);
            agent.effort = agent.effort.or(current_agent.and_then(|agent| agent.effort));
            if current_agent != Some(&agent) {
                amendment.seats.insert(id, agent);
            }
        }
        Ok((amendment != AgentsOrBudgetUpdate::default()).then_some(amendment))
    }

    /// Finds the seat whose id, name, position or model is `name`. `field` is the request field
    /// that an error is reported against.
    pub fn find_seat(&self, field: &str, name: &str) -> Result<SeatId, InvalidInput> {
        let spec = &self.spec;
        let matches_name = |text: &str| text.to_lowercase() == name.trim().to_lowercase();
        let by_position = || self.speakers().nth(name.parse::<usize>().ok()?.checked_sub(1)?);
        let by_name = spec
            .seats
            .iter()
            .find(|seat| matches_name(seat.id.as_str()) || matches_name(&seat.name));
        let by_model = || {
            let names = self.model_names();
            spec.seats.iter().find(|seat| matches_name(&names.model(&seat.id)))
        };
        if let Some(seat) = by_name.or_else(by_position).or_else(by_model) {
            return Ok(seat.id.clone());
        }
        if matches_name("judge") && self.mode.has_verdict() {
            return Ok(SeatId::Judge);
        }
        let ids: Vec<&str> = spec.seats.iter().map(|seat| seat.id.as_str()).collect();
        let name = headline(name, 40);
        let ids = ids.join(", ");
        Err(InvalidInput::new(
            field,
            format!("This session has no seat {name:?}. Its seats are {ids}."),
        ))
    }
}
