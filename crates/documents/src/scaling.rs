//! Converts an image so that every provider accepts it: upright, small enough and without metadata.

use std::io::Cursor;

use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, RgbImage,
    codecs::jpeg::JpegEncoder,
};

use crate::content::{RefusalReason, Result};

/// The longest edge, in pixels. Anthropic refuses a longer edge in a request with many images, and
/// other providers scale images down to about this size.
const MAX_EDGE: u32 = 2_000;
/// Twenty images of this size, in base64, fit in the 20 MB that Gemini takes in one request.
const MAX_BYTES: usize = 700_000;
const JPEG_QUALITY: u8 = 85;

fn decoder(bytes: &[u8]) -> ImageResult<impl ImageDecoder> {
    ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()
}

/// Returns whether the image can be sent unchanged. Its pixels are not decoded.
pub(crate) fn fits(bytes: &[u8]) -> bool {
    let inspect = || {
        let mut decoder = decoder(bytes)?;
        let (width, height) = decoder.dimensions();
        // Metadata may hold a rotation, which providers ignore, and the location where a photo was
        // taken.
        let has_metadata = decoder.exif_metadata()?.is_some()
            || decoder.xmp_metadata()?.is_some()
            || decoder.iptc_metadata()?.is_some()
            || has_png_metadata(bytes);
        ImageResult::Ok(width.max(height) <= MAX_EDGE && !has_metadata)
    };
    bytes.len() <= MAX_BYTES && inspect().unwrap_or(false)
}

/// Returns whether a PNG file has a chunk that can hold a location. The decoder misses those that
/// follow the pixels, and Exif data that is written as text, as ImageMagick does.
fn has_png_metadata(bytes: &[u8]) -> bool {
    let mut chunks = bytes.strip_prefix(b"\x89PNG\r\n\x1a\n").unwrap_or_default();
    while let Some((length, chunk)) = chunks.split_first_chunk() {
        let keyword = chunk.get(4..).unwrap_or_default();
        if chunk.starts_with(b"eXIf")
            || keyword.starts_with(b"Raw profile type")
            || keyword.starts_with(b"XML:com.adobe.xmp")
            || keyword.starts_with(b"exif:")
        {
            return true;
        }
        // The length counts neither the chunk's type nor its checksum.
        let length = (u32::from_be_bytes(*length) as usize).saturating_add(8);
        chunks = chunk.get(length..).unwrap_or_default();
    }
    false
}

/// Returns a PNG or JPEG file for which [`fits`] is true. Scaling may take seconds and hundreds of
/// megabytes of memory.
pub(crate) fn scale(bytes: &[u8]) -> Result<Vec<u8>> {
    encode_to_fit(bytes).map_err(|error| match error {
        ImageError::Limits(_) => "has too many pixels. Save it at a smaller size.".into(),
        _ => RefusalReason::Damaged,
    })
}

fn encode_to_fit(bytes: &[u8]) -> ImageResult<Vec<u8>> {
    let mut decoder = decoder(bytes)?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let original = DynamicImage::from_decoder(decoder)?;
    let is_photo = image::guess_format(bytes)? == ImageFormat::Jpeg;
    let original_edge = original.width().max(original.height());
    let mut edge = original_edge.min(MAX_EDGE);
    loop {
        let mut scaled =
            if edge < original_edge { original.thumbnail(edge, edge) } else { original.clone() };
        scaled.apply_orientation(orientation);
        // Text in a screenshot stays sharper as PNG.
        if !is_photo {
            let mut png = Vec::new();
            scaled.write_to(Cursor::new(&mut png), ImageFormat::Png)?;
            if png.len() <= MAX_BYTES {
                return Ok(png);
            }
        }
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY)
            .encode_image(&blend_onto_white(scaled))?;
        if jpeg.len() <= MAX_BYTES {
            return Ok(jpeg);
        }
        let factor = (MAX_BYTES as f64 / jpeg.len() as f64).sqrt() * 0.95;
        edge = (f64::from(edge) * factor) as u32;
    }
}

/// Blends an image onto a white background. JPEG has no transparency, and simply dropping the alpha
/// channel would put dark text on black.
fn blend_onto_white(image: DynamicImage) -> RgbImage {
    if !image.has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8).into()
    })
}

#[cfg(test)]
mod tests {
    use image::{GenericImageView, RgbaImage};

    use super::*;

    fn png(image: impl Into<DynamicImage>) -> Vec<u8> {
        let mut bytes = Vec::new();
        image.into().write_to(Cursor::new(&mut bytes), ImageFormat::Png).unwrap();
        bytes
    }

    fn scaled(bytes: &[u8]) -> DynamicImage {
        assert!(!fits(bytes));
        let scaled = scale(bytes).unwrap();
        assert!(fits(&scaled));
        image::load_from_memory(&scaled).unwrap()
    }

    #[test]
    fn a_small_image_is_left_alone() {
        assert!(fits(&png(RgbImage::new(2_000, 10))));
    }

    #[test]
    fn a_wide_image_keeps_its_proportions() {
        assert_eq!(scaled(&png(RgbImage::new(4_000, 100))).dimensions(), (2_000, 50));
    }

    #[test]
    fn an_image_over_the_byte_limit_becomes_a_jpeg_with_a_white_background() {
        let mut state = 1_u32;
        let noise = RgbaImage::from_fn(700, 700, |x, _| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let [red, green, blue, _] = state.to_be_bytes();
            [red, green, blue, if x < 100 { 0 } else { 255 }].into()
        });
        assert_eq!(scaled(&png(noise)).get_pixel(10, 10).0, [255; 4]);
    }
}
