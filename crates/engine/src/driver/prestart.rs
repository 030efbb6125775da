//! Starts the programs of a session's first seats while the session is still being stored.
//!
//! A program costs nothing until it is sent a prompt, and only a driver sends one, after the
//! session is committed. A driver takes a program only if it would have started an identical one,
//! and a program that no driver has taken gives up its permit to any seat that needs one.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use futures::FutureExt;
use jiff::Timestamp;
use modes::{NextStep, TurnRequest};
use protocol::{Failure, FailureKind, LogEntry, Request, SessionId};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::task::AbortOnDropHandle;
use transcript::Transcript;

use super::conversation_plan::ConversationPlan;
use crate::{Caller, SharedEngineState, ValidatedRequest};

/// How long a program waits for its session, which may have been refused or taken by another worker.
const MAX_WAIT: Duration = Duration::from_secs(5);

struct PrestartedProgram {
    plan: ConversationPlan,
    permit: OwnedSemaphorePermit,
    started_at: Instant,
}

/// The programs that have been started for a session and that no driver has taken yet. Dropping one
/// ends its processes.
#[derive(Default)]
pub(crate) struct PrestartedPrograms(Mutex<Vec<PrestartedProgram>>);

impl PrestartedPrograms {
    fn lock(&self) -> MutexGuard<'_, Vec<PrestartedProgram>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the program that matches `wanted`. If none does, any that was started for the same seat
    /// was a wrong guess, and is ended to free its permit.
    pub(super) fn take(
        &self,
        wanted: &ConversationPlan,
    ) -> Option<(ConversationPlan, OwnedSemaphorePermit)> {
        let mut programs = self.lock();
        let Some(index) = programs.iter().position(|program| program.plan.matches(wanted)) else {
            programs.retain(|program| program.plan.seat != wanted.seat);
            return None;
        };
        let PrestartedProgram { plan, permit, .. } = programs.remove(index);
        Some((plan, permit))
    }

    pub(super) fn end_all_of(&self, backend: &str) {
        self.lock().retain(|program| program.plan.entry.name != backend);
    }

    pub(crate) fn end_all(&self) {
        self.lock().clear();
    }
}

impl SharedEngineState {
    /// Does the slow part of a command's start that needs no database, so that it overlaps with
    /// opening the database: it checks the agent CLIs that may fill open seats, and starts the
    /// first seats' programs if `will_run_here` is set and the request alone decides them.
    pub fn prepare_to_start(
        self: &Arc<Self>,
        request: &Request,
        caller: &Caller,
        will_run_here: bool,
    ) {
        let Ok(mode) = modes::find(request.mode.as_ref()) else { return };
        let defaults = modes::default_backends(request, &mode);
        let chooses_among_all = defaults.as_ref().is_some_and(Vec::is_empty);
        // Validating files takes long, and attached pages and sessions need the database.
        let has_material =
            !request.context.is_empty() || request.draft.is_some() || mode.takes_change();
        if will_run_here
            && !chooses_among_all
            && !has_material
            && let Ok(new) = self.validate_request(request.clone(), caller)
        {
            self.prestart(&new);
        }

        let Some(defaults) = defaults else { return };
        for entry in self.backends.all() {
            // An API is not checked yet, because the database may hold another address for it.
            if !entry.kind.is_api() && (chooses_among_all || defaults.contains(&entry.name)) {
                let host = self.clone();
                tokio::spawn(async move { drop(host.status_of(entry).await) });
            }
        }
    }

    /// Starts the programs of the seats that will speak first in `new`.
    pub(crate) fn prestart(self: &Arc<Self>, new: &ValidatedRequest) {
        // A seat's workspace and a review's files exist only once the session does.
        if new.spec.tools.is_some() || new.spec.change.is_some() {
            return;
        }
        let Some(transcript) = transcript_at_start(new) else { return };
        let NextStep::Speak(requests) = modes::next(&transcript) else { return };
        for request in &requests {
            self.prestart_seat(&transcript, request);
        }
    }

    fn prestart_seat(self: &Arc<Self>, transcript: &Transcript, request: &TurnRequest) {
        let Ok(entry) = self.backends.entry(&request.seat.agent.backend) else { return };
        // A program that is ended while it refreshes a shared login could sign the user out.
        let may_refresh_login = entry.backend.shared_login().is_some_and(|login| !login.fresh);
        if entry.kind.is_api() || may_refresh_login {
            return;
        }
        let Ok(mut plan) = self.plan_conversation(transcript, request, None, None) else { return };
        let mut programs = self.prestarted.lock();
        if programs.iter().any(|program| program.plan.matches(&plan)) {
            return;
        }
        let Some(permit) = self.seats.try_reserve(&entry.name) else { return };
        let starting = AbortOnDropHandle::new(tokio::spawn(plan.start));
        let crashed = |error: tokio::task::JoinError| {
            Err(Failure::new(FailureKind::Crashed, error.to_string()))
        };
        plan.start = starting.map(move |started| started.unwrap_or_else(crashed)).boxed();
        programs.push(PrestartedProgram { plan, permit, started_at: Instant::now() });

        let host = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(MAX_WAIT).await;
            if let Some(host) = host.upgrade() {
                host.prestarted.lock().retain(|program| program.started_at.elapsed() < MAX_WAIT);
            }
        });
    }
}

/// Returns the transcript that the session will have once it is stored, under a placeholder id.
fn transcript_at_start(new: &ValidatedRequest) -> Option<Transcript> {
    let at = Timestamp::now();
    let events = new.first_events().into_iter();
    let log = events.zip(1..).map(|(event, seq)| LogEntry { seq, at, event });
    let mut transcript = modes::fold(SessionId::new(at, 0), log)?;
    transcript.personal_background =
        new.backgrounds.personal.as_ref().map(|background| background.text.clone());
    Some(transcript)
}
