//! The HTTP client for model endpoints.

use std::{env, fs, io, sync::OnceLock, time::Duration};

use reqwest::{Certificate, Client, redirect::Policy};

/// Each names a file of authorities to trust besides the system's, such as a company proxy's.
pub(crate) const CERTIFICATE_VARIABLES: [&str; 3] =
    ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"];

/// What a failed request comes down to. Its own message says only that it failed.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// It follows no redirect, which would take the key elsewhere.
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

/// It reaches `host` only at these addresses, whatever its name resolves to by then.
pub fn pinned_client(host: &str, addresses: &[std::net::SocketAddr]) -> reqwest::Result<Client> {
    builder().no_proxy().resolve_to_addrs(host, addresses).build()
}

fn builder() -> reqwest::ClientBuilder {
    Client::builder()
        .redirect(Policy::none())
        .tls_certs_merge(CERTIFICATE_VARIABLES.into_iter().flat_map(authorities))
        .user_agent(concat!("modelrunner/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
}

/// A file that is gone only costs a warning, as it does in Node: most endpoints do not need it.
fn authorities(variable: &str) -> Vec<Certificate> {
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
