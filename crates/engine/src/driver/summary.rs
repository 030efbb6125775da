//! Making room when a transcript has outgrown a seat's model.

use jiff::Timestamp;
use modes::{Ask, Seen, Shrink, Surroundings};
use protocol::{Event, FailureKind};

use super::{
    Driver,
    attempt::{Attempt, BYTES_PER_TOKEN},
    log::Broken,
    retry::{Decision, Tries},
    turn::Taken,
};

/// The rest is for the reply, and for the error in the estimate.
pub(super) const CONTEXT_TO_FILL: f64 = 2.0 / 3.0;

pub(super) enum Room {
    Made,
    /// There is no way left to send the seat less.
    Exhausted,
    /// The summary could not be had, and this is how the turn ends.
    Failed(Taken),
}

impl Driver<'_> {
    /// The share of the seat's context that its next request and `more_bytes` would fill. It is 0
    /// unless `config.toml` gives the context, for a backend that would not say that it is full.
    pub(super) fn context_filled(&self, ask: &Ask, more_bytes: usize) -> f64 {
        let Some(tokens) =
            self.engine.host.backends.settings(&ask.seat.agent.backend).context_tokens
        else {
            return 0.0;
        };
        let transcript = self.log.transcript();
        let bytes = modes::system(&transcript, ask, &Surroundings::default()).len()
            + modes::message(&transcript, ask, &mut Seen::default()).len();
        ((bytes + more_bytes) / BYTES_PER_TOKEN) as f64 / tokens as f64
    }

    /// Records one way of sending the seat less.
    pub(super) async fn make_room(&self, ask: &Ask) -> Result<Room, Broken> {
        let seat = ask.seat.id.clone();
        let shrink = modes::shrink(&self.log.transcript(), ask);
        let event = match shrink {
            None => return Ok(Room::Exhausted),
            Some(Shrink::Abridge { bytes }) => Event::Abridged { seat, bytes },
            Some(Shrink::Summarise { through_round }) => {
                match self.summarise(ask, through_round).await? {
                    Ok(event) => event,
                    Err(no_room) => return Ok(no_room),
                }
            }
        };
        self.log.append(vec![event], &[]).await?;
        if let Some(outgrown) =
            self.engine.host.seats.take(&self.log.key(), &ask.seat.id, |_| true).await
        {
            drop(outgrown.close().await);
        }
        Ok(Room::Made)
    }

    async fn summarise(
        &self,
        ask: &Ask,
        through_round: u32,
    ) -> Result<Result<Event, Room>, Broken> {
        let (mut squeeze, mut tries) = (0, Tries::new(&self.log.transcript(), ask.number));
        loop {
            let message =
                modes::summary_message(&self.log.transcript(), ask, through_round, squeeze);
            let Some(message) = message else { return Ok(Err(Room::Exhausted)) };
            let Some(attempt) = self.ask_aside(ask, message).await else {
                return Ok(Err(Room::Failed(Taken::PutOff)));
            };
            let (seat, usage) = (ask.seat.id.clone(), attempt.usage);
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
            let decision = tries.decide(&failure, Timestamp::now(), &self.limits());
            self.record_failure(ask, &failure, usage, decision.retry_at()).await?;
            match decision {
                Decision::RetryAt(at) => self.rest_until(at, ask).await,
                Decision::WaitUntil(until) => {
                    return Ok(Err(Room::Failed(self.put_off_until(until, ask).await)));
                }
                Decision::GiveUp => return Ok(Err(Room::Failed(Taken::Failed(failure)))),
            }
        }
    }

    async fn ask_aside(&self, ask: &Ask, message: String) -> Option<Attempt> {
        let (mut live, lead) = match self.open(ask, Some(modes::summary_system())).await? {
            Ok(opened) => opened,
            Err(failure) => return Some(failure.into()),
        };
        let attempt = self.call(&mut live, ask, message, lead, false).await;
        drop(live.close().await);
        attempt
    }
}
