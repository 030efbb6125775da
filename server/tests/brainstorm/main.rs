//! A build of modelrunner with one extra mode, which `e2e/added_mode.rs` tests through every
//! interface.

#[path = "../../../binary/src/assets.rs"]
mod assets;
mod mode;

fn main() -> std::process::ExitCode {
    modes::register(&mode::Brainstorm);
    server::main(&assets::ASSETS)
}
