//! GitLab's REST API. A merge request's comments, on a line or not, are all notes in discussions.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Comment, InlineComment, NewReview, PullRequestApi, PullRequestDetails, Thread,
    client::HostClient, text, unless_missing,
};
use crate::{HostErrorKind, PullRequestAddress, address::encode_segment, error::Result};

/// The access level of the Developer role, which is the lowest that may push.
const DEVELOPER: u64 = 30;

pub(super) struct GitLab {
    pub client: HostClient,
    pub address: PullRequestAddress,
}

impl GitLab {
    fn project_route(&self, rest: &str) -> String {
        format!("projects/{}/{rest}", encode_segment(&self.address.repository))
    }

    fn route(&self, rest: &str) -> String {
        self.project_route(&format!("merge_requests/{}{rest}", self.address.number))
    }

    /// Returns the discussions that are on a line, or those that are not.
    async fn discussions(&self, is_on_line: bool) -> Result<Vec<Thread>> {
        let comment = |note: &Value| Comment {
            id: note["id"].as_u64().unwrap_or_default(),
            author: text(&note["author"]["username"]),
            author_id: note["author"]["id"].as_u64().unwrap_or_default(),
            body: text(&note["body"]),
            url: format!("{}#note_{}", self.address.url(), note["id"].as_u64().unwrap_or_default()),
        };
        let thread = |discussion: &Value| {
            let notes = discussion["notes"].as_array().into_iter().flatten();
            // A system note is GitLab's own record of an event. An internal one is not for every reader.
            let notes = notes.filter(|note| note["system"] != true && note["internal"] != true);
            Thread { id: text(&discussion["id"]), comments: notes.map(comment).collect() }
        };
        let listed = self.client.list(&self.route("/discussions")).await?;
        Ok(listed
            .iter()
            .filter(|it| it["notes"][0]["position"].is_object() == is_on_line)
            .map(thread)
            .collect())
    }
}

#[async_trait]
impl PullRequestApi for GitLab {
    async fn details(&self) -> Result<PullRequestDetails> {
        let request = self.client.get(&self.route("")).await?;
        let commits = &request["diff_refs"];
        // GitLab works the diff out in the background, after each push.
        if request["sha"].is_string() && commits["head_sha"] != request["sha"] {
            return Err(self.client.error(
                HostErrorKind::Unavailable,
                "is still preparing this merge request's diff.",
            ));
        }
        Ok(PullRequestDetails {
            title: text(&request["title"]),
            description: text(&request["description"]),
            base: text(&commits["base_sha"]),
            start: text(&commits["start_sha"]),
            head: text(&commits["head_sha"]),
        })
    }

    async fn comments(&self) -> Result<Vec<Comment>> {
        let mut comments: Vec<Comment> =
            self.discussions(false).await?.into_iter().flat_map(|thread| thread.comments).collect();
        comments.sort_by_key(|comment| comment.id);
        Ok(comments)
    }

    async fn threads(&self) -> Result<Vec<Thread>> {
        self.discussions(true).await
    }

    async fn has_write_access(&self, comment: &Comment) -> Result<bool> {
        let route = self.project_route(&format!("members/all/{}", comment.author_id));
        Ok(unless_missing(self.client.get(&route).await)?["access_level"].as_u64()
            >= Some(DEVELOPER))
    }

    async fn add_comment(&self, body: &str) -> Result<()> {
        self.client.write(Method::POST, &self.route("/notes"), Some(json!({"body": body}))).await
    }

    async fn edit_comment(&self, id: u64, body: &str) -> Result<()> {
        self.client
            .write(Method::PUT, &self.route(&format!("/notes/{id}")), Some(json!({"body": body})))
            .await
    }

    async fn delete_comment(&self, id: u64) -> Result<()> {
        self.client.write(Method::DELETE, &self.route(&format!("/notes/{id}")), None).await
    }

    async fn add_review(&self, review: NewReview<'_>) -> Result<()> {
        for InlineComment { anchor, body } in review.comments {
            let mut position = json!({
                "position_type": "text",
                "base_sha": review.pull_request.base,
                "start_sha": review.pull_request.start,
                "head_sha": review.commit,
                "old_path": anchor.old_path,
                "new_path": anchor.path,
            });
            for (field, line) in [("old_line", anchor.old_line), ("new_line", anchor.new_line)] {
                if let Some(line) = line {
                    position[field] = line.into();
                }
            }
            self.client
                .write(
                    Method::POST,
                    &self.route("/discussions"),
                    Some(json!({"body": body, "position": position})),
                )
                .await?;
        }
        Ok(())
    }

    async fn edit_inline_comment(&self, thread: &Thread, id: u64, body: &str) -> Result<()> {
        let route = self.route(&format!("/discussions/{}/notes/{id}", encode_segment(&thread.id)));
        self.client.write(Method::PUT, &route, Some(json!({"body": body}))).await
    }

    async fn delete_thread(&self, thread: &Thread) -> Result<()> {
        let route = self.route(&format!(
            "/discussions/{}/notes/{}",
            encode_segment(&thread.id),
            thread.comments[0].id
        ));
        self.client.write(Method::DELETE, &route, None).await
    }

    async fn resolve(&self, thread: &Thread) -> Result<()> {
        let route = self.route(&format!("/discussions/{}", encode_segment(&thread.id)));
        self.client.write(Method::PUT, &route, Some(json!({"resolved": true}))).await
    }
}
