//! Turning the seats that a request names into the seats of a session.

use std::collections::BTreeSet;

use super::{Request, framings, seat_request::SeatRequest};
use crate::{
    ConfiguredLimits, InvalidInput, ModeDescription, Role, Seat, SeatId,
    mode::{
        RequestFieldForSeatAgent, SeatAgentOptionDescription, SeatGroupDefaults,
        SeatRoleDescription, SingleSeatOrGroup,
    },
};

pub const MAX_FRAMING_BYTES: usize = 4_000;

/// Builds every seat of the session except the judge.
pub(super) fn build_seats(
    request: &Request,
    mode: &ModeDescription,
    limits: &ConfiguredLimits,
) -> Result<Vec<Seat>, InvalidInput> {
    let mut seats = Vec::new();
    for SeatRoleDescription { name: role, seating, .. } in &mode.roles {
        match seating {
            Some(SingleSeatOrGroup::One(seat)) => seats.extend(single_seat(request, role, seat)?),
            Some(SingleSeatOrGroup::Group(size)) => {
                seats.extend(group_seats(request, mode, role, size, limits)?)
            }
            None => {}
        }
    }
    Ok(seats)
}

fn single_seat(
    request: &Request,
    role: &Role,
    seat: &SeatAgentOptionDescription,
) -> Result<Option<Seat>, InvalidInput> {
    let own = match seat.field {
        RequestFieldForSeatAgent::Agent1 => &request.agent1,
        RequestFieldForSeatAgent::Agent2 => &request.agent2,
        RequestFieldForSeatAgent::Backend => &request.backend,
        RequestFieldForSeatAgent::ContrarianBackend => return contrarian_seat(request, role, seat),
    };
    let default = SeatRequest::on(&seat.default_backend);
    let requested = own.as_ref().or(request.backend.as_ref()).unwrap_or(&default);
    speaking_seat(request, &seat.id, role, seat.field.as_str(), requested).map(Some)
}

fn speaking_seat(
    request: &Request,
    id: &str,
    role: &Role,
    field: &str,
    requested: &SeatRequest,
) -> Result<Seat, InvalidInput> {
    let mut agent = requested.agent(field)?;
    agent.model = agent.model.or_else(|| request.model.clone());
    agent.effort = agent.effort.or(request.effort);
    agent.check().map_err(|reason| InvalidInput::new(field, reason))?;
    if requested.framing.as_ref().is_some_and(|framing| framing.len() > MAX_FRAMING_BYTES) {
        return Err(InvalidInput::new(
            field,
            format!("A framing is at most {MAX_FRAMING_BYTES} bytes."),
        ));
    }
    let framing = requested.framing.clone().filter(|framing| !framing.trim().is_empty());
    Ok(Seat {
        id: SeatId::new(id),
        name: id.to_owned(),
        role: role.clone(),
        agent,
        framing,
        without_tools: false,
    })
}

fn group_seats(
    request: &Request,
    mode: &ModeDescription,
    role: &Role,
    group @ SeatGroupDefaults { default_agent, wants_different_models, .. }: &SeatGroupDefaults,
    limits: &ConfiguredLimits,
) -> Result<Vec<Seat>, InvalidInput> {
    let mode = &mode.name;
    let listed = request.seats.len();
    let size = request.agents.unwrap_or(group.size_with(listed));
    let field = if request.agents.is_some() { "agents" } else { "seats" };
    if !(2..=limits.seats).contains(&size) {
        let message =
            format!("A {mode} has 2 to {} seats (limits.seats), not {size}.", limits.seats);
        return Err(InvalidInput::new(field, message));
    }
    if size < listed {
        return Err(InvalidInput::new(
            field,
            format!("{listed} seats are named for a {mode} of {size}."),
        ));
    }

    let default_seat =
        request.backend.clone().unwrap_or_else(|| SeatRequest::on(&default_agent.backend));
    let mut seats = Vec::new();
    for index in 0..size {
        let (field, requested) =
            request.seats.get(index).map_or(("backend", &default_seat), |s| ("seats", s));
        let mut seat = speaking_seat(request, &format!("P{}", index + 1), role, field, requested)?;
        if seat.agent.backend == default_agent.backend && seat.agent.model.is_none() {
            seat.agent.model.clone_from(&default_agent.model);
        }
        seats.push(seat);
    }

    let model = |seat: &Seat| (seat.agent.backend.clone(), seat.agent.model.clone());
    let models: BTreeSet<_> = seats.iter().map(model).collect();
    // Seats that are meant to use different models, and all do, already differ in outlook, so they
    // are not assigned framings (points of view to take).
    framings::assign(&mut seats, !wants_different_models || models.len() < size);
    Ok(seats)
}

fn contrarian_seat(
    request: &Request,
    role: &Role,
    seat: &SeatAgentOptionDescription,
) -> Result<Option<Seat>, InvalidInput> {
    let is_described = request.contrarian_backend.is_some() || request.contrarian_model.is_some();
    let refuse = |reason| Err(InvalidInput::new("contrarian_every", reason));
    match request.contrarian_every {
        None if is_described => {
            return refuse("Say how often the contrarian speaks: --contrarian-every N.");
        }
        None => return Ok(None),
        Some(0) => return refuse("The contrarian speaks every 1 or more rounds, not every 0."),
        Some(_) => {}
    }
    let requested = request.contrarian_backend.as_ref().or(request.backend.as_ref());
    let mut requested =
        requested.cloned().unwrap_or_else(|| SeatRequest::on(&seat.default_backend));
    requested.model = request.contrarian_model.clone().or(requested.model);
    requested.effort = requested.effort.or(request.effort);
    Ok(Some(Seat {
        id: SeatId::new(&seat.id),
        name: seat.id.clone(),
        role: role.clone(),
        agent: requested.agent("contrarian_backend")?,
        framing: requested.framing,
        without_tools: false,
    }))
}
