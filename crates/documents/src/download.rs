//! Reads the body of an HTTP response, whose `Content-Type` header says more than its name does.

use protocol::{ConfiguredLimits, Document};

use crate::{UnreadableFileError, format::FileFormat, plain::DecodedText};

/// Reads the body of an HTTP response as [`read`](crate::read) reads a file. The media type and the
/// charset in `content_type` decide the format and the encoding where the contents do not, so
/// `text/html` is read as a page whatever the name, but a PDF that is served as HTML is still a PDF.
pub fn read_download(
    name: &str,
    content_type: Option<&str>,
    bytes: &[u8],
    limits: &ConfiguredLimits,
) -> Result<Document, UnreadableFileError> {
    let content_type = content_type.unwrap_or_default().to_ascii_lowercase();
    let mut fields = content_type.split(';').map(str::trim);
    let format = format_of(name, fields.next().unwrap_or_default(), bytes);
    let charset = fields.find_map(|field| field.strip_prefix("charset="));
    let charset = charset.filter(|_| format.takes_charset());
    let decoded =
        charset.map(|label| DecodedText::new(bytes, Some(label.trim_matches(['"', '\'']))));
    let bytes = decoded.as_ref().map_or(bytes, |decoded| decoded.text.as_bytes());
    let file_name = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let mut document = crate::extract(file_name, bytes, format, limits)
        .map_err(|problem| UnreadableFileError::new(name, problem, limits))?;
    document.unread.extend(decoded.and_then(|decoded| decoded.note));
    Ok(document)
}

fn format_of(name: &str, media_type: &str, bytes: &[u8]) -> FileFormat {
    // A PDF with junk before its header is only recognised under a PDF's name.
    let name = if media_type == "application/pdf" { "download.pdf" } else { name };
    match (FileFormat::detect(name, bytes), media_type) {
        (format @ (FileFormat::Pdf | FileFormat::Office | FileFormat::Image), _) => format,
        (_, "text/html" | "application/xhtml+xml") => FileFormat::WebPage,
        (_, "message/rfc822" | "multipart/related") => FileFormat::Email,
        (_, "application/x-ipynb+json") => FileFormat::Notebook,
        (_, "text/x-diff" | "text/x-patch") => FileFormat::Patch,
        // Code hosts serve the source of an HTML file as plain text.
        (FileFormat::WebPage, "text/plain") => FileFormat::Text,
        (format, _) => format,
    }
}
