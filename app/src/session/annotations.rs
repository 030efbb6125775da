//! The data about a session that is stored outside its log.

use leptos::prelude::*;
use protocol::archive::{Comment, Metadata, Share, VisibleFork};
use serde::{Deserialize, Serialize};

use crate::page::PageError;

/// The data about a session that is not in its log, such as its metadata, comments, share links and
/// forks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SessionAnnotations {
    pub metadata: Metadata,
    pub comments: Vec<Comment>,
    pub shares: Vec<Share>,
    /// The forks of a private session that the team can still read.
    pub open_forks: Vec<VisibleFork>,
    pub forks: Vec<protocol::SessionSummary>,
    pub may_change: bool,
}

#[cfg(feature = "ssr")]
impl SessionAnnotations {
    pub async fn of(engine: &engine::Engine, id: &protocol::SessionId) -> Result<Self, PageError> {
        let session = engine.listing(id).await?;
        let metadata = session.metadata.clone();
        if matches!(engine.caller(), engine::Caller::Guest(_)) {
            let metadata = Metadata { title: metadata.title, ..Metadata::default() };
            return Ok(Self { metadata, ..Self::default() });
        }
        let may_change = engine.caller().may_change(metadata.owner.as_deref());
        let shares = if may_change { engine.archive().shares(id).await? } else { Vec::new() };
        let comments = engine.archive().comments(id).await?;
        let open_forks = engine.archive().open_forks(&session).await?;
        Ok(Self {
            metadata,
            comments,
            shares,
            open_forks,
            forks: engine.archive().forks(id).await?,
            may_change,
        })
    }
}

#[server(prefix = "/page-data", endpoint = "extras")]
pub(super) async fn load_extras(id: String) -> Result<SessionAnnotations, PageError> {
    let (engine, id) = crate::request::resolve_session(&id).await?;
    SessionAnnotations::of(&engine, &id).await
}
