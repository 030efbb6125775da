//! Lists and searches the stored sessions (the archive), and updates their metadata.

mod comments;
mod cursor;
mod import;
mod presets;
mod retention;
mod sharing;
pub(crate) mod transfer;
mod trash;
mod uploads;

use protocol::{
    InvalidInput, Mode, SessionId, SessionSummary,
    archive::{
        MetadataPatch, MetadataPatchResult, SearchResult, SessionFilter, SessionList, VisibleFork,
    },
};

use store::SearchResults;

use self::cursor::ArchivePageCursor;
use crate::{Caller, Engine, Error, Result};

const DEFAULT_LIMIT: u32 = 20;
const MAX_SIMILAR_SESSIONS: u32 = 3;

/// The use cases for finding, annotating, sharing, exporting and importing sessions.
#[derive(Clone, Copy)]
pub struct ArchiveManager<'a> {
    pub(crate) engine: &'a Engine,
}

impl ArchiveManager<'_> {
    /// Returns a page of sessions, newest first or, for a search, best match first.
    pub async fn list(&self, filter: &SessionFilter) -> Result<SessionList> {
        self.list_modes(filter, &[]).await
    }

    pub(crate) async fn list_modes(
        &self,
        filter: &SessionFilter,
        modes: &[Mode],
    ) -> Result<SessionList> {
        let viewer = self.engine.viewer()?;
        let limit = filter.limit.unwrap_or(DEFAULT_LIMIT);
        let mode = filter.mode.as_ref().map(|name| modes::find(Some(name))).transpose()?;
        let filter = &SessionFilter { mode: mode.map(|mode| mode.name.clone()), ..filter.clone() };
        if !(1..=SessionFilter::MAX_LIMIT).contains(&limit) {
            return Err(InvalidInput::new(
                "limit",
                format!("A page has 1 to {} sessions, not {limit}.", SessionFilter::MAX_LIMIT),
            )
            .into());
        }
        if let Some(text) = filter.q.as_deref().filter(|text| !text.trim().is_empty()) {
            self.engine.host.config.limits.text("q", text)?;
        }

        let (start, before) = match filter.cursor.as_deref().map(str::parse).transpose()? {
            None => Default::default(),
            Some(ArchivePageCursor::Ranked(start)) => (start, None),
            Some(ArchivePageCursor::Newest { before }) => (Default::default(), Some(before)),
        };
        if let Some(SearchResults { sessions, next, searched_back_to }) =
            self.engine.store.search().find(filter, start, limit, viewer).await?
        {
            let next_cursor = next.map(|next| ArchivePageCursor::Ranked(next).to_string());
            return Ok(SessionList { sessions, next_cursor, searched_back_to });
        }
        let modes: Vec<&str> = modes.iter().map(Mode::as_str).collect();
        let (rows, next) =
            self.engine.store.sessions().list(filter, &modes, before, limit, viewer).await?;
        Ok(SessionList {
            searched_back_to: next
                .filter(|_| rows.len() < limit as usize)
                .and_then(|next| jiff::Timestamp::from_millisecond(next.millis).ok()),
            next_cursor: next.map(|before| ArchivePageCursor::Newest { before }.to_string()),
            sessions: rows
                .into_iter()
                .map(|session| SearchResult { session, matches: vec![] })
                .collect(),
        })
    }

    /// Returns the sessions among `ids` that are the team's or the caller's own.
    pub async fn summaries(&self, ids: &[SessionId]) -> Result<Vec<SessionSummary>> {
        let viewer = self.engine.viewer()?;
        let mut sessions = self.engine.store.sessions().summaries(ids, viewer).await?;
        sessions.retain(|SessionSummary { metadata, .. }| {
            !metadata.private
                || viewer.sees_all
                || self.engine.caller.has_name(metadata.owner.as_deref())
        });
        Ok(sessions)
    }

    /// Returns earlier sessions whose question is similar to `topic`.
    pub async fn similar(&self, topic: &str) -> Result<Vec<SessionSummary>> {
        Ok(self
            .engine
            .store
            .search()
            .similar(topic, MAX_SIMILAR_SESSIONS, self.engine.viewer()?)
            .await?)
    }

    pub async fn recent_tags(&self) -> Result<Vec<String>> {
        Ok(self.engine.store.sessions().recent_tags(self.engine.viewer()?).await?)
    }

    /// Applies `patch` to the session's metadata. Stars are personal, so anyone who can read a
    /// session may star it. Other changes need the owner or an admin.
    pub async fn update_metadata(
        &self,
        id: &SessionId,
        patch: MetadataPatch,
    ) -> Result<MetadataPatchResult> {
        let session = self.engine.listing(id).await?;
        let viewer = self.engine.viewer()?;
        if patch.changes_shared_fields() {
            self.engine.require_owner_or_admin(&session)?;
        } else if matches!(&*self.engine.caller, Caller::Person(person) if person.read_only) {
            self.engine.require_write_access()?;
        }
        if session.metadata.study.is_some()
            && patch.private.is_some_and(|private| private != session.metadata.private)
        {
            return Err(Error::Conflict("A trial is as private as its study.".to_owned()));
        }

        let patch = patch.normalised()?;
        let mut transaction = self.engine.lock(id).await?;
        transaction.update_metadata(&patch, viewer.account).await?;
        if patch.private == Some(false) && session.metadata.private {
            transaction.drop_private_background().await?;
        }
        let forks_made_private = match patch.private {
            Some(true) => transaction.make_own_forks_private().await?,
            _ => Vec::new(),
        };
        transaction.commit().await?;

        if let Some(private) = patch.private.filter(|private| *private != session.metadata.private)
        {
            self.engine
                .audit(
                    if private { "made a session private" } else { "opened a session to the team" },
                    id.as_str(),
                )
                .await;
        }
        if let Some(keep) = patch.keep.filter(|keep| *keep != session.metadata.keep) {
            let action = if keep {
                "marked a session to keep"
            } else {
                "took the mark to keep off a session"
            };
            self.engine.audit(action, id.as_str()).await;
        }
        for fork in &forks_made_private {
            self.engine.audit("made a session private", fork.as_str()).await;
        }
        let session = self.engine.listing(id).await?;
        Ok(MetadataPatchResult {
            open_forks: self.open_forks(&session).await?,
            session,
            forks_made_private,
        })
    }

    pub async fn forks(&self, id: &SessionId) -> Result<Vec<SessionSummary>> {
        Ok(self.engine.store.sessions().forks(self.engine.viewer()?, id).await?)
    }

    /// Returns the forks of a private session that the team can still read. The list is empty if
    /// `session` is not private.
    pub async fn open_forks(&self, session: &SessionSummary) -> Result<Vec<VisibleFork>> {
        self.engine.viewer()?;
        if session.metadata.private {
            Ok(self.engine.store.sessions().visible_forks(&session.id).await?)
        } else {
            Ok(Vec::new())
        }
    }
}
