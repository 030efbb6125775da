//! The command line, the web app and the worker.

#![recursion_limit = "256"]

mod assets;
mod cli;
mod exports;
mod http;
mod link;
mod local_files;
mod logging;
mod mcp;
mod streamed;
mod working_tree;

use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use self::assets::{Assets, WasmModule};

pub fn main(assets: &'static Assets) -> ExitCode {
    sandbox::run_if_helper();
    documents::run_if_helper();
    allow_many_open_files();
    assets::install(assets);
    cli::main()
}

/// The usual limit is 1,024, and 256 on macOS. Each watcher takes one, and each seat about ten.
fn allow_many_open_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(if cfg!(target_os = "macos") {
        10_240
    } else {
        65_536
    });
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: limit.current.map(|current| current.max(wanted)), ..limit },
    );
}
