//! Files in and out: uploads, exports, imports and backups.

use std::fs::File;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use protocol::{
    Document, Event, Export, Invalid, Recorded, SavedFile, SessionId, State,
    api::Imported,
    archive::{Comment, Refiling},
};

use crate::{Caller, Engine, Error, Result};

/// A path was granted by one machine's user. A file must not be able to claim that it was.
fn drop_grant(events: &mut [Recorded]) {
    if let Some(Event::Created { spec }) = events.first_mut().map(|first| &mut first.event) {
        spec.tools.iter_mut().for_each(|tools| tools.granted_on = None);
    }
}

fn files_in(events: &[Recorded]) -> impl Iterator<Item = &SavedFile> {
    events.iter().flat_map(|recorded| match &recorded.event {
        Event::FilesSaved { snapshot, .. } => &snapshot.files[..],
        _ => &[],
    })
}

impl Engine {
    pub async fn export(&self, id: &SessionId) -> Result<Export> {
        let filing = self.listing(id).await?.filing;
        let comments = self
            .comments(id)
            .await?
            .into_iter()
            .zip(1..)
            .map(|(comment, id)| Comment { id, ..comment });
        let mut export = Export {
            title: filing.title,
            tags: filing.tags,
            private: filing.private,
            comments: comments.collect(),
            ..Export::new(id.clone(), self.log(id).await?)
        };
        drop_grant(&mut export.events);
        for file in files_in(&export.events) {
            if !export.files.contains_key(&file.digest) {
                let contents = BASE64_STANDARD.encode(self.contents(id, file).await?);
                export.files.insert(file.digest.clone(), contents);
            }
        }
        Ok(export)
    }

    /// The text of an uploaded file, for a session's context. Nothing is stored.
    pub async fn read_document(
        &self,
        name: String,
        bytes: impl AsRef<[u8]> + Send + 'static,
    ) -> Result<Document> {
        self.check_may_write()?;
        let limits = self.host.config.limits.clone();
        let read =
            tokio::task::spawn_blocking(move || documents::read(&name, bytes.as_ref(), &limits));
        let read = read.await.map_err(|error| Error::Setup(error.to_string()))?;
        Ok(read.map_err(|error| Invalid::new("", error.to_string()))?)
    }

    /// Stores the session under its own id, as the caller's. It starts nothing.
    pub async fn import(&self, mut export: Export) -> Result<Imported> {
        self.check_may_write()?;
        drop_grant(&mut export.events);
        let transcript = export.transcript()?;
        let filing =
            Refiling { title: export.title, tags: Some(export.tags), ..Refiling::default() }
                .tidied()?;
        let mut contents = std::collections::BTreeMap::new();
        for SavedFile { digest, path, .. } in files_in(&export.events) {
            if !contents.contains_key(digest) {
                let bytes =
                    export.files.get(digest).and_then(|text| BASE64_STANDARD.decode(text).ok());
                let bytes = bytes.filter(|bytes| crate::digest(bytes) == *digest);
                let damaged = || {
                    Invalid::new(
                        "files",
                        format!(
                            "This export is damaged: the contents of {path:?} are missing or changed."
                        ),
                    )
                };
                contents.insert(digest, bytes.ok_or_else(damaged)?);
            }
        }
        let is_in_range = |at: jiff::Timestamp| at >= jiff::Timestamp::UNIX_EPOCH;
        if !export
            .events
            .iter()
            .map(|recorded| recorded.at)
            .chain(export.comments.iter().map(|comment| comment.at))
            .all(is_in_range)
        {
            return Err(Invalid::new(
                "events",
                "This export is damaged: it has a time before 1970.",
            )
            .into());
        }

        let log = export.events.iter().map(|recorded| (recorded.at, &recorded.event)).collect();
        let batch = self.store.batch().await?;
        let Some(mut locked) = batch
            .insert(export.id.clone(), &transcript.spec, log, self.ownership(export.private))
            .await?
        else {
            return Ok(Imported { id: export.id, created: false });
        };
        if transcript.state.is_active() {
            locked.enter(State::Interrupted).await?;
        }
        for (digest, bytes) in contents {
            locked.put_file(digest, &bytes).await?;
        }
        for mut comment in export.comments {
            // Anyone can edit a file, so only an admin's word for an author is taken.
            if !self.caller.is_admin() && comment.author != self.caller.name() {
                comment.author = Some(format!("{} (imported)", comment.author.unwrap_or_default()));
            }
            locked.add_comment(&comment).await?;
        }
        locked.refile(&filing, 0).await?;
        locked.commit().await?;
        self.audit("imported a session", export.id.as_str()).await;
        Ok(Imported { id: export.id, created: true })
    }

    fn check_is_operator(&self) -> Result<()> {
        match *self.caller {
            Caller::Command { .. } => Ok(()),
            _ => Err(Error::Forbidden(
                "Backups are made and restored on the server's own command line.".to_owned(),
            )),
        }
    }

    /// Returns how many sessions the backup holds.
    pub async fn back_up(&self, file: &mut File) -> Result<i64> {
        self.check_is_operator()?;
        Ok(self.store.back_up(file).await?)
    }

    pub async fn restore(&self, file: File) -> Result<i64> {
        self.check_is_operator()?;
        Ok(self.store.restore(file).await?)
    }
}
