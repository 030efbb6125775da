//! Gitea's REST API, which Forgejo has too.

use std::collections::BTreeMap;

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Comment, InlineComment, NewReview, PullRequestApi, PullRequestDetails, Thread,
    client::HostClient, comment_of, text, unless_missing,
};
use crate::{
    HostErrorKind, PullRequestAddress, address::encode_segment, error::Result,
    markers::MARKER_START,
};

pub(super) struct Gitea {
    pub client: HostClient,
    pub address: PullRequestAddress,
}

impl Gitea {
    fn route(&self, rest: &str) -> String {
        format!("repos/{}/{rest}", self.address.repository)
    }

    fn pull_route(&self, rest: &str) -> String {
        self.route(&format!("pulls/{}{rest}", self.address.number))
    }

    fn comments_route(&self) -> String {
        self.route(&format!("issues/{}/comments", self.address.number))
    }

    /// Deletes the draft that a review leaves if it fails halfway, since the next would be added to
    /// it. Fails if the account has a draft that a person wrote, which would be published with ours.
    async fn delete_own_draft(&self, account: &str) -> Result<()> {
        let reviews = self.client.list(&self.pull_route("/reviews")).await?;
        for review in
            reviews.iter().filter(|it| it["state"] == "PENDING" && it["user"]["login"] == account)
        {
            let route =
                self.pull_route(&format!("/reviews/{}", review["id"].as_u64().unwrap_or_default()));
            let comments = self.whole_list(&format!("{route}/comments")).await?;
            if !comments.iter().all(|comment| text(&comment["body"]).starts_with(MARKER_START)) {
                return Err(self.client.error(
                    HostErrorKind::Invalid,
                    "has an unsent review by the token's account.",
                ));
            }
            self.client.write(Method::DELETE, &route, None).await?;
        }
        Ok(())
    }

    /// Returns the items of a list that has no pages.
    async fn whole_list(&self, route: &str) -> Result<Vec<Value>> {
        Ok(self.client.get(route).await?.as_array().cloned().unwrap_or_default())
    }
}

#[async_trait]
impl PullRequestApi for Gitea {
    async fn details(&self) -> Result<PullRequestDetails> {
        let pull = self.client.get(&self.pull_route("")).await?;
        // `base.sha` is the target branch's tip, which has the whole change once that is merged.
        let base = if pull["state"] == "open" { &pull["base"]["sha"] } else { &pull["merge_base"] };
        Ok(PullRequestDetails {
            title: text(&pull["title"]),
            description: text(&pull["body"]),
            base: text(base),
            start: String::new(),
            head: text(&pull["head"]["sha"]),
        })
    }

    async fn comments(&self) -> Result<Vec<Comment>> {
        Ok(self.whole_list(&self.comments_route()).await?.iter().map(comment_of).collect())
    }

    /// Gitea does not say what a comment answers. Its pages take those on one line for a thread.
    async fn threads(&self) -> Result<Vec<Thread>> {
        let mut threads: BTreeMap<String, Thread> = BTreeMap::new();
        let reviews = self.client.list(&self.pull_route("/reviews")).await?;
        for review in
            reviews.iter().filter(|it| it["state"] != "PENDING" && it["comments_count"] != 0)
        {
            let route = self.pull_route(&format!(
                "/reviews/{}/comments",
                review["id"].as_u64().unwrap_or_default()
            ));
            for comment in self.whole_list(&route).await? {
                let place =
                    json!([comment["path"], comment["position"], comment["original_position"]]);
                threads.entry(place.to_string()).or_default().comments.push(comment_of(&comment));
            }
        }
        for thread in threads.values_mut() {
            thread.comments.sort_by_key(|comment| comment.id);
        }
        Ok(threads.into_values().collect())
    }

    async fn has_write_access(&self, comment: &Comment) -> Result<bool> {
        let route =
            self.route(&format!("collaborators/{}/permission", encode_segment(&comment.author)));
        let access = unless_missing(self.client.get(&route).await)?;
        Ok(["owner", "admin", "write"].iter().any(|level| access["permission"] == *level))
    }

    async fn add_comment(&self, body: &str) -> Result<()> {
        self.client.write(Method::POST, &self.comments_route(), Some(json!({"body": body}))).await
    }

    async fn edit_comment(&self, id: u64, body: &str) -> Result<()> {
        self.client
            .write(
                Method::PATCH,
                &self.route(&format!("issues/comments/{id}")),
                Some(json!({"body": body})),
            )
            .await
    }

    async fn delete_comment(&self, id: u64) -> Result<()> {
        self.client.write(Method::DELETE, &self.route(&format!("issues/comments/{id}")), None).await
    }

    async fn add_review(&self, review: NewReview<'_>) -> Result<()> {
        let comment = |InlineComment { anchor, body }: &InlineComment| match anchor.new_line {
            Some(line) => json!({"path": anchor.path, "new_position": line, "body": body}),
            None => json!({"path": anchor.path, "old_position": anchor.old_line, "body": body}),
        };
        self.delete_own_draft(review.account).await?;
        let comments: Vec<Value> = review.comments.iter().map(comment).collect();
        let body = json!({"commit_id": review.commit, "event": "COMMENT", "body": review.opening, "comments": comments});
        self.client.write(Method::POST, &self.pull_route("/reviews"), Some(body)).await
    }

    async fn edit_inline_comment(&self, _: &Thread, id: u64, body: &str) -> Result<()> {
        self.edit_comment(id, body).await
    }

    async fn delete_thread(&self, _: &Thread) -> Result<()> {
        Ok(())
    }

    async fn resolve(&self, _: &Thread) -> Result<()> {
        Ok(())
    }
}
