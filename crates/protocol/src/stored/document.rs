//! The documents in a session's context, which are read from a user's files or pasted.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    SessionId, SnapshotFile,
    text::{count, grouped, tokens},
};

/// The approximate number of tokens that the large providers charge for an image of a page.
const IMAGE_TOKENS: u64 = 1_500;

/// One item of a session's context: a file's contents, or pasted text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Document {
    /// The file's name, if the document came from a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub text: String,
    /// A sentence about each part of the file that could not be read. These sentences are also sent
    /// to the seats.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
    /// The document's images: the file itself if it is an image, or its scanned pages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// In a request, the files of a folder. They are put in the prompt if they fit. Otherwise the
    /// seats get an outline, and tools with which to read them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<SnapshotFile>,
    /// In a session, the id of the stored files that this document's text is an outline of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
}

/// A PNG, JPEG, GIF or WebP image. A request supplies the image's bytes, and a session stores its
/// digest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Image {
    /// The image's label, such as `page 2`.
    pub label: String,
    pub media_type: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub base64: String,
    /// The SHA-256 digest of the image's bytes, in hex.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub digest: String,
}

impl Document {
    /// The prefix of a reference to an earlier session, and of the name of the document that
    /// attaches that session.
    pub const SESSION_PREFIX: &str = "session:";

    pub fn pasted(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Returns the `ID` if the document consists only of the text `session:ID`.
    pub fn session_reference(&self) -> Option<&str> {
        self.single_word()?.strip_prefix(Self::SESSION_PREFIX)
    }

    /// Returns the web address if the document consists only of one, and so asks for that page.
    pub fn page_reference(&self) -> Option<&str> {
        self.single_word().filter(|word| crate::is_web_address(word))
    }

    /// Returns the address that the document was read from, if it is a web page.
    pub fn url(&self) -> Option<&str> {
        self.name.as_deref().filter(|name| crate::is_web_address(name))
    }

    /// Returns the document's text if it looks like a full or short session id.
    pub fn possible_session_id(&self) -> Option<&str> {
        let is_short_id = |word: &str| word.len() == 6 && word.chars().all(char::is_alphanumeric);
        self.single_word().filter(|word| is_short_id(word) || word.parse::<SessionId>().is_ok())
    }

    /// Returns the warning for context that consists of a session's id, where the user probably
    /// meant to attach that session.
    pub fn bare_id_warning(id: &str) -> String {
        format!(
            "The context {id} is a session's id, and is sent only as that text. To attach the \
             session, write `session:{id}`."
        )
    }

    fn single_word(&self) -> Option<&str> {
        let text = self.text.trim();
        (self.name.is_none() && !text.contains(char::is_whitespace)).then_some(text)
    }

    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or("pasted text")
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
            && self.unread.is_empty()
            && self.images.is_empty()
            && self.files.is_empty()
    }

    /// Estimates the number of tokens that the document takes in a prompt.
    pub fn tokens(&self) -> u64 {
        let files = self.files.iter().filter_map(|file| file.text.as_deref());
        tokens(&self.text)
            + files.map(tokens).sum::<u64>()
            + IMAGE_TOKENS * self.images.len() as u64
    }

    /// Describes the document's size, such as `2 images, about 3,100 tokens`.
    pub fn size(&self) -> String {
        if !self.files.is_empty() {
            let bytes = self.files.iter().map(SnapshotFile::sent_bytes).sum::<usize>();
            let files = count(self.files.len() as u64, "file");
            return format!("{files}, {} of text", crate::text::size(bytes as u64));
        }
        if self.text.is_empty() && self.images.is_empty() {
            return "notes only".to_owned();
        }
        let images = match self.images.len() {
            0 => String::new(),
            images => format!("{}, ", count(images as u64, "image")),
        };
        format!("{images}about {} tokens", grouped(self.tokens()))
    }

    /// Returns a warning for each piece of the file's content that could not be extracted, prefixed
    /// with the document's title.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.unread.iter().map(|sentence| format!("{}: {sentence}", self.title()))
    }

    /// Returns the display name of one of the document's images, such as `scan.pdf, page 2`.
    pub fn name_of(&self, image: &Image) -> String {
        match &self.name {
            Some(name) if name.ends_with(&image.label) => name.clone(),
            Some(name) => format!("{name}, {}", image.label),
            None => image.label.clone(),
        }
    }
}
