//! The mock code host's repository, which real git serves and compares.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use axum::{
    http::{HeaderMap, Method, StatusCode},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};

/// Returns a git command that also trusts a repository which the test's ordinary user owns.
fn git(repository: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(repository).args(["-c", "safe.directory=*"]);
    git
}

pub(super) fn output(repository: &Path, arguments: &[&str]) -> String {
    let output = git(repository).args(arguments).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

/// Returns the old and the new number of each line that a host shows of `path` at `commit`.
pub(super) fn diff_lines(
    repository: &Path,
    commit: &str,
    path: &str,
) -> Vec<(Option<u64>, Option<u64>)> {
    let diff =
        output(repository, &["diff", "--unified=3", &format!("main...{commit}"), "--", path]);
    let mut lines = Vec::new();
    let mut old = 0;
    let mut new = 0;
    for line in diff.lines().skip_while(|line| !line.starts_with("@@")) {
        if let Some(header) = line.strip_prefix("@@ -") {
            let start = |range: &str| range.split([',', ' ']).next().unwrap().parse().unwrap();
            old = start(header);
            new = start(header.split_once('+').unwrap().1);
            continue;
        }
        let is_old = !line.starts_with('+');
        let is_new = !line.starts_with('-');
        lines.push((is_old.then_some(old), is_new.then_some(new)));
        old += u64::from(is_old);
        new += u64::from(is_new);
    }
    lines
}

/// Answers a request of git's HTTP protocol, if it has a token as its password.
pub(super) fn serve(
    repository: &Path,
    method: &Method,
    path: &str,
    query: Option<&str>,
    headers: &HeaderMap,
    body: &[u8],
) -> Response {
    let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let login = BASE64_STANDARD
        .decode(header("authorization").trim_start_matches("Basic "))
        .unwrap_or_default();
    if !String::from_utf8(login)
        .unwrap()
        .split_once(':')
        .is_some_and(|(_, password)| super::is_token(password))
    {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"git\"")])
            .into_response();
    }
    let variables = [
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("PATH_INFO", &format!("/.git{path}")),
        ("QUERY_STRING", query.unwrap_or_default()),
        ("REQUEST_METHOD", method.as_str()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("GIT_PROTOCOL", header("git-protocol")),
    ];
    let mut backend = git(repository);
    backend.arg("http-backend").envs(variables).env("GIT_PROJECT_ROOT", repository);
    let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(body).unwrap();
    let printed = child.wait_with_output().unwrap().stdout;
    let end = printed.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
    let head = String::from_utf8_lossy(&printed[..end]);
    let content_type = head.lines().find_map(|line| line.strip_prefix("Content-Type: ")).unwrap();
    ([("content-type", content_type.to_owned())], printed[end + 4..].to_vec()).into_response()
}
