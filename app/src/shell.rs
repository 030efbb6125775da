//! The HTML document that wraps every page, and its content security policy.

use axum::http::header;
use leptos::{nonce::use_nonce, prelude::*};
use leptos_meta::MetaTags;

use crate::{
    request::{AssetLocation, set_header},
    routes::App,
    visitor::visitor,
};

pub fn shell() -> impl IntoView {
    let AssetLocation { folder, hydrates } = expect_context();
    let nonce = use_nonce().map(|nonce| nonce.to_string()).unwrap_or_default();
    let policy = format!(
        "default-src 'none'; script-src 'self' 'wasm-unsafe-eval' 'nonce-{nonce}'; style-src 'self'; \
         font-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    );
    set_header(header::CONTENT_SECURITY_POLICY, &policy);
    let start = format!(
        "const name = document.getElementById('island')?.dataset.module ?? 'pages'; \
         import(`{folder}/${{name}}-frontend.js`).then((module) => module.default().then(module.hydrate));"
    );
    view! {
        <!DOCTYPE html>
        <html lang="en" data-base=crate::base::base() data-theme=visitor().theme>
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <link rel="stylesheet" href=format!("{folder}/style.css") />
                <link rel="stylesheet" href=format!("{folder}/fonts.css") />
                <link rel="icon" href=format!("{folder}/icon.svg") />
                {hydrates.then(|| view! { <script type="module" nonce=nonce inner_html=start></script> })}
                <MetaTags />
            </head>
            <body>
                <App />
                {(!hydrates).then(|| view! {
                    <footer class="callout">
                        "This build has no WebAssembly, so a running session's page reloads itself and does not stream. "
                        "Build with " <code>"make build"</code> " to get live pages."
                    </footer>
                })}
            </body>
        </html>
    }
}
