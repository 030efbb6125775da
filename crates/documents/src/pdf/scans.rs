//! Finds scanned pages, and extracts their images to be sent in place of text.

use protocol::ConfiguredLimits;

use super::{note_pages, recording::Recording};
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
    /// Decides whether a page is a scan. `decode` returns the image file of each picture that covers
    /// more than the given part of the page.
    pub fn inspect(
        &mut self,
        index: usize,
        text: &str,
        drawn: &Recording,
        decode: impl FnOnce(f64) -> Vec<Option<Vec<u8>>>,
        limits: &ConfiguredLimits,
    ) {
        let covered: f64 = drawn.picture_shares.iter().sum();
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
        // Scanners may cut a page into strips, and add a small logo of their own.
        let smallest_share = covered / 50.0;
        let count = drawn.picture_shares.iter().filter(|&&share| share > smallest_share).count();
        if self.images.len() + count > limits.images {
            self.over_limit.push(index);
            return;
        }
        let images = decode(smallest_share).into_iter().map(|file| {
            let mut bytes = file?;
            if bytes.len() > limits.image_bytes {
                bytes = scaling::scale(&bytes).ok()?;
            }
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
