//! Finding sessions, and filing them.

mod comments;
mod cursor;
mod import;
mod presets;
mod retention;
mod sharing;
pub(crate) mod transfer;
mod trash;

use protocol::{
    InvalidInput, Mode, SessionId, SessionSummary,
    archive::{
        MetadataPatch, MetadataUpdate, SearchResult, SessionFilter, SessionList, VisibleFork,
    },
};

use store::SearchResults;

use self::cursor::PageCursor;
use crate::{Caller, Engine, Error, Result};

const DEFAULT_LIMIT: u32 = 20;
const SUGGESTIONS: u32 = 3;

/// Finding, filing, sharing, exporting and importing sessions.
#[derive(Clone, Copy)]
pub struct Archive<'a> {
    pub(crate) engine: &'a Engine,
}

impl Archive<'_> {
    /// Newest first or, for a search, best first.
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
        if !(1..=SessionFilter::MOST).contains(&limit) {
            return Err(InvalidInput::new(
                "limit",
                format!("A page has 1 to {} sessions, not {limit}.", SessionFilter::MOST),
            )
            .into());
        }
        if let Some(text) = filter.q.as_deref().filter(|text| !text.trim().is_empty()) {
            self.engine.host.config.limits.text("q", text)?;
        }
        let (start, before) = match filter.cursor.as_deref().map(str::parse).transpose()? {
            None => Default::default(),
            Some(PageCursor::Ranked(start)) => (start, None),
            Some(PageCursor::Newest { before }) => (Default::default(), Some(before)),
        };
        if let Some(SearchResults { sessions, next, searched_back_to }) =
            self.engine.store.search(filter, start, limit, viewer).await?
        {
            let next_cursor = next.map(|next| PageCursor::Ranked(next).to_string());
            return Ok(SessionList { sessions, next_cursor, searched_back_to });
        }
        let modes: Vec<&str> = modes.iter().map(Mode::as_str).collect();
        let (rows, next) = self.engine.store.list(filter, &modes, before, limit, viewer).await?;
        Ok(SessionList {
            searched_back_to: next
                .filter(|_| rows.len() < limit as usize)
                .and_then(|next| jiff::Timestamp::from_millisecond(next.millis).ok()),
            next_cursor: next.map(|before| PageCursor::Newest { before }.to_string()),
            sessions: rows
                .into_iter()
                .map(|session| SearchResult { session, matches: vec![] })
                .collect(),
        })
    }

    /// Earlier sessions on much the same question.
    pub async fn similar(&self, topic: &str) -> Result<Vec<SessionSummary>> {
        Ok(self.engine.store.similar(topic, SUGGESTIONS, self.engine.viewer()?).await?)
    }

    pub async fn recent_tags(&self) -> Result<Vec<String>> {
        Ok(self.engine.store.recent_tags(self.engine.viewer()?).await?)
    }

    /// A star is its giver's own, so anyone who can read a session may give one.
    pub async fn update_metadata(
        &self,
        id: &SessionId,
        change: MetadataPatch,
    ) -> Result<MetadataUpdate> {
        let session = self.engine.listing(id).await?;
        let viewer = self.engine.viewer()?;
        if change.is_for_everyone() {
            self.engine.check_is_theirs(&session)?;
        } else if matches!(&*self.engine.caller, Caller::Person(person) if person.read_only) {
            self.engine.check_may_write()?;
        }
        if session.metadata.study.is_some()
            && change.private.is_some_and(|private| private != session.metadata.private)
        {
            return Err(Error::Conflict("A trial is as private as its study.".to_owned()));
        }
        let change = change.normalised()?;
        let mut locked = self.engine.lock(id).await?;
        locked.update_metadata(&change, viewer.account).await?;
        if change.private == Some(false) && session.metadata.private {
            locked.drop_private_background().await?;
        }
        let forks_made_private = match change.private {
            Some(true) => locked.make_own_forks_private().await?,
            _ => Vec::new(),
        };
        locked.commit().await?;
        if let Some(private) = change.private.filter(|private| *private != session.metadata.private)
        {
            self.engine
                .audit(
                    if private { "made a session private" } else { "opened a session to the team" },
                    id.as_str(),
                )
                .await;
        }
        if let Some(keep) = change.keep.filter(|keep| *keep != session.metadata.keep) {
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
        Ok(MetadataUpdate {
            open_forks: self.open_forks(&session).await?,
            session,
            forks_made_private,
        })
    }

    pub async fn forks(&self, id: &SessionId) -> Result<Vec<SessionSummary>> {
        Ok(self.engine.store.forks(self.engine.viewer()?, id).await?)
    }

    /// If `session` is private, the forks of it that the team can still read.
    pub async fn open_forks(&self, session: &SessionSummary) -> Result<Vec<VisibleFork>> {
        self.engine.viewer()?;
        if session.metadata.private {
            Ok(self.engine.store.open_forks(&session.id).await?)
        } else {
            Ok(Vec::new())
        }
    }
}
