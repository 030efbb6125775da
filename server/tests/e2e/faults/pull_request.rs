//! A pull request on a mock code host of its own, and the posting of reviews to it under faults.

use std::{
    net::Ipv4Addr,
    sync::{
        atomic::{AtomicU32, Ordering},
        mpsc::Sender,
    },
    thread,
};

use serde_json::{Value, json};
use testkit::{HostFault, MockCodeHost, TestMachine, try_send};

use super::{
    client::{RETRY_INTERVAL, RetryingClient},
    code::{FILE, ORIGINAL},
    histories::HistoryEvent,
};

const SUMMARY_MARKER: &str = "<!-- modelrunner summary ";

/// What differs between the kinds of code host.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct HostKind {
    name: &'static str,
    page: &'static str,
    /// The end of the path of the request that adds inline comments.
    comment_route: &'static str,
}

pub const GITLAB: HostKind =
    HostKind { name: "gitlab", page: "-/merge_requests", comment_route: "/discussions" };
pub const GITHUB: HostKind = HostKind { name: "github", page: "pull", comment_route: "/reviews" };

pub struct PullRequest {
    kind: HostKind,
    pub host: MockCodeHost,
    /// The machine, with the repository as its folder.
    origin: TestMachine,
    commits: Vec<String>,
    /// The number of attempts to post whose server ended before it had answered.
    pub posts_cut_off: usize,
}

impl PullRequest {
    /// Opens a pull request with no commits yet, and stores a token for its host.
    pub fn open(world: &TestMachine, client: &RetryingClient, kind: HostKind, name: &str) -> Self {
        let mut origin = world.clone();
        origin.folder = world.root.join(name);
        origin.write(FILE, ORIGINAL);
        let script =
            "git init -qb main; git config user.name Test; git config user.email test@example.com
            git add -A; git commit -qm First; git switch -qc topic";
        origin.shell(script).finish().exits(0);
        // Each host needs an address of its own, or all pull requests would share their findings.
        static NEXT_ADDRESS: AtomicU32 = AtomicU32::new(Ipv4Addr::new(127, 1, 0, 1).to_bits());
        let ip = Ipv4Addr::from_bits(NEXT_ADDRESS.fetch_add(1, Ordering::Relaxed));
        let host = MockCodeHost::start_at(ip, origin.folder.clone());
        let token = json!({"kind": kind.name, "url": host.url(), "token": MockCodeHost::TOKEN, "repositories": ["*"]});
        client.post("code-hosts", &token);
        Self { kind, host, origin, commits: Vec::new(), posts_cut_off: 0 }
    }

    pub fn url(&self) -> String {
        format!("{}/shop/api/{}/7", self.host.url(), self.kind.page)
    }

    pub fn push(&mut self, text: &str) {
        self.origin.write(FILE, text);
        let output = self.origin.shell("git commit -qam Change; git rev-parse HEAD").finish();
        self.commits.push(output.exits(0).stdout.trim().to_owned());
    }

    /// Posts a review, and posts it again for as long as a fault defeats that.
    ///
    /// With `kills`, the server is killed when the host has stored an inline comment and has not yet
    /// answered. With `stable_server`, a post that was cut off is repeated there, and waits for the
    /// dead job's claim to time out. The other servers seldom live that long.
    pub fn post(
        &mut self,
        client: &RetryingClient,
        id: &str,
        mut kills: Option<&Sender<HistoryEvent>>,
        stable_server: Option<&str>,
    ) {
        let path = format!("/api/v1/sessions/{id}/post");
        let inline_before = self.inline_count();
        if kills.is_some() {
            self.host.fail("POST", self.kind.comment_route, HostFault::DoneButHangs);
        }
        let mut chosen_server = None;
        loop {
            let address = chosen_server.unwrap_or_else(|| client.next_address());
            let response = thread::scope(|scope| {
                let attempt = scope.spawn(|| try_send(address, "POST", &path, &[], ""));
                while !attempt.is_finished() {
                    if let Some(events) = kills.take_if(|_| self.inline_count() > inline_before) {
                        events.send(HistoryEvent::KillWanted(address.to_owned())).unwrap();
                    }
                    thread::sleep(RETRY_INTERVAL);
                }
                attempt.join().unwrap()
            });
            match response {
                Ok(response) if response.status != 503 => {
                    response.is(200);
                    return;
                }
                Err(error) if !error.is_connect() => {
                    self.posts_cut_off += 1;
                    chosen_server = stable_server.filter(|_| kills.is_none());
                    if chosen_server.is_none() {
                        self.expire_claim();
                    }
                }
                _ => {}
            }
        }
    }

    fn inline_count(&self) -> usize {
        self.host.comments().iter().filter(|comment| comment.place.is_some()).count()
    }

    /// Takes a dead job's claim out of the summary, as if the next job had waited for it to time out.
    fn expire_claim(&self) {
        for comment in self.host.comments() {
            if let Some(rest) = comment.body.strip_prefix(SUMMARY_MARKER) {
                let (_claim, rest) = rest.split_once(' ').unwrap();
                self.host.edit(comment.id, &format!("{SUMMARY_MARKER}- {rest}"));
            }
        }
    }

    /// Returns the comments, without what differs between repositories. A comment that was posted
    /// twice and then deleted still shows, as a gap in the ids or as a deletion.
    pub fn comparable_comments(&self) -> Vec<Value> {
        let is_deletion = |request: &Value| request["method"] == "DELETE";
        assert!(!self.host.requests().iter().any(is_deletion), "a comment was posted twice");
        let mut comments = Vec::new();
        for comment in self.host.comments() {
            let mut body = comment.body.replace(&self.host.url(), "HOST");
            // The summary's hidden record has times in it.
            if let Some(rest) = body.strip_prefix(&format!("{SUMMARY_MARKER}- ")) {
                body = rest.split_once('\n').unwrap().1.to_owned();
            }
            for (number, commit) in self.commits.iter().enumerate() {
                let name = format!("COMMIT{number}");
                body = body.replace(commit, &name).replace(&format!("`{}`", &commit[..7]), &name);
            }
            let line = comment.place.map(|(_, line, _)| line);
            comments.push(
                json!({"id": comment.id, "line": line, "resolved": comment.is_resolved, "body": body}),
            );
        }
        comments
    }
}
