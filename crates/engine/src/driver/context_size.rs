//! Estimates how full a seat's context window is.

use modes::{ContextAlreadySentToSeat, SeatTools, TurnRequest};

use protocol::Usage;

use super::SessionDriver;

/// A rough number of bytes per token, used when a backend reports no token counts.
pub(crate) const BYTES_PER_TOKEN: usize = 4;
/// The fraction of a context window that a request may fill. The rest is left for the reply and for
/// the error in the estimate.
pub(super) const MAX_CONTEXT_FILL: f64 = 2.0 / 3.0;

/// The context window that look-ups assume for a model whose own is not known.
const ASSUMED_CONTEXT_TOKENS: usize = 128_000;
/// The fraction of a context window that a conversation may fill with the results of look-ups.
const MAX_FILL_WITH_LOOK_UPS: f64 = 0.75;

/// Estimates the input of a turn whose conversation held `start_bytes` at first, and to which
/// `tool_calls` have added `added_bytes`. Each tool call leads to a request that repeats the
/// conversation so far, which is taken to come from the provider's cache.
pub(super) fn estimated_input(start_bytes: usize, added_bytes: usize, tool_calls: usize) -> Usage {
    let new_bytes = start_bytes + added_bytes;
    let all_bytes = new_bytes.max((1 + tool_calls) * (start_bytes + added_bytes / 2));
    Usage {
        input_tokens: all_bytes.div_ceil(BYTES_PER_TOKEN) as u64,
        cached_tokens: ((all_bytes - new_bytes) / BYTES_PER_TOKEN) as u64,
        estimated: true,
        ..Usage::default()
    }
}

impl SessionDriver<'_> {
    /// Returns the room for the results of look-ups in a conversation that holds `used_bytes`. A
    /// model that takes a prompt beyond the assumed window has room for a few results at least.
    pub(super) fn look_up_room(&self, request: &TurnRequest, used_bytes: usize) -> usize {
        let host = &self.worker.host;
        let known = host.context_tokens(&request.seat.agent);
        let window = known.unwrap_or(ASSUMED_CONTEXT_TOKENS) * BYTES_PER_TOKEN;
        let room = ((window as f64 * MAX_FILL_WITH_LOOK_UPS) as usize).saturating_sub(used_bytes);
        if known.is_some() { room } else { room.max(2 * host.config.limits.look_up_bytes) }
    }

    /// Returns the fraction of the seat's context window that its next request and `more_bytes`
    /// would fill. Returns 0 unless the user has set `context_tokens`, which is meant for backends
    /// that do not report an overflow themselves.
    pub(super) fn context_fill_ratio(&self, request: &TurnRequest, more_bytes: usize) -> f64 {
        let Some(tokens) =
            self.worker.host.backends.settings(&request.seat.agent.backend).context_tokens
        else {
            return 0.0;
        };
        ((self.request_bytes(request) + more_bytes) / BYTES_PER_TOKEN) as f64 / tokens as f64
    }

    /// Returns the size of the text that a new conversation is sent for `request`.
    pub(super) fn request_bytes(&self, request: &TurnRequest) -> usize {
        let transcript = self.log.transcript();
        modes::system(&transcript, request, &SeatTools::default()).len()
            + modes::message(&transcript, request, &mut ContextAlreadySentToSeat::default())
                .text
                .len()
    }
}
