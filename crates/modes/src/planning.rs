//! Predicts the model calls that a session will make and their approximate sizes, for a cost
//! estimate.

use protocol::{
    Change, ContextMode, Seat, SeatId, SessionSpec, Style, Usage,
    mode::{SpeakingOrder, TurnVisibility},
    text::tokens,
};
use review::FindOrCheckStep;

const INSTRUCTION_TOKENS: u64 = 700;
/// The assumed token counts of a short reply, a long reply, and the thinking before a long reply.
const SHORT_REPLY_TOKENS: u64 = 300;
const LONG_REPLY_TOKENS: u64 = 1_200;
const THINKING_TOKENS: u64 = 3_000;
/// The assumed token count of a long reply from a seat that has no word limit, such as a judge.
const UNLIMITED_REPLY_TOKENS: u64 = 3_000;
/// The assumed number of requests in a turn with tools, which resends its conversation after each
/// command.
const REQUESTS_WITH_TOOLS: u64 = 5;
/// The assumed token count of the look-ups that a seat makes between two requests.
const LOOK_UP_TOKENS: u64 = 6_000;
/// The assumed number of web searches in a turn.
const SEARCHES: u64 = 3;

/// One model call that a session may make, with a low and a high estimate of its usage.
pub struct PlannedCall<'a> {
    pub seat: &'a Seat,
    /// The low estimate, which assumes short replies and a warm cache. It is zero for a call that
    /// may not be needed.
    pub min_usage: Usage,
    /// The high estimate, which assumes long replies, much thinking and no cache.
    pub max_usage: Usage,
    /// The high estimate of the call's web searches, which are paid for separately.
    pub max_searches: u64,
}

/// Returns the calls that a session with `spec` may make, in order. `extra_tokens` is the size of
/// any material that is not in `spec` yet.
pub fn planned_calls(spec: &SessionSpec, extra_tokens: u64) -> Vec<PlannedCall<'_>> {
    let mode = crate::describe(spec);
    let sent = spec.context.iter().filter(|_| spec.context_mode != ContextMode::None);
    let context: u64 = sent.map(protocol::Document::tokens).sum();
    let change = spec.change.as_ref().map_or(0, |change| {
        let files = change.files.iter().filter(|file| file.part > 0);
        files.map(|file| file.bytes() as u64 / 4).sum::<u64>() / u64::from(change.parts())
            + tokens(change.guidance.as_deref().unwrap_or_default())
            + tokens(&change.commit_messages)
    });
    let has_files = spec.change.as_ref().is_some_and(|change| change.is_searchable)
        || spec.context.iter().any(|document| document.snapshot.is_some());
    let has_web = |seat: &Seat| transcript::has_web(spec, &mode, seat);
    let has_pages = spec.seats.iter().any(has_web);
    let background = spec.team_background.as_deref().map_or(0, tokens);
    let material =
        INSTRUCTION_TOKENS + tokens(&spec.topic) + context + background + change + extra_tokens;
    let long_turn = if mode.has_fixed_rounds && mode.has_verdict() {
        UNLIMITED_REPLY_TOKENS
    } else {
        LONG_REPLY_TOKENS
    };

    let mut order: Vec<(&Seat, bool)> = Vec::new();
    let between_round_seats = spec.seats.iter().filter(|seat| {
        seat.id != SeatId::Judge && mode.schedule_of(&seat.role) == SpeakingOrder::BetweenRounds
    });
    for round in 1..=spec.rounds {
        if spec.change.as_ref().is_some_and(|change| !may_have_turns(change, round)) {
            continue;
        }
        // A review runs its checking round only if something was found.
        let is_certain = !mode.takes_change()
            || matches!(FindOrCheckStep::of_round(round), FindOrCheckStep::Find { .. });
        let speakers =
            spec.seats.iter().filter(|seat| mode.speakers(spec).any(|it| it.id == seat.id));
        order.extend(speakers.map(|seat| (seat, is_certain)));
        let is_due = round < spec.rounds
            && spec.contrarian_every.is_some_and(|every| round.is_multiple_of(every));
        if is_due {
            order.extend(between_round_seats.clone().map(|seat| (seat, true)));
        }
    }
    let judge_calls = if spec.style == Style::Adversarial { 2 } else { 1 };
    if let Some(judge) = spec.judge() {
        order.extend(std::iter::repeat_n((judge, true), judge_calls));
    }
    if let rebuttal @ ("auto" | "always") = mode.rebuttal(spec) {
        order.extend(order.clone().into_iter().map(|(seat, _)| (seat, rebuttal == "always")));
    }

    let call = |(earlier, (seat, is_certain)): (usize, &(&'_ Seat, bool))| {
        let is_judge = seat.id == SeatId::Judge;
        let visible_turns =
            if is_judge || mode.visibility_for(&seat.role) != TurnVisibility::Nothing {
                earlier as u64
            } else {
                0
            };
        let has_spoken = !is_judge
            && visible_turns > 0
            && order[..earlier].iter().any(|(other, _)| other.id == seat.id);
        let input_tokens = material + visible_turns * SHORT_REPLY_TOKENS;
        let cached_tokens = if has_spoken {
            input_tokens.saturating_sub(spec.seats.len() as u64 * SHORT_REPLY_TOKENS)
        } else {
            0
        };
        let min_usage = Usage {
            input_tokens,
            cached_tokens,
            output_tokens: SHORT_REPLY_TOKENS,
            ..Usage::default()
        };
        let looks_up = has_files || has_web(seat) || (is_judge && has_pages);
        let requests =
            if looks_up || (spec.tools.is_some() && !is_judge) { REQUESTS_WITH_TOOLS } else { 1 };
        // Each request sends the results of all the earlier look-ups again.
        let look_ups = if looks_up { LOOK_UP_TOKENS * (0..requests).sum::<u64>() } else { 0 };
        let max_usage = Usage {
            input_tokens: requests * (material + visible_turns * long_turn) + look_ups,
            output_tokens: if is_judge { UNLIMITED_REPLY_TOKENS } else { long_turn }
                + THINKING_TOKENS,
            ..Usage::default()
        };
        (if *is_certain { min_usage } else { Usage::default() }, max_usage)
    };
    let sizes = order.iter().enumerate().map(call);
    order
        .iter()
        .zip(sizes)
        .map(|((seat, _), (min_usage, max_usage))| {
            let max_searches = if has_web(seat) { SEARCHES } else { 0 };
            PlannedCall { seat, min_usage, max_usage, max_searches }
        })
        .collect()
}

/// Whether a review's `round` has anything to read or to check.
fn may_have_turns(change: &Change, round: u32) -> bool {
    let step = FindOrCheckStep::of_round(round);
    let has_earlier =
        change.earlier.iter().any(|it| it.part == step.part() && it.checker.is_some());
    change.files.iter().any(|file| file.part == step.part())
        || (has_earlier && matches!(step, FindOrCheckStep::Check { .. }))
}
