//! The data about a session that is stored outside its log.

use leptos::prelude::*;
use protocol::archive::{SessionMetadata, ShareLink, TurnComment, VisibleFork};
use serde::{Deserialize, Serialize};

use crate::page::PageError;

/// The data about a session that is not in its log, such as its metadata, comments, share links and
/// forks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SessionMetadataAndComments {
    pub metadata: SessionMetadata,
    pub comments: Vec<TurnComment>,
    /// The comments whose deletion the visitor can still undo.
    pub deleted_comments: Vec<TurnComment>,
    pub shares: Vec<ShareLink>,
    /// If this session is private, those of its forks that the team can still read.
    pub open_forks: Vec<VisibleFork>,
    pub forks: Vec<protocol::SessionSummary>,
    pub may_change: bool,
}

#[cfg(feature = "ssr")]
impl SessionMetadataAndComments {
    pub async fn of(engine: &engine::Engine, id: &protocol::SessionId) -> Result<Self, PageError> {
        let session = engine.listing(id).await?;
        let metadata = session.metadata.clone();
        if matches!(engine.caller(), engine::Caller::Guest(_)) {
            let metadata = SessionMetadata { title: metadata.title, ..SessionMetadata::default() };
            return Ok(Self { metadata, ..Self::default() });
        }
        let may_change = engine.caller().may_change(metadata.owner.as_deref());
        let shares = if may_change { engine.archive().shares(id).await? } else { Vec::new() };
        let comments = engine.archive().comments(id).await?;
        let open_forks = engine.archive().open_forks(&session).await?;
        Ok(Self {
            metadata,
            comments,
            deleted_comments: engine.archive().deleted_comments(id).await?,
            shares,
            open_forks,
            forks: engine.archive().forks(id).await?,
            may_change,
        })
    }
}

#[server(prefix = "/page-data", endpoint = "extras")]
pub(super) async fn load_extras(id: String) -> Result<SessionMetadataAndComments, PageError> {
    let (engine, id) = crate::request::resolve_session(&id).await?;
    SessionMetadataAndComments::of(&engine, &id).await
}
