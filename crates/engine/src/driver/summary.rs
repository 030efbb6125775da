//! Making room when a transcript has outgrown a seat's model.

use jiff::Timestamp;
use modes::{Shrink, TurnRequest};
use protocol::{Event, FailureKind};

use super::{
    Driver,
    attempt::Attempt,
    failures::TurnOutcome,
    log::WriteError,
    retry::{Decision, RetryPolicy},
};

pub(super) enum ShrinkOutcome {
    Shrunk,
    /// There is no way left to send the seat less.
    Exhausted,
    /// The summary could not be had, and this is how the turn ends.
    Failed(TurnOutcome),
}

impl Driver<'_> {
    /// Records one way of sending the seat less.
    pub(super) async fn shrink_context(
        &self,
        request: &TurnRequest,
    ) -> Result<ShrinkOutcome, WriteError> {
        let seat = request.seat.id.clone();
        let shrink = modes::shrink(&self.log.transcript(), request);
        let event = match shrink {
            None => return Ok(ShrinkOutcome::Exhausted),
            Some(Shrink::Abridge { bytes }) => Event::Abridged { seat, bytes },
            Some(Shrink::Summarise { through_round }) => {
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
        let mut squeeze = 0;
        let mut policy = RetryPolicy::new(&self.log.transcript(), request.number);
        loop {
            let message =
                modes::summary_message(&self.log.transcript(), request, through_round, squeeze);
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
                squeeze += 1;
                continue;
            }
            let decision = policy.decide(&failure, Timestamp::now(), &self.limits());
            self.record_failure(request, &failure, usage, decision.retry_at()).await?;
            match decision {
                Decision::RetryAt(at) => self.sleep_before_retry(at, request).await,
                Decision::WaitUntil(until) => {
                    return Ok(Err(ShrinkOutcome::Failed(self.defer_until(until, request).await)));
                }
                Decision::GiveUp => {
                    return Ok(Err(ShrinkOutcome::Failed(TurnOutcome::Failed(failure))));
                }
            }
        }
    }

    async fn call_without_tools(&self, request: &TurnRequest, message: String) -> Option<Attempt> {
        let (mut live, login_lock) = match self.open(request, Some(modes::summary_system())).await?
        {
            Ok(opened) => opened,
            Err(failure) => return Some(failure.into()),
        };
        let message = modes::Message { text: message, images: Vec::new() };
        let attempt = self.call(&mut live, request, message, login_lock, false).await;
        drop(live.close().await);
        attempt
    }
}
