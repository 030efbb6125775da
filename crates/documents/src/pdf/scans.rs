//! Finds scanned pages, and extracts their images to be sent in place of text.

use pdf_oxide::{
    PdfDocument,
    extractors::images::{ImageData, PdfFilter, PdfImageHandle},
};
use protocol::ConfiguredLimits;

use super::note_pages;
use crate::{ExtractedImage, content::ExtractedContent};

/// A page with fewer characters than this can still be a scan, with a stamp or a page number as
/// text.
const MAX_STAMP_CHARS: usize = 200;

/// The images of scanned pages, and the indices of the pages that the user is told about, grouped
/// by what happened to them.
#[derive(Default)]
pub(super) struct ScannedPages {
    images: Vec<ExtractedImage>,
    as_images: Vec<usize>,
    over_limit: Vec<usize>,
    undecoded: Vec<usize>,
    drawn: Vec<usize>,
    with_pictures: Vec<usize>,
}

impl ScannedPages {
    pub fn inspect(
        &mut self,
        document: &PdfDocument,
        index: usize,
        text: &str,
        limits: &ConfiguredLimits,
    ) {
        let (left, bottom, right, top) = document.get_page_media_box(index).unwrap_or_default();
        let page_area = ((right - left) * (top - bottom)).abs().max(1.0);
        let page_fraction =
            |image: &PdfImageHandle| (image.bbox.width * image.bbox.height).abs() / page_area;
        let mut pictures = document.page_image_handles(index).unwrap_or_default();
        let covered: f32 = pictures.iter().map(page_fraction).sum();
        let characters = text.chars().filter(|c| !c.is_whitespace()).count();
        let is_scan =
            (characters == 0 && covered > 0.0) || (characters < MAX_STAMP_CHARS && covered > 0.4);
        if !is_scan {
            if covered > 0.05 {
                self.with_pictures.push(index);
            } else if characters == 0
                && document.extract_paths(index).is_ok_and(|paths| paths.len() > 1)
            {
                self.drawn.push(index);
            }
            return;
        }
        // Scanners may cut a page into strips, and add a small logo of their own.
        pictures.retain(|picture| page_fraction(picture) > covered / 50.0);
        if self.images.len() + pictures.len() > limits.images {
            self.over_limit.push(index);
            return;
        }
        let images = pictures.iter().map(|picture| {
            let bytes = encode(picture).filter(|bytes| bytes.len() <= limits.image_bytes)?;
            ExtractedImage::new(format!("page {}", index + 1), bytes)
        });
        match images.collect::<Option<Vec<_>>>().filter(|images| !images.is_empty()) {
            Some(images) => {
                self.images.extend(images);
                self.as_images.push(index);
            }
            None => self.undecoded.push(index),
        }
    }

    pub fn report(self, content: &mut ExtractedContent, limits: &ConfiguredLimits) {
        let over_limit = format!(
            "could not be read: scanned, and past the limit of {} images (limits.images).",
            limits.images
        );
        for (pages, predicate) in [
            (self.as_images, "could not be read as text: scanned, and passed on only as an image."),
            (self.over_limit, &over_limit),
            (
                self.undecoded,
                "could not be read: scanned, in a form or size that cannot be passed on.",
            ),
            (self.drawn, "could not be read: a drawing with no text."),
            (self.with_pictures, "had pictures that were not read."),
        ] {
            note_pages(content, &pages, predicate);
        }
        content.images = self.images;
    }
}

fn encode(picture: &PdfImageHandle) -> Option<Vec<u8>> {
    // `pdf_oxide` decodes JBIG2 and JPEG 2000 only with its renderer, which is not compiled in.
    let is_unsupported = |filter| matches!(filter, &PdfFilter::JBIG2Decode | &PdfFilter::JPXDecode);
    if picture.filter_chain.iter().any(is_unsupported) {
        return None;
    }
    let image = picture.decode().ok()?;
    match image.data() {
        ImageData::Jpeg(bytes) if image.color_space().components() != 4 => Some(bytes.clone()),
        _ => image.to_png_bytes().ok(),
    }
}
