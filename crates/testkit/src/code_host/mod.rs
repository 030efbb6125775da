//! A server on loopback that answers as GitHub and as GitLab do, and enforces their documented rules.
//! It has one private repository, `shop/api`, whose branch `topic` is pull request 7 into `main`.

mod git;
mod github;
mod gitlab;

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Query, State},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::runtime;

/// The accounts, in the order of their ids. The first two may push.
const ACCOUNTS: [&str; 4] = ["bot", "maintainer", "stranger", "github-actions[bot]"];

#[derive(Debug, Clone, Default)]
pub struct MockComment {
    pub id: u64,
    pub author: String,
    pub body: String,
    /// The file, the line and the commit, if the comment is on a line.
    pub place: Option<(String, u64, String)>,
    /// The id of the first comment of its thread, which may be itself.
    pub thread: u64,
    pub is_resolved: bool,
}

/// A way in which one request goes wrong.
#[derive(Debug, Clone)]
pub enum HostFault {
    /// The request is not carried out, and gets this status and header.
    Refused(u16, (&'static str, String)),
    /// The request is carried out, and gets this status all the same.
    DoneButFails(u16),
    /// The request is carried out, and is never answered.
    DoneButHangs,
}

#[derive(Default)]
struct HostState {
    comments: Vec<MockComment>,
    last_id: u64,
    /// Each API request, as its method, path, query and body.
    requests: Vec<Value>,
    /// The faults that have yet to happen, each with the method and the end of the path that it awaits.
    faults: Vec<(&'static str, &'static str, HostFault)>,
}

/// One API request, with what it may read and change.
struct ApiRequest<'a> {
    host: &'a MockCodeHost,
    state: &'a mut HostState,
    method: &'a str,
    token: &'a str,
    query: &'a BTreeMap<String, String>,
    body: &'a Value,
}

#[derive(Clone)]
pub struct MockCodeHost {
    address: SocketAddr,
    repository: PathBuf,
    state: Arc<Mutex<HostState>>,
}

impl MockCodeHost {
    /// The token of the account `bot`.
    pub const TOKEN: &str = "host-token-0123456789";
    /// A GitHub workflow's token, which has no user and may not resolve threads.
    pub const WORKFLOW_TOKEN: &str = "workflow-token-0123456789";
    /// The token of a workflow that runs for a fork.
    pub const READ_ONLY_TOKEN: &str = "read-only-token-0123456789";

    pub fn start(repository: PathBuf) -> Self {
        Self::start_at(Ipv4Addr::LOCALHOST, repository)
    }

    /// Starts a host on the loopback address `ip`. Hosts that differ only in their ports count as one.
    pub fn start_at(ip: Ipv4Addr, repository: PathBuf) -> Self {
        let listener = runtime().block_on(tokio::net::TcpListener::bind((ip, 0))).unwrap();
        let host =
            Self { address: listener.local_addr().unwrap(), repository, state: Arc::default() };
        runtime().spawn(
            axum::serve(listener, Router::new().fallback(serve).with_state(host.clone()))
                .into_future(),
        );
        host
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn comments(&self) -> Vec<MockComment> {
        self.state.lock().unwrap().comments.clone()
    }

    pub fn requests(&self) -> Vec<Value> {
        self.state.lock().unwrap().requests.clone()
    }

    /// Adds a person's comment, as an answer to `to` if that is given.
    pub fn comment(&self, author: &str, body: &str, to: Option<&MockComment>) {
        let mut state = self.state.lock().unwrap();
        let added = state.add(author, body, to.and_then(|to| to.place.clone()));
        added.thread = to.map_or(added.id, |to| to.thread);
    }

    /// Replaces the text of the comment `id`.
    pub fn edit(&self, id: u64, body: &str) {
        let comments = &mut self.state.lock().unwrap().comments;
        body.clone_into(&mut comments.iter_mut().find(|comment| comment.id == id).unwrap().body);
    }

    /// Adds a copy of `comment` as a new thread, as a write that lands long after its timeout would.
    pub fn repeat(&self, comment: &MockComment) {
        self.state.lock().unwrap().add(&comment.author, &comment.body, comment.place.clone());
    }

    /// Makes the next request go wrong that has this method, and a path that ends in `path`.
    pub fn fail(&self, method: &'static str, path: &'static str, fault: HostFault) {
        self.state.lock().unwrap().faults.push((method, path, fault));
    }
}

impl HostState {
    fn add(
        &mut self,
        author: &str,
        body: &str,
        place: Option<(String, u64, String)>,
    ) -> &mut MockComment {
        self.last_id += 1;
        let id = self.last_id;
        self.comments.push(MockComment {
            id,
            thread: id,
            author: author.to_owned(),
            body: body.to_owned(),
            place,
            is_resolved: false,
        });
        self.comments.last_mut().unwrap()
    }
}

fn is_token(token: &str) -> bool {
    [MockCodeHost::TOKEN, MockCodeHost::WORKFLOW_TOKEN, MockCodeHost::READ_ONLY_TOKEN]
        .contains(&token)
}

fn account_id(name: &str) -> usize {
    ACCOUNTS.iter().position(|account| *account == name).unwrap() + 1
}

fn error(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"message": message}))).into_response()
}

fn ok(body: Value) -> Response {
    Json(body).into_response()
}

impl ApiRequest<'_> {
    fn account(&self) -> &'static str {
        if self.token == MockCodeHost::TOKEN { "bot" } else { "github-actions[bot]" }
    }

    /// Answers with one page of `items`, and a link to the next.
    fn page(&self, items: Vec<Value>) -> Response {
        let number = |name: &str, default| {
            self.query.get(name).map_or(default, |text| text.parse().unwrap())
        };
        let size: usize = number("per_page", 20).min(100);
        let page = number("page", 1);
        let next = (items.len() > page * size).then(|| {
            [("link", format!("<{}/next?page={}>; rel=\"next\"", self.host.url(), page + 1))]
        });
        (next, Json(Value::from_iter(items.into_iter().skip((page - 1) * size).take(size))))
            .into_response()
    }

    /// Edits or deletes the caller's own comment. `is_on_line` is the kind that the route is for.
    fn change_comment(&mut self, id: &str, is_on_line: bool) -> Response {
        let account = self.account();
        let is_meant =
            |it: &MockComment| it.id.to_string() == id && it.place.is_some() == is_on_line;
        let Some(index) = self.state.comments.iter().position(is_meant) else {
            return error(404, "Not Found");
        };
        if self.state.comments[index].author != account {
            return error(403, "Forbidden");
        }
        if self.method == "DELETE" {
            self.state.comments.remove(index);
            return StatusCode::NO_CONTENT.into_response();
        }
        self.body["body"].as_str().unwrap().clone_into(&mut self.state.comments[index].body);
        ok(json!({}))
    }

    fn resolve(&mut self, thread: &str) {
        self.state
            .comments
            .iter_mut()
            .find(|comment| comment.id.to_string() == thread)
            .unwrap()
            .is_resolved = true;
    }
}

async fn serve(
    State(host): State<MockCodeHost>,
    method: Method,
    uri: Uri,
    Query(query): Query<BTreeMap<String, String>>,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response {
    let path = uri.path();
    let fault = {
        let faults = &mut host.state.lock().unwrap().faults;
        let index = faults.iter().position(|(own, end, _)| method == *own && path.ends_with(end));
        index.map(|index| faults.remove(index).2)
    };
    if let Some(HostFault::Refused(status, header)) = fault {
        let message = if header.0 == "retry-after" {
            "You have exceeded a secondary rate limit."
        } else {
            "Refused"
        };
        return ([header], error(status, message)).into_response();
    }
    if let Some(rest) = path.strip_prefix("/shop/api.git") {
        return git::serve(&host.repository, &method, rest, uri.query(), &headers, &bytes);
    }

    let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let token =
        headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let response = {
        let mut state = host.state.lock().unwrap();
        state
            .requests
            .push(json!({"method": method.as_str(), "path": path, "query": query, "body": body}));
        let mut request = ApiRequest {
            host: &host,
            state: &mut state,
            method: method.as_str(),
            token: token.unwrap_or_default(),
            query: &query,
            body: &body,
        };
        match (token, path.strip_prefix("/api/v4/")) {
            (None, _) => error(404, "Not Found"),
            (Some(token), _) if !is_token(token) => {
                error(401, &format!("Bad credentials: {token}"))
            }
            (_, Some(route)) => gitlab::answer(&mut request, route),
            _ if !headers.contains_key("user-agent") => {
                error(403, "A User-Agent header is required")
            }
            _ => github::answer(&mut request, path),
        }
    };
    match fault {
        Some(HostFault::DoneButFails(status)) => {
            error(status, "We couldn't respond to your request in time.")
        }
        Some(HostFault::DoneButHangs) => std::future::pending().await,
        _ => response,
    }
}
