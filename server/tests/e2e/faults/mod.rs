//! Two servers, two workers and one Postgres are disturbed at random while sessions of every mode
//! run. `MODELRUNNER_TEST_FAULTS` and `MODELRUNNER_TEST_SEED` set the run. The first sessions are
//! begun by another process, which `MODELRUNNER_TEST_RELEASED` makes one of an earlier release.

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
use testkit::{Gate, Script, Server, Signal, World, cover, processes, until};

use self::{
    members::Member,
    observers::{check_events, receive_webhooks, watch},
    sessions::{CHANGE, KINDS, RELEASED_KINDS, essence, reply},
};
use crate::world;

struct Session {
    id: String,
    kind: usize,
    is_to_be_asked: bool,
    watchers: [JoinHandle<Vec<Value>>; 2],
}

impl Session {
    fn watched(id: String, kind: usize) -> Self {
        let watchers = [0, 1].map(|server| watch(id.clone(), server, 1));
        Self { id, kind, is_to_be_asked: kind == 0, watchers }
    }

    fn is_at_rest(&self) -> bool {
        self.watchers.iter().all(JoinHandle::is_finished)
    }

    fn ask_if_due(&mut self, server: &Server) {
        if self.is_to_be_asked && self.is_at_rest() {
            let path = format!("/api/v1/sessions/{}/questions", self.id);
            let answer = server.client().post(&path, json!({"text": "Why"}));
            // The database may not be back yet.
            if answer.status != 503 {
                assert!(answer.status < 300, "{}", answer.body);
                self.watchers = [0, 1].map(|server| watch(self.id.clone(), server, 2));
                self.is_to_be_asked = false;
            }
        }
    }
}

/// Ends a server with `signal` while each of its sessions is in the middle of a turn.
fn leave_in_flight(world: &World, signal: Signal) -> Vec<String> {
    let world = match env::var_os("MODELRUNNER_TEST_RELEASED") {
        Some(binary) => world.with_binary(binary.as_ref()),
        None => world.clone(),
    };
    let held = ["A2", "Creator2", "Pragmatist2", "Assistant"];
    let before = world.mock.calls().len();
    world.mock.respond(move |call| {
        if held.contains(&call.label().as_str()) {
            Script::hold(&Gate::default())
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
        // From the home folder no path is granted, so any worker may take a session with tools.
        world.folder = world.home.clone();
        world = world.with("MODELRUNNER_SECRET", "every machine decrypts the webhook with this");
        world.install_clis().mock.respond(reply);
        world.write("change.diff", CHANGE);
        let calm = world.with("MODELRUNNER_HOME", world.home.join("calm").display());
        let undisturbed = KINDS.map(|kind| {
            calm.run(kind).exits(0);
            if kind == KINDS[0] {
                calm.run("question latest Why").exits(0);
            }
            essence(&calm.report("latest"))
        });
        let calls_before = world.mock.calls().len();

        std::fs::create_dir(world.state()).unwrap();
        cover(&world.state(), "size=2g");
        let first = leave_in_flight(&world, [Signal::KILL, Signal::TERM][seed as usize % 2]);
        // This process only keeps the embedded Postgres going. The others know it by its address.
        world.configure(&format!("[worker]\nlease_seconds = 3600\n{}", crate::webhooks::ALLOW));
        let keeper = world.serve("--no-worker");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let webhook = json!({"url": format!("http://{}/", listener.local_addr().unwrap())});
        keeper.client().post("/api/v1/webhooks", webhook).is(201);
        let deliveries = receive_webhooks(listener);
        let mut members = members::start(&world);

        let mut sessions: Vec<Session> =
            first.into_iter().zip(0..).map(|(id, kind)| Session::watched(id, kind)).collect();
        let mut tally: BTreeMap<&str, u32> = BTreeMap::new();
        for _ in 0..faults {
            for session in &mut sessions {
                session.ask_if_due(&keeper);
            }
            let running = sessions.iter().filter(|session| !session.is_at_rest()).count();
            for _ in running..KINDS.len() {
                let kind = sessions.len() % KINDS.len();
                // A review would otherwise take over the findings of the one before it.
                let command = KINDS[kind].replace("BRANCH", &sessions.len().to_string());
                sessions.push(Session::watched(world.detach(&command), kind));
            }
            sleep(Duration::from_millis(random.u64(300..1500)));
            members.iter_mut().for_each(Member::tend);
            *tally.entry(members::disturb(&world, &mut members, &mut random)).or_default() += 1;
        }

        until("every session to end and be delivered", || {
            members.iter_mut().for_each(Member::tend);
            for session in &mut sessions {
                session.ask_if_due(&keeper);
            }
            let is_over = |session: &Session| session.is_at_rest() && !session.is_to_be_asked;
            let thawed = members.iter().all(|member| member.frozen_until.is_none());
            let delivered = deliveries.lock().unwrap().len() == sessions.len();
            (thawed && delivered && sessions.iter().all(is_over)).then_some(())
        });
        let count = sessions.len();
        let mut turns = 0;
        let mut attempts = 0;
        for Session { id, kind, watchers, .. } in sessions {
            let report = keeper.get(&format!("/api/v1/sessions/{id}")).is(200).json();
            assert_eq!(essence(&report), undisturbed[kind], "{id}");
            let [first, second] = watchers.map(|watcher| watcher.join().unwrap());
            assert_eq!(first, second, "{id}: two watchers saw different things");
            let (finished, started) = check_events(&id, &first);
            turns = turns + finished;
            attempts = attempts + started;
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
            "seed {seed}: {faults} faults {tally:?}; {count} sessions, {turns} turns, {} calls repeated",
            calls - turns
        );
    });
}
