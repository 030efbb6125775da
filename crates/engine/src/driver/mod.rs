//! Runs one session in a loop: asks the mode for the next step, performs it, and records it in the
//! log.
//!
//! The driver keeps no state that is not in the log, apart from its seats' open conversations,
//! which can be rebuilt from the log. Any process can therefore take over at any turn.

mod attempt;
mod check;
mod context_size;
mod conversation;
mod conversation_plan;
mod copies;
mod deadlines;
mod failures;
mod interrupted;
mod listener;
mod log;
mod login_gate;
mod look_ups;
mod prestart;
mod proofs;
mod retry;
mod seats;
mod summary;
mod turn;
mod unsaved;
mod warming;
mod workspaces;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures::{FutureExt, future::join_all};
use jiff::Timestamp;
use modes::{NextStep, TurnRequest};
use protocol::{ControlRequest, Event, Failure, FailureKind, Pause, SeatId, SessionState};
use store::LeaseHolderKind;
use tokio::sync::{Mutex, OnceCell, Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use transcript::Transcript;

pub(crate) use self::{
    context_size::BYTES_PER_TOKEN, prestart::PrestartedPrograms, seats::SeatConversationPool,
};
use self::{
    failures::TurnOutcome,
    log::{SessionLog, SessionLogWriteError},
    workspaces::SeatWorkspaces,
};
use crate::{Error, Lease, Result, Worker, images::SessionImageBytesCache};

/// Runs one session for as long as it holds the session's lease.
struct SessionDriver<'a> {
    worker: &'a Worker,
    log: SessionLog,
    /// The seats' workspaces, which are prepared when the first turn needs them.
    workspaces: OnceCell<SeatWorkspaces>,
    /// The backends that have sent part of a reply to the turns that are being taken.
    answering: watch::Sender<BTreeSet<String>>,
    images: SessionImageBytesCache,
    /// The lock that keeps two seats from each saving a copy of the same web page.
    saving_page: Mutex<()>,
}

/// The next step of the driver, which is the loop that runs one session.
enum NextDriverStep {
    Speak(Vec<TurnRequest>),
    Check(String),
    Retest(u32),
    Record(Event),
    Halt(SessionState),
}

impl Worker {
    /// Runs the session until it ends or halts. On `shutdown`, turns in flight are abandoned, and
    /// the session goes back to the queue or, for a command, is left interrupted.
    pub async fn drive(&self, lease: Lease, shutdown: CancellationToken) -> Result<()> {
        let span = tracing::info_span!("session", session = %lease.id, claim = lease.number);
        let drive = async {
            tracing::info!("running");
            let log = SessionLog::open(self, lease, shutdown).await?;
            // If the database is down, the session waits for it at its first write.
            let _ = self.host.load_backends(&self.store).await;
            let driver = SessionDriver {
                worker: self,
                log,
                workspaces: OnceCell::new(),
                answering: watch::Sender::default(),
                images: SessionImageBytesCache::default(),
                saving_page: Mutex::default(),
            };
            let outcome = tokio::select! {
                outcome = driver.run() => outcome,
                never = driver.log.run_background_tasks() => match never {},
            };
            self.host.seats.close_session(&driver.log.key()).await;
            let outcome = match outcome {
                Err(SessionLogWriteError::Refused { error, .. }) => {
                    driver.fail_after_refused_write(&error).await
                }
                other => other,
            };
            match outcome {
                Ok(()) => Ok(()),
                Err(SessionLogWriteError::Lost) => {
                    Err(Error::Conflict("Another process has taken the session over.".to_owned()))
                }
                Err(
                    SessionLogWriteError::Store(error)
                    | SessionLogWriteError::Refused { error, .. },
                ) => Err(error.into()),
            }
        };
        drive.instrument(span).await
    }
}

impl SessionDriver<'_> {
    async fn run(&self) -> std::result::Result<(), SessionLogWriteError> {
        self.recover_unsaved().await?;
        // `failed` is set once a turn has failed permanently, so that the loop does not request the
        // same turn again.
        let mut failed = modes::find(Some(&self.log.transcript().spec.mode)).err().map(|unknown| {
            let message =
                format!("Update modelrunner on the machine that runs this session. {unknown}");
            SessionState::Failed { seat: None, failure: Failure::new(FailureKind::Setup, message) }
        });
        loop {
            self.log.ensure_lease_held()?;
            let transcript = self.log.transcript();
            let next = match failed.clone() {
                Some(state) if transcript.control_request != Some(ControlRequest::Stop) => {
                    NextDriverStep::Halt(state)
                }
                _ => self.next_action(&transcript).await,
            };
            // If a follow-up question is stopped or fails, the session returns to its earlier
            // state.
            let next = match (next, &transcript.open_question) {
                (NextDriverStep::Halt(state), Some(question)) if !state.is_active() => {
                    NextDriverStep::Halt(question.state_before.clone())
                }
                (next, _) => next,
            };
            let seq = transcript.seq;
            drop(transcript);
            match next {
                NextDriverStep::Speak(requests) => failed = self.speak(&requests).await?,
                NextDriverStep::Check(command) => failed = self.check(&command).await?,
                NextDriverStep::Retest(finding) => failed = self.retest(finding).boxed().await?,
                NextDriverStep::Record(event) => self.log.append(vec![event], &[]).await?,
                NextDriverStep::Halt(state) => {
                    if self.halt(state, seq).await? {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Marks the session as failed after the database has refused a write. If it stayed in the
    /// running state, it would be queued and run again.
    async fn fail_after_refused_write(
        &self,
        refusal: &store::Error,
    ) -> std::result::Result<(), SessionLogWriteError> {
        let advice = "Mend the database, then resume the session. A turn that has finished is kept \
                      on the machine that ran it, and is not paid for again there.";
        let failure = Failure::new(FailureKind::Setup, format!("{refusal} {advice}"));
        let state = SessionState::Failed { seat: None, failure };
        loop {
            let seq = self.log.transcript().seq;
            if self.log.release(state.clone(), seq).await? {
                return Ok(());
            }
        }
    }

    async fn next_action(&self, transcript: &Transcript) -> NextDriverStep {
        let paused = |reason| NextDriverStep::Halt(SessionState::Paused { reason });
        let check = transcript.spec.check.as_ref().filter(|_| transcript.check_result().is_none());
        let requests = match modes::next(transcript) {
            NextStep::Finish { ending, winner } if check.is_none() => {
                return NextDriverStep::Halt(SessionState::Completed { ending, winner });
            }
            NextStep::Halt(state) => return NextDriverStep::Halt(state),
            NextStep::Record(event) => return NextDriverStep::Record(event),
            NextStep::Conclude => {
                let transcript = transcript.clone();
                let limits = self.limits();
                return NextDriverStep::Record(
                    off_thread(move || modes::conclusion(&transcript, &limits)).await,
                );
            }
            _ if transcript.control_request == Some(ControlRequest::Stop) => {
                return NextDriverStep::Halt(SessionState::Stopped);
            }
            _ if transcript.control_request == Some(ControlRequest::Pause) => {
                return paused(Pause::Asked);
            }
            _ if self.log.is_shutting_down() => {
                return NextDriverStep::Halt(if self.log.holder() == LeaseHolderKind::Command {
                    SessionState::Interrupted
                } else {
                    SessionState::Queued
                });
            }
            _ if matches!(transcript.state, SessionState::Paused { .. }) => {
                return NextDriverStep::Halt(transcript.state.clone());
            }
            NextStep::Finish { .. } => {
                return NextDriverStep::Check(check.cloned().unwrap_or_default());
            }
            NextStep::Retest { .. } if transcript.state != SessionState::Running => {
                return NextDriverStep::Record(Event::State { state: SessionState::Running });
            }
            NextStep::Retest { finding } => return NextDriverStep::Retest(finding),
            NextStep::Wait => return paused(Pause::Guidance),
            NextStep::Speak(_) if transcript.over_budget() => return paused(Pause::Budget),
            NextStep::Speak(requests) => requests,
        };

        let backends: Vec<String> =
            requests.iter().map(|request| request.seat.agent.backend.clone()).collect();
        // If the database is down, the next write waits for it.
        if self.worker.store.spending().is_capped(Some(&transcript.id), None).await.unwrap_or(false)
        {
            return paused(Pause::Cap);
        }
        if self.log.is_trial()
            && self.worker.store.studies().is_over_budget(&transcript.id).await.unwrap_or(false)
        {
            return paused(Pause::Budget);
        }
        match self.worker.store.workers().usage_limit(&backends).await.ok().flatten() {
            Some((backend, until)) => {
                NextDriverStep::Halt(SessionState::Waiting { backend, until })
            }
            None if transcript.state != SessionState::Running => {
                NextDriverStep::Record(Event::State { state: SessionState::Running })
            }
            None => NextDriverStep::Speak(requests),
        }
    }

    /// Returns, for each backend, how many of `requests` may be under way at once. A review may ask
    /// for dozens of turns, and starts no more than the backend can take.
    fn turn_slots(&self, requests: &[TurnRequest]) -> BTreeMap<String, Semaphore> {
        let seats = self.log.transcript().spec.seats.len();
        let slots = |request: &TurnRequest| {
            let backend = &request.seat.agent.backend;
            (
                backend.clone(),
                Semaphore::new(
                    self.worker.host.backends.seats(backend).max(seats).min(requests.len()),
                ),
            )
        };
        requests.iter().map(slots).collect()
    }

    /// Takes the requested turns concurrently. Returns the state to halt in if the session cannot
    /// continue.
    async fn speak(
        &self,
        requests: &[TurnRequest],
    ) -> std::result::Result<Option<SessionState>, SessionLogWriteError> {
        let failed =
            |seat: Option<SeatId>, failure| Ok(Some(SessionState::Failed { seat, failure }));
        // A reply to a question about a review has no shell, so its project is not prepared.
        let is_about_review = self.log.transcript().spec.change.is_some()
            && requests.iter().all(TurnRequest::is_answer);
        if !is_about_review {
            let prepare = self.prepare_workspaces().boxed();
            match self.log.interruption().run_until_cancelled_owned(prepare).await {
                Some(Err(failure)) => return failed(None, failure),
                Some(Ok(_)) => {}
                None => return Ok(None),
            }
        }

        let mut failures = Vec::new();
        let mut all_tried = true;
        let finished = CancellationToken::new();
        self.answering.send_replace(BTreeSet::new());
        let slots = self.turn_slots(requests);
        let turns = join_all(requests.iter().map(|request| async {
            let _slot = slots[&request.seat.agent.backend].acquire().await;
            self.take_turn_in_copy(request).boxed().await
        }))
        .inspect(|_| finished.cancel());
        let (_, outcomes) = tokio::join!(self.warm_next_seat(requests, &finished), turns);
        for (request, outcome) in requests.iter().zip(outcomes) {
            match outcome? {
                TurnOutcome::Done => {}
                TurnOutcome::Deferred => all_tried = false,
                TurnOutcome::Failed(failure) => failures.push((request, failure)),
            }
        }

        let Some((first, failure)) = failures.first().filter(|_| all_tried) else {
            return Ok(None);
        };
        if first.is_answer() || !modes::can_continue_without(&self.log.transcript(), first) {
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

    /// Enters `state`, unless a person has steered the session since event `seq`. Returns whether
    /// the lease was released. A command-line process, unlike a worker, keeps the lease on a
    /// session that is only waiting, but closes the seats' conversations.
    async fn halt(
        &self,
        state: SessionState,
        seq: i64,
    ) -> std::result::Result<bool, SessionLogWriteError> {
        self.worker.host.seats.close_session(&self.log.key()).await;
        if self.save_changed_files().await? {
            return Ok(false);
        }
        if self.log.holder() == LeaseHolderKind::Worker || state.is_over() {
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
        // Another session may find that a backend's usage limit has ended early, so this session
        // checks again within ten seconds.
        let mut max_wait = Duration::from_secs(10);
        if let SessionState::Waiting { until, .. } = state {
            let remaining =
                Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default();
            max_wait = remaining.clamp(Duration::from_millis(100), max_wait);
        }
        self.log.wait_for_event(seq, max_wait).await;
        Ok(false)
    }
}

/// Runs `work` on a thread that may block. Use this for file I/O, and for computation that grows
/// with its input.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
