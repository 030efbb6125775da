//! Which reader a file goes to.

use protocol::Limits;
use serde::{Deserialize, Serialize};

use crate::{
    content::{Content, Problem, Result},
    decode, email, image, notebook, office, patch, pdf, rtf, web,
};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Format {
    Text,
    Patch,
    Pdf,
    Office,
    Image,
    /// An image that has been checked, and is too large to send or has metadata.
    ImageToScale,
    Rtf,
    Notebook,
    Email,
    WebPage,
}

impl Format {
    pub fn of(name: &str, bytes: &[u8]) -> Self {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension).to_lowercase();
        let unmarked =
            bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
        // A PDF may have junk before its header, but a text file may mention that header too.
        let reach = if extension == "pdf" { 1024 } else { 5 };
        match extension.as_str() {
            _ if bytes.windows(5).take(reach - 4).any(|window| window == b"%PDF-") => Self::Pdf,
            _ if office::is_office(bytes) => Self::Office,
            _ if image::media_type(bytes).is_some() => Self::Image,
            _ if unmarked.starts_with(br"{\rtf") => Self::Rtf,
            _ if patch::is_patch(name, bytes) => Self::Patch,
            "ipynb" => Self::Notebook,
            "eml" | "mht" | "mhtml" => Self::Email,
            _ if email::is_mime(unmarked) => Self::Email,
            _ if notebook::is_notebook(unmarked) => Self::Notebook,
            _ if web::is_saved_page(&extension, bytes) => Self::WebPage,
            _ => Self::Text,
        }
    }

    /// Whether a damaged file could make this format's library loop, recurse or allocate without end.
    pub fn needs_helper(self) -> bool {
        matches!(self, Self::Pdf | Self::Office | Self::WebPage | Self::Email)
    }

    /// Reads a file in this process.
    pub fn read(self, name: &str, bytes: &[u8], limits: &Limits) -> Result<Content> {
        let text = || decode(bytes).ok_or_else(|| not_text(bytes));
        let content = match self {
            Self::Text => Content::new(text()?),
            // Whatever takes it holds it to the limit on a change, or to that on context.
            Self::Patch => return Ok(Content::new(patch::patch_text(bytes))),
            Self::Pdf => pdf::read(bytes, limits)?,
            Self::Office => office::read(bytes, limits.context_bytes)?,
            Self::Image => image::read(name, bytes, limits)?,
            Self::ImageToScale => image::read_scaled(name, bytes, limits)?,
            Self::Rtf => rtf::read(bytes, limits.context_bytes)?,
            Self::Notebook => notebook::read(&text()?)?,
            Self::Email => email::read(bytes, limits)?,
            Self::WebPage => web::article(&text()?, limits.context_bytes)?,
        };
        if content.text.len() > limits.context_bytes {
            return Err(Problem::TooLong);
        }
        if content.text.trim().is_empty() && content.images.is_empty() {
            let sentences = [vec!["has no text in it.".to_owned()], content.unread].concat();
            return Err(Problem::Other(sentences.join(" ")));
        }
        Ok(content)
    }
}

fn not_text(bytes: &[u8]) -> Problem {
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
