//! Framings, which are the points of view that a panel's seats are assigned. `framings.txt` lists
//! the built-in framings, one `Name: instruction` per line, in the order in which they are
//! assigned.

use crate::{Seat, text::headline};

const MAX_NAME_CHARS: usize = 32;

fn built_in_framings() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    include_str!("framings.txt").lines().filter_map(|line| line.split_once(": "))
}

/// Gives each seat a unique name and, if `frames_all` is set, a framing (a point of view to argue
/// from). A seat may ask for a built-in framing by name.
pub(super) fn assign(seats: &mut [Seat], frames_all: bool) {
    let normalise = |name: &str| name.trim().to_lowercase().replace(['-', '_'], " ");
    let chosen: Vec<String> =
        seats.iter().filter_map(|s| s.framing.as_deref()).map(normalise).collect();
    let mut unused =
        built_in_framings().filter(|(name, _)| !chosen.contains(&normalise(name))).cycle();
    let mut names: Vec<String> = Vec::new();
    for (seat, number) in seats.iter_mut().zip(1..) {
        let built_in = match &seat.framing {
            Some(own) => built_in_framings().find(|(name, _)| normalise(name) == normalise(own)),
            None => unused.next().filter(|_| frames_all),
        };
        let base = match (built_in, &seat.framing) {
            (Some((name, instruction)), _) => {
                seat.framing = Some(instruction.to_owned());
                name.to_owned()
            }
            (None, Some(own)) => headline(own, MAX_NAME_CHARS),
            (None, None) => format!("Seat {number}"),
        };
        seat.name = match names.iter().filter(|name| **name == base).count() {
            0 => base.clone(),
            earlier => format!("{base} {}", earlier + 1),
        };
        names.push(base);
    }
}
