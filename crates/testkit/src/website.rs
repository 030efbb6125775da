//! A web site on loopback. It also answers as the search services do, and as strictly.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use serde_json::{Value, json};

use crate::{TestMachine, runtime};

type Parameters = Query<BTreeMap<String, String>>;
type Page = Arc<dyn Fn() -> Response + Send + Sync>;

#[derive(Clone)]
pub struct MockWebsite {
    address: SocketAddr,
    pages: Arc<Mutex<BTreeMap<String, Page>>>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl MockWebsite {
    /// The path of the one page that every search finds.
    pub const RESULT: &str = "/prices";
    pub const SNIPPET: &str = "Plans for teams of any size";

    /// Starts a site on the loopback address `ip`.
    pub fn start(ip: &str) -> Self {
        let listener = runtime().block_on(tokio::net::TcpListener::bind((ip, 0))).unwrap();
        let address = listener.local_addr().unwrap();
        let site = Self { address, pages: Arc::default(), requests: Arc::default() };
        let router = Router::new()
            .route("/search", get(searxng).post(tavily))
            .route("/res/v1/web/search", get(brave))
            .fallback(page);
        runtime().spawn(axum::serve(listener, router.with_state(site.clone())).into_future());
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn serve(&self, path: &str, content_type: &'static str, body: impl Into<Vec<u8>>) {
        let body = body.into();
        let page = move || ([("content-type", content_type)], body.clone()).into_response();
        self.pages.lock().unwrap().insert(path.to_owned(), Arc::new(page));
    }

    pub fn redirect(&self, path: &str, location: String) {
        let page = move || Redirect::temporary(&location).into_response();
        self.pages.lock().unwrap().insert(path.to_owned(), Arc::new(page));
    }

    /// Returns what has been asked for, in order: each page's path, and `? QUERY` for each search.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    fn search(&self, query: &str, snippet_field: &str) -> Value {
        self.requests.lock().unwrap().push(format!("? {query}"));
        json!([{"url": self.url(Self::RESULT), "title": "Prices", snippet_field: Self::SNIPPET}])
    }
}

async fn page(State(site): State<MockWebsite>, uri: Uri) -> Response {
    site.requests.lock().unwrap().push(uri.to_string());
    let page = site.pages.lock().unwrap().get(uri.path()).cloned();
    page.map_or_else(|| StatusCode::NOT_FOUND.into_response(), |page| page())
}

async fn searxng(State(site): State<MockWebsite>, Query(parameters): Parameters) -> Response {
    if parameters.get("format").is_none_or(|format| format != "json") {
        return ([("content-type", "text/html")], "<html></html>").into_response();
    }
    let results = site.search(&parameters["q"], "content");
    Json(json!({"results": results, "unresponsive_engines": []})).into_response()
}

async fn brave(
    State(site): State<MockWebsite>,
    headers: HeaderMap,
    Query(parameters): Parameters,
) -> Response {
    let has_key = headers.get("x-subscription-token").is_some_and(|key| key == TestMachine::KEY);
    let count: u32 = parameters.get("count").map_or(20, |count| count.parse().unwrap());
    if !has_key || count > 20 || parameters["q"].len() > 400 {
        let error = json!({"type": "ErrorResponse", "error": {"status": 422}});
        return (StatusCode::UNPROCESSABLE_ENTITY, Json(error)).into_response();
    }
    let results = site.search(&parameters["q"], "description");
    Json(json!({"type": "search", "web": {"results": results}})).into_response()
}

async fn tavily(
    State(site): State<MockWebsite>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let bearer = format!("Bearer {}", TestMachine::KEY);
    if headers.get("authorization").is_none_or(|key| *key != bearer) {
        let error = json!({"detail": {"error": "Unauthorized"}});
        return (StatusCode::UNAUTHORIZED, Json(error)).into_response();
    }
    if body["max_results"].as_u64().is_some_and(|count| count > 20) {
        return StatusCode::BAD_REQUEST.into_response();
    }
    Json(json!({"results": site.search(body["query"].as_str().unwrap(), "content")}))
        .into_response()
}
