//! Reading one session.

use protocol::{LogEntry, SessionId, Update, archive::SessionFilter};
use store::Cursor;
use transcript::{PartialReplies, Transcript};

use crate::{Caller, Engine, Error, Result, reads};

/// Whether `name` stands for the newest session or study.
pub fn is_latest(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case("latest")
}

impl Engine {
    /// The session that `name` means: an id, a unique part of one, or `latest`. For a guest it can
    /// only be the one that was shared.
    pub async fn find(&self, name: &str) -> Result<SessionId> {
        self.find_among(name, &SessionFilter::default()).await
    }

    /// As [`Self::find`], for a session that is to be changed: `latest` is the caller's own newest.
    pub async fn find_own(&self, name: &str) -> Result<SessionId> {
        self.find_own_among(name, &SessionFilter::default()).await
    }

    pub(crate) async fn find_own_among(
        &self,
        name: &str,
        among: &SessionFilter,
    ) -> Result<SessionId> {
        if !is_latest(name) {
            return self.find_among(name, among).await;
        }
        let newest = self.store.newest_own(among, self.viewer()?).await?;
        newest.ok_or_else(|| Error::none_of_their_own("session"))
    }

    /// A fork changes nothing of its parent, so for someone with no session `latest` is the team's.
    pub async fn find_to_fork(&self, name: &str) -> Result<SessionId> {
        match self.find_own(name).await {
            Err(Error::NotFound(_)) => self.find(name).await,
            found => found,
        }
    }

    async fn find_among(&self, name: &str, among: &SessionFilter) -> Result<SessionId> {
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
                .list(among, &[], None, 1, viewer)
                .await?
                .0
                .into_iter()
                .map(|listing| listing.id)
                .collect(),
            (part, _) => self.store.ids_containing(part, among, viewer).await?,
        };
        if ids.len() > 1 {
            let some: Vec<&str> = ids.iter().map(SessionId::as_str).collect();
            return Err(Error::NotFound(format!(
                "{name:?} fits several sessions, such as {}. Give more of the id.",
                some.join(", ")
            )));
        }
        ids.pop().ok_or_else(|| Error::no_session(name))
    }

    /// Every event, as the caller may see it.
    pub async fn log(&self, id: &SessionId) -> Result<Vec<LogEntry>> {
        self.listing(id).await?;
        let log = self.store.log(id).await?;
        Ok(log.into_iter().map(|recorded| self.caller.visible_event(recorded)).collect())
    }

    pub async fn transcript(&self, id: &SessionId) -> Result<Transcript> {
        modes::fold(id.clone(), self.log(id).await?).ok_or_else(|| Error::no_session(id))
    }

    /// The session as it is this instant, with the text of its open turns.
    pub async fn live(&self, id: &SessionId) -> Result<(Transcript, PartialReplies)> {
        self.listing(id).await?;
        let mut events = Vec::new();
        let mut drafts = PartialReplies::default();
        let updates = self.store.updates_after(id, Cursor::default()).await?;
        for update in updates.into_iter().filter_map(|update| self.caller.visible_update(update)) {
            match std::sync::Arc::unwrap_or_clone(update) {
                Update::Event(recorded) => events.push(recorded),
                Update::Delta(delta) => drafts.apply(&delta),
            }
        }
        Ok((modes::fold(id.clone(), events).ok_or_else(|| Error::no_session(id))?, drafts))
    }

    /// A file in the present state of a workspace.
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

    /// An image in the session's context.
    pub async fn image(&self, id: &SessionId, digest: &str) -> Result<Vec<u8>> {
        let transcript = self.transcript(id).await?;
        let image = transcript.documents().flat_map(|it| &it.images).find(|it| it.digest == digest);
        let image =
            image.ok_or_else(|| Error::NotFound("This session has no such image.".to_owned()))?;
        reads::file(&self.store, id, digest, &image.label).await
    }

    pub async fn database_version(&self) -> Result<String> {
        Ok(self.store.version().await?)
    }
}
