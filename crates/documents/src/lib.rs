//! Extracts text and images from the files that users supply as context. The file type is detected
//! from the contents, or else from the extension, so both `REPORT.PDF` and a PDF called `notes.txt`
//! are read as PDFs.

mod bounded;
mod chart;
mod content;
mod docx;
mod download;
mod drawing;
mod email;
mod folder;
mod format;
mod helper;
mod image;
mod layout;
mod markup;
mod math;
mod notebook;
mod number_format;
mod numbering;
mod odf;
mod office;
mod package;
mod patch;
mod paths;
mod pdf;
mod plain;
mod pptx;
mod rtf;
mod scaling;
mod secrets;
mod sheet;
mod symbols;
#[cfg(test)]
mod tests;
mod web;
mod xml;

use protocol::{ConfiguredLimits, Document, text::size};

pub use self::{
    bounded::read_with_limit,
    download::read_download,
    folder::{read_folder, read_from_folder, unignored_paths},
    helper::run_if_helper,
    image::{fit_stored_image, validate_image},
    patch::{is_patch, patch_text, patch_text_and_notes},
    paths::looks_like_path,
    plain::decode,
    secrets::{contains_secret, has_secret_name, mask_keys, masked_key},
};
use self::{
    content::{ExtractedContent, RefusalReason},
    format::FileFormat,
    image::ExtractedImage,
};

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct ReadOptions {
    /// Whether to return the source of a web page, notebook, e-mail or RTF file instead of
    /// extracting its text.
    pub as_source: bool,
    /// Whether to include a folder's files that contain secret keys. The caller must then mask the
    /// keys.
    pub keeps_keys: bool,
}

/// The error for a file that cannot be read. `problem` completes a sentence that starts with the
/// file's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} {problem}")]
pub struct UnreadableFileError {
    pub name: String,
    pub problem: String,
}

impl UnreadableFileError {
    fn new(name: &str, problem: RefusalReason, limits: &ConfiguredLimits) -> Self {
        let problem = match problem {
            RefusalReason::TooLong => over_limit(limits.file_bytes, "of text", "file_bytes"),
            problem => problem,
        };
        Self { name: name.to_owned(), problem: problem.to_string() }
    }
}

fn over_limit(limit: usize, description: &str, setting: &str) -> RefusalReason {
    let limit = size(limit as u64);
    RefusalReason::Other(format!("is over the limit of {limit} {description} (limits.{setting})."))
}

/// Reads one file. This can block for seconds, and some formats are read in a helper process.
pub fn read(
    name: &str,
    bytes: &[u8],
    limits: &ConfiguredLimits,
    options: ReadOptions,
) -> Result<Document, UnreadableFileError> {
    let format = match FileFormat::detect(name, bytes) {
        FileFormat::WebPage | FileFormat::Notebook | FileFormat::Email | FileFormat::Rtf
            if options.as_source =>
        {
            FileFormat::Text
        }
        format => format,
    };
    let file_name = name.rsplit(['/', '\\']).next().unwrap_or(name);
    extract(file_name, bytes, format, limits)
        .map_err(|problem| UnreadableFileError::new(name, problem, limits))
}

/// Returns the text of a file without starting a helper process, so that a fuzzer can measure
/// coverage.
#[doc(hidden)]
pub fn read_in_process(name: &str, bytes: &[u8], limits: &ConfiguredLimits) -> Option<String> {
    Some(FileFormat::detect(name, bytes).read(name, bytes, limits).ok()?.text)
}

fn extract(
    name: &str,
    bytes: &[u8],
    format: FileFormat,
    limits: &ConfiguredLimits,
) -> Result<Document, RefusalReason> {
    if bytes.len() > limits.file_bytes {
        return Err(over_limit(limits.file_bytes, "for one file", "file_bytes"));
    }
    let ExtractedContent { text, unread, images } = if format.needs_helper() {
        helper::read(name, bytes, format, limits)?
    } else {
        format.read(name, bytes, limits)?
    };
    let text = match format {
        FileFormat::Patch => text,
        // Leading blank lines are kept, so that line numbers match the file.
        FileFormat::Text => text.trim_end().to_owned(),
        _ => text.trim_end().trim_start_matches('\n').to_owned(),
    };
    let images = images.into_iter().map(|image| Ok(image.scaled_to_fit(limits)?.encoded()));
    let images = images.collect::<Result<_, RefusalReason>>()?;
    Ok(Document { name: Some(name.to_owned()), text, unread, images, ..Document::default() })
}

/// Returns the displayed values of the first sheet that has cells, or `None` if the bytes are not a
/// spreadsheet.
///
/// Row `n` of the sheet is at index `n - 1`, every row has the same length, and empty columns are
/// left out. A hidden sheet is taken only if no other has cells. An error's text follows the file's
/// name, as in "questions.xlsx is damaged. Save it again."
pub fn first_sheet(bytes: &[u8]) -> Option<Result<Vec<Vec<String>>, String>> {
    let workbook = office::workbook(bytes, ConfiguredLimits::default().file_bytes).transpose()?;
    Some(workbook.and_then(sheet::Workbook::first_grid).map_err(|problem| problem.to_string()))
}
