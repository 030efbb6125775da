//! An HTTP proxy that connects only to public addresses.

use std::{
    io,
    net::{SocketAddr, UdpSocket},
    time::Duration,
};

use http_body_util::BodyExt;
use hyper::{Method, Request, Response, StatusCode, Uri, body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpStream, lookup_host};
use tokio_util::sync::CancellationToken;

use super::{Body, address::is_public, error_response, full_body, strip_hop_headers};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Proxies `request` to the internet. `permit` counts towards the connection limits, and is held
/// for as long as a tunnel stays open.
pub(super) async fn forward(
    mut request: Request<Incoming>,
    closed: CancellationToken,
    permit: impl Send + 'static,
) -> Response<Body> {
    let mut remote = match connect(request.uri()).await {
        Ok(remote) => remote,
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            return error_response(StatusCode::FORBIDDEN, &error.to_string());
        }
        Err(error) => return error_response(StatusCode::BAD_GATEWAY, &error.to_string()),
    };
    if request.method() == Method::CONNECT {
        tokio::spawn(closed.run_until_cancelled_owned(async move {
            let _permit = permit;
            let mut agent = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
            tokio::io::copy_bidirectional(&mut agent, &mut remote).await.ok()
        }));
        return Response::new(full_body(""));
    }

    let path = request.uri().path_and_query().cloned();
    *request.uri_mut() = path.map(Uri::from).unwrap_or_default();
    strip_hop_headers(request.headers_mut());
    let exchange = async {
        let (mut sender, connection) = http1::handshake(TokioIo::new(remote)).await?;
        tokio::spawn(closed.run_until_cancelled_owned(connection));
        sender.send_request(request).await
    };
    match exchange.await {
        Ok(mut response) => {
            strip_hop_headers(response.headers_mut());
            response.map(|body| body.map_err(io::Error::other).boxed_unsync())
        }
        Err(error) => error_response(StatusCode::BAD_GATEWAY, &error.to_string()),
    }
}

/// Connects to `target` if all its addresses are public. The name is resolved once and the
/// validated addresses are used directly, which defeats DNS rebinding.
async fn connect(target: &Uri) -> io::Result<TcpStream> {
    let host = target.host().unwrap_or_default().trim_matches(['[', ']']);
    let addresses: Vec<SocketAddr> =
        lookup_host((host, target.port_u16().unwrap_or(80))).await?.collect();
    // This machine may have a public address. Binding detects that, since only a local address can
    // be bound.
    let is_local = |address: &SocketAddr| UdpSocket::bind((address.ip().to_canonical(), 0)).is_ok();
    if addresses.iter().any(|address| !is_public(address.ip()) || is_local(address)) {
        let reason =
            format!("{host} is this machine or a private address, which the sandbox cannot reach");
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, reason));
    }
    let mut last_error = io::Error::other(format!("{host} has no address"));
    for address in addresses {
        match tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => return Ok(stream),
            Ok(Err(error)) => last_error = error,
            Err(elapsed) => last_error = elapsed.into(),
        }
    }
    Err(last_error)
}
