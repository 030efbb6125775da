//! Detects a file's format and passes the file to the reader for that format.

use protocol::ConfiguredLimits;
use serde::{Deserialize, Serialize};

use crate::{
    content::{ExtractedContent, RefusalReason, Result},
    email, image, notebook, office, patch, pdf,
    plain::{self, DecodedText},
    rtf, web,
};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum FileFormat {
    Text,
    Patch,
    Pdf,
    Office,
    Image,
    /// An image that has been validated, and must be re-encoded because it is too large or has
    /// metadata.
    ImageToScale,
    Rtf,
    Notebook,
    Email,
    WebPage,
}

impl FileFormat {
    pub fn detect(name: &str, bytes: &[u8]) -> Self {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension).to_lowercase();
        let without_bom =
            bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
        // A PDF may have junk before its header, but a text file may mention that header too.
        let header_search_bytes = if extension == "pdf" { 1024 } else { 5 };
        if bytes.windows(5).take(header_search_bytes - 4).any(|window| window == b"%PDF-") {
            Self::Pdf
        } else if office::is_office(bytes) {
            Self::Office
        } else if image::media_type(bytes).is_some() {
            Self::Image
        } else if without_bom.starts_with(br"{\rtf") {
            Self::Rtf
        } else if patch::is_patch(name, bytes) {
            Self::Patch
        } else if extension == "ipynb" {
            Self::Notebook
        } else if matches!(extension.as_str(), "eml" | "mht" | "mhtml")
            || email::is_mime(without_bom)
        {
            Self::Email
        } else if notebook::is_notebook(without_bom) {
            Self::Notebook
        } else if web::is_saved_page(&extension, bytes) {
            Self::WebPage
        } else {
            Self::Text
        }
    }

    /// Whether a damaged file could make this format's library loop, recurse or allocate without end.
    pub fn needs_helper(self) -> bool {
        matches!(self, Self::Pdf | Self::Office | Self::WebPage | Self::Email)
    }

    /// Whether files of this format are text that a charset can describe. RTF and e-mail declare
    /// their own encodings.
    pub fn takes_charset(self) -> bool {
        matches!(self, Self::Text | Self::Patch | Self::Notebook | Self::WebPage)
    }

    /// Reads a file in this process.
    pub fn read(
        self,
        name: &str,
        bytes: &[u8],
        limits: &ConfiguredLimits,
    ) -> Result<ExtractedContent> {
        let mut encoding_note = None;
        let mut text = || {
            let decoded = DecodedText::new(bytes, None);
            encoding_note = decoded.note;
            plain::normalized(&decoded.text).ok_or_else(|| binary_file_problem(bytes))
        };
        let mut content = match self {
            Self::Text => ExtractedContent::new(text()?),
            // The caller limits a patch's size, either as a change to review or as context.
            Self::Patch => {
                let (text, unread) = patch::patch_text_and_notes(bytes);
                return Ok(ExtractedContent { unread, ..ExtractedContent::new(text) });
            }
            Self::Pdf => pdf::read(bytes, limits)?,
            Self::Office => office::read(bytes, limits.file_bytes)?,
            Self::Image => image::read(name, bytes, limits)?,
            Self::ImageToScale => image::read_scaled(name, bytes, limits)?,
            Self::Rtf => rtf::read(bytes, limits.file_bytes)?,
            Self::Notebook => notebook::read(&text()?)?,
            Self::Email => email::read(bytes, limits)?,
            Self::WebPage => web::read_page(&text()?, limits.file_bytes)?,
        };
        if content.text.len() > limits.file_bytes {
            return Err(RefusalReason::TooLong);
        }
        if content.text.trim().is_empty() && content.images.is_empty() {
            let sentences = [vec!["has no text in it.".to_owned()], content.unread].concat();
            return Err(RefusalReason::Other(sentences.join(" ")));
        }
        content.unread.extend(encoding_note);
        Ok(content)
    }
}

fn binary_file_problem(bytes: &[u8]) -> RefusalReason {
    match bytes {
        [_, _, _, _, b'f', b't', b'y', b'p', b'h' | b'a', b'e' | b'v', b'i', ..]
        | [b'I', b'I', b'*', 0, ..]
        | [b'M', b'M', 0, b'*', ..]
        | [b'B', b'M', ..] => {
            "is an image that models do not accept. Save it as PNG or JPEG.".into()
        }
        _ => {
            "is not text, an image or a document of a known kind. If it is text, save it as UTF-8."
                .into()
        }
    }
}
