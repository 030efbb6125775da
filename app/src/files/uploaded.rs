//! A form's reference to a document that the server has read and keeps for it.

use serde::{Deserialize, Serialize};

/// An uploaded document's id, with what the form shows about it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UploadedDocument {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) size: String,
    pub(crate) tokens: u64,
    pub(crate) unread: Vec<String>,
    /// The beginning of the document's text.
    pub(crate) preview: String,
    pub(crate) is_preview_whole: bool,
    pub(crate) has_image: bool,
    /// Whether a preset added it, so that choosing another preset removes it.
    pub(crate) is_from_preset: bool,
}

impl UploadedDocument {
    /// Parses a form field. A damaged value refers to no upload, and is refused when it is loaded.
    pub(crate) fn from_field(json: &str) -> Self {
        crate::browser::from_json(json).unwrap_or_default()
    }
}

#[cfg(feature = "ssr")]
mod server {
    use engine::{Engine, Result};
    use protocol::{
        Document, InvalidInput,
        text::{clip, headline},
    };

    use super::UploadedDocument;

    const PREVIEW_BYTES: usize = 1_500;

    impl UploadedDocument {
        /// Returns a document's text or, for a folder, the paths of its files.
        pub fn full_text(document: &Document) -> String {
            let paths = document.files.iter().flat_map(|file| [&file.path, "\n"]);
            document.text.clone() + &paths.collect::<String>()
        }

        pub async fn store(engine: &Engine, document: Document) -> Result<Self> {
            let text = Self::full_text(&document);
            Ok(Self {
                title: document.title().to_owned(),
                size: document.size(),
                tokens: document.tokens(),
                unread: document.unread.clone(),
                preview: clip(&text, PREVIEW_BYTES).to_owned(),
                is_preview_whole: text.len() <= PREVIEW_BYTES,
                has_image: !document.images.is_empty(),
                is_from_preset: false,
                id: engine.archive().store_upload(document).await?,
            })
        }

        /// Returns the documents that `uploads` refer to. One that has expired is an error of `field`.
        pub async fn load_all(
            engine: &Engine,
            uploads: &[Self],
            field: &str,
        ) -> Result<Vec<Document>> {
            let mut documents = Vec::new();
            for Self { id, title, .. } in uploads {
                let expired = || {
                    format!("“{}” has expired. Untick it, and add it again.", headline(title, 80))
                };
                let document = engine.archive().upload(id).await?;
                documents.push(document.ok_or_else(|| InvalidInput::new(field, expired()))?);
            }
            Ok(documents)
        }

        /// Copies the files of a saved preset into the caller's uploads.
        pub(crate) async fn of_preset(engine: &Engine, name: &str) -> Result<Vec<Self>> {
            let mut uploads = Vec::new();
            for document in engine.archive().preset_documents(name).await? {
                uploads.push(Self { is_from_preset: true, ..Self::store(engine, document).await? });
            }
            Ok(uploads)
        }
    }
}
