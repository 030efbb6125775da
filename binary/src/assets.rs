//! Embeds the style sheet and WebAssembly modules that `build.rs` produces.

macro_rules! built {
    ($include:ident, $($name:literal),+) => {
        $include!(concat!(env!("OUT_DIR"), "/", $($name),+))
    };
}

macro_rules! module {
    ($name:literal) => {
        server::WasmModule {
            name: $name,
            script: built!(include_bytes, $name, ".js"),
            wasm: built!(include_bytes, $name, "_bg.wasm"),
            brotli: built!(include_bytes, $name, "_bg.br"),
            gzip: built!(include_bytes, $name, "_bg.gz"),
        }
    };
}

pub static ASSETS: server::EmbeddedAssets = server::EmbeddedAssets {
    hash: env!("ASSETS_HASH"),
    style: built!(include_str, "style.css"),
    modules: &[module!("pages-frontend"), module!("session-frontend")],
};
