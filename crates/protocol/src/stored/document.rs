//! Context: what was read from a user's file, or what they pasted.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    SessionId,
    text::{count, grouped, tokens},
};

/// About what the large providers charge for a picture of a page.
const IMAGE_TOKENS: u64 = 1_500;

/// A piece of context.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Document {
    /// The file's name, if it came from one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub text: String,
    /// A sentence for each part of the file that was not read. The seats are told these too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
    /// The file itself if it is a picture, or its scanned pages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

/// A PNG, JPEG, GIF or WebP picture. A request gives its bytes, and a session keeps its digest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Image {
    /// Such as `page 2`.
    pub label: String,
    pub media_type: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub base64: String,
    /// SHA-256 of its bytes, in hex.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub digest: String,
}

impl Document {
    /// What a reference to an earlier session starts with, and so does the attached document's name.
    pub const SESSION_PREFIX: &str = "session:";
    pub fn pasted(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The session that it stands for, if it is only the text `session:ID`.
    pub fn session_reference(&self) -> Option<&str> {
        self.single_word()?.strip_prefix(Self::SESSION_PREFIX)
    }

    /// Its text, if that has the form of a session's id, whole or short.
    pub fn possible_session_id(&self) -> Option<&str> {
        let is_short_id = |word: &str| word.len() == 6 && word.chars().all(char::is_alphanumeric);
        self.single_word().filter(|word| is_short_id(word) || word.parse::<SessionId>().is_ok())
    }

    /// The warning for a context that is a session's id, and was probably meant to attach it.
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
        self.text.trim().is_empty() && self.unread.is_empty() && self.images.is_empty()
    }

    /// An estimate.
    pub fn tokens(&self) -> u64 {
        tokens(&self.text) + IMAGE_TOKENS * self.images.len() as u64
    }

    /// Such as `2 images, about 3,100 tokens`.
    pub fn size(&self) -> String {
        let images = match self.images.len() {
            0 => String::new(),
            images => format!("{}, ", count(images as u64, "image")),
        };
        format!("{images}about {} tokens", grouped(self.tokens()))
    }

    /// What was not read, each sentence after the file's name.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.unread.iter().map(|sentence| format!("{}: {sentence}", self.title()))
    }

    /// Such as `scan.pdf, page 2`.
    pub fn name_of(&self, image: &Image) -> String {
        match &self.name {
            Some(name) if name.ends_with(&image.label) => name.clone(),
            Some(name) => format!("{name}, {}", image.label),
            None => image.label.clone(),
        }
    }
}
