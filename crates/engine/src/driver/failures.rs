//! Recording a failed call, and deciding whether and when another may start.

use jiff::Timestamp;
use modes::TurnRequest;
use protocol::{Event, Failure, Limits, SeatId, Usage};

use super::{Driver, log::WriteError};

pub(super) enum TurnOutcome {
    Done,
    /// Not taken, for a reason that the driver's next look will find, such as a pause.
    Deferred,
    Failed(Failure),
}

impl Driver<'_> {
    pub(super) async fn record_failure(
        &self,
        request: &TurnRequest,
        failure: &Failure,
        usage: Usage,
        retry_at: Option<Timestamp>,
    ) -> Result<(), WriteError> {
        let number = request.number;
        let round = request.round;
        let seat = request.seat.id.clone();
        let failure = failure.clone();
        self.log
            .append(vec![Event::TurnFailed { number, round, seat, failure, usage, retry_at }], &[])
            .await
    }

    /// The operator's limits, with the session's own bound on retries.
    pub(super) fn limits(&self) -> Limits {
        let limits = self.worker.host.config.limits.clone();
        let asked = self.log.transcript().spec.max_retries;
        Limits {
            retries: asked.map_or(limits.retries, |asked| asked.min(limits.retries)),
            ..limits
        }
    }

    pub(super) async fn defer_until(&self, until: Timestamp, request: &TurnRequest) -> TurnOutcome {
        // If this is lost, the next request is refused and it is set again.
        let _ = self.worker.store.set_usage_limit(&request.seat.agent.backend, until).await;
        TurnOutcome::Deferred
    }

    /// Whether something has happened that no new model call should start after.
    pub(super) fn should_defer(&self, request: &TurnRequest) -> bool {
        let transcript = self.log.transcript();
        let is_judge = request.seat.id == SeatId::Judge;
        let is_chosen = !(is_judge && transcript.spec.judge_follows);
        let seated = transcript.spec.seat(&request.seat.id).filter(|_| is_chosen);
        self.log.interruption().is_cancelled()
            || seated.is_some_and(|seat| seat.agent != request.seat.agent)
            || transcript.control_request.is_some()
            || transcript.over_budget()
            || (transcript.is_wrapping_up() && !is_judge && !request.is_answer())
    }

    pub(super) async fn sleep_before_retry(&self, at: Timestamp, request: &TurnRequest) {
        while let Ok(left) = at.duration_since(Timestamp::now()).try_into()
            && !self.should_defer(request)
        {
            let seq = self.log.transcript().seq;
            self.log.wait_for_event(seq, left).await;
        }
    }
}
