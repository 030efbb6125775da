//! Builds the authentication headers for a seat's requests. They are added by the gateway, a local
//! server outside the sandbox that forwards those requests to the model's provider.

use std::sync::Arc;

use futures::FutureExt;
use sandbox::{Credential, Headers};

pub(crate) fn bearer(token: &str) -> Headers {
    vec![("authorization", format!("Bearer {token}"))]
}

pub(crate) fn fixed(headers: Headers) -> Credential {
    Arc::new(move || std::future::ready(Ok(headers.clone())).boxed())
}
