//! Makes one model call. Finds or starts the seat's conversation, and reads the reply within the
//! time and size limits.

use agents::{ReplyOutcome, TurnInput, TurnProgressUpdate, TurnReply};
use modes::{StreamingAnswerFilter, TurnPromptMessage, TurnRequest};
use protocol::{
    Failure, ReplyChunk, SeatId, ToolKind, ToolUse, Truncation, Usage,
    mode::{ExpectedReplyContent, TurnVisibility},
    text::clip,
};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};
use transcript::PartialReply;

use super::{
    SessionDriver,
    context_size::{BYTES_PER_TOKEN, MAX_CONTEXT_FILL, estimated_input},
    deadlines::TurnDeadlines,
    listener::{ReplyListener, StreamedTextFilter},
    login_gate::LoginRefreshLock,
    look_ups::LookUpAllowance,
    seats::OpenConversation,
};

/// The result of one model call, with its usage and the partial reply that was streamed.
pub(super) struct ModelCallResult {
    pub result: Result<TurnReply, Failure>,
    pub usage: Usage,
    pub partial_reply: PartialReply,
    pub tools_refused: bool,
}

impl From<Failure> for ModelCallResult {
    fn from(failure: Failure) -> Self {
        Self {
            result: Err(failure),
            usage: Usage::default(),
            partial_reply: PartialReply::default(),
            tools_refused: false,
        }
    }
}

impl SessionDriver<'_> {
    /// Makes one attempt at a turn. Returns `None` if the call was interrupted or never made.
    pub(super) async fn attempt(&self, request: &TurnRequest) -> Option<ModelCallResult> {
        let seats = &self.worker.host.seats;
        let key = self.log.key();
        // A conversation that was started ahead of the judge's turn may have an outdated system
        // prompt. A conversation with much tool output is rebuilt, which drops that output and
        // makes room for this turn to read as much again.
        let can_reuse = |open_conversation: &OpenConversation| {
            let OpenConversation { agent, system, sent_bytes, tool_bytes, .. } = open_conversation;
            let has_room = || {
                self.context_fill_ratio(request, tool_bytes * 2) <= MAX_CONTEXT_FILL
                    && self.look_up_room(request, *sent_bytes) / 2 >= *tool_bytes
            };
            let has_current_prompt =
                || self.plan_conversation(request, None).is_ok_and(|plan| plan.system == *system);
            *agent == request.seat.agent
                && (*tool_bytes == 0 || has_room())
                && (request.seat.id != SeatId::Judge || has_current_prompt())
        };
        let (mut open_conversation, login_lock) =
            match seats.take(&key, &request.seat.id, can_reuse).await {
                Some(open_conversation) => {
                    (open_conversation, self.pass_login_gate(request, false).await?)
                }
                None => match self.open(request, None).await? {
                    Ok(opened) => opened,
                    Err(failure) => return Some(failure.into()),
                },
            };
        let message = modes::message(&self.log.transcript(), request, &mut open_conversation.seen);
        let attempt = self.call(&mut open_conversation, request, message, login_lock, true).await;
        let is_reusable = matches!(
            &attempt,
            Some(ModelCallResult { result: Ok(TurnReply { cut: None, .. }), .. })
        );
        // A judge or a reviewer gets a new conversation for each turn, so that an earlier turn
        // cannot influence it.
        if is_reusable && request.seat.id != SeatId::Judge && !self.starts_afresh(request) {
            seats.put(key, request.seat.id.clone(), open_conversation);
        } else {
            drop(open_conversation.close().await);
        }
        attempt
    }

    pub(super) fn starts_afresh(&self, request: &TurnRequest) -> bool {
        self.log.transcript().mode.visibility_for(&request.seat.role) == TurnVisibility::Nothing
    }

    async fn prompt(
        &self,
        request: &TurnRequest,
        message: TurnPromptMessage,
    ) -> Result<TurnInput, Failure> {
        let transcript = self.log.transcript();
        let role = &request.seat.role;
        let limits = &self.worker.host.config.limits;
        let images =
            self.images.load(&self.worker.store, &transcript.id, message.images, limits).await?;
        Ok(TurnInput {
            text: message.text,
            images,
            is_last: request.seat.id == SeatId::Judge || self.starts_afresh(request),
            role: role.clone(),
            wants_stance: transcript.mode.role(role).reply == ExpectedReplyContent::ProseAndStance,
            is_parallel: transcript.mode.speaks_in_parallel(role),
            number: request.number,
            round: request.round,
            options: transcript.spec.options.clone(),
        })
    }

    /// Sends `message` and reads the reply. If `is_streamed` is set, watchers see the reply as it
    /// arrives. If the call is interrupted, records its usage and returns `None`.
    pub(super) async fn call(
        &self,
        open_conversation: &mut OpenConversation,
        request: &TurnRequest,
        message: TurnPromptMessage,
        mut login_lock: LoginRefreshLock,
        is_streamed: bool,
    ) -> Option<ModelCallResult> {
        let limits = &self.worker.host.config.limits;
        open_conversation.sent_bytes += message.text.len();
        let prompt = match self.prompt(request, message).await {
            Ok(prompt) => prompt,
            Err(failure) => return Some(failure.into()),
        };

        let (signals, mut received) = mpsc::unbounded_channel();
        let writes_answer =
            is_streamed && (request.seat.id == SeatId::Judge || request.is_answer());
        let answer_transcript = writes_answer.then(|| self.log.transcript());
        let filter = match &answer_transcript {
            Some(transcript) => StreamedTextFilter::Answer(Box::new(StreamingAnswerFilter::new(
                transcript, request, limits,
            ))),
            None => modes::block_filter(&self.log.transcript(), &request.seat.id)
                .map_or(StreamedTextFilter::None, StreamedTextFilter::Blocks),
        };
        let mut listener = ReplyListener::new(filter, limits.reply_bytes);

        let interruption = self.log.interruption();
        let started = Instant::now();
        let mut deadlines = TurnDeadlines::new(limits, started);

        let used_bytes = open_conversation.sent_bytes + open_conversation.tool_bytes;
        let mut allowance = LookUpAllowance {
            calls_left: limits.look_ups,
            bytes_left: self.look_up_room(request, used_bytes),
            start_bytes: used_bytes,
            ..LookUpAllowance::default()
        };
        let (built_in_searches, mut searches) = mpsc::unbounded_channel();

        let mut has_begun = false;
        let mut is_interrupted = false;
        let mut cancelled =
            std::pin::pin!(interruption.run_until_cancelled(self.wait_until_skipped(request)));
        let mut outcome = {
            let look_ups = &mut open_conversation.look_ups;
            let mut serving = std::pin::pin!(self.serve_look_ups(
                request,
                look_ups,
                &mut searches,
                &mut allowance,
                &signals
            ));
            let mut turn = open_conversation.conversation.turn(&prompt, &signals);
            loop {
                tokio::select! {
                    // Signals that have already arrived are handled before any branch ends the
                    // turn.
                    biased;
                    Some(signal) = received.recv() => {
                        deadlines.record_signal(Instant::now());
                        if let TurnProgressUpdate::Chunk(ReplyChunk::Step { step }) = &signal
                            && step.kind == ToolKind::Proof
                        {
                            match step.output {
                                None => deadlines.pause(Instant::now()),
                                Some(_) => deadlines.resume(Instant::now()),
                            }
                        }
                        if signal != TurnProgressUpdate::Alive && !has_begun {
                            has_begun = true;
                            login_lock.release();
                            let backend = request.seat.agent.backend.clone();
                            self.answering.send_if_modified(|backends| backends.insert(backend));
                        }
                        if let TurnProgressUpdate::Searched(search) = &signal {
                            let _ = built_in_searches.send(search.clone());
                        }
                        if let Some(chunk) = listener.receive(signal).filter(|_| is_streamed) {
                            self.log.show(request.number, chunk);
                        }
                        if listener.partial_reply.text.len() > limits.reply_bytes {
                            let reply = TurnReply { text: listener.partial_reply.text.clone(), model: None, cut: None };
                            break ReplyOutcome { result: Ok(reply), usage: Usage::default() };
                        }
                    }
                    failure = &mut serving => break failure.into(),
                    outcome = &mut turn => break outcome,
                    _ = &mut cancelled => {
                        is_interrupted = true;
                        break self.interruption_failure().into();
                    }
                    () = sleep_until(deadlines.next()), if !deadlines.is_paused() => break deadlines.failure(&request.seat.agent.backend).into(),
                }
            }
        };
        while let Ok(signal) = received.try_recv() {
            listener.receive(signal);
        }

        outcome.usage.millis = started.elapsed().as_millis() as u64;
        if let Some(reply) =
            outcome.result.as_mut().ok().filter(|reply| reply.text.len() > limits.reply_bytes)
        {
            reply.text.truncate(clip(&reply.text, limits.reply_bytes).len());
            reply.cut = Some(Truncation::ReplyLimit);
        }

        let partial_reply = &listener.partial_reply;
        let reply_bytes =
            outcome.result.as_ref().map_or(partial_reply.text.len(), |reply| reply.text.len());
        let step_bytes =
            |step: &ToolUse| step.input.len() + step.output.as_ref().map_or(0, String::len);
        let added_bytes =
            partial_reply.steps.iter().map(step_bytes).sum::<usize>() + allowance.unshown_bytes;
        open_conversation.tool_bytes += added_bytes;
        // An attempt that was cut off, or failed after the model had begun, is billed too.
        let written_bytes = reply_bytes + partial_reply.thinking.len();
        let is_billed = is_interrupted || written_bytes > 0 || !partial_reply.steps.is_empty();
        if outcome.usage.tokens() == 0 && is_billed {
            outcome.usage.add(&estimated_input(used_bytes, added_bytes, partial_reply.steps.len()));
            outcome.usage.output_tokens = written_bytes.div_ceil(BYTES_PER_TOKEN) as u64;
            outcome.usage.estimated = true;
        }
        open_conversation.sent_bytes += reply_bytes;
        let used_model = outcome.result.as_ref().ok().and_then(|reply| reply.model.clone());
        let requests = 1 + partial_reply.steps.len() as u64;
        outcome.usage.cost_usd =
            self.worker.host.cost(&open_conversation.agent, used_model, &outcome.usage, requests);

        if is_interrupted && let Err(failure) = &outcome.result {
            self.record_interruption(request, failure, outcome.usage).await;
            return None;
        }
        Some(ModelCallResult {
            result: outcome.result,
            usage: outcome.usage,
            partial_reply: listener.partial_reply,
            tools_refused: listener.tools_refused,
        })
    }
}
