//! Summarises or abridges a transcript that has outgrown a seat's context window.

use jiff::Timestamp;
use modes::{TranscriptShortening, TurnRequest};
use protocol::{Event, FailureKind};

use super::{
    SessionDriver,
    attempt::ModelCallResult,
    failures::TurnOutcome,
    log::SessionLogWriteError,
    retry::{RetryDecision, TurnRetryCounts},
};

pub(super) enum ContextReductionOutcome {
    Shrunk,
    /// The seat's context cannot be made any smaller.
    Exhausted,
    /// The summary that was to replace earlier rounds in the seat's context could not be written,
    /// and the seat's turn ends with this outcome.
    Failed(TurnOutcome),
}

impl SessionDriver<'_> {
    /// Takes one step to shrink the seat's context, by abridging or summarising, and records it in
    /// the log.
    pub(super) async fn shrink_context(
        &self,
        request: &TurnRequest,
    ) -> Result<ContextReductionOutcome, SessionLogWriteError> {
        let seat = request.seat.id.clone();
        let shrink = modes::shrink(&self.log.transcript(), request);
        let event = match shrink {
            None => return Ok(ContextReductionOutcome::Exhausted),
            Some(TranscriptShortening::Abridge { bytes }) => Event::Abridged { seat, bytes },
            Some(TranscriptShortening::Summarise { through_round }) => {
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
        Ok(ContextReductionOutcome::Shrunk)
    }

    async fn summarise(
        &self,
        request: &TurnRequest,
        through_round: u32,
    ) -> Result<Result<Event, ContextReductionOutcome>, SessionLogWriteError> {
        let mut overflow_count = 0;
        let mut policy = TurnRetryCounts::new(&self.log.transcript(), request.number);
        loop {
            let message = modes::summary_message(
                &self.log.transcript(),
                request,
                through_round,
                overflow_count,
            );
            let Some(message) = message else { return Ok(Err(ContextReductionOutcome::Exhausted)) };
            let Some(attempt) = self.call_without_tools(request, message).await else {
                return Ok(Err(ContextReductionOutcome::Failed(TurnOutcome::Deferred)));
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
                    return Ok(Err(ContextReductionOutcome::Failed(
                        self.defer_until(until, request).await,
                    )));
                }
                RetryDecision::GiveUp => {
                    return Ok(Err(ContextReductionOutcome::Failed(TurnOutcome::Failed(failure))));
                }
            }
        }
    }

    async fn call_without_tools(
        &self,
        request: &TurnRequest,
        message: String,
    ) -> Option<ModelCallResult> {
        let (mut open_conversation, login_lock) =
            match self.open(request, Some(modes::summary_system())).await? {
                Ok(opened) => opened,
                Err(failure) => return Some(failure.into()),
            };
        let message = modes::TurnPromptMessage { text: message, images: Vec::new() };
        let attempt = self.call(&mut open_conversation, request, message, login_lock, false).await;
        drop(open_conversation.close().await);
        attempt
    }
}
