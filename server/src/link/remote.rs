//! The HTTP client through which commands call a modelrunner server's REST API, `/api/v1`.

use std::time::Duration;

use engine::{Error, Result};
use protocol::{
    InvalidInput,
    api::{ErrorCode, ErrorDetail, ErrorEnvelope},
};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_CREATE_ATTEMPTS: u32 = 3;

#[derive(Clone)]
pub struct RemoteServerClient {
    /// The server's base URL, including any sub-path and with no trailing `/`.
    pub origin: String,
    pub token: Option<String>,
    client: reqwest::Client,
}

impl RemoteServerClient {
    pub fn new(address: &str) -> Result<Self> {
        let url = Url::parse(address.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.username().is_empty());
        let url = url.ok_or_else(|| {
            InvalidInput::new(
                "server",
                "The server's address is not a URL. Write it like http://localhost:7420.",
            )
        })?;
        let client =
            sandbox::http_client(url.as_str()).map_err(|error| Error::Setup(error.to_string()))?;
        // The user may have pasted the URL of a page or of the API, so the path is cut off where
        // one of the server's routes begins.
        let base = url
            .path()
            .split('/')
            .filter(|part| !part.is_empty())
            .take_while(|part| !crate::http::is_own_path(part));
        let origin =
            base.fold(url.origin().ascii_serialization(), |start, part| format!("{start}/{part}"));
        Ok(Self { origin, token: None, client })
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}/api/v1/{path}", self.origin));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// Sends a request, and converts an error response to an [`Error`]. An [`Error::Unavailable`] means
    /// that the failure may be temporary, so the caller can retry.
    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let (client, request) = request.build_split();
        let request = request.map_err(|error| self.unreachable(&error))?;
        let body_bytes = request.body().and_then(|body| body.as_bytes()).map_or(0, <[u8]>::len);
        let response =
            client.execute(request).await.map_err(|error| self.send_failed(&error, body_bytes))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let Ok(ErrorEnvelope { error: ErrorDetail { code, message, field } }) =
            response.json().await
        else {
            return Err(Error::Unavailable(format!(
                "{} answered {status}, and not as modelrunner does. Check the address.",
                self.origin
            )));
        };
        Err(match code {
            ErrorCode::InvalidRequest | ErrorCode::TooLarge => {
                InvalidInput { field: field.unwrap_or_default(), message }.into()
            }
            ErrorCode::Unauthenticated => {
                let cause = if self.token.is_some() {
                    message
                } else {
                    "This server needs a sign-in.".to_owned()
                };
                Error::Unauthenticated(format!(
                    "{cause} Run `modelrunner login --server {}`, or set MODELRUNNER_TOKEN.",
                    self.origin
                ))
            }
            ErrorCode::Forbidden => Error::Forbidden(message),
            ErrorCode::NotFound | ErrorCode::MethodNotAllowed => Error::NotFound(message),
            ErrorCode::Conflict => Error::Conflict(message),
            ErrorCode::TooManyRequests => Error::TooManyRequests(message),
            ErrorCode::Unavailable => Error::Unavailable(message),
        })
    }

    /// Returns the error for a request that could not be sent. For a large body it points to the
    /// size limit, because a proxy that refuses an upload may close the connection before its reason
    /// can be read.
    fn send_failed(&self, error: &reqwest::Error, body_bytes: usize) -> Error {
        const LARGE_UPLOAD_BYTES: usize = 100_000;

        if error.is_connect() || error.is_timeout() || body_bytes < LARGE_UPLOAD_BYTES {
            return self.unreachable(error);
        }
        Error::Unavailable(format!(
            "{} closed the connection during an upload of {}. That may be over its limit \
             (limits.request_bytes), or over a proxy's.",
            self.origin,
            protocol::text::size(body_bytes as u64)
        ))
    }

    pub(super) fn unreachable(&self, error: &reqwest::Error) -> Error {
        Error::Unavailable(format!(
            "{} cannot be reached: {}.",
            self.origin,
            sandbox::root_cause(error)
        ))
    }

    async fn read(&self, request: RequestBuilder) -> Result<Vec<u8>> {
        let bytes = self.send(request.timeout(REQUEST_TIMEOUT)).await?.bytes().await;
        bytes.map(Vec::from).map_err(|error| self.unreachable(&error))
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        serde_json::from_slice(bytes).map_err(|error| self.unreadable(&error))
    }

    /// Deserialises an event or an update, or returns `None` if its type exists only in a newer
    /// release. Any other failure is an error, since skipping the item could lose a turn or the end
    /// of the session.
    pub(super) fn deserialize_if_known<T: DeserializeOwned>(
        &self,
        item: &Value,
    ) -> Result<Option<T>> {
        let types = [&item["kind"], &item["event"]["type"], &item["piece"]["type"]];
        let is_of_new_type = |error: &serde_json::Error| {
            let names = types.iter().filter_map(|name| name.as_str());
            names
                .map(|name| format!("unknown variant `{name}`"))
                .any(|prefix| error.to_string().starts_with(&prefix))
        };
        match T::deserialize(item) {
            Err(error) if is_of_new_type(&error) => Ok(None),
            other => other.map(Some).map_err(|error| self.unreadable(&error)),
        }
    }

    fn unreadable(&self, error: &serde_json::Error) -> Error {
        let advice = "Check the address, and that this modelrunner is as new as the server.";
        Error::Conflict(format!(
            "The answer from {} cannot be read ({error}). {advice}",
            self.origin
        ))
    }

    pub async fn bytes(&self, method: Method, path: &str) -> Result<Vec<u8>> {
        self.read(self.request(method, path)).await
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<T> {
        let mut request = self.request(method, path);
        if let Some(body) = &body {
            request = request.json(body);
        }
        self.parse(&self.read(request).await?)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::GET, path, None).await
    }

    /// Returns the name of the token's account, or `None` if the server does not use sign-in.
    pub(super) async fn account_name(&self) -> Result<Option<String>> {
        Ok(self.get::<Value>("me").await?["account"]["name"].as_str().map(str::to_owned))
    }

    /// Posts a request that starts paid work, and retries after temporary failures. Every attempt
    /// has the same idempotency key, so a retry after a lost response does not start the work
    /// twice.
    pub async fn create<T: DeserializeOwned>(&self, path: &str, body: Value) -> Result<T> {
        let key = format!("{:032x}", fastrand::u128(..));
        let attempt = || {
            self.read(self.request(Method::POST, path).header("idempotency-key", &key).json(&body))
        };
        for _ in 1..MAX_CREATE_ATTEMPTS {
            match attempt().await {
                Err(Error::Unavailable(_)) => tokio::time::sleep(Duration::from_millis(300)).await,
                outcome => return self.parse(&outcome?),
            }
        }
        self.parse(&attempt().await?)
    }
}
