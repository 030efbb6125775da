//! One turn, however many attempts it takes.

use agents::Reply;
use jiff::Timestamp;
use modes::Ask;
use protocol::{Agent, Draft, Event, Failure, FailureKind, Limits, Role, Turn, Usage};

use super::{
    Driver,
    attempt::Attempt,
    log::Broken,
    retry::{Decision, Tries},
    summary::{CONTEXT_TO_FILL, Room},
};

pub(super) enum Taken {
    Done,
    /// Not taken, for a reason that the driver's next look will find, such as a pause.
    PutOff,
    Failed(Failure),
}

impl Driver<'_> {
    pub(super) async fn take_turn(&self, ask: &Ask) -> Result<Taken, Broken> {
        let mut tries = Tries::new(&self.log.transcript(), ask.number);
        let (number, round, seat) = (ask.number, ask.round, &ask.seat.id);
        let backend = &ask.seat.agent.backend;
        loop {
            if self.should_put_off(ask) {
                return Ok(Taken::PutOff);
            }
            let filled = self.context_filled(ask, 0);
            if filled > CONTEXT_TO_FILL {
                match self.make_room(ask).await? {
                    Room::Made => continue,
                    Room::Exhausted if filled > 1.0 => {
                        return Ok(does_not_fit(&format!(
                            "The request is longer than backends.{backend}.context_tokens."
                        )));
                    }
                    Room::Exhausted => {}
                    Room::Failed(taken) => return Ok(taken),
                }
            }
            self.log
                .append(vec![Event::TurnStarted { number, round, seat: seat.clone() }], &[])
                .await?;
            let Some(Attempt { result, usage, draft }) = self.attempt(ask).await else {
                return Ok(Taken::PutOff);
            };
            measure(backend, result.as_ref().err(), &usage);
            let failure = match result {
                Ok(reply) => {
                    return self.store_turn(ask, reply, usage, draft).await.map(|()| Taken::Done);
                }
                Err(failure) => failure,
            };
            tracing::info!(%seat, number, backend, failure = failure.kind.as_str(), "turn failed");

            let decision = tries.decide(&failure, Timestamp::now(), &self.limits());
            let overflowed = failure.kind == FailureKind::ContextOverflow;
            let can_shrink = overflowed && modes::shrink(&self.log.transcript(), ask).is_some();
            let retry_at = decision.retry_at().or_else(|| can_shrink.then(Timestamp::now));
            self.record_failure(ask, &failure, usage, retry_at).await?;
            match decision {
                Decision::RetryAt(at) => self.rest_until(at, ask).await,
                Decision::WaitUntil(until) => return Ok(self.put_off_until(until, ask).await),
                Decision::GiveUp if self.should_put_off(ask) => return Ok(Taken::PutOff),
                Decision::GiveUp if overflowed => match self.make_room(ask).await? {
                    Room::Made => {}
                    Room::Failed(taken) => return Ok(taken),
                    Room::Exhausted => return Ok(does_not_fit(&failure.to_string())),
                },
                Decision::GiveUp => return Ok(Taken::Failed(failure)),
            }
        }
    }

    pub(super) async fn record_failure(
        &self,
        ask: &Ask,
        failure: &Failure,
        usage: Usage,
        retry_at: Option<Timestamp>,
    ) -> Result<(), Broken> {
        let (number, round, seat, failure) =
            (ask.number, ask.round, ask.seat.id.clone(), failure.clone());
        self.log
            .append(vec![Event::TurnFailed { number, round, seat, failure, usage, retry_at }], &[])
            .await
    }

    /// The operator's limits, with the session's own bound on retries.
    pub(super) fn limits(&self) -> Limits {
        let limits = self.engine.host.config.limits.clone();
        let asked = self.log.transcript().spec.max_retries;
        Limits {
            retries: asked.map_or(limits.retries, |asked| asked.min(limits.retries)),
            ..limits
        }
    }

    pub(super) async fn put_off_until(&self, until: Timestamp, ask: &Ask) -> Taken {
        // If this is lost, the next request is refused and it is set again.
        let _ = self.engine.store.set_usage_limit(&ask.seat.agent.backend, until).await;
        Taken::PutOff
    }

    /// Whether something has happened that no new model call should start after.
    pub(super) fn should_put_off(&self, ask: &Ask) -> bool {
        let transcript = self.log.transcript();
        let is_chosen = !(ask.seat.id.is_judge() && transcript.spec.judge_follows);
        let seated = transcript.spec.seat(&ask.seat.id).filter(|_| is_chosen);
        self.log.interruption().is_cancelled()
            || seated.is_some_and(|seat| seat.agent != ask.seat.agent)
            || transcript.wish.is_some()
            || transcript.over_budget()
            || (transcript.is_wrapping_up() && ask.seat.role != Role::Judge)
    }

    pub(super) async fn rest_until(&self, at: Timestamp, ask: &Ask) {
        while let Ok(left) = at.duration_since(Timestamp::now()).try_into()
            && !self.should_put_off(ask)
        {
            let seq = self.log.transcript().seq;
            self.log.wait_for_news(seq, left).await;
        }
    }

    async fn store_turn(
        &self,
        ask: &Ask,
        reply: Reply,
        usage: Usage,
        draft: Draft,
    ) -> Result<(), Broken> {
        let speech = modes::read_reply(
            &self.log.transcript().spec,
            ask.seat.role,
            &reply.text,
            reply.cut.is_none(),
        );
        let turn = Turn {
            number: ask.number,
            round: ask.round,
            seat: ask.seat.id.clone(),
            agent: Agent {
                model: reply.model.or_else(|| ask.seat.agent.model.clone()),
                ..ask.seat.agent.clone()
            },
            text: speech.text,
            thinking: draft.thinking,
            steps: draft.steps,
            stance: speech.stance,
            conceded: speech.conceded,
            cut: reply.cut,
            usage,
        };
        self.append_with_files(&ask.seat, &turn).await?;
        tracing::info!(seat = %turn.seat, number = turn.number, tokens = usage.tokens(), millis = usage.millis, "turn stored");
        Ok(())
    }
}

fn does_not_fit(cause: &str) -> Taken {
    let advice = "It does not fit even with the earlier rounds cut down. Use less context, or \
                  give the seat a model with more room.";
    Taken::Failed(Failure::new(FailureKind::ContextOverflow, format!("{cause} {advice}")))
}

fn measure(backend: &str, failure: Option<&Failure>, usage: &Usage) {
    let backend = || backend.to_owned();
    let outcome = failure.map_or("reply", |failure| failure.kind.as_str());
    metrics::counter!("modelrunner_turn_attempts_total", "backend" => backend(), "outcome" => outcome).increment(1);
    metrics::histogram!("modelrunner_turn_seconds", "backend" => backend())
        .record(usage.millis as f64 / 1000.0);
    for (direction, tokens) in [("input", usage.input_tokens), ("output", usage.output_tokens)] {
        metrics::counter!("modelrunner_tokens_total", "backend" => backend(), "direction" => direction).increment(tokens);
    }
}
