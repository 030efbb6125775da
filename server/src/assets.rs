//! Serves the style sheet, the fonts, the WebAssembly and its loader. Their paths contain a hash of
//! their contents, so browsers can cache them indefinitely.

use std::sync::OnceLock;

use axum::{
    extract::Path,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};

/// The web assets that are embedded in the binary. An asset that the build did not produce is
/// empty.
#[derive(Clone, Copy, Default)]
pub struct EmbeddedAssets {
    pub hash: &'static str,
    pub style: &'static str,
    pub modules: &'static [WasmModule],
}

/// A WebAssembly module, with its JavaScript loader and its precompressed copies.
pub struct WasmModule {
    pub name: &'static str,
    pub script: &'static [u8],
    pub wasm: &'static [u8],
    pub brotli: &'static [u8],
    pub gzip: &'static [u8],
}

macro_rules! fonts {
    ($($name:literal),+) => {
        &[$(($name, include_bytes!(concat!("../../style/fonts/", $name)))),+]
    };
}

const FONTS: &[(&str, &[u8])] = fonts!(
    "inter-latin.woff2",
    "inter-latin-ext.woff2",
    "source-serif-4-latin.woff2",
    "source-serif-4-latin-ext.woff2",
    "source-serif-4-latin-italic.woff2",
    "source-serif-4-latin-ext-italic.woff2"
);

static EMBEDDED: OnceLock<&EmbeddedAssets> = OnceLock::new();

pub fn install(assets: &'static EmbeddedAssets) {
    EMBEDDED.get_or_init(|| assets);
}

pub fn embedded() -> EmbeddedAssets {
    EMBEDDED.get().map(|assets| **assets).unwrap_or_default()
}

/// Returns whether this build includes the WebAssembly that makes pages live in the browser.
pub fn hydrates() -> bool {
    embedded().modules.iter().any(|module| !module.wasm.is_empty())
}

/// Returns the text for `--version`. `scripts/dist.sh` refuses a build whose version text says that
/// the WebAssembly is missing.
pub fn version() -> &'static str {
    if hydrates() {
        env!("CARGO_PKG_VERSION")
    } else {
        concat!(env!("CARGO_PKG_VERSION"), " (without WebAssembly: pages are not live)")
    }
}

/// Returns what a page needs to know about the assets: their URL prefix, and whether to hydrate.
pub fn description() -> app::AssetLocation {
    app::AssetLocation {
        folder: app::link(format!("/assets/{}", embedded().hash)),
        hydrates: hydrates(),
    }
}

pub async fn serve(Path((hash, name)): Path<(String, String)>, headers: HeaderMap) -> Response {
    let assets = embedded();
    let module = |suffix| {
        assets.modules.iter().find(|candidate| name.strip_prefix(candidate.name) == Some(suffix))
    };
    let (content_type, bytes): (&str, &'static [u8]) = match name.as_str() {
        _ if hash != assets.hash => return StatusCode::NOT_FOUND.into_response(),
        "style.css" => ("text/css; charset=utf-8", assets.style.as_bytes()),
        _ if let Some(module) = module(".js") => ("text/javascript; charset=utf-8", module.script),
        _ if let Some(module) = module("_bg.wasm") => ("application/wasm", module.wasm),
        "icon.svg" => ("image/svg+xml", include_bytes!("../../style/icon.svg")),
        "fonts.css" => ("text/css; charset=utf-8", include_bytes!("../../style/fonts/fonts.css")),
        _ => match FONTS.iter().find(|(font, _)| *font == name) {
            Some((_, bytes)) => ("font/woff2", bytes),
            None => return StatusCode::NOT_FOUND.into_response(),
        },
    };
    let accepted = headers
        .get(header::ACCEPT_ENCODING)
        .and_then(|list| list.to_str().ok())
        .unwrap_or_default();
    let is_accepted = |encoding: &str| accepted.split(',').any(|item| item.trim() == encoding);
    let mut encodings = module("_bg.wasm")
        .into_iter()
        .flat_map(|candidate| [("br", candidate.brotli), ("gzip", candidate.gzip)]);
    let compressed =
        encodings.find(|(encoding, compressed)| !compressed.is_empty() && is_accepted(encoding));
    let response_headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
    ];
    (
        response_headers,
        compressed.map(|(encoding, _)| [(header::CONTENT_ENCODING, encoding)]),
        compressed.map_or(bytes, |(_, compressed)| compressed),
    )
        .into_response()
}
