//! The names under which seats are shown to readers. Prompts never use these names, because seats
//! defer to a model whose name they recognise.

use std::collections::BTreeMap;

use crate::Transcript;
use protocol::{Agent, Seat, SeatId};

/// The model in each seat at one moment of a session.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ModelNamesBySeat {
    /// Each seat's model, and the seat's own name unless that is only a number.
    seats: BTreeMap<SeatId, (String, Option<String>)>,
}

impl ModelNamesBySeat {
    /// Returns the seat's model, such as `gpt-5`, or `gpt-5 #2` if several seats use that model.
    pub fn model(&self, seat: &SeatId) -> String {
        self.seats.get(seat).map_or_else(|| seat.to_string(), |(model, _)| model.clone())
    }

    /// Returns the seat's role or point of view, such as `A` or `Pragmatist`.
    pub fn role(&self, seat: &SeatId) -> Option<String> {
        self.seats.get(seat)?.1.clone()
    }

    /// Returns the seat's model followed by its role if it has one, such as `gpt-5 (Pragmatist)`.
    pub fn with_role(&self, seat: &SeatId) -> String {
        match self.role(seat) {
            Some(role) => format!("{} ({role})", self.model(seat)),
            None => self.model(seat),
        }
    }
}

fn model_name(agent: &Agent) -> &str {
    match &agent.model {
        _ if agent.backend == "demo" => "demo",
        Some(model) => model,
        None => &agent.backend,
    }
}

impl Transcript {
    pub fn model_names(&self) -> ModelNamesBySeat {
        self.names_from(|seat| {
            // A turn records the model that the backend really used, so that model is preferred
            // unless the seat has since been given another agent.
            let used = self.agent_before(seat, i64::MAX);
            let is_current = |used: &&Agent| !self.was_agent_replaced(seat) || **used == seat.agent;
            used.filter(is_current).unwrap_or(&seat.agent).clone()
        })
    }

    /// Returns the model that each seat used in its last turn before event `seq`.
    pub fn model_names_at(&self, seq: i64) -> ModelNamesBySeat {
        self.names_from(|seat| self.agent_before(seat, seq).unwrap_or(&seat.agent).clone())
    }

    /// Returns the seat's own name or, if that is a placeholder such as `Seat 2`, its model.
    pub fn name_of(&self, seat: &SeatId) -> String {
        let name = self.spec.name_of(seat);
        if Seat::is_numbered_name(&name) { self.model_names().model(seat) } else { name }
    }

    fn agent_before(&self, seat: &Seat, seq: i64) -> Option<&Agent> {
        let last =
            self.all_turns().rfind(|(turn_seq, turn)| *turn_seq < seq && turn.seat == seat.id);
        last.map(|(_, turn)| &turn.agent)
    }

    /// Whether the seat was given another agent after its last turn.
    fn was_agent_replaced(&self, seat: &Seat) -> bool {
        let latest = self.entries.iter().rev().find_map(|entry| match &entry.event {
            protocol::Event::Amended { amendment } if amendment.seats.contains_key(&seat.id) => {
                Some(true)
            }
            protocol::Event::TurnFinished { turn } if turn.seat == seat.id => Some(false),
            _ => None,
        });
        latest.unwrap_or(false)
    }

    fn names_from(&self, agent_of: impl Fn(&Seat) -> Agent) -> ModelNamesBySeat {
        let models: Vec<(&Seat, String)> = self
            .spec
            .seats
            .iter()
            .map(|seat| (seat, model_name(&agent_of(seat)).to_owned()))
            .collect();
        let count = |among: &[(&Seat, String)], model: &str| {
            among.iter().filter(|(seat, other)| seat.id != SeatId::Judge && other == model).count()
        };
        let mut seats = BTreeMap::new();
        for (index, (seat, model)) in models.iter().enumerate() {
            let name = if seat.id != SeatId::Judge && count(&models, model) > 1 {
                format!("{model} #{}", count(&models[..=index], model))
            } else {
                model.clone()
            };
            let role = Some(seat.name.clone()).filter(|name| !Seat::is_numbered_name(name));
            seats.insert(seat.id.clone(), (name, role));
        }
        ModelNamesBySeat { seats }
    }
}
