//! The recorded session of `ask` that the demo replays for [`protocol::DEMO_QUESTION`].
//!
//! The replies are model-written and unedited. One model wrote each of them from that turn's request
//! alone. The judge's replies quote the others by turn number, so the files only work as a set.

use protocol::Role;

use crate::TurnInput;

const TURNS: [&str; 8] = [
    include_str!("turn-1.md"),
    include_str!("turn-2.md"),
    include_str!("turn-3.md"),
    include_str!("turn-4.md"),
    include_str!("turn-5.md"),
    include_str!("turn-6.md"),
    include_str!("turn-7.md"),
    include_str!("turn-8.md"),
];
/// Each round has three seats' turns and then the judge's.
const TURNS_PER_ROUND: u32 = 4;
const SEAT_ROLE: Role = Role::new("member");

/// Returns the recorded reply for this turn, or `None` if the recording has no such turn.
pub(super) fn reply(prompt: &TurnInput) -> Option<&'static str> {
    let is_judges_turn = prompt.number.is_multiple_of(TURNS_PER_ROUND);
    let role = if is_judges_turn { Role::JUDGE } else { SEAT_ROLE };
    let is_recorded = prompt.role == role
        && prompt.round == prompt.number.div_ceil(TURNS_PER_ROUND)
        && (!is_judges_turn || super::is_council_judge(prompt));
    TURNS.get(prompt.number.checked_sub(1)? as usize).copied().filter(|_| is_recorded)
}
