//! The routes of GitHub Enterprise Server.

use axum::response::Response;
use serde_json::{Value, json};

use super::{ApiRequest, MockCodeHost, MockComment, account_id, error, git, ok};

const MAX_COMMENT_CHARS: usize = 65_536;
const NOT_ALLOWED: &str = "Resource not accessible by integration";

pub(super) fn answer(request: &mut ApiRequest, path: &str) -> Response {
    if path == "/api/graphql" {
        return graphql(request);
    }
    if path == "/api/v3/user" {
        return if request.token == MockCodeHost::TOKEN {
            ok(json!({"login": "bot"}))
        } else {
            error(403, NOT_ALLOWED)
        };
    }
    let Some(route) = path.strip_prefix("/api/v3/repos/shop/api/") else {
        return error(404, "Not Found");
    };
    if request.method != "GET" && request.token == MockCodeHost::READ_ONLY_TOKEN {
        return error(403, NOT_ALLOWED);
    }
    let text = request.body["body"].as_str().unwrap_or_default();
    if text.chars().count() > MAX_COMMENT_CHARS {
        return error(422, "Body is too long (maximum is 65536 characters)");
    }
    let commit = |name| git::output(&request.host.repository, &["rev-parse", name]);
    match (request.method, &route.split('/').collect::<Vec<_>>()[..]) {
        ("GET", ["pulls", "7"]) => ok(
            json!({"title": "Simplify cents", "body": "It is faster.", "base": {"sha": commit("main")}, "head": {"sha": commit("topic")}}),
        ),
        ("GET", [kind @ ("issues" | "pulls"), "7", "comments"]) => {
            let own =
                request.state.comments.iter().filter(|it| it.place.is_some() == (*kind == "pulls"));
            request.page(own.map(|comment| comment_json(request.host, comment)).collect())
        }
        ("POST", ["issues", "7", "comments"]) => {
            let account = request.account();
            ok(json!({"id": request.state.add(account, text, None).id}))
        }
        ("PATCH" | "DELETE", [kind @ ("issues" | "pulls"), "comments", id]) => {
            request.change_comment(id, *kind == "pulls")
        }
        ("POST", ["pulls", "7", "reviews"]) => add_review(request),
        ("GET", ["collaborators", name, "permission"]) => {
            ok(json!({"permission": if account_id(name) <= 2 { "write" } else { "read" }}))
        }
        _ => error(404, "Not Found"),
    }
}

fn comment_json(host: &MockCodeHost, comment: &MockComment) -> Value {
    json!({
        "id": comment.id, "node_id": format!("comment-{}", comment.id), "body": comment.body,
        "user": {"login": comment.author, "id": account_id(&comment.author)},
        "in_reply_to_id": (comment.thread != comment.id).then_some(comment.thread),
        "html_url": format!("{}/shop/api/pull/7#discussion_r{}", host.url(), comment.id),
    })
}

fn add_review(request: &mut ApiRequest) -> Response {
    let review = request.body;
    // A review without an event stays pending, where nobody else sees it.
    if review["event"] != "COMMENT" || review["body"].as_str().is_none_or(str::is_empty) {
        return error(422, "A review needs an event and a body");
    }
    let commit = review["commit_id"].as_str().unwrap();
    let comments = review["comments"].as_array().unwrap();
    let is_in_diff = |comment: &Value| {
        let lines =
            git::diff_lines(&request.host.repository, commit, comment["path"].as_str().unwrap());
        let last = comment["line"].as_u64().unwrap();
        let first = comment["start_line"].as_u64();
        let is_range =
            first.is_none_or(|first| first < last && comment["start_side"] == comment["side"]);
        let is_shown = |line| {
            lines
                .iter()
                .any(|(old, new)| *if comment["side"] == "LEFT" { old } else { new } == Some(line))
        };
        is_range && (first.unwrap_or(last)..=last).all(is_shown)
    };
    if !comments.iter().all(is_in_diff) {
        return error(422, "Line could not be resolved");
    }
    let account = request.account();
    for comment in comments {
        let place = (
            comment["path"].as_str().unwrap().to_owned(),
            comment["line"].as_u64().unwrap(),
            commit.to_owned(),
        );
        request.state.add(account, comment["body"].as_str().unwrap(), Some(place));
    }
    ok(json!({}))
}

fn graphql(request: &mut ApiRequest) -> Response {
    let query = request.body["query"].as_str().unwrap();
    let variables = &request.body["variables"];
    let data = if query.contains("viewer") {
        json!({"viewer": {"login": request.account()}})
    } else if query.contains("reviewThreads") {
        // Each page has one thread, so that the cursor is needed.
        let after: u64 = variables["after"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let mut firsts = request
            .state
            .comments
            .iter()
            .filter(|it| it.place.is_some() && it.thread == it.id && it.id > after);
        let id = firsts.next().unwrap().id;
        let node = json!({"id": format!("thread-{id}"), "comments": {"nodes": [{"id": format!("comment-{id}")}]}});
        let page = json!({"nodes": [node], "pageInfo": {"hasNextPage": firsts.next().is_some(), "endCursor": id.to_string()}});
        json!({"repository": {"pullRequest": {"reviewThreads": page}}})
    } else if request.token == MockCodeHost::TOKEN {
        request.resolve(variables["id"].as_str().unwrap().strip_prefix("thread-").unwrap());
        json!({})
    } else {
        return ok(
            json!({"data": null, "errors": [{"type": "FORBIDDEN", "message": NOT_ALLOWED}]}),
        );
    };
    ok(json!({"data": data}))
}
