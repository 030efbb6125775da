//! A seat's way out: one loopback port, served from outside the sandbox.
//!
//! A request for a path goes to the model endpoint, with the real credential added on the way.
//! A proxy request goes to the internet, if the seat has that and the address is public.

mod address;
mod client;
mod internet;
mod model;
mod observed;
mod sealed;

use std::{convert::Infallible, io, net::Ipv4Addr, sync::Arc, time::Duration};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper::{
    Method, Request, Response, StatusCode, body::Incoming, server::conn::http1, service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};
use tokio_util::sync::{CancellationToken, DropGuard};

pub(crate) use self::client::CERTIFICATE_VARIABLES;
use self::model::Model;
pub use self::{
    address::is_public,
    client::pinned_client,
    client::{http_client, root_cause},
    model::{Credential, Headers, ModelRoute, Refusal},
    observed::{Observed, Observer},
};

/// One seat must not use up the descriptors that every session needs.
const MAX_CONNECTIONS: usize = 96;
/// Fewer, so that a busy download leaves room for the model's requests.
const MAX_TUNNELS: usize = 64;

/// What a seat can reach through its gateway.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The model, and no tool of its service that reaches further.
    Sealed,
    /// The model's service.
    Service,
    /// That, and the public internet.
    Internet,
}

type Body = UnsyncBoxBody<Bytes, io::Error>;

/// Dropping it closes the port and every connection through it.
pub struct Gateway {
    port: u16,
    model: Option<Arc<Model>>,
    _closer: DropGuard,
}

impl Gateway {
    pub async fn open(route: Option<ModelRoute>, reach: Reach) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let model =
            route.map(|route| Model::new(route, reach == Reach::Sealed)).transpose()?.map(Arc::new);
        let closed = CancellationToken::new();
        let serving = serve(listener, model.clone(), reach == Reach::Internet, closed.clone());
        tokio::spawn(closed.clone().run_until_cancelled_owned(serving));
        Ok(Self { port, model, _closer: closed.drop_guard() })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The URL that stands in for the model endpoint.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// What the agent holds in place of the key. It works on this port alone, while it is open.
    pub fn pass(&self) -> &str {
        self.model.as_ref().map_or("", |model| &model.pass)
    }

    /// What the endpoint said, if it refused the latest request. The CLIs drop some of it, such
    /// as how long to wait.
    pub fn take_refusal(&self) -> Option<Refusal> {
        self.model.as_ref()?.take_refusal()
    }
}

pub(crate) async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) if stream.set_nodelay(true).is_ok() => return stream,
            _ => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

async fn serve(
    listener: TcpListener,
    model: Option<Arc<Model>>,
    internet: bool,
    closed: CancellationToken,
) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let tunnels = Arc::new(Semaphore::new(MAX_TUNNELS));
    while let Ok(place) = room.clone().acquire_owned().await {
        let stream = accept(&listener).await;
        let shared = (model.clone(), closed.clone(), Arc::new(place), tunnels.clone());
        let service = service_fn(move |request: Request<Incoming>| {
            let (model, closed, place, tunnels) = shared.clone();
            async move {
                let is_proxied =
                    request.method() == Method::CONNECT || request.uri().authority().is_some();
                Ok::<_, Infallible>(match (is_proxied, model) {
                    (true, _) if internet => match tunnels.try_acquire_owned() {
                        Ok(tunnel) => internet::forward(request, closed, (place, tunnel)).await,
                        Err(_) => refuse(
                            StatusCode::SERVICE_UNAVAILABLE,
                            "this seat has too many connections open",
                        ),
                    },
                    (true, _) => {
                        refuse(StatusCode::FORBIDDEN, "this session has no access to the internet")
                    }
                    (false, Some(model)) => model.forward(request).await,
                    (false, None) => refuse(StatusCode::NOT_FOUND, "nothing is served here"),
                })
            }
        });
        let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        tokio::spawn(closed.clone().run_until_cancelled_owned(connection.with_upgrades()));
    }
}

fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// In the shape of a model API's error, which the CLIs show as it is.
fn refuse(status: StatusCode, reason: &str) -> Response<Body> {
    let error = serde_json::json!({"error": {"type": "api_error", "message": format!("modelrunner: {reason}")}});
    let mut response = Response::new(whole(error.to_string()));
    *response.status_mut() = status;
    response
}

/// Removes the headers that describe one connection and not the message.
fn strip_hop_headers(headers: &mut hyper::HeaderMap) {
    for name in [
        "connection",
        "keep-alive",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "transfer-encoding",
        "upgrade",
    ] {
        headers.remove(name);
    }
}
