//! Injects random faults into two servers, two workers and one Postgres while sessions of every
//! mode run. `MODELRUNNER_TEST_FAULTS` sets the number of faults, and `MODELRUNNER_TEST_SEED` the
//! random seed. A separate server starts the first sessions. Set `MODELRUNNER_TEST_RELEASED` to an
//! earlier release's binary to use it as that server.

mod members;
mod observers;
mod sessions;

use std::{
    collections::BTreeMap,
    env,
    net::TcpListener,
    thread::{JoinHandle, sleep},
    time::Duration,
};

use serde_json::{Value, json};
use testkit::{
    ReplyGate, RunningServer, ScriptedReply, Signal, TestMachine, cover, processes, until,
};

use self::{
    observers::{receive_webhooks, verify_events, watch},
    sessions::{CHANGE, KINDS, RELEASED_KINDS, comparable_fields, reply},
};
use crate::world;

/// A running session, and the two threads that record its events.
struct WatchedSession {
    id: String,
    kind: usize,
    has_pending_question: bool,
    watchers: [JoinHandle<Vec<Value>>; 2],
}

impl WatchedSession {
    fn watched(id: String, kind: usize) -> Self {
        let watchers = [0, 1].map(|server| watch(id.clone(), server, 1));
        Self { id, kind, has_pending_question: kind == 0, watchers }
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

/// Ends a server with `signal` while each of its sessions is in the middle of a turn. Returns the
/// sessions' ids.
fn leave_in_flight(world: &TestMachine, signal: Signal) -> Vec<String> {
    let world = match env::var_os("MODELRUNNER_TEST_RELEASED") {
        Some(binary) => world.with_binary(binary.as_ref()),
        None => world.clone(),
    };
    let held = ["A2", "Creator2", "Pragmatist2", "Assistant"];
    let before = world.mock.calls().len();
    world.mock.respond(move |call| {
        if held.contains(&call.label().as_str()) {
            ScriptedReply::hold(&ReplyGate::default())
        } else {
            reply(call)
        }
    });
    world.configure("[worker]\nlease_seconds = 2\nsessions = 10\n");
    let mut server = world.serve("");
    let ids = KINDS[..RELEASED_KINDS].iter().map(|kind| world.detach(kind)).collect();
    until("a turn of each session", || {
        let calls = world.mock.calls().split_off(before);
        let waiting = calls.iter().filter(|call| held.contains(&call.label().as_str()));
        (waiting.count() == RELEASED_KINDS).then_some(())
    });
    server.process.signal(signal);
    server.process.wait();
    world.mock.respond(reply);
    ids
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn sessions_come_through_random_faults_unchanged() {
    world(|mut world| {
        let setting =
            |name: &str, default: u64| env::var(name).map_or(default, |it| it.parse().unwrap());
        let faults = setting("MODELRUNNER_TEST_FAULTS", 20);
        let seed = setting("MODELRUNNER_TEST_SEED", 1);
        let mut random = fastrand::Rng::with_seed(seed);
        // A session started in the home folder is granted no local path, so any worker may take it
        // even if it has tools.
        world.folder = world.home.clone();
        world = world.with("MODELRUNNER_SECRET", "every machine decrypts the webhook with this");
        world.install_clis().mock.respond(reply);
        world.write("change.diff", CHANGE);
        let baseline = world.with("MODELRUNNER_HOME", world.home.join("calm").display());
        let undisturbed = KINDS.map(|kind| {
            baseline.run(kind).exits(0);
            if kind == KINDS[0] {
                baseline.run("question latest Why").exits(0);
            }
            comparable_fields(&baseline.report("latest"))
        });
        let calls_before = world.mock.calls().len();

        std::fs::create_dir(world.state()).unwrap();
        cover(&world.state(), "size=2g");
        let first = leave_in_flight(&world, [Signal::KILL, Signal::TERM][seed as usize % 2]);
        // This server only keeps the embedded Postgres running. The other processes connect to that
        // database by its address.
        world.configure(&format!("[worker]\nlease_seconds = 3600\n{}", crate::webhooks::ALLOW));
        let keeper = world.serve("--no-worker");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let webhook = json!({"url": format!("http://{}/", listener.local_addr().unwrap())});
        keeper.client().post("/api/v1/webhooks", webhook).is(201);
        let deliveries = receive_webhooks(listener);
        let mut members = members::start(&world);

        let mut sessions: Vec<WatchedSession> = first
            .into_iter()
            .zip(0..)
            .map(|(id, kind)| WatchedSession::watched(id, kind))
            .collect();
        let mut fault_counts: BTreeMap<&str, u32> = BTreeMap::new();
        for _ in 0..faults {
            for session in &mut sessions {
                session.ask_if_due(&keeper);
            }
            let running = sessions.iter().filter(|session| !session.is_idle()).count();
            for _ in running..KINDS.len() {
                let kind = sessions.len() % KINDS.len();
                // Each review gets its own branch, or it would inherit the findings of the previous
                // review.
                let command = KINDS[kind].replace("BRANCH", &sessions.len().to_string());
                sessions.push(WatchedSession::watched(world.detach(&command), kind));
            }
            sleep(Duration::from_millis(random.u64(300..1500)));
            for member in &mut members {
                member.recover_if_due();
            }
            *fault_counts
                .entry(members::inject_fault(&world, &mut members, &mut random))
                .or_default() += 1;
        }

        until("every session to end and be delivered", || {
            for member in &mut members {
                member.recover_if_due();
            }
            for session in &mut sessions {
                session.ask_if_due(&keeper);
            }
            let is_over =
                |session: &WatchedSession| session.is_idle() && !session.has_pending_question;
            let thawed = members.iter().all(|member| member.frozen_until.is_none());
            let delivered = deliveries.lock().unwrap().len() == sessions.len();
            (thawed && delivered && sessions.iter().all(is_over)).then_some(())
        });
        let count = sessions.len();
        let mut turns = 0;
        let mut attempts = 0;
        for WatchedSession { id, kind, watchers, .. } in sessions {
            let report = keeper.get(&format!("/api/v1/sessions/{id}")).is(200).json();
            assert_eq!(comparable_fields(&report), undisturbed[kind], "{id}");
            let [first, second] = watchers.map(|watcher| watcher.join().unwrap());
            assert_eq!(first, second, "{id}: two watchers saw different things");
            let (finished, started) = verify_events(&id, &first);
            turns += finished;
            attempts += started;
            assert_eq!(
                deliveries.lock().unwrap()[&id].len(),
                1,
                "{id}: its end was announced twice"
            );
        }
        let calls = world.mock.calls().split_off(calls_before);
        let calls = calls.iter().filter(|call| call.tool_result().is_none()).count();
        assert!(calls <= attempts, "{calls} calls were made for {attempts} attempts");
        world.assert_no_agents();
        until("every workspace to go", || {
            members.iter().all(|member| member.machine.workspaces().is_empty()).then_some(())
        });
        for process in members.into_iter().map(|member| member.process).chain([keeper.process]) {
            process.signal(Signal::TERM);
            process.finish();
        }
        assert_eq!(processes(), []);
        println!(
            "seed {seed}: {faults} faults {fault_counts:?}; {count} sessions, {turns} turns, {} calls repeated",
            calls - turns
        );
    });
}
