//! Reads PDF files page by page, in the order in which each page draws its text. This code runs in
//! a helper process, because a damaged file can make the parser panic or loop.

mod annotations;
mod columns;
mod formatting;
mod geometry;
mod glyphs;
mod order;
mod page;
mod phrases;
mod pictures;
mod recording;
mod ruled;
mod rules;
mod scans;

use hayro_interpret::{
    InterpreterCache, RenderContent,
    hayro_syntax::{
        DecryptionError, LoadPdfError, Pdf,
        object::{Array, Dict, Object},
        page::Page,
    },
};
use protocol::ConfiguredLimits;

use self::recording::record;
use crate::content::{ExtractedContent, RefusalReason, Result};

pub(crate) fn damaged() -> RefusalReason {
    "is a PDF that is damaged. Save it again, or paste its text.".into()
}

pub(crate) fn read(bytes: &[u8], limits: &ConfiguredLimits) -> Result<ExtractedContent> {
    let document = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(
            DecryptionError::PasswordProtected | DecryptionError::UnsupportedAlgorithm,
        ) => RefusalReason::Encrypted,
        _ => damaged(),
    })?;
    let pages = document.pages();
    let cache = InterpreterCache::new();

    let mut content = ExtractedContent::default();
    let mut scans = scans::ScannedPages::default();
    let mut failed = Vec::new();
    let mut garbled = Vec::new();
    let mut cropped = Vec::new();
    let mut has_text = false;
    for (index, page) in pages.iter().enumerate() {
        let drawn = record(page, &cache, RenderContent::PAGE, None);
        let annotated = record(page, &cache, RenderContent::ANNOTATIONS, None);
        let text = page::text(page, &drawn, &annotated);
        let paint = |canvas| record(page, &cache, RenderContent::PAGE, Some(canvas)).canvas;
        scans.inspect(index, &text, &drawn, paint, limits);
        if has_damaged_contents(page) {
            failed.push(index);
        }
        if drawn.has_unreadable_font || annotated.has_unreadable_font {
            garbled.push(index);
        }
        if drawn.has_text_off_the_page {
            cropped.push(index);
        }
        has_text |= !text.trim().is_empty();
        content.text += &format!("[Page {}]\n{}\n\n", index + 1, text.trim());
        if content.text.len() > limits.file_bytes {
            return Err(RefusalReason::TooLong);
        }
    }

    if is_cut_short(bytes) {
        // Fonts are often stored last, and without them all of the text is wrong.
        if !garbled.is_empty() {
            return Err(damaged());
        }
        content.unread.push("The file is cut short, so parts of it may be missing.".to_owned());
    }
    let catalog: Dict = document.xref().get(document.xref().root_id()).unwrap_or_default();
    let declared_pages = catalog.get::<Dict>("Pages").and_then(|tree| tree.get::<usize>("Count"));
    content.note_skipped(declared_pages.unwrap_or(0).saturating_sub(pages.len()), "damaged page");
    note_pages(&mut content, &failed, "could not be read, because the file is damaged there.");
    note_pages(
        &mut content,
        &garbled,
        "could be read only in part: a font does not name its letters.",
    );
    note_pages(&mut content, &cropped, "had text beyond the page's edge that was not read.");
    scans.report(&mut content, limits);
    content.note_skipped(annotations::attached_file_count(&catalog, pages), "attached file");
    content.note_skipped(hidden_layer_count(&catalog).unwrap_or(0), "hidden layer");
    if has_text || !content.images.is_empty() {
        Ok(content)
    } else if failed.len() == pages.len() || is_cut_short(bytes) {
        Err(damaged())
    } else {
        Err("is a PDF with no text, and no scan that can be passed on as an image. \
             Run it through OCR, or paste its text."
            .into())
    }
}

/// Returns whether the file lacks the marker that ends a PDF. The PDF library reads what it can of
/// such a file without an error.
fn is_cut_short(bytes: &[u8]) -> bool {
    const MAX_TRAILING_BYTES: usize = 2_048;
    let padding = bytes.iter().rev().take_while(|&&byte| byte == 0).count();
    let mut endings = bytes.windows(5).rev().take(padding + MAX_TRAILING_BYTES);
    !endings.any(|ending| ending == b"%%EOF")
}

/// Returns whether any of a page's drawing instructions are missing or cannot be unpacked. The PDF
/// library skips those without an error.
fn has_damaged_contents(page: &Page) -> bool {
    match page.raw().get::<Array>("Contents") {
        Some(parts) => {
            let streams = parts.iter::<Object>().filter_map(Object::into_stream);
            streams.filter(|stream| stream.decoded_data().is_ok()).count()
                < parts.raw_iter().count()
        }
        None => page.raw().get_ref("Contents").is_some() && page.page_stream().is_none(),
    }
}

/// Returns the number of layers that are switched off when the document is opened.
fn hidden_layer_count(catalog: &Dict) -> Option<usize> {
    let defaults = catalog.get::<Dict>("OCProperties")?.get::<Dict>("D")?;
    Some(defaults.get::<Array>("OFF")?.raw_iter().count())
}

/// Adds a sentence such as "Pages 2, 5-7 could not be read.", if there are any such pages.
fn note_pages(content: &mut ExtractedContent, indices: &[usize], predicate: &str) {
    let ranges = indices.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{}-{}", first + 1, last + 1),
        _ => (run[0] + 1).to_string(),
    });
    if !indices.is_empty() {
        let noun = if indices.len() == 1 { "Page" } else { "Pages" };
        content
            .unread
            .push(format!("{noun} {} {predicate}", ranges.collect::<Vec<_>>().join(", ")));
    }
}
