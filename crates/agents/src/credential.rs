//! Builds the authentication headers that the gateway adds to a seat's requests.

use std::sync::Arc;

use futures::FutureExt;
use sandbox::{Credential, Headers};

pub(crate) fn bearer(token: &str) -> Headers {
    vec![("authorization", format!("Bearer {token}"))]
}

pub(crate) fn fixed(headers: Headers) -> Credential {
    Arc::new(move || std::future::ready(Ok(headers.clone())).boxed())
}
