//! Converts uploaded files to documents, exports sessions, and writes and restores backups.

use std::fs::File;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use protocol::{
    Document, Event, InvalidInput, LogEntry, SessionExport, SessionId, archive::TurnComment,
};

use super::ArchiveManager;
use crate::{Caller, Error, Result};

/// Removes the id of the installation whose user allowed the session's seats to access local paths,
/// so that an export file cannot be used to forge that permission.
pub(crate) fn remove_path_grant(events: &mut [LogEntry]) {
    if let Some(Event::Created { spec }) = events.first_mut().map(|first| &mut first.event)
        && let Some(tools) = &mut spec.tools
    {
        tools.granted_on = None;
    }
}

/// Returns the digest and the name of each workspace file and image that `events` refer to.
pub(crate) fn stored_files_in(events: &[LogEntry]) -> Vec<(&str, &str)> {
    events.iter().flat_map(|entry| entry.event.stored_files()).collect()
}

impl ArchiveManager<'_> {
    pub async fn export(&self, id: &SessionId) -> Result<SessionExport> {
        let mut export = self.export_without_files(self.engine.listing(id).await?).await?;
        for (digest, name) in stored_files_in(&export.events) {
            if !export.files.contains_key(digest) {
                let contents = crate::reads::file(&self.engine.store, id, digest, name).await?;
                export.files.insert(digest.to_owned(), BASE64_STANDARD.encode(contents));
            }
        }
        Ok(export)
    }

    /// Adds the files of the session's snapshots. A finished review has no more use for the files
    /// that it did not read, so a whole repository is not exported with it.
    async fn add_snapshots(&self, export: &mut SessionExport) -> Result<()> {
        let snapshots: Vec<&str> =
            export.events.iter().flat_map(|entry| entry.event.snapshots()).collect();
        if snapshots.is_empty() {
            return Ok(());
        }
        let transcript = modes::fold(export.id.clone(), export.events.clone())
            .ok_or_else(|| Error::no_session(&export.id))?;
        let is_finished = matches!(transcript.state, protocol::SessionState::Completed { .. });
        let read: Option<Vec<&str>> =
            transcript.spec.change.as_ref().filter(|_| is_finished).map(|change| {
                change
                    .paths()
                    .into_iter()
                    .chain(transcript.opened_files())
                    .filter(|path| !path.contains('\0'))
                    .collect()
            });
        for id in snapshots {
            let mut files =
                self.engine.store.snapshots().files(&export.id, id, read.as_deref()).await?;
            files.sort_by(|first, second| first.path.cmp(&second.path));
            export
                .snapshots
                .insert(id.to_owned(), files.into_iter().map(crate::snapshots::exported).collect());
        }
        Ok(())
    }

    /// Exports a session that the caller has been allowed to read.
    pub(crate) async fn export_without_files(
        &self,
        session: protocol::SessionSummary,
    ) -> Result<SessionExport> {
        self.engine.viewer()?;
        let id = &session.id;
        let metadata = session.metadata;
        let comments = self
            .engine
            .store
            .comments()
            .of_session(id)
            .await?
            .into_iter()
            .zip(1..)
            .map(|(comment, id)| TurnComment { id, ..comment });
        let mut export = SessionExport {
            title: metadata.title,
            tags: metadata.tags,
            private: metadata.private,
            keep: metadata.keep,
            decision: metadata.decision,
            decided_on: metadata.decided_on,
            review_on: metadata.review_on.map(|day| day.to_string()),
            outcome: metadata.outcome.map(|outcome| outcome.to_string()),
            outcome_note: metadata.outcome_note,
            comments: comments.collect(),
            ..SessionExport::new(id.clone(), self.engine.store.sessions().log(id).await?)
        };
        self.add_snapshots(&mut export).await?;
        remove_path_grant(&mut export.events);
        Ok(export)
    }

    /// Extracts the text of an uploaded file, for use as a session's context. Nothing is stored.
    pub async fn read_document(
        &self,
        name: String,
        bytes: impl AsRef<[u8]> + Send + 'static,
        as_source: bool,
    ) -> Result<Document> {
        let options = documents::ReadOptions { as_source, ..Default::default() };
        self.read_upload(move |limits| {
            documents::read(&name, bytes.as_ref(), limits, options)
                .map_err(|error| error.to_string())
        })
        .await
    }

    /// Reads one file of an uploaded folder. Unlike a file that was chosen by itself, it is refused
    /// if it looks like a secret.
    pub async fn read_document_in_folder(
        &self,
        path: String,
        bytes: impl AsRef<[u8]> + Send + 'static,
    ) -> Result<Document> {
        self.read_upload(move |limits| documents::read_from_folder(&path, bytes.as_ref(), limits))
            .await
    }

    async fn read_upload(
        &self,
        read: impl FnOnce(&protocol::ConfiguredLimits) -> Result<Document, String> + Send + 'static,
    ) -> Result<Document> {
        self.engine.require_write_access()?;
        let limits = self.engine.host.config.limits.clone();
        // Few files are read at once, because each may need a process with 2 GB of memory.
        static READER_PERMITS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(4);
        let permit = READER_PERMITS.acquire().await;
        let read = tokio::task::spawn_blocking(move || {
            let _held_until_done = permit;
            read(&limits)
        });
        let read = read.await.map_err(|error| Error::Internal(error.to_string()))?;
        Ok(read.map_err(|reason| InvalidInput::new("", reason))?)
    }

    fn require_operator(&self) -> Result<()> {
        match *self.engine.caller {
            Caller::Command { .. } => Ok(()),
            _ => Err(Error::Forbidden(
                "Backups are made and restored on the server's own command line.".to_owned(),
            )),
        }
    }

    /// Writes a backup to `file`, and returns the number of sessions in it.
    pub async fn back_up(&self, file: &mut File) -> Result<i64> {
        self.require_operator()?;
        Ok(self.engine.store.backups().write(file).await?)
    }

    /// Returns whether the database has encrypted rows, which a restored backup can read only with
    /// this machine's secret.
    pub async fn needs_secret(&self) -> Result<bool> {
        self.require_operator()?;
        Ok(self.engine.store.backups().has_encrypted_rows().await?)
    }

    pub async fn restore(&self, file: File) -> Result<store::RestoreReport> {
        self.require_operator()?;
        let report = self.engine.store.backups().restore(file).await?;
        self.engine.upgrade_sessions().await?;
        Ok(report)
    }
}
