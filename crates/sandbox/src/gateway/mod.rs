//! The gateway is a seat's only route to the network: an HTTP server on a loopback port, which runs
//! outside the sandbox.
//!
//! A request for a path goes to the model endpoint, with the real credential added on the way.
//! A proxy request goes to the internet, if the seat has that and the address is public.

mod address;
mod client;
mod internet;
mod model;
mod observed;
mod sealed;
mod tools;

use std::{
    convert::Infallible,
    fs,
    io::{self, Read},
    net::Ipv4Addr,
    sync::{Arc, OnceLock},
    time::Duration,
};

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
pub use self::{
    address::is_public,
    client::pinned_client,
    client::{http_client, root_cause},
    model::{Credential, GatewayForwardingRule, Headers, UpstreamErrorResponse},
    observed::{ModelRequestEvent, Observer},
    tools::McpHandler,
};
use self::{model::ModelProxy, tools::ToolRoute};

/// The connection limit for one seat, so that it cannot use up the file descriptors that all
/// sessions share.
const MAX_CONNECTIONS: usize = 96;
/// The limit on connections to the internet. It is below `MAX_CONNECTIONS`, so that busy downloads
/// leave room for requests to the model.
const MAX_TUNNELS: usize = 64;

/// The level of network access that a seat has through its gateway.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NetworkAccess {
    /// The seat can call the model, but not the provider's hosted tools that reach the internet.
    Sealed,
    /// The seat can call the model and the provider's hosted tools, such as web search.
    Service,
    /// The seat can call the model and its hosted tools, and can connect to the public internet.
    Internet,
}

type Body = UnsyncBoxBody<Bytes, io::Error>;

/// One seat's running gateway. Dropping it closes the port and every connection through it.
pub struct Gateway {
    port: u16,
    model: Option<Arc<ModelProxy>>,
    tools: Arc<OnceLock<ToolRoute>>,
    _shutdown_guard: DropGuard,
}

impl Gateway {
    pub async fn open(
        route: Option<GatewayForwardingRule>,
        reach: NetworkAccess,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let model = route
            .map(|route| ModelProxy::new(route, reach == NetworkAccess::Sealed))
            .transpose()?
            .map(Arc::new);
        let closed = CancellationToken::new();
        let tools = Arc::new(OnceLock::new());
        let serving = serve(
            listener,
            model.clone(),
            tools.clone(),
            reach == NetworkAccess::Internet,
            closed.clone(),
        );
        tokio::spawn(closed.clone().run_until_cancelled_owned(serving));
        Ok(Self { port, model, tools, _shutdown_guard: closed.drop_guard() })
    }

    /// Starts to serve MCP requests with `handler`, and returns the URL to send them to.
    pub fn serve_tools(&self, handler: McpHandler) -> io::Result<String> {
        let path = format!("/mcp/{}", random_hex()?);
        Ok(format!("{}{}", self.url(), self.tools.get_or_init(|| ToolRoute { path, handler }).path))
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Returns the URL that the agent uses in place of the model endpoint.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Returns the token that the agent uses in place of the real API key. The token works only on
    /// this gateway, and only while it is open.
    pub fn token(&self) -> &str {
        self.model.as_ref().map_or("", |model| &model.token)
    }

    /// Takes the endpoint's error response, if the latest request failed. The agent CLIs drop parts
    /// of that response, such as how long to wait before retrying.
    pub fn take_refusal(&self) -> Option<UpstreamErrorResponse> {
        self.model.as_ref()?.take_refusal()
    }
}

fn random_hex() -> io::Result<String> {
    let mut random = [0; 16];
    fs::File::open("/dev/urandom")?.read_exact(&mut random)?;
    Ok(format!("{:032x}", u128::from_ne_bytes(random)))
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
    model: Option<Arc<ModelProxy>>,
    tools: Arc<OnceLock<ToolRoute>>,
    internet: bool,
    closed: CancellationToken,
) {
    let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let tunnels = Arc::new(Semaphore::new(MAX_TUNNELS));
    while let Ok(permit) = connections.clone().acquire_owned().await {
        let stream = accept(&listener).await;
        let shared = (model.clone(), closed.clone(), Arc::new(permit), tunnels.clone());
        let tools = tools.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let tools = tools.clone();
            let (model, closed, permit, tunnels) = shared.clone();
            async move {
                let is_proxied =
                    request.method() == Method::CONNECT || request.uri().authority().is_some();
                let tool_route = tools.get().filter(|route| route.path == request.uri().path());
                let response = if let Some(route) = tool_route {
                    route.serve(request).await
                } else if is_proxied && internet {
                    match tunnels.try_acquire_owned() {
                        Ok(tunnel) => internet::forward(request, closed, (permit, tunnel)).await,
                        Err(_) => error_response(
                            StatusCode::SERVICE_UNAVAILABLE,
                            "this seat has too many connections open",
                        ),
                    }
                } else if is_proxied {
                    error_response(
                        StatusCode::FORBIDDEN,
                        "this session has no access to the internet",
                    )
                } else if let Some(model) = model {
                    model.forward(request).await
                } else {
                    error_response(StatusCode::NOT_FOUND, "nothing is served here")
                };
                Ok::<_, Infallible>(response)
            }
        });
        let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        tokio::spawn(closed.clone().run_until_cancelled_owned(connection.with_upgrades()));
    }
}

fn full_body(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// Builds an error response in the format of a model API, which the agent CLIs display unchanged.
fn error_response(status: StatusCode, reason: &str) -> Response<Body> {
    let error = serde_json::json!({"error": {"type": "api_error", "message": format!("modelrunner: {reason}")}});
    let mut response = Response::new(full_body(error.to_string()));
    *response.status_mut() = status;
    response
}

/// Removes the hop-by-hop headers, which describe one connection rather than the message.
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
