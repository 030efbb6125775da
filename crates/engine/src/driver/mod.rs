//! Running one session: ask the mode what is next, do it, write it down, and ask again.
//!
//! The driver keeps nothing that the log does not hold, apart from its seats' live conversations,
//! and those can be rebuilt from the log. So any process can take over at any turn.

mod attempt;
mod check;
mod context_size;
mod conversation;
mod copies;
mod failures;
mod interrupted;
mod listener;
mod log;
mod login_gate;
mod retry;
mod seats;
mod summary;
mod turn;
mod unsaved;
mod warming;
mod workspaces;

use std::time::Duration;

use futures::{FutureExt, future::join_all};
use jiff::Timestamp;
use modes::{Next, TurnRequest};
use protocol::{ControlRequest, Event, Failure, FailureKind, Pause, SeatId, State};
use store::LeaseHolder;
use tokio::sync::{Notify, OnceCell};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use transcript::Transcript;

pub(crate) use self::seats::SeatPool;
use self::{
    failures::TurnOutcome,
    log::{Log, WriteError},
    workspaces::Workspaces,
};
use crate::{Error, Lease, Result, Worker, images::ImageCache};

struct Driver<'a> {
    worker: &'a Worker,
    log: Log,
    /// Made when the first turn needs them.
    workspaces: OnceCell<Workspaces>,
    /// Rings while a model is answering.
    answering: Notify,
    images: ImageCache,
}

enum Action {
    Speak(Vec<TurnRequest>),
    Check(String),
    Record(Event),
    Halt(State),
}

impl Worker {
    /// Runs the session until it ends or halts. On `shutdown`, turns in flight are given up, and the
    /// session goes back to the queue or, for a command, is left interrupted.
    pub async fn drive(&self, claim: Lease, shutdown: CancellationToken) -> Result<()> {
        let span = tracing::info_span!("session", session = %claim.id, claim = claim.number);
        let drive = async {
            tracing::info!("running");
            let log = Log::open(self, claim, shutdown).await?;
            // If the database is down, the session waits for it at its first write.
            let _ = self.host.load_backends(&self.store).await;
            let driver = Driver {
                worker: self,
                log,
                workspaces: OnceCell::new(),
                answering: Notify::new(),
                images: ImageCache::default(),
            };
            let outcome = tokio::select! {
                outcome = driver.run() => outcome,
                never = driver.log.run_background_tasks() => match never {},
            };
            self.host.seats.close_session(&driver.log.key()).await;
            let outcome = match outcome {
                Err(WriteError::Refused { error, .. }) => driver.fail_on(&error).await,
                other => other,
            };
            match outcome {
                Ok(()) => Ok(()),
                Err(WriteError::Lost) => {
                    Err(Error::Conflict("Another process has taken the session over.".to_owned()))
                }
                Err(WriteError::Store(error) | WriteError::Refused { error, .. }) => {
                    Err(error.into())
                }
            }
        };
        drive.instrument(span).await
    }
}

impl Driver<'_> {
    async fn run(&self) -> std::result::Result<(), WriteError> {
        self.recover_unsaved().await?;
        // Set once a turn has failed for good, so that it is not simply asked for again.
        let mut failed = modes::find(Some(&self.log.transcript().spec.mode)).err().map(|unknown| {
            let message =
                format!("Update modelrunner on the machine that runs this session. {unknown}");
            State::Failed { seat: None, failure: Failure::new(FailureKind::Setup, message) }
        });
        loop {
            self.log.check()?;
            let transcript = self.log.transcript();
            let next = match failed.clone() {
                Some(state) if transcript.control_request != Some(ControlRequest::Stop) => {
                    Action::Halt(state)
                }
                _ => self.next_action(&transcript).await,
            };
            // A question that is stopped, or fails, leaves the session as it found it.
            let next = match (next, &transcript.open_question) {
                (Action::Halt(state), Some(question)) if !state.is_active() => {
                    Action::Halt(question.state_before.clone())
                }
                (next, _) => next,
            };
            let seq = transcript.seq;
            drop(transcript);
            match next {
                Action::Speak(requests) => failed = self.speak(&requests).await?,
                Action::Check(command) => failed = self.check(&command).await?,
                Action::Record(event) => self.log.append(vec![event], &[]).await?,
                Action::Halt(state) => {
                    if self.halt(state, seq).await? {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Halts a session whose write the database refuses. Left running, it would be taken up again.
    async fn fail_on(&self, refusal: &store::Error) -> std::result::Result<(), WriteError> {
        let advice = "Mend the database, then resume the session. A turn that has finished is kept \
                      on the machine that ran it, and is not paid for again there.";
        let failure = Failure::new(FailureKind::Setup, format!("{refusal} {advice}"));
        let state = State::Failed { seat: None, failure };
        loop {
            let seq = self.log.transcript().seq;
            if self.log.release(state.clone(), seq).await? {
                return Ok(());
            }
        }
    }

    async fn next_action(&self, transcript: &Transcript) -> Action {
        let paused = |reason| Action::Halt(State::Paused { reason });
        let check = transcript.spec.check.as_ref().filter(|_| transcript.checked().is_none());
        let requests = match modes::next(transcript) {
            Next::Finish { ending, winner } if check.is_none() => {
                return Action::Halt(State::Completed { ending, winner });
            }
            Next::Halt(state) => return Action::Halt(state),
            Next::Record(event) => return Action::Record(event),
            Next::Conclude => {
                let transcript = transcript.clone();
                let limits = self.limits();
                return Action::Record(
                    off_thread(move || modes::conclusion(&transcript, &limits)).await,
                );
            }
            _ if transcript.control_request == Some(ControlRequest::Stop) => {
                return Action::Halt(State::Stopped);
            }
            _ if transcript.control_request == Some(ControlRequest::Pause) => {
                return paused(Pause::Asked);
            }
            _ if self.log.is_shutting_down() => {
                return Action::Halt(if self.log.holder() == LeaseHolder::Command {
                    State::Interrupted
                } else {
                    State::Queued
                });
            }
            _ if matches!(transcript.state, State::Paused { .. }) => {
                return Action::Halt(transcript.state.clone());
            }
            Next::Finish { .. } => return Action::Check(check.cloned().unwrap_or_default()),
            Next::Wait => return paused(Pause::Guidance),
            Next::Speak(_) if transcript.over_budget() => return paused(Pause::Budget),
            Next::Speak(requests) => requests,
        };
        let backends: Vec<String> =
            requests.iter().map(|request| request.seat.agent.backend.clone()).collect();
        // If the database is down, the next write waits for it.
        if self.worker.store.is_capped(Some(&transcript.id), None).await.unwrap_or(false) {
            return paused(Pause::Cap);
        }
        if self.log.is_trial()
            && self.worker.store.is_study_spent(&transcript.id).await.unwrap_or(false)
        {
            return paused(Pause::Budget);
        }
        match self.worker.store.usage_limit(&backends).await.ok().flatten() {
            Some((backend, until)) => Action::Halt(State::Waiting { backend, until }),
            None if transcript.state != State::Running => {
                Action::Record(Event::State { state: State::Running })
            }
            None => Action::Speak(requests),
        }
    }

    /// Takes the turns side by side. Returns the state to halt in if the session cannot go on.
    async fn speak(
        &self,
        requests: &[TurnRequest],
    ) -> std::result::Result<Option<State>, WriteError> {
        let failed = |seat: Option<SeatId>, failure| Ok(Some(State::Failed { seat, failure }));
        let prepare = async { self.prepare_workspaces().await?.copies.renew(requests).await };
        match self.log.interruption().run_until_cancelled_owned(prepare).await {
            Some(Err(failure)) => return failed(None, failure),
            Some(Ok(_)) => {}
            None => return Ok(None),
        }

        let mut failures = Vec::new();
        let mut all_tried = true;
        let finished = CancellationToken::new();
        let turns = join_all(requests.iter().map(|request| self.take_turn(request)))
            .inspect(|_| finished.cancel());
        for (request, outcome) in
            requests.iter().zip(tokio::join!(self.warm_next_seat(requests, &finished), turns).1)
        {
            match outcome? {
                TurnOutcome::Done => {}
                TurnOutcome::Deferred => all_tried = false,
                TurnOutcome::Failed(failure) => failures.push((request, failure)),
            }
        }
        let Some((first, failure)) = failures.first().filter(|_| all_tried) else {
            return Ok(None);
        };
        if first.is_answer() || !modes::can_go_on_without(&self.log.transcript(), first) {
            return failed(Some(first.seat.id.clone()), failure.clone());
        }
        let skip = |(request, failure): (&TurnRequest, Failure)| Event::SeatSkipped {
            seat: request.seat.id.clone(),
            round: request.round,
            failure,
        };
        self.log.append(failures.into_iter().map(skip).collect(), &[]).await?;
        Ok(None)
    }

    /// Enters `state`, unless a person has stepped in since event `seq`. Returns whether the session
    /// has been let go. A command stays with a session that is only waiting, but its agents do not.
    async fn halt(&self, state: State, seq: i64) -> std::result::Result<bool, WriteError> {
        self.worker.host.seats.close_session(&self.log.key()).await;
        if self.save_changed_files().await? {
            return Ok(false);
        }
        if self.log.holder() == LeaseHolder::Worker || state.is_over() {
            let released = self.log.release(state.clone(), seq).await?;
            if released {
                tracing::info!(status = state.status().as_str(), "halted");
                metrics::counter!("modelrunner_session_halts_total", "status" => state.status().as_str())
                    .increment(1);
            }
            return Ok(released);
        }
        if self.log.transcript().state != state {
            return self.log.enter(state, seq).await.map(|()| false);
        }
        // Another session may find that a usage limit has ended early, so it is looked at again.
        let mut at_most = Duration::from_secs(10);
        if let State::Waiting { until, .. } = state {
            let left =
                Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default();
            at_most = left.clamp(Duration::from_millis(100), at_most);
        }
        self.log.wait_for_event(seq, at_most).await;
        Ok(false)
    }
}

/// Runs `work` on a thread that may block. It is for file work, and for work that grows with its input.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
