//! The result, error and output budget types that the readers of all formats share.

use protocol::text::count;
use serde::{Deserialize, Serialize};

use crate::{ExtractedImage, markup::ParagraphBuilder};

pub(crate) type Result<T, E = RefusalReason> = std::result::Result<T, E>;

/// The maximum nesting depth of elements. The readers recurse, and real documents stay under 100.
pub(crate) const MAX_DEPTH: usize = 200;

/// The text and images that were extracted from one file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct ExtractedContent {
    pub text: String,
    /// Sentences that tell the user which parts of the file were not read.
    pub unread: Vec<String>,
    #[serde(skip)]
    pub images: Vec<ExtractedImage>,
}

impl ExtractedContent {
    pub fn new(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    /// Adds a note such as "2 pictures were not read.", unless `number` is zero.
    pub fn note_skipped(&mut self, number: usize, noun: &str) {
        if number > 0 {
            let verb = if number == 1 { "was" } else { "were" };
            self.unread.push(format!("{} {verb} not read.", count(number as u64, noun)));
        }
    }
}

/// What a reader has left out of a document's text, so that the user can be told.
#[derive(Default)]
pub(crate) struct SkippedContent {
    pub pictures: usize,
    pub objects: usize,
    pub has_hidden_text: bool,
}

impl SkippedContent {
    /// Returns the text of a paragraph, and records whether hidden text was left out of it.
    pub fn finish_paragraph(&mut self, paragraph: ParagraphBuilder) -> String {
        self.has_hidden_text |= paragraph.has_hidden_text;
        paragraph.finish()
    }

    /// Returns a document's text with the notes on what was left out of it.
    pub fn with_text(&self, text: String) -> ExtractedContent {
        let mut content = ExtractedContent::new(text);
        content.note_skipped(self.pictures, "picture");
        content.note_skipped(self.objects, "embedded object");
        if self.has_hidden_text {
            content.unread.push("Text that is formatted as hidden was not read.".to_owned());
        }
        content
    }
}

/// The reason why a file is refused. Each message completes a sentence that starts with the file's
/// name.
#[derive(Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum RefusalReason {
    #[error("is damaged. Save it again.")]
    Damaged,
    #[error("is protected by a password. Save it with no password.")]
    Encrypted,
    #[error("has too much text.")]
    TooLong,
    #[error("is nested more than {MAX_DEPTH} levels deep.")]
    TooDeep,
    #[error("unpacks to more than 100 MB or 3 million elements. Pass only the part that matters.")]
    TooLarge,
    #[error("{0}")]
    Other(String),
}

impl From<&str> for RefusalReason {
    fn from(message: &str) -> Self {
        Self::Other(message.to_owned())
    }
}

/// The number of bytes of text that a reader may still produce. Office formats store a string once
/// and use it any number of times, so the size of a file does not bound its text.
#[derive(Default)]
pub(crate) struct RemainingTextBytes(pub usize);

impl RemainingTextBytes {
    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.0 = self.0.checked_sub(bytes).ok_or(RefusalReason::TooLong)?;
        Ok(())
    }

    /// Deducts the length of `text` from the bytes that may still be extracted from the file, and
    /// returns the text.
    pub fn charge<T: AsRef<str>>(&mut self, text: T) -> Result<T> {
        self.spend(text.as_ref().len())?;
        Ok(text)
    }
}
