//! A running `modelrunner serve`, as a browser or a script sees it.

use std::{net::TcpStream, sync::LazyLock, time::Duration};

use reqwest::header::HeaderName;
use serde_json::Value;
use tokio_tungstenite::tungstenite::{self, HandshakeError, WebSocket, client::IntoClientRequest};

use crate::{RunningProcess, runtime};

const BOUNDARY: &str = "modelrunner-test-boundary";

pub struct RunningServer {
    pub process: RunningProcess,
    /// The host and port, such as `127.0.0.1:4000`.
    pub address: String,
}

#[derive(Debug)]
pub struct HttpResponse {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub body: String,
}

impl HttpResponse {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{:.3000}", self.body);
        self
    }

    #[track_caller]
    pub fn id(&self) -> String {
        self.json()["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Sends a request to the server at `address`. It fails if the server is down, or ends before it has
/// answered.
pub fn try_send(
    address: &str,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: impl Into<Vec<u8>>,
) -> reqwest::Result<HttpResponse> {
    static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
        reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(0)
            .build()
            .unwrap()
    });
    let url = format!("http://{address}{path}");
    let request = CLIENT.request(method.parse().unwrap(), url).body(body.into());
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    runtime().block_on(async {
        let response = request.send().await?;
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        Ok(HttpResponse { status, headers, body: response.text().await? })
    })
}

impl RunningServer {
    pub fn new(process: RunningProcess) -> Self {
        process.shows("http://");
        let line = crate::until("the address", || {
            Some(process.stdout()).filter(|line| line.ends_with('\n'))
        });
        let address = line.split("http://").nth(1).unwrap().lines().next().unwrap().to_owned();
        Self { address, process }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> HttpResponse {
        try_send(&self.address, method, path, headers, body).unwrap()
    }

    pub fn get(&self, path: &str) -> HttpResponse {
        self.send("GET", path, &[], "")
    }

    /// Submits the form on `/new`.
    pub fn submit(&self, fields: &[(&str, &str)], headers: &[(&str, &str)]) -> HttpResponse {
        let part = |(name, value): &(&str, &str)| {
            format!(
                "--{BOUNDARY}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n"
            )
        };
        let body = fields.iter().map(part).collect::<String>() + &format!("--{BOUNDARY}--\r\n");
        let kind = format!("multipart/form-data; boundary={BOUNDARY}");
        self.send("POST", "/new", &[&[("content-type", kind.as_str())], headers].concat(), body)
    }
}

/// A WebSocket connection to the server.
pub struct WebSocketClient(WebSocket<TcpStream>);

impl WebSocketClient {
    /// Opens a WebSocket, or returns `None` if the server refuses it or does not answer.
    pub fn open(address: &str, path: &str, origin: Option<&str>) -> Option<Self> {
        Self::connect(address, path, origin.map(|origin| ("origin", origin)).as_slice()).ok()
    }

    /// Opens a WebSocket. The error is the HTTP status of the refusal, or 0 for any other failure.
    pub(crate) fn connect(
        address: &str,
        path: &str,
        headers: &[(&str, &str)],
    ) -> Result<Self, u16> {
        let mut request = format!("ws://{address}{path}").into_client_request().unwrap();
        for (name, value) in headers {
            request
                .headers_mut()
                .insert(HeaderName::try_from(*name).unwrap(), value.parse().unwrap());
        }
        let stream = TcpStream::connect(address).map_err(|_| 0u16)?;
        stream.set_read_timeout(Some(Duration::from_secs(15))).unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(refusal))) => {
                Err(refusal.status().as_u16())
            }
            Err(_) => Err(0),
        }
    }

    /// Returns the next update from a page's socket or the API's, or `None` once the connection is
    /// lost.
    pub fn update(&mut self) -> Option<Value> {
        loop {
            let message = self.0.read().ok()?;
            if message.is_ping() {
                continue;
            }
            let mut payload: Value = serde_json::from_str(message.to_text().ok()?).ok()?;
            if !payload.is_null() {
                return Some(payload.get_mut("update").map(Value::take).unwrap_or(payload));
            }
        }
    }

    /// Reads until the server closes the socket, and returns the close code.
    pub fn close_code(mut self) -> u16 {
        crate::until("the socket to close", || match self.0.read().unwrap() {
            tungstenite::Message::Close(frame) => Some(frame.unwrap().code.into()),
            _ => None,
        })
    }
}
