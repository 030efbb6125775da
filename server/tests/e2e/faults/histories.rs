//! The history of one branch: a review, dismissals, a new commit and a second review. If the branch
//! is a pull request, its reviews also prove a finding and run that proof again, and are posted.

use std::sync::mpsc::Sender;

use serde_json::{Value, json};
use testkit::TestMachine;

use super::{
    client::RetryingClient,
    code::{VERSIONS, diff},
    pull_request::{HostKind, PullRequest},
    sessions::{comparable_fields, comparable_findings},
};

/// What a history's thread tells the thread that injects the faults.
pub enum HistoryEvent {
    SessionStarted(String),
    /// The server at this address is in the middle of posting, and is to be killed.
    KillWanted(String),
}

#[derive(Default)]
pub struct BranchHistory {
    pub name: String,
    /// The host of the pull request. Without one, the reviews are given diffs and the branch's name.
    pub host: Option<HostKind>,
    /// The id of the first review, if that has been started already.
    pub first_review: Option<String>,
    /// The index of the review whose posting is cut off by a kill.
    pub killed_post: Option<usize>,
    /// The address of a server that is never killed, if posts that were cut off are repeated there.
    pub stable_server: Option<String>,
}

pub struct HistoryOutcome {
    /// Everything that must be the same whatever faults occurred.
    pub comparable: Value,
    pub posts_cut_off: usize,
}

/// Starts the review of a diff that has the branch's code at `version`, and returns its id.
pub fn review_diff(client: &RetryingClient, branch: &str, version: usize) -> String {
    let request = json!({"mode": "review", "seats": ["openai:a", "openai:b"], "branch": branch, "diff": [diff(VERSIONS[version])]});
    client.start(&format!("{branch}-{version}"), &request)
}

impl BranchHistory {
    pub fn run(
        mut self,
        world: &TestMachine,
        client: &RetryingClient,
        events: &Sender<HistoryEvent>,
    ) -> HistoryOutcome {
        let mut pull = self.host.map(|host| PullRequest::open(world, client, host, &self.name));
        let mut ids = Vec::new();
        for (version, text) in VERSIONS.into_iter().enumerate() {
            let id = if let Some(pull) = &mut pull {
                pull.push(text);
                let request = json!({"mode": "review", "seats": ["openai:a", "openai:b"], "pr": pull.url(), "tools": true});
                client.start(&format!("{}-{version}", self.name), &request)
            } else {
                self.first_review.take().unwrap_or_else(|| review_diff(client, &self.name, version))
            };
            events.send(HistoryEvent::SessionStarted(id.clone())).unwrap();
            client.wait_until_completed(&id);
            if let Some(pull) = &mut pull {
                let kills = (self.killed_post == Some(version)).then_some(events);
                pull.post(client, &id, kills, self.stable_server.as_deref());
            }
            if version == 0 {
                let dismissal = json!({"finding": 2, "why": "Labels are in capitals."});
                client.post(&format!("sessions/{id}/dismissals"), &dismissal);
                if let Some(pull) = &pull {
                    pull.host.comment("maintainer", "/dismiss 3 It is a header", None);
                }
            }
            ids.push(id);
        }

        let export = client.get(&format!("sessions/{}/export", ids[0]));
        let branch = export["events"][0]["event"]["spec"]["change"]["branch"].as_str().unwrap();
        let reviews: Vec<Value> = ids.iter().map(|id| comparable_fields(client, id)).collect();
        let comparable = json!({
            "reviews": reviews,
            "findings": comparable_findings(&client.get(&format!("findings?branch={branch}"))),
            "comments": pull.as_ref().map(PullRequest::comparable_comments).unwrap_or_default(),
        });
        HistoryOutcome { comparable, posts_cut_off: pull.map_or(0, |pull| pull.posts_cut_off) }
    }
}
