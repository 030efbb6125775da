//! A client of `/api/v1`.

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

const ANSWER_WITHIN: Duration = Duration::from_secs(120);
const TRIES_TO_CREATE: u32 = 3;

#[derive(Clone)]
pub struct Remote {
    /// With any sub-path, and no `/` at its end.
    pub origin: String,
    pub token: Option<String>,
    client: reqwest::Client,
}

impl Remote {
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
        // The address of a page or of the API names its server too.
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
        self.token.iter().fold(request, |request, token| request.bearer_auth(token))
    }

    /// An [`Error::Setup`] is trouble that may pass.
    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let Ok(ErrorEnvelope { error: ErrorDetail { code, message, field } }) =
            response.json().await
        else {
            return Err(Error::Setup(format!(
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
            ErrorCode::Unavailable => Error::Setup(message),
        })
    }

    pub(super) fn unreachable(&self, error: &reqwest::Error) -> Error {
        Error::Setup(format!("{} cannot be reached: {}.", self.origin, sandbox::root_cause(error)))
    }

    async fn read(&self, request: RequestBuilder) -> Result<Vec<u8>> {
        let bytes = self.send(request.timeout(ANSWER_WITHIN)).await?.bytes().await;
        bytes.map(Vec::from).map_err(|error| self.unreachable(&error))
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        serde_json::from_slice(bytes).map_err(|error| self.unreadable(&error))
    }

    /// An event or an update, or `None` if it is of a type that only a newer release has. Any other
    /// fault is an error, since it may be in a turn or in the session's end.
    pub(super) fn known<T: DeserializeOwned>(&self, item: &Value) -> Result<Option<T>> {
        let types = [&item["kind"], &item["event"]["type"], &item["piece"]["type"]];
        let is_of_new_type = |error: &serde_json::Error| {
            let names = types.iter().filter_map(|name| name.as_str());
            names
                .map(|name| format!("unknown variant `{name}`"))
                .any(|it| error.to_string().starts_with(&it))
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
        self.parse(
            &self.read(body.iter().fold(self.request(method, path), RequestBuilder::json)).await?,
        )
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::GET, path, None).await
    }

    /// Whose token this is. `None` on a server with no sign-in.
    pub(super) async fn account_name(&self) -> Result<Option<String>> {
        Ok(self.get::<Value>("me").await?["account"]["name"].as_str().map(str::to_owned))
    }

    /// Starts something that costs money. If the answer is lost, asking again starts nothing more.
    pub async fn create<T: DeserializeOwned>(&self, path: &str, body: Value) -> Result<T> {
        let key = format!("{:032x}", fastrand::u128(..));
        let attempt = || {
            self.read(self.request(Method::POST, path).header("idempotency-key", &key).json(&body))
        };
        for _ in 1..TRIES_TO_CREATE {
            match attempt().await {
                Err(Error::Setup(_)) => tokio::time::sleep(Duration::from_millis(300)).await,
                outcome => return self.parse(&outcome?),
            }
        }
        self.parse(&attempt().await?)
    }
}
