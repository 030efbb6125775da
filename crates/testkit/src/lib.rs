//! What the end-to-end tests stand on. Only the model is fake: the binary, Postgres, the sandbox
//! and the agent CLIs are real.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod client;
mod isolation;
mod mock;
mod process;
mod providers;
mod server;
mod world;

use std::time::{Duration, Instant};

pub use rustix::process::Signal;

pub use self::{
    client::{Client, Events},
    isolation::{cover, isolated, isolated_on_disk, while_full},
    mock::{Api, Call, Gate, Mock, Script, jwt},
    process::{Output, Running, processes, signal_all},
    providers::{Provider, Received, Reply, Vendor},
    server::{Response, Server, Socket},
    world::{World, bind, has_other_users},
};

/// The longest wait for one step. It is only there so that a broken test ends.
const GIVE_UP_AFTER: Duration = Duration::from_secs(150);
/// The same for a whole command. A browser journey or a study is hundreds of steps, and takes
/// minutes on a slow or busy machine.
const GIVE_UP_ON_COMMAND_AFTER: Duration = Duration::from_secs(900);

/// Waits until `look` finds something.
#[track_caller]
pub fn until<T>(what: &str, look: impl FnMut() -> Option<T>) -> T {
    within(GIVE_UP_AFTER, what, look)
}

#[track_caller]
fn within<T>(limit: Duration, what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < limit, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

fn runtime() -> &'static tokio::runtime::Runtime {
    static RUNTIME: std::sync::OnceLock<tokio::runtime::Runtime> = std::sync::OnceLock::new();
    RUNTIME.get_or_init(|| tokio::runtime::Runtime::new().unwrap())
}

/// Asserts that `text` holds `part`, and shows the text if it does not.
#[macro_export]
macro_rules! assert_has {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains($part), "{:?} is not in:\n{text}", $part);)+
    }};
}

#[macro_export]
macro_rules! assert_lacks {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(!text.contains($part), "{:?} is in:\n{text}", $part);)+
    }};
}

/// One of the machine's own tools.
#[track_caller]
pub fn find(tool: &str) -> std::path::PathBuf {
    let found = which::which(tool).or_else(|_| which::which(format!("/usr/sbin/{tool}")));
    found.unwrap_or_else(|_| panic!("{tool} is missing: run `make test`"))
}
