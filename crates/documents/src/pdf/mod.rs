//! Reads PDF files page by page. This code runs in a helper process, because a damaged file can
//! make the parser panic or loop.

mod annotations;
mod columns;
mod formatting;
mod ruled;
mod rules;
mod scans;
mod tables;
mod words;

use pdf_oxide::{PdfDocument, converters::ConversionOptions};
use protocol::ConfiguredLimits;

use crate::content::{ExtractedContent, RefusalReason, Result};

pub(crate) fn damaged() -> RefusalReason {
    "is a PDF that is damaged. Save it again, or paste its text.".into()
}

pub(crate) fn read(bytes: &[u8], limits: &ConfiguredLimits) -> Result<ExtractedContent> {
    let document = PdfDocument::from_bytes(bytes.to_vec()).map_err(|_| damaged())?;
    if document.is_encrypted() && !document.authenticate(b"").unwrap_or(false) {
        return Err(RefusalReason::Encrypted);
    }
    let pages = document.page_count().ok().filter(|&pages| pages > 0).ok_or_else(damaged)?;

    let mut content = ExtractedContent::default();
    let mut scans = scans::ScannedPages::default();
    let mut failed = Vec::new();
    let mut garbled = Vec::new();
    let mut has_text = false;
    for index in 0..pages {
        content.text += &format!("[Page {}]\n", index + 1);
        match page_text(&document, index) {
            Some(text) => {
                scans.inspect(&document, index, &text, limits);
                if is_garbled(&text) {
                    garbled.push(index);
                }
                has_text |= !text.trim().is_empty();
                content.text += &format!("{}\n\n", text.trim());
            }
            None => failed.push(index),
        }
        if content.text.len() > limits.context_bytes {
            return Err(RefusalReason::TooLong);
        }
    }
    if failed.len() == pages {
        return Err(damaged());
    }

    note_pages(&mut content, &failed, "could not be read, because the file is damaged there.");
    note_pages(
        &mut content,
        &garbled,
        "could be read only in part: a font does not name its letters.",
    );
    scans.report(&mut content, limits);
    content.note_skipped(
        document.extract_embedded_files().map_or(0, |files| files.len()),
        "attached file",
    );
    if !has_text && content.images.is_empty() {
        return Err("is a PDF with no text, and no scan that can be passed on as an image. \
                    Run it through OCR, or paste its text."
            .into());
    }
    Ok(content)
}

fn page_text(document: &PdfDocument, index: usize) -> Option<String> {
    let annotations = document.get_annotations(index).unwrap_or_default();
    let rules = rules::PageRulingLines::new(&document.extract_paths(index).unwrap_or_default());
    // The boxes of a fillable PDF form are not treated as a table, because the form's values must
    // stay beside their labels.
    let tables =
        if annotations.iter().any(|annotation| annotations::has_subtype(annotation, "Widget")) {
            Vec::new()
        } else {
            tables::find(document.extract_spans(index).ok()?, &rules)
        };
    let options = ConversionOptions {
        // `pdf_oxide` pads the tables that it extracts with spaces, which hides an empty cell.
        extract_tables: false,
        exclude_regions: tables.iter().map(|table| table.area).collect(),
        exclude_regions_mode: tables::INSIDE,
        ..ConversionOptions::default()
    };
    let text = tables::insert(&document.extract_text_with_options(index, &options).ok()?, &tables);
    let strokes: Vec<_> = annotations::strokes(&annotations).chain(rules.horizontal).collect();
    let text = formatting::mark(&text, document.extract_chars(index).unwrap_or_default(), &strokes)
        + &annotations::fields_and_comments(document, &annotations);
    let ligatures = [("ﬀ", "ff"), ("ﬁ", "fi"), ("ﬂ", "fl"), ("ﬃ", "ffi"), ("ﬄ", "ffl"), ("\0", "")];
    Some(ligatures.iter().fold(text, |text, (joined, letters)| text.replace(joined, letters)))
}

fn is_garbled(text: &str) -> bool {
    let is_unknown = |c: &char| {
        matches!(c, '\u{fffd}' | '\u{e000}'..='\u{f8ff}') || (c.is_control() && !c.is_whitespace())
    };
    text.chars().filter(is_unknown).count() * 10 > text.chars().count()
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
