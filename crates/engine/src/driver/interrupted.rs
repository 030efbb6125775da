//! Handles a model call that is cut off. The backend bills such a call but reports no usage for it,
//! so an estimate is charged.

use modes::TurnRequest;
use protocol::{ControlRequest, Failure, FailureKind, SeatId, Usage};

use super::{SessionDriver, context_size::BYTES_PER_TOKEN};

impl SessionDriver<'_> {
    /// Waits until a person has chosen to have the answer without the turn that `request` asks for.
    pub(super) async fn wait_until_skipped(&self, request: &TurnRequest) {
        let mut changes = self.log.subscribe();
        let skipped = changes.wait_for(|transcript| {
            request.seat.id != SeatId::Judge
                && transcript.is_wrapping_up()
                && transcript.as_review().is_none()
                && transcript.was_skipped(&request.seat.id, request.round)
        });
        drop(skipped.await);
    }

    pub(super) fn interruption_failure(&self) -> Failure {
        let is_stopped = self.log.transcript().control_request == Some(ControlRequest::Stop);
        let how = if is_stopped { "stopped" } else { "interrupted" };
        Failure::new(
            FailureKind::Other,
            format!("The turn was {how}. What it had used is estimated."),
        )
    }

    /// Charges the input of an earlier attempt at this turn, if the process that made the attempt
    /// was killed before it could record the usage.
    pub(super) async fn charge_abandoned_attempt(&self, request: &TurnRequest) {
        if !self.log.transcript().has_abandoned_attempt(request.number) {
            return;
        }
        let input_tokens = self.request_bytes(request).div_ceil(BYTES_PER_TOKEN) as u64;
        let mut usage = Usage { input_tokens, estimated: true, ..Usage::default() };
        usage.cost_usd = self.worker.host.cost(&request.seat.agent, None, &usage, 1);
        self.record_interruption(request, &self.interruption_failure(), usage).await;
    }

    /// Records an interrupted attempt as a failure. `usage` has the estimated tokens, and their
    /// cost if the seat's agent has a price.
    pub(super) async fn record_interruption(
        &self,
        request: &TurnRequest,
        failure: &Failure,
        mut usage: Usage,
    ) {
        if usage.cost_usd.is_none() {
            usage.cost_usd = self.cost_by_earlier_calls(request, &usage).await;
        }
        // If this write fails, the driver's next write fails too and reports the problem.
        let _ = self.record_failure(request, failure, usage, None).await;
    }

    /// Estimates the cost of `usage` from earlier calls. This is needed when the seat's model or
    /// cost is known only from a finished reply.
    async fn cost_by_earlier_calls(&self, request: &TurnRequest, usage: &Usage) -> Option<f64> {
        let host = &self.worker.host;
        let agent = &request.seat.agent;
        let transcript = self.log.transcript();
        let mut turns = transcript.all_turns().map(|(_, turn)| turn);
        let last =
            turns.rfind(|turn| turn.seat == request.seat.id && turn.agent.backend == agent.backend);
        let price =
            last.filter(|_| agent.model.is_none()).and_then(|turn| host.price(&turn.agent, 0));
        if let Some(price) = price {
            return Some(price.of(usage));
        }
        if !host.backends.get(&agent.backend).ok()?.reports_cost() {
            return None;
        }
        let own_rate =
            last.and_then(|turn| Some(turn.usage.cost_usd? / turn.usage.tokens().max(1) as f64));
        let rate = match own_rate {
            Some(rate) => rate,
            None => self.worker.store.spending().usd_per_token(&agent.backend).await.ok()??,
        };
        Some(rate * usage.tokens() as f64)
    }
}
