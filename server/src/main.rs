//! One binary: the command line, the web app and the worker.

#![recursion_limit = "256"]

mod assets;
mod cli;
mod exports;
mod http;
mod link;
mod logging;
mod mcp;

use std::process::ExitCode;

fn main() -> ExitCode {
    sandbox::run_if_helper();
    documents::run_if_helper();
    cli::main()
}
