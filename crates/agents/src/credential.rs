//! What the gateway adds to a seat's requests.

use std::sync::Arc;

use futures::FutureExt;
use sandbox::{Credential, Headers};

/// A CLI renews its login's token in its last five minutes.
pub(crate) const RENEW_SECONDS: i64 = 4 * 60;
pub(crate) const FRESH_SECONDS: i64 = 15 * 60;

pub(crate) fn bearer(token: &str) -> Headers {
    vec![("authorization", format!("Bearer {token}"))]
}

pub(crate) fn fixed(headers: Headers) -> Credential {
    Arc::new(move || std::future::ready(Ok(headers.clone())).boxed())
}

/// `current` runs as a task of its own, so that a seat that gives up cannot interrupt a rotation.
pub(crate) fn rotating<F>(current: impl FnOnce() -> F + Clone + Send + Sync + 'static) -> Credential
where
    F: Future<Output = Option<Headers>> + Send + 'static,
{
    Arc::new(move || {
        let task = tokio::spawn(current.clone()());
        task.map(|headers| Ok(headers.ok().flatten().ok_or("Not signed in")?)).boxed()
    })
}
