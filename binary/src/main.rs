//! The `modelrunner` executable, which combines the server with the assets from `build.rs`. They
//! are joined only here, so that the server and the WebAssembly compile in parallel, and a change
//! to one does not recompile the other.

mod assets;

fn main() -> std::process::ExitCode {
    server::main(&assets::ASSETS)
}
