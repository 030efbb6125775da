//! Runs each kind of session and of branch history once with no faults, in a database of its own.

use std::{sync::mpsc, thread};

use serde_json::{Value, json};
use testkit::{Signal, TestMachine};

use super::{
    client::RetryingClient,
    histories::BranchHistory,
    pull_request::HostKind,
    sessions::{KINDS, comparable_fields},
};

pub struct Baseline {
    /// The comparable fields of each of [`KINDS`].
    pub sessions: [Value; KINDS.len()],
    histories: Vec<(Option<HostKind>, Value)>,
}

impl Baseline {
    /// `settings` are added to `config.toml`.
    pub fn record(world: &TestMachine, settings: &str, hosts: &[HostKind]) -> Self {
        let calm = world.with("MODELRUNNER_HOME", world.home.join("calm").display());
        calm.configure(&format!("[worker]\nsessions = 20\n{settings}"));
        let server = calm.serve("");
        let connect = || RetryingClient::new(&[&server.address]);
        let history = |number: usize, host: Option<HostKind>| {
            let (events, _unread) = mpsc::channel();
            let history =
                BranchHistory { name: format!("calm-{number}"), host, ..Default::default() };
            (host, history.run(&calm, &connect(), &events).comparable)
        };
        let baseline = thread::scope(|scope| {
            let mut threads = vec![scope.spawn(|| history(0, None))];
            for (host, number) in hosts.iter().zip(1..) {
                threads.push(scope.spawn(move || history(number, Some(*host))));
            }
            let client = connect();
            let ids = KINDS.map(|kind| calm.detach(kind));
            client.wait_until_completed(&ids[0]);
            client.post(&format!("sessions/{}/questions", ids[0]), &json!({"text": "Why"}));
            let sessions = ids.map(|id| {
                client.wait_until_completed(&id);
                comparable_fields(&client, &id)
            });
            let histories = threads.into_iter().map(|thread| thread.join().unwrap()).collect();
            Self { sessions, histories }
        });
        server.process.signal(Signal::TERM);
        server.process.finish();
        baseline.assert_uses_every_feature(hosts);
        baseline
    }

    pub fn history(&self, host: Option<HostKind>) -> &Value {
        &self.histories.iter().find(|(own, _)| *own == host).unwrap().1
    }

    /// Fails if a script no longer does its work, which would make the comparisons with it empty.
    fn assert_uses_every_feature(&self, hosts: &[HostKind]) {
        let values = |list: &Value, field: &str| -> Value {
            list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
        };
        let research = &self.sessions[KINDS.len() - 1];
        assert_eq!(research["events"]["searched"], 2, "{research:#}");
        assert_eq!(research["events"]["page_saved"], 2, "{research:#}");
        assert_eq!(values(&research["turns"][0]["sources"], "found"), json!([true, true]));

        let statuses = json!(["fixed", "dismissed", "confirmed", "confirmed"]);
        assert_eq!(values(&self.history(None)["findings"], "status"), statuses);
        for host in hosts {
            let history = self.history(Some(*host));
            let statuses = json!(["fixed", "dismissed", "dismissed", "confirmed"]);
            assert_eq!(values(&history["findings"], "status"), statuses, "{history:#}");
            assert_eq!(history["findings"][0]["proof/state"], "passes", "{history:#}");
            assert_eq!(values(&history["comments"], "line"), json!([null, 1, 2, 3, null, 4]));
        }
    }
}
