//! Estimating how full a seat's context is.

use modes::{SeatTools, Seen, TurnRequest};

use super::Driver;

/// A rough figure, for backends that report no counts.
pub(super) const BYTES_PER_TOKEN: usize = 4;
/// The rest is for the reply, and for the error in the estimate.
pub(super) const CONTEXT_TO_FILL: f64 = 2.0 / 3.0;

impl Driver<'_> {
    /// The share of the seat's context that its next request and `more_bytes` would fill. It is 0
    /// unless the user has set the context size, for a backend that would not say that it is full.
    pub(super) fn context_filled(&self, request: &TurnRequest, more_bytes: usize) -> f64 {
        let Some(tokens) =
            self.worker.host.backends.settings(&request.seat.agent.backend).context_tokens
        else {
            return 0.0;
        };
        ((self.request_bytes(request) + more_bytes) / BYTES_PER_TOKEN) as f64 / tokens as f64
    }

    /// The size of the text that a new conversation is sent for `request`.
    pub(super) fn request_bytes(&self, request: &TurnRequest) -> usize {
        let transcript = self.log.transcript();
        modes::system(&transcript, request, &SeatTools::default()).len()
            + modes::message(&transcript, request, &mut Seen::default()).text.len()
    }
}
