//! Finds and reads one session on behalf of the caller.

use protocol::{LogEntry, SessionId, SessionStreamMessage, archive::SessionFilter};
use store::SessionStreamPosition;
use transcript::{PartialReplies, Transcript};

use crate::{Caller, Engine, Error, Result, reads};

/// Returns whether `name` is `latest`, which stands for the newest session or study.
pub fn is_latest(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case("latest")
}

impl Engine {
    /// Resolves `name`, which is a session's id, a unique part of one, or `latest`. A guest always
    /// gets the session that was shared.
    pub async fn find(&self, name: &str) -> Result<SessionId> {
        self.find_among(name, &SessionFilter::default()).await
    }

    /// Resolves `name` as [`Self::find`] does, for a session that is to be changed. `latest` means
    /// the caller's own newest session.
    pub async fn find_own(&self, name: &str) -> Result<SessionId> {
        self.find_own_among(name, &SessionFilter::default()).await
    }

    pub(crate) async fn find_own_among(
        &self,
        name: &str,
        filter: &SessionFilter,
    ) -> Result<SessionId> {
        if !is_latest(name) {
            return self.find_among(name, filter).await;
        }
        let newest = self.store.sessions().newest_own(filter, self.viewer()?).await?;
        newest.ok_or_else(|| Error::no_own_latest("session"))
    }

    /// Resolves `name` for a fork. Forking does not change the parent, so `latest` falls back to
    /// the team's newest session if the caller has none.
    pub async fn find_to_fork(&self, name: &str) -> Result<SessionId> {
        match self.find_own(name).await {
            Err(Error::NotFound(_)) => self.find(name).await,
            found => found,
        }
    }

    async fn find_among(&self, name: &str, filter: &SessionFilter) -> Result<SessionId> {
        if let Caller::Guest(share) = &*self.caller {
            return Ok(share.session.clone());
        }
        let name = name.trim().to_lowercase();
        let viewer = self.viewer()?;
        let mut ids = match (name.as_str(), name.parse()) {
            (_, Ok(id)) => vec![id],
            ("", _) => Vec::new(),
            ("latest", _) => self
                .store
                .sessions()
                .list(filter, &[], None, 1, viewer)
                .await?
                .0
                .into_iter()
                .map(|session| session.id)
                .collect(),
            (part, _) => self.store.sessions().ids_containing(part, filter, viewer).await?,
        };
        if ids.len() > 1 {
            let examples: Vec<&str> = ids.iter().map(SessionId::as_str).collect();
            return Err(Error::NotFound(format!(
                "{name:?} fits several sessions, such as {}. Give more of the id.",
                examples.join(", ")
            )));
        }
        ids.pop().ok_or_else(|| Error::no_session(name))
    }

    /// Returns every event of the session, without the contents that the caller may not see.
    pub async fn log(&self, id: &SessionId) -> Result<Vec<LogEntry>> {
        self.listing(id).await?;
        let log = self.store.sessions().log(id).await?;
        Ok(log.into_iter().map(|entry| self.caller.visible_event(entry)).collect())
    }

    pub async fn transcript(&self, id: &SessionId) -> Result<Transcript> {
        modes::fold(id.clone(), self.log(id).await?).ok_or_else(|| Error::no_session(id))
    }

    /// Returns the session's current transcript, with the partial replies of its open turns.
    pub async fn live(&self, id: &SessionId) -> Result<(Transcript, PartialReplies)> {
        self.listing(id).await?;
        let mut events = Vec::new();
        let mut partial_replies = PartialReplies::default();
        let updates =
            self.store.streams().updates_after(id, SessionStreamPosition::default()).await?;
        for update in updates.into_iter().filter_map(|update| self.caller.visible_update(update)) {
            match std::sync::Arc::unwrap_or_clone(update) {
                SessionStreamMessage::Event(entry) => events.push(entry),
                SessionStreamMessage::Delta(delta) => partial_replies.apply(&delta),
            }
        }
        Ok((modes::fold(id.clone(), events).ok_or_else(|| Error::no_session(id))?, partial_replies))
    }

    /// Returns the contents of a file in the latest snapshot of a workspace.
    pub async fn workspace_file(
        &self,
        id: &SessionId,
        workspace: &str,
        path: &str,
    ) -> Result<Vec<u8>> {
        let files = self.transcript(id).await?.files;
        let saved = files
            .get(workspace)
            .and_then(|snapshot| snapshot.files.iter().find(|file| file.path == path));
        let saved =
            saved.ok_or_else(|| Error::NotFound("This session has no such file.".to_owned()))?;
        reads::file(&self.store, id, &saved.digest, &saved.path).await
    }

    /// Returns the bytes of an image in the session's context.
    pub async fn image(&self, id: &SessionId, digest: &str) -> Result<Vec<u8>> {
        let transcript = self.transcript(id).await?;
        let image = transcript
            .documents()
            .flat_map(|document| &document.images)
            .find(|image| image.digest == digest);
        let image =
            image.ok_or_else(|| Error::NotFound("This session has no such image.".to_owned()))?;
        reads::file(&self.store, id, digest, &image.label).await
    }

    /// Returns the text of a saved page, by its address, or of a file of the session's snapshots, by
    /// its path. `transcript` must have come from this engine, which hides what the caller may not see.
    pub async fn looked_up_document(
        &self,
        transcript: &Transcript,
        name: &str,
    ) -> Result<Option<protocol::Document>> {
        self.listing(&transcript.id).await?;
        match transcript.saved_page(name).filter(|_| !name.is_empty()) {
            Some(saved) => {
                crate::snapshots::load_page(&self.store, transcript, &saved.page).await.map(Some)
            }
            None if transcript.has_searchable_files() => {
                crate::snapshots::load_file(&self.store, transcript, name).await
            }
            None => Ok(None),
        }
    }

    pub async fn database_version(&self) -> Result<String> {
        Ok(self.store.version().await?)
    }
}
