//! Takes one turn, retrying until it succeeds, is deferred or fails permanently.

use agents::TurnReply;
use jiff::Timestamp;
use modes::TurnRequest;
use protocol::{Agent, Event, Failure, FailureKind, Turn, Usage};
use transcript::PartialReply;

use super::{
    SessionDriver,
    attempt::ModelCallResult,
    context_size::MAX_CONTEXT_FILL,
    failures::TurnOutcome,
    log::SessionLogWriteError,
    off_thread,
    retry::{RetryDecision, TurnRetryCounts},
    summary::ContextReductionOutcome,
};

impl SessionDriver<'_> {
    pub(super) async fn take_turn(
        &self,
        request: &TurnRequest,
    ) -> Result<TurnOutcome, SessionLogWriteError> {
        let mut policy = TurnRetryCounts::new(&self.log.transcript(), request.number);
        let number = request.number;
        let round = request.round;
        let seat = &request.seat.id;
        let backend = &request.seat.agent.backend;
        self.charge_abandoned_attempt(request).await;
        loop {
            if self.should_defer(request) {
                return Ok(TurnOutcome::Deferred);
            }
            let filled = self.context_fill_ratio(request, 0);
            if filled > MAX_CONTEXT_FILL {
                match self.shrink_context(request).await? {
                    ContextReductionOutcome::Shrunk => continue,
                    ContextReductionOutcome::Exhausted if filled > 1.0 => {
                        return Ok(does_not_fit(&format!(
                            "The request is longer than the context size that is set for {backend} (context_tokens)."
                        )));
                    }
                    ContextReductionOutcome::Exhausted => {}
                    ContextReductionOutcome::Failed(outcome) => return Ok(outcome),
                }
            }
            self.log
                .append(vec![Event::TurnStarted { number, round, seat: seat.clone() }], &[])
                .await?;
            let Some(ModelCallResult { result, usage, partial_reply, tools_refused }) =
                self.attempt(request).await
            else {
                return Ok(TurnOutcome::Deferred);
            };
            record_metrics(backend, result.as_ref().err(), &usage);
            let failure = match result {
                Ok(reply) => {
                    return self
                        .store_turn(request, reply, usage, partial_reply, tools_refused)
                        .await
                        .map(|()| TurnOutcome::Done);
                }
                Err(failure) => failure,
            };
            tracing::info!(%seat, number, backend, failure = failure.kind.as_str(), "turn failed");

            let decision = policy.decide(&failure, Timestamp::now(), &self.limits());
            let overflowed = failure.kind == FailureKind::ContextOverflow;
            let can_shrink = overflowed && modes::shrink(&self.log.transcript(), request).is_some();
            let retry_at = decision.retry_at().or_else(|| can_shrink.then(Timestamp::now));
            self.record_failure(request, &failure, usage, retry_at).await?;
            match decision {
                RetryDecision::RetryAt(at) => self.sleep_before_retry(at, request).await,
                RetryDecision::WaitUntil(until) => {
                    return Ok(self.defer_until(until, request).await);
                }
                RetryDecision::GiveUp if self.should_defer(request) => {
                    return Ok(TurnOutcome::Deferred);
                }
                RetryDecision::GiveUp if overflowed => match self.shrink_context(request).await? {
                    ContextReductionOutcome::Shrunk => {}
                    ContextReductionOutcome::Failed(outcome) => return Ok(outcome),
                    ContextReductionOutcome::Exhausted => {
                        return Ok(does_not_fit(&failure.to_string()));
                    }
                },
                RetryDecision::GiveUp => return Ok(TurnOutcome::Failed(failure)),
            }
        }
    }

    async fn store_turn(
        &self,
        request: &TurnRequest,
        reply: TurnReply,
        usage: Usage,
        partial_reply: PartialReply,
        tools_refused: bool,
    ) -> Result<(), SessionLogWriteError> {
        let model = reply.model.or_else(|| request.seat.agent.model.clone());
        let turn = Turn {
            agent: Agent { model, ..request.seat.agent.clone() },
            thinking: partial_reply.thinking,
            steps: partial_reply.steps,
            cut: reply.cut,
            tools_refused,
            usage,
            ..Turn::new(request.number, request.round, &request.seat, reply.text)
        };
        let transcript = self.log.transcript();
        let turn = off_thread(move || modes::read_turn(&transcript, turn)).await;
        self.append_with_files(&request.seat, &turn).await?;
        tracing::info!(seat = %turn.seat, number = turn.number, tokens = usage.tokens(), millis = usage.millis, "turn stored");
        Ok(())
    }

    /// Returns the event that stores `turn`.
    pub(super) async fn event_for(&self, turn: Turn) -> Event {
        let transcript = self.log.transcript();
        off_thread(move || modes::turn_event(&transcript, turn)).await
    }
}

fn does_not_fit(cause: &str) -> TurnOutcome {
    let advice = "It does not fit even with the earlier rounds cut down. Use less context, or \
                  give the seat a model with more room.";
    TurnOutcome::Failed(Failure::new(FailureKind::ContextOverflow, format!("{cause} {advice}")))
}

fn record_metrics(backend: &str, failure: Option<&Failure>, usage: &Usage) {
    let backend = || backend.to_owned();
    let outcome = failure.map_or("reply", |failure| failure.kind.as_str());
    metrics::counter!("modelrunner_turn_attempts_total", "backend" => backend(), "outcome" => outcome).increment(1);
    metrics::histogram!("modelrunner_turn_seconds", "backend" => backend())
        .record(usage.millis as f64 / 1000.0);
    for (direction, tokens) in [("input", usage.input_tokens), ("output", usage.output_tokens)] {
        metrics::counter!("modelrunner_tokens_total", "backend" => backend(), "direction" => direction).increment(tokens);
    }
}
