//! Reaches the engine's stored tokens for code hosts.

use engine::Result;
use protocol::{
    SessionId,
    api::review::{CodeHostToken, PostOutcome},
};
use reqwest::Method;

use super::EngineConnection;

impl EngineConnection {
    pub async fn code_host_tokens(&self) -> Result<Vec<CodeHostToken>> {
        match self {
            Self::Local(engine) => engine.code_host_tokens().await,
            Self::Remote(remote) => remote.get("code-hosts").await,
        }
    }

    pub async fn post_review(&self, id: &SessionId) -> Result<PostOutcome> {
        match self {
            Self::Local(engine) => engine.post_review(id).await,
            Self::Remote(remote) => {
                remote.call(Method::POST, &format!("sessions/{id}/post"), None).await
            }
        }
    }
}
