//! The routes of GitLab.

use axum::response::Response;
use serde_json::{Value, json};

use super::{ApiRequest, MockComment, account_id, error, git, ok};

pub(super) fn answer(request: &mut ApiRequest, route: &str) -> Response {
    if route == "user" {
        return ok(json!({"username": request.account()}));
    }
    let Some(route) = route.strip_prefix("projects/shop%2Fapi/") else {
        return error(404, "404 Project Not Found");
    };
    let text = request.body["body"].as_str().unwrap_or_default();
    assert!(
        !text.lines().any(|line| line.starts_with('/')),
        "GitLab would run a quick action in:\n{text}"
    );
    let git = |arguments: &[&str]| git::output(&request.host.repository, arguments);
    let head = git(&["rev-parse", "topic"]);
    let commits = json!({"base_sha": git(&["merge-base", "main", "topic"]), "start_sha": git(&["rev-parse", "main"]), "head_sha": head});
    let account = request.account();
    match (request.method, &route.split('/').collect::<Vec<_>>()[..]) {
        ("GET", ["merge_requests", "7"]) => ok(
            json!({"title": "Simplify cents", "description": "It is faster.", "sha": head, "diff_refs": commits}),
        ),
        ("GET", ["members", "all", "1" | "2"]) => ok(json!({"access_level": 30})),
        ("GET", ["merge_requests", "7", "discussions"]) => {
            request.page(discussions(&request.state.comments))
        }
        ("POST", ["merge_requests", "7", "notes"]) => {
            ok(json!({"id": request.state.add(account, text, None).id}))
        }
        ("PUT" | "DELETE", ["merge_requests", "7", "notes", id]) => {
            request.change_comment(id, false)
        }
        ("PUT" | "DELETE", ["merge_requests", "7", "discussions", _, "notes", id]) => {
            request.change_comment(id, true)
        }
        ("PUT", ["merge_requests", "7", "discussions", thread])
            if request.body["resolved"] == true =>
        {
            request.resolve(thread);
            ok(json!({}))
        }
        ("POST", ["merge_requests", "7", "discussions"]) => add_discussion(request, &commits),
        _ => error(404, "404 Not found"),
    }
}

fn discussions(comments: &[MockComment]) -> Vec<Value> {
    let note = |comment: &MockComment| {
        json!({
            "id": comment.id, "body": comment.body, "system": false,
            "author": {"username": comment.author, "id": account_id(&comment.author)},
            "position": comment.place.as_ref().map(|(path, line, _)| json!({"new_path": path, "new_line": line})),
        })
    };
    let discussion = |first: &MockComment| {
        let notes: Vec<Value> =
            comments.iter().filter(|comment| comment.thread == first.id).map(note).collect();
        json!({"id": first.id.to_string(), "notes": notes})
    };
    comments.iter().filter(|comment| comment.thread == comment.id).map(discussion).collect()
}

fn add_discussion(request: &mut ApiRequest, commits: &Value) -> Response {
    let position = &request.body["position"];
    let has_commits = ["base_sha", "start_sha"].iter().all(|name| position[name] == commits[name]);
    let (Some(path), Some(commit), true) =
        (position["new_path"].as_str(), position["head_sha"].as_str(), has_commits)
    else {
        return error(400, "position is incomplete");
    };
    let lines = (position["old_line"].as_u64(), position["new_line"].as_u64());
    let is_in_diff = git::diff_lines(&request.host.repository, commit, path).contains(&lines);
    if position["position_type"] != "text" || !position["old_path"].is_string() || !is_in_diff {
        return error(400, "line_code can't be blank");
    }
    let place = (path.to_owned(), lines.1.or(lines.0).unwrap(), commit.to_owned());
    let account = request.account();
    ok(
        json!({"id": request.state.add(account, request.body["body"].as_str().unwrap(), Some(place)).id}),
    )
}
