//! Injects random faults into two servers, two workers and one Postgres while sessions of every
//! mode run, branches are reviewed and reviews are posted. `MODELRUNNER_TEST_FAULTS` sets the number
//! of faults, and `MODELRUNNER_TEST_SEED` the random seed. A separate server starts the first
//! sessions. Set `MODELRUNNER_TEST_RELEASED` to an earlier release's binary to use it as that server.

mod baseline;
mod client;
mod code;
mod histories;
mod members;
mod observers;
mod pull_request;
mod replies;
mod sessions;
mod upgrade;
mod workload;

use std::{collections::BTreeMap, env, net::TcpListener, thread::sleep, time::Duration};

use serde_json::json;
use testkit::{Signal, cover, processes, until};

use self::{
    baseline::Baseline,
    observers::receive_webhooks,
    pull_request::{GITHUB, GITLAB},
    workload::Workload,
};
use crate::{look_ups, webhooks, world};

/// The number of faults in a short run. A branch's history lasts about as long as these do.
const DEFAULT_FAULTS: u64 = 20;
const PULL_REQUESTS_IN_LONG_RUN: usize = 4;

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn sessions_come_through_random_faults_unchanged() {
    world(|mut world| {
        let setting =
            |name: &str, default: u64| env::var(name).map_or(default, |it| it.parse().unwrap());
        let faults = setting("MODELRUNNER_TEST_FAULTS", DEFAULT_FAULTS);
        let seed = setting("MODELRUNNER_TEST_SEED", 1);
        let mut random = fastrand::Rng::with_seed(seed);
        // A short run leaves GitHub out, because each write to it is followed by a second's pause.
        let is_long = faults > DEFAULT_FAULTS;
        let hosts = if is_long { vec![GITLAB, GITHUB] } else { vec![GITLAB] };
        let pull_requests = if is_long { PULL_REQUESTS_IN_LONG_RUN } else { 1 };

        // A session started in the home folder is granted no local path, so any worker may take it
        // even if it has tools.
        world.folder = world.home.clone();
        world = world.with("MODELRUNNER_SECRET", "every machine decrypts the webhook with this");
        world.install_clis().mock.respond(replies::reply);
        look_ups::large_folder(&world);
        let settings =
            format!("{}{}", webhooks::ALLOW, look_ups::search_settings(&look_ups::website()));
        let baseline = Baseline::record(&world, &settings, &hosts);
        let calls_before = world.mock.calls().len();

        std::fs::create_dir(world.state()).unwrap();
        cover(&world.state(), "size=2g");
        let in_flight = upgrade::leave_in_flight(&world, seed);
        // This server only keeps the embedded Postgres running. The other processes connect to that
        // database by its address.
        world.configure(&format!("[worker]\nlease_seconds = 3600\n{settings}"));
        let keeper = world.serve("--no-worker");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let webhook = json!({"url": format!("http://{}/", listener.local_addr().unwrap())});
        keeper.client().post("/api/v1/webhooks", webhook).is(201);
        let deliveries = receive_webhooks(listener);
        let mut members = members::start(&world, &settings);

        let mut workload = Workload::new(&world, &keeper, &baseline, in_flight);
        let mut fault_counts: BTreeMap<&str, u32> = BTreeMap::new();
        for fault in 0..faults {
            workload.attend(&mut members);
            workload.start_sessions();
            if fault == 0 || faults - fault >= DEFAULT_FAULTS {
                workload.start_histories(&hosts, pull_requests);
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
            workload.attend(&mut members);
            let thawed = members.iter().all(|member| member.frozen_until.is_none());
            (thawed && workload.is_over(&deliveries)).then_some(())
        });
        let totals = workload.verify(&deliveries);
        let calls = world.mock.calls().split_off(calls_before);
        let calls = calls.iter().filter(|call| call.tool_result().is_none()).count();
        let attempts = totals["attempts"];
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
            "seed {seed}: {faults} faults {fault_counts:?}; {totals:?}; {} calls repeated",
            calls - totals["turns"]
        );
    });
}
