//! The servers and workers under test, and the faults that are injected into them and their
//! database.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use testkit::{RunningProcess, Signal, TestMachine, signal_all, while_full};

pub const SERVERS: [&str; 2] = ["127.0.0.1:7001", "127.0.0.1:7002"];
const ROLES: [&str; 4] = ["serve --port 7001", "serve --port 7002 --no-worker", "worker", "worker"];
const SETTINGS: &str = "[worker]\nlease_seconds = 2\nsessions = 2\n[limits]\nbackoff_millis = 50\n";

/// One server or worker process, on its own simulated machine.
pub struct ClusterMember {
    pub machine: TestMachine,
    role: &'static str,
    pub process: RunningProcess,
    pub frozen_until: Option<Instant>,
}

impl ClusterMember {
    fn restart(&mut self, signal: Signal) {
        self.process.signal(signal);
        self.process.signal(Signal::CONT);
        self.process.wait();
        self.process = self.machine.start(self.role, &[]);
        self.frozen_until = None;
    }

    /// Restarts the process if it has exited, which happens when it starts while the database is
    /// down. Otherwise resumes a frozen process whose time is up.
    pub fn recover_if_due(&mut self) {
        if self.process.has_ended() {
            self.process = self.machine.start(self.role, &[]);
            self.frozen_until = None;
        } else if self.frozen_until.take_if(|until| *until < Instant::now()).is_some() {
            self.process.signal(Signal::CONT);
        }
    }
}

/// Starts the members, with `settings` added to each one's `config.toml`.
pub fn start(world: &TestMachine, settings: &str) -> Vec<ClusterMember> {
    let start = |(role, number)| {
        let machine = world.another_machine(&format!("machine-{number}"));
        machine.configure(&format!("{SETTINGS}{settings}"));
        ClusterMember { process: machine.start(role, &[]), machine, role, frozen_until: None }
    };
    ROLES.into_iter().zip(0..).map(start).collect()
}

pub fn kill_server(members: &mut [ClusterMember], address: &str) {
    let member = &mut members[SERVERS.iter().position(|server| *server == address).unwrap()];
    member.recover_if_due();
    member.restart(Signal::KILL);
}

/// Injects one random fault into a server, a worker or the database, and returns the fault's name.
pub fn inject_fault(
    world: &TestMachine,
    members: &mut [ClusterMember],
    random: &mut fastrand::Rng,
) -> &'static str {
    let target = random.usize(..=members.len());
    let action = random.u8(..5);
    let freeze_for = random.u64(500..6000);
    let outage = random.u64(500..3000);
    let outage = || sleep(Duration::from_millis(outage));
    match (members.get_mut(target), action) {
        (Some(member), 0 | 1) => {
            member.restart(Signal::KILL);
            "kill"
        }
        (Some(member), 2) => {
            member.restart(Signal::TERM);
            "terminate"
        }
        (Some(member), _) => {
            member.process.signal(Signal::STOP);
            member.frozen_until = Some(Instant::now() + Duration::from_millis(freeze_for));
            "freeze"
        }
        (None, 0 | 1) => {
            signal_all("postgres", Signal::KILL);
            "kill Postgres"
        }
        (None, 2) => {
            signal_all("postgres", Signal::INT);
            "restart Postgres"
        }
        (None, 3) => {
            signal_all("postgres", Signal::STOP);
            outage();
            signal_all("postgres", Signal::CONT);
            "freeze Postgres"
        }
        (None, _) => {
            while_full(&world.state(), outage);
            "full disk"
        }
    }
}
