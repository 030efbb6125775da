//! Reports which sessions are running or waiting, and why they wait.

use std::collections::{HashMap, HashSet};

use protocol::{
    ActiveSession, QueueOverview, SessionState, SessionSummary, WorkerStatus, text::count,
};
use store::WorkerRecord;

use crate::{Engine, Result};

impl Engine {
    /// Returns the length of the team's queue and the number of workers. Health checks show these
    /// to anyone, so no sign-in is required.
    pub async fn queue_and_worker_counts(&self) -> Result<(usize, usize)> {
        Ok((self.store.queue().length().await?, self.store.workers().all().await?.len()))
    }

    /// Returns the running and waiting sessions, oldest first, without the trials of studies.
    pub async fn unfinished(&self) -> Result<Vec<SessionSummary>> {
        Ok(self.store.sessions().unfinished(self.viewer()?, false).await?)
    }

    pub async fn activity(&self) -> Result<QueueOverview> {
        let workers = self.store.workers().all().await?;
        let queue = self.store.queue().order().await?;
        let mut ahead = 0;
        let queued = queue.iter().enumerate();
        let queued: HashMap<&str, (usize, String)> = queued
            .map(|(position, (id, needs))| {
                (id.as_str(), (position, queue_status_text(needs, &workers, &mut ahead)))
            })
            .collect();

        let mut sessions = Vec::new();
        let mut studies_shown = HashSet::new();
        for session in self.store.sessions().unfinished(self.viewer()?, true).await? {
            // Only one waiting trial is listed for each study.
            let study =
                session.metadata.study.clone().filter(|_| session.state != SessionState::Running);
            if study.is_some_and(|study| !studies_shown.insert(study)) {
                continue;
            }
            let why = match (&session.state, queued.get(session.id.as_str())) {
                (SessionState::Queued, Some((_, why))) => why.clone(),
                (SessionState::Running, _) => progress_text(&session),
                _ => session.state.explain(),
            };
            sessions.push(ActiveSession { session, why });
        }
        sessions.sort_by_key(|pending| {
            queued.get(pending.session.id.as_str()).map(|(position, _)| *position)
        });
        let visible_running = sessions
            .iter()
            .filter(|pending| pending.session.state == SessionState::Running)
            .count();
        let running = self.store.queue().running_count().await?;
        let status = |worker: WorkerRecord| WorkerStatus {
            backends: backends_of(&worker),
            name: worker.name,
            running: worker.running,
            slots: worker.slots,
        };
        Ok(QueueOverview {
            sessions,
            running_unseen: running.saturating_sub(visible_running as u32),
            workers: workers.into_iter().map(status).collect(),
        })
    }
}

fn progress_text(session: &SessionSummary) -> String {
    format!("Round {} of {}.", session.round.max(1), session.rounds)
}

/// Explains why a queued session has not started. `ahead` counts the earlier sessions in the queue
/// that some worker can run, and is incremented if this is such a session too.
fn queue_status_text(needs: &[String], workers: &[WorkerRecord], ahead: &mut u64) -> String {
    if workers.is_empty() {
        return "No worker is running. Start one with `modelrunner serve` or `modelrunner worker`."
            .to_owned();
    }
    let capable_workers =
        || workers.iter().filter(|worker| needs.iter().all(|need| worker.offers.contains(need)));
    if capable_workers().next().is_none() {
        let unmet: Vec<&String> =
            needs.iter().filter(|need| !workers.iter().any(|w| w.offers.contains(need))).collect();
        let name = |need: &String| match need.split_once(':') {
            None => need.clone(),
            Some(("home", _)) => "the folders that it was given".to_owned(),
            Some(_) => "a sandbox".to_owned(),
        };
        let names: Vec<String> = if unmet.is_empty() {
            needs.iter().map(name).collect()
        } else {
            unmet.into_iter().map(name).collect()
        };
        return format!("No worker has {}.", names.join(" and "));
    }

    let sessions_ahead = *ahead;
    *ahead += 1;
    if capable_workers().any(|worker| worker.running < worker.slots) {
        return "About to start.".to_owned();
    }
    match sessions_ahead {
        0 => "Every worker is busy. It is next.".to_owned(),
        others => format!("Every worker is busy, with {} ahead of it.", count(others, "session")),
    }
}

pub(crate) fn backends_of(worker: &WorkerRecord) -> Vec<String> {
    worker.offers.iter().filter(|offer| !offer.contains(':')).cloned().collect()
}
