//! Measures streaming to many watchers of many sessions. Each word from the mock is the time at
//! which it was sent, which gives its delay.

use std::time::{Duration, UNIX_EPOCH};

use axum::{
    Router,
    extract::{Path, WebSocketUpgrade, ws},
    routing::get,
    serve::ListenerExt,
};
use futures::{StreamExt, future::try_join_all};
use serde_json::{Value, json};
use testkit::{ReplyGate, RunningServer, ScriptedReply, TestMachine, until};
use tokio::{net::TcpStream, runtime::Runtime, sync::broadcast, task::JoinHandle};
use tokio_tungstenite::{WebSocketStream, tungstenite::protocol::WebSocketConfig};

use crate::{allow_many_connections, cpu_seconds, megabytes, postgres_seconds, quantile, world};

const SESSIONS: usize = 50;
const SECONDS: u32 = 20;

/// The results that one WebSocket watcher collects.
#[derive(Default)]
struct WatcherResults {
    /// The time from the mock model sending each word to this client receiving it, in milliseconds.
    delays: Vec<f64>,
    /// The raw messages, which only the first watcher in a run keeps.
    messages: Vec<ws::Utf8Bytes>,
    /// Whether the words that were streamed are the start of the finished turn, in order.
    matches_final_text: bool,
    turn_words: usize,
}

async fn connect(address: &str, path: &str) -> WebSocketStream<TcpStream> {
    let stream = TcpStream::connect(address).await.unwrap();
    let config = WebSocketConfig::default().read_buffer_size(4096).max_frame_size(None);
    tokio_tungstenite::client_async_with_config(
        format!("ws://{address}{path}"),
        stream,
        Some(config),
    )
    .await
    .unwrap()
    .0
}

fn watch(
    runtime: &Runtime,
    address: &str,
    path: &str,
    is_first: bool,
) -> JoinHandle<WatcherResults> {
    let mut socket = runtime.block_on(connect(address, path));
    runtime.spawn(async move {
        let mut results = WatcherResults::default();
        let mut text = String::new();
        loop {
            let message = socket.next().await.unwrap().unwrap().into_text().unwrap();
            let now = UNIX_EPOCH.elapsed().unwrap().as_micros() as f64;
            if is_first {
                results.messages.push(message.as_str().into());
            }
            if message.contains("turn_finished") {
                let payload: Value = serde_json::from_str(&message).unwrap();
                let whole = payload["update"]["event"]["turn"]["text"].as_str().unwrap();
                return WatcherResults {
                    matches_final_text: whole.trim_start().starts_with(text.trim()),
                    turn_words: whole.split_whitespace().count(),
                    ..results
                };
            }
            if let Some((_, words)) =
                message.split_once("\"text\":\"").filter(|_| message.contains("\"delta\""))
            {
                let words = words.split('"').next().unwrap();
                results.delays.extend(
                    words
                        .split_whitespace()
                        .map(|sent_at| (now - sent_at.parse::<f64>().unwrap()) / 1e3),
                );
                text += words;
            }
        }
    })
}

/// Starts sessions in which the mock model replies with `script`, and returns the path of each
/// session page's WebSocket.
fn start(
    world: &TestMachine,
    server: &RunningServer,
    sessions: usize,
    script: ScriptedReply,
) -> Vec<String> {
    let before = world.mock.calls().len();
    world.mock.respond(move |_| script.clone());
    let start = |_| {
        server
            .client()
            .post("/api/v1/sessions", json!({"mode": "prompt", "topic": "X", "backend": "openai"}))
            .is(201)
            .id()
    };
    let paths = (0..sessions).map(start).map(|id| format!("/s/{id}/live")).collect();
    until("every call", || (world.mock.calls().len() == before + sessions).then_some(()));
    paths
}

fn serve(world: &TestMachine) -> (RunningServer, Runtime) {
    allow_many_connections();
    world.configure("[worker]\nsessions = 50\n[backends.openai]\nseats = 50\n[limits]\nreply_bytes = 50000000\n");
    (
        world.serve(""),
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap(),
    )
}

fn p99(results: &[WatcherResults]) -> f64 {
    assert!(results.iter().all(|results| results.matches_final_text));
    quantile(results.iter().flat_map(|results| results.delays.iter().copied()).collect(), 0.99)
}

/// Returns the processor seconds that plain axum with a broadcast channel takes to send `messages`
/// at an even pace, as a baseline.
fn bare_broadcast(clients: &Runtime, watchers: usize, messages: &[ws::Utf8Bytes]) -> f64 {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_name("bare")
        .enable_all()
        .build()
        .unwrap();
    let channels: Vec<_> =
        (0..SESSIONS).map(|_| broadcast::Sender::<ws::Utf8Bytes>::new(1024)).collect();
    let all = channels.clone();
    let join = async move |Path(session): Path<usize>, upgrade: WebSocketUpgrade| {
        let mut channel = all[session].subscribe();
        upgrade.read_buffer_size(1024).on_upgrade(async move |mut socket| {
            while let Ok(text) = channel.recv().await
                && socket.send(ws::Message::Text(text)).await.is_ok()
            {}
        })
    };
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let listener = listener.tap_io(|connection| connection.set_nodelay(true).unwrap());
    runtime
        .spawn(axum::serve(listener, Router::new().route("/{session}", get(join))).into_future());
    let watchers: Vec<_> = (0..watchers)
        .map(|n| watch(clients, &address, &format!("/{}", n % SESSIONS), false))
        .collect();
    let before = cpu_seconds([std::process::id()], "bare");
    let messages = messages.to_vec();
    runtime.spawn(async move {
        let mut ticks =
            tokio::time::interval(Duration::from_secs(SECONDS.into()) / messages.len() as u32);
        for message in messages {
            ticks.tick().await;
            for channel in &channels {
                drop(channel.send(message.clone()));
            }
        }
    });
    clients.block_on(try_join_all(watchers)).unwrap();
    cpu_seconds([std::process::id()], "bare") - before
}

/// Streams sessions to `watchers` clients. Returns the p99 delay and the processor times of the
/// server and of Postgres, along with one watcher's messages.
fn under_load(
    world: &TestMachine,
    (server, clients): &(RunningServer, Runtime),
    watchers: usize,
) -> ([f64; 3], Vec<ws::Utf8Bytes>) {
    let gate = ReplyGate::default();
    let period = Duration::from_millis(20);
    let script = ScriptedReply::Clock { gate: gate.clone(), words: SECONDS * 50, width: 0, period };
    let paths = start(world, server, SESSIONS, script);
    let watch = |n: usize| watch(clients, &server.address, &paths[n % SESSIONS], n == 0);
    let watchers: Vec<_> = (0..watchers).map(watch).collect();
    let cpu = || [cpu_seconds([server.process.id()], ""), postgres_seconds()];
    let before = cpu();
    gate.open();
    let mut results = clients.block_on(try_join_all(watchers)).unwrap();
    let after = cpu();
    assert!(results.iter().all(|results| results.turn_words == SECONDS as usize * 50));
    ([p99(&results), after[0] - before[0], after[1] - before[1]], results.swap_remove(0).messages)
}

#[test]
fn watchers_against_a_bare_broadcast() {
    world(|world| {
        let setup = serve(&world);
        for watchers in [1_000, 5_000] {
            let runs = [(); 3].map(|()| {
                let ([p99, own, postgres], messages) = under_load(&world, &setup, watchers);
                [p99, own, postgres, bare_broadcast(&setup.1, watchers, &messages)]
            });
            let [p99, own, postgres, bare] =
                [0, 1, 2, 3].map(|figure| quantile(runs.map(|run| run[figure]).into(), 0.5));
            println!(
                "{watchers} watchers: nothing lost; p99 {p99:.0} ms; peak {:.0} MB; CPU {own:.1} s + Postgres {postgres:.1} s, bare axum {bare:.1} s ({:.2}x)",
                megabytes(setup.0.process.id(), "VmHWM"),
                (own + postgres) / bare
            );
        }
    });
}

#[test]
fn maximum_watchers_within_the_delay_target() {
    world(|world| {
        let setup = serve(&world);
        for watchers in (7_500..=17_500).step_by(2_500) {
            let ([p99, ..], _) = under_load(&world, &setup, watchers);
            println!("{watchers} watchers: nothing lost; p99 {p99:.0} ms");
            if p99 > 250.0 {
                break;
            }
        }
    });
}

#[test]
fn a_watcher_that_stops_reading() {
    world(|world| {
        let run = |stalled: usize| {
            let (server, clients) = serve(&world);
            let gate = ReplyGate::default();
            let path = start(
                &world,
                &server,
                1,
                ScriptedReply::Clock {
                    gate: gate.clone(),
                    words: 1000,
                    width: 12_000,
                    period: Duration::from_millis(20),
                },
            )
            .remove(0);
            let _stalled: Vec<_> =
                (0..stalled).map(|_| clients.block_on(connect(&server.address, &path))).collect();
            let reader = watch(&clients, &server.address, &path, false);
            gate.open();
            std::thread::sleep(Duration::from_secs(19));
            let memory = megabytes(server.process.id(), "VmRSS");
            let delay = p99(&[clients.block_on(reader).unwrap()]);
            server.process.signal(testkit::Signal::TERM);
            server.process.finish();
            [memory, delay]
        };
        let runs = [(); 5].map(|()| [run(0), run(10)]);
        for (side, stalled) in [0, 10].into_iter().enumerate() {
            let [memory, delay] = [0, 1]
                .map(|figure| quantile(runs.iter().map(|run| run[side][figure]).collect(), 0.5));
            println!(
                "a 12 MB turn with {stalled} watchers that do not read: {memory:.0} MB; a reader's p99 {delay:.0} ms"
            );
        }
    });
}

#[test]
fn one_long_turn() {
    world(|world| {
        let (server, clients) = serve(&world);
        for words in [2_500, 5_000, 10_000, 20_000] {
            let gate = ReplyGate::default();
            let path = start(
                &world,
                &server,
                1,
                ScriptedReply::Clock {
                    gate: gate.clone(),
                    words,
                    width: 79,
                    period: Duration::from_millis(1),
                },
            )
            .remove(0);
            let reader = watch(&clients, &server.address, &path, true);
            let cpu = || cpu_seconds([server.process.id()], "") + postgres_seconds();
            let before = cpu();
            gate.open();
            let sent: usize = clients
                .block_on(reader)
                .unwrap()
                .messages
                .iter()
                .map(|message| message.len())
                .sum();
            println!(
                "one turn of {} kB: {} kB sent, CPU {:.2} s",
                words * 80 / 1000,
                sent / 1000,
                cpu() - before
            );
        }
    });
}
