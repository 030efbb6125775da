//! GitHub's REST API, and its GraphQL API for what REST cannot do.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Comment, InlineComment, NewReview, PullRequestApi, PullRequestDetails, Thread,
    client::HostClient, comment_of, text, unless_missing,
};
use crate::{HostErrorKind, PullRequestAddress, address::encode_segment, error::Result};

const THREADS_QUERY: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id comments(first: 1) { nodes { id } } } } } } }";
const RESOLVE_MUTATION: &str =
    "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }";

pub(super) struct GitHub {
    pub client: HostClient,
    pub address: PullRequestAddress,
}

async fn graphql(client: &HostClient, query: &str, variables: Value) -> Result<Value> {
    let url = format!("{}/graphql", client.root.trim_end_matches("/v3"));
    let (_, mut reply) = client
        .send(Method::POST, &url, Some(json!({"query": query, "variables": variables})))
        .await?;
    // GraphQL reports a refusal with the status 200.
    match reply["errors"][0]["message"].as_str() {
        Some(message) => Err(client.error(HostErrorKind::Denied, &format!("answered: {message}."))),
        None => Ok(reply.get_mut("data").map(Value::take).unwrap_or_default()),
    }
}

/// Returns the name under which the token's comments appear in the REST API.
pub(super) async fn viewer(client: &HostClient) -> Result<String> {
    let login =
        text(&graphql(client, "query { viewer { login } }", json!({})).await?["viewer"]["login"]);
    Ok(if login.is_empty() { login } else { format!("{}[bot]", login.trim_end_matches("[bot]")) })
}

impl GitHub {
    fn route(&self, rest: &str) -> String {
        format!("repos/{}/{rest}", self.address.repository)
    }

    fn pull_route(&self, rest: &str) -> String {
        self.route(&format!("pulls/{}{rest}", self.address.number))
    }

    fn comments_route(&self) -> String {
        self.route(&format!("issues/{}/comments", self.address.number))
    }
}

#[async_trait]
impl PullRequestApi for GitHub {
    async fn details(&self) -> Result<PullRequestDetails> {
        let pull = self.client.get(&self.pull_route("")).await?;
        Ok(PullRequestDetails {
            title: text(&pull["title"]),
            description: text(&pull["body"]),
            base: text(&pull["base"]["sha"]),
            start: String::new(),
            head: text(&pull["head"]["sha"]),
        })
    }

    async fn comments(&self) -> Result<Vec<Comment>> {
        Ok(self.client.list(&self.comments_route()).await?.iter().map(comment_of).collect())
    }

    async fn threads(&self) -> Result<Vec<Thread>> {
        let mut listed = self.client.list(&self.pull_route("/comments")).await?;
        listed.sort_by_key(|comment| comment["id"].as_u64());
        let mut threads: Vec<Thread> = Vec::new();
        for comment in &listed {
            let is_answered =
                |thread: &&mut Thread| comment["in_reply_to_id"] == thread.comments[0].id;
            match threads.iter_mut().find(is_answered) {
                Some(thread) => thread.comments.push(comment_of(comment)),
                None => threads.push(Thread {
                    id: text(&comment["node_id"]),
                    comments: vec![comment_of(comment)],
                }),
            }
        }
        Ok(threads)
    }

    async fn has_write_access(&self, comment: &Comment) -> Result<bool> {
        let route =
            self.route(&format!("collaborators/{}/permission", encode_segment(&comment.author)));
        let access = unless_missing(self.client.get(&route).await)?;
        Ok(access["permission"] == "admin" || access["permission"] == "write")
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
        let comment = |InlineComment { anchor, body }: &InlineComment| {
            let side = if anchor.new_line.is_some() { "RIGHT" } else { "LEFT" };
            let mut comment = json!({"path": anchor.path, "line": anchor.new_line.or(anchor.old_line), "side": side, "body": body});
            if let Some(edit) =
                anchor.suggestion.as_ref().filter(|edit| edit.line < edit.end_line())
            {
                comment["start_line"] = edit.line.into();
                comment["start_side"] = side.into();
            }
            comment
        };
        let comments: Vec<Value> = review.comments.iter().map(comment).collect();
        let body = json!({"commit_id": review.commit, "event": "COMMENT", "body": review.opening, "comments": comments});
        self.client.write(Method::POST, &self.pull_route("/reviews"), Some(body)).await
    }

    async fn edit_inline_comment(&self, _: &Thread, id: u64, body: &str) -> Result<()> {
        self.client
            .write(
                Method::PATCH,
                &self.route(&format!("pulls/comments/{id}")),
                Some(json!({"body": body})),
            )
            .await
    }

    async fn delete_thread(&self, thread: &Thread) -> Result<()> {
        self.client
            .write(
                Method::DELETE,
                &self.route(&format!("pulls/comments/{}", thread.comments[0].id)),
                None,
            )
            .await
    }

    /// REST has no threads, so `thread.id` is that of its first comment, by which GraphQL's is found.
    async fn resolve(&self, thread: &Thread) -> Result<()> {
        let (owner, name) = self.address.repository.split_once('/').unwrap_or_default();
        let mut after = Value::Null;
        loop {
            let variables = json!({"owner": owner, "name": name, "number": self.address.number, "after": after});
            let data = graphql(&self.client, THREADS_QUERY, variables).await?;
            let page = &data["repository"]["pullRequest"]["reviewThreads"];
            let mut nodes = page["nodes"].as_array().into_iter().flatten();
            if let Some(node) =
                nodes.find(|node| node["comments"]["nodes"][0]["id"] == thread.id.as_str())
            {
                return graphql(&self.client, RESOLVE_MUTATION, json!({"id": node["id"]}))
                    .await
                    .map(drop);
            }
            if page["pageInfo"]["hasNextPage"] != true {
                return Ok(());
            }
            after = page["pageInfo"]["endCursor"].clone();
        }
    }
}
