//! Gives a backend to the seats that a request names as `auto`, and keeps their other settings.

use protocol::{ModeDescription, Request, SeatRequest, mode::RequestFieldForSeatAgent};

fn is_automatic(seat: &mut SeatRequest) -> bool {
    seat.backend == SeatRequest::AUTOMATIC
}

/// Returns `chosen` with the settings that the request gave to its automatic seat.
fn with_settings(chosen: SeatRequest, automatic: SeatRequest) -> SeatRequest {
    SeatRequest {
        backend: chosen.backend,
        model: automatic.model.or(chosen.model),
        effort: automatic.effort.or(chosen.effort),
        framing: automatic.framing,
    }
}

/// The automatic seats of a request. They are taken out while backends are chosen, so that they
/// count as open, and are then put back in their places.
#[derive(Default)]
pub struct AutomaticSeats {
    singles: Vec<(RequestFieldForSeatAgent, SeatRequest)>,
    /// The automatic seats of the mode's group, each with its position in the group.
    in_group: Vec<(usize, SeatRequest)>,
    named_in_group: usize,
    judge: Option<SeatRequest>,
}

impl AutomaticSeats {
    pub fn take(request: &mut Request, mode: &ModeDescription) -> Self {
        let mut taken = Self { judge: request.judge.take_if(is_automatic), ..Self::default() };
        for seat in mode.single_seats() {
            let automatic = request.seat_mut(seat.field).take_if(is_automatic);
            taken.singles.extend(automatic.map(|automatic| (seat.field, automatic)));
        }
        request.backend.take_if(is_automatic);
        if let Some(group) = mode.seat_group() {
            let size = group.size_with(request.seats.len());
            for (position, mut seat) in std::mem::take(&mut request.seats).into_iter().enumerate() {
                if is_automatic(&mut seat) {
                    request.agents.get_or_insert(size);
                    taken.in_group.push((position, seat));
                } else {
                    request.seats.push(seat);
                }
            }
            taken.named_in_group = request.seats.len();
        }
        taken
    }

    pub fn put_back(self, request: &mut Request, mode: &ModeDescription) {
        let shared = request.backend.clone();
        let or_default = |chosen: Option<SeatRequest>, default: &str| {
            chosen.or(shared.clone()).unwrap_or_else(|| SeatRequest::on(default))
        };
        for (field, automatic) in self.singles {
            let Some(seat) = mode.single_seats().find(|seat| seat.field == field) else { continue };
            let chosen = or_default(request.seat_mut(field).take(), &seat.default_backend);
            *request.seat_mut(field) = Some(with_settings(chosen, automatic));
        }
        let group_default = mode.seat_group().map(|group| group.default_agent.backend.as_str());
        if let Some(default) = group_default {
            let mut chosen = request.seats.split_off(self.named_in_group).into_iter();
            for (position, automatic) in self.in_group {
                let seat = with_settings(or_default(chosen.next(), default), automatic);
                request.seats.insert(position, seat);
            }
            request.seats.extend(chosen);
        }
        if let Some(automatic) = self.judge {
            let first = request.agent1.as_ref().or(request.seats.first()).cloned();
            let first_default =
                mode.single_seats().next().map(|seat| seat.default_backend.as_str());
            let default = group_default.or(first_default).unwrap_or_default();
            request.judge = Some(with_settings(or_default(first, default), automatic));
        }
    }
}
