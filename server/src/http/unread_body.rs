//! Reads and discards the rest of a request that was answered before all of it had arrived.
//!
//! Closing a socket that has unread data resets the connection. A browser that is still sending a
//! form then shows a network error in place of the answer, such as the redirect to the sign-in page.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, Bytes},
    extract::Request,
    http::header,
};
use futures::StreamExt;
use http_body::{Body as HttpBody, Frame, SizeHint};

/// The time after which the connection is closed even if the client is still sending.
const MAX_DRAIN_TIME: Duration = Duration::from_secs(60);

/// Middleware that drains the part of a request's body that no handler reads. The response does not
/// wait for that.
pub async fn drain_in_background(request: Request) -> Request {
    // Reading this body would invite a client that is waiting for `100 Continue` to send it.
    if request.headers().contains_key(header::EXPECT) {
        return request;
    }
    request.map(|body| Body::new(DrainOnDrop(body)))
}

struct DrainOnDrop(Body);

impl Drop for DrainOnDrop {
    fn drop(&mut self) {
        if self.0.is_end_stream() {
            return;
        }
        let mut rest = std::mem::take(&mut self.0).into_data_stream();
        let drain = async move { while let Some(Ok(_)) = rest.next().await {} };
        tokio::spawn(async move { tokio::time::timeout(MAX_DRAIN_TIME, drain).await });
    }
}

impl HttpBody for DrainOnDrop {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.0).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}
