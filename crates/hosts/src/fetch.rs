//! Fetches a pull request's commits into a temporary repository. No file is checked out, and none
//! of the user's git settings, credentials or clones is used.

use std::{os::unix::ffi::OsStrExt, path::Path, process::Stdio, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use protocol::{CodeHostKind, text::headline};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{HostError, HostErrorKind, PullRequestAccess, api::PullRequestDetails, error::Result};

const TIMEOUT: Duration = Duration::from_secs(600);
/// The amounts of history that are tried in turn, until the two commits are seen to meet.
const DEPTHS: [&str; 3] = ["--depth=100", "--depth=2000", "--depth=2147483647"];

fn git(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    for (name, _) in std::env::vars_os() {
        if name.as_bytes().starts_with(b"GIT_") && !name.as_bytes().starts_with(b"GIT_SSL_") {
            command.env_remove(name);
        }
    }
    if let Some(file) =
        std::env::var_os("SSL_CERT_FILE").filter(|_| std::env::var_os("GIT_SSL_CAINFO").is_none())
    {
        command.env("GIT_SSL_CAINFO", file);
    }
    // With another home folder, git finds no settings and curl no `.netrc`.
    command
        .env("HOME", folder)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1");
    command
        .env("GIT_ALLOW_PROTOCOL", "https:http")
        .env("GIT_TERMINAL_PROMPT", "0")
        .env_remove("SSH_ASKPASS")
        .env("LC_ALL", "C");
    command.current_dir(folder).args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    command
}

async fn run(command: &mut Command) -> Result<()> {
    let invalid = |message: String| HostError::new(HostErrorKind::Invalid, message);
    let output = tokio::time::timeout(TIMEOUT, command.output()).await;
    let output =
        output.map_err(|_| invalid("Its commits did not arrive within ten minutes.".to_owned()))?;
    let output =
        output.map_err(|error| invalid(format!("git cannot be run: {error}. Install it.")))?;
    if output.status.success() {
        return Ok(());
    }
    let reason = headline(&String::from_utf8_lossy(&output.stderr), 400);
    let is_refused = ["could not read Username", "error: 3", "error: 403", "not found"]
        .iter()
        .any(|words| reason.contains(words));
    let kind = if is_refused { HostErrorKind::Denied } else { HostErrorKind::Unavailable };
    Err(HostError::new(kind, format!("Its commits cannot be fetched: {reason}")))
}

fn is_commit_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit())
}

/// Returns a repository in which `branch` is the pull request's last commit.
pub(crate) async fn fetch(
    access: &PullRequestAccess,
    details: &PullRequestDetails,
    branch: &str,
) -> Result<TempDir> {
    let PullRequestDetails { base, head, .. } = details;
    if !is_commit_id(base) || !is_commit_id(head) {
        return Err(HostError::new(HostErrorKind::Invalid, "Its host names no commits for it."));
    }
    let folder = TempDir::new().map_err(|error| {
        HostError::new(HostErrorKind::Invalid, format!("No temporary folder can be made: {error}."))
    })?;
    let path = folder.path();
    let url = format!("{}.git", access.address.repository_url());
    let format = if head.len() == 40 { "--object-format=sha1" } else { "--object-format=sha256" };
    run(&mut git(path, &["init", "-q", "--template=", format])).await?;
    run(&mut git(path, &["config", "remote.origin.url", &url])).await?;

    for depth in DEPTHS {
        let settings = [
            "-c",
            "http.followRedirects=false",
            "-c",
            "protocol.version=2",
            "-c",
            "maintenance.auto=false",
        ];
        let mut fetch = git(path, &settings);
        fetch.args(["fetch", "-q", "--no-tags", "--no-recurse-submodules", depth, "origin"]);
        fetch.arg(format!("{base}:refs/base")).arg(format!("{head}:refs/heads/{branch}"));
        if let Some(token) = &access.token {
            // The token is passed in the environment, since any user can read a command line.
            let user = if access.address.host.kind == CodeHostKind::GitHub {
                "x-access-token"
            } else {
                "oauth2"
            };
            let header = format!(
                "Authorization: Basic {}",
                BASE64_STANDARD.encode(format!("{user}:{token}"))
            );
            fetch
                .env("GIT_CONFIG_COUNT", "1")
                .env("GIT_CONFIG_KEY_0", format!("http.{url}.extraHeader"))
                .env("GIT_CONFIG_VALUE_0", header);
        }
        run(&mut fetch).await?;
        if run(&mut git(path, &["merge-base", base, head])).await.is_ok() {
            return Ok(folder);
        }
    }
    Err(HostError::new(
        HostErrorKind::Invalid,
        "It has no commit in common with its target branch.",
    ))
}
