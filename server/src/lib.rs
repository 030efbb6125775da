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
mod pull_requests;
mod streamed;
mod working_tree;

use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use self::assets::{EmbeddedAssets, WasmModule};

pub fn main(assets: &'static EmbeddedAssets) -> ExitCode {
    sandbox::run_if_helper();
    documents::run_if_helper();
    allow_many_open_files();
    assets::install(assets);
    cli::main()
}

/// Raises the limit on open files, which is usually 1,024, or 256 on macOS. Each watcher needs one
/// file descriptor, and each seat needs about ten.
fn allow_many_open_files() {
    let limit = getrlimit(Resource::Nofile);
    let ceiling = if cfg!(target_os = "macos") { 10_240 } else { 65_536 };
    let target = limit.maximum.unwrap_or(u64::MAX).min(ceiling);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: limit.current.map(|current| current.max(target)), ..limit },
    );
}
