//! A seat's colour, position, badge and heading, which are the same on every page that shows the
//! seat.

use leptos::prelude::*;
use protocol::{Seat, SeatId, Style, mode::SpeakingOrder};
use transcript::Transcript;

/// Returns the CSS class that selects the layout of a session's turns.
pub(super) fn layout_class(transcript: &Transcript) -> &'static str {
    match transcript.speakers().count() {
        _ if !transcript.mode.has_rounds() => "single",
        _ if transcript.mode.has_schedule(SpeakingOrder::Parallel) => "grid",
        2 => "facing",
        _ => "sequence",
    }
}

/// Returns the CSS classes that give a seat its colour and position. The seat's role is included as
/// a class, so that a mode can have its own style.
pub(super) fn seat_class(transcript: &Transcript, id: &SeatId) -> String {
    let index = transcript.spec.seats.iter().position(|seat| seat.id == *id).unwrap_or(0);
    let role = transcript.spec.seat(id).map(|seat| &seat.role);
    let place = if is_between_rounds(transcript, id) { " between" } else { "" };
    format!("seat-{} {}{place}", index % 6, role.map_or("", |role| role.as_str()))
}

pub(super) fn is_between_rounds(transcript: &Transcript, id: &SeatId) -> bool {
    let seat = transcript.spec.seat(id);
    seat.is_some_and(|seat| transcript.mode.schedule_of(&seat.role) == SpeakingOrder::BetweenRounds)
}

pub(super) fn writes_drafts(transcript: &Transcript, id: &SeatId) -> bool {
    transcript.mode.drafter().is_some_and(|role| transcript.spec.plays(id, role))
}

/// Returns the heading of the seat's turn in `round`.
pub(super) fn heading(transcript: &Transcript, id: &SeatId, round: u32) -> String {
    let spec = &transcript.spec;
    let name = transcript.name_of(id);
    let Some(role) = spec.seat(id).map(|seat| transcript.mode.role(&seat.role)) else {
        return name;
    };
    match (role.side.as_ref().filter(|_| spec.style == Style::Adversarial), &role.verb) {
        _ if round == transcript::PendingQuestionToSeat::ROUND => name,
        _ if writes_drafts(transcript, id) => format!("{name}, draft {round}"),
        (Some(side), _) => format!("{name}, {side}"),
        (None, Some(verb)) => format!("{name} {verb}"),
        (None, None) => name,
    }
}

/// Returns the name to show beside a seat's badge. A one-letter name gets the prefix "Seat", since
/// alone it would only repeat the badge.
pub(super) fn name_beside_mark(name: &str) -> String {
    if name.len() == 1 { format!("Seat {name}") } else { name.to_owned() }
}

/// Returns the text of a seat's badge: the symbol that the mode defines for its role, or else its
/// number in a group of seats, or else its initial.
pub(super) fn seat_mark_text(transcript: &Transcript, seat: &Seat) -> String {
    let number = seat.id.as_str().strip_prefix('P').filter(|rest| rest.parse::<u32>().is_ok());
    match (transcript.mode.role(&seat.role).mark, number) {
        (Some(mark), _) => mark.into(),
        (None, Some(number)) => number.to_owned(),
        (None, None) => seat.name.chars().take(1).collect(),
    }
}

/// A badge that identifies a seat, so that colour is never the only thing that tells seats apart.
#[component]
pub(super) fn SeatMark(mark: String) -> impl IntoView {
    view! { <span class="seat-mark" aria-hidden="true" data-mark=mark></span> }
}
