//! Naming a session's seats, and changing them.

use std::collections::BTreeMap;

use protocol::{Amendment, Budget, InvalidInput, SeatId, SessionOverrides, text::headline};

use crate::Transcript;

impl Transcript {
    /// `None` if nothing would change.
    pub fn amendment(&self, changes: &SessionOverrides) -> Result<Option<Amendment>, InvalidInput> {
        let mut amendment = Amendment {
            seats: BTreeMap::new(),
            budget: Budget::checked(changes.max_budget, changes.max_tokens)?,
        };
        for (name, request) in &changes.seats {
            let id = self.find_seat("seats", name)?;
            let mut agent = request.agent("seats")?;
            let present = self.spec.seat(&id).map(|seat| &seat.agent);
            agent.effort = agent.effort.or(present.and_then(|agent| agent.effort));
            if present != Some(&agent) {
                amendment.seats.insert(id, agent);
            }
        }
        Ok((amendment != Amendment::default()).then_some(amendment))
    }

    /// The seat with this id, name, position or model. `field` is the one that gave it.
    pub fn find_seat(&self, field: &str, name: &str) -> Result<SeatId, InvalidInput> {
        let spec = &self.spec;
        let is = |text: &str| text.to_lowercase() == name.trim().to_lowercase();
        let by_position = || self.speakers().nth(name.parse::<usize>().ok()?.checked_sub(1)?);
        let by_name = spec.seats.iter().find(|seat| is(seat.id.as_str()) || is(&seat.name));
        let by_model = || {
            let names = self.model_names();
            spec.seats.iter().find(|seat| is(&names.model(&seat.id)))
        };
        if let Some(seat) = by_name.or_else(by_position).or_else(by_model) {
            return Ok(seat.id.clone());
        }
        if is("judge") && self.mode.has_verdict() {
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
