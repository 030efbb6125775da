//! The HTTP client for model endpoints.

use std::{env, fs, io, sync::OnceLock, time::Duration};

use reqwest::{Certificate, Client, redirect::Policy};

/// The environment variables that name a file of extra certificate authorities to trust, such as
/// those of a company proxy.
pub(crate) const CERTIFICATE_VARIABLES: [&str; 3] =
    ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"];

/// Returns the message of the innermost source of `error`. The outer message of a failed request
/// says only that it failed.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Returns a shared HTTP client for `url`. The client never follows redirects, which could send the
/// API key to another host.
pub fn http_client(url: &str) -> io::Result<Client> {
    static CLIENTS: [OnceLock<reqwest::Result<Client>>; 2] = [const { OnceLock::new() }; 2];
    let is_local = url::Url::parse(url)
        .is_ok_and(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")));
    let built = CLIENTS[usize::from(is_local)]
        .get_or_init(|| if is_local { builder().no_proxy() } else { builder() }.build());
    built.as_ref().cloned().map_err(|error| {
        let cause = root_cause(error);
        let variables = CERTIFICATE_VARIABLES.join(", ");
        io::Error::other(format!("no HTTPS client: {cause}. Check the files named by {variables}"))
    })
}

/// Returns a client that connects to `host` only at `addresses`, whatever the name resolves to
/// later.
pub fn pinned_client(host: &str, addresses: &[std::net::SocketAddr]) -> reqwest::Result<Client> {
    builder().no_proxy().resolve_to_addrs(host, addresses).build()
}

fn builder() -> reqwest::ClientBuilder {
    Client::builder()
        .redirect(Policy::none())
        .tls_certs_merge(CERTIFICATE_VARIABLES.into_iter().flat_map(load_certificates))
        .user_agent(concat!("modelrunner/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
}

/// Loads the certificates from the file that `variable` names. A missing file causes only a
/// warning, as it does in Node, because most endpoints do not need it.
fn load_certificates(variable: &str) -> Vec<Certificate> {
    let Some(file) = env::var_os(variable).filter(|file| !file.is_empty()) else {
        return Vec::new();
    };
    let read = fs::read(&file).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
    let found = read.unwrap_or_default();
    if found.is_empty() {
        tracing::warn!("{variable} names {}, which holds no PEM certificate", file.display());
    }
    found
}
