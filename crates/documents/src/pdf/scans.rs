//! Finds scanned pages, and extracts their images to be sent in place of text.

use protocol::ConfiguredLimits;

use super::{note_pages, pictures::Canvas, recording::Recording};
use crate::{ExtractedImage, content::ExtractedContent, scaling};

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
    /// Decides whether a page is a scan. `paint` paints the page's pictures on a canvas.
    pub fn inspect(
        &mut self,
        index: usize,
        text: &str,
        drawn: &Recording,
        paint: impl FnOnce(Canvas) -> Option<Canvas>,
        limits: &ConfiguredLimits,
    ) {
        let pictured: f64 = drawn.pictures.iter().map(|picture| picture.area.area()).sum();
        let covered = pictured / drawn.page_area;
        let characters = text.chars().filter(|c| !c.is_whitespace()).count();
        let is_scan =
            (characters == 0 && covered > 0.0) || (characters < MAX_STAMP_CHARS && covered > 0.4);
        if !is_scan {
            if covered > 0.05 {
                self.with_pictures.push(index);
            } else if characters == 0 && drawn.path_count > 1 {
                self.drawn.push(index);
            }
            return;
        }
        if self.images.len() >= limits.images {
            self.over_limit.push(index);
            return;
        }
        let image = || {
            let mut bytes = paint(Canvas::covering(&drawn.pictures)?)?.into_file()?;
            if bytes.len() > limits.image_bytes {
                bytes = scaling::scale(&bytes).ok()?;
            }
            ExtractedImage::new(format!("page {}", index + 1), bytes)
        };
        match image() {
            Some(image) => {
                self.images.push(image);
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
