//! Summarises or abridges a transcript that has outgrown a seat's context window.

use jiff::Timestamp;
use modes::{ContextReduction, TurnRequest};
use protocol::{Event, FailureKind};

use super::{
    Driver,
    attempt::Attempt,
    failures::TurnOutcome,
    log::WriteError,
    retry::{RetryDecision, RetryPolicy},
};

pub(super) enum ShrinkOutcome {
    Shrunk,
    /// The seat's context cannot be made any smaller.
    Exhausted,
    /// The summary could not be written, and the turn ends with this outcome.
    Failed(TurnOutcome),
}

impl Driver<'_> {
    /// Takes one step to shrink the seat's context, by abridging or summarising, and records it in
    /// the log.
    pub(super) async fn shrink_context(
        &self,
        request: &TurnRequest,
    ) -> Result<ShrinkOutcome, WriteError> {
        let seat = request.seat.id.clone();
        let shrink = modes::shrink(&self.log.transcript(), request);
        let event = match shrink {
            None => return Ok(ShrinkOutcome::Exhausted),
            Some(ContextReduction::Abridge { bytes }) => Event::Abridged { seat, bytes },
            Some(ContextReduction::Summarise { through_round }) => {
                match self.summarise(request, through_round).await? {
                    Ok(event) => event,
                    Err(failure) => return Ok(failure),
                }
            }
        };
        self.log.append(vec![event], &[]).await?;
        if let Some(outgrown) =
            self.worker.host.seats.take(&self.log.key(), &request.seat.id, |_| true).await
        {
            drop(outgrown.close().await);
        }
        Ok(ShrinkOutcome::Shrunk)
    }

    async fn summarise(
        &self,
        request: &TurnRequest,
        through_round: u32,
    ) -> Result<Result<Event, ShrinkOutcome>, WriteError> {
        let mut overflow_count = 0;
        let mut policy = RetryPolicy::new(&self.log.transcript(), request.number);
        loop {
            let message = modes::summary_message(
                &self.log.transcript(),
                request,
                through_round,
                overflow_count,
            );
            let Some(message) = message else { return Ok(Err(ShrinkOutcome::Exhausted)) };
            let Some(attempt) = self.call_without_tools(request, message).await else {
                return Ok(Err(ShrinkOutcome::Failed(TurnOutcome::Deferred)));
            };
            let seat = request.seat.id.clone();
            let usage = attempt.usage;
            let failure = match attempt.result {
                Ok(reply) => {
                    return Ok(Ok(Event::Summarised {
                        seat,
                        through_round,
                        text: reply.text,
                        usage,
                    }));
                }
                Err(failure) => failure,
            };
            if failure.kind == FailureKind::ContextOverflow {
                overflow_count += 1;
                continue;
            }
            let decision = policy.decide(&failure, Timestamp::now(), &self.limits());
            self.record_failure(request, &failure, usage, decision.retry_at()).await?;
            match decision {
                RetryDecision::RetryAt(at) => self.sleep_before_retry(at, request).await,
                RetryDecision::WaitUntil(until) => {
                    return Ok(Err(ShrinkOutcome::Failed(self.defer_until(until, request).await)));
                }
                RetryDecision::GiveUp => {
                    return Ok(Err(ShrinkOutcome::Failed(TurnOutcome::Failed(failure))));
                }
            }
        }
    }

    async fn call_without_tools(&self, request: &TurnRequest, message: String) -> Option<Attempt> {
        let (mut open_conversation, login_lock) =
            match self.open(request, Some(modes::summary_system())).await? {
                Ok(opened) => opened,
                Err(failure) => return Some(failure.into()),
            };
        let message = modes::TurnMessage { text: message, images: Vec::new() };
        let attempt = self.call(&mut open_conversation, request, message, login_lock, false).await;
        drop(open_conversation.close().await);
        attempt
    }
}
