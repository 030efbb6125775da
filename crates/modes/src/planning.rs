//! The calls that a session will make and about how large each is, for an estimate of its cost.

use protocol::{
    ContextMode, Seat, SeatId, Spec, Style, Usage,
    mode::{Schedule, Visibility},
    text::tokens,
};
use review::Stage;

const INSTRUCTION_TOKENS: u64 = 700;
/// A short reply, a long one, and the thinking before a long one.
const SHORT: u64 = 300;
const LONG: u64 = 1_200;
const THINKING: u64 = 3_000;
/// A long reply from a seat that is given no limit on its words, such as a judge.
const UNLIMITED: u64 = 3_000;
/// A turn with tools sends its conversation again after each command.
const REQUESTS_WITH_TOOLS: u64 = 5;

pub struct PlannedCall<'a> {
    pub seat: &'a Seat,
    /// With short replies and a warm cache. It is nothing for a call that may not be needed.
    pub least: Usage,
    /// With long replies, much thinking and no cache.
    pub most: Usage,
}

/// `more_tokens` are of material that `spec` does not have yet.
pub fn planned_calls(spec: &Spec, more_tokens: u64) -> Vec<PlannedCall<'_>> {
    let mode = crate::describe(spec);
    let sent = spec.context.iter().filter(|_| spec.context_mode != ContextMode::None);
    let context: u64 = sent.map(protocol::Document::tokens).sum();
    let change = spec.change.as_ref().map_or(0, |change| {
        change.files.iter().map(|file| file.bytes() as u64 / 4).sum::<u64>()
            / u64::from(change.parts())
    });
    let background = spec.team_background.as_deref().map_or(0, tokens);
    let material =
        INSTRUCTION_TOKENS + tokens(&spec.topic) + context + background + change + more_tokens;
    let long_turn = if mode.has_fixed_rounds && mode.has_verdict() { UNLIMITED } else { LONG };

    let mut order: Vec<(&Seat, bool)> = Vec::new();
    let between = spec.seats.iter().filter(|seat| {
        seat.id != SeatId::Judge && mode.schedule_of(&seat.role) == Schedule::BetweenRounds
    });
    for round in 1..=spec.rounds {
        // A review checks only if something was found.
        let is_sure = !mode.takes_change() || matches!(Stage::of_round(round), Stage::Find { .. });
        let speakers =
            spec.seats.iter().filter(|seat| mode.speakers(spec).any(|it| it.id == seat.id));
        order.extend(speakers.map(|seat| (seat, is_sure)));
        let is_due = round < spec.rounds
            && spec.contrarian_every.is_some_and(|every| round.is_multiple_of(every));
        order.extend(between.clone().filter(|_| is_due).map(|seat| (seat, true)));
    }
    let readings = if spec.style == Style::Adversarial { 2 } else { 1 };
    order.extend(
        spec.judge().into_iter().flat_map(|judge| std::iter::repeat_n((judge, true), readings)),
    );
    if let rebuttal @ ("auto" | "always") = mode.rebuttal(spec) {
        order.extend(order.clone().into_iter().map(|(seat, _)| (seat, rebuttal == "always")));
    }

    let call = |(earlier, (seat, is_sure)): (usize, &(&'_ Seat, bool))| {
        let is_judge = seat.id == SeatId::Judge;
        let seen = if is_judge || mode.visibility_for(&seat.role) != Visibility::Nothing {
            earlier as u64
        } else {
            0
        };
        let has_spoken =
            !is_judge && seen > 0 && order[..earlier].iter().any(|(other, _)| other.id == seat.id);
        let input_tokens = material + seen * SHORT;
        let cached_tokens = if has_spoken {
            input_tokens.saturating_sub(spec.seats.len() as u64 * SHORT)
        } else {
            0
        };
        let least = Usage { input_tokens, cached_tokens, output_tokens: SHORT, ..Usage::default() };
        let requests = if spec.tools.is_some() && !is_judge { REQUESTS_WITH_TOOLS } else { 1 };
        let most = Usage {
            input_tokens: requests * (material + seen * long_turn),
            output_tokens: if is_judge { UNLIMITED } else { long_turn } + THINKING,
            ..Usage::default()
        };
        (if *is_sure { least } else { Usage::default() }, most)
    };
    let sizes = order.iter().enumerate().map(call);
    order
        .iter()
        .zip(sizes)
        .map(|((seat, _), (least, most))| PlannedCall { seat, least, most })
        .collect()
}
