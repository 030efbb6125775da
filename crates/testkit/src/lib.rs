//! The harness for the end-to-end tests. Only the model is fake: the binary, Postgres, the sandbox
//! and the agent CLIs are real.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod client;
mod code_host;
mod isolation;
mod mock;
mod process;
mod providers;
mod server;
mod website;
mod world;

use std::time::{Duration, Instant};

pub use rustix::process::Signal;

pub use self::{
    client::{HttpClient, ServerSentEvents},
    code_host::{HostFault, MockCodeHost, MockComment},
    isolation::{cover, isolated, isolated_on_disk, while_full},
    mock::{MockApiProtocol, MockModelCall, MockModelServer, ReplyGate, ScriptedReply, jwt},
    process::{CommandOutput, RunningProcess, processes, signal_all},
    providers::{MockProvider, MockedVendor, ProviderReply, ReceivedRequest},
    server::{HttpResponse, RunningServer, WebSocketClient, try_send},
    website::MockWebsite,
    world::{TestMachine, bind, has_other_users},
};

/// The timeout for one step of a test. Its only purpose is to end a broken test.
const STEP_TIMEOUT: Duration = Duration::from_secs(150);
/// The timeout for a whole command. A browser journey or a study has hundreds of steps, and takes
/// minutes on a slow or busy machine.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(900);

/// Polls `probe` until it returns a value, and returns that value. Panics with `description` on a
/// timeout.
#[track_caller]
pub fn until<T>(description: &str, probe: impl FnMut() -> Option<T>) -> T {
    poll_with_timeout(STEP_TIMEOUT, description, probe)
}

#[track_caller]
fn poll_with_timeout<T>(
    limit: Duration,
    description: &str,
    mut probe: impl FnMut() -> Option<T>,
) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < limit, "gave up waiting for {description}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

fn runtime() -> &'static tokio::runtime::Runtime {
    static RUNTIME: std::sync::OnceLock<tokio::runtime::Runtime> = std::sync::OnceLock::new();
    RUNTIME.get_or_init(|| tokio::runtime::Runtime::new().unwrap())
}

/// Asserts that `text` contains every `part`, and prints the text if it does not.
#[macro_export]
macro_rules! assert_has {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains($part), "{:?} is not in:\n{text}", $part);)+
    }};
}

/// Asserts that `text` contains no `part`, and prints the text if it does.
#[macro_export]
macro_rules! assert_lacks {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(!text.contains($part), "{:?} is in:\n{text}", $part);)+
    }};
}

/// Returns the path of a program that is installed on the host, or panics if it is missing.
#[track_caller]
pub fn find(tool: &str) -> std::path::PathBuf {
    let found = which::which(tool).or_else(|_| which::which(format!("/usr/sbin/{tool}")));
    found.unwrap_or_else(|_| panic!("{tool} is missing: run `make test`"))
}
