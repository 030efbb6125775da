//! Keeps sessions and branch histories running while faults are injected, and compares each with
//! its undisturbed run.

use std::{
    collections::BTreeMap,
    sync::mpsc::{self, Receiver, Sender},
    thread::{self, JoinHandle},
};

use serde_json::{Value, json};
use testkit::{RunningServer, TestMachine};

use super::{
    baseline::Baseline,
    client::RetryingClient,
    histories::{BranchHistory, HistoryEvent, HistoryOutcome},
    members::{self, ClusterMember, SERVERS},
    observers::{Deliveries, verify_events, watch},
    pull_request::HostKind,
    sessions::{KINDS, assert_same, comparable_fields},
    upgrade::{self, SessionsInFlight},
};

/// The totals that a run reports, by their names.
pub type Totals = BTreeMap<String, usize>;

/// A running session, and the two threads that record its events.
struct WatchedSession {
    id: String,
    /// The index in [`KINDS`], or `None` for a review, which its history compares.
    kind: Option<usize>,
    has_pending_question: bool,
    watchers: [JoinHandle<Vec<Value>>; 2],
}

impl WatchedSession {
    fn watched(id: String, kind: Option<usize>) -> Self {
        let watchers = [0, 1].map(|server| watch(id.clone(), server, 1));
        Self { id, kind, has_pending_question: kind == Some(0), watchers }
    }

    fn is_idle(&self) -> bool {
        self.watchers.iter().all(JoinHandle::is_finished)
    }

    fn ask_if_due(&mut self, server: &RunningServer) {
        if self.has_pending_question && self.is_idle() {
            let path = format!("/api/v1/sessions/{}/questions", self.id);
            let answer = server.client().post(&path, json!({"text": "Why"}));
            // A 503 means that the database is still down after an injected fault, so the question
            // stays pending.
            if answer.status != 503 {
                assert!(answer.status < 300, "{}", answer.body);
                self.watchers = [0, 1].map(|server| watch(self.id.clone(), server, 2));
                self.has_pending_question = false;
            }
        }
    }
}

struct RunningHistory {
    name: String,
    host: Option<HostKind>,
    thread: JoinHandle<HistoryOutcome>,
}

pub struct Workload<'a> {
    world: &'a TestMachine,
    /// The server that is never killed.
    keeper: &'a RunningServer,
    baseline: &'a Baseline,
    sessions: Vec<WatchedSession>,
    histories: Vec<RunningHistory>,
    branches_started: usize,
    pull_requests_started: usize,
    event_sender: Sender<HistoryEvent>,
    events: Receiver<HistoryEvent>,
    totals: Totals,
}

impl<'a> Workload<'a> {
    pub fn new(
        world: &'a TestMachine,
        keeper: &'a RunningServer,
        baseline: &'a Baseline,
        in_flight: SessionsInFlight,
    ) -> Self {
        let (event_sender, events) = mpsc::channel();
        let sessions = in_flight.sessions.into_iter().zip(0..);
        let mut workload = Self {
            world,
            keeper,
            baseline,
            sessions: sessions.map(|(id, kind)| WatchedSession::watched(id, Some(kind))).collect(),
            histories: Vec::new(),
            branches_started: 0,
            pull_requests_started: 0,
            event_sender,
            events,
            totals: Totals::new(),
        };
        workload.spawn(BranchHistory {
            name: upgrade::BRANCH.to_owned(),
            first_review: Some(in_flight.review),
            ..BranchHistory::default()
        });
        workload
    }

    fn spawn(&mut self, history: BranchHistory) {
        let name = history.name.clone();
        let host = history.host;
        let world = self.world.clone();
        let events = self.event_sender.clone();
        let thread =
            thread::spawn(move || history.run(&world, &RetryingClient::new(&SERVERS), &events));
        self.histories.push(RunningHistory { name, host, thread });
    }

    /// Starts a session for each that has ended.
    pub fn start_sessions(&mut self) {
        let singles = || self.sessions.iter().filter(|session| session.kind.is_some());
        let started = singles().count();
        let running = singles().filter(|session| !session.is_idle()).count();
        for number in (started..).take(KINDS.len().saturating_sub(running)) {
            let kind = number % KINDS.len();
            self.sessions.push(WatchedSession::watched(self.world.detach(KINDS[kind]), Some(kind)));
        }
    }

    /// Starts histories until one plain branch and `pull_requests` pull requests are under way.
    pub fn start_histories(&mut self, hosts: &[HostKind], pull_requests: usize) {
        let running = self.histories.iter().filter(|history| history.host.is_some()).count();
        if running == self.histories.len() {
            self.branches_started += 1;
            let name = format!("branch-{}", self.branches_started);
            self.spawn(BranchHistory { name, ..BranchHistory::default() });
        }
        for _ in running..pull_requests {
            let number = self.pull_requests_started;
            self.pull_requests_started += 1;
            // The lengths of these cycles have no common factor, so every combination comes up.
            self.spawn(BranchHistory {
                name: format!("pull-request-{number}"),
                host: Some(hosts[number % hosts.len()]),
                first_review: None,
                killed_post: [Some(0), Some(1), None][number % 3],
                stable_server: (number % 5 >= 3).then(|| self.keeper.address.clone()),
            });
        }
    }

    /// Asks the questions that are due, carries out the histories' requests, and compares each
    /// history that has ended.
    pub fn attend(&mut self, members: &mut [ClusterMember]) {
        for session in &mut self.sessions {
            session.ask_if_due(self.keeper);
        }
        let ended: Vec<RunningHistory> =
            self.histories.extract_if(.., |history| history.thread.is_finished()).collect();
        for RunningHistory { name, host, thread } in ended {
            let HistoryOutcome { comparable, posts_cut_off } = thread.join().unwrap();
            assert_same(&comparable, self.baseline.history(host), &name);
            self.count(if host.is_some() { "pull requests" } else { "branches" }, 1);
            self.count("posts cut off", posts_cut_off);
            for list in ["findings", "comments"] {
                self.count(list, comparable[list].as_array().unwrap().len());
            }
            for review in comparable["reviews"].as_array().unwrap() {
                self.count_events(review);
            }
        }
        while let Ok(event) = self.events.try_recv() {
            match event {
                HistoryEvent::SessionStarted(id) => {
                    self.sessions.push(WatchedSession::watched(id, None));
                }
                HistoryEvent::KillWanted(address) => {
                    members::kill_server(members, &address);
                    self.count("kills aimed at a post", 1);
                }
            }
        }
    }

    pub fn is_over(&self, deliveries: &Deliveries) -> bool {
        let is_over = |session: &WatchedSession| {
            session.is_idle()
                && !session.has_pending_question
                && deliveries.lock().unwrap().contains_key(&session.id)
        };
        self.histories.is_empty() && self.sessions.iter().all(is_over)
    }

    /// Asserts that every session has come through unchanged, and returns the run's totals.
    pub fn verify(mut self, deliveries: &Deliveries) -> Totals {
        let stored = self.world.sql_number("select count(*) from sessions");
        assert_eq!(stored as usize, self.sessions.len(), "a session was started twice");
        let client = RetryingClient::new(&[&self.keeper.address]);
        for WatchedSession { id, kind, watchers, .. } in std::mem::take(&mut self.sessions) {
            if let Some(kind) = kind {
                let fields = comparable_fields(&client, &id);
                assert_same(
                    &fields,
                    &self.baseline.sessions[kind],
                    &format!("{id} of kind {kind}"),
                );
                self.count_events(&fields);
            }
            let [first, second] = watchers.map(|watcher| watcher.join().unwrap());
            assert_eq!(first, second, "{id}: two watchers saw different things");
            let (finished, started) = verify_events(&id, &first);
            self.count("sessions", 1);
            self.count("turns", finished);
            self.count("attempts", started);
            let announcements = deliveries.lock().unwrap()[&id].len();
            assert_eq!(announcements, 1, "{id}: its end was announced twice");
        }
        self.totals
    }

    fn count(&mut self, name: &str, number: usize) {
        *self.totals.entry(name.to_owned()).or_default() += number;
    }

    fn count_events(&mut self, comparable_fields: &Value) {
        for (kind, number) in comparable_fields["events"].as_object().unwrap() {
            self.count(kind, number.as_u64().unwrap() as usize);
        }
    }
}
