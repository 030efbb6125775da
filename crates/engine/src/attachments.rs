//! Attaches earlier sessions as context, and prepares the context that is added to a session later.

use protocol::{Document, InvalidInput};

use transcript::Transcript;

use crate::{Engine, Error, Result, driver::off_thread, images::UploadedFiles};

/// The maximum number of sessions that one request may attach. Each is read in full.
const MAX_SESSIONS: usize = 20;

impl Engine {
    /// Replaces each `session:ID` reference in `context` with a document of that session, which the
    /// caller must be allowed to read. Returns whether any attached session is private.
    pub(crate) async fn attach_sessions(&self, context: &mut [Document]) -> Result<bool> {
        if context.iter().filter_map(Document::session_reference).count() > MAX_SESSIONS {
            let message = format!("At most {MAX_SESSIONS} earlier sessions can be attached.");
            return Err(InvalidInput::new("context", message).into());
        }
        let mut has_private = false;
        for document in context {
            let Some(name) = document.session_reference() else { continue };
            let found = async { self.listing(&self.find(name).await?).await };
            let session = match found.await {
                Err(Error::NotFound(reason)) => {
                    return Err(InvalidInput::new("context", reason).into());
                }
                found => found?,
            };
            has_private |= session.metadata.private;
            *document =
                modes::session_document(&self.transcript(&session.id).await?, &session.metadata);
        }
        Ok(has_private)
    }

    /// Reads the web addresses in `context`, fits it into the room that `session` has left in its
    /// prompts, and takes out the images and files that are stored apart from the log.
    pub(crate) async fn prepare_added_context(
        &self,
        session: &Transcript,
        context: &mut Vec<Document>,
    ) -> Result<UploadedFiles> {
        self.attach_pages(context).await?;
        let used: usize = session.documents().map(|document| document.text.len()).sum();
        let max_bytes = self.host.prompt_context_bytes(&session.spec).saturating_sub(used);
        let host = self.host.clone();
        let mut documents = std::mem::take(context);
        let prepare = move || {
            let snapshot = host.fit_context(&mut documents, max_bytes)?;
            let mut uploads = UploadedFiles::take_from(&mut documents, &host.config.limits)?;
            uploads.snapshot = snapshot;
            Ok::<_, InvalidInput>((uploads, documents))
        };
        let (uploads, documents) = off_thread(prepare).await?;
        *context = documents;
        Ok(uploads)
    }

    /// Returns a warning for each item of `context` that is a session's id without `session:`.
    pub(crate) async fn bare_id_warnings(&self, context: &[Document]) -> Vec<String> {
        let mut warnings = Vec::new();
        for word in context.iter().filter_map(Document::possible_session_id).take(MAX_SESSIONS) {
            if self.find(word).await.is_ok_and(|id| id.as_str().ends_with(word)) {
                warnings.push(Document::bare_id_warning(word));
            }
        }
        warnings
    }
}
