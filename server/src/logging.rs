//! Sets up logging to stderr. Logs name sessions, seats and kinds of failure, and never contain a
//! secret or any text from a transcript.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::{EnvFilter, fmt};

fn filter(default: &str) -> EnvFilter {
    EnvFilter::try_from_env("MODELRUNNER_LOG").unwrap_or_else(|_| EnvFilter::new(default))
}

/// Sets up logging for a server or a worker, as JSON unless stderr is a terminal.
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

/// Sets up logging for a command, which shows only warnings and errors, as plain sentences.
pub fn for_command() {
    let logs = fmt()
        .with_env_filter(filter("modelrunner=warn"))
        .with_writer(stderr)
        .log_internal_errors(false);
    logs.without_time().with_target(false).with_level(false).with_ansi(false).init();
}
