//! Records a failed model call, and decides whether and when another may start.

use jiff::Timestamp;
use modes::TurnRequest;
use protocol::{ConfiguredLimits, Event, Failure, SeatId, Usage};

use super::{SessionDriver, log::SessionLogWriteError};

pub(super) enum TurnOutcome {
    Done,
    /// The turn was not taken, for a reason such as a pause. The loop that runs the session finds
    /// that reason when it chooses its next action.
    Deferred,
    Failed(Failure),
}

impl SessionDriver<'_> {
    pub(super) async fn record_failure(
        &self,
        request: &TurnRequest,
        failure: &Failure,
        usage: Usage,
        retry_at: Option<Timestamp>,
    ) -> Result<(), SessionLogWriteError> {
        let number = request.number;
        let round = request.round;
        let seat = request.seat.id.clone();
        let failure = failure.clone();
        self.log
            .append(vec![Event::TurnFailed { number, round, seat, failure, usage, retry_at }], &[])
            .await
    }

    /// Returns the operator's limits, with `retries` lowered to the session's own maximum if it has
    /// one.
    pub(super) fn limits(&self) -> ConfiguredLimits {
        let limits = self.worker.host.config.limits.clone();
        let requested = self.log.transcript().spec.max_retries;
        ConfiguredLimits {
            retries: requested.map_or(limits.retries, |requested| requested.min(limits.retries)),
            ..limits
        }
    }

    pub(super) async fn defer_until(&self, until: Timestamp, request: &TurnRequest) -> TurnOutcome {
        // If storing the backend's usage limit fails, the backend refuses the next request and the
        // limit is stored then.
        let _ =
            self.worker.store.workers().set_usage_limit(&request.seat.agent.backend, until).await;
        TurnOutcome::Deferred
    }

    /// Returns whether the turn must not start a new model call, for example because of a pause, a
    /// change of seat or a spent budget.
    pub(super) fn should_defer(&self, request: &TurnRequest) -> bool {
        let transcript = self.log.transcript();
        let is_judge = request.seat.id == SeatId::Judge;
        let has_own_agent = !(is_judge && transcript.spec.judge_follows);
        let current_seat = transcript.spec.seat(&request.seat.id).filter(|_| has_own_agent);
        self.log.interruption().is_cancelled()
            || current_seat.is_some_and(|seat| seat.agent != request.seat.agent)
            || transcript.control_request.is_some()
            || transcript.over_budget()
            || (transcript.is_wrapping_up() && !is_judge && !request.is_answer())
    }

    pub(super) async fn sleep_before_retry(&self, at: Timestamp, request: &TurnRequest) {
        while let Ok(remaining) = at.duration_since(Timestamp::now()).try_into()
            && !self.should_defer(request)
        {
            let seq = self.log.transcript().seq;
            self.log.wait_for_event(seq, remaining).await;
        }
    }
}
