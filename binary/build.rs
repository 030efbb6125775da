//! Builds the WebAssembly frontend and embeds it, so that `cargo build` produces the whole product.
//! Without a WebAssembly toolchain the script warns, and the pages work but are not hydrated.

use std::{
    env, fs,
    io::Read,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const TARGET: &str = "wasm32-unknown-unknown";
/// The names of the `frontend` crate's binaries.
const MODULES: [&str; 2] = ["pages-frontend", "session-frontend"];

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for source in [
        "app",
        "frontend",
        "crates/protocol/src",
        "crates/review/src",
        "crates/transcript/src",
        "style",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }

    let mut sheets: Vec<PathBuf> =
        fs::read_dir(root.join("style"))?.flatten().map(|entry| entry.path()).collect();
    sheets.retain(|path| path.extension().is_some_and(|extension| extension == "css"));
    sheets.sort();
    fs::write(
        out.join("style.css"),
        sheets.iter().map(fs::read_to_string).collect::<Result<String, _>>()?,
    )?;

    // Clippy checks the frontend in a separate run, so it is not built here.
    let linting = env::var_os("CLIPPY_ARGS").is_some();
    match cargo_for_wasm().filter(|_| !linting) {
        Some(cargo) => {
            let built = &build_frontend(cargo, &root, &out)?;
            let out = &out;
            thread::scope(|scope| {
                let threads =
                    MODULES.map(|name| scope.spawn(move || run_bindgen(built, name, out)));
                threads
                    .into_iter()
                    .try_for_each(|handle| handle.join().ok().context("wasm-bindgen failed")?)
            })?;
        }
        None => {
            if !linting {
                println!(
                    "cargo::warning=There is no WebAssembly toolchain, so pages will not be live. `make build` installs one."
                );
            }
            for name in MODULES {
                for suffix in [".js", "_bg.wasm", "_bg.br", "_bg.gz"] {
                    fs::write(out.join(format!("{name}{suffix}")), "")?;
                }
            }
        }
    }

    let mut hash = Sha256::new();
    hash.update(fs::read(out.join("style.css"))?);
    for name in MODULES {
        hash.update(fs::read(out.join(format!("{name}.js")))?);
        hash.update(fs::read(out.join(format!("{name}_bg.wasm")))?);
    }
    hash.update(fs::read(root.join("style/fonts/fonts.css"))?);
    println!("cargo::rustc-env=ASSETS_HASH={:.12}", format!("{:x}", hash.finalize()));
    Ok(())
}

/// Returns whether the server is being built with optimisation. `PROFILE` cannot tell, because it
/// is `debug` for the `dist` profile.
fn is_optimised() -> Result<bool> {
    Ok(env::var("OPT_LEVEL")? != "0")
}

/// Writes Brotli and gzip copies of `file`. Compressing at build time allows a slower setting than
/// a request could wait for. A debug build leaves both copies empty.
fn compress(file: &Path) -> Result<()> {
    let mut brotli = Vec::new();
    let mut gzip = Vec::new();
    if is_optimised()? {
        let bytes = fs::read(file)?;
        brotli::BrotliCompress(&mut &bytes[..], &mut brotli, &Default::default())?;
        flate2::read::GzEncoder::new(&bytes[..], flate2::Compression::default())
            .read_to_end(&mut gzip)?;
    }
    fs::write(file.with_extension("br"), brotli)?;
    Ok(fs::write(file.with_extension("gz"), gzip)?)
}

/// Returns a cargo command that can build for WebAssembly: the current toolchain's if it has the
/// target, or else the one that `scripts/deps.sh` installs.
fn cargo_for_wasm() -> Option<Command> {
    let libraries = Command::new(env::var_os("RUSTC")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()
        .ok()?;
    if Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).exists() {
        return Some(Command::new(env::var_os("CARGO")?));
    }
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")))?;
    let bin = cache.join("modelrunner/wasm-rust/bin");
    println!("cargo::rerun-if-changed={}", bin.join("rustc").display());
    let path = env::var_os("PATH").unwrap_or_default();
    let mut cargo = Command::new(bin.join("cargo"));
    cargo
        .env("RUSTC", bin.join("rustc"))
        .env("PATH", env::join_paths(env::split_paths(&path).chain([bin.clone()])).ok()?);
    // Cargo points these variables at the libraries of the outer toolchain, which are wrong for
    // this one.
    cargo.env_remove("LD_LIBRARY_PATH").env_remove("DYLD_FALLBACK_LIBRARY_PATH");
    bin.join("rustc").exists().then_some(cargo)
}

/// Builds the frontend, and returns the folder that holds the `.wasm` files.
fn build_frontend(mut cargo: Command, root: &Path, out: &Path) -> Result<PathBuf> {
    let profile = if is_optimised()? { "wasm" } else { "wasm-dev" };
    // The frontend needs a separate target folder, because the outer cargo holds the lock on its
    // own.
    let target_dir =
        out.ancestors().nth(4).context("OUT_DIR is not inside a target folder")?.join("frontend");
    cargo.current_dir(root).args([
        "build",
        "--locked",
        "--package",
        "modelrunner-frontend",
        "--target",
        TARGET,
    ]);
    cargo.args(["--profile", profile, "--target-dir"]).arg(&target_dir);
    // The frontend inherits only the `erase_components` flag, on which it must agree with the
    // server for pages to hydrate.
    let erase = env::var_os("CARGO_CFG_ERASE_COMPONENTS").map(|_| "--cfg\x1ferase_components");
    cargo.env("CARGO_ENCODED_RUSTFLAGS", erase.unwrap_or_default());
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
    ensure!(cargo.status()?.success(), "the frontend did not build");
    Ok(target_dir.join(TARGET).join(profile))
}

/// Runs `wasm-bindgen` on a module, and writes its JavaScript and its plain and compressed
/// WebAssembly.
fn run_bindgen(built: &Path, name: &str, out: &Path) -> Result<()> {
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen
        .input_path(built.join(format!("{name}.wasm")))
        .out_name(name)
        .web(true)?
        .omit_default_module_path(false)
        .remove_name_section(true);
    bindgen.generate(out)?;
    compress(&out.join(format!("{name}_bg.wasm")))
}
