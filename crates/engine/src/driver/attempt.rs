//! One model call: find the seat's conversation or start one, and listen to it within the limits.

use std::time::Duration;

use agents::{Outcome, Prompt, Reply, Signal};
use modes::{AnswerStream, Message, TurnRequest};
use protocol::{
    Failure, FailureKind, SeatId, ToolUse, Truncation, Usage,
    mode::{ReplyShape, Visibility},
    text::{clip, duration},
};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};
use transcript::PartialReply;

use super::{
    Driver,
    context_size::{BYTES_PER_TOKEN, CONTEXT_TO_FILL},
    listener::{Listener, TextFilter},
    login_gate::LoginLock,
    seats::OpenConversation,
};

pub(super) struct Attempt {
    pub result: Result<Reply, Failure>,
    pub usage: Usage,
    pub draft: PartialReply,
}

impl From<Failure> for Attempt {
    fn from(failure: Failure) -> Self {
        Self { result: Err(failure), usage: Usage::default(), draft: PartialReply::default() }
    }
}

impl Driver<'_> {
    /// `None` if the call was interrupted or never made.
    pub(super) async fn attempt(&self, request: &TurnRequest) -> Option<Attempt> {
        let seats = &self.worker.host.seats;
        let key = self.log.key();
        // One that was started ahead of its turn may have been given other instructions. One that
        // is rebuilt forgets its tools' output, which makes room for this turn to read as much again.
        let fits = |live: &OpenConversation| {
            live.agent == request.seat.agent
                && (live.tool_bytes == 0
                    || self.context_filled(request, live.tool_bytes * 2) <= CONTEXT_TO_FILL)
                && (request.seat.id != SeatId::Judge
                    || self
                        .setup(request, false, None)
                        .is_ok_and(|setup| setup.system == live.system))
        };
        let (mut live, login_lock) = match seats.take(&key, &request.seat.id, fits).await {
            Some(live) => (live, self.pass_login_gate(request, false).await?),
            None => match self.open(request, None).await? {
                Ok(opened) => opened,
                Err(failure) => return Some(failure.into()),
            },
        };
        let message = modes::message(&self.log.transcript(), request, &mut live.seen);
        let attempt = self.call(&mut live, request, message, login_lock, true).await;
        let is_reusable =
            matches!(&attempt, Some(Attempt { result: Ok(Reply { cut: None, .. }), .. }));
        // A judge or a reviewer is fresh each time, so that it owes nothing to an earlier reading.
        if is_reusable && request.seat.id != SeatId::Judge && !self.starts_afresh(request) {
            seats.put(key, request.seat.id.clone(), live);
        } else {
            drop(live.close().await);
        }
        attempt
    }

    pub(super) fn starts_afresh(&self, request: &TurnRequest) -> bool {
        self.log.transcript().mode.visibility_for(&request.seat.role) == Visibility::Nothing
    }

    async fn prompt(&self, request: &TurnRequest, message: Message) -> Result<Prompt, Failure> {
        let transcript = self.log.transcript();
        let role = &request.seat.role;
        let limits = &self.worker.host.config.limits;
        let images =
            self.images.load(&self.worker.store, &transcript.id, message.images, limits).await?;
        Ok(Prompt {
            text: message.text,
            images,
            is_last: request.seat.id == SeatId::Judge || self.starts_afresh(request),
            role: role.clone(),
            wants_stance: transcript.mode.role(role).reply == ReplyShape::ProseAndStance,
            is_parallel: transcript.mode.speaks_in_parallel(role),
            number: request.number,
            round: request.round,
            options: transcript.spec.options.clone(),
        })
    }

    /// Sends `message` and listens. If `shown`, watchers see the reply as it comes. `None` if it was
    /// interrupted, and what it had used is then recorded.
    pub(super) async fn call(
        &self,
        live: &mut OpenConversation,
        request: &TurnRequest,
        message: Message,
        mut login_lock: LoginLock,
        shown: bool,
    ) -> Option<Attempt> {
        let limits = &self.worker.host.config.limits;
        live.sent_bytes += message.text.len();
        let prompt = match self.prompt(request, message).await {
            Ok(prompt) => prompt,
            Err(failure) => return Some(failure.into()),
        };
        let (signals, mut received) = mpsc::unbounded_channel();
        let writes_answer = shown && (request.seat.id == SeatId::Judge || request.is_answer());
        let answered = writes_answer.then(|| self.log.transcript());
        let filter = match &answered {
            Some(transcript) => {
                TextFilter::Answer(Box::new(AnswerStream::new(transcript, request, limits)))
            }
            None => modes::block_filter(&self.log.transcript(), &request.seat.id)
                .map_or(TextFilter::None, TextFilter::Blocks),
        };
        let mut listener = Listener::new(filter, limits.reply_bytes);
        let interruption = self.log.interruption();
        let started = Instant::now();
        let after =
            |seconds: u64| Instant::now() + Duration::from_secs(seconds.min(u32::MAX.into()));
        let deadline = after(limits.turn_seconds);
        let mut silent_at = after(limits.silence_seconds);
        let timed_out = |what: &str, seconds: u64, setting: &str| {
            let backend = &request.seat.agent.backend;
            let time = duration(seconds.saturating_mul(1000));
            Failure::new(
                FailureKind::Timeout,
                format!("{backend} {what} {time} (limits.{setting}), so it was ended."),
            )
        };

        let mut is_interrupted = false;
        let mut outcome = {
            let mut turn = live.conversation.turn(&prompt, &signals);
            loop {
                tokio::select! {
                    // What has been heard is always taken in before the turn is judged over.
                    biased;
                    Some(signal) = received.recv() => {
                        silent_at = after(limits.silence_seconds);
                        if signal != Signal::Alive {
                            login_lock.release();
                            self.answering.notify_waiters();
                        }
                        if let Some(piece) = listener.receive(signal).filter(|_| shown) {
                            self.log.show(request.number, piece);
                        }
                        if listener.draft.text.len() > limits.reply_bytes {
                            let reply = Reply { text: listener.draft.text.clone(), model: None, cut: None };
                            break Outcome { result: Ok(reply), usage: Usage::default() };
                        }
                    }
                    () = sleep_until(deadline) => break timed_out("was not done after", limits.turn_seconds, "turn_seconds").into(),
                    outcome = &mut turn => break outcome,
                    () = interruption.cancelled() => {
                        is_interrupted = true;
                        break self.why_interrupted().into();
                    }
                    () = sleep_until(silent_at) => break timed_out("was silent for", limits.silence_seconds, "silence_seconds").into(),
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
        let draft = &listener.draft;
        let said_bytes = outcome.result.as_ref().map_or(draft.text.len(), |reply| reply.text.len());
        let step_bytes =
            |step: &ToolUse| step.input.len() + step.output.as_ref().map_or(0, String::len);
        live.tool_bytes += draft.steps.iter().map(step_bytes).sum::<usize>();
        // An attempt that was cut off, or failed after the model had begun, is billed too.
        let written_bytes = said_bytes + draft.thinking.len();
        let is_billed = is_interrupted || written_bytes > 0 || !draft.steps.is_empty();
        if outcome.usage.tokens() == 0 && is_billed {
            outcome.usage.input_tokens =
                (live.sent_bytes + live.tool_bytes).div_ceil(BYTES_PER_TOKEN) as u64;
            outcome.usage.output_tokens = written_bytes.div_ceil(BYTES_PER_TOKEN) as u64;
            outcome.usage.estimated = true;
        }
        live.sent_bytes += said_bytes;
        let used = outcome.result.as_ref().ok().and_then(|reply| reply.model.clone());
        let requests = 1 + draft.steps.len() as u64;
        outcome.usage.cost_usd = self.worker.host.cost(&live.agent, used, &outcome.usage, requests);
        if let (true, Err(failure)) = (is_interrupted, &outcome.result) {
            self.record_interruption(request, failure, outcome.usage).await;
            return None;
        }
        Some(Attempt { result: outcome.result, usage: outcome.usage, draft: listener.draft })
    }
}
