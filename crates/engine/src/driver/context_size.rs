//! Estimates how full a seat's context window is.

use modes::{ContextAlreadySentToSeat, SeatTools, TurnRequest};

use super::SessionDriver;

/// A rough number of bytes per token, used when a backend reports no token counts.
pub(super) const BYTES_PER_TOKEN: usize = 4;
/// The fraction of a context window that a request may fill. The rest is left for the reply and for
/// the error in the estimate.
pub(super) const MAX_CONTEXT_FILL: f64 = 2.0 / 3.0;

impl SessionDriver<'_> {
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
