//! Logs go to stderr. They name sessions, seats and kinds of failure, and never hold a secret or a
//! word of a transcript.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::{EnvFilter, fmt};

fn filter(default: &str) -> EnvFilter {
    EnvFilter::try_from_env("MODELRUNNER_LOG").unwrap_or_else(|_| EnvFilter::new(default))
}

/// For a server or a worker: JSON, unless a person is reading.
pub fn for_service(in_colour: bool) {
    let logs = fmt()
        .with_env_filter(filter("modelrunner=info"))
        .with_writer(stderr)
        .log_internal_errors(false);
    if stderr().is_terminal() {
        logs.with_target(false).with_ansi(in_colour).init();
    } else {
        logs.json().flatten_event(true).with_span_list(false).init();
    }
}

/// For a command: only trouble, as plain sentences.
pub fn for_command() {
    let logs = fmt()
        .with_env_filter(filter("modelrunner=warn"))
        .with_writer(stderr)
        .log_internal_errors(false);
    logs.without_time().with_target(false).with_level(false).with_ansi(false).init();
}
