//! The style sheet, the fonts, the WebAssembly and its loader. Their paths hold a hash of their contents, so
//! browsers keep them for good.

use std::sync::OnceLock;

use axum::{
    extract::Path,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};

/// What the binary embeds. A part that the build has not made is empty.
#[derive(Clone, Copy, Default)]
pub struct Assets {
    pub hash: &'static str,
    pub style: &'static str,
    pub modules: &'static [WasmModule],
}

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

static EMBEDDED: OnceLock<&Assets> = OnceLock::new();

pub fn install(assets: &'static Assets) {
    EMBEDDED.get_or_init(|| assets);
}

pub fn embedded() -> Assets {
    EMBEDDED.get().map(|assets| **assets).unwrap_or_default()
}

/// Whether this build has the browser's half.
pub fn hydrates() -> bool {
    embedded().modules.iter().any(|module| !module.wasm.is_empty())
}

/// For `--version`. `scripts/dist.sh` refuses a build that says it is not whole.
pub fn version() -> &'static str {
    if hydrates() {
        env!("CARGO_PKG_VERSION")
    } else {
        concat!(env!("CARGO_PKG_VERSION"), " (without WebAssembly: pages are not live)")
    }
}

pub fn description() -> app::Assets {
    app::Assets { folder: app::link(format!("/assets/{}", embedded().hash)), hydrates: hydrates() }
}

pub async fn serve(Path((hash, name)): Path<(String, String)>, headers: HeaderMap) -> Response {
    let assets = embedded();
    let module =
        |ending| assets.modules.iter().find(|it| name.strip_prefix(it.name) == Some(ending));
    let (kind, bytes): (&str, &'static [u8]) = match name.as_str() {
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
    let mut encodings =
        module("_bg.wasm").into_iter().flat_map(|it| [("br", it.brotli), ("gzip", it.gzip)]);
    let packed = encodings.find(|(encoding, packed)| !packed.is_empty() && is_accepted(encoding));
    let about = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
    ];
    (
        about,
        packed.map(|(encoding, _)| [(header::CONTENT_ENCODING, encoding)]),
        packed.map_or(bytes, |(_, packed)| packed),
    )
        .into_response()
}
