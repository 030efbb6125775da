//! Starts the next seat's program while the current seat is still writing.

use std::{collections::BTreeSet, time::Duration};

use modes::{NextStep, TurnRequest};
use tokio_util::sync::CancellationToken;

use super::SessionDriver;

/// The delay before the next seat's program is started, so that the start of the current replies
/// reaches clients before that program competes for the CPU.
const HEAD_START: Duration = Duration::from_millis(250);

impl SessionDriver<'_> {
    /// Opens the next seat's conversation ahead of its turn, without calling a model or waiting for
    /// a permit. A failure is ignored, because the seat's own turn tries again and reports the
    /// error.
    pub(super) async fn warm_next_seat(
        &self,
        speaking: &[TurnRequest],
        finished: &CancellationToken,
    ) -> Option<()> {
        let mut answering = self.answering.subscribe();
        let replies_started = async {
            let all_answer = |backends: &BTreeSet<String>| {
                speaking.iter().all(|request| backends.contains(&request.seat.agent.backend))
            };
            drop(answering.wait_for(all_answer).await);
            tokio::time::sleep(HEAD_START).await;
        };
        finished.run_until_cancelled(replies_started).await?;
        let host = &self.worker.host;
        let key = self.log.key();
        let is_speaking =
            |next: &TurnRequest| speaking.iter().any(|request| request.seat.id == next.seat.id);
        let next = modes::likely_next(&self.log.transcript(), speaking).filter(|next| {
            !is_speaking(next) && !self.starts_afresh(next) && !host.seats.has(&key, &next.seat.id)
        })?;
        // Starting the next seat's agent CLI could refresh a login that another seat is using,
        // which would sign that seat out. A seat that is already being answered has a fresh login.
        let backend = &next.seat.agent.backend;
        let login = host.backends.get(backend).ok()?.shared_login();
        if login.is_some_and(|login| !login.fresh) && !answering.borrow().contains(backend) {
            return None;
        }
        let permit = host.seats.try_reserve(backend)?;
        let plan = self.plan_conversation(&next, None).ok()?;
        let not_needed_yet = async {
            finished.cancelled().await;
            if modes::next(&self.log.transcript()) == NextStep::Speak(vec![next.clone()])
                && !self.should_defer(&next)
            {
                std::future::pending().await
            }
        };
        let open_conversation = tokio::select! {
            started = self.start_conversation(&next, plan, permit) => started?.ok()?,
            () = not_needed_yet => return None,
        };
        host.seats.put(key, next.seat.id, open_conversation);
        Some(())
    }
}
